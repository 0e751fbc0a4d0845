"""TimeGeo's scheduler (Jiang et al. 2016): a Markov chain in 10-minute slots, on a weekly rhythm."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.spatial.distance import cdist

from stsepr_mesa.core.arrays import NONE, Row, rows_of
from stsepr_mesa.core.checks import require
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import (
    Key,
    Stream,
    branch,
    exponential,
    person_keys,
    uniform,
    uniforms,
    weighted_choice,
)
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.anchors import find_homes, find_workplaces, remembered
from stsepr_mesa.evidence.groups import opens_group, rounded
from stsepr_mesa.evidence.sums import Counts, Fitter, Kinds, Scope, Sums, Tally
from stsepr_mesa.schedulers.base import (
    ENDED,
    HOME,
    OTHER,
    WORK,
    BulkScheduler,
    Page,
    Schedule,
    follow,
    followed,
)
from stsepr_mesa.space.sphere import haversine_km

SLOT = 600
DAY_SLOTS = DAY // SLOT
WEEK_SLOTS = 7 * DAY_SLOTS
_EVENING = 17 * 6
_FOR_TYPE, _FOR_HOURS, _FOR_TRIPS = range(3)

_RATES = np.array(list(itertools.product(range(1, 21), range(1, 102, 5))))  # (beta1, beta2)
_MEDIAN_RATES = np.array([[4.6, 48], [3.7, 50]])  # published, for non-commuters and for commuters
_STAY_EDGES = np.geomspace(SLOT, 7 * DAY, 11)[1:-1]  # ten logarithmic bins, open at both ends
_STAYS_A_DAY_WEIGHT = 0.04
_FEWEST_STAYS = 5  # with fewer, a person takes the published medians
_SIMULATED_STAYS = 400
_FOR_EVER = 10**5 * DAY
_FEWEST_WORKDAYS = 3
_LONGEST_SHIFT = 14 * HOUR


class TimeGeoSettings(Settings):
    """TimeGeo's rates. One that is given replaces the fitted one for everyone."""

    n_w: float | None = Field(
        None, ge=0, le=200, description="TimeGeo's weekly tours from home; else fitted."
    )
    beta1: float | None = Field(None, ge=0, le=1000, description="TimeGeo's dwell rate; else fitted.")
    beta2: float | None = Field(None, ge=0, le=1000, description="TimeGeo's burst rate; else fitted.")


class WeeklyRates(NamedTuple):
    """What TimeGeo learns from records, as histograms over people."""

    rhythm: np.ndarray  # P(t) from Monday's midnight: row 0 for non-commuters, row 1 for commuters
    types: np.ndarray  # rows of (commuter, n_w, beta1, beta2, people)
    work_hours: np.ndarray  # rows of (start slot, length in slots, people)
    commutes: np.ndarray  # rows of (km, people)

    def check(self, tiles: int) -> None:
        """Refuse a rhythm that is not a week long."""
        require(self, "rhythm", (2, WEEK_SLOTS), high=1)


class _Lives(NamedTuple):
    stays: Stays
    flexible: np.ndarray  # the stays after a trip that follows the rhythm, as those to and from work do not
    work: np.ndarray  # by person; `NONE` unless they are there on half of their weekdays
    last: np.ndarray  # the time of their last record
    days: np.ndarray  # from their first record to that


@remembered
def _lives(records: Stays) -> _Lives:
    first, last = records.seconds[records.bounds[:-1]], records.seconds[records.bounds[1:] - 1]
    days, (work, workdays) = last // DAY - first // DAY + 1, find_workplaces(records)
    work = np.where(workdays < np.maximum(_FEWEST_WORKDAYS, days * 5 / 7 / 2), NONE, work)
    stays = records.where(opens_group(records.person, records.tile))
    flexible = stays.continues & (stays.tile != work[stays.person]) & (stays.origin != work[stays.person])
    return _Lives(stays, flexible, work, last, days)


def _routines(records: Stays, scope: Scope) -> list[Tally]:
    """Trips by slot (flexible ones of non-commuters, of commuters, and others); working hours; commutes."""
    stays, flexible, work, *_ = _lives(records)
    trip, commuters, points = stays.continues, np.flatnonzero(work != NONE), records.tiles.to_numpy()
    cell = np.where(flexible, work[stays.person] != NONE, 2)[trip], stays.seconds[trip] // SLOT % WEEK_SLOTS
    km = haversine_km(*points[find_homes(records)[commuters]].T, *points[work[commuters]].T)
    return [
        Counts(stays.person[trip], cell, (3, WEEK_SLOTS), scope.most_records),
        Kinds(commuters, tuple(_work_hours(stays, work).T)),
        Kinds(commuters, (rounded(km, per_doubling=2),)),
    ]


def _types(records: Stays, scope: Scope, rhythm: np.ndarray, simulated: Callable[..., np.ndarray]) -> Kinds:
    """People by whether they commute, their n_w, and the pair of rates whose simulated stays are likest."""
    stays, flexible, work, last, days = _lives(records)
    person, time, trip, commuter = stays.person, stays.seconds, stays.continues, 1 * (work != NONE)
    home = find_homes(records)[person]
    tours = np.bincount(person, flexible & (stays.origin == home))
    # n_w is the rate of leaving while at home, so it is tours by the weeks of rhythm spent there.
    below = np.cumsum(np.pad(rhythm, ((0, 0), (1, 0))), axis=1)
    ends = np.where(np.roll(trip, -1), np.roll(time, -1), last[person])
    weeks, slot = np.divmod(np.array([time, ends]) // SLOT + 1, WEEK_SLOTS)
    spent = np.diff(weeks + below[commuter[person], slot], axis=0)[0]
    n_w = rounded(tours / np.maximum(np.bincount(person, spent * (stays.tile == home)), 1), per_doubling=2)

    shares, count = _stay_shares(person[trip], np.diff(time)[trip[1:]], len(work))
    real, rates = np.column_stack([shares, _STAYS_A_DAY_WEIGHT * count / days]), _MEDIAN_RATES[commuter]
    calibrated = (count >= _FEWEST_STAYS) & (n_w > 0)
    for kind, weekly in np.unique(np.column_stack([commuter, n_w])[calibrated], axis=0):
        group, made = (
            np.flatnonzero(calibrated & (commuter == kind) & (n_w == weekly)),
            simulated(kind, weekly),
        )
        for part in np.array_split(group, len(group) // 10_000 + 1):
            rates[part] = _RATES[cdist(real[part], made, "cityblock").argmin(axis=1)]
    return Kinds(np.arange(len(work)), (commuter, n_w, *rates.T))


def _estimate(sums: Sums) -> WeeklyRates:
    trips, hours, commutes = sums(_routines)
    if not trips.any():
        raise InputError("TimeGeo cannot be fitted to these records: nobody changes tile.")
    rhythm = np.array([_rhythm(own if own.any() else trips.sum(axis=0), sums.scope) for own in trips[:2]])
    usual = np.median(np.repeat(hours[:, :2], hours[:, 2], axis=0), axis=0) if len(hours) else np.zeros(2)
    types = sums(_types, rhythm, lambda commuter, n_w: _simulate_rates(rhythm, n_w, *usual * commuter))
    return WeeklyRates(rhythm, types, hours, commutes)


def _work_hours(stays: Stays, work: np.ndarray) -> np.ndarray:
    """Each commuter's median (start, length) of a working day, in slots, to the half hour."""
    leaves = np.where(np.roll(stays.continues, -1), np.roll(stays.seconds, -1), np.nan)
    shifts = pd.DataFrame(
        {"person": stays.person, "day": stays.seconds // DAY, "from": stays.seconds, "to": leaves}
    )
    shifts = (
        shifts[stays.tile == work[stays.person]].groupby(["person", "day"]).agg({"from": "min", "to": "max"})
    )
    length = (shifts["to"] - shifts["from"]).where(lambda seconds: seconds <= _LONGEST_SHIFT)
    medians = pd.DataFrame({"start": shifts["from"] % DAY, "length": length}).groupby("person").median()
    slots = 3 * np.round(medians.fillna(8 * HOUR).to_numpy() / (3 * SLOT)).astype(np.int64)
    return np.column_stack([slots[:, 0] % DAY_SLOTS, np.maximum(slots[:, 1], 3)])


def _rhythm(trips: np.ndarray, scope: Scope) -> np.ndarray:
    """The share of trips in each slot of the week. Few trips to a slot are evened out over the hour."""
    if trips.sum() < 100 * WEEK_SLOTS:
        trips = np.repeat(trips.reshape(-1, 6).mean(axis=1), 6)
    by_day = trips.reshape(7, -1)
    # A weekday that the records do not span is not a day on which nobody moves.
    weeks = np.bincount((scope.opening // DAY + np.arange(scope.days)) % 7, minlength=7)[:, None]
    by_day = np.where(weeks > 0, by_day / np.maximum(weeks, 1), by_day.sum(axis=0) / scope.days)
    return by_day.ravel() / by_day.sum()


def _stay_shares(owner: np.ndarray, lengths: np.ndarray, people: int) -> tuple[np.ndarray, np.ndarray]:
    bins = len(_STAY_EDGES) + 1
    counts = np.bincount(owner * bins + np.digitize(lengths, _STAY_EDGES), minlength=people * bins)
    total = counts.reshape(people, bins).sum(axis=1)
    return counts.reshape(people, bins) / np.maximum(total, 1)[:, None], total


def _simulate_rates(rhythm: np.ndarray, n_w: float, work_start: float, work_length: float) -> np.ndarray:
    """For each pair of rates: the shares of stay lengths, and the weighted stays a day."""
    keys, traits = person_keys(0, Stream.DIARIES, len(_RATES)), {"beta1": _RATES[:, 0], "beta2": _RATES[:, 1]}
    state = first_state(keys, 0, _SIMULATED_STAYS, work_start, work_length, n_w=n_w, **traits)
    schedule = written(rhythm, 0, _FOR_EVER, state, _FOR_EVER)
    time, person = schedule.start, schedule.person
    ended = ~opens_group(person)
    lengths = np.diff(time)[ended[1:]]
    shares, total = _stay_shares(person[ended], lengths, len(keys))
    days = np.maximum(np.bincount(person[ended], lengths, len(keys)), 1) / DAY
    return np.column_stack([shares, _STAYS_A_DAY_WEIGHT * total / days])


class TimeGeo(BulkScheduler):
    """Commuters keep their working hours. All other moves come by chance, at each person's own rates."""

    name = "timegeo"
    fitter = Fitter("timegeo", WeeklyRates, _estimate)
    settings = TimeGeoSettings

    def traits(self, keys: np.ndarray) -> dict[str, Any]:
        """Each person's rates and working hours, as `first_state` takes them."""
        types, hours = self.fit.types, self.fit.work_hours
        commuter, *rates, _ = types[weighted_choice(types[:, -1], uniforms(keys, _FOR_TYPE))].T
        traits = {
            name: fitted if getattr(self.given, name) is None else getattr(self.given, name)
            for name, fitted in zip(TimeGeoSettings.model_fields, rates, strict=True)
        }
        start = length = 0 * commuter
        if commuter.any():
            start, length, _ = hours[weighted_choice(hours[:, -1], uniforms(keys, _FOR_HOURS))].T
        return traits | {"work_start": start, "work_length": length * commuter}

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.flatnonzero(self.traits(keys)["work_length"]), self.fit.commutes

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return first_state(keys, clock.start, ENDED, **self.traits(keys))

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        return written(self.fit.rhythm, clock.week_offset, clock.wall_end, state, until)


def first_state(
    keys: np.ndarray, start: int, most: int, work_start: Any, work_length: Any, **rates: Any
) -> np.ndarray:
    """Work begins in the slot `work_start` of each weekday, and `work_length` is 0 for non-commuters."""
    hours = {"work_start": np.asarray(work_start, np.int64), "work_length": np.asarray(work_length, np.int64)}
    rates = {name: np.asarray(rates[name], float) for name in TimeGeoSettings.model_fields}
    return rows_of(key=keys, time=start, purpose=HOME, left=most - 1, **hours, **rates)


def written(rhythm: np.ndarray, week_offset: int, end: int, state: np.ndarray, until: int) -> Schedule:
    """What follows from a `first_state` on a rhythm, in a run that begins `week_offset` after a Monday."""
    offset = week_offset // SLOT
    return followed(_write, (rhythm, rhythm.max(axis=1), offset, offset - (-end // SLOT)), state, until)


@jitable
def _next_shift(row: Row, slot: int) -> int:
    """The start of the first working day that is not over by `slot`, counted from a Monday."""
    day = slot // DAY_SLOTS - 1
    while day % 7 >= 5 or day * DAY_SLOTS + row.work_start + row.work_length <= slot:
        day += 1
    return day * DAY_SLOTS + row.work_start


@jitable
def _next_move(rhythm: np.ndarray, peak: float, rate: float, slot: int, stop: int, key: Key) -> int:
    """The first slot after `slot` that comes up with chance rate·P(t); `stop` if none does before it.

    Slots are proposed at the peak's chance and then thinned, so quiet people cost few draws.
    """
    most, draw = min(rate * peak, 1.0), 0
    while most > 0:
        slot += 1 + int(min(exponential(key, draw) / -np.log1p(-most), stop))
        if slot >= stop or uniform(key, draw + 1) * most < rate * rhythm[slot % WEEK_SLOTS]:
            return min(slot, stop)
        draw += 2
    return stop


@jitable
def _move(tables: tuple[np.ndarray, np.ndarray, int, int], row: Row) -> None:
    rhythms, peaks, offset, stop = tables  # slots count from a Monday, and the origin is `offset` slots in
    commuter, slot = int(row.work_length > 0), offset + row.time // SLOT
    rhythm, peak, key = rhythms[commuter], peaks[commuter], branch(branch(row.key, _FOR_TRIPS), slot - offset)
    if row.purpose == WORK:
        slot, to_work = _next_shift(row, slot) + row.work_length, False
    else:
        shift = max(_next_shift(row, slot + 1), slot + 1) if commuter else stop
        rate = row.n_w * (1.0 if row.purpose == HOME else row.beta1)
        slot = _next_move(rhythm, peak, rate, slot, min(shift, stop), key)
        to_work = slot == shift
    if to_work or row.purpose == HOME:
        row.purpose = WORK if to_work else OTHER
    else:
        share = rhythm[slot % WEEK_SLOTS]
        onward = row.beta2 * row.n_w * share
        if slot % DAY_SLOTS >= _EVENING:
            onward = min(onward, share / peak)
        row.purpose = OTHER if uniform(key, -2) < onward else HOME
    row.time = (slot - offset) * SLOT if slot < stop and row.left else ENDED
    row.left -= 1


@kernel
def _write(tables: tuple, state: np.ndarray, until: int, page: Page) -> None:
    follow(_move, tables, state, until, page)
