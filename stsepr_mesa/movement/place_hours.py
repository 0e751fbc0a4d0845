"""Places have hours: each tile draws more people at some times of the week than at others.

The logarithm of a tile's factor is a sum of a few waves, so its visitors say what they can of all its hours
at once. A table of separate hours would learn their noise.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.groups import pair_numbers
from stsepr_mesa.evidence.sums import OnTiles, Scope, Sums
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.smoothing import local_means, nearest_tiles

_TURNS = 2 * np.pi * (np.arange(24) + 0.5) / 24
_DAILY = np.column_stack([wave(order * _TURNS) for order in (1, 2) for wave in (np.cos, np.sin)])
# By `kind_of_hour`: a constant, which keeps the tile's total; the weekend; and waves of 24 and of 12 hours.
WAVES = np.column_stack([np.ones(48), np.arange(48) >= 24, np.tile(_DAILY, (2, 1))])
_NEIGHBOURS = 64
_PRIOR_VISITORS = 20  # who have the hours of the larger area around
_PRIOR_SIMULATED = 150  # the same in a trial, whose noise would else add up from round to round
_GAIN, _LARGEST = 0.7, 4
_WEAKEST, _STRONGEST = 0.01, 5  # exploring takes as many times longer as the strongest factor


def factors(hours: np.ndarray) -> np.ndarray:
    """What multiplies relevance, by `kind_of_hour` and tile, from each tile's weights of the `WAVES`."""
    return np.exp(np.clip(WAVES @ hours.T, np.log(_WEAKEST), np.log(_STRONGEST)))


def visitors_by_time(records: Stays, scope: Scope) -> list[OnTiles]:
    """Each visitor of a tile, shared among the hours at which they were there; and among the kinds of day."""
    place = pair_numbers(records.person, records.tile)
    share = 1 / np.bincount(place)[place]
    return [
        OnTiles(records.person, records.tile, scope.most_records, hour=column, amount=share)
        for column in (records.hour, 1 * (records.weekday >= 5))
    ]


def _excess(by_hour: np.ndarray, by_day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's visitors; and their sums of the waves, beyond what as many have on the whole map."""
    visitors, waves = by_hour.sum(axis=1), np.column_stack([by_day[:, 1], by_hour @ _DAILY])
    return visitors, waves - np.outer(visitors, waves.sum(axis=0) / max(visitors.sum(), 1e-9))


class Target(NamedTuple):
    """The hours of the real visitors, which those of a trial must come to share."""

    nearest: np.ndarray
    rhythm: np.ndarray  # the whole map's shares, by `kind_of_hour`
    waves: np.ndarray  # by tile, their mean over its visitors less that over all

    @classmethod
    def of(cls, sums: Sums) -> Self:
        """A tile with few visitors leans on those around it."""
        by_hour, by_day = sums(visitors_by_time)
        nearest = nearest_tiles(sums.scope.tiles, len(by_hour), _NEIGHBOURS)
        rhythm = np.outer(by_day.sum(axis=0)[:2] + 1, by_hour.sum(axis=0) + 1).ravel()
        waves = local_means(*_excess(by_hour, by_day), nearest, _PRIOR_VISITORS)
        return cls(nearest, rhythm / rhythm.sum(), waves)

    def first_guess(self) -> np.ndarray:
        """Each tile's weights of the `WAVES`, were nothing but its hours to decide when people come."""
        return self._stepped(np.zeros(self.waves.shape), self.waves)

    def corrected(self, hours: np.ndarray, trial: Stays, scope: Scope) -> np.ndarray:
        """Only explorers go by a place's hours, so those must make up for all other visits."""
        shown = PooledMap.of_public(scope.tiles)
        visitors, made = _excess(*(tally.total(shown) for tally in visitors_by_time(trial, scope)))
        lacking = local_means(visitors, visitors[:, None] * self.waves - made, self.nearest, _PRIOR_SIMULATED)
        return self._stepped(hours[:, 1:], _GAIN * lacking)

    def _stepped(self, weights: np.ndarray, lacking: np.ndarray) -> np.ndarray:
        """A step of Newton's method towards higher means of the waves, and the constant that goes with it."""
        spread = np.cov(WAVES[:, 1:].T, aweights=self.rhythm, bias=True) + 0.02 * np.eye(lacking.shape[1])
        weights = np.clip(weights + np.linalg.solve(spread, lacking.T).T, -_LARGEST, _LARGEST)
        return np.column_stack([-logsumexp(weights @ WAVES[:, 1:].T, 1, self.rhythm), weights])
