"""A trajectory table as stays: 24 bytes each, in an order that does not depend on that of the rows."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data import files

SECOND = 1_000_000
HOUR = 3600 * SECOND
MAX_YEARS = 100
PART_ROWS = 500_000
_TIMES = ["datetime", "leaving_datetime"]
_COLUMNS = ["uid", *_TIMES, "lat", "lng", "tile"]


def trajectory_parts(source: pd.DataFrame | str | Path) -> Iterator[pd.DataFrame]:
    """The rows of a table, a run's folder or a Parquet file, some at a time."""
    if isinstance(source, pd.DataFrame):
        yield source
        return
    path = files.existing(source)
    if path.is_dir():
        path = files.existing(path / "trajectories.parquet")
    with files.reading(str(path)), pq.ParquetFile(path) as file:
        yield from (batch.to_pandas() for batch in file.iter_batches(PART_ROWS))


@dataclass(frozen=True)
class Stays:
    """Sorted by person and time. Times are microseconds since 1970, in UTC where a zone is known."""

    person: np.ndarray  # positions in `people`
    tile: np.ndarray  # positions in `tiles`
    start: np.ndarray
    end: np.ndarray
    people: pd.Index
    tiles: pd.DataFrame  # lat and lng, indexed by id
    timezone: tzinfo | None

    @classmethod
    def read(cls, source: "Trajectories") -> "Stays":
        """Records that follow each other on one tile with no gap become one stay."""
        if isinstance(source, Stays):
            return source
        name = "The trajectory table" if isinstance(source, pd.DataFrame) else str(source)
        parts = [cls._of_records(part, name) for part in trajectory_parts(source) if len(part)]
        if not parts:
            raise InputError(f"{name} has no rows.")
        people = parts[0].people.append([part.people for part in parts[1:]]).unique().sort_values()
        tiles = pd.concat([part.tiles for part in parts]).groupby(level=0).first()
        records = cls(
            np.concatenate([people.get_indexer(p.people).astype(np.int32)[p.person] for p in parts]),
            np.concatenate([tiles.index.get_indexer(p.tiles.index).astype(np.int32)[p.tile] for p in parts]),
            np.concatenate([part.start for part in parts]),
            np.concatenate([part.end for part in parts]),
            people,
            tiles,
            parts[0].timezone,
        )
        del parts
        records = records[np.lexsort((records.end, records.start, records.person))]
        records._check_times(name)
        return records._merged()

    @classmethod
    def _of_records(cls, table: pd.DataFrame, name: str) -> Self:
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
        return cls(person, tile, start.asi8, end.asi8, people, tiles, start.tz)

    def _check_times(self, name: str) -> None:
        overlaps = np.append(self.continues[1:] & (self.end[:-1] > self.start[1:]), False)
        for wrong, fault in (
            (self.end < self.start, "before arriving"),
            (overlaps, "after the next arrival"),
        ):
            if wrong.any():
                uid, when = self.people[self.person[wrong][0]], self.times(self.start[wrong])[0]
                raise InputError(f"{name}: person {uid} arrives at {when} and leaves {fault}.")
        if self.end.max() - self.start.min() > MAX_YEARS * 8766 * HOUR:
            first, last = self.times(np.array([self.start.min(), self.end.max()]))
            raise InputError(f"{name} runs from {first} to {last}; the limit is {MAX_YEARS} years.")

    def _merged(self) -> Self:
        joined = self.continues
        joined[1:] &= (self.tile[1:] == self.tile[:-1]) & (self.start[1:] == self.end[:-1])
        return replace(self[~joined], end=self.end[~np.roll(joined, -1)])

    def __len__(self) -> int:
        return len(self.person)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self, person=self.person[rows], tile=self.tile[rows], start=self.start[rows], end=self.end[rows]
        )

    @property
    def continues(self) -> np.ndarray:
        """Whether each stay has the same person as the one before it."""
        return np.diff(self.person, prepend=-1) == 0

    def by_tile(self) -> Iterator[Self]:
        """The stays that last, some whole tiles at a time, sorted by tile, person and time."""
        lasting = np.flatnonzero(self.end > self.start)
        order = lasting[np.argsort(self.tile[lasting], kind="stable")]
        tile = self.tile[order]
        cuts = np.unique(np.searchsorted(tile, tile[PART_ROWS::PART_ROWS]))
        for first, stop in itertools.pairwise([0, *cuts[cuts > 0], len(order)]):
            yield self[order[first:stop]]

    def uids(self, person: np.ndarray) -> pd.Index:
        return self.people.take(person)

    def tile_ids(self, tile: np.ndarray) -> pd.Index:
        return self.tiles.index.take(tile)

    def times(self, micros: np.ndarray) -> pd.DatetimeIndex:
        plain = pd.DatetimeIndex(micros.view("datetime64[us]"))
        return plain.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else plain

    def hours(self) -> np.ndarray:
        """The local full hours around all the stays. An hour that the clocks repeat is there twice."""
        quarter = HOUR // 4  # some zones are that far from a full hour of UTC
        grid = np.arange(self.start.min() - 2 * HOUR, self.end.max() + 2 * HOUR, quarter)
        past = self.times(grid).tz_localize(None).asi8 % HOUR
        return (grid - past)[past < quarter]


Trajectories: TypeAlias = pd.DataFrame | str | Path | Stays


def _numbered(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    number, distinct = ids.factorize()
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    return number.astype(np.int32), distinct
