"""`--what road_loads`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stsepr_mesa.analysis.movement import flow_parts
from stsepr_mesa.exports.base import OnRoads, TableExport
from stsepr_mesa.roads.routes import road_loads


@dataclass
class RoadLoads(OnRoads, TableExport):
    """Every segment, or for each period those in use. A trip counts in the period in which it leaves."""

    name = "road_loads"
    per: str | None = None

    def parts(self) -> Iterator[pd.DataFrame]:
        parts = flow_parts(self.run.stays, self.per)
        if self.per is None:
            total = road_loads(self.network, next(parts), check=False)
            for moves in parts:
                total["trips"] += road_loads(self.network, moves, check=False)["trips"]
            yield total
            return
        written = False
        for moves in parts:
            for some in [some for _, some in moves.groupby(self.per, sort=False)] or [moves]:
                loads = road_loads(self.network, some, check=False).query("trips > 0").reset_index(drop=True)
                loads.insert(0, self.per, some[self.per].array.take(np.zeros(len(loads), int)))
                if len(loads):  # no rows, no types for the columns
                    written = True
                    yield loads
        if not written:
            yield loads
