"""Dividing people into parts of equal size, with few friendships between the parts."""

import numpy as np
import pandas as pd
from scipy import sparse

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.engine.part import ties_matter
from stsepr_mesa.engine.setup import Setup

_PASSES = 10  # more would cut about 1% fewer


def partition(setup: Setup, count: int) -> np.ndarray:
    """Each person's part, of up to `count`. A household stays together.

    This is restreamed linear deterministic greedy partitioning: each household in turn joins the part that
    has most of its friends and most room, and then all do so again, knowing where the others went.
    """
    group = np.arange(len(setup.people), dtype=np.int32)
    if setup.whole_days:
        household = pd.factorize(setup.people["household"])[0]
        group = pd.factorize(np.where(household == NONE, -1 - group, household))[0].astype(np.int32)
    sizes, ends = np.bincount(group), group[setup.edges if ties_matter(setup) else setup.edges[:0]]
    ends = ends[ends[:, 0] != ends[:, 1]]
    graph = sparse.coo_array(
        (np.ones(ends.size, np.int32), (ends.ravel(), ends[:, ::-1].ravel())), (len(sizes), len(sizes))
    ).tocsr()
    # Those with many friends choose first, so that the few friends of the others have settled.
    order, part = np.argsort(-np.diff(graph.indptr), kind="stable"), np.full(len(sizes), NONE, np.int32)
    for _ in range(_PASSES):
        room = np.full(count, len(group) / count)
        _choose_parts(graph.indptr, graph.indices, graph.data, sizes, order, room, np.zeros(count), part)
    return np.unique(part, return_inverse=True)[1].astype(np.min_scalar_type(count))[group]


@kernel
def _choose_parts(
    first: np.ndarray,
    neighbours: np.ndarray,
    ties: np.ndarray,
    sizes: np.ndarray,
    order: np.ndarray,
    room: np.ndarray,
    friends: np.ndarray,
    part: np.ndarray,
) -> None:
    """One pass. Groups with no friend in a part that has room take turns at those parts."""
    turn = 0
    for group in order:
        for edge in range(first[group], first[group + 1]):
            if part[neighbours[edge]] != NONE:
                friends[part[neighbours[edge]]] += ties[edge]
        chosen, best = NONE, 0.0
        for edge in range(first[group], first[group + 1]):
            there = part[neighbours[edge]]
            if there != NONE:
                if friends[there] * room[there] > best:
                    chosen, best = there, friends[there] * room[there]
                friends[there] = 0
        while chosen == NONE:
            turn = (turn + 1) % len(room)
            chosen = turn if room[turn] > 0 else NONE
        part[group] = chosen
        room[chosen] -= sizes[group]
