from concurrent.futures import Future

import numpy as np
import pytest

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.engine import team

pytestmark = pytest.mark.slow


def lived(threads, pool=None):
    scenario = Scenario.load("nyc", model="sts-epr", people=1500, days=31)  # more than one window
    model = MobilityModel(scenario, engine="compiled", threads=threads)
    if pool:
        run = model.simulation
        run._team = team.Team(pool, threads, run.world, run.calendar)
    return model.run(), model.collector.get_model_vars_dataframe()


@pytest.mark.parametrize("threads", [2, 7])
def test_small_shares_on_more_threads_than_cores_change_nothing(monkeypatch, threads):
    monkeypatch.setattr(team, "_PEOPLE_PER_THREAD", 5)
    for alone, shared in zip(lived(1), lived(threads), strict=True):
        assert shared.equals(alone)


def test_the_leader_does_the_shares_of_helpers_who_never_come(monkeypatch):
    class Absent:
        asked = 0

        def submit(self, *_):
            self.asked += 1
            gone = Future()
            gone.set_result(None)
            return gone

    monkeypatch.setattr(team, "_PEOPLE_PER_THREAD", 5)
    pool = Absent()
    assert lived(3, pool)[0].equals(lived(1)[0])
    assert pool.asked > 1000


def test_helpers_leave_a_model_that_is_no_longer_stepped():
    model = MobilityModel(
        Scenario.load("nyc", model="sts-epr", people=20_000, days=2), 1, "compiled", threads=2
    )
    for _ in range(19):
        model.step()
    (helper,) = model.simulation._team._helpers.values()
    assert helper.result(timeout=60) is None
    assert not np.any(model.simulation._team._seats["state"])
