"""Estimating the bursty scheduler's timing from sums: by likelihood, and then by trial."""

from collections.abc import Callable

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.data.stays import MONDAY
from stsepr_mesa.evidence.factors import CONVINCING, Factor, fit_odds, fit_rates
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.schedulers.bursty_statistics import BROAD_AGES, DOUBLINGS, FEW, activity, waits
from stsepr_mesa.schedulers.bursty_timing import (
    AGES,
    AT_HOME,
    FIRST_STAY,
    NO_RECORD_YET,
    STATES,
    RecordTiming,
    activity_ranks,
)
from stsepr_mesa.schedulers.commuting import SIDES, WAIT_CLASSES, WAITS
from stsepr_mesa.schedulers.temperament_fit import Trial, with_temperament
from stsepr_mesa.schedulers.usual_times import DAY_CLASSES, HOUR_CLASSES, TIMELINESS, classes, kind_of_hour

_FEWEST_AT_A_LEVEL = 8  # people, so that no level describes an individual
_RARE = 0.01
_DECONVOLUTIONS = 10  # rounds of expectation-maximisation; more would fit the noise
_LEEWAY = 0.04  # of the total of records, that a better spread among people may cost
_RESOLUTIONS = (3600, 1800, 900, 600, 300, 60)
_BROAD = int(BROAD_AGES.max()) + 1
# The wait for a first record is binned by days, since a run may start at any hour.
_FIRST_AGES = np.digitize(AGES, DAY * np.array([1, 2, 4, 7, 14, 30, 60]))
_MOST_OPENINGS = 300_000


def estimate_timing(trial: Trial, sums: Sums) -> RecordTiming:
    """The first sums sort people into levels, the second count each level's waits."""
    people, records, shares, spread, membership, repeats, grains = sums(activity, sampled=True)
    level, spans = _levels(people, records), sums.scope.spans
    scatter = _scatter(people, level)
    people, records, shares = (np.bincount(level.ravel(), each.ravel()) for each in (people, records, shares))
    step = int(membership // DAY // _MOST_OPENINGS) + 1
    step = DAY * (step + (step % 7 == 0))  # so that every day of the week has its turn
    arrivals_only = repeats < _RARE * records.sum()
    events, exposure, trips, few, firsts, awaited, *commuting = sums(
        waits, level, arrivals_only, step, sampled=True
    )
    hazard, rhythm = _fit_hazard(events, exposure)
    hazard[:, NO_RECORD_YET] = _fit_first_waits(firsts, awaited @ rhythm[AT_HOME])

    seconds, fewest = np.diff(spans).sum(), np.flatnonzero(few)[0]
    steps = [step for step in _RESOLUTIONS if records.sum() >= 20 and not (grains[:, 0] % step).any()]
    tables = {
        "levels": people / people.sum(),
        "daily": records / people / seconds * DAY,
        "hazard": hazard,
        "rhythm": rhythm,
        "membership": shares / people,
        "filtered_pace": np.ones(len(people)),
        "scatter": scatter,
    }
    tables |= _fit_trips(trips, len(people)) | _fit_commuting(people, *commuting)
    timing = RecordTiming(
        resolution=np.array(max(steps, default=1)),
        fewest=np.array([fewest * (fewest <= FEW), seconds]),
        **{name: significant(table) for name, table in tables.items()},
    )
    clock = Clock((MONDAY + spans[0, 0]).item(), seconds / DAY)

    def with_real_counts(timing: RecordTiming) -> RecordTiming:
        paced = _with_fitted_pace(trial, timing, spans[0, 0], spans[-1, 1])
        return _with_fitted_levels(trial, paced, clock, spread)

    plain = with_real_counts(timing)
    varied = with_temperament(trial, plain, sums)
    return plain if varied is plain else with_real_counts(varied._replace(levels=timing.levels))


def _levels(people: np.ndarray, records: np.ndarray) -> np.ndarray:
    """Each group's level, in order of records. Those who join or leave have their own, if enough do."""
    if people.sum(axis=1).min() < _FEWEST_AT_A_LEVEL:
        return np.tile(_merged(people.sum(axis=0)), (2, 1))
    staying, passing = map(_merged, people)
    level = np.array([staying, passing + staying.max() + 1])
    mean = np.bincount(level.ravel(), records.ravel()) / np.bincount(level.ravel(), people.ravel())
    return mean.argsort(kind="stable").argsort()[level]


def _merged(people: np.ndarray) -> np.ndarray:
    """Levels for steps of activity, which are merged from the top until each holds enough people."""
    level, held, levels = 0, 0, np.empty(len(people), np.int64)
    for step in reversed(range(len(people))):
        if held >= _FEWEST_AT_A_LEVEL:
            level, held = level + 1, 0
        levels[step], held = level, held + people[step]
    if held < _FEWEST_AT_A_LEVEL:
        levels = np.minimum(levels, max(level - 1, 0))
    return levels.max() - levels


def _scatter(people: np.ndarray, level: np.ndarray) -> np.ndarray:
    """By level, the standard deviation of the logarithm of records among the steps that it merges."""
    step = np.arange(people.shape[1]) * np.log(2) / 2
    count, total, squares = (np.bincount(level.ravel(), (people * step**power).ravel()) for power in range(3))
    return np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0)).round(3)


def _fit_first_waits(events: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """The hazard of a first record, by level and wait."""
    rate = (events.sum(axis=1, keepdims=True) + 0.5) / (exposure.sum(axis=1, keepdims=True) + 1)
    bins = _FIRST_AGES.max() + 1
    cell = (np.arange(len(events))[:, None] * bins + _FIRST_AGES).ravel()
    factors = [Factor(cell % bins, bins, 1), Factor(cell, len(events) * bins, 1)]
    tables = fit_rates(events.ravel(), (exposure * rate).ravel(), factors)
    return _product(tables, factors).reshape(events.shape) * rate


def _with_fitted_levels(trial: Trial, timing: RecordTiming, clock: Clock, people: np.ndarray) -> RecordTiming:
    """Shift the levels' shares towards the real `people` in each doubling of records.

    A level's synthetic people scatter around its mean, so the real people's own shares spread them too far.
    """
    chances = []
    for level, daily in enumerate(timing.daily):
        keys = person_keys(1, Stream.DIARIES, int(np.clip(100_000 * DAY / (daily * clock.end), 4, 2000)))
        alone = timing._replace(levels=np.eye(len(timing.levels))[level])
        made = trial(alone, clock, keys).lengths - 1
        chances.append(np.bincount(np.digitize(made, DOUBLINGS), minlength=len(people)) / len(made))
    likelihood, shares = np.array(chances).T + 1e-6, timing.levels
    for _ in range(_DECONVOLUTIONS):
        shares = shares * (people / (likelihood @ shares) @ likelihood) / people.sum()
    real = timing.levels @ timing.daily
    mean = np.clip(shares @ timing.daily, real * (1 - _LEEWAY), real * (1 + _LEEWAY))
    return timing._replace(levels=significant(_with_mean(shares, timing.daily, mean)))


def _with_mean(shares: np.ndarray, values: np.ndarray, mean: float) -> np.ndarray:
    """The shares nearest to these, in relative entropy, that give the values this mean."""
    from scipy.optimize import minimize_scalar  # slow to import, and only fitting needs it

    excess = (values - mean) / values.max()
    tilt = minimize_scalar(lambda tilt: shares @ np.exp(tilt * excess), bounds=(-50, 50), method="bounded").x
    tilted = shares * np.exp(tilt * excess)
    return tilted / tilted.sum()


def _of_even_ranks(count: int) -> np.ndarray:
    """People whose paces span a level evenly. A busy one is tried on few, and luck would hide its mean."""
    keys = person_keys(0, Stream.DIARIES, 21 * count)
    return keys[np.argsort(activity_ranks(keys))[10::21]]


def _with_fitted_pace(trial: Trial, timing: RecordTiming, start: int, end: int) -> RecordTiming:
    """Scale the hazard of long waits until each level leaves as many records a day as its people did.

    Likelihood alone misses that: a level is defined by a count, which waits drawn one by one do not know.
    """
    clock = Clock((MONDAY + start).item(), (end - start) / DAY)

    def fitted(paced: Callable[[np.ndarray], RecordTiming], levels: np.ndarray) -> np.ndarray:
        pace = np.ones(len(timing.daily))
        for level in levels:
            wanted = timing.daily[level] * (end - start) / DAY
            keys = _of_even_ranks(int(np.clip(20_000 / wanted, 16, 4000)))
            for _ in range(4):
                alone = paced(pace)._replace(levels=np.eye(len(pace))[level])
                made = trial(alone, clock, keys).lengths.mean() - 1
                pace[level] = np.clip(pace[level] * (wanted / max(made, 0.01)) ** 0.7, 0.25, 2)
        return pace

    # A short run redraws no diary for having too few records, and must have the real rate all the same.
    unfiltered = timing._replace(fewest=timing.fewest * [0, 1])
    pace = fitted(unfiltered.slowed, np.arange(len(timing.daily)))
    steady = timing._replace(hazard=significant(timing.slowed(pace).hazard))
    records, seconds = timing.fewest
    sparse = np.flatnonzero(timing.daily * seconds / DAY < 10 * records)
    filtered = fitted(lambda pace: steady._replace(filtered_pace=pace), sparse)
    return steady._replace(filtered_pace=significant(filtered))


def _hour_factors(place: np.ndarray, hour: np.ndarray) -> list[Factor]:
    """From the broad to the fine, so that a cell with little data leans on the broader ones."""
    return [
        Factor(hour % 24, 24, 2, True),
        Factor(place * 2 + (hour >= 5 * 24), 4, 2, True),
        Factor(place * 24 + hour % 24, 48, 10, True),
        Factor(place * 48 + kind_of_hour(hour * HOUR), 96, 10, True),
        Factor(place * 168 + hour, 336, 30, True),
    ]


def _product(tables: list[np.ndarray], factors: list[Factor]) -> np.ndarray:
    return np.prod([table[factor.cell] for table, factor in zip(tables, factors, strict=True)], axis=0)


def _fit_hazard(events: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = len(events)
    rate = (events.sum(axis=(1, 2, 3)) + 0.5) / (exposure.sum(axis=(1, 2, 3)) + 1)
    # A wait that never ended in the records must still end, so only bins below the longest can be empty.
    ends_later = np.cumsum(events.sum(axis=(0, 3))[:, ::-1], axis=1)[:, ::-1] > 0

    def wait_factors(level: np.ndarray, state: np.ndarray, age: np.ndarray) -> list[Factor]:
        # The wait for the first record says little about its length: a run may start at any hour.
        fresh = state == NO_RECORD_YET
        age = np.where(fresh, np.searchsorted(AGES, 4 * DAY) * (AGES[age] >= 4 * DAY), age)
        return [
            Factor(np.where(fresh, len(AGES) + (age > 0), age), len(AGES) + 2, 0.2),
            Factor(state * len(AGES) + age, ends_later.size, 3, ends_later.ravel()),
            Factor((level * 2 + fresh) * _BROAD + BROAD_AGES[age], levels * 2 * _BROAD, 1),
        ]

    cells = np.nonzero(exposure + events)
    level, state, age, hour = cells
    factors = wait_factors(level, state, age) + _hour_factors(state & 1, hour)
    tables = fit_rates(events[cells], exposure[cells] * rate[level], factors)
    hazard = _product(tables[:3], wait_factors(*np.indices(events.shape[:3]))) * rate[:, None, None]
    return hazard, _product(tables[3:], _hour_factors(*np.indices((2, 168))))


def _fit_commuting(
    people: np.ndarray, trips: np.ndarray, commuters: np.ndarray, rings: np.ndarray
) -> dict[str, np.ndarray]:
    """The share of trips away that go to work, that of people who have any, and their commutes."""
    if commuters.sum() < _FEWEST_AT_A_LEVEL:
        return {}

    def factors(side: np.ndarray, wait: np.ndarray, hour: np.ndarray) -> list[Factor]:
        return [Factor(side * WAIT_CLASSES + wait, 2 * WAIT_CLASSES, 1), *_hour_factors(side, hour)]

    cells, base = np.nonzero(trips.sum(axis=3)), (trips.sum(axis=(0, 1, 2)) + 1e-9) / (trips.sum() + 2e-9)
    tables = fit_odds(trips[cells], np.tile(base, (len(cells[0]), 1)), factors(*cells))
    odds = base * _product(tables, factors(*np.indices((2, WAIT_CLASSES, 168))))
    to_work = odds[..., 1] / np.maximum(odds.sum(axis=3), 1e-300)
    return {
        "to_work": to_work,
        "commuters": commuters / people,
        "commutes": np.convolve(rings, [0.1, 0.8, 0.1], "same"),
    }


def _fit_trips(trips: np.ndarray, levels: int) -> dict[str, np.ndarray]:
    trip, level, state, wait, hour, stay, side, homeward, again = trips[:, :-1].T.astype(np.int64)
    times = trips[:, -1]
    counts = np.bincount(state * 3 + trip, times, 3 * STATES).reshape(STATES, 3).astype(float)
    # A run may start at another hour than the records did, so its first trip may be any from home.
    from_home = counts[AT_HOME] + counts[AT_HOME + 2]
    counts[NO_RECORD_YET] += from_home / max(from_home.sum(), 1)
    # A state with no data leads home from elsewhere, and away from home.
    counts[np.arange(STATES), 1 - np.arange(STATES) % 2] += counts.sum(axis=1) == 0
    base, place = counts / counts.sum(axis=1, keepdims=True), state & 1

    def by_level(level: np.ndarray, state: np.ndarray) -> list[Factor]:
        return [Factor(level * STATES + state, levels * STATES, 3)]

    def by_wait(state: np.ndarray, wait: np.ndarray) -> list[Factor]:
        return [Factor(state * _BROAD + wait * (state != NO_RECORD_YET), STATES * _BROAD, 5)]

    def by_stay(place: np.ndarray, stay: np.ndarray) -> list[Factor]:
        return [Factor(place * (FIRST_STAY + 1) + stay, 2 * (FIRST_STAY + 1), 20, True)]

    def by_timeliness(codes: np.ndarray) -> list[Factor]:
        hour, day = classes(codes)
        return [Factor(hour, HOUR_CLASSES + 1, 10), Factor(day, DAY_CLASSES + 1, 10)]

    def by_side(side: np.ndarray, wait: np.ndarray, hour: np.ndarray) -> list[Factor]:
        part = (side * 2 + (hour >= 5 * 24)) * 8 + hour % 24 // 3
        return [Factor(side * WAIT_CLASSES + wait, SIDES * WAIT_CLASSES, 5), Factor(part, SIDES * 16, 20)]

    factors = by_level(level, state) + by_wait(state, wait) + by_stay(place, stay)
    factors += (
        by_timeliness(homeward)
        + by_timeliness(again)
        + by_side(side, np.digitize(AGES[np.searchsorted(BROAD_AGES, wait)], WAITS), hour)
        + _hour_factors(place, hour)
    )
    tables = fit_odds(np.eye(3)[trip] * times[:, None], base[state], factors)
    by_hour = _product(tables[9:], _hour_factors(*np.indices((2, 168))))
    # A trip that real people never make at some hour is not made then, whatever came before it.
    made = np.bincount((place * 24 + hour % 24) * 3 + trip, times, 144).reshape(2, 24, 3)
    visits = made.sum(axis=2)
    usual = made.sum(axis=1, keepdims=True) / np.maximum(made.sum(axis=(1, 2), keepdims=True), 1)
    by_hour[np.tile((made == 0) & (visits[..., None] * usual >= CONVINCING), (1, 7, 1))] = 0
    # Someone who is at home at an hour when real people never are, or the reverse, stays put.
    by_hour[np.tile((visits == 0) & (visits[::-1] >= 20), 7)] = 0, 0, 1
    timely = by_timeliness(np.arange(TIMELINESS))
    return {
        "odds_by_level": _product(tables[:1], by_level(*np.indices((levels, STATES)))) * base,
        "odds_by_wait": _product(tables[1:2], by_wait(np.arange(STATES)[:, None], BROAD_AGES)),
        "odds_by_hour": by_hour,
        "odds_by_stay": _product(tables[2:3], by_stay(*np.indices((2, FIRST_STAY + 1)))),
        "odds_by_timeliness": np.array([_product(tables[3:5], timely), _product(tables[5:7], timely)]),
        "odds_by_side": _product(tables[7:9], by_side(*np.indices((SIDES, WAIT_CLASSES, 168)))),
    }
