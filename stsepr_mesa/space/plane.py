"""Flat maps in ground metres, on which tiles are laid."""

from functools import lru_cache

import geopandas as gpd
import numpy as np
import pyproj
import shapely

from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, lat_lng, unit_vectors

DEGREES = "EPSG:4326"
_STRAIGHT_DEGREES, _STRAIGHT_METRES = 0.01, 1000  # a line this short bends by centimetres when projected


@lru_cache(maxsize=16)
def projection(crs: str) -> pyproj.Transformer:
    """From (longitude, latitude) to `crs`. Making one is slow, so a few are kept."""
    return pyproj.Transformer.from_crs(DEGREES, crs, always_xy=True)


def local_crs(lat: np.ndarray, lng: np.ndarray) -> str:
    """An equal-area projection in ground metres around the bulk of the points.

    It is of the sphere on which all distances are measured, so a step of one tile measures one tile size.
    The centre is rounded, so that a few records more or less seldom shift the grid.
    """
    centre_lat, centre_lng = lat_lng(np.median(unit_vectors(lat, lng), axis=0))
    radius = EARTH_RADIUS_KM * 1000
    return f"+proj=laea +lat_0={centre_lat:.1f} +lon_0={centre_lng:.1f} +R={radius:.0f} +units=m"


def crs_around(shapes: gpd.GeoSeries) -> str:
    """The `local_crs` of the shapes' corners."""
    lng, lat = shapely.get_coordinates(shapes.to_crs(DEGREES).to_numpy()).T
    return local_crs(lat, lng)


def square_metres(shapes: gpd.GeoSeries) -> np.ndarray:
    """Each shape's area on the ground."""
    return shapes.to_crs(DEGREES).to_crs(crs_around(shapes)).area.to_numpy()


def flat_land(boundary: gpd.GeoSeries, crs: str) -> shapely.Geometry:
    """All of a boundary as one shape in `crs`, prepared for many queries."""
    if boundary.crs != crs:
        # A long straight border is a curve on another map.
        boundary = boundary.segmentize(_STRAIGHT_DEGREES if boundary.crs.is_geographic else _STRAIGHT_METRES)
        # Our sphere has no datum, so a direct conversion would skip the shift of one: 110 m in London.
        boundary = boundary.to_crs(DEGREES).to_crs(crs)
    land = boundary.make_valid().union_all()
    shapely.prepare(land)
    return land


def unbroken(lng: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Longitudes within 180° of `near`, so that a tile astride the 180th meridian stays one small polygon."""
    return lng + 360 * np.round((near - lng) / 360)


def in_degrees(shapes: np.ndarray, crs: str, centre_lng: np.ndarray) -> gpd.GeoSeries:
    """Flat shapes back on the globe, each unbroken around the longitude of its centre."""
    corners, tile = shapely.get_coordinates(shapes, return_index=True)
    lng, lat = projection(crs).transform(corners[:, 0], corners[:, 1], direction="INVERSE")
    corners = np.column_stack([unbroken(lng, centre_lng[tile]), lat])
    return gpd.GeoSeries(shapely.set_coordinates(shapes.copy(), corners), crs=DEGREES)
