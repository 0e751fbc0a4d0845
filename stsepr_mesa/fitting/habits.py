"""Fitting where people go in `sts-epr-plus`.

The chance to explore has a likelihood. The rest is found by simulating, comparing counts with the real
ones and correcting, over and over. For the distance laws, equal counts are what maximises the likelihood.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, Clock
from stsepr_mesa.core.draws import Stream, generator, weighted_choice
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.fitting.evidence import Evidence
from stsepr_mesa.fitting.exploration import fit_exploration
from stsepr_mesa.fitting.moves import MoveStatistics, find_homes, first_visits
from stsepr_mesa.fitting.observations import MONDAY, Observations, opens_group, significant
from stsepr_mesa.movement.attraction import (
    HOME_GROUPS,
    Attraction,
    Landscape,
    home_appeal,
    home_groups,
    lay_out,
)
from stsepr_mesa.movement.base import START, Learnt
from stsepr_mesa.movement.plus import ACTIVITY_EDGES, ACTIVITY_GROUPS, RING_KM, WAIT_CLASSES, Habits, Plus
from stsepr_mesa.movement.tree import build_tree, tile_rows
from stsepr_mesa.people.generating import generate_edges
from stsepr_mesa.schedulers.bursty import Bursty, RecordTiming
from stsepr_mesa.space.regions import binding_limit, regions
from stsepr_mesa.space.sphere import nearest, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

_ROUNDS, _AVERAGED = 24, 10
_RECORDS_A_ROUND = 120_000
_ALL_AT_ONCE = 10_000  # days in a window
_RANGE_QUANTILES = (0.04, 0.12, 0.28, 0.5, 0.72, 0.9)
_PEOPLE_A_RANGE = 20  # on average at least; with fewer people there are fewer ranges
_FEWEST_FRIENDSHIPS = 30
_FEWEST_RETURNS = 100
_WEAKEST_PULL = 1e-6

# The priors, which thin data fall back on.
_PRIOR_NEAR = 1 / (1 + RING_KM) ** 2  # gravity, softened within a kilometre
_PRIOR_MOVES = 0.5  # how many moves pull each entry of a law towards its prior
_PRIOR_ALPHA = 0.2


def fit_habits(evidence: Evidence, timing: RecordTiming) -> tuple[Habits, Attraction]:
    attraction = _count_attraction(evidence)
    land = lay_out(attraction, evidence.map.shown, evidence.relevance, smoothing=True)
    home_group = home_groups(land.tiles, land.popularity, land.residents)
    seen, edges = evidence.sample
    home, records = find_homes(seen), np.bincount(seen.person)
    exact = evidence.map.exact
    shown_home = nearest(land.tiles.lat, land.tiles.lng, exact.lat[home], exact.lng[home])
    # Equally active people share a rank, so that the order of ids plays no part.
    activity = np.digitize((pd.Series(records).rank() - 0.5) / len(records), ACTIVITY_EDGES)
    span, range_shares = _ranges(seen, exact, activity, home_group[shown_home])
    ranges, points = range_shares.shape[-1], tile_rows(land.tiles)
    real = MoveStatistics.of(seen, home, span, ranges, edges, tile_rows(exact))

    waits = real.near.sum(axis=1) + real.back.sum(axis=1) + 1
    rho_shares, gamma = _exploration(seen, home, activity)
    prior = Habits(
        rho_shares=rho_shares,
        gamma=np.array(gamma),
        alpha=np.array(_PRIOR_ALPHA),
        loyalty=np.array(1.0),
        near=np.tile(_PRIOR_NEAR / _PRIOR_NEAR[0], (WAIT_CLASSES, 1)),
        back=np.ones(real.back.shape),
        wait_shares=waits / waits.sum(),
        ranges=np.ones(real.ranges.shape),
        range_shares=range_shares,
    )
    trial, region = _trial(evidence, timing, land), _regions(land, real.explored.sum())
    habits, path, city = prior, [], regions(land.tiles)
    for turn in range(_ROUNDS):
        rules = tuple(rule(trial.parameters, Learnt({"habits": habits})) for rule in trial.parameters.rules)
        plus = next(rule for rule in rules if isinstance(rule, Plus))
        plus.home_group = home_group
        homes = weighted_choice(land.residents, generator(turn, Stream.HOMES).random(len(trial.people)))
        edges = generate_edges(city[homes], evidence.graph, generator(turn, Stream.FRIENDSHIPS))
        setup = replace(
            trial, seed=turn, rules=rules, relevance=land.relevance(attraction), edges=edges
        ).settled()
        setup = replace(setup, people=setup.with_attributes(trial.people.assign(home=homes)))
        made = MoveStatistics.of(
            _simulate(setup), homes, setup.people["range"].to_numpy(), ranges, edges, points
        )
        habits = _corrected_alpha(_corrected_laws(habits, prior, real, made), real, made)
        if len(attraction.visitors) and made.explored.any():
            attraction = _corrected_attraction(attraction, land, region, made.explored)
        path.append((*habits, attraction.regional, attraction.sharpness))
    # Each round is noisy, so the last few are averaged.
    *means, regional, sharpness = (
        significant(np.mean(part, axis=0)) for part in zip(*path[-_AVERAGED:], strict=True)
    )
    return Habits(*means), attraction._replace(regional=regional, sharpness=sharpness)


def _count_attraction(evidence: Evidence) -> Attraction:
    seen, pooled = evidence.seen, evidence.map
    home = find_homes(seen)
    person, _, tile = seen.where(first_visits(seen, home))
    visitors = pooled.spread(person, tile)
    return Attraction(
        visitors[:0] if evidence.relevance_supplied else visitors,
        pooled.spread(np.arange(len(home)), home, appeal=home_appeal(visitors)),
        np.ones(len(visitors)),
        np.array(1.0),
        np.array(int(evidence.off_land is not None)),
        np.empty(0, np.int64) if evidence.off_land is None else evidence.off_land,
    )


def _exploration(seen: Observations, home: np.ndarray, activity: np.ndarray) -> tuple[np.ndarray, float]:
    new, first = first_visits(seen, home), opens_group(seen.person)
    before = np.cumsum(new) - new
    others = before - before[first][seen.person]
    away = seen.tile != home[seen.person]
    # Someone who knows no other place to return to has no choice.
    choosing = away & ~first & opens_group(seen.tile) & (others > np.roll(away, 1))
    return fit_exploration(seen.person[choosing], 1.0 + others[choosing], new[choosing], activity)


def _ranges(
    seen: Observations, tiles: Tessellation, activity: np.ndarray, home_group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's class by radius of gyration, and its shares by activity group and home group."""
    points, records = unit_vectors(tiles.lat, tiles.lng)[seen.tile], np.bincount(seen.person)
    centre = np.column_stack([np.bincount(seen.person, axis) / records for axis in points.T])
    spread = np.bincount(seen.person, ((points - centre[seen.person]) ** 2).sum(axis=1)) / records
    count = len(records) // _PEOPLE_A_RANGE
    cuts = _RANGE_QUANTILES if count > len(_RANGE_QUANTILES) else np.arange(1, count) / max(count, 1)
    span = np.unique(np.digitize(spread, np.quantile(spread, cuts), right=True), return_inverse=True)[1]
    counts = np.zeros((ACTIVITY_GROUPS, HOME_GROUPS, span.max() + 1))
    np.add.at(counts, (activity, home_group, span), 1)
    overall = counts.sum(axis=(0, 1)) / len(span)
    shares = (counts.sum(axis=1)[:, None] + overall) * (counts.sum(axis=0) + overall) / overall
    return span, shares / shares.sum(axis=-1, keepdims=True)


def _trial(evidence: Evidence, timing: RecordTiming, land: Landscape) -> Setup:
    """A run about as long as the records, with enough people for steady counts."""
    start, end = evidence.spans[0, 0], evidence.spans[-1, 1]
    daily = float(timing.levels @ timing.daily)
    days = min(np.diff(evidence.spans).sum() / DAY, _RECORDS_A_ROUND / 100 / daily, (end - start) / DAY)
    people = int(
        np.clip(_RECORDS_A_ROUND / (daily * days), 100, min(20_000, max(100, 20 * evidence.seen.people)))
    )
    parameters = Parameters(**CATALOGUE["sts-epr-plus"].settings)
    clock, limit = Clock((MONDAY + start).item(), days), binding_limit(evidence.journey_limit, land.tiles)
    scheduler, places = Bursty(parameters, timing), (land.tiles, land.popularity, land.residents)
    nameless = pd.DataFrame({"work": np.full(people, NONE)})
    return Setup(parameters, 0, clock, scheduler, (), *places, people=nameless, journey_limit=limit)


def _simulate(setup: Setup) -> Observations:
    simulation = Simulation(replace(setup, window=_ALL_AT_ONCE))
    while not simulation.finished:
        simulation.step()
    log = simulation.log
    person = np.repeat(np.arange(len(log.lengths)), log.lengths)
    return Observations(person, log.column("start"), log.column("tile")).where(log.column("action") != START)


def _corrected_laws(habits: Habits, prior: Habits, real: MoveStatistics, made: MoveStatistics) -> Habits:
    from scipy.optimize import isotonic_regression  # slow to import, and only fitting needs it

    def corrected(name: str) -> np.ndarray:
        law, seen, simulated = np.log(getattr(habits, name)), getattr(real, name), getattr(made, name)
        expected = (
            simulated * seen.sum(axis=1, keepdims=True) / np.maximum(simulated.sum(axis=1, keepdims=True), 1)
        )
        seen = seen * simulated.any(axis=1, keepdims=True)
        # Only a law's shape matters, so the prior is compared at the law's own height.
        weight = seen + expected + _PRIOR_MOVES
        excess = law - np.log(getattr(prior, name))
        excess -= np.average(excess, axis=1, weights=weight)[:, None]
        step = np.log((seen + 2) / (expected + 2)) - _PRIOR_MOVES * excess / (weight + 4)
        rows = zip(law + 0.7 * step, weight, strict=True)
        law = np.array(
            [isotonic_regression(row, weights=weights, increasing=False).x for row, weights in rows]
        )
        return np.maximum(np.exp(law - law[:, :1]), _WEAKEST_PULL)

    if min(real.back.sum(), made.back.sum()) >= _FEWEST_RETURNS:
        habits = habits._replace(
            loyalty=np.clip(habits.loyalty + 0.7 * (real.familiarity - made.familiarity), 0.5, 2)
        )
    return habits._replace(**{name: corrected(name) for name in ("near", "back", "ranges")})


def _corrected_alpha(habits: Habits, real: MoveStatistics, made: MoveStatistics) -> Habits:
    if min(real.friendships, made.friendships) < _FEWEST_FRIENDSHIPS:
        return habits
    return habits._replace(alpha=np.clip(habits.alpha + 2 * (real.similarity - made.similarity), 0, 0.9))


def _regions(land: Landscape, explorations: int) -> np.ndarray:
    """For each of the profile's tiles, one of some compact regions: more of them with more data."""
    own = land.region_of.max() + 1
    order = build_tree(tile_rows(land.tiles)[:own])[1]
    count = 2 ** int(np.log2(np.clip(min(explorations / 100, own / 4), 1, 128)))
    region = np.empty(own, np.int64)
    region[order] = np.arange(own) * count // own
    return region


def _corrected_attraction(
    attraction: Attraction, land: Landscape, region: np.ndarray, explored: np.ndarray
) -> Attraction:
    """Towards explorations that are spread over the map as the smoothed visitors are."""
    wanted = land.popularity
    made = explored * wanted.sum() / explored.sum()
    step = np.divide(*(np.bincount(region[land.region_of], counts) + 5 for counts in (wanted, made)))
    busy = np.log(np.maximum(wanted, 1e-9))
    busy -= np.average(busy, weights=wanted)
    shortfall = -np.average(busy, weights=made) / (np.average(busy**2, weights=wanted) + 0.5)
    return attraction._replace(
        regional=np.clip(attraction.regional * step[region] ** 0.5, 0.01, 100),
        sharpness=np.clip(attraction.sharpness + 0.5 * shortfall, 0.3, 2),
    )
