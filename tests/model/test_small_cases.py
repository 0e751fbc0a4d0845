"""Tiny and degenerate input ends in a sound table or in a message, never in a traceback or a hang."""

import faulthandler

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsepr_mesa import InputError, MobilityModel, Profile, Scenario, fit, load_inputs
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.fitting.inputs import needed_fits
from stsepr_mesa.schedulers.base import UNSEEN
from tests.helpers import EXACT, commuters, line, on_map, records_on, scattered, simulate
from tests.model.lives import assert_sound_lives


@pytest.fixture(autouse=True)
def _no_hang():
    # Compiled code ignores signals, so only leaving the process can end a loop in it.
    faulthandler.dump_traceback_later(600, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


def assert_sound(model):
    table, series = model.run(), model.datacollector.get_model_vars_dataframe()
    assert not table.isna().to_numpy().any()
    assert table["uid"].unique().tolist() == model.ids.tolist()
    assert (table["datetime"] < table["leaving_datetime"]).all()
    assert table["tile"].isin(model.tiles.ids).all()
    moves = len(table)
    if model.simulation.setup.whole_days:  # the counts are also of moves that leave no record
        assert_sound_lives(model)
        moves = model.simulation.log.lengths.sum()
        assert len(table) == (model.simulation.log.column("lead") != UNSEEN).sum()
    assert series["moves"].sum() == moves - len(model.ids)
    assert series["at_home"].between(0, len(model.ids)).all()


def test_a_run_in_which_nobody_leaves_ends():
    model = MobilityModel(Scenario(records=commuters(days=2), model="sts-epr", days=0.25))
    assert model.run()["action"].tolist() == ["start"] * 50
    assert model.compare().headline


def test_one_row_a_person_is_refused_with_the_cause():
    scenario = Scenario(records=commuters(days=1).groupby("uid").head(1), model="sts-epr")
    with pytest.raises(InputError, match="'uid' do not recur, so they name rows"):
        MobilityModel(scenario)
    with pytest.raises(InputError, match="more records a person"):
        MobilityModel(scenario.replace(columns={"uid": "uid"}))


@pytest.mark.slow
@pytest.mark.parametrize("exact", [EXACT, {}])
@pytest.mark.parametrize("pairs", [[("p1", "p2")], []])
def test_people_with_no_friend_are_kept(pairs, exact):
    friends = pd.DataFrame(pairs, columns=["source", "target"])
    model = MobilityModel(Scenario(records=commuters(people=10), friends=friends, model="sts-epr", **exact))
    assert model.run()["uid"].nunique() == 10
    assert len(model.friendships) == len(pairs)


@pytest.mark.parametrize("text", ["source,target\n", ""])
def test_an_empty_file_of_friendships_is_taken_for_a_mistake(tmp_path, text):
    (tmp_path / "friends.csv").write_text(text)
    with pytest.raises(InputError, match="has no friendships"):
        MobilityModel(Scenario(records=commuters(people=10), friends=tmp_path / "friends.csv"))


@pytest.mark.slow
@pytest.mark.parametrize("km", [[0], [0, 1], [0, 1, 2], [0, 0]], ids=str)
def test_every_model_runs_on_the_smallest_maps(km):
    rows = [(uid, 5 * step, (step // 2 + uid) % len(km)) for uid in range(3) for step in range(12)]
    tiles = line(km)
    # On one spot nobody moves, and some schedulers cannot be learnt from that.
    borrowed = {"timing_from": "nyc"} if max(km) == 0 else {}
    scenarios = [on_map(tiles, model, records=records_on(tiles, rows), **borrowed) for model in CATALOGUE]
    inputs = load_inputs(scenarios[0], set().union(*map(needed_fits, scenarios)))
    for scenario in scenarios:
        assert_sound(MobilityModel(scenario, engine="compiled", inputs=inputs))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sts-epr", "geosim", "d-epr", "epr", "timegeo", "levy", "universal"])
def test_nobody_explores_a_tile_of_no_relevance_even_if_a_friend_lives_there(model):
    shares = np.where(np.arange(25) % 5 == 0, 0, 1 / 20)
    homes = pd.DataFrame({"uid": range(100), "tile": (np.arange(100) % 25).astype(str)})
    scenario = on_map(
        scattered(25).assign(relevance=shares), model, homes=homes, timing_from="nyc", alpha=0.5
    )
    table = simulate(scenario.replace(n_w=7))
    home = table.groupby("uid")["tile"].transform("first")
    assert (home == table["uid"].astype(int) % 25).all()
    assert len(table) > 500
    assert (shares[table["tile"]] > 0)[table["tile"] != home].all()


@pytest.mark.parametrize(("value", "named"), [(-3, "-3"), (np.nan, "missing")])
def test_bad_relevance_is_refused_by_value(value, named):
    with pytest.raises(InputError, match=named):
        MobilityModel(on_map(line([0, 1, 2], [1, value, 1]), "geosim"))


@pytest.mark.slow
def test_a_run_too_large_for_any_machine_is_refused():
    with pytest.raises(InputError, match="fewer people or days"):
        MobilityModel(on_map(line([0, 1]), "epr", people=50_000_000, days=7000), engine="compiled")


def between(low, high):
    return st.sampled_from([low, high]) | st.floats(low, high)


PARAMETERS = st.fixed_dictionaries(
    {"model": st.sampled_from(list(CATALOGUE)), "days": between(1e-6, 3), "seed": st.integers(0, 2**63 - 1)},
    optional={
        **dict.fromkeys(["rho", "alpha", "frequency_share", "min_support"], between(0, 1)),
        **dict.fromkeys(["gamma", "distance_exponent", "rank_exponent", "recency_exponent"], between(0, 10)),
        **dict.fromkeys(["rsl", "by_degree", "wrap", "first_visit"], st.booleans()),
        "people": st.integers(1, 6),
        "speed": between(1e-9, 1e9),
        "n_max": st.integers(0, 20),
        "memory_days": between(0.01, 2),
        "similarity_lifetime": between(0, 100_000),
        "beta": between(0.05, 10),
        "tau": between(0.1, 10_000),
        "min_wait": between(1 / 60, 1),
        "n_w": between(0, 200),
        "beta1": between(0, 1000),
        "relevance": st.sampled_from(["data", "uniform", "power-law"]),
        "exclude": st.sampled_from(["nothing", "current", "home", "run"]),
        "exploration": st.sampled_from(["gravity", "distance", "rank"]),
        "scheduler": st.sampled_from(
            ["diary", "waiting-time", "timegeo", "calls", "waiting-time-diary", "random-diary"]
        ),
        "timezone": st.sampled_from(["Europe/London", "America/Havana", "Australia/Lord_Howe"]),
        "start": st.sampled_from(
            ["2024-03-31T01:30", "2024-10-27T00:59:59", "2024-03-10T00:00", "2024-04-06T23:10"]
        ),
    },
)
TABLES = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 400), st.integers(0, 5)), min_size=1, max_size=40
)
HAMLET = line([0, 0.1, 1, 3, 3, 90])


def small_records(rows):
    return records_on(HAMLET, [(uid, quarter / 4, tile) for uid, quarter, tile in rows])


@pytest.mark.slow
@settings(max_examples=50)
@given(PARAMETERS, TABLES)
def test_any_scenario_runs_alike_on_both_engines_or_is_refused(parameters, rows):
    try:
        scenario = Scenario(records=small_records(rows), **parameters)
        compiled = MobilityModel(scenario, engine="compiled")
    except InputError:
        return
    assert_sound(compiled)
    assert MobilityModel(scenario, inputs=compiled.inputs).run().equals(compiled.trajectories())


@pytest.mark.slow
@settings(max_examples=10)
@given(TABLES)
def test_any_profile_that_is_fitted_can_be_read_run_and_compared(tmp_path_factory, rows):
    try:
        profile = fit(Scenario(records=small_records(rows), model="sts-epr"))
    except InputError:
        return
    path = tmp_path_factory.mktemp("fit") / "profile.json"
    profile.save(path)
    assert Profile.load(path).fits.keys() == profile.fits.keys()
    for name in ("timegeo", "where3", "sts-epr"):
        model = MobilityModel(Scenario(profile=path, model=name), engine="compiled")
        assert_sound(model)
    assert model.compare().headline
