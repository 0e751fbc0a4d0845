"""The noisy sums of a release, and the estimates that are made of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.people.generating import GraphShape
from stsepr_mesa.publish.fit.shrinkage import shares, shrunk
from stsepr_mesa.publish.fit.tables import Table
from stsepr_mesa.publish.queries import Answer, Budget, Query, Rows
from stsepr_mesa.space.tessellation import Tessellation

REASONED = "general assumptions, fitted to no data"
_FEWEST = 20  # people, where noise leaves fewer


class Estimate(NamedTuple):
    """A noisy table, what the prior alone would have had, and what the fit took to be true."""

    answer: Answer
    prior: np.ndarray
    table: np.ndarray


@dataclass
class Measured:
    """Plain numbers, which may all be published."""

    units: int  # people or households, about
    people: int
    maps: dict[str, np.ndarray] = field(default_factory=dict)  # shares of the public tiles
    answers: dict[str, Answer] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)  # of those answers that fill a tree
    estimates: list[Estimate] = field(default_factory=list)

    def estimate(self, key: str, prior: np.ndarray) -> np.ndarray:
        """An answer that is shrunk towards its prior, and noted for the report."""
        answer = self.answers[key]
        table = shrunk(answer, prior)
        alone = shares(np.reshape(prior, table.shape)) * table.sum(axis=1, keepdims=True)
        self.estimates.append(Estimate(answer, alone, table))
        return table


class Fitted(NamedTuple):
    """What a profile gets."""

    tiles: Tessellation
    relevance: np.ndarray
    fits: dict[str, Any]
    prior: str  # where it came from, in words
    graph: GraphShape | None = None


def _everyone(records: Stays) -> Rows:
    person = np.unique(records.person)
    return Rows(person, np.zeros(len(person), int))


def counted(budget: Budget, name: str, share: float) -> int:
    """About how many people, or households, there are."""
    return max(round(budget.ask(Query(name, share, 1, _everyone)).values.item()), _FEWEST)
