"""What raw GPS fixes become: a vehicle's stops, or its passages by fixed cameras."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stsepr_mesa.core.jit import standalone
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.cleaning import microseconds
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.sources.trips import MINUTE, as_records, join_ends, two_rows_each
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, lat_lng, unit_vectors

_EARTH_METRES = 1000 * EARTH_RADIUS_KM
_LOST = 7 * 24 * 60  # minutes. After a longer silence, nobody knows what the vehicle did.


def usual_gap(records: pd.DataFrame) -> float:
    """The median minutes between a person's records; infinite if nobody has two."""
    gaps = np.diff(microseconds(records["datetime"]))[np.diff(records["uid"].factorize()[0]) == 0]
    return float(np.median(gaps)) / MINUTE if len(gaps) else np.inf


def find_stops(fixes: pd.DataFrame, settings: SourceSettings, name: str) -> pd.DataFrame:
    """One row a stop, at the mean of its fixes. Each stop after a track's first is reached by a `hop`."""
    dwell, pause = float(settings.dwell or np.inf), float(settings.pause or np.inf)
    if min(dwell, pause) == np.inf:
        raise InputError("A stop is found by dwell or by pause; set at least one of them.")
    if pause <= (gap := usual_gap(fixes)) < np.inf:
        raise InputError(
            f"The fixes in {name} are usually {gap:.3g} minutes apart, so pause = {pause:g} would make most "
            'of them stops. Set a longer pause, or kind = "check-ins" if they are visits already.'
        )
    fixes, track = _tracks(fixes)
    points = unit_vectors(fixes["lat"], fixes["lng"])
    times, radius = microseconds(fixes["datetime"]), settings.dwell_radius / _EARTH_METRES
    first, last, leaving = _stops(track, times, points, radius, dwell * MINUTE, pause * MINUTE).T
    if not len(first):
        raise InputError(f"No vehicle in {name} stops for dwell = {dwell:g} minutes. Set a shorter dwell.")
    ends = np.column_stack([first, last + 1]).ravel()
    totals = np.add.reduceat(np.vstack([points, np.zeros(3)]), ends)[::2]
    lat, lng = lat_lng(totals / (last + 1 - first)[:, None])
    note(f"{name}: {len(fixes):,} GPS fixes make {len(first):,} stops.")
    stops = pd.DataFrame(
        {
            "uid": fixes["uid"].array[first],
            "datetime": fixes["datetime"].array[first],
            "lat": lat.round(7),
            "lng": lng.round(7),
            "leaving_datetime": fixes["datetime"].array[leaving],
            "hop": np.diff(track[first], prepend=-1) == 0,
        }
    )
    stops.attrs["fixes"] = len(fixes)  # how densely the vehicles were logged
    return stops


def _tracks(fixes: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The fixes, and each one's track. A long silence ends a track, and a fix alone between two is none."""
    same = np.diff(fixes["uid"].factorize()[0]) == 0
    lost = same & (np.diff(microseconds(fixes["datetime"])) > _LOST * MINUTE)
    track = np.append(0, np.cumsum(lost | ~same))
    if not lost.any():
        return fixes, track
    alone = (np.bincount(track)[track] == 1) & (np.append(lost, False) | np.append(False, lost))
    if alone.all():
        raise InputError('The fixes are weeks apart. If they are visits, set kind = "check-ins".')
    note(
        f"Silences of over a week are not taken for stops: {lost.sum():,} of them."
        + f" Left out the fixes that stand alone beside one: {alone.sum():,}." * bool(alone.any())
    )
    return fixes[~alone], track[~alone]


@standalone
def _stops(
    track: np.ndarray, times: np.ndarray, points: np.ndarray, radius: float, dwell: float, pause: float
) -> np.ndarray:
    """Each stop's first fix, its last fix, and the fix at whose time it ends.

    Fixes are cut into runs that stay within the radius of their first. A run is a stop if it lasts for
    `dwell`, or if a pause falls in it or ends it. A track's two ends count as pauses.
    """
    stops = np.empty((len(track), 3), dtype=np.int64)
    count = first = 0
    paused = pause < np.inf
    for last in range(len(track)):
        goes_on = last + 1 < len(track) and track[last + 1] == track[last]
        silent = times[last + 1] - times[last] >= pause if goes_on else pause < np.inf
        paused |= silent
        if goes_on:
            apart = 0.0
            for axis in range(3):
                apart += (points[last + 1, axis] - points[first, axis]) ** 2
            if apart <= radius**2:
                continue
        if paused or times[last] - times[first] >= dwell:
            stops[count] = first, last, last + (goes_on and silent)
            count += 1
        first, paused = last + 1, not goes_on and pause < np.inf
    return stops[:count]


def derive_passages(
    fixes: pd.DataFrame, cameras: pd.DataFrame, settings: SourceSettings, name: str
) -> pd.DataFrame:
    """The trips that toll cameras would have logged: the first and last camera of each journey.

    A journey ends when no camera has seen the vehicle for `pause` minutes.
    """
    assert settings.camera_radius is not None
    chord, camera = KDTree(unit_vectors(cameras["lat"], cameras["lng"])).query(
        unit_vectors(fixes["lat"], fixes["lng"]), distance_upper_bound=settings.camera_radius / _EARTH_METRES
    )
    person, people = fixes["uid"].factorize()
    seen = pd.DataFrame({"person": person, "time": fixes["datetime"], "station": camera})[np.isfinite(chord)]
    unseen = np.diff(microseconds(seen["time"])) >= (settings.pause or _LOST) * MINUTE
    breaks = np.flatnonzero(unseen | (np.diff(seen["person"]) != 0))
    trips = join_ends(seen, np.append(0, breaks + 1), np.append(breaks, len(seen) - 1)) if len(seen) else None
    if trips is None or (trips := trips[trips["station"] != trips["end_station"]]).empty:
        raise InputError(
            f"No vehicle in {name} passes within camera_radius = {settings.camera_radius:g} m of two cameras."
        )
    note(f"{name}: {len(trips):,} trips between cameras are derived from GPS fixes; no camera recorded them.")
    return as_records(two_rows_each(trips, name), people, cameras).reset_index(drop=True)
