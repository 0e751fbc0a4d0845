"""`--what flows`."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from stsepr_mesa.analysis.movement import flow_parts
from stsepr_mesa.exports.base import TableExport


@dataclass
class Flows(TableExport):
    """The trips between each ordered pair of tiles."""

    name = "flows"
    per: str | None = None

    def parts(self) -> Iterator[pd.DataFrame]:
        return flow_parts(self.run.stays, self.per)
