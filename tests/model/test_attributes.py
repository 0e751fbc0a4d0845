"""A user's own columns of the people table."""

from datetime import timedelta

import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Person, Scenario, Trip
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.data.attributes import read_attributes
from stsepr_mesa.runs.folder import write_run
from tests.helpers import EXACT, line, on_map, wanderers

OWN = pd.DataFrame({"age": [7, 40, 81], "role": ["pupil", "nurse", None], "income": [None, 1250.5, 900]})


def trio(attributes, **settings):
    return on_map(line(range(4)), "geosim", attributes=attributes, **{"people": 3, "days": 1} | settings)


def test_they_reach_the_scheduler_the_person_and_the_runs_folder(tmp_path):
    class ByAge:
        def diary(self, start, end, rng, person):
            return [(start + timedelta(minutes=person.age), Trip.AWAY)]

    model = MobilityModel(trio(OWN), scheduler=ByAge())
    assert [person.attributes["age"] for person in model.people] == [7, 40, 81]
    assert model.run().query("action != 'start'")["datetime"].dt.strftime("%H:%M").tolist() == [
        "00:07",
        "00:40",
        "01:21",
    ]
    write_run(model, tmp_path)
    people = pd.read_parquet(tmp_path / "people.parquet")
    pd.testing.assert_frame_equal(people[list(OWN)], OWN)
    starts = model.trajectories().query("action == 'start'")
    assert (
        people[["uid", "lat", "lng"]].to_numpy().tolist() == starts[["uid", "lat", "lng"]].to_numpy().tolist()
    )


def test_they_change_no_move():
    pd.testing.assert_frame_equal(*(MobilityModel(trio(own)).run() for own in (OWN, None)))


def test_someone_who_joins_has_none_and_the_others_keep_theirs():
    model = MobilityModel(trio(OWN))
    assert pd.isna(Person(model).attributes["age"])
    assert model.population()["age"].tolist()[:3] == [7, 40, 81]


def test_rows_with_ids_go_to_the_people_who_bear_them():
    own = pd.DataFrame({"uid": [f"p{n}" for n in range(9, -1, -1)], "age": range(29, 19, -1)})
    scenario = Scenario(records=wanderers(6, 3), model="geosim", attributes=own)
    people = MobilityModel(scenario.replace(**EXACT), engine="compiled").population()
    assert dict(zip(people["uid"], people["age"], strict=True)) == {f"p{n}": 20 + n for n in range(6)}
    with pytest.raises(InputError, match=r"6 people.*keep_ids = true"):
        MobilityModel(scenario)


def test_real_peoples_rows_do_not_go_to_synthetic_people_who_share_their_numbers():
    records = wanderers(6, 3).assign(uid=lambda table: table["uid"].str[1:])
    own = pd.DataFrame({"uid": range(6), "age": 30})
    with pytest.raises(InputError, match="keep_ids = true"):
        MobilityModel(Scenario(records=records, model="geosim", attributes=own))


@pytest.mark.parametrize(
    "text",
    [
        "uid,Age,Post code,income\na,7,0042,\nb,40,1100,1250.5\n",
        "\ufeffUID;age;post code;Income\r\na;7;0042;NA\r\nb;40;1100;1250,5\r\n\r\n",
        ",uid,age,post_code,income\n0,a,7,0042,\n1,b,40,1100,1250.5\n2,b,40,1100,1250.5\n",
        'uid,age,post code,income\n,years,,EUR\na,7,0042,\nb,40,1100,"1,250.5"\n',
        "uid;age;post code;income\na;7;0042;\nb;40;1100;1.250,5\n",
    ],
)
def test_a_file_gives_numbers_as_numbers_and_codes_as_text(tmp_path, text):
    (tmp_path / "own.csv").write_text(text, "utf-8")
    expected = {"uid": ["a", "b"], "age": [7, 40], "post_code": ["0042", "1100"], "income": [None, 1250.5]}
    pd.testing.assert_frame_equal(read_attributes(tmp_path / "own.csv"), pd.DataFrame(expected))


def test_truths_debts_and_long_codes_keep_their_meaning():
    cells = {"car": ["TRUE", "false"], "savings": ["-1,250.5", "3"], "code": ["12345678901234567891", "7"]}
    read = read_attributes(pd.DataFrame(cells)).to_dict("list")
    assert read == cells | {"car": [True, False], "savings": [-1250.5, 3]}


def test_a_vehicle_is_an_id_only_where_nothing_else_is_and_no_two_people_share_one():
    kinds, plates = (
        pd.DataFrame({"vehicle": ["car", "car"]}),
        pd.DataFrame({"vehicle": ["A1", "B2"], "age": 3}),
    )
    assert list(read_attributes(kinds)) == ["vehicle"]
    assert list(read_attributes(plates)) == ["uid", "age"]
    assert list(read_attributes(plates.assign(id=[1, 2]))) == ["uid", "vehicle", "age"]


def test_a_word_among_numbers_is_pointed_out():
    with collect_notes() as notes:
        assert read_attributes(pd.DataFrame({"age": ["7", "about 40", "81"]}))["age"][0] == "7"
    assert notes == ["The table: the column 'age' is text, as row 2 has no number."]


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (OWN.head(2), "2 rows and no uid, and the run has 3 people. Set people = 2"),
        (OWN.assign(uid=[0, 1, 7]), "such as '2', have no row"),
        (OWN.assign(uid=[0, 1, 1]), "row 3: '1' already has other attributes"),
        (OWN.assign(income=["1,250", "900", ""]), "'1,250' may mark decimals or thousands"),
        (OWN.assign(home=1), "'home', which the model fills"),
        (OWN.assign(Age=1), "more than one column called 'age'"),
        (pd.DataFrame({"uid": [0, 1, 2]}), "has no attributes"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_with_the_cause(own, message):
    with pytest.raises(InputError, match=message):
        MobilityModel(trio(own))
