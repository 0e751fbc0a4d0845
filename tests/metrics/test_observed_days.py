"""Days on which the real collection failed are left out of both sides of a comparison."""

import json
from datetime import date, datetime

import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario, compare, load_inputs
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.fitting.profile import Profile
from tests.helpers import MONDAY, wanderers

WHOLE = wanderers(60, 42)
GAPPED = WHOLE[~(WHOLE["datetime"] - MONDAY).dt.days.between(7, 34)]
SCENARIO = Scenario(records=GAPPED)


@pytest.fixture(scope="module")
def inputs():
    return load_inputs(SCENARIO)


def finished(scenario, inputs=None):
    model = MobilityModel(scenario, engine="compiled", inputs=inputs)
    model.run_to_end()
    return model


def days_of_moves(model):
    moves = model.trajectories().query("action != 'start'")
    return (moves["datetime"] - model.clock.wall_origin).dt.days


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sts-epr-plus", "sts-epr", "where"])
def test_the_run_fills_the_gap_and_its_comparison_leaves_it_out(name):
    model = finished(SCENARIO.replace(model=name))
    comparison, day = model.compare(), days_of_moves(model)
    assert day.nunique() == 42
    assert model.summary().records == len(day)
    assert comparison.synthetic.records == (~day.between(7, 34)).sum()
    assert comparison.real.observed_days == comparison.synthetic.observed_days == 14
    assert "failed for 28 days (2024-01-08 to 2024-02-04)" in "".join(comparison.notes)
    assert "length of the period" not in "".join(comparison.notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "days", "lost"),
    [
        ("2024-01-01", 5, []),
        ("2024-01-01", 10, range(7, 10)),
        ("2024-01-04", 42, range(4, 32)),
        ("2023-12-25", 70, range(14, 42)),
        ("2024-01-15", 7, []),  # all within the gap
        ("2030-05-06", 42, range(7, 35)),
    ],
)
def test_a_run_of_another_period(inputs, start, days, lost):
    model = finished(SCENARIO.replace(start=start, days=days), inputs)
    synthetic = model.compare().synthetic
    assert synthetic.records == (~days_of_moves(model).isin(lost)).sum()
    assert synthetic.observed_days == days - len(lost)


def test_a_profile_keeps_the_days_and_one_without_them_still_loads(inputs, tmp_path):
    inputs.profile.save(path := tmp_path / "profile.json")
    comparison = finished(Scenario(profile=path)).compare()
    assert comparison.real.outages.spans == ((datetime(2024, 1, 8), datetime(2024, 2, 5)),)
    assert comparison.synthetic.records == pytest.approx(len(GAPPED), rel=0.1)

    stored = json.loads(path.read_text())
    stored["reference"]["summary"]["outages"][0].reverse()
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="outages"):
        Profile.load(path)
    del stored["reference"]["summary"]["outages"]
    path.write_text(json.dumps(stored))
    assert finished(Scenario(profile=path)).compare().synthetic.observed_days == 42


@pytest.mark.slow
@pytest.mark.parametrize("timezone", [None, "Asia/Shanghai"])
def test_two_tables_that_differ_only_in_the_gap_are_alike(timezone):
    comparison = compare(GAPPED, WHOLE, timezone=timezone)
    assert comparison.scores.query("score == 'jensen_shannon'")["value"].max() == pytest.approx(0, abs=1e-9)
    assert compare(GAPPED, WHOLE, timezone=timezone, outages="none").synthetic.records == len(WHOLE)


def test_records_that_leak_through_an_outage_are_left_out_of_the_real_side_too():
    leak = WHOLE[WHOLE["datetime"].dt.date == date(2024, 1, 20)].head(1)
    assert compare(pd.concat([GAPPED, leak]), WHOLE).real.records == len(GAPPED)
