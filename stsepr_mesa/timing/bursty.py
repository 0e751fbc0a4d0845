"""Records in continuous time, from a hazard that depends on the wait so far and on the hour of the week.

Just after a record another is likely, and ever less so as the silence grows: that makes bursts. Each
record is then a trip home, a trip away or a repeat at the same place.

People who took part in only some of the real period do so again, for as long, at a time of their own in
every such period. So every week of a run has the records' mean rate, whenever the run starts.
"""

from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.checks import TINY, require, require_shares
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import (
    Key,
    branch,
    exponential,
    search,
    uniform,
    uniforms,
    weighted_choice,
)
from stsepr_mesa.core.jit import allocating_kernel, jitable
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry

WEEK = 7 * DAY
# Lower edges of the bins of waits and stays. Round durations open a bin, so a regular one stays exact.
AGES = np.concatenate(
    [
        [0, 15, 30],
        60 * np.array([1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60, 90]),
        HOUR * np.array([2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 22, 24, 26, 30, 36, 42, 48, 54]),
        DAY * np.array([3, 4, 5, 7, 10, 14, 21, 30, 45, 60]),
    ]
)
FIRST_STAY = len(AGES)  # the bin of a stay whose beginning was not seen

# The state after a record is its place, plus 2 if it was a repeat.
AT_HOME, AWAY, NO_RECORD_YET = 0, 1, 4
STATES = 5
TRIPS = (Trip.HOME.value, Trip.AWAY.value, Trip.STAY.value)
SLOW = AGES >= HOUR  # the waits between bursts, which set a level's pace
_FOR_LEVEL, _FOR_RECORDS, _FOR_JOINING = range(3)
_REDRAWS = 20  # of a diary with too few records


class RecordTiming(NamedTuple):
    """A level is a group of people who leave about equally many records. Odds are for `TRIPS`."""

    levels: np.ndarray  # the share of people at each
    daily: np.ndarray  # a level's mean records a day
    hazard: np.ndarray  # a second, by level, state and wait
    rhythm: np.ndarray  # its multiplier, by place and hour of the week
    odds_by_level: np.ndarray  # the four multiply; this one by level and state
    odds_by_wait: np.ndarray  # by state and wait
    odds_by_hour: np.ndarray  # by place and hour of the week
    odds_by_stay: np.ndarray  # by place and length of the stay so far
    resolution: np.ndarray  # seconds to which the records' times are cut
    fewest: np.ndarray  # (records, seconds): data often leave out people with fewer records in so long
    # Each by level, or one number for all.
    membership: np.ndarray = np.array(1.0)  # the share of those seconds for which a person takes part
    filtered_pace: np.ndarray = np.array(1.0)  # slows diaries that are redrawn, which would add records

    def check(self) -> None:
        levels, trips = self.levels.size, len(TRIPS)
        require_shares(self, "levels", (levels,))
        require(self, "daily", (levels,), low=TINY)
        require(self, "hazard", (levels, STATES, len(AGES)))
        require(self, "rhythm", (2, 168))
        require(self, "odds_by_level", (levels, STATES, trips))
        require(self, "odds_by_wait", (STATES, len(AGES), trips))
        require(self, "odds_by_hour", (2, 168, trips))
        require(self, "odds_by_stay", (2, FIRST_STAY + 1, trips))
        require(self, "resolution", (), 1, HOUR)
        require(self, "fewest", (2,), high=2**31)
        for name, high in (("membership", 1), ("filtered_pace", 100)):
            require(self, name, (levels,) if getattr(self, name).ndim else (), TINY, high)
        if self.membership.min() < 1 and self.fewest[1] < DAY:
            raise ValueError("its people join and leave within a day")

    def without_variety(self) -> Self:
        typical = np.abs(np.log(self.daily / (self.levels @ self.daily))).argmin()
        return self._replace(levels=1.0 * (np.arange(len(self.levels)) == typical))

    def without_bursts(self) -> Self:
        """A steady hazard that keeps each level's records a day."""
        steady = np.ones_like(self.hazard) * (self.daily / self.membership / DAY)[:, None, None]
        rhythm = self.rhythm / np.maximum(self.rhythm.mean(axis=1, keepdims=True), 1e-300)
        return self._replace(hazard=steady, rhythm=rhythm, filtered_pace=np.array(1.0))

    def without_weekends(self) -> Self:
        def every_day(table: np.ndarray) -> np.ndarray:
            day = table.reshape(2, 7, 24, *table.shape[2:]).mean(axis=1)
            return np.concatenate([day] * 7, axis=1)

        return self._replace(rhythm=every_day(self.rhythm), odds_by_hour=every_day(self.odds_by_hour))

    @staticmethod
    def activity_ranks(diary_keys: np.ndarray) -> np.ndarray:
        """Where each person stands, from 0 for the least active to 1 for the most."""
        return uniforms(diary_keys, _FOR_LEVEL)


class Bursty(BulkScheduler):
    def __init__(self, timing: RecordTiming, repeats: bool = True) -> None:
        self.timing, self.repeats = timing, repeats
        self._cumulative = np.cumsum(np.pad(timing.rhythm * float(HOUR), [(0, 0), (1, 0)]), axis=1)

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        timing, offset = self.timing, clock.week_offset
        records, seconds = timing.fewest
        periods = seconds / (clock.wall_end - clock.start)
        fewest = int(records) if periods <= 1 else 0
        # The longer the run, the fewer diaries are redrawn.
        pace = timing.filtered_pace ** (periods if fewest else 0)
        hazard = timing.hazard * np.where(SLOW, np.reshape(pace, (-1, 1, 1)), 1)
        members = timing.membership * np.ones(len(hazard)), float(seconds)
        odds = timing.odds_by_level, timing.odds_by_wait, timing.odds_by_hour, timing.odds_by_stay
        period = offset, offset + clock.start, offset + clock.wall_end, int(timing.resolution)
        levels = weighted_choice(timing.levels, timing.activity_ranks(keys))
        return Diaries(
            *_generate(hazard, self._cumulative, odds, levels, keys, period, members, fewest, self.repeats)
        )


@jitable
def _rhythm_until(cumulative: np.ndarray, time: int) -> float:
    weeks, rest = divmod(np.uint64(time), np.uint64(WEEK))
    hour = rest // np.uint64(HOUR)
    below = cumulative[hour]
    within = (cumulative[hour + np.uint64(1)] - below) * (rest - hour * np.uint64(HOUR)) * (1 / HOUR)
    return weeks * cumulative[168] + below + within


@jitable
def _next_record(
    hazard: np.ndarray, cumulative: np.ndarray, last: int, end: int, luck: float
) -> tuple[int, int]:
    """The time at which the summed hazard reaches `luck`, and the bin of that wait."""
    before = _rhythm_until(cumulative, last)
    for age in range(len(AGES)):
        stop = min(last + AGES[age + 1], end) if age + 1 < len(AGES) else end
        after = _rhythm_until(cumulative, stop)
        if luck < hazard[age] * (after - before):
            weeks, rest = divmod(before + luck / hazard[age], cumulative[168])
            hour = search(cumulative, 1, 169, rest) - 1
            within = (rest - cumulative[hour]) / (cumulative[hour + 1] - cumulative[hour])
            return max(int(weeks) * WEEK + int((hour + within) * HOUR), last + AGES[age]), age
        if stop == end:
            break
        luck, before = luck - hazard[age] * (after - before), after
    return end, 0


@jitable
def _draw_trip(
    by_level: np.ndarray,
    by_wait: np.ndarray,
    by_hour: np.ndarray,
    by_stay: np.ndarray,
    key: Key,
) -> int:
    home = by_level[0] * by_wait[0] * by_hour[0] * by_stay[0]
    away = by_level[1] * by_wait[1] * by_hour[1] * by_stay[1]
    stay = by_level[2] * by_wait[2] * by_hour[2] * by_stay[2]
    if (
        home + away + stay == 0
    ):  # a case that the records never show: go by the hour, or failing that by nothing
        home, away, stay = by_level[0] * by_hour[0], by_level[1] * by_hour[1], by_level[2] * by_hour[2]
    if home + away + stay == 0:
        home, away, stay = by_level[0], by_level[1], by_level[2]
    draw = uniform(key, 1) * (home + away + stay)
    return TRIPS[0] if draw < home else TRIPS[1] if draw < home + away else TRIPS[2]


@jitable
def _membership(joining: float, share: float, cycle: float, start: int, end: int) -> tuple[int, int]:
    """The part of the run, from a midnight to a midnight, that a membership covers."""
    if share == 1:
        return start, end
    return max(int(joining // DAY) * DAY, start), min(int((joining + share * cycle) // DAY) * DAY, end)


@allocating_kernel
def _generate(
    hazard: np.ndarray,
    cumulative: np.ndarray,
    odds: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    levels: np.ndarray,
    keys: np.ndarray,
    period: tuple[int, int, int, int],
    members: tuple[np.ndarray, float],
    fewest: int,
    repeats: bool,
) -> tuple[np.ndarray, np.ndarray]:
    origin, start, end, resolution = period  # since a Monday's midnight
    by_level, by_wait, by_hour, by_stay = odds
    shares, cycle = members
    lengths = np.empty(len(keys), np.int64)
    entries: list[int] = []
    for person, level in enumerate(levels):
        opening = len(entries)
        for attempt in range(_REDRAWS):
            while len(entries) > opening:
                entries.pop()
            entries.append(entry(start - origin, Trip.HOME.value))
            diary_key = branch(branch(keys[person], _FOR_RECORDS), attempt)
            joining = start - cycle * uniform(keys[person], _FOR_JOINING)
            last, leaves = _membership(joining, shares[level], cycle, start, end)
            arrival, state, records, draws = -1, NO_RECORD_YET, 0, 0
            while True:
                key, place = branch(diary_key, draws), state & 1
                draws += 1
                time, wait = _next_record(
                    hazard[level, state], cumulative[place], last, max(last, leaves), exponential(key, 0)
                )
                last = max(time - time % resolution, last + 1)
                if max(time, last) >= leaves:
                    if leaves == end:
                        break
                    joining += cycle
                    last, leaves = _membership(joining, shares[level], cycle, start, end)
                    arrival, state = -1, NO_RECORD_YET
                    continue
                stay = FIRST_STAY if arrival < 0 else search(AGES, 1, len(AGES) + 1, last - arrival) - 1
                hour = last % WEEK // HOUR
                trip = _draw_trip(
                    by_level[level, state],
                    by_wait[state, wait],
                    by_hour[place, hour],
                    by_stay[place, stay],
                    key,
                )
                if trip == Trip.STAY.value:
                    state = place + 2
                else:
                    state, arrival = AT_HOME if trip == Trip.HOME.value else AWAY, last
                if repeats or trip != Trip.STAY.value:
                    entries.append(entry(last - origin, trip))
                records += 1
            if records >= fewest:
                break
        lengths[person] = len(entries) - opening
    return lengths, np.array(entries)
