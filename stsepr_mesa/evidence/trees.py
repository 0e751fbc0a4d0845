"""Decision trees whose leaves are histograms: the chance of each answer to a question, given a situation.

A tree is split wherever that tells answers apart, so a large survey gets a fine one and a small survey a
coarse one. Drawing from such trees is known as CART synthesis.

A tree is one array of whole numbers, which compiled code walks as it is:
- A split is `feature, test, distance to the right branch`, and then its two branches. A situation goes left
  if that feature is at most `test` or, where `test` is negative, if it equals `~test`.
- A leaf is `LEAF, total, first answer, number of answers`, and then a count for each of those.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.anchors import remembered
from stsepr_mesa.evidence.groups import pair_numbers
from stsepr_mesa.evidence.sums import Counts, Scope, Sums

LEAF = -1
NO_TREE = np.empty(0, np.int64)
FEWEST_IN_LEAF = 15  # people; fewer give a rough histogram, and would come near to replaying their answers
_EVIDENCE = 1.5  # what a split must explain, as a multiple of what a random one would
_PROOF = 10  # and one on a `doubted` feature
_FEW_VALUES = 8  # a feature with more is a quantity, of which no single value is split off
_DEEPEST = 30
_ROUNDING = 1e-6
_UNIT = 4  # counts are stored in quarters, so that light weights are not lost
_MOST_A_PERSON = 2000  # answers, by weight


class Question(NamedTuple):
    """What a tree answers, and from what."""

    widths: tuple[int, ...]  # how many values each feature has
    answers: int
    ordered: bool = False  # whether neighbouring answers are alike, as times are
    # A feature of which a run sees one value at a time. A chance split on it would not average out.
    doubted: int = NONE


class Cases(NamedTuple):
    """Real answers, a row each."""

    person: np.ndarray
    situation: tuple[Any, ...]  # an array for each feature, or one value for all
    answer: np.ndarray
    weight: np.ndarray
    counted: np.ndarray  # whether the row is a case at all


def grow(
    sums: Sums,
    question: Question,
    cases: Callable[..., Cases],
    *given: Any,
    fewest: int = FEWEST_IN_LEAF,
    sampled: bool = False,
) -> np.ndarray:
    """The tree of `cases(records, *given)`, a level at a time; `NO_TREE` if too few people have one."""
    fewest, splits = max(fewest, sums.scope.min_people), np.full((1, 3), LEAF)
    feature = np.repeat(np.arange(len(question.widths)), question.widths)
    value = np.arange(len(feature)) - firsts(np.array(question.widths))[feature]
    leaves: dict[int, Any] = {}
    newest = 0  # the nodes from this one on are still to be judged
    found = remembered(lambda records: _counted(cases(records, *given), question))
    for depth in range(_DEEPEST + 1):
        counts, people, weighted = sums(_by_feature, question, splits, newest, found, sampled=sampled)
        if not newest and people[0, feature == 0].sum() < sums.scope.min_people:
            return NO_TREE
        level, newest, splits = range(newest, len(splits)), len(splits), splits.copy()
        leaves |= zip(level, weighted, strict=True)
        for node, table, present in zip(level, counts, people, strict=True):
            best = NONE if depth == _DEEPEST else _best_split(table, present, question, feature, fewest)
            if best != NONE:
                exact, column = divmod(best, len(feature))
                splits[node] = feature[column], ~value[column] if exact else value[column], len(splits)
                splits = np.vstack([splits, np.full((2, 3), LEAF)])
        if newest == len(splits):
            break

    def written(node: int) -> np.ndarray:
        which, test, left = splits[node]
        return (
            leaf(leaves[node] * _UNIT)
            if which == LEAF
            else split(which, test, *map(written, (left, left + 1)))
        )

    return written(0)


def _counted(cases: Cases, question: Question) -> tuple[np.ndarray, ...]:
    """Each case's person, situation, answer and weight."""
    situation = np.column_stack(np.broadcast_arrays(*cases.situation, cases.person)[:-1])
    columns = cases.person, situation.clip(0, np.array(question.widths) - 1), cases.answer, cases.weight
    return tuple(column[cases.counted] for column in columns)


def _by_feature(
    records: Stays, scope: Scope, question: Question, splits: np.ndarray, newest: int, found: Any
) -> list[Counts]:
    """In each of the newest nodes, by each feature's value: the answers, and at least how many people.

    Last come the node's answers by weight. Splits ignore weights, or they would chase the few heavy cases.
    """
    person, situation, answer, weight = found(records)
    node = np.zeros(len(person), np.int64)
    while len(inner := np.flatnonzero(splits[node, 0] != LEAF)):
        which, test, left = splits[node[inner]].T
        node[inner] = left + ~_goes_left(situation[inner, which], test)
    rows = node >= newest
    person, node, columns = (
        person[rows],
        node[rows] - newest,
        situation[rows] + firsts(np.array(question.widths)),
    )
    pair = pair_numbers(person, node)  # each person adds 1 to a node, so no branch can seem fuller than it is
    features, shape = len(question.widths), (len(splits) - newest, sum(question.widths))
    share = np.repeat(1 / np.bincount(pair)[pair], features)
    cell, bound = (node[:, None], columns), _MOST_A_PERSON * features
    return [
        Counts(person[:, None], (*cell, answer[rows, None]), (*shape, question.answers), bound),
        Counts(person[:, None], cell, shape, bound, share),
        Counts(person, (node, answer[rows]), (shape[0], question.answers), _MOST_A_PERSON, weight[rows]),
    ]


def _best_split(
    counts: np.ndarray, people: np.ndarray, question: Question, feature: np.ndarray, fewest: int
) -> int:
    """A column to split up to, or beyond the last, one to split off; `NONE` if no split is worth it.

    Impurity is Gini's or, for ordered answers, the same of "at most this answer", which is Cramér's distance.
    """
    if people[: question.widths[0]].sum() < 2 * fewest - _ROUNDING:
        return NONE
    column = np.flatnonzero(people)
    counts, feature = counts[column], feature[column]
    table = np.column_stack(
        [people[column], counts.sum(axis=1), counts.cumsum(axis=1) if question.ordered else counts]
    )
    whole = table[feature == 0].sum(axis=0)
    is_kind = np.array(question.widths)[feature] <= _FEW_VALUES
    left = np.vstack([table.cumsum(axis=0) - feature[:, None] * whole, table * is_kind[:, None]])
    allowed = np.flatnonzero(np.minimum(left[:, 0], whole[0] - left[:, 0]) >= fewest - _ROUNDING)
    if not len(allowed) or not whole[1]:
        return NONE
    size, mean = left[allowed, 1], whole[2:] / whole[1]
    excess = ((left[allowed, 2:] - size[:, None] * mean) ** 2).sum(axis=1)
    gain = excess * whole[1] / np.maximum(size * (whole[1] - size), 1e-9)
    needed = np.where(np.tile(feature, 2)[allowed] == question.doubted, _PROOF, _EVIDENCE)
    # Of two equal splits the threshold wins, since it also places the values that the cases never had.
    gain *= 1 - _ROUNDING * (allowed >= len(table))
    gain *= gain > needed * (mean * (1 - mean)).sum() + _ROUNDING
    return np.append(column, column + len(people))[allowed[gain.argmax()]] if gain.any() else NONE


def leaf(counts: np.ndarray) -> np.ndarray:
    """A tree with no split."""
    whole = np.rint(counts * max(1, 1 / counts.max())).astype(np.int64)
    first, last = np.flatnonzero(whole)[[0, -1]]
    return np.concatenate([[LEAF, whole.sum(), first, last + 1 - first], whole[first : last + 1]])


def split(feature: int, test: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """One tree from two."""
    return np.concatenate([[feature, test, 3 + len(left)], left, right])


def branches(tree: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two trees under a split."""
    return tree[3 : tree[2]], tree[tree[2] :]


def histograms(tree: np.ndarray, answers: int, zero: int | None = None) -> Iterator[np.ndarray]:
    """Each leaf's counts, from left to right; with `zero`, only where that feature can be 0."""
    if tree[0] == LEAF:
        yield np.pad(tree[4:], (tree[2], answers - tree[2] - tree[3]))
    for branch, reached in _reached(tree, zero):
        yield from histograms(branch, answers, zero) if reached else ()


def _reached(tree: np.ndarray, zero: int | None) -> Iterable[tuple[np.ndarray, bool]]:
    if tree[0] == LEAF:
        return ()
    left = _goes_left(0, tree[1])
    return zip(branches(tree), (left, not left) if tree[0] == zero else (True, True), strict=True)


def tilted(tree: np.ndarray, wanted: np.ndarray, zero: int | None = None) -> np.ndarray:
    """The same tree, with each answer's odds changed alike in all leaves until it has the `wanted` share.

    Where answers repeat earlier ones, a tilt would compound. `zero` then names the feature that is 0 at the
    first answer, and the other leaves only lose the answers that are not wanted at all.
    """
    counts = np.array([*histograms(tree, len(wanted), zero)], float)
    sizes = counts.sum(axis=1, keepdims=True)
    for _ in range(50):
        counts = (counts + 1e-6) * wanted / (counts + 1e-6).sum(axis=0)
        counts *= sizes / counts.sum(axis=1, keepdims=True)
    rows = iter(counts)

    def rebuilt(part: np.ndarray, is_first: bool) -> np.ndarray:
        if part[0] != LEAF:
            sides = (rebuilt(side, is_first and reached) for side, reached in _reached(part, zero))
            return split(part[0], part[1], *sides)
        kept = next(rows) if is_first else next(histograms(part, len(wanted))) * (wanted > 0)
        return leaf(kept if kept.any() else wanted / wanted.max() * part[1])

    return rebuilt(tree, True)


def check_tree(tree: np.ndarray, question: Question, name: str) -> None:
    """Raise a ValueError unless compiled code can walk it."""
    waiting = [tree]
    while waiting:
        part = waiting.pop()
        sound = part.dtype == np.int64 and part.ndim == 1 and len(part) > 4
        if sound and part[0] == LEAF:
            (total, first, count), counts = part[1:4], part[4:]
            sound = count == len(counts) and 0 <= first <= question.answers - count
            sound = sound and counts.min() >= 0 < total == counts.sum()
        elif sound := sound and 0 <= part[0] < len(question.widths) and 3 < part[2] < len(part):
            waiting += branches(part)
        if not sound:
            raise ValueError(f"its tree of {name} is damaged")


@jitable
def _goes_left(value: Any, test: Any) -> Any:
    return (value <= test) | (value == ~test)


def _indexable(situation: Any) -> Any:
    """In compiled code, a copy on the stack. numba indexes a tuple by a jump, which is hard to predict."""
    return situation


@type_callable(_indexable)
def _type_indexable(_: Any) -> Any:
    return lambda situation: types.CPointer(situation.dtype)


@lower_builtin(_indexable, types.BaseTuple)
def _lower_indexable(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    copy = cgutils.alloca_once(builder, arguments[0].type)
    builder.store(arguments[0], copy)
    return cgutils.gep_inbounds(builder, copy, 0, 0)


@jitable
def find_leaf(tree: np.ndarray, situation: Any) -> int:
    """Where the situation's leaf begins. A situation is a tuple of whole numbers, none negative."""
    return _descend(tree, _indexable(situation))


@jitable
def _descend(tree: np.ndarray, values: Any) -> int:
    """Compiled once, for situations of every kind."""
    at = np.uint64(0)  # unsigned, which spares a check for negative indices
    while tree[at] != LEAF:
        test, right = tree[at + np.uint64(1)], tree[at + np.uint64(2)]
        at += np.uint64(3 if _goes_left(values[tree[at]], test) else right)
    return np.intp(at).item()


@jitable
def share_of(tree: np.ndarray, at: int, answer: int) -> float:
    """An answer's share of a leaf."""
    place = answer - tree[at + 2]
    return tree[at + 4 + place] / tree[at + 1] if 0 <= place < tree[at + 3] else 0.0


@jitable
def quantile(tree: np.ndarray, situation: Any, share: float, barred: int) -> float:
    """The answer below which that share lies, plus how far into it; `NONE` if all answers are barred.

    `barred` has a bit for each answer that is left out.
    """
    return _leaf_quantile(tree, find_leaf(tree, situation), share, barred)


@jitable
def _leaf_quantile(tree: np.ndarray, at: int, share: float, barred: int) -> float:
    total, first, count = tree[at + 1], tree[at + 2], tree[at + 3]
    for place in range(count if barred else 0):
        total -= tree[at + 4 + place] * (barred >> (first + place) & 1)
    left = share * total
    for place in range(count):
        weight = 0 if barred and barred >> (first + place) & 1 else tree[at + 4 + place]
        if left < weight:
            return first + place + left / weight
        left -= weight
    return NONE


@jitable
def quantile_from(tree: np.ndarray, situation: Any, share: float, lowest: int) -> float:
    """As `quantile`, with all answers below `lowest` barred."""
    at = find_leaf(tree, situation)
    total, first, count = tree[at + 1], tree[at + 2], tree[at + 3]
    skipped = min(max(lowest - first, 0), count)
    for place in range(skipped):
        total -= tree[at + 4 + place]
    left = share * total
    for place in range(skipped, count):
        if left < tree[at + 4 + place]:
            return first + place + left / tree[at + 4 + place]
        left -= tree[at + 4 + place]
    return NONE
