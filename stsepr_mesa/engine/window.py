"""Laying people's activities and location vectors out anew, with room for what their schedules add."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.engine.phases import await_arrival
from stsepr_mesa.engine.planner import Part
from stsepr_mesa.engine.setup import Mapper
from stsepr_mesa.engine.state import ACTIVITY
from stsepr_mesa.movement.base import World
from stsepr_mesa.schedulers.base import HOME, SAME, Schedule

MOST_ROWS = 2**31 - 1  # of `activities` and of `visits`
_MARGIN = 1.3  # on the rows that are expected


def laid_out(
    world: World,
    parts: Sequence[Part],
    kept: np.ndarray,
    inserted: np.ndarray,
    any_tile: bool,
    mapper: Mapper,
) -> tuple[Any, np.ndarray]:
    """The world with a new array of activities, and how many places each person may know after those.

    Each person has their `kept` latest moves, an `inserted` row if asked, what they have yet to do, and then
    their new activities. With `any_tile`, each activity may lead to a new place, and not only an outing.
    People's rows are changed to match.
    """
    people = world.people
    lengths = kept + inserted + (people["stop"] - people["cursor"])
    lengths += np.concatenate([schedule.lengths for _, schedule in parts])
    if lengths.sum() > MOST_ROWS:
        raise InputError(f"A window of the run has over {MOST_ROWS:,} activities. Use fewer people.")
    earlier, first = world.activities, firsts(lengths)
    world, room = (
        world._replace(activities=np.empty(lengths.sum(), ACTIVITY)),
        np.empty(len(people), np.int64),
    )

    def lay(part: Part) -> None:
        some, schedule = part
        _lay(
            world,
            people[some],
            earlier,
            schedule,
            first[some],
            kept[some],
            inserted[some],
            any_tile,
            room[some],
        )

    list(mapper(lay, parts))
    return world, room


def with_spare_rows(array: np.ndarray) -> np.ndarray:
    """The longer array that this one is the beginning of, or else itself."""
    return array.base if isinstance(array.base, np.ndarray) and array.base.dtype == array.dtype else array


def with_room(world: World, room: np.ndarray, to_come: float) -> Any:
    """The world with so many rows of `visits` for each person, whose places are moved to match.

    They move within their array, since a copy would double a long run's largest one. So that has spare rows
    at its end, for the places that are `to_come`. Those take no memory until they are written.
    """
    earlier, rows = world.visits, int(room.sum())
    if rows > MOST_ROWS:
        raise InputError(f"People know over {MOST_ROWS:,} places in all. Use fewer people or days.")
    whole = with_spare_rows(earlier)
    if len(whole) < rows:
        whole = np.zeros(int(_MARGIN * (rows + to_come)), world.visit)
    visits = whole[:rows]
    _move_visits(world.people, earlier, visits, firsts(room), room, np.zeros(1, world.visit))
    return world._replace(visits=visits)


@kernel
def _lay(
    world: World,
    people: np.ndarray,
    earlier: np.ndarray,
    schedule: Schedule,
    first: np.ndarray,
    kept: np.ndarray,
    inserted: np.ndarray,
    any_tile: bool,
    room: np.ndarray,
) -> None:
    rows, read = world.activities, 0
    for who, person in enumerate(people):
        shift = first[who] + kept[who] - person.cursor
        for row in range(person.cursor - kept[who], person.stop):
            rows[row + shift + (inserted[who] and row >= person.cursor)] = earlier[row]
        idle = person.cursor == person.stop and not inserted[who]
        person.first, person.cursor = person.first + shift, person.cursor + shift
        person.stop += shift + inserted[who]
        new = person.stop
        for _ in range(schedule.lengths[who]):
            activity = rows[person.stop]
            activity.start, activity.duration = schedule.start[read], schedule.duration[read]
            activity.purpose, activity.tile, activity.travel = schedule.purpose[read], schedule.tile[read], 0
            activity.aim, activity.lead, activity.mode = schedule.aim[read], schedule.lead[read], 0
            activity.action = activity.corrected_from = NONE
            person.stop, read = person.stop + 1, read + 1
        if idle and person.cursor < person.stop and person.cursor - person.first > 1:
            await_arrival(world, person)
        places = person.known + 2 + new - person.cursor  # a home and a base
        for row in range(new, person.stop):
            places += any_tile or (rows[row].purpose != HOME and rows[row].purpose != SAME)
        room[who] = min(places, len(world.tiles))


@kernel
def _move_visits(
    people: np.ndarray,
    earlier: np.ndarray,
    visits: np.ndarray,
    first: np.ndarray,
    room: np.ndarray,
    blank: np.ndarray,
) -> None:
    """The two arrays may be the same memory, so those who move down go first, and the rest from the end."""
    for who, person in enumerate(people):
        if first[who] <= person.visits:
            for index in range(person.known):
                visits[first[who] + index] = earlier[person.visits + index]
    for who in range(len(people) - 1, -1, -1):
        person = people[who]
        if first[who] > person.visits:
            for index in range(person.known - 1, -1, -1):
                visits[first[who] + index] = earlier[person.visits + index]
        person.slot, person.visits = person.slot + first[who] - person.visits, first[who]
    for who, person in enumerate(people):
        for index in range(person.known, room[who]):
            visits[first[who] + index] = blank[0]
