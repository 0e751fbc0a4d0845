"""Square tiles. Only the tiles in use exist, so empty land between two cities costs nothing."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.space.plane import DEGREES, crs_around, flat_land, local_crs, projection, unbroken
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, check_count

_HALF = 2**30  # rows and columns lie within ±_HALF, so that a pair packs into one sortable key


def _pack(column: np.ndarray, row: np.ndarray) -> np.ndarray:
    return (row.astype(np.int64) + _HALF) * 2 * _HALF + column.astype(np.int64) + _HALF


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column and row of each square's key."""
    row, column = np.divmod(keys, 2 * _HALF)
    return column - _HALF, row - _HALF


@dataclass(frozen=True)
class Grid:
    """An endless grid in a projection. A tile holds its west and south edges."""

    crs: str
    size: float  # in the projection's metres
    west: float = 0.0
    south: float = 0.0

    @property
    def side(self) -> float:
        """The size in the projection's own unit, which may be feet."""
        target = projection(self.crs).target_crs
        assert target is not None
        return self.size / target.axis_info[0].unit_conversion_factor

    def keys(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        """The key of each point's square; negative where the projection does not reach."""
        x, y = projection(self.crs).transform(np.asarray(lng, float), np.asarray(lat, float))
        place = np.floor(np.array([x - self.west, y - self.south]).reshape(2, -1) / self.side)
        reached = (np.abs(place) < _HALF).all(axis=0)
        return np.where(reached, _pack(*np.where(reached, place, 0)), -1)

    def degrees(self, column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Longitude and latitude of positions counted in tiles."""
        x, y = self.west + column * self.side, self.south + row * self.side
        return projection(self.crs).transform(x, y, direction="INVERSE")

    def keys_touching(self, land: shapely.Geometry) -> np.ndarray:
        """The squares that share more than an edge with `land`, as `flat_land` gives it.

        Blocks are quartered from the top down, so the work follows the land and not its bounding box.
        """
        side = self.side
        self._check_count(land.area / side**2)
        west, south, east, north = (np.array(land.bounds) - [self.west, self.south] * 2) / side
        corners = np.floor([[west, south]])
        span = 2 ** int(np.ceil(np.log2(max(east - west, north - south) + 2)))
        while span > 1:
            span //= 2
            corners = (corners[:, None] + span * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])).reshape(-1, 2)
            low = corners * side + [self.west, self.south]
            margin = side * 1e-6
            blocks = shapely.box(*(low + margin).T, *(low + span * side - margin).T)
            corners = corners[shapely.intersects(land, blocks)]
            self._check_count(len(corners))
        return np.sort(_pack(*corners.T))

    def _check_count(self, tiles: float) -> None:
        check_count(tiles, f"tile_size = {self.size:g} m")


class SquareTiles(Tessellation):
    """Some squares of a grid, in the order of their keys. Sorted keys run from the south-west, row by row."""

    def __init__(self, grid: Grid, keys: np.ndarray) -> None:
        self.grid = grid
        self.keys, self._order = keys, np.argsort(keys)
        self.column, self.row = unpack(keys)
        self.lng, self.lat = grid.degrees(self.column + 0.5, self.row + 0.5)
        self.ids = pd.RangeIndex(len(self.keys))

    @classmethod
    def over_points(cls, lat: np.ndarray, lng: np.ndarray, size: float, crs: str | None = None) -> Self:
        """The squares that hold a point: the paper's relevant tiles."""
        grid = Grid(crs or local_crs(lat, lng), size)
        keys = np.unique(grid.keys(lat, lng))
        if keys[0] < 0:
            raise InputError(f"Some records lie beyond the reach of grid_crs = {grid.crs!r}.")
        grid._check_count(len(keys))
        return cls(grid, keys)

    @classmethod
    def over_boundary(cls, boundary: gpd.GeoSeries, size: float, crs: str | None = None) -> Self:
        """The squares that touch land, on a grid anchored at the boundary's south-west corner."""
        crs = crs or crs_around(boundary)
        land = flat_land(boundary, crs)
        grid = Grid(crs, size, *land.bounds[:2])
        return cls(grid, grid.keys_touching(land))

    def covering(self, lat: np.ndarray, lng: np.ndarray) -> Self:
        """These squares, and any others of the grid that hold one of the points."""
        keys = pd.unique(self.grid.keys(lat, lng))
        return self.extended(np.setdiff1d(keys[keys >= 0], self.keys))

    def extended(self, keys: np.ndarray) -> Self:
        """With more squares after these, which keep their numbers."""
        return type(self)(self.grid, np.append(self.keys, keys.astype(np.int64)))

    def keys_around(self) -> np.ndarray:
        """The squares that touch these."""
        steps = np.array([-1, 0, 1])
        return np.setdiff1d(self.keys[:, None, None] + steps[:, None] * 2 * _HALF + steps, self.keys)

    def keep(self, tiles: np.ndarray) -> Self:
        """Only these squares, numbered again from 0."""
        return type(self)(self.grid, self.keys[tiles])

    def with_stand_ins(self, kept: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> Self:
        return self.keep(kept).covering(lat, lng)

    def locate(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        keys = self.grid.keys(lat, lng)
        tile = self._order[np.minimum(np.searchsorted(self.keys[self._order], keys), len(self) - 1)]
        return np.where(self.keys[tile] == keys, tile, OUTSIDE)

    def geometry(self) -> gpd.GeoSeries:
        lng, lat = self.grid.degrees(
            self.column[:, None] + np.array([0, 1, 1, 0]), self.row[:, None] + np.array([0, 0, 1, 1])
        )
        lng = unbroken(lng, self.lng[:, None])
        return gpd.GeoSeries(shapely.polygons(np.stack([lng, lat], axis=-1)), crs=DEGREES)

    def describe(self) -> str:
        phrase = f"{len(self):,} square tiles of {self.grid.size:g} m"
        return phrase if self.grid.crs.startswith("+proj=laea") else f"{phrase} in {self.grid.crs}"

    def to_json(self) -> dict[str, Any]:
        places = {"column": self.column.tolist(), "row": self.row.tolist()}
        return {"kind": "squares", "grid": asdict(self.grid), **places}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(Grid(**stored["grid"]), _pack(np.array(stored["column"]), np.array(stored["row"])))
