"""Mobility similarity of friends."""

import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import (
    ROUNDING,
    Distribution,
    Sample,
    ranges,
)
from stsepr_mesa.metrics.similarity import mobility_similarity

_TENTHS = tuple(step / 10 for step in range(1, 10))


class MobilitySimilarity(Distribution):
    """Friends with no tile in common have a bin of their own."""

    name, title, unit = "mobility_similarity", "Mobility similarity", "cosine"
    meaning = "How alike two friends' visits are: 0 is no tile in common, 1 the same mix."
    counted, lacking, bin_name = "pairs", "friends with records", "{label}"
    ratio = "synthetic friends are {} as alike"
    cumulative = True
    edges, labels = (2 * ROUNDING, *_TENTHS), ("0", *ranges(_TENTHS))

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample | None:
        """A value for each two friends with records."""
        if friends is None or not len(friends):
            return None
        similarity = mobility_similarity(records, friends)
        return Sample(self.name, similarity.to_numpy(), tuple(similarity.index.codes))
