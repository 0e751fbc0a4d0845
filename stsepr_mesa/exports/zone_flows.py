"""`--what zone_flows`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.exports._zones import BetweenZones
from stsepr_mesa.exports.base import TableExport, straight_lines

ELSEWHERE = "(outside)"


class ZoneFlows(BetweenZones, TableExport):
    """The trips of a mean day between zones, by hours, purposes and mode."""

    name = "zone_flows"

    def parts(self) -> Iterator[pd.DataFrame]:
        ids = self.places.ids.append(pd.Index([ELSEWHERE]))
        for table in self.counts(f"In zone_flows that end is {ELSEWHERE}."):
            table = table.assign(**{end: ids.take(table[end]) for end in ("origin", "destination")})
            band, trips = table.pop("band").to_numpy(), table.pop("trips").to_numpy()
            yield self.per_day(band, table, trips)

    def shapes(self, part: pd.DataFrame) -> np.ndarray:
        ends = np.column_stack([self.places.ids.get_indexer(part[end]) for end in ("origin", "destination")])
        lines = straight_lines(np.column_stack([self.places.lng, self.places.lat])[ends])
        lines[(ends < 0).any(axis=1)] = shapely.LineString()
        return lines
