"""MOVER's nine measures and their error.

Each is worked out per day, then averaged: over all days for a location or a pair, and over a person's own
days for a person. Only entries that occur are stored, so nothing is locations × locations.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, haversine_km, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.verify.days import DAY, Days

Level = Literal["collective", "individual"]
LEVELS: dict[Level, dict[str, str]] = {
    "collective": {
        "visit_counts": "Visit counts",
        "od_matrix": "Origin-destination matrix",
        "user_counts": "User counts",
        "location_entropy": "Location entropy",
    },
    "individual": {
        "average_jump_length": "Average jump length",
        "maximum_jump_length": "Maximum jump length",
        "distinct_locations": "Distinct locations",
        "uncorrelated_entropy": "Uncorrelated entropy",
        "radius_of_gyration": "Radius of gyration",
    },
}
MEASURES = LEVELS["collective"] | LEVELS["individual"]
COMMON_PART = "common_part_of_commuters"
GROUPS = 20  # of people or locations, for the jackknife


def measure(days: Days, locations: Tessellation, day_count: int) -> dict[str, pd.Series]:
    """By location, by origin × locations + destination, or by person; in kilometres and bits."""
    person_day = np.repeat(np.arange(len(days.starts)), days.lengths)
    totals = _collective(days, person_day, len(locations))
    return {name: total / day_count for name, total in totals.items()} | _individual(
        days, person_day, locations
    )


def _counted(keys: np.ndarray) -> pd.Series:
    distinct, counts = np.unique(keys, return_counts=True)
    return pd.Series(counts, distinct)


def _entropy_terms(group: np.ndarray, counts: np.ndarray) -> np.ndarray:
    share = counts / np.bincount(group, counts)[group]
    return -share * np.log2(share)


def _collective(days: Days, person_day: np.ndarray, size: int) -> dict[str, pd.Series]:
    """Only arrivals count: a start is given to the twin, so it says nothing about the model."""
    hop = ~days.is_start
    destination = days.tile[hop].astype(np.int64)
    keys, arrivals = np.unique(person_day[hop] * size + destination, return_counts=True)
    visitor, place = np.divmod(keys, size)
    place_day = pd.factorize(days.time[days.starts][visitor] // DAY * size + place)[0]
    users = _counted(place)
    return {
        "visit_counts": _counted(destination),
        "od_matrix": _counted(days.origin[hop].astype(np.int64) * size + destination),
        "user_counts": users,
        "location_entropy": pd.Series(
            np.bincount(place, _entropy_terms(place_day, arrivals))[users.index], users.index
        ),
    }


def _individual(days: Days, person_day: np.ndarray, locations: Tessellation) -> dict[str, pd.Series]:
    """A day's locations are its start and its arrivals. A day without a hop has no jump length."""
    starts, hop, lat, lng = days.starts, ~days.is_start, locations.lat, locations.lng
    origin, destination = days.origin[hop], days.tile[hop]
    km = np.zeros(len(days))
    km[hop] = haversine_km(lat[origin], lng[origin], lat[destination], lng[destination])
    hops = np.where(days.lengths > 1, days.lengths - 1, np.nan)
    keys, visits = np.unique(person_day * len(locations) + days.tile, return_counts=True)
    visitor = keys // len(locations)
    variance = np.zeros(len(starts))
    for axis in unit_vectors(lat, lng).T:
        # Offsets from the start keep the precision, and give exactly 0 for a day in one place.
        offset = axis[days.tile] - axis[days.tile[starts]][person_day]
        mean = np.add.reduceat(offset, starts) / days.lengths
        variance += np.add.reduceat((offset - mean[person_day]) ** 2, starts) / days.lengths
    daily = {
        "average_jump_length": np.add.reduceat(km, starts) / hops,
        "maximum_jump_length": np.where(hops > 0, np.maximum.reduceat(km, starts), np.nan),
        "distinct_locations": np.bincount(visitor),
        "uncorrelated_entropy": np.bincount(visitor, _entropy_terms(visitor, visits)),
        "radius_of_gyration": EARTH_RADIUS_KM * np.sqrt(variance),
    }
    return dict(pd.DataFrame(daily).groupby(days.person[starts]).mean().fillna(0).items())


@dataclass(frozen=True)
class Errors:
    """Absolute errors as shares of the truth, summed within each of `GROUPS` groups of entries."""

    sums: np.ndarray
    counts: np.ndarray
    zero_truth: int  # entries that have a value although the truth is 0

    @property
    def mape(self) -> float:
        return float(self.sums.sum() / self.counts.sum()) if self.counts.any() else np.nan


def errors(real: pd.Series, made: pd.Series, *, skip_zero_truth: bool = False, per_unit: int = 1) -> Errors:
    """An absent entry is 0. Where the truth is 0, a value is an error of 1 and no value is left out.

    `per_unit` consecutive keys, such as the flows from one origin, stay in one group.
    """
    real, made = real.align(made, fill_value=0)
    truth, value = real.to_numpy(float), made.to_numpy(float)
    false = (truth == 0) & (value != 0)
    error = np.divide(np.abs(value - truth), truth, out=np.ones(len(truth)), where=truth != 0)
    counted = (truth != 0) | (false & (not skip_zero_truth))
    group = (real.index.to_numpy(np.int64) // per_unit % GROUPS)[counted]
    return Errors(
        np.bincount(group, error[counted], GROUPS), np.bincount(group, minlength=GROUPS), int(false.sum())
    )
