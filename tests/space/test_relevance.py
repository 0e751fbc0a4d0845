"""The law of relevance for a map with no records."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.space.relevance import PowerLaw
from tests.helpers import assert_follows, draw_waits, scattered

EDGES = [*2.0 ** np.arange(10), np.inf]


def masses(exponent, cutoff):
    return [
        integrate.quad(lambda w: w**-exponent * np.exp(-w / cutoff), *ends)[0] for ends in pairwise(EDGES)
    ]


def test_unknown_relevance_is_drawn_from_the_papers_law():
    tiles = scattered(10_000)[["lat", "lng"]]
    scenario = Scenario(tiles=tiles, relevance="power-law", model="geosim-gravity", people=1, days=1)
    relevance = MobilityModel(scenario, engine="compiled").space.tiles["relevance"]
    assert_follows(np.digitize(relevance, EDGES) - 1, masses(1.25, 104), unlike=masses(1.25, 150))


def test_a_map_with_no_relevance_says_what_to_give():
    with pytest.raises(InputError, match="power-law"):
        MobilityModel(Scenario(tiles=scattered(5)[["lat", "lng"]], model="geosim-gravity"))


@pytest.mark.parametrize(("exponent", "cutoff"), [(1.25, 104), (1.7, 400), (0.6, 20)])
@pytest.mark.parametrize("observed", [np.asarray, np.floor], ids=["exact", "counts"])
def test_the_fit_recovers_the_law(exponent, cutoff, observed):
    # The waiting-time law has the same form, and its sampler in the tests is independent.
    relevance = draw_waits(30_000, np.random.default_rng(0), beta=exponent - 1, tau=cutoff)
    fitted = PowerLaw.fit(np.append(observed(relevance), [0.1] * 5000))
    assert fitted.exponent == pytest.approx(exponent, abs=0.03)
    assert fitted.cutoff == pytest.approx(cutoff, rel=0.2)
