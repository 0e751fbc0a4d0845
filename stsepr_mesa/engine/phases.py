"""The phases of one move, each handed to the rule in use. numba can cache only such a written-out choice.

Each takes a person's number and writes only that person's state. A `Person` calls them one by one, and
`tick.decide` for everyone who is due.
"""

import numpy as np

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.draws import Key, branch, uniform
from stsepr_mesa.core.jit import jitable, kernel, only_with
from stsepr_mesa.movement import (
    buscope,
    company,
    errands,
    memory,
    plus,
    recency,
    returns,
    sts_epr,
    ties,
    timegeo,
    universal,
    walks,
    where,
    with_rides,
)
from stsepr_mesa.movement.base import (
    FOR_USER,
    HOME,
    HOP,
    INDIVIDUAL_EXPLORATION,
    INDIVIDUAL_RETURN,
    OTHERS,
    POSTPONE,
    SOCIAL_EXPLORATION,
    START,
    STAY,
    WORK,
    World,
    follows_records,
    move_key,
)
from stsepr_mesa.movement.reach import in_reach, is_open, later_time, reach_km
from stsepr_mesa.movement.trips import arrival, depart, due_in_curfew, road_seconds
from stsepr_mesa.movement.visits import clear_index, count_visit, index_places, note_place, spent_within
from stsepr_mesa.schedulers import base as purposes

_REDRAWS = 64
_SHORTEST_STAY = 60  # seconds, after a trip that ran into the next activity


@jitable
def _deciding(world: World, who: int) -> Row:
    person = world.people[who]
    if person.cursor == person.stop:  # the next row is someone else's
        raise RuntimeError("This person's diary has no entry left to decide.")
    return person


@kernel
def select_action(world: World, who: int) -> int:
    """Go where the schedule says or, for an outing, do as the rule says."""
    person, rules = _deciding(world, who), world.rules[0]
    activity = world.activities[person.cursor]
    if with_rides.is_tap(world, person):
        return with_rides.select_action(world, person)
    if activity.tile != NONE:
        return START
    if not (rules.scripted and person.tile == person.home):  # each of a script's hops changes location
        if activity.purpose == purposes.HOME:
            return HOME
        if activity.purpose != purposes.SAME and due_in_curfew(world, activity):  # after a slow trip
            return HOME
        if activity.aim >= 0:
            return errands.select_action(world, person)
        if activity.aim != NONE:  # a record at the place of an earlier one
            return INDIVIDUAL_RETURN
        if activity.purpose == purposes.WORK or activity.purpose == purposes.EDUCATION:
            return WORK
        if activity.purpose == purposes.SAME:
            return STAY
    if not rules.epr:
        return HOP
    if person.postponements:
        return INDIVIDUAL_EXPLORATION
    joining = company.select_action(world, person)
    if joining != NONE:
        return joining
    if rules.usual_times:
        return returns.select_action(world, person)
    return timegeo.select_action(world, person) if rules.by_rank else sts_epr.select_action(world, person)


@only_with(OTHERS, NONE)
def _draw_until_permitted(world: World, person: Row, reach: float, key: Key) -> int:
    """For the rules that know nothing of roads and interventions."""
    rules = world.rules[0]
    for attempt in range(_REDRAWS):
        if rules.where:
            tile = where.hop(world, person, key)
        elif rules.universal:
            tile = universal.hop(world, person, key)
        elif rules.buscope:
            tile = buscope.hop(world, person, key)
        elif rules.epr and rules.by_rank:
            tile = timegeo.individual_exploration(world, person, reach, key)
        else:
            tile = walks.hop(world, person, reach, key)
        if tile == NONE or in_reach(world, person, tile, np.inf):
            return tile
        key = branch(key, -3 - attempt)
    return NONE


@kernel
def select_location(world: World, who: int, action: int) -> int:
    """The destination of an action, or `NONE` if it has no candidate."""
    person, rules = _deciding(world, who), world.rules[0]
    person.out_of_reach = False
    if action == HOME:
        return person.home
    if action in (WORK, STAY):
        tile = person.work if action == WORK else person.tile
        return tile if tile != NONE and is_open(world, person, tile) else NONE
    if with_rides.is_tap(world, person):
        return with_rides.select_station(world, person)
    if action == START:
        tile = world.activities[person.cursor].tile
        return where.nearest_place(world, person, tile) if rules.where and tile != NONE else tile
    reach, key = reach_km(world, person), move_key(world, person, action)
    if action == HOP:
        return _draw_until_permitted(world, person, reach, key)
    aim = world.activities[person.cursor].aim
    if aim >= 0:
        return errands.select_location(world, person, action, reach)
    if action == INDIVIDUAL_RETURN:
        tile = person.base if aim == purposes.TO_BASE else person.seen
        if aim != NONE and is_open(world, person, tile):
            return tile
        if rules.recency and uniform(key, -2) >= rules.frequency_share:
            return recency.individual_return(world, person, reach, key)
        if rules.weighted_returns and (rules.loyalty != 1 or rules.fitted_pulls):
            return returns.individual_return(world, person, reach, key)
        return sts_epr.individual_return(world, person, reach, key)
    if action == INDIVIDUAL_EXPLORATION:
        if rules.by_rank:
            tile = _draw_until_permitted(world, person, reach, key)
        elif rules.fitted_pulls:
            tile = plus.individual_exploration(world, person, reach, key)
        else:
            tile = sts_epr.individual_exploration(world, person, reach, key)
        if tile == NONE and rules.reach:
            person.out_of_reach = world.nodes[1].explorable > spent_within(world, person, np.inf)
        return tile
    tile = company.select_location(world, person, action)
    if tile != NONE:
        return tile
    exploring = action == SOCIAL_EXPLORATION
    return sts_epr.social_choice(world, person, exploring, reach, key, ties.heeds, returns.social_pull)


@kernel
def should_postpone(world: World, who: int, failed: int) -> bool:
    """Note that the action `failed`, and say whether a longer wait may bring a new place into reach."""
    person, rules = _deciding(world, who), world.rules[0]
    activity = world.activities[person.cursor]
    if activity.corrected_from == NONE:
        activity.corrected_from = failed
    if not (rules.reach and person.out_of_reach) or person.postponements >= rules.n_max:
        return False
    # An activity with a duration delays the next, and one without must fit before it.
    if activity.duration or (person.cursor + 1 == person.stop and rules.written == rules.end):
        return True
    following = (
        world.activities[person.cursor + 1].start if person.cursor + 1 < person.stop else rules.written
    )
    return later_time(world, person) < following


@jitable
def select_or_correct(world: World, who: int, drawn: int) -> tuple[int, int]:
    """The drawn action and its place. If it has none: the first correction that has, or a wait."""
    action, step = drawn, 0
    while True:  # with one call, since each is compiled anew
        tile = select_location(world, who, action)
        if tile != NONE:
            return action, tile
        if should_postpone(world, who, drawn):
            return POSTPONE, world.people[who].tile
        action, step = world.corrections[drawn, step], step + 1


@jitable
def next_time(world: World, person: Row) -> int:
    """When the person moves next; the end of the run or later if no move is scheduled."""
    return world.activities[person.cursor].start if person.cursor < person.stop else world.rules[0].end


@jitable
def await_arrival(world: World, person: Row) -> None:
    """The next activity waits until the person has arrived at the latest one, and spent its duration."""
    latest, following = world.activities[person.cursor - 1], world.activities[person.cursor]
    rules = world.rules[0]
    stay = max(latest.duration, _SHORTEST_STAY * (rules.on_roads or rules.whole_days))
    delay = max(arrival(latest) + (1 if follows_records(world, person) else stay) - following.start, 0)
    following.start += delay
    following.lead -= min(delay, max(following.lead, 0))  # a record keeps its time if it can


@jitable
def _set_out(world: World, person: Row, action: int, tile: int) -> bool:
    """Time the trip, and say whether it is made. Only in a whole day may the run end on the way."""
    if with_rides.sets_out(world, person, action, tile):
        return True
    if world.rules[0].whole_days:
        company.catch_up(world, person, action, tile)
        depart(world, person, action, tile)
        return True
    activity = world.activities[person.cursor]
    activity.travel = road_seconds(world, person.tile, tile)
    return arrival(activity) < world.rules[0].end


@kernel
def plan(world: World, who: int, action: int, tile: int) -> int:
    """Make the move, as yet unseen by others, and return the time of the next."""
    person, rules = _deciding(world, who), world.rules[0]
    activity = world.activities[person.cursor]
    if action == POSTPONE:
        activity.start = min(later_time(world, person), rules.end)
        person.postponements += 1
        person.postponed += 1
    elif not _set_out(world, person, action, tile):
        activity.start = rules.end  # the run ends before the person could arrive
    else:
        activity.action, activity.tile, person.tile = action, tile, tile
        if activity.lead != purposes.UNSEEN:
            count_visit(world, person, tile)
            returns.note_time(world, person)
            person.seen, person.seen_at = tile, arrival(activity)
        elif action != HOME and action != WORK:
            note_place(world, person, tile)
        if action in (HOME, START):
            person.run_start = person.cursor - person.first
        person.postponements = 0
        person.cursor += 1
        if person.cursor < person.stop:
            await_arrival(world, person)
    time = next_time(world, person)
    if rules.memory and time < rules.end:
        memory.forget(world, person, time)
    return time


@kernel
def user_draw(world: World, who: int, index: int) -> float:
    """A uniform number for a rule in Python."""
    return uniform(move_key(world, world.people[who], FOR_USER), index)


@kernel
def similarity(world: World, a: int, b: int) -> float:
    """The mobility similarity of two people."""
    person = world.people[a]
    cosine = sts_epr.mobility_similarity(world, person, index_places(world, person), world.people[b])
    clear_index(world, person)
    return cosine
