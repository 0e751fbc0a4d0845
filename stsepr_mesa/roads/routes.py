"""The fastest paths of trips: each as a line, or all of them as a load on each road segment.

Both take a table with `origin_lat`, `origin_lng`, `destination_lat` and `destination_lng`, such as the
`trips` or the `flows` of a run. Where it knows the modes, only trips by car are taken. There is one search
for each distinct junction of origin. `check=False` is for a part of a run, whose tiles as a whole have passed
`RoadNetwork.check_reach`.
"""

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from stsepr_mesa.core.messages import InputError, Progress
from stsepr_mesa.data.stays import by_car
from stsepr_mesa.roads.network import RoadNetwork, access_seconds
from stsepr_mesa.space.plane import DEGREES

_ENDS = ["origin_lat", "origin_lng", "destination_lat", "destination_lng"]
_WALKERS = 20_000  # paths that are traced at a time


class _Journeys:
    """The distinct pairs of places among some trips, sorted by their junction of origin."""

    def __init__(self, network: RoadNetwork, trips: pd.DataFrame, check: bool) -> None:
        if missing := [name for name in _ENDS if name not in trips]:
            raise InputError(f"The trips have no column {missing[0]!r}. Make them with `trips` or `flows`.")
        self.network = network
        pair = trips.groupby(_ENDS, sort=False, dropna=False).ngroup().to_numpy()
        ends = trips[_ENDS].to_numpy(float)[np.unique(pair, return_index=True)[1]]
        if check:
            network.check_reach(*pd.DataFrame(ends.reshape(-1, 2)).drop_duplicates().to_numpy().T)
        node, km = (part.reshape(-1, 2) for part in network.nearest(*ends.reshape(-1, 2).T))
        order = np.argsort(node[:, 0], kind="stable")
        self.of_trip = np.argsort(order)[pair]
        self.places = ends[order].reshape(-1, 2, 2)[..., ::-1]  # journey, end, (lng, lat)
        self.origin, self.destination = node[order].T
        self.access_km = km[order].sum(axis=1)

    def __len__(self) -> int:
        return len(self.origin)

    def paths(self, progress: Progress | None) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For a range of journeys: each step's journey within the range and its segment, in travel order."""
        network, nodes = self.network, len(self.network.nodes)
        segment_keys = (network.segments["start"] * nodes + network.segments["end"]).to_numpy()
        origins, tree = np.unique(self.origin, return_inverse=True)
        for batch in network.batches(len(origins), progress):
            before = dijkstra(network.graph, indices=origins[batch], return_predecessors=True)[1]
            first, stop = np.searchsorted(tree, [batch.start, batch.stop])
            for low in range(first, stop, _WALKERS):
                some = slice(low, min(low + _WALKERS, stop))
                journey, start, end = _trace(before, tree[some] - batch.start, self.destination[some])
                yield some, journey, np.searchsorted(segment_keys, start * nodes + end)


def _trace(before: np.ndarray, tree: np.ndarray, node: np.ndarray) -> np.ndarray:
    """Walk all the paths back together. Rows: each step's path, and the nodes that it leaves and reaches."""
    path, steps = np.arange(len(node)), []
    while len(path):
        previous = before[tree[path], node]
        steps.append(np.array([path, previous, node])[:, previous >= 0])
        path, node = steps[-1][:2]
    forwards = np.concatenate(steps[::-1], axis=1)
    return forwards[:, np.argsort(forwards[0], kind="stable")]


def _driven(trips: pd.DataFrame) -> pd.DataFrame:
    """The trips by car, or the flows of those. With no modes, all."""
    if "car_trips" in trips:
        return trips.assign(trips=trips["car_trips"])[trips["car_trips"] > 0]
    driven = by_car(trips.get("mode"))
    return trips if driven is None else trips[driven]


def routes(
    network: RoadNetwork, trips: pd.DataFrame, progress: Progress | None = None, *, check: bool = True
) -> gpd.GeoDataFrame:
    """The trips, each with `metres`, `seconds` and a line from centre to centre along the roads."""
    trips = _driven(trips)
    journeys, segments = _Journeys(network, trips, check), network.segments
    metres, seconds = 1000 * journeys.access_km, access_seconds(journeys.access_km)
    lines = np.empty(len(journeys), object)
    points, owner = shapely.get_coordinates(segments.geometry.to_numpy(), return_index=True)
    first_point = np.searchsorted(owner, np.arange(len(segments) + 1))
    junctions = np.column_stack([network.lng, network.lat])
    for some, journey, segment in journeys.paths(progress):
        each = np.arange(some.stop - some.start)
        metres[some] += np.bincount(journey, segments["metres"].to_numpy()[segment], len(each))
        seconds[some] += np.bincount(journey, segments["seconds"].to_numpy()[segment], len(each))
        # A segment starts where the last one ended, so its first point is left out.
        sizes = np.diff(first_point)[segment] - 1
        on_road = np.repeat(first_point[segment + 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        origin, destination = journeys.places[some].swapaxes(0, 1)
        drawn = np.concatenate([origin, junctions[journeys.origin[some]], points[on_road], destination])
        line = np.concatenate([each, each, np.repeat(journey, sizes), each])
        order = np.argsort(line, kind="stable")
        lines[some] = shapely.linestrings(drawn[order], indices=line[order])
    measured = trips.assign(metres=metres[journeys.of_trip], seconds=seconds[journeys.of_trip])
    return gpd.GeoDataFrame(measured, geometry=lines[journeys.of_trip], crs=DEGREES)


def road_loads(
    network: RoadNetwork, trips: pd.DataFrame, progress: Progress | None = None, *, check: bool = True
) -> gpd.GeoDataFrame:
    """Every directed segment with its number of `trips`. A row of flows counts as its `trips`."""
    trips = _driven(trips)
    (load,) = loads_by_group(network, trips, np.zeros(len(trips), int), 1, progress, check=check)
    table = network.labelled()
    table.insert(len(table.columns) - 1, "trips", load)
    return table


def loads_by_group(
    network: RoadNetwork,
    trips: pd.DataFrame,
    group: np.ndarray,
    groups: int,
    progress: Progress | None = None,
    *,
    check: bool = False,
) -> np.ndarray:
    """The loads of all these trips, whatever their mode: a row for each group, from the same searches."""
    journeys = _Journeys(network, trips, check)
    weights = trips["trips"].to_numpy() if "trips" in trips else np.ones(len(trips), int)
    travellers = csr_array((weights, (journeys.of_trip, group)), (len(journeys), groups))
    loads = np.zeros((groups, len(network.segments)), weights.dtype)
    for some, journey, segment in journeys.paths(progress):
        shape = some.stop - some.start, loads.shape[1]
        steps = csr_array((np.ones(len(journey), weights.dtype), (journey, segment)), shape)
        added = (travellers[some].T @ steps).tocoo()
        loads[added.coords] += added.data
    return loads
