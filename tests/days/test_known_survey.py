"""A run against the made-up survey of `tests/surveys.py`, whose every day is known."""

import json

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, Scenario, fit
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.space.sphere import haversine_km
from tests.days.lives import lived, trips_of
from tests.surveys import CENTRE, survey_tables

pytestmark = pytest.mark.slow
PERSONS, TRIPS = survey_tables(700)


def survey(persons=PERSONS, trips=TRIPS, **settings):
    return Scenario(kind="survey", records=trips, persons=persons, **{"people": 3000, "days": 7} | settings)


@pytest.fixture(scope="module")
def model():
    return lived(survey())


@pytest.fixture(scope="module")
def trips(model):
    trips = trips_of(model).merge(model.population()[["uid", "age"]])
    return trips.assign(age=trips["age"] // 2 * 2, weekend=trips["day"].dt.day_of_week >= 5)


def test_households_have_the_surveys_sizes_by_weight_and_its_ages(model):
    households = model.population().groupby("household")
    sizes = households.size().value_counts(normalize=True).sort_index()
    assert sizes.tolist() == pytest.approx([1 / 8, 3 / 8, 1 / 8, 3 / 8], abs=0.04)
    assert (households["home"].nunique() == 1).all()
    ages = households["age"].agg(lambda ages: tuple(ages // 2 * 2))[:-1]  # the last may be cut short
    assert set(ages) == {(42,), (42, 38), (42, 38, 10), (74, 42, 38, 10)}


def test_each_age_has_its_chain_on_each_kind_of_day(trips):
    chains = trips.groupby(["age", "weekend", "uid", "day"])["purpose"].agg(" ".join)
    shares = chains.groupby(["age", "weekend"]).value_counts(normalize=True)
    assert {(age, weekend): chain for age, weekend, chain in shares.index[shares > 0.02]} == {
        (10, False): "education home",
        (10, True): "leisure home",
        (38, False): "work shop home",
        (42, False): "work home",
        (42, True): "leisure home",
    }
    assert not shares.between(0.02, 0.98).any()


def test_trips_have_the_surveys_hours_modes_and_times(trips):
    commutes = trips[(trips["age"] == 42) & (trips["purpose"] == "work")]
    assert commutes["clock"].between(6.85, 8.15).all()
    assert commutes["clock"].nunique() > 40
    assert (commutes["mode"] == "car").mean() > 0.98
    assert commutes["hours"].median() == pytest.approx(0.5, abs=0.02)
    assert (trips.loc[trips["purpose"] == "leisure", "mode"] == "bike").mean() > 0.98


def test_work_ends_by_the_clock(trips):
    ends = trips.loc[(trips["age"] == 42) & (trips["purpose"] == "home") & ~trips["weekend"], "clock"]
    assert ends.between(16.85, 18.15).all()


@pytest.mark.parametrize("purpose", ["work", "education", "leisure"])
def test_each_purpose_goes_as_far_as_in_the_survey(trips, purpose):
    real = TRIPS[TRIPS["purpose"] == purpose].merge(PERSONS, on="uid")
    km = haversine_km(real["lat_x"], real["lng_x"], real["lat_y"], real["lng_y"])
    assert trips.loc[trips["purpose"] == purpose, "km"].median() == pytest.approx(np.median(km), rel=0.2)


def test_nothing_is_borrowed_from_a_whole_survey(model):
    assert model.simulation.setup.borrowed == {}


@pytest.mark.parametrize(
    ("persons", "trips", "parts"),
    [
        (PERSONS, TRIPS.drop(columns="mode"), {"modes"}),
        (PERSONS, TRIPS.drop(columns="arrival"), {"travel times"}),
        (PERSONS.drop(columns="household"), TRIPS, {"households"}),
        (PERSONS.drop(columns="age"), TRIPS, {"ages"}),
        (PERSONS[~PERSONS["weekday"].isin(["sat", "sun"])], TRIPS, {"weekends"}),
        (
            PERSONS.drop(columns=["lat", "lng"]),
            TRIPS.drop(columns=["lat", "lng"]),
            {"places", "travel times", "the map"},
        ),
    ],
)
def test_what_a_survey_lacks_is_borrowed_and_the_rest_is_its_own(persons, trips, parts, caplog):
    model = lived(survey(persons, trips[trips["uid"].isin(persons["uid"])], people=500))
    assert set(model.simulation.setup.borrowed) == parts
    assert "from Santiago's travel survey" in caplog.text
    made = trips_of(model)
    commutes = made[(made["purpose"] == "work") & (made["day"].dt.day_of_week < 5)]
    assert commutes["clock"].between(6.85, 9.15).mean() > 0.98
    assert (made["hours"] > 0).all()
    assert ((made["mode"] == "other").mean() > 0.03) == ("modes" in parts)


def test_a_remote_household_leaves_no_trace_however_large_it_is(tmp_path):
    family = PERSONS[PERSONS["household"].between(3, 11)]["uid"]
    far = {"lat": CENTRE[0] + 0.3, "lng": CENTRE[1] + 0.3}
    persons, trips = PERSONS.copy(), TRIPS.copy()
    persons.loc[family, ["household", "weekday", *far]] = [3, "mon", *far.values()]
    trips.loc[trips["uid"].isin(family), list(far)] = list(far.values())
    for min_people, shown in ((5, False), (1, True)):
        tiles = fit(survey(persons, trips, min_people=min_people)).tiles
        assert (haversine_km(tiles.lat, tiles.lng, *far.values()).min() < 0.2) == shown


def test_a_saved_profile_gives_the_same_run_and_a_damaged_one_is_refused(model, tmp_path):
    path = tmp_path / "profile.json"
    model.inputs.profile.save(path)
    pd.testing.assert_frame_equal(lived(Scenario(profile=path, people=3000, days=7)).stays(), model.stays())
    stored = json.loads(path.read_text())
    stored["fits"]["days"]["stays"].pop()
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="tree of stays is damaged"):
        Profile.load(path)


def test_another_city_borrows_its_days_with_timing_from(model, tmp_path):
    model.inputs.profile.save(tmp_path / "mine.json")
    london = lived(Scenario.load("london", days=7, timing_from=tmp_path / "mine.json"))
    assert london.simulation.setup.borrowed == {"whole days": "mine.json"}
    assert set(london.population()["age"] // 2 * 2) == {38, 42, 74}
    assert len(london.trajectories()) < len(london.stays()) / 3


def test_a_handful_of_households_is_refused():
    with pytest.raises(InputError, match="has 12 households"):
        fit(survey(*survey_tables(12)))
