"""Fitting the chance to explore, ρ·S^−γ, by likelihood, with a distribution of ρ over people."""

import numpy as np
from scipy import sparse

from stsepr_mesa.engine.habits import ACTIVITY_GROUPS, RHO_VALUES

_PRIOR_RHO, _PRIOR_GAMMA = 0.6, 0.21  # Song et al.'s
_PRIOR_PEOPLE = 0.5  # in each activity group, with the prior's rho
_GAMMA_SPREAD = 0.2  # the prior's standard deviation
_GAMMAS = np.arange(0, 1.001, 0.03)


def fit_exploration(
    person: np.ndarray, places: np.ndarray, explored: np.ndarray, activity: np.ndarray
) -> tuple[np.ndarray, float]:
    """Shares of `RHO_VALUES` by activity group, and gamma.

    Each row is a trip away by a person who knew so many places, and could have returned to one.
    """
    known, column = np.unique(places, return_inverse=True)
    shape = len(activity), len(known)
    explorations, returns = (
        sparse.csr_array((np.ones(rows.sum()), (person[rows], column[rows])), shape)
        for rows in (explored, ~explored)
    )
    informative = np.flatnonzero(np.bincount(person, minlength=len(activity)))
    group = activity[informative]
    members = 1.0 * (group == np.arange(ACTIVITY_GROUPS)[:, None])
    prior = _PRIOR_PEOPLE * (RHO_VALUES == _PRIOR_RHO)

    def mixture(gamma: float) -> tuple[float, np.ndarray]:
        chance = np.clip(known[:, None] ** -gamma * RHO_VALUES, 1e-4, 1 - 1e-4)
        log_likelihood = (explorations @ np.log(chance) + returns @ np.log1p(-chance))[informative]
        peak = log_likelihood.max(axis=1, keepdims=True)
        likelihood = np.exp(log_likelihood - peak)
        shares = np.ones((ACTIVITY_GROUPS, len(RHO_VALUES)))
        for _ in range(40):  # expectation-maximisation
            belief = likelihood * shares[group]
            evidence = belief.sum(axis=1, keepdims=True)
            counts = members @ (belief / evidence)
            # A group with few people leans on everyone, and everyone on the prior.
            pooled = counts.sum(axis=0) + prior
            shares = counts + 5 * pooled / pooled.sum()
            shares /= shares.sum(axis=1, keepdims=True)
        return (np.log(evidence) + peak).sum() - ((gamma - _PRIOR_GAMMA) / _GAMMA_SPREAD) ** 2 / 2, shares

    fits = [mixture(gamma) for gamma in _GAMMAS]
    best = int(np.argmax([score for score, _ in fits]))
    return fits[best][1], round(float(_GAMMAS[best]), 2)
