"""People who join and leave over time give runs at the records' mean rate."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Scenario
from stsepr_mesa.core.clock import DAY, Clock
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.schedulers.bursty import Bursty
from stsepr_mesa.schedulers.bursty_timing import WEEK
from tests.fitting.learning import learnt
from tests.helpers import wanderers
from tests.plus.towns import records_of, run
from tests.schedulers import panels

PANELS = [panels.late_joiners, panels.early_leavers, panels.visitors, panels.passers_by, panels.check_in_app]


@cache
def fitted(panel):
    """The timing, each real person's records, and the days that they span."""
    records = panel().sort_values(["uid", "datetime"]).assign(tile=0)
    timing, days = learnt("bursty", records), records["datetime"].dt.normalize()
    timing.check(1)
    return timing, records["uid"].value_counts().to_numpy(), (days.max() - days.min()).days + 1


def diaries(timing, start, days, people):
    return Bursty(Parameters(), timing).whole(
        Clock(pd.Timestamp(start), days), person_keys(7, Stream.DIARIES, people)
    )


@pytest.mark.slow
@pytest.mark.parametrize("start", [panels.OPENING, "2031-06-14 15:20"])
@pytest.mark.parametrize("days", [1, 7, 30])
@pytest.mark.parametrize("panel", PANELS)
def test_a_short_run_has_the_mean_rate(panel, days, start):
    timing, real, period = fitted(panel)
    made = diaries(timing, start, days, 100_000).lengths - 1
    assert made.mean() / days == pytest.approx(real.mean() / period, rel=0.25 if days == 1 else 0.12)


@pytest.mark.slow
@pytest.mark.parametrize("panel", PANELS)
def test_no_week_of_a_long_run_is_far_from_the_mean_rate(panel):
    timing, real, period = fitted(panel)
    weeks, people = 3 * period // 7, 30_000
    times = diaries(timing, panels.OPENING, 7 * weeks, people).start
    weekly = np.bincount(times[times > 0] // WEEK, minlength=weeks) / people
    np.testing.assert_allclose(weekly, 7 * real.mean() / period, rtol=0.2)


@pytest.mark.parametrize("panel", PANELS)
def test_a_full_run_has_the_real_total_and_spread(panel):
    timing, real, period = fitted(panel)
    made = diaries(timing, panels.OPENING, period, 10_000).lengths - 1
    assert made.mean() == pytest.approx(real.mean(), rel=0.07)
    deciles = [np.percentile(side, [10, 50, 90]) for side in (made, real)]
    np.testing.assert_allclose(*deciles, rtol=0.35, atol=1)


def test_visitors_stay_about_as_long_as_the_real_ones():
    timing, _, period = fitted(panels.visitors)
    made = diaries(timing, panels.OPENING, period, 500)
    times = np.split(made.start, np.cumsum(made.lengths)[:-1])
    assert np.median([np.ptp(own[1:]) for own in times if len(own) > 1]) / DAY == pytest.approx(10, abs=1.5)


def test_people_who_are_seen_throughout_never_leave():
    assert (fitted(wanderers)[0].membership == 1).all()


@pytest.mark.slow
def test_a_week_of_the_default_model_has_the_mean_rate():
    records = panels.late_joiners(24)
    made = records_of(run(Scenario(records=records), days=7, people=2000))
    assert len(made) / 2000 / 7 == pytest.approx(60 / 364, rel=0.15)


@pytest.mark.parametrize(
    "change",
    [{"membership": 0.0}, {"membership": 1.5}, {"membership": [0.5] * 9}, {"fewest": [0, 0]}],
    ids=str,
)
def test_impossible_memberships_are_refused(change):
    timing = fitted(panels.visitors)[0]._replace(**{name: np.array(value) for name, value in change.items()})
    with pytest.raises(ValueError, match=r"membership|join and leave"):
        timing.check(1)
