"""The tessellation as a Mesa space."""

from random import Random

import geopandas as gpd
import numpy as np
import pyproj
from mesa.discrete_space import Cell, DiscreteSpace

from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation


class TileSpace(DiscreteSpace):
    """A cell for each tile: `space[n]` is tile n, and tiles that touch are connected.

    `tiles` is a GeoDataFrame whose row n holds tile n's id, centre, relevance and shape.
    """

    def __init__(self, tessellation: Tessellation, relevance: np.ndarray, random: Random) -> None:
        super().__init__(random=random)
        self.tessellation = tessellation
        columns = {"tile": tessellation.ids, "lat": tessellation.lat, "lng": tessellation.lng}
        self.tiles = gpd.GeoDataFrame({**columns, "relevance": relevance}, geometry=tessellation.geometry())
        self._cells = {tile: Cell((tile,), random=random) for tile in range(len(tessellation))}
        self._connect_cells()

    def _connect_cells(self) -> None:
        for a, b in self.sindex.query(self.tiles.geometry, predicate="intersects").T.tolist():
            if a != b:
                self._cells[a].connections[b,] = self._cells[b]

    @property
    def crs(self) -> pyproj.CRS:
        return self.tiles.crs

    @property
    def sindex(self) -> gpd.sindex.SpatialIndex:
        return self.tiles.sindex

    def tile_at(self, lat: float, lng: float) -> int | None:
        tile = int(self.tessellation.locate(np.array([lat]), np.array([lng]))[0])
        return None if tile == OUTSIDE else tile

    def distances_km(self, tile: int) -> np.ndarray:
        """From one tile's centre to every tile's."""
        return self.tessellation.distance_km(tile, np.arange(len(self.tessellation)))
