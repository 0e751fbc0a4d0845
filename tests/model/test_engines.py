"""One seed, one result: on either engine, on any number of threads, in any process."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Person, Scenario, load_inputs
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core import compiler, jit, messages
from tests.helpers import Timetable, on_map, ring_of_friends, scattered, simulate, wanderers

RECORDS, FRIENDS = wanderers(), ring_of_friends()
OPTIONS = {
    "speed": 0.7,
    "by_degree": True,
    "alpha": 0.6,
    "similarity_lifetime": 5,
    "social_fallback": "return",
}
SPRING = {"start": "2024-03-29T13:30", "timezone": "Europe/London"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings"),
    [(model, {}) for model in CATALOGUE]
    + [
        ("sts-epr", OPTIONS | SPRING | {"wrap": False}),
        ("geosim-gravity", OPTIONS | SPRING),
        ("timegeo", OPTIONS),
        ("recency-epr", OPTIONS | {"memory_days": 0.5}),
        ("levy", {"speed": 0.3}),
        ("ditras", {"scheduler": "waiting-time-diary", "speed": 0.3}),
    ],
    ids=lambda value: value if isinstance(value, str) else "options" if value else "plain",
)
def test_the_engines_agree_exactly(model, settings):
    scenario = Scenario(records=RECORDS, friends=FRIENDS, model=model, days=5, seed=3, **settings)
    inputs = load_inputs(scenario)
    mesa, compiled = (
        MobilityModel(scenario, engine=engine, inputs=inputs) for engine in ("mesa", "compiled")
    )
    table = mesa.run()
    assert len(table) > 4 * 30
    pd.testing.assert_frame_equal(table, compiled.run(), check_exact=True)
    pd.testing.assert_frame_equal(
        *(each.datacollector.get_model_vars_dataframe() for each in (mesa, compiled))
    )
    assert (len(mesa.agents), len(compiled.agents)) == (30, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings"), [("sts-epr", OPTIONS), ("geosim-gravity", OPTIONS), ("timegeo", {})]
)
def test_threads_do_not_change_the_result(model, settings):
    scenario = Scenario(records=RECORDS, model=model, people=30_000, days=1, **settings)
    inputs = load_inputs(scenario)
    models = [MobilityModel(scenario, engine="compiled", inputs=inputs, threads=n) for n in (1, 2, 4)]
    one, *more = (each.run() for each in models)
    assert one.loc[one["action"] != "start", "datetime"].dt.hour.value_counts().max() > 2000
    assert all(one.equals(other) for other in more)
    counts, *others = (each.datacollector.get_model_vars_dataframe() for each in models)
    assert all(counts.equals(other) for other in others)


@pytest.mark.slow
def test_shuffled_rows_and_another_hash_seed_give_the_same_output(tmp_path):
    RECORDS.sample(frac=1, random_state=0).to_csv(tmp_path / "records.csv", index=False)
    reversed_edges = FRIENDS.set_axis(["target", "source"], axis=1)
    reversed_edges.sample(frac=1, random_state=0).to_csv(tmp_path / "friends.csv", index=False)
    command = "run --records records.csv --friends friends.csv --model sts-epr --seed 5 --no-report --out out"
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    subprocess.run(
        [sys.executable, "-m", "stsepr_mesa", *command.split()], cwd=tmp_path, env=environment, check=True
    )
    here = MobilityModel(Scenario(records=RECORDS, friends=FRIENDS, model="sts-epr"), seed=5).run()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out" / "trajectories.parquet"), here)


def test_seeds_differ_from_each_other_and_touch_no_global_generator():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    scenario = on_map(scattered(30), "geosim", people=10, days=2)
    assert len({tuple(simulate(scenario, seed=seed)["tile"]) for seed in range(5)}) == 5
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


def test_people_keep_their_luck_when_others_join():
    few, many = (simulate(on_map(scattered(30), "d-epr", people=people, days=2)) for people in (10, 100))
    pd.testing.assert_frame_equal(few, many.head(len(few)))


def test_a_longer_run_begins_like_a_shorter_one():
    short, long = (simulate(on_map(scattered(30), "geosim", people=20, days=days)) for days in (2, 4))
    columns = ["uid", "datetime", "tile", "action"]
    pd.testing.assert_frame_equal(short[columns], long.loc[long["hour"] < 48, columns].reset_index(drop=True))


def test_the_compiled_engine_refuses_a_subclass():
    class Homebody(Person):
        pass

    with pytest.raises(InputError, match="Homebody"):
        MobilityModel(
            on_map(scattered(3), "sts-epr"), engine="compiled", person=Homebody, scheduler=Timetable()
        )


@pytest.mark.slow
def test_the_compile_cache_notices_an_edit_to_a_callee_in_another_file(tmp_path):
    rules = tmp_path / "tiny" / "rules"
    rules.mkdir(parents=True)
    rules.with_name("core").mkdir()
    for module in (jit, compiler, messages):
        source = Path(module.__file__)
        (tmp_path / "tiny" / "core" / source.name).write_text(
            source.read_text().replace("stsepr_mesa", "tiny")
        )
    (rules / "caller.py").write_text(
        "from tiny.core.jit import kernel\nfrom tiny.rules.callee import value\n\n"
        "@kernel\ndef answer():\n    return value()\n"
    )

    def answer_and_cache_hits(value):
        (rules / "callee.py").write_text(
            f"from tiny.core.jit import jitable\n\n@jitable\ndef value():\n    return {value}\n"
        )
        code = "from tiny.rules.caller import answer; print(answer(), len(answer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).split()

    assert [answer_and_cache_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
