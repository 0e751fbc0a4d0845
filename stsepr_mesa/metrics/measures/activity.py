"""Activity per hour."""

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import (
    Distribution,
    Sample,
)
from stsepr_mesa.metrics.tracks import as_stays


def activity_per_hour(table: pd.DataFrame | Stays) -> pd.Series:
    """The number of records in each hour of the local day (section 4.1)."""
    counts = np.bincount(as_stays(table).hour, minlength=24)
    return pd.Series(counts, pd.RangeIndex(24, name="hour"), name="activity_per_hour")


class ActivityPerHour(Distribution):
    """A histogram round the clock."""

    name, title, unit = "activity_per_hour", "Activity per hour", "hour of the day"
    meaning = "When records are made, on the local clock."
    counted, typical, bin_name, circular = "records", "fullest bin", "{label}", True
    edges = tuple(hour + 0.5 for hour in range(23))
    labels = tuple(f"{hour:02}:00" for hour in range(24))

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample:
        """A value for each record."""
        return Sample(self.name, records.hour, (records.person,))
