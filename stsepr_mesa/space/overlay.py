"""Sharing out a layer's weights, such as residents or shops, among the tiles."""

import geopandas as gpd
import numpy as np
import shapely

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.space.places import POINT_REACH_KM, Places
from stsepr_mesa.space.plane import local_crs
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, outside_message
from stsepr_mesa.space.voronoi import VoronoiTiles

_WORTH_A_NOTE = 0.001  # less is lost where two files draw one coast differently


def is_area(layer: gpd.GeoDataFrame) -> np.ndarray:
    """Which of a layer's shapes are polygons."""
    return shapely.get_dimensions(layer.geometry.array) == 2


def positions(layer: gpd.GeoDataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The latitude and longitude of a point on each shape."""
    lng, lat = shapely.get_coordinates(shapely.point_on_surface(layer.geometry.to_numpy())).T
    return lat, lng


def shared_out(layer: gpd.GeoDataFrame, tiles: Tessellation, name: str) -> np.ndarray:
    """Each tile's weight. A point gives its own to the tile it is on, and a polygon spreads its evenly."""
    areas = is_area(layer)
    tile = tiles.locate(*positions(layer[~areas]))
    found = tile != OUTSIDE
    weights = np.bincount(tile[found], layer["weight"].to_numpy()[~areas][found], len(tiles)).astype(float)
    if areas.any():
        weights += _by_area(layer[areas], tiles)
    if not weights.any():
        swapped = (tiles.locate(*positions(layer)[::-1]) != OUTSIDE).any()
        raise InputError(outside_message(f"weights of {name}", "tiles", swapped))
    if (lost := 1 - weights.sum() / layer["weight"].sum()) > _WORTH_A_NOTE:
        note(f"Left out {lost:.1%} of the weight of {name}: it lies on no tile.")
    return weights


def _by_area(layer: gpd.GeoDataFrame, tiles: Tessellation) -> np.ndarray:
    if isinstance(tiles, Places) and tiles.are_points:
        tiles = VoronoiTiles.around(tiles, POINT_REACH_KM * 1000)
    crs = local_crs(tiles.lat, tiles.lng)
    zones, shapes = (each.to_crs(crs).make_valid().to_numpy() for each in (layer.geometry, tiles.geometry()))
    zone, tile = shapely.STRtree(shapes).query(zones, predicate="intersects")
    shapely.prepare(zones)
    common = shapely.area(shapes)[tile]
    cut = ~shapely.contains_properly(zones[zone], shapes[tile])
    common[cut] = shapely.area(shapely.intersection(zones[zone[cut]], shapes[tile[cut]]))
    # Where tiles overlap, they share what a zone has.
    whole = np.maximum(shapely.area(zones), np.bincount(zone, common, len(zones)))
    return np.bincount(tile, layer["weight"].to_numpy()[zone] * common / whole[zone], len(tiles))
