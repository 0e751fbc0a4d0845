"""A scenario's tiles and their relevance."""

from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from stsepr_mesa.data.layers import read_boundary, read_tiles
from stsepr_mesa.messages import InputError
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.relevance import UNVISITED_RELEVANCE
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, outside_message


class Tiling(NamedTuple):
    tiles: Tessellation
    relevance: np.ndarray | None = None  # if it came with the tiles
    off_land: np.ndarray | None = None  # keys of the squares around that may not be added; None if none may


def tessellate(scenario: Scenario, records: pd.DataFrame | None, stations: gpd.GeoDataFrame | None) -> Tiling:
    if scenario.tiles is not None:
        layer = read_tiles(scenario.tiles, relevance_column=scenario.relevance_column)
        places = Places(layer.geometry, pd.Index(layer["tile"]) if "tile" in layer else None)
        return Tiling(places, layer["relevance"].to_numpy(float) if "relevance" in layer else None)
    if stations is not None and not scenario.given.keys() & {"tile_size", "grid_crs", "boundary"}:
        return Tiling(Places(stations.geometry, pd.Index(stations["tile"])))
    size, crs = scenario.tile_size, scenario.grid_crs
    if scenario.boundary is None:
        assert records is not None
        squares = SquareTiles.over_points(records["lat"].to_numpy(), records["lng"].to_numpy(), size, crs)
        return Tiling(squares, off_land=np.empty(0, np.int64))
    land = SquareTiles.over_boundary(read_boundary(scenario.boundary), size, crs)
    if records is None:
        return Tiling(land)
    lat, lng = records["lat"].to_numpy(), records["lng"].to_numpy()
    relevant = np.setdiff1d(land.locate(lat, lng), OUTSIDE)
    if not len(relevant):
        raise InputError(outside_message("records", "boundary", (land.locate(lng, lat) != OUTSIDE).any()))
    if scenario.coverage == "land":
        return Tiling(land)
    squares = land.keep(relevant)
    return Tiling(squares, off_land=np.setdiff1d(squares.keys_around(), land.keys))


def on_tiles(records: pd.DataFrame, tiles: Tessellation, stations: gpd.GeoDataFrame | None) -> pd.DataFrame:
    """Stations that are the tiles are matched by id, since two may share a position."""
    if stations is None or not tiles.ids.equals(pd.Index(stations["tile"])):
        return tiles.snap(records)
    return records.assign(tile=tiles.ids.get_indexer(records["tile"]))


def counted_relevance(records: pd.DataFrame, tiles: Tessellation) -> np.ndarray:
    return np.maximum(np.bincount(records["tile"], minlength=len(tiles)), UNVISITED_RELEVANCE)
