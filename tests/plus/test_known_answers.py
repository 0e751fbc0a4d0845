"""People with a fixed routine must keep it, whether they are seen every hour or only as they arrive."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Scenario, fit, load_inputs
from tests.helpers import EXACT, commuters, on_map, records_on, scattered, wanderers
from tests.plus.towns import HOUR, PLUS, arrivals, away_when, outings, records_of, run, weekday_commuters


@pytest.fixture(scope="module", params=["hourly", "arrivals", "arrivals after the first morning"])
def seen(request):
    def later(records):
        return records[records["uid"] == records["uid"].shift()]

    if request.param == "hourly":
        return lambda records: records
    return arrivals if request.param == "arrivals" else lambda records: later(arrivals(records))


@pytest.fixture(scope="module")
def of_records(seen):
    """Hourly records leave no room for a borrowed day. Arrivals do, and are tested without one."""
    dense = len(seen(commuters(2))) == len(commuters(2))
    return lambda records: Scenario(records=records, whole_days=dense)


@pytest.fixture(scope="module")
def office(seen, of_records):
    scenario = of_records(seen(commuters(14)))
    return scenario, load_inputs(scenario)


def clock_times(times):
    return set(times.dropna().dt.strftime("%H:%M"))


@pytest.mark.slow
@pytest.mark.parametrize(("start", "first_day"), [("00:00", 1), ("08:00", 1), ("13:30", 2), ("20:00", 2)])
def test_commuters_leave_at_nine_whenever_the_run_starts(office, start, first_day):
    trips = outings(run(*office, start=f"2024-01-01T{start}", days=3))
    assert clock_times(trips["datetime"]) == {"09:00"}
    assert clock_times(trips["left"]) == {"17:00"}
    assert trips["datetime"].dt.day.value_counts().to_dict() == {first_day + day: 50 for day in range(3)}
    assert trips.groupby("uid")["tile"].nunique().mean() < 1.1


@pytest.mark.slow
@pytest.mark.parametrize("start", [datetime(2024, 3, 28), datetime(2024, 10, 24)], ids=["spring", "autumn"])
def test_nine_stays_nine_across_a_clock_change(seen, of_records, office, start):
    fitted_across = run(of_records(seen(commuters(7, start, "Europe/London"))))
    run_across = run(*office, start=start, days=7, timezone="Europe/London")
    for table in (fitted_across, run_across):
        trips = outings(table)
        assert clock_times(trips["datetime"]) == {"09:00"}
        assert len(trips) == 50 * 7
        assert len({time.utcoffset() for time in trips["datetime"]}) == 2
        assert (table["leaving_datetime"] >= table["datetime"]).all()


def test_an_away_trip_never_ends_at_home(office):
    table = run(*office)
    away = table[table["action"].str.contains("exploration|return|work")]
    assert len(away) == 50 * 14
    assert (away["tile"] != away["home"]).all()


@pytest.mark.slow
def test_weekday_commuters_stay_at_home_at_weekends(seen, of_records):
    scenario = of_records(seen(weekday_commuters()))
    inputs = load_inputs(scenario)
    for start in ("2024-01-01", "2024-01-06"):
        days = outings(run(scenario, inputs, start=start, days=14))["datetime"].dt.day_of_week
        assert days.value_counts().to_dict() == dict.fromkeys(range(5), 100)


@pytest.mark.slow
def test_stays_of_two_days_are_kept(seen, of_records):
    def away(hour, person):
        since = hour - 9 - 24 * (person % 5)
        return (since >= 0) & (since % 120 < 48)

    records = seen(away_when(away))
    trips = outings(run(of_records(records)))
    stays = ((trips["left"] - trips["datetime"]) / HOUR).dropna()
    assert len(stays) > 200
    assert (stays == 48).mean() > 0.98


@pytest.mark.slow
def test_home_is_the_night_place_and_not_the_most_recorded():
    tiles = scattered(20)
    day = [(2, 0), (10, 10), (15, 10)]
    rows = [(f"p{p}", 24 * d + h, p % 10 + far) for p in range(40) for d in range(10) for h, far in day]
    scenario = Scenario(records=records_on(tiles, rows), tiles=tiles.drop(columns="relevance"), **EXACT)
    table = run(scenario)
    assert table["home"].astype(int).max() < 10
    night = table["datetime"].dt.hour == 2
    assert (table["tile"] == table["home"])[night].mean() > 0.98
    assert (table["tile"] != table["home"])[table["datetime"].dt.hour >= 10].mean() > 0.98
    assert run(scenario, night_homes=False)["home"].astype(int).min() >= 10


@pytest.fixture(scope="module")
def nights_at_home(tmp_path_factory):
    path = tmp_path_factory.mktemp("timing") / "profile.json"
    fit(Scenario(records=wanderers())).save(path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "rho", "gamma", "settings"),
    [
        (PLUS, 0.4, 0.3, {"varied_exploration": False, "usual_times": False}),
        (PLUS, 0.8, 0.12, {"varied_exploration": False, "usual_times": False}),
        ("sts-epr", 0.4, 0.3, {"exclude": "home"}),
    ],
)
def test_rho_and_gamma_are_recovered(nights_at_home, model, rho, gamma, settings):
    tiles = scattered(400)
    truth = on_map(tiles, model, timing_from=nights_at_home, people=300, days=30, rho=rho, gamma=gamma)
    records = records_of(run(truth, **settings))
    habits = load_inputs(on_map(tiles, PLUS, records=records)).profile.fits["habits"]
    assert (habits.rho, habits.gamma) == pytest.approx((rho, gamma), abs=0.07)


def test_nobody_explores_a_tile_whose_supplied_relevance_is_zero():
    shares = np.where(np.arange(40) % 5, 1 / 32, 0)
    homes = pd.DataFrame({"uid": [f"p{number}" for number in range(30)], "tile": ["0", "5", "6"] * 10})
    scenario = on_map(scattered(40).assign(relevance=shares), PLUS, records=wanderers(), homes=homes)
    table = run(scenario, rho=1, gamma=0, alpha=0.5, days=30)
    explored = table[table["action"].str.endswith("exploration")]
    assert explored["action"].nunique() == 2
    assert set(explored["tile"].astype(int)) == set(np.flatnonzero(shares))
