"""Trips between stays, and their sums as origin-destination flows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import Stays, Trajectories, by_car, count_rows


def trips(trajectories: Trajectories) -> pd.DataFrame:
    """A row for each trip, with its `departure` and `arrival`, and its `purpose` and `mode` if known."""
    stays = Stays.read(trajectories)
    return pd.concat(trip_parts(stays, len(stays)), ignore_index=True)


def trip_parts(stays: Stays, size: int, wanted: np.ndarray | None = None) -> Iterator[pd.DataFrame]:
    """The rows of `trips`, `size` at a time: all, or those that lead to the `wanted` stays."""
    arrivals = np.flatnonzero(stays.ends_trip if wanted is None else stays.ends_trip & wanted)
    for rows in np.split(arrivals, range(size, len(arrivals), size)):
        left, reached = stays.where(rows - 1), stays.where(rows)
        columns = {
            "uid": stays.people.take(left.person),
            "departure": stays.times(left.end),
            "arrival": stays.times(reached.start),
        }
        yield pd.DataFrame(columns | tile_ends(stays, left.tile, reached.tile) | reached.labels)


def flows(trajectories: Trajectories, per: str | None = None) -> pd.DataFrame:
    """The `trips` from `origin` to `destination`: in all, or per local "hour" or "day" of leaving.

    Where modes are known, `car_trips` counts those that were made by car.
    """
    if per not in (None, "hour", "day"):
        raise InputError(f'per = {per!r}: flows are per "hour", per "day" or, with None, in all.')
    stays = Stays.read(trajectories)
    rows = np.flatnonzero(stays.ends_trip)
    keys = [stays.tile[rows - 1], stays.tile[rows]]
    if per:
        starts = stays.full_hours()
        period, labels = pd.factorize(stays.times(starts) if per == "hour" else stays.times(starts).date)
        keys.insert(0, period[np.searchsorted(starts, stays.end[rows - 1], "right") - 1])
    (*periods, origin, destination), counts = count_rows(*keys)
    when = {per: labels[periods[0]]} if per else {}
    table = pd.DataFrame(when | tile_ends(stays, origin, destination))
    table.insert(len(when) + 2, "trips", counts)
    if (driven := by_car(stays.labels.get("mode"))) is not None:
        in_order = driven[rows][np.lexsort(keys[::-1])]  # as the table's rows are
        table["car_trips"] = np.add.reduceat(in_order, firsts(counts), dtype=np.int64)
    return table


def tile_ends(stays: Stays, origin: np.ndarray, destination: np.ndarray) -> dict[str, Any]:
    """The columns of ids and coordinates for pairs of tiles, given by number."""
    ends = {"origin": origin, "destination": destination}
    return {end: stays.tiles.index.take(tile) for end, tile in ends.items()} | {
        f"{end}_{axis}": stays.tiles[axis].to_numpy()[tile]
        for end, tile in ends.items()
        for axis in ("lat", "lng")
    }
