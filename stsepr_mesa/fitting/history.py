"""Individuals' own history, which the universal model and BuScope replay. It never enters a profile."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.groups import is_first, opens_group, pair_numbers


class History(NamedTuple):
    """Each real person's places and trips."""

    ids: pd.Index  # of the people, by number
    places: pd.DataFrame  # person, tile, visits; each person's in order of first visit
    trips: pd.DataFrame  # person, origin, destination, trips


def hops_in(seen: Stays, records: pd.DataFrame) -> np.ndarray:
    """The records that a trip leads to: those marked in a `hop` column, or else each change within a day."""
    linked = records["hop"].to_numpy(bool) if "hop" in records else ~opens_group(seen.seconds // DAY)
    return linked & seen.arrives


def read_history(seen: Stays, records: pd.DataFrame) -> History:
    """From a table of records, and the same as `Stays`."""
    place = pair_numbers(seen.person, seen.tile)
    first = np.flatnonzero(is_first(place))
    places = {"person": seen.person[first], "tile": seen.tile[first], "visits": np.bincount(place)}

    arrival = np.flatnonzero(hops_in(seen, records))
    trip = pair_numbers(place[arrival - 1], seen.tile[arrival])
    first = arrival[is_first(trip)]
    trips = {"person": seen.person[first], "origin": seen.tile[first - 1], "destination": seen.tile[first]}
    ids = pd.Index(seen.people, dtype=str)
    return History(ids, pd.DataFrame(places), pd.DataFrame(trips | {"trips": np.bincount(trip)}))
