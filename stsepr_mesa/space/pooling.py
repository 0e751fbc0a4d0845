"""The map that may be stored and shown: nothing on it rests on fewer than `min_people` real people.

A tile with enough people keeps its count. The others' counts are added up in areas that hold enough, and
spread over each area's tiles, visited or not. Where the very list of tiles came from the records, the rare
ones also give way to stand-ins, which are scattered over their area without regard to where anyone was.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stsepr_mesa.space.areas import NO_AREA, Areas, centres_of, codes_at, scrambled
from stsepr_mesa.space.hexagons import HexTiles, nearest_resolution
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.plane import local_crs
from stsepr_mesa.space.sphere import nearest
from stsepr_mesa.space.squares import Grid, SquareTiles
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation
from stsepr_mesa.space.voronoi import VoronoiTiles

MIN_PEOPLE = 5
_STAND_INS = 3  # for each rare tile, since a sample that saw so few people there missed other places too
_SPARE = 4  # candidates for each stand-in; many fall in the smaller areas within a block
_SQUARE_M = 250  # of the grid that areas lie on, for tiles that have none
_FINEST_M = 50

Points = tuple[np.ndarray, np.ndarray]  # latitudes and longitudes


class Pools(NamedTuple):
    """Groups of tiles that share their counts. A tile with enough people is a group of its own."""

    number: int  # of pools
    of_exact: np.ndarray  # by exact tile; meaningful where there was someone
    of_shown: np.ndarray  # by shown tile; `NO_AREA` where it gets no share


@dataclass(frozen=True)
class PooledMap:
    """Carries counts from the `exact` tiles, on which records lie, over to the `shown` ones."""

    exact: Tessellation
    shown: Tessellation
    same: np.ndarray  # each exact tile's number among the shown, or `OUTSIDE`
    min_people: int

    @classmethod
    def of_public(cls, tiles: Tessellation, min_people: int = 1) -> Self:
        """For tiles that owe nothing to the records, and so are all shown."""
        return cls(tiles, tiles, np.arange(len(tiles)), min_people)

    @classmethod
    def of_visited(
        cls,
        tiles: Tessellation,
        person: np.ndarray,
        tile: np.ndarray,
        min_people: int,
        land: Tessellation | None = None,
        wanted: Points | None = None,
    ) -> Self:
        """For tiles that exist because someone was seen there.

        Stand-ins are among the tiles of `land`, if it is known. The points in `wanted` get a tile too.
        """
        if min_people == 1:
            return cls.of_public(tiles)
        grid = _grid_under(tiles)
        codes = codes_at(grid, tiles.lat, tiles.lng)
        kept, rare, areas = _areas(codes, person, tile, min_people, grid)
        area = areas.of(codes[rare])
        quota = _STAND_INS * np.bincount(area[area != NO_AREA], minlength=len(areas))
        if land is None:
            squares = areas.scattered(_SPARE * quota)
            lat, lng = centres_of(grid, squares)
        else:
            lat, lng, squares = land.lat, land.lng, codes_at(grid, land.lat, land.lng)
        area = areas.of(squares)
        order = np.argsort(scrambled(squares))
        order = order[((area != NO_AREA) & ~np.isin(squares, codes[kept]) & np.isfinite(lat))[order]]
        chosen = order[_places_in_line(area[order]) < quota[area[order]]]
        points = np.hstack([[lat[chosen], lng[chosen]], wanted or np.empty((2, 0))])
        shown = tiles.with_stand_ins(kept, *points)
        same = np.full(len(tiles), OUTSIDE)
        same[kept] = np.arange(len(kept))
        return cls(tiles, shown, same, min_people)

    @cached_property
    def _grid(self) -> Grid:
        return _grid_under(self.exact)

    @cached_property
    def _codes(self) -> list[np.ndarray]:
        return [codes_at(self._grid, tiles.lat, tiles.lng) for tiles in (self.exact, self.shown)]

    def pools(self, person: np.ndarray, tile: np.ndarray) -> Pools:
        """How the counts of these people, on these exact tiles, are to be shared."""
        if self.min_people == 1:
            return Pools(len(self.shown), self.same, self.same)
        exact, shown = self._codes
        kept, rare, areas = _areas(exact, person, tile, self.min_people, self._grid)
        of_exact, of_shown = areas.of(exact), areas.of(shown)
        of_exact[kept] = of_shown[self.same[kept]] = len(areas) + np.arange(len(kept))
        count = len(areas) + len(kept)
        # An area without a tile joins the nearest tile's pool, and a visit without an area the nearest pool.
        bare = np.setdiff1d(np.arange(len(areas)), of_shown)
        hosts = nearest(self.shown.lat, self.shown.lng, *centres_of(self._grid, areas.middles[bare]))
        of_shown[hosts] = np.where(of_shown[hosts] == NO_AREA, bare, of_shown[hosts])
        joined = np.append(np.arange(count), NO_AREA)
        joined[bare] = of_shown[hosts]
        of_exact, pooled = joined[of_exact], np.flatnonzero(of_shown != NO_AREA)
        stray = rare[of_exact[rare] == NO_AREA]
        if len(stray):
            at = self.exact.lat[stray], self.exact.lng[stray]
            of_exact[stray] = of_shown[pooled[nearest(self.shown.lat[pooled], self.shown.lng[pooled], *at)]]
        return Pools(count, of_exact, of_shown)

    def spread(
        self,
        person: np.ndarray,
        tile: np.ndarray,
        weights: np.ndarray | None = None,
        appeal: np.ndarray | None = None,
    ) -> np.ndarray:
        """The number of rows, or their `weights`, on each shown tile.

        A pool's total is shared evenly, or in proportion to `appeal`, which must itself be safe to show.
        """
        if self.min_people == 1 or not len(tile):
            return np.bincount(tile, weights, len(self.shown))
        count, of_exact, of_shown = self.pools(person, tile)
        totals, member = np.bincount(of_exact[tile], weights, count), np.flatnonzero(of_shown != NO_AREA)
        share, pool = np.ones(len(member)) if appeal is None else appeal[member], of_shown[member]
        counts = np.bincount(member, totals[pool] * share / np.bincount(pool, share)[pool], len(self.shown))
        # Three digits keep a profile small.
        decimals = np.clip(2 - np.floor(np.log10(np.maximum(counts, 1e-9))), 0, None)
        return np.rint(counts * 10**decimals) / 10**decimals

    def moved(self, person: np.ndarray, tile: np.ndarray) -> np.ndarray:
        """For each row, a shown tile of its pool. Rare tiles take these in turn, whatever their position."""
        if self.min_people == 1:
            return tile
        count, of_exact, of_shown = self.pools(person, tile)
        order = np.argsort(scrambled(np.arange(len(of_shown))))
        order = order[np.argsort(of_shown[order], kind="stable")]
        first = np.searchsorted(of_shown[order], np.arange(count + 1))
        number, visited = pd.factorize(tile)
        pool = of_exact[visited]
        return order[first[pool] + _places_in_line(pool) % np.diff(first)[pool]][number]


def _grid_under(tiles: Tessellation) -> Grid:
    if isinstance(tiles, SquareTiles) and tiles.grid.size >= _FINEST_M:
        return tiles.grid
    # Towers and small tiles lie a few doors apart. Stand-ins that could not would make every short hop long.
    are_sites = isinstance(tiles, VoronoiTiles) or (isinstance(tiles, Places) and tiles.are_points)
    are_small = isinstance(tiles, SquareTiles) or (
        isinstance(tiles, HexTiles) and tiles.resolution > nearest_resolution(_SQUARE_M)
    )
    return Grid(local_crs(tiles.lat, tiles.lng), _FINEST_M if are_sites or are_small else _SQUARE_M)


def _areas(
    codes: np.ndarray, person: np.ndarray, tile: np.ndarray, min_people: int, grid: Grid
) -> tuple[np.ndarray, np.ndarray, Areas]:
    """The tiles with enough people, the other visited ones, and the areas of those."""
    pairs = pd.unique(tile.astype(np.int64) << 32 | person)
    tile, person = pairs >> 32, pairs & 0xFFFFFFFF
    people = np.bincount(tile, minlength=len(codes))
    kept, few = np.flatnonzero(people >= min_people), people[tile] < min_people
    areas = Areas.holding(min_people, person[few], codes[tile[few]], grid)
    if not len(areas) and not len(kept):
        areas = Areas.around_most(codes[tile], grid)
    return kept, np.unique(tile[few]), areas


def _places_in_line(group: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows are of its group."""
    return pd.Series(group).groupby(group).cumcount().to_numpy()
