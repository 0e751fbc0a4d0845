"""A scenario's tiles and their relevance."""

from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.messages import InputError, note, without_notes
from stsepr_mesa.data.layers import read_area, read_boundary, read_tiles, read_weights
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources.census import read_census
from stsepr_mesa.sources.stations import as_points, read_stations
from stsepr_mesa.space.adaptive import AdaptiveTiles
from stsepr_mesa.space.census import Census
from stsepr_mesa.space.hexagons import HexTiles, nearest_resolution
from stsepr_mesa.space.overlay import grown, is_area, positions, shared_out
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.pooling import Points, PooledMap
from stsepr_mesa.space.sphere import nearest
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, outside_message
from stsepr_mesa.space.voronoi import VoronoiTiles
from stsepr_mesa.space.zoning import Zoning, are_fine, land_of, suited_size

Layers = dict[str, gpd.GeoDataFrame]  # by setting, with points of interest first


class Residents(NamedTuple):
    """A layer of population on a map."""

    tiles: Tessellation  # the map's, and then any that were added so that everyone has one
    weights: np.ndarray


class Tiling(NamedTuple):
    """Tiles, with what came with them."""

    tiles: Tessellation
    relevance: np.ndarray | None = None  # if it came with the tiles or from a layer
    off_land: np.ndarray | None = None  # keys of the squares around that may not be added; None if none may
    residents: Residents | None = None
    visited: bool = False  # whether the tiles exist because someone was seen there
    land: Tessellation | None = None  # if so, all that a boundary allows


def read_layers(scenario: Scenario) -> Layers:
    """The layers of weights that a scenario names."""
    sources = {
        "poi_layer": (scenario.poi_layer, scenario.poi_column),
        "population_layer": (scenario.population_layer, scenario.population_column),
    }
    return {
        key: read_weights(source, column, residents=key == "population_layer", encoding=scenario.encoding)
        for key, (source, column) in sources.items()
        if source is not None
    }


def residents_on(scenario: Scenario, tiles: Tessellation, layers: Layers, is_seen: bool) -> Residents | None:
    """The layer of population, if any. A map of only the places where someone `is_seen` grows to hold it."""
    if (layer := layers.get(key := "population_layer")) is None:
        return None
    if is_seen and scenario.coverage != "land":
        boundary = scenario.boundary
        land = None if boundary is None else without_notes(lambda: read_area(boundary, scenario.encoding))
        tiles = grown(tiles, layer.geometry, land)
    is_bounded = scenario.tiles is not None or scenario.boundary is not None
    return Residents(tiles, shared_out(layer, tiles, key, whole=is_seen and not is_bounded))


def tessellate(
    scenario: Scenario,
    records: pd.DataFrame | None,
    stations: gpd.GeoDataFrame | None,
    census: Census | None = None,
) -> Tiling:
    """The tiles on which records lie exactly. They may be measured on, but not stored or shown."""
    layers = read_layers(scenario)
    if records is not None or scenario.zones is None:
        return _weighed(scenario, _laid(scenario, records, stations, layers), layers, records is not None)
    census = census or _census(scenario)
    tiling = _laid(scenario, None, stations, layers, census)
    own = "poi_layer" in layers or tiling.relevance is not None or not census.population
    relevance = tiling.relevance if own else without_notes(lambda: Zoning.of(census, tiling.tiles)).relevance
    return _weighed(scenario, tiling._replace(relevance=relevance), layers, counted=False)


def _census(scenario: Scenario) -> Census:
    """For its zones alone. The user is told of it where it is read for its counts."""
    return without_notes(lambda: read_census(scenario, needs_residents=False))


def pooled_tiling(
    scenario: Scenario, records: pd.DataFrame, stations: gpd.GeoDataFrame | None, homes: Points | None
) -> tuple[Tiling, PooledMap, pd.DataFrame]:
    """The tiles that may be shown, how counts reach them, and the records with their exact tiles' numbers."""
    layers = read_layers(scenario)
    exact = _laid(scenario, records, stations, layers)
    if isinstance(exact.tiles, AdaptiveTiles) and scenario.boundary is None:
        records = _drawn_in(records, exact.tiles)
    records = on_tiles(records, exact.tiles, stations)
    person, tile = records["uid"].factorize()[0], records["tile"].to_numpy()
    pooled = _pooled(exact, person, tile, scenario.min_people, homes)
    shown = exact if pooled.shown is exact.tiles else Tiling(pooled.shown)
    return _weighed(scenario, shown, layers, counted=True), pooled, records


def _pooled(
    exact: Tiling, person: np.ndarray, tile: np.ndarray, min_people: int, homes: Points | None = None
) -> PooledMap:
    if exact.visited:
        return PooledMap.of_visited(exact.tiles, person, tile, min_people, exact.land, homes)
    return PooledMap.of_public(exact.tiles, min_people)


def _drawn_in(records: pd.DataFrame, tiles: Tessellation) -> pd.DataFrame:
    """Tiles that follow pooled weights miss a few outlying records, which go to the nearest."""
    lat, lng = (records[axis].to_numpy(copy=True) for axis in ("lat", "lng"))
    outside = tiles.locate(lat, lng) == OUTSIDE
    tile = nearest(tiles.lat, tiles.lng, lat[outside], lng[outside])
    lat[outside], lng[outside] = tiles.lat[tile], tiles.lng[tile]
    return records.assign(lat=lat, lng=lng)


def _points(records: pd.DataFrame | None) -> Points | None:
    return None if records is None else (records["lat"].to_numpy(), records["lng"].to_numpy())


def _laid(
    scenario: Scenario,
    records: pd.DataFrame | None,
    stations: gpd.GeoDataFrame | None,
    layers: Layers,
    census: Census | None = None,
) -> Tiling:
    """`census` is given if there are zones and no records."""
    gridded = scenario.given.keys() & {"tiling", "tile_size", "grid_crs", "boundary"}
    if scenario.tiling == "zones":
        return Tiling((census or _census(scenario)).zones)
    if census and scenario.stations is not None and scenario.tiling != "voronoi":
        raise InputError('stations needs records, or tiling = "voronoi".')
    if census and scenario.tiles is None and scenario.stations is None:
        if scenario.tiling == "voronoi":
            return _in_cells(scenario, Tiling(census.zones))
        has_no_land = not (census.population or layers) and scenario.boundary is None
        if has_no_land or (census.population and not gridded and are_fine(census)):
            return Tiling(census.zones)
        if census.population:
            layers = layers | {"zones": (land := land_of(census))}
            if not {"tile_size", "h3_resolution"} & scenario.given.keys():
                scenario = scenario.model_copy(update={"tile_size": suited_size(land, scenario.tile_size)})
    if scenario.tiles is not None or scenario.tiling == "voronoi" or (stations is not None and not gridded):
        return _around_places(scenario, stations)
    if scenario.tiling == "adaptive":
        return Tiling(_adaptive(scenario, records, layers))
    return _regular(scenario, _points(records), layers)


def _weighed(scenario: Scenario, tiling: Tiling, layers: Layers, counted: bool) -> Tiling:
    """Relevance is from the first there is of: points of interest, the tiles' column, records, population."""
    tiling = tiling._replace(residents=residents_on(scenario, tiling.tiles, layers, counted))
    if "poi_layer" in layers:
        relevance = shared_out(layers["poi_layer"], tiling.tiles, "poi_layer")
        return tiling._replace(relevance=relevance, off_land=None)
    if not counted and tiling.relevance is None and tiling.residents:
        return tiling._replace(relevance=tiling.residents.weights)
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
    visited = scenario.tiles is None and scenario.stations is None
    tiling = Tiling(places, relevance, visited=visited)
    return _in_cells(scenario, tiling) if scenario.tiling == "voronoi" else tiling


def _in_cells(scenario: Scenario, sites: Tiling) -> Tiling:
    """Voronoi cells in place of points."""
    places, relevance, visited = sites.tiles, sites.relevance, sites.visited
    assert isinstance(places, Places)
    if not places.are_points:
        raise InputError('tiling = "voronoi" needs points as its sites, but they are polygons.')
    boundary = None if scenario.boundary is None else read_boundary(scenario.boundary, scenario.encoding)
    cells = VoronoiTiles.around(places, scenario.cell_radius, boundary)
    if len(cells) < len(places):
        note(
            f"Left out {len(places) - len(cells):,} of {len(places):,} sites: their cells miss the boundary."
        )
    if relevance is not None and not (relevance := relevance[places.ids.isin(cells.ids)]).any():
        raise InputError("Every site within the boundary has a relevance of 0.")
    return Tiling(cells, relevance, visited=visited)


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
        return Tiling(
            laid, off_land=np.empty(0, np.int64) if isinstance(laid, SquareTiles) else None, visited=True
        )
    relevant = np.flatnonzero(_record_counts(laid, points))
    if scenario.coverage == "land":
        return Tiling(laid)
    if isinstance(laid, HexTiles):
        return Tiling(laid.keep(relevant), visited=True, land=laid)
    squares = laid.keep(relevant)
    return Tiling(squares, off_land=np.setdiff1d(squares.keys_around(), laid.keys), visited=True, land=laid)


def _adaptive(scenario: Scenario, records: pd.DataFrame | None, layers: Layers) -> AdaptiveTiles:
    """The tiles' edges and centres follow the weights, so those are pooled first."""
    points = _points(records)
    squares, on_land = _lay(scenario, points, layers)
    assert isinstance(squares, SquareTiles)
    if points is None:
        key = next(iter(layers))
        weights = shared_out(layers[key], squares, key)
    else:
        weights = _record_counts(squares, points)
    if records is not None and scenario.min_people > 1:
        located = without_notes(lambda: squares.number(records))
        person, tile = located["uid"].factorize()[0], located["tile"].to_numpy()
        pooled = _pooled(Tiling(squares, visited=not on_land), person, tile, scenario.min_people)
        assert isinstance(pooled.shown, SquareTiles)
        squares, weights = pooled.shown, pooled.spread(person, tile)
    if (weighted := np.count_nonzero(weights)) < scenario.tile_count:
        note(
            f"Only {weighted:,} squares of tile_size = {scenario.tile_size:g} m have any weight, "
            f"so there are fewer tiles than tile_count = {scenario.tile_count:,}."
        )
    return AdaptiveTiles.over(squares, weights, scenario.tile_count, trim=on_land)


def on_tiles(records: pd.DataFrame, tiles: Tessellation, stations: gpd.GeoDataFrame | None) -> pd.DataFrame:
    """Stations that are the tiles are matched by id, since two may share a position."""
    if stations is None or not tiles.ids.equals(pd.Index(stations["tile"])):
        return tiles.number(records)
    return records.assign(tile=tiles.ids.get_indexer(records["tile"]))
