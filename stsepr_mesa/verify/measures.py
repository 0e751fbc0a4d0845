"""The measures of person-days, and their error.

Each is worked out per day, then averaged: over all days for a location or a pair, and over a person's own
days for a person. Only entries that occur are stored, so nothing is locations × locations.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.registry import COLLECTIVE, INDIVIDUAL
from stsepr_mesa.verify.days import owners

COMMON_PART = "common_part_of_commuters"
GROUPS = 20  # of people or locations, for the jackknife


def measure(days: Stays, day_count: int) -> dict[str, pd.Series]:
    """Every verified measure: by location, by origin × locations + destination, or by person.

    For locations only arrivals count: a start is given to the twin, so it says nothing about the model.
    """
    hops = days.where(days.continues)
    collective = {name: each.of_places(hops) / day_count for name, each in COLLECTIVE.items()}
    del hops
    daily = pd.DataFrame({name: np.asarray(each.of_people(days)) for name, each in INDIVIDUAL.items()})
    return collective | dict(daily.groupby(owners(days)).mean().fillna(0).items())


@dataclass(frozen=True)
class Errors:
    """Absolute errors as shares of the truth, summed within each of `GROUPS` groups of entries."""

    sums: np.ndarray
    counts: np.ndarray
    zero_truth: int  # entries that have a value although the truth is 0

    @property
    def mape(self) -> float:
        """The mean absolute percentage error, as a fraction; NaN without entries."""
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
