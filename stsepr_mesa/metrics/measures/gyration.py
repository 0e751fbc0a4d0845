"""Radius of gyration."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.metrics import loops
from stsepr_mesa.metrics.kinds import (
    KM,
    Distribution,
    Individual,
    ranges,
)
from stsepr_mesa.metrics.tracks import as_stays, over_people


def radius_of_gyration(table: pd.DataFrame | Stays, *, time_weighted: bool = False) -> pd.Series:
    """Each person's root mean square distance from their centre of mass, in kilometres (eq. 7).

    Time-weighted, a record counts for the length of its stay; if none of a person's stays has a length,
    their records count equally.
    """
    stays = as_stays(table)
    weights, radius = np.empty(0), np.empty(len(stays.people))
    if time_weighted:
        hours = (stays.end - stays.start) / (HOUR * MICROS)
        weights = np.where(np.bincount(stays.person, hours)[stays.person] > 0, hours, 1.0)
    over_people(stays, loops.radii, stays.bounds, stays.lat, stays.lng, weights, radius)
    return pd.Series(radius, stays.people, name="radius_of_gyration")


class RadiusOfGyration(Distribution, Individual):
    """Of the whole period in reports, and of each day in verification."""

    name, title, unit = "radius_of_gyration", "Radius of gyration", "km"
    meaning = "How far a person's records typically lie from their centre."
    typical, ratio = "median", "synthetic people range {} as far"
    cumulative = True
    edges, labels = KM, ranges(KM, 2)
    of_people = staticmethod(radius_of_gyration)
