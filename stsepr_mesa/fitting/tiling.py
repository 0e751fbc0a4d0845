"""A scenario's tiles and their relevance."""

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


def tessellate(
    scenario: Scenario, records: pd.DataFrame | None, stations: gpd.GeoDataFrame | None
) -> tuple[Tessellation, np.ndarray | None]:
    """The tiles, and their relevance if it came with them."""
    if scenario.tiles is not None:
        layer = read_tiles(scenario.tiles, relevance_column=scenario.relevance_column)
        places = Places(layer.geometry, pd.Index(layer["tile"]) if "tile" in layer else None)
        return places, layer["relevance"].to_numpy(float) if "relevance" in layer else None
    if stations is not None and not scenario.given.keys() & {"tile_size", "grid_crs", "boundary"}:
        return Places(stations.geometry, pd.Index(stations["tile"])), None
    size, crs = scenario.tile_size, scenario.grid_crs
    if scenario.boundary is None:
        assert records is not None
        return SquareTiles.over_points(records["lat"].to_numpy(), records["lng"].to_numpy(), size, crs), None
    land = SquareTiles.over_boundary(read_boundary(scenario.boundary), size, crs)
    if records is None:
        return land, None
    lat, lng = records["lat"].to_numpy(), records["lng"].to_numpy()
    relevant = np.setdiff1d(land.locate(lat, lng), OUTSIDE)
    if not len(relevant):
        raise InputError(outside_message("records", "boundary", (land.locate(lng, lat) != OUTSIDE).any()))
    return land if scenario.coverage == "land" else land.keep(relevant), None


def on_tiles(records: pd.DataFrame, tiles: Tessellation, stations: gpd.GeoDataFrame | None) -> pd.DataFrame:
    """Stations that are the tiles are matched by id, since two may share a position."""
    if stations is None or not tiles.ids.equals(pd.Index(stations["tile"])):
        return tiles.snap(records)
    return records.assign(tile=tiles.ids.get_indexer(records["tile"]))


def counted_relevance(records: pd.DataFrame, tiles: Tessellation) -> np.ndarray:
    return np.maximum(np.bincount(records["tile"], minlength=len(tiles)), UNVISITED_RELEVANCE)
