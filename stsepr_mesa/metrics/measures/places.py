"""The number of different tiles that a person goes to."""

import numpy as np

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import (
    Effect,
    Individual,
)
from stsepr_mesa.metrics.tracks import over_shares


def _places(stays: Stays) -> np.ndarray:
    return np.concatenate(over_shares(stays, lambda person, *_: np.bincount(person - person[:1])))


class DistinctLocations(Individual):
    """Among a day's start and its arrivals."""

    name, title = "distinct_locations", "Distinct locations"
    of_people = staticmethod(_places)


class Places(Effect):
    """In a day, or in a whole period."""

    name, title, per = "places", "Places", "different tiles a person"
    of_people = staticmethod(_places)
