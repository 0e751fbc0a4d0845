"""Records made at fixed points: trips on one row, entries and exits on two, or single sightings.

Until the end, people and stations are numbers, since a city's week of taps is tens of millions of rows.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError, logger, note
from stsepr_mesa.data.cleaning import either_side, microseconds
from stsepr_mesa.data.columns import check_keys, plain
from stsepr_mesa.data.coordinates import has_shapes, is_off_the_globe, read_positions
from stsepr_mesa.data.layout import Layout
from stsepr_mesa.data.records import COLUMNS
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.times import is_clock, read_times
from stsepr_mesa.data.values import as_strings
from stsepr_mesa.data.zones import UTC_NAMES, carried_zone, in_zone, named_zone, zone_at
from stsepr_mesa.sources.columns import ROLES, assign_roles, missing
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.sources.stations import read_stations
from stsepr_mesa.sources.trips import as_records, pair, two_rows_each, without_unclosed

_ENTRIES = {"in", "i", "entry", "enter", "entrance", "tapin", "checkin", "on", "tapon", "board", "boarding"}
_EXITS = {"out", "o", "exit", "leave", "tapout", "checkout", "off", "tapoff", "alight", "alighting"}


def read_events(source: Source, settings: SourceSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trajectory table, indexed by the source's rows, and the stations."""
    check_keys("columns", settings.columns, ROLES)
    table = read_table(source, [*COLUMNS, "place"], chosen=settings.columns, encoding=settings.encoding)
    if table.frame.empty:
        raise table.nothing_left("records")
    roles = assign_roles(table)
    if "uid" not in roles:
        raise missing(table, "uid", "people, cards or vehicles")
    are_trips = settings.kind != "cellular" and not {"destination", "end_lat", "end_datetime"}.isdisjoint(
        roles
    )
    person, people = table.ids(roles["uid"]).factorize(sort=True)
    rows = pd.DataFrame({"person": person.astype(np.int32), "time": _times(table, settings)})
    stations, *ends = _places(table, settings, are_trips, rows["time"])
    rows["station"] = ends[0]
    zone = carried_zone(table.frame[roles["datetime"]]) if "datetime" in roles else None
    if are_trips:
        rows["end_station"], rows["end_time"] = ends[1], _end_times(table, settings, rows["time"])
    elif "direction" in roles and settings.kind != "cellular":
        rows["entry"] = _is_entry(table, settings.entry_value)
    layout = _layout(table, rows, settings)
    table.frame = pd.DataFrame()  # frees the text

    rows = _cleaned(table, rows, people)
    if rows["time"].dt.tz is not None and (zone is None or zone.key in UTC_NAMES):
        sample = rows.iloc[:: max(len(rows) // 1000, 1)]
        where = stations.iloc[sample["station"]].assign(datetime=sample["time"].array)
        zone = None if settings.timezone else zone_at(where, table.name)
    if zone := zone or (named_zone(settings.timezone) if settings.timezone else None):
        rows = in_zone(rows, zone)
    if are_trips:  # only now, since a start that the clocks skipped has moved an hour on
        rows = table.leave_out(rows, rows["end_time"] < rows["time"], "ending before the start")
        if rows.empty:
            raise table.nothing_left("records")
        rows = without_unclosed(table, rows, settings)
    rows = _in_order(table, rows)
    if "entry" in rows:
        rows = pair(table, rows, settings.max_trip)
    table.report()
    if "end_station" in rows:
        rows = two_rows_each(rows, table.name)
    elif settings.kind != "cellular":
        note(
            f"{table.name} has neither a destination nor a direction column, so each record is a visit, "
            "and a trip runs from one record to the next."
        )
    else:
        rows, stations = _one_tower_a_mast(rows, stations, table.name)
    records = as_records(rows, people, stations)
    records.index.name = "row" if len(table.parts.paths) < 2 else None  # else they count on through the files
    records.attrs = {"columns": dict(roles), "layout": layout.to_json()}
    return records, stations


def _layout(table: Table, rows: pd.DataFrame, settings: SourceSettings) -> Layout:
    unused = {"station"} & table.chosen.keys() if "origin" in table.chosen else set()
    if "end_station" not in rows:
        unused |= {"destination", "end_datetime", "end_date", "end_lat", "end_lng"}
    roles = {role: name for role, name in table.chosen.items() if role not in unused}
    if "entry" not in rows:
        roles.pop("direction", None)
    if settings.stations is None and "lat" not in roles and has_shapes(table):
        roles["geometry"] = table.frame.active_geometry_name
    layout = Layout.of(table, roles, rows, settings.day_first)
    layout.needs_stations = settings.stations is not None
    if "entry" in rows and (sides := [rows["entry"] == side for side in (1, 0)])[1].any():
        entry, exit = (table.text(roles["direction"])[side.idxmax()] for side in sides)
        layout.directions = entry, exit
    return layout


def _times(table: Table, settings: SourceSettings) -> pd.Series:
    columns = [table.chosen[role] for role in ("datetime", "time", "date") if role in table.chosen]
    clock = next((column for column in columns if is_clock(table, column)), None)
    date = next((column for column in columns if not is_clock(table, column)), None)
    if date is None:
        raise missing(table, "datetime", "dates and times")
    return read_times(table, date, clock, settings.day_first)


def _end_times(table: Table, settings: SourceSettings, starts: pd.Series) -> pd.Series:
    column = table.chosen.get("end_datetime")
    if column is None:
        note(f"{table.name} has no end_datetime column, so each trip ends at the time that it starts.")
        return starts
    date = table.chosen.get("end_date") or table.chosen.get("date")
    if date and is_clock(table, column):
        ends = read_times(table, date, column, settings.day_first)
    else:
        ends = read_times(table, column, day_first=settings.day_first)
    if (ends.dt.tz is None) != (starts.dt.tz is None):
        raise InputError(f"{table.name}: only one of {column!r} and the start times has a time zone.")
    if is_clock(table, column) and "end_date" not in table.chosen:  # the trip may pass midnight
        return ends.mask(ends < starts, ends + pd.Timedelta(days=1))
    return ends


def _places(
    table: Table, settings: SourceSettings, are_trips: bool, times: pd.Series
) -> tuple[pd.DataFrame, *tuple[np.ndarray, ...]]:
    """The stations, then each row's station (or its two) by number: -1 where it is unknown."""
    roles = table.chosen
    columns = {"origin": roles.get("origin") or roles.get("station")}
    columns = (
        columns | {"destination": roles.get("destination")} if are_trips else {"station": columns["origin"]}
    )
    if settings.stations is not None:
        stations = read_stations(settings)
        if absent := [role for role, column in columns.items() if column is None]:
            raise missing(table, absent[0], f"{absent[0]} ids")
        ids = [table.ids(str(column)) for column in columns.values()]
    else:
        stations, ids = _stations_in_rows(table, list(columns.values()), times)
    numbers = []
    for names in ids:
        codes, distinct = names.factorize()
        number = stations.index.get_indexer(distinct).astype(np.int32)[codes]
        unknown = (number < 0) & (names != "").to_numpy()
        if unknown.mean() > 0.5 and settings.stations is not None:
            row = names.index[unknown.argmax()]
            raise table.error(
                row,
                f"most stations, such as {names[row]!r}, are not among the station table's ids, such as "
                f"{stations.index[0]!r}. If its ids are in another column, name it in station_columns.",
            )
        numbers.append(number)
    return stations, *numbers


def _stations_in_rows(
    table: Table, columns: list[str | None], times: pd.Series
) -> tuple[pd.DataFrame, list[pd.Series]]:
    """Without a station table, a station lies where it was first seen. Without ids, each position is one."""
    ids, seen = [], []
    for column, prefix in zip(columns, ("", "end_"), strict=False):
        chosen = {
            axis: table.chosen[prefix + axis] for axis in ("lat", "lng") if prefix + axis in table.chosen
        }
        if len(chosen) < 2 and (prefix or not has_shapes(table)):
            raise InputError(
                f"{table.name} does not say where its stations are. {table.describe_columns()} Give a table "
                f"of them in the stations setting, or name {prefix}lat and {prefix}lng in columns."
            )
        places = read_positions(replace(table, chosen=chosen))
        if column is None:
            names = (as_strings(places["lat"]) + " " + as_strings(places["lng"])).fillna("")
        else:
            names = table.ids(column)
        placed = places.notna().all(axis=1) & ~is_off_the_globe(places) & places.any(axis=1) & (names != "")
        ids.append(names)
        seen.append(places.assign(tile=names, time=times)[placed])
    first = pd.concat(seen).groupby(["tile", "lat", "lng"], as_index=False)["time"].min()
    stations = first.sort_values("time", kind="stable").drop_duplicates("tile").set_index("tile")
    if len(stations) < len(first):
        moved = first["tile"][first["tile"].duplicated()]
        note(f"{table.name}: {moved.nunique():,} ids have several positions; each keeps its earliest.")
        logger.warning("One id with several positions is %r.", moved.iloc[0])
    return stations[["lat", "lng"]].sort_index(), ids


def _is_entry(table: Table, entry_value: str | None) -> pd.Series:
    """1 for an entry, 0 for an exit, and -1 where the cell is empty."""
    column = table.chosen["direction"]
    codes, values = table.ids(column).factorize()
    words = [plain(value) or value for value in values]
    used = set(words) - {""}
    entries = _ENTRIES if entry_value is None else {plain(entry_value) or entry_value}
    understood = used <= _ENTRIES | _EXITS if entry_value is None else len(used - entries) == 1
    if not understood or not used & entries:
        shown = ", ".join(repr(value) for value in values[:6])
        raise InputError(
            f"{table.name}: column {column!r} holds {shown}. It should hold one value for an entry and one "
            "for an exit; give the first in the entry_value setting."
        )
    flags = np.array([word in entries if word else -1 for word in words], dtype=np.int8)
    return pd.Series(flags[codes], table.frame.index)


def _cleaned(table: Table, rows: pd.DataFrame, people: pd.Index) -> pd.DataFrame:
    rows = table.leave_out(rows, (people == "")[rows["person"]], "with a missing id")
    rows = table.leave_out(
        rows, rows.filter(like="time").isna().any(axis=1), "with a missing or unreadable time"
    )
    unplaced = (rows.filter(like="station") < 0).any(axis=1)
    rows = table.leave_out(rows, unplaced, "at a station that is missing or has no known position")
    if "entry" in rows:
        rows = table.leave_out(rows, rows["entry"] < 0, "with a missing direction")
    if rows.empty:
        raise table.nothing_left("records")
    return rows


def _in_order(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """By person and time, without repeats. At one instant an exit comes before an entry, as in a transfer."""
    ties = [name for name in ("entry", "end_time", "station", "end_station") if name in rows]
    order = np.lexsort((microseconds(rows["time"]), rows["person"]))
    rows = rows.take(order)
    same = (np.diff(microseconds(rows["time"])) == 0) & (np.diff(rows["person"]) == 0)
    tied = np.flatnonzero(either_side(same))
    if not len(tied):
        return rows
    settled = rows.iloc[tied].set_axis(tied).sort_values(["person", "time", *ties], kind="stable")
    order, repeats = np.arange(len(rows)), np.zeros(len(rows), dtype=bool)
    order[tied], repeats[tied] = settled.index, settled.duplicated()
    return table.leave_out(rows.take(order), repeats, "repeating an earlier row")


def _one_tower_a_mast(
    rows: pd.DataFrame, cells: pd.DataFrame, name: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A phone that switches between the sectors of one mast has not moved."""
    towers = cells.drop_duplicates()
    if len(towers) < len(cells):
        note(f"{name}: {len(cells):,} cells stand at {len(towers):,} positions, each taken as one tower.")
    tower = cells.groupby(["lat", "lng"], sort=False).ngroup().to_numpy()
    return rows.assign(station=tower[rows["station"]]), towers
