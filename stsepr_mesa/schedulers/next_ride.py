"""Drawing a rider's next ride: its day, its time, its two stations and its duration.

A rider has so many days with a ride in each stretch as long as the real period. Their own hours are
quantiles that they keep from day to day, so everyone's hours together are still the real ones.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import NONE, Row, record
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Key, branch, uniform, uniforms, weighted_choice
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.evidence.trees import quantile
from stsepr_mesa.schedulers.base import ENDED
from stsepr_mesa.schedulers.next_station import (
    Network,
    draw_station,
    km_between,
    named_stations,
    new_station,
    note_exit,
    situation_of,
    usual_exit,
)
from stsepr_mesa.schedulers.ride_habits import (
    BACK,
    ENTRY,
    EXIT,
    HALF_HOURS,
    LATER,
    REMEMBERED,
    ROUTINES,
    SOON,
    SOON_WITHIN,
    SPELLS,
    TO_SECOND,
    WEEKEND_KINDS,
    Day,
    Ride,
    RideHabits,
    length_of,
    level_of,
    urgency_of,
)
from stsepr_mesa.space.sphere import nearest
from stsepr_mesa.space.tessellation import Tessellation

_HALF_HOUR = HOUR // 2
_LEEWAY = 0.03  # by how many quantiles a ride at the own time may stray
_STEEPEST = 2  # a fall in entries within the hour that short waits do not yet show
_FOR_RIDES = 2**18  # a child of a person's key, clear of those that their days use
_FOR_DAYS, _FOR_KIND, _FOR_SECOND, _FOR_HOURS = -2, -3, -4, -5  # children of that; days have those from 0

RIDER = record(
    luck="u8",
    **dict.fromkeys(("level", "pace", "routine", "weekends"), "i1"),
    **dict.fromkeys(("own_station", "second_station", "riding_days"), "i4"),
    ride_day="i4",  # from 0 for the run's eve
    days_left="i4",  # with a ride, in this stretch
    rode="u1",  # a bit for each of the latest days, if it had a ride
    idle="i1",  # the first axis of `streaks`
    rides="i2",  # on that day
    rested="?",  # whether one of them came `LATER`
    **dict.fromkeys(("enters", "exits"), "i8"),  # the times of the latest ride
    **dict.fromkeys(("entry", "exit"), "i4"),
    **dict.fromkeys(("last_role", "used", "known"), "i1"),
    stations=f"{REMEMBERED}i4",
    uses=f"{REMEMBERED}u1",
    went=f"{REMEMBERED + 2}i4",  # the exit of the last ride from each of those, and from the own two
)


class Calendar(NamedTuple):
    """A run's period on the wall clock."""

    start: int
    end: int
    first_dawn: int  # of the eve
    first_weekday: int

    @classmethod
    def of(cls, clock: Clock) -> Self:
        """From the run's clock."""
        return cls(
            clock.start,
            clock.wall_end,
            DAWN - DAY - clock.week_offset % DAY,
            (clock.week_offset // DAY - 1) % 7,
        )


def riders(network: Network, tiles: Tessellation, homes: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Rows of `RIDER` for people who have yet to ride. Someone who lives at no station uses the nearest."""
    habits, rows = network.habits, np.zeros(len(keys), RIDER)
    stations, own = np.flatnonzero(habits.appeal.any(axis=(0, 1))), np.array(homes)
    if (apart := ~np.isin(own, stations)).any():
        at = tiles.lat[own[apart]], tiles.lng[own[apart]]
        own[apart] = stations[nearest(tiles.lat[stations], tiles.lng[stations], *at)]
    rows["luck"], rows["own_station"] = branch(keys, np.full(len(keys), _FOR_RIDES)), own
    rows["riding_days"] = weighted_choice(habits.riding_days, uniforms(rows["luck"].copy(), _FOR_DAYS))
    rows["ride_day"] = rows["entry"] = rows["exit"] = rows["went"] = NONE
    _draw_traits(network, rows)
    return rows


@kernel
def _draw_traits(network: Network, rows: np.ndarray) -> None:
    for row in rows:
        row.level = level_of(row.riding_days)
        kind = int(quantile(network.habits.kinds, (np.int64(row.level),), uniform(row.luck, _FOR_KIND), 0))
        row.pace, row.routine = divmod(kind // WEEKEND_KINDS, ROUTINES)
        row.weekends, row.second_station = kind % WEEKEND_KINDS, NONE
        pull, key = network.habits.pulls[TO_SECOND], branch(row.luck, _FOR_SECOND)
        second = new_station(network, row, network.seconds, row.own_station + 0, pull, False, key)
        row.second_station = row.own_station if second == NONE else second


@jitable
def _weekday(calendar: Calendar, row: Row) -> int:
    return (calendar.first_weekday + row.ride_day) % 7


@jitable
def _rides_next_day(habits: RideHabits, calendar: Calendar, row: Row) -> bool:
    """The days that are left are spread over those to come, by their weights and in streaks."""
    row.ride_day, row.rides, row.rested = row.ride_day + 1, 0, False
    stretch, weekday, weights = (
        len(habits.riding_days) - 1,
        _weekday(calendar, row),
        habits.weekdays[row.weekends],
    )
    into = max(row.ride_day - 1, 0) % stretch  # the eve is a first day too, of a stretch that is cut short
    if into == 0:
        row.days_left, row.rode, row.idle = row.riding_days, 0, 0
    to_come = 0.0
    for ahead in range(7):
        to_come += weights[(weekday + ahead) % 7] * ((stretch - into - ahead + 6) // 7)
    need = min(row.days_left * weights[weekday] / to_come, 1.0) if weights[weekday] else 0.0
    odds = need * habits.steadying[into] * habits.streaks[row.idle, row.rode >> 6 & 1, urgency_of(need)]
    rides = uniform(branch(row.luck, row.ride_day), 0) * (odds + 1 - need) < odds
    row.days_left, row.rode = row.days_left - rides, (row.rode << 1 | rides) & 255
    row.idle = 1 if rides else min(row.idle + (row.idle > 0), len(habits.streaks) - 1)
    return rides


@jitable
def _habitual(habits: RideHabits, row: Row, later: int, weekday: int, key: Key) -> float:
    """The quantile of a ride's time. Reflecting it at 0 and 1 leaves it uniform over people."""
    if row.rested or uniform(key, 1) >= habits.punctuality[later, row.routine]:
        return uniform(key, 2)
    habit = uniform(branch(row.luck, _FOR_HOURS), 2 * (weekday >= 5) + later)
    strayed = abs(habit + (uniform(key, 2) - uniform(key, 3)) * _LEEWAY)
    return min(strayed, 2 - strayed) * (1 - 1e-9)


@jitable
def _spell(position: float) -> int:
    whole = int(position)
    return int(SPELLS[whole] + (position - whole) * (SPELLS[whole + 1] - SPELLS[whole]))


@jitable
def _ride_key(row: Row) -> Key:
    return branch(branch(row.luck, row.ride_day), 1 + row.rides)


@jitable
def _again(network: Network, calendar: Calendar, row: Row, dawn: int) -> int:
    """When the day's next ride begins, or `ENDED`."""
    habits, weekday, key = network.habits, _weekday(calendar, row), _ride_key(row)
    time, took = (row.exits - dawn) // _HALF_HOUR, row.exits - row.enters
    now = situation_of(network, row, weekday, time, took, named_stations(row, row.exit, row.entry, NONE))[:10]
    sequel, enters = int(quantile(habits.sequels, now, uniform(key, 0), 0)), dawn + DAY
    if sequel == SOON:
        enters = row.exits + _spell(quantile(habits.short_waits, now, uniform(key, 1), 0))
        then, busy = min((enters - dawn) // _HALF_HOUR, HALF_HOURS - 1), habits.service[now[4]]
        if uniform(key, 2) * busy >= _STEEPEST * habits.service[then]:  # the service is closing
            return ENDED
    elif sequel == LATER and time < HALF_HOURS:
        luck, past = _habitual(habits, row, 1, weekday, key), (1 << time + 2) - 1
        position, row.rested = quantile(habits.later_times, now, luck, past), True
        enters = enters if position == NONE else dawn + int(position * _HALF_HOUR)
    return enters if enters < dawn + DAY else ENDED


@jitable
def next_ride(network: Network, calendar: Calendar, row: Row) -> None:
    """Set `enters`, `exits`, `entry` and `exit`. After the last ride, `enters` is `ENDED`."""
    habits, dawn = network.habits, calendar.first_dawn + row.ride_day * DAY
    enters = _again(network, calendar, row, dawn) if row.rides else ENDED
    while enters == ENDED:
        dawn += DAY
        if dawn >= calendar.end:
            row.enters = ENDED
            return
        if _rides_next_day(habits, calendar, row):
            weekday, overnight = _weekday(calendar, row), row.exit != NONE and row.exits > dawn - 2 * HOUR
            day = Day(
                np.int64(row.level), np.int64(row.pace), np.int64(row.routine), weekday, np.int64(overnight)
            )
            position = quantile(
                habits.first_times, day, _habitual(habits, row, 0, weekday, _ride_key(row)), 0
            )
            enters = dawn + int(position * _HALF_HOUR)
    wait = 0 if row.exit == NONE else max(enters - row.exits, 2)
    enters = enters if row.exit == NONE else row.exits + wait
    enters += (enters + 1) % HOUR == 0  # so that nothing that begins on the hour comes between its two taps
    weekday, time, key = _weekday(calendar, row), (enters - dawn) // _HALF_HOUR, _ride_key(row)
    named = named_stations(row, row.exit, row.entry, NONE)
    now = situation_of(network, row, weekday, time, wait, named)
    row.entry = draw_station(network, row, ENTRY, now, named, 0 < wait < SOON_WITHIN, branch(key, -2))
    named = named_stations(row, row.entry, named[BACK], usual_exit(row))
    now = situation_of(network, row, weekday, time, wait, named)
    row.exit = draw_station(network, row, EXIT, now, named, False, branch(key, -3))
    note_exit(row)
    ride = Ride(length_of(km_between(network, row.entry, row.exit)), now.pace, weekday, now.time)
    row.exits = enters + max(_spell(quantile(habits.durations, ride, uniform(key, 4), 0)), 2)
    row.enters, row.rides = enters if row.exits < calendar.end - 1 else ENDED, min(row.rides + 1, 2**14)


def trial(network: Network, rows: np.ndarray, clock: Clock, most: int) -> tuple[Any, ...]:
    """How many riders' rides fit into `most`; then those rides' people, two times and two stations."""
    rides = np.empty((5, most), np.int64)
    people, count = _fill_trial(network, Calendar.of(clock), rows, rides)
    return people, *rides[:, :count]


@kernel
def _fill_trial(network: Network, calendar: Calendar, rows: np.ndarray, rides: np.ndarray) -> tuple[int, int]:
    count = 0
    for person, row in enumerate(rows):
        before = count
        while row.enters != ENDED:
            if count == rides.shape[1]:
                return person, before
            next_ride(network, calendar, row)
            rides[0, count], rides[1, count], rides[2, count] = person, row.enters, row.exits
            rides[3, count], rides[4, count] = row.entry, row.exit
            count += calendar.start < row.enters < ENDED
    return len(rows), count
