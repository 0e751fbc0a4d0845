import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data.records import read_records
from stsepr_mesa.sources.reading import read_source
from stsepr_mesa.sources.settings import SourceSettings
from tests.data.made_up import tracks, visits

ROW_IDS = {
    "numbers": {"id": range(48)},
    "numbers that start again": {"id": [*range(24)] * 2},
    "keys": {"id": [f"{number * 7919:x}" for number in range(48)]},
    "under a better name": {"uid": range(48)},
}


@pytest.mark.parametrize("rows", ROW_IDS.values(), ids=ROW_IDS)
@pytest.mark.parametrize("name", ["customer_id", "device", "trajectory_id"])
def test_a_column_whose_values_never_recur_is_passed_over(rows, name):
    frame = visits().rename(columns={"uid": name}).assign(**rows)
    records = read_records(pd.concat([frame, frame[:1]]))  # a repeated row does not make its id recur
    assert_frame_equal(records, visits())
    assert records.attrs["columns"] == {"uid": name, "datetime": "datetime", "lat": "lat", "lng": "lng"}


def test_a_plain_id_that_recurs_is_the_person_even_when_vehicles_report_in_turn():
    frame = tracks(people=20).assign(uid=np.repeat(range(20), 30)).sort_values(["datetime", "uid"])
    assert read_records(frame.rename(columns={"uid": "id"}))["uid"].nunique() == 20


def test_a_chosen_column_is_obeyed():
    assert read_records(visits().assign(id=range(48)), columns={"uid": "id"})["uid"].nunique() == 48


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (visits().rename(columns={"uid": "Kunde"}), "'Kunde' may tell people apart"),
        (visits().rename(columns={"uid": "Kunde"}).assign(id=range(48)), "'id' do not recur.*'Kunde'"),
        (visits().assign(uid=range(48)), "'uid' do not recur"),
        (tracks().rename(columns={"uid": "Wagen"}), "'Wagen' may tell people apart"),
        (tracks().drop(columns="uid"), "faster than one person"),
    ],
)
def test_many_people_never_become_one(frame, cause):
    with pytest.raises(InputError, match=f"{cause}.*columns setting"):
        read_records(frame)


@pytest.mark.parametrize(
    "frame",
    [
        visits(people=1),
        visits(people=1).assign(venue_id=[1, 2] * 4, category=["bar", "gym"] * 4),
        tracks(people=1).assign(id=range(30), speed=30, busy=[0, 1, 1] * 10),
    ],
)
def test_a_file_without_ids_is_one_person(tmp_path, frame):
    frame.drop(columns="uid").to_csv(tmp_path / "p0.csv", index=False)
    with collect_notes() as notes:
        records = read_records(tmp_path / "p0.csv")
    assert_frame_equal(records, frame.iloc[:, :4])
    assert "uid" not in records.attrs["columns"]
    assert "one person" in notes[0]


def test_the_file_can_be_chosen_as_the_person(tmp_path):
    visits(people=1).assign(uid=[1, 2] * 4).to_csv(tmp_path / "p0.csv", index=False)
    assert_frame_equal(read_records(tmp_path / "p0.csv", columns={"uid": "file"}), visits(people=1))


def test_trips_pass_over_their_own_ids():
    trips = visits().assign(end_lat=45.2, end_lng=7.7, id=range(48))
    settings = SourceSettings(kind="payment")
    assert read_source(trips.rename(columns={"uid": "customer_id"}), settings)[0]["uid"].nunique() == 6
    with pytest.raises(InputError, match="'id' do not recur"):
        read_source(trips.drop(columns="uid"), settings)
    assert read_source(trips, SourceSettings(kind="payment", columns={"uid": "id"}))[0]["uid"].nunique() == 48
