"""A user's own columns of the people table."""

import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.values import as_numbers, is_missing


def read_attributes(source: Source, encoding: str | None = None) -> pd.DataFrame:
    """A row a person, with `uid` if the table has ids. Names become lower case, with `_` between words."""
    table = read_table(source, ["uid"], encoding=encoding)
    if not table.has_header:
        raise InputError(f"{table.name} needs a first row that names its columns, such as uid,age.")
    uid = table.find("uid")
    # pandas and R write their row numbers first, under no name.
    own = [name for name in table.frame.columns if name and name != uid]
    names = ["_".join(name.lower().split()) for name in own]
    if not names or table.frame.empty:
        raise table.nothing_left("attributes")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{table.name} has more than one column called {repeated[0]!r}. Keep one.")
    people = pd.DataFrame({name: _values(table, column) for name, column in zip(names, own, strict=True)})
    if uid:
        people.insert(0, "uid", table.ids(uid))
        people = table.one_row_each(people, "uid", "attributes", "{!r} already has other attributes.")
    table.report()
    return people.reset_index(drop=True)


def _values(table: Table, column: str) -> pd.Series:
    """Numbers if every cell is one. A code such as 0042 stays text, as does anything else."""
    cells = table.frame[column]
    if cells.dtype.kind != "O":
        return cells
    text, numbers = table.text(column), as_numbers(cells)
    if (numbers.isna() & ~is_missing(cells)).any() or text.str.match(r"0\d").any():
        return text.where(text != "")
    return numbers.astype(int) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers
