"""No command removes its own input, or a file that it did not write, with or without --overwrite."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from stsepr_mesa.data.output import digest
from stsepr_mesa.data.output.workspace import Workspace
from tests.batch.conftest import in_process  # noqa: F401
from tests.helpers import ring_of_friends, wanderers

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"
QUICK = "--set model=sts-epr --set days=2"
RUN = f"run {QUICK} --no-report"
BATCH = f"batch {QUICK} --records mine.csv --out b"


@pytest.fixture(autouse=True)
def _city(stsepr, in_process):  # noqa: F811
    wanderers().to_csv("mine.csv", index=False)
    ring_of_friends().to_csv("friends.csv", index=False)
    Path("base.toml").write_text('records = "mine.csv"\nmodel = "sts-epr"\ndays = 2\n')
    Path("city.toml").write_text('base = "base.toml"\n[[curfews]]\nhours = [20, 6]\n')
    assert stsepr(f"{RUN} --records mine.csv --out run").status == 0


@pytest.fixture
def refused(stsepr):
    """Checks that a command changes nothing, with the flag or without, and does not advise it."""

    def check(command, cause):
        before = digest("."), sorted(Path().rglob("*"))
        for flag in ("", " --overwrite"):
            outcome = stsepr(command + flag)
            assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
            assert "--overwrite" not in outcome.err
            assert (digest("."), sorted(Path().rglob("*"))) == before

    return check


def edit(name):
    """One character changes, and the size does not."""
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[::-1].replace(b"2", b"3", 1)[::-1])
    assert Path(name).read_bytes() != content


@pytest.mark.parametrize(
    "command",
    [
        "fit --records mine.csv --out mine.csv",
        "fit --records link.csv --out mine.csv",
        "fit --records mine.csv --out link.csv",
        "fit --records m*.csv --out mine.csv",
        "fit city.toml --out mine.csv",
        "compare mine.csv run --out run",
        "compare mine.csv run/trajectories.parquet --out linked",
        "compare mine.csv mine.csv --friends run/friendships.parquet --out run",
        "export run --out run",
        "export linked --what flows --out run/trajectories.parquet",
        f"{RUN} --records run/trajectories.parquet --out run",
        f"{RUN} --records mine.csv --records run/trajectories.parquet --out run",
        f"{RUN} --records r*/traj*.parquet --out run",
        f"{RUN} --records links --out run",
        f"{RUN} --records run --out run",
        f"{RUN} --set profile=run/profile.json --out run",
        f"{RUN} --records mine.csv --set timing_from=linked/profile.json --out run",
        "whatif city.toml --set profile=run/profile.json --out run",
        "verify --records mine.csv --trajectories run/trajectories.parquet --out run",
        "verify --records run/trajectories.parquet --out run",
        "prepare run/trajectories.parquet mine.csv friends.csv --out run",
    ],
)
def test_an_input_is_never_replaced(refused, command):
    Path("link.csv").symlink_to("mine.csv")
    Path("linked").symlink_to("run")
    Path("links").mkdir()
    Path("links/part.parquet").symlink_to("../run/trajectories.parquet")
    refused(command, "which this command reads")


@pytest.mark.parametrize(
    "command",
    [
        "export run --what trajectories --out mine.csv",
        "export run --what flows --out run/series.csv",
        "fit city.toml --out city.toml",
        "fit city.toml --out base.toml",
        "fit city.toml --out friends.csv",
    ],
)
def test_a_file_that_we_did_not_write_alone_is_never_replaced(refused, command):
    refused(command, "did not write")


def test_a_scenario_that_is_kept_in_the_result_protects_it(refused):
    Path("run/again.toml").write_text('base = "../base.toml"\n')
    refused("run run/again.toml --out run", "again.toml")


@pytest.mark.parametrize("name", ["flows.csv", "flows.parquet", "flows.gpkg", "city.json"])
def test_our_own_lone_file_is_replaced_until_it_is_edited(stsepr, refused, name):
    writer = "fit base.toml" if name == "city.json" else "export run --what flows"
    before, command = set(Path().iterdir()), f"{writer} --out {name}"
    assert [stsepr(command + flag).status for flag in ("", "", " --overwrite")] == [0, 2, 0]
    assert set(Path().iterdir()) == before | {Path(name)}
    written = Path(name).stat()
    edit(name)
    refused(command, "has changed since")
    os.utime(name, ns=(written.st_atime_ns, written.st_mtime_ns))
    refused(command, "has changed since")


def test_an_edit_of_the_same_size_protects_a_folder(refused):
    edit("run/series.csv")
    refused(f"{RUN} --records mine.csv --out run", "series.csv")


@pytest.mark.parametrize("out", ["run/tables", "run/flows.csv"])
def test_an_export_inside_a_run_can_be_repeated_and_outlives_another_run(stsepr, refused, out):
    assert [stsepr(f"export run --what flows --out {out} --overwrite").status for _ in range(2)] == [0, 0]
    refused(f"{RUN} --records mine.csv --out run", Path(out).name)


def test_a_batch_leaves_a_report_that_is_not_its_own(stsepr, refused):
    assert stsepr(f"{BATCH} --no-report").status == 0
    Path("b/report.html").write_text("mine")
    assert [stsepr(f"{BATCH} --no-report {flag}").status for flag in ("", "--overwrite")] == [0, 0]
    refused(BATCH, "report.html")
    assert Path("b/report.html").read_text() == "mine"


def test_a_batch_deletes_no_run_that_it_reads_or_that_was_changed(stsepr, refused):
    assert stsepr(f"{BATCH} --no-report --trajectories").status == 0
    (run,) = Path("b/runs").iterdir()
    refused(f"batch {QUICK} --records {run}/trajectories.parquet --out b", "which this command reads")
    edit(run / "trajectories.parquet")
    refused(f"{BATCH} --set rho=0.2", "trajectories.parquet")


def test_a_batch_does_not_put_trajectories_over_the_users_own(stsepr, refused):
    assert stsepr(f"{BATCH} --no-report").status == 0
    shutil.copy("run/trajectories.parquet", next(Path("b/runs").iterdir()))
    refused(f"{BATCH} --trajectories", "trajectories.parquet")


def test_reproduce_leaves_the_users_files(refused, real_data):
    Path("paper/comparison").mkdir(parents=True)
    Path("paper/comparison/report.html").write_text("mine")
    refused(f"reproduce --data {real_data} --out paper", "report.html")


def test_a_users_file_is_not_taken_for_a_checkpoint(refused):
    Path("new.unfinished").mkdir()
    Path("new.unfinished/checkpoint").write_text("mine")
    refused(f"{RUN} --records mine.csv --out new", "not a checkpoint")


def test_the_advice_for_an_unfinished_run_holds(stsepr, refused):
    Path("run.unfinished").mkdir()
    shutil.copy(STORED / "version-1.checkpoint", "run.unfinished/checkpoint")
    assert "--resume --overwrite" in stsepr(f"{RUN} --records mine.csv --out run").err
    Path("run/notes.txt").write_text("mine")
    refused(f"{RUN} --records mine.csv --out run", "notes.txt")


def test_what_the_first_release_wrote_can_be_replaced(stsepr):
    shutil.copy(STORED / "profile-1.json", "old.json")
    assert stsepr("fit base.toml --out old.json --overwrite").status == 0

    shutil.copytree(STORED / "run-1", "old")
    sizes = {file.name: file.stat().st_size for file in Path("old").iterdir()}
    Path("old/.stsepr-manifest.json").write_text(json.dumps({"version": 1, "files": sizes}))
    assert stsepr(f"{RUN} --records mine.csv --out old --overwrite").status == 0

    assert stsepr(f"{BATCH} --no-report --trajectories").status == 0
    next(Path("b/runs").glob("*/.stsepr-manifest.json")).unlink()
    assert stsepr(f"{BATCH} --no-report --set rho=0.2 --overwrite").status == 0
    assert len(list(Path("b/runs").iterdir())) == 1


WRITERS = [
    f"{RUN} --records mine.csv",
    "fit base.toml",
    "compare mine.csv run",
    "export run",
    "whatif city.toml",
    "verify --records mine.csv",
    "batch base.toml",
    "prepare mine.csv mine.csv friends.csv",
]


def test_an_out_that_cannot_exist_is_a_plain_error(stsepr):
    Path("loop").symlink_to("loop")
    before = sorted(Path().rglob("*"))
    for command in WRITERS:
        for out in ("x" * 300, f"{'x' * 300}/out", "mine.csv/out", "loop/out"):
            outcome = stsepr(f"{command} --out {out}")
            assert (outcome.status, "cannot be written" in outcome.err) == (2, True), (command, outcome.err)
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize("command", ["run", "fit", "whatif", "batch", "verify", "export"])
def test_an_input_that_the_system_refuses_gives_one_message(stsepr, command):
    outcome = stsepr(f"{command} {'x' * 300} --out out")
    assert (outcome.status, outcome.err.count("\n"), "x" * 300 in outcome.err) == (2, 1, True)


EACH_COMMAND = """
import sys
from stsepr_mesa.cli import main
for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as stop:
        print("status", stop.code)
"""


def in_new_process(commands, *, prefix=(), **environment):
    words = [*prefix, sys.executable, "-c", EACH_COMMAND, *commands]
    done = subprocess.run(words, capture_output=True, env=os.environ | environment, encoding="cp1252")
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.skipif(sys.platform != "linux", reason="needs setpriv")
def test_an_out_in_a_folder_that_cannot_be_entered_is_a_plain_error():
    Path("shut").mkdir(0)
    rights = "-dac_override,-dac_read_search"  # by which root ignores permissions
    prefix = ["setpriv", f"--bounding-set={rights}", f"--inh-caps={rights}"] * (os.getuid() == 0)
    commands = [*(f"{command} --out shut/out" for command in WRITERS), "download shut/data"]
    done = in_new_process(commands, prefix=prefix)
    assert done.stdout.count("status 2") == done.stderr.count("Permission denied") == len(commands)


def test_a_console_with_few_characters_gets_the_nearest():
    commands = ["models", "models sts-epr", "whatif city.toml --seeds 3 --out Győr", "export run --out 北京"]
    done = in_new_process(commands, PYTHONIOENCODING="cp1252")
    assert done.stdout.count("status 0") == len(commands)
    assert re.search(r"During the interventions: .* -\d", done.stdout)
    assert "Gyor" in done.stdout


KILLED = """
import glob, os, signal, sys
from stsepr_mesa.cli import main, progress
stages = progress.stages  # an export also shows one before it has a draft
progress.stages = lambda: os.kill(os.getpid(), signal.SIGKILL) if glob.glob("results/.killed.*") else stages()
main(sys.argv[1:])
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
@pytest.mark.parametrize("command", ["export run", "whatif city.toml", "verify --records mine.csv"])
def test_the_next_command_clears_a_killed_ones_draft_and_not_a_live_ones(stsepr, command):
    with Workspace.claim("results/live") as live, live.draft() as draft:
        subprocess.run([sys.executable, "-c", KILLED, *command.split(), "--out", "results/killed"])
        assert len(list(Path("results").glob(".killed.*.partial/draft"))) == 1
        assert stsepr("export run --out results/next").status == 0
        assert "Another run is writing" in stsepr(f"{command} --out results/live").err
        assert draft.exists()
    assert list(Path("results").iterdir()) == [Path("results/next")]


def test_records_given_twice_are_both_read(stsepr):
    records = pd.read_csv("mine.csv")
    first = records["uid"] < "p2"
    records[first].to_csv("a.csv", index=False)
    records[~first].to_csv("b.csv", index=False)
    both = "--records a.csv --records b.csv"
    assert "30 people" in stsepr(f"fit {both} --set model=sts-epr --out both.json").out
    assert stsepr(f"batch {QUICK} {both} --out two").status == stsepr(f"{BATCH} --no-report").status == 0
    assert pd.read_csv("two/scores.csv")["value"].equals(pd.read_csv("b/scores.csv")["value"])
    assert "2 files" in Path("two/report.html").read_text(encoding="utf-8")
    records[~first][1:].to_csv("b.csv", index=False)
    assert "the input records has changed" in stsepr(f"batch {QUICK} {both} --out two").err
