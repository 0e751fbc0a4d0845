"""What the fits start from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from stsepr_mesa.data.outages import observed_spans
from stsepr_mesa.fitting.observations import Observations
from stsepr_mesa.people.generating import GraphShape
from stsepr_mesa.space.pooling import PooledMap

_SAMPLED_RECORDS = 300_000


@dataclass(frozen=True)
class Evidence:
    seen: Observations
    map: PooledMap  # `seen` is on its exact tiles, and all that is fitted on its shown ones
    relevance: np.ndarray
    relevance_supplied: bool = False
    edges: np.ndarray | None = None  # people with no record have numbers after those in `seen`
    off_land: np.ndarray | None = None  # keys of squares that may not be added; None if none may
    outages: Literal["days", "hours", "none"] = "days"
    graph: GraphShape | None = None
    journey_limit: float | None = None

    @cached_property
    def spans(self) -> np.ndarray:
        return observed_spans(self.seen.person, self.seen.time, self.outages)

    @cached_property
    def sample(self) -> tuple[Observations, np.ndarray]:
        """Enough whole people for the costly fits, renumbered, and the friendships among them."""
        people = self.seen.people
        edges = np.empty((0, 2), np.int32) if self.edges is None else self.edges
        edges = edges[(edges < people).all(axis=1)]
        wanted = max(200, people * _SAMPLED_RECORDS // len(self.seen.person))
        if wanted >= people:
            return self.seen, edges
        rng = np.random.default_rng(0)
        chosen = np.zeros(people, bool)
        # In a large population a random sample holds hardly any friends, so some pairs are taken too.
        chosen[rng.permutation(edges)[: wanted // 20].ravel()] = True
        chosen[rng.choice(people, wanted, replace=False)] = True
        number = np.cumsum(chosen) - 1
        seen = self.seen.where(chosen[self.seen.person])
        return seen._replace(person=number[seen.person]), number[edges[chosen[edges].all(axis=1)]]
