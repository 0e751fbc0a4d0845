"""Fitting TimeGeo: who commutes, the weekly rhythm, and each person's rates, kept only as histograms."""

import itertools

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.fitting.observations import Observations, commonest, histogram_rows, opens_group, rounded
from stsepr_mesa.schedulers.timegeo import DAY_SLOTS, SLOT, WEEK_SLOTS, WeeklyRates, first_state, written
from stsepr_mesa.space.tessellation import Tessellation

_RATES = np.array(list(itertools.product(range(1, 21), range(1, 102, 5))))  # (beta1, beta2)
_MEDIAN_RATES = np.array([[4.6, 48], [3.7, 50]])  # published, for non-commuters and for commuters
_STAY_EDGES = np.geomspace(SLOT, 7 * DAY, 11)[1:-1]  # ten logarithmic bins, open at both ends
_STAYS_A_DAY_WEIGHT = 0.04
_FEWEST_STAYS = 5  # with fewer, a person takes the published medians
_SIMULATED_STAYS = 400
_FOR_EVER = 10**5 * DAY
_FEWEST_WORKDAYS = 3
_LONGEST_SHIFT = 14 * HOUR


def fit_weekly_rates(seen: Observations, tiles: Tessellation) -> WeeklyRates:
    home = seen.night_homes()
    first, last = seen.time[opens_group(seen.person)], seen.time[np.roll(opens_group(seen.person), -1)]
    days = last // DAY - first // DAY + 1
    stays = seen.where(opens_group(seen.person, seen.tile))
    trip = ~opens_group(stays.person)
    if not trip.any():
        raise InputError("TimeGeo cannot be fitted to these records: nobody changes tile.")
    work = _workplaces(seen, home, days)
    commuter = work >= 0

    # Trips to and from work follow the working hours, not the rhythm.
    origin = np.roll(stays.tile, 1)
    flexible = trip & (stays.tile != work[stays.person]) & (origin != work[stays.person])
    rhythm = np.array(
        [
            _rhythm(stays.time[flexible & (commuter[stays.person] == kind)], stays.time[trip])
            for kind in (0, 1)
        ]
    )
    tours = np.bincount(stays.person[flexible & (origin == home[stays.person])], minlength=len(home))
    # n_w is the rate of leaving while at home, so it is tours by the weeks of rhythm spent there.
    below = np.cumsum(np.pad(rhythm, ((0, 0), (1, 0))), axis=1)
    ends = np.where(np.roll(trip, -1), np.roll(stays.time, -1), last[stays.person])
    weeks, slot = np.divmod(np.array([stays.time, ends]) // SLOT + 1, WEEK_SLOTS)
    spent = np.diff(weeks + below[commuter[stays.person].astype(int), slot], axis=0)[0]
    at_home = np.bincount(stays.person, spent * (stays.tile == home[stays.person]))
    n_w = rounded(tours / np.maximum(at_home, 1), per_doubling=2)
    work_hours = _work_hours(stays, work)

    lengths, owner = np.diff(stays.time)[trip[1:]], stays.person[trip]
    shares, count = _stay_shares(owner, lengths, len(home))
    rates = _MEDIAN_RATES[commuter.astype(int)]
    calibrated = (count >= _FEWEST_STAYS) & (n_w > 0)
    for kind, weekly, _ in histogram_rows(commuter[calibrated].astype(float), n_w[calibrated]):
        group = np.flatnonzero(calibrated & (commuter == kind) & (n_w == weekly))
        hours = np.median(work_hours, axis=0) if kind else (0, 0)
        simulated = _simulate_rates(rhythm, weekly, *hours)
        real = np.column_stack([shares[group], _STAYS_A_DAY_WEIGHT * count[group] / days[group]])
        for part in np.array_split(np.arange(len(group)), len(group) // 10_000 + 1):
            rates[group[part]] = _RATES[cdist(real[part], simulated, "cityblock").argmin(axis=1)]

    km = tiles.distance_km(home[commuter], work[commuter])
    return WeeklyRates(
        rhythm,
        histogram_rows(commuter.astype(float), n_w, *rates.T),
        histogram_rows(*work_hours.T),
        histogram_rows(rounded(km, per_doubling=2)),
    )


def _workplaces(seen: Observations, home: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The tile, other than home, where a person is in office hours on half of their weekdays; else −1."""
    office = seen.on_weekday & (seen.hour >= 9) & (seen.hour < 17) & (seen.tile != home[seen.person])
    work = np.full(len(home), -1)
    if office.any():
        visits = pd.DataFrame({"person": seen.person, "tile": seen.tile, "day": seen.time // DAY})[office]
        visits = visits.drop_duplicates()
        person, tile = visits["person"].to_numpy(), visits["tile"].to_numpy()
        rows = commonest(person, tile, np.ones(len(person)))
        work[person[rows]] = tile[rows]
        workdays = np.bincount(person[tile == work[person]], minlength=len(home))
        work[workdays < np.maximum(_FEWEST_WORKDAYS, days * 5 / 7 / 2)] = -1
    return work


def _work_hours(stays: Observations, work: np.ndarray) -> np.ndarray:
    """Each commuter's median (start, length) of a working day, in slots, to the half hour."""
    leaves = np.where(np.roll(opens_group(stays.person), -1), np.nan, np.roll(stays.time, -1))
    shifts = pd.DataFrame(
        {"person": stays.person, "day": stays.time // DAY, "from": stays.time, "to": leaves}
    )
    shifts = (
        shifts[stays.tile == work[stays.person]].groupby(["person", "day"]).agg({"from": "min", "to": "max"})
    )
    length = (shifts["to"] - shifts["from"]).where(lambda seconds: seconds <= _LONGEST_SHIFT)
    medians = pd.DataFrame({"start": shifts["from"] % DAY, "length": length}).groupby("person").median()
    slots = 3 * np.round(medians.fillna(8 * HOUR).to_numpy() / (3 * SLOT)).astype(np.int64)
    return np.column_stack([slots[:, 0] % DAY_SLOTS, np.maximum(slots[:, 1], 3)])


def _rhythm(times: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """The share of trips in each slot of the week. Few trips to a slot are evened out over the hour."""
    times = times if len(times) else fallback
    counts = np.bincount(times // SLOT % WEEK_SLOTS, minlength=WEEK_SLOTS).astype(float)
    if len(times) < 100 * WEEK_SLOTS:
        counts = np.repeat(counts.reshape(-1, 6).mean(axis=1), 6)
    by_day = counts.reshape(7, -1)
    # A weekday that the records do not span is not a day on which nobody moves.
    spanned = np.arange(fallback.min() // DAY, fallback.max() // DAY + 1) % 7
    weeks = np.bincount(spanned, minlength=7)[:, None]
    by_day = np.where(weeks > 0, by_day / np.maximum(weeks, 1), by_day.sum(axis=0) / len(spanned))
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
