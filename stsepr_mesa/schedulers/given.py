"""Schedules that come from outside: a user's own `Scheduler`, and the scripts of MOVER's twins."""

import inspect
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Any, Protocol

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import firsts, rows_of
from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.schedulers.base import BulkScheduler, Purpose, Schedule


class Trip(IntEnum):
    """Where a diary sends a person, for diaries that have no finer `Purpose` to give."""

    HOME = Purpose.HOME
    AWAY = Purpose.OTHER  # the movement rules choose the place
    WORK = Purpose.WORK
    STAY = Purpose.SAME  # another record at the current place


class Scheduler(Protocol):
    """Implement this one method to say when people move. It runs on both engines.

    With the attribute `has_work = True`, everyone gets a place of work or study. A method that also has
    a parameter `person` is given the person's row of the people table.
    """

    def diary(
        self, start: datetime, end: datetime, rng: np.random.Generator
    ) -> Iterable[tuple[datetime, Trip | Purpose]]:
        """One person's trips after `start`, in order, on the local clock. It is read up to `end`."""
        ...


class Script(BulkScheduler):
    """Hands out a finished schedule. An activity with a tile places the person there."""

    scripted = True

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        first = firsts(self.schedule.lengths)[people.index]
        return rows_of(cursor=first, stop=first + self.schedule.lengths[people.index])

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        left = state["stop"] - state["cursor"]
        rows = np.arange(left.sum()) + np.repeat(state["cursor"] - firsts(left), left)
        rest = Schedule(left, *(column[rows] for column in self.schedule[1:]))
        due = rest.where(rest.start < until)
        state["cursor"] += due.lengths
        return due


class PythonScheduler(Script):
    """Reads each diary of a user's `Scheduler` once, so that a mistake in it shows before the run."""

    scripted = False

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(Schedule.of([], [], []))
        self.scheduler, self._places = scheduler, pd.Index([], np.int64)  # people's numbers, as read
        self._has_work = getattr(scheduler, "has_work", False)
        self._looks = "person" in inspect.signature(scheduler.diary).parameters

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, None]:
        return np.arange(len(keys) if self._has_work else 0), None

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        new = ~people.index.isin(self._places)
        persons = people[new].itertuples(name="Person") if self._looks else people.index[new]
        if diaries := [self._diary(clock, *pair) for pair in zip(keys[new], persons, strict=True)]:
            more = Schedule.of([*map(len, diaries)], *np.concatenate(diaries).T)
            self.schedule = Schedule(*map(np.concatenate, zip(self.schedule, more, strict=True)))
            self._places = self._places.append(people.index[new])
        return super().begin(people.set_axis(self._places.get_indexer(people.index)), keys, clock)

    def _diary(self, clock: Clock, key: int, person: Any) -> np.ndarray:
        name, origin = type(self.scheduler).__name__, clock.wall_origin.to_pydatetime()
        start, end = (origin + timedelta(seconds=time) for time in (clock.start, clock.wall_end))
        looking = {"person": person} if self._looks else {}
        rows, previous, second = [(clock.start, int(Purpose.HOME))], datetime.min, clock.start
        for when, trip in self.scheduler.diary(start, end, np.random.default_rng(key), **looking):
            if not isinstance(trip, Trip | Purpose) or not isinstance(when, datetime) or when.tzinfo:
                raise InputError(f"{name}.diary gave {(when, trip)!r}, not a time with no zone and a Trip.")
            if when <= previous:
                raise InputError(f"{name}.diary gave {when} after {previous}: times must increase.")
            previous = when
            if when <= start:  # a routine may begin earlier on the first day
                continue
            second = max(second + 1, int((when - origin).total_seconds()))
            if second >= clock.wall_end:
                break
            if trip in (Purpose.WORK, Purpose.EDUCATION) and not self._has_work:
                raise InputError(f"{name} sends people to work, so it must set has_work = True.")
            rows.append((second, int(trip)))
        return np.array(rows)
