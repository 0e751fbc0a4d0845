"""`--what flows`."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from stsepr_mesa.analysis.movement import flows
from stsepr_mesa.exports.base import TableExport


@dataclass
class Flows(TableExport):
    """The trips between each ordered pair of tiles."""

    name = "flows"
    per: str | None = None

    def parts(self) -> Iterator[pd.DataFrame]:
        yield flows(self.run.stays, self.per)
