"""Maps whose resolution follows the budget.

Each round cuts the map into regions that should hold equally many people, and as many regions as can stand
clear of the noise. So the next round looks closer where this one found a crowd.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.publish.fit.shrinkage import MOST_CELLS, shares, shortfall, shrunk
from stsepr_mesa.publish.public import Public
from stsepr_mesa.publish.queries import Axis, Budget, Query, Rows
from stsepr_mesa.space.hexagons import HexTiles
from stsepr_mesa.space.partition import equal_regions
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation

_CLEARANCE = 2  # a region's people, in deviations of the noise
_EVENNESS = 0.7  # below 1, so that a wide and quiet area has several regions, and its empty ones are found
_REACH, _NEIGHBOURS, _BLENDS = 3, 6, 4  # the first two are numbers of regions
_MOST_TILES = 15_000
_ANYWHERE = 0.1  # the share of people whom a public layer of weights may have missed


def flat_km(tiles: Tessellation, angle: float = 0) -> np.ndarray:
    """The tiles' centres on the plane that fits them best, turned by an angle."""
    points = unit_vectors(tiles.lat, tiles.lng) * EARTH_RADIUS_KM
    points -= np.median(points, axis=0)
    axes = np.linalg.eigh(points.T @ points)[1][:, 1:]
    return points @ axes @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def prior_map(public: Public) -> np.ndarray:
    """Any public weights; else a grid that is busiest in its middle, or places that are all alike."""
    weights = np.ones(len(public.tiles))
    if public.weights is not None:
        return (1 - _ANYWHERE) * shares(public.weights) + _ANYWHERE * shares(weights)
    if isinstance(public.tiles, SquareTiles | HexTiles):
        km = np.hypot(*flat_km(public.tiles).T)
        weights /= 1 + (3 * km / max(np.median(km), 1e-3)) ** 2
    return shares(weights)


def refined(
    weights: np.ndarray, tiles: Tessellation, budget: Budget, people: int, query: Query, rounds: int = 1
) -> np.ndarray:
    """The weights, corrected by a query whose bins are tiles or `NONE`. The rounds split its share."""
    share = query.share / rounds
    count = int(np.clip(people / (_CLEARANCE * budget.deviation(share)), 2, MOST_CELLS))
    for turn in range(rounds):
        points = flat_km(tiles, np.pi / 2 * turn / rounds)  # so that the rounds' edges differ
        region = equal_regions(points, weights**_EVENNESS, count)
        mass = np.bincount(region, weights)
        middles = np.column_stack([np.bincount(region, weights * axis) / mass for axis in points.T])
        tree = KDTree(middles)
        # Nearness is counted in regions and not in kilometres, so that wide ones have neighbours too.
        near = Axis(middles.argsort(axis=0).argsort(axis=0) / np.sqrt(len(middles)) / _REACH)
        name = f"{query.name}, round {turn + 1}" if rounds > 1 else query.name
        by_region = Query(name, share, query.bound, _by_region(query.rows, region), near)
        wanted = shares(shrunk(budget.ask(by_region), mass, mass / np.bincount(region))[0])
        km, around = tree.query(points, np.arange(1, min(_NEIGHBOURS, len(middles)) + 1))
        blend = shares((km + 1e-6) ** -3)
        for _ in range(_BLENDS):  # smooth factors, so that no region's edge shows
            factor = np.log(wanted / np.bincount(region, weights))
            weights = shares(weights * np.exp((blend * factor[around]).sum(axis=1)))
        weights = np.maximum(weights, 1e-9 / len(weights))
    return weights


def _by_region(on_tiles: Callable[[Stays], Rows], region: np.ndarray) -> Callable[[Stays], Rows]:
    def rows(records: Stays) -> Rows:
        person, tile, _, amount = on_tiles(records)
        known = tile != NONE
        return Rows(person[known], region[tile[known]], amount=None if amount is None else amount[known])

    return rows


def map_shortfall(trial: Stays, query: Query, wanted: np.ndarray, region: np.ndarray) -> np.ndarray:
    """For each tile, how far its region fell short of a measured map in a trial."""
    mass = np.bincount(region, wanted)
    by_region = replace(query, rows=_by_region(query.rows, region), bins=Axis(mass[:, None]))
    return shortfall(mass, by_region.total(trial)[0])[region]


def thinned(
    tiles: Tessellation, maps: Iterable[np.ndarray], rng: np.random.Generator
) -> tuple[Tessellation, np.ndarray]:
    """The tiles of a run, and the maps on them.

    Of a large grid, the quiet tiles are sampled. Each then stands for those around it that were left out.
    """
    every = np.array(list(maps))
    if len(tiles) <= _MOST_TILES or not isinstance(tiles, SquareTiles | HexTiles):
        return tiles, every
    busy = chance = every.mean(axis=0)
    for _ in range(20):
        busy = busy * _MOST_TILES / chance.sum()
        chance = np.minimum(busy, 1)
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + rng.random()), prepend=0))
    return tiles.keep(kept), shares(every[:, kept] / chance[kept])
