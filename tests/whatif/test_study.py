import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.analysis import contact_time, trips
from stsepr_mesa.cli import main
from stsepr_mesa.scenario import BUNDLED
from stsepr_mesa.whatif import run_study
from stsepr_mesa.whatif.findings import paired
from stsepr_mesa.whatif.measures import PeriodsAndAreas
from stsepr_mesa.whatif.report import headline, instead, render_study
from tests.helpers import KM, MONDAY, line, on_map

MIDTOWN = BUNDLED / "whatif" / "midtown.toml"
CENTRE = (-70.70, -33.48, -70.58, -33.40)  # of Santiago
TUESDAY, THURSDAY = MONDAY + timedelta(1), MONDAY + timedelta(3)


def commuters(**interventions):
    """Four people live on one tile, and work from 9 to 17 on another, 3 km away, for five days."""
    return on_map(
        line([0, 3], [0, 1]),
        "sts-epr",
        homes=pd.DataFrame({"uid": list("abcd"), "tile": "0"}),
        scheduler="hours",
        employment=1,
        flexitime=0,
        daily_visits=0,
        days=5,
        **interventions,
    )


def test_closing_the_only_workplace_has_a_known_effect():
    area = (10 + 2 * KM, -KM, 10 + 4 * KM, KM)
    study = run_study(commuters(closures=[{"area": area, "from": TUESDAY, "until": THURSDAY}]), 2)
    working = {"area_visits": 4, "trips": 1, "km": 3, "home_hours": 16, "places": 2}
    working |= {"contact_hours": 72, "away_contact_hours": 24}
    idle = dict.fromkeys(working, 0) | {"home_hours": 24, "places": 1, "contact_hours": 72}
    table = study.differences.set_index("measure")
    for period, expected in {"before": working, "during": idle, "after": working}.items():
        rows = table[table["period"] == period]
        assert rows["baseline"].to_dict() == pytest.approx(working, rel=1e-4)
        assert rows["what_if"].to_dict() == pytest.approx(expected, rel=1e-4)
    assert study.daily.query("measure == 'trips'")["difference"].tolist() == [0, -1, -1, 0, 0]
    assert study.visits[["affected", "difference"]].to_numpy().tolist() == [[False, 0], [True, -4]]
    assert study.rings.set_index("distance")["difference"].to_dict() == {"inside": -4, "2 to 5 km": 0}
    assert "trips away −100.0%" in headline(study)
    assert "time at home +50.0%" in headline(study)
    assert instead(study) == "Minutes a person a day taken from: work in the areas 480. They go to: home 480."


@pytest.mark.slow
@pytest.mark.parametrize(
    "idle",
    [
        {"curfews": [{"hours": (1, 4)}]},
        {"closures": [{"area": (10 + 2 * KM, -KM, 10 + 4 * KM, KM), "until": MONDAY + timedelta(hours=6)}]},
    ],
)
def test_an_intervention_that_touches_nobody_is_called_that(idle):
    study = run_study(commuters(**idle), 2)
    assert "touched nobody" in headline(study)
    assert "touched nobody" in render_study(study, "Idle")


def test_a_curfew_for_the_whole_run_has_no_before_no_after_and_no_areas():
    study = run_study(commuters(curfews=[{"hours": (15, 5)}]), 2)
    assert set(study.differences["period"]) == {"during"}
    assert study.differences.set_index("measure")["difference"]["home_hours"] == pytest.approx(2)
    page = render_study(study, "<b>name</b>")
    assert "Curfew, 15:00 to 05:00" in page
    assert "Visits to the areas" not in page
    assert "<b>name" not in page


@pytest.mark.parametrize(("outing", "at_home", "trips_away"), [("shop", 23, 1), ("other", 23.5, 0)])
def test_an_outing_next_door_is_not_time_at_home_if_outings_have_purposes(outing, at_home, trips_away):
    model = MobilityModel(commuters(curfews=[{"hours": (1, 4)}]).replace(days=1), engine="compiled")
    model.run_to_end()
    day = model.stays().groupby("uid").head(1).merge(pd.Series(["home", outing, "home"], name="why"), "cross")
    day["leaving_datetime"] = day["datetime"] + pd.to_timedelta([10, 10.75, 24] * 4, "h")
    day["datetime"] += pd.to_timedelta([0, 10.25, 11] * 4, "h")
    model.collector.stays_in_parts = lambda rows: [day.assign(purpose=day["why"])]
    family = model.population().assign(household=1)
    model.population = lambda: family
    found = PeriodsAndAreas(model).tally(model).periods.loc["during"]
    assert found[["home_hours", "trips", "km"]].tolist() == [at_home, trips_away, 0]
    assert found["contact_hours"] == 3 * 23.5
    assert found["away_contact_hours"] == 3 * (23.5 - at_home)


@pytest.mark.slow
def test_a_tally_from_many_parts_on_disk_is_that_from_one(monkeypatch):
    model = MobilityModel(Scenario.load(MIDTOWN, people=150, days=16), engine="compiled")
    model.run_to_end()
    whole = PeriodsAndAreas(model).tally(model)
    for size in ("data.stays.PART_ROWS", "whatif.measures.PART_ROWS", "core.sorter._ROWS_AT_ONCE"):
        monkeypatch.setattr(f"stsepr_mesa.{size}", 700)
    monkeypatch.setattr("stsepr_mesa.core.spill.HELD", 0)
    parts = PeriodsAndAreas(model).tally(model)
    assert whole.periods.loc["during", ["places", "contact_hours"]].gt(1).all()
    for ours, theirs in zip(parts[:-1], whole[:-1], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_a_curfew_cuts_trips_under_the_default_model():
    study = run_study(Scenario.load("nyc", days=7, curfews=[{"hours": (20, 6)}]), 2)
    assert study.differences.set_index("measure")["high"]["trips"] < 0


@pytest.mark.slow
def test_a_study_says_what_people_do_instead_and_whom_they_no_longer_meet(tmp_path):
    tuesday = {"from": "2012-07-03T04:00"}
    closures = [{"purpose": "education", **tuesday}, {"purpose": "shop", "area": CENTRE, **tuesday}]
    study = run_study(
        Scenario.load("santiago", people=1500, start="2012-07-02", days=3, closures=closures), 3
    )
    hours, met = study.activities.set_index("activity"), study.contacts.set_index("setting")
    assert hours[["baseline", "what_if"]].sum().tolist() == pytest.approx([24, 24])
    lost = hours.filter(like="education", axis=0)["baseline"].sum()
    assert lost < hours.loc["home", "difference"] < 1.5 * lost  # the trips there are saved too
    assert hours.loc["shop elsewhere", "difference"] > 0.7 * hours.loc["shop in the areas", "baseline"]
    assert met.loc["school", "what_if"] < 0.01 * met.loc["school", "baseline"]
    assert met.loc["home", "low"] > 0
    assert met.loc["work", "what_if"] == pytest.approx(met.loc["work", "baseline"], rel=0.03)
    assert np.allclose(study.differences.query("period == 'before'")["difference"], 0, atol=1e-9)
    assert "taken from: education elsewhere" in instead(study)
    study.save(tmp_path / "study")
    assert pd.read_csv(tmp_path / "study/activities.csv")["activity"].tolist() == hours.index.tolist()
    assert "Closure of schools and colleges everywhere" in (tmp_path / "study/report.html").read_text("utf-8")


def test_periods_that_split_days_add_up_to_the_run_across_a_clock_change():
    limit = {"km": 1, "from": "2012-11-03T13:00", "until": "2012-11-05T07:00"}
    period = {"start": "2012-11-02T08:30", "days": 5}
    scenario = Scenario.load("nyc", model="sts-epr", people=300, distance_limits=[limit], **period)
    study = run_study(scenario, 2)
    days = pd.Series(np.diff(study.edges) / pd.Timedelta(days=1), ["before", "during", "after"])
    assert days["during"] * 24 == pytest.approx(43)
    rates = study.runs.query("seed == 1").pivot(index="period", columns="measure", values="what_if")
    totals, model = rates.mul(days * 300, axis=0).sum(), MobilityModel(scenario, 1, "compiled")
    model.run_to_end()
    table = model.stays()
    assert totals["trips"] == pytest.approx((trips(table)["purpose"] != "home").sum())
    assert totals["contact_hours"] == pytest.approx(contact_time(table)["contact_seconds"].sum() / 3600)


@pytest.mark.slow
def test_a_study_is_the_same_on_workers(monkeypatch):
    scenario = Scenario.load(MIDTOWN, people=100)
    here, steps = run_study(scenario, 3), []
    monkeypatch.setattr("stsepr_mesa.whatif.study.workers_that_pay", lambda *_: 2)
    there = run_study(scenario, 3, progress=lambda done, total: steps.append(done / total))
    for table in ("differences", "daily", "visits", "rings", "runs"):
        pd.testing.assert_frame_equal(getattr(there, table), getattr(here, table), check_exact=True)
    assert there.notes == here.notes
    assert steps[-5:] == pytest.approx(np.arange(2, 7) / 6)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(2, 30), st.integers(0, 1000))
def test_the_interval_is_that_of_a_paired_t_test(seeds, seed):
    baseline, what_if = np.random.default_rng(seed).normal(size=(2, 1, seeds))
    row = paired(pd.DataFrame(baseline), pd.DataFrame(what_if)).iloc[0]
    expected = stats.ttest_rel(what_if[0], baseline[0]).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected))


@pytest.mark.slow
@pytest.mark.parametrize(("whole_days", "displaced"), [(False, 0.8), (True, 0.5)])  # workers stay at home
def test_the_command_on_the_example(tmp_path, capsys, whole_days, displaced):
    out = tmp_path / "study"
    with pytest.raises(SystemExit, match="0"):
        main(["whatif", str(MIDTOWN), "--seeds", "3", "--set", f"whole_days={whole_days}", "--out", str(out)])
    assert "visits to the areas −100.0%" in capsys.readouterr().out
    table = pd.read_csv(out / "differences.csv").set_index(["period", "measure"])
    daily = pd.read_csv(out / "daily.csv")
    assert np.allclose(daily.loc[daily["date"] < "2012-04-16", ["low", "high"]], 0, atol=1e-9)
    if not whole_days:  # in which a trip on the eve allows for the closure
        assert np.allclose(table.loc["before", ["low", "high"]], 0, atol=1e-9)
        assert "every measure is identical" in (out / "report.html").read_text(encoding="utf-8")
    assert table.loc[("during", "area_visits"), "what_if"] == 0
    rings = pd.read_csv(out / "rings.csv", index_col="distance")
    assert rings["difference"].drop("inside").sum() > -displaced * rings["difference"]["inside"] > 0
    assert rings["difference"].sum() == pytest.approx(pd.read_csv(out / "visits.csv")["difference"].sum())
    assert json.loads((out / "study.json").read_text(encoding="utf-8"))["seeds"] == [0, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nyc"], "has no intervention"),
        ([str(MIDTOWN), "--seeds", "1"], "at least 2"),
        ([str(MIDTOWN), "--set", "days=3"], "lies outside the run"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(arguments, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["whatif", *arguments, "--out", str(tmp_path / "study")])
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
