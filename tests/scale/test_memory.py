from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario, compare, populate
from stsepr_mesa.core.memory import memory_limit
from stsepr_mesa.engine import memory
from tests.cli.conftest import stsepr  # noqa: F401


def allow(monkeypatch, gigabytes):
    monkeypatch.setattr(
        "stsepr_mesa.core.memory.memory_limit", lambda: psutil.Process().memory_info().rss + gigabytes * 1e9
    )


def have_disk(monkeypatch, gigabytes):
    usage = SimpleNamespace(total=gigabytes * 1e9, free=gigabytes * 1e9)
    monkeypatch.setattr(memory.shutil, "disk_usage", lambda _: usage)


def test_tables_too_large_to_compare_are_refused_before_they_are_read(monkeypatch, tmp_path):
    path = tmp_path / "large.parquet"
    pd.DataFrame({"not records": np.zeros(3_000_000, bool)}).to_parquet(path)
    allow(monkeypatch, 1)
    with pytest.raises(InputError, match=r"6,000,000 rows, which need about \d\.\d GB"):
        compare(path, path)


def test_a_large_run_is_refused_before_anyone_is_drawn(monkeypatch):
    allow(monkeypatch, 8)
    have_disk(monkeypatch, 1000)
    usual = populate._with_people

    def only_a_pilot(setup, inputs, ids):
        assert len(ids) == memory.PILOT
        return usual(setup, inputs, ids)

    monkeypatch.setattr(populate, "_with_people", only_a_pilot)
    with pytest.raises(InputError, match=r"8,000,000 people .* need about \d+\.\d GB \(.* for known places"):
        MobilityModel(Scenario.load("nyc", model="sts-epr", people=8_000_000), engine="compiled")
    with pytest.raises(InputError, match="for Mesa's objects"):
        MobilityModel(Scenario.load("nyc", people=4_000_000, days=1), engine="mesa")
    allow(monkeypatch, 1000)
    have_disk(monkeypatch, 1000)
    with pytest.raises(InputError, match="One machine can hold 2,147,483,647 places"):
        MobilityModel(Scenario.load("nyc", model="sts-epr", people=50_000_000, days=200), engine="compiled")
    have_disk(monkeypatch, 5)
    with pytest.raises(InputError, match=r"need about \d+\.\d GB of disk .* has 5.0 GB free"):
        MobilityModel(Scenario.load("nyc", model="sts-epr", people=8_000_000), engine="compiled")


@pytest.mark.slow
def test_billions_of_moves_are_no_obstacle(monkeypatch):
    allow(monkeypatch, 8)
    have_disk(monkeypatch, 100)
    setup = MobilityModel(
        Scenario.load("nyc-census", people=300, days=700), engine="compiled"
    ).simulation.setup
    size = memory.check_setup(setup, "compiled", people=2_000_000)
    assert size.moves > 2**31
    assert size.places < size.outings / 4


def test_a_run_is_refused_before_the_first_step_if_its_output_cannot_fit(monkeypatch, stsepr):  # noqa: F811
    have_disk(monkeypatch, 0.02)
    assert "for the output" in stsepr("run nyc --model sts-epr --people 12000 --out results/full").err
    assert not list(Path("results").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(("city", "name"), [("nyc", "sts-epr"), ("nyc-census", "sts-epr-plus")])
def test_a_trial_shows_how_many_places_people_come_to_know(monkeypatch, city, name):
    monkeypatch.setattr(memory, "_WINDOW_MOVES", 1)
    model = MobilityModel(Scenario.load(city, model=name, people=1500, days=60), engine="compiled")
    run, size = model.simulation, memory.size_of(model.simulation.setup, "compiled")
    whole = run.world.visits.base
    model.run_to_end()
    assert run.world.visits.base is whole  # a copy would double the memory
    known = run.world.people["known"].sum()
    assert memory.tried_places(run.setup, size) == pytest.approx(known, rel=0.15)
    assert len(run.world.visits) < known + 5 * 1500 < size.places


def test_a_table_that_cannot_fit_is_refused_before_the_first_step(monkeypatch):
    small = MobilityModel(Scenario.load("nyc", people=1000), engine="compiled")
    allow(monkeypatch, 0.002)
    with pytest.raises(InputError, match="writes Parquet without holding the table"):
        small.run()
    assert small.steps == 0


def test_records_that_fit_are_given_though_the_stays_around_them_do_not(monkeypatch):
    model = MobilityModel(Scenario.load("nyc", people=3000, days=28), engine="compiled")
    model.run_to_end()
    allow(monkeypatch, 0.008)
    assert 0 < len(model.run()) < model.simulation.log.lengths.sum() / 4
    with pytest.raises(InputError, match="writes Parquet without holding the table"):
        model.stays()


RUNS = [("nyc", "sts-epr"), ("nyc", "sts-epr-plus"), ("santiago", "sts-epr-plus")]


@pytest.mark.parametrize(("city", "name"), RUNS)
def test_the_sampled_records_and_log_are_near_the_real_ones(city, name):
    model = MobilityModel(Scenario.load(city, model=name, people=1000, days=14), engine="compiled")
    size, records = memory.size_of(model.simulation.setup, "compiled"), len(model.run())
    log = sum(column.nbytes for column in model.simulation.log.packed().columns.values())
    assert (size.records, size.log) == pytest.approx((records, log), rel=0.15)


@pytest.mark.parametrize("engine", ["compiled", "mesa"])
@pytest.mark.parametrize(("city", "name"), RUNS)
def test_the_sampled_size_is_near_the_real_one(engine, city, name):
    scenario = Scenario.load(city, model=name, people=1000, days=21)  # one window
    simulation = MobilityModel(scenario, engine=engine).simulation
    size = memory.size_of(simulation.setup, engine)
    assert (size.moves, size.places + 2 * size.people) == pytest.approx(
        (len(simulation.world.activities), len(simulation.world.visits)), rel=0.15
    )


@pytest.mark.parametrize("speed", [None, 30])
@pytest.mark.parametrize(("city", "name"), RUNS)
def test_the_estimate_covers_a_short_window_and_what_is_written_beyond_it(monkeypatch, speed, city, name):
    monkeypatch.setattr(memory, "_WINDOW_MOVES", 1)
    scenario = Scenario.load(city, model=name, people=1000, days=10, speed=speed)
    simulation = MobilityModel(scenario, engine="compiled").simulation
    needs = memory.estimate(simulation.setup, memory.size_of(simulation.setup, "compiled"), "compiled")
    assert simulation.setup.window == 1
    assert 1.5 * simulation.world.activities.nbytes < needs["moves"]  # its schedules were in memory too
    assert simulation.world.visits.nbytes < needs["known places"]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/jobs/ours", {"jobs/ours/memory.max": "max\n", "jobs/memory.max": "1000\n"}),
        ("4:memory:/docker/id", {"memory/memory.limit_in_bytes": "1000\n"}),
    ],
)
def test_a_control_group_lowers_the_limit(tmp_path, line, files):
    assert memory_limit(tmp_path) == psutil.virtual_memory().total
    for name, text in (
        {f"sys/fs/cgroup/{k}": v for k, v in files.items()} | {"proc/self/cgroup": line}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_limit(tmp_path) == 1000
