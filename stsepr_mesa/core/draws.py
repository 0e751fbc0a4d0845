"""Random numbers as pure functions of the seed, the person, the time of the move and the use.

No draw depends on the draws before it, so the order of people, the engine and the number of threads
cannot change a result. The mixing function is SplitMix64's (Steele, Lea & Flood, OOPSLA 2014).
"""

import zlib
from enum import IntEnum
from typing import Any

import numpy as np

from stsepr_mesa.core.jit import either, jitable, kernel

Key = Any  # an unsigned 64-bit integer, or an array of them


class Stream(IntEnum):
    """The independent uses of one seed."""

    MOVES = 0
    DIARIES = 1
    HOMES = 2
    WORKPLACES = 3
    FRIENDSHIPS = 4
    RELEVANCE = 5
    THIRD_PLACES = 6
    HABITS = 7
    TIE_KINDS = 8
    MEETINGS = 9
    HOUSEHOLDS = 10
    BEDS = 11
    ROUTINES = 12


@jitable
def branch(key: Key, index: int | np.ndarray) -> Key:
    """The key's `index`-th child."""
    z = key + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@jitable
def uniform(key: Key, index: int) -> float:
    """The key's `index`-th draw from [0, 1)."""
    return np.int64(branch(key, index) >> np.uint64(11)) * 2.0**-53


@jitable
def exponential(key: Key, index: int) -> float:
    """The same draw, from the exponential law of mean 1."""
    return -np.log(1.0 - uniform(key, index))


@jitable
def search(cumulative: np.ndarray, first: int, stop: int, value: float) -> int:
    """The first index in [first, stop) whose cumulative weight exceeds `value`, else the last."""
    count = stop - first
    while count > 1:  # with no branch on the value, which a processor could not predict
        half = count >> 1
        first = either(cumulative[np.uint64(first + half - 1)] <= value, first + half, first)
        count -= half
    return first


def rank_table(count: int, exponent: float) -> np.ndarray:
    """Cumulative weights k^−exponent of the ranks from 1 to `count`."""
    return np.cumsum(np.arange(1.0, count + 1) ** -float(exponent))


@jitable
def draw_rank(cumulative: np.ndarray, candidates: int, key: Key) -> int:
    """A rank from 1 to `candidates`, by a `rank_table`."""
    return 1 + search(cumulative, 0, candidates, uniform(key, 0) * cumulative[candidates - 1])


@kernel
def _fill_uniforms(keys: np.ndarray, index: int, draws: np.ndarray) -> None:
    for person in range(len(keys)):
        draws[person] = uniform(keys[person], index)


def person_keys(seed: int, stream: Stream | str, people: Any) -> np.ndarray:
    """A key for each of so many people, or of those with these numbers. Any name is a stream too."""
    use = zlib.crc32(stream.encode()) if isinstance(stream, str) else stream
    root = np.random.SeedSequence([seed, use]).generate_state(1, np.uint64)
    return branch(root, np.asarray(people, np.int64) if np.ndim(people) else np.arange(people))


def uniforms(keys: np.ndarray, index: int = 0) -> np.ndarray:
    """Each key's `index`-th draw from [0, 1)."""
    draws = np.empty(len(keys))
    _fill_uniforms(keys, index, draws)
    return draws


def weighted_choice(weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each uniform draw, an index with probability proportional to its weight."""
    cumulative = np.cumsum(weights, dtype=float)
    return np.searchsorted(cumulative / cumulative[-1], draws, side="right")


def choice_by_row(shares: np.ndarray, row: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each person, a column drawn from their row of shares."""
    cumulative = (
        np.cumsum(shares, axis=1) / shares.sum(axis=1, keepdims=True) + np.arange(len(shares))[:, None]
    )
    return np.minimum(
        np.searchsorted(cumulative.ravel(), row + draws, "right") - row * shares.shape[1], shares.shape[1] - 1
    )


def generator(seed: int, stream: Stream) -> np.random.Generator:
    """For what is drawn once for the whole population."""
    return np.random.default_rng([seed, stream])
