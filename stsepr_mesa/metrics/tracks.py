"""A trajectory table as arrays in order of person and time, so that many measures share one sort."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from stsepr_mesa.messages import InputError

HOUR = np.timedelta64(1, "h")
_COLUMNS = ("uid", "datetime", "lat", "lng")


def _instants(times: pd.Series) -> np.ndarray:
    """Times whose differences are elapsed time, across a clock change too."""
    return (times if times.dt.tz is None else times.dt.tz_convert(None)).to_numpy()


def _check(table: pd.DataFrame) -> None:
    for column in _COLUMNS:
        if column not in table:
            raise InputError(f"The trajectory table has no column {column!r}.")
        if table[column].hasnans:
            raise InputError(f"The trajectory table has no {column} in row {table[column].isna().idxmax()}.")
    if len(table) and not pd.api.types.is_datetime64_any_dtype(table["datetime"]):
        raise InputError("The column 'datetime' does not hold times; load the table with read_records.")


def is_placement(table: pd.DataFrame) -> np.ndarray:
    return table["action"].isin(["start"]).to_numpy() if "action" in table else np.zeros(len(table), bool)


class Tracks:
    """The records of a table, placements left out. Every measure takes this in place of the table."""

    def __init__(self, table: pd.DataFrame) -> None:
        _check(table)
        self._table = table
        self._rows = np.flatnonzero(~is_placement(table))
        codes, ids = pd.factorize(self._column("uid"))
        # People are numbered by id, so that neither sums nor seeded draws depend on the order of rows.
        rank, ids = pd.factorize(ids.astype(str), sort=True)
        self.ids = pd.Index(ids, name="uid")
        self.person = rank[codes]
        self.time = _instants(self._times("datetime"))
        self.follows = self.person[1:] == self.person[:-1]  # is record i + 1 by the person of record i?
        self._sort()
        self.lat, self.lng = (self._column(name).to_numpy(float) for name in ("lat", "lng"))

    def _column(self, name: str) -> pd.Series:
        return self._table[name].take(self._rows)

    def _times(self, name: str) -> pd.Series:
        return pd.to_datetime(self._column(name), cache=False)  # an empty table's column may have no type

    def _reorder(self, order: np.ndarray) -> None:
        self._rows, self.person, self.time = self._rows[order], self.person[order], self.time[order]
        self.follows = self.person[1:] == self.person[:-1]

    def _group_by_person(self) -> None:
        # Sorting packed integers is stable, and several times faster than a stable argsort.
        count = len(self.person)
        self._reorder(np.sort(self.person * count + np.arange(count)) % count)

    def _sort(self) -> None:
        if (self.person[1:] < self.person[:-1]).any():
            self._group_by_person()
        if (self.follows & (self.time[1:] < self.time[:-1])).any():
            self._reorder(np.argsort(self.time))
            self._group_by_person()
        same = self.follows & (self.time[1:] == self.time[:-1])
        if same.any():  # one person's records at one instant go by their content, not by their row
            tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
            rows = self._table.iloc[self._rows[tied]]
            names = [name for name in ("tile", "lng", "lat", "leaving_datetime") if name in rows]
            keys = [pd.factorize(rows[name], sort=True)[0] for name in names]
            self._rows[tied] = self._rows[tied[np.lexsort([*keys, self.time[tied], self.person[tied]])]]

    @cached_property
    def wall_clock(self) -> np.ndarray:
        return self._times("datetime").dt.tz_localize(None).to_numpy()

    @cached_property
    def gaps(self) -> np.ndarray:
        """Hours from each record to the next; meaningful where `follows`."""
        return np.diff(self.time) / HOUR

    @cached_property
    def stays(self) -> np.ndarray:
        """Hours spent at each record: until its leaving time, or else until the person's next record."""
        hours = np.zeros(len(self.person))
        hours[:-1] = np.where(self.follows, self.gaps, 0)
        if "leaving_datetime" not in self._table:
            return hours
        stated = (_instants(self._times("leaving_datetime")) - self.time) / HOUR
        return np.where(stated >= 0, stated, hours)

    @cached_property
    def locations(self) -> tuple[np.ndarray, pd.Index]:
        """Each record's location number, and the locations: tiles, or else (lat, lng) pairs."""
        if "tile" in self._table:
            codes, tiles = pd.factorize(self._column("tile"), sort=True, use_na_sentinel=False)
            return codes, pd.Index(tiles, name="tile")
        codes, points = pd.factorize(self.lat + 1j * self.lng, sort=True)
        return codes, pd.MultiIndex.from_arrays([points.real, points.imag], names=["lat", "lng"])

    @cached_property
    def visits(self) -> sparse.csr_array:
        """Records by person and location. A row is the paper's location vector."""
        codes, locations = self.locations
        shape = len(self.ids), len(locations)
        return sparse.csr_array((np.ones(len(codes)), (self.person, codes)), shape=shape)

    @cached_property
    def shares(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each location of each person: the person, its rank from 1, and its share of their records."""
        starts, counts = self.visits.indptr, self.visits.data.astype(np.int64)
        person = np.repeat(np.arange(len(self.ids)), np.diff(starts))
        most = counts.max(initial=0)
        counts = most - np.sort(person * (most + 1) + most - counts) % (most + 1)
        rank = np.arange(len(person)) - starts[person] + 1
        return person, rank, counts / self.per_person()[person]

    def per_person(self, values: np.ndarray | None = None) -> np.ndarray:
        """Each person's sum of a value that every record has, or their number of records."""
        return np.bincount(self.person, values, len(self.ids))


def as_tracks(table: pd.DataFrame | Tracks) -> Tracks:
    return table if isinstance(table, Tracks) else Tracks(table)
