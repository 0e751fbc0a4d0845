"""The adversary finds a known distribution of traits, of which it sees only people's records."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from stsepr_mesa.core.draws import person_keys
from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.evidence.adversary import Adversary, Trait, independent, normals, traits_of
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.squares import SquareTiles

TRAITS = {"north": Trait(0.5), "east": Trait(0.5)}
CORNERS = PooledMap.of_public(SquareTiles.over_points(np.array([45, 45.1] * 2), np.repeat([9, 9.1], 2), 250))
RECORDS = 40


def town(loadings, people, seed):
    """Each record is in the north and in the east with the person's own odds."""
    causes = normals(person_keys(seed, "town", people), 2)
    chance = np.repeat(expit(traits_of(loadings, causes)), RECORDS, axis=0)
    tile = (np.random.default_rng(seed).random(chance.shape) < chance) @ [1, 2]
    time = np.tile(np.arange(RECORDS), people) * 3600 * MICROS
    return Stays(np.repeat(np.arange(people), RECORDS), tile, time, time, pd.RangeIndex(people)), causes


def portrait(records):
    shares = (np.bincount(records.person, records.tile >> bit & 1) / RECORDS for bit in (0, 1))
    return np.column_stack([np.full(len(records.people), 0.5), *shares])


def adversary_of(loadings, people):
    return Adversary.of(Sums(town(loadings, people, 100)[0], CORNERS, "none"), portrait, 2**62)


@pytest.mark.parametrize("truth", [[[1, -0.5], [1, 0.8], [0, 0.6]], [[0, 0], [0.2, 0], [0, 1.5]]])
def test_it_recovers_means_spreads_and_correlation(truth):
    truth, loadings = np.array(truth), independent(0, TRAITS)
    adversary, distances = adversary_of(truth, 2000), []
    for turn in range(20):
        records, causes = town(loadings, 3000, turn)
        judgement = adversary.judge(records, portrait)
        loadings = adversary.steered(loadings, TRAITS, causes, judgement)
        distances.append(judgement.distance)
    assert loadings[0] == pytest.approx(truth[0], abs=0.1)
    assert loadings[1:].T @ loadings[1:] == pytest.approx(truth[1:].T @ truth[1:], rel=0.15, abs=0.08)
    assert distances[-1] < distances[0] / 20


def test_too_few_people_have_no_adversary():
    assert adversary_of(independent(0, TRAITS), 29) is None
