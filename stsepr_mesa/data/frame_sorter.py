"""A `Sorter` for tables that have text and times."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from stsepr_mesa.core.sorter import Sorter


class FrameSorter:
    """Text waits in memory, once for each part that has it, so it should be ids that repeat."""

    def __init__(self, folder: Path | None) -> None:
        self._sorter, self._kinds, self._texts = Sorter(folder), pd.Series(), dict[str, list[pd.Index]]()

    def add(self, key: np.ndarray, table: pd.DataFrame) -> None:
        """Every part has the same columns, with no value missing from those of text."""
        self._kinds, columns = table.dtypes, {}
        for name, column in table.items():
            if column.dtype.kind == "M":
                columns[name] = column.array.asi8
            elif column.dtype.kind in "biuf":
                columns[name] = column.to_numpy()
            else:
                (number, distinct), known = column.factorize(), self._texts.setdefault(name, [])
                columns[name] = number + sum(map(len, known))
                known.append(distinct)
        self._sorter.add(key, columns)

    def parts(self, rows: int) -> Iterator[pd.DataFrame]:
        """Whole keys, and about so many rows, at a time."""
        texts = {name: known[0].append(known[1:]) for name, known in self._texts.items()}
        for part in self._sorter.parts(rows):
            columns = {name: texts[name].take(part[name]) if name in texts else part[name] for name in part}
            yield pd.DataFrame(
                {
                    name: pd.array(columns[name], kind) if kind.kind == "M" else columns[name]
                    for name, kind in self._kinds.items()
                }
            )
