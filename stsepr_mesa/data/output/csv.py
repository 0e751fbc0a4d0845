"""CSV files that a spreadsheet can open safely, and that read back whole."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from stsepr_mesa.data.output.workspace import writing

# Apostrophes that are there already count too, so that a reader can always take one away.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """UTF-8, without the index. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    with writing(path):
        _inert(table).to_csv(path, index=False, lineterminator="\n")


def as_csv(table: pd.DataFrame, **dialect: Any) -> str:
    """The same as text, with options of `DataFrame.to_csv`."""
    return _inert(table).to_csv(index=False, **dialect)


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.rename(columns=inert)
    for place, dtype in enumerate(safe.dtypes):
        cells = safe.iloc[:, place]
        if dtype.kind in "OU" and (dtype != "str" or cells.str.match(_FORMULA.pattern).any()):
            safe.isetitem(place, cells.map(inert))
    return safe
