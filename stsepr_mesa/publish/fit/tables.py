"""Trees whose splits are fixed in advance, so that one noisy table fills all their leaves.

Growing a tree from the data would spend budget on each level. A larger budget buys more of the splits.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.trees import Cases, leaf, split
from stsepr_mesa.publish.fit.shrinkage import MOST_CELLS, shares
from stsepr_mesa.publish.queries import Axis, Budget, Query, Rows

Box = Mapping[str, range]  # the values of some features; the others may have any
ANY = range(1000)
_CLEARANCE = 1.5  # a cell's people, on average, in deviations of the noise
_IN_A_LEAF = 10_000  # the total of its counts, which are whole numbers


class Cut(NamedTuple):
    """A split of a feature just below each edge, in the leaves that lie within a box."""

    feature: str
    edges: Sequence[int]
    within: Box = {}

    def parts(self, box: Box) -> list[Box]:
        """The leaves that it makes of one."""
        spans = [(box.get(name, ANY), outer) for name, outer in self.within.items()]
        if not all(outer.start <= own.start and own.stop <= outer.stop for own, outer in spans):
            return [box]
        own = box.get(self.feature, ANY)
        edges = [own.start, *(edge for edge in self.edges if edge in own[1:]), own.stop]
        return [{**box, self.feature: range(*pair)} for pair in pairwise(edges)]


@dataclass(frozen=True, eq=False)
class Table:
    """One question's answers, in bins, by leaf."""

    name: str
    share: float
    bound: float
    features: Sequence[str]  # the names of a situation's
    bin_of: np.ndarray  # each answer's
    bins: Axis
    prior: Callable[[Mapping[str, int]], np.ndarray]  # the answers' weights, from a leaf's lowest values
    cuts: Sequence[Cut] = ()  # those that the prior needs
    finer: Sequence[Cut] = ()  # more, from the most useful on
    root: Box | None = None  # if only some cases count

    @cached_property
    def leaves(self) -> list[Box]:
        """From left to right."""
        boxes = [self.root or {}]
        for cut in self.cuts:
            boxes = [part for box in boxes for part in cut.parts(box)]
        return boxes

    @cached_property
    def priors(self) -> np.ndarray:
        """By leaf and answer."""
        lowest = ({name: box.get(name, ANY).start for name in self.features} for box in self.leaves)
        return shares(np.array([self.prior(values) for values in lowest], float))

    @cached_property
    def binned_priors(self) -> np.ndarray:
        """By leaf and bin."""
        return self.priors @ (self.bin_of[:, None] == np.arange(len(self.bins.points)))

    def afforded(self, budget: Budget, people: int) -> Self:
        """With as many `finer` cuts as leave the mean cell clear of the noise."""
        room, table = min(people / budget.deviation(self.share) / _CLEARANCE, MOST_CELLS), self
        for cut in self.finer:
            if np.count_nonzero((finer := replace(table, cuts=(*table.cuts, cut))).binned_priors) > room:
                break
            table = finer
        return table

    def query(self, cases: Callable[[Stays], Cases]) -> Query:
        """Leaves are the more alike, the fewer edges lie between them."""

        def rows(records: Stays) -> Rows:
            found = cases(records)
            situation = dict(zip(self.features, found.situation, strict=False))
            group = np.full(len(found.person), NONE)
            for number, box in enumerate(self.leaves):
                inside = found.counted
                for name, span in box.items():
                    inside = inside & (span.start <= situation[name]) & (situation[name] < span.stop)
                group = np.where(inside, number, group)
            known = group != NONE
            return Rows(
                found.person[known], self.bin_of[found.answer[known]], group[known], found.weight[known]
            )

        steps = [
            [0, *(bisect_right(cut.edges, box.get(cut.feature, ANY).start) for cut in self.cuts)]
            for box in self.leaves
        ]
        return Query(self.name, self.share, self.bound, rows, self.bins, Axis(np.array(steps) / 3))

    def tree(self, table: np.ndarray) -> np.ndarray:
        """From weights by leaf and bin. Within a bin, the answers are spread as in the prior."""
        counts = self.priors * (shares(table) / np.maximum(self.binned_priors, 1e-300))[:, self.bin_of]
        leaves = iter(counts * _IN_A_LEAF)

        def grown(box: Box, cuts: Sequence[Cut]) -> np.ndarray:
            return joined(cuts[0].feature, cuts[0].parts(box), cuts[1:]) if cuts else leaf(next(leaves))

        def joined(feature: str, parts: list[Box], cuts: Sequence[Cut]) -> np.ndarray:
            if not (half := len(parts) // 2):
                return grown(parts[0], cuts)
            sides = [joined(feature, side, cuts) for side in (parts[:half], parts[half:])]
            return split(self.features.index(feature), parts[half][feature].start - 1, *sides)

        return grown(self.root or {}, self.cuts)


def only(value: int) -> range:
    """A box's one value of a feature."""
    return range(value, value + 1)
