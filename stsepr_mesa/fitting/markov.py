"""Training the Markov diary. Stays are counted whole, so a long silence costs no more than a short one."""

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import allocating_kernel, jitable
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.fitting.observations import Observations
from stsepr_mesa.schedulers.diary import Transitions


def fit_transitions(seen: Observations) -> Transitions:
    slot, tile = seen.time // HOUR, np.array(seen.tile, np.int64)
    starts = np.searchsorted(seen.person, np.arange(seen.people + 1))
    entries, remained = _count_stays(starts, slot, tile, np.ptp(slot) + 1, int(tile.max()) + 1)
    steps = np.column_stack([*np.nonzero(entries), entries[entries > 0]])
    hours = np.flatnonzero(remained)
    rows = np.vstack([steps, np.column_stack([hours, np.ones_like(hours), 0 * hours, remained[hours]])])
    if not len(rows):
        raise InputError(
            "A diary cannot be learnt from these records: nobody is seen at home twice, or coming home, "
            'in different hours. Give more records a person, or borrow a diary with timing_from = "nyc".'
        )
    return Transitions(*rows.astype(np.int64).T)


@jitable
def _commonest(tiles: np.ndarray, counts: np.ndarray, overall: np.ndarray) -> int:
    """Ties go to the higher `overall`, and then to the first seen. `counts` is scratch, and all 0."""
    best = tiles[0]
    for tile in tiles:
        counts[tile] += 1
    for tile in tiles:
        if counts[tile] > counts[best] or (counts[tile] == counts[best] and overall[tile] > overall[best]):
            best = tile
    for tile in tiles:
        counts[tile] = 0
    return best


@allocating_kernel
def _count_stays(
    starts: np.ndarray, slot: np.ndarray, tile: np.ndarray, longest: int, tiles: int
) -> tuple[np.ndarray, np.ndarray]:
    """Stays entered, by (hour before, from home, length or 0 for home), and hours remained at home."""
    entries, remained = np.zeros((24, 2, longest + 1), np.int64), np.zeros(24, np.int64)
    counts, overall, whole_days = np.zeros(tiles, np.int64), np.zeros(tiles, np.int64), 0
    for person in range(len(starts) - 1):
        row, stop = starts[person], starts[person + 1]
        own = tile[row:stop]
        if not len(own):
            continue
        for place in own:
            overall[place] += 1
        home, previous, here, begins = _commonest(own, counts, overall), -1, -1, 0
        while row <= stop:
            # An empty slot repeats the one before, so a stay lasts until a slot with another tile.
            final, after = row == stop, row + 1
            while after < stop and slot[after] == slot[row]:
                after += 1
            now = slot[stop - 1] + 1 if final else slot[row]
            there = -1 if final else _commonest(tile[row:after], counts, overall)
            if there != here:
                # An away stay that reaches the end of the series has no known length.
                if previous >= 0 and (here == home or not final):
                    entries[
                        (begins - 1) % 24, int(previous == home), 0 if here == home else now - begins
                    ] += 1
                if here == home:
                    days, rest = divmod(now - begins - 1, 24)
                    whole_days += days
                    for hour in range(begins, begins + rest):
                        remained[hour % 24] += 1
                previous, here, begins = here, there, now
            row = after
        for place in own:
            overall[place] = 0
    return entries, remained + whole_days
