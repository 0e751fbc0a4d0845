"""Voronoi cells: the land that is nearest to each tower or station."""

from functools import cached_property
from itertools import chain
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree, Voronoi

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.space.plane import flat_land, in_degrees, local_crs, projection
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, check_count, outside_message, stand_in_ids

_SAME_SPOT = 0.01  # metres


class VoronoiTiles(Tessellation):
    """A tile's centre is its site. Cells fill `land`, a shape in `crs`, or else end at `radius` metres.

    Sites on one spot share a cell, in which a point belongs to the first of them.
    """

    def __init__(
        self,
        lat: np.ndarray,
        lng: np.ndarray,
        ids: pd.Index,
        crs: str,
        radius: float,
        land: shapely.Geometry | None = None,
    ) -> None:
        check_count(len(lat), "The table of sites")
        self.lat, self.lng, self.ids, self.crs, self.radius, self.land = lat, lng, ids, crs, radius, land
        shapely.prepare(land)
        sites = self._flat(lat, lng)
        _, self._first, self._spot = np.unique(
            np.round(sites / _SAME_SPOT) @ [1, 1j], return_index=True, return_inverse=True
        )
        self._spots = sites[self._first]

    @classmethod
    def around(cls, sites: Tessellation, radius: float, boundary: gpd.GeoSeries | None = None) -> Self:
        """Cells around the centres of `sites`. One whose cell holds no land is left out."""
        lat, lng, crs = sites.lat, sites.lng, local_crs(sites.lat, sites.lng)
        if boundary is None:
            return cls(lat, lng, sites.ids, crs, radius)
        land = flat_land(boundary, crs)
        tiles = cls(lat, lng, sites.ids, crs, radius, land)
        ashore = shapely.intersects_xy(land, *tiles._spots.T)
        if not ashore.any():
            swapped = shapely.intersects_xy(land, *tiles._flat(lng, lat).T).any()
            raise InputError(outside_message("sites", "boundary", swapped))
        if ashore.all():
            return tiles
        kept = shapely.intersects(land, tiles._whole_cells())[tiles._spot]
        return cls(lat[kept], lng[kept], sites.ids[kept], crs, radius, land)

    def with_stand_ins(self, kept: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> Self:
        if (
            self.land is not None
            and (ashore := shapely.intersects_xy(self.land, *self._flat(lat, lng).T)).any()
        ):
            lat, lng = lat[ashore], lng[ashore]
        sites = np.append(self.lat[kept], lat), np.append(self.lng[kept], lng)
        return type(self)(*sites, stand_in_ids(self.ids[kept], len(lat)), self.crs, self.radius, self.land)

    def _flat(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        flat = np.column_stack(projection(self.crs).transform(lng, lat))
        return np.nan_to_num(flat, copy=False, posinf=1e9)  # where the projection does not reach

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._spots)

    def locate(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        points = self._flat(lat, lng)
        metres, spot = self._tree.query(points, workers=-1)
        inside = metres <= self.radius if self.land is None else shapely.intersects_xy(self.land, *points.T)
        # A site may stand just off the land, yet a record there belongs to its cell.
        return np.where(inside | (metres < 2 * _SAME_SPOT), self._first[spot], OUTSIDE)

    def _whole_cells(self) -> np.ndarray:
        """One for each spot. Four sites far outside close the outer cells, beyond where they are clipped."""
        reach = self.radius if self.land is None else np.abs(self.land.bounds).max()
        far = 4 * (np.abs(self._spots).max() + reach) * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
        diagram = Voronoi(np.vstack([self._spots, far]))
        regions = [diagram.regions[region] for region in diagram.point_region[:-4]]
        corners = diagram.vertices[np.fromiter(chain.from_iterable(regions), np.int64)]
        spot = np.repeat(np.arange(len(regions)), list(map(len, regions)))
        return shapely.convex_hull(shapely.linestrings(corners, indices=spot))

    @cached_property
    def _shapes(self) -> gpd.GeoSeries:
        cells = self._whole_cells()
        if self.land is None:
            sites = shapely.points(self._spots)
            cut = shapely.hausdorff_distance(sites, cells) > self.radius
            cells[cut] = shapely.intersection(cells[cut], shapely.buffer(sites[cut], self.radius))
        else:
            cut = ~shapely.contains_properly(self.land, cells)
            cells[cut] = shapely.buffer(shapely.intersection(cells[cut], self.land), 0)  # drops stray lines
        return in_degrees(cells[self._spot], self.crs, self.lng)

    def geometry(self) -> gpd.GeoSeries:
        return self._shapes

    def describe(self) -> str:
        return f"{len(self):,} Voronoi cells"

    def to_json(self) -> dict[str, Any]:
        sites = {name: getattr(self, name).tolist() for name in ("lat", "lng", "ids")}
        land = shapely.to_wkb(self.land, hex=True)
        return {"kind": "voronoi", **sites, "crs": self.crs, "radius": self.radius, "land": land}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        lat, lng = np.array([stored["lat"], stored["lng"]], float)
        if len(stored["ids"]) != len(lat):
            raise ValueError("its sites and their ids differ in number")
        land = shapely.from_wkb(stored["land"])
        return cls(lat, lng, pd.Index(stored["ids"]), stored["crs"], float(stored["radius"]), land)
