"""Where each side's records fall, as far as that may be shown."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.tessellation import Tessellation


class VisitMap(NamedTuple):
    """Records on each tile. The real side's are pooled, and no tile is there for a rare real place alone."""

    tiles: Tessellation
    real: np.ndarray
    synthetic: np.ndarray

    @classmethod
    def pooling(
        cls, real: pd.DataFrame, synthetic: np.ndarray, tiles: Tessellation, public: bool, min_people: int
    ) -> Self:
        """From real records and synthetic counts on `tiles`, which are `public` or follow the records."""
        person, tile = real["uid"].factorize()[0], real["tile"].to_numpy()
        if public or min_people == 1:
            return cls(tiles, PooledMap.of_public(tiles, min_people).spread(person, tile), synthetic)
        pooled, made = PooledMap.of_visited(tiles, person, tile, min_people), np.flatnonzero(synthetic)
        shown = pooled.shown.covering(tiles.lat[made], tiles.lng[made])
        counts = np.pad(pooled.spread(person, tile), (0, len(shown) - len(pooled.shown)))
        return cls(
            shown,
            counts,
            np.bincount(shown.locate(tiles.lat[made], tiles.lng[made]), synthetic[made], len(shown)),
        )
