"""A day in no city in particular. It is reasoned and fitted to no survey, so it can be any survey's prior.

Each function gives the weights of a question's answers, from the lowest values of a leaf.
"""

from collections.abc import Mapping

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.survey import DAWN, MODES
from stsepr_mesa.publish.fit.shrinkage import bell, shares
from stsepr_mesa.schedulers.base import EDUCATION, HOME, OTHER, WORK, Purpose
from stsepr_mesa.schedulers.days import (
    AGE_BANDS,
    AT_SCHOOL,
    AT_WORK,
    END,
    EVENING,
    JOIN,
    LARGEST_HOUSEHOLD,
    OUT,
    TIMES,
    TOP_KMH,
    YEARS,
    half_hours,
)
from stsepr_mesa.space.rings import RING_KM, RINGS

Leaf = Mapping[str, int]
MINUTES = (TIMES[:-1] + TIMES[1:]) / 120  # the middle of each bin of `TIMES`
CLOCK = DAWN / HOUR + MINUTES / 60  # the same as an hour of the day
_WIDTHS = np.diff(TIMES)
_AGES = (np.arange(AGE_BANDS) + 0.5) * YEARS
_KM = np.append(RING_KM, 3)  # the last is for an unknown distance
_USUAL_KMH = np.array([3.5, 9, 22, 14, 18])  # of each of `MODES`, in a straight line from door to door
_USUAL_MINUTES = {HOME: 120, OTHER: 40, Purpose.SHOP: 30, Purpose.LEISURE: 130}


def awake(hour: np.ndarray) -> np.ndarray:
    """Hardly anyone sets out in the small hours."""
    return np.interp(hour, [4, 6.5, 20, 24], [0.02, 1, 1, 0.02])


def _lasting(minutes: float, spread: float) -> np.ndarray:
    return shares(bell(np.log(MINUTES), np.log(minutes), spread) * _WIDTHS / MINUTES)


def _around(hour: float, spread: float) -> np.ndarray:
    return shares(bell(CLOCK, hour, spread) * _WIDTHS * awake(CLOCK))


def sizes(_: Leaf) -> np.ndarray:
    """Of a household."""
    size = np.arange(LARGEST_HOUSEHOLD + 1)
    return size * 0.45**size


def ages(member: Leaf) -> np.ndarray:
    """From the oldest down: an adult, then a partner or a child, then mostly children."""
    if member["rank"] == 0:
        return bell(_AGES, 50, 17) * (_AGES > 18)
    before = member["previous"] * YEARS + 6
    peer, child = (shares(bell(_AGES, max(before - gap, 4), 7)) for gap in (3, 30))
    return (peer * (2 if member["rank"] == 1 or before < 30 else 0.3) + child) * (before + 12 > _AGES)


def kinds(day: Leaf) -> np.ndarray:
    """At home, otherwise out, at work or at school."""
    age, weekday = day["age"] * YEARS, day["weekday"] < 5
    work = 0.5 if 18 <= age < 64 else 0.1 if age >= 64 else 0.02 * (age >= 12)
    school = 0.8 if 6 <= age < 18 else 0.3 if age < 24 else 0.03 * (24 / age) ** 3
    work, school = (work * 0.7 ** (school > 0.1), school) if weekday else (0.3 * work, 0.03 * school)
    return np.array([*(1 - work - school) * np.array([0.45, 0.55]), work, school])


def purposes(moment: Leaf) -> np.ndarray:
    """Whoever owes work or school goes there first, and most outings lead straight home."""
    weights = np.zeros(JOIN + 1)
    weights[[OTHER, Purpose.SHOP, Purpose.LEISURE]] = 0.08
    weights[WORK] = 0.04 * (moment["kind"] == AT_WORK)
    weights[EDUCATION] = 0.02 * (moment["kind"] != OUT)
    weights *= np.interp(DAWN / HOUR + moment["time"] / 2, [13, 20], [1, 0.1])  # ever fewer set out late
    if moment["owed"] or (moment["before"] == WORK and moment["kind"] == AT_WORK and moment["doing"] != HOME):
        weights[EDUCATION if moment["kind"] == AT_SCHOOL else WORK] = 2 if moment["owed"] else 0.7
    if moment["doing"] != HOME:
        weights[HOME] = 1
    if not moment["owed"] and (moment["trips"] or moment["doing"] != HOME or moment["kind"] != OUT):
        is_late = moment["time"] >= half_hours(EVENING)  # as for a night shift
        weights[END] = 1 if moment["doing"] == HOME else 0.3 if is_late and moment["doing"] == WORK else 0.02
    return weights


def departures(moment: Leaf) -> np.ndarray:
    """The time of a day's first trip."""
    if moment["going"] in (WORK, EDUCATION):
        return 3 * _around(7.7, 1) + _around(12, 4)
    return _around(12.5, 4)


def stays(moment: Leaf) -> np.ndarray:
    """The time until the next trip."""
    leaves = CLOCK + (moment["time"] / 2 + 1.5 if moment["time"] else 5)
    # People who leave home again do so by the evening.
    return _lasting(_USUAL_MINUTES.get(moment["doing"], _USUAL_MINUTES[Purpose.SHOP]), 1) * awake(
        leaves + 2 * (moment["doing"] == HOME)
    )


def ends(moment: Leaf) -> np.ndarray:
    """When work or school is left: at the usual hour, a shift after arriving, or for an errand at midday."""
    arrived = DAWN / HOUR + (moment["time"] / 2 + 1 if moment["time"] else 4)
    hour, shift = (15.5, 5) if moment["doing"] == EDUCATION else (17.5, 8)
    usual, errand = _around(hour, 1.7) + _around(arrived + shift, 2), _around(13, 1.5)
    return (usual + errand * (0.2 if moment["going"] == HOME else 1)) * (30 * moment["time"] < MINUTES)


def from_home(km: float) -> np.ndarray:
    """By ring, for trips that usually go so far."""
    weights = bell(np.log(RING_KM), np.log(km), 1.2)
    return shares(weights * np.append(3, np.ones(RINGS - 1)))  # the first ring holds all that is nearer


def aims(moment: Leaf) -> np.ndarray:
    """A ring around here, one around home, or the day's anchor."""
    away = moment["doing"] != HOME
    return np.concatenate([from_home(1.5), 0.6 * away * from_home(1.5), [0.1]])


def _modes_by_distance(ring: int) -> np.ndarray:
    km = _KM[min(ring, RINGS)]
    return shares(np.array([2 / (0.2 + km**3), 0.15 / (1 + km / 3), 0.4, 0.5 * km / (1 + km), 0.08]))


def _usual_minutes(ring: int) -> np.ndarray:
    return 5 + 60 * _KM[min(ring, RINGS)] / _USUAL_KMH


def travel_times(trip: Leaf) -> np.ndarray:
    """Over the modes that such a distance is made by."""
    return _modes_by_distance(trip["ring"]) @ [_lasting(each, 0.5) for each in _usual_minutes(trip["ring"])]


def modes(trip: Leaf) -> np.ndarray:
    """By distance, time taken and the mode of the trip before."""
    weights = _modes_by_distance(trip["ring"])
    if trip["takes"]:
        weights = weights * (
            0.1 + bell(np.log(_usual_minutes(trip["ring"])), np.log(MINUTES[trip["takes"]]), 0.7)
        )
    if 0 < trip["last_mode"] <= len(MODES):
        weights = weights * (1 + 20 * (np.arange(len(MODES)) == trip["last_mode"] - 1))
    return weights * (_KM[min(trip["ring"], RINGS)] < 1.5 * TOP_KMH)
