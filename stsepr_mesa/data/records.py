"""The one checked table of trajectories, real or synthetic."""

import re
from collections.abc import Mapping
from zoneinfo import ZoneInfo

import pandas as pd

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.cleaning import in_order, is_repeat, is_spike, microseconds
from stsepr_mesa.data.columns import check_keys
from stsepr_mesa.data.coordinates import leave_out_unplaced, position_columns, read_positions
from stsepr_mesa.data.headers import fits_layout
from stsepr_mesa.data.layout import Layout
from stsepr_mesa.data.own_output import is_own_output
from stsepr_mesa.data.persons import read_persons
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.times import is_clock, read_times, shows
from stsepr_mesa.data.values import is_number
from stsepr_mesa.data.zones import UTC_NAMES, carried_zone, in_zone, named_zone, zone_at

DEFAULT_MAX_SPEED = 1200.0  # km/h, about the speed of sound
COLUMNS = ("uid", "datetime", "date", "time", "lat", "lng")
_SOUND_STAYS = 0.95  # the share of leaving times that must not come before their arrival


def read_records(
    source: Source,
    *,
    timezone: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    max_speed: float | None = DEFAULT_MAX_SPEED,
    numbered: bool = False,
) -> pd.DataFrame:
    """Clean records with `uid`, local `datetime`, `lat` and `lng`, sorted by those columns.

    A run's own output keeps its `tile` and `action`, and any table of stays its `leaving_datetime`.
    `columns` maps our names to the source's, or to positions from 1.
    Isolated fixes that need more than `max_speed` km/h are left out, unless it is None.
    `attrs["columns"]` maps our names to those of the columns that were used.
    `attrs["layout"]` says how they were written; see `layout.py`.
    With `numbered`, the records of a single file keep its row numbers, in an index called `row`.

    - A title above the header, empty rows, decimal commas, extra columns and the order of the rows make no
      difference. `data/columns.py` lists the names that are recognised.
    - Folders are searched at every depth, and in one that holds Parquet only that is read. Hidden files,
      names that start with `_` and READMEs are passed over. A folder named like `date=2023-05-01` gives
      its rows that column. Files that hold different tables are refused.
    - A column whose values never recur, such as a row number called `id`, is not taken for the person.
      One in which every id is written like `7.0` or `12,345` loses that formatting.
    - Times lie in the years 1900 to 2199, and are kept to the microsecond. Unix times start in 1973.
    - A local time that a clock change repeats or skips is read on the clock as it ran before the change.
    - A spreadsheet's day numbers are refused, and so is a column that mixes day-first with month-first
      dates, or times with and without an offset. If only a few times differ in that, they are left out.
    """
    zone = named_zone(timezone) if timezone else None
    check_keys("columns", columns or (), COLUMNS)
    if max_speed is not None and not max_speed > 0:
        raise InputError(f"max_speed must be above 0 km/h, not {max_speed}.")
    table = read_table(source, COLUMNS, chosen=columns, headerless=_public_format, encoding=encoding)
    if table.frame.empty:
        raise table.nothing_left("records")

    records, used = _typed_columns(table, day_first)
    ends = {name: table.find(name) for name in ("leaving_datetime", "tile") if name in records}
    layout = Layout.of(table, used | {name: str(column) for name, column in ends.items()}, records, day_first)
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
    if len(records) > 1 and not (microseconds(records["datetime"]) % (DAY * 10**6)).any():
        note(f"{table.name} has dates without times of day, so every record is taken to be at midnight.")
    zone = _zone(table, records, zone)
    records = records if zone is None else _ordered_in_zone(records, zone)
    numbered = numbered and len(table.parts.paths) < 2
    records = records.rename_axis("row") if numbered else records.reset_index(drop=True)
    records.attrs = {"columns": used, "layout": layout.to_json()}
    return records


def _public_format(rows: list[list[str]]) -> list[str] | None:
    """Well-known files without a header, told apart by where their times and coordinates stand."""

    def kinds(row: list[str]) -> str:
        return "".join(
            "t" if re.search(r"\d:\d\d", cell) else "n" if is_number(cell) else "-" for cell in row if cell
        )

    if fits_layout(rows, lambda row: bool(re.fullmatch(r"ntnn[n-]", kinds(row)))):  # Gowalla, Brightkite
        return ["uid", "datetime", "lat", "lng", "venue"]
    if fits_layout(rows, lambda row: bool(re.fullmatch(r"n[n-]{2}-nnnt", kinds(row)))):  # Foursquare TSMC2014
        return ["uid", "venue", "category id", "category", "lat", "lng", "offset", "datetime"]
    return None


def _advice(table: Table, *ours: str) -> str:
    if not table.has_header:
        example = table.example("uid", "datetime", "lat", "lng")
        return f"Give them in the columns setting: {example}, without uid if each file is one person."
    return f"Name it in the columns setting, such as {table.example(*ours)}."


def _typed_columns(table: Table, day_first: bool | None) -> tuple[pd.DataFrame, dict[str, str]]:
    """The records, and the columns that they were read from."""
    day, clock = _time_columns(table)
    used = {"date": day, "time": clock} if clock else {"datetime": day}
    used |= position_columns(table, _advice(table, "lat", "lng"))
    times = read_times(table, day, clock, day_first)
    records = read_positions(table)
    records.insert(0, "datetime", times)
    is_own = is_own_output(table, times)
    if is_own and (column := table.find("uid")):  # in which people who never moved do not recur
        uid = table.ids(column)
    else:
        uid, column = read_persons(table, records, [*used.values()])
    records.insert(0, "uid", uid)
    if (leaving := _leaving_times(table, times, day_first, is_own=is_own)) is not None:
        records["leaving_datetime"] = leaving
    for name in ("tile", "action"):
        if is_own and (own := table.find(name)):
            cells = table.frame[own]
            records[name] = table.text(own) if cells.dtype in ("str", object) else cells
    return records, ({"uid": column} if column else {}) | used


def _leaving_times(
    table: Table, times: pd.Series, day_first: bool | None, *, is_own: bool
) -> pd.Series | None:
    """The ends of stays. A user's column of that name which holds something else is like any extra one."""
    try:
        column = table.find("leaving_datetime")
        if column is None:
            return None
        leaving = read_times(table, column, day_first=day_first)
        if leaving.isna().all():
            return times.where(leaving.notna()) if is_own else None
        if (leaving.dt.tz is None) != (times.dt.tz is None):
            raise InputError(f"{table.name}: only one of {column!r} and the arrival times has a time zone.")
        if not is_own and (leaving >= times)[leaving.notna() & times.notna()].mean() < _SOUND_STAYS:
            raise InputError(f"{table.name}: the times in {column!r} come before the arrivals.")
    except InputError as error:
        if is_own:
            raise
        note(f"The leaving times are not used. {error}")
        return None
    return leaving


def _time_columns(table: Table) -> tuple[str, str | None]:
    """The column with the date, and the one with the time of day if that stands apart."""
    whole, date, time = (table.find(name) for name in ("datetime", "date", "time"))
    if "datetime" in table.chosen:
        date = None
    elif not {"date", "time"}.isdisjoint(table.chosen) and (date or not is_clock(table, time)):
        whole = None
    if date and is_clock(table, whole):
        return date, whole
    if is_clock(table, time) and (day := whole or date):
        return day, None if shows(table, day, r"[1-9]\d?:\d\d|\d{9}") else time
    return whole or time or date or table.require("datetime", _advice(table, "datetime")), None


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


def _ordered_in_zone(records: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    times, local = records["datetime"], in_zone(records, zone)
    # A time that the clocks skipped has moved an hour on, perhaps past the next record.
    moved = times.dt.tz is None and (local["datetime"].dt.tz_localize(None) != times).any()
    return in_order(local) if moved else local
