"""Households go out together as often as in the survey, without any member asking another."""

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import stay_table
from tests.days.lives import lived, trips_of
from tests.surveys import family_tables

pytestmark = pytest.mark.slow
SAME = ["household", "departure", "datetime", "tile", "mode", "leaving_datetime"]


def outings_of(model):
    """Each with the size of its `party`, and whether that has an `adult`."""
    trips = trips_of(model).merge(model.population()[["uid", "household", "age"]])
    outings = trips[trips["purpose"].isin(["shop", "leisure", "other"])]
    ages = outings.groupby(SAME, observed=True)["age"]
    return outings.assign(party=ages.transform("size"), adult=ages.transform("max") >= 18)


def families(persons=None, **settings):
    own, trips = family_tables(1400)
    return Scenario(kind="survey", records=trips, persons=own if persons is None else persons, **settings)


@pytest.fixture(scope="module")
def scenario():
    scenario = families(people=1500, days=70, alpha=0)
    return scenario, load_inputs(scenario)


@pytest.fixture(scope="module")
def outings(scenario):
    return outings_of(lived(scenario[0], inputs=scenario[1]))


def test_those_who_went_together_in_the_survey_do_so_as_often(outings):
    together = (
        (outings["party"] == 2).groupby([outings["day"].dt.day_of_week, outings["age"] // 2 * 2]).mean()
    )
    assert together[5, 10] > 0.97
    assert together[6, 10] == 0
    assert together.xs(38, level=1).max() == 0
    assert set(outings.loc[outings["party"] > 1, "age"] // 2 * 2) == {10, 42}


def test_a_joint_outing_takes_the_place_of_their_own(outings):
    weekends = outings[(outings["day"].dt.day_of_week >= 5) & (outings["age"] // 2 * 2 == 10)]
    assert weekends.groupby("uid").size().mean() == pytest.approx(20, rel=0.02)


def test_a_household_has_places_of_its_own_and_finds_new_ones(outings):
    joint = outings[outings["party"] > 1].drop_duplicates(SAME)
    places = joint.groupby("household")["tile"]
    assert 0.3 < places.nunique().sum() / len(joint) < 0.85
    assert joint["tile"].value_counts(normalize=True).max() < 0.05


def test_members_in_different_parts_of_a_run_still_meet(scenario):
    model = MobilityModel(scenario[0].replace(people=60, days=14), engine="compiled", inputs=scenario[1])
    model.run_to_end()
    setup, whole = model.simulation.setup, model.stays()
    assert (outings_of(model)["party"] > 1).any()
    for members in (np.arange(0, 60, 2), np.arange(1, 60, 2)):
        part = Simulation(setup.part(members))
        while not part.finished:
            part.step()
        own = whole[whole["uid"].isin(model.ids[members])].reset_index(drop=True)
        pd.testing.assert_frame_equal(stay_table(part), own)


def test_a_survey_without_households_gives_no_joint_outings():
    alone = families(family_tables(1400)[0].drop(columns="household"), people=500, days=7)
    assert outings_of(lived(alone))["party"].max() == 1


def test_in_santiago_small_children_are_often_out_with_an_adult_and_never_with_children_alone():
    outings = outings_of(lived(Scenario.load("santiago", people=5000, days=7)))
    small = outings[outings["age"] < 6]
    assert 0.12 < (outings["party"] > 1).mean() < 0.3
    assert small["adult"].mean() > 0.35
    assert small.loc[small["party"] > 1, "adult"].mean() > 0.99


def test_a_large_household_goes_out_in_groups():
    own = pd.DataFrame({"household": "hostel", "age": [30, 8] * 20})
    outings = outings_of(lived(Scenario.load("santiago", people=40, days=28, attributes=own)))
    assert 1 < outings["party"].max() <= 7
