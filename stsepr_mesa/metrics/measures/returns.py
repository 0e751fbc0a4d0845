"""Return times (González, Hidalgo and Barabási, 2008): people come back after a whole number of days."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.jit import allocating_kernel
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import MANY_BINS_FACTOR, Distribution, Sample, tempered

SHORTEST, _LONGEST = 6, 7 * 24 + 14  # hours; a longer absence says more about the length of the period
_STEP = 4


@allocating_kernel
def _previous_visits(person: np.ndarray, tile: np.ndarray, tiles: int) -> np.ndarray:
    latest, previous = np.full(tiles, -1), np.arange(len(tile))
    for row in range(len(tile)):
        if latest[tile[row]] >= 0 and person[latest[tile[row]]] == person[row]:
            previous[row] = latest[tile[row]]
        latest[tile[row]] = row
    return previous


def absences(records: Stays) -> np.ndarray:
    """For each record, the hours on the wall clock since its person's last on that tile; 0 for the first."""
    previous = _previous_visits(records.person, records.tile, int(records.tile.max(initial=0)) + 1)
    return (records.seconds - records.seconds[previous]) / HOUR


def on_time(hours: np.ndarray) -> np.ndarray:
    """Which absences are within two hours of a whole number of days."""
    return (hours + _STEP / 2) % (DAY / HOUR) < _STEP


class ReturnTime(Distribution):
    """Bins are centred on whole days, where routines put their peaks."""

    name, title, unit = "return_time", "Return time", "time since the last visit"
    meaning = "The time until a person is seen on a tile again, from six hours to a week."
    counted, bin_name, fewest_days = "returns", "{label}", 7
    shortest_run = 14  # in fewer days, the long absences have no room
    noise_factor = MANY_BINS_FACTOR
    edges = tuple(range(SHORTEST + _STEP, _LONGEST, _STEP))
    labels = tuple(f"{hour}–{hour + _STEP} h" for hour in range(SHORTEST, _LONGEST, _STEP))
    marks = {24 * day: f"{day} d" for day in range(1, 8)}

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample:
        """A value for each return."""
        hours = absences(records)
        rows = np.flatnonzero((hours >= SHORTEST) & (hours < _LONGEST))
        return Sample(self.name, hours[rows], (records.person[rows],), tempered(records.person[rows]))

    def contrast(self, real: np.ndarray, synthetic: np.ndarray) -> str:
        """The share in the peaks."""
        peaks = on_time(np.arange(SHORTEST, _LONGEST, _STEP))
        ours, theirs = (side[peaks].sum() / side.sum() for side in (synthetic, real))
        return f"{ours:.0%} of the returns are at the last visit's time of day, against {theirs:.0%}"
