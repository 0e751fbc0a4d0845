"""What holds of whole days over weeks: from a survey, around records, and from nothing but a map."""

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Scenario
from stsepr_mesa.space.sphere import haversine_km
from tests.days.lives import at_home_by_night, lived, trips_of
from tests.helpers import scattered

pytestmark = pytest.mark.slow
SCENARIOS = {
    "survey": lambda: Scenario.load("santiago", people=3000, days=70, start="2024-05-06"),
    "records": lambda: Scenario.load("nyc", days=70, start="2012-04-09"),
    "map": lambda: Scenario(tiles=scattered(60), relevance_column="relevance", people=1500, days=70),
}


@pytest.fixture(scope="module", params=SCENARIOS)
def model(request):
    return lived(SCENARIOS[request.param]())


@pytest.fixture(scope="module")
def trips(model):
    return trips_of(model)


def test_people_sleep_at_home_every_night(model):
    assert at_home_by_night(model).min() > 0.9


def test_each_record_lies_inside_a_stay_on_its_tile(model):
    records, stays = (table.sort_values("datetime") for table in (model.trajectories(), model.stays()))
    held = pd.merge_asof(records, stays, on="datetime", by="uid", suffixes=("", "_of_stay"))
    assert (held["tile"] == held["tile_of_stay"]).all()
    assert (held["datetime"] < held["leaving_datetime_of_stay"]).all()
    assert (held["leaving_datetime"] == held["leaving_datetime_of_stay"]).all()


def test_every_trip_takes_time_and_none_outruns_its_mode(trips):
    assert (trips["hours"] > 0).all()
    fastest = (trips["km"] / trips["hours"]).groupby(trips["mode"]).max()
    assert (
        fastest <= pd.Series({"walk": 7, "bike": 25, "car": 110, "transit": 90, "other": 110}) * 1.001
    ).all()


def test_people_keep_their_home_and_workplace_and_households_share_a_home(model, trips):
    people = model.population().set_index("uid")
    own = trips.join(people[["home", "work", "role"]], on="uid")
    assert (own["tile"] == own["home"])[own["purpose"] == "home"].all()
    assert (own["tile"] == own["work"])[own["purpose"] == "work"].mean() > 0.9  # the rest is on business
    assert set(own.loc[own["purpose"] == "work", "role"]) == {"worker"}
    assert (people.groupby("household")["home"].nunique() == 1).all()


def test_people_keep_their_hours(trips):
    first = trips.groupby(["uid", "day"]).first()
    leaves = first.loc[first["purpose"] == "work", "clock"].groupby("uid")
    assert (leaves.quantile(0.75) - leaves.quantile(0.25)).median() < 0.75
    assert np.diff(leaves.median().quantile([0.25, 0.75]))[0] > 1


def test_nothing_drifts(trips):
    week = (trips["day"] - trips["day"].min()).dt.days // 7
    early, late = (trips[week.isin(weeks)] for weeks in ((1, 2), (7, 8)))
    assert len(late) == pytest.approx(len(early), rel=0.03)
    for purpose in ("shop", "leisure", "other"):
        a, b = (np.log1p(some.loc[some["purpose"] == purpose, "km"]).mean() for some in (early, late))
        assert b == pytest.approx(a, rel=0.06)


def test_outings_explore_return_and_follow_friends():
    def shares(**settings):
        model = lived(Scenario.load("santiago", people=1000, days=42, **settings))
        return model.trajectories()["action"].value_counts(normalize=True)

    usual, settled = shares(), shares(rho=0.05, alpha=0)
    assert (usual[["individual_exploration", "individual_return"]] > 0.08).all()
    assert (usual[["social_exploration", "social_return"]] > 0).all()
    assert settled["individual_return"] > usual["individual_return"] + 0.02
    assert settled[["social_exploration", "social_return"]].sum() == 0


def test_the_days_leave_the_records_as_they_are():
    scenario = Scenario.load("nyc", days=28, alpha=0)
    whole, plain = (lived(scenario.replace(whole_days=whole)).trajectories() for whole in (True, False))
    whole, plain = (table[table["action"] != "start"] for table in (whole, plain))
    assert len(whole) == pytest.approx(len(plain), abs=5)
    assert len(whole.merge(plain, on=["uid", "datetime"])) > 0.9 * len(plain)  # a few could not be in time
    for measure in (len, lambda table: table.groupby("uid")["tile"].nunique().sum()):
        assert measure(whole) == pytest.approx(measure(plain), rel=0.02)


def test_new_yorkers_do_not_live_in_its_airports_and_stations():
    people = lived(Scenario.load("nyc", people=100_000, days=0.05)).population()
    homes = people.groupby(["lat", "lng"]).size().reset_index(name="people")
    for lat, lng in ((40.6446, -73.7822), (40.7738, -73.8714), (40.7505, -73.9935)):  # JFK, LaGuardia, Penn
        there = homes[haversine_km(homes["lat"], homes["lng"], lat, lng) < 0.25]
        assert len(there) > 0
        assert there["people"].max() < homes["people"].nlargest(50).min()


def test_the_users_own_households_ages_and_roles_count():
    own = pd.DataFrame({"household": np.repeat(np.arange(100), 2).astype(str), "age": [40, 8] * 100})
    own["role"] = ["other", "unknown"] * 100
    model = lived(Scenario.load("santiago", people=200, days=7, attributes=own))
    people = model.population()
    assert (people.groupby("household")["home"].nunique() == 1).all()
    purposes = trips_of(model).merge(people, on="uid").groupby("age")["purpose"].agg(set)
    assert "education" in purposes[8]
    assert purposes[40].isdisjoint({"work", "education"})


@pytest.mark.parametrize("leaving_times", [True, False])
def test_commuters_seen_on_arrival_sleep_at_home_and_keep_the_stays_that_they_state(leaving_times):
    times = pd.date_range("2024-01-01", periods=14).repeat(2) + pd.to_timedelta([9, 17] * 14, "h")
    places = scattered(60)[["lat", "lng"]].to_numpy()
    records = pd.concat(
        pd.DataFrame(places[[50 + person % 10, person] * 14], columns=["lat", "lng"]).assign(
            uid=person, datetime=times, leaving_datetime=times + pd.to_timedelta([7.5, 15.5] * 14, "h")
        )
        for person in range(50)
    )
    model = lived(Scenario(records=records if leaving_times else records.drop(columns="leaving_datetime")))
    made, stays = model.trajectories(), model.stays()
    assert (made.loc[made["datetime"].dt.hour == 17, "action"] == "home").mean() > 0.95
    assert (made["datetime"].dt.minute == 0).mean() > 0.99
    assert (len(stays) == len(made)) == leaving_times
