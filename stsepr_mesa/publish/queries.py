"""What may be asked of private records: a table, to which each person adds a bounded amount."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.publish.guarantee import Guarantee

UNIT = 4096  # steps in a bound. Sums and noise are whole numbers, since rounding errors of floats can leak.


class Rows(NamedTuple):
    """Each row adds 1, or its `amount`, to a bin of a group. It depends only on that person's records."""

    person: np.ndarray
    bin: np.ndarray
    group: np.ndarray | int = 0
    amount: np.ndarray | None = None


class Axis(NamedTuple):
    """The bins or groups of a table. Those whose `points` lie within about 1 of each other are alike."""

    points: np.ndarray
    labels: tuple[str, ...] = ()
    title: str = ""

    @classmethod
    def ordered(cls, labels: Sequence[str], title: str = "", reach: float = 3) -> Self:
        """A bin is like those within `reach` of it."""
        return cls(np.arange(len(labels))[:, None] / reach, tuple(labels), title)

    @classmethod
    def nominal(cls, labels: Sequence[str], title: str = "") -> Self:
        """No bin is like another."""
        return cls(10 * np.eye(len(labels)), tuple(labels), title)

    @classmethod
    def between(cls, edges: Sequence[float] | np.ndarray, title: str, reach: float = 3) -> Self:
        """The bins of `np.digitize` with these edges."""
        shown = [f"{edge:.0f}" if edge >= 10 else f"{edge:.2g}" for edge in edges]
        return cls.ordered([f"<{shown[0]}", *(f"{edge}+" for edge in shown)], title, reach)


SINGLE = Axis(np.zeros((1, 1)))


@dataclass(frozen=True, eq=False)
class Query:
    """Its shape and its bound are fixed before any record is seen."""

    name: str  # in plain words, for the report
    share: float  # of the budget
    bound: float  # the greatest Euclidean length of one person's table
    rows: Callable[[Stays], Rows]
    bins: Axis = SINGLE
    groups: Axis = SINGLE

    @property
    def shape(self) -> tuple[int, int]:
        """Groups by bins."""
        return len(self.groups.points), len(self.bins.points)

    def steps(self, records: Stays) -> np.ndarray:
        """The flat table, in steps of `bound / UNIT`. One person moves it by a length of at most `UNIT`."""
        rows, size = self.rows(records), self.shape[0] * self.shape[1]
        cell = np.ravel_multi_index(np.broadcast_arrays(rows.group, rows.bin), self.shape)
        pairs, pair = np.unique(rows.person.astype(np.int64) * size + cell, return_inverse=True)
        person, cell = np.divmod(pairs, size)
        own = np.bincount(pair, rows.amount, len(pairs)).astype(float)
        length = np.sqrt(np.bincount(person, own**2))[person]
        return np.bincount(cell, np.trunc(own / np.maximum(length, self.bound) * UNIT), size).astype(np.int64)

    def total(self, records: Stays) -> np.ndarray:
        """The table without noise, for synthetic people, who are then bounded just as the real ones were."""
        return self.steps(records).reshape(self.shape) * (self.bound / UNIT)


class Answer(NamedTuple):
    """A query's table with noise, which may be published."""

    query: Query
    values: np.ndarray
    deviation: float  # the standard deviation of each cell's noise
    rho: float  # what it spent, in zero-concentrated differential privacy


class Budget(Protocol):
    """All that a fit has of the real people."""

    guarantee: Guarantee
    answers: list[Answer]  # so far

    def deviation(self, share: float) -> float:
        """Of the noise that this share buys, for a bound of 1."""

    def ask(self, query: Query) -> Answer:
        """Spend the query's share."""
