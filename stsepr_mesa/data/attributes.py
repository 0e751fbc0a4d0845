"""A user's own columns of the people table."""

import pandas as pd

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.columns import USUAL_NAMES
from stsepr_mesa.data.layers import ungrouped
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.values import as_numbers, is_missing

_THINGS = ("device", "vehicle", "cab", "taxi", "card")
_GROUPED = "-?[1-9]\\d{0,2}(?:[.,' \u00a0\u202f]\\d{3})+(?:[.,]\\d+)?"


def read_attributes(source: Source, encoding: str | None = None) -> pd.DataFrame:
    """A row a person, with `uid` if the table has ids. Names become lower case, with `_` between words."""
    table = read_table(source, ["uid"], encoding=encoding)
    if not table.has_header:
        raise InputError(f"{table.name} needs a first row that names its columns, such as uid,age.")
    uid = _id_column(table)
    # pandas and R write their row numbers first, under no name.
    own = [name for name in table.frame.columns if name and name != uid]
    names = ["_".join(name.lower().split()) for name in own]
    if not names or table.frame.empty:
        raise table.nothing_left("attributes")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{table.name} has more than one column called {repeated[0]!r}. Keep one.")
    if uid:  # first, so that a row of units or of totals with no id does not turn numbers into text
        rows = pd.DataFrame(
            {"uid": table.ids(uid)} | {place: table.text(name) for place, name in enumerate(own)}
        )
        ids = table.one_row_each(rows, "uid", "attributes", "{!r} already has other attributes.")["uid"]
        table.frame = table.frame.loc[ids.index]
    people = {name: _values(table, column) for name, column in zip(names, own, strict=True)}
    table.report()
    return pd.DataFrame({"uid": ids} | people if uid else people).reset_index(drop=True)


def _id_column(table: Table) -> str | None:
    """A vehicle or a card may stand for a person, but is an attribute if several people have the same."""
    people = table.find_all([name for name in USUAL_NAMES["uid"] if name not in _THINGS])
    things = (name for name in table.find_all(_THINGS) if table.text(name).is_unique)
    return next(people, None) or next(things, None)


def _values(table: Table, column: str) -> pd.Series:
    """Numbers, or true and false, if every cell is such. A code such as 0042 stays text, as does the rest."""
    cells = table.frame[column]
    if not (pd.api.types.is_object_dtype(cells) or isinstance(cells.dtype, pd.StringDtype)):
        return cells
    text, given = table.text(column), ~is_missing(cells)
    truth = text.str.lower().map({"true": True, "false": False})
    if given.any() and truth[given].notna().all():
        return truth.astype(bool if given.all() else "boolean")
    words = given & as_numbers(text).isna() & ~text.str.fullmatch(_GROUPED)
    if 0 < words.sum() < given.sum() / 2:
        note(
            f"{table.name}: the column {column!r} is text, as {table.row_name(words.idxmax())} has no number."
        )
    if words.any() or not given.any() or text.str.match(r"0\d").any():
        return text.where(text != "")
    numbers = as_numbers(ungrouped(table, text.str.removeprefix("-")))
    numbers = numbers.mask(text.str.startswith("-"), -numbers)
    if not (numbers % 1 == 0)[given].all():
        return numbers
    if (numbers.abs() >= 2**53).any():  # a long code, whose last digits a float would lose
        return text.where(given)
    return numbers.astype(int) if given.all() else numbers
