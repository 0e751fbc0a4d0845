"""Scores of a synthetic histogram against a real one (section 4.2 of the STS-EPR paper, and two more).

Each takes the counts of both sides on the same bins and compares their shares. A bin that is empty on both
sides changes no score but `wasserstein`, where it is distance. A score is NaN if a side has no counts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.metrics.kinds import Distribution

EMPTY_BIN_COUNT = 0.5


def _counts(real: ArrayLike, synthetic: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    p, q = np.asarray(real, float), np.asarray(synthetic, float)
    if p.ndim != 1 or p.shape != q.shape:
        raise InputError(f"The two sides need the same bins, but have shapes {p.shape} and {q.shape}.")
    both = np.concatenate([p, q])
    if not (np.isfinite(both) & (both >= 0)).all():
        raise InputError("Counts must be finite and not negative.")
    return p, q


def _on_shares(score: Callable[[np.ndarray, np.ndarray], float]) -> Callable[[ArrayLike, ArrayLike], float]:
    @wraps(score)
    def on_counts(real: ArrayLike, synthetic: ArrayLike) -> float:
        p, q = _counts(real, synthetic)
        if not (p.any() and q.any()):
            return np.nan
        used = p + q > 0
        return float(score(p[used] / p.sum(), q[used] / q.sum()))

    return on_counts


def _relative_entropy(p: np.ndarray, q: np.ndarray) -> float:
    held = p > 0
    return max(0.0, float(p[held] @ np.log(p[held] / q[held])))


def _correlation(p: np.ndarray, q: np.ndarray) -> float:
    if np.ptp(p) == 0 or np.ptp(q) == 0:
        return np.nan
    p, q = p - p.mean(), q - q.mean()
    return np.clip(p @ q / np.sqrt((p @ p) * (q @ q)), -1, 1)


def _ranks(values: np.ndarray) -> np.ndarray:
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


@_on_shares
def rmse(real: np.ndarray, synthetic: np.ndarray) -> float:
    """The root mean square difference of shares (eq. 12)."""
    return np.sqrt(np.mean((real - synthetic) ** 2))


def kl(real: ArrayLike, synthetic: ArrayLike) -> float:
    """The Kullback-Leibler divergence KL(real ‖ synthetic), in nats (eq. 13).

    A synthetic bin that is empty where the real one is not gets half a count (half the smallest count, if
    that is under 1), but never more than the real share would give it.
    """
    p, q = _counts(real, synthetic)
    if not (p.any() and q.any()):
        return np.nan
    p = p / p.sum()
    filler = EMPTY_BIN_COUNT * min(1.0, q[q > 0].min())
    q = np.where(q > 0, q, np.minimum(filler, p * q.sum()))
    return _relative_entropy(p, q / q.sum())


@_on_shares
def hellinger(real: np.ndarray, synthetic: np.ndarray) -> float:
    """The Hellinger distance, from 0 to 1 (eq. 14)."""
    return np.sqrt(np.sum((np.sqrt(real) - np.sqrt(synthetic)) ** 2) / 2)


@_on_shares
def pearson(real: np.ndarray, synthetic: np.ndarray) -> float:
    """Pearson's correlation of the shares (eq. 15); NaN if a side is flat."""
    return _correlation(real, synthetic)


@_on_shares
def spearman(real: np.ndarray, synthetic: np.ndarray) -> float:
    """Spearman's correlation of the shares (eq. 16), ties taking their mean rank; NaN if a side is flat."""
    return _correlation(_ranks(real), _ranks(synthetic))


@_on_shares
def jensen_shannon(real: np.ndarray, synthetic: np.ndarray) -> float:
    """The Jensen-Shannon divergence in bits, from 0 to 1."""
    middle = (real + synthetic) / 2
    return (_relative_entropy(real, middle) + _relative_entropy(synthetic, middle)) / np.log(4)


@_on_shares
def misplaced(real: np.ndarray, synthetic: np.ndarray) -> float:
    """The share that must change bin for the sides to match: their total variation distance."""
    return np.abs(real - synthetic).sum() / 2


def wasserstein(real: ArrayLike, synthetic: ArrayLike, *, circular: bool = False) -> float:
    """The mean number of bins that counts must move for the sides to match; round the clock if `circular`."""
    p, q = _counts(real, synthetic)
    if not (p.any() and q.any()):
        return np.nan
    carried = np.cumsum(p / p.sum() - q / q.sum())
    return float(np.abs(carried - (np.median(carried) if circular else 0)).sum())


def common_part_of_commuters(real: ArrayLike, synthetic: ArrayLike) -> float:
    """The share of trips that two sets of flows have in common: 2 Σ min(a, b) / (Σ a + Σ b).

    Two Series, as `flows` returns, are matched by their index.
    """
    if isinstance(real, pd.Series) and isinstance(synthetic, pd.Series):
        real, synthetic = real.align(synthetic, fill_value=0)
    p, q = _counts(real, synthetic)
    total = p.sum() + q.sum()
    return float(2 * np.minimum(p, q).sum() / total) if total else np.nan


@dataclass(frozen=True)
class Score:
    """A way to compare two histograms, and its range."""

    title: str
    function: Callable[..., float]
    best: float  # for identical histograms
    worst: float
    noise_power: float  # under noise alone, the distance from `best` grows as the variance to this power


SCORES: dict[str, Score] = {
    "rmse": Score("RMSE", rmse, 0, 1, 0.5),
    "kl": Score("KL", kl, 0, np.inf, 1),
    "hellinger": Score("Hellinger", hellinger, 0, 1, 0.5),
    "pearson": Score("Pearson", pearson, 1, -1, 1),
    "spearman": Score("Spearman", spearman, 1, -1, 0.5),
    "jensen_shannon": Score("Jensen-Shannon", jensen_shannon, 0, 1, 1),
    "wasserstein": Score("Wasserstein", wasserstein, 0, np.inf, 0.5),
}


def score_all(measure: Distribution, real: np.ndarray, synthetic: np.ndarray) -> dict[str, float]:
    """Every score of one measure's two histograms."""
    functions = {key: score.function for key, score in SCORES.items()}
    functions["wasserstein"] = partial(wasserstein, circular=measure.circular)
    return {key: function(real, synthetic) for key, function in functions.items()}
