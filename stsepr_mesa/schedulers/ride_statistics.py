"""What each person's rides say. Records are rides where the two of each share a number in `extra["ride"]`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import uniforms
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.evidence.anchors import favourites, remembered
from stsepr_mesa.evidence.groups import opens_group, pair_numbers
from stsepr_mesa.evidence.sums import Counts, OnTiles, Scope, Summed
from stsepr_mesa.evidence.trees import Cases
from stsepr_mesa.schedulers.ride_habits import (
    DONE,
    ENTRY,
    EXIT,
    FROM_HOME,
    HALF_HOURS,
    HOME_STATION,
    KINDS,
    KNOWN,
    LATER,
    MIDDAY,
    NEW,
    PACE_EDGES,
    PERIODS,
    ROUTINE_EDGES,
    ROUTINES,
    SECOND,
    SOON,
    SOON_WITHIN,
    SPELLS,
    STREAKS,
    TO_KNOWN,
    TO_NEW,
    TO_SECOND,
    WEEKEND_EDGES,
    WEEKEND_KINDS,
    Day,
    Ride,
    Situation,
    doublings,
    length_of,
    level_of,
    period_of,
    urgency_of,
)
from stsepr_mesa.space.rings import RINGS, rings_of
from stsepr_mesa.space.sphere import haversine_km

_HALF_HOUR = HOUR // 2
_UNTIMED_KMH = 20  # for a ride whose end has no time of its own


@dataclass(frozen=True, eq=False)
class Taps:
    """Whole rides, in order of person and time. Arrays of taps have a row for entries and one for exits."""

    person: np.ndarray  # by ride
    times: np.ndarray  # seconds on the wall clock since a Monday
    stations: np.ndarray
    lat: np.ndarray  # by tile
    lng: np.ndarray
    home: np.ndarray  # this and the next are by person
    second: np.ndarray

    def km(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Between tiles."""
        return haversine_km(self.lat[a], self.lng[a], self.lat[b], self.lng[b])

    @cached_property
    def day(self) -> np.ndarray:
        """A day runs from dawn to dawn, and a ride belongs to the one in which it begins."""
        return (self.times[ENTRY] - DAWN) // DAY

    @cached_property
    def half_hours(self) -> np.ndarray:
        """Of each tap, since that dawn."""
        return np.minimum((self.times - DAWN - self.day * DAY) // _HALF_HOUR, HALF_HOURS - 1)

    @cached_property
    def opens_day(self) -> np.ndarray:
        """Whether each ride is the first of its day."""
        return opens_group(self.person, self.day)

    def previous(self, values: np.ndarray, otherwise: int) -> np.ndarray:
        """The values of the person's ride before."""
        return np.where(opens_group(self.person), otherwise, np.roll(values, 1))

    @cached_property
    def wait(self) -> np.ndarray:
        """Seconds from the last exit to each entry; 0 for a person's first."""
        return np.where(
            opens_group(self.person), 0, np.maximum(self.times[ENTRY] - np.roll(self.times[EXIT], 1), 2)
        )

    @cached_property
    def here(self) -> np.ndarray:
        """The station of the tap before each."""
        return np.array([self.previous(self.stations[EXIT], NONE), self.stations[ENTRY]])

    @cached_property
    def origin(self) -> np.ndarray:
        """The same, with the home station before a person's first."""
        return np.where(self.here == NONE, self.home[self.person], self.here)

    @cached_property
    def uses(self) -> np.ndarray:
        """How many taps the person has made at each one's station before it."""
        pairs = pair_numbers(np.repeat(self.person, 2), self.stations.T.ravel())
        return pd.Series(pairs).groupby(pairs).cumcount().to_numpy().reshape(-1, 2).T

    @cached_property
    def usual(self) -> np.ndarray:
        """For an exit, that of the person's last ride from the same entry; otherwise `NONE`."""
        exits = pd.Series(self.stations[EXIT]).groupby(pair_numbers(self.person, self.stations[ENTRY]))
        return np.array([np.full(len(self.person), NONE), exits.shift(fill_value=NONE)])

    @cached_property
    def roles(self) -> np.ndarray:
        """Of each tap."""
        back = self.previous(self.stations[ENTRY], NONE)
        named = self.here, self.home[self.person], self.second[self.person], back, self.usual
        return np.select([*(self.stations == each for each in named), self.uses > 0], range(NEW), NEW)

    @cached_property
    def riding_days(self) -> np.ndarray:
        """Each person's number of days with a ride."""
        return np.bincount(self.person[self.opens_day], minlength=len(self.home))

    @cached_property
    def kinds(self) -> tuple[np.ndarray, ...]:
        """Each person's pace, routine and kind of weekend."""

        def each(values: Any) -> np.ndarray:
            return np.bincount(self.person, values, len(self.home))

        days, rides = np.maximum(self.riding_days, 1), each(None)
        own = (self.stations == self.home[self.person]) | (self.stations == self.second[self.person])
        return (
            np.digitize(rides / days, PACE_EDGES),
            np.digitize(each(own.mean(axis=0)) / np.maximum(rides, 1), ROUTINE_EDGES),
            np.digitize(each(self.opens_day & (self.day % 7 >= 5)) / days, WEEKEND_EDGES),
        )

    @cached_property
    def sequel(self) -> np.ndarray:
        """How each ride follows the one before; `DONE` if it opens a day."""
        return np.select([self.opens_day, self.wait < SOON_WITHIN], [DONE, SOON], LATER)

    @property
    def seconds(self) -> np.ndarray:
        """Each ride's duration."""
        seconds = self.times[EXIT] - self.times[ENTRY]
        return np.where(seconds > 0, seconds, self.km(*self.stations) * HOUR / _UNTIMED_KMH)

    @cached_property
    def situations(self) -> list[Situation]:
        """Before each entry, before each exit, and after each exit."""
        person, home, second = self.person, self.home[self.person], self.second[self.person]
        opening = np.maximum.accumulate(np.where(self.opens_day, np.arange(len(person)), 0))
        rides, back = np.arange(len(person)) - opening, self.previous(self.stations[ENTRY], NONE)

        def so_far(flags: np.ndarray) -> np.ndarray:
            flat, taps = flags.T.ravel(), 2 * np.bincount(person)
            before = np.cumsum(flat) - flat
            return (before - before[np.repeat(firsts(taps), taps)]).reshape(-1, 2).T

        def standing(tile: np.ndarray) -> np.ndarray:
            return np.select([tile == NONE, tile == home, tile == second], [0, HOME_STATION, SECOND], KNOWN)

        at_home, at_second = self.stations == home, (self.stations == second) & (second != home)
        known, used = (
            so_far((self.uses == 0) & ~at_home & ~at_second),
            (so_far(at_home) > 0) + 2 * (so_far(at_second) > 0),
        )
        who = level_of(self.riding_days)[person], *(trait[person] for trait in self.kinds[:2]), self.day % 7
        last_role = self.previous(self.roles[EXIT], 0), self.roles[ENTRY]
        before = [
            Situation._make(
                [
                    *(*who, self.half_hours[ENTRY], rides, doublings(self.wait)),
                    *(standing(self.here[side]), standing(back), last_role[side], known[side], used[side]),
                    *(rings_of(self.km(self.origin[side], own)) for own in (home, second)),
                    standing(self.usual[side]),
                ]
            )
            for side in (ENTRY, EXIT)
        ]
        after = before[EXIT]._replace(
            time=self.half_hours[EXIT],
            rides=rides + 1,
            wait=doublings(self.seconds),
            here=standing(self.stations[EXIT]),
            before=standing(self.stations[ENTRY]),
            role=self.roles[EXIT],
        )
        return [*before, after]


def _exits(records: Stays) -> np.ndarray:
    if "ride" not in records.extra:
        return np.empty(0, np.int64)
    return np.flatnonzero((np.diff(records.extra["ride"], prepend=NONE) == 0) & records.continues)


def riders(records: Stays, scope: Scope) -> Counts:
    """The people who have a whole ride."""
    return Counts(np.unique(records.person[_exits(records)]), (), (), 1)


@remembered
def taps_of(records: Stays) -> Taps:
    """A home station is where most mornings begin and other days end. The second is the most used other."""
    exits = _exits(records)
    rows, (lat, lng) = np.array([exits - 1, exits]), records.tiles[["lat", "lng"]].to_numpy().T
    columns = records.person[exits], records.seconds[rows], records.tile[rows], lat, lng
    taps, weight = Taps(*columns, exits[:0], exits[:0]), np.zeros(len(records))
    weight[exits - 1] = taps.opens_day & (taps.half_hours[ENTRY] < MIDDAY)
    weight[exits] = np.roll(taps.opens_day, -1) & (taps.half_hours[ENTRY] >= MIDDAY)
    home = favourites(records, [], weight)
    second = favourites(records, [home])
    return Taps(*columns, home, np.where(second == NONE, home, second))


def cases(records: Stays, question: str, share: float) -> Cases:
    """The real answers to one of `QUESTIONS`. Of rides, only about a share counts."""
    known = _all_cases(records)
    found = known[question]
    return found if question == "kinds" else found._replace(counted=found.counted & (known["luck"] < share))


@remembered
def _all_cases(records: Stays) -> dict[str, Any]:
    taps = taps_of(records)
    entry, exit, after = taps.situations
    everyone, sequel = np.ones(len(taps.person), bool), np.roll(taps.sequel, -1)
    overnight = taps.previous(taps.times[EXIT], 0) > taps.day * DAY + DAWN - 2 * HOUR
    ride = Ride(length_of(taps.km(*taps.stations)), entry.pace, entry.weekday, entry.time)

    def of_rides(situation: tuple[Any, ...], answer: np.ndarray, counted: np.ndarray) -> Cases:
        return Cases(taps.person, situation, answer, np.ones(len(answer)), counted)

    def spell(seconds: np.ndarray) -> np.ndarray:
        return np.digitize(seconds, SPELLS[1:-1])

    people, kind = np.arange(len(taps.home)), np.ravel_multi_index(taps.kinds, KINDS)
    return {
        "luck": uniforms(taps.times[ENTRY].astype(np.uint64)),
        "kinds": Cases(people, (level_of(taps.riding_days),), kind, np.ones(len(kind)), taps.riding_days > 0),
        "first_times": of_rides(Day(*entry[:4], overnight), entry.time, taps.opens_day),
        "sequels": of_rides(after[:10], sequel, everyone),
        "short_waits": of_rides(after[:10], spell(np.roll(taps.wait, -1)), sequel == SOON),
        "later_times": of_rides(after[:10], np.roll(entry.time, -1), sequel == LATER),
        "entries": of_rides(entry, taps.roles[ENTRY], everyone),
        "exits": of_rides(exit, taps.roles[EXIT], everyone),
        "durations": of_rides(ride, spell(taps.seconds), everyone),
    }


def rides_by_day(records: Stays, scope: Scope) -> Counts:
    """For the eve of the period, and each of its days."""
    taps = taps_of(records)
    return Counts(taps.person, (taps.day - scope.opening // DAY + 1,), (scope.days + 1,), scope.most_records)


def entries_by_time(records: Stays, scope: Scope) -> Counts:
    """By half hour."""
    taps = taps_of(records)
    return Counts(taps.person, (taps.half_hours[ENTRY],), (HALF_HOURS,), scope.most_records)


def _ridden(taps: Taps, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The people and the places in `days` of those days with a ride."""
    rows = taps.opens_day & np.isin(taps.day, days)
    return taps.person[rows], np.searchsorted(days, taps.day[rows])


def riding_days(records: Stays, scope: Scope, days: np.ndarray) -> list[Counts]:
    """People by how many of these days they ride on, and those days by kind of weekend and weekday."""
    taps = taps_of(records)
    person, day = _ridden(taps, days)
    people, counts = np.unique(person, return_counts=True)
    return [
        Counts(people, (counts,), (len(days) + 1,), 1),
        Counts(person, (taps.kinds[2][person], days[day] % 7), (WEEKEND_KINDS, 7), len(days)),
    ]


def streaks(records: Stays, scope: Scope, days: np.ndarray, weekdays: np.ndarray) -> Summed:
    """In each cell of `STREAKS`: the days on which a ride was in doubt, those expected, and those made."""
    taps = taps_of(records)
    person, day = _ridden(taps, days)
    weights, kind, people = weekdays[:, days % 7], taps.kinds[2], len(taps.home)
    shares = weights / np.maximum(weights[:, ::-1].cumsum(axis=1)[:, ::-1], 1e-300)
    by_day = np.split(person[np.argsort(day)], np.cumsum(np.bincount(day, minlength=len(days)))[:-1])
    left, idle, rode = np.bincount(person, minlength=people), np.zeros(people, int), np.zeros(people, int)
    table = np.zeros((3, np.prod(STREAKS)))
    for place, riding in enumerate(by_day):
        need, rides = left * shares[kind, place], np.bincount(riding, minlength=people)
        cell, doubtful = (
            np.ravel_multi_index((idle, rode >> 6 & 1, urgency_of(need)), STREAKS),
            (need > 0) & (need < 1),
        )
        table += [np.bincount(cell, doubtful * each, table.shape[1]) for each in (1, need, rides)]
        left, rode = left - rides, (rode << 1 | rides) & 255
        idle = np.where(rides, 1, np.minimum(idle + (idle > 0), STREAKS[0] - 1))
    return Summed(table.reshape(3, *STREAKS), 3 * len(days))


def own_stations(records: Stays, scope: Scope, appeal: np.ndarray) -> list[OnTiles]:
    """People's home stations, and their second ones. Someone counts for as many days as they ride on."""
    taps = taps_of(records)
    people, days = np.arange(len(taps.home)), 1.0 * taps.riding_days
    return [OnTiles(people, own, scope.days + 1, appeal, amount=days) for own in (taps.home, taps.second)]


def all_taps(records: Stays, scope: Scope) -> OnTiles:
    """By station."""
    taps = taps_of(records)
    return OnTiles(np.tile(taps.person, 2), taps.stations.ravel(), scope.most_records)


def taps_by_period(records: Stays, scope: Scope, appeal: np.ndarray) -> list[OnTiles]:
    """Entries in each period, and then exits."""
    taps = taps_of(records)
    period = period_of(taps.day % 7, taps.half_hours[ENTRY])
    return [
        OnTiles(taps.person[period == each], stations[period == each], scope.most_records, appeal)
        for stations in taps.stations
        for each in range(PERIODS)
    ]


def lengths(records: Stays, scope: Scope) -> Counts:
    """Rides by ring, or in a last row if they end where they began, and by bin of duration."""
    taps = taps_of(records)
    ring = np.where(taps.stations[ENTRY] == taps.stations[EXIT], RINGS, rings_of(taps.km(*taps.stations)))
    cell = ring, np.digitize(taps.seconds, SPELLS[1:-1])
    return Counts(taps.person, cell, (RINGS + 1, len(SPELLS) - 1), scope.most_records)


def targets(records: Stays, scope: Scope) -> list[Counts]:
    """What a trial must match; see `matched`."""
    return matched(taps_of(records), scope.most_records)


def matched(taps: Taps, bound: float) -> list[Counts]:
    """Free choices by row of `pulls` and ring; all legs likewise; returns by doublings of the station's uses;
    and first and later rides by whether they keep the time of the last such.
    """
    person, roles = np.broadcast_to(taps.person, taps.roles.shape), taps.roles
    way = np.array([1 - ((taps.wait > 0) & (taps.wait < SOON_WITHIN)), np.full(len(taps.person), 2)])
    free, new, known, moved = roles >= KNOWN, roles == NEW, roles == KNOWN, taps.origin != taps.stations
    ring, row = rings_of(taps.km(taps.origin, taps.stations)), np.where(new, TO_NEW, TO_KNOWN) + way
    # Those who ride more count for more, or the many who ride once would decide every second station.
    regular = taps.person[taps.opens_day & (taps.home != taps.second)[taps.person]]
    choices = [
        (person[free], row[free], ring[free]),
        (
            person[new],
            np.full(new.sum(), FROM_HOME),
            rings_of(taps.km(taps.home[person[new]], taps.stations[new])),
        ),
        (regular, np.full(len(regular), TO_SECOND), rings_of(taps.km(taps.home, taps.second))[regular]),
    ]
    who, *cell = map(np.concatenate, zip(*choices, strict=True))
    later = np.flatnonzero(taps.sequel == LATER)
    return [
        Counts(who, tuple(cell), (TO_SECOND + 1, RINGS), 3 * bound),
        Counts(person[moved], (way[moved], ring[moved]), (3, RINGS), bound),
        Counts(person[known], (np.minimum(doublings(taps.uses[known]), 8),), (9,), bound),
        _on_time(taps, np.flatnonzero(taps.opens_day), bound),
        _on_time(taps, later[opens_group(taps.person[later], taps.day[later])], bound),
    ]


def _on_time(taps: Taps, rides: np.ndarray, bound: float) -> Counts:
    rides = rides[taps.day[rides] % 7 < 5]
    again = ~opens_group(taps.person[rides])
    near = np.abs(np.diff((taps.times[ENTRY, rides] - DAWN) % DAY, prepend=0)) < _HALF_HOUR
    whose = taps.person[rides[again]]
    return Counts(whose, (taps.kinds[1][whose], 1 * near[again]), (ROUTINES, 2), bound)
