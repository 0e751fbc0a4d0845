"""What a scheduler must do, and the diaries that it fills."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.jit import allocating_kernel, jitable
from stsepr_mesa.core.messages import InputError


class Trip(IntEnum):
    """What a diary entry asks for."""

    HOME = 0
    AWAY = 1  # the movement rules choose the place
    WORK = 2
    STAY = 3  # another record at the current place


class Scheduler(Protocol):
    """Implement this one method to say when people move. It runs on both engines.

    With the attribute `has_work = True`, everyone gets a workplace and the diary may use `Trip.WORK`.
    """

    def diary(
        self, start: datetime, end: datetime, rng: np.random.Generator
    ) -> Iterable[tuple[datetime, Trip]]:
        """One person's trips after `start`, in order, on the local clock. It is read up to `end`."""
        ...


class Diaries(NamedTuple):
    """Several people's entries, one person after another. Each diary opens at home, at the start."""

    lengths: np.ndarray
    entries: np.ndarray  # see `entry`


@jitable
def entry(time: Any, trip: Any) -> Any:
    """A time and a trip in one integer, so that a scheduler fills a single list."""
    return time * 4 + trip


@allocating_kernel
def with_room(entries: np.ndarray, used: int, more: int) -> np.ndarray:
    if used + more <= len(entries):
        return entries
    larger = np.empty(2 * (used + more), np.int64)
    for index in range(used):
        larger[index] = entries[index]
    return larger


@jitable
def times_and_trips(entries: Any) -> tuple[Any, Any]:
    return entries >> 2, entries & 3


class BulkScheduler(ABC):
    """A scheduler that writes many diaries in one call, as the built-in ones do."""

    elastic = False  # whether a postponed move delays all later ones, or must fit before the next
    thread_safe = True

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Who needs a workplace, and any histogram of commutes as rows of (km, people)."""
        return np.empty(0, np.int64), None

    @abstractmethod
    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        """One diary a key, in seconds on the wall clock since `clock.wall_origin`."""

    def diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        """The same diaries in elapsed time."""
        lengths, entries = self.wall_diaries(clock, keys)
        if not clock.changes:
            return Diaries(lengths, entries)
        wall, trips = times_and_trips(entries)
        times = clock.elapsed(wall)
        # Entries in a skipped hour all land on its end, where only the last of them is kept.
        firsts = np.cumsum(lengths) - lengths
        keep = np.append(times[1:] != times[:-1], True) & (times < clock.end)
        keep[firsts] = True
        return Diaries(np.add.reduceat(keep, firsts, dtype=np.int64), entry(times, trips)[keep])


class PythonScheduler(BulkScheduler):
    """Runs a user's `Scheduler`, one person at a time."""

    thread_safe = False

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, None]:
        return np.arange(len(keys) if getattr(self.scheduler, "has_work", False) else 0), None

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        diaries = [self._diary(clock, np.random.default_rng(key)) for key in keys]
        return Diaries(np.array([len(diary) for diary in diaries]), np.concatenate(diaries))

    def _diary(self, clock: Clock, rng: np.random.Generator) -> list[int]:
        name = type(self.scheduler).__name__
        origin = clock.wall_origin.to_pydatetime()
        start, end = (origin + timedelta(seconds=time) for time in (clock.start, clock.wall_end))
        entries, previous, second = [entry(clock.start, Trip.HOME)], datetime.min, clock.start
        for when, trip in self.scheduler.diary(start, end, rng):
            if not isinstance(trip, Trip) or not isinstance(when, datetime) or when.tzinfo:
                raise InputError(f"{name}.diary gave {(when, trip)!r}, not a time with no zone and a Trip.")
            if when <= previous:
                raise InputError(f"{name}.diary gave {when} after {previous}: times must increase.")
            previous = when
            if when <= start:  # a routine may begin earlier on the first day
                continue
            second = max(second + 1, int((when - origin).total_seconds()))
            if second >= clock.wall_end:
                break
            if trip == Trip.WORK and not getattr(self.scheduler, "has_work", False):
                raise InputError(f"{name} sends people to work, so it must set has_work = True.")
            entries.append(entry(second, trip))
        return entries
