import geopandas as gpd
import pandas as pd
import pytest
import shapely
import typer
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from stsepr_mesa.cli.prepare import prepare as command
from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data import files
from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.prepare import merge_fast_checkins, prepare
from stsepr_mesa.data.records import read_records

CITY = (-74.3, 40.5, -73.7, 40.9)
SETTINGS = {"bbox": CITY, "start": "2012-04-10", "end": "2012-04-12"}
VENUES = "a\t40.7\t-74.0\tCafé\tUS\nb\t40.8\t-74.0\tTheater\tUS\nfar\t41.66\t-83.61\tCafeteria\tUS\n"
FRIENDS = "1\t2\n2\t3\n3\t4\n4\t5\n6\t7\n"
CHECKINS = [
    ("1", "a", "10 03:59:59"),  # the evening before, in New York
    ("1", "a", "10 04:00:00"),
    ("1", "b", "12 03:59:59"),
    ("1", "b", "12 04:00:00"),  # the end is not included
    ("1", "far", "11 12:00:00"),
    ("1", "unlisted", "11 13:00:00"),
    ("2", "a", "11 12:00:00"),
    ("2", "b", "11 12:00:07"),
    ("2", "b", "11 12:00:15"),
    ("3", "a", "10 12:00:00"),
    ("3", "a", "11 12:00:00"),
    ("4", "a", "11 12:00:00"),  # a single check-in once merged, which leaves 5 without a friend
    ("4", "a", "11 12:00:01"),
    *[(uid, "a", f"{day} 12:00:00") for uid in "5678" for day in (10, 11)],
]
STEPS = [(21, None), (19, 8), (17, 7), (15, 7), (13, 7), (12, 6), (10, 5), (6, 3)]


@pytest.fixture
def dump(tmp_path):
    checkins = "".join(f"{uid}\t{venue}\tTue Apr {time} +0000 2012\t-240\n" for uid, venue, time in CHECKINS)
    paths = [tmp_path / name for name in ("checkins.txt", "venues.txt", "friends.txt")]
    for path, text in zip(paths, (checkins, VENUES, FRIENDS), strict=True):
        path.write_text(text, encoding="utf-8")
    return paths


def test_each_step_drops_what_the_paper_drops(dump):
    prepared = prepare(*dump, **SETTINGS)
    assert [step[1:] for step in prepared.steps] == STEPS
    assert prepared.friends.to_numpy().tolist() == [["1", "2"], ["2", "3"]]
    assert prepared.records["uid"].tolist() == [*"112233"]
    assert prepared.records["datetime"][0] == pd.Timestamp("2012-04-10 00:00", tz="America/New_York")
    assert str(prepared.records["datetime"][2]) == "2012-04-11 08:00:03.500000-04:00"
    assert prepared.records["lat"].tolist() == [40.7, 40.8, pytest.approx(40.75), 40.8, 40.7, 40.7]


def test_the_result_does_not_depend_on_blocks_or_layout(dump, monkeypatch):
    expected = prepare(*dump, **SETTINGS)
    header = "user_id\tlocation_id\tUTC time\ttimezone\n"
    rows = dump[0].read_text().replace(" +0000", "").splitlines(keepends=True)
    dump[0].write_text(header + "".join(rows[::-1]) + "1\ta\tbroken\t-240\n", encoding="utf-16")
    parquet = dump[0].with_suffix(".parquet")
    pd.read_csv(dump[0], sep="\t", encoding="utf-16").to_parquet(parquet)
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 100)
    boundary = gpd.GeoSeries([shapely.box(*CITY)], crs=4326).to_crs(2263)
    for checkins, row in ((dump[0], 23), (parquet, 22)):
        with collect_notes() as notes:
            prepared = prepare(checkins, *dump[1:], **SETTINGS | {"bbox": None, "boundary": boundary})
        assert_frame_equal(prepared.records, expected.records)
        assert f"1 row with a missing or unreadable time (first at row {row})" in notes[-1]


def test_a_run_of_fast_checkins_merges_across_the_180th_meridian():
    times = pd.Timestamp("2012-04-10") + pd.to_timedelta([0, 6, 12, 18], "s")
    records = pd.DataFrame({"uid": "a", "datetime": times, "lat": -17.0, "lng": [179.99, -179.99] * 2})
    ((_, time, lat, lng),) = merge_fast_checkins(records, 7).to_numpy()
    assert (time.second, lat, abs(lng)) == (9, pytest.approx(-17), pytest.approx(180))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bbox": None}, "--boundary FILE or --bbox"),
        ({"bbox": (40.5, -74.3, 40.9, -73.7)}, "None of the 3 venues"),
        ({"bbox": (-73.7, 40.5, -74.3, 40.9)}, "east of its east"),
        ({"start": "2011-01-01", "end": "2011-02-01"}, "'in the period'"),
        ({"start": "2013-01-01"}, "must come after"),
        ({"start": "04/10/2012"}, "not a local time"),
        ({"merge_seconds": -1}, "0 or more"),
        ({"merge_seconds": 1e6}, "'with two check-ins or more'"),
    ],
)
def test_mistakes_are_named(dump, settings, message):
    with pytest.raises(InputError, match=message):
        prepare(*dump, **SETTINGS | settings)


def test_the_command_writes_what_the_readers_take(dump, tmp_path):
    app = typer.Typer()
    app.command()(command)
    options = ["--bbox", *CITY, "--start", "2012-04-10", "--end", "2012-04-12", "--out", tmp_path / "out"]
    result = CliRunner().invoke(app, [*map(str, dump + options)])
    assert "in the main component 6 4 3 2" in " ".join(result.stdout.split())
    expected = prepare(*dump, **SETTINGS)
    assert_frame_equal(read_records(tmp_path / "out/records.parquet"), expected.records)
    assert_frame_equal(read_friends(tmp_path / "out/friends.parquet"), expected.friends)


def test_the_papers_own_people_all_stay(real_data):
    records = read_records(real_data / "foursquare/trajectories_nyc.csv")
    fast = (records.groupby("uid")["datetime"].diff() <= pd.Timedelta(seconds=7)).sum()
    records["venue"] = records.groupby(["lat", "lng"]).ngroup()
    friends = real_data / "foursquare/social_graph_nyc.csv"
    prepared = prepare(records, records, friends, bbox=(-75, 40, -73, 42))
    assert (*prepared.steps[-1][1:], len(prepared.friends)) == (37_489 - fast, 1_001, 1_755)


@pytest.mark.parametrize(
    ("name", "written", "stated"),
    [("Zoë", "utf-8", None), ("Zoë", "cp1252", None), ("Анна", "cp1251", "cp1251")],
)
def test_letters_that_first_appear_late_in_a_stream_are_kept(dump, monkeypatch, name, written, stated):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 100)
    dump[0].write_text(dump[0].read_text().replace("\n3\t", f"\n{name}\t"), encoding=written)
    dump[2].write_text(FRIENDS.replace("3", name), encoding="utf-8")
    assert prepare(*dump, **SETTINGS, encoding=stated).records["uid"].iloc[-1] == name


@pytest.mark.parametrize(
    "time", ["Sat Apr 07 12:01:02 +0000 20", "Tue Apr 07 12:01:02 +0000 20", "Tue Apr 10 12:01:02 2012"]
)
def test_a_damaged_time_is_left_out(dump, time):
    expected = prepare(*dump, bbox=CITY)
    dump[0].write_text(dump[0].read_text() + f"1\ta\t{time}\t-240\n")
    with collect_notes() as notes:
        assert_frame_equal(prepare(*dump, bbox=CITY).records, expected.records)
    assert "1 row with a missing or unreadable time (first at row 22)" in notes[-1]


def test_a_dump_may_come_in_parts(dump, tmp_path):
    rows = dump[0].read_text().splitlines(keepends=True)
    for number, part in enumerate((rows[:9], [], rows[9:])):
        (tmp_path / f"part-{number}.tsv").write_text("".join(part))
    prepared = prepare(tmp_path / "part-*", *dump[1:], **SETTINGS)
    assert [step[1:] for step in prepared.steps] == STEPS
