"""Putting records in order, and finding those that cannot be true."""

import numpy as np
import pandas as pd

from stsepr_mesa.space.sphere import haversine_km, unit_vectors

# A phone without GPS reports its cell's mast, and a cell reaches 35 km: two honest positions taken at one
# spot can be twice that apart. Check-ins posted late, one after another, jump across a city in the same way.
POSITION_SLACK_KM = 70.0


def microseconds(times: pd.Series) -> np.ndarray:
    return times.to_numpy(dtype="datetime64[us]").view(np.int64)


def in_order(records: pd.DataFrame) -> pd.DataFrame:
    """Sorted by uid as text, then by the other columns. Equal rows stay in the order of their numbers."""
    person = records["uid"].factorize(sort=True)[0]
    seconds = microseconds(records["datetime"]) // 10**6
    # One integer key sorts many times faster than four columns, and leaves few ties to settle.
    key = person * (np.ptp(seconds) + 1) + (seconds - seconds.min())
    order = np.argsort(key)
    same = np.diff(key[order]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    if len(tied):
        places = np.sort(order[tied])
        ties = records.iloc[places].set_axis(places)
        order[tied] = ties.sort_values([*records.columns], kind="stable").index
    return records.take(order)


def is_repeat(records: pd.DataFrame) -> np.ndarray:
    """Which of the ordered records equal an earlier one."""
    same = np.diff(microseconds(records["datetime"])) == 0
    suspects = np.append(same, False) | np.append(False, same)
    repeats = np.zeros(len(records), dtype=bool)
    repeats[suspects] = records[suspects].duplicated()
    return repeats


def is_spike(records: pd.DataFrame, max_speed: float) -> np.ndarray:
    """Which of the ordered records lie far from both neighbours, and too far from one for the time between.

    A real trip has time for the distance, or has neighbours at its far end. Where the fixes alternate
    between two places, the false ones are those farther from the person's usual place.
    """
    lat, lng = records["lat"].to_numpy(), records["lng"].to_numpy()
    person = records["uid"].factorize()[0]
    km = np.where(np.diff(person) == 0, haversine_km(lat[:-1], lng[:-1], lat[1:], lng[1:]), np.nan)
    hours = np.diff(microseconds(records["datetime"])) / 3.6e9
    impossible = km > np.maximum(POSITION_SLACK_KM, max_speed * hours)
    near = km <= POSITION_SLACK_KM
    spikes = np.append(impossible, False) | np.append(False, impossible)
    spikes &= ~(np.append(near, False) | np.append(False, near))
    if not spikes.any():
        return spikes

    rows = np.flatnonzero(np.isin(person, person[spikes]))
    points = pd.DataFrame(unit_vectors(lat[rows], lng[rows]))
    by_person = points.groupby(person[rows])
    astray = np.zeros(len(records))
    astray[rows] = np.linalg.norm(points - by_person.transform("median"), axis=1)
    # Of the two ends of an impossible jump, one is to blame. With only two fixes, neither can be.
    outward = np.diff(astray)
    return spikes & (
        np.append(impossible & (outward < -1e-9), False) | np.append(False, impossible & (outward > 1e-9))
    )
