"""Trips between stays, and their sums as origin-destination flows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.core.sorter import Sorter
from stsepr_mesa.data.stay_parts import StayParts
from stsepr_mesa.data.stays import PART_ROWS, Stays, Trajectories, count_rows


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
    return pd.concat(flow_parts(StayParts.read(trajectories), per), ignore_index=True)


def flow_parts(everyone: StayParts, per: str | None) -> Iterator[pd.DataFrame]:
    """The rows of `flows`, some whole periods at a time, or without those some whole origins."""
    outline, sorter = everyone.outline, Sorter(everyone.scratch)
    starts = outline.full_hours()
    period, labels = pd.factorize(outline.times(starts) if per == "hour" else outline.times(starts).date)
    for stays in everyone:
        rows = np.flatnonzero(stays.ends_trip)
        columns = {"origin": stays.tile[rows - 1], "destination": stays.tile[rows]}
        if per:
            left = np.searchsorted(starts, stays.end[rows - 1], "right") - 1
            columns = {per: period[left].astype(np.int32)} | columns
        sorter.add(columns[per or "origin"], columns | {"driven": everyone.driven(stays)[rows]})
    for part in sorter.parts(PART_ROWS):
        (*keys, driven), counts = count_rows(*part.values())
        first = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
        *periods, origin, destination = (key[first] for key in keys)
        when = {per: labels[periods[0]]} if per else {}
        table = pd.DataFrame(when | tile_ends(outline, origin, destination))
        table.insert(len(when) + 2, "trips", np.add.reduceat(counts, first))
        if everyone.has_modes:
            table["car_trips"] = np.add.reduceat(counts * driven, first)
        yield table


def tile_ends(stays: Stays, origin: np.ndarray, destination: np.ndarray) -> dict[str, Any]:
    """The columns of ids and coordinates for pairs of tiles, given by number."""
    ends = {"origin": origin, "destination": destination}
    return {end: stays.tiles.index.take(tile) for end, tile in ends.items()} | {
        f"{end}_{axis}": stays.tiles[axis].to_numpy()[tile]
        for end, tile in ends.items()
        for axis in ("lat", "lng")
    }
