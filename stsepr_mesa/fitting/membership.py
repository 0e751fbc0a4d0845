"""When each person took part in the data. Many join after the records begin, or leave before they end."""

from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.fitting.observations import Observations, opens_group

_LONG_WEEKEND = 4 * DAY
_UNLIKE = 4  # a silence of so many times a person's longest wait is no wait of theirs


class Memberships(NamedTuple):
    """For each person."""

    joins: np.ndarray
    leaves: np.ndarray
    share: np.ndarray  # of the time in which collection worked; 1 for those who took part throughout

    @classmethod
    def of(cls, seen: Observations, spans: np.ndarray) -> Self:
        """People take part throughout, unless their silence at the period's ends is unlike their waits."""
        first = opens_group(seen.person)
        firsts, lasts = np.flatnonzero(first), np.flatnonzero(np.roll(first, -1))
        lengths = np.diff(spans).ravel()
        total, reached = lengths.sum(), np.cumsum(lengths)

        def observed_until(time: np.ndarray) -> np.ndarray:
            return np.interp(time, spans.ravel(), np.column_stack([reached - lengths, reached]).ravel())

        time = observed_until(seen.time)
        longest = np.maximum.reduceat(np.diff(time, prepend=0) * ~first, firsts)
        between = time[lasts] - time[firsts]
        passing = total - between > np.maximum(_UNLIKE * longest, _LONG_WEEKEND)
        # Half a mean wait at each end makes n records take n waits. Memberships are whole days.
        margin = (between / np.maximum(lasts - firsts, 1) / 2).astype(np.int64)
        opening, closing = spans[0, 0], spans[-1, 1]
        joins = np.where(passing, np.maximum((seen.time[firsts] - margin) // DAY * DAY, opening), opening)
        leaves = np.where(
            passing, np.minimum(((seen.time[lasts] + margin) // DAY + 1) * DAY, closing), closing
        )
        share = np.maximum(observed_until(leaves) - observed_until(joins), min(DAY, total)) / total
        return cls(joins, leaves, share)
