"""The noise and the accounting, against the Gaussian mechanism's own formulas."""

import numpy as np
import pandas as pd
import pytest
from opendp.mod import OpenDPException
from scipy.stats import norm

from stsepr_mesa import InputError
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.publish.curator import Curator
from stsepr_mesa.publish.guarantee import Guarantee
from stsepr_mesa.publish.queries import Axis, Query, Rows

NOTHING = np.zeros(5, np.int64)
RECORDS = Stays(np.array([0, 0, 0, 1, 2]), np.array([0, 0, 1, 1, 1]), NOTHING, NOTHING, pd.RangeIndex(3))


def by_tile(share, bound=2, bins=2):
    return Query(
        "Tiles", share, bound, lambda records: Rows(records.person, records.tile), Axis(np.zeros((bins, 1)))
    )


def test_a_person_beyond_the_bound_is_scaled_down_to_it():
    assert by_tile(1).total(RECORDS)[0] == pytest.approx(np.array([2, 1]) * 2 / np.sqrt(5) + [0, 2], abs=1e-3)


@pytest.mark.parametrize(
    ("epsilon", "delta"), [(0.01, 1e-15), (0.25, 1e-6), (1, 1e-6), (8, 1e-9), (100, 1e-3)]
)
def test_the_noise_gives_the_guarantee_by_the_exact_formula_and_wastes_little(epsilon, delta):
    def chance(deviation):  # Balle & Wang (2018), theorem 8
        tail = np.exp(epsilon + norm.logcdf(-1 / (2 * deviation) - epsilon * deviation))
        return norm.cdf(1 / (2 * deviation) - epsilon * deviation) - tail

    deviation = Curator(RECORDS, Guarantee(epsilon, delta)).deviation(1)
    assert chance(deviation) <= delta < chance(0.85 * deviation)


def test_the_noise_has_the_stated_deviation_and_never_repeats():
    first, second = (Curator(RECORDS, Guarantee(1)).ask(by_tile(0.25, bins=5000)) for _ in range(2))
    assert first.deviation == pytest.approx(2 / np.sqrt(2 * first.rho), rel=1e-3)
    assert first.values.std() == pytest.approx(first.deviation, rel=0.07)  # 7 standard errors
    assert abs(np.corrcoef(first.values[0], second.values[0])[0, 1]) < 0.1


def test_nothing_is_answered_beyond_the_budget():
    curator = Curator(RECORDS, Guarantee(1))
    for share in (0.1, 0.2, 0.3, 0.4):
        curator.ask(by_tile(share))
    assert sum(answer.rho for answer in curator.answers) == pytest.approx(curator.rho)
    with pytest.raises(OpenDPException, match="exhausted"):
        curator.ask(by_tile(0.001))
    assert len(curator.answers) == 4


@pytest.mark.parametrize("given", [(0,), (-1,), (np.nan,), (np.inf,), (1, 0), (1, 0.5)])
def test_a_guarantee_that_means_nothing_is_refused(given):
    with pytest.raises(InputError, match="should be from"):
        Guarantee(*given)
