"""Records per person."""

import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import (
    DOUBLINGS,
    Distribution,
    whole_ranges,
)
from stsepr_mesa.metrics.tracks import as_stays


def records_per_person(table: pd.DataFrame | Stays) -> pd.Series:
    """Each person's number of records (the paper's check-ins per user)."""
    stays = as_stays(table)
    return pd.Series(stays.counts, stays.people, name="records_per_person")


class RecordsPerPerson(Distribution):
    """It grows with the length of the period."""

    name, title, unit = "records_per_person", "Records per person", "records"
    meaning = "The number of records that a person makes in the whole period."
    ratio = "synthetic people make {} as many records"
    cumulative = True
    edges, labels = DOUBLINGS, whole_ranges(DOUBLINGS)
    of_people = staticmethod(records_per_person)
