"""What `sts-epr-plus` knows about where people go, and drawing a population from it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.draws import Stream, choice_by_row, person_keys, uniforms
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.rules.laws import WAIT_CLASSES
from stsepr_mesa.space.smoothing import nearest_tiles, remoteness, smoothed
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.bursty import Bursty

RHO_VALUES = np.array(
    [0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.5, 1.9, 2.4, 3]
)
# Shares of the people, from the least active. The busiest few leave most records, and explore least.
ACTIVITY_EDGES = (0.25, 0.5, 0.7, 0.85, 0.95)
ACTIVITY_GROUPS = len(ACTIVITY_EDGES) + 1
HOME_GROUPS = 4  # quarters of the homes, from the most central


class Habits(NamedTuple):
    """They hold in any city. The laws are described in `rules.laws`."""

    rho_shares: np.ndarray  # by activity group, the share of people with each of `RHO_VALUES`
    gamma: np.ndarray
    alpha: np.ndarray
    loyalty: np.ndarray
    near: np.ndarray  # by class of wait and ring
    back: np.ndarray
    wait_shares: np.ndarray  # of moves, in each class of wait
    ranges: np.ndarray  # by range and ring
    range_shares: np.ndarray  # by activity group and home group, the share of people with each range

    @property
    def rho(self) -> float:
        """The population's mean."""
        return float(np.diff((0, *ACTIVITY_EDGES, 1)) @ self.rho_shares @ RHO_VALUES)


class Attraction(NamedTuple):
    """They belong to one map. Each of the first three has a value for each of the profile's tiles."""

    visitors: np.ndarray  # people who were there but do not live there; empty if relevance was supplied
    residents: np.ndarray
    regional: np.ndarray  # multiplies relevance, to make up for what distance adds or takes away
    sharpness: np.ndarray  # the power of relevance, which does the same for busy and quiet tiles
    grows: np.ndarray  # whether the squares around the tiles are added
    off_land: np.ndarray  # the keys of those that are not


class Landscape(NamedTuple):
    tiles: Tessellation  # the profile's, and then any that were added around them
    popularity: np.ndarray
    residents: np.ndarray
    region_of: np.ndarray  # for each tile, the profile's tile whose regional factor it takes

    def relevance(self, attraction: Attraction) -> np.ndarray:
        return self.popularity**attraction.sharpness * attraction.regional[self.region_of]


def lay_out(attraction: Attraction, tiles: Tessellation, relevance: np.ndarray, smoothing: bool) -> Landscape:
    own, counted = len(tiles), len(attraction.visitors) > 0
    if not smoothing:
        popularity = np.maximum(attraction.visitors, 0.1) if counted else relevance
        return Landscape(tiles, popularity, attraction.residents, np.arange(own))
    if attraction.grows and isinstance(tiles, SquareTiles):
        tiles = tiles.extended(np.setdiff1d(tiles.keys_around(), attraction.off_land))
    nearest = nearest_tiles(tiles, own)
    region_of = np.zeros(len(tiles), np.int64)
    region_of[nearest], region_of[:own] = np.arange(own)[:, None], np.arange(own)
    popularity = smoothed(attraction.visitors, nearest, np.ones(len(tiles))) if counted else relevance
    if not popularity.any():  # nobody was ever seen away from home
        popularity = np.ones(len(tiles))
    return Landscape(
        tiles, popularity, smoothed(attraction.residents, nearest, home_appeal(popularity)), region_of
    )


def home_appeal(visitors: np.ndarray) -> np.ndarray:
    """How to share out residents whose tile is unknown. Visitors show where there is a town, and no lake."""
    return np.sqrt(visitors + 0.01)


def ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each value, the share of the total weight that lies below it."""
    order = np.argsort(values, kind="stable")
    middle = np.empty(len(values))
    middle[order] = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return middle


def home_groups(tiles: Tessellation, relevance: np.ndarray, residents: np.ndarray) -> np.ndarray:
    return np.digitize(
        ranks(remoteness(tiles, relevance), residents), np.arange(1, HOME_GROUPS) / HOME_GROUPS
    )


def with_habits(setup: Setup, habits: Habits, home_group: np.ndarray) -> Setup:
    """Give each person an urge to explore and a range, and the run its fitted parameters and laws."""
    given, keys = setup.parameters, person_keys(setup.seed, Stream.HABITS, setup.people)
    rank = uniforms(keys, 0)
    if isinstance(setup.scheduler, Bursty) and given.varied_activity:
        rank = setup.scheduler.timing.activity_ranks(person_keys(setup.seed, Stream.DIARIES, setup.people))
    activity = np.digitize(rank, ACTIVITY_EDGES)

    rho = np.full(setup.people, habits.rho if given.rho is None else given.rho)
    if given.exploration == "fitted" and given.varied_exploration and habits.rho > 0:
        rho *= RHO_VALUES[choice_by_row(habits.rho_shares, activity, uniforms(keys, 1))] / habits.rho
    shares, ranges = habits.range_shares.reshape(ACTIVITY_GROUPS * HOME_GROUPS, -1), habits.ranges
    span = choice_by_row(shares, activity * HOME_GROUPS + home_group[setup.traits["home"]], uniforms(keys, 2))
    if not given.varied_range:
        span, ranges = 0 * span, shares.mean(axis=0)[None] @ ranges

    near, back = habits.near, habits.back
    if not given.wait_limits_distance:
        near, back = (
            np.tile(np.exp(habits.wait_shares @ np.log(law)), (WAIT_CLASSES, 1)) for law in (near, back)
        )
    fitted = {
        name: float(getattr(habits, name))
        for name in ("rho", "gamma", "alpha", "loyalty")
        if getattr(given, name) is None
    }
    return replace(
        setup,
        parameters=given.model_copy(update=fitted),
        traits=setup.traits | {"rho": rho, "range": span},
        laws=np.vstack([near, back, ranges]),
    )
