"""Undirected friendship graphs as arrays of edges between people's numbers."""

import numpy as np
import pandas as pd


def simple_edges(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sorted rows (low, high), with no self-loop and no edge twice."""
    keys = np.sort((np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b))[a != b])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1, dtype=np.int32, casting="unsafe")


def numbered_edges(friends: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    return simple_edges(ids.get_indexer(friends["source"]), ids.get_indexer(friends["target"]))


def named_edges(edges: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({"source": ids[edges[:, 0]], "target": ids[edges[:, 1]]})


def degrees(edges: np.ndarray, people: int) -> np.ndarray:
    return np.bincount(edges.ravel(), minlength=people)


def contacts(edges: np.ndarray) -> np.ndarray:
    """Person 0's contacts in order, then person 1's, and so on."""
    low, high = edges.T.astype(np.int64)
    return np.sort(np.concatenate([low << 32 | high, high << 32 | low])) & 0xFFFFFFFF
