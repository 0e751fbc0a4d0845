"""Days on which collection failed are not learnt as behaviour."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa import Scenario
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.data.outages import observed_spans
from stsepr_mesa.data.stays import Stays
from tests.helpers import MONDAY, wanderers
from tests.plus.towns import HOUR, arrivals, outings, records_of, run, weekday_commuters
from tests.schedulers import panels

WHOLE = wanderers(60, 42)
HOURS = (WHOLE["datetime"] - MONDAY) // HOUR


def lost_hours(records, outages="days"):
    seen = Stays.of_records(records.sort_values(["uid", "datetime"]).assign(tile=0))
    spans = (observed_spans(seen.person, seen.seconds, outages) - seen.seconds.min() // 86400 * 86400) // 3600
    return set(range(spans[-1, 1])).difference(*(range(*span) for span in spans))


@given(st.sets(st.integers(1, 40), max_size=12))
def test_exactly_the_deleted_days_are_found(days):
    lost = HOURS[(HOURS // 24).isin(days)].index
    assert {hour // 24 for hour in lost_hours(WHOLE.drop(lost))} == days


def test_a_shorter_gap_is_left_out_only_on_request():
    records = WHOLE[~HOURS.between(250, 257)]
    assert lost_hours(records, "hours") == set(range(250, 258))
    assert lost_hours(records) == set()
    assert lost_hours(WHOLE[HOURS // 24 != 9], "none") == set()


@pytest.mark.slow
@pytest.mark.parametrize("days", [[2, 9, 10, 16, 23, 24, 30], range(7, 35)], ids=["scattered", "four weeks"])
def test_people_carry_on_at_the_same_rate_through_lost_days(days, caplog):
    scenario = Scenario(records=WHOLE[~(HOURS // 24).isin(days)], people=300)
    with collect_notes() as notes:
        times = records_of(run(scenario))["datetime"]
    assert f"failed for {len(days)} of the 42 days" in caplog.text
    assert "failed for" not in "".join(notes)  # a report would say it twice
    real = len(WHOLE) / 60 / 42
    daily = times.dt.normalize().value_counts() / 300
    assert len(daily) == 42
    assert daily.mean() == pytest.approx(real, rel=0.04)
    assert daily.min() > 0.8 * real
    np.testing.assert_allclose(daily.groupby(daily.index.day_of_week).mean(), real, rtol=0.08)
    assert len(records_of(run(scenario, outages="none"))) / 300 / 42 < 0.9 * real


@pytest.mark.parametrize("panel", [panels.late_joiners, panels.early_leavers, panels.check_in_app])
def test_the_quiet_before_people_join_or_after_they_leave_is_no_outage(panel):
    assert lost_hours(panel()) == set()


def test_the_time_between_two_waves_of_different_people_is_an_outage():
    first, second = WHOLE[HOURS < 7 * 24], WHOLE[HOURS >= 35 * 24]
    records = pd.concat([first, second.assign(uid="later " + second["uid"])])
    assert {hour // 24 for hour in lost_hours(records)} == set(range(7, 35))


def test_silent_weekends_are_behaviour_even_beside_an_outage():
    records = arrivals(weekday_commuters(42))
    assert lost_hours(records) == set()
    friday_and_monday = records["datetime"].dt.normalize().isin(pd.to_datetime(["2024-01-12", "2024-01-15"]))
    records = records[~friday_and_monday]
    assert {hour // 24 for hour in lost_hours(records)} == {11, 14}
    days = outings(run(Scenario(records=records, whole_days=False), days=14))["datetime"].dt.day_of_week
    assert days.value_counts().to_dict() == dict.fromkeys(range(5), 100)
