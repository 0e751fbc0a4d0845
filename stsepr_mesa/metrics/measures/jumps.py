"""Jump length: of every jump in reports, and a day's mean and longest in verification."""

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics import loops
from stsepr_mesa.metrics.kinds import (
    KM,
    Distribution,
    Individual,
    Sample,
    ranges,
)
from stsepr_mesa.metrics.measures.waits import by_step, soon_enough
from stsepr_mesa.metrics.tracks import as_stays, over_people


def jump_length(table: pd.DataFrame | Stays, *, max_gap_hours: float | None = None) -> pd.Series:
    """Kilometres between each person's consecutive records (eq. 6), if at most `max_gap_hours` apart."""
    stays = as_stays(table)
    km = np.empty(stays.bounds[-1] - len(stays.people))
    over_people(stays, loops.jumps, stays.bounds, stays.lat, stays.lng, km)
    jumps = by_step(stays, km, "jump_length")
    return jumps if max_gap_hours is None else jumps[soon_enough(stays, max_gap_hours)[stays.continues]]


class JumpLength(Distribution):
    """A record on the tile of the one before is a jump of 0."""

    name, title, unit = "jump_length", "Jump length", "km"
    meaning = "The distance between a person's consecutive records."
    counted, typical, ratio = "jumps", "median", "synthetic jumps are {} as long"
    edges, labels = KM, ranges(KM, 2)

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample:
        """A value for each record but a person's first."""
        return Sample(self.name, jump_length(records).to_numpy(), (records.person[records.continues],))


class AverageJumpLength(Individual):
    """The mean of a day's hops."""

    name, title = "average_jump_length", "Average jump length"

    def of_people(self, stays: Stays) -> np.ndarray:
        """In kilometres; none for a day without a hop."""
        hops = np.where(stays.counts > 1, stays.counts - 1, np.nan)
        return np.add.reduceat(stays.trip_km, stays.bounds[:-1]) / hops


class MaximumJumpLength(Individual):
    """The longest of a day's hops."""

    name, title = "maximum_jump_length", "Maximum jump length"

    def of_people(self, stays: Stays) -> np.ndarray:
        """In kilometres; none for a day without a hop."""
        return np.where(stays.counts > 1, np.maximum.reduceat(stays.trip_km, stays.bounds[:-1]), np.nan)
