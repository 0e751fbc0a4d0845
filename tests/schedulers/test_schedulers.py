"""The local clock, end to end, and schedulers that users write."""

from datetime import datetime, timedelta
from itertools import count

import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario, Trip
from tests.helpers import Timetable, commuters, line, moves, on_map, scattered, simulate

LONDON = "Europe/London"
SPRING, AUTUMN, WINTER = datetime(2024, 3, 28), datetime(2024, 10, 24), datetime(2024, 1, 1)


def assert_nine_to_five(table, trips):
    times = table["datetime"].dt.strftime("%H:%M")
    away = ~table["action"].isin(["start", "home"])
    assert set(times[away]) == {"09:00"}
    assert set(times[table["action"] == "home"]) == {"17:00"}
    assert away.sum() == 50 * trips
    assert (table["tile"] != table.groupby("uid")["tile"].transform("first"))[away].all()


@pytest.mark.parametrize("start", ["2024-02-05T08:00", "2024-02-05T13:30"])
def test_commuters_leave_at_nine_whenever_the_run_starts(start):
    table = simulate(Scenario(records=commuters(), model="sts-epr", start=start, days=3))
    assert table["datetime"].min() == pd.Timestamp(start)
    assert_nine_to_five(table, trips=3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fitted", "run"), [(SPRING, WINTER), (AUTUMN, WINTER), (WINTER, SPRING), (WINTER, AUTUMN)]
)
def test_commuters_leave_at_nine_on_both_sides_of_a_clock_change(fitted, run):
    table = simulate(Scenario(records=commuters(start=fitted, timezone=LONDON), model="sts-epr", start=run))
    assert str(table["datetime"].dt.tz) == LONDON
    assert table["leaving_datetime"].max() == pd.Timestamp(run + timedelta(days=7), tz=LONDON)
    assert_nine_to_five(table, trips=7)


@pytest.mark.slow
@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize("zone", [LONDON, "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_times_always_increase_through_a_clock_change(start, zone):
    start = start - timedelta(days=20)
    scenario = on_map(line([0, 1]), "rwp", people=1, start=start, days=40, timezone=zone)
    table = simulate(scenario, scheduler=Timetable(*[third / 3 for third in range(1, 40 * 72)]))
    assert (table["hour"].diff().dropna() > 0).all()
    assert set(table["datetime"].dt.strftime("%M")) <= {"00", "20", "40", "30"}  # one change ends at 02:30
    assert len(table) >= 40 * 72 - 3


def test_with_wrap_off_people_who_stay_away_two_days_do_so_again():
    records = commuters(days=12)
    second_place = records["lat"] + 0.01 * ((records.index % 96 >= 24) & (records.index % 96 < 72))
    homes = records.groupby("uid")[["lat", "lng"]].transform("first")
    records = records.assign(lat=homes["lat"] + second_place - records["lat"], lng=homes["lng"])
    for wrap, hours in ((False, 48), (True, 24)):
        table = simulate(Scenario(records=records, model="sts-epr", wrap=wrap))
        away = table[~table["action"].isin(["start", "home"]) & (table["hour"] < 9 * 24)]
        assert set(away["leaving_datetime"] - away["datetime"]) == {pd.Timedelta(hours=hours)}


class Office:
    has_work = True

    def diary(self, start, end, rng):
        for day in count():
            midnight = datetime.combine(start.date(), datetime.min.time()) + timedelta(days=day)
            yield midnight + timedelta(hours=8, minutes=int(rng.integers(60))), Trip.WORK
            yield midnight + timedelta(hours=12), Trip.STAY
            yield midnight + timedelta(hours=17), Trip.AWAY
            yield midnight + timedelta(hours=19), Trip.HOME


def test_a_users_endless_scheduler_runs_alike_on_both_engines():
    scenario = on_map(scattered(20), "sts-epr", people=70, days=2, start=datetime(2024, 1, 1, 18))
    table = simulate(scenario, scheduler=Office())
    pd.testing.assert_frame_equal(table, moves(MobilityModel(scenario, scheduler=Office())))
    for _, person in table.groupby("uid"):
        start, home, work, stay, away, _, again, *_ = person["tile"]
        assert start == home != work == stay == again != away != home
        assert person["datetime"].dt.hour.tolist() == [18, 19, 8, 12, 17, 19, 8, 12, 17]
    assert table.groupby("uid")["hour"].nth(2).nunique() > 20
    assert not table["hour"].equals(simulate(scenario, scheduler=Office(), seed=1)["hour"])


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ((2, 1), "must increase"),
        ((1, 1), "must increase"),
        (((1, Trip.WORK),), "has_work"),
        (((1, "home"),), "Trip"),
    ],
)
def test_a_schedulers_mistake_is_named(entries, message):
    with pytest.raises(InputError, match=f"Timetable.*{message}"):
        simulate(on_map(line([0, 1]), "sts-epr", people=1), scheduler=Timetable(*entries))
