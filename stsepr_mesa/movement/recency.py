"""Recency-EPR (Barbosa et al. 2015): most returns go to the places that were visited last."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, draw_rank, rank_table
from stsepr_mesa.core.jit import only_with
from stsepr_mesa.movement.base import OTHERS, Rule, Run, World
from stsepr_mesa.movement.reach import in_reach
from stsepr_mesa.movement.visits import can_return


class RecencySettings(Settings):
    """Returns by recency."""

    frequency_share: float = Field(
        1, ge=0, le=1, description="The share of returns drawn by visit count; the rest go by recency."
    )
    recency_exponent: float = Field(1.6, ge=0, le=10, description="The k-th latest place has pull k^−this.")


class Recency(Rule):
    """Some returns go by recency, and the rest as in STS-EPR."""

    name = "recency"
    needs = "frequency_share below 1"
    settings = RecencySettings
    parameters = {"frequency_share": "f8"}
    tables = {"recency_ranks": np.zeros(0)}

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.frequency_share < 1

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"recency_ranks": rank_table(len(run.tiles), self.given.recency_exponent)}


@only_with(OTHERS, NONE)
def individual_return(world: World, person: Row, reach: float, key: Key) -> int:
    """The k-th latest of the places that the person can return to, with probability ∝ k^−η."""
    candidates = 0
    for slot in range(person.visits, person.visits + person.known):
        visit = world.visits[slot]
        candidates += can_return(world, person, visit) and in_reach(world, person, visit.tile, reach)
    chosen, before = NONE, person.cursor - person.first
    for _ in range(draw_rank(world.recency_ranks, candidates, key) if candidates else 0):
        latest = NONE
        for slot in range(person.visits, person.visits + person.known):
            visit = world.visits[slot]
            recent = latest < visit.last < before
            if recent and can_return(world, person, visit) and in_reach(world, person, visit.tile, reach):
                chosen, latest = visit.tile, visit.last
        before = latest
    return chosen
