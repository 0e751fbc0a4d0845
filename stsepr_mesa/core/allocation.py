"""Systematic allocation: chance decides who goes where, but hardly how many go to each place."""

import numpy as np
from scipy.sparse import csr_array

from stsepr_mesa.core.arrays import firsts


def rounded(weights: np.ndarray, total: int, rng: np.random.Generator) -> np.ndarray:
    """Whole numbers that add up to `total`, each its share by the weights rounded up or down."""
    cumulative = np.cumsum(weights, dtype=float)
    below = np.floor(cumulative / (cumulative[-1] or 1) * total + rng.random())
    return np.diff(np.minimum(below, total).astype(np.int64), prepend=0)


def ranks_within(group: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each member's place in their group, from 0, when all are lined up in `order`."""
    order = order[np.argsort(group[order], kind="stable")]
    rank = np.empty(len(group), np.int64)
    rank[order] = np.arange(len(group)) - firsts(np.bincount(group))[group[order]]
    return rank


def even_draws(group: np.ndarray, rng: np.random.Generator, order: np.ndarray | None = None) -> np.ndarray:
    """A draw from [0, 1) for each member, evenly spaced within a group: in `order`, or else at random."""
    rank, size = (
        ranks_within(group, rng.permutation(len(group)) if order is None else order),
        np.bincount(group),
    )
    return (rank + rng.random(len(size))[group]) / size[group]


def row_shares(table: csr_array) -> csr_array:
    """Rows that add up to 1, but for the empty ones. No 0 is stored."""
    totals = table.sum(axis=1)
    shares = table.astype(float)
    shares.data /= np.repeat(np.where(totals > 0, totals, 1), np.diff(table.indptr))
    shares.eliminate_zeros()
    return shares


def weighed(table: csr_array, weights: np.ndarray) -> csr_array:
    """With each column multiplied by its weight."""
    return csr_array((table.data * weights[table.indices], table.indices, table.indptr), table.shape)


def choice_in_rows(shares: csr_array, row: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each uniform draw, a column of its row of `row_shares`, which must not be empty."""
    below = np.append(0, np.cumsum(shares.data))
    first, stop = shares.indptr[row], shares.indptr[row + 1]
    entry = np.searchsorted(below, below[first] + draws, "right") - 1
    return shares.indices[np.clip(entry, first, stop - 1)]
