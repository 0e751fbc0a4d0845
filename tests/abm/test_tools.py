"""Mesa's own tools: `batch_run`, `DataCollector`, and copies of a model."""

import copy
import inspect

import mesa
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Checkpoint, InputError, MobilityModel
from tests.helpers import on_map, scattered

SCENARIO = on_map(scattered(60), "geosim-gravity", people=30, days=2, seed=5)


def batch(parameters=(), **options):
    rows = mesa.batch_run(
        MobilityModel,
        {"scenario": SCENARIO, **dict(parameters)},
        data_collection_period=1,
        display_progress=False,
        **options,
    )
    return [run for _, run in pd.DataFrame(rows).groupby("RunId")]


def moves_of(**options):
    model = MobilityModel(SCENARIO, **options)
    model.run_to_end()
    return model.datacollector.model_vars["moves"]


@pytest.mark.filterwarnings("ignore:.*iterations.*:DeprecationWarning")
def test_replicates_differ_and_can_be_repeated():
    runs = [run["moves"].tolist() for run in batch(iterations=3)]
    assert len({tuple(run) for run in runs}) == 3
    assert runs == [moves_of(seed=seed) for seed in (5, 6, 7)]


def test_a_batch_takes_seeds_as_rng():
    has_rng = "rng" in inspect.signature(mesa.batch_run).parameters  # from Mesa 3.4 on
    runs = batch(rng=[11, 12]) if has_rng else batch({"rng": [11, 12]})
    assert [run["moves"].tolist() for run in runs] == [moves_of(seed=11), moves_of(seed=12)]


def test_a_batch_sweeps_the_keys_of_a_scenario():
    never, often = batch({"rho": [0.0, 1.0], "alpha": 0, "gamma": 0})
    assert (never["rho"].iloc[0], often["rho"].iloc[0]) == (0, 1)
    assert never["individual_exploration"].sum() == often["individual_return"].sum() == 0
    assert often["individual_exploration"].sum() == never["individual_return"].sum() > 100


def test_a_plain_model_has_the_scenarios_seed_and_an_rng_replaces_it():
    assert moves_of() == moves_of(rng=5) == moves_of(seed=5) != moves_of(rng=6)
    rng = np.random.default_rng(1)
    assert moves_of(rng=np.random.default_rng(1)) == moves_of(rng=rng) != moves_of(rng=rng)
    with pytest.raises(InputError, match="Did you mean 'rho'"):
        MobilityModel(SCENARIO, rhoo=0.1)


@pytest.mark.parametrize("engine", ["mesa", "compiled"])
def test_a_copy_continues_identically_and_apart(engine):
    model = MobilityModel(SCENARIO.replace(days=40), engine=engine)
    for _ in range(30):
        model.step()
    twin = copy.deepcopy(model)
    table = twin.run()
    assert (model.steps, len(model.datacollector.model_vars["moves"]), twin.steps) == (30, 30, 960)
    assert all(person.model is twin for person in twin.agents)
    pd.testing.assert_frame_equal(model.run(), table)
    pd.testing.assert_frame_equal(*(each.datacollector.get_model_vars_dataframe() for each in (model, twin)))
    assert dict(model.network.G.edges) == dict(twin.network.G.edges)


def test_a_users_own_collector_is_collected_each_tick():
    class Watched(MobilityModel):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.datacollector = mesa.DataCollector({"hour": lambda model: model.now.hour}, {"tile": "tile"})

    model = Watched(SCENARIO)
    table = model.run()
    assert model.datacollector.model_vars["hour"] == [hour % 24 for hour in range(1, 49)]
    last = model.datacollector.get_agent_vars_dataframe().loc[48, "tile"]
    assert last.tolist() == table.groupby("uid", sort=False)["tile"].last().astype(int).tolist()
    assert model.summary().records == len(table) - 30


@pytest.mark.parametrize("is_own", [True, False])
def test_a_step_that_collects_as_mesas_examples_do_gives_one_row_a_tick(is_own):
    class Usual(MobilityModel):
        def step(self):
            super().step()
            self.datacollector.collect(self)

    model = Usual(SCENARIO)
    if is_own:
        model.datacollector = mesa.DataCollector({"moves": "steps"})
    model.run()
    assert len(model.datacollector.get_model_vars_dataframe()) == model.steps == 48


def test_the_table_of_moves_is_a_mesa_table_and_the_measures_read_it(monkeypatch):
    model = MobilityModel(SCENARIO)
    table = model.run()
    assert model.datacollector.tables["moves"] == {name: list(column) for name, column in table.items()}
    pd.testing.assert_frame_equal(model.datacollector.get_table_dataframe("moves"), table)
    assert model.datacollector.tables["stays"]["purpose"] == model.stays()["purpose"].tolist()
    pd.testing.assert_frame_equal(model.datacollector.get_table_dataframe("stays"), model.stays())
    parts = model.datacollector.moves_in_parts
    first = lambda *given: (part[part["uid"] == "0"] for part in parts(*given))  # noqa: E731
    monkeypatch.setattr(model.datacollector, "moves_in_parts", first)
    model.network.G.clear_edges()
    assert model.summary().records == (table["uid"] == "0").sum() - 1


def test_mesas_clock_is_restored(tmp_path):
    model, other = MobilityModel(SCENARIO), MobilityModel(SCENARIO)
    for _ in range(7):
        model.step()
    Checkpoint(model, tmp_path / "saved").save()
    Checkpoint(other, tmp_path / "saved").restore()
    for steps in (7, 8):
        assert other.steps == model.steps == steps
        assert getattr(other, "time", None) == getattr(model, "time", None)  # from Mesa 3.4 on
        assert other.now == model.now
        model.step()
        other.step()
