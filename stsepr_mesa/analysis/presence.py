"""How many people are on each tile in each hour."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.stay_parts import StayParts
from stsepr_mesa.data.stays import MICROS, Trajectories


def occupancy(trajectories: Trajectories) -> pd.DataFrame:
    """A row for each `tile` and local `hour` with someone there.

    `people` counts who was there at some time in the hour, and `person_hours` the time that they spent.
    """
    return pd.concat(occupancy_parts(StayParts.read(trajectories)), ignore_index=True)


def occupancy_parts(everyone: StayParts) -> Iterator[pd.DataFrame]:
    """The rows of `occupancy`, some whole tiles at a time."""
    hours = everyone.outline.full_hours()
    for stays in everyone.lasting_by(lambda part: part.tile):
        first, stop = np.searchsorted(hours, stays.start, "right") - 1, np.searchsorted(hours, stays.end)
        # Each tile has its own range of cells, a cell an hour.
        offset = stays.tile.astype(np.int64) * len(hours)
        cells = _covered(offset + first, offset + stop)
        tile, hour = np.divmod(cells, len(hours))
        low = np.searchsorted(cells, offset + first)
        high = low + stop - first

        micros = _depth(low, high, len(cells)) * np.diff(hours)[hour]
        np.subtract.at(micros, low, stays.start - hours[first])
        np.subtract.at(micros, high - 1, hours[stop] - stays.end)
        # Someone who comes back within the hour counts once.
        back = stays.continues & (low == np.roll(high, 1) - 1)
        columns = {
            "tile": stays.tiles.index.take(tile),
            "hour": stays.times(hours[hour]),
            "people": _depth(low + back, high, len(cells)),
            "person_hours": micros / (HOUR * MICROS),
        }
        yield pd.DataFrame(columns)


def _covered(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The whole numbers in any of the ranges, without listing each range's own."""
    low, high = np.sort(low), np.sort(high)
    low = np.maximum(low, np.append(0, high)[:-1])
    sizes = high - low
    return np.repeat(high - np.cumsum(sizes), sizes) + np.arange(sizes.sum())


def _depth(low: np.ndarray, high: np.ndarray, cells: int) -> np.ndarray:
    """How many of the ranges hold each cell."""
    return np.cumsum(np.bincount(low, minlength=cells + 1) - np.bincount(high, minlength=cells + 1))[:-1]
