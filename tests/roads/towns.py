"""Small road networks on the equator, where km are differences of coordinates."""

import geopandas as gpd
import networkx as nx
import numpy as np

from stsepr_mesa.space.places import Places
from tests.helpers import KM


def town(nodes, roads, kind=nx.MultiDiGraph):
    """Nodes as {id: (km east, km north)}, and roads as (from, to, tags)."""
    graph = kind(crs="epsg:4326")
    graph.add_nodes_from((node, {"x": 10 + x * KM, "y": y * KM}) for node, (x, y) in nodes.items())
    graph.add_edges_from(roads)
    return graph


def bypass():
    """From 1 to 2: 4 km of lane in 720 s, or 5 km of one-way bypass through 3 in 180 s."""
    lane, fast = {"maxspeed": "20", "name": "Lane"}, {"maxspeed": "100", "name": "Bypass"}
    return town({1: (0, 0), 2: (4, 0), 3: (2, 1.5)}, [(1, 2, lane), (2, 1, lane), (1, 3, fast), (3, 2, fast)])


def degrees(*km):
    x, y = np.array(km, float).T
    return y * KM, 10 + x * KM


def tiles_at(*km):
    lat, lng = degrees(*km)
    return Places(gpd.GeoSeries.from_xy(lng, lat, crs=4326))
