"""`--what routes`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.analysis.movement import trip_parts
from stsepr_mesa.data.stays import by_car
from stsepr_mesa.exports.base import OnRoads, TableExport
from stsepr_mesa.roads.routes import routes

_PART_ROUTES = 50_000  # a line holds hundreds of points


class Routes(OnRoads, TableExport):
    """The fastest path of each trip by car."""

    name = "routes"

    def parts(self) -> Iterator[pd.DataFrame]:
        stays = self.run.stays
        for driven in trip_parts(stays, _PART_ROUTES, by_car(stays.labels.get("mode"))):
            yield routes(self.network, driven, check=False)
