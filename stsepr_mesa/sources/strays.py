"""Dates that cannot belong with the rest: a mistyped year, or a device's clock that was reset."""

import numpy as np

_ERA = 3653  # days. No collection pauses for ten years, but a reset clock says 1970 or 1980.
_STRAY_SHARE, _FEW = 0.05, 3
_WIDE = 7  # times the mean distance between days with records, so at least a week
_THIN = 0.25  # of the usual records a day


def is_stray(day: np.ndarray) -> np.ndarray:
    """Which of these day numbers lie in a small group, far before or after all the others."""
    earliest = day.min()
    counts = np.bincount(day - earliest)
    days = np.flatnonzero(counts)
    eras = np.split(days, np.flatnonzero(np.diff(days) > _ERA) + 1)
    days = max(reversed(eras), key=lambda era: counts[era].sum())
    first, last = _first_day(days, counts[days]), -_first_day(-days[::-1], counts[days][::-1])
    return (day < earliest + first) | (day > earliest + last)


def _first_day(days: np.ndarray, counts: np.ndarray) -> int:
    """The day on which the records really begin.

    A few records before a wide gap are strays if the gap is longer than the rest of the period. Before a
    shorter gap they must be thin, and the rest must begin at full strength: a service that slowly gains
    users has such gaps in its first months.
    """
    before = np.append(0, np.cumsum(counts))
    total = before[-1]
    allowed = max(_STRAY_SHARE * total, min(_FEW, total // 10))
    end = np.searchsorted(before, total - allowed)  # the other end may have strays too
    for start in range(np.searchsorted(before, allowed, "right") - 1, 0, -1):
        gap, span = days[start] - days[start - 1], days[end - 1] - days[start] + 1
        rest, active = before[end] - before[start], end - start
        if gap < _WIDE * span / active:
            continue
        thin = before[start] <= _FEW or before[start] / start < _THIN * rest / active
        first_fifth = before[np.searchsorted(days, days[start] + span / 5)] - before[start]
        if gap > span or (thin and first_fifth >= rest / 10):
            return int(days[start])
    return int(days[0])
