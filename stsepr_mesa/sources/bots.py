"""Ids that no person can be behind: a bot, a test account, or one id that stands for "unknown"."""

import numpy as np

_BEYOND = 10  # times a busy person
_RECORDS, _RECORDS_A_DAY = 500, 30  # a person can make this many, however quiet the others are
_FEW = 5


def is_bot(person: np.ndarray, day: np.ndarray) -> np.ndarray:
    """By person, given each ordered record's person and day as numbers.

    A bot has far more records than a busy person, both in all and on each of its days. Someone who only
    stayed longer than the others, or had one hectic day, is thus no bot.
    """
    records = np.bincount(person)
    if len(records) < _FEW:
        return np.zeros(len(records), dtype=bool)
    opens_day = np.append(True, (np.diff(person) != 0) | (np.diff(day) != 0))
    a_day = records / np.bincount(person[opens_day])
    return (records >= max(_RECORDS, _BEYOND * _busy(records))) & (
        a_day >= max(_RECORDS_A_DAY, _BEYOND * _busy(a_day))
    )


def _busy(values: np.ndarray) -> float:
    """The ninth decile, or lower in a small group, so that a few bots cannot set the standard."""
    above = max(len(values) // 10, min(_FEW, (len(values) - 1) // 2))
    return float(np.sort(values)[-1 - above])
