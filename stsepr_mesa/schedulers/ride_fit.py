"""Estimating the habits of riders. Trees and counts come first; trials then match stations and distances."""

from datetime import timedelta

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Stream, person_keys, uniforms, weighted_choice
from stsepr_mesa.data.stays import MONDAY
from stsepr_mesa.data.survey import MODES
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.evidence.trees import FEWEST_IN_LEAF, NO_TREE, grow, leaf
from stsepr_mesa.schedulers import ride_statistics as statistics
from stsepr_mesa.schedulers.next_ride import riders, trial
from stsepr_mesa.schedulers.next_station import Network
from stsepr_mesa.schedulers.ride_habits import (
    ENTRY,
    FROM_HOME,
    PERIODS,
    QUESTIONS,
    ROUTINES,
    SPELLS,
    TO_SECOND,
    RideHabits,
    period_of,
)
from stsepr_mesa.space.rings import RING_KM, RINGS
from stsepr_mesa.space.tessellation import Tessellation

_TREE_RIDES, _TRIAL_RIDES, _TRIAL_RIDERS, _ROUNDS = 50_000, 150_000, 100_000, 10
_PRIOR = 2.0  # counts added on both sides of a ratio, so that thin cells move little
_FREE, _WAYS = [*range(FROM_HOME), TO_SECOND], [0, 1, 2, 0, 1, 2, 2]  # rows of `pulls`, and of all legs
_FAINTEST = 1e-6  # pull
BIKE_KMH, _ROUND_TRIPS = 12, 0.015  # a bus is as slow in a straight line, but seldom ends where it began


def estimate_rides(sums: Sums) -> RideHabits | None:
    """None if fewer than `min_people` people have a whole ride."""
    if sums(statistics.riders) < sums.scope.min_people:
        return None
    days = _observed_days(sums)
    riding_days, by_weekday = sums(statistics.riding_days, days)
    weekdays, trees = _weekdays(by_weekday, days), _trees(sums, riding_days.sum())
    doubtful, expected, made = sums(statistics.streaks, days, weekdays, sampled=True)
    odds = [(each + _PRIOR) / (doubtful - each + _PRIOR) for each in (made, expected)]
    usage = sums(statistics.all_taps)
    shares = usage / usage.sum()
    taps = np.reshape(sums(statistics.taps_by_period, shares + 1e-12), (2, PERIODS, -1)) * (usage > 0)
    # A station at which few or none were at home may still be someone's.
    homes, seconds = (
        (own + 0.02 * own.sum() * shares) * (usage > 0)
        for own in sums(statistics.own_stations, shares + 1e-12)
    )
    durations, mode = _speeds(sums(statistics.lengths))
    pulls = np.tile(1 / (1 + RING_KM), (TO_SECOND + 1, 1))
    habits = RideHabits(
        **trees,
        riding_days=1.0 * riding_days,
        weekdays=weekdays,
        streaks=odds[0] / odds[1],
        steadying=np.ones(len(days)),
        service=1.0 * sums(statistics.entries_by_time),
        punctuality=np.full((2, ROUTINES), 0.5),
        homes=homes,
        seconds=seconds,
        appeal=taps + _PRIOR * shares * (1 + len(shares) / 100),
        pulls=pulls,
        loyalty=np.array(1.0),
        usual_durations=durations,
        mode=mode,
    )
    targets = sums(statistics.targets, sampled=True)
    for turn in range(_ROUNDS):
        made, step = tried(habits, sums.scope.tiles, days, turn), 1 - 0.7 * turn / _ROUNDS
        habits = _steadied(_adjusted(habits, made, taps, targets, step), made, days[0], step)
    return RideHabits._make([*trees.values(), *map(significant, habits[len(trees) : -1]), mode])


def _observed_days(sums: Sums) -> np.ndarray:
    """Those of the period, by number since a Monday, that collection reached and on which someone rode.

    A silent day stays if its weekday is always so. A file's last day may hold only the night's exits.
    """
    scope, rides = sums.scope, sums(statistics.rides_by_day)
    days = scope.opening // DAY - 1 + np.arange(len(rides))
    within = np.searchsorted(scope.spans.ravel(), days * DAY + 12 * HOUR, "right") % 2 == 1
    if not (within & (rides > 0)).any():  # all rides are in the small hours of the first day
        return days[[rides.argmax()]]
    return days[within & (days <= days[rides > 0].max())]


def _weekdays(ridden: np.ndarray, days: np.ndarray) -> np.ndarray:
    """A weekday that the period lacks is like the others of its kind, or else like all."""
    seen, weekend = np.bincount(days % 7, minlength=7), np.arange(7) >= 5
    rates = ridden / np.maximum(seen, 1)
    for weekday in np.flatnonzero(seen == 0):
        alike = (seen > 0) & (weekend == weekend[weekday])
        rates[:, weekday] = rates[:, alike if alike.any() else seen > 0].mean(axis=1)
    return rates / rates.max()


def _trees(sums: Sums, people: float) -> dict[str, np.ndarray]:
    """Where too few people show an answer, any is as likely."""
    share = _TREE_RIDES / max(sums(statistics.rides_by_day, sampled=True).sum(), 1)
    fewest = int(min(people // 40 + 1, FEWEST_IN_LEAF))  # few people, such as a fleet's, have many rides each
    trees = {
        name: grow(sums, question, statistics.cases, name, share, fewest=fewest, sampled=True)
        for name, question in QUESTIONS.items()
    }
    within_the_hour = np.diff(SPELLS) * (SPELLS[1:] <= HOUR)
    return {
        name: leaf(
            within_the_hour if name in ("short_waits", "durations") else np.ones(QUESTIONS[name].answers)
        )
        if tree is NO_TREE
        else tree
        for name, tree in trees.items()
    }


def _speeds(rides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The usual seconds of a ride in each ring, and the mode that they suggest."""
    counts, logs = rides[:RINGS].sum(axis=1), np.log(SPELLS[:-1] * SPELLS[1:]) / 2
    mean, used = rides[:RINGS] @ logs / np.maximum(counts, 1e-9), counts > 0
    if not used.any():
        return np.ones(RINGS), np.array(MODES.index("other"))
    speed = np.average(np.log(RING_KM * HOUR) - mean, weights=counts)
    steady = np.log(RING_KM * HOUR) - speed  # for the rings with few rides
    seconds = np.exp((counts * mean + 10 * steady) / (counts + 10))
    cycling = np.exp(speed) < BIKE_KMH and rides[RINGS].sum() > _ROUND_TRIPS * rides.sum()
    return np.maximum.accumulate(np.maximum(seconds, 1)), np.array(
        MODES.index("bike" if cycling else "transit")
    )


def tried(
    habits: RideHabits, tiles: Tessellation, days: np.ndarray, seed: int, most: int = _TRIAL_RIDES
) -> statistics.Taps:
    """At most so many rides of some synthetic people, over days that are numbered from a Monday."""
    clock = Clock(MONDAY.item() + timedelta(days=int(days[0])), len(days))
    network, keys = Network.of(habits, tiles), person_keys(seed, Stream.DIARIES, _TRIAL_RIDERS)
    days_each = np.average(np.arange(len(habits.riding_days)), weights=habits.riding_days)
    keys = keys[: int(most / days_each)]
    rows = riders(network, tiles, weighted_choice(habits.homes, uniforms(keys)), keys)
    people, person, *columns = trial(network, rows, clock, most)
    times, stations = np.array(columns[:2]) + days[0] * DAY, np.array(columns[2:])
    own = rows["own_station"][:people], rows["second_station"][:people]
    return statistics.Taps(person, times, stations, tiles.lat, tiles.lng, *own)


def _ratio(real: np.ndarray, made: np.ndarray) -> np.ndarray:
    """Of the shares along the last axis."""
    made = made * real.sum(axis=-1, keepdims=True) / np.maximum(made.sum(axis=-1, keepdims=True), 1e-9)
    return np.clip((real + _PRIOR) / (made + _PRIOR), 1 / 3, 3)


def _adjusted(
    habits: RideHabits, made: statistics.Taps, taps: np.ndarray, targets: list[np.ndarray], step: float
) -> RideHabits:
    """Each weight is multiplied by how far short the counts that it bears on have fallen, to a power."""
    period = period_of(made.day % 7, made.half_hours[ENTRY])
    cell = np.ravel_multi_index((np.arange(2)[:, None], period, made.stations), taps.shape)
    short = _ratio(taps, np.bincount(cell.ravel(), minlength=taps.size).reshape(taps.shape))

    def of_own(own: np.ndarray) -> np.ndarray:
        there = made.stations == own[made.person]
        tile, ratios = made.stations[there], short.ravel()[cell[there]]
        return (np.bincount(tile, ratios, len(habits.homes)) + 1) / (
            np.bincount(tile, None, len(habits.homes)) + 1
        )

    rings, legs, familiar, *kept = (tally.total() for tally in statistics.matched(made, np.inf))
    # The free choices also make up for the lengths of the others, so that all together have the real ones.
    shortfall = _ratio(targets[0], rings)
    shortfall[_FREE] *= _ratio(targets[1], legs)[_WAYS] ** 2
    pulls = habits.pulls * shortfall ** (0.6 * step)
    doublings = [counts @ np.arange(len(counts)) / max(counts.sum(), 1) for counts in (targets[2], familiar)]
    pulls /= np.where(rings > 0, pulls, _FAINTEST).max(axis=1, keepdims=True)
    on_time = np.sqrt(_ratio(np.array(targets[3:]), np.array(kept))[..., 1])  # two rides must both be
    appeal = habits.appeal * short**step
    return habits._replace(
        homes=habits.homes * of_own(made.home) ** step,
        seconds=habits.seconds * of_own(made.second) ** step,
        appeal=appeal / appeal.max(axis=2, keepdims=True),
        pulls=np.clip(_with_gaps_filled(pulls, (rings > 0) | (targets[0] > 0)), _FAINTEST, 1),
        loyalty=np.clip(habits.loyalty + step * (doublings[0] - doublings[1]), 0, 3),
        punctuality=np.minimum(habits.punctuality * on_time ** (1.5 * step), 1),
    )


def _steadied(habits: RideHabits, made: statistics.Taps, first: int, step: float) -> RideHabits:
    """Streaks would leave the period's ends quiet, where each day should have its weekday's riders."""
    days = len(habits.steadying)
    riding = np.bincount(made.day[made.opens_day] - first + 1, minlength=days + 1)[1:]
    due = habits.weekdays.sum(axis=0)[(first + np.arange(days)) % 7]
    short = _ratio(due * riding.sum() / due.sum(), riding)
    return habits._replace(steadying=habits.steadying * short ** (1.5 * step))


def _with_gaps_filled(pulls: np.ndarray, reached: np.ndarray) -> np.ndarray:
    """A ring that nobody reaches says nothing, and must not drift above those that pull hardest."""
    rings = np.arange(RINGS)
    return np.array(
        [
            np.interp(rings, rings[some], row[some]) if some.any() else np.ones(RINGS)
            for row, some in zip(pulls, reached, strict=True)
        ]
    )
