"""The law of relevance, for a map with no records: density ∝ w^(−exponent)·exp(−w/cutoff) on w ≥ 1."""

from typing import NamedTuple, Self

import numpy as np

UNVISITED_RELEVANCE = 0.1  # of a tile with no record


class PowerLaw(NamedTuple):
    """The defaults are the STS-EPR paper's fit to New York."""

    exponent: float = 1.25
    cutoff: float = 104.0

    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """A fine grid of log w, and the mass below each point."""
        log_w = np.linspace(0, np.log1p(60 * self.cutoff), 4096)
        density = np.exp((1 - self.exponent) * log_w - np.expm1(log_w) / self.cutoff)
        return log_w, np.append(0, np.cumsum((density[1:] + density[:-1]) / 2)) * log_w[1]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        log_w, mass = self._table()
        return np.exp(np.interp(rng.random(count) * mass[-1], mass, log_w))

    @classmethod
    def fit(cls, relevance: np.ndarray) -> Self:
        """By maximum likelihood, on the tiles with relevance 1 or more.

        Whole numbers are counts, and a count of n stands for a relevance from n to n + 1.
        """
        from scipy.optimize import minimize  # slow to import, and seldom needed

        values, times = np.unique(relevance[relevance >= 1], return_counts=True)
        width = 1.0 if (values % 1 == 0).all() else 1e-3 * values

        def surprise(guess: np.ndarray) -> float:
            log_w, mass = cls(guess[0], np.exp(guess[1]))._table()
            low, high = (np.interp(np.log(edge), log_w, mass) for edge in (values, values + width))
            return -float(times @ np.log(np.maximum((high - low) / mass[-1], 1e-300)))

        start = [cls().exponent, np.log(values.max() + 1)]
        best = minimize(surprise, start, method="Nelder-Mead", bounds=[(0, 5), (-2, 25)]).x
        return cls(float(best[0]), float(np.exp(best[1])))
