"""Any kind of data, as the one trajectory table."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import geopandas as gpd
import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.columns import check_keys, spellings
from stsepr_mesa.data.persons import require_whole_people
from stsepr_mesa.data.records import COLUMNS, read_records
from stsepr_mesa.data.tables import Source, read_blocks, source_name
from stsepr_mesa.sources.account import give_account
from stsepr_mesa.sources.clock import from_recorded_clock
from stsepr_mesa.sources.columns import PLATES, ROLES, TOWERS, assign_roles
from stsepr_mesa.sources.events import read_events
from stsepr_mesa.sources.fixes import derive_passages, find_stops, usual_gap
from stsepr_mesa.sources.screening import bot_rows, screen, without_bots
from stsepr_mesa.sources.settings import Kind, SourceSettings
from stsepr_mesa.sources.stations import as_points, read_stations
from stsepr_mesa.sources.survey import is_called_survey, looks_like_survey
from stsepr_mesa.sources.trips import numbered_rides

_KINDS = 'Set kind to "check-ins", "vehicle", "camera", "payment" or "cellular".'
_NO_SURVEYS = (
    "This needs records that follow people over dates. Give a survey to `stsepr run` or `stsepr fit`, "
    "or in Python to `read_survey`."
)
_OR_FIXES = 'If each row is a GPS fix, as in a feed of buses, set kind = "vehicle".'
# Minutes between records. A tracker logs every few; nobody makes a new visit every half hour for days.
_TRACKED, _VISITING = 5, 30
# Visits and towers repeat their coordinates, while a receiver seldom gives the same ones twice.
_FRESH_SHARE = 0.5
_TRIP_COLUMNS = ({"origin", "destination"}, {"lat", "end_lat"}, {"station", "direction"})


def read_source(records: Source, settings: SourceSettings) -> tuple[pd.DataFrame, gpd.GeoDataFrame | None]:
    """The screened trajectory table and, for stations and towers, their points, whose ids it has in `tile`.

    Where the data show trips, a column `hop` marks each row that was reached by one from the row before.

    - A bot has ten times the records of the ninth decile of people, and at least 500, and 30 a day.
    - Stray dates are at most 5% of the records at either end, beyond a gap of a week or more. A service
      that slowly gains users stays whole, and so do records with an outage.
    - Places are refused if they lie at sea but would be on land when swapped, if a usual move is over
      100 km and the columns look like metres, or if over a tenth of the moves exceed 1,200 km/h.
    - A trip that ends after the same card's next one starts is kept, and ends at that start.
    - Cells at one position are one tower, and a cell with several positions keeps its earliest.
    """
    with _refusing_surveys(records, settings):
        rows, stations = _read(records, settings)
    return _as_visits(rows, stations, settings, _name(records))


def read_inferring(
    records: Source, settings: SourceSettings
) -> tuple[pd.DataFrame, gpd.GeoDataFrame | None, Kind]:
    """As `read_source`, with the kind, and an account on the console of what was understood.

    A kind that is not stated is inferred if the data make it plain. Trips are numbered in `ride`.
    """
    name = _name(records)
    with _refusing_surveys(records, settings):
        if "kind" in settings.model_fields_set:
            rows, stations = _read(records, settings)
        else:
            rows, stations, kind = _read_unstated(records, settings)
            settings = settings.model_copy(update={"kind": kind})
    if settings.each_alone and "uid" not in settings.columns:
        require_whole_people(name, rows.attrs["columns"].get("uid"))
    table, points = _as_visits(rows, stations, settings, name)
    give_account(table, name, settings.kind, rows.attrs.get("columns", {}), settings.recorded_in)
    return numbered_rides(table, settings.kind), points, settings.kind


@contextmanager
def _refusing_surveys(records: Source, settings: SourceSettings) -> Iterator[None]:
    """A survey is refused as one, rather than for the columns of records that it lacks."""
    if is_called_survey(settings):
        raise InputError(f"{_name(records)} is a travel survey. {_NO_SURVEYS}")
    try:
        yield
    except InputError:
        if not looks_like_survey(records, settings):
            raise
        raise InputError(f"{_name(records)} looks like a travel survey. {_NO_SURVEYS}") from None


def _read(records: Source, settings: SourceSettings) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The rows on the local clock, and any stations."""
    kind = settings.kind
    if kind in ("check-ins", "vehicle") and settings.stations is not None:
        raise InputError('stations needs kind = "camera", "payment" or "cellular".')
    if settings.camera_radius is not None and (kind != "camera" or settings.stations is None):
        raise InputError('camera_radius needs kind = "camera", and the cameras in stations.')
    as_written = settings.model_copy(update={"timezone": settings.recorded_in or settings.timezone})
    if kind in ("check-ins", "vehicle") or settings.camera_radius is not None:
        stations = None if settings.stations is None else read_stations(settings)
        keys = ("timezone", "columns", "day_first", "encoding", "max_speed")
        rows = read_records(records, numbered=True, **{key: getattr(as_written, key) for key in keys})
    else:
        rows, stations = read_events(records, as_written)
    return from_recorded_clock(rows, settings, _name(records)), stations


def _as_visits(
    rows: pd.DataFrame, stations: pd.DataFrame | None, settings: SourceSettings, name: str
) -> tuple[pd.DataFrame, gpd.GeoDataFrame | None]:
    """Rows are screened first, since a stray fix would otherwise be part of a stop or a passage."""
    layout = rows.attrs["layout"] | {"encoding": settings.encoding, "recorded_in": settings.recorded_in}
    if settings.kind == "vehicle" or settings.camera_radius is not None:
        fixes = screen(rows, settings.model_copy(update={"kind": "vehicle"}), name)
        if stations is None:
            visits = find_stops(fixes, settings, name)
        else:
            visits = derive_passages(fixes, stations, settings, name)
        visits = without_bots(visits, settings).reset_index(drop=True)
        layout["fix_seconds"] = round(np.clip(60 * usual_gap(fixes), 1, 60 * _TRACKED))
    else:
        visits = screen(rows, settings, name)
        if stations is not None and settings.stations is None and len(visits) < len(rows):
            stations = stations[stations.index.isin(visits["tile"].unique())]  # known only from those rows
    visits.attrs["layout"] = layout
    return visits, None if stations is None else as_points(stations)


def _read_unstated(
    records: Source, settings: SourceSettings
) -> tuple[pd.DataFrame, pd.DataFrame | None, Kind]:
    name = _name(records)
    roles = _roles(records, settings)
    if kind := _kind_by_columns(roles, settings, name):
        note(f'{name} is read as kind = "{kind}", going by its columns.')
        try:
            return *_read(records, settings.model_copy(update={"kind": kind})), kind
        except InputError as error:
            if settings.stations is not None or "lat" not in roles or "end_lat" in roles:
                raise
            raise InputError(f"{error} {_OR_FIXES}") from None
    try:
        rows, _ = _read(records, settings)
    except InputError as error:
        if "columns setting" not in str(error):
            raise
        raise InputError(f"{error} For trips, taps or towers, also set kind and stations.") from None
    bot = bot_rows(rows, settings)  # its records would pass for a tracker's
    return rows, None, _kind_by_spacing(rows[~bot] if bot.any() else rows, name)


def _kind_by_spacing(table: pd.DataFrame, name: str) -> Kind:
    if "action" in table or "leaving_datetime" in table or (gap := usual_gap(table)) > _VISITING:
        return "check-ins"
    moves = table[["lat", "lng"]][table[["lat", "lng"]].diff().any(axis=1)]
    fresh = len(moves) > 0 and np.mean(~moves.duplicated()) > _FRESH_SHARE
    if gap > _TRACKED and not fresh:
        return "check-ins"
    spacing = f"A person's records in {name} are usually {gap:.3g} min apart"
    if gap > _TRACKED or not fresh:
        raise InputError(f"{spacing}, so they may be visits or raw GPS fixes. {_KINDS}")
    note(f'{spacing}, so they are read as raw GPS fixes: kind = "vehicle".')
    return "vehicle"


def _name(records: Source) -> str:
    return "the table" if isinstance(records, pd.DataFrame) else source_name(records)


def _roles(records: Source, settings: SourceSettings) -> dict[str, str]:
    check_keys("columns", settings.columns, ROLES)
    with closing(
        read_blocks(records, [*COLUMNS, "place"], chosen=settings.columns, encoding=settings.encoding)
    ) as blocks:  # type: ignore[type-var]
        table = next(blocks, None)
    if table is None or (table.frame.empty and settings.stations is not None):
        raise InputError(f"{_name(records)} has no records.")
    return {} if table.frame.empty else assign_roles(table)


def _kind_by_columns(roles: dict[str, str], settings: SourceSettings, name: str) -> Kind | None:
    if settings.camera_radius is not None:
        return "camera"
    if any(roles.keys() >= pair for pair in _TRIP_COLUMNS):
        return "payment" if spellings(roles.get("uid")).isdisjoint(PLATES) else "camera"
    if not spellings(roles.get("station")).isdisjoint(TOWERS):
        return "cellular"
    if settings.stations is not None or settings.columns.keys() - set(COLUMNS):
        raise InputError(f"The columns of {name} do not show what kind of data it is. {_KINDS}")
    return None
