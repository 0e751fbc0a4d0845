"""The baseline: each twin goes again where its person went on a day of history."""

import numpy as np

from stsepr_mesa.core.jit import standalone
from stsepr_mesa.verify.days import Days


def repeat_history(past: Days, itinerary: Days, tile: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fills in the hops of `tile`. Someone who never hopped in history repeats a stranger's day.

    From the given start, the twin takes a random day's destinations in order. If it has more hops to make,
    it goes on through the person's later days, and then from their first.
    """
    drawn = past.draw_like(itinerary.person[itinerary.starts], past.starts[past.lengths > 1], rng)
    owner = past.person[drawn]
    low, high = np.searchsorted(past.person, owner), np.searchsorted(past.person, owner, side="right")
    return _replay(past.tile, drawn, low, high, tile, itinerary.starts, itinerary.lengths)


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
