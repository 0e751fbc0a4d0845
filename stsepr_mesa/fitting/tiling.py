"""A scenario's tiles and their relevance."""

from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.data.layers import read_boundary, read_tiles, read_weights
from stsepr_mesa.messages import InputError, note
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources.stations import as_points, read_stations
from stsepr_mesa.space.adaptive import AdaptiveTiles
from stsepr_mesa.space.hexagons import HexTiles, nearest_resolution
from stsepr_mesa.space.overlay import is_area, positions, shared_out
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.relevance import UNVISITED_RELEVANCE
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, outside_message
from stsepr_mesa.space.voronoi import VoronoiTiles

Layers = dict[str, gpd.GeoDataFrame]  # by setting, with points of interest first
Points = tuple[np.ndarray, np.ndarray]  # latitudes and longitudes


class Tiling(NamedTuple):
    tiles: Tessellation
    relevance: np.ndarray | None = None  # if it came with the tiles or from a layer
    off_land: np.ndarray | None = None  # keys of the squares around that may not be added; None if none may
    residents: np.ndarray | None = None  # from a layer of population


def read_layers(scenario: Scenario) -> Layers:
    sources = {
        "poi_layer": (scenario.poi_layer, scenario.poi_column),
        "population_layer": (scenario.population_layer, scenario.population_column),
    }
    return {
        key: read_weights(source, column, residents=key == "population_layer", encoding=scenario.encoding)
        for key, (source, column) in sources.items()
        if source is not None
    }


def residents_on(tiles: Tessellation, layers: Layers) -> np.ndarray | None:
    key = "population_layer"
    return shared_out(layers[key], tiles, key) if key in layers else None


def tessellate(scenario: Scenario, records: pd.DataFrame | None, stations: gpd.GeoDataFrame | None) -> Tiling:
    """Relevance is from the first there is of: points of interest, the tiles' column, records, population."""
    layers = read_layers(scenario)
    points = None if records is None else (records["lat"].to_numpy(), records["lng"].to_numpy())
    gridded = scenario.given.keys() & {"tiling", "tile_size", "grid_crs", "boundary"}
    if scenario.tiles is not None or scenario.tiling == "voronoi" or (stations is not None and not gridded):
        tiling = _around_places(scenario, stations)
    elif scenario.tiling == "adaptive":
        tiling = Tiling(_adaptive(scenario, points, layers))
    else:
        tiling = _regular(scenario, points, layers)
    tiling = tiling._replace(residents=residents_on(tiling.tiles, layers))
    if "poi_layer" in layers:
        relevance = shared_out(layers["poi_layer"], tiling.tiles, "poi_layer")
        return tiling._replace(relevance=relevance, off_land=None)
    if records is None and tiling.relevance is None:
        return tiling._replace(relevance=tiling.residents)
    return tiling


def _around_places(scenario: Scenario, stations: gpd.GeoDataFrame | None) -> Tiling:
    """The user's tiles or the stations, as they are or as the sites of Voronoi cells."""
    if scenario.tiles is not None:
        layer = read_tiles(
            scenario.tiles, relevance_column=scenario.relevance_column, encoding=scenario.encoding
        )
    elif stations is not None:
        layer = stations
    elif scenario.stations is not None:
        layer = as_points(read_stations(scenario))
    else:
        raise InputError('tiling = "voronoi" needs sites, and the records name none. Give tiles or stations.')
    places = Places(layer.geometry, pd.Index(layer["tile"]) if "tile" in layer else None)
    relevance = layer["relevance"].to_numpy(float) if "relevance" in layer else None
    if scenario.tiling != "voronoi":
        return Tiling(places, relevance)
    if not places.are_points:
        raise InputError('tiling = "voronoi" needs points, but the tiles are polygons.')
    boundary = None if scenario.boundary is None else read_boundary(scenario.boundary, scenario.encoding)
    cells = VoronoiTiles.around(places, scenario.cell_radius, boundary)
    if len(cells) < len(places):
        note(
            f"Left out {len(places) - len(cells):,} of {len(places):,} sites: their cells miss the boundary."
        )
    if relevance is not None and not (relevance := relevance[places.ids.isin(cells.ids)]).any():
        raise InputError("Every site within the boundary has a relevance of 0.")
    return Tiling(cells, relevance)


def _lay(scenario: Scenario, points: Points | None, layers: Layers) -> tuple[SquareTiles | HexTiles, bool]:
    """Equal tiles over the boundary, or else the records, or else the layers; and whether they cover land."""
    land = None if scenario.boundary is None else read_boundary(scenario.boundary, scenario.encoding)
    if land is None and points is None:
        shapes = pd.concat(layers.values(), ignore_index=True)
        if is_area(shapes).any():  # a speck of land under each point gives it a tile too
            land = gpd.GeoSeries(shapes.geometry.mask(~is_area(shapes), _specks(shapes)), crs=shapes.crs)
        else:
            points = positions(shapes)
    if scenario.tiling == "hexagons":
        level = scenario.h3_resolution
        level = nearest_resolution(scenario.tile_size) if level is None else level
        if land is not None:
            return HexTiles.over_boundary(land, level), True
        assert points is not None
        return HexTiles.over_points(*points, level), False
    if land is not None:
        return SquareTiles.over_boundary(land, scenario.tile_size, scenario.grid_crs), True
    assert points is not None
    return SquareTiles.over_points(*points, scenario.tile_size, scenario.grid_crs), False


def _specks(shapes: gpd.GeoDataFrame) -> np.ndarray:
    lat, lng = positions(shapes)
    return shapely.box(lng - 1e-6, lat - 1e-6, lng + 1e-6, lat + 1e-6)


def _record_counts(tiles: Tessellation, points: Points) -> np.ndarray:
    tile = tiles.locate(*points)
    if (tile == OUTSIDE).all():
        swapped = (tiles.locate(*points[::-1]) != OUTSIDE).any()
        raise InputError(outside_message("records", "boundary", swapped))
    return np.bincount(tile[tile != OUTSIDE], minlength=len(tiles))


def _regular(scenario: Scenario, points: Points | None, layers: Layers) -> Tiling:
    laid, on_land = _lay(scenario, points, layers)
    if points is None:
        return Tiling(laid)
    if not on_land:
        return Tiling(laid, off_land=np.empty(0, np.int64) if isinstance(laid, SquareTiles) else None)
    relevant = np.flatnonzero(_record_counts(laid, points))
    if scenario.coverage == "land":
        return Tiling(laid)
    if isinstance(laid, HexTiles):
        return Tiling(laid.keep(relevant))
    squares = laid.keep(relevant)
    return Tiling(squares, off_land=np.setdiff1d(squares.keys_around(), laid.keys))


def _adaptive(scenario: Scenario, points: Points | None, layers: Layers) -> AdaptiveTiles:
    squares, on_land = _lay(scenario, points, layers)
    assert isinstance(squares, SquareTiles)
    if points is None:
        key = next(iter(layers))
        weights = shared_out(layers[key], squares, key)
    else:
        weights = _record_counts(squares, points)
    if (weighted := np.count_nonzero(weights)) < scenario.tile_count:
        note(
            f"Only {weighted:,} squares of tile_size = {scenario.tile_size:g} m have any weight, "
            f"so there are fewer tiles than tile_count = {scenario.tile_count:,}."
        )
    return AdaptiveTiles.over(squares, weights, scenario.tile_count, trim=on_land)


def on_tiles(records: pd.DataFrame, tiles: Tessellation, stations: gpd.GeoDataFrame | None) -> pd.DataFrame:
    """Stations that are the tiles are matched by id, since two may share a position."""
    if stations is None or not tiles.ids.equals(pd.Index(stations["tile"])):
        return tiles.snap(records)
    return records.assign(tile=tiles.ids.get_indexer(records["tile"]))


def counted_relevance(records: pd.DataFrame, tiles: Tessellation) -> np.ndarray:
    return np.maximum(np.bincount(records["tile"], minlength=len(tiles)), UNVISITED_RELEVANCE)
