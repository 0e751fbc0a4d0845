"""CSV files that a spreadsheet can open safely, and that read back whole."""

import re
from pathlib import Path

import pandas as pd

from stsepr_mesa.data.output.workspace import writing

# Apostrophes that are there already count too, so that a reader can always take one away.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """UTF-8, without the index. Text that a spreadsheet would run as a formula gets an apostrophe first."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.rename(columns=inert)
    for place, dtype in enumerate(safe.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(place, safe.iloc[:, place].map(inert))
    with writing(path):
        safe.to_csv(path, index=False, lineterminator="\n")
