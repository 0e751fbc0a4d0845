import html
import re
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from stsepr_mesa.batch import job, report
from stsepr_mesa.batch.plan import Batch
from stsepr_mesa.batch.runner import run_batch
from stsepr_mesa.cli import main

pytestmark = pytest.mark.slow


def stsepr(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code


def test_flags_sweep_a_bundled_scenario(tmp_path, in_process, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = "--set", "people=40", "--set", "days=3", "--replicates", 2
    assert stsepr("batch", "nyc", *small, "--sweep", "model=sts-epr, geosim", "--sweep", "rho=[0.3,0.6]") == 0
    assert "8 of 8 runs finished." in capsys.readouterr().out
    summary = pd.read_csv("results/nyc-batch/summary.csv").query("score == 'jensen_shannon'")
    assert set(zip(summary["model"], summary["rho"], strict=True)) == {
        (model, rho) for model in ("sts-epr", "geosim") for rho in (0.3, 0.6)
    }
    page = (tmp_path / "results/nyc-batch/report.html").read_text(encoding="utf-8")
    assert all(f"{row.mean:.4f}<small>± {row.deviation:.4f}" in page for row in summary.itertuples())
    assert not re.search("https?://", page)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sweep", "rho"], "KEY=A,B,C"),
        (["--sweep", "rho=0.1,,0.2"], "KEY=A,B,C"),
        (["--sweep", "rho=[0.1"], "--sweep rho=[0.1"),
        (["--sweep", "rho=0.1", "--sweep", "rho=0.2"], "rho twice"),
        (["--sweep", "rho=0.1", "--set", "rho=0.2"], "both set and swept"),
        (["--sweep", "tile-size=100,200"], "tile_size does not go with profile"),
        (["--set", "replicates=3"], "'replicates' is not a setting"),
        (["--replicates", "0"], "replicates = 0"),
    ],
)
def test_mistakes_exit_with_2(flags, message, tmp_path, capsys):
    assert stsepr("batch", "nyc", *flags, "--out", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_failures_are_listed_and_exit_with_1(town, tmp_path, in_process, monkeypatch, capsys):
    monkeypatch.setattr(job, "MobilityModel", lambda *_, **__: 1 / 0)
    assert stsepr("batch", "--records", town.records, "--out", tmp_path / "out") == 1
    assert "Failed: the scenario, seed 0: ZeroDivisionError" in capsys.readouterr().err


def test_a_killed_client_leaves_no_worker_and_resumes(town, tmp_path, in_process):
    out = tmp_path / "out"
    flags = [
        "batch",
        "--records",
        town.records,
        "--replicates",
        30,
        "--workers",
        1,
        "--no-report",
        "--out",
        out,
    ]
    client = subprocess.Popen([sys.executable, "-m", "stsepr_mesa", *map(str, flags)])
    try:
        while not any(out.glob("runs/*/result.json")):
            assert client.poll() is None
            time.sleep(0.005)
        workers = psutil.Process(client.pid).children()
    finally:
        client.kill()
        client.wait()
    finished, deadline = len(list(out.glob("runs/*/result.json"))), time.monotonic() + 30
    assert stsepr(*flags) == 0
    assert len(in_process) == 30 - finished
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_case_names_stay_text_and_a_large_batch_keeps_a_short_page(town, tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(report, "MAX_ROWS", 2)
    names = ["=<b>$\\one$</b>", "=<b>two</b>", "=<b>three</b>"]
    cases = {name: {"rho": 0.2 * number} for number, name in enumerate(names, 1)}
    out = run_batch(Batch(town, cases=cases), tmp_path / "out").folder
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(name not in page and html.escape(name) in page for name in names)
    assert "also holds the other 1" in page
    assert pd.read_csv(out / "runs.csv")["case"].tolist() == [f"'{name}" for name in names]
