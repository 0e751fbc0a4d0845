"""One tick for everyone who is due: all decide, then all commit."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import jitable, kernel, prefetch
from stsepr_mesa.rules.phases import correct, next_time, plan, select_action, select_location
from stsepr_mesa.rules.state import NONE, POSTPONE, START, Action, Row, World
from stsepr_mesa.rules.visits import count_visit, mark_known, prefetch_places, slots

# A tick's tally has a column for each action, and then these.
CORRECTIONS, AT_HOME = len(Action), len(Action) + 1
_AHEAD = 4


class Calendar(NamedTuple):
    """Who is due when: for each tick a linked list of people, so that no tick scans everyone."""

    first: np.ndarray  # by tick
    following: np.ndarray  # by person
    due: np.ndarray  # the list of the current tick, written out
    tally: np.ndarray  # row 0 is the start, row t + 1 is tick t


@jitable
def _look_ahead(world: World, due: np.ndarray, place: int) -> Row:
    """Waiting for memory is most of a large run, so the rows of those next in line are asked for early."""
    later = due[min(place + 2 * _AHEAD, len(due) - 1)]
    prefetch(world.people, later, 0)
    prefetch(world.people, later, 64)
    soon = world.people[due[min(place + _AHEAD, len(due) - 1)]]
    prefetch(world.moves, soon.cursor - 2, 0)
    prefetch(world.moves, soon.cursor + 2, 0)
    return soon


@kernel
def decide(world: World, due: np.ndarray, until: int) -> None:
    """The compiled twin of `Person.step`."""
    for place, who in enumerate(due):
        prefetch_places(world, _look_ahead(world, due, place))
        time = next_time(world, world.people[who])
        while time < until:
            action = select_action(world, who)
            tile = select_location(world, who, action)
            if tile == NONE:
                action, tile = correct(world, who, action)
            time = plan(world, who, action, tile)


@jitable
def _publish(world: World, who: int) -> None:
    """Let others see a person's moves."""
    person = world.people[who]
    for slot in range(person.visits, person.visits + person.known):
        world.visits[slot].shown = world.visits[slot].count
    person.shown = person.known


@jitable
def _book(world: World, calendar: Calendar, who: int) -> None:
    time = next_time(world, world.people[who])
    if time < world.rules[0].end:
        calendar.following[who] = calendar.first[time // HOUR]
        calendar.first[time // HOUR] = who


@jitable
def _list_due(calendar: Calendar, tick: int) -> int:
    count, who = 0, calendar.first[tick]
    while who != NONE:
        calendar.due[count] = who
        count, who = count + 1, calendar.following[who]
    return count


@kernel
def commit(world: World, calendar: Calendar, due: np.ndarray, tick: int) -> int:
    """Publish and count the tick's moves, book everyone's next, and return how many are due next tick."""
    tally = calendar.tally[tick + 1]
    tally[AT_HOME] = calendar.tally[tick, AT_HOME]
    for place, who in enumerate(due):
        prefetch(world.visits, _look_ahead(world, due, place).slot, 0)
        person = world.people[who]
        index = person.cursor - 1
        tally[AT_HOME] += person.tile == person.home
        while index > person.first and world.moves[index].time >= tick * HOUR:
            tally[world.moves[index].action] += 1
            tally[CORRECTIONS] += world.moves[index].corrected_from != NONE
            index -= 1
        tally[AT_HOME] -= world.moves[index].tile == person.home
        tally[POSTPONE] += person.postponed
        person.postponed = 0
        if index == person.cursor - 2 and not world.rules[0].memory:  # one move changes one count
            world.visits[person.slot].shown, person.shown = world.visits[person.slot].count, person.known
        else:
            _publish(world, who)
        _book(world, calendar, who)
    return _list_due(calendar, tick + 1)


@kernel
def place_everyone(world: World, calendar: Calendar) -> int:
    """Put people at home, weight their ties, and return how many are due in the first tick."""
    for who in range(len(world.people)):
        person = world.people[who]
        move = world.moves[person.first]
        person.cursor = person.remembered = person.run_start = person.first
        move.action, move.tile, person.tile, person.contact = START, person.home, person.home, NONE
        for slot in slots(person, person.known):
            visit = world.visits[slot]
            mark_known(person, visit.tile)
        count_visit(world, person, person.home)
        person.cursor += 1
        for index in range(person.ties, person.ties + person.degree):
            tie = world.ties[index]
            tie.similarity = world.people[tie.contact].home == person.home
            tie.expiry = move.time + world.rules[0].lifetime
        _publish(world, who)
        _book(world, calendar, who)
    calendar.tally[0, AT_HOME] = len(world.people)
    return _list_due(calendar, 0)
