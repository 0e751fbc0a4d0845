"""Fitting the bursty scheduler by likelihood."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.fitting.factors import CONVINCING, Factor, fit_odds, fit_rates
from stsepr_mesa.fitting.membership import Memberships
from stsepr_mesa.fitting.moves import find_homes
from stsepr_mesa.fitting.observations import MONDAY, Observations, opens_group, significant
from stsepr_mesa.schedulers.bursty import (
    AGES,
    AT_HOME,
    AWAY,
    FIRST_STAY,
    NO_RECORD_YET,
    SLOW,
    STATES,
    WEEK,
    Bursty,
    BurstySettings,
    RecordTiming,
)

_FEWEST_AT_A_LEVEL = 8  # people, so that no level describes an individual
_LOW_THRESHOLD = 10  # a minimum number of records up to this is taken for a filter on the data
_RARE = 0.01
_DECONVOLUTIONS = 10  # rounds of expectation-maximisation; more would fit the noise
_LEEWAY = 0.04  # of the total of records, that a better spread among people may cost
_RESOLUTIONS = (3600, 1800, 900, 600, 300, 60)
_BROAD_AGES = np.digitize(AGES, [180, 900, HOUR, 4 * HOUR, 12 * HOUR, 30 * HOUR, 4 * DAY, 14 * DAY, 45 * DAY])
_BROAD = int(_BROAD_AGES.max()) + 1
# The wait for a first record is binned by days, since a run may start at any hour.
_FIRST_AGES = np.digitize(AGES, DAY * np.array([1, 2, 4, 7, 14, 30, 60]))
_MOST_OPENINGS = 300_000


def activity_levels(records: np.ndarray, passing: np.ndarray) -> np.ndarray:
    """Each person's level, in order of records. Those who join or leave have their own, if enough do."""
    if min(passing.sum(), (~passing).sum()) < _FEWEST_AT_A_LEVEL:
        return _levels_by_records(records)
    level = np.empty(len(records), np.int64)
    level[~passing] = _levels_by_records(records[~passing])
    level[passing] = _levels_by_records(records[passing]) + level[~passing].max() + 1
    return (np.bincount(level, records) / np.bincount(level)).argsort(kind="stable").argsort()[level]


def _levels_by_records(records: np.ndarray) -> np.ndarray:
    """Half-doublings of people's records, merged until each holds enough people."""
    steps, step_of = np.unique(np.floor(2 * np.log2(records)), return_inverse=True)
    level, held, levels = 0, 0, np.empty(len(steps), np.int64)
    for step, people in reversed(list(enumerate(np.bincount(step_of)))):
        if held >= _FEWEST_AT_A_LEVEL:
            level, held = level + 1, 0
        levels[step], held = level, held + int(people)
    if held < _FEWEST_AT_A_LEVEL:
        levels = np.minimum(levels, max(level - 1, 0))
    return (levels.max() - levels)[step_of]


def fit_timing(seen: Observations, spans: np.ndarray) -> RecordTiming:
    """`spans` are the times in which collection worked."""
    members, records = Memberships.of(seen, spans), np.bincount(seen.person)
    level = activity_levels(records, members.share < 1)
    first = opens_group(seen.person)
    place = np.where(seen.tile == find_homes(seen)[seen.person], AT_HOME, AWAY)
    repeat = np.where(first, place == AT_HOME, ~opens_group(seen.tile))
    # Among arrivals alone, a record at home as the period opens is no event, but like a run's placement.
    placement = first & repeat & (seen.time == spans[0, 0]) & (repeat[~first].sum() < _RARE * len(first))
    after = np.where(placement, NO_RECORD_YET, place + 2 * repeat)
    state = np.where(first, NO_RECORD_YET, np.roll(after, 1))
    since = np.where(first, np.minimum(members.joins[seen.person], seen.time), np.roll(seen.time, 1))
    wait, hour = np.digitize(seen.time - since, AGES) - 1, seen.time % WEEK // HOUR
    observed = (np.digitize(seen.time, spans.ravel()) % 2 == 1) & ~placement

    # The silence after a person's last record, until they leave, is exposure too.
    final, rows = np.roll(first, -1), level[seen.person]
    exposure = np.zeros((level.max() + 1, STATES, len(AGES), 169))
    _expose(exposure, rows, state, since, seen.time + 1, spans)
    _expose(exposure, level, after[final], seen.time[final], members.leaves, spans)
    exposure = np.maximum(np.cumsum(exposure, axis=-1)[..., :168], 0)
    cell = np.ravel_multi_index((rows, state, wait, hour), exposure.shape)[observed]
    events = np.bincount(cell, minlength=exposure.size).reshape(exposure.shape)

    arrival = np.maximum.accumulate(np.where(first | ~repeat, np.arange(len(first)), 0))[
        np.arange(len(first)) - 1
    ]
    stay = np.digitize(seen.time - seen.time[arrival], AGES) - 1
    stay = np.where(first | first[arrival], FIRST_STAY, stay)
    trip = np.where(repeat, 2, place)
    trips = np.stack([trip, rows, state, wait, hour, stay])[:, observed]
    odds = _fit_trips(trips, len(events))
    hazard, rhythm = _fit_hazard(events, exposure)
    hazard[:, NO_RECORD_YET] = _fit_first_waits(seen.where(observed), members, level, rhythm[AT_HOME], spans)

    seconds, people = np.diff(spans).sum(), np.bincount(level)
    daily = np.bincount(level, records) / people / seconds * DAY
    steps = [step for step in _RESOLUTIONS if len(seen.time) >= 20 and not (seen.time % step).any()]
    fewest = (records - placement[first]).min() if records.min() <= _LOW_THRESHOLD else 0
    tables = map(significant, (people / people.sum(), daily, hazard, rhythm, *odds))
    limits = np.array(max(steps, default=1)), np.array([fewest, seconds])
    membership = significant(np.bincount(level, members.share) / people)
    timing = RecordTiming._make([*tables, *limits, membership, np.ones(len(people))])
    timing = _with_fitted_pace(timing, spans[0, 0], spans[-1, 1])
    return _with_fitted_levels(timing, Clock((MONDAY + spans[0, 0]).item(), seconds / DAY), records)


def _fit_first_waits(
    seen: Observations, members: Memberships, level: np.ndarray, rhythm: np.ndarray, spans: np.ndarray
) -> np.ndarray:
    """The hazard of a first record by level and wait, as if a run opened on any day of a membership."""
    step = int((members.leaves - members.joins).sum() // DAY // _MOST_OPENINGS) + 1
    step = DAY * (step + (step % 7 == 0))  # so that every day of the week has its turn
    first, stop = (-((spans[0, 0] - time) // step) for time in (members.joins, members.leaves))
    person = np.repeat(np.arange(len(level)), stop - first)
    opening = spans[0, 0] + step * (np.arange(len(person)) + (stop - np.cumsum(stop - first))[person])
    following = np.searchsorted(seen.person << 36 | seen.time, person << 36 | opening)
    ended = np.append(seen.person, -1)[following] == person
    until = np.where(ended, np.append(seen.time, 0)[following] + 1, members.leaves[person])

    steps = np.zeros((level.max() + 1, 1, len(AGES), 169))
    _expose(steps, level[person], np.zeros_like(person), opening, until, spans)
    exposure = np.maximum(np.cumsum(steps[:, 0], axis=-1)[..., :168], 0) @ rhythm
    events = np.zeros(exposure.shape)
    np.add.at(events, (level[person][ended], np.digitize(until - 1 - opening, AGES)[ended] - 1), 1)
    rate = (events.sum(axis=1, keepdims=True) + 0.5) / (exposure.sum(axis=1, keepdims=True) + 1)
    bins = _FIRST_AGES.max() + 1
    cell = (np.arange(len(events))[:, None] * bins + _FIRST_AGES).ravel()
    factors = [Factor(cell % bins, bins, 1), Factor(cell, len(events) * bins, 1)]
    tables = fit_rates(events.ravel(), (exposure * rate).ravel(), factors)
    return _product(tables, factors).reshape(events.shape) * rate


def _with_fitted_levels(timing: RecordTiming, clock: Clock, records: np.ndarray) -> RecordTiming:
    """Shift the levels' shares towards the real spread of records per person.

    A level's synthetic people scatter around its mean, so the real people's own shares spread them too far.
    """
    edges = 2.0 ** np.arange(1, 24) + 0.5
    chances = []
    for level, daily in enumerate(timing.daily):
        keys = person_keys(1, Stream.DIARIES, int(np.clip(100_000 * DAY / (daily * clock.end), 4, 2000)))
        alone = timing._replace(levels=np.eye(len(timing.levels))[level])
        made = Bursty(BurstySettings.model_construct(), alone).whole(clock, keys).lengths - 1
        chances.append(np.bincount(np.digitize(made, edges), minlength=len(edges) + 1) / len(made))
    likelihood, shares = np.array(chances).T[np.digitize(records, edges)] + 1e-6, timing.levels
    for _ in range(_DECONVOLUTIONS):
        shares = shares * (likelihood / (likelihood @ shares)[:, None]).mean(axis=0)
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


def _with_fitted_pace(timing: RecordTiming, start: int, end: int) -> RecordTiming:
    """Scale the hazard of long waits until each level leaves as many records a day as its people did.

    Likelihood alone misses that: a level is defined by a count, which waits drawn one by one do not know.
    """
    clock = Clock((MONDAY + start).item(), (end - start) / DAY)

    def slowed(timing: RecordTiming, pace: np.ndarray) -> RecordTiming:
        return timing._replace(hazard=timing.hazard * np.where(SLOW, pace[:, None, None], 1))

    def fitted(paced: Callable[[np.ndarray], RecordTiming], levels: np.ndarray) -> np.ndarray:
        pace = np.ones(len(timing.daily))
        for level in levels:
            wanted = timing.daily[level] * (end - start) / DAY
            keys = person_keys(0, Stream.DIARIES, int(np.clip(20_000 / wanted, 16, 4000)))
            for _ in range(4):
                alone = paced(pace)._replace(levels=np.eye(len(pace))[level])
                made = Bursty(BurstySettings.model_construct(), alone).whole(clock, keys).lengths.mean() - 1
                pace[level] = np.clip(pace[level] * (wanted / max(made, 0.01)) ** 0.7, 0.25, 2)
        return pace

    # A short run redraws no diary for having too few records, and must have the real rate all the same.
    unfiltered = timing._replace(fewest=timing.fewest * [0, 1])
    pace = fitted(partial(slowed, unfiltered), np.arange(len(timing.daily)))
    steady = timing._replace(hazard=significant(slowed(timing, pace).hazard))
    records, seconds = timing.fewest
    sparse = np.flatnonzero(timing.daily * seconds / DAY < 10 * records)
    filtered = fitted(lambda pace: steady._replace(filtered_pace=pace), sparse)
    return steady._replace(filtered_pace=significant(filtered))


@kernel
def _expose(
    steps: np.ndarray,
    level: np.ndarray,
    state: np.ndarray,
    since: np.ndarray,
    until: np.ndarray,
    spans: np.ndarray,
) -> None:
    """Add each wait's seconds to its cells, as steps that a sum along the week turns into totals."""
    for row in range(len(level)):
        span = np.searchsorted(spans[:, 1], since[row], side="right")
        for age in range(len(AGES)):
            low = since[row] + AGES[age]
            high = min(until[row], since[row] + AGES[age + 1]) if age + 1 < len(AGES) else until[row]
            if low >= high:
                break
            week = steps[level[row], state[row], age]
            while span < len(spans) and spans[span, 0] < high:
                for time, sign in ((min(high, spans[span, 1]), 1), (max(low, spans[span, 0]), -1)):
                    hour, within = divmod(time % WEEK, HOUR)
                    week[0] += sign * (time // WEEK + 1) * HOUR
                    week[hour] += sign * (within - HOUR)
                    week[hour + 1] -= sign * within
                if spans[span, 1] > high:
                    break
                span += 1


def _hour_factors(place: np.ndarray, hour: np.ndarray) -> list[Factor]:
    """From the broad to the fine, so that a cell with little data leans on the broader ones."""
    kind_of_day = hour % 24 + 24 * (hour >= 5 * 24)
    return [
        Factor(hour % 24, 24, 2, True),
        Factor(place * 2 + (hour >= 5 * 24), 4, 2, True),
        Factor(place * 24 + hour % 24, 48, 10, True),
        Factor(place * 48 + kind_of_day, 96, 10, True),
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
            Factor((level * 2 + fresh) * _BROAD + _BROAD_AGES[age], levels * 2 * _BROAD, 1),
        ]

    cells = np.nonzero(exposure + events)
    level, state, age, hour = cells
    factors = wait_factors(level, state, age) + _hour_factors(state & 1, hour)
    tables = fit_rates(events[cells], exposure[cells] * rate[level], factors)
    hazard = _product(tables[:3], wait_factors(*np.indices(events.shape[:3]))) * rate[:, None, None]
    return hazard, _product(tables[3:], _hour_factors(*np.indices((2, 168))))


def _fit_trips(records: np.ndarray, levels: int) -> list[np.ndarray]:
    trip, level, state, wait, hour, stay = records
    counts = np.bincount(state * 3 + trip, minlength=3 * STATES).reshape(STATES, 3).astype(float)
    # A run may start at another hour than the records did, so its first trip may be any from home.
    from_home = counts[AT_HOME] + counts[AT_HOME + 2]
    counts[NO_RECORD_YET] += from_home / max(from_home.sum(), 1)
    # A state with no data leads home from elsewhere, and away from home.
    counts[np.arange(STATES), 1 - np.arange(STATES) % 2] += counts.sum(axis=1) == 0
    base, place = counts / counts.sum(axis=1, keepdims=True), state & 1

    def by_level(level: np.ndarray, state: np.ndarray) -> list[Factor]:
        return [Factor(level * STATES + state, levels * STATES, 3)]

    def by_wait(state: np.ndarray, wait: np.ndarray) -> list[Factor]:
        return [Factor(state * _BROAD + _BROAD_AGES[wait] * (state != NO_RECORD_YET), STATES * _BROAD, 5)]

    def by_stay(place: np.ndarray, stay: np.ndarray) -> list[Factor]:
        return [Factor(place * (FIRST_STAY + 1) + stay, 2 * (FIRST_STAY + 1), 20, True)]

    factors = (
        by_level(level, state) + by_wait(state, wait) + by_stay(place, stay) + _hour_factors(place, hour)
    )
    tables = fit_odds(np.eye(3)[trip], base[state], factors)
    by_hour = _product(tables[3:], _hour_factors(*np.indices((2, 168))))
    # A trip that real people never make at some hour is not made then, whatever came before it.
    made = np.bincount((place * 24 + hour % 24) * 3 + trip, minlength=144).reshape(2, 24, 3)
    visits = made.sum(axis=2)
    usual = made.sum(axis=1, keepdims=True) / np.maximum(made.sum(axis=(1, 2), keepdims=True), 1)
    by_hour[np.tile((made == 0) & (visits[..., None] * usual >= CONVINCING), (1, 7, 1))] = 0
    # Someone who is at home at an hour when real people never are, or the reverse, stays put.
    by_hour[np.tile((visits == 0) & (visits[::-1] >= 20), 7)] = 0, 0, 1
    return [
        _product(tables[:1], by_level(*np.indices((levels, STATES)))) * base,
        _product(tables[1:2], by_wait(*np.indices((STATES, len(AGES))))),
        by_hour,
        _product(tables[2:3], by_stay(*np.indices((2, FIRST_STAY + 1)))),
    ]
