"""A trajectory table as arrays in order of person and time, so that many measures share one sort."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.metrics import loops

HOUR = np.timedelta64(1, "h")
_GLANCE = 1000  # rows that tell whether a table is grouped by person
_PEOPLE_AT_ONCE = 1024  # whose shares stay in the processor's cache
_COLUMNS = ("uid", "datetime", "lat", "lng")


def _instants(times: pd.Series) -> np.ndarray:
    """Times whose differences are elapsed time, across a clock change too."""
    return (times if times.dt.tz is None else times.dt.tz_convert(None)).to_numpy()


def check_table(table: pd.DataFrame) -> None:
    """Refuse a trajectory table that cannot be measured."""
    for column in _COLUMNS:
        if column not in table:
            raise InputError(f"The trajectory table has no column {column!r}.")
        if table[column].hasnans:
            raise InputError(f"The trajectory table has no {column} in row {table[column].isna().idxmax()}.")
    if len(table) and not pd.api.types.is_datetime64_any_dtype(table["datetime"]):
        raise InputError("The column 'datetime' does not hold times; load the table with read_records.")


def is_placement(table: pd.DataFrame) -> np.ndarray:
    return table["action"].isin(["start"]).to_numpy() if "action" in table else np.zeros(len(table), bool)


def _runs(uid: pd.Series) -> np.ndarray:
    """Where runs of one id begin, and the last one ends. Comparing neighbours is quicker than hashing."""

    def changes(first: int, stop: int) -> np.ndarray:
        ids = uid.array[first : stop + 1]
        return np.flatnonzero(np.asarray(ids[1:] != ids[:-1], bool)) + (first + 1)

    if len(uid) < _GLANCE or len(changes(0, _GLANCE)) > _GLANCE // 2:
        return np.arange(len(uid) + 1)
    return np.concatenate([[0], *loops.in_threads(changes, len(uid)), [len(uid)]])


def _numbered(uid: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """People are numbered by id, so that neither sums nor seeded draws depend on the order of rows."""
    parts = loops.in_threads(lambda first, stop: pd.factorize(uid.iloc[first:stop]), len(uid))
    rank, ids = pd.factorize(parts[0][1].append([ids for _, ids in parts[1:]]).astype(str), sort=True)
    ranks = np.split(rank, np.cumsum([len(ids) for _, ids in parts]))
    person = np.concatenate([own[codes] for own, (codes, _) in zip(ranks, parts, strict=False)])
    return person, pd.Index(ids, name="uid")


def _take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = np.empty(len(rows), values.dtype)
    # Any mode but "raise" spares numpy a buffer.
    loops.in_threads(
        lambda first, stop: values.take(rows[first:stop], 0, taken[first:stop], "clip"), len(rows)
    )
    return taken


class Tracks:
    """The records of a table, placements left out. Every measure takes this in place of the table.

    Rows are grouped and sorted only when a measure needs that.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        check_table(table)
        placed = is_placement(table)
        self._table, self._kept = table, np.flatnonzero(~placed) if placed.any() else None

    def _column(self, name: str) -> pd.Series:
        """In the table's order."""
        return self._table[name] if self._kept is None else self._table[name].take(self._kept)

    def _times(self, name: str) -> pd.Series:
        times = self._column(name)
        return times if times.dtype.kind == "M" else pd.to_datetime(times)  # an empty column may have no type

    @cached_property
    def _owners(self) -> tuple[np.ndarray, np.ndarray, pd.Index]:
        """The runs of one id, each run's person, and the ids."""
        uid = self._table["uid"]
        heads = _runs(uid)
        firsts = heads[:-1]
        if self._kept is not None:
            grouped = len(firsts) < len(uid)
            heads = np.searchsorted(self._kept, heads) if grouped else np.arange(len(self._kept) + 1)
            heads = heads[np.diff(heads, prepend=-1) > 0]  # a run may have been all placements
            firsts = self._kept[heads[:-1]]
        return heads, *_numbered(uid if len(firsts) == len(uid) else uid.take(firsts))

    @property
    def ids(self) -> pd.Index:
        return self._owners[2]

    @cached_property
    def records(self) -> np.ndarray:
        """How many each person has."""
        heads, owner, ids = self._owners
        lengths = None if len(owner) == heads[-1] else np.diff(heads)
        return np.bincount(owner, lengths, len(ids)).astype(np.int64)

    @cached_property
    def starts(self) -> np.ndarray:
        """Person p's records are those from `starts[p]` to `starts[p + 1]`."""
        return np.append(0, np.cumsum(self.records))

    def over_people(self, loop: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Run a loop that ends in a range of people, for everyone."""
        return loops.in_threads(partial(loop, *arguments), len(self.ids), self.starts[-1])

    @cached_property
    def person(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.ids)), self.records)

    @cached_property
    def follows(self) -> np.ndarray:
        """Whether record i + 1 is by the person of record i."""
        follows = np.ones(max(self.starts[-1] - 1, 0), bool)
        follows[self.starts[1:-1] - 1] = False
        return follows

    @cached_property
    def _grouped(self) -> np.ndarray:
        rows = np.empty(self.starts[-1], np.int64)
        self.over_people(loops.group_rows, *self._owners[:2], self.starts.copy(), rows)
        return rows

    @cached_property
    def time(self) -> np.ndarray:
        """Asking for it also sorts `_grouped` by time."""
        time = _take(_instants(self._times("datetime")), self._grouped)
        self.over_people(loops.sort_by_time, self.starts, time.view(np.int64), self._grouped)
        return time

    @cached_property
    def _rows(self) -> np.ndarray:
        time, order = self.time.view(np.int64), self._grouped
        same = self.follows & (time[1:] == time[:-1])
        if same.any():  # one person's records at one instant go by their content, not by their row
            tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
            rows = self._table.iloc[order[tied] if self._kept is None else self._kept[order[tied]]]
            names = [name for name in ("tile", "lng", "lat", "leaving_datetime") if name in rows]
            keys = [pd.factorize(rows[name], sort=True)[0] for name in names]
            order[tied] = order[tied[np.lexsort([*keys, time[tied], self.person[tied]])]]
        return order

    @cached_property
    def lat(self) -> np.ndarray:
        return _take(self._column("lat").to_numpy(float), self._rows)

    @cached_property
    def lng(self) -> np.ndarray:
        return _take(self._column("lng").to_numpy(float), self._rows)

    @cached_property
    def wall_clock(self) -> np.ndarray:
        return _take(self._times("datetime").dt.tz_localize(None).to_numpy(), self._rows)

    @cached_property
    def gaps(self) -> np.ndarray:
        """Hours from each record to the next; meaningful where `follows`."""
        hour = HOUR.astype(np.diff(self.time[:0]).dtype).astype(np.int64)  # in the times' own unit
        return np.diff(self.time.view(np.int64)) / hour

    @cached_property
    def stays(self) -> np.ndarray:
        """Hours spent at each record: until its leaving time, or else until the person's next record."""
        hours = np.zeros(len(self.person))
        hours[:-1] = np.where(self.follows, self.gaps, 0)
        if "leaving_datetime" not in self._table:
            return hours
        stated = (_instants(self._times("leaving_datetime"))[self._rows] - self.time) / HOUR
        return np.where(stated >= 0, stated, hours)

    @cached_property
    def tile_numbers(self) -> np.ndarray | None:
        """The tiles in the table's order, if they are small numbers, which need no hashing."""
        if "tile" not in self._table or self._table["tile"].dtype != np.int64:
            return None
        tile = self._column("tile").to_numpy()
        return tile if len(tile) and tile.view(np.uint64).max() < len(tile) else None

    @cached_property
    def unsorted_locations(self) -> tuple[np.ndarray, pd.Index]:
        """Location numbers in the table's order, and the locations: tiles, or else (lat, lng) pairs."""
        if "tile" not in self._table:
            lat, lng = (self._column(name).to_numpy(float) for name in ("lat", "lng"))
            codes, points = pd.factorize(lat + 1j * lng, sort=True)
            return codes, pd.MultiIndex.from_arrays([points.real, points.imag], names=["lat", "lng"])
        if self.tile_numbers is not None:
            seen = np.bincount(self.tile_numbers) > 0
            return _take(np.cumsum(seen) - 1, self.tile_numbers), pd.Index(np.flatnonzero(seen), name="tile")
        codes, tiles = pd.factorize(self._column("tile"), sort=True, use_na_sentinel=False)
        return codes, pd.Index(tiles, name="tile")

    @cached_property
    def locations(self) -> tuple[np.ndarray, pd.Index]:
        """Each record's location number, and the locations."""
        codes, locations = self.unsorted_locations
        return _take(codes, self._rows), locations

    @cached_property
    def visits(self) -> sparse.csr_array:
        """Records by person and location. A row is the paper's location vector."""
        codes, locations = self.locations
        shape = len(self.ids), len(locations)
        return sparse.csr_array((np.ones(len(codes)), (self.person, codes)), shape=shape)

    def over_shares(self, reduce: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]) -> list[Any]:
        """`reduce` of the `shares` of some people at a time, in threads."""
        codes = self.unsorted_locations[0] if self.tile_numbers is None else self.tile_numbers
        places, grouped = int(codes.max(initial=0)) + 1, _take(codes, self._grouped)

        def work(first: int, stop: int) -> list[Any]:
            cuts = [*range(first, max(stop, first + 1), _PEOPLE_AT_ONCE), stop]
            return [
                reduce(*loops.ranked_visits(self.starts, grouped, places, *ends)) for ends in pairwise(cuts)
            ]

        return [part for parts in self.over_people(work) for part in parts]

    @cached_property
    def shares(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each location of each person: the person, its rank from 1, and its share of their records."""
        person, rank, share = map(np.concatenate, zip(*self.over_shares(lambda *part: part), strict=True))
        return person, rank, share


def as_tracks(table: pd.DataFrame | Tracks) -> Tracks:
    return table if isinstance(table, Tracks) else Tracks(table)
