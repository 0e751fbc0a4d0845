import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Scenario
from tests.days.lives import at_home_by_night, lived, trips_of

pytestmark = pytest.mark.slow


def weekday_trips(model):
    trips = trips_of(model)
    return trips[trips["day"].between("2024-01-01", "2024-01-05")]


def test_bundled_santiago_has_the_surveys_weekday(real_data):
    persons, real = (
        pd.read_csv(real_data / f"surveys/santiago/{name}.csv.gz") for name in ("persons", "trips")
    )
    persons = persons[~persons["weekday"].isin(["sat", "sun"])]
    real, made = real.merge(persons[["uid", "weight"]]), weekday_trips(lived(Scenario.load("santiago")))
    assert len(made) / 5 / 20_000 == pytest.approx(real["weight"].sum() / persons["weight"].sum(), rel=0.05)
    for column in ("purpose", "mode"):
        shares = real.groupby(column)["weight"].sum() / real["weight"].sum()
        assert made[column].value_counts(normalize=True).to_dict() == pytest.approx(
            shares.to_dict(), abs=0.02
        )


def test_a_survey_of_zone_centres_with_no_modes(real_data):
    folder = real_data / "surveys/santiago"
    persons, real = (pd.read_csv(folder / f"{name}.csv.gz") for name in ("persons", "trips"))
    persons = persons[persons["household"] % 6 == 0]
    real = real[real["uid"].isin(persons["uid"])].drop(columns=["lat", "lng", "mode"])
    survey = {
        "records": real,
        "persons": persons.drop(columns=["lat", "lng"]),
        "zones": folder / "zones.geojson",
    }
    model = lived(Scenario(kind="survey", **survey))
    assert set(model.simulation.setup.borrowed) == {"modes"}
    jobs = real[real["purpose"] == "work"].merge(persons, on="uid").drop_duplicates("uid")
    people = model.population().query("role == 'worker'")
    own_zone = np.average(jobs["zone_x"] == jobs["zone_y"], weights=jobs["weight"])
    assert (people["home"] == people["work"]).mean() == pytest.approx(own_zone, abs=0.03)
    assert at_home_by_night(model).min() > 0.9


def test_montevideo_gives_its_travellers_and_borrows_the_rest(real_data):
    model = lived(Scenario(kind="survey", records=real_data / "surveys/montevideo/trips.csv.gz"))
    assert set(model.simulation.setup.borrowed) == {"households", "weekends", "days at home"}
    real, made = pd.read_csv(real_data / "surveys/montevideo/trips.csv.gz"), weekday_trips(model)
    each = real["weight"].sum() / real.groupby("uid")["weight"].first().sum()
    assert made.groupby(["uid", "day"]).size().mean() == pytest.approx(each, rel=0.06)
    assert 0.1 < 1 - made.groupby("day")["uid"].nunique().mean() / len(model.ids) < 0.3
    assert made["lat"].between(-35.1, -34.3).mean() > 0.99


def test_seattle_gives_its_days_and_modes_to_a_map(real_data):
    boundary = gpd.read_file(real_data / "boundaries/london_boroughs.geojson")
    path = real_data / "surveys/seattle/trips.csv.gz"
    model = lived(Scenario(kind="survey", records=path, boundary=boundary, tile_size=500, people=5000))
    assert set(model.simulation.setup.borrowed) == {"households", "weekends", "places", "travel times"}
    real, made = pd.read_csv(path), weekday_trips(model)
    assert len(made) / 5 / 5000 == pytest.approx(
        real["purpose"].count() / real["person_day"].nunique(), rel=0.1
    )
    assert (made["mode"] == "car").mean() == pytest.approx(
        real["mode"].dropna().str.contains("FREE|Auto").mean(), abs=0.08
    )
    assert made["lat"].between(51.2, 51.8).all()
