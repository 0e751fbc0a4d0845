"""The only holder of the records. OpenDP draws its noise, and refuses any query beyond the budget."""

import math
from functools import cache
from typing import Any

import numpy as np

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.publish.guarantee import Guarantee
from stsepr_mesa.publish.queries import UNIT, Answer, Query

try:
    import opendp.prelude as dp
except ImportError:
    raise InputError('Publishing needs OpenDP. In a clone, run: pip install ".[privacy]"') from None

# The second lets us state the bound of our own sums. `tests/publish` holds them to it.
dp.enable_features("contrib", "honest-but-curious")
_RECORDS = dp.user_domain("Stays", lambda value: isinstance(value, Stays)), dp.symmetric_distance()
_TABLE = dp.vector_domain(dp.atom_domain(T="i64")), dp.l2_distance(T="f64")
_SENSITIVITY = UNIT + 1.0  # with a step to spare for the rounding of a person's length
_SPARE = 1e-9  # of the budget, so that shares which add up to 1 are not refused for a rounding error


def _limited_to(rho: float) -> Any:
    """Any queries, each chosen after the last, that together are rho-zCDP for one person."""
    odometer = dp.c.make_fully_adaptive_composition(*_RECORDS, dp.zero_concentrated_divergence())
    return dp.c.make_privacy_filter(odometer, 1, rho)


@cache
def _greatest_rho(guarantee: Guarantee) -> float:
    def suffices(rho: float) -> bool:
        measurement = dp.c.make_fix_delta(dp.c.make_zCDP_to_approxDP(_limited_to(rho)), guarantee.delta)
        return measurement.map(1)[0] <= guarantee.epsilon

    return dp.binary_search(suffices, (1e-12, float(guarantee.epsilon)))


class Curator:
    """A `Budget` over real records, in which a person is the unit of privacy."""

    def __init__(self, records: Stays, guarantee: Guarantee) -> None:
        self.guarantee, self.rho = guarantee, _greatest_rho(guarantee)
        self.answers: list[Answer] = []
        self._queryable = _limited_to(self.rho)(records)

    def deviation(self, share: float) -> float:
        """Of the noise that this share buys, for a bound of 1."""
        return _SENSITIVITY / UNIT / math.sqrt(2 * self.rho * share * (1 - _SPARE))

    def ask(self, query: Query) -> Answer:
        """The query's table with discrete Gaussian noise."""
        summed = dp.t.make_user_transformation(
            *_RECORDS, *_TABLE, query.steps, lambda people: people * _SENSITIVITY
        )
        deviation = self.deviation(query.share)
        noisy = summed >> dp.m.then_gaussian(deviation * UNIT)
        values = np.reshape(self._queryable(noisy), query.shape) * (query.bound / UNIT)
        self.answers.append(Answer(query, values, deviation * query.bound, noisy.map(1)))
        return self.answers[-1]
