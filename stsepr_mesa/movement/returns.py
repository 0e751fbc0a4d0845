"""Whether and where the people of `sts-epr-plus` return.

A known place pulls with visits^loyalty · back[wait][ring from here] · timely[how near its usual time is].
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, uniform
from stsepr_mesa.core.jit import jitable, only_with
from stsepr_mesa.movement.base import (
    FITTED,
    INDIVIDUAL_EXPLORATION,
    INDIVIDUAL_RETURN,
    SOCIAL_EXPLORATION,
    SOCIAL_RETURN,
    Rule,
    Run,
    World,
)
from stsepr_mesa.movement.habits import WAIT_CLASSES
from stsepr_mesa.movement.plus import (
    BACK,
    exploration_pull,
    hours_pull,
    occasion,
    starting_point,
    wait_class,
    wait_row,
    wall_time,
)
from stsepr_mesa.movement.reach import in_reach, waited
from stsepr_mesa.movement.sts_epr import alone_or_social
from stsepr_mesa.movement.tree import ring_between
from stsepr_mesa.movement.trips import arrival
from stsepr_mesa.movement.visits import can_return, slots
from stsepr_mesa.schedulers.temperament import STEPS, step_of
from stsepr_mesa.schedulers.usual_times import is_weekend, kind_of_hour, minute_of, timeliness, with_visit

_LOYALTY_A_STEP = 0.4
_TYPICAL = len(STEPS) // 2  # the step of a trait that is 0


class LoyaltySettings(Settings):
    """How much a familiar place pulls."""

    loyalty: float | None = Field(
        1, ge=0, le=4, description="A known place pulls with its visits to this power."
    )


class WeightedReturns(Rule):
    """Returns that go by more than the plain number of visits."""

    name = "weighted_returns"
    settings = LoyaltySettings
    traits = {"loyalty_step": "u1"}  # `Plus` draws it, where people differ
    parameters = {"loyalty": "f8"}
    tables = {"loyalties": np.zeros(0), "loyalty_powers": np.zeros((0, 0))}  # by step

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.loyalty != 1 or given.exploration == "fitted"

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        return {"loyalty_step": people.get("loyalty_step", step_of(np.zeros(len(people))))}

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        # A return weighs every known place, so the powers of small counts are looked up.
        loyalties = np.maximum(run.parameters.loyalty + _LOYALTY_A_STEP * STEPS, 0)
        return {
            "loyalties": loyalties,
            "loyalty_powers": np.maximum(np.arange(256.0), 1) ** loyalties[:, None],
        }


@only_with(FITTED, None)
def note_time(world: World, person: Row) -> None:
    """Count the move at the person's cursor towards its place's usual time."""
    visit = world.visits[person.slot]
    time = arrival(world.activities[person.cursor]) + world.rules[0].to_the_week
    visit.usual = with_visit(visit.usual * (visit.count > 1), time)


@jitable
def _loyal_pull(world: World, person: Row, visits: int) -> float:
    powers = world.loyalty_powers[person.loyalty_step]
    return powers[visits] if visits < len(powers) else visits ** world.loyalties[person.loyalty_step]


@jitable
def _distance_pull(world: World, wait: int, here: Row, tile: int) -> float:
    if not world.rules[0].distance_in_returns:
        return 1.0
    return world.distance_pulls[BACK + wait, ring_between(here, world.tiles[tile])]


@only_with(FITTED, NONE)
def select_action(world: World, person: Row) -> int:
    """The odds of a return are those of ρ·S^−γ, and higher when a favourite is near at its usual time."""
    rules, now, here = world.rules[0], wall_time(world, person), world.tiles[starting_point(world, person)]
    back = world.distance_pulls[BACK + _TYPICAL * WAIT_CLASSES + wait_class(world, person)]
    minute, weekend, handy, total = minute_of(now), is_weekend(now), 0.0, 0.0
    for slot in slots(person, person.known):
        visit = world.visits[slot]
        if can_return(world, person, visit):
            pull = _loyal_pull(world, person, visit.count)
            timely = world.timely_pulls[_TYPICAL, timeliness(visit.usual, minute, weekend)]
            handy += pull * timely * back[ring_between(here, world.tiles[visit.tile])]
            total += pull
    explore = min(person.rho * float(person.distinct) ** -rules.gamma, 1.0)
    odds = rules.returning[occasion(world, person)] * handy / total if total else 1.0
    action = alone_or_social(world, person, explore / (explore + (1 - explore) * odds))
    if action in (SOCIAL_EXPLORATION, SOCIAL_RETURN) and waited(world, person) < rules.shortest_social_wait:
        return INDIVIDUAL_RETURN if action == SOCIAL_RETURN else INDIVIDUAL_EXPLORATION
    return action


@only_with(FITTED, NONE)
def individual_return(world: World, person: Row, reach: float, key: Key) -> int:
    """A known place, by its visits to the power of loyalty, by its distance and by its usual time."""
    wait, now, here = (
        wait_row(world, person),
        wall_time(world, person),
        world.tiles[starting_point(world, person)],
    )
    minute, weekend, chosen, total, holds_until = minute_of(now), is_weekend(now), NONE, 0.0, 0.0
    for index, slot in enumerate(slots(person, person.known)):
        visit = world.visits[slot]
        if can_return(world, person, visit) and in_reach(world, person, visit.tile, reach):
            pull = _loyal_pull(world, person, visit.count) * _distance_pull(world, wait, here, visit.tile)
            if world.rules[0].usual_times:
                pull *= world.timely_pulls[person.timely_step, timeliness(visit.usual, minute, weekend)]
            total += pull
            # A choice outlasts a doubling of the total half the time, so most places need no draw.
            if total > holds_until:
                chosen, holds_until = visit.tile, total / (1 - uniform(key, index))
    return chosen


@only_with(FITTED, 1.0)
def social_pull(world: World, person: Row, exploring: bool, tile: int) -> float:
    """What distance and the time add to the pull of a friend's place; 1 in the published models.

    The person's own places must be indexed.
    """
    if not world.rules[0].fitted_pulls:
        return 1.0
    wait, now = wait_row(world, person), wall_time(world, person)
    if exploring:
        near = exploration_pull(world, person, wait, tile) if world.rules[0].distance_in_returns else 1.0
        return near * hours_pull(world, kind_of_hour(now), tile)
    timely = timeliness(world.visits[world.slot_of[tile]].usual, minute_of(now), is_weekend(now))
    here = world.tiles[starting_point(world, person)]
    return _distance_pull(world, wait, here, tile) * world.timely_pulls[person.timely_step, timely]
