"""Whole days around sparse records: the records come as `bursty` has them, and a survey's day fills the rest.

Each record takes a person out of their planned day for a while. Afterwards they go wherever the plan has
them by then, unless the next record is near. So dense records leave no room for a borrowed day.
"""

from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import branch, uniform
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.evidence.trees import quantile
from stsepr_mesa.schedulers.base import (
    AGAIN,
    ENDED,
    HOME,
    OTHER,
    SAME,
    TO_BASE,
    UNSEEN,
    WORK,
    Page,
    Schedule,
    follow_in_detail,
    followed,
    opening,
)
from stsepr_mesa.schedulers.bursty import Bursty, next_record
from stsepr_mesa.schedulers.bursty_timing import RecordTiming
from stsepr_mesa.schedulers.days import CAR, END, NO_OUTINGS, OUT, Days, Moment, in_the_week, seconds_at
from stsepr_mesa.schedulers.survey import day_state, join_day, plan_trip, take_trip

_LEAD = HOUR  # how long before a record its place is chosen, and so the longest trip that is not hurried
_NIGHT_LEAD = HOUR // 4  # nobody rises an hour early for one, and the streets are empty
_WORTH_GOING = HOUR // 2  # a planned activity with less time than this is left out
_WORTH_RETURNING = HOUR  # the same after a record, where the trip back takes some of that time
_SHORT_GAP = 2 * HOUR  # with the next record as near as this, a person stays where they are
_ALL_DAY = 10 * HOUR  # so they do between two records at one place, within this time and one day
_SHORTEST_VISIT, _LONGEST_VISIT = 15 * 60, 3 * HOUR
_SMALL_HOURS = HOUR, 5 * HOUR  # in which nobody lingers away from home
_USUAL_TRIP = 8, 4, CAR + 1  # about 2 km in 20 minutes by car, for a place that is not chosen yet
_FOR_VISITS = 2**19  # a child of a person's key


class AroundRecords(Bursty):
    """`bursty` with `whole_days`. Records that are `complete` stays take only their trips from the survey."""

    def __init__(self, given: Any, fit: RecordTiming, days: Days, complete: bool) -> None:
        super().__init__(given, fit)
        self.days, self.complete = days, complete

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        state = day_state(self.days, people, clock) | ({"planned": ENDED} if self.complete else {})
        lives_at_base = (people["base"] == people["home"]).to_numpy()
        return opening(
            keys,
            clock,
            **self._state(keys),
            **state,
            record_time=0,
            record_purpose=np.int8(NONE),
            lives_at_base=lives_at_base,
            at_base=True,  # whether the latest record was
            at_work=False,
            moved=~lives_at_base,  # since then
            free_at=NONE,  # when the latest record lets them go back to their plan, if they have not yet
            meant=np.int8(HOME),  # where the plan has them, or `NONE` for an outing
        )

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        return followed(_write, (self.days, self._tables(clock), clock.start, clock.wall_end), state, until)


@jitable
def _draw_record(timing: Any, row: Row) -> None:
    time, purpose = row.time, row.purpose
    next_record(timing, row)
    row.record_time, row.record_purpose, row.time, row.purpose = row.time, row.purpose, time, purpose


@jitable
def _is_night(since_monday: int) -> bool:
    return _SMALL_HOURS[0] <= since_monday % DAY < _SMALL_HOURS[1]


@jitable
def _visit(days: Days, row: Row, since_monday: int) -> tuple[int, int]:
    """Why a record away from home was made, and for how long: as on an outing at that time of the week."""
    (weekday, time), key = in_the_week(since_monday), branch(row.key, _FOR_VISITS)
    who = weekday, np.int64(row.age_band), np.int64(row.remoteness), OUT, 0, 0, time
    moment = Moment(*who, 0, 0, 0, HOME, HOME, 0, 0, 0, 0, END, 0, 0)
    purpose = int(quantile(days.purposes, moment, uniform(key, 2 * since_monday), NO_OUTINGS))
    purpose = OTHER if purpose == NONE else purpose
    moment = Moment(*who, 1, 1, 0, purpose, HOME, *_USUAL_TRIP, _USUAL_TRIP[0], HOME, 0, 0)
    seconds = seconds_at(quantile(days.stays, moment, uniform(key, 2 * since_monday + 1), 0))
    until_night = 0 if _is_night(since_monday) else (_SMALL_HOURS[0] - since_monday) % DAY
    return purpose, max(min(seconds, _LONGEST_VISIT, until_night), _SHORTEST_VISIT)


@jitable
def _take_record(days: Days, timing: Any, row: Row) -> None:
    time, repeats = row.record_time, row.record_purpose == SAME
    row.at_base = row.at_base if repeats else row.record_purpose == HOME
    row.at_work = row.at_work if repeats else row.record_purpose == WORK
    purpose, seconds, aim = HOME, _SHORTEST_VISIT, NONE
    if not (row.at_base and row.lives_at_base):
        purpose, seconds = _visit(days, row, time + timing.origin)
        aim = TO_BASE if row.at_base else AGAIN if repeats else NONE
    if row.at_work:
        purpose, aim = WORK, NONE
    lead = _NIGHT_LEAD if _is_night(time + timing.origin) else _LEAD
    if repeats and not row.moved:
        row.time, row.purpose, row.aim = time, SAME, NONE
    else:
        row.time, row.purpose, row.aim = max(time - lead, row.time + max(row.lead, 0) + 1), purpose, aim
    row.lead, row.duration, row.moved, row.free_at = time - row.time, 0, False, time + seconds
    _draw_record(timing, row)


@jitable
def _stays_on(timing: Any, row: Row) -> bool:
    latest, dawn = row.time + row.lead, DAWN - timing.origin
    hurried = _is_night(row.free_at + timing.origin) and row.record_purpose != SAME
    if row.planned == ENDED or row.record_time - row.free_at < (_WORTH_GOING if hurried else _SHORT_GAP):
        return True
    again = row.record_purpose == SAME and not (row.at_base and row.lives_at_base)
    return (
        again
        and row.record_time - latest < _ALL_DAY
        and (row.record_time - dawn) // DAY == (latest - dawn) // DAY
    )


@jitable
def _advance(tables: tuple[Days, Any, int, int], row: Row) -> None:
    days, timing, start, end = tables
    if row.record_purpose == NONE:
        join_day(days, row, start, end)
        _draw_record(timing, row)
    if row.free_at != NONE:
        while row.planned < min(row.free_at + _WORTH_RETURNING, end):
            row.meant = row.heading if row.heading_aim == NONE else NONE
            plan_trip(days, row, end)
        if not _stays_on(timing, row):
            free_at, row.free_at = row.free_at, NONE
            # A planned outing is not taken up again: the record was that outing.
            if row.meant == NONE and row.planned - free_at > _SHORT_GAP:
                row.meant = HOME
            if row.meant != NONE and not (row.meant == HOME and row.at_base and row.lives_at_base):
                row.time, row.purpose, row.aim, row.lead, row.moved = free_at, row.meant, NONE, UNSEEN, True
                return
    if row.planned == ENDED and row.record_time == ENDED:
        row.time = ENDED
    elif row.free_at == NONE and max(row.planned + _WORTH_GOING, row.arrived) < row.record_time - _LEAD:
        row.meant, row.lead, row.moved = row.heading if row.heading_aim == NONE else NONE, UNSEEN, True
        take_trip(days, row, end)
    else:
        _take_record(days, timing, row)


@kernel
def _write(tables: tuple[Days, Any, int, int], state: np.ndarray, until: int, page: Page) -> None:
    follow_in_detail(_advance, tables, state, until, page)
