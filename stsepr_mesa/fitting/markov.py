"""Training the Markov diary. Stays are counted whole, so a long silence costs no more than a short one."""

import numpy as np

from stsepr_mesa.fitting.observations import (
    Observations,
    commonest,
    histogram_rows,
    opens_group,
    pair_numbers,
)
from stsepr_mesa.messages import InputError
from stsepr_mesa.timing.clock import HOUR
from stsepr_mesa.timing.markov import Transitions


def fit_transitions(seen: Observations) -> Transitions:
    slot, ones = seen.time // HOUR, np.ones(len(seen.time))
    home = seen.tile[commonest(seen.person, seen.tile, ones)]
    place = pair_numbers(seen.person, seen.tile)
    slot_number = np.cumsum(opens_group(seen.person, slot))
    # Tiles that tie on the first weight have equally many rows, so the second compares their overall counts.
    rows = commonest(slot_number, seen.tile, ones, np.bincount(place)[place])
    person, slot, tile = seen.person[rows], slot[rows], seen.tile[rows]

    # An empty slot repeats the one before, so a stay lasts until a slot with another tile.
    last_slot = slot[np.roll(opens_group(person), -1)]
    stays = opens_group(person, tile)
    person, begins, at_home = person[stays], slot[stays], (tile == home[person])[stays]
    first = opens_group(person)
    final = np.roll(first, -1)
    length = np.where(final, last_slot[person] + 1, np.roll(begins, -1)) - begins

    # An away stay that reaches the end of the series has no known length.
    entered = ~first & (at_home | ~final)
    steps = histogram_rows(
        ((begins - 1) % 24)[entered],
        np.roll(at_home, 1)[entered].astype(int),
        np.where(at_home, 0, length)[entered],
    )
    remained = _hours_covered(begins[at_home], length[at_home] - 1)
    hours = np.flatnonzero(remained)
    rows = np.vstack([steps, np.column_stack([hours, np.ones_like(hours), 0 * hours, remained[hours]])])
    if not len(rows):
        raise InputError(
            "A diary cannot be learnt from these records: nobody is seen at home twice, or coming home, "
            'in different hours. Give more records a person, or borrow a diary with timing_from = "nyc".'
        )
    return Transitions(*rows.astype(np.int64).T)


def _hours_covered(begins: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """How often each hour of the day occurs in spans of slots."""
    days, rest = np.divmod(lengths, 24)
    edges = np.bincount(begins % 24, minlength=48) - np.bincount(begins % 24 + rest, minlength=48)
    return days.sum() + np.cumsum(edges).reshape(2, 24).sum(axis=0)
