"""Whole runs from zones, alone or beside records and profiles."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Person, Scenario
from stsepr_mesa.cli import main
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.runs.checkpoint import Checkpoint
from stsepr_mesa.space.sphere import haversine_km
from tests.census.towns import as_points, misplaced, set_up, skewed, town, workers

pytestmark = pytest.mark.slow


def stsepr(*words):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, words)])
    assert not stop.value.code


def new_york():
    census = Profile.load(Scenario.load("nyc-census").profile).census
    zones = census.zones
    return pd.DataFrame({"zone": zones.ids, "lat": zones.lat, "lng": zones.lng, **census.counts})


def test_a_file_of_zones_is_enough(tmp_path, capsys):
    zones = as_points(town(3, jobs=skewed(9), households=900, under_18=300))
    zones.to_csv(tmp_path / "zones.csv", index=False)
    stsepr("run", "--zones", tmp_path / "zones.csv", "--people", 900, "--days", 1, "--out", tmp_path / "run")
    said, run = capsys.readouterr(), json.loads((tmp_path / "run/run.json").read_bytes())
    assert "days are borrowed from Santiago" in said.err
    assert "Misplaced among the zones: residents 0." in said.out
    assert run["residents_per_person"] == zones["population"].sum() / 900
    people = pd.read_parquet(tmp_path / "run/people.parquet")
    assert (people["home_zone"].astype(str) == people["home"]).all()
    assert people["work_zone"].isna().equals(people["role"] == "other")
    scores = pd.read_csv(tmp_path / "run/scores.csv", index_col="measure")["value"]
    assert scores.index.tolist() == ["residents", "households", "jobs", "ages"]
    assert scores["residents"] == pytest.approx(misplaced(people["home_zone"], zones["population"]))
    assert "Santiago" in (tmp_path / "run/report.html").read_text("utf-8")
    again = MobilityModel(Scenario(profile=tmp_path / "run/profile.json", people=900), engine="compiled")
    assert again.population()[["home", "work", "age"]].equals(people[["home", "work", "age"]])


def test_each_kind_of_venue_draws_its_own_purpose():
    turn = np.arange(36) % 4
    venues = {name: 1 * (turn == n) for n, name in enumerate(["shops", "restaurants", "clinics", "schools"])}
    model = MobilityModel(Scenario(zones=town(**venues), people=1500, days=3), engine="compiled")
    model.run_to_end()
    stays = model.stays().merge(model.population()[["uid", "age"]])
    stays = stays[(stays["purpose"] != "education") | (stays["age"] < 18)]
    kinds = pd.crosstab(stays["purpose"], stays["tile"].str[1:].astype(int) % 4, normalize="index")
    assert np.diag(kinds.loc[["shop", "leisure", "other", "education"]]).min() > 0.95
    assert kinds.loc["home"].max() < 0.4


def test_someone_who_joins_gets_zones_whoever_joins_with_them():
    scenario, tables = Scenario(zones=town(jobs=1 * (np.arange(36) < 9)), people=20, days=1), []
    for one_by_one in (True, False):
        model = MobilityModel(scenario)
        for _ in range(30):
            Person(model, home=35)
            if one_by_one:
                model.simulation.settle()
        tables.append(model.population()[20:].query("role == 'worker'"))
    both = tables[0].merge(tables[1], on="uid")
    assert len(both) > 3
    assert set(both["home_zone_x"]) == {"z35"}
    assert both["work_zone_x"].equals(both["work_zone_y"])
    assert both["work_zone_x"].cat.codes.between(0, 8).all()


def test_a_checkpoint_continues_a_census_run(tmp_path):
    scenario = Scenario(zones=town(3, jobs=skewed(9), under_18=400), people=200, days=1)
    whole, resumed = (MobilityModel(scenario, engine="compiled") for _ in range(2))
    for _ in range(10):
        whole.step()
    Checkpoint(whole, tmp_path / "saved").save()
    Checkpoint(resumed, tmp_path / "saved").restore()
    assert resumed.run().equals(whole.run())


@pytest.mark.parametrize("columns", [["zone", "population"], ["zone"]])
def test_a_survey_with_no_places_takes_its_map_from_the_zones(real_data, columns):
    [diaries] = (real_data / "surveys/seattle").iterdir()
    zones = town()[[*columns, "geometry"]]
    setup = set_up(kind="survey", records=diaries, zones=zones, people=2000)
    assert (len(setup.tiles), "whole days" in setup.borrowed) == (36, False)
    assert workers(setup)["work_zone"].notna().all()
    assert (misplaced(setup.people["home_zone"], town()["population"]) < 0.02) == ("population" in columns)


def test_a_profile_of_records_grows_to_hold_the_zones():
    zones = new_york()
    setup, bare = set_up("nyc", zones=zones, people=100_000), set_up("nyc", people=1)
    assert setup.tiles.lat[: len(bare.tiles)].tolist() == bare.tiles.lat.tolist()
    assert misplaced(setup.people["home_zone"], zones["population"]) < 0.02
    assert misplaced(workers(setup)["work_zone"], zones["jobs"]) < 0.03
    home, centre = setup.people["home"], zones.iloc[setup.people["home_zone"].cat.codes]
    km = haversine_km(setup.tiles.lat[home], setup.tiles.lng[home], *centre[["lat", "lng"]].to_numpy().T)
    assert np.quantile(km, 0.99) < 1


@pytest.mark.parametrize("model", ["sts-epr-plus", "sts-epr", "where", "timegeo"])
def test_models_run_and_are_compared_on_the_grown_map(model):
    run = MobilityModel("nyc", engine="compiled", zones=new_york(), model=model, people=200, days=2)
    run.run_to_end()
    assert run.compare().findings
    assert run.population()["home_zone"].astype(str).str.startswith("36085").mean() > 0.02  # Staten Island


def test_a_layer_of_population_loses_nobody_on_a_profile():
    layer = new_york()[["lat", "lng", "population"]]
    with collect_notes() as notes:
        setup = set_up("nyc", population_layer=layer, people=10)
    assert setup.residents.sum() == pytest.approx(layer["population"].sum())
    assert setup.residents[setup.tiles.locate(layer["lat"], layer["lng"])].sum() >= setup.residents.sum()
    assert not [text for text in notes if "Left out" in text]


def test_zones_of_another_city_are_refused():
    with pytest.raises(InputError, match=r"2,1.. of the 2,166 zones.* more than 50 km outside the map"):
        set_up("london", zones=new_york())


def test_zones_without_counts_only_name_places(real_data):
    boroughs = {"zones": real_data / "boundaries/london_boroughs.geojson", "people": 300}
    named, bare = set_up("london", **boroughs), set_up("london", people=300)
    assert named.people.drop(columns=["home_zone", "work_zone"]).equals(bare.people)
    assert (named.residents_per_person, "Camden" in set(named.people["home_zone"])) == (None, True)


def test_polygons_of_population_cover_land_that_no_record_did(real_data):
    boroughs = gpd.read_file(real_data / "boundaries/nybb_16a.zip").assign(population=1000)
    setup = set_up("nyc", population_layer=boroughs, people=10)
    assert setup.residents.sum() == pytest.approx(5000)
    assert setup.residents.max() < 1  # Manhattan has over 1,500 tiles


def test_real_commutes_are_followed_and_the_law_comes_near_them(real_data):
    flows = pd.read_csv(real_data / "census/nyc_commutes_sample.csv.gz", dtype={"home": str, "work": str})
    real = pd.crosstab(
        flows["home"].str[:5], flows["work"].str[:5], flows["jobs"], aggfunc="sum", normalize="index"
    )
    for commutes, most in ((None, 0.08), (flows, 0.04)):
        own = workers(set_up("nyc-census", people=100_000, commutes=commutes))
        made = pd.crosstab(
            *(own[end].astype(str).str[:5] for end in ("home_zone", "work_zone")), normalize="index"
        )
        assert (made - real).abs().max(axis=None) < most
