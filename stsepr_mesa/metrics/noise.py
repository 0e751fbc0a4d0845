"""The noise floor: the score that real people get against other real people."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import Sample
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.scores import SCORES, score_all

HALVINGS = 20
MIN_PEOPLE = 20


def _halvings(people: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    for _ in range(HALVINGS):
        half = rng.permutation(people) < people // 2
        yield half, ~half


def _half_histograms(records: Stays, sample: Sample) -> list[list[np.ndarray]]:
    measure, people = MEASURES[sample.key], len(records.people)
    if len(sample.owners) == 1:
        weights = np.ones(len(sample.values)) if sample.weights is None else sample.weights
        cells = sample.owners[0], measure.bin_of(sample.values)
        by_person = sparse.csr_array((weights, cells), shape=(people, measure.bins))
    elif not sample.owners:
        by_person = sparse.csr_array((np.ones(len(records)), (records.person, records.tile)))

    def histogram(half: np.ndarray) -> np.ndarray:
        match sample.owners:
            case ():  # locations: each half's visits are counted anew
                visits = half @ by_person
                return measure.histogram(visits[visits > 0])
            case (a, b):  # friendships: only those within a half, so that the halves share nobody
                return measure.histogram(sample.values[half[a] & half[b]])
        return half @ by_person

    return [[histogram(half) for half in halves] for halves in _halvings(people)]


def floor_of_halves(
    records: Stays, sample: Sample, finish: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> dict[str, float]:
    """Each score's mean over random halvings of the people. A score that is never defined is absent."""
    if len(records.people) < MIN_PEOPLE:
        return {}
    trials = [
        score_all(MEASURES[sample.key], *map(finish, pair)) for pair in _half_histograms(records, sample)
    ]
    defined = {key: [trial[key] for trial in trials if not np.isnan(trial[key])] for key in SCORES}
    return {key: float(np.mean(values)) for key, values in defined.items() if values}


def floor_at_size(floor: float, measure: str, score: str, real_people: int, synthetic_people: float) -> float:
    """Carry a floor from two halves of the real people over to the sizes that are compared.

    The variance of a difference in shares goes as 1/n + 1/m, which for two halves is 4/n. Visits per
    location is a histogram of tiles, not of people, and has no such law.
    """
    if MEASURES[measure].crowded or not synthetic_people:
        return floor
    rule = SCORES[score]
    variance_ratio = (1 + real_people / synthetic_people) / 4
    scaled = rule.best + (floor - rule.best) * variance_ratio**rule.noise_power
    low, high = sorted([rule.best, rule.worst])
    return float(np.clip(scaled, low, high))
