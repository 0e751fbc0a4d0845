"""The one way in: any file or frame becomes a `Table` whose rows keep their numbers for messages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from stsepr_mesa.core.messages import InputError, note, shorten
from stsepr_mesa.data import files
from stsepr_mesa.data.columns import USUAL_NAMES, plain, spellings
from stsepr_mesa.data.delimited import Dialect
from stsepr_mesa.data.headers import Headerless, read_header
from stsepr_mesa.data.parts import Parts, list_parts, short_names, stacked
from stsepr_mesa.data.values import as_ids, as_numbers, as_text, is_missing

# A file, a folder, a pattern, several of those, or a DataFrame, which a GeoDataFrame is too.
Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame
BY_FILE = "file"  # as the chosen `uid`, where no column has that name: each file is a person

_BAD_CELLS, _BAD_SHARE = 3, 0.05


def are_few(bad: int, cells: int) -> bool:
    """Whether so many unreadable cells are a few bad rows, rather than a misread column."""
    return bad <= max(_BAD_CELLS, _BAD_SHARE * cells)


@dataclass
class Table:
    """A source's cells, with the user's choice of columns and a count of the rows left out."""

    name: str
    frame: pd.DataFrame
    chosen: Mapping[str, str] = field(default_factory=dict)
    left_out: dict[str, tuple[int, int]] = field(default_factory=dict)  # reason: (rows, first row)
    is_block: bool = False
    has_header: bool = True
    parts: Parts = field(default_factory=Parts)
    is_known_format: bool = False  # one without a header, whose columns we have named
    dialect: Dialect | None = None  # of a text file

    def find(self, ours: str) -> str | None:
        """The column that the user chose for one of our names, or else the one with a usual name."""
        wanted = self.chosen.get(ours)
        if wanted is None:
            return next(self.find_all(USUAL_NAMES[ours]), None)
        exact = [name for name in self.frame.columns if name == wanted]
        if found := self._one_of(exact) if exact else next(self.find_all([plain(wanted)]), None):
            return found
        raise InputError(f"{self.name} has no column {wanted!r}. {self.describe_columns()}")

    def find_all(self, usual: Sequence[str]) -> Iterator[str]:
        """The columns with one of the usual names, in the order of those, unless chosen for another use."""
        free = [(name, spellings(name)) for name in self.frame.columns if name not in self.chosen.values()]
        for word in usual:
            if found := [name for name, spelled in free if word in spelled]:
                yield self._one_of(found)

    def _one_of(self, found: list[str]) -> str:
        if len(found) > 1 and (found.count(found[0]) > 1 or self._differ(found)):
            raise InputError(f"{self.name} has more than one column called {found[0]!r}. Keep one.")
        return found[0]

    def _differ(self, names: list[str]) -> bool:
        return not all(self.frame[name].equals(self.frame[names[0]]) for name in names)

    def require(self, ours: str, advice: str = "") -> str:
        """As `find`, but a missing column is an error, which ends with the `advice`."""
        found = self.find(ours)
        if found is None:
            raise InputError(
                f"{self.name} has no {ours!r} column. {self.describe_columns()} {advice}".strip()
            )
        return found

    def describe_columns(self) -> str:
        """A sentence for errors, which shows the user what was read."""
        if not self.has_header and len(self.frame):
            cells = ", ".join(f"{name} = {cell[:40]!r}" for name, cell in self.frame.iloc[0, :30].items())
            return f"It has no header, so its columns are named by their positions: {cells}."
        names = [repr(name[:40]) for name in self.frame.columns[:30] if name]
        return f"Its columns are {', '.join(names)}." if names else "It is empty."

    def example(self, *ours: str) -> str:
        """The setting that names these columns."""
        values = ['"its name"' if self.has_header else "POSITION" for _ in ours]
        return f"columns = {{{', '.join(map(' = '.join, zip(ours, values, strict=True)))}}}"

    def text(self, column: str) -> pd.Series:
        """A column as stripped text, empty where a cell is."""
        return as_text(self.frame[column])

    def ids(self, column: str) -> pd.Series:
        """A column as ids that match between files. Ids that a spreadsheet rounded are refused."""
        ids = self.text(column)
        rounded = ids[ids.str.contains("E+", regex=False)].str.fullmatch(r"\d([.,]\d+)?E\+\d+")
        if rounded.any():
            row = rounded.idxmax()
            raise self.error(row, f"a spreadsheet has rounded the id {ids[row]!r}. Export the ids as text.")
        return as_ids(ids)

    def numbers(self, column: str) -> pd.Series:
        """A column as floats, NaN where a cell is empty or one of a few unreadable ones."""
        numbers = as_numbers(self.frame[column])
        self.check_readable(self.frame[column], numbers, "a number")
        return numbers

    def check_readable(self, cells: pd.Series, values: pd.Series, kind: str) -> None:
        """Refuse a column of which more than a few filled `cells` gave no `values`."""
        unread = cells[values.isna()]
        bad = unread[~is_missing(unread)]
        nothing_read = len(unread) == len(cells) and not self.is_block
        if len(bad) and (nothing_read or not are_few(len(bad), len(cells))):
            raise self.error(
                bad.index[0], f"{str(bad.iloc[0])[:60]!r} in column {cells.name!r} is not {kind}."
            )

    def error(self, row: int, problem: str) -> InputError:
        """The error for a row, naming its file and its number there."""
        name, number = self.parts.locate(row) if len(self.parts.paths) > 1 else (self.name, row)
        return InputError(f"{name}, row {number}: {problem}")

    def row_name(self, row: int) -> str:
        """A row as its user finds it: `row 7`, or `row 7 of b.csv` where the table has several files."""
        if len(self.parts.paths) < 2:
            return f"row {row}"
        path, number = self.parts.locate(row)
        return f"row {number} of {path}"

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
        """The error for a table without usable rows, with the reasons for which rows were left out."""
        others = f", only rows {' or '.join(self.left_out)}" if self.left_out else ""
        return InputError(f"{self.name} has no {things}{others}.")

    def report(self) -> None:
        """Note, for each reason, how many rows were left out and where the first is."""
        for reason, (count, first) in self.left_out.items():
            rows = "1 row" if count == 1 else f"{count:,} rows"
            if len(self.parts.paths) > 1:  # where each file is a person, its name is an id
                shorten(f" (first at {self.row_name(first)})", "")
            note(f"{self.name}: left out {rows} {reason} (first at {self.row_name(first)}).")


def source_name(source: Source) -> str:
    """What messages call a source."""
    if isinstance(source, pd.DataFrame):
        return "The table"
    if isinstance(source, str | Path):
        return str(source)
    names = [*map(str, source)]
    name = " + ".join(names) if len(names) < 4 else f"{names[0]} + {len(names) - 1:,} more"
    if len(names) > 1:  # where each file is a person, its name is an id
        shorten(name, "the files")
    return name


def read_table(
    source: Source,
    names: Sequence[str],
    *,
    chosen: Mapping[str, str | int] | None = None,
    headerless: Headerless | None = None,
    encoding: str | None = None,
) -> Table:
    """`names` are the columns that the caller will look for, and `chosen` is what the user calls them."""
    tables = [
        *read_blocks(source, names, chosen=chosen, headerless=headerless, encoding=encoding, stream=False)
    ]
    return replace(tables[0], frame=stacked([table.frame for table in tables]))


def read_blocks(
    source: Source,
    names: Sequence[str],
    *,
    chosen: Mapping[str, str | int] | None = None,
    headerless: Headerless | None = None,
    encoding: str | None = None,
    stream: bool = True,
) -> Iterator[Table]:
    """Text and Parquet in bounded blocks, which share one count of rows left out. The rest comes whole."""
    named = {ours: str(theirs) for ours, theirs in (chosen or {}).items()}
    if isinstance(source, pd.DataFrame):
        yield _with_positions(Table(source_name(source), _numbered(source), named))
        return
    paths = source if isinstance(source, list | tuple) else [source]
    if odd := [type(path).__name__ for path in paths if not isinstance(path, str | Path)]:
        raise InputError(f"Expected a file name or a DataFrame, not a {odd[0]}.")
    with files.reading(source_name(source)):
        listed = list_parts(source)
    name = str(next(iter(listed))) if len(listed) == 1 else source_name(source)
    whole = Table(name, pd.DataFrame(), named, is_block=stream)
    first: tuple[Path, Table] | None = None
    rows = 0
    for (path, partitions), person in zip(listed.items(), short_names([*listed]), strict=True):
        constants = partitions | ({BY_FILE: person} if named.get("uid") == BY_FILE else {})
        whole.parts.paths.append(path)
        whole.parts.rows_before.append(rows)
        with files.reading(str(path)):
            for table, last_row in _file_blocks(whole, path, names, headerless, encoding):
                rows = last_row
                if table.frame.empty and len(listed) > 1:
                    continue
                for key in [key for key in constants if key not in table.frame.columns]:
                    table.frame[key] = constants[key]
                first = first or (path, replace(_with_positions(table), frame=table.frame.head(0)))
                if path != first[0]:
                    _match_columns(_with_positions(table), path, *first, names)
                table.chosen = first[1].chosen
                yield table
    if first is None:
        yield whole


def _file_blocks(
    whole: Table, path: Path, names: Sequence[str], headerless: Headerless | None, encoding: str | None
) -> Iterator[tuple[Table, int]]:
    """The blocks of one file, each with the number of its last row."""
    rows = before = whole.parts.rows_before[-1]
    if path.suffix.lower() == ".plt":
        track = files.read_plt(path, encoding)
        track.index += before
        yield replace(whole, frame=track), max(track.index, default=before)
        return
    if files.has_named_columns(path):
        for frame in files.read_named(path, stream=whole.is_block):
            yield replace(whole, frame=_numbered(frame, rows)), rows + len(frame)
            rows += len(frame)
        return
    header = None
    for grid in files.read_grids(path, stream=whole.is_block, encoding=encoding):
        grid.index += before
        dialect = grid.attrs.pop("dialect", None)
        header, start = (header, 0) if header else read_header(grid, names, whole.chosen, headerless)
        table = replace(whole, frame=grid.iloc[start:].fillna(""), has_header=header.is_written)
        table.is_known_format, table.dialect = header.is_known, dialect
        _name_columns(table, header.names)
        yield table, before + len(grid) if grid.empty else grid.index[-1]


def _with_positions(table: Table) -> Table:
    """A chosen number that is no column's name counts the columns from 1."""
    names = [*table.frame.columns]
    chosen = dict(table.chosen)
    for ours, theirs in chosen.items():
        if theirs.isdecimal() and theirs not in names and 0 < int(theirs) <= len(names):
            place = int(theirs) - 1
            if not names[place] or names.count(names[place]) > 1:
                names[place] = theirs
                table.frame.columns = names
            chosen[ours] = names[place]
    table.chosen = chosen
    return table


def _match_columns(table: Table, path: Path, first_path: Path, first: Table, names: Sequence[str]) -> None:
    """Call a later file's columns as the first file does. They may differ in columns of no known use."""
    theirs, ours = table.frame.columns, first.frame.columns
    if theirs.equals(ours):
        return
    spelled = {plain(name): name for name in ours}
    renamed = {name: spelled[plain(name)] for name in theirs if name not in ours and plain(name) in spelled}
    table.frame, table.chosen = table.frame.rename(columns=renamed), first.chosen
    usual = {
        role: (replace(first, chosen={}).find(role), replace(table, chosen={}).find(role)) for role in names
    }
    if all(usual.get("datetime", [None])):  # a date or a time of day beside it is not used
        usual = {role: found for role, found in usual.items() if role not in ("date", "time")}
    for own, other in usual.values():
        if own and other and own not in table.frame.columns and other not in ours:
            table.frame = table.frame.rename(columns={other: own})
    shared = set(ours).intersection(table.frame.columns)
    needed = {*first.chosen.values(), *(own for own, _ in usual.values() if own)}
    needed &= set(ours)
    if (
        not needed <= shared
        or any(other and not own for own, other in usual.values())
        or len(shared) * 2 <= max(len(set(ours)), len(set(theirs)))
        or not (table.has_header and ours.is_unique and table.frame.columns.is_unique)
    ):
        raise InputError(
            f"{first_path} and {path} are not parts of one table: the first has the columns "
            f"{', '.join(ours[:30])[:300]}, and the second {', '.join(theirs[:30])[:300]}. "
            "Name the files to read, or give a pattern such as 'folder/*.csv'."
        )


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
