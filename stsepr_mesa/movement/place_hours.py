"""Places have hours: each area of the map draws more people in some parts of the week than in others."""

from typing import Any

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.groups import pair_numbers
from stsepr_mesa.evidence.sums import OnTiles, Scope, Sums
from stsepr_mesa.schedulers.usual_times import is_weekend
from stsepr_mesa.space.partition import halves
from stsepr_mesa.space.sphere import unit_vectors

# Morning, midday, afternoon, evening and night; on weekdays, and then at weekends.
_PART_OF_DAY = (np.digitize(np.arange(24), [5, 11, 15, 18, 22]) - 1) % 5
PARTS = 10
WORKING_DAY = np.arange(PARTS) < 3  # a weekday until its evening
_FEWEST_VISITORS, _MOST_AREAS = 20, 512
_PRIOR_VISITORS = 3  # who have the hours of the larger area around
_WEAKEST, _STRONGEST = 0.05, 3  # exploring takes as many times longer as the strongest factor


@jitable
def part_of_week(time: Any) -> Any:
    """Of seconds on the wall clock since a Monday; also for an array of them."""
    return _PART_OF_DAY[time % DAY // HOUR] + PARTS // 2 * is_weekend(time)


def visitors_by_part(records: Stays, scope: Scope) -> OnTiles:
    """Each visitor of a tile, shared among the parts of the week in which they were there."""
    place = pair_numbers(records.person, records.tile)
    part, share = part_of_week(records.seconds), 1 / np.bincount(place)[place]
    return OnTiles(records.person, records.tile, scope.most_records, hour=part, amount=share)


def estimate(sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's area, and by area its share of each part over the whole map's; empty for a single area."""
    visitors, scope = sums(visitors_by_part)[:, :PARTS], sums.scope
    points, overall = unit_vectors(scope.tiles.lat, scope.tiles.lng), _shares(visitors.sum(axis=0))
    fewest = max(_FEWEST_VISITORS, 4 * scope.min_people, visitors.sum() / _MOST_AREAS)
    shares: list[np.ndarray] = []
    area, uncut = np.zeros(len(points), np.int64), [(np.arange(len(points)), overall)]
    while uncut:
        tiles, around = uncut.pop()
        own = _shares(visitors[tiles].sum(axis=0) + _PRIOR_VISITORS * around)
        sides = [tiles[half] for half in halves(points[tiles], visitors[tiles].sum(axis=1))]
        if min(visitors[half].sum() for half in sides) >= fewest:
            uncut += [(half, own) for half in sides]
        else:
            area[tiles] = len(shares)
            shares.append(own)
    return (area, _bounded(np.array(shares) / overall)) if shares[1:] else (area[:0], area[:0])


def corrected(
    hours: np.ndarray, wanted: np.ndarray, area: np.ndarray, trial: Stays, scope: Scope
) -> np.ndarray:
    """Only explorers go by a place's hours, so those must make up for all other visits."""
    rows = visitors_by_part(trial, scope)
    made = np.bincount(area[rows.tile] * PARTS + rows.hour, rows.amount, wanted.size).reshape(wanted.shape)
    expected = made.sum(axis=1, keepdims=True) * _shares(wanted * _shares(made.sum(axis=0)))
    return _bounded(hours * np.sqrt((expected + 2) / (made + 2)))


def _shares(counts: np.ndarray) -> np.ndarray:
    return (counts + 1e-3) / (counts + 1e-3).sum(axis=-1, keepdims=True)


def _bounded(hours: np.ndarray) -> np.ndarray:
    return np.clip(hours, _WEAKEST, _STRONGEST)
