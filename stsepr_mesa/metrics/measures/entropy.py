"""Entropy: of a person's visits over locations, and of a location's arrivals over people."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.data.stays import MICROS, Stays, count_rows
from stsepr_mesa.metrics.kinds import (
    Collective,
    Distribution,
    Individual,
)
from stsepr_mesa.metrics.tracks import as_stays, over_shares


def _bits(group: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.bincount(group, -share * np.log2(share))


def uncorrelated_entropy(table: pd.DataFrame | Stays) -> pd.Series:
    """The entropy of each person's visits over locations, in bits (eq. 10)."""
    stays = as_stays(table)
    parts = over_shares(stays, lambda person, _, share: _bits(person - person[:1], share))
    return pd.Series(np.concatenate(parts), stays.people, name="uncorrelated_entropy")


class UncorrelatedEntropy(Distribution, Individual):
    """Of the whole period in reports, and of each day in verification."""

    name, title, unit = "uncorrelated_entropy", "Uncorrelated entropy", "bits"
    meaning = "How widely a person spreads their visits: 0 is one tile, and each bit doubles it."
    cumulative = True
    ratio = "synthetic people have {} the entropy"
    edges = tuple(step / 2 + 0.25 for step in range(20))
    of_people = staticmethod(uncorrelated_entropy)


class LocationEntropy(Collective):
    """How evenly a day's arrivals at a location are spread over people."""

    name, title = "location_entropy", "Location entropy"

    def of_places(self, hops: Stays) -> pd.Series:
        """In bits."""
        (visitor, place), arrivals = count_rows(hops.person, hops.tile)
        day = hops.start[hops.bounds[visitor]] // (DAY * MICROS)
        place_day = pd.factorize(day * len(hops.tiles) + place)[0]
        visited = np.flatnonzero(np.bincount(place))
        return pd.Series(
            _bits(place, arrivals / np.bincount(place_day, arrivals)[place_day])[visited], visited
        )
