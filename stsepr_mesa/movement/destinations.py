"""Where a survey's people go for each purpose, and how distance deters those who work or study."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.checks import TINY, require
from stsepr_mesa.core.draws import person_keys, uniforms, weighted_choice
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.evidence.sums import Counts, OnTiles, Scope, Sums, Tally
from stsepr_mesa.movement.by_ring import Balance, Ground, bands, shortfall
from stsepr_mesa.movement.habits import rings_between
from stsepr_mesa.schedulers.base import Purpose
from stsepr_mesa.schedulers.days import ADULT, AGE_BANDS, YEARS
from stsepr_mesa.schedulers.days_fit import MOST_WEIGHT, homes, steps_of
from stsepr_mesa.space.relevance import counted_relevance
from stsepr_mesa.space.rings import RING_KM, RINGS
from stsepr_mesa.space.tessellation import Tessellation

# The kinds of place. The first four are anchors.
WORKPLACE, PRIMARY, SECONDARY, COLLEGE, SHOP, LEISURE, ELSEWHERE = range(7)
KINDS, ANCHORS = 7, 4
KIND_OF = np.full((len(Purpose), AGE_BANDS + 1), ELSEWHERE)  # by purpose and band of age
KIND_OF[[Purpose.WORK, Purpose.SHOP, Purpose.LEISURE]] = [[WORKPLACE], [SHOP], [LEISURE]]
KIND_OF[Purpose.EDUCATION] = PRIMARY + np.digitize(np.arange(AGE_BANDS + 1), [12 // YEARS, ADULT])

_MOST_VISITS = 20 * MOST_WEIGHT  # of one household to one kind of place, by weight
_ROUNDS, _AVERAGED, _DRAWS = 16, 6, 30_000
_VISITS_A_REGION, _MOST_REGIONS = 40, 256
_UNSEEN = 0.02  # the visits of one kind to a tile that had none


class Commutes(NamedTuple):
    """For each kind of anchor, its pull by ring from home. It names no place, so any city can borrow it."""

    pulls: np.ndarray

    def check(self, tiles: int) -> None:
        """Refuse a table that the sampler cannot take."""
        require(self, "pulls", (ANCHORS, RINGS), TINY, 1)


class Destinations(NamedTuple):
    """By tile: the households, and what multiplies its relevance for each kind of place."""

    homes: np.ndarray
    factors: np.ndarray

    def check(self, tiles: int) -> None:
        """Refuse counts that do not fit the tiles."""
        require(self, "factors", (KINDS, tiles), TINY)
        if not require(self, "homes", (tiles,)).any():
            raise ValueError("it has no homes")


def visits(records: Stays, scope: Scope) -> list[Tally]:
    """For each kind of place, the visits by tile; and then for all, those from which it is judged how far."""
    steps, weight = steps_of(records), records.extra["weight"]
    moment = steps.moment
    kind = KIND_OF[moment.doing, moment.age]
    away = (moment.doing != Purpose.HOME) & (records.tile != NONE)
    on_tiles = (
        OnTiles(
            records.person, np.where(away & (kind == each), records.tile, NONE), _MOST_VISITS, amount=weight
        )
        for each in range(KINDS)
    )
    rows = away & (moment.out < RINGS) & (steps.at_anchor | (kind >= ANCHORS))
    cell = kind[rows], moment.out[rows]
    return [*on_tiles, Counts(records.person[rows], cell, (KINDS, RINGS), _MOST_VISITS, weight[rows])]


def estimate_destinations(sums: Sums) -> tuple[Commutes, Destinations]:
    """From the households, and the sums of `visits`."""
    *counts, rings = sums(visits)
    return balanced_destinations(sums.scope.tiles, sums(homes), counts, rings)


def balanced_destinations(
    tiles: Tessellation, residents: np.ndarray, counts: list[np.ndarray], rings: np.ndarray
) -> tuple[Commutes, Destinations]:
    """By trial from the homes, until distances and the visits to each region are the real ones.

    This balances a gravity model at both ends. Without it, remote places would get too few.
    """
    ground = Ground.of(tiles)
    pulls, weights = zip(
        *(_balanced(ground, residents, counts[kind], rings[kind], kind) for kind in range(KINDS)), strict=True
    )
    factors = np.array(weights) / counted_relevance(np.sum(counts, axis=0))
    return Commutes(significant(np.array(pulls[:ANCHORS]))), Destinations(residents, significant(factors, 2))


def _balanced(
    ground: Ground, residents: np.ndarray, counts: np.ndarray, rings: np.ndarray, kind: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pull by ring, and the weight by tile. An outing has its ring from the schedule, and no pull."""
    from scipy.optimize import isotonic_regression  # slow to import, and only fitting needs it

    pull, path = -2 * np.log1p(RING_KM), []
    balance = Balance(
        ground, np.maximum(counts, _UNSEEN), min(counts.sum() / _VISITS_A_REGION, _MOST_REGIONS)
    )
    for turn in range(_ROUNDS if rings.any() else 0):
        keys = person_keys(turn, "destinations", _DRAWS)
        home = weighted_choice(residents, uniforms(keys, -2))
        if kind < ANCHORS:
            table, row = np.exp(pull)[None], np.zeros(_DRAWS)
        else:
            table, row = bands(np.zeros(1))[0], weighted_choice(rings, uniforms(keys, -3))
        tile = balance.draw(table, home, row, keys)
        made = np.bincount(rings_between(ground.tiles, home, tile), minlength=RINGS)
        pull = isotonic_regression(pull + shortfall(rings, made), weights=made + 1e-3, increasing=False).x
        path.append((pull, np.log(balance.weights)))
    # Each round is noisy, so the last few are averaged.
    pull, weights = (
        np.mean(part, axis=0)
        for part in zip(*path[-_AVERAGED:] or [(pull, np.log(balance.weights))], strict=True)
    )
    return np.maximum(np.exp(pull - pull[0]), TINY), np.exp(weights)
