"""The diary of working and opening hours."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from stsepr_mesa import InputError, Scenario, Trip
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.schedulers.hours import WEEKDAYS, WorkingHours
from tests.helpers import MONDAY, assert_follows, diaries, distances, line, on_map, scattered, simulate

ONLY_WORK = {"employment": 1, "flexitime": 0, "daily_visits": 0}


def written(people, days, start=MONDAY, **given_settings):
    return diaries(WorkingHours(Parameters(**given_settings)), people, days, start)


def test_a_worker_keeps_the_hours_on_weekdays_only():
    week = written(1, 7, **ONLY_WORK)
    assert week["hour"].tolist() == [0, *(24 * day + hour for day in range(5) for hour in (9, 17))]
    assert week["trip"].tolist() == [Trip.HOME, *[Trip.WORK, Trip.HOME] * 5]


def test_a_night_shift_ends_the_next_day():
    assert written(1, 7, **ONLY_WORK, work_hours=(22, 6), work_days=["fri"])["hour"].tolist() == [0, 118, 126]


@pytest.mark.parametrize("start", ["08:00", "13:30"])
def test_people_leave_at_nine_whenever_the_run_starts_and_across_a_clock_change(start):
    period = {"start": datetime.fromisoformat(f"2024-03-28T{start}"), "timezone": "Europe/London", "days": 6}
    table = simulate(on_map(scattered(9), "sts-epr", scheduler="hours", people=5, **period, **ONLY_WORK))
    moves = table.query("action != 'start'")
    assert set(moves["datetime"].dt.strftime("%H:%M")) == {"09:00", "17:00"}
    assert moves["datetime"].dt.month.max() == 4


def test_the_employed_share_goes_to_work_within_flexitime():
    arrivals = written(4000, 1).query(f"trip == {Trip.WORK}")["hour"]
    assert len(arrivals) == pytest.approx(2400, abs=100)
    assert stats.kstest(arrivals, stats.uniform(8, 2).cdf).pvalue > 1e-3


def test_visits_are_poisson_and_within_opening_hours():
    table = written(4000, 2, employment=0, opening_hours=(10, 18), opening_days=["tue"])
    counts = np.bincount(table.query(f"trip == {Trip.AWAY}")["person"], minlength=4000)
    assert_follows(counts, stats.poisson(2).pmf(range(20)), unlike=stats.poisson(2.2).pmf(range(20)))
    assert table.query("hour > 0")["hour"].between(34, 42).all()
    assert (table.groupby("person")["trip"].last() == Trip.HOME).all()


def test_a_visit_lasts_until_it_ends_or_the_next_begins():
    table = written(300, 30, employment=0, opening_hours=(0, 24), daily_visits=6, visit_hours=0.5)
    lasted = table.groupby("person")["hour"].diff().shift(-1)[table["trip"] == Trip.AWAY]
    assert lasted.mean() == pytest.approx(1 / (1 / 0.5 + 6 / 24), rel=0.04)


def test_commutes_have_the_mean_that_was_asked_for():
    tiles = line(np.arange(0, 20, 0.1))
    table = simulate(on_map(tiles, "sts-epr", scheduler="hours", commute_km=3, days=0.5, **ONLY_WORK))
    home, work = table["tile"].to_numpy().reshape(-1, 2).T
    assert distances(tiles)[home, work].mean() == pytest.approx(3, rel=0.08)


HOURS = st.lists(st.integers(0, 23), min_size=2, max_size=2, unique=True) | st.just([0, 24])
DAYS = st.lists(st.sampled_from(WEEKDAYS))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(HOURS, HOURS, DAYS, DAYS, st.integers(0, 48), st.integers(0, 12), st.integers(0, 1439))
def test_any_diary_runs_forwards_and_nobody_leaves_work_early(
    work, opening, working, open_on, visits, flex, minute
):
    hours = {"work_hours": work, "opening_hours": opening, "work_days": working, "opening_days": open_on}
    start = MONDAY.replace(hour=minute // 60, minute=minute % 60)
    table = written(20, 3, start, **hours, daily_visits=visits, flexitime=flex)
    lasted = table.groupby("person")["hour"].diff().shift(-1)
    assert (lasted.dropna() > 0).all()
    assert lasted[table["trip"] == Trip.WORK].dropna().to_numpy() == pytest.approx(
        (work[1] - work[0]) % 24 or 24
    )
    assert table.query("person < 5").equals(
        written(5, 3, start, **hours, daily_visits=visits, flexitime=flex)
    )


@pytest.mark.parametrize(
    ("key", "value"), [("work_hours", [9, 9]), ("opening_hours", [8, 25]), ("work_days", ["monday"])]
)
def test_impossible_hours_are_refused(key, value):
    with pytest.raises(InputError, match=key):
        Scenario(records="r.csv", scheduler="hours", **{key: value})


def test_hours_that_another_scheduler_ignores_get_a_note():
    with collect_notes() as notes:
        simulate(on_map(line([0, 1]), "geosim", people=1, work_hours=(8, 16)))
    assert notes == ['work_hours has no effect without scheduler = "hours".']
