"""The user's own locations as tiles: polygons such as districts, or points such as stations."""

from functools import cached_property
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.space.plane import DEGREES, local_crs
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors
from stsepr_mesa.space.tessellation import MAX_TILES, OUTSIDE, Tessellation, stand_in_ids

# Points have no edge, so without a limit a record in another country would land on one.
POINT_REACH_KM = 50.0


class Places(Tessellation):
    """A record belongs to the first polygon that covers it, or to the nearest point."""

    def __init__(self, shapes: gpd.GeoSeries, ids: pd.Index | None = None) -> None:
        if len(shapes) > MAX_TILES:
            raise InputError(f"There are {len(shapes):,} tiles; the limit is {MAX_TILES:,}.")
        self._shapes = shapes.to_crs(DEGREES).reset_index(drop=True)
        self.ids = pd.RangeIndex(len(shapes)) if ids is None else pd.Index(ids)
        dimensions = set(shapely.get_dimensions(self._shapes.array))
        if dimensions not in ({0}, {2}):
            raise InputError("The tiles must be all polygons or all points.")
        self.are_points = dimensions == {0}
        self.lng, self.lat = shapely.get_coordinates(shapely.centroid(self._shapes.to_numpy())).T
        if not self.are_points:
            centres = self._shapes.to_crs(local_crs(self.lat, self.lng)).centroid.to_crs(DEGREES)
            self.lng, self.lat = centres.x.to_numpy(), centres.y.to_numpy()

    @cached_property
    def _centres(self) -> KDTree:
        return KDTree(unit_vectors(self.lat, self.lng))

    def with_stand_ins(self, kept: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> Self:
        points = gpd.GeoSeries.from_xy(
            np.append(self.lng[kept], lng), np.append(self.lat[kept], lat), crs=DEGREES
        )
        return type(self)(points, stand_in_ids(self.ids[kept], len(lat)))

    def locate(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        chord, nearest = self._centres.query(unit_vectors(lat, lng))
        km = chord * EARTH_RADIUS_KM
        if self.are_points:
            return np.where(km <= POINT_REACH_KM, nearest, OUTSIDE)
        # This way round the polygons are prepared, so a coast of many corners costs little more than a box.
        points = shapely.STRtree(shapely.points(lng, lat))
        polygon, point = points.query(self._shapes.to_numpy(), predicate="intersects")
        tile = np.full(len(nearest), len(self))
        np.minimum.at(tile, point, polygon)
        # A crescent's centroid lies outside it, yet a synthetic record there belongs to that crescent.
        return np.where(km < 1e-6, nearest, np.where(tile == len(self), OUTSIDE, tile))

    def geometry(self) -> gpd.GeoSeries:
        return self._shapes

    def describe(self) -> str:
        return f"{len(self):,} supplied {'points' if self.are_points else 'polygons'}"

    def to_json(self) -> dict[str, Any]:
        return {"kind": "places", "ids": self.ids.tolist(), "wkb": self._shapes.to_wkb(hex=True).tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(gpd.GeoSeries.from_wkb(stored["wkb"], crs=DEGREES), pd.Index(stored["ids"]))
