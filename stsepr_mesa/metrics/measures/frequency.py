"""Location frequency."""

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import (
    Distribution,
    Sample,
    whole_ranges,
)
from stsepr_mesa.metrics.tracks import as_stays, over_shares

_RANKS = tuple(rank + 0.5 for rank in range(1, 21))


def location_frequency(table: pd.DataFrame | Stays) -> pd.Series:
    """The share of a person's records at their k-th most visited location (eq. 8), averaged over people.

    Someone with fewer than k locations counts as 0, so the shares add up to 1.
    """
    stays = as_stays(table)
    sums = over_shares(stays, lambda _, rank, share: np.bincount(rank, share))
    ranks = np.concatenate([np.arange(len(part)) for part in sums])
    mean = np.bincount(ranks, np.concatenate(sums))[1:] / len(stays.people)
    return pd.Series(mean, pd.RangeIndex(1, len(mean) + 1, name="rank"), name="location_frequency")


class LocationFrequency(Distribution):
    """A histogram of ranks, in which each person weighs 1."""

    name, title, unit = "location_frequency", "Location frequency", "rank"
    meaning = "The share of a person's records at their first, second, third… most visited tile."
    counted, lacking, bin_name = "a person's records", "records", "rank {label}"
    typical, ratio = "first bin", "synthetic people are at their favourite tile {} as often"
    cumulative = True
    edges, labels = _RANKS, whole_ranges(_RANKS)

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample:
        """The rank of each person's every location, weighted by its share."""
        person, rank, share = map(np.concatenate, zip(*over_shares(records, lambda *part: part), strict=True))
        return Sample(self.name, rank, (person,), share)
