"""A census on a map: which tiles make up each zone."""

from dataclasses import dataclass
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from stsepr_mesa.core.allocation import row_shares, weighed
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.space.census import VENUES, Census
from stsepr_mesa.space.overlay import gaps_to, positions
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.plane import local_crs, square_metres
from stsepr_mesa.space.sphere import haversine_km, neighbour_km
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation

NEAR_KM = 5  # a map may lack some tiles, so a home or a zone may take one this far away
_LONE_KM = 2.0  # how far a zone reaches that is a point with no neighbour
_DISC = 0.75  # of that reach; on an even lattice such discs just cover the land
_FINE_METRES, _MOST_TILES = 1000, 100_000
_WORTH_A_NOTE = 0.01


def point_reach_km(zones: Places) -> np.ndarray:
    """How far zones that are points may extend: about as far as their nearest neighbours are."""
    km = neighbour_km(zones.lat, zones.lng, 3)
    return np.where(np.isfinite(km) & (km > 0), km, _LONE_KM)


def land_of(census: Census) -> gpd.GeoDataFrame:
    """The zones as polygons with their residents as `weight`. A point stands for a disc around it."""
    zones, shapes = census.zones, census.zones.geometry()
    if zones.are_points:
        flat = shapes.to_crs(local_crs(zones.lat, zones.lng))
        shapes = flat.buffer(_DISC * 1000 * point_reach_km(zones), 4).to_crs(shapes.crs)
    return gpd.GeoDataFrame({"weight": census.counts["population"]}, geometry=shapes)


def are_fine(census: Census) -> bool:
    """Whether the zones can serve as tiles: they are points, or most people's are a short walk wide."""
    area, population = square_metres(census.zones.geometry()), census.counts["population"]
    return bool(population[area <= _FINE_METRES**2].sum() >= population.sum() / 2)


def suited_size(land: gpd.GeoDataFrame, usual: float) -> float:
    """The usual size of a tile, or the multiple of it that keeps a wide land's tiles few enough."""
    return usual * float(np.ceil(np.sqrt(square_metres(land.geometry).sum() / _MOST_TILES) / usual))


@dataclass(frozen=True, eq=False)
class Zoning:
    """A zone has the tiles whose centres lie in it. One that holds no centre shares the nearest tile."""

    census: Census
    zone_of: np.ndarray  # for each tile, the zone in which its centre lies, or `OUTSIDE`
    parts: csr_array  # zones by tiles, with a 1 for each tile of a zone
    dwellings: np.ndarray | None = None  # by tile, where within a zone people live; else evenly

    @classmethod
    def of(
        cls,
        census: Census,
        tiles: Tessellation,
        dwellings: np.ndarray | None = None,
        reach_km: float = NEAR_KM,
    ) -> Self:
        """A zone in which anything was counted must lie within `reach_km` of a tile."""
        zones = census.zones
        zone_of = zones.locate(tiles.lat, tiles.lng)
        if zones.ids.equals(tiles.ids) and np.allclose([zones.lat, zones.lng], [tiles.lat, tiles.lng]):
            zone_of = np.arange(len(zones))  # even if two lie on one spot
        inside = zone_of != OUTSIDE
        if zones.are_points:
            km = haversine_km(tiles.lat, tiles.lng, zones.lat[zone_of], zones.lng[zone_of])
            inside &= km <= point_reach_km(zones)[zone_of]
        bare = np.setdiff1d(np.arange(len(zones)), zone_of[inside])
        shared, km = gaps_to(tiles, *positions(zones.geometry().iloc[bare]))
        _check_reach(census, bare, km, reach_km)
        zone, tile = np.append(zone_of[inside], bare), np.append(np.flatnonzero(inside), shared)
        parts = csr_array((np.ones(len(zone)), (zone, tile)), (len(zones), len(tiles)))
        return cls(census, zone_of, parts, dwellings)

    def shares(self, within: np.ndarray | None) -> csr_array:
        """Each tile's share of its zone: by these weights, or evenly where a zone has none."""
        if within is None:
            return row_shares(self.parts)
        even = (self.parts @ within == 0)[:, None]
        return row_shares(csr_array(weighed(self.parts, within) + self.parts * even))

    def on_tiles(self, name: str, within: np.ndarray | None = None) -> np.ndarray | None:
        """One of the census's counts, if it has that, shared out by `shares`."""
        counts = self.census.counts.get(name)
        return None if counts is None else counts @ self.shares(within)

    def by_zone(self, weights: np.ndarray) -> np.ndarray:
        """The tiles' weights, added up. Zones that share a tile share its weight."""
        return self.parts @ (weights / np.maximum(self.parts.sum(axis=0), 1))

    @property
    def relevance(self) -> np.ndarray:
        """By tile, for want of records: residents, jobs and venues count alike, as far as they are known."""
        counts = self.census.counts
        venues = [counts[name] for name in VENUES if name in counts]
        kinds = [counts[name] for name in ("population", "jobs") if name in counts]
        kinds += [np.sum(venues, axis=0)] if venues else []
        return np.mean([kind / kind.sum() for kind in kinds], axis=0) @ self.shares(None) * kinds[0].sum()

    def named(self, zone: np.ndarray, tile: np.ndarray) -> pd.Categorical:
        """The ids of zones or, where those are `OUTSIDE`, of the zones of the tiles."""
        zone = np.where((zone == OUTSIDE) & (tile >= 0), self.zone_of[tile], zone)
        return pd.Categorical.from_codes(zone, self.census.zones.ids)


def _check_reach(census: Census, bare: np.ndarray, km: np.ndarray, reach_km: float) -> None:
    """`km` is how far off the map each of the `bare` zones lies."""
    counts, ids = census.counts, census.zones.ids
    if not counts:
        return
    counted = np.any([values[bare] > 0 for values in counts.values()], axis=0)

    def describe(zones: np.ndarray) -> str:
        held = [
            f"{counts[name][zones].sum():,.0f} {word}"
            for name, word in (("population", "residents"), ("jobs", "jobs"))
            if name in counts
        ]
        return f"{len(zones):,} of the {len(ids):,} zones" + (f", with {' and '.join(held)}," if held else "")

    if len(far := bare[counted & (km > reach_km)]):
        raise InputError(
            f"{describe(far)} lie more than {reach_km:g} km outside the map. One is {ids[far[0]]!r}. Check "
            "that both cover the same place, and leave those zones out or give a map that holds them."
        )
    off = bare[counted & (km > 0)]
    if any(values[off].sum() > _WORTH_A_NOTE * values.sum() for values in counts.values()):
        note(f"{describe(off)} lie just outside the map, and take its nearest tiles.")
