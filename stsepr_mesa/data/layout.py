"""How a file of records is laid out: all that it takes to write another like it, and none of its records."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from stsepr_mesa.data.cleaning import microseconds
from stsepr_mesa.data.delimited import Dialect
from stsepr_mesa.data.tables import BY_FILE, Table
from stsepr_mesa.data.time_styles import TimeStyle, style_of
from stsepr_mesa.data.values import as_numbers, as_text

TIMES = ("datetime", "date", "time", "end_datetime", "end_date", "leaving_datetime")
DEGREES = ("lat", "lng", "end_lat", "end_lng")
IDS = ("uid", "station", "origin", "destination", "tile")
_SAMPLE, _MOST_DECIMALS = 1000, 7
_NEARLY_ALL = 0.95


class Column(BaseModel):
    """One with no role is left empty."""

    name: str
    role: str | None = None  # a key of `columns`, or "row", "seconds", "minutes", "offset" or "filler"
    time: TimeStyle | None = None
    digits: int = Field(
        default=0, ge=0
    )  # decimals of a coordinate, or the length of ids that are whole numbers
    is_number: bool = False
    is_typed: bool = False  # as a number, in a format that has types


class Layout(BaseModel):
    """A profile keeps it. A table of records carries it in `attrs["layout"]`, as plain data."""

    columns: list[Column]
    suffix: str = Field(pattern=r"^\.(parquet|(csv|tsv|txt)(\.(gz|bz2|zst))?)$")
    delimiter: str = Field(default=",", min_length=1, max_length=1)
    decimal: Literal[".", ","] = "."
    newline: Literal["\n", "\r\n"] = "\n"
    has_header: bool = True
    by_person: bool = False  # else by time
    newest_first: bool = False
    directions: tuple[str, str] | None = None  # the words for an entry and an exit
    # These come from the settings.
    encoding: str | None = None
    recorded_in: str | None = None
    needs_stations: bool = False  # whether ids of stations stand in for positions
    fix_seconds: int | None = Field(
        default=None, ge=1
    )  # if the rows are GPS fixes, the usual time between two

    @classmethod
    def of(cls, table: Table, roles: Mapping[str, str], rows: pd.DataFrame, day_first: bool | None) -> Self:
        """`rows` have the table's order and index. Their first two columns are the people and the times."""
        sample = table.frame.iloc[np.unique(np.linspace(0, len(table.frame) - 1, _SAMPLE).astype(int))]
        role_of, dialect = {name: role for role, name in roles.items()}, table.dialect or Dialect()
        lasting = (rows["end_time"] - rows["time"]).dt.total_seconds() if "end_time" in rows else None
        columns = [
            _column(cells, role_of.get(str(name)) or _derived(cells, lasting, table), day_first)
            for name, cells in sample.items()
        ]
        for column in columns:
            if column.role in IDS and column.is_number:  # the sample may have missed the longest
                column.digits = int(table.text(column.name).str.len().max())
        is_by_file = (
            roles.get("uid", BY_FILE) == BY_FILE
        )  # all are now in one file, so a header must name them
        columns += [Column(name="uid", role="uid")] * ("uid" not in roles)
        return cls(
            columns=columns,
            suffix=_suffix(table),
            delimiter=dialect.delimiter,
            decimal=","
            if as_text(sample.get(roles.get("lat"), pd.Series())).str.contains(",").any()
            else ".",
            newline=dialect.newline,
            has_header=is_by_file or (table.has_header and not table.is_known_format),
            **_order(rows),
        )

    def to_json(self) -> dict[str, Any]:
        """Plain data, without the defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @classmethod
    def carried_by(cls, records: pd.DataFrame) -> Self | None:
        """That of the file from which some records were read."""
        return cls.model_validate(records.attrs["layout"]) if "layout" in records.attrs else None


def _column(cells: pd.Series, role: str | None, day_first: bool | None) -> Column:
    column = Column(name=str(cells.name), role=role)
    if role in TIMES:
        column.time = style_of(cells, day_first)
        column.role = role if column.time else None
    elif role in DEGREES:
        decimals = as_text(cells).str.replace(r"^[^.,]*[.,]?|\D*$", "", regex=True).str.len().max()
        column.digits = min(int(decimals), _MOST_DECIMALS)
    elif role in (*IDS, "direction", "filler", "offset"):
        column.is_number = bool(as_text(cells).str.fullmatch(r"\d*" if role in IDS else r"[-\d.]*").all())
        column.is_typed = cells.dtype.kind in "iuf"
    return column


def _derived(cells: pd.Series, lasting: pd.Series | None, table: Table) -> str | None:
    """The role of a column that no model reads, if it follows from the others."""
    if table.is_known_format:  # which is known only by what its cells look like
        return "offset" if cells.name == "offset" else "filler"
    if len(cells) < 2 or not (pd.api.types.is_string_dtype(cells.dropna()) or cells.dtype.kind in "iuf"):
        return None
    numbers = as_numbers(cells)
    if lasting is not None:
        for unit, seconds in (("seconds", 1), ("minutes", 60)):
            if ((numbers - lasting[cells.index] / seconds).abs() <= 1).mean() > _NEARLY_ALL:
                return unit
    is_serial = (numbers % 1 == 0).all() and numbers.is_unique and (numbers.diff() > 0).mean() > 0.8
    return "row" if is_serial else None


def _suffix(table: Table) -> str:
    """A table in memory becomes Parquet, and a format that is neither that nor text becomes CSV."""
    suffixes = (
        [suffix.lower() for suffix in table.parts.paths[0].suffixes] if table.parts.paths else [".parquet"]
    )
    packed = suffixes.pop() if suffixes[-1:] in ([".gz"], [".bz2"], [".zst"]) else ""
    if suffixes[-1:] in ([".parquet"], [".pq"], [".geoparquet"]):
        return ".parquet"
    return (suffixes[-1] if suffixes[-1:] in ([".tsv"], [".txt"]) else ".csv") + packed


def _order(rows: pd.DataFrame) -> dict[str, Any]:
    """Rows that are in no order become rows in order of time."""
    rows = rows.iloc[: 1000 * _SAMPLE, :2].dropna()
    person, steps = rows.iloc[:, 0].factorize()[0], np.diff(microseconds(rows.iloc[:, 1]))
    same = np.diff(person) == 0
    by_person = (~same).sum() <= person.max(initial=0) / _NEARLY_ALL and same.any()
    steps = steps[same] if by_person else steps
    return {"by_person": bool(by_person), "newest_first": bool((steps < 0).sum() > 4 * (steps > 0).sum())}
