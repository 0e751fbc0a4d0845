"""The usual time of a person's visits to a place, and how well another time agrees with it.

One number holds their mean minute of the day, their share at weekends and their count. 0 is a place that has
had no visit. Times are seconds on the wall clock since a Monday.
"""

from typing import Any

import numpy as np

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.jit import jitable, kernel

OFFSETS = (20, 45, 90, 150, 240, 420)  # minutes from the usual time: the edges between classes
HOUR_CLASSES, DAY_CLASSES = len(OFFSETS) + 1, 8
TIMELINESS = 1 + HOUR_CLASSES * DAY_CLASSES  # 0, and then each class of hour with each of day
# Morning, midday, afternoon, evening and night; on weekdays, and then at weekends.
_PART_OF_DAY = (np.digitize(np.arange(24), [5, 11, 15, 18, 22]) - 1) % 5
PARTS = 10
WORKING_DAY = np.arange(PARTS) < 3  # a weekday until its evening
_MINUTES, _WHOLE, _MOST_VISITS = DAY // 60, 255, 31
_HOUR_CLASS = np.digitize(np.abs((np.arange(2 * _MINUTES) + 720) % _MINUTES - 720), OFFSETS).astype(np.int8)
_DAY_CLASS = np.digitize(np.arange(_WHOLE + 1) / _WHOLE, (0.1, 0.4, 0.9)).astype(np.int8)


@jitable
def minute_of(time: int) -> int:
    """Of the day."""
    return time % DAY // 60


@jitable
def is_weekend(time: int) -> bool:
    """Whether it is Saturday or Sunday."""
    return time // DAY % 7 >= 5


@jitable
def kind_of_hour(time: Any) -> Any:
    """The hour of a weekday, or 24 more at a weekend; also for an array of times."""
    return time % DAY // HOUR + 24 * is_weekend(time)


@jitable
def part_of_week(time: Any) -> Any:
    """One of the `PARTS`; also for an array of times."""
    return _PART_OF_DAY[time % DAY // HOUR] + PARTS // 2 * is_weekend(time)


@jitable
def minutes_until(minute: int, since: int) -> int:
    """From one minute of the day to the nearest time that another comes round, which may be earlier."""
    return (minute - since + _MINUTES // 2) % _MINUTES - _MINUTES // 2


@jitable
def with_visit(usual: int, time: int) -> int:
    """The usual time after one more visit. Past `_MOST_VISITS`, the early ones slowly fade."""
    minute, weekends, visits = usual & 2047, usual >> 11 & _WHOLE, min((usual >> 19) + 1, _MOST_VISITS)
    minute = (minute + int(np.rint(minutes_until(minute_of(time), minute) / visits))) % _MINUTES
    weekends += int(np.rint((_WHOLE * is_weekend(time) - weekends) / visits))
    return visits << 19 | weekends << 11 | minute


@jitable
def timeliness(usual: int, minute: int, weekend: bool) -> int:
    """The class of a time's distance from the usual one, with that of its kind of day."""
    hour = _HOUR_CLASS[np.uint64(minute - (usual & 2047) + _MINUTES)]
    day = _DAY_CLASS[np.uint64(usual >> 11 & _WHOLE)] + DAY_CLASSES // 2 * weekend
    return 1 + hour * DAY_CLASSES + day if usual else 0


def classes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes of hour and of day in some `timeliness`, from 1; 0 where there was no usual time."""
    hour, day = np.divmod(codes - 1, DAY_CLASSES)
    return (hour + 1) * (codes > 0), (day + 1) * (codes > 0)


def on_any_day(table: np.ndarray) -> np.ndarray:
    """A table by `timeliness`, with the mean of the kinds of day in place of each."""
    by_hour = table[1:].reshape(HOUR_CLASSES, DAY_CLASSES, *table.shape[1:]).mean(axis=1)
    return np.concatenate([table[:1], np.repeat(by_hour, DAY_CLASSES, axis=0)])


def timeliness_of(times: np.ndarray, visited: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Each record's, for the place `asked`, by the earlier records. Places are numbers, or `NONE`."""
    places = max(visited.max(initial=0), asked.max(initial=0)) + 1
    codes = np.zeros(len(times), np.int64)
    times, visited, asked = (np.array(each, np.int64) for each in (times, visited, asked))
    _follow(times, visited, asked, np.zeros(places, np.int64), codes)
    return codes


@kernel
def _follow(
    times: np.ndarray, visited: np.ndarray, asked: np.ndarray, usual: np.ndarray, codes: np.ndarray
) -> None:
    for row, time in enumerate(times):
        if asked[row] != NONE:
            codes[row] = timeliness(usual[asked[row]], minute_of(time), is_weekend(time))
        if visited[row] != NONE:
            usual[visited[row]] = with_visit(usual[visited[row]], time)
