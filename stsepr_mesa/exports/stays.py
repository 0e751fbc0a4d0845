"""`--what stays`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.data.stays import table_parts
from stsepr_mesa.exports.base import TableExport


class StaysTable(TableExport):
    """The run's stays, as they are stored."""

    name = "stays"

    def parts(self) -> Iterator[pd.DataFrame]:
        return table_parts(self.run.folder)
