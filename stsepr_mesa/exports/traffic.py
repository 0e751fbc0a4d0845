"""`--what traffic`."""

from collections.abc import Iterator
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from stsepr_mesa.analysis.movement import tile_ends
from stsepr_mesa.core.sorter import Sorter
from stsepr_mesa.data.stays import PART_ROWS, count_rows
from stsepr_mesa.exports._days import MeanDay
from stsepr_mesa.exports.base import OnRoads, TableExport
from stsepr_mesa.roads.routes import loads_by_group


@dataclass
class Traffic(OnRoads, MeanDay, TableExport):
    """The car trips of a mean day on each road segment, by the hour in which they leave."""

    name = "traffic"

    def parts(self) -> Iterator[pd.DataFrame]:
        everyone, by_origin, segments = self.run.stays, Sorter(self.run.scratch), self.network.labelled()
        for stays, rows, band in self.trips():
            driven = everyone.driven(stays)[rows]
            origin, destination = stays.tile[rows[driven] - 1], stays.tile[rows[driven]]
            by_origin.add(origin, {"band": band[driven], "origin": origin, "destination": destination})
        loads, far, total = np.zeros((len(self.bands), len(segments)), np.int64), 0, 0
        for part in by_origin.parts(PART_ROWS):
            (band, origin, destination), trips = count_rows(*part.values())
            near = self.near_roads(origin, destination)
            flows = pd.DataFrame(tile_ends(everyone.outline, origin, destination)).assign(trips=trips)
            loads += loads_by_group(self.network, flows[near], band[near], len(self.bands))
            far, total = far + trips[~near].sum(), total + trips.sum()
        self.note_far_trips(far, total)
        for number in np.flatnonzero(loads.any(axis=1)).tolist() or [0]:
            used = segments[loads[number] > 0]
            table = self.per_day(np.full(len(used), number), used, loads[number, used.index])
            yield gpd.GeoDataFrame(table.drop(columns="geometry"), geometry=used.geometry)
