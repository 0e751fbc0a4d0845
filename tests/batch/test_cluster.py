"""Against a real `dask scheduler` and real `dask worker`s on loopback, each in a folder of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.batch.executor import connect, execute
from stsepr_mesa.batch.plan import Batch
from stsepr_mesa.batch.runner import run_batch
from tests.batch.tasks import obey

pytestmark = pytest.mark.slow


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *arguments):
        home = self.folder / f"process-{len(self.processes)}"
        home.mkdir()
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[2]),  # for tests.batch.tasks
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
        }
        loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *arguments, *loopback]
        with (home / "log").open("w") as log:
            self.processes.append(
                subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
            )
        return home

    def start_scheduler(self):
        file = self.start("scheduler", "--port", "0", "--scheduler-file", "address.json") / "address.json"
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline, file.with_name("log").read_text()
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count):
        for _ in range(count):
            self.start("worker", self.address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")


@contextmanager
def started_cluster(folder):
    cluster = Cluster(folder)
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path_factory):
    with started_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def test_a_cluster_needs_no_shared_folder_and_outlives_a_killed_worker(cluster, town, tmp_path, monkeypatch):
    cluster.add_workers(2)
    monkeypatch.chdir(tmp_path)
    scenario = Scenario(**town.given | {"records": "town.csv"})  # a path that means nothing to the workers
    expected = [MobilityModel(scenario, seed, "compiled") for seed in range(6)]

    def advance(done, total):
        if total == 6 and done == 0:
            Path("town.csv").unlink()
        if total == 6 and done == 2:
            cluster.processes[-1].kill()

    batch = Batch(scenario, replicates=6)
    results = run_batch(
        batch, "out", scheduler=cluster.address, trajectories=True, report=False, stage=lambda _: advance
    )
    assert results.failures == []
    assert cluster.processes[-1].wait(10)
    for run, model in zip(results.runs["run"], expected, strict=True):
        pd.testing.assert_frame_equal(pd.read_parquet(f"out/runs/{run}/trajectories.parquet"), model.run())
        pd.testing.assert_frame_equal(pd.read_parquet(f"out/runs/{run}/stays.parquet"), model.stays())
        scores = results.scores.loc[results.scores["run"] == run, ["measure", "score", "value", "floor"]]
        pd.testing.assert_frame_equal(scores.reset_index(drop=True), model.compare().scores, check_exact=True)


def test_a_task_that_kills_its_workers_fails_alone(cluster):
    cluster.add_workers(3)
    outcomes = sorted(execute(obey, [2, "raise", 3, 4, "die"], scheduler=cluster.address))
    assert [outcome.value for outcome in outcomes] == [4, None, 9, 16, None]
    assert outcomes[1].error == "KeyError: 'as asked'"
    assert "worker died" in outcomes[4].error


def test_a_lost_scheduler_is_reported(cluster):
    cluster.add_workers(1)
    connect(cluster.address).close()  # a scheduler is slow to answer its first client
    with dask.config.set({"distributed.comm.timeouts.connect": "3s"}):
        outcomes = execute(obey, [2, 3, 4], scheduler=cluster.address)
        assert next(outcomes).value == 4
        cluster.processes[0].kill()
        with pytest.raises(InputError, match="was lost"):
            list(outcomes)


def test_a_silent_address_is_reported():
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))  # ours, and not listening
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            list(execute(obey, [1], scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}"))
