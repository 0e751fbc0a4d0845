"""Undirected friendship graphs as arrays of edges between people's numbers."""

import numpy as np
import pandas as pd


def pair_keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One number for each pair, the same in either order. Sorting them sorts the pairs."""
    return np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)


def pair_ends(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the higher person of each of some `pair_keys`."""
    return pairs >> 32, pairs & 0xFFFFFFFF


def simple_edges(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sorted rows (low, high), with no self-loop and no edge twice."""
    keys = np.sort(pair_keys(a, b)[a != b])
    return np.stack(pair_ends(keys[np.diff(keys, prepend=-1) != 0]), axis=1, dtype=np.int32, casting="unsafe")


def numbered_edges(friends: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    """Friendships between ids as edges between their places in `ids`."""
    return simple_edges(ids.get_indexer(friends["source"]), ids.get_indexer(friends["target"]))


def named_edges(edges: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    """The converse of `numbered_edges`."""
    return pd.DataFrame({"source": ids[edges[:, 0]], "target": ids[edges[:, 1]]})


def degrees(edges: np.ndarray, people: int) -> np.ndarray:
    """How many friends each person has."""
    return np.bincount(edges.ravel(), minlength=people)


def contacts(edges: np.ndarray) -> np.ndarray:
    """Person 0's contacts in order, then person 1's, and so on."""
    low, high = edges.T.astype(np.int64)
    return np.sort(np.concatenate([low << 32 | high, high << 32 | low])) & 0xFFFFFFFF
