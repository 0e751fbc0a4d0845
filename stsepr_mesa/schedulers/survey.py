"""Whole days like those of a travel survey, drawn a trip at a time: why, when, and how far.

A day runs from dawn to dawn. Its kind comes first: at work, at school, otherwise out, or at home. Each
answer is a quantile of a tree's leaf, and a habit is a quantile that a person keeps from day to day.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Key, branch, uniform
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.evidence.trees import find_leaf, quantile, quantile_from, share_of
from stsepr_mesa.schedulers.base import (
    EDUCATION,
    HOME,
    WORK,
    BulkScheduler,
    Page,
    Schedule,
    follow_in_detail,
    followed,
    opening,
)
from stsepr_mesa.schedulers.days import (
    AROUND_HOME,
    AT_HOME,
    AT_SCHOOL,
    AT_WORK,
    BEEN,
    END,
    IN_COMPANY,
    JOIN,
    OUT,
    SHORTEST_LEG,
    TO_ANCHOR,
    TOGETHER,
    USUAL_REACH,
    Days,
    Journey,
    Moment,
    awaited_in,
    ends_by_the_clock,
    half_hours,
    may_end,
    seconds_at,
    time_bin,
    travel,
)
from stsepr_mesa.schedulers.days_fit import estimate_days
from stsepr_mesa.schedulers.duties import duty_state, duty_today
from stsepr_mesa.schedulers.together import plan_together

# What one day of each person cannot show is assumed.
_WORK_LEEWAY, _LEEWAY = 0.04, 0.35  # by how many quantiles a time may stray from the person's habit

_SURE_STAY = 15 * 60  # seconds of a stay that are kept even after a late arrival
_IN_GOOD_TIME = 5 * 60  # seconds for which people are home before the household's outing
_ALONE, _AWAITED, _THERE, _BEEN = range(4)  # how a person stands to that outing
_MOST_TRIPS = 24
_AFTER_HOURS = 2 * HOUR  # the longest stay of someone who comes when all others like them had left
_GETTING_UP, _MORNING = 6 * HOUR, 8 * HOUR  # after midnight, and after dawn
_REST = 4 * HOUR  # with less than this after a night shift, the day is off
_FOR_HOURS, _FOR_REACH = -5, -6  # children of a person's habit; trips have those from 0


class Reckoning(NamedTuple):
    """What a trip is expected to be, before its place is chosen."""

    leg: Any  # its ring
    out: Any  # that of its end, from home
    mode: int
    seconds: int


def day_state(days: Days, people: pd.DataFrame, clock: Clock) -> dict[str, Any]:
    """The fields of people's rows of state that `plan_trip` reads and writes."""
    given = {
        name: people[name].to_numpy(np.int8) for name in ("age_band", "remoteness", "commute", "studies")
    }
    small = ("kind", "owed", "trips", "doing", "before", "leg", "out", "last_time", "last_mode", "heading")
    return {
        **given,
        **duty_state(days, people["household_list"].to_numpy(), given["remoteness"]),
        **dict.fromkeys((*small, "party_purpose", "party_ring"), np.int8(0)),
        **{name: people[name].to_numpy(np.uint32) for name in ("habit", "household_habit")},
        **dict.fromkeys(("party_leaves", "party_returns"), np.int32(NONE)),
        "company": np.int8(_ALONE),
        "together": False,  # whether the latest planned trip is of the household's outing
        "midnight": -(clock.week_offset % DAY) - DAY,  # of the day being planned, which is first the eve
        "weekday": np.int8((clock.week_offset // DAY - 1) % 7),
        "asleep": True,  # whether that day has no more trips
        "arrived": 0,  # at the place of the latest planned trip
        "planned": clock.start,  # when that trip begins
        **dict.fromkeys(("heading_aim", "aim"), np.int8(NONE)),
        **dict.fromkeys(("duration", "lead", "travelled", "stayed", "from_home"), np.int32(0)),
    }


@jitable
def moment_of(row: Row, time: int, going: int) -> Moment:
    """Where a person stands in their day at a time."""
    commute = row.commute if row.kind >= AT_WORK else 0
    who = np.int64(row.weekday), np.int64(row.age_band), np.int64(row.remoteness), np.int64(row.kind)
    day = np.int64(commute), np.int64(row.owed), max(half_hours(time - row.midnight), 0), np.int64(row.trips)
    spent = np.int64(row.travelled // (HOUR // 4)), np.int64(row.stayed // (HOUR // 2))
    trip = np.int64(row.leg), np.int64(row.last_time), np.int64(row.last_mode)
    awaited = (
        awaited_in(row.party_leaves - time) if row.company == _AWAITED else BEEN * (row.company == _BEEN)
    )
    purposes = np.int64(row.doing), np.int64(row.before)
    return Moment(*who, *day, *spent, *purposes, *trip, np.int64(row.out), np.int64(going), awaited, 0)


@jitable
def _wake(days: Days, row: Row) -> None:
    """Begin the next day."""
    row.midnight, row.weekday = row.midnight + DAY, (row.weekday + 1) % 7
    row.trips, row.doing, row.before, row.leg, row.out, row.asleep = 0, HOME, HOME, 0, 0, False
    row.last_time, row.last_mode, row.travelled, row.stayed = 0, 0, 0, 0
    party, row.kind = plan_together(days, row), duty_today(row, row.rank)
    row.company, row.owed = _ALONE if row.party_leaves == NONE else _AWAITED, row.kind != OUT
    if row.company == _ALONE and not row.owed:
        who = np.int64(row.weekday), np.int64(row.age_band), np.int64(row.remoteness)
        at = find_leaf(days.free_days, (*who, np.int64(row.household_size), party))
        at_home, out = share_of(days.free_days, at, AT_HOME), share_of(days.free_days, at, OUT)
        row.kind = OUT if uniform(_day_key(row), -4) * (at_home + out) < out else AT_HOME


@jitable
def _day_key(row: Row) -> Key:
    return branch(row.key, 2**20 + row.midnight // DAY)  # well clear of the children that records use


@jitable
def _next_purpose(days: Days, row: Row, now: int, luck: float) -> int:
    awaited = row.company == _AWAITED
    last_resort = HOME if row.doing != HOME else JOIN if awaited else END
    if row.kind == AT_HOME or row.trips >= _MOST_TRIPS:
        return last_resort
    moment = moment_of(row, now, END)
    barred = (row.owed or awaited or row.trips == 0 or not may_end(moment)) << END
    barred |= (row.doing == HOME) << HOME | (last_resort != JOIN) << JOIN
    barred |= (row.kind != AT_WORK) << WORK | (row.kind == OUT) << EDUCATION
    going = int(quantile(days.purposes, moment, luck, barred))
    return going if going != NONE else _duty(row) if row.owed else last_resort


@jitable
def _duty(row: Row) -> int:
    return WORK if row.kind == AT_WORK else EDUCATION if row.kind == AT_SCHOOL else NONE


@jitable
def _habitual(row: Row, going: int, luck: float) -> float:
    """The quantile of a stay's length. Reflecting it at 0 and 1 leaves it uniform over people."""
    if row.trips > 0 and (row.doing != _duty(row) or row.trips > 3):
        return luck
    steady = going == _duty(row) or row.doing == _duty(row)
    habit = uniform(branch(np.uint64(row.habit), _FOR_HOURS), 2 * row.trips + steady)
    strayed = abs(habit + (2 * luck - 1) * (_WORK_LEEWAY if steady else _LEEWAY))
    return min(strayed, 2 - strayed) * (1 - 1e-9)


@jitable
def _leaving(days: Days, row: Row, now: int, going: int, luck: float) -> int:
    moment, dawn = moment_of(row, now, going), row.midnight + DAWN
    if not ends_by_the_clock(moment):
        return now + seconds_at(quantile(days.stays, moment, luck, 0))
    ends = quantile_from(days.ends, moment, luck, time_bin(now - dawn) + 1)
    return now + int(luck * _AFTER_HOURS) if ends == NONE else dawn + seconds_at(ends)


@jitable
def _draw_aim(days: Days, row: Row, going: int, key: Key) -> int:
    if going in (HOME, JOIN) or (going == _duty(row) and row.owed):
        return NONE
    usual = row.doing == HOME and uniform(key, 2) < USUAL_REACH
    luck = uniform(branch(np.uint64(row.habit), _FOR_REACH), going) if usual else uniform(key, 3)
    barred = (going != _duty(row) or going == row.doing) << TO_ANCHOR
    aim = int(quantile(days.aims, moment_of(row, row.planned, going), luck, barred))
    return NONE if aim == TO_ANCHOR else SHORTEST_LEG if aim == NONE else aim


@jitable
def _reckon(days: Days, row: Row, going: int, aim: int) -> Reckoning:
    """A trip at the `planned` time. The run draws the same, if its place lies at this distance."""
    if going == HOME:
        leg, out = row.out + 0, 0
    elif aim == NONE:
        leg, out = row.leg if row.out >= row.commute and row.trips else row.commute, row.commute + 0
    elif aim >= AROUND_HOME:
        leg, out = max(row.out, aim % AROUND_HOME), aim % AROUND_HOME
    else:
        leg, out = aim, max(row.out, aim)
    onward, age = np.int64(row.doing != HOME), IN_COMPANY if row.together else np.int64(row.age_band)
    who = age, np.int64(row.remoteness), np.int64(row.weekday), half_hours(row.planned - row.midnight)
    trip = Journey(
        np.int64(leg), going, *who, row.leg * onward, row.last_time * onward, row.last_mode * onward, 0
    )
    habit = np.uint64(row.household_habit if row.together else row.habit)
    mode, seconds = travel(days.travel_times, days.modes, habit, row.planned, trip)
    return Reckoning(np.int64(leg), np.int64(out), mode, seconds)


@jitable
def _set_out(days: Days, row: Row, going: int, aim: int) -> None:
    """Plan a trip. Whoever is awaited for the household's outing gives up what would make them late."""
    while True:  # with one reckoning, since each is compiled anew
        if going == JOIN:
            going, aim, row.company = row.party_purpose, TOGETHER + row.party_ring, _THERE
            row.planned = max(row.party_leaves, row.arrived + 1)
        row.together = row.company == _THERE
        trip, gone = _reckon(days, row, going, aim), row.from_home * (row.doing != HOME)
        way_back = 0 if going == HOME else _SURE_STAY + gone + trip.seconds
        late = row.planned + trip.seconds + way_back + _IN_GOOD_TIME - row.party_leaves
        if row.company != _AWAITED or late <= 0 or (going == HOME and row.planned <= row.arrived + 1):
            break
        if going == HOME:
            row.planned = max(row.planned - late - _IN_GOOD_TIME, row.arrived + 1)
        going, aim = JOIN if row.doing == HOME else HOME, NONE
    row.company = _BEEN if row.together and going == HOME else row.company
    row.travelled, row.from_home = row.travelled + trip.seconds, gone + trip.seconds
    row.stayed += (row.planned - row.arrived) * (row.trips > 0)
    row.arrived, row.last_time, row.last_mode = (
        row.planned + trip.seconds,
        time_bin(trip.seconds),
        trip.mode + 1,
    )
    row.owed = row.owed and not (going == _duty(row) and aim == NONE)
    row.before, row.doing, row.leg, row.out, row.trips = row.doing, going, trip.leg, trip.out, row.trips + 1
    row.heading, row.heading_aim = going, aim


@jitable
def plan_trip(days: Days, row: Row, end: int) -> None:
    """Set `planned`, `heading` and `heading_aim` to the next trip's. If there is none, `planned` is `end`."""
    row.together = False
    while row.midnight < end:
        if row.asleep:
            _wake(days, row)
        key, dawn = branch(_day_key(row), row.trips), row.midnight + DAWN
        now = row.arrived if row.trips else dawn
        going = HOME if row.company == _THERE else _next_purpose(days, row, now, uniform(key, 0))
        if row.company == _THERE:
            leaves = row.party_returns + 0
        elif going in (END, JOIN):
            leaves = dawn + DAY if going == END else row.party_leaves + 0
        else:
            leaves = _leaving(days, row, now, going, _habitual(row, going, uniform(key, 1)))
        leaves, awaited = max(leaves, row.arrived + 1), row.company == _AWAITED
        away = row.trips == 0 and row.heading != HOME
        if away and (row.heading == WORK or awaited or leaves > dawn + _MORNING):
            # After a night elsewhere people go straight to a morning's activity, or else home to rest.
            home_at = row.midnight + _GETTING_UP + int(uniform(key, 4) * 3 * HOUR)
            row.planned = row.arrived = max(home_at, row.arrived + 1)
            row.asleep = row.heading == WORK and leaves < home_at + _REST and not awaited
            row.heading, row.heading_aim = HOME, NONE
            return
        if leaves >= dawn + DAY and row.doing != HOME and going != END:  # the last trip home is not lost
            going, leaves = HOME, max(now + 1, dawn + DAY - 1 - int(uniform(key, 4) * 4 * HOUR))
        elif leaves >= dawn + DAY and not awaited:
            row.asleep = True
            continue
        row.planned = leaves
        aim = _draw_aim(days, row, going, key)
        _set_out(days, row, going, aim + AROUND_HOME if away and 0 <= aim < AROUND_HOME else aim)
        return
    row.planned, row.heading, row.heading_aim = max(end, row.planned + 1), HOME, NONE


@jitable
def join_day(days: Days, row: Row, start: int, end: int) -> None:
    """Plan the first trip. Everyone begins at home, and a run that begins by day joins it with the next."""
    while row.planned <= start:
        plan_trip(days, row, end)


@jitable
def take_trip(days: Days, row: Row, end: int) -> None:
    """Make the planned trip the schedule's next activity, and plan the one after it."""
    row.time, row.purpose, row.aim, arrived = row.planned, row.heading, row.heading_aim, row.arrived
    row.aim = TOGETHER if row.together and row.purpose == HOME else row.aim
    plan_trip(days, row, end)
    row.duration = (
        0 if row.together else max(min(row.planned - arrived, _SURE_STAY), 0)
    )  # nobody is waited for


class SurveyDays(BulkScheduler):
    """Each activity is a stay and a record, as a survey would have it."""

    name = "survey"
    fitter = Fitter("days", Days, estimate_days, from_survey=True)

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return opening(keys, clock, **day_state(self.fit, people, clock))

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        return followed(_write, (self.fit, clock.start, clock.wall_end), state, until)


@jitable
def _advance(tables: tuple[Days, int, int], row: Row) -> None:
    days, start, end = tables
    join_day(days, row, start, end)
    take_trip(days, row, end)


@kernel
def _write(tables: tuple[Days, int, int], state: np.ndarray, until: int, page: Page) -> None:
    follow_in_detail(_advance, tables, state, until, page)
