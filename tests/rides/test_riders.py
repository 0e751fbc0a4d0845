"""Fitted to trips, the default model writes trips."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario, load_inputs
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import move_table, stay_table
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.schedulers.ride_statistics import taps_of
from stsepr_mesa.sources.trips import numbered_rides
from tests.helpers import KM
from tests.model.lives import assert_records_lie_in_stays, assert_same_lives
from tests.rides.metro import CENTRAL, STATIONS, fitted, km_between, morning_inflow, rides_of, riding, trips

pytestmark = pytest.mark.slow
KINDS = ["payment", "camera"]  # with whole days, and without
MINUTE = pd.Timedelta(minutes=1)
_LNG, _LAT = STATIONS.loc[0, ["lng", "lat"]]
AROUND_101 = _LNG - 0.1 * KM, _LAT - 0.1 * KM, _LNG + 0.1 * KM, _LAT + 0.1 * KM
VARIANTS = {
    "plain": {},
    "clocks go forward": {"start": "2024-03-28T08:30"},
    "clocks go back": {"start": "2024-10-24T02:00"},
    "closure": {"closures": [{"area": AROUND_101, "from": "2024-01-02T08:00"}]},
    "curfew": {"curfews": [{"hours": (8, 9)}, {"hours": (17, 5)}]},
    "reduced activity": {"reduced_activity": [{"activity": 0.5}]},
    "distance limit": {"distance_limits": [{"km": 4, "from": "2024-01-03T08:00"}]},
    "relevance": {"relevance_changes": [{"area": AROUND_101, "factor": 4}]},
}


@cache
def made(kind="payment", variant="plain"):
    model = riding(kind, people=400, **VARIANTS[variant])
    return model, rides_of(model.run())


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_entry_has_its_exit_and_the_ride_is_the_travel_between_two_stays(kind, variant):
    model, rides = made(kind, variant)
    records, stays = model.trajectories(), model.stays()
    taps = records[~records["action"].isin(["start", "home"])]  # without whole days, a recall is a record
    assert taps["hop"].tolist() == [False, True] * len(rides)
    assert_records_lie_in_stays(records, stays)
    travelled = stays.assign(left=stays["leaving_datetime"].shift(), came_from=stays["tile"].shift())
    both = rides.merge(travelled, left_on=["card_id", "end_time"], right_on=["uid", "datetime"])
    assert len(both) == len(rides) > 1000
    assert (both["came_from"] == both["origin"]).all()
    assert (both["left"] - both["start_time"] == pd.Timedelta(seconds=1)).all()
    assert set(both["mode"]) == {"car" if kind == "camera" else "transit"}


@pytest.mark.parametrize("variant", ["plain", "clocks go forward", "closure", "curfew", "relevance"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_engines_and_the_windows_make_no_difference(kind, variant):
    one, other = (
        riding(kind, engine, people=30, days=6, **VARIANTS[variant]) for engine in ("mesa", "compiled")
    )
    daily = Simulation(replace(other.simulation.setup, window=1))
    assert_same_lives(one, other)
    while not daily.finished:
        daily.step()
    for table in (move_table, stay_table):
        pd.testing.assert_frame_equal(table(daily), table(other.simulation))


@pytest.mark.parametrize("variant", ["plain", "closure"])
def test_a_ride_lasts_as_long_as_its_distance_takes(variant):
    _, rides = made(variant=variant)
    expected = 3 + 3 * km_between(rides["origin"], rides["destination"])
    ratio = (rides["end_time"] - rides["start_time"]) / MINUTE / expected
    assert 0.75 < ratio.quantile(0.05) < ratio.quantile(0.95) < 1.35


def test_mornings_flow_to_the_centre_as_those_of_people_never_seen_do():
    rides = made()[1]
    inflow, unseen = morning_inflow(rides), morning_inflow(trips(seed=1))
    assert inflow.corr(unseen) > 0.9
    assert set(inflow.index[inflow > 0]) == set(CENTRAL)
    evening = rides[rides["start_time"].dt.hour.between(16, 18) & (rides["start_time"].dt.day_of_week < 5)]
    assert evening["origin"].isin(CENTRAL).mean() > 0.75 > 0.2 > evening["destination"].isin(CENTRAL).mean()


def test_commuters_keep_their_own_stations_and_hours_and_rest_at_weekends():
    rides = made()[1]
    time = rides["start_time"].dt
    mornings = rides[(time.hour < 10) & (time.day_of_week < 5)].assign(minute=time.hour * 60 + time.minute)
    before = mornings.groupby("card_id")[["origin", "destination", "minute"]].shift().dropna()
    again = mornings.loc[before.index]
    assert (
        (again["origin"] == before["origin"]) & (again["destination"] == before["destination"])
    ).mean() > 0.85
    assert (again["minute"] - before["minute"]).abs().median() < 15 < mornings["minute"].std() / 2
    goes_on = rides["origin"] == rides.groupby("card_id")["destination"].shift()
    assert goes_on[rides["card_id"].duplicated()].mean() > 0.95
    real = trips()["start_time"].dt
    assert (time.day_of_week >= 5).mean() == pytest.approx((real.day_of_week >= 5).mean(), abs=0.03)
    assert time.hour.between(6, 22).all()


def test_riders_sleep_at_home_and_work_at_their_second_station():
    model, rides = made()
    stays, people = model.stays(), model.population().set_index("uid")
    night = pd.Timestamp("2024-01-04 03:30", tz="Europe/Rome")
    asleep = stays[(stays["datetime"] <= night) & (night < stays["leaving_datetime"])]
    assert (asleep["purpose"] == "home").sum() > 0.9 * len(people)
    commutes = rides[rides["start_time"].dt.hour < 10].join(people, on="card_id").dropna(subset="work")
    assert (commutes["origin"] == commutes["home"]).mean() > 0.9
    assert (commutes["destination"] == commutes["work"]).mean() > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_riders_of_a_closed_station_use_the_nearest(kind):
    usual, rides = made(kind)[1], made(kind, "closure")[1]
    closed = rides["start_time"] >= pd.Timestamp("2024-01-02T08:00", tz="Europe/Rome")
    assert len(rides) == len(usual)
    assert not (rides.loc[closed, ["origin", "destination"]] == "101").any(axis=None)
    others = STATIONS["station_id"][1:]
    nearest = others.iloc[km_between(["101"] * len(others), others).argmin()]
    diverted = closed & (usual["destination"] == "101") & (usual["origin"] != nearest)
    assert diverted.sum() > 100
    assert (rides.loc[diverted, "destination"] == nearest).all()


def test_other_interventions_reach_the_rides():
    usual = made()[1]
    assert len(made(variant="reduced activity")[1]) == pytest.approx(len(usual) / 2, rel=0.1)
    assert set(made(variant="curfew")[1]["start_time"].dt.hour) - {10} == {6, 7, 9, *range(11, 17)}
    assert (made(variant="relevance")[1]["destination"] == "101").sum() > 1.5 * (
        usual["destination"] == "101"
    ).sum()


def test_a_long_run_is_as_busy_in_its_last_week_as_in_its_first():
    rides = rides_of(riding("camera", people=600, days=70).run())
    weeks = rides.groupby(rides["start_time"].dt.isocalendar().week).size() / 600
    assert weeks.to_numpy() == pytest.approx(len(trips()) / 150 / 2, rel=0.1)


def test_a_profile_gives_the_same_run_and_a_damaged_one_is_refused(tmp_path):
    fitted()[1].profile.save(path := tmp_path / "metro.json")
    again = MobilityModel(Scenario(profile=path, people=400), engine="compiled")
    pd.testing.assert_frame_equal(again.run(), made()[0].trajectories())
    stored = json.loads(path.read_text())
    stored["fits"]["rides"]["homes"].pop()
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="homes has the shape"):
        Profile.load(path)


def test_the_profile_does_not_show_which_rare_station_one_person_used():
    far = pd.DataFrame({"station_id": ["8", "9"], "lat": [45.2, 45.2005], "lng": 9.0})

    def fit(station):
        rides = trips(40, 7)
        rides.loc[rides["card_id"] == 1001, "origin"] = station
        scenario = Scenario(records=rides, stations=pd.concat([STATIONS, far]), kind="payment")
        return load_inputs(scenario).profile.fits["rides"]

    one, other = fit("8"), fit("9")
    for name in ("homes", "seconds", "appeal"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize(("people", "days"), [(8, 1), (8, 3), (300, 1)])
def test_thin_data_still_ride(people, days):
    scenario = Scenario(records=trips(people, days), stations=STATIONS, kind="camera", people=50, days=8)
    rides = rides_of(MobilityModel(scenario, engine="compiled").run())
    assert rides["start_time"].dt.date.nunique() == 8
    assert (rides["end_time"] - rides["start_time"]).max() < 90 * MINUTE


def test_rides_that_leave_the_boundary_are_not_joined_to_others():
    times = pd.Timestamp("2024-01-01 08:00") + pd.to_timedelta(range(6), "h")
    records = pd.DataFrame(
        {"uid": "a", "datetime": times, "tile": [0, 9, 9, 0, 0, 1], "hop": [False, True] * 3}
    )
    inside = Stays.of_records(numbered_rides(records, "payment").query("tile != 9"))
    assert taps_of(replace(inside, tiles=STATIONS)).stations.tolist() == [[0], [1]]


def test_another_scheduler_can_be_asked_for_and_rides_need_trips():
    scenario = fitted()[0]
    assert (
        "hop"
        not in MobilityModel(scenario.replace(scheduler="hours"), engine="compiled", days=1).trajectories()
    )
    with pytest.raises(InputError, match="learns from the entries and exits"):
        MobilityModel("london", scheduler="rides")
