import bz2
import contextlib
import csv
import gzip
import io
import zipfile
from zoneinfo import ZoneInfo

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data import files
from stsepr_mesa.data.records import read_records

ZONE = "America/New_York"
CLEAN = pd.DataFrame(
    {
        "uid": ["007", "7", "7", "Muñoz", "NA", "alice"],
        "datetime": pd.to_datetime(
            [
                "2012-04-03 00:00:00",
                "2012-04-03 12:27:37",
                "2012-04-25 00:05:00",
                "2012-10-01 23:59:59",
                "2012-12-11 09:00:01",
                "2012-05-06 18:30:00",
            ]
        ).as_unit("us"),
        "lat": [40.71, 40.72, 40.73, 40.74, 40.75, 40.76],
        "lng": [-73.91, -73.92, -73.93, -73.94, -73.95, -73.96],
    }
)
LOCAL = CLEAN.assign(datetime=CLEAN["datetime"].dt.tz_localize(ZoneInfo(ZONE)))
UTC = LOCAL["datetime"].dt.tz_convert("UTC")
SECONDS = UTC.astype("int64") // 10**6
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, name="records.csv", **settings):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_records(tmp_path / name, **settings)

    return read


def zipped(text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("export/records.csv", text)
    return content.getvalue()


TEXTS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "Windows-1252": CSV.encode("cp1252"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "empty rows": "\n" + CSV.replace("\n", "\n\n,,,\n"),
    "title": "Check-ins, New York; 2012\n\n" + CSV,
    "padded title": "Check-ins,,,\n,,,\n" + CSV,
    "typeset numbers": CSV.replace(",-7", "°,−７"),
    "stray spaces": CSV.replace(",", " , "),
    "trailing commas": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "extra columns": CLEAN.assign(id=range(6), note='a, "b"\nc').to_csv(),
    "ragged last column": "\n".join([HEADER + ",note", ROWS[0] + ",hello", *ROWS[1:]]),
    "row names from R": "\n".join([HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS, 1))]),
    "unsorted and repeated": "\n".join([HEADER, *ROWS[::-1], *ROWS[:2]]),
    "usual names": CSV.replace(HEADER, "User ID,TIMESTAMP,Latitude (deg),lon"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_every_form_of_text_gives_the_clean_result(read, form):
    assert_frame_equal(read(TEXTS[form]), CLEAN)


@pytest.mark.parametrize(
    ("name", "pack"), [("a.csv.gz", gzip.compress), ("a.csv.bz2", bz2.compress), ("a.zip", zipped)]
)
def test_packed_text(read, name, pack):
    assert_frame_equal(read(pack(CSV.encode()), name), CLEAN)


def test_other_formats_and_frames(tmp_path):
    points = gpd.GeoDataFrame(
        CLEAN[["uid", "datetime"]], geometry=gpd.points_from_xy(CLEAN["lng"], CLEAN["lat"]), crs=4326
    )
    CLEAN.to_parquet(tmp_path / "a.parquet")
    points.to_parquet(tmp_path / "geo.parquet")
    points.to_crs(2263).to_file(tmp_path / "a.gpkg")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["check-ins"]}).to_excel(book, sheet_name="cover")
        CLEAN.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    frames = [points, CLEAN.set_index(["uid", "datetime"]), CLEAN.convert_dtypes(dtype_backend="pyarrow")]
    for source in [*tmp_path.iterdir(), *frames, CLEAN.astype(object), CLEAN.astype({"uid": "category"})]:
        assert_frame_equal(read_records(source), CLEAN)


def test_typed_date_and_time_columns():
    times = CLEAN["datetime"].dt
    split = CLEAN.drop(columns="datetime").assign(date=times.date, time=times.time)
    assert_frame_equal(read_records(split), CLEAN)
    assert_frame_equal(read_records(split.astype({"date": "date32[pyarrow]"})), CLEAN)


def test_the_callers_frame_is_left_alone():
    frame = CLEAN[::-1].copy()
    read_records(frame, timezone=ZONE)
    assert_frame_equal(frame, CLEAN[::-1])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y, %H:%M:%S",
        "%d %b %Y %H:%M:%S",
        "%Y %d %b %H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%S",
    ],
)
def test_local_times(read, form):
    assert_frame_equal(read(CLEAN.assign(datetime=CLEAN["datetime"].dt.strftime(form))), CLEAN)


@pytest.mark.parametrize("date", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"])
@pytest.mark.parametrize("name", ["Date", "timestamp"])
def test_separate_date_and_time(read, date, name):
    times = CLEAN["datetime"].dt
    split = CLEAN.drop(columns="datetime").assign(**{name: times.strftime(date), "Time": times.time})
    assert_frame_equal(read(split), CLEAN)


INSTANTS = {
    "Z": UTC.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    "changing offsets": LOCAL["datetime"].astype(str),
    "seconds": SECONDS,
    "milliseconds": SECONDS * 1000,
    "Twitter": UTC.dt.strftime("%a %b %d %H:%M:%S +0000 %Y"),
    "JavaScript": LOCAL["datetime"].dt.strftime("%a %b %d %Y %H:%M:%S GMT%z (Eastern Time)"),
    "named UTC": UTC.dt.strftime("%Y-%m-%d %H:%M:%S UTC"),
    "typed UTC": UTC,
}


@pytest.mark.parametrize("form", INSTANTS)
def test_instants_take_the_zone_of_the_coordinates_and_say_so(read, form):
    frame = CLEAN.assign(datetime=INSTANTS[form])
    with collect_notes() as notes:
        assert_frame_equal(read(frame), LOCAL)
    assert ZONE in notes[0]
    assert_frame_equal(read_records(frame), LOCAL)
    assert_frame_equal(read(frame, timezone=ZONE), LOCAL)


def test_a_column_called_utc_is_not_local(read):
    assert_frame_equal(read(CLEAN.drop(columns="datetime").assign(utc_time=UTC.dt.tz_localize(None))), LOCAL)


def test_instants_from_several_regions_need_a_zone():
    world = CLEAN.assign(datetime=UTC, uid=[*"abcdef"], lng=[-73.9, 2.0, 116.4] * 2)
    with pytest.raises(InputError, match="several time zones"):
        read_records(world)
    assert len(read_records(world, timezone=ZONE)) == 6


def test_a_carried_zone_is_kept():
    assert_frame_equal(read_records(LOCAL, timezone="Europe/London"), LOCAL)


def test_clock_changes_lose_no_row():
    times = pd.date_range("2012-03-25", periods=8, freq="30min").union(
        pd.date_range("2012-10-28", periods=8, freq="30min")
    )
    frame = pd.DataFrame({"uid": "a", "datetime": times, "lat": 51.5, "lng": -0.1})
    local = read_records(frame, timezone="Europe/London")["datetime"]
    assert local.is_monotonic_increasing
    assert local.dt.strftime("%H%M").tolist()[:8] == [
        "0000",
        "0030",
        "0200",
        "0200",
        "0230",
        "0230",
        "0300",
        "0330",
    ]
    assert local.dt.tz_localize(None).tolist()[8:] == times[8:].tolist()


def test_public_files_without_a_header(read):
    expected = LOCAL.assign(uid=[*"123456"])
    people = expected["uid"]
    gowalla = [people, INSTANTS["Z"], CLEAN["lat"], CLEAN["lng"], 22847]
    tsmc = [people, "49bbd6c0f9", "4bf58dd8d4", "Arts & Crafts", CLEAN["lat"], CLEAN["lng"], -240]
    for columns in (gowalla, [*gowalla[:4], "88c46bf2"], [*tsmc, INSTANTS["Twitter"]]):
        text = pd.DataFrame(dict(enumerate(columns))).to_csv(sep="\t", header=False, index=False)
        assert_frame_equal(read(text), expected)


def test_unusual_names_need_the_setting(read):
    text = "Export\n" + CSV.replace(HEADER, "wer,wann,Breite,Länge")
    with pytest.raises(InputError, match=r"no 'datetime' column.*'wann'.*columns setting"):
        read(text)
    with pytest.raises(InputError, match=r"no 'uid' column.*'wer'.*columns setting"):
        read(text, columns={"datetime": "Wann", "lat": "Breite", "lng": "Länge"})
    columns = {"uid": "wer", "datetime": "Wann", "lat": "Breite", "lng": "Länge"}
    assert_frame_equal(read(text, columns=columns), CLEAN)


def test_ambiguous_dates_need_the_setting(read):
    text = f"{HEADER}\na,03/04/2012 10:00,40.7,-73.9\n"
    with pytest.raises(InputError, match=r"03/04/2012.*row 2.*day_first"):
        read(text)
    assert read(text, day_first=True)["datetime"][0].month == 4
    assert read(text, day_first=False)["datetime"][0].month == 3


def test_rows_left_out_are_counted_with_their_first_row(read):
    bad = [
        "",
        ",2012-04-03 10:00,40.7,-73.9",
        "b,2012-02-30 10:00,40.7,-73.9",
        "b,2012-04-03 10:00,n/a,-73.9",
        "b,2012-04-03 10:00",
        "b,2012-04-03 10:00,0,0",
        "b,2012-04-03 10:00,999,999",
        "b,c,2012-04-03 10:00,40.7,-73.9",
        ROWS[0],
    ]
    with collect_notes() as notes:
        assert_frame_equal(read("\n".join(["Title", HEADER, *ROWS, *bad])), CLEAN)
    assert sorted(note.split("left out ")[1] for note in notes) == [
        "1 row at (0, 0) (first at row 14).",
        "1 row repeating an earlier row (first at row 17).",
        "1 row with a missing id (first at row 10).",
        "1 row with a missing or unreadable time (first at row 11).",
        "1 row with coordinates that are not on the globe (first at row 15).",
        "1 row with more cells than the table has columns (first at row 16).",
        "2 rows with missing or unreadable coordinates (first at row 12).",
    ]


def track(kilometres, minutes=1):
    times = pd.Timestamp("2012-04-03 08:00") + pd.to_timedelta(np.arange(len(kilometres)) * minutes, "min")
    return pd.DataFrame(
        {"uid": "a", "datetime": times, "lat": 40 + np.array(kilometres) / 111.2, "lng": -74.0}
    )


@pytest.mark.parametrize(
    ("kilometres", "minutes", "dropped"),
    [
        ([0, 1, 500, 2, 3], 1, [2]),
        ([500, 0, 1, 2], 1, [0]),
        ([0, 1, 2, 500], 1, [3]),
        ([0, 1, 500, 2, 500, 3, 4], 1, [2, 4]),
        ([0, 1, 2, 3, 500, 501, 502, 3, 2, 1, 0], 1, [4, 5, 6]),
        ([0, 1, 500, 2, 3], 120, []),  # a real trip
        ([0, 1, 2, 500, 501], 1, []),  # one impossible jump, but no isolated fix
        ([0, 20, 0, 20, 0], 0.1, []),  # check-ins posted late
        ([0, 500], 1, []),
    ],
)
def test_only_isolated_impossible_fixes_are_left_out(kilometres, minutes, dropped):
    frame = track(kilometres, minutes)
    assert read_records(frame)["datetime"].tolist() == frame["datetime"].drop(dropped).tolist()
    assert len(read_records(frame, max_speed=None)) == len(frame)
    assert len(read_records(frame.assign(action="individual_exploration"))) == len(frame)


@pytest.mark.parametrize("zone", [None, "UTC", ZONE])
def test_our_own_trajectories_come_back_unchanged(tmp_path, zone):
    times = CLEAN["datetime"].dt.tz_localize(zone and ZoneInfo(zone))
    ours = CLEAN.assign(datetime=times, leaving_datetime=times.shift(-1), tile=range(6))
    ours["action"] = ["start", *["social_return"] * 5]
    ours.to_parquet(tmp_path / "whole.parquet")
    (tmp_path / "parts.parquet").mkdir()
    ours[:2].to_parquet(tmp_path / "parts.parquet" / "1.parquet")
    ours[2:].to_parquet(tmp_path / "parts.parquet" / "0.parquet")
    for path in tmp_path.iterdir():
        assert_frame_equal(read_records(path), ours)


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("", {}, "no records"),
        (HEADER, {}, "no records"),
        (CLEAN.assign(lat=180_000, lng=530_000), {}, "row 2.*metres"),
        (CLEAN.assign(lat=139.7, lng=35.7), {}, "swapped"),
        (CLEAN.assign(datetime="yesterday"), {}, "row 2: 'yesterday'"),
        (CLEAN.assign(datetime="10:30"), {}, "not a date and time"),
        (CLEAN.assign(datetime=41009.5), {}, "too small for a Unix time"),
        (CLEAN.assign(datetime="15-04-10 10:00"), {}, "start or end with its year"),
        (CLEAN.assign(datetime=["25/04/2012 10:00", "04/25/2012 10:00"] * 3), {}, "mixes"),
        (CLEAN.assign(datetime=["2012-04-03 10:00", "2012-04-03 10:00Z"] * 3), {}, "no UTC offset"),
        (CLEAN.assign(uid="4.47912E+11"), {}, "rounded the id"),
        (CSV.replace(".", ","), {}, "row 2: there are more cells"),
        (CSV.replace("\n7,", '\n"7,', 1), {}, "row 3: a quotation mark"),
        (CSV.rstrip().replace("-73.95", '"-73.95'), {}, "row 6: a quotation mark"),
        (CSV.replace("lng", "lat"), {}, "more than one column"),
        (bytes(range(256)) * 9, {}, "not text"),
        (CSV, {"timezone": "New York"}, "'New York' is unknown"),
        (CSV, {"columns": {"user": "uid"}}, "key 'user'"),
        (CSV, {"columns": {"uid": "who"}}, "no column 'who'"),
        (CSV, {"max_speed": 0}, "max_speed"),
        (CSV, {"name": "a.pkl"}, "pickle"),
        (gzip.compress(CSV.encode())[:-30], {"name": "a.csv.gz"}, "cannot be read"),
        *[(CSV, {"name": f"a.{kind}"}, "cannot be read") for kind in ("parquet", "xlsx", "zip", "gpkg")],
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_mistakes_are_named(read, content, settings, message):
    with pytest.raises(InputError, match=message):
        read(content, **settings)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file .*absent\.csv"):
        read_records(tmp_path / "absent.csv")


def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 10_000)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress(CSV.encode() * 1000), "a.csv.gz")


@given(
    st.lists(
        st.tuples(st.sampled_from(["7", "007", "10", "NA"]), st.integers(0, 9), *[st.integers(1, 3)] * 2),
        min_size=1,
    )
)
def test_records_are_the_sorted_distinct_rows(rows):
    rows = [(uid, pd.Timestamp(10**18 + time * 400_000_000), float(y), float(x)) for uid, time, y, x in rows]
    records = read_records(pd.DataFrame(rows, columns=CLEAN.columns), max_speed=None)
    assert list(records.itertuples(index=False, name=None)) == sorted(set(rows))


@given(
    st.lists(st.tuples(st.integers(0, len(CSV)), st.text(',;"\t\n\r :/-.09eZé\0', max_size=4)), max_size=6)
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, edits):
    text = CSV
    for place, letters in edits:
        text = text[:place] + letters + text[place + 1 :]
    path = tmp_path_factory.mktemp("damaged") / "a.csv"
    path.write_bytes(text.encode())
    with contextlib.suppress(InputError):
        assert read_records(path).notna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "rows", "people", "zone"),
    [
        ("foursquare/trajectories_nyc.csv", 37_489, 1_001, "None"),
        ("foursquare/trajectories_london.csv", 14_895, 622, "None"),
        ("cellular/hangzhou.csv", 26_081, 100, "Asia/Shanghai"),
    ],
)
def test_real_records_come_out_whole(real_data, name, rows, people, zone):
    records = read_records(real_data / name)
    assert (len(records), records["uid"].nunique(), str(records["datetime"].dt.tz)) == (rows, people, zone)


@pytest.mark.slow
def test_real_cabs_lose_their_false_fixes_and_little_else(real_data):
    records = read_records(real_data / "vehicle/sf_cabs.csv.gz")
    assert 1_454_616 - 100 < len(records) < 1_454_616
    assert records["lat"].between(36.5, 39).all()
