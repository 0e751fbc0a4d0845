import json
import shutil
from pathlib import Path

import geopandas as gpd
import numpy as np
import openmatrix
import pandas as pd
import pytest
import shapely
from openmatrix.validator import run_checks

from stsepr_mesa import Scenario, analysis
from stsepr_mesa.analysis.spots import spots
from stsepr_mesa.data.output import digest
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.exports import _zones, omx
from tests.analysis.planned import amend, export, planned_run, strip, written, zones_file

FLOWS = "run --what zone_flows --zones run/zones.geojson"
KEYS = ["from_hour", "origin", "destination", "from_purpose", "purpose", "mode"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return planned_run(tmp_path_factory.mktemp("run"))


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(_zones, "PART_ROWS", 3)
    monkeypatch.setattr(omx, "_BLOCK_CELLS", 6)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(finished, tmp_path / "run")


def flows(options=""):
    assert export(f"{FLOWS} {options} --out flows.parquet --overwrite") == 0
    return pd.read_parquet("flows.parquet")


def test_flows_are_of_a_mean_weekday_and_count_trips_within_a_zone(run, capsys):
    assert flows().set_index(KEYS)["trips_per_day"].to_dict() == {
        (6, "10", "9", "home", "work", "car"): 0.5,
        (7, "10", "9", "home", "work", "car"): 1.0,
        (9, "(outside)", "(outside)", "home", "shop", "car"): 0.5,
        (17, "9", "9", "work", "shop", "walk"): 0.5,
        (23, "9", "10", "shop", "home", "transit"): 0.5,
        (23, "9", "10", "work", "home", "other"): 0.5,
    }
    said = capsys.readouterr()
    assert (
        "3 simulated people, not scaled up: the mean of 2 weekdays from 2024-10-25 to 2024-10-28" in said.out
    )
    assert "1 of 7 trips have an end in no zone" in said.err


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--day weekend", {(10, 11): 0.5, (12, 13): 0.5}),  # on the clock, though that day has 25 hours
        ("--day Saturday", {}),
        ("--day 2024-10-28 --hours 7-10,22-7", {(7, 10): 1, (22, 7): 2}),
        ("--day all --hours 0-24", {(0, 24): 9 / 4}),
        ("--hours 7-9 --residents 3000", {(7, 9): 1000}),
    ],
)
def test_days_hours_and_residents_can_be_chosen(run, options, expected):
    assert flows(options).groupby(["from_hour", "to_hour"])["trips_per_day"].sum().to_dict() == expected


def test_a_run_that_knows_its_residents_is_scaled_up_to_them(run, capsys):
    amend(run, residents_per_person=100.0)
    table = flows()
    assert (table["trips_per_day"].sum(), table["simulated_trips"].sum()) == (350, 7)
    assert "300 residents" in capsys.readouterr().out
    assert flows("--residents 3")["trips_per_day"].sum() == 3.5


def test_part_of_a_day_is_not_averaged_as_a_whole_one(run):
    amend(run, end="2024-10-28T12:00:00+00:00")
    assert flows()["trips_per_day"].sum() == 4  # Friday's


def test_the_matrices_are_valid_and_hold_the_flows(run, capsys):
    amend(run, warning="Not anonymous.")
    assert export("run --what omx --zones run/zones.geojson --hours 5-12,12-24 --out m.omx") == 0
    run_checks("m.omx")
    assert "Overall :  Pass" in capsys.readouterr().out
    with openmatrix.open_file("m.omx") as file:
        assert file.map_entries("zone") == [9, 10, 200]
        assert file["work_car_05_12"][:].tolist() == [[0, 0, 0], [1.5, 0, 0], [0, 0, 0]]
        assert file["all_all_12_24"][:].tolist() == [[0.5, 1, 0], [0, 0, 0], [0, 0, 0]]
        assert file["home_all_12_24"][:].sum() == 2 * file["all_transit_12_24"][:].sum() == 1
        assert not file["leisure_bike_05_12"][:].any()
        assert file.attrs["warning"] == "Not anonymous."
        assert "mean of 2 weekdays" in file.attrs["TITLE"]


def test_ids_of_zones_stay_as_they_are(run):
    zones_file("run/zones.geojson", **{"007": strip(-1, 1), "Ñuñoa": strip(3, 5), "=7": strip(8, 10)})
    assert export(f"{FLOWS} --what omx --format gpkg --out both") == 0
    layer = gpd.read_file("both/export.gpkg", layer="zone_flows")
    assert set(layer["origin"]) == {"007", "Ñuñoa", "=7"}
    assert (layer.is_empty == (layer["origin"] == layer["destination"])).all()
    with openmatrix.open_file("both/flows.omx") as file:
        assert [name.decode() for name in file.map_entries("zone")] == ["007", "=7", "Ñuñoa"]
        assert file["all_all_00_24"][:].sum() == layer["trips_per_day"].sum() == 3.5


def test_another_column_may_group_the_zones_and_points_take_what_is_nearest(run):
    gpd.read_file("run/zones.geojson").assign(district=["A", "A", "B"]).to_file("run/zones.geojson")
    assert flows("--zone-column district").groupby("origin")["simulated_trips"].sum()["A"] == 6
    zones_file("run/zones.geojson", a=strip(-1, 1).centroid, b=strip(4, 6).centroid)
    assert flows().groupby("origin")["simulated_trips"].sum().to_dict() == {"a": 3, "b": 4}


def test_traffic_is_of_cars_near_the_roads_by_the_hour(run, capsys):
    assert export("run --what traffic --roads run/town.graphml --residents 30 --out traffic.parquet") == 0
    loads = gpd.read_parquet("traffic.parquet").set_index(["from_hour", "u", "v"])["trips_per_day"]
    assert loads.to_dict() == {(6, 1, 3): 5, (6, 3, 2): 5, (7, 1, 3): 10, (7, 3, 2): 10}
    assert "Left out 1 of 4 car trips" in capsys.readouterr().err


def test_a_day_without_trips_gives_empty_results(run):
    options = "--zones run/zones.geojson --roads run/town.graphml --day saturday"
    assert export(f"run --what zone_flows,traffic,sumo,omx {options} --format gpkg --out none") == 0
    rows = json.loads(Path("none/export.json").read_text())["rows"]
    assert rows["zone_flows"] == rows["traffic"] == rows["sumo"] == 0 < rows["omx"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --what zone_flows", "has no zones"),
        ("run --what omx --zone-column name", "is for a file"),
        (f"{FLOWS} --zone-column name", "'name'"),
        ("run --what omx --zones far.geojson", "All the trips lie outside the zones"),
        ("run --what omx --zones mixed.geojson", "zones must be all polygons or all points"),
        (f"{FLOWS} --day tuesday", "from Friday 2024-10-25 to Monday 2024-10-28"),
        (f"{FLOWS} --day 28/10", "write weekday"),
        (f"{FLOWS} --hours 7:30-9", "whole hours"),
        (f"{FLOWS} --hours 7-25", "whole hours"),
        (f"{FLOWS} --hours 22-8,7-9", "overlap"),
        ("run --what matsim --residents 5", "--residents would change nothing"),
        ("run --what matsim --format csv", "--format would change nothing"),
        ("run --what matsim --out x.csv", "like plans.xml.gz"),
        ("run --what tiles,sumo --out x.gpkg", "like trips.xml"),
        ("run --what matsim --out plans.xml", "like plans.xml.gz"),
    ],
)
def test_mistakes_write_nothing(run, capsys, arguments, cause):
    zones_file("far.geojson", a=strip(500, 501))
    zones_file("mixed.geojson", a=strip(-1, 1), b=strip(3, 5).centroid)
    before = digest(run.parent)
    assert export(arguments if "--out" in arguments else f"{arguments} --out x") == 2
    assert cause in capsys.readouterr().err
    assert digest(run.parent) == before


def test_spots_cover_a_tile_evenly_and_are_shared_only_at_home():
    count, bent = 4000, shapely.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
    person = np.repeat(np.arange(count), 3)
    purposes = {"purpose": pd.Categorical(["home", "shop", "home"] * count)}
    stays = Stays(person, person * 0, person, person, pd.RangeIndex(count), extra=purposes)
    lat, lng = spots(stays, np.array([bent]), np.arange(count) // 2)
    assert shapely.contains_xy(bent, lng, lat).all()
    assert np.allclose([(lng[1::3] > 1).mean(), (lat[1::3] > 1).mean()], 1 / 3, atol=0.03)
    assert (lng[::3] == lng[2::3]).all()
    assert (lng[::6] == lng[3::6]).all()
    assert len(set(lng)) == count + count // 2
    assert (spots(stays.where(slice(7, 20)), np.array([bent]), np.arange(count) // 2)[1] == lng[7:20]).all()


@pytest.mark.slow
def test_every_trip_of_a_real_city_is_counted_once(tmp_path, monkeypatch, real_data):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    trips = analysis.trips(written(Scenario.load("santiago", people=500, days=3), tmp_path / "run"))
    shutil.copy(real_data / "surveys/santiago/zones.geojson", "run")
    table, sums = flows(), ["from_hour", "purpose", "mode"]
    expected = trips.assign(from_hour=trips["departure"].dt.hour).groupby(sums).size()
    assert table.groupby(sums)["simulated_trips"].sum().to_dict() == expected.to_dict()
    assert table.query("origin == '(outside)'")["simulated_trips"].sum() < 0.02 * len(trips)


@pytest.mark.slow
@pytest.mark.parametrize("tiling", ["squares", "hexagons"])
def test_a_census_gives_its_zones_and_residents_and_people_keep_their_zones(tmp_path, monkeypatch, tiling):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    counts = {"zone": ["01", "02", "03"], "population": [3000, 1000, 4000], "jobs": [500, 2000, 1500]}
    zones = gpd.GeoDataFrame(counts, geometry=[strip(0, 1.9), strip(1.9, 2.1), strip(2.1, 4)], crs=4326)
    scenario = Scenario(zones=zones, tiling=tiling, tile_size=800, people=400, days=2)
    people = pd.read_parquet(written(scenario, tmp_path / "run") / "people.parquet")
    stays = pd.read_parquet("run/stays.parquet")
    at_workplace = (stays["tile"] == stays.merge(people, on="uid")["work"]).fillna(False)
    errand_for_work = (stays["purpose"] == "work") & ~at_workplace
    stays["purpose"] = stays["purpose"].astype("str").mask(errand_for_work, "other")
    stays.to_parquet("run/stays.parquet")
    trips = analysis.trips("run")
    assert export("run --what zone_flows --day all --out flows.parquet") == 0
    table = pd.read_parquet("flows.parquet")
    assert set(table["origin"]) == set(counts["zone"])
    assert table["trips_per_day"].sum() == len(trips) / 2 * 8000 / 400
    trips = trips.merge(people)
    for purpose in ("home", "work"):
        arrivals = table[table["purpose"] == purpose].groupby("destination")["simulated_trips"].sum()
        expected = trips[trips["purpose"] == purpose][f"{purpose}_zone"].value_counts()
        assert arrivals.to_dict() == expected.to_dict()


def test_a_folder_of_version_1_can_be_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[1] / "stored/run-1", "run")
    zones_file("run/zones.geojson", world=shapely.box(-180, -90, 180, 90))
    assert export(f"{FLOWS} --what omx,matsim,sumo --day all --out all") == 0
    assert pd.read_parquet("all/zone_flows.parquet")["simulated_trips"].sum() == len(analysis.trips("run"))
