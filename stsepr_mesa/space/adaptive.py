"""Rectangles of about equal weight: small where much happens, and large where little does.

Each is a block of a grid's squares, so the tiling shows nothing finer about the records than squares do.
"""

from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.space.plane import in_degrees
from stsepr_mesa.space.squares import Grid, SquareTiles, unpack
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation

GAP_M = 10_000  # no tile spans an empty strip wider than this


class AdaptiveTiles(Tessellation):
    """Positions are (column, row), counted in squares. A block holds its west and south edges."""

    def __init__(self, grid: Grid, low: np.ndarray, high: np.ndarray, centres: np.ndarray) -> None:
        self.grid, self.low, self.high, self.centres = grid, low, high, centres
        self.lng, self.lat = grid.degrees(*centres.T)
        self.ids = pd.RangeIndex(len(centres))

    @classmethod
    def over(cls, squares: SquareTiles, weights: np.ndarray, count: int, trim: bool) -> Self:
        """About `count` blocks that hold all the squares. With `trim`, each shrinks to its own squares."""
        blocks = _Blocks(np.column_stack([squares.column, squares.row]), max(2, GAP_M / squares.grid.size))
        blocks.part_at_gaps()
        blocks.divide(_capped(weights, count), count)
        blocks.part_at_gaps()
        low, high = blocks.extents() if trim else (blocks.low, blocks.high)
        # The centre is where the weight is, as that is where people arrive.
        pull = np.where(np.bincount(blocks.of, weights)[blocks.of] > 0, weights, 1)
        sums = np.column_stack([np.bincount(blocks.of, pull * axis) for axis in blocks.squares.T])
        centres = np.round(sums / np.bincount(blocks.of, pull)[:, None] + 0.5, 2)
        return cls(squares.grid, low, high, centres)

    @cached_property
    def _index(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.box(*self.low.T, *self.high.T))

    def locate(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        square, keys = pd.factorize(self.grid.keys(lat, lng))
        column, row = unpack(keys)
        tile = np.full(len(keys), OUTSIDE)
        for part in np.array_split(np.argsort(keys), len(keys) // 500_000 + 1):
            found, block = self._index.query(shapely.points(column[part] + 0.5, row[part] + 0.5))
            tile[part[found]] = block
        return tile[square]

    def geometry(self) -> gpd.GeoSeries:
        grid = self.grid
        low, high = (corner * grid.side + [grid.west, grid.south] for corner in (self.low, self.high))
        return in_degrees(shapely.box(*low.T, *high.T), grid.crs, self.lng)

    def describe(self) -> str:
        return f"{len(self):,} adaptive tiles of {self.grid.size:g} m or more"

    def to_json(self) -> dict[str, Any]:
        blocks = {name: getattr(self, name).tolist() for name in ("low", "high", "centres")}
        return {"kind": "adaptive", "grid": asdict(self.grid), **blocks}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        low, high, centres = np.array([stored[name] for name in ("low", "high", "centres")], float)
        return cls(Grid(**stored["grid"]), low.astype(np.int64), high.astype(np.int64), centres)


def _capped(weights: np.ndarray, count: int) -> np.ndarray:
    """A square cannot be divided, so none may claim more than one tile's share of the weight."""
    heaviest = np.sort(weights[weights > 0])[::-1]
    if len(heaviest) <= count:
        return 1.0 * (weights > 0)
    shares = np.cumsum(heaviest[::-1])[::-1][:count] / np.arange(count, 0, -1)
    return np.minimum(weights, shares[np.argmax(heaviest[:count] <= shares)])


class _Blocks:
    """A k-d partition of squares. Each round cuts all its blocks at once."""

    def __init__(self, squares: np.ndarray, gap: float) -> None:
        self.squares, self.gap = squares, gap
        self.of = np.zeros(len(squares), np.int64)  # each square's block
        self.low, self.high = self.extents()

    def extents(self, chosen: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The bounds of each block's chosen squares."""
        low, high = (np.full((2, self.of.max() + 1), far) for far in (2**40, -(2**40)))
        for axis in (0, 1):
            np.minimum.at(low[axis], self.of[chosen], self.squares[chosen, axis])
            np.maximum.at(high[axis], self.of[chosen], self.squares[chosen, axis] + 1)
        return low.T, high.T

    def part_at_gaps(self) -> None:
        """Blocks that span empty land fall apart, and the parts shrink to their squares."""
        blocks = 0
        while blocks < len(self.low):
            blocks = len(self.low)
            for along in self.squares.T:
                order = np.argsort((self.of << 32) + along)
                block = self.of[order]
                opens = np.append(True, (np.diff(block) > 0) | (np.diff(along[order]) > self.gap))
                parent = block[opens]
                self.of[order] = np.cumsum(opens) - 1
                parted = (np.bincount(parent)[parent] > 1)[:, None]
                self.low, self.high = np.where(parted, self.extents(), (self.low[parent], self.high[parent]))

    def divide(self, weights: np.ndarray, count: int) -> None:
        """Cut across the longer side at the weighted median, until each block is owed one tile."""
        owed = np.rint(np.bincount(self.of, weights) / weights.sum() * count)
        while True:
            low, high = self.extents(weights > 0)
            sides = (self.high - self.low) * (high - low > 1)
            rows = np.flatnonzero(((owed > 1) & sides.any(axis=1))[self.of])
            if not len(rows):
                return
            axis = sides.argmax(axis=1)
            along = self.squares[rows, axis[self.of[rows]]]
            order = np.argsort((self.of[rows] << 32) + along)
            rows, along = rows[order], along[order]
            block = self.of[rows]

            # A cut may follow any square that ends a line of its block, if weight is left on both sides.
            totals = np.bincount(block, weights[rows], len(owed))
            share = np.cumsum(weights[rows] / totals[block]) - (np.cumsum(totals > 0) - 1)[block]
            between = (along >= low[block, axis[block]]) & (along < high[block, axis[block]] - 1)
            cuts = np.flatnonzero(between[:-1] & (np.diff(along) > 0))
            wanted = owed[block[cuts]]
            misfit = pd.Series(np.abs(share[cuts] - wanted // 2 / wanted), index=cuts)
            cuts = misfit.groupby(block[cuts]).idxmin().to_numpy()

            parent, child = block[cuts], len(owed) + np.arange(len(cuts))
            line = (along[cuts] + along[cuts + 1] + 1) // 2
            which = np.searchsorted(parent, block)
            self.of[rows] = np.where(along >= line[which], child[which], block)
            self.low, self.high = (np.vstack([edge, edge[parent]]) for edge in (self.low, self.high))
            self.high[parent, axis[parent]] = self.low[child, axis[parent]] = line
            kept = np.clip(np.rint(owed[parent] * share[cuts]), 1, owed[parent] - 1)
            owed = np.append(owed, owed[parent] - kept)
            owed[parent] = kept
