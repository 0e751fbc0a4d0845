"""The law of relevance, for a map with no records: density ∝ w^(−exponent)·exp(−w/cutoff) on w ≥ 1."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, haversine_km, lat_lng, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

UNVISITED_RELEVANCE = 0.1  # of a tile with no record
_WAVES = 128
_CENTRE_REACH_KM = 50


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
        """Independent values, by inverting the cumulative mass."""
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


def clustered(
    values: np.ndarray,
    tiles: Tessellation,
    clustering: float,
    size: float,
    centre: tuple[float, float] | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """The same values, dealt to the tiles in the order of a score, so that their law stays exactly as it was.

    Of the score's variance, `clustering` comes from position: half from nearness to the centre, and half
    from districts of `size` metres. The rest is each tile's own luck.
    """
    points = unit_vectors(tiles.lat, tiles.lng)
    middle = np.median(points, axis=0)
    lat, lng = centre or lat_lng(middle)
    km = haversine_km(lat, lng, tiles.lat, tiles.lng)
    if centre and km.min() > _CENTRE_REACH_KM:
        raise InputError(
            f"centre = {list(centre)} is {km.min():,.0f} km from the nearest tile. Give the latitude first."
        )
    central = _dealt(ndtri((np.arange(len(km)) + 0.5) / len(km)), -km)
    districts = _smooth_noise((points - middle) * EARTH_RADIUS_KM * 1000 / size, rng)
    luck = rng.standard_normal(len(km))
    return _dealt(values, np.sqrt(clustering / 2) * (central + districts) + np.sqrt(1 - clustering) * luck)


def _dealt(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    dealt = np.empty(len(values))
    dealt[np.argsort(scores, kind="stable")] = np.sort(values)
    return dealt


def _smooth_noise(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sum of random waves, with variance 1 and correlation exp(−d²/2) at distance d."""
    waves = zip(rng.standard_normal((_WAVES, 3)), rng.uniform(0, 2 * np.pi, _WAVES), strict=True)
    return np.sqrt(2 / _WAVES) * sum(np.cos(points @ wave + phase) for wave, phase in waves)


def counted_relevance(visits: np.ndarray) -> np.ndarray:
    """Visits as relevance, with a little for a tile that has none."""
    return np.where(visits > 0, visits, UNVISITED_RELEVANCE)
