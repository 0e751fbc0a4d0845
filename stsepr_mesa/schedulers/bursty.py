"""Records in continuous time, from a hazard that depends on the wait so far and on the hour of the week.

Just after a record another is likely, and ever less so as the silence grows: that makes bursts. Each
record is then a trip home, a trip away or a repeat at the same place.

People who took part in only some of the real period do so again, for as long, at a time of their own in
every such period. So every week of a run has the records' mean rate, whenever the run starts.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, branch, exponential, search, uniform, uniforms, weighted_choice
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.schedulers.base import (
    ENDED,
    HOME,
    SAME,
    BulkScheduler,
    Page,
    Schedule,
    follow,
    followed,
    opening,
)
from stsepr_mesa.schedulers.bursty_fit import estimate_timing
from stsepr_mesa.schedulers.bursty_timing import (
    AGES,
    AT_HOME,
    AWAY,
    FIRST_STAY,
    NO_RECORD_YET,
    SLOW,
    TRIPS,
    WEEK,
    RecordTiming,
)

_FOR_LEVEL, _FOR_RECORDS, _FOR_JOINING = range(3)
_REDRAWS = 20  # of a diary with too few records


class BurstySettings(Settings):
    """The mechanisms of `sts-epr-plus` that say when people leave records."""

    varied_activity: bool = Field(True, description="Some people leave many more records than others.")
    bursts: bool = Field(True, description="Records come in bursts, with long silences between them.")
    weekends: bool = Field(True, description="Each day of the week has its own rhythm.")
    repeats: bool = Field(True, description="People leave several records in a row at one place.")
    whole_days: bool = Field(True, description="Between their records, people live whole days.")


def _records_made(timing: RecordTiming, clock: Clock, keys: np.ndarray) -> np.ndarray:
    """Each person's number of records in a trial."""
    return Bursty(BurstySettings.model_construct(), timing).whole(clock, keys).lengths - 1


class Bursty(BulkScheduler):
    """The default model's scheduler."""

    name = "bursty"
    fitter = Fitter("bursty", RecordTiming, partial(estimate_timing, _records_made))
    settings = BurstySettings

    def __init__(self, given: Any, fit: RecordTiming) -> None:
        fit = fit if given.varied_activity else fit.without_variety()
        fit = fit if given.bursts else fit.without_bursts()
        super().__init__(given, fit if given.weekends else fit.without_weekends())
        self._cumulative = np.cumsum(np.pad(self.fit.rhythm * float(HOUR), [(0, 0), (1, 0)]), axis=1)

    @staticmethod
    def activity_ranks(diary_keys: np.ndarray) -> np.ndarray:
        """Where each person stands, from 0 for the least active to 1 for the most."""
        return uniforms(diary_keys, _FOR_LEVEL)

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return opening(keys, clock, **self._state(keys))

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        return followed(_write, self._tables(clock), state, until)

    def _state(self, keys: np.ndarray) -> dict[str, Any]:
        level = weighted_choice(self.fit.levels, self.activity_ranks(keys))
        progress = dict.fromkeys(["attempt", "records", "draws", "state", "last", "arrival", "leaves"], 0)
        return {"level": level, "joining": 0.0, "proven": False, **progress}

    def _tables(self, clock: Clock) -> "_Tables":
        timing, origin = self.fit, clock.week_offset
        records, seconds = timing.fewest
        periods = seconds / (clock.wall_end - clock.start)
        fewest = int(records) if periods <= 1 else 0
        # The longer the run, the fewer diaries are redrawn.
        pace = timing.filtered_pace ** (periods if fewest else 0)
        hazard = timing.hazard * np.where(SLOW, np.reshape(pace, (-1, 1, 1)), 1)
        odds = timing.odds_by_level, timing.odds_by_wait, timing.odds_by_hour, timing.odds_by_stay
        members = timing.membership * np.ones(len(hazard)), float(seconds)
        period = origin, origin + clock.start, origin + clock.wall_end, int(timing.resolution)
        return _Tables(hazard, self._cumulative, *odds, *members, *period, fewest, self.given.repeats)


class _Tables(NamedTuple):
    hazard: np.ndarray
    cumulative: np.ndarray
    by_level: np.ndarray
    by_wait: np.ndarray
    by_hour: np.ndarray
    by_stay: np.ndarray
    membership: np.ndarray
    cycle: float
    origin: int  # this and the next two are since a Monday's midnight
    start: int
    end: int
    resolution: int
    fewest: int
    repeats: bool


@jitable
def _rhythm_until(cumulative: np.ndarray, time: int) -> float:
    weeks, rest = divmod(np.uint64(time), np.uint64(WEEK))
    hour = rest // np.uint64(HOUR)
    below = cumulative[hour]
    within = (cumulative[hour + np.uint64(1)] - below) * (rest - hour * np.uint64(HOUR)) * (1 / HOUR)
    return weeks * cumulative[168] + below + within


@jitable
def _record_time(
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
def _join(tables: _Tables, row: Row) -> None:
    """Begin the membership that opens at `row.joining`. It lasts from a midnight to a midnight."""
    share, row.arrival, row.state = tables.membership[row.level], -1, NO_RECORD_YET
    row.last, row.leaves = tables.start, tables.end
    if share < 1:
        row.last = max(int(row.joining // DAY) * DAY, tables.start)
        row.leaves = min(int((row.joining + share * tables.cycle) // DAY) * DAY, tables.end)


@jitable
def _record(tables: _Tables, row: Row) -> bool:
    """Move `row.last` on to the person's next record, and say whether there is one."""
    if row.draws == 0:
        row.joining = tables.start - tables.cycle * uniform(row.key, _FOR_JOINING)
        _join(tables, row)
    while True:
        key, place = branch(branch(branch(row.key, _FOR_RECORDS), row.attempt), row.draws), row.state & 1
        row.draws += 1
        hazard, horizon = tables.hazard[row.level, row.state], max(row.last, row.leaves)
        time, wait = _record_time(hazard, tables.cumulative[place], row.last, horizon, exponential(key, 0))
        row.last = max(time - time % tables.resolution, row.last + 1)
        if max(time, row.last) < row.leaves:
            break
        if row.leaves == tables.end:
            return False
        row.joining += tables.cycle
        _join(tables, row)
    stay = FIRST_STAY if row.arrival < 0 else search(AGES, 1, len(AGES) + 1, row.last - row.arrival) - 1
    row.purpose = _draw_trip(
        tables.by_level[row.level, row.state],
        tables.by_wait[row.state, wait],
        tables.by_hour[place, row.last % WEEK // HOUR],
        tables.by_stay[place, stay],
        key,
    )
    if row.purpose == SAME:
        row.state = place + 2
    else:
        row.state, row.arrival = AT_HOME if row.purpose == HOME else AWAY, row.last
    return True


@jitable
def next_record(tables: _Tables, row: Row) -> None:
    """A diary is first tried out, and redrawn until it has the fewest records that a real person has."""
    while True:
        found = _record(tables, row)
        if tables.fewest and not row.proven:
            row.records += found
            if not found or row.records == tables.fewest:
                row.proven = found or row.attempt == _REDRAWS - 1
                row.attempt, row.records, row.draws = row.attempt + (not row.proven), 0, 0
        elif not found or tables.repeats or row.purpose != SAME:
            row.time = row.last - tables.origin if found else ENDED
            return


@kernel
def _write(tables: _Tables, state: np.ndarray, until: int, page: Page) -> None:
    follow(next_record, tables, state, until, page)
