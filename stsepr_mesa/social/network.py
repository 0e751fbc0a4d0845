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

    def __init__(self, ids: pd.Index, edges: np.ndarray, similarity: Callable[[int, int], float]) -> None:
        graph, names = _Friendships(), ids.tolist()
        graph.add_nodes_from(names)
        for a, b in edges.tolist():
            graph.add_edge(names[a], names[b], weight=None)
            graph[names[a]][names[b]].similarity = partial(similarity, a, b)
        super().__init__(graph)
