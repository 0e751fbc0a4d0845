"""The phases of one move (Cornacchia, Rossetti & Pappalardo 2020, sections 3.1 and 3.2).

Each takes a person's number and writes only that person's state, so people can decide in any order.
"""

import numpy as np

from stsepr_mesa.core.draws import Key, branch, uniform
from stsepr_mesa.core.jit import jitable, kernel, not_inlined
from stsepr_mesa.rules.gravity import draw_by_gravity
from stsepr_mesa.rules.hops import hop, nearest_place
from stsepr_mesa.rules.laws import explore_by_laws
from stsepr_mesa.rules.limits import arrival_time, in_reach, is_open, reach_km, travel_seconds
from stsepr_mesa.rules.ranks import explore_by_rank, return_by_recency
from stsepr_mesa.rules.returns import return_by_frequency
from stsepr_mesa.rules.social import follow_contact
from stsepr_mesa.rules.state import (
    EPR,
    FOR_ACTION,
    FOR_USER,
    HOME,
    HOP,
    INDIVIDUAL_EXPLORATION,
    INDIVIDUAL_RETURN,
    NONE,
    POSTPONE,
    SOCIAL_EXPLORATION,
    SOCIAL_RETURN,
    START,
    STAY,
    WHERE,
    WORK,
    Action,
    Row,
    World,
    move_key,
)
from stsepr_mesa.rules.visits import (
    count_visit,
    find_visit,
    forget,
    spent_within,
)
from stsepr_mesa.timing.scheduler import Trip
from stsepr_mesa.timing.waiting import draw_wait

_FIRST_EXPLORATIONS = 2  # TimeGeo's first places other than home and work are always new
_BLIND_DRAWS = 64
_SHORTEST_STAY = 60  # seconds, after a trip that ran into the next diary entry
_WAIT_DRAWS = 3
_EXTRA_WAIT = 20 * 60  # seconds, if none of those draws is longer than the stay so far


@jitable
def deciding(world: World, who: int) -> Row:
    person = world.people[who]
    if person.cursor == person.stop:  # the next row of `moves` is someone else's
        raise RuntimeError("This person's diary has no entry left to decide.")
    return person


def correction_table(social_fallback: str, last_resort: Action) -> np.ndarray:
    """For each drawn action, the actions to try in turn. Only going home never fails."""
    explore_first = [INDIVIDUAL_EXPLORATION, INDIVIDUAL_RETURN]
    table = np.full((len(Action), 4), last_resort, np.int64)
    table[HOP] = STAY
    table[:, -1] = table[WORK] = HOME
    table[INDIVIDUAL_EXPLORATION, 0] = INDIVIDUAL_RETURN
    table[INDIVIDUAL_RETURN, 0] = INDIVIDUAL_EXPLORATION
    table[SOCIAL_RETURN, :2] = explore_first[::-1]
    table[SOCIAL_EXPLORATION, :2] = explore_first if social_fallback == "same_kind" else explore_first[::-1]
    return table


@kernel
def select_action(world: World, who: int) -> int:
    person, rules = deciding(world, who), world.rules[0]
    if world.moves[person.cursor].tile != NONE:  # a script places the person
        return START
    trip = world.moves[person.cursor].trip
    if rules.scripted and person.tile == person.home:  # its other entries all change location
        trip = Trip.AWAY.value
    if trip != Trip.AWAY.value:
        return HOME if trip == Trip.HOME.value else WORK if trip == Trip.WORK.value else STAY
    if rules.destination != EPR:
        return HOP
    if person.postponements:
        return INDIVIDUAL_EXPLORATION
    places = person.distinct
    if rules.by_rank:  # TimeGeo's S counts only the places other than home and work
        places -= 1 + (person.work != person.home and find_visit(world, person, person.work) != NONE)
    key = move_key(world, person, FOR_ACTION)
    fading = world.powers[1, places] if places < world.powers.shape[1] else float(places) ** -rules.gamma
    exploring = (rules.by_rank and places < _FIRST_EXPLORATIONS) or uniform(key, 0) < person.rho * fading
    if uniform(key, 1) < rules.alpha:
        return SOCIAL_EXPLORATION if exploring else SOCIAL_RETURN
    return INDIVIDUAL_EXPLORATION if exploring else INDIVIDUAL_RETURN


@not_inlined
def _blind_choice(world: World, who: int, reach: float, key: Key) -> int:
    """For the rules that know nothing of roads and interventions: draw until a tile is permitted."""
    person, rules = world.people[who], world.rules[0]
    for attempt in range(_BLIND_DRAWS):
        tile = (
            explore_by_rank(world, person, reach, key)
            if rules.destination == EPR
            else hop(world, who, reach, key)
        )
        if tile == NONE or in_reach(world, person, tile, np.inf):
            return tile
        key = branch(key, -3 - attempt)
    return NONE


@kernel
def select_location(world: World, who: int, action: int) -> int:
    """The destination of an action, or `NONE` if it has no candidate."""
    person, rules = deciding(world, who), world.rules[0]
    person.out_of_reach = False
    if action == HOME:
        return person.home
    if action in (WORK, STAY):
        tile = person.work if action == WORK else person.tile
        return tile if tile != NONE and is_open(world, person, tile) else NONE
    if action == START:
        tile = world.moves[person.cursor].tile
        return nearest_place(world, person, tile) if rules.destination == WHERE and tile != NONE else tile
    reach, key = reach_km(world, person), move_key(world, person, action)
    if action == HOP:
        return _blind_choice(world, who, reach, key)
    if action == INDIVIDUAL_RETURN:
        if rules.frequency_share == 1 or uniform(key, -2) < rules.frequency_share:
            return return_by_frequency(world, person, reach, key)
        return return_by_recency(world, person, reach, key)
    if action == INDIVIDUAL_EXPLORATION:
        if rules.by_rank:
            tile = _blind_choice(world, who, reach, key)
        elif rules.by_laws:
            tile = explore_by_laws(world, person, reach, key)
        else:
            tile = draw_by_gravity(world, person, reach, key, True)
        if tile == NONE and (reach < np.inf or rules.on_roads):
            person.out_of_reach = world.nodes[1].explorable > spent_within(world, person, np.inf)
        return tile
    return follow_contact(world, person, action == SOCIAL_EXPLORATION, reach, key)


@not_inlined
def _later_time(world: World, person: Row) -> int:
    rules, key = world.rules[0], move_key(world, person, POSTPONE)
    arrival, now = arrival_time(world, person), world.moves[person.cursor].time
    for attempt in range(_WAIT_DRAWS):
        later = arrival + draw_wait(branch(key, attempt), rules.beta, rules.tau, rules.min_wait)
        if later > now:
            return later
    return now + _EXTRA_WAIT


@kernel
def should_postpone(world: World, who: int, failed: int) -> bool:
    """Note that the action `failed`, and say whether a longer wait may bring a new place into reach."""
    person, rules = deciding(world, who), world.rules[0]
    move = world.moves[person.cursor]
    if move.corrected_from == NONE:
        move.corrected_from = failed
    if not person.out_of_reach or person.postponements >= rules.n_max:
        return False
    if rules.elastic or person.cursor + 1 == person.stop:
        return True
    return _later_time(world, person) < world.moves[person.cursor + 1].time


@not_inlined
def correct(world: World, who: int, action: int) -> tuple[int, int]:
    tile = NONE
    for step in range(world.corrections.shape[1]):
        if should_postpone(world, who, action):
            return POSTPONE, world.people[who].tile
        fallback = world.corrections[action, step]
        tile = select_location(world, who, fallback)
        if tile != NONE:
            break
    return fallback, tile


@jitable
def next_time(world: World, person: Row) -> int:
    """When the person moves next; the end of the run or later if they do not."""
    return world.moves[person.cursor].time if person.cursor < person.stop else world.rules[0].end


@kernel
def plan(world: World, who: int, action: int, tile: int) -> int:
    """Make the move, as yet unseen by others, and return the time of the next."""
    person, rules = deciding(world, who), world.rules[0]
    move = world.moves[person.cursor]
    travel = travel_seconds(world, person.tile, tile)
    if action == POSTPONE:
        later = min(_later_time(world, person), rules.end)
        person.delay += (later - move.time) * rules.elastic
        person.postponements += 1
        person.postponed += 1
        move.time = later
    elif move.time + travel >= rules.end:
        move.time = rules.end  # the run ends before the person could arrive
    else:
        person.travel = travel
        person.delay += travel * rules.elastic
        move.action, move.tile, person.tile = action, tile, tile
        count_visit(world, person, tile)
        if action in (HOME, START):
            person.run_start = person.cursor
        person.postponements = 0
        person.cursor += 1
        if person.cursor < person.stop:
            following = world.moves[person.cursor]
            following.time += person.delay
            if rules.on_roads:
                following.time = max(following.time, move.time + travel + _SHORTEST_STAY)
    time = next_time(world, person)
    if rules.memory and time < rules.end:
        forget(world, person, time - rules.memory)
    return time


@kernel
def user_draw(world: World, who: int, index: int) -> float:
    return uniform(move_key(world, world.people[who], FOR_USER), index)
