import copy
import pickle
import sys

import networkx as nx
import numpy as np
import osmnx
import pytest

from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.roads import network
from stsepr_mesa.roads.network import RoadNetwork
from stsepr_mesa.space.squares import SquareTiles
from tests.roads.towns import bypass, tiles_at, town

ENDS = {1: (0, 0), 2: (1, 0)}


def test_the_fastest_way_is_not_the_shortest_and_respects_one_way_roads():
    times = RoadNetwork.read(bypass()).travel_times(tiles_at((0, 0), (4, -0.5), (4, 0.25)))
    assert [part.dtype for part in times] == [np.int32, np.float32, np.float32]
    assert times.junction.tolist() == [0, 1, 1]
    assert times.access == pytest.approx([0, 120, 60], abs=0.01)
    assert times.seconds == pytest.approx(np.array([[0, 180], [720, 0]]), abs=0.01)
    again = pickle.loads(pickle.dumps(times))
    assert again.between([0, 1, 1, 1], [1, 0, 2, 1]) == pytest.approx([300, 840, 180, 0], abs=0.01)


@pytest.mark.parametrize(
    ("tags", "kmh"),
    [
        ({"maxspeed": "50"}, 50),
        ({"maxspeed": 50}, 50),
        ({"maxspeed": "20 mph"}, 32.187),
        ({"maxspeed": ["20 mph", "30 mph"]}, 40.234),
        ({"maxspeed": "DE:urban"}, 50),
        ({"maxspeed": "50", "speed_kph": 12}, 12),
        ({"maxspeed": "signals"}, 30),
        ({"maxspeed": "0"}, 30),
        ({}, 30),
    ],
)
def test_speed_limits_as_they_are_tagged(tags, kmh):
    roads = RoadNetwork.read(town(ENDS, [(1, 2, tags)], nx.Graph))
    assert roads.segments["seconds"].tolist() == pytest.approx([3600 / kmh] * 2, rel=1e-4)


def test_a_missing_speed_is_that_of_its_class_and_is_counted():
    classes = [("primary", "60"), ("primary", None), ("service", "10"), ("service", "10"), ("track", None)]
    roads = [(n, n + 1, {"highway": kind, "maxspeed": limit}) for n, (kind, limit) in enumerate(classes)]
    with collect_notes() as notes:
        segments = RoadNetwork.read(town({n: (n, 0) for n in range(6)}, roads, nx.Graph)).segments
    assert segments.query("end > start")["speed_kph"].tolist() == [60, 60, 10, 10, 10]
    assert "4 of 10 road segments" in notes[0]


def test_parallel_roads_count_as_the_fastest_and_a_road_of_no_length_still_connects():
    roads = [(1, 2, {"maxspeed": "10"}), (1, 2, {"maxspeed": "60"}), (2, 1, {"length": 0}), (1, 1, {})]
    times = RoadNetwork.read(town(ENDS, roads)).travel_times(tiles_at((0, 0), (1, 0)))
    assert times.seconds == pytest.approx(np.array([[0, 60], [0, 0]]), abs=0.01)


def test_a_tile_beside_a_dead_end_or_off_the_network_has_a_finite_time():
    graph = nx.compose(bypass(), town({2: (4, 0), 4: (4.5, 0)}, [(2, 4, {})]))
    with collect_notes() as notes:
        times = RoadNetwork.read(graph).travel_times(tiles_at((0, 0), (4.5, 0), (19, 0)))
    assert times.between([1, 2], 0) == pytest.approx([120 + 720, 3600 + 720], abs=0.01)
    assert "1 of 4 nodes" in notes[0]
    assert "1 of 3 tiles" in notes[1]


def test_a_file_a_projected_graph_and_a_graph_agree_and_the_graph_is_unchanged(tmp_path):
    graph, tiles = bypass(), tiles_at((0, 0), (4, 1))
    before = copy.deepcopy(graph)
    expected = RoadNetwork.read(graph).travel_times(tiles)
    assert nx.utils.graphs_equal(graph, before)
    osmnx.save_graphml(graph, tmp_path / "town.graphml")
    for source in (tmp_path / "town.graphml", osmnx.project_graph(graph)):
        for part, same in zip(RoadNetwork.read(source).travel_times(tiles), expected, strict=True):
            assert part == pytest.approx(same, abs=0.01)


def test_an_undirected_graph_keeps_its_one_way_streets(tmp_path):
    graph = bypass()
    for number, (u, v, tags) in enumerate(graph.edges(data=True)):
        tags.update(oneway=not graph.has_edge(v, u), osmid=number if not graph.has_edge(v, u) else -(u + v))
    tiles = tiles_at((0, 0), (4, 0))
    undirected = osmnx.convert.to_undirected(graph)
    osmnx.save_graphml(undirected, tmp_path / "town.graphml")
    for source in (undirected, tmp_path / "town.graphml"):
        seconds = RoadNetwork.read(source).travel_times(tiles).seconds
        assert seconds == pytest.approx(np.array([[0, 180], [720, 0]]), abs=0.01)
    with pytest.raises(InputError, match=r"undirected.*one-way"):
        RoadNetwork.read(graph.to_undirected())


@pytest.mark.parametrize(
    ("ids", "count"), [(["n1", "n2"], "1"), ([1, 2], "1.0"), ([1, 2], 1.0), (["07", "7"], "")]
)
def test_ids_and_unused_tags_may_be_of_any_type(tmp_path, ids, count):
    graph = nx.MultiDiGraph(crs="epsg:4326")
    for node, x in zip(ids, (7.6, 7.61), strict=True):
        graph.add_node(node, x=x, y=45.1, street_count=count)
    graph.add_edges_from([ids, ids[::-1]], length=785.0, maxspeed="['40', '60']", osmid="w12", oneway="no")
    nx.write_graphml(graph, tmp_path / "town.graphml")
    roads = RoadNetwork.read(tmp_path / "town.graphml")
    assert roads.nodes.index.tolist() == ids
    assert roads.segments["seconds"].tolist() == pytest.approx([785 * 3.6 / 50] * 2)


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"nowhere near the tiles.* 96 km"):
        RoadNetwork.read(bypass()).travel_times(tiles_at((100, 0)))
    monkeypatch.setattr(network, "MAX_JUNCTIONS", 1)
    with pytest.raises(InputError, match="2 junctions; the limit is 1"):
        RoadNetwork.read(bypass()).travel_times(tiles_at((0, 0), (4, 0)))
    (tmp_path / "cut.graphml").write_text("<graphml><graph")
    for source, cause in [
        (tmp_path / "cut.graphml", "cut.graphml, as GraphML"),
        (tmp_path / "absent.graphml", "no file"),
        (nx.Graph(), "no roads"),
        (nx.path_graph(2), "node 0 has no coordinates"),
        (town(ENDS, [(1, 2, {})]), "there and back"),
        (town({1: (0, 0), 2: (0, 1e6)}, [(1, 2, {})]), "not degrees"),
    ]:
        with pytest.raises(InputError, match=cause):
            RoadNetwork.read(source)
    monkeypatch.setitem(sys.modules, "osmnx", None)
    with pytest.raises(InputError, match=r"\[roads\]"):
        RoadNetwork.read(bypass())


@pytest.mark.slow
def test_westminster_agrees_with_networkx_on_the_speeds_of_osmnx(real_data, monkeypatch):
    monkeypatch.setattr(network, "_SEARCH_CELLS", 100_000)
    graph = osmnx.load_graphml(real_data / "roads" / "westminster.graphml")
    with collect_notes() as notes:
        roads = RoadNetwork.read(graph)
    connected = max(nx.strongly_connected_components(graph), key=len)
    assert set(roads.nodes.index) == connected
    assert f"{len(graph) - len(connected)} of 3,311 nodes" in notes[0]
    tiles = SquareTiles.over_points(roads.lat, roads.lng, 250)
    times = roads.travel_times(tiles)
    assert np.isfinite(times.seconds).all()

    osmnx.add_edge_travel_times(osmnx.add_edge_speeds(graph, agg=np.nanmedian))
    junctions = roads.nodes.index[roads.nearest(tiles.lat, tiles.lng)[0]]
    for tile in range(0, len(tiles), 60):
        fastest = nx.single_source_dijkstra_path_length(graph, junctions[tile], weight="travel_time")
        expected = [fastest[node] for node in junctions]
        assert times.seconds[times.junction[tile], times.junction] == pytest.approx(expected, rel=1e-4)
