"""MATSim's and SUMO's own tools read what is exported for them."""

import gzip
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import matsim
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
import sumo
from lxml import etree

from stsepr_mesa import Scenario, analysis
from stsepr_mesa.exports import _xml
from tests.analysis.planned import ODD, amend, export, planned_run, strip, written

# MATSim's population_v6.dtd is under the GPL, so it is not in this project. This grammar allows only a part
# of what that one does. To validate against MATSim's too, name a copy of it in MATSIM_DTD.
GRAMMAR = """
<!ELEMENT population (attributes, person+)>
<!ELEMENT attributes (attribute+)>
<!ELEMENT attribute (#PCDATA)>
<!ELEMENT person (attributes?, plan)>
<!ELEMENT plan (activity, (leg, activity)*)>
<!ELEMENT activity EMPTY>
<!ELEMENT leg EMPTY>
<!ATTLIST attribute name CDATA #REQUIRED class NMTOKEN #REQUIRED>
<!ATTLIST person id CDATA #REQUIRED>
<!ATTLIST plan selected (yes) #REQUIRED>
<!ATTLIST activity type NMTOKEN #REQUIRED x NMTOKEN #REQUIRED y NMTOKEN #REQUIRED end_time NMTOKEN #IMPLIED>
<!ATTLIST leg mode (walk|bike|car|pt|ride) #REQUIRED dep_time NMTOKEN #REQUIRED trav_time NMTOKEN #REQUIRED>
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return planned_run(tmp_path_factory.mktemp("run"))


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(_xml, "PART_ROWS", 2)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(finished, tmp_path / "run")


@pytest.fixture(scope="module")
def london(tmp_path_factory):
    return written(Scenario.load("london", people=1500, days=3), tmp_path_factory.mktemp("london"))


def valid_plans(path):
    with gzip.open(path) as file:
        tree = etree.parse(file)
    assert tree.docinfo.system_url.endswith("/population_v6.dtd")
    for grammar in filter(None, [io.StringIO(GRAMMAR), os.environ.get("MATSIM_DTD")]):
        etree.DTD(grammar).assertValid(tree)
    return tree


def plans(options=""):
    assert export(f"run --what matsim {options} --out plans.xml.gz --overwrite") == 0
    valid_plans("plans.xml.gz")
    return {
        person.get("id"): [(step.get("type") or step.get("mode"), step.get("end_time")) for step in plan]
        for person, plan in matsim.plan_reader("plans.xml.gz")
    }


def sumo_tool(command):
    program, *arguments = command.split()
    ran = subprocess.run(
        [Path(sumo.SUMO_HOME) / "bin" / program, "--xml-validation", "never", *arguments],
        env=os.environ | {"SUMO_HOME": sumo.SUMO_HOME},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr[-2000:]


def routed(folder):
    sumo_tool(f"netconvert --osm-files {folder}/roads.osm --output.street-names -o roads.net.xml")
    sumo_tool(f"duarouter -n roads.net.xml -r {folder}/trips.xml -o routes.xml")
    return etree.parse("routes.xml").findall("vehicle")


def test_a_plan_is_one_day_of_a_person(run, capsys):
    assert plans() == {
        "007": [("home", "07:10:00"), ("car", None), ("work", "23:00:00"), ("ride", None), ("home", None)],
        ODD: [("home", "06:00:00"), ("car", None), ("work", None)],
        "7": [("shop", None)],
    }
    assert "3 people (Monday 2024-10-28)" in capsys.readouterr().out
    assert plans("--day friday")["007"][-3:] == [("shop", "23:50:00"), ("pt", None), ("home", None)]
    assert plans("--day saturday")["007"] == [("home", None)]  # on the way there at midnight
    assert plans("--day sunday")[ODD][0] == ("home", "11:00:00")  # since midnight, as the clocks went back


def test_plans_state_their_crs_and_keep_the_columns_of_people(run):
    amend(run, warning="Not <anonymous>.", residents_per_person=12.5)
    plans()
    tree, tables = valid_plans("plans.xml.gz"), matsim.plan_reader_dataframe("plans.xml.gz")
    stated = {each.get("name"): each.text for each in tree.find("attributes")}
    assert (stated["warning"], stated["residents_per_person"]) == ("Not <anonymous>.", "12.5")
    people = tables.persons.set_index("id").fillna("")
    assert people.loc[["007", ODD], ["age", "job"]].to_numpy().tolist() == [["41", "<none>"], ["", "R&D"]]

    assert stated["coordinateReferenceSystem"] == "EPSG:32632"
    to_degrees = pyproj.Transformer.from_crs("EPSG:32632", 4326, always_xy=True)
    for kind, tile, spots in [("home", strip(-0.5, 0.5), 1), ("work", strip(3.5, 4.5), 2)]:
        points = tables.activities[tables.activities["type"] == kind][["x", "y"]].astype(float)
        assert shapely.contains_xy(tile, *to_degrees.transform(*points.to_numpy().T)).all()
        assert len(points.drop_duplicates()) == spots


def test_text_that_xml_cannot_hold_is_refused(run, capsys):
    pd.read_parquet("run/people.parquet").assign(job="a\x07").to_parquet("run/people.parquet")
    assert export("run --what matsim --out plans.xml.gz") == 2
    assert "control character" in capsys.readouterr().err
    assert not Path("plans.xml.gz").exists()


def test_duarouter_routes_the_car_trips_in_order(run):
    amend(run, warning="Not -- anonymous --->")
    assert export("run --what sumo,osm --roads run/town.graphml --out sumo") == 0
    cars = routed("sumo")
    assert [(car.find("param").get("value"), float(car.get("depart"))) for car in cars] == [
        (ODD.replace("\t", ""), 6 * 3600),  # duarouter drops tabs
        ("007", 7 * 3600 + 600),
    ]
    edges = etree.parse("roads.net.xml").xpath("edge[@name]")
    speeds = sorted((edge.get("name"), round(3.6 * float(edge[0].get("speed")))) for edge in edges)
    assert speeds == [("Bypass", 100), ("Bypass", 100), ("Lane", 20), ("Lane", 20)]


def test_without_roads_trips_join_the_spots_in_their_tiles(run):
    assert export("run --what sumo --day friday --out trips.xml") == 0
    trips = etree.parse("trips.xml").findall("trip")
    ends = [[trip.get(end).split(",") for end in ("fromLonLat", "toLonLat")] for trip in trips]
    commute, local = shapely.points(np.array(ends, float))
    assert shapely.contains([strip(-0.5, 0.5), strip(3.5, 4.5)], commute).all()
    assert strip(8.5, 9.5).contains(local).all()
    assert local[0] != local[1]


@pytest.mark.slow
def test_the_plans_of_a_real_city_hold_every_trip_of_the_day(london, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_xml, "PART_ROWS", 400)
    assert export(f"{london} --what matsim --day 2012-04-11 --out plans.xml.gz") == 0
    valid_plans("plans.xml.gz")
    tables, trips = matsim.plan_reader_dataframe("plans.xml.gz"), analysis.trips(london)
    trips = trips[trips["departure"].dt.day == 11]
    legs = tables.legs.merge(tables.plans, left_on="plan_id", right_on="id")
    assert len(tables.persons) == 1500
    assert legs["person_id"].tolist() == trips["uid"].astype(str).tolist()
    assert legs["dep_time"].tolist() == trips["departure"].dt.strftime("%H:%M:%S").tolist()
    assert pd.to_timedelta(legs["trav_time"]).tolist() == (trips["arrival"] - trips["departure"]).tolist()


@pytest.mark.slow
def test_duarouter_routes_every_trip_on_real_roads(london, tmp_path, monkeypatch, real_data):
    monkeypatch.chdir(tmp_path)
    shutil.copy(real_data / "roads/westminster.graphml", ".")
    assert export(f"{london} --what sumo,osm --roads westminster.graphml --out sumo") == 0
    assert len(routed("sumo")) == json.loads(Path("sumo/export.json").read_text())["rows"]["sumo"] > 300
