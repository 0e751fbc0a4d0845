"""Company: friends in one place at one time."""

import numpy as np

from stsepr_mesa.core.jit import allocating_kernel, kernel, prefetch
from stsepr_mesa.metrics.kinds import Social, Trails
from stsepr_mesa.metrics.loops import in_threads
from stsepr_mesa.metrics.scores import jensen_shannon

_MINUTES, _MOST = 60, 3
_CLOSE_FACTOR = 1.5
_NEVER = -(2**40)
_AHEAD = 4  # pairs


def friends_present(
    bounds: np.ndarray, tile: np.ndarray, minute: np.ndarray, tiles: int, pairs: np.ndarray
) -> np.ndarray:
    """For each record of some `Trails`, how many friends were there too, up to three."""
    trails, present = Trails(bounds, tile, minute), np.zeros(len(tile), np.uint8)

    pairs = pairs[_may_meet(trails, pairs)]

    def count(first: int, stop: int) -> None:
        _count_friends(trails, pairs, np.full(tiles, _NEVER), present, first, stop)

    in_threads(count, len(bounds) - 1, len(tile))
    return present


@allocating_kernel
def _may_meet(trails: Trails, pairs: np.ndarray) -> np.ndarray:
    """Over a few days most friends share no tile, which 64 bits for each person's tiles can mostly tell."""
    bounds, tile, _ = trails
    bits, possible = np.zeros(len(bounds) - 1, np.int64), np.zeros(len(pairs), np.bool_)
    for person in range(len(bits)):
        for row in range(bounds[person], bounds[person + 1]):
            bits[person] |= 1 << (tile[row] & 63)
    for pair in range(len(pairs)):
        possible[pair] = bits[pairs[pair, 0]] & bits[pairs[pair, 1]] != 0
    return possible


@kernel
def _count_friends(
    trails: Trails, pairs: np.ndarray, seen: np.ndarray, present: np.ndarray, first: int, stop: int
) -> None:
    """One sweep through both friends' records, which notes when the other was last `seen` on each tile."""
    bounds, tile, minute = trails
    for pair in range(len(pairs)):
        for end in range(2):  # the friends of someone lie anywhere in memory
            prefetch(bounds, pairs[min(pair + 2 * _AHEAD, len(pairs) - 1), end], 0)
            soon = bounds[pairs[min(pair + _AHEAD, len(pairs) - 1), end]]
            prefetch(tile, soon, 0)
            prefetch(minute, soon, 0)
        for end in range(2):
            person, friend = pairs[pair, end], pairs[pair, 1 - end]
            if not first <= person < stop:
                continue
            theirs = bounds[friend]
            for row in range(bounds[person], bounds[person + 1]):
                while theirs < bounds[friend + 1] and minute[theirs] <= minute[row] + _MINUTES:
                    seen[tile[theirs]] = minute[theirs]
                    theirs += 1
                if seen[tile[row]] >= minute[row] - _MINUTES and present[row] < _MOST:
                    present[row] += 1
            for row in range(bounds[friend], theirs):
                seen[tile[row]] = _NEVER


class Company(Social):
    """Company is rare, so it is judged by its ratio to the real share, and not by a fixed divergence."""

    name, title, unit = "company", "Company", "friends present"
    meaning = "How many of a person's friends have a record on the same tile within an hour of theirs."
    counted, bin_name, drawn = "records", "{label} friends", slice(1, None)
    edges, labels = (0.5, 1.5, 2.5), ("0", "1", "2", "3+")
    reach_minutes = _MINUTES
    noise_factor = 6  # both friends record a meeting, so halves differ half as much as strangers would

    def of_records(self, trails: Trails, pairs: np.ndarray) -> np.ndarray:
        """The friends present at each record."""
        return friends_present(*trails, int(trails.tile.max(initial=0)) + 1, pairs)

    def without_pattern(self, real: np.ndarray) -> float:
        """From people who are always alone."""
        return _divergence_of_less(real, np.inf)

    def close_bits(self, real: np.ndarray) -> float:
        """Two thirds of the real company."""
        return _divergence_of_less(real, _CLOSE_FACTOR)

    def contrast(self, real: np.ndarray, synthetic: np.ndarray) -> str:
        """The share with any friend."""
        ours, theirs = (100 * side[1:].sum() / side.sum() for side in (synthetic, real))
        return f"{ours:.2f}% of the records have a friend present, against {theirs:.2f}%"


def _divergence_of_less(real: np.ndarray, factor: float) -> float:
    less = real[1:] / factor
    return jensen_shannon(real, [real.sum() - less.sum(), *less])
