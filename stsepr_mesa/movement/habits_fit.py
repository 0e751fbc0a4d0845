"""Estimating where people go in `sts-epr-plus`, from sums.

The chance to explore has a likelihood. The rest is found by simulating, comparing counts with the real
ones and correcting, over and over. For the distance laws, equal counts are what maximises the likelihood.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.clock import DAY, Clock
from stsepr_mesa.data.stays import MONDAY, centres
from stsepr_mesa.evidence.adversary import Adversary, observed_until
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.evidence.sums import Scope, Sums
from stsepr_mesa.movement import habits_statistics as statistics
from stsepr_mesa.movement import place_hours
from stsepr_mesa.movement.attraction import (
    HOME_GROUPS,
    Attraction,
    Landscape,
    home_appeal,
    lay_out,
    quiet_appeal,
)
from stsepr_mesa.movement.base import Map
from stsepr_mesa.movement.habits import (
    ACTIVITY_EDGES,
    ACTIVITY_GROUPS,
    PRIOR,
    RHO_VALUES,
    TRAITS,
    WAIT_CLASSES,
    Habits,
    causes_of,
)
from stsepr_mesa.movement.habits_statistics import GAMMAS, Groups
from stsepr_mesa.movement.sts_epr import ALPHA, GAMMA, RHO
from stsepr_mesa.movement.tree import build_tree, tile_rows
from stsepr_mesa.schedulers.bursty_timing import RecordTiming
from stsepr_mesa.schedulers.usual_times import DAY_CLASSES, HOUR_CLASSES
from stsepr_mesa.space.rings import RING_KM
from stsepr_mesa.space.smoothing import remote_groups

_ROUNDS, _AVERAGED = 24, 10
_ROUGH = 12  # the first rounds, whose noise the later ones forget, take a third of the people
_RECORDS_A_ROUND = 120_000
_MIXING_ROUNDS = 40
_RANGE_QUANTILES = (0.04, 0.12, 0.28, 0.5, 0.72, 0.9)
_PEOPLE_A_RANGE = 20  # on average at least; with fewer people there are fewer ranges
_FEWEST_FRIENDSHIPS = 30
_FEWEST_RETURNS = 100
_WEAKEST_PULL, _UNTIMELY = 1e-6, 1e-3

# The priors, which thin data fall back on.
_PRIOR_NEAR = 1 / (1 + RING_KM) ** 2  # gravity, softened within a kilometre
_PRIOR_MOVES = 0.5  # how many moves pull each entry of a law towards its prior
_PRIOR_ERRANDS = 10  # of commuters, that start where their last record was
_GAMMA_SPREAD = 0.2  # the prior's standard deviation
_PRIOR_PEOPLE = 0.5  # with the prior's value, among everyone
_POOLED_PEOPLE = 5  # with everyone's distribution, in each group


class _Moves(NamedTuple):
    """The sums of `moves` and `likeness`, which real and simulated people must share."""

    near: np.ndarray
    back: np.ndarray
    ranges: np.ndarray
    familiar: float
    timely: np.ndarray
    choices: np.ndarray
    near_work: np.ndarray
    friendships: float
    alike: float
    met: float
    records: float
    people: float

    @property
    def company(self) -> float:
        """Meetings for each friendship and each of a person's records, which no sample of people alters."""
        return (self.met + 1) / self.friendships / (self.records / self.people)

    @property
    def familiarity(self) -> float:
        return self.familiar / max(self.timely.sum(), 1)


def estimate_habits(sums: Sums, timing: RecordTiming) -> tuple[Habits, Attraction]:
    """People's habits and their map. The trials run at the given timing."""
    scope, attraction = sums.scope, _counted_attraction(sums)
    relevance = attraction.visitors if scope.relevance is None else scope.relevance
    land = lay_out(attraction, scope.tiles, relevance, smoothing=True)
    groups = _groups(sums, land)
    people, explorers, *moves = sums(statistics.grouped, groups, sampled=True)
    real = _Moves(*moves, *sums(statistics.likeness, sampled=True, paired=True))

    waits, overall = real.near.sum(axis=1) + real.back.sum(axis=1) + 1, people.sum(axis=(0, 1)) / people.sum()
    range_shares = (people.sum(axis=1)[:, None] + overall) * (people.sum(axis=0) + overall) / overall
    rho_shares, gamma = _exploration(sums, groups, explorers)
    prior = Habits(
        rho_shares=rho_shares,
        gamma=np.array(gamma),
        alpha=np.array(ALPHA),
        loyalty=np.array(1.0),
        near=np.tile(_PRIOR_NEAR / _PRIOR_NEAR[0], (WAIT_CLASSES, 1)),
        back=np.ones(real.back.shape),
        wait_shares=waits / waits.sum(),
        ranges=np.ones(real.ranges.shape),
        range_shares=range_shares / range_shares.sum(axis=-1, keepdims=True),
    )
    (clock, size), region = _trial_size(scope, timing, people.sum()), _regions(land, real.ranges.sum())
    habits, path, points = prior, [], tile_rows(land.tiles)
    adversary = Adversary.of(sums, statistics.places_portrait, observed_until(scope, clock.end - clock.start))
    habits = habits._replace(temperament=PRIOR) if adversary else habits
    wanted = place_hours.Target.of(sums)
    attraction = attraction._replace(hours=wanted.first_guess())
    for turn in range(_ROUNDS):
        by_tile = {"home_groups": groups.home, "place_hours": land.hours(attraction)}
        fits = {"habits": habits, "bursty": timing, **by_tile}
        town = Map(land.tiles, land.relevance(attraction), land.residents)
        some = max(100, size // 3) if turn < _ROUGH else size
        records, table, edges = scope.simulate("sts-epr-plus", fits, town, clock, some, seed=turn)
        home, work, span = (table[name].to_numpy(np.int64) for name in ("home", "work", "range"))
        tallies = statistics.moves(records, scope, home, work, span, len(real.ranges), points)
        made = _Moves._make(tally.total() for tally in tallies + statistics.likeness(records, scope, edges))
        habits = _corrected_friends(_corrected_laws(habits, prior, real, made), real, made)
        habits = _corrected_returns(_corrected_choices(habits, real, made), real, made)
        if adversary:
            judgement = adversary.judge(
                replace(records, tiles=centres(land.tiles)), statistics.places_portrait
            )
            loadings = adversary.steered(
                habits.temperament, TRAITS, causes_of(timing, turn, np.arange(some)), judgement
            )
            habits = habits._replace(temperament=loadings, mean_rho=np.array(table["rho"].mean()))
        on_own_tiles = replace(records, tile=land.region_of[records.tile])
        attraction = attraction._replace(hours=wanted.corrected(attraction.hours, on_own_tiles, scope))
        explored = np.bincount(records.tile[statistics.is_new(records, home)], minlength=len(points))
        if len(attraction.visitors) and explored.any():
            attraction = _corrected_attraction(attraction, land, region, explored)
        path.append((*habits, attraction.regional, attraction.sharpness, attraction.hours))
    # Each round is noisy, so the last few are averaged.
    *means, regional, sharpness, hours = (
        significant(np.mean(part, axis=0)) for part in zip(*path[-_AVERAGED:], strict=True)
    )
    return Habits(*means), attraction._replace(regional=regional, sharpness=sharpness, hours=hours.round(1))


def _counted_attraction(sums: Sums) -> Attraction:
    visitors, off_land = sums(statistics.visitors), sums.scope.off_land
    return Attraction(
        visitors if sums.scope.relevance is None else visitors[:0],
        sums(statistics.residents, home_appeal(visitors)),
        np.ones(len(visitors)),
        np.array(1.0),
        np.array(int(off_land is not None)),
        np.empty(0, np.int64) if off_land is None else off_land,
        sums(statistics.sleepers, quiet_appeal(visitors)),
    )


def _groups(sums: Sums, land: Landscape) -> Groups:
    """Groups of activity, and ranges, at quantiles of the people. No range is empty."""
    by_records, by_gyration = sums(statistics.sizes, sampled=True)
    people = by_records.sum()
    activity = np.digitize((np.cumsum(by_records) - by_records / 2) / people, ACTIVITY_EDGES)
    count = people // _PEOPLE_A_RANGE
    cuts = _RANGE_QUANTILES if count > len(_RANGE_QUANTILES) else np.arange(1, count) / max(count, 1)
    span = np.digitize((np.cumsum(by_gyration) - by_gyration) / people, cuts)
    span = np.searchsorted(np.unique(span[by_gyration > 0])[:-1], span)
    return Groups(
        activity, span, remote_groups(land.tiles, land.popularity, land.residents, HOME_GROUPS), land.tiles
    )


def _exploration(sums: Sums, groups: Groups, explorers: np.ndarray) -> tuple[np.ndarray, float]:
    """Shares of `RHO_VALUES` by activity group, and gamma, in the chance to explore, ρ·S^−γ.

    The kinds of explorer give the shares for each gamma. People's exact choices then pick the likeliest.
    """
    activity, trips, new, known, people = explorers.T.astype(float)

    def mixture(gamma: float) -> np.ndarray:
        chance = statistics.chance_to_explore(known, gamma)
        likelihood = trips[:, None] * (new[:, None] * np.log(chance) + (1 - new[:, None]) * np.log1p(-chance))
        members = people * (activity == np.arange(ACTIVITY_GROUPS)[:, None])
        return fit_mixture(likelihood, members, RHO_VALUES.tolist().index(RHO))

    shares = np.array([mixture(gamma) for gamma in GAMMAS])
    surprise = sums(statistics.surprise, groups, shares, sampled=True)
    best = np.argmin(surprise + ((GAMMAS - GAMMA) / _GAMMA_SPREAD) ** 2 / 2)
    return shares[best].round(5), round(float(GAMMAS[best]), 2)


def fit_mixture(log_likelihood: np.ndarray, members: np.ndarray, prior: int) -> np.ndarray:
    """Each group's shares of a trait's values, at which records only hint, by expectation-maximisation.

    `log_likelihood` is by kind of person and value, and `members` counts people by group and kind. A group
    with few people leans on everyone, and everyone on the value in the column `prior`.
    """
    values = np.arange(log_likelihood.shape[1])
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    shares = np.tile(0.7 ** np.abs(values - prior), (len(members), 1))
    for _ in range(_MIXING_ROUNDS):
        counts = shares * (members / (shares @ likelihood.T) @ likelihood)
        pooled = counts.sum(axis=0) + _PRIOR_PEOPLE * (values == prior) + 1e-9
        shares = counts + _POOLED_PEOPLE * pooled / pooled.sum()
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _trial_size(scope: Scope, timing: RecordTiming, people: int) -> tuple[Clock, int]:
    """A run about as long as the records, with enough people for steady counts."""
    daily = float(timing.levels @ timing.daily)
    days = min(np.diff(scope.spans).sum() / DAY, _RECORDS_A_ROUND / 100 / daily)
    people = int(np.clip(_RECORDS_A_ROUND / (daily * days), 100, min(20_000, max(100, 20 * people))))
    return Clock((MONDAY + scope.spans[0, 0]).item(), days), people


def _corrected_laws(habits: Habits, prior: Habits, real: _Moves, made: _Moves) -> Habits:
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

    return habits._replace(**{name: corrected(name) for name in ("near", "back", "ranges")})


def _corrected_choices(habits: Habits, real: _Moves, made: _Moves) -> Habits:
    """The odds of a return are a factor for the wait times one for the part of the week."""

    def shortfall(*summed: int) -> np.ndarray:
        seen, expected = (np.divide(*side.choices.sum(summed, keepdims=True) + 5) for side in (real, made))
        return seen / expected

    returning = habits.returning * shortfall(1) * shortfall(2) / shortfall(1, 2)
    errands = real.near_work.sum(axis=0) * made.near_work.any(axis=0)
    seen, expected = (side.near_work[1] / np.maximum(side.near_work.sum(axis=0), 1) for side in (real, made))
    from_work = (habits.from_work + seen - expected) * errands / (errands + _PRIOR_ERRANDS)
    return habits._replace(returning=np.clip(returning, 0.1, 1e4), from_work=np.clip(from_work, 0, 1))


def _corrected_returns(habits: Habits, real: _Moves, made: _Moves) -> Habits:
    if min(real.timely.sum(), made.timely.sum()) < _FEWEST_RETURNS:
        return habits
    return habits._replace(
        loyalty=np.clip(habits.loyalty + 0.7 * (real.familiarity - made.familiarity), 0.5, 2),
        timely=_corrected_timely(habits.timely, real.timely, made.timely),
    )


def _corrected_timely(timely: np.ndarray, real: np.ndarray, made: np.ndarray) -> np.ndarray:
    """The pull is a factor for the hour times one for the day, so only those totals are matched."""
    shape = HOUR_CLASSES, 2, DAY_CLASSES // 2
    pull, seen, expected = (each[1:].reshape(shape) for each in (timely, real, made))
    expected = expected * seen.sum((0, 2), keepdims=True) / np.maximum(expected.sum((0, 2), keepdims=True), 1)
    for summed in ((1, 2), 0):
        pull = pull * np.divide(*(each.sum(summed, keepdims=True) + 10 for each in (seen, expected)))
    pull = np.maximum(pull / pull.max(axis=(0, 2), keepdims=True), _UNTIMELY)
    return np.append(pull.mean(), pull)


def _corrected_friends(habits: Habits, real: _Moves, made: _Moves) -> Habits:
    if min(real.friendships, made.friendships) < _FEWEST_FRIENDSHIPS:
        return habits
    shortfall = real.alike / real.friendships - made.alike / made.friendships
    company = np.maximum(habits.company, 1e-3) * real.company / made.company
    return habits._replace(
        alpha=np.clip(habits.alpha + 2 * shortfall, 0, 0.9), company=np.clip(company, 0, 1)
    )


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
