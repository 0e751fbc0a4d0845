"""WHERE's scheduler."""

import numpy as np
import pytest
from scipy import stats

from stsepr_mesa import Trip
from stsepr_mesa.schedulers.calls import CallPatterns, Calls
from tests.fitting.learning import learnt
from tests.helpers import assert_follows, diaries, numbered_records


def calls(habits, people, days):
    table = diaries(Calls(None, habits), people, days)
    return table[table["trip"] == Trip.AWAY]


def test_records_a_day_are_a_rounded_normal_floored_at_zero():
    table = calls(CallPatterns(np.ones(1), np.ones((1, 24)), np.array([[2, 2, 1]])), people=500, days=10)
    daily = np.bincount(table["person"] * 10 + (table["hour"] // 24).astype(int), minlength=5000)
    right, wrong = (np.diff(stats.norm(2, 2).cdf(np.arange(20) + edge), prepend=0) for edge in (0.5, 1))
    assert_follows(daily, right, unlike=wrong)


def test_each_person_keeps_the_hours_of_one_class():
    early = [(f"e{n}", 24 * day + hour, 0) for n in range(6) for day in range(4) for hour in (7, 8, 8.5)]
    late = [(f"l{n}", 24 * day + hour, 0) for n in range(2) for day in range(4) for hour in (20, 21, 22)]
    table = calls(learnt("calls", numbered_records(early + late)), people=2000, days=2)
    hour = (table["hour"] % 24).astype(int)
    assert len(table) / 2000 / 2 == pytest.approx(3, abs=0.01)
    is_late = (hour >= 12).groupby(table["person"]).mean()
    assert_follows(is_late, {0: 3, 1: 1}, unlike={0: 2, 1: 1})
    assert_follows(hour[hour < 12], {7: 1, 8: 2}, unlike={7: 2, 8: 3})
