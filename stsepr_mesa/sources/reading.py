"""Any kind of data, as the one trajectory table."""

from contextlib import closing

import geopandas as gpd
import numpy as np
import pandas as pd

from stsepr_mesa.data.columns import spellings
from stsepr_mesa.data.records import COLUMNS, read_records
from stsepr_mesa.data.tables import Source, read_blocks
from stsepr_mesa.messages import InputError, note
from stsepr_mesa.sources.columns import PLATES, ROLES, TOWERS, assign_roles, check_keys
from stsepr_mesa.sources.events import read_events
from stsepr_mesa.sources.fixes import derive_passages, find_stops, usual_gap
from stsepr_mesa.sources.settings import Kind, SourceSettings
from stsepr_mesa.sources.stations import as_points, read_stations

_KINDS = 'Set kind to "check-ins", "vehicle", "camera", "payment" or "cellular".'
# Minutes between records. A tracker logs every few; nobody makes a new visit every half hour for days.
_TRACKED, _VISITING = 5, 30
# Visits and towers repeat their coordinates, while a receiver seldom gives the same ones twice.
_FRESH_SHARE = 0.5
_TRIP_COLUMNS = ({"origin", "destination"}, {"lat", "end_lat"}, {"station", "direction"})


def read_source(records: Source, settings: SourceSettings) -> tuple[pd.DataFrame, gpd.GeoDataFrame | None]:
    """The trajectory table and, for stations and towers, their points, whose ids the table has in `tile`.

    Where the data show trips, a column `hop` marks each row that was reached by one from the row before.
    """
    kind, name = settings.kind, _name(records)
    if kind in ("check-ins", "vehicle") and settings.stations is not None:
        raise InputError('stations needs kind = "camera", "payment" or "cellular".')
    if settings.camera_radius is not None and (kind != "camera" or settings.stations is None):
        raise InputError('camera_radius needs kind = "camera", and the cameras in stations.')
    if kind == "check-ins":
        return _read_positioned(records, settings), None
    if kind == "vehicle":
        return find_stops(_read_positioned(records, settings), settings, name), None
    if settings.camera_radius is None:
        table, stations = read_events(records, settings)
    else:
        stations = read_stations(settings)
        table = derive_passages(_read_positioned(records, settings), stations, settings, name)
    return table, as_points(stations)


def read_inferring(
    records: Source, settings: SourceSettings
) -> tuple[pd.DataFrame, gpd.GeoDataFrame | None, Kind]:
    """As `read_source`, with the kind. One that is not stated is inferred if the data make it plain."""
    if "kind" in settings.model_fields_set:
        return *read_source(records, settings), settings.kind
    name = _name(records)
    if kind := _kind_by_columns(records, settings):
        note(f'{name} is read as kind = "{kind}", going by its columns.')
        return *read_source(records, settings.model_copy(update={"kind": kind})), kind
    try:
        table = _read_positioned(records, settings)
    except InputError as error:
        if "columns setting" not in str(error):
            raise
        raise InputError(f"{error} For trips, taps or towers, also set kind and stations.") from None
    if "action" in table or "leaving_datetime" in table or (gap := usual_gap(table)) > _VISITING:
        return table, None, "check-ins"
    moves = table[["lat", "lng"]][table[["lat", "lng"]].diff().any(axis=1)]
    fresh = len(moves) > 0 and np.mean(~moves.duplicated()) > _FRESH_SHARE
    if gap > _TRACKED and not fresh:
        return table, None, "check-ins"
    spacing = f"A person's records in {name} are usually {gap:.3g} min apart"
    if gap > _TRACKED or not fresh:
        raise InputError(f"{spacing}, so they may be visits or raw GPS fixes. {_KINDS}")
    note(f'{spacing}, so they are read as raw GPS fixes: kind = "vehicle".')
    return find_stops(table, settings, name), None, "vehicle"


def _read_positioned(records: Source, settings: SourceSettings) -> pd.DataFrame:
    """Rows that each have their own coordinates."""
    reading = {
        key: getattr(settings, key) for key in ("timezone", "columns", "day_first", "encoding", "max_speed")
    }
    return read_records(records, **reading)


def _name(records: Source) -> str:
    if isinstance(records, tuple):
        return str(records[0]) + (f" and {len(records) - 1:,} more" if len(records) > 1 else "")
    return "the table" if isinstance(records, pd.DataFrame) else str(records)


def _kind_by_columns(records: Source, settings: SourceSettings) -> Kind | None:
    check_keys("columns", settings.columns, ROLES)
    if settings.camera_radius is not None:
        return "camera"
    with closing(
        read_blocks(records, [*COLUMNS, "place"], chosen=settings.columns, encoding=settings.encoding)
    ) as blocks:  # type: ignore[type-var]
        table = next(blocks, None)
    if table is None or (table.frame.empty and settings.stations is not None):
        raise InputError(f"{_name(records)} has no records.")
    roles = {} if table.frame.empty else assign_roles(table)
    if any(roles.keys() >= pair for pair in _TRIP_COLUMNS):
        return "payment" if spellings(roles.get("uid")).isdisjoint(PLATES) else "camera"
    if not spellings(roles.get("station")).isdisjoint(TOWERS):
        return "cellular"
    if settings.stations is not None or settings.columns.keys() - set(COLUMNS):
        raise InputError(f"The columns of {_name(records)} do not show what kind of data it is. {_KINDS}")
    return None
