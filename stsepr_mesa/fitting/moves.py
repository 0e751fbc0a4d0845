"""The statistics that real and simulated people must share once `sts-epr-plus` is fitted."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.fitting.observations import Observations, commonest, opens_group, pair_numbers
from stsepr_mesa.movement.plus import RINGS, WAIT_CLASSES, WAITS, rings_between

_MOST_NIGHTS = 3  # a weekend's; a longer silence says no more about where someone slept


def find_homes(seen: Observations) -> np.ndarray:
    """Each person's tile with most records at night, or else where they were last seen before most nights.

    Someone who is seen only on arriving, at 09:00 and 17:00, has no record at night.
    """
    nights = np.diff((seen.time - 3 * HOUR) // DAY, append=0)
    nights = np.where(np.roll(opens_group(seen.person), -1), 1, np.minimum(nights, _MOST_NIGHTS))
    at_night = (seen.hour >= 19) | (seen.hour < 7)
    return seen.tile[commonest(seen.person, seen.tile, at_night, nights, np.ones(len(nights)))]


def first_visits(seen: Observations, home: np.ndarray) -> np.ndarray:
    """The records at a place that is new to the person. Home is never new."""
    return opens_group(np.maximum.accumulate(pair_numbers(seen.person, seen.tile))) & (
        seen.tile != home[seen.person]
    )


class MoveStatistics(NamedTuple):
    near: np.ndarray  # explorations, by class of wait and ring from the place before
    back: np.ndarray  # returns, likewise
    ranges: np.ndarray  # explorations, by the person's range and ring from home
    explored: np.ndarray  # explorations, by tile
    familiarity: float  # over returns, the mean log of the person's earlier records at that place
    friendships: int  # between people who both have records; the next is a mean over these
    similarity: float

    @classmethod
    def of(
        cls,
        seen: Observations,
        home: np.ndarray,
        span: np.ndarray,
        ranges: int,
        edges: np.ndarray,
        tiles: np.ndarray,
    ) -> Self:
        """`home` and `span` are by person, and `tiles` are rows of `TILE`."""
        person, time, tile = seen
        new = first_visits(seen, home)
        moved = ~opens_group(person) & opens_group(tile) & (tile != home[person])
        jump = np.digitize(time - np.roll(time, 1), WAITS) * RINGS + rings_between(
            tiles, np.roll(tile, 1), tile
        )
        outing = span[person[new]] * RINGS + rings_between(tiles, home[person[new]], tile[new])

        earlier = pd.Series(tile).groupby(pair_numbers(person, tile), sort=False).cumcount().to_numpy()

        def table(cells: np.ndarray, rows: int) -> np.ndarray:
            return np.bincount(cells, minlength=rows * RINGS).reshape(rows, RINGS)

        visits = sparse.csr_array((np.ones(len(tile)), (person, tile)), (len(home), len(tiles)))
        norm = np.sqrt((visits * visits).sum(axis=1))
        a, b = edges[(norm[edges] > 0).all(axis=1)].T
        similarity = (visits[a] * visits[b]).sum(axis=1) / (norm[a] * norm[b])
        return cls(
            table(jump[moved & new], WAIT_CLASSES),
            table(jump[moved & ~new], WAIT_CLASSES),
            table(outing, ranges),
            np.bincount(tile[new], minlength=len(tiles)),
            _mean(np.log(earlier[moved & ~new])),
            len(a),
            _mean(np.sqrt(similarity)),  # the root, so that a few couples do not outweigh all other friends
        )


def _mean(values: np.ndarray) -> float:
    return float(values.sum() / max(len(values), 1))
