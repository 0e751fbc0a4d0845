"""Visits to locations: how they are spread in reports, and where they fall in verification."""

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays, count_rows
from stsepr_mesa.metrics.kinds import (
    DOUBLINGS,
    Collective,
    Distribution,
    Sample,
    whole_ranges,
)
from stsepr_mesa.metrics.tracks import as_stays


def visits_per_location(table: pd.DataFrame | Stays) -> pd.Series:
    """The number of records at each visited location (section 4.1)."""
    return as_stays(table).visits.rename("visits_per_location")


class VisitsPerLocation(Distribution):
    """A histogram of tiles, which ignores which tile is which."""

    name, title, unit = "visits_per_location", "Visits per location", "visits"
    meaning = "The number of records on each visited tile."
    counted, ratio = "visited tiles", "a visited tile gets {} as many synthetic visits"
    cumulative = crowded = True
    edges, labels = DOUBLINGS, whole_ranges(DOUBLINGS)

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample:
        """A value for each visited tile."""
        return Sample(self.name, records.visits.to_numpy(), ())


class VisitCounts(Collective):
    """Arrivals at a location."""

    name, title = "visit_counts", "Visit counts"
    of_places = staticmethod(visits_per_location)


class UserCounts(Collective):
    """Distinct people who arrive at a location."""

    name, title = "user_counts", "User counts"

    def of_places(self, hops: Stays) -> pd.Series:
        """A person counts once a day."""
        (_, place), _ = count_rows(hops.person, hops.tile)
        visitors = pd.Series(np.bincount(place))
        return visitors[visitors > 0]
