"""Rides between stations, as cards and cameras record them: each is an entry, and then an exit.

An entry is an activity at a tile. Its exit has the purpose `SAME`, so that it shares the entry's fate. Its
duration is the ride's, and its aim the ride's ring. `movement/with_rides.py` carries them out.

With whole days, a survey's day fills the time that the rides leave. People go home from their home station,
and to work from their second one.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row, record
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.schedulers.base import (
    EDUCATION,
    ENDED,
    HOME,
    OTHER,
    SAME,
    UNSEEN,
    WORK,
    BulkScheduler,
    Schedule,
    opening,
)
from stsepr_mesa.schedulers.days import Days
from stsepr_mesa.schedulers.next_ride import Calendar, next_ride, riders
from stsepr_mesa.schedulers.next_station import Network, ring_of
from stsepr_mesa.schedulers.ride_fit import estimate_rides
from stsepr_mesa.schedulers.ride_habits import RideHabits
from stsepr_mesa.schedulers.survey import day_state, join_day, plan_trip, take_trip
from stsepr_mesa.space.tessellation import Tessellation

_QUARTER = HOUR // 4
_LEAD = HOUR  # the longest way to a station that is not hurried
_WORTH_GOING = HOUR // 2  # a planned activity with less time than this is left out
_WORTH_LEAVING = 3 * HOUR  # with the next ride as near as this, a person stays where the last one took them
_VISIT, _WORKING_DAY = HOUR, 8 * HOUR  # how long they stay otherwise
_LATEST_SHIFT, _SMALL_HOURS = 10 * HOUR, 20 * HOUR  # after dawn
_WAITING, _ABOARD, _ALIGHTED, _VISITING = range(4)  # what a rider is at
_ROWS_AT_ONCE = 1 << 17
_ACTIVITY = record(start="i8", purpose="i1", duration="i4", tile="i4", aim="i1", lead="i2")


class RideSettings(Settings):
    """How rides are made."""

    ride_mode: Literal["walk", "bike", "car", "transit", "other"] | None = Field(
        None, description="The mode of rides between stations; else going by their speed, or car for cameras."
    )
    whole_days: bool = Field(True, description="Between their records, people live whole days.")


class Rides(BulkScheduler):
    """The default model's scheduler where the records are trips."""

    name = "rides"
    fitter = Fitter("rides", RideHabits, estimate_rides)
    settings = RideSettings

    def __init__(self, given: Any, fit: RideHabits, tiles: Tessellation, days: Days | None = None) -> None:
        super().__init__(given, fit)
        self.tiles, self.days, self.network = tiles, days, Network.of(fit, tiles)

    def riders(self, people: pd.DataFrame, keys: np.ndarray) -> np.ndarray:
        """Their traits and own stations, as rows of `next_ride.RIDER`."""
        return riders(self.network, self.tiles, people["home"].to_numpy(), keys)

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        own: dict[str, Any] = {"duration": np.int32(0), "aim": np.int8(NONE), "lead": np.int32(0)}
        if self.days is not None:
            works = people["work"].to_numpy() != NONE
            own = day_state(self.days, people, clock) | {"works": works, "meant": np.int8(HOME)}
        own |= {"place": np.int32(NONE), "stage": np.int8(NONE), "free_at": 0, "got_off": np.int32(NONE)}
        parts = opening(keys, clock, **own), self.riders(people, keys)
        fields = {name: part[name] for part in parts for name in part.dtype.names or ()}
        state = np.zeros(
            len(keys), record(**{name: (each.dtype, each.shape[1:]) for name, each in fields.items()})
        )
        for name, values in fields.items():
            state[name] = values
        return state

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        quarters = np.arange(0, clock.wall_end + 2 * _QUARTER, _QUARTER)
        skipped = np.diff(clock.elapsed(quarters) if clock.changes else quarters) == 0
        tables: Any = self.network, Calendar.of(clock), skipped
        kernel, tables = (_write, tables) if self.days is None else (_write_days, (*tables, self.days))
        lengths, reached = np.zeros(len(state), np.int64), np.zeros(2, np.int64)
        pages: list[np.ndarray] = []
        while not pages or reached[0] < len(state):
            page = np.empty(_ROWS_AT_ONCE, _ACTIVITY)
            kernel(tables, state, until, lengths, page, reached)
            pages.append(page[: reached[1]])
        rows = np.concatenate(pages)
        return Schedule.of(lengths, **{name: rows[name] for name in _ACTIVITY.names or ()})


@jitable
def _draw_ride(tables: Any, row: Row) -> None:
    """The next that begins within the run, and not in or just after an hour that the clocks skip."""
    network, calendar, skipped = tables[:3]
    while True:
        next_ride(network, calendar, row)
        if row.enters == ENDED:
            return
        soonest = max(row.enters - _LEAD, 0)
        if row.enters > calendar.start and not (
            skipped[row.enters // _QUARTER] or skipped[soonest // _QUARTER]
        ):
            return


@jitable
def _set(row: Row, time: int, purpose: int, lead: int) -> None:
    row.time, row.purpose, row.lead = max(time, row.time + 1), purpose, lead
    row.place, row.aim, row.duration = NONE, NONE, 0


@jitable
def _enter(row: Row, lead: int) -> None:
    _set(row, row.enters - lead, OTHER, 0)
    row.place, row.lead, row.duration, row.stage = row.entry, max(row.enters - row.time, 0), 1, _ABOARD


@jitable
def _exit(tables: Any, row: Row) -> None:
    _set(row, row.enters + 1, SAME, 0)
    row.place, row.duration, row.stage = row.exit, row.exits - row.enters - 1, _ALIGHTED
    row.aim, row.free_at, row.got_off = ring_of(tables[0], row.entry, row.exit), row.exits, row.exit
    _draw_ride(tables, row)


@jitable
def _advance(tables: Any, row: Row) -> None:
    if row.stage == NONE:
        _draw_ride(tables, row)
    if row.stage == _ABOARD:
        _exit(tables, row)
    elif row.enters == ENDED:
        row.time = ENDED
    else:
        _enter(row, 0)


@jitable
def _walks_on(calendar: Calendar, row: Row) -> bool:
    """From the exit to home or to work, if it is theirs. `free_at` becomes the end of what they came for."""
    arrived, (day, time) = row.free_at, divmod(row.free_at - calendar.first_dawn, DAY)
    at_home, rest = row.got_off == row.own_station, row.enters - arrived
    on_duty = row.works and row.got_off == row.second_station and not at_home and rest > _WORTH_LEAVING
    on_duty = on_duty and time < _LATEST_SHIFT and (calendar.first_weekday + day) % 7 < 5
    row.free_at += _WORKING_DAY if on_duty else _QUARTER if time > _SMALL_HOURS - _VISIT else _VISIT
    if not (on_duty or (at_home and rest > _LEAD)):
        return False
    _set(row, arrived + 1, HOME if at_home else EDUCATION if row.studies else WORK, UNSEEN)
    return True


@jitable
def _skip_trip(days: Days, row: Row, end: int) -> None:
    row.meant = row.heading if row.heading_aim == NONE else HOME
    plan_trip(days, row, end)


@jitable
def _advance_in_days(tables: Any, row: Row) -> None:
    calendar, days, end = tables[1], tables[3], tables[1].end
    if row.stage == NONE:
        join_day(days, row, calendar.start, end)
        _draw_ride(tables, row)
        row.stage = _WAITING
    if row.stage == _ABOARD:
        _exit(tables, row)
        return
    if row.stage == _ALIGHTED:
        row.stage = _VISITING
        if _walks_on(calendar, row):
            return
    if row.stage == _VISITING and row.enters - row.free_at > _WORTH_LEAVING:
        while row.planned < min(row.free_at + _WORTH_GOING, end):
            _skip_trip(days, row, end)
        row.stage = _WAITING
        if row.meant != row.purpose:  # back to where the plan has them
            _set(row, row.free_at, row.meant, UNSEEN)
            return
    while row.stage == _WAITING and row.planned < end:
        if max(row.planned + _WORTH_GOING, row.arrived) >= row.enters - _LEAD:
            break
        rides_instead = row.entry == row.own_station and row.enters - row.planned < _LEAD + _WORTH_LEAVING
        if row.heading != HOME and rides_instead:
            _skip_trip(days, row, end)
        else:
            row.meant, row.place, row.lead = row.heading if row.heading_aim == NONE else HOME, NONE, UNSEEN
            take_trip(days, row, end)
            return
    if row.enters == ENDED:
        row.time = ENDED
    else:
        _enter(row, _LEAD)


@jitable
def _follow(
    advance: Any,
    tables: Any,
    state: np.ndarray,
    until: int,
    lengths: np.ndarray,
    page: np.ndarray,
    reached: np.ndarray,
) -> None:
    """As `base.follow`, for activities that have a tile."""
    used = 0
    for person in range(reached[0], len(state)):
        row = state[person]
        while row.time < until:
            if used == len(page):
                reached[0], reached[1] = person, used
                return
            activity = page[used]
            activity.start, activity.purpose, activity.duration = row.time, row.purpose, row.duration
            activity.tile, activity.aim, activity.lead = row.place, row.aim, row.lead
            advance(tables, row)
            lengths[person], used = lengths[person] + 1, used + 1
    reached[0], reached[1] = len(state), used


@kernel
def _write(
    tables: Any, state: np.ndarray, until: int, lengths: np.ndarray, page: np.ndarray, reached: np.ndarray
) -> None:
    _follow(_advance, tables, state, until, lengths, page, reached)


@kernel
def _write_days(
    tables: Any, state: np.ndarray, until: int, lengths: np.ndarray, page: np.ndarray, reached: np.ndarray
) -> None:
    _follow(_advance_in_days, tables, state, until, lengths, page, reached)
