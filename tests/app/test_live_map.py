import html
import json
import re
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgba_array

from stsepr_mesa import InputError, MobilityModel, Person, Scenario
from stsepr_mesa.app import LiveMap, assets
from stsepr_mesa.app.exports import report
from stsepr_mesa.app.network import MAX_DRAWN, network_drawing
from stsepr_mesa.app.portrait import decision, portrait
from stsepr_mesa.app.realism import measurement
from stsepr_mesa.app.scene import scene
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.engine.tables import stay_table
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.report.figures import REAL, SYNTHETIC
from stsepr_mesa.whatif.figures import _DIVERGING
from tests.helpers import wanderers

pytestmark = pytest.mark.slow


def nyc(**changes):
    return MobilityModel(Scenario.load("nyc", **{"model": "sts-epr", "people": 300, "days": 9} | changes))


@pytest.fixture(scope="module")
def finished():
    model = nyc(alpha=0.6)
    model.run_to_end()
    return model


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_frame_shows_everyones_latest_move(name, own_files):
    model = MobilityModel(Scenario(records=own_files[0], timezone="Europe/Paris", model=name, keep_ids=True))
    live = LiveMap(model)
    live.advance(30)
    live.select("007")
    [side], run = live.frame["sides"], model.simulation
    decided = pd.DataFrame({one.uid: one.diary.dropna(subset="action").iloc[-1] for one in model.people}).T
    assert (side["date"], side["time"], side["zone"]) == ("Tuesday 5 March 2024", "06:00", "CET")
    assert [live.scenes[0]["actions"][code] for code in side["actions"]] == decided["action"].tolist()
    assert side["person"]["trail"][-1] == decided["tile"]["007"]
    stays = stay_table(run, numbered=True).groupby("uid", sort=False).last()
    there = (stays["leaving_datetime"] >= model.now).to_numpy()
    assert there.any()
    assert np.frombuffer(side["tiles"], "<i4")[there].tolist() == stays["tile"][there].tolist()
    counts = model.datacollector.get_model_vars_dataframe()
    assert np.frombuffer(side["series"]["moves"], "<f4").tolist() == counts["moves"].tolist()


@pytest.mark.parametrize("name", ["sts-epr-plus", "sts-epr"])
def test_the_chart_and_the_trips_are_those_of_the_stays(name):
    model = nyc(model=name, people=60, days=31)  # longer than one window of the log
    live, frames = LiveMap(model), []
    for hours in (8, 1, 2, 22, 600, 64, 3):
        live.advance(hours)
        frames.append((model.now, live.frame["sides"][0]))
    model.run_to_end()
    stays = stay_table(model.simulation, numbered=True)
    trips = stays.assign(left=stays.groupby("uid")["leaving_datetime"].shift(), origin=stays["tile"].shift())
    seen = 0
    for now, side in frames:
        doing = pd.DataFrame({name: np.frombuffer(counts, "<f4") for name, counts in side["doing"].items()})
        assert len(doing) == min(side["tick"], 168)
        for time, row in zip(
            pd.date_range(end=now, periods=len(doing), freq="h"), doing.to_numpy(), strict=True
        ):
            there = stays["purpose"][(stays["datetime"] < time) & (time <= stays["leaving_datetime"])]
            assert row.tolist() == [*there.value_counts(sort=False), 60 - len(there)]
        since = now - pd.Timedelta(hours=side["tick"] - side["since"])
        made = trips[(trips["left"] < now) & (trips["datetime"] >= since)]
        for key, column in {"origin": "origin", "destination": "tile"}.items():
            assert np.frombuffer(side["trips"][key], "<i4").tolist() == made[column].tolist()
        for key, column in {"departure": "left", "arrival": "datetime"}.items():
            hours = (made[column] - since) / pd.Timedelta(hours=1)
            np.testing.assert_allclose(np.frombuffer(side["trips"][key], "<f4"), hours, atol=1e-4)
        seen += len(made)
    assert seen > 5


@pytest.mark.parametrize("stride", [5, 1000])
def test_a_finished_what_if_charts_the_week_of_its_intervention(stride):
    curfew = {"hours": (18, 5), "from": "2012-04-12", "until": "2012-04-14"}
    models = [nyc(people=40, days=20, curfews=curfews) for curfews in ([], [curfew])]
    live, then = LiveMap(*models), LiveMap(nyc(people=40, days=20, curfews=[curfew]))
    while models[1].running:
        live.advance(stride)
    then.advance(9 * 24)
    shown, expected = live.frame["sides"][1], then.frame["sides"][0]
    assert (shown["charted"], expected["charted"]) == ("until 19 April", "")
    for key in "doing", "series", "week_hour":
        assert shown[key] == expected[key]


def test_someone_on_a_trip_is_said_to_be_on_the_way():
    model = nyc(model="sts-epr-plus", people=40, days=1)
    for _ in range(8):
        model.step()
    now, said = model.now, {one.uid: portrait(one)["under_way"] for one in model.people}
    model.run_to_end()
    stays = model.stays()
    coming = stays[(stays.groupby("uid")["leaving_datetime"].shift() < now) & (stays["datetime"] > now)]
    assert len(coming) > 0
    assert {uid: text[-6:-1] for uid, text in said.items() if text} == dict(
        zip(coming["uid"], coming["datetime"].dt.strftime("%H:%M"), strict=True)
    )


def test_a_hop_to_the_same_place_is_called_a_stay():
    model = nyc(model="where", people=40, days=3)
    model.run_to_end()
    moved = {one: one.diary["tile"].iloc[-2:].nunique() > 1 for one in model.people if len(one.diary) > 1}
    assert {(has_moved, portrait(one)["decision"]) for one, has_moved in moved.items()} == {
        (True, "Hopped to the next place."),
        (False, "Stayed in the same place."),
    }


def test_in_whole_days_the_most_visited_places_are_those_of_the_stays():
    model = nyc(model="sts-epr-plus", people=30, days=2)
    model.run_to_end()
    stays = model.stays().groupby("uid")["tile"]
    for person in model.people:
        tiles = pd.Series([*stays.get_group(person.uid), person.tile])  # which they may not have reached yet
        expected = tiles[tiles.diff() != 0].value_counts()
        shown = portrait(person)
        assert shown["known"] == len(expected)
        assert [place["visits"] for place in shown["places"]] == expected.tolist()[:5]


def test_a_what_if_has_the_colours_of_a_studys_report():
    palette = assets.read("palette.js")
    assert f"SIDE_COLOURS = {json.dumps([REAL, SYNTHETIC])}" in palette
    ramp = json.loads(re.search(r"CHANGE_RAMP = (.*);", palette)[1])
    np.testing.assert_allclose(to_rgba_array(ramp), _DIVERGING(np.linspace(0, 1, 5)), atol=0.01)


def test_runs_of_different_lengths_each_stop_at_their_end():
    short, long = nyc(people=10, days=1), nyc(people=10, days=2)
    LiveMap(short, long).advance(10**9)
    assert (short.steps, long.steps) == (24, 48)


@settings(max_examples=5)
@given(st.lists(st.integers(0, 30), max_size=4))
def test_watching_a_run_does_not_change_it(strides):
    watched, alone = nyc(people=20, days=3), nyc(people=20, days=3)
    live = LiveMap(watched)
    for hours in strides:
        live.advance(hours)
        live.select(str(hours))
    assert watched.run().equals(alone.run())


def test_a_rule_that_fails_is_reported_on_the_map():
    class Faulty(Person):
        def select_action(self):
            raise KeyError("typo")

    live = LiveMap(MobilityModel(Scenario.load("nyc", days=1), person=Faulty))
    with pytest.raises(KeyError):
        live._reply(live, {"ask": "advance", "hours": 24}, [])
    assert live.frame["problem"] == "The model stopped. KeyError: 'typo'"


def test_the_compiled_engine_is_refused():
    with pytest.raises(InputError, match="engine='mesa'"):
        LiveMap(MobilityModel(Scenario.load("nyc", people=10, days=1), engine="compiled"))


def test_tiles_are_where_web_mercator_puts_them(finished):
    drawn = scene(finished, "")
    expected = finished.space.tiles.to_crs(3857).bounds.to_numpy()
    np.testing.assert_allclose(np.frombuffer(drawn["boxes"]).reshape(-1, 4), expected, atol=0.01)
    np.testing.assert_allclose(np.frombuffer(drawn["room"]), 125, atol=0.1)


@pytest.mark.parametrize("radius", [0, 0.002])
def test_points_and_polygons_stay_together_across_the_180th_meridian(radius):
    points = shapely.points([179.99, -179.99], [0, 0])
    tiles = gpd.GeoDataFrame(geometry=shapely.buffer(points, radius) if radius else points, crs=4326)
    drawn = scene(MobilityModel(Scenario(tiles=tiles, relevance="uniform", model="epr", people=3)), "")
    assert np.ptp(np.frombuffer(drawn["centres"])[::2]) == pytest.approx(2226, abs=1)
    assert np.frombuffer(drawn["first_ring"], "<i4").tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("move", "words"),
    [
        (("social_exploration", None, "{54}"), "Explored a place that friend {54} visits."),
        (("home", None, "54"), "Went home."),
        (
            ("individual_exploration", "social_exploration", "54"),
            "Explored a new place; corrected from social exploration, "
            "as friend 54 had no new place to offer.",
        ),
        (
            ("individual_return", "social_return", None),
            "Returned to a familiar place; corrected from social return, as there was no friend to ask.",
        ),
    ],
)
def test_decisions_in_words(move, words):
    assert decision(*move) == words


def test_the_friend_named_in_a_decision_does_visit_the_place(finished):
    followers = [person for person in finished.people if portrait(person)["action"].startswith("social")]
    assert len(followers) > 5
    for person in followers:
        [named] = (
            friend
            for friend in person.friends
            if f"friend {friend.uid} " in portrait(person)["decision"].replace(".", " ")
        )
        assert person.tile in named.visits


def test_the_network_is_the_models_own_around_the_person(finished):
    graph = finished.network.G
    centre = max(graph, key=graph.degree)
    drawn = network_drawing(finished, centre)
    uids = drawn["uids"]
    assert len(uids) == MAX_DRAWN
    assert {centre, *graph[centre]} <= set(uids)
    assert finished.ids[drawn["people"]].tolist() == uids
    assert {frozenset((uids[a], uids[b])) for a, b in drawn["edges"]} == set(
        map(frozenset, graph.subgraph(uids).edges)
    )


def test_a_lone_person_has_a_network():
    assert network_drawing(nyc(people=1), None)["uids"] == ["0"]


@pytest.mark.slow
def test_with_records_the_panel_and_its_report_lead_with_the_held_out_result():
    model = MobilityModel(Scenario(records=wanderers(60), model="sts-epr"), engine="compiled")
    model.step()
    measured = measurement(model)()
    assert measured["trial"].startswith("Against 30 real people whom the fit never saw")
    assert "there is too little to tell" in measured["headline"]
    page = html.unescape(report(SimpleNamespace(notes=[], place="here"), model).decode())
    assert page.index(measured["trial"]) < page.index(measured["headline"])


def test_a_measurement_is_of_the_moment_when_it_was_taken():
    model = nyc()
    LiveMap(model).advance(48)
    measure, expected = measurement(model), model.compare()
    model.run_to_end()
    measured = measure()
    assert measured["headline"] == expected.headline
    for key, shown in measured["measures"].items():
        counts = expected.synthetic.histograms[key]
        np.testing.assert_allclose(
            shown["synthetic"], (counts / counts.sum())[MEASURES[key].drawn], atol=1e-5
        )
