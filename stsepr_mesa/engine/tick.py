"""One tick for everyone who is due: all decide, then all commit."""

from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import NEVER, NONE, Row
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.compiler import by_reference
from stsepr_mesa.core.jit import jitable, kernel, prefetch
from stsepr_mesa.engine.phases import next_time, plan, select_action, select_or_correct
from stsepr_mesa.engine.state import ACTIVITY, PERSON
from stsepr_mesa.movement import company
from stsepr_mesa.movement.base import HOME, POSTPONE, START, Action, World, base_of
from stsepr_mesa.movement.memory import forget
from stsepr_mesa.movement.sts_epr import weigh_ties
from stsepr_mesa.movement.visits import count_visit, mark_known, prefetch_places, slots

# A tick's tally has a column for each action, and then these.
CORRECTIONS, AT_HOME = len(Action), len(Action) + 1
_AHEAD, _ROW = 4, ACTIVITY.itemsize
_LINES = (*range(0, PERSON.itemsize, 64), PERSON.itemsize - 1)  # a byte in each cache line of a person's row


@by_reference
class Calendar(NamedTuple):
    """Who is due when. Scanning a number a person is quicker than following a list all over memory."""

    next_tick: np.ndarray  # by person; `NONE` if no move is scheduled
    due: np.ndarray  # begins with the people of the current tick, in order
    tally: np.ndarray  # row 0 is the start, row t + 1 is tick t

    @classmethod
    def blank(cls, people: int, ticks: int) -> Self:
        """With nobody due, and everyone at home."""
        tally = np.zeros((ticks + 1, AT_HOME + 1), np.int64)
        tally[0, AT_HOME] = people
        return cls(np.full(people, NONE, np.int32), np.zeros(people, np.int64), tally)


@jitable
def _look_ahead(world: World, due: np.ndarray, place: int) -> Row:
    """Waiting for memory is most of a large run, so the rows of those next in line are asked for early."""
    later = due[min(place + 2 * _AHEAD, len(due) - 1)]
    for offset in _LINES:
        prefetch(world.people, later, offset)
    soon = world.people[due[min(place + _AHEAD, len(due) - 1)]]
    prefetch(world.activities, soon.cursor, -_ROW)
    prefetch(world.activities, soon.cursor, 2 * _ROW - 1)
    return soon


@jitable
def decide(world: World, due: np.ndarray, until: int) -> None:
    """The compiled twin of `Person.step`."""
    for place, who in enumerate(due):
        soon = _look_ahead(world, due, place)
        prefetch_places(world, soon)
        prefetch(world.ties, soon.ties, 0)
        time = next_time(world, world.people[who])
        while time < until:
            action, tile = select_or_correct(world, who, select_action(world, who))
            time = plan(world, who, action, tile)


@jitable
def _publish(world: World, person: Row) -> None:
    """Let others see a person's moves."""
    for slot in range(person.visits, person.visits + person.known):
        world.visits[slot].shown = world.visits[slot].count
    person.shown = person.known


@jitable
def _book(world: World, calendar: Calendar, who: int) -> None:
    time = next_time(world, world.people[who])
    calendar.next_tick[who] = time // HOUR if time < world.rules[0].end else NONE


@kernel
def list_due(next_tick: np.ndarray, tick: int, due: np.ndarray) -> int:
    """Write down who is due in a tick, and return how many they are."""
    count = np.uint64(0)
    for who, booked in enumerate(next_tick):
        due[count] = who
        count += np.uint64(booked == tick)
    return np.intp(count).item()


@kernel
def commit(world: World, calendar: Calendar, due: np.ndarray, tick: int, tally: np.ndarray) -> None:
    """Publish these people's moves, add them to a row of the tally, and book everyone's next."""
    for place, who in enumerate(due):
        prefetch(world.visits, _look_ahead(world, due, place).slot, 0)
        person = world.people[who]
        row = person.cursor - 1
        tally[AT_HOME] += person.tile == person.home
        while row > person.first and world.activities[row].start >= tick * HOUR:
            tally[world.activities[row].action] += 1
            tally[CORRECTIONS] += world.activities[row].corrected_from != NONE
            row -= 1
        tally[AT_HOME] -= world.activities[row].tile == person.home
        tally[POSTPONE] += person.postponed
        person.postponed = 0
        if row == person.cursor - 2 and not world.rules[0].memory:  # one move changes one count
            world.visits[person.slot].shown, person.shown = world.visits[person.slot].count, person.known
        else:
            _publish(world, person)
        company.announce(world, person)
        _book(world, calendar, who)


@kernel
def place(world: World, first: int) -> None:
    """Make move 0 of everyone from number `first` on: it puts them at home."""
    for who in range(first, len(world.people)):
        person = world.people[who]
        activity = world.activities[person.first]
        activity.action, activity.tile, person.tile, person.contact = START, person.home, person.home, NONE
        person.seen, person.seen_at, person.doing, activity.aim = person.base, activity.start, HOME, 0
        person.shown_at = -NEVER
        for slot in slots(person, person.known):
            mark_known(person, world.visits[slot].tile)
        count_visit(world, person, base_of(world, person))
        person.cursor += 1
        weigh_ties(world, person)
        _publish(world, person)


@kernel
def book_everyone(world: World, calendar: Calendar, tick: int) -> int:
    """Fill the calendar anew, and return how many are due in this tick."""
    for who in range(len(world.people)):
        person = world.people[who]
        if world.rules[0].memory and next_time(world, person) < world.rules[0].end:
            forget(world, person, next_time(world, person))
            _publish(world, person)
        _book(world, calendar, who)
    return list_due(calendar.next_tick, tick, calendar.due)
