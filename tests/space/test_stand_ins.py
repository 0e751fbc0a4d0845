"""What pooling leaves of a map of towers."""

import geopandas as gpd
import numpy as np
from scipy.spatial import KDTree

from stsepr_mesa.space.places import Places
from stsepr_mesa.space.pooling import PooledMap
from tests.helpers import KM


def test_stand_ins_are_as_close_together_as_dense_towers():
    """Two people use each of 400 towers within 2 km by 2 km."""

    def spacing(tiles):
        points = np.column_stack([tiles.lat, tiles.lng]) / KM
        return np.median(KDTree(points).query(points, 2)[0][:, 1])

    lat, east = np.random.default_rng(0).uniform(0, 2 * KM, (2, 400))
    towers = Places(gpd.GeoSeries.from_xy(10 + east, lat, crs=4326))
    pooled = PooledMap.of_visited(towers, np.arange(800), np.arange(800) // 2, 5)
    assert (pooled.same == -1).all()
    assert len(pooled.shown) >= len(towers)
    assert spacing(pooled.shown) < 1.5 * spacing(towers)
