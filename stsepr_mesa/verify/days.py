"""Person-days, each a start and its hops: the form in which real people and their twins are measured."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

DAY = 86_400 * 10**6  # microseconds
START = -1  # the origin of a day's first row


def wall_clock(times: pd.Series) -> np.ndarray:
    return times.dt.tz_localize(None).to_numpy("datetime64[us]").view(np.int64)


@dataclass(frozen=True)
class _Rows:
    """Columns of one length, in order of person and time. Times are microseconds on the local clock."""

    person: np.ndarray
    time: np.ndarray
    tile: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def __len__(self) -> int:
        return len(self.person)

    def table(self, people: pd.Index, **columns: np.ndarray) -> pd.DataFrame:
        uid = pd.Categorical.from_codes(self.person, people, validate=False)
        return pd.DataFrame({"uid": uid, "datetime": self.time.view("datetime64[us]"), **columns}, copy=False)


@dataclass(frozen=True)
class Visits(_Rows):
    """The records. A trip belongs to the day on which it sets out, and so does the visit that ends it."""

    hop: np.ndarray  # reached by a trip from the row before
    departure: np.ndarray  # when that trip set out; without one, the row's own time

    @classmethod
    def of(cls, records: pd.DataFrame, person: np.ndarray, tile: np.ndarray) -> Self:
        """Rows whose tile is negative are left out, and so is any trip from one."""
        time = wall_clock(records["datetime"])
        follows = np.diff(person, prepend=-1) == 0
        if (follows[1:] & (time[1:] < time[:-1])).any():  # the clocks went back
            time = pd.Series(time).groupby(person).cummax().to_numpy()
        if "hop" in records:
            hop = records["hop"].to_numpy() & follows & np.roll(tile >= 0, 1)
            left = time
            if "leaving_datetime" in records:
                left = np.maximum(wall_clock(records["leaving_datetime"]), time)
            departure = np.roll(left, 1)
            np.minimum(departure, time, out=departure)
            np.copyto(departure, time, where=~hop)
            visits = cls(person, time, tile, hop, departure)
            return visits if (tile >= 0).all() else visits[tile >= 0]
        person, time, tile = (column[tile >= 0] for column in (person, time, tile))
        hop = (np.diff(person, prepend=-1) == 0) & (np.diff(time // DAY, prepend=0) == 0)
        return cls(person, time, tile, hop, time)

    @property
    def day(self) -> np.ndarray:
        return (self.departure // DAY).astype(np.int32)


@dataclass(frozen=True)
class Days(_Rows):
    """A hop's origin is the row before it, unless the person got from there to the origin unseen."""

    origin: np.ndarray

    @classmethod
    def of(cls, visits: Visits, days: np.ndarray, only_trips: bool) -> Self:
        """The given days. With `only_trips`, a day starts where its first trip does."""
        day = visits.day
        rows = np.flatnonzero(np.isin(day, days) & (visits.hop | (not only_trips)))
        origin, day, legs = visits.tile[rows - visits.hop[rows]], day[rows], visits[rows]
        first = (np.diff(legs.person, prepend=-1) != 0) | (np.diff(day, prepend=0) != 0)
        arrival = np.minimum(legs.time, (day.astype(np.int64) + 1) * DAY - 1)
        # Each leg offers a start and then a hop.
        kept = np.stack([first, origin != legs.tile], axis=1)
        pairs = (
            (legs.person, legs.person),
            (legs.departure, arrival),
            (origin, legs.tile),
            (np.full_like(origin, START), origin),
        )
        return cls(*(np.stack(pair, axis=1)[kept] for pair in pairs))

    @cached_property
    def is_start(self) -> np.ndarray:
        return self.origin == START

    @cached_property
    def starts(self) -> np.ndarray:
        """The first row of each person-day."""
        return np.flatnonzero(self.is_start)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self))

    def followed(self, tile: np.ndarray) -> Self:
        """These days on other tiles. Staying put is no hop."""
        origin = np.where(self.is_start, START, np.roll(tile, 1))
        return type(self)(self.person, self.time, tile, origin)[origin != tile]

    def draw_like(self, person: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each person, the start of one of their own days `among` some starts, or else of anyone's."""
        owner = self.person[among]
        low, high = np.searchsorted(owner, person), np.searchsorted(owner, person, side="right")
        known = high > low
        return among[rng.integers(np.where(known, low, 0), np.where(known, high, len(among)))]

    def copied_to(self, other: "Days", rng: np.random.Generator) -> Self:
        """One of these days, drawn at random, in place of each person-day of `other`."""
        person, day = other.person[other.starts], other.time[other.starts] // DAY
        drawn = self.draw_like(person, self.starts, rng)
        lengths = self.lengths[np.searchsorted(self.starts, drawn)]
        copy = self[np.repeat(drawn - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())]
        time = np.repeat(day * DAY, lengths) + copy.time % DAY
        return type(self)(np.repeat(person, lengths), time, copy.tile, copy.origin)
