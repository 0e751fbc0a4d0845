"""The baseline: each twin goes again where its person went on a day of history."""

import numpy as np

from stsepr_mesa.core.jit import standalone
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.verify.days import draw_like, owners


def repeat_history(past: Stays, itinerary: Stays, tile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fills in the hops of `tile`. Someone who never hopped in history repeats a stranger's day.

    From the given start, the twin takes a random day's destinations in order. If it has more hops to make,
    it goes on through the person's later days, and then from their first.
    """
    drawn = past.bounds[draw_like(past, owners(itinerary), np.flatnonzero(past.counts > 1), rng)]
    owner = past.extra["owner"]
    low, high = np.searchsorted(owner, owner[drawn]), np.searchsorted(owner, owner[drawn], side="right")
    return _replay(past.tile, drawn, low, high, tile, itinerary.bounds[:-1], itinerary.counts)


@standalone
def _replay(
    past: np.ndarray,
    drawn: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    tile: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    for day, start in enumerate(starts):
        at = drawn[day]
        for row in range(start + 1, start + lengths[day]):
            for _ in range(high[day] - low[day]):  # a hop changes location, if history has another
                at = at + 1 if at + 1 < high[day] else low[day]
                if past[at] != tile[row - 1]:
                    break
            tile[row] = past[at]
    return tile
