"""How a trait is distributed over people, when each person's records only hint at their own value."""

import numpy as np

_ROUNDS = 40
_PRIOR_PEOPLE = 0.5  # with the prior's value, among everyone
_POOLED_PEOPLE = 5  # with everyone's distribution, in each group


def fit_mixture(
    log_likelihood: np.ndarray, group: np.ndarray, groups: int, prior: int
) -> tuple[float, np.ndarray]:
    """The log-likelihood, and each group's shares of the values, by expectation-maximisation.

    `log_likelihood` has a row for each person and a column for each value, and `prior` is a column. A group
    with few people leans on everyone, and everyone on the prior.
    """
    values = np.arange(log_likelihood.shape[1])
    members = 1.0 * (group == np.arange(groups)[:, None])
    peak = log_likelihood.max(axis=1, keepdims=True)
    likelihood = np.exp(log_likelihood - peak)
    shares = np.tile(0.7 ** np.abs(values - prior), (groups, 1))
    for _ in range(_ROUNDS):
        belief = likelihood * shares[group]
        evidence = belief.sum(axis=1, keepdims=True)
        counts = members @ (belief / evidence)
        pooled = counts.sum(axis=0) + _PRIOR_PEOPLE * (values == prior) + 1e-9
        shares = counts + _POOLED_PEOPLE * pooled / pooled.sum()
        shares /= shares.sum(axis=1, keepdims=True)
    return float((np.log(evidence) + peak).sum()), shares.round(5)
