"""The times in which the collection of some observations worked."""

import numpy as np

from stsepr_mesa.fitting.observations import Observations
from stsepr_mesa.timing import outages


def observed_spans(seen: Observations, rule: outages.OutageRule = "days") -> np.ndarray:
    """Rows of (from, until), on the observations' clock."""
    return outages.observed_spans(seen.person, seen.time, rule)
