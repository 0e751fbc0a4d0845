"""Guadalajara's bike cards, scored against people whom the fit never saw."""

import runpy
from pathlib import Path

import pytest

from stsepr_mesa.fitting.inputs import read_tables

BENCHMARK = Path(__file__).parents[2] / "benchmarks/trips.py"


@pytest.mark.slow
def test_bike_rides_are_as_short_and_flow_the_same_way_as_those_of_held_out_people(real_data, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARK.parent)
    benchmark = runpy.run_path(str(BENCHMARK))
    scenario = benchmark["data_sets"](real_data)["bikes"]
    scores = (
        benchmark["score_split"](scenario, read_tables(scenario), split=1, seeds=4).groupby(level=0).mean()
    )
    made, real = scores.loc["synthetic"], scores.loc["held out"]
    assert made["net morning inflow, r"] > 0.6
    assert made["over an hour, %"] < 0.5
    for name in ("rides a person", "median minutes", "median km", "enters at the day's last exit, %"):
        assert made[name] == pytest.approx(real[name], rel=0.1)
