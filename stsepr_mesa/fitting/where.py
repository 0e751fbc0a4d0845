"""Fitting WHERE (Isaacman et al. 2012): where people live and work, and when they leave records."""

import numpy as np
from scipy.spatial import KDTree

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.fitting.observations import Observations, commonest, histogram_rows, opens_group, rounded
from stsepr_mesa.movement.where import WherePlaces
from stsepr_mesa.schedulers.calls import CallPatterns
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors

_FEWEST_IN_AREA = 10  # residents, for a tile to have its own distribution of commutes


def fit_places(seen: Observations, pooled: PooledMap) -> WherePlaces:
    tiles, home = pooled.exact, seen.night_homes()
    work = _commonest_other(seen, [home], seen.on_weekday & (seen.hour >= 9) & (seen.hour < 17))
    third = _commonest_other(seen, [home, work], np.zeros(len(seen.tile), bool))
    points = unit_vectors(tiles.lat, tiles.lng)
    spacing = np.median(KDTree(points).query(points, [2])[0]) * EARTH_RADIUS_KM
    half_width = round(float(np.clip(spacing, 0.001, 1000)), 4)

    def apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.rint(tiles.distance_km(a, b) / half_width).astype(np.int64)

    def people_at(place: np.ndarray) -> np.ndarray:
        return pooled.spread(np.flatnonzero(place != NONE), place[place != NONE])

    works, has_third = work != NONE, third != NONE
    commute, origin = apart(home[works], work[works]), home[works]
    populous = np.bincount(origin, minlength=len(tiles))[origin] >= max(_FEWEST_IN_AREA, pooled.min_people)
    pools = pooled.pools(seen.person, seen.tile)
    return WherePlaces(
        np.array(half_width),
        people_at(home),
        people_at(work),
        people_at(third),
        histogram_rows(
            np.append(np.full(len(commute), NONE), pooled.same[origin[populous]]),
            np.append(commute, commute[populous]),
        ),
        histogram_rows(*(apart(place[has_third], third[has_third]) for place in (home, work))),
        np.bincount(pools.of_exact[seen.tile] * 24 + seen.hour, minlength=24 * pools.number).reshape(-1, 24),
        pools.of_shown,
    )


def _commonest_other(seen: Observations, taken: list[np.ndarray], window: np.ndarray) -> np.ndarray:
    """Each person's other tile with most records in the window, or else overall."""
    other = np.logical_and.reduce([seen.tile != place[seen.person] for place in taken])
    places = np.full(seen.people, NONE)
    if other.any():
        person, _, tile = seen.where(other)
        rows = commonest(person, tile, window[other], np.ones(len(tile)))
        places[person[rows]] = tile[rows]
    return places


def fit_calls(seen: Observations) -> CallPatterns:
    by_hour = np.bincount(seen.person * 24 + seen.hour, minlength=24 * seen.people).reshape(-1, 24)
    late = _two_means(by_hour / by_hour.sum(axis=1, keepdims=True))
    classes = [members for members in (~late, late) if members.any()]

    day = seen.time // DAY
    opens = np.flatnonzero(opens_group(seen.person, day))
    calls, person, days = np.diff(opens, append=len(day)), seen.person[opens], np.ptp(day) + 1
    mean = np.bincount(person, calls) / days
    deviation = np.sqrt(np.maximum(np.bincount(person, calls**2) / days - mean**2, 0))
    return CallPatterns(
        np.array([members.sum() for members in classes]),
        np.array([by_hour[members].sum(axis=0) for members in classes]),
        histogram_rows(rounded(mean, per_doubling=4), rounded(deviation, per_doubling=4)),
    )


def _two_means(profiles: np.ndarray) -> np.ndarray:
    """Lloyd's algorithm from a split into early and late people, so that it needs no seed."""
    mean_hour = profiles @ np.arange(24)
    late = mean_hour > np.median(mean_hour)
    for _ in range(30):
        if late.all() or not late.any():
            break
        a, b = ((members @ profiles) / members.sum() for members in (~late, late))
        late, before = profiles @ (b - a) > (b @ b - a @ a) / 2, late
        if (late == before).all():
            break
    return late
