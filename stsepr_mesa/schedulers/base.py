"""What a scheduler must do, and the schedules that it writes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, Row, firsts, rows_of
from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.compiler import by_reference
from stsepr_mesa.core.components import Component
from stsepr_mesa.core.jit import jitable

ENDED = 2**62  # the time of the activity after a person's last
_ROWS_AT_ONCE = 1 << 17
_KINDS = np.int64, np.int8, np.int32, np.int32, np.int8, np.int16  # of the columns of a schedule


class Purpose(IntEnum):
    """Why a person goes somewhere. The movement rules choose the place for all but the anchors."""

    HOME = 0
    OTHER = 1
    WORK = 2
    SAME = 3  # the activity goes on, and leaves another record
    EDUCATION = 4
    SHOP = 5
    LEISURE = 6


HOME, OTHER, WORK, SAME, EDUCATION = range(5)  # as plain numbers, for compiled code
# An aim from 0 up says how far to go (see `days.py`). These two name a place of the person's earlier records.
TO_BASE, AGAIN = -2, -3
UNSEEN = -1  # in place of a lead: the activity leaves no record


def due_times(start: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """When the records of activities to come are due, or else when they start. For moves, when they left."""
    return start + np.maximum(lead, 0)


@by_reference
class Schedule(NamedTuple):
    """Some people's activities in columns: one person after another, each in order of time.

    A person leaves for an activity at its `start`, but not before the previous one has had its `duration`
    since they arrived there. So with no duration, travel shortens a stay; with one, it delays what follows.
    """

    lengths: np.ndarray  # by person
    start: np.ndarray  # seconds since the clock's origin
    purpose: np.ndarray
    duration: np.ndarray  # seconds
    tile: np.ndarray  # where the activity must be, or `NONE`
    aim: np.ndarray  # `NONE` leaves it to the purpose and the rules
    lead: np.ndarray  # seconds from the start until its record is due, or `UNSEEN`

    @classmethod
    def of(
        cls,
        lengths: Any,
        start: Any,
        purpose: Any,
        duration: Any = 0,
        tile: Any = NONE,
        aim: Any = NONE,
        lead: Any = 0,
    ) -> Self:
        """From columns, any of which but the first two may be one value for all."""
        columns = (
            np.require(column, kind, ["C", "W"]) if np.ndim(column) else np.full(len(start), column, kind)
            for column, kind in zip((start, purpose, duration, tile, aim, lead), _KINDS, strict=True)
        )
        return cls(np.array(lengths, np.int64), *columns)

    @property
    def person(self) -> np.ndarray:
        """Whose each activity is."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def where(self, keep: np.ndarray) -> Self:
        """Only some of the activities, of the same people."""
        lengths = np.bincount(self.person[keep], minlength=len(self.lengths))
        return type(self)(lengths, *(column[keep] for column in self[1:]))


class BulkScheduler(Component, ABC):
    """Writes many people's schedules at once, a window of time after another.

    `begin` gives each person a row of state, and `write` carries on from it. A schedule opens with the
    person at home, at the clock's start. Where the windows end must make no difference to it.
    """

    on_the_wall: ClassVar[bool] = True  # whether its times are on the local wall clock, and not elapsed
    scripted: ClassVar[bool] = False  # whether its activities are real people's, for MOVER's twins

    def __init__(self, given: Any, fit: Any = None) -> None:
        """`given` holds the scheduler's settings, and `fit` is what its fitter learnt."""
        self.given, self.fit = given, fit

    @classmethod
    def switch(cls) -> str:
        return f'scheduler = "{cls.name}"'

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Who needs a workplace, and any histogram of commutes as rows of (km, people)."""
        return np.empty(0, np.int64), None

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        """A row of state for each row of the people table. `keys` are their keys for random draws."""
        return opening(keys, clock)

    @abstractmethod
    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        """The activities that start before `until` and are not written yet. It updates `state`."""

    def ahead(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        """As `write`, in elapsed time. `until` is the run's end, or a local noon, when no clock changes."""
        if not self.on_the_wall:
            return self.write(state, clock, until)
        schedule = self.write(state, clock, clock.wall(until))
        if not clock.changes:
            return schedule
        start = clock.elapsed(schedule.start)
        # Activities in a skipped hour all land on its end, where only the last of them is kept.
        overtaken = (np.diff(start, append=ENDED) == 0) & (np.diff(schedule.person, append=NONE) == 0)
        opening = np.isin(np.arange(len(start)), firsts(schedule.lengths)) & (start == clock.start)
        return schedule._replace(start=start).where(opening | (~overtaken & (start < clock.end)))

    def whole(self, clock: Clock, keys: np.ndarray, people: pd.DataFrame | None = None) -> Schedule:
        """Whole schedules, for a trial on a few people."""
        people = pd.DataFrame(index=range(len(keys))) if people is None else people
        return self.ahead(self.begin(people, keys, clock), clock, clock.end)


def opening(keys: np.ndarray, clock: Clock, **more: Any) -> np.ndarray:
    """Rows of state with a `key`, the `time` and `purpose` of the next activity, and more fields."""
    return rows_of(key=keys, time=clock.start, purpose=HOME, **more)


@by_reference
class Page(NamedTuple):
    """What `follow` writes on, until it is full."""

    lengths: np.ndarray
    start: np.ndarray
    purpose: np.ndarray
    gap: np.ndarray  # to the next start
    details: np.ndarray  # rows of (duration, aim, lead), for a scheduler that has them
    reached: np.ndarray  # the person to go on with, and the number of rows used


@jitable
def follow(advance: Any, tables: Any, state: np.ndarray, until: int, page: Page) -> None:
    """The loop of a compiled scheduler. `advance(tables, row)` sets a person's next `time` and `purpose`."""
    _follow(advance, _no_details, tables, state, until, page)


@jitable
def follow_in_detail(advance: Any, tables: Any, state: np.ndarray, until: int, page: Page) -> None:
    """The same, where it also sets their `duration`, `aim` and `lead`."""
    _follow(advance, _note_details, tables, state, until, page)


@jitable
def _no_details(details: np.ndarray, used: int, row: Row) -> None:
    pass


@jitable
def _note_details(details: np.ndarray, used: int, row: Row) -> None:
    details[used, 0], details[used, 1], details[used, 2] = row.duration, row.aim, row.lead


@jitable
def _follow(advance: Any, note: Any, tables: Any, state: np.ndarray, until: int, page: Page) -> None:
    used = 0
    for person in range(page.reached[0], len(state)):
        row = state[person]
        while row.time < until:
            if used == len(page.start):
                page.reached[0], page.reached[1] = person, used
                return
            page.start[used], page.purpose[used] = row.time, row.purpose
            note(page.details, used, row)
            advance(tables, row)
            page.gap[used] = row.time - page.start[used]
            page.lengths[person] += 1
            used += 1
    page.reached[0], page.reached[1] = len(state), used


def followed(
    kernel: Callable[..., None], tables: Any, state: np.ndarray, until: int, timed: bool = False
) -> Schedule:
    """The schedule from a kernel that calls `follow`. With `timed`, each gap is its activity's duration."""
    lengths, reached = np.zeros(len(state), np.int64), np.zeros(2, np.int64)
    detailed = "aim" in (state.dtype.names or ())
    pages: list[list[np.ndarray]] = []
    while not pages or reached[0] < len(state):
        start, purpose, gap = (np.empty(_ROWS_AT_ONCE, kind) for kind in _KINDS[:3])
        details = np.empty((_ROWS_AT_ONCE * detailed, 3), np.int32)
        kernel(tables, state, until, Page(lengths, start, purpose, gap, details, reached))
        pages.append(
            [column[: reached[1]] for column in (start, purpose, *[gap] * timed, *[details] * detailed)]
        )
    columns = [*map(np.concatenate, zip(*pages, strict=True))] if pages[1:] else pages[0]
    if detailed:
        duration, aim, lead = columns.pop().T
        return Schedule.of(lengths, columns[0], columns[1], duration, NONE, aim, lead)
    return Schedule.of(lengths, *columns)
