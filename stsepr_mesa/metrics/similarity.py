"""Mobility similarity: the cosine of two people's location vectors (eq. 11 of the STS-EPR paper)."""

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.loops import cosines
from stsepr_mesa.metrics.tracks import as_stays

RANDOM_PAIRS = 20_000


def _pair_keys(a: np.ndarray, b: np.ndarray, people: int) -> np.ndarray:
    """One number for each distinct unordered pair of two different people with records."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.sort(pd.unique((low * people + high)[(low >= 0) & (low != high)]))


def random_pairs(people: int, seed: int = 0) -> np.ndarray:
    """Up to `RANDOM_PAIRS` distinct pairs, each as low × people + high."""
    a, b = np.random.default_rng(seed).integers(people, size=(2, RANDOM_PAIRS if people else 0))
    return _pair_keys(a, b, people)


def _friendships(stays: Stays, friends: pd.DataFrame) -> np.ndarray:
    a, b = (stays.people.get_indexer(friends[end].astype(str)) for end in ("source", "target"))
    return _pair_keys(a, b, len(stays.people))


def friend_pairs(stays: Stays, friends: pd.DataFrame) -> np.ndarray:
    """A row of two positions in `stays.people` for each friendship among them."""
    return np.column_stack(np.divmod(_friendships(stays, friends), len(stays.people)))


def _cosines(stays: Stays, keys: np.ndarray, name: str) -> pd.Series:
    a, b = np.divmod(keys, len(stays.people))
    similarity = cosines(stays.bounds[:-1], stays.bounds[1:], stays.tile, stays.tile.max(initial=0) + 1, a, b)
    index = pd.MultiIndex(levels=[stays.people] * 2, codes=[a, b], names=["source", "target"])
    return pd.Series(similarity, index, name=name)


def mobility_similarity(table: pd.DataFrame | Stays, friends: pd.DataFrame) -> pd.Series:
    """The similarity of each pair of friends who both have records. A friendship counts once."""
    stays = as_stays(table)
    return _cosines(stays, _friendships(stays, friends), "mobility_similarity")


def random_pair_similarity(table: pd.DataFrame | Stays, friends: pd.DataFrame, *, seed: int = 0) -> pd.Series:
    """The similarity of up to `RANDOM_PAIRS` random pairs of people who are not friends."""
    stays = as_stays(table)
    drawn = random_pairs(len(stays.people), seed)
    strangers = np.setdiff1d(drawn, _friendships(stays, friends), assume_unique=True)
    return _cosines(stays, strangers, "random_pair_similarity")
