"""`--what trajectories`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.data.stays import TRAJECTORIES, table_parts
from stsepr_mesa.exports.base import TableExport


class TrajectoriesTable(TableExport):
    """The run's records, as they are stored."""

    name = "trajectories"

    def parts(self) -> Iterator[pd.DataFrame]:
        return table_parts(self.run.folder / TRAJECTORIES)
