"""Stations, cameras and towers: a frame of `lat` and `lng`, indexed by id."""

import geopandas as gpd
import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.columns import check_keys
from stsepr_mesa.data.coordinates import leave_out_unplaced, read_positions
from stsepr_mesa.data.tables import read_table
from stsepr_mesa.sources.columns import assign_roles
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.space.plane import DEGREES

_ADVICE = 'Name it in the station_columns setting, such as station_columns = {{{} = "its name"}}.'


def read_stations(settings: SourceSettings) -> pd.DataFrame:
    """The table in `stations`, sorted by id. An id with two positions is refused."""
    assert settings.stations is not None
    check_keys("station_columns", settings.station_columns, ("station", "lat", "lng"))
    table = read_table(
        settings.stations,
        ["place", "lat", "lng"],
        chosen=settings.station_columns,
        encoding=settings.encoding,
    )
    if isinstance(settings.stations, pd.DataFrame):
        table.name = "The station table"
    # A plain `id` comes before `location`, which in a station table is often a district.
    plain_id = next((name for name in table.frame.columns if name.strip().lower() == "id"), None)
    positions = read_positions(table, _ADVICE.format('lat = "its name", lng'))
    column = assign_roles(table).get("station") or table.find("place")
    if "station" not in settings.station_columns and not str(column).lower().endswith("id"):
        column = plain_id or column
    if column is None:
        raise InputError(
            f"{table.name} has no column of ids. {table.describe_columns()} {_ADVICE.format('station')}"
        )
    stations = leave_out_unplaced(table, positions.assign(tile=table.ids(column)))
    conflict = "the station {!r} already has another position."
    stations = table.one_row_each(stations, "tile", "stations", conflict)
    table.report()
    return stations.set_index("tile").sort_index()


def as_points(stations: pd.DataFrame) -> gpd.GeoDataFrame:
    """The stations as a layer of tiles, with their ids in `tile`."""
    points = gpd.points_from_xy(stations["lng"], stations["lat"], crs=DEGREES)
    return gpd.GeoDataFrame({"tile": stations.index.astype("str")}, geometry=points)
