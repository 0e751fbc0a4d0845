"""The measures against fastmob's, which shares no code with ours."""

import fastmob
import numpy as np
import pytest

from stsepr_mesa.data.records import read_records
from stsepr_mesa.metrics import measures
from tests.metrics.tables import crowd, snapped


@pytest.fixture(scope="module", params=["generated", "London"])
def table(request):
    records = crowd(100)
    if request.param == "London":
        records = read_records(request.getfixturevalue("real_data") / "foursquare/trajectories_london.csv")
    # The peer leaves the order of simultaneous records to chance.
    return snapped(records.drop_duplicates(["uid", "datetime"]).sort_values(["uid", "datetime"]))[0]


def test_jumps_and_waits(table):
    jumps, seconds = fastmob.jump_lengths(table, merge=True), fastmob.waiting_times(table, merge=True)
    np.testing.assert_allclose(np.sort(measures.jump_length(table)), np.sort(jumps), rtol=1e-5)
    np.testing.assert_allclose(np.sort(measures.waiting_time(table)), np.sort(seconds) / 3600)


@pytest.mark.parametrize("name", ["radius_of_gyration", "uncorrelated_entropy"])
def test_measures_of_a_person(table, name):
    theirs = getattr(fastmob, name)(table).set_index("uid")[name]
    assert getattr(measures, name)(table).to_dict() == pytest.approx(theirs.to_dict(), rel=1e-4, abs=1e-6)


def test_visits_per_location(table):
    theirs = fastmob.visits_per_location(table, location_id_col="tile").set_index("tile")["n_visits"]
    assert measures.visits_per_location(table).to_dict() == theirs.to_dict()


def test_location_frequency(table):
    theirs = fastmob.location_frequency(table).sort_values("location_frequency", ascending=False)
    by_rank = theirs.groupby(theirs.groupby("uid").cumcount())["location_frequency"].sum()
    np.testing.assert_allclose(measures.location_frequency(table), by_rank / table["uid"].nunique())
