import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa import InputError, MobilityModel, Scenario, fit
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.sources.reading import read_inferring, read_source
from stsepr_mesa.sources.settings import SourceSettings

STATIONS = pd.DataFrame({"id": ["A", "B", "007", "7"], "lat": [50.0, 50.01, 50.02, 50.03], "lng": 8.0})
TRIPS = """card,start time,end time,origin,destination
ann,2024-01-01 17:00,2024-01-01 17:30,007,7
bob,2024-01-01 23:50,2024-01-02 00:10,B,A
ann,2024-01-01 08:00,2024-01-01 08:20,A,B
"""
TAPS = """card,timestamp,station,in/out
bob,2024-01-02 00:10,A,Out
ann,2024-01-01 08:00,A,In
ann,2024-01-01 08:20,B,Out
ann,2024-01-01 17:00,007,In
ann,2024-01-01 17:30,7,Out
bob,2024-01-01 23:50,B,In
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "records.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return save


@pytest.fixture
def read(saved):
    usual = {"kind": "payment", "stations": STATIONS}
    return lambda text, **settings: read_source(saved(text), SourceSettings(**usual | settings))[0]


def test_a_trip_is_an_entry_and_an_exit(read):
    records = read(TRIPS)
    assert records["uid"].tolist() == ["ann"] * 4 + ["bob"] * 2
    assert records["tile"].tolist() == ["A", "B", "007", "7", "B", "A"]
    assert records["hop"].tolist() == [False, True] * 3
    assert records["lat"].tolist() == [50.0, 50.01, 50.02, 50.03, 50.01, 50.0]
    assert records["datetime"].iloc[-1] == pd.Timestamp("2024-01-02 00:10")


@pytest.mark.parametrize("kind", ["payment", "camera"])
def test_one_row_and_two_rows_agree(read, kind):
    pd.testing.assert_frame_equal(read(TAPS, kind=kind), read(TRIPS))


def test_unusual_names_and_values_are_settings(read):
    text = TAPS.replace("card,timestamp,station,in/out", "Karte,Zeit,Halt,Art")
    text = text.replace(",In", ",21").replace(",Out", ",22")
    columns = {"uid": "Karte", "datetime": "Zeit", "station": "Halt", "direction": "Art"}
    stations = STATIONS.set_axis(["Nummer", "Breite", "Länge"], axis="columns")
    settings = {
        "stations": stations,
        "station_columns": {"station": "Nummer", "lat": "Breite", "lng": "Länge"},
    }
    pd.testing.assert_frame_equal(read(text, columns=columns, entry_value=21, **settings), read(TRIPS))
    with pytest.raises(InputError, match=r"'22', '21'.*entry_value"):
        read(text, columns=columns, **settings)


def test_taps_without_a_partner_are_left_out_and_counted(read):
    extra = "ann,2024-01-01 07:00,7,In\ncy,2024-01-01 09:00,A,Out\n"
    extra += "cy,2024-01-01 10:00,A,In\ncy,2024-01-05 10:00,B,Out\n"
    with collect_notes() as notes:
        pd.testing.assert_frame_equal(read(TAPS + extra), read(TRIPS))
    assert "2 rows with an entry but no exit (first at row 8)" in notes[0]
    assert "2 rows with an exit but no entry" in notes[1]


def test_a_transfer_within_one_minute_is_two_trips(read):
    records = read(TAPS.replace("17:00,007", "08:20,A"))
    assert records["tile"].tolist()[:4] == ["A", "B", "A", "7"]


def test_overlapping_trips_keep_both_flows(read):
    records = read(TRIPS.replace("08:20", "18:00"))
    assert records["tile"].tolist()[:4] == ["A", "B", "007", "7"]
    assert records["datetime"][:4].is_monotonic_increasing


def test_bad_trips_are_left_out(read):
    bad = "cy,2024-01-01 09:00,2024-01-01 09:10,A,Z\ncy,2024-01-01 09:00,2024-01-01 08:00,A,B\n"
    with collect_notes() as notes:
        pd.testing.assert_frame_equal(read(TRIPS + bad + TRIPS.splitlines()[1]), read(TRIPS))
    assert len(notes) == 3


def test_a_date_column_with_two_clocks(read):
    text = "card,date,start time,end time,origin,destination\nbob,2024-01-01,23:50,00:10,B,A\n"
    assert read(text)["datetime"].tolist() == read(TRIPS)["datetime"].tolist()[-2:]


def test_trips_may_carry_their_own_coordinates(read):
    text = "user,started_at,ended_at,start_lat,start_lng,end_lat,end_lng\n"
    text += "a,2024-07-01T06:00Z,2024-07-01T06:10Z,50.1,8.6,50.2,8.7\n"
    records = read(text, stations=None)
    assert records[["lat", "lng"]].to_numpy().tolist() == [[50.1, 8.6], [50.2, 8.7]]
    assert records["datetime"].dt.hour.tolist() == [8, 8]  # Frankfurt in summer


def test_sectors_of_one_mast_are_one_tower(saved):
    text = "id,time,cell,lat,lon\n" + "".join(
        f"u,2024-01-01 0{hour}:00,{cell},{lat},8\n"
        for hour, (cell, lat) in enumerate([("a1", 50), ("a2", 50), ("b", 51)])
    )
    records, towers, kind = read_inferring(saved(text), SourceSettings())
    assert kind == "cellular"
    assert records["tile"].tolist() == ["a1", "a1", "b"]
    assert dict(zip(towers["tile"], towers.geometry.y, strict=True)) == {"a1": 50, "b": 51}


@pytest.mark.parametrize(("text", "kind"), [(TRIPS, "payment"), (TAPS.replace("card", "plate"), "camera")])
def test_the_columns_show_the_kind(saved, text, kind):
    assert read_inferring(saved(text), SourceSettings(stations=STATIONS))[2] == kind


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (TRIPS, {"stations": None}, "stations setting"),
        (TRIPS, {"stations": STATIONS.assign(id=[*"wxyz"])}, "row 2: most stations, such as '007'"),
        (TRIPS, {"stations": STATIONS.assign(id=[*"AABC"])}, "row 2: the station 'A' already"),
        (TRIPS.replace("destination", "Ziel"), {}, "columns = {destination"),
        (TRIPS.replace("card", "Karte"), {}, "columns = {uid"),
        (TRIPS, {"columns": {"orign": "origin"}}, "the key 'orign'"),
        (TRIPS, {"kind": "vehicle"}, "stations needs kind"),
        (TAPS.replace("Out", "In"), {}, "no trips"),
        (TRIPS.splitlines()[0], {}, "no records"),
    ],
)
def test_mistakes_are_named(read, text, settings, message):
    with pytest.raises(InputError, match=message):
        read(text, **settings)


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.sampled_from("pq"), st.integers(0, 3), *[st.sampled_from("AB7")] * 2), min_size=1),
    st.randoms(),
)
def test_every_distinct_trip_survives_in_any_order(rows, random):
    def trips(rows):
        table = pd.DataFrame(rows, columns=["card", "hour", "origin", "destination"])
        start = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["hour"], "h")
        table = table.assign(start_time=start, end_time=start + pd.Timedelta("90min"))
        return read_source(table, SourceSettings(kind="payment", stations=STATIONS))[0]

    records = trips(rows)
    found = zip(
        records["uid"][::2],
        records["datetime"].dt.hour[::2],
        records["tile"][::2],
        records["tile"][1::2],
        strict=True,
    )
    assert list(found) == sorted(set(rows))
    pd.testing.assert_frame_equal(records, trips(random.sample(rows, len(rows))))


def test_run_and_fit_use_the_stations_as_tiles(saved):
    scenario = Scenario(records=saved(TRIPS), kind="payment", stations=STATIONS, model="d-epr")
    assert sorted(fit(scenario).tiles.ids) == sorted(STATIONS["id"])
    assert set(MobilityModel(scenario, engine="compiled").run()["tile"]) <= set(STATIONS["id"])
