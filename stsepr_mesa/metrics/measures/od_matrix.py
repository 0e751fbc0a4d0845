"""Origin-destination flows."""

import pandas as pd

from stsepr_mesa.data.stays import Stays, count_rows
from stsepr_mesa.metrics.kinds import (
    Collective,
)
from stsepr_mesa.metrics.measures.waits import soon_enough
from stsepr_mesa.metrics.tracks import as_stays


def flows(table: pd.DataFrame | Stays, *, max_gap_hours: float | None = None) -> pd.Series:
    """The number of trips from each origin to each other destination."""
    stays = as_stays(table)
    trips = stays.arrives if max_gap_hours is None else stays.arrives & soon_enough(stays, max_gap_hours)
    pairs, counts = count_rows(stays.origin[trips], stays.tile[trips])
    index = pd.MultiIndex([stays.tiles.index.to_flat_index()] * 2, pairs, names=["origin", "destination"])
    return pd.Series(counts, index, name="flows")


class OdMatrix(Collective):
    """Hops from one location to another."""

    name, title, of_pairs = "od_matrix", "Origin-destination matrix", True

    def of_places(self, hops: Stays) -> pd.Series:
        """Only the pairs that occur."""
        (origin, destination), counts = count_rows(hops.origin, hops.tile)
        return pd.Series(counts, origin * len(hops.tiles) + destination)
