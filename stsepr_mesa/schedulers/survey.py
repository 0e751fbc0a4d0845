"""Whole days like those of a travel survey, drawn a trip at a time: why, when, and how far.

A day runs from dawn to dawn. Its kind comes first: at work, at school, otherwise out, or at home. Each
answer is a quantile of a tree's leaf, and a habit is a quantile that a person keeps from day to day.
"""

from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Key, branch, uniform
from stsepr_mesa.core.jit import jitable, kernel, not_inlined
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.evidence.trees import find_leaf, quantile, share_of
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
    ADULT,
    AGE_BANDS,
    AROUND_HOME,
    AT_HOME,
    AT_SCHOOL,
    AT_WORK,
    END,
    OUT,
    REMOTENESS,
    TO_ANCHOR,
    YEARS,
    Days,
    Journey,
    Moment,
    half_hours,
    may_end,
    seconds_at,
    time_bin,
    travel,
)
from stsepr_mesa.schedulers.days_fit import estimate_days

# What one day of each person cannot show is assumed.
_ATTENDANCE = 0.85  # the share of workers and students who go, on the weekday when most do
_SCHOOL_AGE = 6 // YEARS  # from then until they are adults, everyone is a pupil
_USUAL_WEEK = 0.85  # the chance that a person works, or does not, as on that day of their usual week
_USUAL_REACH = 0.5  # the chance that an outing goes as far as the person's usual one of that purpose
_WORK_LEEWAY, _LEEWAY = 0.04, 0.35  # by how many quantiles a time may stray from the person's habit

_SURE_STAY = 15 * 60  # seconds of a stay that are kept even after a late arrival
_SHORTEST_LEG = 2  # a ring
_MOST_TRIPS = 24
_GETTING_UP, _MORNING = 6 * HOUR, 8 * HOUR  # after midnight, and after dawn
_REST = 4 * HOUR  # with less than this after a night shift, the day is off
_FOR_WEEK, _FOR_HOURS, _FOR_REACH = -4, -5, -6  # children of a person's habit; trips have those from 0


def role_shares(days: Days) -> np.ndarray:
    """By band of age and remoteness, the shares of people with a workplace, and with a place of study."""
    shares = np.zeros((AGE_BANDS, REMOTENESS, 2))
    _fill_most_going(days.kinds, shares)
    needed, shares = shares, shares / _ATTENDANCE
    pupils = shares[_SCHOOL_AGE:ADULT]
    pupils[..., 1] = np.where(pupils[..., 1] > 0, 1 - pupils[..., 0], 0)
    # Where both do not fit, each keeps the people who are seen to go, and they share the rest.
    spare, wanted = 1 - needed.sum(axis=2, keepdims=True), (shares - needed).sum(axis=2, keepdims=True)
    return needed + (shares - needed) * np.clip(spare / np.maximum(wanted, 1e-9), 0, 1)


@kernel
def _fill_most_going(kinds: np.ndarray, shares: np.ndarray) -> None:
    for age in range(AGE_BANDS):
        for remoteness in range(REMOTENESS):
            for weekday in range(7):
                at, most = find_leaf(kinds, (weekday, age, remoteness)), shares[age, remoteness]
                most[0] = max(most[0], share_of(kinds, at, AT_WORK))
                most[1] = max(most[1], share_of(kinds, at, AT_SCHOOL))


def day_state(days: Days, people: pd.DataFrame, clock: Clock) -> dict[str, Any]:
    """The fields of people's rows of state that `plan_trip` reads and writes."""
    given = {
        name: people[name].to_numpy(np.int64) for name in ("age_band", "remoteness", "commute", "studies")
    }
    holders = role_shares(days)[given["age_band"], given["remoteness"], given["studies"]]
    small = ("kind", "owed", "trips", "doing", "before", "leg", "out", "last_time", "last_mode", "heading")
    return {
        **{name: values.astype(np.int8) for name, values in given.items()},
        **dict.fromkeys(small, np.int8(0)),
        "habit": people["habit"].to_numpy(np.uint32),
        "holders": np.where(people["work"] == NONE, np.inf, holders).astype(np.float32),
        "midnight": -(clock.week_offset % DAY) - DAY,  # of the day being planned, which is first the eve
        "weekday": np.int8((clock.week_offset // DAY - 1) % 7),
        "asleep": True,  # whether that day has no more trips
        "arrived": 0,  # at the place of the latest planned trip
        "planned": clock.start,  # when that trip begins
        **dict.fromkeys(("heading_aim", "aim"), np.int8(NONE)),
        **dict.fromkeys(("duration", "lead", "travelled", "stayed"), np.int32(0)),
    }


@jitable
def moment_of(row: Row, time: int, going: int) -> Moment:
    """Where a person stands in their day at a time."""
    commute = row.commute if row.kind >= AT_WORK else 0
    who = np.int64(row.weekday), np.int64(row.age_band), np.int64(row.remoteness), np.int64(row.kind)
    day = np.int64(commute), np.int64(row.owed), max(half_hours(time - row.midnight), 0), np.int64(row.trips)
    spent = np.int64(row.travelled // (HOUR // 4)), np.int64(row.stayed // (HOUR // 2))
    trip = np.int64(row.leg), np.int64(row.last_time), np.int64(row.last_mode)
    return Moment(
        *who,
        *day,
        *spent,
        np.int64(row.doing),
        np.int64(row.before),
        *trip,
        np.int64(row.out),
        np.int64(going),
    )


@jitable
def _wake(days: Days, row: Row) -> None:
    """Begin the next day."""
    row.midnight, row.weekday = row.midnight + DAY, (row.weekday + 1) % 7
    row.trips, row.doing, row.before, row.leg, row.out, row.asleep = 0, HOME, HOME, 0, 0, False
    row.last_time, row.last_mode, row.travelled, row.stayed = 0, 0, 0, 0
    habit, key = np.uint64(row.habit), _day_key(row)
    at, duty = find_leaf(days.kinds, moment_of(row, 0, END)), AT_SCHOOL if row.studies else AT_WORK
    usual = uniform(key, -2) < _USUAL_WEEK
    luck = uniform(branch(habit, _FOR_WEEK), row.weekday) if usual else uniform(key, -3)
    at_home, out = share_of(days.kinds, at, AT_HOME), share_of(days.kinds, at, OUT)
    if luck * row.holders < share_of(days.kinds, at, duty):
        row.kind = duty
    else:
        row.kind = OUT if uniform(key, -4) * (at_home + out) < out else AT_HOME
    row.owed = row.kind >= AT_WORK


@jitable
def _day_key(row: Row) -> Key:
    return branch(row.key, 2**20 + row.midnight // DAY)  # well clear of the children that records use


@jitable
def _next_purpose(days: Days, row: Row, now: int, luck: float) -> int:
    if row.kind == AT_HOME or row.trips >= _MOST_TRIPS:
        return END if row.doing == HOME else HOME
    moment = moment_of(row, now, END)
    barred = (row.doing == HOME) << HOME | (row.owed or row.trips == 0 or not may_end(moment)) << END
    barred |= (row.kind != AT_WORK) << WORK | (row.kind == OUT) << EDUCATION
    going = int(quantile(days.purposes, moment, luck, barred))
    if going != NONE:
        return going
    return _duty(row) if row.owed else END if row.doing == HOME else HOME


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
def _draw_aim(days: Days, row: Row, going: int, key: Key) -> int:
    if going == HOME or (going == _duty(row) and row.owed):
        return NONE
    usual = row.doing == HOME and uniform(key, 2) < _USUAL_REACH
    luck = uniform(branch(np.uint64(row.habit), _FOR_REACH), going) if usual else uniform(key, 3)
    barred = (going != _duty(row) or going == row.doing) << TO_ANCHOR
    aim = int(quantile(days.aims, moment_of(row, row.planned, going), luck, barred))
    return NONE if aim == TO_ANCHOR else _SHORTEST_LEG if aim == NONE else aim


@jitable
def _set_out(days: Days, row: Row, going: int, aim: int) -> None:
    """Reckon when the trip will end. The run draws the same time, if its place lies at this distance."""
    if going == HOME:
        leg, out = row.out + 0, 0
    elif aim == NONE:
        leg, out = row.leg if row.out >= row.commute and row.trips else row.commute, row.commute + 0
    elif aim >= AROUND_HOME:
        leg, out = max(row.out, aim - AROUND_HOME), aim - AROUND_HOME
    else:
        leg, out = aim, max(row.out, aim)
    onward = np.int64(row.doing != HOME)
    who = (
        np.int64(row.age_band),
        np.int64(row.remoteness),
        np.int64(row.weekday),
        half_hours(row.planned - row.midnight),
    )
    trip = Journey(
        np.int64(leg), going, *who, row.leg * onward, row.last_time * onward, row.last_mode * onward, 0
    )
    mode, seconds = travel(days.travel_times, days.modes, np.uint64(row.habit), row.planned, trip)
    row.travelled, row.stayed = (
        row.travelled + seconds,
        row.stayed + (row.planned - row.arrived) * (row.trips > 0),
    )
    row.arrived, row.last_time, row.last_mode = row.planned + seconds, time_bin(seconds), mode + 1
    row.owed = row.owed and not (going == _duty(row) and aim == NONE)
    row.before, row.doing, row.leg, row.out, row.trips = row.doing, going, leg, out, row.trips + 1
    row.heading, row.heading_aim = going, aim


@not_inlined
def plan_trip(days: Days, row: Row, end: int) -> None:
    """Set `planned`, `heading` and `heading_aim` to the next trip's. If there is none, `planned` is `end`."""
    while row.midnight < end:
        if row.asleep:
            _wake(days, row)
        key, dawn = branch(_day_key(row), row.trips), row.midnight + DAWN
        now = row.arrived if row.trips else dawn
        going = _next_purpose(days, row, now, uniform(key, 0))
        leaves = dawn + DAY
        if going != END:
            luck = _habitual(row, going, uniform(key, 1))
            leaves = max(
                now + seconds_at(quantile(days.stays, moment_of(row, now, going), luck, 0)), row.arrived + 1
            )
        away = row.trips == 0 and row.heading != HOME
        if away and (row.heading == WORK or leaves > dawn + _MORNING):
            # After a night elsewhere people go straight to a morning's activity, or else home to rest.
            home_at = row.midnight + _GETTING_UP + int(uniform(key, 4) * 3 * HOUR)
            row.planned = row.arrived = max(home_at, row.arrived + 1)
            row.asleep = row.heading == WORK and leaves < home_at + _REST
            row.heading, row.heading_aim = HOME, NONE
            return
        if leaves >= dawn + DAY and row.doing != HOME and going != END:  # the last trip home is not lost
            going, leaves = HOME, max(now + 1, dawn + DAY - 1 - int(uniform(key, 4) * 4 * HOUR))
        elif leaves >= dawn + DAY:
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
    plan_trip(days, row, end)
    row.duration = max(min(row.planned - arrived, _SURE_STAY), 0)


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
