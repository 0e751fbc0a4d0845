"""Cells of H3, the worldwide grid of hexagons. Only the cells in use exist."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Self

import geopandas as gpd
import h3.api.basic_int as h3
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.space.plane import DEGREES, crs_around, flat_land, projection, unbroken
from stsepr_mesa.space.squares import Grid, SquareTiles
from stsepr_mesa.space.tessellation import Tessellation, check_count

_AT_ONCE = 500_000  # points held as Python numbers
# Of the mean edge. Points this far apart put one in every cell, even in the smallest of a resolution.
_PROBE_SPACING = 0.8


def nearest_resolution(size: float) -> int:
    """The resolution whose mean cell is nearest, by ratio, to a square of `size` metres."""
    return min(range(16), key=lambda level: abs(np.log(h3.average_hexagon_area(level, "m^2") / size**2)))


def _cells_at(lat: np.ndarray, lng: np.ndarray, resolution: int) -> np.ndarray:
    cells = np.empty(len(lat), np.int64)
    for first in range(0, len(lat), _AT_ONCE):
        part = slice(first, first + _AT_ONCE)
        found = map(h3.latlng_to_cell, lat[part].tolist(), lng[part].tolist(), repeat(resolution))
        cells[part] = np.fromiter(found, np.int64)
    return cells


def _check_count(tiles: float, resolution: int) -> None:
    check_count(tiles, f"H3 resolution {resolution}")


class HexTiles(Tessellation):
    """Cells of one resolution, with their H3 indexes as ids."""

    def __init__(self, cells: np.ndarray) -> None:
        self.cells = pd.Index(cells)
        self.resolution = h3.get_resolution(int(cells[0]))
        centres = chain.from_iterable(map(h3.cell_to_latlng, cells.tolist()))
        self.lat, self.lng = np.fromiter(centres, float).reshape(-1, 2).T
        self.ids = pd.Index([f"{cell:x}" for cell in cells.tolist()])

    @classmethod
    def over_points(cls, lat: np.ndarray, lng: np.ndarray, resolution: int) -> Self:
        """The cells that hold a point."""
        cells = pd.unique(_cells_at(lat, lng, resolution))
        _check_count(len(cells), resolution)
        return cls(np.sort(cells))

    @classmethod
    def over_boundary(cls, boundary: gpd.GeoSeries, resolution: int) -> Self:
        """The cells that touch land. H3's own filling goes by centres, and so loses coasts and islets."""
        crs = crs_around(boundary)
        land = flat_land(boundary, crs)
        inland = land.representative_point()
        lng, lat = projection(crs).transform(inland.x, inland.y, direction="INVERSE")
        _check_count(land.area / h3.cell_area(h3.latlng_to_cell(lat, lng, resolution), "m^2"), resolution)

        grid = Grid(crs, 3 * _PROBE_SPACING * h3.average_hexagon_edge_length(resolution, "m"))
        squares = SquareTiles(grid, grid.keys_touching(land))
        squares = squares.extended(squares.keys_around())
        east, north = (np.mgrid[:3, :3].reshape(2, 9, 1) + 0.5) / 3
        lng, lat = grid.degrees((squares.column + east).ravel(), (squares.row + north).ravel())
        on_earth = np.isfinite(lat)
        near = cls(np.sort(pd.unique(_cells_at(lat[on_earth], lng[on_earth], resolution))))

        touches = shapely.contains_xy(land, *projection(crs).transform(near.lng, near.lat))
        coast = np.flatnonzero(~touches)
        if len(coast):
            touches[coast] = shapely.intersects(land, near.keep(coast).geometry().to_crs(crs).to_numpy())
        _check_count(touches.sum(), resolution)
        return cls(near.cells.to_numpy()[touches])

    def keep(self, tiles: np.ndarray) -> Self:
        """Only these cells, numbered again from 0."""
        return type(self)(self.cells.to_numpy()[tiles])

    def covering(self, lat: np.ndarray, lng: np.ndarray) -> Self:
        return self.with_stand_ins(np.arange(len(self)), lat, lng)

    def with_stand_ins(self, kept: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> Self:
        cells = self.cells.to_numpy()[kept]
        return type(self)(np.append(cells, np.setdiff1d(_cells_at(lat, lng, self.resolution), cells)))

    def locate(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        return self.cells.get_indexer(_cells_at(lat, lng, self.resolution))

    @cached_property
    def _shapes(self) -> gpd.GeoSeries:
        counts: list[int] = []  # pentagons have five corners, and cells astride two faces of H3 up to ten

        def outline(cell: int) -> Iterator[float]:
            corners = h3.cell_to_boundary(cell)
            counts.append(len(corners))
            return chain.from_iterable(corners)

        lat, lng = np.fromiter(chain.from_iterable(map(outline, self.cells.tolist())), float).reshape(-1, 2).T
        tile = np.repeat(np.arange(len(self)), counts)
        rings = shapely.linearrings(unbroken(lng, self.lng[tile]), lat, indices=tile)
        return gpd.GeoSeries(shapely.polygons(rings), crs=DEGREES)

    def geometry(self) -> gpd.GeoSeries:
        return self._shapes

    def describe(self) -> str:
        return f"{len(self):,} H3 hexagons of resolution {self.resolution}"

    def to_json(self) -> dict[str, Any]:
        return {"kind": "hexagons", "cells": self.ids.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        cells = set(map(h3.str_to_int, stored["cells"]))
        if len(cells) < len(stored["cells"]) or not all(map(h3.is_valid_cell, cells)):
            raise ValueError("its hexagons are not distinct H3 cells")
        if len(set(map(h3.get_resolution, cells))) != 1:
            raise ValueError("its hexagons are not of one resolution")
        return cls(np.array([h3.str_to_int(cell) for cell in stored["cells"]]))
