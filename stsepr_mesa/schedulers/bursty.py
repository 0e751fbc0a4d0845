"""Records in continuous time, from a hazard that depends on the wait so far and on the hour of the week.

Just after a record another is likely, and ever less so as the silence grows: that makes bursts. Each
record is then a trip home, a trip away or a repeat at the same place. People have a temperament, with
hours of their own, and are likelier to be at a place at its usual time.

People who took part in only some of the real period do so again, for as long, at a time of their own in
every such period. So every week of a run has the records' mean rate, whenever the run starts.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.compiler import by_reference
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, branch, exponential, search, uniform
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.evidence.adversary import traits_of
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.schedulers.base import (
    ENDED,
    HOME,
    SAME,
    WORK,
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
    COMING_BACK,
    FIRST_STAY,
    FOR_JOINING,
    FOR_RECORDS,
    NO_RECORD_YET,
    TRIPS,
    WEEK,
    RecordTiming,
    activity_ranks,
)
from stsepr_mesa.schedulers.commuting import AT_WORK, HOME_SIDE, NO_COMMUTE, WAITS, WORK_SIDE
from stsepr_mesa.schedulers.temperament import (
    DAYTIME,
    HASTE,
    TRAITS,
    at_own_hour,
    habits_of,
    own_bursts,
    own_haste,
    own_rhythms,
    own_timeliness,
    step_of,
)
from stsepr_mesa.schedulers.usual_times import is_weekend, minute_of, timeliness, with_visit
from stsepr_mesa.space.rings import RING_KM

_REDRAWS = 20  # of a diary with too few records


class BurstySettings(Settings):
    """The mechanisms of `sts-epr-plus` that say when people leave records."""

    varied_activity: bool = Field(True, description="Some people leave many more records than others.")
    bursts: bool = Field(True, description="Records come in bursts, with long silences between them.")
    weekends: bool = Field(True, description="Each day of the week has its own rhythm.")
    repeats: bool = Field(True, description="People leave several records in a row at one place.")
    own_hours: bool = Field(
        True, description="People have hours of the day and days of the week of their own."
    )
    usual_times: bool = Field(True, description="People return to a place at its usual time.")
    temperaments: bool = Field(
        True, description="Equally active people differ in their bursts and their loyalty."
    )
    workplaces: bool = Field(True, description="Some people leave records at a workplace, day after day.")
    whole_days: bool = Field(True, description="Between their records, people live whole days.")


def _trial(timing: RecordTiming, clock: Clock, keys: np.ndarray) -> Schedule:
    return Bursty(BurstySettings.model_construct(), timing).whole(clock, keys)


@lru_cache(1)  # most trials of a fit share their rhythm
def _cumulative_rhythms(rhythm: bytes) -> np.ndarray:
    rhythms = own_rhythms(np.frombuffer(rhythm).reshape(-1, 168)) * HOUR
    return np.cumsum(np.pad(rhythms, [(0, 0), (0, 0), (1, 0)]), axis=2)


class Bursty(BulkScheduler):
    """The default model's scheduler."""

    name = "bursty"
    fitter = Fitter("bursty", RecordTiming, partial(estimate_timing, _trial))
    settings = BurstySettings
    activity_ranks = staticmethod(activity_ranks)

    def __init__(self, given: Any, fit: RecordTiming) -> None:
        fit = fit if given.varied_activity else fit.without_variety()
        fit = fit if given.bursts else fit.without_bursts()
        fit = fit if given.workplaces else fit._replace(commuters=np.array(0.0))
        fit = fit if given.usual_times else fit.without_usual_times()
        super().__init__(given, fit if given.weekends else fit.without_weekends())
        self._cumulative = _cumulative_rhythms(self.fit.rhythm.astype(float).tobytes())
        hazard = self.fit.hazard[:, AWAY] * self.fit.rhythm[AWAY].mean()
        self._tilts = own_bursts(hazard, AGES, float(self.fit.fewest[1]))
        hasty = (hazard[:, None] * self._tilts)[..., :-1] @ np.diff(np.minimum(AGES, HASTE))
        self._hasty = np.clip(-np.expm1(-hasty), 1e-6, 0.999)

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return np.flatnonzero(self.fit.commuting(keys)), np.column_stack([RING_KM, self.fit.commutes])

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return opening(keys, clock, **self._state(keys))

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        return followed(_write, self._tables(clock), state, until)

    def _traits(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        given, loadings = self.given, self.fit.temperament
        values = (
            traits_of(loadings, self.fit.causes(keys))
            if loadings.size
            else np.zeros((len(keys), len(TRAITS)))
        )
        wanted = {
            "haste": given.temperaments and given.bursts,
            "bursts": given.temperaments and given.bursts,
            "weekends": given.own_hours and given.weekends,
            "lateness": given.own_hours,
            "nights": given.own_hours,
            "timeliness": given.temperaments,
            "homing": given.temperaments,
            "day_homing": given.temperaments,
            "working": given.temperaments,
            "repeating": given.temperaments,
        }
        return {name: value * wanted.get(name, True) for name, value in zip(TRAITS, values.T, strict=True)}

    def _state(self, keys: np.ndarray) -> dict[str, Any]:
        level, traits = self.fit.levels_of(keys), self._traits(keys)
        progress = dict.fromkeys(["attempt", "records", "draws", "state", "last", "arrival", "leaves"], 0)
        bursts = step_of(traits["bursts"])
        return {
            "level": level,
            "joining": 0.0,
            "proven": False,
            "bursts": bursts,
            **own_haste(traits["haste"], self._hasty[level, bursts], self.fit.paces(keys)),
            "side": np.where(self.fit.commuting(keys), HOME_SIDE, NO_COMMUTE).astype(np.int8),
            "usual_at_home": np.int32(0),
            "usual_at_work": np.int32(0),
            "usual_here": np.int32(0),
            **habits_of(traits, self.given.own_hours and self.fit.temperament.size > 0),
            **progress,
        }

    def _tables(self, clock: Clock) -> "_Tables":
        timing, origin = self.fit, clock.week_offset
        records, seconds = timing.fewest
        periods = seconds / (clock.wall_end - clock.start)
        fewest = int(records) if periods <= 1 else 0
        # The longer the run, the fewer diaries are redrawn.
        pace = timing.filtered_pace ** (periods if fewest else 0)
        hazard = timing.slowed(pace).hazard
        odds = timing.odds_by_level, timing.odds_by_wait, timing.odds_by_hour, timing.odds_by_stay
        members = timing.membership * np.ones(len(hazard)), float(seconds)
        period = origin, origin + clock.start, origin + clock.wall_end, int(timing.resolution)
        rates = hazard, self._tilts, self._cumulative
        return _Tables(
            *rates,
            *odds,
            own_timeliness(timing.odds_by_timeliness),
            timing.odds_by_side,
            timing.to_work,
            *members,
            *period,
            fewest,
            self.given.repeats,
        )


@by_reference
class _Tables(NamedTuple):
    hazard: np.ndarray
    tilts: np.ndarray
    cumulative: np.ndarray
    by_level: np.ndarray
    by_wait: np.ndarray
    by_hour: np.ndarray
    by_stay: np.ndarray
    by_timeliness: np.ndarray
    by_side: np.ndarray
    to_work: np.ndarray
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
def _record_time(tables: _Tables, row: Row, end: int, luck: float) -> int:
    """The time at which the summed hazard reaches `luck`."""
    cumulative, last = tables.cumulative[row.rhythm, row.state & 1], row.last
    before = _rhythm_until(cumulative, last)
    for age in range(len(AGES)):
        stop = min(last + AGES[age + 1], end) if age + 1 < len(AGES) else end
        after = _rhythm_until(cumulative, stop)
        hazard = tables.hazard[row.level, row.state, age] * tables.tilts[row.level, row.bursts, age]
        hazard *= row.haste if AGES[age] < HASTE else row.pace
        if luck < hazard * (after - before):
            weeks, rest = divmod(before + luck / hazard, cumulative[168])
            hour = search(cumulative, 1, 169, rest) - 1
            within = (rest - cumulative[hour]) / (cumulative[hour + 1] - cumulative[hour])
            return max(int(weeks) * WEEK + int((hour + within) * HOUR), last + AGES[age])
        if stop == end:
            break
        luck, before = luck - hazard * (after - before), after
    return end


@jitable
def _own_time(tables: _Tables, row: Row, time: int, key: Key) -> int:
    """A time moves to an hour of the person's own, unless nobody leaves a record then."""
    own = at_own_hour(row, time, time - row.last, key)
    cumulative, hour = tables.cumulative[row.rhythm, row.state & 1], own % WEEK // HOUR
    return own if own < row.leaves and cumulative[hour + 1] > cumulative[hour] else time


@jitable
def _age(seconds: int) -> int:
    return search(AGES, 1, len(AGES) + 1, seconds) - 1


@jitable
def _wait_class(wait: int) -> int:
    return (wait >= WAITS[0]) + (wait >= WAITS[1]) + (wait >= WAITS[2])


@jitable
def _draw_trip(tables: _Tables, row: Row, wait: int, draw: float) -> int:
    place, minute, weekend = row.state & 1, minute_of(row.last), is_weekend(row.last)
    by_level, by_wait = tables.by_level[row.level, row.state], tables.by_wait[row.state, _age(wait)]
    by_hour = tables.by_hour[place, row.last % WEEK // HOUR]
    by_stay = tables.by_stay[place, FIRST_STAY if row.arrival < 0 else _age(row.last - row.arrival)]
    by_side = tables.by_side[row.side, _wait_class(wait), row.last % WEEK // HOUR]
    by_time = tables.by_timeliness[row.timely_step]
    homeward = by_time[0, timeliness(row.usual_at_home * (place == AWAY), minute, weekend)]
    again = by_time[1, timeliness(row.usual_here * (wait >= COMING_BACK), minute, weekend)]
    homing = row.day_homing if 60 * DAYTIME[0] <= minute < 60 * DAYTIME[1] else row.homing
    home = by_level[0] * by_wait[0] * by_hour[0] * by_stay[0] * by_side[0] * homeward[0] * again[0] * homing
    away = by_level[1] * by_wait[1] * by_hour[1] * by_stay[1] * by_side[1] * homeward[1] * again[1]
    stay = (
        by_level[2]
        * by_wait[2]
        * by_hour[2]
        * by_stay[2]
        * by_side[2]
        * homeward[2]
        * again[2]
        * row.repeating
    )
    # In a case that the records never show, go by the hour, or failing that by nothing.
    if home + away + stay == 0:
        home, away, stay = by_level[0] * by_hour[0], by_level[1] * by_hour[1], by_level[2] * by_hour[2]
    if home + away + stay == 0:
        home, away, stay = by_level[0], by_level[1], by_level[2]
    draw *= home + away + stay
    return TRIPS[0] if draw < home else TRIPS[1] if draw < home + away else TRIPS[2]


@jitable
def _commute(tables: _Tables, row: Row, wait: int, draw: float) -> None:
    """A trip away may be the one to work, whose usual time pulls as that of home does."""
    hour = row.last % WEEK // HOUR
    share = tables.to_work[row.side - HOME_SIDE, _wait_class(wait), hour] if row.side != AT_WORK else 0.0
    timely = timeliness(row.usual_at_work, minute_of(row.last), is_weekend(row.last))
    by_time = tables.by_timeliness[row.timely_step, 0, timely]
    if row.purpose == HOME:
        row.side = HOME_SIDE
    elif draw * (1 - share) * by_time[1] < (1 - draw) * share * row.working * by_time[0]:
        row.purpose, row.side, row.usual_at_work = WORK, AT_WORK, with_visit(row.usual_at_work, row.last)
    else:
        row.side = min(row.side, WORK_SIDE)


@jitable
def _join(tables: _Tables, row: Row) -> None:
    """Begin the membership that opens at `row.joining`. It lasts from a midnight to a midnight."""
    share, row.arrival, row.state = tables.membership[row.level], -1, NO_RECORD_YET
    row.side = min(row.side, HOME_SIDE)
    row.last, row.leaves, row.usual_here = tables.start, tables.end, 0
    if share < 1:
        row.last = max(int(row.joining // DAY) * DAY, tables.start)
        row.leaves = min(int((row.joining + share * tables.cycle) // DAY) * DAY, tables.end)


@jitable
def _record(tables: _Tables, row: Row) -> bool:
    """Move `row.last` on to the person's next record, and say whether there is one."""
    if row.draws == 0:
        row.joining = tables.start - tables.cycle * uniform(row.key, FOR_JOINING)
        row.usual_at_home = row.usual_at_work = row.weekday_hours = row.weekend_hours = 0
        _join(tables, row)
    while True:
        key, place = branch(branch(branch(row.key, FOR_RECORDS), row.attempt), row.draws), row.state & 1
        row.draws += 1
        time = _record_time(tables, row, max(row.last, row.leaves), exponential(key, 0))
        time = _own_time(tables, row, time, branch(key, 2)) if time < row.leaves else time
        wait, row.last = time - row.last, max(time - time % tables.resolution, row.last + 1)
        if max(time, row.last) < row.leaves:
            break
        if row.leaves == tables.end:
            return False
        row.joining += tables.cycle
        _join(tables, row)
    row.purpose = _draw_trip(tables, row, wait, uniform(key, 1))
    if row.side != NO_COMMUTE and row.purpose != SAME:
        _commute(tables, row, wait, uniform(key, 3))
    if row.purpose == SAME:
        row.state = place + 2
    else:
        row.state, row.arrival = AT_HOME if row.purpose == HOME else AWAY, row.last
    if row.state & 1 == AT_HOME:
        row.usual_here = row.usual_at_home = with_visit(row.usual_at_home, row.last)
    else:
        row.usual_here = with_visit(row.usual_here * (row.purpose == SAME), row.last)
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
