"""`--what trips`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.analysis.movement import trip_parts
from stsepr_mesa.data.stays import PART_ROWS
from stsepr_mesa.exports.base import TableExport


class Trips(TableExport):
    """The way from each stay to the next."""

    name = "trips"

    def parts(self) -> Iterator[pd.DataFrame]:
        for stays in self.run.stays:
            yield from trip_parts(stays, PART_ROWS)
