"""`--what daily_network`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.analysis.networks import network_parts
from stsepr_mesa.exports.contacts import Contacts


class DailyNetwork(Contacts):
    """Who meets whom on each day, where, and for how long."""

    name = "daily_network"

    def parts(self) -> Iterator[pd.DataFrame]:
        return network_parts(self.run.stays, self.people, self.crowd, self.seed)
