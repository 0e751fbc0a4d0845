"""Where on a tile people meet: in a household, a workplace, a class, or a venue such as a shop.

The tiles are put on one line that keeps neighbours together, and the line is cut into groups of a usual
size. A busy tile holds many groups. In a thin sample one group spans several tiles, so that people meet
as many others whatever the sample's size.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.draws import branch, uniforms
from stsepr_mesa.core.jit import standalone
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.core.sorter import Columns, Sorter
from stsepr_mesa.data import files
from stsepr_mesa.data.stay_parts import StayParts
from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.space.sphere import haversine_km

# "tile" stands for stays that say too little: there, everyone on a tile meets.
SETTINGS = ["home", "work", "school", "shop", "leisure", "other", "tile"]
_PURPOSES = pd.Index(["home", "work", "education", "shop", "leisure", "other"])  # of those settings
HOME, WORK, SCHOOL, SHOP, LEISURE, OTHER, TILE = range(len(SETTINGS))

# No mobility data show these, so they are assumed. Each size is a mean, and the share by which it varies.
WORKPLACE, CLASS = (16, 0.6), (24, 0.2)  # people
VENUE = 20, 0.6  # hours of visits on a weekday
_LONGEST_VISIT = 3  # hours of one that count, since a long one meets few more people
_SCHOOL_AGES = [3, 6, 9, 12, 15, 18]  # no class spans one of these birthdays

_USUAL_DAY = 0.6  # the least part of a busy weekday's visits that a usual one has
_OVERRUN = 6  # times a venue's size, on some weekday
_APART_KM = 50  # no group bridges such a gap
_GRID_BITS, _WITHIN_BITS = 22, 18  # of a position on the line: squares of 10 m, and places within a tile


def people_of(stays: Stays | StayParts, people: pd.DataFrame | None = None) -> pd.DataFrame | None:
    """The people table that was given, or else that of the run's folder, if there is one."""
    if people is None and stays.folder and (path := stays.folder / "people.parquet").exists():
        with files.reading(str(path)):
            return pd.read_parquet(path)
    return people


def rows_of_people(uids: pd.Index | pd.Series, people: pd.DataFrame) -> np.ndarray:
    """The row of each id in the people table."""
    if "uid" not in people or not people["uid"].is_unique:
        raise InputError("The people table needs a column uid, with one row for each person.")
    rows = pd.Index(people["uid"]).get_indexer(uids)
    if (rows == NONE).any():
        raise InputError(f"Person {pd.Index(uids)[rows == NONE][0]!r} is not in the people table.")
    return rows


def ages_of(people: pd.DataFrame) -> np.ndarray:
    """In years, or NaN."""
    years = pd.to_numeric(people.get("age", pd.Series(np.nan, people.index)), errors="coerce")
    years = years.to_numpy(float, na_value=np.nan)
    return np.where(years >= 0, years, np.nan)


def by_venue(stays: Stays) -> Iterator[Stays]:
    """As `Stays.by_tile`, for the result of `Venues.of`."""
    for part in replace(stays, tile=stays.extra["venue"], extra={**stays.extra, "on": stays.tile}).by_tile():
        extra = dict(part.extra)
        yield replace(part, tile=extra.pop("on"), extra=extra)


class Venues:
    """The groups of a whole run, into which any part of its stays can then be put."""

    def __init__(self, everyone: StayParts, people: pd.DataFrame | None) -> None:
        people = pd.DataFrame({"uid": everyone.people}) if people is None else people
        purposes = everyone.words.get("purpose")
        self.are_tiles = purposes is None or not (
            "household" in people or purposes.isin(["education", "shop", "leisure"]).any()
        )
        self.has_homes = purposes is not None and not self.are_tiles and bool(purposes.eq("home").any())
        if self.are_tiles:
            return
        row, keys = (
            rows_of_people(everyone.people, people),
            pd.util.hash_array(people["uid"].to_numpy(object)),
        )
        lat, lng = everyone.tiles[["lat", "lng"]].to_numpy().T
        self._addresses, household = _addresses(lat, lng), _households(people)
        self._region = _regions(self._addresses, lat, lng)
        head = np.unique(household, return_index=True)[1][household]
        self._own_key, self._household_key, self._household = keys[row], keys[head[row]], household[row]
        self._anchors: dict[int, np.ndarray] = {}  # by setting: everyone's group, and its address
        if {"work_lat", "work_lng"} <= set(people):
            studies = people["role"].isin(["student"]).to_numpy() if "role" in people else False
            for kind in (WORK, SCHOOL):
                members = people["work_lat"].notna().to_numpy() & (studies == (kind == SCHOOL))
                anchors = np.full((2, len(people)), NONE)
                anchors[:, members] = _anchors(people[members], keys[members], kind)
                self._anchors[kind] = anchors[:, row]
        self._lay_out(everyone)

    def _lay_out(self, everyone: StayParts) -> None:
        """Cut the line into venues, and number all the groups, one kind after another."""
        dates, midnights = everyone.outline.midnights()
        fixed, furthest = np.zeros(1 + len(self._anchors), np.int64), np.full((TILE, 2), NONE)
        visits, daily = Sorter(everyone.scratch), np.zeros((TILE, len(dates)))
        for stays in everyone:
            setting = _settings(stays)
            free = np.ones(len(stays), bool)
            for number, (rows, group) in enumerate(self._fixed_groups(stays, setting)):
                fixed[number], free[rows] = max(fixed[number], group.max(initial=NONE) + 1), False
            stays, setting = stays.where(free), setting[free].astype(np.int64)
            position, luck = self._positions(stays, setting)
            hours = np.minimum((stays.end - stays.start) / (HOUR * MICROS), _LONGEST_VISIT)
            key = setting * len(dates) + np.searchsorted(midnights, stays.start, "right") - 1
            visits.add(key, {"position": position, "luck": luck, "hours": hours})
            daily += np.bincount(key, hours, daily.size).reshape(daily.shape)
            np.maximum.at(furthest[:, 0], setting, position)
            np.maximum.at(furthest[:, 1], setting, self._region[stays.tile])

        def days_of(kind: int, first: int, stop: int) -> Iterator[Columns]:
            return visits.between(kind * len(dates) + np.arange(first, stop + 1))

        self._firsts, sizes = {}, [*fixed]
        for kind in np.flatnonzero(furthest[:, 0] != NONE).tolist():
            self._firsts[kind] = _venues(partial(days_of, kind), daily[kind], dates.day_of_week < 5)
            sizes.append(
                np.searchsorted(self._firsts[kind], furthest[kind, 0], "right") + furthest[kind, 1] + 1
            )
        self._numbered_from = firsts(np.array(sizes))

    def of(self, stays: Stays) -> Stays:
        """A part, with each stay's `venue` and its position in `SETTINGS` as `extra` columns."""
        if self.are_tiles:
            setting = np.full(len(stays), TILE, np.int8)
            return replace(stays, extra={**stays.extra, "venue": stays.tile, "setting": setting})
        setting, venue, first = (
            _settings(stays),
            np.full(len(stays), NONE, np.int32),
            iter(self._numbered_from),
        )
        for rows, group in self._fixed_groups(stays, setting):
            venue[rows] = next(first) + group
        for kind, cuts in self._firsts.items():
            rows = np.flatnonzero((setting == kind) & (venue == NONE))
            position, _ = self._positions(stays.where(rows), setting[rows])
            venue[rows] = (
                next(first) + np.searchsorted(cuts, position, "right") + self._region[stays.tile[rows]]
            )
        return replace(stays, extra={**stays.extra, "venue": venue, "setting": setting})

    def _fixed_groups(self, stays: Stays, setting: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The stays at home, at a workplace and in a class, each with their groups from 0."""
        rows = np.flatnonzero(setting == HOME)
        yield rows, self._household[stays.person[rows]]
        for kind, (group, address) in self._anchors.items():
            rows = np.flatnonzero(setting == kind)
            rows = rows[address[stays.person[rows]] == self._addresses[stays.tile[rows]]]
            yield rows, group[stays.person[rows]]

    def _positions(self, stays: Stays, setting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On the line, and their luck. The same person, tile and purpose have the same, and so one venue."""
        alone, address = np.isin(setting, (WORK, SCHOOL)), self._addresses[stays.tile]
        whose = np.where(alone, self._own_key[stays.person], self._household_key[stays.person])
        luck = branch(branch(whose, setting.astype(np.int64)), address)  # a household may go out together
        return address << _WITHIN_BITS | (luck >> np.uint64(64 - _WITHIN_BITS)).astype(np.int64), luck


def _settings(stays: Stays) -> np.ndarray:
    purpose = stays.labels["purpose"]
    known = np.append(_PURPOSES.get_indexer(purpose.categories), NONE)
    return np.where(known == NONE, OTHER, known).astype(np.int8)[purpose.codes]


def _households(people: pd.DataFrame) -> np.ndarray:
    """Someone whose household is not known lives alone."""
    if "household" not in people:
        return np.arange(len(people))
    group = people.groupby([name for name in ("household", "home") if name in people], sort=False).ngroup()
    group = group.fillna(NONE).to_numpy(np.int64)
    return np.where(group == NONE, group.max() + np.cumsum(group == NONE), group)


def _anchors(people: pd.DataFrame, keys: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray]:
    """Each person's workplace or class, and its address. No stay counts, so no intervention changes them."""
    lat, lng = people[["work_lat", "work_lng"]].to_numpy(float).T
    address, age = (
        _addresses(lat, lng),
        np.nan_to_num(ages_of(people), nan=np.inf) if kind == SCHOOL else 0 * lat,
    )
    level = np.digitize(age, _SCHOOL_AGES)
    order = np.lexsort((keys, age, address, level))
    group, count = np.empty(len(people), np.int64), 0
    for rows in np.split(order, np.flatnonzero(np.diff(level[order])) + 1):
        sizes = _sizes(keys[rows], CLASS if kind == SCHOOL else WORKPLACE)
        opens = _cut(address[rows], np.ones(len(rows)), sizes) | _after_a_gap(lat[rows], lng[rows])
        group[rows], count = count + np.cumsum(opens) - 1, count + opens.sum()
    return group, address


def _venues(
    days: Callable[[int, int], Iterator[Columns]], daily: np.ndarray, is_weekday: np.ndarray
) -> np.ndarray:
    """Where each venue but the first begins, from the visits of a range of `days` and each day's hours.

    They are sized on the first usual weekday, so later days may be emptier or fuller. A what-if run thus has
    the venues of its baseline, and a long run those of a short one.
    """

    def cuts(visits: Columns) -> np.ndarray:
        rows = np.argsort(visits["position"], kind="stable")
        position = visits["position"][rows]
        address = position >> _WITHIN_BITS
        opens = _cut(address, visits["hours"][rows], _sizes(visits["luck"][rows], VENUE))
        return np.where(np.diff(address, prepend=NONE) > 0, address << _WITHIN_BITS, position)[opens]

    counted = is_weekday & (daily > 0) if daily[is_weekday].any() else daily >= 0
    chance = 3 * np.sqrt(daily * _LONGEST_VISIT)  # three standard deviations, at most
    usual = int((counted & (daily + chance >= _USUAL_DAY * np.quantile(daily[counted], 0.75))).argmax())
    usual_cuts = cuts(next(days(usual, usual + 1)))[1:]

    def counted_days() -> Iterator[tuple[int, Columns, np.ndarray]]:
        for day, visits in enumerate(days(0, len(daily))):
            if counted[day]:
                yield day, visits, np.searchsorted(usual_cuts, visits["position"], "right")

    # Places that were closed on that day have too few venues, and are sized on their own busiest.
    most, busiest = (
        np.full(len(usual_cuts) + 1, _OVERRUN * VENUE[0], float),
        np.full(len(usual_cuts) + 1, NONE),
    )
    for day, visits, venue in counted_days():
        load = np.bincount(venue, visits["hours"], len(most))
        busiest[load > most], most = day, np.maximum(most, load)
    if (busiest == NONE).all():
        return usual_cuts
    overrun = [
        {name: column[busiest[venue] == day] for name, column in visits.items()}
        for day, visits, venue in counted_days()
    ]
    return np.union1d(
        usual_cuts, cuts({name: np.concatenate([day[name] for day in overrun]) for name in overrun[0]})
    )


def _sizes(keys: np.ndarray, law: tuple[float, float]) -> np.ndarray:
    return law[0] * (1 + law[1] * (2 * uniforms(keys) - 1))


@standalone
def _cut(address: np.ndarray, weight: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which items open a group, of about the size that goes with that item.

    A group ends with a tile if that is within half its size, or if it has only the rest of a fuller tile.
    """
    before, opens, first = np.append(0.0, np.cumsum(weight)), np.zeros(len(address), np.bool_), 0
    while first < len(address):
        opens[first], size = True, sizes[first]
        goal, own_end = before[first] + size, np.searchsorted(address, address[first], "right")
        last = min(np.searchsorted(before, goal), len(address)) - 1
        low, high = np.searchsorted(address, address[last]), np.searchsorted(address, address[last], "right")
        short, over = goal - before[low], before[high] - goal
        if first and address[first - 1] == address[first] and own_end <= last:
            first = own_end
        elif min(short, over) < size / 2:
            first = low if short < over else high
        else:
            first = last + 1
    return opens


def _after_a_gap(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    return haversine_km(lat, lng, np.append(lat[:1], lat[:-1]), np.append(lng[:1], lng[:-1])) > _APART_KM


def _regions(addresses: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """For each tile, how many gaps the line has crossed before it."""
    order, region = np.argsort(addresses), np.empty(len(addresses), np.int64)
    region[order] = np.cumsum(_after_a_gap(lat[order], lng[order]))
    return region


def _addresses(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """Distances along a Hilbert curve over the whole globe. That of GeoPandas has steps of 600 m there."""
    x, y = (((degrees + 180) % 360 / 360 * 2**_GRID_BITS).astype(np.int64) for degrees in (lng, lat))
    address = np.zeros(len(x), np.int64)
    for bit in reversed(range(_GRID_BITS)):
        east, north = x >> bit & 1, y >> bit & 1
        address = address << 2 | (3 * east) ^ north
        x, y = np.where(north, (x, y), np.where(east, (~y, ~x), (y, x)))
    return address
