"""One measure of the real days as it may be stored, and the score of another table against it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from stsepr_mesa.core.checks import require
from stsepr_mesa.metrics.noise import HALVINGS
from stsepr_mesa.metrics.scores import jensen_shannon

_DECIMALS = 6


def row_shares(table: np.ndarray) -> np.ndarray:
    """Each row divided by its total. An empty row stays empty."""
    totals = table.sum(axis=-1, keepdims=True)
    return np.divide(table, totals, out=np.zeros(table.shape), where=totals > 0)


def _evened(table: np.ndarray, rare: np.ndarray) -> np.ndarray:
    return np.where(rare, row_shares(rare) * (table * rare).sum(axis=1, keepdims=True), table)


@dataclass(frozen=True, eq=False)
class RealShares:
    """A table in which no number rests on too few households.

    Attributes:
        shares: Each row adds up to 1, or is empty.
        rare: The cells with too few households. Those of a row share their total evenly, or are 0 if even
            together they have too few. The row is scaled afterwards, so subtraction does not find them.
        weights: Each row's share of the whole table.
        noise: What one half of the households scores against the other; None if that is never defined.
    """

    shares: np.ndarray
    rare: np.ndarray
    weights: np.ndarray
    noise: float | None = None

    @classmethod
    def of(cls, tallies: sparse.csr_array, shape: tuple[int, int], min_people: int) -> Self:
        """From a flattened table for each household."""
        household, cell = tallies.nonzero()
        rare = np.bincount(cell, minlength=tallies.shape[1]) < min_people
        in_rare = np.unique((household.astype(np.int64) * shape[0] + cell // shape[1])[rare[cell]])
        enough = np.bincount(in_rare % shape[0], minlength=shape[0]) >= min_people
        table, rare = tallies.sum(axis=0).reshape(shape), rare.reshape(shape)
        shares = row_shares(_evened(table, rare) * (~rare | enough[:, None]))
        weights = row_shares(table.sum(axis=1) * ~rare.all(axis=1))
        real = cls((shares * (weights > 0)[:, None]).round(_DECIMALS), rare, weights.round(_DECIMALS))
        noise = real.between_halves(tallies)
        return replace(real, noise=None if np.isnan(noise) else round(noise, 2 * _DECIMALS))

    def alike(self, table: np.ndarray) -> np.ndarray:
        """Another table's shares, evened out over the same rare cells."""
        return row_shares(_evened(table, self.rare))

    def divergence(self, one: np.ndarray, other: np.ndarray) -> float:
        """The weighted mean Jensen-Shannon divergence of the rows that both tables have, in bits."""
        bits = np.array(list(map(jensen_shannon, self.alike(one), self.alike(other))))
        known = ~np.isnan(bits) & (self.weights > 0)
        return float(np.average(bits[known], weights=self.weights[known])) if known.any() else np.nan

    def between_halves(self, tallies: sparse.csr_array | np.ndarray) -> float:
        """The mean divergence between random halves of some groups, each with a flattened table."""
        rng, groups = np.random.default_rng(0), tallies.shape[0]
        halves = (rng.permutation(groups) < groups // 2 for _ in range(HALVINGS))
        pairs = ((np.stack([half, ~half]) @ tallies).reshape(2, *self.shares.shape) for half in halves)
        defined = [bits for pair in pairs if not np.isnan(bits := self.divergence(*pair))]
        return float(np.mean(defined)) if defined else np.nan

    def to_json(self) -> dict[str, Any]:
        """As plain lists."""
        return {
            "shares": self.shares.tolist(),
            "rare": self.rare.astype(int).tolist(),
            "weights": self.weights.tolist(),
            "noise": self.noise,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], shape: tuple[int, int]) -> Self:
        """From what `to_json` gives. A ValueError says what is wrong with it."""
        shares, weights = np.array(stored["shares"], float), np.array(stored["weights"], float)
        noise = None if stored["noise"] is None else float(stored["noise"])
        real = cls(shares, np.array(stored["rare"], bool), weights, noise)
        require(real, "rare", shape)
        totals = require(real, "shares", shape, high=1).sum(axis=1)
        if not np.allclose(totals, totals > 0, atol=0.01):
            raise ValueError("the shares of its days do not add up to 1")
        if np.isnan(require(real, "weights", shape[:1], high=1)).any() or not 0 <= (noise or 0) <= 1:
            raise ValueError("a weight or a noise floor of its days is not between 0 and 1")
        return real
