"""A road network, and the fastest times over it between tiles."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import geopandas as gpd
import networkx as nx
import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from stsepr_mesa.core.messages import InputError, Progress, note
from stsepr_mesa.roads.reading import impute_speeds, load_graph, read_nodes, read_segments
from stsepr_mesa.space.plane import DEGREES, local_crs
from stsepr_mesa.space.sphere import haversine_km, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

ACCESS_KMH = 15.0  # in a straight line, between a tile's centre and its junction
MAX_JUNCTIONS = 12_000  # the matrix then takes 576 MB
OFF_NETWORK_KM = 1.0
NOWHERE_NEAR_KM = 10.0
_SEARCH_CELLS = 4_000_000  # origins × nodes that are searched at a time


class TravelTimes(NamedTuple):
    """From tile a to another tile b takes access[a] + seconds[junction[a], junction[b]] + access[b]."""

    junction: np.ndarray  # int32: each tile's row and column in `seconds`
    access: np.ndarray  # float32: seconds between each tile's centre and its junction
    seconds: np.ndarray  # float32: the fastest times between the junctions in use

    def between(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """Seconds from tiles to tiles, given by number. Staying on a tile takes none."""
        a, b = np.asarray(a), np.asarray(b)
        trip = self.access[a] + self.seconds[self.junction[a], self.junction[b]] + self.access[b]
        return np.where(a == b, 0, trip)


class RoadNetwork:
    """Roads on which every node can be reached from every other.

    `nodes` holds points, indexed by the graph's ids. `segments` holds the fastest road from a node to each
    neighbour, sorted by `start` and `end`, which are positions in `nodes`.
    """

    def __init__(self, nodes: gpd.GeoSeries, segments: gpd.GeoDataFrame, name: str) -> None:
        self.nodes, self.segments, self.name = nodes, segments, name
        self.lat, self.lng = nodes.y.to_numpy(), nodes.x.to_numpy()
        self.graph = _matrix(segments, segments["seconds"], len(nodes))
        self._latest = (
            np.empty(0, int),
            np.empty((0, 0), np.float32),
        )  # every seed asks for the same junctions
        self._tree = KDTree(unit_vectors(self.lat, self.lng))

    @classmethod
    def read(cls, source: str | Path | nx.Graph) -> Self:
        """From an OSMnx GraphML file, or a graph whose nodes have `x` and `y`. The graph is not changed."""
        if isinstance(source, nx.Graph):
            graph, name = source, "The road network"
        else:
            graph, name = load_graph(source), Path(source).name
        if not graph.number_of_edges():
            raise InputError(f"{name} has no roads.")
        nodes = read_nodes(graph, name)
        segments = read_segments(graph, nodes, name)

        _, part = connected_components(
            _matrix(segments, np.ones(len(segments)), len(nodes)), connection="strong"
        )
        kept = part == np.bincount(part).argmax()
        if kept.sum() < 2:
            raise InputError(f"{name} has no two nodes with a way there and back.")
        if not kept.all():
            note(
                f"{name}: left out {(~kept).sum():,} of {len(kept):,} nodes, which have no way to the rest "
                "of the network or no way back."
            )
        start, end, number = segments["start"], segments["end"], np.cumsum(kept) - 1
        segments = segments.assign(start=number[start], end=number[end])[
            kept[start] & kept[end] & (start != end)
        ]
        speed = impute_speeds(segments, name)
        segments = segments.assign(speed_kph=speed, seconds=3.6 * segments["metres"] / speed)
        fastest = segments.sort_values(["start", "end", "seconds"]).drop_duplicates(["start", "end"])
        return cls(nodes[kept], fastest.reset_index(drop=True), name)

    def nearest(self, lat: np.ndarray, lng: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The position in `nodes` of each point's junction, and the km to it."""
        node = self._tree.query(unit_vectors(lat, lng))[1]
        return node, haversine_km(lat, lng, self.lat[node], self.lng[node])

    def labelled(self) -> gpd.GeoDataFrame:
        """The segments as users see them, from node `u` to node `v`."""
        ids, segments = self.nodes.index, self.segments
        named = segments.assign(u=ids[segments["start"]], v=ids[segments["end"]])
        return named[["u", "v", "name", "highway", "metres", "speed_kph", "geometry"]]

    @cached_property
    def _flat(self) -> gpd.GeoSeries:
        return self.segments.geometry.to_crs(local_crs(self.lat, self.lng))

    def is_near(self, lines: np.ndarray) -> np.ndarray:
        """Which lines, in degrees, come within `OFF_NETWORK_KM` of the area that the roads span."""
        area = shapely.convex_hull(shapely.multilinestrings(self._flat.to_numpy()))
        shapely.prepare(area)
        flat = gpd.GeoSeries(lines, crs=DEGREES).to_crs(self._flat.crs).to_numpy()
        return shapely.dwithin(area, flat, 1000 * OFF_NETWORK_KM)

    def on_the_road(self, lat: np.ndarray, lng: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest point of the nearest segment, clear of its junctions, where roads are ambiguous."""
        points = gpd.GeoSeries.from_xy(lng, lat, crs=DEGREES).to_crs(self._flat.crs).to_numpy()
        roads = self._flat.to_numpy()[self._flat.sindex.nearest(points, return_all=False)[1]]
        along = np.nan_to_num(shapely.line_locate_point(roads, points, normalized=True)).clip(0.2, 0.8)
        found = shapely.line_interpolate_point(roads, along, normalized=True)
        lng, lat = gpd.GeoSeries(found, crs=self._flat.crs).to_crs(DEGREES).get_coordinates().to_numpy().T
        return lat, lng

    def check_reach(self, lat: np.ndarray, lng: np.ndarray) -> None:
        """Refuse tiles that are all far from the roads, and count those that are off them."""
        km = self.nearest(lat, lng)[1]
        if len(km) and km.min() > NOWHERE_NEAR_KM:
            raise InputError(
                f"{self.name} is nowhere near the tiles: the closest is {km.min():,.0f} km from its roads. "
                "Check that both cover the same place, and that x is longitude and y latitude."
            )
        if (off := km > OFF_NETWORK_KM).any():
            note(
                f"{self.name}: {off.sum():,} of {len(km):,} tiles lie more than {OFF_NETWORK_KM:g} km from "
                f"a junction (up to {km.max():,.1f} km), and reach it in a straight line at "
                f"{ACCESS_KMH:g} km/h."
            )

    def batches(self, origins: int, progress: Progress | None = None) -> Iterator[slice]:
        """Ranges of origins whose searches fit in memory together."""
        size = max(1, _SEARCH_CELLS // len(self.nodes))
        for first in range(0, origins, size):
            yield slice(first, min(first + size, origins))
            if progress:
                progress(min(first + size, origins), origins)

    def travel_times(self, tiles: Tessellation, progress: Progress | None = None) -> TravelTimes:
        """The fastest times between all tiles. The last search is kept for the next call."""
        self.check_reach(tiles.lat, tiles.lng)
        node, km = self.nearest(tiles.lat, tiles.lng)
        used, junction = np.unique(node, return_inverse=True)
        if len(used) > MAX_JUNCTIONS:
            raise InputError(
                f"{self.name}: the tiles meet the roads at {len(used):,} junctions; the limit is "
                f"{MAX_JUNCTIONS:,}. Use larger tiles or a smaller area."
            )
        searched, seconds = self._latest
        if not np.array_equal(searched, used):
            seconds = np.empty((len(used), len(used)), np.float32)
            for rows in self.batches(len(used), progress):
                seconds[rows] = dijkstra(self.graph, indices=used[rows])[:, used]
            self._latest = used, seconds
        return TravelTimes(junction.astype(np.int32), access_seconds(km).astype(np.float32), seconds)


def access_seconds(km: np.ndarray) -> np.ndarray:
    """The time of the straight way between a tile's centre and its junction."""
    return km * (3600 / ACCESS_KMH)


def _matrix(segments: gpd.GeoDataFrame, weights: ArrayLike, nodes: int) -> csr_array:
    ends = tuple(segments[end].to_numpy(np.int32) for end in ("start", "end"))
    return csr_array((np.asarray(weights), ends), shape=(nodes, nodes))
