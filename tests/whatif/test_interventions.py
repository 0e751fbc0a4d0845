from datetime import timedelta

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from shapely import box

from stsepr_mesa import InputError, MobilityModel, Scenario, Trip
from stsepr_mesa.catalogue import CATALOGUE
from tests.helpers import KM, MONDAY, Timetable, assert_follows, commuters, line, on_map, simulate

MIDTOWN = [-74.00, 40.745, -73.97, 40.765]
DATES = {"from": "2012-04-12", "until": "2012-04-14"}
EVERY_KIND = {
    "closures": [{"area": MIDTOWN, **DATES}],
    "relevance_changes": [{"area": [-73.97, 40.66, -73.93, 40.70], "factor": 20, **DATES}],
    "curfews": [{"hours": [22, 6], **DATES}],
    "distance_limits": [{"km": 5, **DATES}],
    "reduced_activity": [{"share": 0.5, "activity": 0.5, **DATES}],
}
FROM_AGGREGATES = [name for name in CATALOGUE if name != "buscope"]


def new_york(model="sts-epr", **settings):
    return Scenario.load("nyc", **{"model": model, "people": 400, "days": 6, **settings})


def run(scenario, engine="compiled"):
    table = MobilityModel(scenario, engine=engine).run()
    wall = table["datetime"].dt.tz_localize(None)
    return table.assign(
        home=table.groupby("uid")["tile"].transform("first"),
        before=wall < DATES["from"],
        during=(wall >= DATES["from"]) & (wall < DATES["until"]),
        after=wall >= DATES["until"],
    )


def around(km):
    """A small area around a tile of `line`."""
    return [10 + (km - 0.1) * KM, -0.01, 10 + (km + 0.1) * KM, 0.01]


def hours(count):
    return MONDAY + timedelta(hours=count)


@pytest.mark.slow
@pytest.mark.parametrize("model", FROM_AGGREGATES)
def test_nobody_arrives_in_a_closed_area_except_to_go_home(model):
    table = run(new_york(model, people=1500, closures=EVERY_KIND["closures"]))
    inside = table["lng"].between(*MIDTOWN[::2]) & table["lat"].between(*MIDTOWN[1::2])
    visit = inside & (table["tile"] != table["home"])
    assert not (visit & table["during"]).any()
    assert (visit & table["before"]).any()
    assert (visit & table["after"]).any()
    if model not in ("rwp", "levy"):  # which land on their home only by chance
        assert (inside & table["during"]).any()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sts-epr", "sts-epr-plus", "geosim-gravity"])
@pytest.mark.parametrize("kind", EVERY_KIND)
def test_a_run_is_its_baseline_until_the_intervention_begins(model, kind):
    scenario = new_york(model, **{kind: EVERY_KIND[kind]})
    changed, baseline = (
        run(each).drop(columns="leaving_datetime") for each in (scenario, scenario.baseline())
    )
    pd.testing.assert_frame_equal(
        *(table[table["before"]].reset_index(drop=True) for table in (changed, baseline))
    )
    assert not changed.equals(baseline)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sts-epr", "sts-epr-plus", "geosim", "levy"])
def test_the_engines_agree_under_every_intervention(model):
    scenario = new_york(model, people=150, **EVERY_KIND)
    pd.testing.assert_frame_equal(run(scenario), run(scenario, "mesa"))


def test_people_keep_their_luck_through_a_closure():
    scenario = new_york(alpha=0, closures=[{"area": [-73.82, 40.63, -73.75, 40.67], **DATES}])  # the airport
    changed, baseline = run(scenario), run(scenario.baseline())
    assert 0.95 < (changed["tile"] == baseline["tile"]).mean() < 1


def first_trips(**settings):
    homes = pd.DataFrame({"uid": np.arange(4000).astype(str), "tile": "0"})
    scenario = on_map(line([0, 1, 2, 3]), "sts-epr", homes=homes, days=0.5, alpha=0, **settings)
    return simulate(scenario, scheduler=Timetable(2)).query("action != 'start'")["tile"]


GRAVITY = [0, 1, 1 / 4, 1 / 9]


def test_a_closure_leaves_the_odds_of_the_other_tiles():
    assert_follows(first_trips(closures=[{"area": around(1)}]), [0, 0, 1 / 4, 1 / 9], unlike=[0, 0, 1, 1])


def test_a_stadium_multiplies_its_pull_while_it_lasts():
    stadium, boosted = {"area": around(3), "factor": 9}, [0, 1, 1 / 4, 1]
    assert_follows(first_trips(relevance_changes=[stadium | {"from": hours(2)}]), boosted, unlike=GRAVITY)
    assert_follows(first_trips(relevance_changes=[stadium | {"until": hours(2)}]), GRAVITY, unlike=boosted)


def test_a_distance_limit_is_measured_from_home():
    assert_follows(first_trips(distance_limits=[{"km": 2.5}]), [0, 1, 1 / 4, 0], unlike=[0, 1, 1, 0])
    homes = pd.DataFrame({"uid": np.arange(50).astype(str), "tile": "0"})
    scenario = on_map(line(range(9)), "epr", homes=homes, days=2, distance_limits=[{"km": 2.5}])
    assert set(simulate(scenario)["tile"]) == {0, 1, 2}


def test_a_curfew_sends_people_home_and_keeps_them_there():
    scenario = on_map(line(range(9)), "sts-epr", people=5, days=2, curfews=[{"hours": [22, 6]}])
    diary = Timetable(3, (4, Trip.HOME), 20, 23, (25, Trip.HOME), 30, (32, Trip.HOME))
    for _, table in simulate(scenario, scheduler=diary).groupby("uid"):
        assert table["hour"].tolist() == [0, 20, 22, 30, 32]
        assert (table["tile"] == table["tile"].iloc[0]).tolist() == [True, False, True, False, True]


def test_in_whole_days_a_curfew_leaves_only_travellers_out():
    model = MobilityModel(new_york("sts-epr-plus", curfews=[{"hours": [20, 5]}]), engine="compiled")
    model.run_to_end()
    out = model.stays().query("purpose != 'home'")
    since, until = (out[name].dt.tz_localize(None) for name in ("datetime", "leaving_datetime"))
    dusk = (since - pd.Timedelta(hours=5)).dt.normalize() + pd.Timedelta(hours=20)
    assert (until == dusk).sum() > 100
    # Whoever has only just arrived, or is still on their way, finishes a short visit first.
    assert (until <= np.maximum(dusk, since + pd.Timedelta(minutes=15))).all()
    assert (since > dusk).mean() < 0.05


def test_everyone_is_at_home_during_a_curfew_in_a_city():
    scenario = new_york("sts-epr-plus", whole_days=False, curfews=[{"hours": [20, 5]}])
    model = MobilityModel(scenario, engine="compiled")
    model.run()
    at_home = model.datacollector.get_model_vars_dataframe()["at_home"]
    night = (at_home.index.hour >= 20) | (at_home.index.hour < 5)
    assert (at_home[night] == 400).all()
    assert (at_home[at_home.index.hour == 19] < 400).all()


def test_a_share_of_people_make_a_part_of_their_trips():
    scenario = on_map(
        line(range(30)), "epr", people=2000, days=5, reduced_activity=[{"share": 0.3, "activity": 0.25}]
    )
    trips = simulate(scenario, scheduler=Timetable(*range(1, 101))).groupby("uid").size() - 1
    assert (trips < 100).mean() == pytest.approx(0.3, abs=0.035)
    assert trips[trips < 100].mean() == pytest.approx(25, abs=0.7)


def test_a_closed_workplace_keeps_commuters_at_home():
    everywhere = [{"area": [-1, 51, 1, 52], "from": hours(24), "until": hours(48)}]
    table = simulate(Scenario(records=commuters(), model="timegeo", days=3, closures=everywhere))
    assert sorted(set(table.loc[table["action"] == "work", "hour"] // 24)) == [0, 2]


def test_an_area_comes_from_a_file_beside_the_scenario(tmp_path):
    gpd.GeoSeries([box(*MIDTOWN)], crs=4326).to_crs(2263).to_file(tmp_path / "midtown.gpkg")
    (tmp_path / "closed.toml").write_text(
        'base = "nyc"\n[[closures]]\narea = "midtown.gpkg"\nfrom = 2012-04-12\nuntil = 2012-04-14\n'
    )
    from_file = Scenario.load(tmp_path / "closed.toml", model="sts-epr", people=400, days=6)
    pd.testing.assert_frame_equal(run(from_file), run(new_york(closures=EVERY_KIND["closures"])))
    assert from_file.to_json()["closures"][0]["from"] == "2012-04-12T00:00:00"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"closures": [{"area": MIDTOWN, "form": "2012-04-12"}]},
            "closures, number 1: 'form' is not a setting",
        ),
        ({"closures": [DATES]}, "'area' is missing"),
        ({"closures": [{"area": MIDTOWN[::-1]}]}, "in that order"),
        ({"closures": [{"area": [40.745, -74.0, 40.765, -73.97]}]}, "holds no tile"),
        ({"closures": [{"area": MIDTOWN, "from": "2020-03-01"}]}, "outside the run"),
        ({"closures": [{"area": MIDTOWN, "from": "2012-04-12", "until": "2012-04-11"}]}, "after from"),
        ({"curfews": [{"hours": [22, 6], "from": "2012-04-12T08:30"}]}, "whole hour"),
        ({"curfews": [{"hours": [22, 6]}], "model": "geosim", "speed": 5}, "another scheduler"),
        ({"reduced_activity": [{"activity": 2}]}, "activity = 2"),
        ({"distance_limits": [{"km": True}]}, "should not be true or false"),
        ({"relevance_changes": EVERY_KIND["relevance_changes"], "model": "where"}, "would do nothing"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        run(new_york(**settings))
