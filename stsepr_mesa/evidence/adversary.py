"""An adversary inside the model, as the conclusion of the STS-EPR paper proposes.

People's traits are normal variables. A discriminator learns to tell the portraits of real people from those
of a trial, and the traits' distribution moves towards the simulated people whom it takes for real. The
discriminator is Fisher's, so all that it needs of the real people is one sum.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from stsepr_mesa.core.draws import uniforms
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.sums import Counts, Scope, Sums, Tally

# A row of features between 0 and 1 for each person. The first says how much there is to go by.
Portrait = Callable[[Stays], np.ndarray]

FEWEST_RECORDS, FEWEST_PEOPLE = 3, 30  # of a person who is portrayed, and of such people
_FOR_TRAITS = 2**20  # the first of some children of a person's key
_LEAST_SPREAD = 0.03  # of a feature, so that one in which people hardly differ is not magnified
_RIDGE, _GAIN, _LONGEST_STEP = 0.05, 1.5, 0.5
_GROWTH = 0.6  # of the gain, for the spreads; above 2/3 those that show clearly would swing
_PRIOR_PEOPLE = 6


def normals(keys: np.ndarray, count: int) -> np.ndarray:
    """So many independent standard normal draws for each key."""
    draws = np.column_stack([uniforms(keys, _FOR_TRAITS + index) for index in range(count)])
    return ndtri(draws.clip(1e-4, 1 - 1e-4))


class Trait(NamedTuple):
    """A trait, which has the mean 0 where a fit starts."""

    spread: float  # there
    # Another part of the fit may undo any change in the trait's mean over all records. If so, this is how
    # fast the trait's effect grows with it: 0 for a linear effect, and 1 for an exponential one.
    held: float | None = None


def traits_of(loadings: np.ndarray, causes: np.ndarray) -> np.ndarray:
    """People's traits. `causes` has their known covariates, and then a column of `normals` for each trait.

    The first row of `loadings` holds the means, and each further one what a cause adds to them.
    """
    return loadings[0] + causes @ loadings[1:]


def independent(covariates: int, traits: Mapping[str, Trait]) -> np.ndarray:
    """The loadings of traits that owe nothing to the covariates or to each other."""
    spreads = [trait.spread for trait in traits.values()]
    return np.vstack([np.zeros((1 + covariates, len(traits))), np.diag(spreads)])


def observed_until(scope: Scope, seconds: float) -> int:
    """The time by which collection has worked for so long, or else the period's end."""
    reached = np.cumsum(np.diff(scope.spans))
    span = min(int(np.searchsorted(reached, seconds)), len(reached) - 1)
    return int(scope.spans[span, 1] - max(reached[span] - seconds, 0))


def _portrayed(records: Stays, portrait: Portrait) -> tuple[np.ndarray, np.ndarray]:
    enough = records.counts >= FEWEST_RECORDS
    if not enough.any():
        return np.empty(0, np.int64), portrait(records.present())[:0]
    return np.flatnonzero(enough), portrait(records.where(enough[records.person]).present())


def _basis(features: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """1, the squashed features, their products in pairs, and their squares times the first; from 0 to 1."""
    squashed = np.column_stack([np.ones(len(features)), np.tanh((features - centre) / (2.5 * spread))])
    a, b = np.triu_indices(squashed.shape[1])
    return (1 + np.hstack([squashed[:, a] * squashed[:, b], squashed[:, 1:2] * squashed[:, 1:] ** 2])) / 2


def portraits(records: Stays, scope: Scope, portrait: Portrait, until: int, *scale: np.ndarray) -> Tally:
    """1 and the features of the records before a time, and their squares; or with a `scale`, the basis."""
    person, features = _portrayed(records.where(records.seconds < until), portrait)
    ones = np.ones((len(person), 1))
    terms = _basis(features, *scale) if scale else np.hstack([ones, features, features**2])
    return Counts(person[:, None], (np.arange(terms.shape[1]),), terms.shape[1:], terms.shape[1], terms)


class Judgement(NamedTuple):
    """What the discriminator makes of a trial."""

    person: np.ndarray  # those who were portrayed
    records: np.ndarray  # of each
    score: np.ndarray  # by how much real people outnumber the likes of each, as a share
    distance: float  # between the two populations, as a chi-squared divergence
    centre: np.ndarray  # the mean of each feature


class Adversary(NamedTuple):
    """The real side of the contest."""

    people: float
    centre: np.ndarray
    spread: np.ndarray
    target: np.ndarray  # the mean of the basis

    @classmethod
    def of(cls, sums: Sums, portrait: Portrait, until: int) -> Self | None:
        """From the records before a time; None if too few people can be portrayed."""
        people, *moments = sums(portraits, portrait, until, sampled=True)
        if people < FEWEST_PEOPLE:
            return None
        centre, squares = np.reshape(moments, (2, -1)) / people
        spread = np.sqrt(np.maximum(squares - centre**2, _LEAST_SPREAD**2))
        terms = sums(portraits, portrait, until, centre, spread, sampled=True)
        return cls(people, centre, spread, terms[1:] / people)

    def judge(self, trial: Stays, portrait: Portrait) -> Judgement:
        """Train the discriminator on a trial, and score that trial's people."""
        person, features = _portrayed(trial, portrait)
        if len(person) < FEWEST_PEOPLE:
            return Judgement(person, trial.counts[person], np.zeros(len(person)), np.inf, self.centre)
        terms = _basis(features, self.centre, self.spread)[:, 1:]
        gap, terms = self.target - terms.mean(axis=0), terms - terms.mean(axis=0)
        covariance = terms.T @ terms / len(terms)
        ridge = (_RIDGE + len(gap) / len(terms)) * np.diag(covariance) + 2.5e-5
        weights = np.linalg.solve(covariance + np.diag(ridge), gap)
        return Judgement(
            person, trial.counts[person], terms @ weights, float(weights @ gap), features.mean(0)
        )

    def steered(
        self, loadings: np.ndarray, traits: Mapping[str, Trait], causes: np.ndarray, judgement: Judgement
    ) -> np.ndarray:
        """One step of the natural gradient (Glasmachers et al. 2010), with a slight pull to the start."""
        count, score = len(traits), judgement.score
        if not score.any():
            return loadings
        score = np.clip(score / max(score.std() / 1.5, 1), -4, 4)
        causes, chance = np.column_stack([np.ones(len(score)), causes[judgement.person]]), loadings[-count:]
        gradient = _GAIN * (causes.T * (score - score.mean())) @ causes[:, -count:] / len(score)
        towards = np.linalg.solve(chance, gradient[0])  # for each trait's mean
        for column, trait in enumerate(traits.values()):
            if trait.held is not None:
                weights = judgement.records * np.exp(trait.held * (causes @ loadings[:, column]).clip(-4, 4))
                weights = np.minimum(weights, np.quantile(weights, 0.97))  # or one person would decide
                gradient -= towards[column] * np.outer(weights @ causes / weights.sum(), chance[:, column])
        known = causes[:, :-count]
        moments = known.T @ known / len(known) + 0.05 * np.eye(known.shape[1])
        shift = np.linalg.solve(moments, gradient[:-count]).clip(-_LONGEST_STEP, _LONGEST_STEP)
        growth, axes = np.linalg.eigh((gradient[-count:] + gradient[-count:].T) / 2)
        stretch = axes * np.exp((_GROWTH * growth).clip(-_LONGEST_STEP, _LONGEST_STEP)) @ axes.T
        moved = np.vstack([loadings[:-count] + shift @ chance, stretch @ chance])
        start = independent(known.shape[1] - 1, traits)
        return moved + (start - moved) * _PRIOR_PEOPLE / (_PRIOR_PEOPLE + self.people)
