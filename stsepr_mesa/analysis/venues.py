"""Where on a tile people meet: in a household, a workplace, a class, or a venue such as a shop.

The tiles are put on one line that keeps neighbours together, and the line is cut into groups of a usual
size. A busy tile holds many groups. In a thin sample one group spans several tiles, so that people meet
as many others whatever the sample's size.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.draws import branch, uniforms
from stsepr_mesa.core.jit import standalone
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data import files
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


def people_of(stays: Stays, people: pd.DataFrame | None = None) -> pd.DataFrame | None:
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


def in_venues(stays: Stays, people: pd.DataFrame | None = None) -> Stays:
    """The stays, each with its `venue` and a position in `SETTINGS` as `extra` columns."""
    people = pd.DataFrame({"uid": stays.people}) if people is None else people
    purpose = stays.labels.get("purpose")
    if purpose is None or not ("household" in people or purpose.isin(["education", "shop", "leisure"]).any()):
        setting = np.full(len(stays), TILE, np.int8)
        return replace(stays, extra={**stays.extra, "venue": stays.tile, "setting": setting})
    known = np.append(_PURPOSES.get_indexer(purpose.categories), NONE)
    setting = np.where(known == NONE, OTHER, known).astype(np.int8)[purpose.codes]
    venue, count = np.full(len(stays), NONE, np.int32), 0
    for rows, group in _groups(stays, setting, people, venue):
        venue[rows], count = count + group, count + group.max(initial=NONE) + 1
    return replace(stays, extra={**stays.extra, "venue": venue, "setting": setting})


def by_venue(stays: Stays) -> Iterator[Stays]:
    """As `Stays.by_tile`, for the result of `in_venues`."""
    for part in replace(stays, tile=stays.extra["venue"], extra={**stays.extra, "on": stays.tile}).by_tile():
        extra = dict(part.extra)
        yield replace(part, tile=extra.pop("on"), extra=extra)


def _groups(
    stays: Stays, setting: np.ndarray, people: pd.DataFrame, venue: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some stays at a time, and their groups from 0. A stay that has a `venue` by then is passed over."""
    row, keys = rows_of_people(stays.people, people), pd.util.hash_array(people["uid"].to_numpy(object))
    addresses = _addresses(*stays.tiles[["lat", "lng"]].to_numpy().T)
    at_home = np.flatnonzero(setting == HOME)
    household = _households(people)
    yield at_home, household[row][stays.person[at_home]]
    head = np.unique(household, return_index=True)[1][household]
    if {"work_lat", "work_lng"} <= set(people):
        studies = people["role"].isin(["student"]).to_numpy() if "role" in people else False
        for kind in (WORK, SCHOOL):
            members = people["work_lat"].notna().to_numpy() & (studies == (kind == SCHOOL))
            group, address = np.full((2, len(people)), NONE)
            group[members], address[members] = _anchors(people[members], keys[members], kind)
            rows = np.flatnonzero(setting == kind)
            rows = rows[address[row][stays.person[rows]] == addresses[stays.tile[rows]]]
            yield rows, group[row][stays.person[rows]]
    dates, midnights = stays.midnights()
    region = _regions(addresses, *stays.tiles[["lat", "lng"]].to_numpy().T)
    for kind in range(WORK, TILE):
        rows = np.flatnonzero((setting == kind) & (venue == NONE))
        tile, start = stays.tile[rows], stays.start[rows]
        # The same person, tile and purpose have the same position, and so the same venue.
        whose = row if kind in (WORK, SCHOOL) else head[row]  # a household may go out together
        luck = branch(branch(keys[whose], np.full(len(row), kind))[stays.person[rows]], addresses[tile])
        position = addresses[tile] << _WITHIN_BITS | (luck >> np.uint64(64 - _WITHIN_BITS)).astype(np.int64)
        hours = np.minimum((stays.end[rows] - start) / (HOUR * MICROS), _LONGEST_VISIT)
        day = np.searchsorted(midnights, start, "right") - 1
        yield rows, _venues(position, luck, hours, day, dates.day_of_week < 5) + region[tile]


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
    position: np.ndarray, luck: np.ndarray, hours: np.ndarray, day: np.ndarray, is_weekday: np.ndarray
) -> np.ndarray:
    """Each visit's venue. They are sized on the first usual weekday, so later days may be emptier or fuller.

    A what-if run thus has the venues of its baseline, and a long run those of a short one.
    """

    def cuts(visits: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(visits)
        rows = rows[np.argsort(position[rows], kind="stable")]
        address = position[rows] >> _WITHIN_BITS
        opens = _cut(address, hours[rows], _sizes(luck[rows], VENUE))
        return np.where(np.diff(address, prepend=NONE) > 0, address << _WITHIN_BITS, position[rows])[opens]

    if not len(position):
        return position
    daily = np.bincount(day, hours, len(is_weekday))
    counted = is_weekday & (daily > 0) if daily[is_weekday].any() else daily >= 0
    chance = 3 * np.sqrt(daily * _LONGEST_VISIT)  # three standard deviations, at most
    usual = counted & (daily + chance >= _USUAL_DAY * np.quantile(daily[counted], 0.75))
    firsts = cuts(day == usual.argmax())[1:]
    venue = np.searchsorted(firsts, position, "right")
    # Places that were closed on that day have too few venues, and are sized on their own busiest.
    load = np.bincount(venue * len(daily) + day, hours, (len(firsts) + 1) * len(daily))
    load = load.reshape(-1, len(daily)) * counted
    busiest = np.where(load.max(axis=1) > _OVERRUN * VENUE[0], load.argmax(axis=1), NONE)
    if (busiest == NONE).all():
        return venue
    return np.searchsorted(np.union1d(firsts, cuts(day == busiest[venue])), position, "right")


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
