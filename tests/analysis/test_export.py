import inspect
import json
import shutil
import sys
from datetime import datetime

import geopandas as gpd
import osmnx
import pandas as pd
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely

from stsepr_mesa import Scenario, analysis
from stsepr_mesa.analysis import copresence, writers
from stsepr_mesa.core.components import discover
from stsepr_mesa.data import stays
from stsepr_mesa.data.output import digest
from stsepr_mesa.exports import NAMES, routes
from stsepr_mesa.exports.base import Export
from stsepr_mesa.runs.tables import stored_run
from tests.analysis.planned import amend, export, written
from tests.helpers import commuters, line, on_map
from tests.roads.towns import bypass

TABLES = ["stays", "trajectories", "tiles", "occupancy", "trips", "flows", "contacts", "contact_time"]
TABLES += ["routes", "road_loads"]
IDS = ["007", "7", "NA", "=1+1"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Four people on three named tiles, over the night on which the clocks go back."""
    folder = tmp_path_factory.mktemp("run")
    osmnx.save_graphml(bypass(), folder / "town.graphml")
    tiles = line([0, 0.5, 4]).assign(tile=["01", "1", "Home, London"])
    friends = pd.DataFrame({"source": IDS[:3], "target": IDS[1:]})
    period = {"start": datetime(2024, 10, 26), "days": 4, "timezone": "Europe/London"}
    return written(on_map(tiles, "geosim", friends=friends, **period), folder)


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    for module, name in [(stays, "PART_ROWS"), (copresence, "_PART_PAIRS"), (routes, "_PART_ROUTES")]:
        monkeypatch.setattr(module, name, 20)
    folder = shutil.copytree(finished, tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    return folder


def test_each_export_has_the_name_of_its_file_and_options_that_the_command_offers():
    known = discover("stsepr_mesa.exports", Export)
    assert {name: each.__module__ for name, each in known.items()} == {
        name: f"stsepr_mesa.exports.{name}" for name in NAMES
    }
    offered = set(inspect.signature(sys.modules["stsepr_mesa.cli.export"].export).parameters)
    taken = set().union(*(each.options() for each in known.values()))
    assert taken == offered - {"run", "out", "what", "kind", "overwrite"}


@pytest.mark.slow
def test_every_table_is_the_same_in_every_format_and_carries_the_warning(run, capsys):
    amend(run, warning="Not anonymous.")
    for out in ("pq", "text --format csv", "all.gpkg"):
        assert export(f"run --what {','.join(TABLES)} --per day --roads run/town.graphml --out {out}") == 0
        assert "Not anonymous." in capsys.readouterr().err
    described = json.loads((run.parent / "text" / "export.json").read_text())
    assert described["warning"] == "Not anonymous."
    for name in TABLES:
        parquet, layer = pd.read_parquet(f"pq/{name}.parquet"), gpd.read_file("all.gpkg", layer=name)
        text = pd.read_csv(f"text/{name}.csv", dtype=str, keep_default_na=False)
        assert len(parquet) == len(layer) == len(text) == described["rows"][name] > 0
        assert layer.crs == "EPSG:4326"
        assert layer.geometry.is_valid.all()
        assert pq.read_schema(f"pq/{name}.parquet").metadata[b"warning"] == b"Not anonymous."
        assert pyogrio.read_info("all.gpkg", layer=name)["layer_metadata"]["warning"] == "Not anonymous."
        for column in parquet.select_dtypes("datetimetz"):
            assert (layer[column] == parquet[column]).all()
            assert (pd.to_datetime(text[column], utc=True) == parquet[column]).all()
        if "uid" in parquet:
            assert set(parquet["uid"]) == set(layer["uid"]) == set(IDS)
            assert set(text["uid"]) == {*IDS[:3], "'=1+1"}
        if "tile" in parquet:
            assert text["tile"].tolist() == layer["tile"].tolist() == parquet["tile"].tolist()
    for name in ("occupancy", "contacts", "contact_time", "trips"):
        pd.testing.assert_frame_equal(pd.read_parquet(f"pq/{name}.parquet"), getattr(analysis, name)(run))
    assert gpd.read_parquet("pq/routes.parquet").geometry.tolist() == (
        gpd.read_file("all.gpkg", layer="routes").geometry.tolist()
    )
    assert export("run --what flows --out flows.csv") == 2
    assert "name a folder" in capsys.readouterr().err


@pytest.mark.slow
def test_squares_added_by_the_model_have_their_own_shapes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    written(Scenario(records=commuters(2), model="sts-epr"), tmp_path / "run")
    known, rows = stored_run(tmp_path / "run").tiles, pd.read_parquet("run/stays.parquet")
    wider = known.extended(known.keys_around()[::-1])
    added = [len(wider) - 1, len(known) + 3]
    rows.loc[:1, "tile"], rows.loc[:1, "lat"], rows.loc[:1, "lng"] = added, wider.lat[added], wider.lng[added]
    rows.to_parquet("run/stays.parquet")
    assert export("run --out city.gpkg") == 0
    assert len(gpd.read_file("city.gpkg", layer="tiles")) == len(known) + 2
    for name in ("tiles", "occupancy"):
        layer = gpd.read_file("city.gpkg", layer=name)
        assert set(added) <= set(layer["tile"])
        assert shapely.equals(layer.geometry.to_numpy(), wider.geometry().to_numpy()[layer["tile"]]).all()


@pytest.mark.slow
def test_tables_with_no_rows_keep_their_columns(run):
    pd.read_parquet(run / "stays.parquet")[:1].to_parquet(run / "stays.parquet")
    for out in ("pq", "text --format csv", "all.gpkg"):
        assert (
            export(
                f"run --what flows,contacts,routes,road_loads --per day --roads run/town.graphml --out {out}"
            )
            == 0
        )
    for empty in (pd.read_csv("text/contacts.csv"), gpd.read_file("all.gpkg", layer="contacts")):
        assert empty.empty
        assert "weight" in empty


@pytest.mark.slow
@pytest.mark.parametrize("per", ["hour", "day"])
def test_road_loads_are_split_by_when_trips_leave(run, per):
    command = "run --what road_loads --roads run/town.graphml"
    assert export(f"{command} --out all.parquet") == export(f"{command} --per {per} --out split.parquet") == 0
    whole, split = pd.read_parquet("all.parquet").query("trips > 0"), pd.read_parquet("split.parquet")
    assert split.groupby(["u", "v"])["trips"].sum().equals(whole.groupby(["u", "v"])["trips"].sum())
    arrivals = analysis.flows(run, per).query("destination == 'Home, London'").groupby(per)["trips"].sum()
    assert len(arrivals) > 1
    assert split.query("name == 'Bypass'").groupby(per)["trips"].max().to_dict() == arrivals.to_dict()


@pytest.mark.slow
def test_exports_read_the_stays_and_put_only_cars_on_the_roads(run):
    day = pd.read_parquet(run / "stays.parquet").drop_duplicates("tile").set_index("tile")
    day = day.loc[["01", "01", "Home, London", "01", "Home, London"]].reset_index()
    start = day["datetime"].min() + pd.to_timedelta(range(5), "h")
    day.assign(
        uid="7",
        datetime=start,
        leaving_datetime=start + pd.Timedelta(minutes=30),
        purpose=["home", "shop", "work", "home", "leisure"],
        mode=[None, "walk", "car", "transit", "other"],
    ).to_parquet(run / "stays.parquet")
    what = "stays,trajectories,trips,flows,routes,road_loads"
    assert export(f"run --what {what} --per hour --roads run/town.graphml --out day.gpkg") == 0
    found = {name: gpd.read_file("day.gpkg", layer=name) for name in what.split(",")}
    assert all(layer.geometry.is_valid.all() for layer in found.values())
    assert len(found["trajectories"]) == len(pd.read_parquet(run / "trajectories.parquet"))
    assert len(found["stays"]) == 5
    assert found["trips"]["mode"].tolist() == ["walk", "car", "transit", "other"]
    assert found["flows"]["car_trips"].tolist() == [0, 1, 0, 0]
    assert found["routes"]["purpose"].tolist() == ["work"]
    assert found["road_loads"].groupby("name")["trips"].max().to_dict() == {"Bypass": 1}


@pytest.mark.slow
def test_a_folder_without_stays_is_exported_from_its_trajectories(run):
    assert export("run --what occupancy --out with.parquet") == 0
    (run / "stays.parquet").unlink()
    assert export("run --what stays,occupancy --out without") == 0
    pd.testing.assert_frame_equal(
        pd.read_parquet("without/occupancy.parquet"), pd.read_parquet("with.parquet")
    )
    assert len(pd.read_parquet("without/stays.parquet")) == len(pd.read_parquet(run / "trajectories.parquet"))


@pytest.mark.slow
def test_a_long_table_gets_a_few_lines_of_progress(run, capsys, monkeypatch):
    monkeypatch.setattr(copresence, "_PART_PAIRS", 1)
    monkeypatch.setattr(sys.modules["stsepr_mesa.cli.export"], "_FIRST_COUNT", 1)
    assert export("run --what contacts --out contacts.parquet") == 0
    parts = pq.ParquetFile("contacts.parquet").num_row_groups
    assert 0 < capsys.readouterr().err.count("so far") <= 5 < parts / 4


@pytest.mark.slow
@pytest.mark.parametrize("absolute", [True, False])
def test_the_runs_own_roads_are_used_while_they_are_unchanged(run, capsys, absolute):
    roads = run / "town.graphml"
    amend(
        run,
        scenario={"roads": str(roads) if absolute else roads.name},
        inputs={"roads": {"sha256": digest(roads)}},
    )
    assert export("run --what road-loads --out loads.csv") == 0
    arrivals = analysis.flows(run).groupby("destination")["trips"].sum()
    assert (
        pd.read_csv("loads.csv").query("name == 'Bypass'")["trips"].tolist() == [arrivals["Home, London"]] * 2
    )
    roads.write_text(roads.read_text().replace("100", "10"))
    assert export("run --what routes --out routes.csv") == 2
    assert "changed since the run" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("elsewhere --out x", "not the folder of a run"),
        ("run --what flow --out x", "'flow' is not an export"),
        ("run --what routes --out x", "without roads"),
        ("run --out x.csv", "one table"),
        ("run --what trips --per hour --out x", "--per would change nothing"),
        ("run --what occupancy --per day --out x", "--per would change nothing"),
        ("run --what contact_time --crowd 5 --out x", "--crowd would change nothing"),
        ("run --seed 0 --out x", "--seed would change nothing"),
        ("run --roads run/town.graphml --out x", "--roads would change nothing"),
        ("run --format csv --out x.gpkg", "does not go with"),
        ("run --out run --overwrite", "which this command reads"),
        ("run --what flows --out run/trajectories.parquet --overwrite", "which this command reads"),
        ("run --what flows --out run/stays.parquet --overwrite", "which this command reads"),
    ],
)
def test_mistakes_write_nothing(run, capsys, arguments, cause):
    before = digest(run.parent)
    assert export(arguments) == 2
    assert cause in capsys.readouterr().err
    assert digest(run.parent) == before


def test_a_failed_export_leaves_the_earlier_one(run, monkeypatch):
    assert export("run --format csv --out text") == 0
    before = digest(run.parent)
    assert export("run --what trips --format csv --out text") == 2

    def full_disk(*_):
        raise OSError("No space left")

    monkeypatch.setattr(writers, "write_csv", full_disk)
    assert export("run --format csv --out text --overwrite") == 2
    assert digest(run.parent) == before
