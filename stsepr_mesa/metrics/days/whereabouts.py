"""On which tiles people are by night and by day."""

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.metrics.days.diaries import Diaries
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.sphere import nearest
from stsepr_mesa.space.tessellation import Tessellation

# Few reported times are rounded to these. Night is that at the day's end.
MOMENTS = {"03:40": 27 * HOUR + 40 * 60, "11:40": 11 * HOUR + 40 * 60}


def whereabouts(diaries: Diaries, tiles: Tessellation, min_people: int = 1) -> np.ndarray:
    """For each of `MOMENTS`, the weight of the people on each tile, pooled where too few owners are."""
    maps, pooled = np.zeros((len(MOMENTS), len(tiles))), PooledMap.of_public(tiles, min_people)
    lat, lng = diaries["lat"], diaries["lng"]
    for row, moment in zip(maps, MOMENTS.values(), strict=True):
        there = (diaries.arrival <= moment) & (moment < diaries.leaving) & np.isfinite(lat + lng)
        days = diaries.days.iloc[diaries["day"][there]]
        if days["owner"].nunique() >= min_people:
            tile = nearest(tiles.lat, tiles.lng, lat[there], lng[there])
            row[:] = pooled.spread(days["owner"].to_numpy(), tile, days["weight"].to_numpy())
    return maps
