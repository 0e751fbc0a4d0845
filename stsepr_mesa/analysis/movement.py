"""Trips between tiles, and their sums as origin-destination flows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.analysis.stays import Stays, Trajectories
from stsepr_mesa.core.messages import InputError


def trips(trajectories: Trajectories) -> pd.DataFrame:
    """A row for each move from one tile to another, with its `departure` and `arrival`."""
    stays = Stays.read(trajectories)
    return pd.concat(trip_parts(stays, len(stays)), ignore_index=True)


def trip_parts(stays: Stays, size: int) -> Iterator[pd.DataFrame]:
    arrivals = _arrivals(stays)
    for rows in np.split(arrivals, range(size, len(arrivals), size)):
        left, reached = stays[rows - 1], stays[rows]
        columns = {
            "uid": stays.uids(left.person),
            "departure": stays.times(left.end),
            "arrival": stays.times(reached.start),
        }
        yield pd.DataFrame(columns | _ends(stays, left.tile, reached.tile))


def flows(trajectories: Trajectories, per: str | None = None) -> pd.DataFrame:
    """The `trips` from `origin` to `destination`: in all, or per local "hour" or "day" of leaving."""
    if per not in (None, "hour", "day"):
        raise InputError(f'per = {per!r}: flows are per "hour", per "day" or, with None, in all.')
    stays = Stays.read(trajectories)
    rows = _arrivals(stays)
    keys = pd.DataFrame({"origin": stays.tile[rows - 1], "destination": stays.tile[rows]})
    if per:
        starts = stays.hours()
        labels = stays.times(starts) if per == "hour" else stays.times(starts).date
        period, distinct = pd.factorize(labels)
        keys.insert(0, per, period[np.searchsorted(starts, stays.end[rows - 1], "right") - 1])
    counted = keys.groupby(list(keys)).size().reset_index(name="trips")
    when = {per: distinct[counted[per].to_numpy()]} if per else {}
    ends = _ends(stays, counted["origin"].to_numpy(), counted["destination"].to_numpy())
    table = pd.DataFrame(when | ends)
    table.insert(len(when) + 2, "trips", counted["trips"])
    return table


def _arrivals(stays: Stays) -> np.ndarray:
    return np.flatnonzero(stays.continues & (stays.tile != np.roll(stays.tile, 1)))


def _ends(stays: Stays, origin: np.ndarray, destination: np.ndarray) -> dict[str, Any]:
    ends = {"origin": origin, "destination": destination}
    return {end: stays.tile_ids(tile) for end, tile in ends.items()} | {
        f"{end}_{axis}": stays.tiles[axis].to_numpy()[tile]
        for end, tile in ends.items()
        for axis in ("lat", "lng")
    }
