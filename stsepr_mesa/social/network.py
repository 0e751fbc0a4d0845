"""The social network as Mesa sees it. Mesa 4 drops `NetworkGrid`, so only this file names it."""

from collections import UserDict
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from mesa.space import NetworkGrid


class _Tie(UserDict[str, Any]):
    """An edge's attributes. Its weight is read from the run when asked for, so it is never stale."""

    similarity: Callable[[], float] | None = None

    def __getitem__(self, key: str) -> Any:
        return self.similarity() if key == "weight" and self.similarity else self.data[key]


class _Friendships(nx.Graph):
    edge_attr_dict_factory = _Tie


class SocialNetwork(NetworkGrid):
    """A node for each person's id. An edge's `weight` is the mobility similarity of its ends."""

    def __init__(self, ids: pd.Index, similarity: Callable[[int, int], float]) -> None:
        graph, self._names, self._similarity = _Friendships(), ids.tolist(), similarity
        self._pairs = np.empty(0, np.int64)
        graph.add_nodes_from(self._names)
        super().__init__(graph)

    def follow(self, edges: np.ndarray, kinds: pd.Categorical | None) -> None:
        """Add and remove edges so that these are left."""
        names, pairs = self._names, edges[:, 0].astype(np.int64) << 32 | edges[:, 1]
        gone = np.setdiff1d(self._pairs, pairs).tolist()
        self.G.remove_edges_from((names[pair >> 32], names[pair & 0xFFFFFFFF]) for pair in gone)
        for a, b in edges[~np.isin(pairs, self._pairs)].tolist():
            self.G.add_edge(names[a], names[b], weight=None)
            self.G[names[a]][names[b]].similarity = partial(self._similarity, a, b)
        if kinds is not None:  # a tie that faded may have formed again as another kind
            for (a, b), kind in zip(edges.tolist(), kinds.tolist(), strict=True):
                self.G[names[a]][names[b]]["kind"] = kind
        self._pairs = pairs
