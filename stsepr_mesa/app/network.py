"""A drawing of the friendship network."""

from itertools import islice
from typing import Any

import networkx as nx

from stsepr_mesa.model import MobilityModel

MAX_DRAWN = 200  # more make a hairball


def network_drawing(model: MobilityModel, centre: str | None) -> dict[str, Any]:
    """Everyone, or else those fewest friendships from `centre`, who is the best connected by default."""
    graph = model.network.G
    if len(graph) <= MAX_DRAWN:
        uids, centre = list(graph), None
    else:
        centre = centre if centre in graph else max(graph, key=graph.degree)
        uids = [centre, *(uid for _, uid in islice(nx.bfs_edges(graph, centre), MAX_DRAWN - 1))]
    number = {uid: index for index, uid in enumerate(uids)}
    drawn = nx.empty_graph(len(uids))
    drawn.add_edges_from((number[a], number[b]) for a in uids for b in graph[a] if b in number)
    # Springs would fling the friendless far out and shrink the rest, so they stand in a ring.
    loners = list(nx.isolates(drawn))
    linked = drawn.subgraph(node for node in drawn if drawn.degree[node]).copy()
    positions = nx.spring_layout(linked, iterations=120, seed=0, scale=0.75 if loners else 1)
    positions |= nx.circular_layout(loners)
    return {
        "centre": centre,
        "uids": uids,
        "people": model.ids.get_indexer(uids).tolist(),
        "positions": [positions[node].round(3).tolist() for node in drawn],
        "edges": list(drawn.edges),
    }
