"""An OSMnx graph as tables of nodes and directed segments, each segment with a length and a speed."""

import ast
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from xml.etree.ElementTree import ParseError

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import shapely
from shapely.errors import ShapelyError

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data import files
from stsepr_mesa.data.values import as_strings
from stsepr_mesa.space.plane import DEGREES
from stsepr_mesa.space.sphere import haversine_km

FALLBACK_KMH = 30.0  # for a network that states no speed at all
_TAGS = ["name", "highway", "maxspeed", "speed_kph", "length", "geometry"]
_ONE_WAY = re.compile(r"(?i)\b(true|yes|1)\b")


def _osmnx() -> ModuleType:
    try:
        import osmnx
    except ImportError:
        raise InputError('Roads need OSMnx. In a clone of the project: pip install ".[roads]"') from None
    return osmnx


def load_graph(source: str | Path) -> nx.MultiGraph:
    """A GraphML file. OSMnx's own loader insists on the types of its ids, and of tags that we do not use."""
    path = files.existing(source)
    _osmnx()  # the speeds need it, and a city's file takes long to read
    rejections = ParseError, nx.NetworkXError, ShapelyError, AttributeError, KeyError, TypeError
    with files.reading(f"{path}, as GraphML saved by OSMnx,", *rejections):
        graph = nx.read_graphml(path, force_multigraph=True)
        for *_, tags in graph.edges(data=True):
            tags.update({name: _tag(name, tags[name]) for name in _TAGS if name in tags})
    if all(re.fullmatch(r"0|-?[1-9]\d*", node) for node in graph):
        return nx.relabel_nodes(graph, int)
    return graph


def _tag(name: str, value: object) -> object:
    """GraphML holds lines and lists as text."""
    if not isinstance(value, str):
        return value
    if name == "geometry":
        return shapely.from_wkt(value or None)
    if value.startswith("[") and value.endswith("]"):
        with suppress(SyntaxError, ValueError):
            return ast.literal_eval(value)
    return value


def _directed_edges(graph: nx.Graph, name: str) -> Iterator[tuple[Hashable, Hashable, dict]]:
    """In an undirected graph, OSMnx keeps the way that a one-way street runs in `from` and `to`."""
    for u, v, tags in graph.edges(data=True):
        if graph.is_directed():
            yield u, v, tags
        elif not _ONE_WAY.search(str(tags.get("oneway"))):
            yield from ((u, v, tags), (v, u, tags))
        elif (start := str(tags.get("from")).removesuffix(".0")) in (str(u), str(v)):
            yield (u, v, tags) if start == str(u) else (v, u, tags)
        else:
            raise InputError(
                f"{name} is undirected, and does not say which way the one-way street between {u} and {v} "
                "runs. Use the directed graph, as OSMnx first returned it."
            )


def read_nodes(graph: nx.Graph, name: str) -> gpd.GeoSeries:
    """Points in degrees, indexed by node."""
    ids = pd.Index(list(graph), tupleize_cols=False)
    x, y = (_numbers(pd.Series([value for _, value in graph.nodes(data=axis)])) for axis in "xy")
    if (unplaced := ~np.isfinite(x + y)).any():
        raise InputError(f"{name}: node {ids[unplaced.argmax()]} has no coordinates x and y.")
    with files.reading(f"The crs of {name}"):
        nodes = gpd.GeoSeries.from_xy(x, y, index=ids, crs=_crs(graph)).to_crs(DEGREES)
    if not ((nodes.x.abs() <= 180) & (nodes.y.abs() <= 90)).all():
        raise InputError(
            f"{name}: x and y are not degrees, and the graph's `crs` does not say what they are."
        )
    return nodes


def read_segments(graph: nx.Graph, nodes: gpd.GeoSeries, name: str) -> gpd.GeoDataFrame:
    """`start` and `end` number the nodes. `speed_kph` is missing where the graph states none."""
    u, v, tags = zip(*_directed_edges(graph, name), strict=True)
    start, end = (nodes.index.get_indexer(pd.Index(list(ids), tupleize_cols=False)) for ids in (u, v))
    table = pd.DataFrame(list(tags), columns=_TAGS)

    points = nodes.to_numpy()
    with files.reading(f"The geometry of {name}", TypeError):
        lines = gpd.GeoSeries(table["geometry"].astype(object), crs=_crs(graph)).to_crs(DEGREES).to_numpy()
    lines = np.where(shapely.is_missing(lines), shapely.shortest_line(points[start], points[end]), lines)
    # The two directions of a street may share one line.
    first = shapely.get_point(lines, 0)
    backwards = shapely.distance(first, points[start]) > shapely.distance(first, points[end])
    lines = np.where(backwards, shapely.reverse(lines), lines)

    metres = _numbers(table["length"])
    own_speed = _numbers(table["speed_kph"])
    speed = np.where(own_speed > 0, own_speed, _speed_limits(table["maxspeed"]))
    columns = {
        "start": start,
        "end": end,
        "name": as_strings(table["name"].map(_text, na_action="ignore")),
        "highway": as_strings(table["highway"].map(_text, na_action="ignore")),
        "metres": np.where(np.isfinite(metres) & (metres >= 0), metres, _metres(lines)),
        "speed_kph": np.where(np.isfinite(speed) & (speed > 0), speed, np.nan),
    }
    return gpd.GeoDataFrame(columns, geometry=lines, crs=DEGREES)


def impute_speeds(segments: pd.DataFrame, name: str) -> pd.Series:
    """A missing speed is the median of its class of road, or else of all roads."""
    speed = segments["speed_kph"]
    missing = speed.isna()
    if missing.all():
        note(f"{name} states no speed limits, so every road is taken at {FALLBACK_KMH:g} km/h.")
        return speed.fillna(FALLBACK_KMH)
    if missing.any():
        note(
            f"{name}: {missing.sum():,} of {len(speed):,} road segments have no speed limit, and take "
            "the median of their class of road."
        )
    return speed.fillna(speed.groupby(segments["highway"]).transform("median")).fillna(speed.median())


def _speed_limits(maxspeed: pd.Series) -> np.ndarray:
    """In km/h; not positive where unknown. OSMnx reads tags only on a graph, so each gets an edge."""
    _, first, tag = np.unique(maxspeed.map(repr).to_numpy(str), return_index=True, return_inverse=True)
    tags = nx.MultiDiGraph(crs=DEGREES)
    for value in maxspeed.iloc[first]:
        parts = value if isinstance(value, list) else [value]
        tags.add_edge(0, 1, highway="road", maxspeed=[str(part) for part in parts])
    _osmnx().add_edge_speeds(tags, hwy_speeds={"road": 0})
    return np.array([speed for *_, speed in tags.edges(data="speed_kph")], float)[tag]


def _metres(lines: np.ndarray) -> np.ndarray:
    points, line = shapely.get_coordinates(lines, return_index=True)
    lng, lat = points.T
    steps = 1000 * haversine_km(lat[:-1], lng[:-1], lat[1:], lng[1:]) * (np.diff(line) == 0)
    return np.bincount(line[1:], steps, len(lines))


def _crs(graph: nx.Graph) -> str:
    return graph.graph.get("crs", DEGREES)


def _numbers(cells: pd.Series) -> np.ndarray:
    return pd.to_numeric(cells, errors="coerce").to_numpy(float)


def _text(tag: object) -> str:
    """A segment that joins several ways has a list of their tags, in no fixed order."""
    return "; ".join(sorted(map(str, tag))) if isinstance(tag, list) else str(tag)
