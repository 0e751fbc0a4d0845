from dataclasses import replace

import numpy as np
import pytest

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.batch.partition import partition
from stsepr_mesa.people.graph import simple_edges

pytestmark = pytest.mark.slow


def setup_of(name, **settings):
    return MobilityModel(Scenario.load(name, days=1, **settings), engine="compiled").simulation.setup


def cut(parts, edges):
    return (parts[edges[:, 0]] != parts[edges[:, 1]]).mean()


@pytest.mark.parametrize("count", [2, 7])
def test_parts_are_even_keep_households_and_cut_fewer_ties_than_chance(count):
    setup = setup_of("santiago", people=3000)
    parts, households = partition(setup, count), setup.people["household"]
    assert np.bincount(parts).max() < 3000 / count + households.value_counts().max()
    assert setup.people.assign(part=parts).groupby("household")["part"].nunique().max() == 1
    assert cut(parts, setup.edges) < 0.75 * (1 - 1 / count)


def test_communities_are_found():
    """Four groups of 250, with a twentieth of the friendships between them."""
    rng = np.random.default_rng(0)
    a = rng.integers(1000, size=8000)
    b = np.where(
        rng.random(8000) < 0.05, rng.integers(1000, size=8000), a % 4 + 4 * rng.integers(250, size=8000)
    )
    setup = replace(setup_of("nyc", model="sts-epr", people=1000), edges=simple_edges(a, b))
    assert cut(partition(setup, 4), setup.edges) < 0.1


def test_no_part_is_empty():
    assert sorted(partition(setup_of("nyc", model="sts-epr", people=3), 300)) == [0, 1, 2]
