"""What pooling leaves of a map of towers or of small tiles."""

import geopandas as gpd
import numpy as np
import pytest
from scipy.spatial import KDTree

from stsepr_mesa.space.hexagons import HexTiles, nearest_resolution
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.plane import local_crs
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.squares import Grid, SquareTiles
from tests.helpers import KM


def squares(lat, lng):
    grid = Grid(local_crs(lat, lng), 25)
    return SquareTiles(grid, np.unique(grid.keys(lat, lng)))


TILINGS = {
    "towers": lambda lat, lng: Places(gpd.GeoSeries.from_xy(lng, lat, crs=4326)),
    "squares": squares,
    "hexagons": lambda lat, lng: HexTiles.over_points(lat, lng, nearest_resolution(50)),
}


@pytest.mark.parametrize("tiling", TILINGS)
def test_stand_ins_are_as_close_together_as_dense_tiles(tiling):
    """Two people use each of about 400 tiles within 2 km by 2 km."""

    def spacing(tiles):
        points = np.column_stack([tiles.lat, tiles.lng]) / KM
        return np.median(KDTree(points).query(points, 2)[0][:, 1])

    lat, east = np.random.default_rng(0).uniform(0, 2 * KM, (2, 400))
    tiles = TILINGS[tiling](lat, 10 + east)
    people = np.arange(2 * len(tiles))
    pooled = PooledMap.of_visited(tiles, people, people // 2, 5)
    assert (pooled.same == -1).all()
    assert len(pooled.shown) >= len(tiles)
    assert spacing(pooled.shown) < 1.5 * spacing(tiles)
