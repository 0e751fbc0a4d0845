"""What batches, studies and exports write can be handed out, and read back."""

from pathlib import Path

import osmnx
import pandas as pd
import pytest
import shapely

from stsepr_mesa.data.records import read_records
from tests.batch.conftest import in_process  # noqa: F401
from tests.helpers import line, ring_of_friends, wanderers
from tests.roads.towns import bypass

pytestmark = pytest.mark.slow


@pytest.fixture
def city(tmp_path):
    """A scenario whose folder and people have names that must stay behind."""
    (folder := tmp_path / "secret-folder").mkdir()
    records = wanderers()
    records.assign(uid="secret-" + records["uid"]).to_csv(folder / "records.csv", index=False)
    ("secret-" + ring_of_friends()).to_csv(folder / "friends.csv", index=False)
    area = shapely.Point(records["lng"][0], records["lat"][0]).buffer(0.01)
    (folder / "area.geojson").write_text(shapely.to_geojson(area))
    (folder / "city.toml").write_text(
        'records = "records.csv"\nfriends = "friends.csv"\nmodel = "sts-epr"\ndays = 2\n'
        '[[closures]]\narea = "area.geojson"\n'
    )
    return folder / "city.toml"


def test_no_path_and_no_real_id_is_written(stsepr, city, in_process):  # noqa: F811
    for command in ("batch --trajectories --out out/b", "whatif --seeds 2 --out out/w", "run --out run"):
        assert stsepr(command, city).status == 0
    assert stsepr("export run --what trajectories,trips,contacts --format csv --out out/e").status == 0
    for file in filter(Path.is_file, Path("out").rglob("*")):
        text = pd.read_parquet(file).to_csv() if file.suffix == ".parquet" else file.read_text("utf-8")
        assert "secret-" not in text, file


def test_a_list_of_files_that_are_each_a_person_shows_no_name(stsepr):
    listed = []
    for uid, rows in wanderers().groupby("uid"):
        rows.drop(columns="uid").to_csv(f"secret-{uid}.csv", index=False)
        listed += ["--records", f"secret-{uid}.csv"]
    assert stsepr("run --model sts-epr --days 2", *listed).status == 0
    assert Path("results/run/report.html").exists()
    for file in Path("results/run").iterdir():
        assert b"secret-" not in file.read_bytes(), file


def test_a_batch_notices_an_edited_area(stsepr, city, in_process):  # noqa: F811
    assert stsepr("batch --no-report --out b", city).status == 0
    area = city.with_name("area.geojson")
    area.write_text(shapely.to_geojson(shapely.from_geojson(area.read_text()).buffer(0.01)))
    assert "the input area 1 has changed" in stsepr("batch --no-report --out b", city).err


def test_an_exported_csv_reads_back_with_the_same_ids(stsepr):
    odd = {"p1": "-1", "p2": "'-1", "p3": "=A1", "p4": "'plain", "p5": "@home"}
    wanderers().replace({"uid": odd}).to_parquet("odd.parquet")
    assert (
        stsepr("run --records odd.parquet --model sts-epr --set keep_ids=true --no-report --out run").status
        == 0
    )
    assert stsepr("export run --what trajectories --out back.csv").status == 0
    assert set(read_records("back.csv")["uid"]) == set(pd.read_parquet("odd.parquet")["uid"])


def test_compare_takes_the_runs_own_graph(stsepr, city):
    assert stsepr("run --out run", city).status == 0
    real = city.with_name("records.csv"), "run", "--friends", city.with_name("friends.csv")
    assert stsepr("compare --out scores", *real).status == 0
    own, again = (
        pd.read_csv(f"{out}/scores.csv").query("measure.str.contains('similarity')")["value"]
        for out in ("run", "scores")
    )
    assert own.notna().any()
    assert again.tolist() == pytest.approx(own.tolist(), nan_ok=True)


def test_a_run_carries_its_roads_and_not_their_folder(stsepr):
    Path("secret").mkdir()
    osmnx.save_graphml(bypass(), "secret/town.graphml")
    line([0, 0.5, 4]).to_csv("tiles.csv", index=False)
    town = "--set tiles=tiles.csv --set relevance=uniform --set roads=secret/town.graphml"
    assert stsepr(f"run {town} --model epr --people 5 --days 2 --out run").status == 0
    assert "secret" not in Path("run/run.json").read_text("utf-8")
    Path("secret/town.graphml").unlink()
    Path("run").rename("moved")
    assert stsepr("export moved --what routes --out routes.parquet").status == 0
    assert len(pd.read_parquet("routes.parquet"))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("", ["New ids", "Pooled where fewer than 5"]),
        ("--set keep_ids=true --set min_people=1", ["Real ids", "Not pooled"]),
        ("--set keep_ids=true --people 9 --set min_people=3", ["New ids", "Pooled where fewer than 3"]),
    ],
)
def test_the_report_says_what_the_run_gives_away(stsepr, city, settings, said):
    assert stsepr(f"run {settings} --out run", city).status == 0
    page = Path("run/report.html").read_text("utf-8")
    assert [words for words in said if words not in page] == []
