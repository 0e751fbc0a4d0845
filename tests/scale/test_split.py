from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.batch import split
from stsepr_mesa.batch.executor import Outcome
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.fitting.inputs import load_inputs
from tests.baseline.cases import streets
from tests.batch.test_cluster import cluster  # noqa: F401
from tests.cli.conftest import stsepr  # noqa: F401
from tests.helpers import EXACT, wanderers
from tests.scale.test_checkpoint import RESULTS

pytestmark = pytest.mark.slow

TRIOS = pd.DataFrame([(f"p{one}", f"p{one + 10}") for one in range(20)], columns=["source", "target"])


def test_real_workers_write_what_one_machine_writes(cluster, stsepr):  # noqa: F811
    cluster.add_workers(2)
    TRIOS.to_csv("friends.csv", index=False)
    wanderers().to_csv("town.csv", index=False)
    for words, names, connected in (
        ("nyc --people 200 --days 5 --set alpha=0", RESULTS, False),
        ("santiago --people 100 --days 3 --set alpha=0 --no-report", RESULTS[:5], False),
        ("nyc --people 200 --days 5 --model sts-epr --no-report", RESULTS[:4], True),
        (
            "--records town.csv --friends friends.csv --set tie_kinds=true --set keep_ids=true --no-report",
            RESULTS[:4],
            False,
        ),
    ):
        outcome = stsepr(f"run {words} --overwrite --out many --scheduler {cluster.address}")
        assert outcome.status == stsepr(f"run {words} --overwrite --out one").status == 0, outcome.err
        assert ("cannot be split" in outcome.err) == connected
        for name in names:
            assert Path("many", name).read_bytes() == Path("one", name).read_bytes(), name
    changing = stsepr(
        f"run nyc --people 20 --days 2 --set tie_formation=0.1 --no-report --scheduler {cluster.address}"
    )
    assert changing.status == 0
    assert "this machine does the run" in changing.err


@pytest.mark.parametrize(
    ("name", "more"),
    [
        *((name, {}) for name in CATALOGUE),
        ("sts-epr", {"roads": streets(), "attributes": pd.DataFrame({"age": range(30)})}),
        ("sts-epr-plus", {"scheduler": "survey", "roads": streets()}),
        ("sts-epr-plus", {"memory_days": 2, "curfews": [{"hours": [11, 14]}]}),
        ("sts-epr", {"scheduler": "hours", "curfews": [{"hours": [11, 14]}]}),
    ],
)
def test_every_model_splits_exactly(monkeypatch, name, more):
    def backwards(function, parts, scheduler):
        assert len(parts) > 5
        assert isinstance(parts[0].parameters.records, Path)  # the table stays at home
        return (Outcome(index, function(parts[index])) for index in reversed(range(len(parts))))

    monkeypatch.setattr(split, "execute", backwards)
    limit = [{"km": 2, "until": "2024-01-03"}]
    period = {"start": "2024-01-01", "days": 30}  # two windows
    scenario = Scenario(
        records=wanderers(), friends=TRIOS, model=name, distance_limits=limit, **period, **EXACT, **more
    )
    inputs = load_inputs(scenario)
    many, one = (
        split.ClusterRun(scenario, "", inputs=inputs),
        MobilityModel(scenario, engine="compiled", inputs=inputs),
    )
    pd.testing.assert_frame_equal(many.trajectories(), one.run())
    pd.testing.assert_frame_equal(*(model.datacollector.get_model_vars_dataframe() for model in (many, one)))
    pd.testing.assert_frame_equal(many.stays(), one.stays())
    pd.testing.assert_frame_equal(many.population(), one.population())


def test_parts_hold_everyone_once_and_cut_no_friendship():
    setup = MobilityModel(Scenario.load("nyc", people=500, days=1), engine="compiled").simulation.setup
    with collect_notes() as notes:
        parts = split.independent_parts(setup, 16)
    assert np.array_equal(np.sort(np.concatenate(parts)), np.arange(500))
    assert sum(len(setup.part(members).edges) for members in parts) == len(setup.edges)
    assert f"{len(parts[0])} of the 500 people" in notes[0]
