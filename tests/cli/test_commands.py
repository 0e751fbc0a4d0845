"""`stsepr run`, `fit`, `compare` and `models`, from files to files."""

import hashlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.catalogue import CATALOGUE
from tests.helpers import commuters, line, records_on, ring_of_friends, wanderers

QUICK = "run --records records.csv --model sts-epr --days 2 --no-report"


@pytest.fixture(autouse=True)
def _files(tmp_path):
    wanderers().to_csv(tmp_path / "records.csv", index=False)
    ring_of_friends().to_csv(tmp_path / "friends.csv", index=False)


def trajectories(folder):
    return pd.read_parquet(Path(folder, "trajectories.parquet"))


def described(folder):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_flags_reach_the_run_and_are_written_down(stsepr):
    flags = (
        "--people 12 --start 2024-06-01T08:00 --timezone Europe/Rome --tile-size 900 --seed 4 --engine mesa"
    )
    assert (
        stsepr(f"{QUICK} {flags} --set rho=0.3 --set by_degree=true --set speed=none --out out").status == 0
    )
    settings = {"people": 12, "start": "2024-06-01T08:00", "timezone": "Europe/Rome", "tile_size": 900}
    scenario = Scenario(records="records.csv", model="sts-epr", days=2, rho=0.3, by_degree=True, **settings)
    pd.testing.assert_frame_equal(trajectories("out"), MobilityModel(scenario, seed=4).run())
    run = described("out")
    assert (run["seed"], run["engine"], run["scenario"]["rho"], run["warning"]) == (4, "mesa", 0.3, None)
    assert run["inputs"]["records"]["sha256"] == hashlib.sha256(Path("records.csv").read_bytes()).hexdigest()
    assert not Path("out/report.html").exists()


@pytest.mark.slow
def test_a_result_is_replaced_only_with_overwrite_and_only_by_a_finished_run(stsepr):
    stsepr(f"{QUICK} --out out")
    refused = stsepr(f"{QUICK} --seed 1 --out out")
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert stsepr(f"{QUICK} --seed 1 --friends gone.csv --out out --overwrite").status == 2
    assert described("out")["seed"] == 0
    assert stsepr(f"{QUICK} --seed 1 --out out --overwrite").status == 0
    assert described("out")["seed"] == 1
    assert sorted(path.name for path in Path().iterdir()) == ["friends.csv", "out", "records.csv"]


@pytest.mark.slow
def test_with_no_folder_named_each_run_gets_a_new_one(stsepr):
    assert [stsepr(QUICK).status for _ in range(2)] == [0, 0]
    assert sorted(path.name for path in Path("results").iterdir()) == ["records", "records-2"]


@pytest.mark.slow
def test_fit_writes_a_profile_that_replaces_the_records(stsepr):
    command = "fit --records records.csv --friends friends.csv --out town.json"
    assert "30 people" in stsepr(command).out
    assert (stsepr(command).status, stsepr(f"{command} --overwrite").status) == (2, 0)
    stsepr(f"{QUICK} --friends friends.csv --people 40 --out direct")
    Path("records.csv").unlink()
    stsepr("run --set profile=town.json --model sts-epr --days 2 --people 40 --no-report --out later")
    pd.testing.assert_frame_equal(trajectories("later"), trajectories("direct"))


@pytest.mark.slow
def test_compare_scores_a_runs_folder_as_the_model_does(stsepr):
    stsepr(f"{QUICK} --friends friends.csv --tile-size 700 --out out")
    assert stsepr("compare records.csv out --friends friends.csv --out scores").status == 0
    model = MobilityModel(
        Scenario(records="records.csv", friends="friends.csv", model="sts-epr", days=2, tile_size=700)
    )
    model.run_to_end()
    written = pd.read_csv("scores/scores.csv")
    assert written["value"].to_numpy() == pytest.approx(
        model.compare().scores["value"].to_numpy(), nan_ok=True
    )
    assert Path("scores/report.html").exists()


@pytest.mark.slow
def test_awkward_ids_are_unchanged_in_every_output(stsepr):
    people, tiles = ["007", "7", "NA", "alice"], line([0, 1, 2]).assign(tile=["Home, London", "007", "NA"])
    records_on(tiles, [(uid, hour, hour // 5 % 3) for uid in people for hour in range(48)]).to_csv(
        "records.csv", index=False
    )
    tiles.to_csv("tiles.csv", index=False)
    Path("friends.csv").write_text("source,target\n007,7\nNA,alice\n")
    assert (
        stsepr(f"{QUICK} --friends friends.csv --set tiles=tiles.csv --set keep_ids=true --out out").status
        == 0
    )
    assert trajectories("out")["uid"].unique().tolist() == people
    assert set(trajectories("out")["tile"]) == set(tiles["tile"])
    assert stsepr("run --set profile=out/profile.json --model sts-epr --no-report --out again").status == 0
    assert set(trajectories("again")["tile"]) == set(tiles["tile"])


@pytest.mark.slow
def test_a_run_that_replays_history_says_so_wherever_it_writes(stsepr):
    outcome = stsepr("run --records records.csv --model buscope --days 1 --out out")
    assert "not anonymous" in outcome.err
    assert "not anonymous" in described("out")["warning"]
    for name in ("trajectories.parquet", "report.html"):
        assert b"not anonymous" in Path("out", name).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("run", "no map"),
        ("run paris", "paris"),
        ("run records.csv", "records.csv"),
        ("run nyc --set rho=5", "rho = '5'"),
        ("run nyc --set alpha=-1", "alpha = '-1'"),
        ("run nyc --set rhoo=0.5", "'rho'"),
        ("run nyc --set rho", "KEY=VALUE"),
        ("run nyc --set columns=[", "columns"),
        ("run nyc --set columns=a --set columns.uid=b", "columns"),
        ("run nyc --model nope", "sts-epr"),
        ("run nyc --start tomorrow", "tomorrow"),
        ("run nyc --people 0", "people"),
        ("run nyc --people many", "--people"),
        ("run nyc --tile-size 500", "tile_size"),
        ("run nyc --model buscope", "records"),
        ("run nyc --out records.csv", "records.csv"),
        ("run --records gone.csv", "gone.csv"),
        ("run --records friends.csv", "friends.csv"),
        ("run --set profile=records.csv", "records.csv"),
        ("fit nyc --out p.json", "records"),
        ("compare records.csv gone.parquet --out out", "gone.parquet"),
        ("compare records.csv records.csv --set rho=1 --out out", "rho"),
        ("compare records.csv records.csv --tile-size 0 --out out", "0"),
        ("models nope", "nope"),
    ],
)
def test_a_mistake_exits_with_status_2_and_one_message(stsepr, command, named):
    outcome = stsepr(command)
    assert (outcome.status, outcome.err.count("Error: ")) == (2, 1)
    assert named in outcome.err.partition("Error: ")[2]
    assert "Traceback" not in outcome.err
    assert sorted(path.name for path in Path().rglob("*") if path.is_file()) == ["friends.csv", "records.csv"]


@pytest.mark.slow
def test_a_run_in_which_nobody_moves_still_writes_its_report(stsepr):
    commuters(days=2).to_csv("records.csv", index=False)
    assert " and 0 records" in stsepr("run --records records.csv --model sts-epr --days 0.25 --out out").out
    assert Path("out/report.html").exists()


def test_models_lists_each_with_its_parameters_and_citation(stsepr):
    listing = " ".join(stsepr("models").out.split())
    for name, model in CATALOGUE.items():
        assert all(text in listing for text in (name, model.citation, *(f"{key}=" for key in model.tunable)))
    assert "rho=0.6: " in stsepr("models sts-epr").out


def test_help_does_not_import_the_numeric_stack():
    command = [sys.executable, "-X", "importtime", "-m", "stsepr_mesa", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "stsepr run nyc" in " ".join(done.stdout.split())
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "mesa"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("city", "people", "report"), [("nyc", 1001, "--no-report"), ("london", 622, "--report")]
)
def test_a_bundled_scenario_needs_no_network(stsepr, monkeypatch, city, people, report):
    def offline(*_):
        pytest.fail("the run reached for the network")

    monkeypatch.setattr(socket.socket, "connect", offline)
    monkeypatch.setattr(socket, "getaddrinfo", offline)
    assert stsepr(f"run {city} --model sts-epr {report} --out out").status == 0
    table = trajectories("out")
    assert table["uid"].nunique() == people
    assert f"{table['datetime'].min():%F} {table['leaving_datetime'].max():%F}" == "2012-04-10 2012-07-10"


@pytest.mark.parametrize(
    ("words", "option"),
    [
        ("run nyc --friends a.csv --friends b.csv", "--friends"),
        ("fit --out a.json --out=b.json", "--out"),
        ("verify --seeds 2 --model epr --model timegeo --seeds 3", "--seeds"),
    ],
)
def test_an_option_of_one_value_is_refused_twice(stsepr, words, option):
    outcome = stsepr(words)
    assert outcome.status == 2
    assert f"{option} is given more than once" in outcome.err
