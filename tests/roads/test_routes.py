import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.roads import network
from stsepr_mesa.roads import routes as routing
from stsepr_mesa.roads.network import RoadNetwork
from stsepr_mesa.roads.routes import road_loads, routes
from stsepr_mesa.space.squares import SquareTiles
from tests.helpers import KM
from tests.roads.towns import bypass, degrees

WEST, EAST, BESIDE = (0, -0.5), (4, -0.25), (4, 0.25)


def between(origins, destinations):
    names = ["origin_lat", "origin_lng", "destination_lat", "destination_lng"]
    return pd.DataFrame(dict(zip(names, [*origins, *destinations], strict=True)))


def in_km(line):
    return [tuple(point) for point in ((shapely.get_coordinates(line) - [10, 0]) / KM).round(6).tolist()]


TRIPS = between(degrees(EAST, WEST, WEST, EAST), degrees(WEST, EAST, EAST, BESIDE))


def test_only_cars_take_the_roads_where_modes_are_known():
    roads, modes = RoadNetwork.read(bypass()), ["car", "walk", "car", "other"]
    assert routes(roads, TRIPS.assign(mode=modes)).index.tolist() == [0, 2]
    assert len(routes(roads, TRIPS.assign(mode="other"))) == 4
    assert routes(roads, TRIPS.assign(mode="bike")).empty
    driven = road_loads(roads, TRIPS.iloc[[0, 2]])
    assert road_loads(roads, TRIPS.assign(mode=modes)).equals(driven)
    assert road_loads(roads, TRIPS.assign(trips=5, car_trips=[1, 0, 1, 0])).equals(driven)


def test_a_route_runs_from_centre_to_centre_by_the_fastest_roads():
    found = routes(RoadNetwork.read(bypass()), TRIPS)
    out = [WEST, (0, 0), (2, 1.5), (4, 0), EAST]
    assert list(map(in_km, found.geometry)) == [
        [EAST, (4, 0), (0, 0), WEST],
        out,
        out,
        [EAST, (4, 0), BESIDE],
    ]
    assert found["metres"].tolist() == pytest.approx([4750, 5750, 5750, 500], abs=0.01)
    assert found["seconds"].tolist() == pytest.approx([900, 360, 360, 120], abs=0.01)


def test_a_bend_is_followed_whichever_way_it_was_drawn():
    graph = bypass()
    graph.edges[2, 1, 0]["geometry"] = shapely.linestrings(*degrees((0, 0), (1, -1), (3, -1), (4, 0))[::-1])
    line = routes(RoadNetwork.read(graph), TRIPS).geometry[0]
    assert in_km(line) == [EAST, (4, 0), (3, -1), (1, -1), (0, 0), WEST]


def test_loads_are_by_direction_and_count_flows():
    roads = RoadNetwork.read(bypass())
    for trips, back, out in [(TRIPS, 1, 2), (TRIPS.assign(trips=[5, 2, 1, 9]), 5, 3), (TRIPS[:0], 0, 0)]:
        loads = road_loads(roads, trips).set_index(["u", "v"])["trips"].to_dict()
        assert loads == {(1, 2): 0, (2, 1): back, (1, 3): out, (3, 2): out}
    assert routes(roads, TRIPS[:0]).empty


def test_trips_in_another_city_are_refused_unless_they_are_part_of_a_checked_run():
    roads, far = RoadNetwork.read(bypass()), between(degrees((50, 0)), degrees((51, 0)))
    for measure in (routes, road_loads):
        with pytest.raises(InputError, match="nowhere near"):
            measure(roads, far)
    assert routes(roads, far, check=False)["metres"].tolist() == pytest.approx([93_000])


@pytest.mark.slow
def test_in_westminster_routes_loads_and_travel_times_agree(real_data, monkeypatch):
    roads = RoadNetwork.read(real_data / "roads" / "westminster.graphml")
    tiles = SquareTiles.over_points(roads.lat, roads.lng, 400)
    a, b = np.random.default_rng(0).choice(len(tiles), (2, 1500))
    a, b = a[a != b], b[a != b]
    trips, times = between(*((tiles.lat[t], tiles.lng[t]) for t in (a, b))), roads.travel_times(tiles)
    monkeypatch.setattr(network, "_SEARCH_CELLS", 100_000)
    monkeypatch.setattr(routing, "_WALKERS", 100)
    searched, search = [], routing.dijkstra
    monkeypatch.setattr(routing, "dijkstra", lambda *g, **k: searched.extend(k["indices"]) or search(*g, **k))

    found = routes(roads, trips)
    assert len(searched) == len(set(times.junction[a]))
    assert found["seconds"].to_numpy() == pytest.approx(times.between(a, b), rel=1e-5)
    drawn = found.geometry.map(pyproj.Geod(ellps="WGS84").geometry_length)
    assert drawn.to_numpy() == pytest.approx(found["metres"].to_numpy(), rel=0.005)
    loads, off_road = road_loads(roads, trips), (times.access[a] + times.access[b]).sum() * 15 / 3.6
    assert loads["trips"] @ loads["metres"] == pytest.approx(found["metres"].sum() - off_road, rel=1e-5)
