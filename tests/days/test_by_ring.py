import numpy as np
import pytest
from scipy import stats

from stsepr_mesa import Scenario
from stsepr_mesa.core.draws import person_keys
from stsepr_mesa.fitting.tiling import tessellate
from stsepr_mesa.movement.by_ring import Balance, Ground, bands
from stsepr_mesa.space.rings import RING_KM, rings_of
from tests.helpers import SIGNIFICANCE, distances, scattered

TOWN = scattered(150)
GROUND = Ground.of(tessellate(Scenario(tiles=TOWN), None, None).tiles)
RINGS_FROM_0 = rings_of(distances(TOWN)[0])
DRAWS = 40_000
FROM_0, KEYS = np.zeros(DRAWS, int), person_keys(0, "test", DRAWS)


@pytest.mark.parametrize("pull", [1 / (1 + RING_KM) ** 2, bands([0])[0, 10], bands([1])[0, 9]])
def test_a_tile_is_drawn_by_its_weight_times_the_pull_of_its_ring(pull):
    weights = TOWN["relevance"].to_numpy() * (np.arange(len(TOWN)) % 7 > 0)
    counts = np.bincount(GROUND.draw(weights, pull[None], FROM_0, FROM_0, KEYS), minlength=len(TOWN))
    wanted = weights * pull[RINGS_FROM_0]
    assert (wanted > 0).sum() > 5
    assert not counts[wanted == 0].any()
    assert (
        stats.chisquare(counts[wanted > 0], wanted[wanted > 0] / wanted.sum() * DRAWS).pvalue > SIGNIFICANCE
    )


def test_where_nothing_pulls_the_origin_is_kept():
    assert not GROUND.draw(np.ones(len(TOWN)), bands([0])[0, [20]], FROM_0[:5], FROM_0[:5], KEYS).any()


def test_balancing_gives_remote_tiles_their_share():
    balance, far = Balance(GROUND, np.ones(len(TOWN)), 150), np.median(RINGS_FROM_0) < RINGS_FROM_0
    shares = [far[balance.draw(1 / (1 + RING_KM[None]), FROM_0, FROM_0, KEYS)].mean() for _ in range(6)]
    assert shares[0] < 0.7 * far.mean()
    assert shares[-1] == pytest.approx(far.mean(), abs=0.02)
