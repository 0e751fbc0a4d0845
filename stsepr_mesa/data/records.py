"""The one checked table of trajectories, real or synthetic."""

import re
from collections.abc import Mapping
from zoneinfo import ZoneInfo

import pandas as pd

from stsepr_mesa.data.cleaning import in_order, is_repeat, is_spike, microseconds
from stsepr_mesa.data.coordinates import leave_out_unplaced, position_columns, read_positions
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.times import read_times
from stsepr_mesa.data.values import is_number
from stsepr_mesa.data.zones import UTC_NAMES, carried_zone, named_zone, on_local_clock, zone_at
from stsepr_mesa.messages import InputError, note

DEFAULT_MAX_SPEED = 1200.0  # km/h, about the speed of sound
COLUMNS = ("uid", "datetime", "date", "time", "lat", "lng")
_CLOCK_ALONE = r"^\s*\d{1,2}:\d\d"
_ADVICE = 'Name it in the columns setting, such as columns = {{{} = "its name"}}.'


def read_records(
    source: Source,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    max_speed: float | None = DEFAULT_MAX_SPEED,
) -> pd.DataFrame:
    """Clean records with `uid`, local `datetime`, `lat` and `lng`, sorted by those columns.

    `leaving_datetime`, `tile` and `action` are kept where the source has them. `columns` maps our names
    to the source's. Isolated fixes that need more than `max_speed` km/h are left out, unless it is None.
    `attrs["columns"]` maps our names to those of the columns that were used.
    """
    zone = named_zone(timezone) if timezone else None
    if unknown := sorted(set(columns or ()) - set(COLUMNS)):
        raise InputError(f"columns has the key {unknown[0]!r}; its keys can be {', '.join(COLUMNS)}.")
    if max_speed is not None and not max_speed > 0:
        raise InputError(f"max_speed must be above 0 km/h, not {max_speed}.")
    table = read_table(source, COLUMNS, chosen=columns, headerless=_public_format, encoding=encoding)
    if table.frame.empty:
        raise table.nothing_left("records")

    records = _typed_columns(table, day_first)
    day, clock = _time_columns(table)
    used = {"uid": table.require("uid"), **({"date": day, "time": clock} if clock else {"datetime": day})}
    used |= position_columns(table)
    records = table.leave_out(records, records["uid"] == "", "with a missing id")
    records = table.leave_out(records, records["datetime"].isna(), "with a missing or unreadable time")
    records = leave_out_unplaced(table, records)
    if records.empty:
        raise table.nothing_left("records")
    records = in_order(records)
    records = table.leave_out(records, is_repeat(records), "repeating an earlier row")
    if max_speed is not None and "action" not in records:
        reason = f"reached at an impossible speed, above {max_speed:g} km/h"
        records = table.leave_out(records, is_spike(records, max_speed), reason)
    table.report()
    if len(records) > 1 and not (microseconds(records["datetime"]) % (86_400 * 10**6)).any():
        note(f"{table.name} has dates without times of day, so every record is taken to be at midnight.")
    zone = _zone(table, records, zone)
    records = (records if zone is None else _in_zone(records, zone)).reset_index(drop=True)
    records.attrs["columns"] = used
    return records


def _public_format(rows: list[list[str]]) -> list[str] | None:
    """Well-known files without a header, told apart by where their times and coordinates stand."""
    kinds = "".join(
        "t" if re.search(r"\d:\d\d", cell) else "n" if is_number(cell) else "-" for cell in rows[0] if cell
    )
    if re.fullmatch(r"ntnn[n-]", kinds):  # Gowalla, Brightkite
        return ["uid", "datetime", "lat", "lng", "venue"]
    if re.fullmatch(r"n[n-]{2}-nnnt", kinds):  # Foursquare TSMC2014
        return ["uid", "venue", "category id", "category", "lat", "lng", "offset", "datetime"]
    return None


def _typed_columns(table: Table, day_first: bool | None) -> pd.DataFrame:
    uid = table.ids(table.require("uid", _ADVICE.format("uid")))
    times = read_times(table, *_time_columns(table), day_first=day_first)
    records = pd.DataFrame({"uid": uid, "datetime": times})
    records[["lat", "lng"]] = read_positions(table, _ADVICE.format('lat = "its name", lng'))
    if column := table.find("leaving_datetime"):
        leaving = read_times(table, column, day_first=day_first)
        if leaving.isna().all():
            leaving = times.where(leaving.notna())
        elif (leaving.dt.tz is None) != (times.dt.tz is None):
            raise InputError(f"{table.name}: only one of {column!r} and the arrival times has a time zone.")
        records["leaving_datetime"] = leaving
    for name in ("tile", "action"):
        if column := table.find(name):
            cells = table.frame[column]
            records[name] = table.text(column) if cells.dtype in ("str", object) else cells
    return records


def _time_columns(table: Table) -> tuple[str, str | None]:
    """The column with the date, and the one with the time of day if that stands apart."""

    def shows(column: str | None, pattern: str) -> bool:
        return column is not None and table.frame[column].head(100).astype("str").str.contains(pattern).any()

    whole, date, time = (table.find(name) for name in ("datetime", "date", "time"))
    if "datetime" in table.chosen:
        date = None
    elif not {"date", "time"}.isdisjoint(table.chosen) and (date or not shows(time, _CLOCK_ALONE)):
        whole = None
    if date and shows(whole, _CLOCK_ALONE):
        return date, whole
    if shows(time, _CLOCK_ALONE) and (day := whole or date):
        return day, None if shows(day, r"[1-9]\d?:\d\d|\d{9}") else time
    return whole or time or date or table.require("datetime", _ADVICE.format("datetime")), None


def _zone(table: Table, records: pd.DataFrame, given: ZoneInfo | None) -> ZoneInfo | None:
    own = carried_zone(table.frame[_time_columns(table)[0]])
    # UTC says when something happened, not where. Only a simulation has it for a local clock.
    if own is not None and (own.key not in UTC_NAMES or ("action" in records and given is None)):
        if given is not None and given.key != own.key:
            note(f"{table.name} carries the time zone {own}, which is used in place of {given}.")
        return own
    if given is None and records["datetime"].dt.tz is not None:
        return zone_at(records, table.name)
    return given


def _in_zone(records: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    times = records["datetime"]
    columns = records.columns.intersection(["datetime", "leaving_datetime"])
    local = records.assign(**{column: on_local_clock(records[column], zone) for column in columns})
    # A time that the clocks skipped has moved an hour on, perhaps past the next record.
    moved = times.dt.tz is None and (local["datetime"].dt.tz_localize(None) != times).any()
    return in_order(local) if moved else local
