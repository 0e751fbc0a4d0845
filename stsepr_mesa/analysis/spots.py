"""A point within its tile for each stay, for uses that would suffer if everyone were at the centre."""

import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.draws import branch, person_keys, uniforms
from stsepr_mesa.data.stays import Stays

_TRIES = 200  # enough unless a tile fills under a fiftieth of its bounding box


def has_purpose(stays: Stays, *purposes: str) -> np.ndarray:
    """Which stays are for one of these. None is, if purposes are unknown."""
    if "purpose" not in stays.labels:
        return np.zeros(len(stays), bool)
    return stays.labels["purpose"].isin(purposes)


def spots(stays: Stays, shapes: np.ndarray, household: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes drawn evenly over the tiles' `shapes`. A tile that is a point stays one.

    A person always has the same spot for one purpose on one tile, and the members of a `household` (a number
    for each person) share their home. So a part of the stays gets the same spots as it does in the whole.
    """
    owner = np.where(has_purpose(stays, "home"), household[stays.person], stays.person)
    keys = branch(person_keys(0, "spots", owner), stays.tile)
    if "purpose" in stays.labels:
        keys = branch(keys, stays.labels["purpose"].codes.astype(np.int64) + 1)
    used, tile = np.unique(stays.tile, return_inverse=True)
    shapes = shapes[used]
    shapely.prepare(shapes)
    west, south, east, north = shapely.bounds(shapes).T
    lng, lat = shapely.get_coordinates(shapely.point_on_surface(shapes))[tile].T
    left = np.flatnonzero((shapely.area(shapes) > 0)[tile])
    for attempt in range(_TRIES):
        on = tile[left]
        x = west[on] + (east[on] - west[on]) * uniforms(keys[left], 2 * attempt)
        y = south[on] + (north[on] - south[on]) * uniforms(keys[left], 2 * attempt + 1)
        inside = shapely.contains_xy(shapes[on], x, y)
        lng[left[inside]], lat[left[inside]], left = x[inside], y[inside], left[~inside]
    return lat, lng - 360 * np.round(lng / 360)  # a tile may lie astride the 180th meridian


def household_numbers(people: pd.DataFrame) -> np.ndarray:
    """A number for each row's household. Someone with none lives alone."""
    alone = np.arange(len(people))
    if "household" not in people:
        return alone
    number = people["household"].factorize()[0]
    return np.where(number < 0, len(people) + alone, number)
