"""The week's rhythm."""

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import MANY_BINS_FACTOR, Distribution, Sample, tempered
from stsepr_mesa.metrics.scores import jensen_shannon

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_STEP = 4  # hours


class WeeklyRhythm(Distribution):
    """Records an hour, so that it does not matter how many Mondays a period has."""

    name, title, unit = "weekly_rhythm", "The week's rhythm", "time of the week"
    meaning = "When in the week records are made, in steps of four hours."
    counted, bin_name, circular, fewest_days = "records", "{label}", True, 7
    noise_factor = MANY_BINS_FACTOR
    edges = tuple(hour - 0.5 for hour in range(_STEP, 7 * 24, _STEP))
    labels = tuple(f"{day} {hour:02}–{hour + _STEP:02}" for day in _DAYS for hour in range(0, 24, _STEP))
    marks = {24 * day + 12: name for day, name in enumerate(_DAYS)}

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample:
        """The hour of the week of each record."""
        hour = records.weekday * 24 + records.hour
        return Sample(self.name, hour, (records.person,), tempered(records.person))

    def finished(self, counts: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """As if every time of the week had been observed equally often."""
        observed = hours.reshape(-1, _STEP).sum(axis=1)
        return counts * observed.mean() / np.maximum(observed, 1)

    def without_pattern(self, real: np.ndarray) -> float:
        """From a week whose days are all alike."""
        return jensen_shannon(real, np.tile(real.reshape(7, -1).mean(axis=0), 7))

    def contrast(self, real: np.ndarray, synthetic: np.ndarray) -> str:
        """The weekend's share."""
        ours, theirs = (side.reshape(7, -1)[5:].sum() / side.sum() for side in (synthetic, real))
        return f"{ours:.0%} of the records fall at weekends, against {theirs:.0%}"
