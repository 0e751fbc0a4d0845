import psutil
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario, populate
from stsepr_mesa.engine import memory


def allow(monkeypatch, gigabytes):
    monkeypatch.setattr(memory, "memory_limit", lambda: psutil.Process().memory_info().rss + gigabytes * 1e9)


def test_a_large_run_is_refused_before_anyone_is_drawn(monkeypatch):
    allow(monkeypatch, 8)
    usual = populate._with_people

    def only_a_pilot(setup, inputs, ids):
        assert len(ids) == memory.PILOT
        return usual(setup, inputs, ids)

    monkeypatch.setattr(populate, "_with_people", only_a_pilot)
    with pytest.raises(InputError, match=r"8,000,000 people .* need about \d\d\.\d GB \(.* for moves"):
        MobilityModel(Scenario.load("nyc", model="sts-epr", people=8_000_000), engine="compiled")
    with pytest.raises(InputError, match="for Mesa's objects"):
        MobilityModel(Scenario.load("nyc", people=4_000_000, days=1), engine="mesa")
    with pytest.raises(InputError, match="limit is 2,147,483,647 moves"):
        MobilityModel(Scenario.load("nyc", people=50_000_000, days=100), engine="compiled")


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
    assert (size.moves, size.places) == pytest.approx(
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
    assert 2 * simulation.world.activities.nbytes + simulation.world.visits.nbytes < needs["moves"]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/jobs/ours", {"jobs/ours/memory.max": "max\n", "jobs/memory.max": "1000\n"}),
        ("4:memory:/docker/id", {"memory/memory.limit_in_bytes": "1000\n"}),
    ],
)
def test_a_control_group_lowers_the_limit(tmp_path, line, files):
    assert memory.memory_limit(tmp_path) == psutil.virtual_memory().total
    for name, text in (
        {f"sys/fs/cgroup/{k}": v for k, v in files.items()} | {"proc/self/cgroup": line}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.memory_limit(tmp_path) == 1000
