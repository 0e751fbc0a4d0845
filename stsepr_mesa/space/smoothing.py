"""Spreading counts to neighbouring tiles, so that places which a sample missed get their share."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

_NEIGHBOURS = 9  # a square and the eight around it
_LANDMARKS = 48


def nearest_tiles(tiles: Tessellation, count: int, neighbours: int = _NEIGHBOURS) -> np.ndarray:
    """For each of the first `count` tiles, itself and its nearest neighbours."""
    points = unit_vectors(tiles.lat, tiles.lng)
    return KDTree(points).query(points[:count], np.arange(1, min(neighbours, len(tiles)) + 1))[1]


def smoothed(counts: np.ndarray, nearest: np.ndarray, appeal: np.ndarray) -> np.ndarray:
    """Absolute discounting (Ney, Essen & Kneser 1994), which leaves the large counts and their tail alone.

    Each counted tile gives the same amount to the tiles around it, in proportion to their `appeal`. The
    amount follows the share of tiles seen only once, so a sample that missed nothing is left as it is.
    """
    once, twice = (
        ((counts > 0) & (counts < 1.5)).sum(),
        (np.rint(counts) == 2).sum(),
    )  # pooled ones are fractions
    discount = once / max(once + 2 * twice, 1) if once > 1 else 0
    around = nearest[counts > 0]
    shares = appeal[around] / np.maximum(appeal[around].sum(axis=1, keepdims=True), 1e-300)
    given = shares * np.minimum(counts[counts > 0, None] / (discount or 1), 1)
    kept = np.pad(np.maximum(counts - discount, 0), (0, len(appeal) - len(counts)))
    return kept * (appeal > 0) + discount * np.bincount(around.ravel(), given.ravel(), len(appeal))


def local_means(counts: np.ndarray, totals: np.ndarray, nearest: np.ndarray, prior: float) -> np.ndarray:
    """Each tile's means, from the columns of `totals` over its `counts` of observations.

    Ever fewer of its `nearest` tiles, and at last it alone, correct the mean of those before, which begins
    at 0 and weighs as much as `prior` observations.
    """
    means, (tiles, size) = np.zeros(totals.shape), nearest.shape
    while size:
        weights, columns = np.tile(1 - np.arange(size) / size, tiles), nearest[:, :size].ravel()
        around = sparse.csr_array((weights, columns, np.arange(tiles + 1) * size), (tiles, tiles))
        means += around @ (totals - counts[:, None] * means) / (around @ counts + prior)[:, None]
        size = -(-size // 4) * (size > 1)
    return means


def remoteness(tiles: Tessellation, relevance: np.ndarray) -> np.ndarray:
    """The mean log distance from each tile to where people go."""
    cumulative = np.cumsum(relevance)
    landmarks = np.searchsorted(cumulative, (np.arange(_LANDMARKS) + 0.5) / _LANDMARKS * cumulative[-1])
    points = unit_vectors(tiles.lat, tiles.lng) * EARTH_RADIUS_KM
    return np.log(0.5 + cdist(points, points[landmarks])).mean(axis=1)


def remote_groups(
    tiles: Tessellation, relevance: np.ndarray, residents: np.ndarray, count: int
) -> np.ndarray:
    """For each tile, one of so many groups with as many residents each, from the most central."""
    order = np.argsort(remoteness(tiles, relevance), kind="stable")
    below = np.empty(len(order))
    below[order] = (np.cumsum(residents[order]) - residents[order] / 2) / residents.sum()
    return np.digitize(below, np.arange(1, count) / count)
