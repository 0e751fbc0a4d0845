import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Scenario


@pytest.fixture(scope="session")
def records():
    """Thirty people who wander over a few square kilometres for four days."""
    rng, count = np.random.default_rng(0), 900
    return pd.DataFrame(
        {
            "uid": [f"p{person}" for person in rng.integers(30, size=count)],
            "lat": 51.5 + 0.005 * rng.integers(5, size=count),
            "lng": -0.1 + 0.008 * rng.integers(5, size=count),
            "datetime": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(count) * 6, "min"),
        }
    )


@pytest.fixture
def town(records, tmp_path):
    records.to_csv(tmp_path / "town.csv", index=False)
    return Scenario(records=tmp_path / "town.csv", model="sts-epr", timezone="Europe/London")


@pytest.fixture
def in_process(monkeypatch):
    """Spares a test the start of a worker. Lists the jobs that were performed."""
    from stsepr_mesa.batch import executor, runner

    performed = []

    def on_this_process(parcel, count, workers):
        for task in range(count):
            yield executor._attempt(parcel(task))

    def execute(function, jobs, **where):
        performed.extend(jobs)
        return executor.execute(function, jobs, **where)

    monkeypatch.setattr(executor, "_on_processes", on_this_process)
    monkeypatch.setattr(runner, "execute", execute)
    return performed
