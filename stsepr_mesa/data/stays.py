"""The one table of trajectories: who was on which tile, from when until when, as arrays."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pandas.api.types import union_categoricals

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR, on_the_wall
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data import files
from stsepr_mesa.data.values import as_strings
from stsepr_mesa.space.sphere import haversine_km
from stsepr_mesa.space.tessellation import Tessellation

MICROS = 1_000_000  # in a second
MONDAY = np.datetime64("1900-01-01", "s")
MAX_YEARS = 100
PART_ROWS = 500_000
STAYS, TRAJECTORIES = "stays.parquet", "trajectories.parquet"  # in a run's folder
_TIMES = ["datetime", "leaving_datetime"]
_COLUMNS = ["uid", *_TIMES, "lat", "lng", "tile"]
_LABELS = ("purpose", "mode")
WHOLE_DAYS = 0.8  # the share of people's time below which the gaps between records cannot all be travel


def stays_file(folder: Path) -> Path:
    """A run's stays. A version 1 folder has only its trajectories, which were its stays."""
    return folder / (STAYS if (folder / STAYS).exists() else TRAJECTORIES)


def table_parts(source: pd.DataFrame | str | Path) -> Iterator[pd.DataFrame]:
    """The rows of a table, a Parquet file or the stays in a run's folder, some at a time."""
    if isinstance(source, pd.DataFrame):
        yield source
        return
    path = files.existing(source)
    if path.is_dir():
        path = files.existing(stays_file(path))
    # With `pre_buffer`, Arrow keeps all that it has read until the file is closed.
    with files.reading(str(path)), pq.ParquetFile(path, pre_buffer=False) as file:
        yield from (batch.to_pandas() for batch in file.iter_batches(PART_ROWS))


def by_car(modes: pd.Series | pd.Categorical | None) -> np.ndarray | None:
    """Which trips are by car. None if no mode is known: a model without modes calls them all "other"."""
    if modes is None or not modes.isin(["walk", "bike", "car", "transit"]).any():
        return None
    return np.asarray(modes.isin(["car"]))


def centres(tiles: Tessellation) -> pd.DataFrame:
    """The `tiles` of stays that are numbered as this tiling is."""
    return pd.DataFrame({"lat": tiles.lat, "lng": tiles.lng})


def wall_micros(times: pd.Series) -> np.ndarray:
    """Microseconds since 1970 on the local clock."""
    return times.dt.tz_localize(None).to_numpy("datetime64[us]").view(np.int64)


def count_rows(*columns: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The distinct rows of columns of numbers from 0, in order, and how often each occurs."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    keys = np.zeros(len(columns[0]), np.min_scalar_type(math.prod(shape)))  # narrow keys sort faster
    for column, size in zip(columns, shape, strict=True):
        keys *= size
        keys += column.astype(keys.dtype)
    keys, counts = np.unique(keys, return_counts=True)
    return np.unravel_index(keys.astype(np.int64), shape), counts


@dataclass(frozen=True, eq=False, repr=False)
class Stays:
    """Columns of one length, sorted by person and time. A record is a stay that may take no time.

    Times are microseconds since 1970: in UTC if there is a `timezone`, and otherwise on the wall clock.
    """

    person: np.ndarray  # positions in `people`
    tile: np.ndarray  # positions in `tiles`
    start: np.ndarray
    end: np.ndarray
    people: pd.Index
    tiles: pd.DataFrame = field(default_factory=pd.DataFrame)  # lat and lng, indexed by id
    timezone: tzinfo | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)  # further columns: arrays or Categoricals
    folder: Path | None = None  # of the run, if these are all its stays as they were read from there

    @staticmethod
    def of_records(records: pd.DataFrame, tile: np.ndarray | None = None) -> "Stays":
        """A sorted table's records, row for row, on the wall clock. `tile` replaces its tile numbers."""
        person, people = records["uid"].factorize()
        time = wall_micros(records["datetime"])
        if ((time[1:] < time[:-1]) & (person[1:] == person[:-1])).any():
            # In the hour that the clocks repeat, time stands still rather than run backwards.
            time = pd.Series(time).groupby(person).cummax().to_numpy()
        tile = records["tile"].to_numpy(np.int64) if tile is None else tile
        rides = {"ride": records["ride"].to_numpy()} if "ride" in records else {}
        return Stays(person.astype(np.int32), tile, time, time, people, extra=rides)

    @staticmethod
    def read(source: "Trajectories") -> "Stays":
        """From a table in any order, a run's folder or a Parquet file, in about 26 bytes a stay.

        Any `purpose` and `mode` are kept in `extra`. Rows that are parts of one stay are `joined`.
        """
        if isinstance(source, Stays):
            return source
        if isinstance(source, pd.DataFrame):
            return Stays.of_tables([source], "The trajectory table")
        path = files.existing(source)
        folder = path if path.is_dir() else path.parent if path.name == STAYS else None
        return replace(Stays.of_tables(table_parts(source), str(source)), folder=folder)

    @staticmethod
    def of_tables(tables: Iterable[pd.DataFrame], name: str) -> "Stays":
        """As `read`, from the parts of one table. Messages call it by `name`."""
        parts, are_records = [], False
        for table in tables:
            parts += [read_part(table, name)] if len(table) else []
            are_records = "action" in table
        if not parts:
            raise InputError(f"{name} has no rows.")
        people = parts[0].people.append([part.people for part in parts[1:]]).unique().sort_values()
        tiles = pd.concat([part.tiles for part in parts]).groupby(level=0).first()
        records = Stays(
            np.concatenate([people.get_indexer(p.people).astype(np.int32)[p.person] for p in parts]),
            np.concatenate([tiles.index.get_indexer(p.tiles.index).astype(np.int32)[p.tile] for p in parts]),
            np.concatenate([part.start for part in parts]),
            np.concatenate([part.end for part in parts]),
            people,
            tiles,
            parts[0].timezone,
            {label: union_categoricals([part.extra[label] for part in parts]) for label in parts[0].extra},
        )
        del parts
        stays = records.in_order(name)
        if are_records and (share := stays.share_covered()) < WHOLE_DAYS:
            note(
                f"These records show only {share:.0%} of people's time, and miss the trips between. "
                "For whole days, pass model.stays() or the run's folder."
            )
        return stays

    def in_order(self, name: str) -> "Stays":
        """Sorted, checked and `joined`."""
        step, later = np.diff(self.person), (np.diff(self.start) >= 0) & (np.diff(self.end) >= 0)
        is_sorted = ((step > 0) | ((step == 0) & later)).all()
        rows = self if is_sorted else self.where(np.lexsort((self.end, self.start, self.person)))
        rows._check_times(name)
        return rows.joined()

    def _goes_on(self, by_purpose: bool = True) -> np.ndarray:
        """Whether each row carries on the stay of the one before: it begins as that ends, or ends with it."""
        same = self.origin == self.tile
        same[1:] &= (self.start[1:] == self.end[:-1]) | (self.end[1:] == self.end[:-1])
        if by_purpose and "purpose" in self.extra:
            same[1:] &= np.diff(self.extra["purpose"].codes) == 0
        return same

    def joined(self, by_purpose: bool = True) -> "Stays":
        """A row for each unbroken time on one tile, and for one purpose if `by_purpose`."""
        same = self._goes_on(by_purpose)
        return replace(self.where(~same), end=self.end[~np.roll(same, -1)]) if same.any() else self

    def share_covered(self) -> float:
        """Of the time from each person's first arrival to their last leaving."""
        whole = (self.end[self.bounds[1:] - 1] - self.start[self.bounds[:-1]]).sum(dtype=float)
        return float((self.end - self.start).sum(dtype=float) / whole) if whole else 1.0

    def _check_times(self, name: str) -> None:
        follows = self.continues & ~self._goes_on()
        overlaps = np.append(follows[1:] & (self.end[:-1] > self.start[1:]), False)
        for wrong, fault in (
            (self.end < self.start, "before arriving"),
            (overlaps, "after the next arrival"),
        ):
            if wrong.any():
                uid, when = self.people[self.person[wrong][0]], self.times(self.start[wrong])[0]
                raise InputError(f"{name}: person {uid} arrives at {when} and leaves {fault}.")
        self.check_period(name)

    def check_period(self, name: str) -> None:
        """Refuse stays that span too many years."""
        if self.end.max() - self.start.min() > MAX_YEARS * 8766 * HOUR * MICROS:
            first, last = self.times(np.array([self.start.min(), self.end.max()]))
            raise InputError(f"{name} runs from {first} to {last}; the limit is {MAX_YEARS} years.")

    def __len__(self) -> int:
        return len(self.person)

    def where(self, rows: np.ndarray | slice) -> "Stays":
        """Some rows, by mask or position. People and tiles keep their numbers."""
        start, extra = self.start[rows], {name: column[rows] for name, column in self.extra.items()}
        end = start if self.end is self.start else self.end[rows]
        return Stays(
            self.person[rows], self.tile[rows], start, end, self.people, self.tiles, self.timezone, extra
        )

    def present(self) -> Self:
        """The same stays, with only those `people` who have one."""
        seen = self.counts > 0
        if seen.all():
            return self
        return replace(self, person=(np.cumsum(seen) - 1)[self.person], people=self.people[seen])

    @cached_property
    def counts(self) -> np.ndarray:
        """Each person's number of stays."""
        return np.bincount(self.person, minlength=len(self.people))

    @cached_property
    def bounds(self) -> np.ndarray:
        """Person p's stays are the rows from `bounds[p]` to `bounds[p + 1]`."""
        return np.append(0, np.cumsum(self.counts))

    @cached_property
    def continues(self) -> np.ndarray:
        """Whether each stay has the same person as the one before it."""
        return np.diff(self.person, prepend=-1) == 0

    @cached_property
    def origin(self) -> np.ndarray:
        """The tile from which each stay was reached: the `extra` column of that name, or the one before."""
        if "origin" in self.extra:
            return self.extra["origin"]
        origin = np.roll(self.tile, 1)
        origin[~self.continues] = NONE
        return origin

    @property
    def arrives(self) -> np.ndarray:
        """Whether each stay was reached from another tile, and so ends a trip."""
        origin = self.origin
        return (origin != NONE) & (origin != self.tile)

    @property
    def ends_trip(self) -> np.ndarray:
        """As `arrives`, and with the trips within a tile: the gaps between stays that have purposes."""
        if "purpose" not in self.extra:
            return self.arrives
        return self.arrives | (self.continues & (self.start > np.roll(self.end, 1)))

    @property
    def labels(self) -> dict[str, pd.Categorical]:
        """Each stay's `purpose` and the `mode` of the trip there, as far as the table had them."""
        return {name: self.extra[name] for name in _LABELS if name in self.extra}

    @cached_property
    def trip_km(self) -> np.ndarray:
        """The distance to each stay's tile from its origin; 0 without a trip."""
        km, trips, (lat, lng) = np.zeros(len(self)), self.arrives, self.tiles.to_numpy().T
        origin, destination = self.origin[trips], self.tile[trips]
        km[trips] = haversine_km(lat[origin], lng[origin], lat[destination], lng[destination])
        return km

    @property
    def visits(self) -> pd.Series:
        """The number of stays on each visited tile, by its id."""
        counts = pd.Series(np.bincount(self.tile, minlength=len(self.tiles)), self.tiles.index)
        return counts[counts > 0]

    @property
    def lat(self) -> np.ndarray:
        """Each stay's latitude, in degrees."""
        return self.tiles["lat"].to_numpy().take(self.tile)

    @property
    def lng(self) -> np.ndarray:
        """Each stay's longitude, in degrees."""
        return self.tiles["lng"].to_numpy().take(self.tile)

    @cached_property
    def wall_clock(self) -> np.ndarray:
        """Each start on the local clock, as datetime64."""
        return on_the_wall(self.start, self.timezone).view("datetime64[us]")

    @cached_property
    def seconds(self) -> np.ndarray:
        """Each start on the local clock, in whole seconds since `MONDAY`."""
        return self.wall_clock.view(np.int64) // MICROS - MONDAY.astype(np.int64)

    @cached_property
    def hour(self) -> np.ndarray:
        """The hour of the local day in which each stay starts."""
        return self.seconds // HOUR - 24 * (self.seconds // DAY)  # numpy's % is slow

    @cached_property
    def weekday(self) -> np.ndarray:
        """The local day of the week on which each stay starts; Monday is 0."""
        return self.seconds // DAY - 7 * (self.seconds // (7 * DAY))

    def by_tile(self) -> Iterator["Stays"]:
        """The stays that last, some whole tiles at a time, sorted by tile, person and time."""
        lasting = np.flatnonzero(self.end > self.start)
        order = lasting[np.argsort(self.tile[lasting], kind="stable")]
        tile = self.tile[order]
        cuts = np.unique(np.searchsorted(tile, tile[PART_ROWS::PART_ROWS]))
        for first, stop in pairwise([0, *cuts[cuts > 0], len(order)]):
            yield self.where(order[first:stop])

    def between(self, cuts: np.ndarray) -> Iterator[tuple["Stays", "Stays"]]:
        """As `StayParts.between`, for stays that are all in memory."""
        order = np.argsort(self.start, kind="stable")
        going_on, later = order[:0], np.searchsorted(self.start[order], cuts[1:-1])
        for (since, until), begun in zip(pairwise(cuts), np.split(order, later), strict=True):
            during = np.sort(np.append(going_on, begun))
            going_on = during[self.end[during] > until]
            yield self.where(during).cut(since, until), self.where(np.sort(begun))

    def cut(self, since: int, until: int) -> "Stays":
        """Without the part of any stay that lies before or after a time."""
        return replace(self, start=np.maximum(self.start, since), end=np.minimum(self.end, until))

    def midnights(self) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """The local dates of the stays, and the times at which each begins and the last ends."""
        last = max(self.end.max() - 1, self.start.max())
        hours = self.full_hours(margin=26)
        dates, first = np.unique(self.times(hours).tz_localize(None).normalize(), return_index=True)
        low, high = np.searchsorted(hours[first], [self.start.min(), last], "right")
        return pd.DatetimeIndex(dates[low - 1 : high]), hours[first[low - 1 : high + 1]]

    def times(self, micros: np.ndarray) -> pd.DatetimeIndex:
        """Starts or ends as local timestamps."""
        plain = pd.DatetimeIndex(micros.view("datetime64[us]"), copy=False)
        return plain.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else plain

    def full_hours(self, margin: int = 2) -> np.ndarray:
        """The local full hours around all the stays. An hour that the clocks repeat is there twice."""
        hour = HOUR * MICROS
        quarter = hour // 4  # some zones are that far from a full hour of UTC
        grid = np.arange(self.start.min() - margin * hour, self.end.max() + margin * hour, quarter)
        past = self.times(grid).tz_localize(None).asi8 % hour
        return (grid - past)[past < quarter]


Trajectories: TypeAlias = pd.DataFrame | str | Path | Stays


def read_part(table: pd.DataFrame, name: str) -> Stays:
    """Some rows of a table as they come, with numbers of their own for people and tiles."""
    for column in _COLUMNS:
        if column not in table:
            raise InputError(f"{name} has no column {column!r}; it needs {', '.join(_COLUMNS)}.")
        if table[column].hasnans:
            raise InputError(f"{name} has a row with no {column}.")
        if column in _TIMES and table[column].dtype.kind != "M":
            raise InputError(f"{name}: {column} does not hold times. Convert it with pandas.to_datetime.")
    start, end = (pd.DatetimeIndex(table[column]).as_unit("us") for column in _TIMES)
    if (start.tz is None) != (end.tz is None):
        raise InputError(f"{name}: only one of datetime and leaving_datetime has a time zone.")
    (person, people), (tile, ids) = (_numbered(table[column]) for column in ("uid", "tile"))
    tiles = table[["lat", "lng"]].groupby(tile).first().set_axis(ids)
    labels = {label: _as_words(table[label]) for label in _LABELS if label in table}
    return Stays(person, tile, start.asi8, end.asi8, people, tiles, start.tz, labels)


def _as_words(column: pd.Series) -> pd.Categorical:
    """Categories of text in every part of a file, even one in which the column is empty."""
    words = pd.Categorical(column if column.dtype == "category" else as_strings(column))
    return words.as_unordered().rename_categories(words.categories.astype("str"))


def _numbered(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    number, distinct = ids.factorize()
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    return number.astype(np.int32), distinct
