"""The likeliest table behind a noisy one, given a public prior.

The true table is taken to be the prior times exp(f), where f is a Gaussian process: neighbouring bins, and
the same bin in like groups, stray from the prior together. So a bin that noise swamps stays near the prior,
and one that stands clear of the noise keeps its value.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from stsepr_mesa.publish.queries import Answer, Axis

MOST_CELLS = 1000  # the work grows with their cube
_SPREADS = (0.25, 0.5, 1, 2)  # of f. The noisy table chooses among them.
_USUAL_SPREAD = 0.5
_SHARED = 0.4  # of f's variance, that all groups have in common
_SHARPNESS = 0.25  # the deviation of the power to which the prior is raised
_ROUNDS, _SETTLED = 30, 0.02
_CLEAR = 4  # deviations, above which a bin is not empty


def _likeness(axis: Axis) -> np.ndarray:
    return np.exp(-cdist(axis.points, axis.points, "cityblock"))


def shrunk(answer: Answer, prior: np.ndarray, density: np.ndarray | None = None) -> np.ndarray:
    """The posterior mode. Only the shares within each of the prior's groups count; a zero stays a zero.

    `density` is the prior's, where bins differ in size.
    """
    query, deviation = answer.query, answer.deviation
    prior = np.reshape(prior, query.shape)
    possible, values = prior > 0, answer.values / deviation
    totals = np.maximum((values * possible).sum(axis=1), np.sqrt(possible.sum(axis=1)) / 2)
    expected = (shares(prior) * totals[:, None])[possible]
    cells = np.ix_(possible.ravel(), possible.ravel())
    within = np.kron(_SHARED + (1 - _SHARED) * _likeness(query.groups), _likeness(query.bins))[cells]
    of_totals = np.kron(np.eye(len(prior)), np.ones((prior.shape[1],) * 2))[cells]
    # The truth may be sharper or flatter than the prior. Many small bins show that together, if none alone.
    heights = prior if density is None else np.reshape(density, prior.shape)
    logs = np.log((heights / np.maximum(heights.max(axis=1, keepdims=True), 1e-300))[possible])
    common = of_totals + _SHARPNESS**2 * np.outer(logs, logs)

    def judged(spread: float) -> tuple[float, np.ndarray]:
        evidence, mode = _mode(values[possible], expected, spread**2 * within + common)
        return evidence - np.log(spread / _USUAL_SPREAD) ** 2, mode

    table = np.zeros(query.shape)
    table[possible] = max(map(judged, _SPREADS), key=lambda fit: fit[0])[1] * deviation
    return table


def _mode(values: np.ndarray, expected: np.ndarray, covariance: np.ndarray) -> tuple[float, np.ndarray]:
    """By Gauss-Newton steps, for noise of deviation 1. The log evidence is Laplace's approximation."""
    f = np.log(np.where(values > _CLEAR, values, np.minimum(expected, _CLEAR)) / expected)
    for _ in range(_ROUNDS):
        table = expected * np.exp(f)
        factor = cho_factor(np.eye(len(f)) + table[:, None] * covariance * table, check_finite=False)
        weights = table * cho_solve(factor, table * f + values - table, check_finite=False)
        step = covariance @ weights - f
        f += np.clip(step, -1, 1) * 0.8
        if np.abs(step * np.minimum(table, 1)).max() < _SETTLED:
            break
    table = expected * np.exp(f)
    return -(((values - table) ** 2).sum() + weights @ f) / 2 - np.log(np.diag(factor[0])).sum(), table


def shares(table: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    return table / np.maximum(table.sum(axis=-1, keepdims=True), 1e-300)


def shortfall(wanted: np.ndarray, made: np.ndarray) -> np.ndarray:
    """The ratio of a table's wanted shares to a trial's, which stays near 1 where the trial has few cases."""
    return np.clip((shares(wanted) * made.sum(axis=-1, keepdims=True) + 2) / (made + 2), 1 / 3, 3)


def bell(values: np.ndarray, middle: float, spread: float) -> np.ndarray:
    """For priors: a Gaussian's shape, with tails that leave room for surprises."""
    return (1 + ((values - middle) / spread) ** 2 / 16) ** -8.5
