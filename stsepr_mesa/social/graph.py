"""Undirected friendship graphs as arrays of edges between people's numbers."""

import numpy as np
import pandas as pd

# Without data, degrees are lognormal and heavy-tailed, with the mean of the paper's New York graph.
DEFAULT_MEAN_DEGREE = 3.5
_DEFAULT_SIGMA = 1.0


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


def draw_degrees(people: int, degree_counts: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """`degree_counts[k]` real people have k friends."""
    if degree_counts is None:
        # One friend each, and a lognormal number more.
        mu = np.log(DEFAULT_MEAN_DEGREE - 1) - _DEFAULT_SIGMA**2 / 2
        wanted = 1 + np.rint(rng.lognormal(mu, _DEFAULT_SIGMA, people)).astype(np.int64)
    else:
        wanted = rng.choice(len(degree_counts), people, p=degree_counts / degree_counts.sum())
    return np.minimum(wanted, people - 1)


def random_edges(people: int, degree_counts: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A configuration model: people draw degrees, and the loose ends are paired at random."""
    ends = np.repeat(np.arange(people, dtype=np.int32), draw_degrees(people, degree_counts, rng))
    rng.shuffle(ends)
    half = len(ends) // 2
    return simple_edges(ends[:half], ends[half : 2 * half])
