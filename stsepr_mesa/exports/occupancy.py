"""`--what occupancy`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stsepr_mesa.analysis.presence import occupancy_parts
from stsepr_mesa.exports.base import TableExport


class Occupancy(TableExport):
    """Who is on each tile in each hour."""

    name = "occupancy"

    def parts(self) -> Iterator[pd.DataFrame]:
        return occupancy_parts(self.run.stays)

    @classmethod
    def takes(cls, option: str, value: object) -> bool:
        return (option, value) == ("per", "hour")  # which it is anyway

    def shapes(self, part: pd.DataFrame) -> np.ndarray:
        return self.run.tiles.geometry.to_numpy()[self.run.tile_rows(part["tile"])]
