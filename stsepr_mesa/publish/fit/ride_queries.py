"""What a release asks of entries and exits, with priors that are reasoned and fitted to no data."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.publish.fit.day_priors import awake
from stsepr_mesa.publish.fit.maps import prior_map, refined
from stsepr_mesa.publish.fit.measured import Measured, counted
from stsepr_mesa.publish.fit.shrinkage import bell, shares
from stsepr_mesa.publish.fit.tables import ANY, Cut, Table
from stsepr_mesa.publish.fit.visit_queries import BOUND, KILOMETRES, KM_EDGES, PLACES, WEEKDAYS
from stsepr_mesa.publish.public import Public
from stsepr_mesa.publish.queries import Axis, Budget, Query, Rows
from stsepr_mesa.schedulers.ride_habits import (
    ENTRY,
    EXIT,
    HALF_HOURS,
    HOME_STATION,
    KINDS,
    KNOWN,
    MIDDAY,
    ROLES,
    SECOND,
    SOON_WITHIN,
    SPELLS,
    Day,
    Situation,
)
from stsepr_mesa.schedulers.ride_statistics import cases, taps_of

DAY_EDGES = np.array([2, 3, 5, 8, 12, 17, 24, 40, 80, 160])
SPEED_EDGES = 2 ** np.arange(0.5, 7, 0.5)  # km/h
DETOUR_KM, ROUND_TRIP_KM = 0.3, 1.5  # added to a ride's straight line, and in place of none
SECONDS = np.sqrt(SPELLS[:-1] * SPELLS[1:])
HOURS = DAWN / HOUR + (np.arange(HALF_HOURS) + 0.5) / 2
_PACES = [1, 3, 5]
_AFTER_A_RIDE = Situation._fields[:10]
_ROLES = Axis.nominal(["same", "home", "second", "back", "usual", "known", "new"], "station")
_STANDING = Cut("here", [HOME_STATION, SECOND, KNOWN])


def _clock(hours: int) -> tuple[np.ndarray, Axis]:
    """Bins of so many hours from dawn, for answers in half hours."""
    labels = [str((DAWN // HOUR + hour) % 24) for hour in range(0, 24, hours)]
    return np.arange(HALF_HOURS) // (2 * hours), Axis.ordered(labels, "hour", 4 / hours)


def _kind_bins() -> tuple[np.ndarray, Axis]:
    pace, routine, _ = np.unravel_index(np.arange(np.prod(KINDS)), KINDS)
    points = np.array([(step / 2, keeps) for keeps in (0, 1) for step in range(4)])
    title = "rides a day: of roamers, then of riders with a routine"
    return np.digitize(pace, _PACES) + 4 * (routine >= 2), Axis(points, ("1", "1+", "1.8+", "3+") * 2, title)


def _kinds(rider: Mapping[str, int]) -> np.ndarray:
    """Someone who rides once has no other stations than their own two."""
    pace = [4, 1, 1.5, 2, 1, 0.4, 0.1, 0.01] if rider["level"] < 3 else [1, 3, 3, 2, 1, 0.4, 0.05, 0.01]
    routine = [0.2, 1, 1, 5] if rider["level"] < 3 else [1, 1, 1, 1]
    return np.multiply.outer(np.outer(pace, routine), [1, 0, 0]).ravel()


def _first_times(day: Mapping[str, int]) -> np.ndarray:
    return (day["weekday"] < 5) * bell(HOURS, 8, 1) + 0.4 * bell(HOURS, 14, 4) * awake(HOURS)


def _sequels(after: Mapping[str, int]) -> np.ndarray:
    """By pace: once a day, there and back, or more often."""
    again = {0: 0.002, 1: 0.4, 3: 0.85, 5: 0.95}[after["pace"]]
    again *= 1 if after["rides"] < 2 else 0.3 if after["pace"] < 5 else 0.7
    return np.array([1 - again, 0.3 * again, 0.7 * again])


def _entries(tap: Mapping[str, int]) -> np.ndarray:
    if tap["here"] == 0:
        return np.array([0, 6, 2, 0, 0, 0, 2])
    return np.array([5, 2 * (tap["here"] != HOME_STATION), tap["here"] != SECOND, 0.2, 0, 1, 1])


def _exits(tap: Mapping[str, int]) -> np.ndarray:
    own = 4 * (tap["here"] != HOME_STATION), 3 * (tap["here"] != SECOND)
    return np.array([0.2, *own, 0.3, 0.7, 1.5, 2])


_ROUTINE = Cut("routine", [2])
TABLES = {
    "kinds": Table(
        "Kind of rider",
        0.07,
        1,
        ("level",),
        *_kind_bins(),
        _kinds,
        [Cut("level", [3, 6])],
    ),
    "first_times": Table(
        "Time of a day's first ride",
        0.08,
        BOUND,
        Day._fields,
        *_clock(1),
        _first_times,
        [Cut("weekday", [5])],
        [Cut("level", [6], {"weekday": range(5)})],
    ),
    "sequels": Table(
        "Whether another ride follows that day",
        0.07,
        BOUND,
        _AFTER_A_RIDE,
        np.arange(3),
        Axis.nominal(["none", "within an hour", "later"]),
        _sequels,
        [Cut("pace", _PACES), Cut("rides", [2], {"pace": ANY[1:]})],
        [Cut("time", [20, 30], {"pace": range(1, 5)})],
    ),
    "short_waits": Table(
        "Short waits between rides",
        0.03,
        BOUND,
        _AFTER_A_RIDE,
        np.digitize(SECONDS, [120, 450, 900, 1800]),
        Axis.between([2, 7.5, 15, 30], "minutes"),
        lambda _: bell(np.log(SECONDS), np.log(900), 1.3) * (SPELLS[1:] <= SOON_WITHIN),
    ),
    "later_times": Table(
        "Time of a later ride",
        0.06,
        BOUND,
        _AFTER_A_RIDE,
        *_clock(2),
        lambda after: bell(HOURS, 18, 3) * awake(HOURS) * (np.arange(HALF_HOURS) >= after["time"] + 2),
        [Cut("time", [14, 22])],
    ),
    "entries": Table(
        "Where a ride begins",
        0.07,
        BOUND,
        Situation._fields,
        np.arange(ROLES),
        _ROLES,
        _entries,
        [_STANDING],
        [Cut("rides", [1], {"here": ANY[1:]}), _ROUTINE],
    ),
    "exits": Table(
        "Where a ride ends",
        0.08,
        BOUND,
        Situation._fields,
        np.arange(ROLES),
        _ROLES,
        _exits,
        [Cut("here", [SECOND, KNOWN])],
        [_ROUTINE, Cut("level", [6]), Cut("routine", [1, 3])],
    ),
}


def _riding_days(records: Stays) -> Rows:
    days = taps_of(records).riding_days
    return Rows(np.flatnonzero(days), np.digitize(days[days > 0], DAY_EDGES))


def _weekdays(records: Stays) -> Rows:
    taps = taps_of(records)
    return Rows(taps.person[taps.opens_day], taps.day[taps.opens_day] % 7)


def _lengths(records: Stays) -> Rows:
    taps = taps_of(records)
    moved = taps.stations[ENTRY] != taps.stations[EXIT]
    return Rows(taps.person[moved], np.digitize(taps.km(*taps.stations)[moved], KM_EDGES))


def way_km(km: np.ndarray) -> np.ndarray:
    """What a ride's speed is reckoned by, from the distance between its stations."""
    return np.where(km > 0, km + DETOUR_KM, ROUND_TRIP_KM)


def _speeds(records: Stays) -> Rows:
    taps = taps_of(records)
    kmh = way_km(taps.km(*taps.stations)) * HOUR / np.maximum(taps.seconds, 1)
    return Rows(taps.person, np.digitize(kmh, SPEED_EDGES))


def _mornings(side: int, records: Stays) -> Rows:
    taps = taps_of(records)
    rides = taps.opens_day & (taps.half_hours[ENTRY] < MIDDAY)
    return Rows(taps.person[rides], taps.stations[side, rides])


QUERIES = {
    "riding_days": Query("Days with a ride", 0.08, 1, _riding_days, Axis.between(DAY_EDGES, "days")),
    "weekdays": Query("Day of the week", 0.02, BOUND, _weekdays, WEEKDAYS),
    "lengths": Query("Length of a ride", 0.05, BOUND, _lengths, KILOMETRES),
    "speeds": Query("Speed of a ride", 0.04, BOUND, _speeds, Axis.between(SPEED_EDGES, "km/h")),
}
STATIONS = Query("Map of taps, round 1", 0.06, BOUND, PLACES.rows)
_STATIONS_AGAIN = Query("Map of taps, round 2", 0.18, BOUND, PLACES.rows)
_AT_CLOSED_STATIONS = 0.03  # the share of the taps, at most, that is moved to the others
_STATIONS_EACH = 2  # about what a rider adds to such a map in all, in bounds


def _open(taps: np.ndarray, noise: float) -> np.ndarray:
    """A public list may hold closed stations. The quietest are taken for such, if they are within noise."""
    order = np.argsort(taps)
    return (taps >= noise) | (np.cumsum(taps[order])[order.argsort()] > _AT_CLOSED_STATIONS)


def measure(public: Public, budget: Budget) -> Measured:
    """Spend the whole budget."""
    people = counted(budget, "Number of people", 0.03)
    taps = refined(prior_map(public), public.tiles, budget, people, STATIONS)
    taps = refined(taps, public.tiles, budget, _STATIONS_EACH * people, _STATIONS_AGAIN)
    maps = {"taps": taps}
    for key, side, name in (("homes", ENTRY, "entries"), ("seconds", EXIT, "exits")):
        query = Query(f"Map of the morning's {name}", 0.04, BOUND, partial(_mornings, side))
        maps[key] = refined(taps, public.tiles, budget, people // 2, query)
    if public.are_stations:
        is_open = _open(taps, budget.deviation(_STATIONS_AGAIN.share) / (_STATIONS_EACH * people))
        maps = {key: shares(weights * is_open) for key, weights in maps.items()}
    tables = {key: table.afforded(budget, people) for key, table in TABLES.items()}
    queries = {key: table.query(partial(cases, question=key, share=1)) for key, table in tables.items()}
    answers = {key: budget.ask(query) for key, query in (QUERIES | queries).items()}
    return Measured(people, people, maps, answers, tables)
