import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.cli.unfinished import claim
from stsepr_mesa.runs.checkpoint import Checkpoint
from tests.cli.conftest import stsepr  # noqa: F401
from tests.helpers import line, on_map, wanderers

SAMPLE = Path(__file__).parents[1] / "stored" / "version-1.checkpoint"
RUN = "run nyc --model sts-epr --people 60 --days 3"
RESULTS = (
    "trajectories.parquet",
    "stays.parquet",
    "friendships.parquet",
    "series.csv",
    "people.parquet",
    "scores.csv",
    "report.html",
    "run.json",
)


def small(engine="compiled", **settings):
    return MobilityModel(Scenario.load("nyc", **{"people": 60, "days": 4} | settings), engine=engine)


def after(model, ticks, path):
    checkpoint = Checkpoint(model, path)
    for _ in range(ticks):
        model.step()
    checkpoint.save()
    return checkpoint


def assert_same_end(resumed, whole):
    pd.testing.assert_frame_equal(resumed.run(), whole.run())
    pd.testing.assert_frame_equal(*(m.datacollector.get_model_vars_dataframe() for m in (resumed, whole)))
    pd.testing.assert_frame_equal(resumed.friendships, whole.friendships)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["compiled", "mesa"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"model": "geosim"},
        {"model": "sts-epr", "tie_formation": 0.8, "tie_fade_days": 2, "tie_kinds": True},
        {"distance_limits": [{"km": 2, "from": "2012-04-11", "until": "2012-04-13"}]},
    ],
)
def test_a_restored_run_ends_as_the_uninterrupted_one(tmp_path, engine, settings):
    stopped, resumed = (
        after(small(engine, **settings), 61, tmp_path / "saved").model,
        small(engine, **settings),
    )
    Checkpoint(resumed, tmp_path / "saved").restore()
    assert (resumed.steps, resumed.now) == (61, stopped.now)
    assert [person.cell.coordinate for person in resumed.people] == [
        p.cell.coordinate for p in stopped.people
    ]
    assert_same_end(resumed, small(engine, **settings))


def sample_model():
    friends = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    return MobilityModel(on_map(line(range(6)), "geosim", days=6, friends=friends), engine="compiled")


def test_a_stored_checkpoint_still_resumes():
    """A file of version 1 is replayed, and a published model on a given map still makes the same moves."""
    resumed = sample_model()
    checkpoint = Checkpoint(resumed, SAMPLE)
    with zipfile.ZipFile(SAMPLE) as archive:  # digests of tables in memory may differ between pandas releases
        checkpoint._identity["inputs"] = json.loads(archive.read("header.json"))["inputs"]
    checkpoint.restore()
    assert resumed.steps == 70
    assert_same_end(resumed, sample_model())


def test_other_settings_and_other_inputs_are_refused(tmp_path):
    after(small(), 5, tmp_path / "saved")
    with pytest.raises(InputError, match="seed was 0, and is now 1"):
        Checkpoint(small(seed=1), tmp_path / "saved").restore()

    def from_file(name, records):
        records.to_csv(tmp_path / name, index=False)
        return MobilityModel(Scenario(records=tmp_path / name, model="sts-epr"), engine="compiled")

    after(from_file("a.csv", wanderers()), 5, tmp_path / "saved")
    Checkpoint(from_file("moved.csv", wanderers()), tmp_path / "saved").restore()
    with pytest.raises(InputError, match="the content of records has changed"):
        Checkpoint(from_file("a.csv", wanderers()[1:]), tmp_path / "saved").restore()


def test_damaged_and_newer_files_are_refused_and_leave_the_model_alone(tmp_path):
    path, model = after(small(), 50, tmp_path / "saved").path, small()
    whole = path.read_bytes()
    flip = whole.index(b"activities/tile") + 200
    for damaged in (b"", whole[: len(whole) // 2], whole[:-9], whole[:flip] + b"\x55" + whole[flip + 1 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="cut short, damaged"):
            Checkpoint(model, path).restore()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": "stsepr-checkpoint", "version": 99}))
    with pytest.raises(InputError, match="has version 99"):
        Checkpoint(model, path).restore()
    assert_same_end(model, small())


def test_a_full_disk_leaves_the_last_checkpoint_good(tmp_path):
    resource = pytest.importorskip("resource")
    checkpoint = after(small(), 10, tmp_path / "saved")
    checkpoint.model.step()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (checkpoint.path.stat().st_size // 2, usual[1]))
    try:
        with pytest.raises(InputError, match=r"cannot be written.*last checkpoint is intact"):
            checkpoint.save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert list(tmp_path.iterdir()) == [checkpoint.path]
    Checkpoint(resumed := small(), checkpoint.path).restore()
    assert resumed.steps == 10
    assert_same_end(resumed, small())


def test_only_a_checkpoint_is_saved_over(tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        after(small(), 1, tmp_path / "mine.csv")
    assert (tmp_path / "mine.csv").read_text() == "mine"
    (tmp_path / "old").write_bytes(SAMPLE.read_bytes())
    after(small(), 1, tmp_path / "old")
    Checkpoint(resumed := small(), tmp_path / "old").restore()
    assert resumed.steps == 1


def test_a_short_run_saves_nothing(tmp_path):
    Checkpoint(model := small(), tmp_path / "saved").run_to_end()
    assert not model.running
    assert not list(tmp_path.iterdir())


# Sends itself a signal after so many calls of a function.
STOPPING = """
import itertools, os, pkgutil, signal, sys
from stsepr_mesa.cli import main
owner, name, calls, number, *words = sys.argv[1:]
owner, count = pkgutil.resolve_name(owner), itertools.count(1)
signal.signal(signal.SIGINT, signal.default_int_handler)
def stopping(*arguments, usual=getattr(owner, name)):
    result = usual(*arguments)
    if next(count) == int(calls):
        os.kill(os.getpid(), getattr(signal, number))
    return result
setattr(owner, name, stopping)
main(words)
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_ctrl_c_and_kills_at_every_stage_lose_nothing(stsepr):  # noqa: F811
    def stop(where, more):
        command = [sys.executable, "-c", STOPPING, *f"{where} {RUN} {more}".split()]
        return subprocess.run(command, capture_output=True, text=True)

    first = stop("stsepr_mesa.engine.simulation:Simulation step 20 SIGINT", "")
    assert first.returncode == 130
    assert "--resume" in first.stderr
    assert "has not finished" in stsepr(f"{RUN} --out results/nyc").err
    assert "seed was 0" in stsepr(f"{RUN} --resume --seed 1").err
    while_saving = stop("os fsync 5 SIGKILL", "--resume --checkpoint-every 0")
    assert "Resuming at 2012-04-10 20:00" in while_saving.stderr
    while_writing = stop("stsepr_mesa.runs.tables write_lives 1 SIGKILL", "--resume")
    assert "Resuming at 2012-04-11 00:00" in while_writing.stderr
    assert list(Path("results").glob(".*/draft/trajectories.parquet"))

    assert stsepr(f"{RUN} --resume").status == stsepr(f"{RUN} --out whole").status == 0
    assert list(Path("results").iterdir()) == [Path("results/nyc")]
    for name in RESULTS:
        assert Path("results/nyc", name).read_bytes() == Path("whole", name).read_bytes(), name


def test_two_runs_do_not_share_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = claim(None, "town")
    assert claim(None, "town").out == Path("results/town-2")
    with pytest.raises(InputError, match="Another run is writing"):
        claim(first.out, "town")
