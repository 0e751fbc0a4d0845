"""`--what contact_time`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.analysis.copresence import contact_time_parts
from stsepr_mesa.analysis.venues import people_of
from stsepr_mesa.exports.base import TableExport


class ContactTime(TableExport):
    """Each person's exact totals of contact on each tile."""

    name = "contact_time"

    def parts(self) -> Iterator[pd.DataFrame]:
        return contact_time_parts(self.run.stays, people_of(self.run.stays))
