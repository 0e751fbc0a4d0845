"""Figures of each person, from 0 to 1, of which an adversary's portraits are made."""

from typing import Any

import numpy as np

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.data.stays import Stays


def shares_by_person(records: Stays, values: Any, rows: Any = True, usual: float = 0) -> np.ndarray:
    """Each person's mean over some rows, as if they had one more row with the `usual` value."""
    rows = np.broadcast_to(rows, len(records))
    total, count = (np.bincount(records.person, each, len(records.people)) for each in (values * rows, rows))
    return (total + usual) / (count + 1)


def regularity(records: Stays, turns: np.ndarray, rows: Any = True) -> np.ndarray:
    """The length of each person's mean of some points on the unit circle."""
    return np.hypot(*(shares_by_person(records, part, rows) for part in (turns.real, turns.imag)))


def day_turns(records: Stays) -> np.ndarray:
    """Each record's time of day, as a point on the unit circle."""
    return np.exp(2j * np.pi * np.arange(DAY // 60) * 60 / DAY)[records.seconds % DAY // 60]


def size_of(counts: np.ndarray) -> np.ndarray:
    """The first feature of a portrait."""
    return np.minimum(np.log2(counts) / 12, 1)
