"""Fitting `sts-epr-plus` to noisy sums: another city's fit is tilted until its trials give the same sums."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from stsepr_mesa.catalogue import DEFAULT_MODEL
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.core.messages import InputError, Progress
from stsepr_mesa.data.stays import centres
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.fitting.trials import Trials
from stsepr_mesa.movement.attraction import HOME_GROUPS, Attraction, lay_out
from stsepr_mesa.movement.base import Map
from stsepr_mesa.movement.habits import Habits
from stsepr_mesa.publish.fit.maps import flat_km, map_shortfall, thinned
from stsepr_mesa.publish.fit.measured import Fitted, Measured
from stsepr_mesa.publish.fit.shrinkage import bell, shares, shortfall
from stsepr_mesa.publish.fit.visit_queries import (
    PLACES,
    QUERIES,
    RECORD_EDGES,
    STAYS_PUT,
    TO_HOME,
    TO_KNOWN,
    TO_NEW,
    WAIT_EDGES,
    tilt_by_ring,
)
from stsepr_mesa.publish.public import Public
from stsepr_mesa.scenario import BUNDLED
from stsepr_mesa.schedulers.bursty_timing import AGES, NO_RECORD_YET, RecordTiming
from stsepr_mesa.space.partition import equal_regions
from stsepr_mesa.space.smoothing import remote_groups
from stsepr_mesa.space.sphere import haversine_km
from stsepr_mesa.space.tessellation import Tessellation

_LENDERS = {"nyc": "New York's check-ins of 2012", "london": "London's check-ins of 2012"}
_SAME_CITY_KM = 150
_WARMING, _ROUNDS = 4, 16  # the first rounds fit only the numbers of records and the map
_RECORDS_A_ROUND, _FEWEST_SIMULATED, _MOST_SIMULATED = 60_000, 300, 4000
_RECORDS_A_PERSON, _MOST_RECORDS = 500, 200_000  # in a round, however busy people are
_LOG_RECORDS = np.log(
    np.sqrt(np.append(1 / 1.5, RECORD_EDGES) * np.append(RECORD_EDGES, 2 * RECORD_EDGES[-1]))
)
_SCATTER = 0.7  # of the logarithm of records, among the people of one level
_RARE = 1e-3  # a share of the people
_REGIONS = 32
_HOT_SPOTS = 1.2  # the deviation of the logarithm of a tile's relevance, around that of its surroundings
_WEAKEST_PULL = 1e-6


def lender_for(tiles: Tessellation) -> tuple[Profile, str]:
    """The first bundled profile of another city than this map's, so that it holds none of the same data."""
    for key, name in _LENDERS.items():
        profile = Profile.load(BUNDLED / f"{key}.profile.json")
        middle = np.median(profile.tiles.lat), np.median(profile.tiles.lng)
        if haversine_km(*middle, tiles.lat, tiles.lng).min() > _SAME_CITY_KM:
            return profile, name
    raise InputError(
        "The map covers both New York and London, so no other city can be its prior. Publish each."
    )


def _people_by_records(measured: Measured, lent: RecordTiming, days: float) -> np.ndarray:
    """The prior has the lender's spread, around the number of records that suits the noisy sums best."""
    answer, logs = measured.answers["records"], np.log(lent.daily * days)
    usual = lent.levels @ logs
    spread = np.sqrt(lent.levels @ (logs - usual) ** 2 + _SCATTER**2)

    def prior(middle: float) -> np.ndarray:
        return shares(np.exp(-(((_LOG_RECORDS - middle) / spread) ** 2) / 2) + 1e-9)

    def surprise(middle: float) -> float:
        misfit = (answer.values[0] - measured.units * prior(middle)) / answer.deviation
        return (misfit**2).sum() / 2 - np.log(bell(np.array(middle), usual, 1.5))

    return shares(measured.estimate("records", prior(min(np.linspace(-1, 12, 131), key=surprise)))[0])


def _with_levels(lent: RecordTiming, people: np.ndarray, days: float) -> RecordTiming:
    """A level for each doubling of records, made from the lender's nearest of those who stay throughout."""
    kept, staying = people > _RARE * people.max(), np.flatnonzero(lent.membership == 1)
    daily = np.exp(_LOG_RECORDS[kept]) / days
    nearest = staying[np.abs(np.log(daily[:, None] / lent.daily[staying])).argmin(axis=1)]
    timing = lent._replace(
        levels=shares(people[kept]),
        daily=daily,
        membership=np.array(1.0),
        filtered_pace=np.array(1.0),
        scatter=np.array(0.0),
        fewest=np.array([1, round(days * DAY)]),
        **{name: getattr(lent, name)[nearest] for name in ("hazard", "odds_by_level", "commuters")},
    )
    return _paced(timing, daily / lent.daily[nearest])


def _paced(timing: RecordTiming, pace: np.ndarray) -> RecordTiming:
    """The pauses between bursts set how many records a level leaves. For the busiest, those are short."""
    pauses = np.minimum(HOUR, DAY / timing.daily / 8)[:, None, None] <= AGES
    hazard = timing.hazard * np.where(pauses, pace[:, None, None], 1)
    hazard[:, NO_RECORD_YET] = timing.hazard[:, NO_RECORD_YET] * pace[:, None]
    return timing._replace(hazard=hazard)


def _reweighted(group: np.ndarray, bins: np.ndarray, short: np.ndarray, groups: int) -> np.ndarray:
    """For each group of people, the mean shortfall of the bins that they fell in."""
    return (np.bincount(group, short[bins], groups) + 1) / (np.bincount(group, minlength=groups) + 1)


def _tilted_timing(timing: RecordTiming, short: dict[str, np.ndarray], waits: np.ndarray) -> RecordTiming:
    """`waits` are a trial's. A hazard goes by the share of the waits that have not ended before."""
    later, wanted = (np.cumsum(each[::-1])[::-1] + 2 for each in (waits, waits * short["waits"]))
    hazard, moves = timing.hazard.copy(), short["moves"]
    hazard[:, :NO_RECORD_YET] *= (short["waits"] * later / wanted)[np.digitize(AGES, WAIT_EDGES)]
    trips = moves[TO_HOME], np.sqrt(moves[TO_KNOWN] * moves[TO_NEW]), moves[STAYS_PUT]
    return timing._replace(
        hazard=hazard,
        rhythm=timing.rhythm * np.outer(short["weekdays"], short["hours"]).ravel(),
        odds_by_level=timing.odds_by_level * trips,
    )


def _tilted_habits(habits: Habits, short: dict[str, np.ndarray], by_range: np.ndarray) -> Habits:
    tilt = tilt_by_ring(short["jumps"])

    def law(pulls: np.ndarray) -> np.ndarray:
        logs = np.array([isotonic_regression(row, increasing=False).x for row in np.log(pulls) + tilt])
        return np.maximum(np.exp(logs - logs[:, :1]), _WEAKEST_PULL)

    return habits._replace(
        near=law(habits.near),
        back=law(habits.back),
        returning=np.clip(habits.returning * short["moves"][TO_KNOWN] / short["moves"][TO_NEW], 0.01, 1000),
        range_shares=shares(habits.range_shares * by_range),
    )


def _trial_size(timing: RecordTiming, days: float) -> tuple[float, int]:
    """Days and people. Of dense records, a week or some hundreds show what a person is like."""
    daily = float(timing.levels @ timing.daily)
    days = min(days, max(np.ceil(_RECORDS_A_PERSON / daily / 7) * 7, 7))
    people = np.clip(_RECORDS_A_ROUND / (daily * days), _FEWEST_SIMULATED, _MOST_SIMULATED)
    return days, int(min(people, _MOST_RECORDS / (daily * days)))


def fit(public: Public, measured: Measured, seed: int, progress: Progress) -> Fitted:
    """Detail that is finer than the measured map is made up: some tiles are busier than their neighbours."""
    rng, (lender, name) = np.random.default_rng(seed), lender_for(public.tiles)
    tiles, (visits, homes) = thinned(public.tiles, measured.maps.values(), rng)
    region = equal_regions(flat_km(tiles), visits, _REGIONS)
    relevance = visits * rng.lognormal(0, _HOT_SPOTS * (public.weights is None), len(tiles))
    relevance *= (np.bincount(region, visits) / np.bincount(region, relevance))[region]
    nowhere, one = np.zeros(0, np.int64), np.array(1.0)
    attraction = Attraction(nowhere, significant(homes), np.ones(len(tiles)), one, np.array(0), nowhere)
    land = lay_out(attraction, tiles, relevance, smoothing=True)

    people = _people_by_records(measured, lender.fits["bursty"], public.days)
    timing, habits = _with_levels(lender.fits["bursty"], people, public.days), lender.fits["habits"]
    days, size = _trial_size(timing, public.days)
    simulate, clock = Trials(lender.graph), Clock(public.start, days)
    # Far busier people than the lender's cannot find a new place as often as those do.
    busier = timing.levels @ timing.daily / (lender.fits["bursty"].levels @ lender.fits["bursty"].daily)
    habits = habits._replace(returning=habits.returning * np.sqrt(max(busier, 1)))
    fits: dict[str, Any] = {"home_groups": remote_groups(tiles, relevance, land.residents, HOME_GROUPS)}
    wanted = {"records": people}
    for turn in range(_ROUNDS):
        fits |= {"bursty": timing, "habits": habits}
        town = Map(tiles, relevance, land.residents)
        everyone, table, _ = simulate(DEFAULT_MODEL, fits, town, clock, size, seed=turn)
        seen, records = everyone.counts > 0, replace(everyone, tiles=centres(tiles)).present()
        doubling = np.digitize(records.counts * public.days / days, RECORD_EDGES)
        made = {"records": np.bincount(doubling, minlength=len(people))}
        if turn >= _WARMING:
            made |= {key: query.total(records)[0] for key, query in QUERIES.items() if key not in made}
        if turn == _WARMING:
            wanted |= {
                key: measured.estimate(key, made[key] + 0.5)[0] for key in QUERIES if key not in wanted
            }
        step = 1 - 0.7 * turn / _ROUNDS  # ever shorter, so that the trials' own noise averages out
        short = {key: shortfall(wanted[key], made[key]) ** step for key in wanted}

        level, count = timing.levels_of(person_keys(turn, Stream.DIARIES, size)), len(timing.levels)
        due = np.bincount(level, minlength=count) * timing.daily * days
        pace = np.clip((due + 10) / (np.bincount(level, everyone.counts, count) + 10), 1 / 3, 3)
        timing = _paced(timing, pace ** (0.7 * step))
        by_level = _reweighted(level[seen], doubling, short["records"], count)
        timing = timing._replace(levels=shares(timing.levels * by_level))
        relevance = relevance * map_shortfall(records, PLACES, visits, region) ** step
        if turn >= _WARMING:
            span, bins = table["range"].to_numpy()[seen], QUERIES["gyration"].rows(records).bin
            by_range = _reweighted(span, bins, short["gyration"], len(habits.ranges))
            timing, habits = (
                _tilted_timing(timing, short, made["waits"]),
                _tilted_habits(habits, short, by_range),
            )
        progress(turn + 1, _ROUNDS)
    # The others' records centre on a haunt, and a run gives them a bed within reach of it.
    attraction = attraction._replace(sleepers=significant(homes * shares(wanted["beds"])[1]))
    rounded = {name: significant(getattr(timing, name)) for name in ("hazard", "rhythm", "odds_by_level")}
    fits = {"bursty": timing._replace(**rounded), "habits": habits, "attraction": attraction}
    return Fitted(tiles, significant(relevance / relevance.mean()), fits, name, lender.graph)
