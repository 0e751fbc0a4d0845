"""People whose records show a workplace, and on which side of their commute each record finds them."""

import numpy as np

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.anchors import find_homes, remembered, workplaces_among
from stsepr_mesa.evidence.groups import opens_group
from stsepr_mesa.evidence.sums import Counts, Scope, Tally
from stsepr_mesa.space.rings import RINGS, rings_of
from stsepr_mesa.space.sphere import haversine_km

# A commuter's side is that of the anchor at which they were last seen.
NO_COMMUTE, HOME_SIDE, WORK_SIDE, AT_WORK = range(4)
SIDES = 4
WAITS = (HOUR // 4, HOUR, 4 * HOUR)  # edges: after a long wait, someone may have crossed the town unseen
WAIT_CLASSES = len(WAITS) + 1
_FEWEST_DAYS, _LEAST_SHARE = 3, 0.25  # of the weekdays on which the person is seen at all
_STANDARD_ERRORS = 2  # by which it keeps to the working day more than their other outings
_SHORTEST_KM = 0.7  # a nearer place may be just the next mast


def _km_from_home(records: Stays, person: np.ndarray, tile: np.ndarray) -> np.ndarray:
    points = records.tiles.to_numpy()
    return haversine_km(*points[find_homes(records)[person]].T, *points[tile].T)


@remembered
def regular_workplaces(records: Stays) -> np.ndarray:
    """Each person's tile, away from home, on which they are seen weekday after weekday; or `NONE`."""
    far = _km_from_home(records, records.person, records.tile) >= _SHORTEST_KM
    work, days = workplaces_among(records, far)
    weekdays = opens_group(records.person, records.seconds // DAY) & (records.weekday < 5)
    regular = days >= np.maximum(_FEWEST_DAYS, _LEAST_SHARE * np.bincount(records.person, weekdays))
    points, hour = records.tiles.to_numpy(), records.hour
    # A phone at work is seen at several masts.
    there = far & (haversine_km(*points[work[records.person]].T, *points[records.tile].T) < _SHORTEST_KM)
    working = (records.weekday < 5) & (hour >= 7) & (hour < 19)
    visits, in_time, outings, others = (
        np.bincount(records.person, rows)
        for rows in (there, there & working, far & ~there, far & ~there & working)
    )
    chance = (others + 1) / (outings + 3)
    unlike = in_time - visits * chance >= _STANDARD_ERRORS * np.sqrt(visits * chance * (1 - chance))
    return np.where(regular & unlike, work, NONE)


def sides(records: Stays) -> tuple[np.ndarray, np.ndarray]:
    """The side from which each record was reached, and whether it is at work."""
    work, first = regular_workplaces(records)[records.person], ~records.continues
    at_work = records.tile == work
    anchored = first | at_work | (records.tile == find_homes(records)[records.person])
    latest = np.maximum.accumulate(np.where(anchored, np.arange(len(work)), 0))
    before = np.where(first, HOME_SIDE, np.roll(HOME_SIDE + at_work[latest] + at_work, 1))
    return np.where(work == NONE, NO_COMMUTE, before), at_work


def commuters(records: Stays, scope: Scope, level: np.ndarray, levels: int) -> list[Tally]:
    """Those who have a workplace, by their `level` and by the ring of their commute."""
    work = regular_workplaces(records)
    who = np.flatnonzero(work != NONE)
    ring = rings_of(_km_from_home(records, who, work[who]))
    return [Counts(who, (level[who],), (levels,), 1), Counts(who, (ring,), (RINGS,), 1)]
