"""The one way in: any file or frame becomes a `Table` whose rows keep their numbers for messages."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from stsepr_mesa.data import files
from stsepr_mesa.data.columns import HEAD_ROWS, USUAL_NAMES, find_header, first_full_row, plain, spellings
from stsepr_mesa.data.values import as_numbers, as_text, is_missing
from stsepr_mesa.messages import InputError, note

Source: TypeAlias = str | Path | pd.DataFrame  # a GeoDataFrame is a DataFrame
# Given a file's first rows, the names of its columns if it is a known format without a header.
Headerless: TypeAlias = Callable[[list[list[str]]], Sequence[str] | None]

# More unreadable cells than both of these are a misread column, not a few bad rows.
_BAD_CELLS, _BAD_SHARE = 3, 0.05


@dataclass
class Table:
    name: str
    frame: pd.DataFrame
    chosen: Mapping[str, str] = field(default_factory=dict)
    left_out: dict[str, tuple[int, int]] = field(default_factory=dict)  # reason: (rows, first row)
    is_block: bool = False

    def find(self, ours: str) -> str | None:
        """The column that the user chose for one of our names, or else the one with a usual name."""
        wanted = self.chosen.get(ours)
        free = [name for name in self.frame.columns if name not in self.chosen.values()]
        for usual in USUAL_NAMES[ours] if wanted is None else [plain(wanted)]:
            found = [name for name in self.frame.columns if name == wanted] or [
                name for name in free if usual in spellings(name)
            ]
            if len(found) > 1 and (found.count(found[0]) > 1 or self._differ(found)):
                raise InputError(f"{self.name} has more than one column called {found[0]!r}. Keep one.")
            if found:
                return found[0]
        if wanted is not None:
            raise InputError(f"{self.name} has no column {wanted!r}. {self.describe_columns()}")
        return None

    def _differ(self, names: list[str]) -> bool:
        return not all(self.frame[name].equals(self.frame[names[0]]) for name in names)

    def require(self, ours: str, advice: str = "") -> str:
        found = self.find(ours)
        if found is None:
            raise InputError(
                f"{self.name} has no {ours!r} column. {self.describe_columns()} {advice}".strip()
            )
        return found

    def describe_columns(self) -> str:
        names = [repr(name[:40]) for name in self.frame.columns[:30] if name]
        return f"Its columns are {', '.join(names)}." if names else "It is empty."

    def text(self, column: str) -> pd.Series:
        return as_text(self.frame[column])

    def ids(self, column: str) -> pd.Series:
        ids = self.text(column)
        rounded = ids[ids.str.contains("E+", regex=False)].str.fullmatch(r"\d([.,]\d+)?E\+\d+")
        if rounded.any():
            row = rounded.idxmax()
            raise self.error(row, f"a spreadsheet has rounded the id {ids[row]!r}. Export the ids as text.")
        if not (in_ascii := ids.str.isascii()).all():  # macOS writes é as two characters, Windows as one
            codes, accented = ids[~in_ascii].factorize()
            ids[~in_ascii] = accented.str.normalize("NFC").take(codes)
        # One missing id makes pandas write every 7 as 7.0.
        if all(some.str.fullmatch(r"(-?\d+\.0)?").all() for some in (ids.head(10), ids)):
            return ids.str.removesuffix(".0")
        return ids

    def numbers(self, column: str) -> pd.Series:
        numbers = as_numbers(self.frame[column])
        self.check_readable(self.frame[column], numbers, "a number")
        return numbers

    def check_readable(self, cells: pd.Series, values: pd.Series, kind: str) -> None:
        unread = cells[values.isna()]
        bad = unread[~is_missing(unread)]
        nothing_read = len(unread) == len(cells) and not self.is_block
        if len(bad) > (0 if nothing_read else max(_BAD_CELLS, _BAD_SHARE * len(cells))):
            raise self.error(
                bad.index[0], f"{str(bad.iloc[0])[:60]!r} in column {cells.name!r} is not {kind}."
            )

    def error(self, row: object, problem: str) -> InputError:
        return InputError(f"{self.name}, row {row}: {problem}")

    def leave_out(self, rows: pd.DataFrame, unwanted: pd.Series | np.ndarray, reason: str) -> pd.DataFrame:
        """The other rows. `report` tells of those left out."""
        mask = np.asarray(unwanted)
        if not mask.any():
            return rows
        numbers = rows.index[mask]
        count, first = self.left_out.get(reason, (0, numbers.min()))
        self.left_out[reason] = (count + len(numbers), min(first, numbers.min()))
        return rows[~mask]

    def one_row_each(self, rows: pd.DataFrame, key: str, what: str, conflict: str) -> pd.DataFrame:
        """Without rows that lack an id or repeat another. An id with two different rows is a `conflict`."""
        rows = self.leave_out(rows, rows[key] == "", "with a missing id")
        rows = self.leave_out(rows, rows.duplicated(), "repeating an earlier row")
        if rows.empty:
            raise self.nothing_left(what)
        again = rows[key].duplicated()
        if again.any():
            raise self.error(again.idxmax(), conflict.format(rows[key][again.idxmax()]))
        return rows

    def nothing_left(self, things: str) -> InputError:
        others = f", only rows {' or '.join(self.left_out)}" if self.left_out else ""
        return InputError(f"{self.name} has no {things}{others}.")

    def report(self) -> None:
        for reason, (count, first) in self.left_out.items():
            rows = "1 row" if count == 1 else f"{count:,} rows"
            note(f"{self.name}: left out {rows} {reason} (first at row {first}).")


def read_table(
    source: Source,
    names: Sequence[str],
    *,
    chosen: Mapping[str, str] | None = None,
    headerless: Headerless | None = None,
    encoding: str | None = None,
) -> Table:
    """`names` are the columns that the caller will look for, and `chosen` is what the user calls them."""
    (table,) = read_blocks(
        source, names, chosen=chosen, headerless=headerless, encoding=encoding, stream=False
    )
    return table


def read_blocks(
    source: Source,
    names: Sequence[str],
    *,
    chosen: Mapping[str, str] | None = None,
    headerless: Headerless | None = None,
    encoding: str | None = None,
    stream: bool = True,
) -> Iterator[Table]:
    """Text and Parquet in bounded blocks, which share one count of rows left out. The rest comes whole."""
    chosen = chosen or {}
    if isinstance(source, pd.DataFrame):
        yield Table("The table", _numbered(source), chosen)
        return
    if not isinstance(source, str | Path):
        raise InputError(f"Expected a file name or a DataFrame, not a {type(source).__name__}.")
    path = files.existing(source)
    left_out: dict[str, tuple[int, int]] = {}
    with files.reading(str(path)):
        if files.has_named_columns(path):
            rows = 0
            for frame in files.read_named(path, stream=stream):
                yield Table(str(path), _numbered(frame, rows), chosen, left_out, stream)
                rows += len(frame)
            return
        known = {usual for name in names for usual in USUAL_NAMES[name]} | set(map(plain, chosen.values()))
        header = None
        for grid in files.read_grids(path, stream=stream, encoding=encoding):
            start = 0
            if header is None:
                header, start = _header(grid, known, headerless)
            table = Table(str(path), grid.iloc[start:].fillna(""), chosen, left_out, stream)
            _name_columns(table, header)
            yield table


def _numbered(frame: pd.DataFrame, rows_before: int = 0) -> pd.DataFrame:
    """A view with rows counted from 1, in which a named index is a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "M":  # these lack much of `.dt`
            frame.isetitem(place, pa.array(frame.iloc[:, place]).to_pandas(date_as_object=False).array)
    return frame.set_axis([*map(str, frame.columns)], axis="columns").set_axis(
        pd.RangeIndex(len(frame)) + rows_before + 1
    )


def _header(grid: pd.DataFrame, known: set[str], headerless: Headerless | None) -> tuple[list[str], int]:
    """The names of the columns, and how many rows come before the data."""
    cells = grid.head(HEAD_ROWS).to_numpy().tolist()
    head = [[cell.strip() for cell in row if isinstance(cell, str)] for row in cells]
    row = find_header(head, known)
    if row is None:
        row = first_full_row(head)
        rows = [cells for cells in head[row:] if any(cells)]
        if not rows:
            return [], len(head)
        if headerless and (names := headerless(rows)):
            return [*names, *[""] * (mode(map(len, rows)) - len(names))], row
    # R numbers its rows, and writes no cell above the numbers.
    body = [cells for cells in head[row + 1 :] if any(cells)]
    if body and all(cells[0] == str(n) and any(cells[len(head[row]) :]) for n, cells in enumerate(body, 1)):
        return ["", *head[row]], row + 1
    return head[row], row + 1


def _name_columns(table: Table, header: list[str]) -> None:
    grid = table.frame
    filled = {column: (cells.str.strip() != "").to_numpy(dtype=bool) for column, cells in grid.items()}
    nothing = np.zeros(len(grid), dtype=bool)
    surplus = np.any([nothing, *(filled[column] for column in grid.columns[len(header) :])], axis=0)
    wanted = np.any([nothing, *filled.values()], axis=0)
    if not wanted.all():
        grid, surplus = grid[wanted], surplus[wanted]
    # An unquoted delimiter has shifted such a row's cells, so none of them can be trusted.
    if surplus.sum() * 2 > len(grid):
        raise table.error(
            grid.index[surplus][0],
            f"there are more cells than the {len(header)} in the header. "
            "Name every column, and quote cells that contain the delimiter.",
        )
    grid = table.leave_out(grid, surplus, "with more cells than the table has columns")
    table.frame = grid.reindex(columns=range(len(header)), fill_value="").set_axis(header, axis="columns")
