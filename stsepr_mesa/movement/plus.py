"""Where the people of `sts-epr-plus` go: STS-EPR's phases, with people who differ and fitted distance pulls.

A new place j pulls with w_j · hours_j · near[wait][ring from here] · range[person][ring from home]. No table
rises with distance, and none exceeds 1. Known places are weighed in `returns.py`. For a commuter, "here" may
be the workplace, since not every stay there leaves a record.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtr

from stsepr_mesa.core.arrays import NONE, Row, record
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, Stream, branch, choice_by_row, exponential, search, uniform, uniforms
from stsepr_mesa.core.jit import jitable, kernel, only_with, prefetch
from stsepr_mesa.evidence.adversary import traits_of
from stsepr_mesa.evidence.sums import Fitter
from stsepr_mesa.movement.attraction import HOME_GROUPS, Attraction
from stsepr_mesa.movement.base import (
    BORROW,
    FITTED,
    FOR_ACTION,
    Learnt,
    Rule,
    Run,
    Sampling,
    World,
    base_of,
    move_key,
    origin_of,
)
from stsepr_mesa.movement.habits import (
    ACTIVITY_EDGES,
    ACTIVITY_GROUPS,
    RHO_VALUES,
    UNFITTED,
    WAIT_CLASSES,
    WAITS,
    Habits,
    causes_of,
)
from stsepr_mesa.movement.habits_fit import estimate_habits
from stsepr_mesa.movement.reach import in_reach, waited
from stsepr_mesa.movement.tree import draw_in_node, ring_between
from stsepr_mesa.movement.trips import due
from stsepr_mesa.movement.visits import can_explore
from stsepr_mesa.schedulers.bursty import Bursty
from stsepr_mesa.schedulers.bursty_timing import activity_ranks
from stsepr_mesa.schedulers.temperament import STEPS, step_of
from stsepr_mesa.schedulers.usual_times import (
    PARTS,
    TIMELINESS,
    WORKING_DAY,
    kind_of_hour,
    on_any_day,
    part_of_week,
)
from stsepr_mesa.space.rings import OUTER_KM, RINGS, rings_of
from stsepr_mesa.space.smoothing import remote_groups
from stsepr_mesa.space.sphere import neighbour_km

# The first row of each in `world.distance_pulls`. The first two have rows by step of nearness and by wait.
NEAR, BACK, RANGE = (part * len(STEPS) * WAIT_CLASSES for part in range(3))
_NEARNESS_A_STEP, _TIMELINESS_A_STEP = 0.25, 0.4  # logarithms of the powers to which those pulls are raised
_SHORTEST_SOCIAL_WAIT = WAITS[1]  # a friend's places may all be across town, too far for a shorter one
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
    parameters = {
        "usual_times": "?",
        "returning": f"{WAIT_CLASSES * PARTS}f8",  # this and the next by `occasion`
        "from_work": f"{WAIT_CLASSES * PARTS}f8",
        "shortest_social_wait": "i8",
        "fitted_pulls": "?",
        "distance_in_returns": "?",
    }
    # Which of the pulls by distance from home, by usual time and by distance from here.
    traits = {"range": "u1", "timely_step": "u1", "near_step": "u1"}
    tables = {
        "timely_pulls": np.zeros((0, TIMELINESS)),
        "distance_pulls": np.zeros((0, RINGS)),
        "rings": np.zeros((0, RINGS + 1), _RING),
    }
    scratch = {"envelope": np.zeros(2 * RINGS)}

    @classmethod
    def applies(cls, given: Any) -> bool:
        return super().applies(given) or any(getattr(given, name) is None for name in _FITTED)

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given, self.habits = given, learnt.fit("habits", BORROW)
        self.home_group = learnt.fits.get("home_groups")  # by tile; a trial of the fit has them already
        self._explores = given.exploration == "fitted" and given.destination == "epr"
        self._keeps_times = self._explores and given.usual_times

    def settled(self) -> dict[str, Any]:
        return {
            name: float(getattr(self.habits, name)) for name in _FITTED if getattr(self.given, name) is None
        }

    def sampling(self, usual: Sampling) -> Sampling:
        return Sampling(True, 2.0, False) if self._explores else usual

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        """Each person's habits, which go with their activity, their temperament and their home."""
        given, habits, keys = self.given, self.habits, run.keys(Stream.HABITS, people)
        rank, timing = uniforms(keys, 0), None
        if isinstance(run.scheduler, Bursty) and given.varied_activity:
            rank, timing = activity_ranks(run.keys(Stream.DIARIES, people)), run.scheduler.fit
        loadings = habits.temperament if given.temperaments else UNFITTED
        causes = causes_of(timing, run.seed, people.index.to_numpy())
        exploring, roaming, loyalty, timely, near = traits_of(loadings, causes).T.clip(-5, 5)
        activity, rho = np.digitize(rank, ACTIVITY_EDGES), np.full(len(people), run.parameters.rho)
        if given.exploration == "fitted" and given.varied_exploration and habits.rho > 0:
            rho *= RHO_VALUES[choice_by_row(habits.rho_shares, activity, ndtr(exploring))] / habits.rho
        if self.home_group is None:
            self.home_group = remote_groups(run.tiles, run.relevance, run.residents, HOME_GROUPS)
        group = activity * HOME_GROUPS + self.home_group[people.get("base", people["home"])]
        return {
            "rho": rho,
            "range": choice_by_row(self._range_shares, group, ndtr(roaming)) * given.varied_range,
            "loyalty_step": step_of(loyalty * (given.exploration == "fitted")),
            "timely_step": step_of(timely),
            "near_step": step_of(near),
        }

    @property
    def _range_shares(self) -> np.ndarray:
        return self.habits.range_shares.reshape(ACTIVITY_GROUPS * HOME_GROUPS, -1)

    def _after_any_wait(self, factors: np.ndarray) -> np.ndarray:
        return np.tile(np.exp(self.habits.wait_shares @ np.log(factors)), (WAIT_CLASSES, 1))

    def values(self, run: Run) -> dict[str, Any]:
        fitted = self.given.exploration == "fitted"
        # Borrowed habits may be from smaller tiles, and no known place is nearer than the next tile.
        nearest = self.habits.back[:, rings_of(np.median(neighbour_km(run.tiles.lat, run.tiles.lng))), None]
        returning, from_work = self.habits.returning / nearest, np.outer(self.habits.from_work, WORKING_DAY)
        if not self.given.wait_limits_distance:
            returning, from_work = self._after_any_wait(returning), 0 * from_work
        tables = np.array([returning, from_work]).reshape(2, WAIT_CLASSES, 2, -1)
        if not self.given.weekends:
            tables[:] = np.average(tables, 2, [5, 2], keepdims=True)
        return {
            "usual_times": self._keeps_times,
            "returning": tables[0].ravel(),
            "from_work": tables[1].ravel() * self.given.workplaces,
            "shortest_social_wait": _SHORTEST_SOCIAL_WAIT * self.given.wait_limits_distance,
            "fitted_pulls": fitted,
            "distance_in_returns": fitted and self.given.distance_in_returns,
        }

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        habits = self.habits
        ranges = (
            habits.ranges
            if self.given.varied_range
            else self._range_shares.mean(axis=0)[None] @ habits.ranges
        )
        by_wait = [habits.near, habits.back]
        if not self.given.wait_limits_distance:
            by_wait = [*map(self._after_any_wait, by_wait)]
        by_wait = [
            (pull ** np.exp(_NEARNESS_A_STEP * STEPS)[:, None, None]).reshape(-1, RINGS) for pull in by_wait
        ]
        rings = ring_table(sampler["blocks"] if self._explores else sampler["blocks"][:0])
        timely = habits.timely if self.given.weekends else on_any_day(habits.timely)
        return {
            "distance_pulls": np.vstack([*by_wait, ranges]),
            "rings": rings,
            "timely_pulls": timely ** (np.exp(_TIMELINESS_A_STEP * STEPS[:, None]) * self._keeps_times),
        }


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
    """Of the stay that is ending."""
    wait = waited(world, person)
    return (wait >= WAITS[0]) + (wait >= WAITS[1]) + (wait >= WAITS[2]) + (wait >= WAITS[3])


@jitable
def wait_row(world: World, person: Row) -> int:
    """The person's row of the pulls by wait."""
    return person.near_step * WAIT_CLASSES + wait_class(world, person)


@jitable
def wall_time(world: World, person: Row) -> int:
    """Of the next move, since a Monday."""
    return due(world.activities[person.cursor]) + world.rules[0].to_the_week


@jitable
def occasion(world: World, person: Row) -> int:
    """The next move's class of wait and part of the week, as one number."""
    return wait_class(world, person) * PARTS + part_of_week(wall_time(world, person))


@jitable
def starting_point(world: World, person: Row) -> int:
    """Whence distance deters the next move: the last tile or, by a fitted chance, the workplace."""
    chance = world.rules[0].from_work[occasion(world, person)] if person.work != NONE else 0.0
    if chance and uniform(move_key(world, person, FOR_ACTION), 2) < chance:
        return person.work
    return origin_of(world, person)


@jitable
def hours_pull(world: World, hour: int, tile: int) -> float:
    """What its hours add to a new place's pull, at a `kind_of_hour`."""
    return world.place_hours[hour, tile] if world.place_hours.shape[1] else 1.0


@jitable
def exploration_pull(world: World, person: Row, wait: int, tile: int) -> float:
    """What its distances from here and from home add to a new place's pull."""
    here, home = world.tiles[starting_point(world, person)], world.tiles[base_of(world, person)]
    near = world.distance_pulls[NEAR + wait, ring_between(here, world.tiles[tile])]
    return near * world.distance_pulls[RANGE + person.range, ring_between(home, world.tiles[tile])]


@only_with(FITTED, NONE)
def individual_exploration(world: World, person: Row, reach: float, key: Key) -> int:
    """Rejection sampling as in `gravity`, from two origins: here and home.

    A tile is proposed from the origin that it is nearer to. It is then at least as far from the other one,
    and at least half the way between the two, which bounds the other pull.
    """
    origins = starting_point(world, person), base_of(world, person)
    wait, here, home = wait_row(world, person), world.tiles[origins[0]], world.tiles[origins[1]]
    hour = kind_of_hour(wall_time(world, person))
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
        pull = pulls[0][from_here] * pulls[1][from_home] * hours_pull(world, hour, tile)
        accepted = uniform(key, 4 * attempt + 3) * bound < pull
        accepted &= origin == (from_home < from_here)
        if accepted and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            return tile
    return _scan(world, person, wait, reach, branch(key, -2))


@jitable
def _scan(world: World, person: Row, wait: int, reach: float, race: Key) -> int:
    winner, best, hour = NONE, np.inf, kind_of_hour(wall_time(world, person))
    for tile in range(len(world.tiles)):
        pull = exploration_pull(world, person, wait, tile) * hours_pull(world, hour, tile)
        time = exponential(race, tile) / (world.tiles[tile].weight * pull)
        if time < best and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            winner, best = tile, time
    return winner
