"""Models that are a product of tables, fitted by penalised likelihood one table at a time."""

from typing import NamedTuple

import numpy as np

_ROUNDS = 25
CONVINCING = 8  # expected events, of which none came: then there are none


class Factor(NamedTuple):
    """One table of the product."""

    cell: np.ndarray  # each row's cell of the table
    size: int
    prior: float  # events that pull each cell towards 1
    may_be_zero: np.ndarray | bool = False


def fit_rates(events: np.ndarray, exposure: np.ndarray, factors: list[Factor]) -> list[np.ndarray]:
    """Tables whose product is each row's rate, when `exposure` is its expected events at rate 1."""
    return [table[:, 0] for table in _fit(events[:, None], exposure[:, None], factors, shares=False)]


def fit_odds(outcomes: np.ndarray, base: np.ndarray, factors: list[Factor]) -> list[np.ndarray]:
    """Tables whose product with `base` gives the odds of each row's outcomes, which are counts."""
    return _fit(outcomes, base * outcomes.sum(axis=1, keepdims=True), factors, shares=True)


def _fit(events: np.ndarray, base: np.ndarray, factors: list[Factor], shares: bool) -> list[np.ndarray]:
    def totals(factor: Factor, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(factor.cell, column, factor.size) for column in rows])

    events, expected = np.ascontiguousarray(events.T, float), np.array(base.T, float, order="C")
    trials = events.sum(axis=0)
    seen = [totals(factor, events) for factor in factors]
    tables = [
        1.0
        - ((count == 0) & (totals(factor, expected) >= CONVINCING) & np.reshape(factor.may_be_zero, (-1, 1)))
        for factor, count in zip(factors, seen, strict=True)
    ]
    for factor, table in zip(factors, tables, strict=True):
        expected *= table.T.take(factor.cell, axis=1)
    for _ in range(_ROUNDS):
        for factor, table, count in zip(factors, tables, seen, strict=True):
            if shares:
                expected *= trials / expected.sum(axis=0)
            step = (count + factor.prior) / (
                totals(factor, expected) + factor.prior * np.where(table, table, 1)
            )
            table *= step
            expected *= step.T.take(factor.cell, axis=1)
    return tables
