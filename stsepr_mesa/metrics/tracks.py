"""A trajectory table as `Stays` that are sorted on demand, and loops over their people in threads."""

from collections.abc import Callable
from datetime import tzinfo
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics import loops
from stsepr_mesa.metrics.zones import Zones

_GLANCE = 1000  # rows that tell whether a table is grouped by person
_PEOPLE_AT_ONCE = 1024  # whose shares stay in the processor's cache
_COLUMNS = ("uid", "datetime", "lat", "lng")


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
    """Which rows only put a person on the map as a run starts."""
    return (
        (table["action"] == "start").to_numpy(bool, na_value=False)
        if "action" in table
        else np.zeros(len(table), bool)
    )


def record_ends(person: np.ndarray, start: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """The earlier of each record's leaving time and the person's next record; with neither, its own time.

    Records within one stay share its leaving time, and would otherwise count it twice. One that is `stated`
    before the start counts as none.
    """
    followed = np.diff(person, append=-1) == 0
    end = np.where(followed, np.roll(start, -1), start)
    return np.where((stated >= start) & (~followed | (stated < end)), stated, end)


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


class Tracks(Stays):
    """A table's records, placements left out, as stays whose columns are made when a measure needs them.

    Unlike `Stays.read`, it keeps every record and its own coordinates, and needs no tiles or leaving times.
    """

    def __init__(self, table: pd.DataFrame, zones: Zones | None = None) -> None:
        check_table(table)
        self.zones = zones
        placed = is_placement(table)
        self._table, self._kept = table, np.flatnonzero(~placed) if placed.any() else None

    def present(self) -> "Tracks":
        """Itself, since all its people have records."""
        return self

    def _column(self, name: str) -> pd.Series:
        """In the table's order."""
        return self._table[name] if self._kept is None else self._table[name].take(self._kept)

    def _instants(self, name: str) -> np.ndarray:
        """Microseconds whose differences are elapsed time, across a clock change too."""
        times = self._column(name)
        times = times if times.dtype.kind == "M" else pd.to_datetime(times)  # an empty one may have no type
        return times.to_numpy("datetime64[us]").view(np.int64)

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

    @cached_property
    def people(self) -> pd.Index:
        """The ids as text, in order."""
        return self._owners[2]

    @cached_property
    def counts(self) -> np.ndarray:
        """Each person's number of records."""
        heads, owner, ids = self._owners
        lengths = None if len(owner) == heads[-1] else np.diff(heads)
        return np.bincount(owner, lengths, len(ids)).astype(np.int64)

    @cached_property
    def person(self) -> np.ndarray:
        """Each record's position in `people`."""
        return np.repeat(np.arange(len(self.people)), self.counts)

    @cached_property
    def continues(self) -> np.ndarray:
        """Whether each record has the same person as the one before it."""
        continues = np.ones(self.bounds[-1], bool)
        continues[self.bounds[:-1]] = False
        return continues

    @cached_property
    def _grouped(self) -> np.ndarray:
        rows = np.empty(self.bounds[-1], np.int64)
        over_people(self, loops.group_rows, *self._owners[:2], self.bounds.copy(), rows)
        return rows

    @cached_property
    def timezone(self) -> tzinfo | None:
        """That of the `datetime` column."""
        return getattr(self._table["datetime"].dtype, "tz", None)

    @cached_property
    def start(self) -> np.ndarray:
        """Each record's time. Asking for it also sorts `_grouped` by time."""
        time = _take(self._instants("datetime"), self._grouped)
        if not all(over_people(self, loops.in_order, self.bounds, time)):
            over_people(self, loops.sort_by_time, self.bounds, time, self._grouped)
        return time

    @cached_property
    def end(self) -> np.ndarray:
        """As `record_ends` has them."""
        timed = "leaving_datetime" in self._table
        stated = self._instants("leaving_datetime")[self._rows] if timed else self.start - 1
        return record_ends(self.person, self.start, stated)

    @cached_property
    def _rows(self) -> np.ndarray:
        time, order = self.start, self._grouped
        same = self.continues[1:] & (time[1:] == time[:-1])
        if same.any():  # one person's records at one instant go by their content, not by their row
            tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
            rows = self._table.iloc[order[tied] if self._kept is None else self._kept[order[tied]]]
            names = [name for name in ("tile", "lng", "lat", "leaving_datetime") if name in rows]
            keys = [pd.factorize(rows[name], sort=True)[0] for name in names]
            order[tied] = order[tied[np.lexsort([*keys, time[tied], self.person[tied]])]]
        return order

    @cached_property
    def lat(self) -> np.ndarray:
        """Each record's own latitude."""
        return _take(self._column("lat").to_numpy(float), self._rows)

    @cached_property
    def lng(self) -> np.ndarray:
        """Each record's own longitude."""
        return _take(self._column("lng").to_numpy(float), self._rows)

    @cached_property
    def _tile_numbers(self) -> np.ndarray | None:
        """The tiles in the table's order, if they are small numbers, which need no hashing."""
        if "tile" not in self._table or self._table["tile"].dtype != np.int64:
            return None
        tile = self._column("tile").to_numpy()
        return tile if len(tile) and tile.view(np.uint64).max() < len(tile) else None

    @cached_property
    def _locations(self) -> tuple[np.ndarray, pd.Index]:
        """Location numbers in the table's order, and the locations: tiles, or else (lat, lng) pairs."""
        if "tile" not in self._table:
            lat, lng = (self._column(name).to_numpy(float) for name in ("lat", "lng"))
            codes, points = pd.factorize(lat + 1j * lng, sort=True)
            return codes, pd.MultiIndex.from_arrays([points.real, points.imag], names=["lat", "lng"])
        if self._tile_numbers is not None:
            seen = np.bincount(self._tile_numbers) > 0
            return _take(np.cumsum(seen) - 1, self._tile_numbers), pd.Index(np.flatnonzero(seen), name="tile")
        codes, tiles = pd.factorize(self._column("tile"), sort=True, use_na_sentinel=False)
        return codes, pd.Index(tiles, name="tile")

    @cached_property
    def tile(self) -> np.ndarray:
        """Each record's position in `tiles`."""
        return _take(self._locations[0], self._rows)

    @cached_property
    def tiles(self) -> pd.DataFrame:
        """The visited locations, each with the coordinates of one of its records."""
        codes, locations = self._locations
        row = np.empty(len(locations), np.int64)
        row[codes] = np.arange(len(codes)) if self._kept is None else self._kept
        return self._table[["lat", "lng"]].take(row).set_axis(locations)

    @cached_property
    def extra(self) -> dict[str, np.ndarray]:
        """Each record's `zone`, if there are zones."""
        if self.zones is None:
            return {}
        return {"zone": self.zones.locate(*self.tiles.to_numpy(float).T)[self.tile]}

    @property
    def visits(self) -> pd.Series:
        """The number of records at each visited location, which needs no sort."""
        if self._tile_numbers is None:
            return pd.Series(np.bincount(self._locations[0]), self._locations[1])
        counts = np.bincount(self._tile_numbers)
        return pd.Series(counts[counts > 0], pd.Index(np.flatnonzero(counts), name="tile"))

    @property
    def places(self) -> np.ndarray:
        """A number for each record's location, in order of person alone."""
        return _take(self._locations[0] if self._tile_numbers is None else self._tile_numbers, self._grouped)


def as_stays(table: pd.DataFrame | Stays) -> Stays:
    """What a measure works on. Everyone in it has a row, which the compiled loops take for granted."""
    return table.present() if isinstance(table, Stays) else Tracks(table)


def over_people(stays: Stays, loop: Callable[..., Any], *arguments: Any) -> list[Any]:
    """Run a loop that ends in a range of people, for everyone."""
    return loops.in_threads(partial(loop, *arguments), len(stays.people), stays.bounds[-1])


def over_shares(stays: Stays, reduce: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]) -> list[Any]:
    """`reduce(person, rank, share)` of each person's locations, some people at a time.

    A location's rank runs from 1, and its share is of the person's records.
    """
    place = stays.places if isinstance(stays, Tracks) else stays.tile.astype(np.int64)
    places = int(place.max(initial=0)) + 1

    def work(first: int, stop: int) -> list[Any]:
        cuts = [*range(first, max(stop, first + 1), _PEOPLE_AT_ONCE), stop]
        return [reduce(*loops.ranked_visits(stays.bounds, place, places, *ends)) for ends in pairwise(cuts)]

    return [part for parts in over_people(stays, work) for part in parts]
