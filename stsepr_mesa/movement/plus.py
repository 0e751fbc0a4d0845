"""Where the people of `sts-epr-plus` go: STS-EPR's phases, with people who differ and fitted distance pulls.

A new place j pulls with w_j · near[wait][ring from here] · range[person][ring from home], and a known one
with visits^loyalty · back[wait][ring from here]. No table rises with distance, and none exceeds 1.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row, record
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, Stream, branch, choice_by_row, exponential, search, uniform, uniforms
from stsepr_mesa.core.jit import jitable, kernel, not_inlined, only_with, prefetch
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.movement.attraction import HOME_GROUPS, Attraction
from stsepr_mesa.movement.base import BORROW, FITTED, Learnt, Rule, Run, Sampling, World, base_of, origin_of
from stsepr_mesa.movement.habits import (
    ACTIVITY_EDGES,
    ACTIVITY_GROUPS,
    RHO_VALUES,
    WAIT_CLASSES,
    WAITS,
    Habits,
)
from stsepr_mesa.movement.habits_fit import estimate_habits
from stsepr_mesa.movement.reach import in_reach, waited
from stsepr_mesa.movement.tree import draw_in_node, ring_between
from stsepr_mesa.movement.visits import can_explore, can_return, slots
from stsepr_mesa.schedulers.bursty import Bursty
from stsepr_mesa.space.rings import OUTER_KM, RINGS
from stsepr_mesa.space.smoothing import remote_groups

NEAR, BACK, RANGE = 0, WAIT_CLASSES, 2 * WAIT_CLASSES  # the first row of each in `world.distance_pulls`
_RING = record(below="f8", block="i8")
_FITTED = ("rho", "gamma", "alpha", "loyalty")


class PlusSettings(Settings):
    """The mechanisms of `sts-epr-plus` that say where people go."""

    varied_exploration: bool = Field(
        True, description="Some people explore more than others; rho is the mean."
    )
    varied_range: bool = Field(True, description="Some people roam farther from home than others.")
    distance_in_returns: bool = Field(True, description="Distance also weighs on returns and social choices.")
    wait_limits_distance: bool = Field(True, description="After a short wait, people go less far.")


class Plus(Rule):
    """Also in use where only some of rho, gamma, alpha and loyalty are left to the fit."""

    name = "plus"
    fitter = Fitter("habits", Habits, estimate_habits, (Bursty.fitter,), (("attraction", Attraction),))
    settings = PlusSettings
    choices = {"exploration": ("fitted",)}
    parameters = {"fitted_pulls": "?", "distance_in_returns": "?"}
    traits = {"range": "u1"}  # which of the pulls by distance from home
    tables = {"distance_pulls": np.zeros((0, RINGS)), "rings": np.zeros((0, RINGS + 1), _RING)}
    scratch = {"envelope": np.zeros(2 * RINGS)}

    @classmethod
    def applies(cls, given: Any) -> bool:
        return super().applies(given) or any(getattr(given, name) is None for name in _FITTED)

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given, self.habits = given, learnt.fit("habits", BORROW)
        self.home_group = learnt.fits.get("home_groups")  # by tile; a trial of the fit has them already
        self._explores = given.exploration == "fitted" and given.destination == "epr"

    def settled(self) -> dict[str, Any]:
        return {
            name: float(getattr(self.habits, name)) for name in _FITTED if getattr(self.given, name) is None
        }

    def sampling(self, usual: Sampling) -> Sampling:
        return Sampling(True, 2.0, False) if self._explores else usual

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        """Each person's urge to explore and range, which go with their activity and their home."""
        given, habits, keys = self.given, self.habits, run.keys(Stream.HABITS, people)
        rank = uniforms(keys, 0)
        if isinstance(run.scheduler, Bursty) and given.varied_activity:
            rank = run.scheduler.activity_ranks(run.keys(Stream.DIARIES, people))
        activity, rho = np.digitize(rank, ACTIVITY_EDGES), np.full(len(people), run.parameters.rho)
        if given.exploration == "fitted" and given.varied_exploration and habits.rho > 0:
            rho *= RHO_VALUES[choice_by_row(habits.rho_shares, activity, uniforms(keys, 1))] / habits.rho
        if self.home_group is None:
            self.home_group = remote_groups(run.tiles, run.relevance, run.residents, HOME_GROUPS)
        group = activity * HOME_GROUPS + self.home_group[people.get("base", people["home"])]
        return {
            "rho": rho,
            "range": choice_by_row(self._range_shares, group, uniforms(keys, 2)) * given.varied_range,
        }

    @property
    def _range_shares(self) -> np.ndarray:
        return self.habits.range_shares.reshape(ACTIVITY_GROUPS * HOME_GROUPS, -1)

    def values(self, run: Run) -> dict[str, Any]:
        fitted = self.given.exploration == "fitted"
        return {"fitted_pulls": fitted, "distance_in_returns": fitted and self.given.distance_in_returns}

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        habits = self.habits
        ranges = (
            habits.ranges
            if self.given.varied_range
            else self._range_shares.mean(axis=0)[None] @ habits.ranges
        )
        by_wait = [habits.near, habits.back]
        if not self.given.wait_limits_distance:
            by_wait = [
                np.tile(np.exp(habits.wait_shares @ np.log(pull)), (WAIT_CLASSES, 1)) for pull in by_wait
            ]
        rings = ring_table(sampler["blocks"] if self._explores else sampler["blocks"][:0])
        return {"distance_pulls": np.vstack([*by_wait, ranges]), "rings": rings}


class LoyaltySettings(Settings):
    """How much a familiar place pulls."""

    loyalty: float | None = Field(
        1, ge=0, le=4, description="A known place pulls with its visits to this power."
    )


class WeightedReturns(Rule):
    """Returns that go by more than the plain number of visits."""

    name = "weighted_returns"
    settings = LoyaltySettings
    parameters = {"loyalty": "f8"}
    tables = {"loyalty_powers": np.zeros(0)}  # of small counts, since a return weighs every known place

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.loyalty != 1 or (given.exploration == "fitted" and given.distance_in_returns)

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"loyalty_powers": np.maximum(np.arange(256.0), 1) ** run.parameters.loyalty}


def ring_table(blocks: np.ndarray) -> np.ndarray:
    """For each origin, the weight and the number of the blocks that begin before each ring's inner edge."""
    table = np.zeros((len(blocks), RINGS + 1), _RING)
    _fill_table(blocks, np.append(OUTER_KM, np.inf), table)
    return table


@kernel
def _fill_table(blocks: np.ndarray, outer_km: np.ndarray, table: np.ndarray) -> None:
    for origin in range(len(blocks)):
        index = 0
        for ring in range(RINGS):
            while index < blocks.shape[1] and blocks[origin, index].near < outer_km[ring]:
                index += 1
            table[origin, ring + 1].block = index
            table[origin, ring + 1].below = blocks[origin, index - 1].cumulative if index else 0.0


@jitable
def wait_class(world: World, person: Row) -> int:
    """Which of the classes of `WAITS` the stay that is ending falls in."""
    wait = waited(world, person)
    return (wait >= WAITS[0]) + (wait >= WAITS[1]) + (wait >= WAITS[2]) + (wait >= WAITS[3])


@jitable
def return_pull(world: World, person: Row, wait: int, tile: int) -> float:
    """What its distance from here adds to a known place's pull."""
    if not world.rules[0].distance_in_returns:
        return 1.0
    here = world.tiles[origin_of(world, person)]
    return world.distance_pulls[BACK + wait, ring_between(here, world.tiles[tile])]


@jitable
def exploration_pull(world: World, person: Row, wait: int, tile: int) -> float:
    """What its distances from here and from home add to a new place's pull."""
    here, home = world.tiles[origin_of(world, person)], world.tiles[base_of(world, person)]
    near = world.distance_pulls[NEAR + wait, ring_between(here, world.tiles[tile])]
    return near * world.distance_pulls[RANGE + person.range, ring_between(home, world.tiles[tile])]


@only_with(FITTED, NONE)
def individual_exploration(world: World, person: Row, reach: float, key: Key) -> int:
    """Rejection sampling as in `gravity`, from two origins: here and home.

    A tile is proposed from the origin that it is nearer to. It is then at least as far from the other one,
    and at least half the way between the two, which bounds the other pull.
    """
    origins = origin_of(world, person), base_of(world, person)
    wait, here, home = wait_class(world, person), world.tiles[origins[0]], world.tiles[origins[1]]
    for line in range(7):
        prefetch(world.rings, origins[1] * (RINGS + 1), 64 * line)
    pulls = world.distance_pulls[NEAR + wait], world.distance_pulls[RANGE + person.range]
    halfway, total = max(ring_between(here, home) - 2, 0), 0.0
    for side in range(1 + (origins[0] != origins[1])):
        rings, own, other = world.rings[origins[side]], pulls[side], pulls[1 - side]
        for ring in range(RINGS):
            total += (rings[ring + 1].below - rings[ring].below) * own[ring] * other[max(ring, halfway)]
            world.envelope[side * RINGS + ring] = total
    if total == 0:
        return NONE
    for attempt in range(16 + (len(world.tiles) >> 2)):
        part = search(world.envelope, 0, (side + 1) * RINGS, uniform(key, 4 * attempt) * total)
        origin, ring = int(part >= RINGS), part - RINGS * (part >= RINGS)
        rings, blocks = world.rings[origins[origin]], world.blocks[origins[origin]]
        inner, outer = rings[ring], rings[ring + 1]
        target = inner.below + uniform(key, 4 * attempt + 1) * (outer.below - inner.below)
        block = blocks[search(blocks["cumulative"], inner.block, outer.block, target)]
        tile = draw_in_node(world, block.node, uniform(key, 4 * attempt + 2))
        from_here, from_home = ring_between(here, world.tiles[tile]), ring_between(home, world.tiles[tile])
        bound = pulls[origin][ring] * pulls[1 - origin][max(ring, halfway)]
        accepted = uniform(key, 4 * attempt + 3) * bound < pulls[0][from_here] * pulls[1][from_home]
        accepted &= origin == (from_home < from_here)
        if accepted and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            return tile
    return _scan(world, person, wait, reach, branch(key, -2))


@not_inlined
def _scan(world: World, person: Row, wait: int, reach: float, race: Key) -> int:
    winner, best = NONE, np.inf
    for tile in range(len(world.tiles)):
        time = exponential(race, tile) / (
            world.tiles[tile].weight * exploration_pull(world, person, wait, tile)
        )
        if time < best and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            winner, best = tile, time
    return winner


@only_with(FITTED, NONE)
def individual_return(world: World, person: Row, reach: float, key: Key) -> int:
    """A known place, by its visits to the power of loyalty and by its distance."""
    chosen, total, wait, powers = NONE, 0.0, wait_class(world, person), world.loyalty_powers
    for index, slot in enumerate(slots(person, person.known)):
        visit = world.visits[slot]
        if can_return(world, person, visit) and in_reach(world, person, visit.tile, reach):
            pull = powers[visit.count] if visit.count < len(powers) else visit.count ** world.rules[0].loyalty
            pull *= return_pull(world, person, wait, visit.tile)
            total += pull
            chosen = visit.tile if uniform(key, index) * total < pull else chosen
    return chosen


@only_with(FITTED, 1.0)
def social_pull(world: World, person: Row, exploring: bool, tile: int) -> float:
    """What distance adds to the pull of a friend's place; 1 in the published models."""
    if not world.rules[0].distance_in_returns:
        return 1.0
    wait = wait_class(world, person)
    return (
        exploration_pull(world, person, wait, tile) if exploring else return_pull(world, person, wait, tile)
    )
