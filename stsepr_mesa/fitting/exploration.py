"""Fitting the chance to explore, ρ·S^−γ, by likelihood, with a distribution of ρ over people."""

import numpy as np
from scipy import sparse

from stsepr_mesa.fitting.mixture import fit_mixture
from stsepr_mesa.movement.plus import ACTIVITY_GROUPS, RHO_VALUES

_PRIOR_RHO, _PRIOR_GAMMA = 0.6, 0.21  # Song et al.'s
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
    prior = RHO_VALUES.tolist().index(_PRIOR_RHO)

    def mixture(gamma: float) -> tuple[float, np.ndarray]:
        chance = np.clip(known[:, None] ** -gamma * RHO_VALUES, 1e-4, 1 - 1e-4)
        log_likelihood = (explorations @ np.log(chance) + returns @ np.log1p(-chance))[informative]
        score, shares = fit_mixture(log_likelihood, activity[informative], ACTIVITY_GROUPS, prior)
        return score - ((gamma - _PRIOR_GAMMA) / _GAMMA_SPREAD) ** 2 / 2, shares

    fits = [mixture(gamma) for gamma in _GAMMAS]
    best = int(np.argmax([score for score, _ in fits]))
    return fits[best][1], round(float(_GAMMAS[best]), 2)
