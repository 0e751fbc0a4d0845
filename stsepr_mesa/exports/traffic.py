"""`--what traffic`."""

from collections.abc import Iterator
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from stsepr_mesa.analysis.movement import tile_ends
from stsepr_mesa.data.stays import by_car, count_rows
from stsepr_mesa.exports._days import MeanDay
from stsepr_mesa.exports.base import OnRoads, TableExport
from stsepr_mesa.roads.routes import loads_by_group


@dataclass
class Traffic(OnRoads, MeanDay, TableExport):
    """The car trips of a mean day on each road segment, by the hour in which they leave."""

    name = "traffic"

    def parts(self) -> Iterator[pd.DataFrame]:
        stays = self.run.between_trips
        rows, band = self.trips()
        if (driven := by_car(stays.labels.get("mode"))) is not None:
            rows, band = rows[driven[rows]], band[driven[rows]]
        near = self.near_roads(stays, rows)
        rows, band = rows[near], band[near]
        (band, origin, destination), trips = count_rows(band, stays.tile[rows - 1], stays.tile[rows])
        flows = pd.DataFrame(tile_ends(stays, origin, destination)).assign(trips=trips)
        loads = loads_by_group(self.network, flows, band, len(self.bands))
        segments = self.network.labelled()
        for number in np.flatnonzero(loads.any(axis=1)).tolist() or [0]:
            used = segments[loads[number] > 0]
            table = self.per_day(np.full(len(used), number), used, loads[number, used.index])
            yield gpd.GeoDataFrame(table.drop(columns="geometry"), geometry=used.geometry)
