"""`--what omx`: OpenMatrix, which transport models read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import openmatrix
import pandas as pd
from scipy.sparse import csr_array

from stsepr_mesa.analysis.days import hour_bands
from stsepr_mesa.exports._zones import BetweenZones, are_numbers
from stsepr_mesa.exports.base import FileExport

_BLOCK_CELLS = 65_536  # written at a time, so that no whole matrix is in memory


@dataclass
class OpenMatrix(BetweenZones, FileExport):
    """The trips of a mean day between zones: a matrix for each purpose, mode and band, and their sums."""

    name, file, unit = "omx", "flows.omx", "matrices"
    holds_facts = True

    @cached_property
    def bands(self) -> list[tuple[int, int]]:
        """The whole day by default, as each band adds dozens of matrices."""
        return hour_bands(self.hours or "0-24")

    def write(self, path: Path, facts: dict[str, str]) -> int:
        size = len(self.places)
        block = min(size, max(_BLOCK_CELLS // size, 1))
        with openmatrix.open_file(path, "w", title=facts[self.name], shape=(size, size)) as file:
            file.attrs.update(facts)
            file.create_mapping("zone", _lookup(self.places.ids))
            for number, table in enumerate(self.counts("The matrices leave them out.")):
                table = table[(table["origin"] < size) & (table["destination"] < size)]
                for name, tags, rows in self._matrices(table):
                    if not number:
                        file.create_matrix(name, (size, size), chunks=(block, size), dtype=float, attrs=tags)
                    if len(rows):  # the rest read as 0
                        self._fill(file[name], rows, block)
            return len(file.list_matrices())

    def _fill(self, matrix: Any, rows: pd.DataFrame, block: int) -> None:
        """Write these rows' origins, a block at a time. Other parts have those before and after them."""
        trips = csr_array((rows["trips"], (rows["origin"], rows["destination"])), (len(self.places),) * 2)
        for _, origins in rows["origin"].groupby(rows["origin"] // block):
            some = slice(origins.min(), origins.max() + 1)
            matrix[some] = trips[some].toarray() * self.weight

    def _matrices(self, table: pd.DataFrame) -> Iterator[tuple[str, dict[str, object], pd.DataFrame]]:
        """Each one's name, attributes and rows. Empty ones are there too, as programs may expect them."""
        purposes, modes = (
            ["all", *(table[label].cat.categories if label in table else ())] for label in ("purpose", "mode")
        )
        for band, (first, stop) in enumerate(self.bands):
            in_band = table[table["band"] == band]
            for purpose, mode in product(purposes, modes):
                rows = in_band if purpose == "all" else in_band[in_band["purpose"] == purpose]
                rows = rows if mode == "all" else rows[rows["mode"] == mode]
                tags = {"purpose": purpose, "mode": mode, "from_hour": first, "to_hour": stop}
                yield f"{purpose}_{mode}_{first:02}_{stop:02}", tags, rows


def _lookup(ids: pd.Index) -> np.ndarray:
    """Whole numbers as such, in the 32 bits that most readers want if they fit. Other ids as UTF-8."""
    if not are_numbers(ids):
        return np.array([each.encode() for each in ids])
    numbers = ids.astype(np.int64).to_numpy()
    return numbers.astype(np.int32) if numbers.max() < 2**31 else numbers
