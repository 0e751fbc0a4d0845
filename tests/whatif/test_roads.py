import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario, Trip
from stsepr_mesa.roads.network import RoadNetwork
from tests.helpers import KM, MONDAY, Timetable, line, on_map, simulate
from tests.roads.towns import bypass


def trips(*diary, **settings):
    """One person's (arrival, departure, tile) in seconds: 180 s out by the bypass, and 720 s back."""
    home = pd.DataFrame({"uid": ["a"], "tile": "0"})
    scenario = on_map(line([0, 4]), "sts-epr", homes=home, roads=bypass(), **{"days": 1, **settings})
    table = simulate(scenario, scheduler=Timetable(*diary))
    seconds = [(table[name] - MONDAY).dt.total_seconds() for name in ("datetime", "leaving_datetime")]
    return np.column_stack([*seconds, table["tile"]])


def test_a_trip_arrives_after_its_fastest_route():
    expected = [[0, 3600, 0], [3780, 7200, 1], [7920, 86400, 0]]
    assert trips(1, (2, Trip.HOME)) == pytest.approx(np.array(expected), abs=1)


def test_a_place_is_in_reach_if_the_drive_is_no_longer_than_the_stay():
    assert trips(170 / 3600, n_max=0)[:, 2].tolist() == [0, 0]
    assert trips(190 / 3600, n_max=0)[:, 2].tolist() == [0, 1]


def test_nobody_leaves_before_they_have_arrived():
    arrival, departure, _ = trips(1, (1.01, Trip.HOME))[1]
    assert departure == arrival + 60


def test_a_trip_that_would_end_after_the_run_is_not_made():
    assert trips(23.99).tolist() == [[0, 86400, 0]]


def test_nobody_arrives_after_a_closure_has_begun():
    closure = {"area": [10 + 3 * KM, -1, 11, 1], "from": "2024-01-01T02:00"}
    assert 1 in trips(1.9, closures=[closure])[:, 2]
    assert 1 not in trips(1.99, closures=[closure])[:, 2]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sts-epr-plus", "geosim-gravity"])
def test_westminster(real_data, model):
    roads = real_data / "roads" / "westminster.graphml"
    scenario = Scenario.load("london", model=model, people=200, days=4, roads=roads)
    simulated = MobilityModel(scenario, engine="compiled")
    table = simulated.run()
    pd.testing.assert_frame_equal(table, MobilityModel(scenario, inputs=simulated.inputs).run())
    table = simulated.stays()
    trip = (table["uid"] == table["uid"].shift()).to_numpy(bool, na_value=False)
    if model == "sts-epr-plus":  # only its cars take the roads, and only between tiles
        trip = trip & (table["mode"] == "car").to_numpy() & (table["tile"].diff() != 0).to_numpy()
    assert trip.sum() > 100
    taken = (table["datetime"] - table["leaving_datetime"].shift()).dt.total_seconds()[trip]
    fastest = (
        RoadNetwork.read(roads)
        .travel_times(simulated.tiles)
        .between(np.roll(table["tile"], 1), table["tile"])
    )
    assert taken.to_numpy() == pytest.approx(fastest[trip], abs=1.01)
    assert taken.max() > 600
    assert (table["leaving_datetime"] > table["datetime"]).all()
