"""`--what routes`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.analysis.movement import trip_parts
from stsepr_mesa.exports.base import OnRoads, TableExport
from stsepr_mesa.roads.routes import routes

_PART_ROUTES = 50_000  # a line holds hundreds of points


class Routes(OnRoads, TableExport):
    """The fastest path of each trip by car."""

    name = "routes"

    def parts(self) -> Iterator[pd.DataFrame]:
        for stays in self.run.stays:
            for driven in trip_parts(stays, _PART_ROUTES, self.run.stays.driven(stays)):
                yield routes(self.network, driven, check=False)
