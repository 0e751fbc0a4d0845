"""Putting records in order, and finding those that cannot be true."""

import numpy as np
import pandas as pd

from stsepr_mesa.space.sphere import haversine_km, unit_vectors

# A phone without GPS reports its cell's mast, and a GSM cell reaches 35 km. Check-ins that are posted late,
# one after another, cross a city in seconds too. A shorter jump is thus no proof of a false position.
POSITION_SLACK_KM = 35.0
# A receiver that has lost its fix repeats the error for a few records. A longer stretch is not isolated.
MAX_BURST = 10


def microseconds(times: pd.Series) -> np.ndarray:
    """Since 1970: in UTC for times with a zone, and as written for the others."""
    return times.to_numpy(dtype="datetime64[us]").view(np.int64)


def either_side(steps: np.ndarray) -> np.ndarray:
    """Given a mark for each step from one row to the next, the rows at either end of a marked step."""
    return np.append(steps, False) | np.append(False, steps)


def in_order(records: pd.DataFrame) -> pd.DataFrame:
    """Sorted by uid as text, then by the other columns. Equal rows stay in the order of their numbers."""
    person = records["uid"].factorize(sort=True)[0]
    seconds = microseconds(records["datetime"]) // 10**6
    # One integer key sorts many times faster than four columns, and leaves few ties to settle.
    key = person * (np.ptp(seconds) + 1) + (seconds - seconds.min())
    order = np.argsort(key)
    tied = np.flatnonzero(either_side(np.diff(key[order]) == 0))
    if len(tied):
        places = np.sort(order[tied])
        ties = records.iloc[places].set_axis(places)
        order[tied] = ties.sort_values([*records.columns], kind="stable").index
    return records.take(order)


def is_repeat(records: pd.DataFrame) -> np.ndarray:
    """Which of the ordered records equal an earlier one."""
    suspects = either_side(np.diff(microseconds(records["datetime"])) == 0)
    repeats = np.zeros(len(records), dtype=bool)
    repeats[suspects] = records[suspects].duplicated()
    return repeats


def is_spike(records: pd.DataFrame, max_speed: float) -> np.ndarray:
    """Which of the ordered records are isolated fixes that nobody could have reached.

    Long jumps cut a trajectory into stretches. An impossible jump is blamed on the shorter of its two
    stretches or, if they are as long, on the one farther from the person's usual place. A single fix
    goes if it is blamed; a burst only if it is both entered and left at an impossible speed.
    """
    lat, lng = records["lat"].to_numpy(), records["lng"].to_numpy()
    person = records["uid"].factorize()[0]
    km = np.where(np.diff(person) == 0, haversine_km(lat[:-1], lng[:-1], lat[1:], lng[1:]), np.nan)
    hours = np.diff(microseconds(records["datetime"])) / 3.6e9
    impossible = km > np.maximum(POSITION_SLACK_KM, max_speed * hours)
    if not impossible.any():
        return np.zeros(len(records), dtype=bool)

    jumps = np.flatnonzero(~(km <= POSITION_SLACK_KM))
    starts = np.append(0, jumps + 1)
    sizes = np.diff(starts, append=len(records))
    impossible = impossible[jumps]
    astray = _from_usual_place(lat, lng, person, person[jumps[impossible]])[starts]
    # Above 0 the later stretch is to blame. With only two fixes, neither can be.
    blame = np.where(np.diff(sizes) != 0, -np.diff(sizes), np.diff(astray).round(9)) * impossible
    blamed = np.append(blame < 0, False) | np.append(False, blame > 0)
    enclosed = np.append(impossible, False) & np.append(False, impossible)
    return np.repeat(blamed & (sizes <= np.where(enclosed, MAX_BURST, 1)), sizes)


def _from_usual_place(lat: np.ndarray, lng: np.ndarray, person: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """How far the records of the wanted people lie from their median place, in Earth radii."""
    rows = np.isin(person, wanted)
    points = pd.DataFrame(unit_vectors(lat[rows], lng[rows]))
    distances = np.zeros(len(person))
    distances[rows] = np.linalg.norm(points - points.groupby(person[rows]).transform("median"), axis=1)
    return distances
