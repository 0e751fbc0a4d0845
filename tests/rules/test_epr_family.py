"""Whole compiled runs of each model, move by move against the law that defines it."""

from dataclasses import replace

import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Trip
from tests.helpers import SIGNIFICANCE, Timetable, moves, on_map, scattered, simulate
from tests.rules.reference import Law, p_value_of_run

TOWN = scattered(60)
EPR = Law(by_relevance=False, exponent=2.55, avoids=("current",))
DAYS_OUT = Timetable(*[(6 * trip + 1, Trip.HOME if trip % 4 == 3 else Trip.AWAY) for trip in range(28)])
FRESH = {"similarity_lifetime": 0, "days": 3}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings", "law", "mistake"),
    [
        ("geosim", FRESH, Law(alpha=0.2, by_relevance=False, exponent=0), {"alpha": 0.35}),
        ("geosim-d", FRESH, Law(alpha=0.2, by_relevance=False, exponent=1), {"exponent": 1.5}),
        ("geosim-gravity", FRESH, Law(alpha=0.2), {"by_relevance": False}),
        ("sts-epr", {"similarity_lifetime": 0}, Law(alpha=0.2, avoids=("home", "run")), {"gamma": 0.4}),
        ("epr", {"days": 1.5}, EPR, {"exponent": 2}),
        ("d-epr", {"days": 1.5}, Law(avoids=("current",)), {"rho": 0.45}),
        ("recency-epr", {"days": 1.5}, replace(EPR, frequency_share=0.1), {"frequency_share": 0.5}),
        ("memory-epr", {"days": 1.5, "memory_days": 0.25}, replace(EPR, memory_hours=6), {"memory_hours": 7}),
        ("ditras", {}, Law(avoids=("home", "current")), {"rho": 0.3}),
        ("timegeo", {}, Law(rank_exponent=0.86, avoids=("home", "current")), {"rank_exponent": 1.2}),
    ],
)
def test_a_run_follows_its_models_law(model, settings, law, mistake):
    scheduler = DAYS_OUT if "home" in law.avoids else None
    scenario = on_map(TOWN, model, **{"people": 120, "days": 7, **settings})
    simulated = MobilityModel(scenario, engine="compiled", scheduler=scheduler)
    run = moves(simulated), TOWN, simulated.friendships
    assert p_value_of_run(*run, law) > SIGNIFICANCE
    assert p_value_of_run(*run, replace(law, **mistake)) < SIGNIFICANCE


@pytest.mark.parametrize(("model", "settings"), [("memory-epr", {}), ("recency-epr", {"frequency_share": 1})])
def test_with_its_extension_idle_a_model_is_epr(model, settings):
    extended = simulate(on_map(TOWN, model, people=20, days=30, **settings))
    pd.testing.assert_frame_equal(extended, simulate(on_map(TOWN, "epr", people=20, days=30)))


@pytest.mark.parametrize(
    ("model", "shortest"),
    [("geosim", 1), ("geosim-d", 1), ("geosim-gravity", 1)]
    + [(name, 1 / 3) for name in ("epr", "d-epr", "recency-epr", "memory-epr")],
)
def test_each_model_has_its_shortest_wait_and_no_trips_home(model, shortest):
    table = simulate(on_map(TOWN, model, people=100, days=7))
    assert table.groupby("uid")["hour"].diff().min() == pytest.approx(shortest, abs=0.005)
    assert "home" not in set(table["action"])


@pytest.mark.parametrize("diary", ["random-diary", "waiting-time-diary"])
def test_ditras_on_a_baseline_diary_moves_on_the_hour_and_never_home(diary):
    table = simulate(on_map(TOWN, "ditras", scheduler=diary, people=50, days=2))
    people = table.groupby("uid")
    assert (table["hour"] % 1 == 0).all()
    assert (people["tile"].diff() != 0).all()
    assert (table["tile"] == people["tile"].transform("first")).sum() == 50
    assert (people.size() == 48).all() == (diary == "random-diary")
