"""Mobility similarity: the cosine of two people's location vectors (eq. 11 of the STS-EPR paper)."""

import numpy as np
import pandas as pd

from stsepr_mesa.metrics.loops import cosines
from stsepr_mesa.metrics.measures import Table
from stsepr_mesa.metrics.tracks import Tracks, as_tracks

RANDOM_PAIRS = 20_000


def _pair_keys(a: np.ndarray, b: np.ndarray, people: int) -> np.ndarray:
    """One number for each distinct unordered pair of two different people with records."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.sort(pd.unique((low * people + high)[(low >= 0) & (low != high)]))


def random_pairs(people: int, seed: int = 0) -> np.ndarray:
    """Up to `RANDOM_PAIRS` distinct pairs, each as low × people + high."""
    a, b = np.random.default_rng(seed).integers(people, size=(2, RANDOM_PAIRS if people else 0))
    return _pair_keys(a, b, people)


def _friendships(tracks: Tracks, friends: pd.DataFrame) -> np.ndarray:
    a, b = (tracks.ids.get_indexer(friends[end].astype(str)) for end in ("source", "target"))
    return _pair_keys(a, b, len(tracks.ids))


def _cosines(tracks: Tracks, keys: np.ndarray, name: str) -> pd.Series:
    a, b = np.divmod(keys, len(tracks.ids))
    codes, locations = tracks.locations
    similarity = cosines(tracks.starts[:-1], tracks.starts[1:], codes, len(locations), a, b)
    index = pd.MultiIndex(levels=[tracks.ids] * 2, codes=[a, b], names=["source", "target"])
    return pd.Series(similarity, index, name=name)


def mobility_similarity(table: Table, friends: pd.DataFrame) -> pd.Series:
    """The similarity of each pair of friends who both have records. A friendship counts once."""
    tracks = as_tracks(table)
    return _cosines(tracks, _friendships(tracks, friends), "mobility_similarity")


def random_pair_similarity(table: Table, friends: pd.DataFrame, *, seed: int = 0) -> pd.Series:
    """The similarity of up to `RANDOM_PAIRS` random pairs of people who are not friends."""
    tracks = as_tracks(table)
    drawn = random_pairs(len(tracks.ids), seed)
    strangers = np.setdiff1d(drawn, _friendships(tracks, friends), assume_unique=True)
    return _cosines(tracks, strangers, "random_pair_similarity")
