"""Sharing out a layer's weights, such as residents or shops, among the tiles."""

import geopandas as gpd
import numpy as np
import shapely

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.space.hexagons import HexTiles
from stsepr_mesa.space.places import POINT_REACH_KM, Places
from stsepr_mesa.space.plane import local_crs, projection
from stsepr_mesa.space.regions import CITY_KM
from stsepr_mesa.space.sphere import haversine_km, nearest
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, outside_message
from stsepr_mesa.space.voronoi import VoronoiTiles

_WORTH_A_NOTE = 0.001  # less is lost where two files draw one coast differently
_MOST_PROBES = 500_000  # points by which the tiles under polygons are found


def is_area(layer: gpd.GeoDataFrame | gpd.GeoSeries) -> np.ndarray:
    """Which of a layer's shapes are polygons."""
    return shapely.get_dimensions(layer.geometry.array) == 2


def positions(layer: gpd.GeoDataFrame | gpd.GeoSeries) -> tuple[np.ndarray, np.ndarray]:
    """The latitude and longitude of a point on each shape."""
    lng, lat = shapely.get_coordinates(shapely.point_on_surface(layer.geometry.to_numpy())).T
    return lat, lng


def gaps_to(tiles: Tessellation, lat: np.ndarray, lng: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's tile, with 0 km, or else the nearest tile with the distance to its centre."""
    if not len(lat):
        return np.zeros(0, np.int64), np.zeros(0)
    tile, near = tiles.locate(lat, lng), nearest(tiles.lat, tiles.lng, lat, lng)
    km = haversine_km(lat, lng, tiles.lat[near], tiles.lng[near])
    return np.where(tile == OUTSIDE, near, tile), km * (tile == OUTSIDE)


def grown(tiles: Tessellation, shapes: gpd.GeoSeries, land: shapely.Geometry | None = None) -> Tessellation:
    """A grid with further tiles under the shapes, as far as they are in its city and on any `land`."""
    if not isinstance(tiles, SquareTiles | HexTiles):
        return tiles
    lat, lng = positions(shapes)
    near = gaps_to(tiles, lat, lng)[1] <= CITY_KM
    lat, lng = lat[near], lng[near]
    if len(areas := shapes[near & is_area(shapes)]):
        crs = local_crs(tiles.lat, tiles.lng)
        areas, side = areas.to_crs(crs), np.sqrt(tiles.geometry()[:1].to_crs(crs).area[0])
        west, south, east, north = areas.total_bounds
        step = max(0.6 * side, np.sqrt((east - west) * (north - south) / _MOST_PROBES))
        x, y = (axis.ravel() for axis in np.mgrid[west:east:step, south:north:step])
        inside = np.unique(shapely.STRtree(shapely.points(x, y)).query(areas.to_numpy(), "contains")[1])
        x, y = projection(crs).transform(x[inside], y[inside], direction="INVERSE")
        lat, lng = np.append(lat, y), np.append(lng, x)
    kept = slice(None) if land is None else shapely.intersects_xy(land, lng, lat)
    return tiles.covering(lat[kept], lng[kept]) if len(lat[kept]) else tiles


def shared_out(layer: gpd.GeoDataFrame, tiles: Tessellation, name: str, whole: bool = False) -> np.ndarray:
    """Each tile's weight. A point gives its own to the tile it is on, and a polygon spreads its evenly.

    With `whole`, weight that lies on no tile goes to a shape's other tiles, or to the nearest in the city.
    """
    areas, given = is_area(layer), layer["weight"].to_numpy(float)
    weights, left = np.zeros(len(tiles)), ~areas
    if areas.any():
        shape, tile, share = _by_area(layer[areas], tiles)
        covered = np.bincount(shape, share, areas.sum())
        share = share / np.maximum(covered, 1e-300 if whole else 1)[shape]  # overlapping tiles share too
        weights += np.bincount(tile, given[areas][shape] * share, len(tiles))
        left[areas] = whole & (covered == 0)
    tile, km = gaps_to(tiles, *positions(layer[left]))
    weights += np.bincount(tile, given[left] * (km <= CITY_KM * whole), len(tiles))
    if not weights.any():
        swapped = (tiles.locate(*positions(layer)[::-1]) != OUTSIDE).any()
        raise InputError(outside_message(f"weights of {name}", "tiles", swapped))
    if (lost := 1 - weights.sum() / layer["weight"].sum()) > _WORTH_A_NOTE:
        note(f"Left out {lost:.1%} of the weight of {name}: it lies on no tile.")
    return weights


def _by_area(layer: gpd.GeoDataFrame, tiles: Tessellation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each polygon and tile that meet: their numbers, and the share of the polygon on the tile."""
    if isinstance(tiles, Places) and tiles.are_points:
        tiles = VoronoiTiles.around(tiles, POINT_REACH_KM * 1000)
    crs = local_crs(tiles.lat, tiles.lng)
    zones, shapes = (each.to_crs(crs).make_valid().to_numpy() for each in (layer.geometry, tiles.geometry()))
    zone, tile = shapely.STRtree(shapes).query(zones, predicate="intersects")
    shapely.prepare(zones)
    common = shapely.area(shapes)[tile]
    cut = ~shapely.contains_properly(zones[zone], shapes[tile])
    common[cut] = shapely.area(shapely.intersection(zones[zone[cut]], shapes[tile[cut]]))
    return zone, tile, common / shapely.area(zones)[zone]
