"""One population on three real `dask worker`s on loopback, which the tests of this file share."""

import gc
import os
import signal
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import distributed
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Checkpoint, InputError, MobilityModel, Scenario
from stsepr_mesa.batch import split
from stsepr_mesa.batch.crew import CrewBrokenError
from stsepr_mesa.batch.split import ClusterRun
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core import spill
from stsepr_mesa.engine import memory
from stsepr_mesa.engine.part import Part, ties_matter
from stsepr_mesa.fitting.inputs import load_inputs
from tests.baseline.cases import streets
from tests.batch.test_cluster import started_cluster
from tests.cli.conftest import stsepr  # noqa: F401
from tests.helpers import EXACT, ring_of_friends, wanderers
from tests.scale.test_checkpoint import RESULTS

pytestmark = pytest.mark.slow

WORKERS = 3


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with (
        started_cluster(tmp_path_factory.mktemp("cluster")) as cluster,
        distributed.Client(cluster.address, set_as_default=False) as cluster.client,
    ):
        yield cluster


@pytest.fixture
def cluster(shared_cluster, monkeypatch):
    """With all its workers, whatever an earlier test did to them. Even a short run has several windows."""
    monkeypatch.setattr(memory, "LONGEST_WINDOW", 2)
    monkeypatch.setattr(split, "_PATIENCE", 0)
    shared_cluster.add_workers(WORKERS - sum(each.poll() is None for each in shared_cluster.processes[1:]))
    shared_cluster.client.wait_for_workers(WORKERS, timeout=120)
    return shared_cluster


def kill_a_worker(cluster):
    victim = next(process for process in cluster.processes[1:] if process.poll() is None)
    victim.kill()
    victim.wait()


def assert_same(many, one):
    one.run_to_end()
    pd.testing.assert_frame_equal(many.trajectories(), one.trajectories(), check_exact=True)
    pd.testing.assert_frame_equal(many.stays(), one.stays(), check_exact=True)
    pd.testing.assert_frame_equal(*(model.datacollector.get_model_vars_dataframe() for model in (many, one)))
    pd.testing.assert_frame_equal(many.population(), one.population())


def assert_same_files(names):
    for name in names:
        assert Path("many", name).read_bytes() == Path("one", name).read_bytes(), name


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("nyc --people 600 --days 5", RESULTS),
        ("nyc --people 300 --days 5 --model sts-epr --no-report", RESULTS[:5]),
        ("santiago --people 300 --days 3 --no-report", RESULTS[:5]),
        ("nyc-census --people 300 --days 3 --no-report", RESULTS[:5]),
    ],
)
def test_workers_write_what_one_machine_writes(cluster, stsepr, words, names):  # noqa: F811
    assert stsepr(f"run {words} --out one").status == 0
    outcome = stsepr(f"run {words} --out many --scheduler {cluster.address}")
    assert outcome.status == 0, outcome.err
    assert_same_files(names)


@pytest.mark.parametrize(
    ("name", "more"),
    [
        *((name, {}) for name in CATALOGUE),
        ("sts-epr", {"alpha": 0}),
        ("sts-epr", {"alpha": 0.7, "tie_kinds": True, "by_degree": True, "similarity_lifetime": 5}),
        ("sts-epr", {"roads": streets(), "attributes": pd.DataFrame({"age": range(30)})}),
        ("sts-epr", {"scheduler": "hours", "curfews": [{"hours": [11, 14]}]}),
        ("sts-epr-plus", {"alpha": 0.7, "scheduler": "survey", "roads": streets()}),
        ("sts-epr-plus", {"alpha": 0.7, "memory_days": 2, "curfews": [{"hours": [11, 14]}], "days": 12}),
    ],
)
def test_every_model_splits_exactly(cluster, name, more):
    limit = [{"km": 2, "until": "2024-01-03"}]
    settings = {"start": "2024-01-01", "days": 4, "distance_limits": limit} | EXACT | more
    scenario = Scenario(records=wanderers(), friends=ring_of_friends(), model=name, **settings)
    one = MobilityModel(scenario, engine="compiled", inputs=(inputs := load_inputs(scenario)))
    one.run_to_end()  # first, so that the workers find the rules compiled
    many = ClusterRun(scenario, cluster.address, inputs=inputs)
    assert_same(many, one)
    assert len(set(many.simulation.parts)) == WORKERS
    assert (many.simulation.exchanged > 0) == ties_matter(one.simulation.setup)
    assert isinstance(many.simulation.setup.parameters.records, Path)  # the table stays at home


def test_friends_elsewhere_are_joined_though_nobody_is_guided_by_them(cluster):
    scenario = Scenario.load("nyc", people=300, days=5)
    inputs = load_inputs(scenario)
    habits = inputs.profile.fits["habits"]._replace(alpha=np.array(0.0), company=np.array(0.9))
    inputs = replace(inputs, profile=replace(inputs.profile, fits=inputs.profile.fits | {"habits": habits}))
    one = MobilityModel(scenario, engine="compiled", inputs=inputs)
    assert one.run()["action"].isin(["social_exploration", "social_return"]).any()
    assert_same(ClusterRun(scenario, cluster.address, inputs=inputs), one)


def test_friends_elsewhere_hear_what_a_silent_person_forgets(cluster):
    """Someone with no move in sight forgets as a window is renewed, and not at a move."""
    scenario = Scenario.load("nyc", people=1500, days=20, whole_days=False, memory_days=2, alpha=0.9)
    assert_same(ClusterRun(scenario, cluster.address), MobilityModel(scenario, engine="compiled"))


@pytest.mark.parametrize("fetched", [False, True])
def test_a_run_outlives_a_killed_worker(cluster, monkeypatch, caplog, fetched):
    scenario = Scenario.load("nyc", people=600, days=9)

    def progress(done, _):
        monkeypatch.setattr(split, "_FETCH_EVERY", 0 if fetched and not 60 < done < 140 else np.inf)
        if done == 110:  # a window has been handed over since
            kill_a_worker(cluster)
        if done == 140:
            cluster.add_workers(1)
            cluster.client.wait_for_workers(WORKERS, timeout=120)

    many = ClusterRun(scenario, cluster.address, progress=progress)
    assert_same(many, MobilityModel(scenario, engine="compiled"))
    [said] = [message for message in caplog.messages if "goes back to" in message]
    assert (f"{many.clock.timestamps([many.clock.start])[0]:%Y-%m-%d}" in said) != fetched
    assert len(set(many.simulation._holders)) == WORKERS - (not fetched)  # the new one takes over at a fetch
    deadline = time.monotonic() + 30  # those that waited for its letters must let go of their parts
    while any(cluster.client.run(lambda: sum(type(each) is Part for each in gc.get_objects())).values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_an_interrupted_run_resumes_on_fewer_workers(cluster, stsepr, monkeypatch):  # noqa: F811
    words = "run nyc --people 400 --days 6 --set tie_kinds=true --no-report"
    on_cluster, step = f"{words} --out many --scheduler {cluster.address}", split.SplitSimulation.step

    def interrupted(run, deciding):
        step(run)
        if run.tick in (10, 70):
            os.kill(os.getpid(), signal.SIGINT)

    assert stsepr(f"{words} --out one").status == 0
    monkeypatch.setattr(spill, "HELD", 0)  # as in a large run, whose state is in files beside the checkpoint
    monkeypatch.setattr(split.SplitSimulation, "step", interrupted)
    assert stsepr(on_cluster).status == stsepr(f"{on_cluster} --resume").status == 130
    assert len(list(Path("many.unfinished").iterdir())) == 3  # the earlier state has gone
    assert "Resume it with --scheduler" in stsepr(f"{words} --out many --resume").err
    kill_a_worker(cluster)
    outcome = stsepr(f"{on_cluster} --resume")
    assert outcome.status == 0, outcome.err
    assert "Resuming at" in outcome.err
    assert_same_files(RESULTS[:5])
    assert not Path("many.unfinished").exists()


def test_what_cannot_be_done_is_said(cluster, stsepr, monkeypatch):  # noqa: F811
    scenario = Scenario.load("nyc", people=20, days=2)
    changing = stsepr(
        f"run nyc --people 20 --days 2 --set tie_formation=0.1 --no-report --scheduler {cluster.address}"
    )
    assert changing.status == 0
    assert "this machine does the run" in changing.err
    Checkpoint(MobilityModel(scenario, engine="compiled"), "alone").save()
    with pytest.raises(InputError, match="Resume it without --scheduler"):
        Checkpoint(ClusterRun(scenario, cluster.address, finish=False), "alone").restore()
    with pytest.raises(InputError, match="until it has ended"):
        ClusterRun(scenario, cluster.address, finish=False).trajectories()
    monkeypatch.setattr(
        split.SplitSimulation, "_advance", Mock(side_effect=CrewBrokenError("No way through"))
    )
    with pytest.raises(InputError, match="The same hours have now failed 3 times"):
        ClusterRun(scenario, cluster.address)
    monkeypatch.setattr(split, "code_digest", lambda: "another")
    with pytest.raises(InputError, match="another version"):
        ClusterRun(scenario, cluster.address)
