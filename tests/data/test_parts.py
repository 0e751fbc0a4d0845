from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data.records import read_records
from tests.data.made_up import tracks, visits


@pytest.fixture
def parts(tmp_path):
    for number in range(3):
        visits()[number::3].to_csv(tmp_path / f"part-{number}.csv", index=False)
    for litter in ("_SUCCESS", ".part-0.csv.crc", ".DS_Store", "README.txt"):
        (tmp_path / litter).write_bytes(b"\0\1litter")
    return sorted(tmp_path.glob("part-*.csv"))


def test_a_folder_a_pattern_and_a_list_are_one_table(tmp_path, parts):
    (tmp_path / "part-3.csv").touch()
    for source in (tmp_path, tmp_path / "*", f"{tmp_path}/**/*.csv", parts, (*parts, tmp_path)):
        with collect_notes() as notes:
            assert_frame_equal(read_records(source), visits())
        assert notes == []


def test_parts_may_differ_in_format_spelling_and_extra_columns(tmp_path):
    visits()[:20].to_parquet(tmp_path / "a.parquet")
    other = visits()[20:].rename(columns={"uid": "User ID", "lng": "lon"}).assign(speed=3)
    other.iloc[:, ::-1].to_csv(tmp_path / "b.csv.gz", sep=";", index=False)
    assert_frame_equal(read_records([tmp_path / "a.parquet", tmp_path / "b.csv.gz"]), visits())


@pytest.mark.parametrize("keys", [["date"], ["uid"], ["date", "uid"]])
def test_partitions_become_columns(tmp_path, keys):
    times = visits()["datetime"].dt
    frame = visits().drop(columns="datetime").assign(date=times.strftime("%F"), time=times.strftime("%T"))
    frame.to_parquet(tmp_path, partition_cols=keys)
    assert_frame_equal(read_records(tmp_path), visits())


def test_messages_name_the_file_and_its_row(tmp_path, parts, caplog):
    parts[1].write_text(parts[1].read_text() + "p0,never,45.1,7.6\n")
    with collect_notes() as notes:
        read_records(tmp_path)
    assert caplog.messages[0].endswith(f"(first at row 18 of {parts[1]}).")
    assert parts[1].name not in notes[0]  # a report repeats it, and a file's name may be an id
    parts[2].write_text(parts[2].read_text().replace("p0", "4.4E+11"))
    with pytest.raises(InputError, match=r"part-2\.csv, row 2: a spreadsheet"):
        read_records(tmp_path)


def test_different_tables_are_not_stacked(tmp_path, parts):
    (tmp_path / "stations.csv").write_text("station,lat,lng\n1,45.1,7.6\n")
    with pytest.raises(InputError, match=r"stations\.csv are not parts of one table"):
        read_records(tmp_path)


def test_files_without_ids_are_people_unless_a_program_cut_them(tmp_path):
    for uid, track in tracks().groupby("uid"):
        track.drop(columns="uid").to_csv(tmp_path / f"{uid}.csv.gz", index_label="id")
    assert_frame_equal(read_records(tmp_path), tracks())
    for number in range(2):
        tracks(people=1)[number::2].drop(columns="uid").to_csv(tmp_path / f"part-{number}.csv", index=False)
    assert read_records(tmp_path / "part-*")["uid"].nunique() == 1


def test_files_without_a_header_take_positions_and_lose_no_row(tmp_path):
    for uid, track in tracks().groupby("uid"):
        rows = track.assign(uid=[0, 1] * 15, datetime=track["datetime"].astype("int64") // 10**6)
        rows[["lat", "lng", "uid", "datetime"]].to_csv(
            tmp_path / f"{uid}.txt", sep=" ", header=False, index=False
        )
    for source in (tmp_path, tmp_path / "p0.txt"):
        with pytest.raises(InputError, match=r"no header.*1 = '45\.1001'.*columns setting"):
            read_records(source)
    records = read_records(tmp_path, columns={"lat": 1, "lng": "2", "datetime": 4}, timezone="UTC")
    assert_frame_equal(records, tracks().assign(datetime=tracks()["datetime"].dt.tz_localize("UTC")))


@pytest.mark.parametrize("header", [False, True])
def test_positions_count_from_one(tmp_path, header):
    tracks()[["uid", "datetime", "lng", "lat"]].to_csv(tmp_path / "a.txt", header=header, index=False)
    columns = {"uid": 1, "datetime": 2, "lng": 3, "lat": 4}
    assert_frame_equal(read_records(tmp_path / "a.txt", columns=columns), tracks())
    with pytest.raises(InputError, match="no column '5'"):
        read_records(tmp_path / "a.txt", columns=columns | {"lat": 5})


def test_a_geolife_tree(tmp_path, caplog):
    heading = (
        "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0\n"
    )
    for (uid, half), track in tracks().groupby(["uid", pd.RangeIndex(60) % 2]):
        folder = tmp_path / "Data" / uid.replace("p", "00") / "Trajectory"
        folder.mkdir(parents=True, exist_ok=True)
        rows = [f"{lat},{lng},0,492,45047.3,{time:%F,%T}\n" for _, time, lat, lng in track.to_numpy()]
        (folder / f"{half}.plt").write_text(heading + "".join(rows), newline="\r\n")
        (folder.parent / "labels.txt").write_text("Start Time\tEnd Time\tTransportation Mode\n")
    (folder / "2.plt").write_text(heading + "45.1,7.6,0\n")
    (folder / "3.plt").write_text(heading)
    records = read_records(tmp_path)
    local = tracks()["datetime"].dt.tz_localize("UTC").dt.tz_convert(ZoneInfo("Europe/Rome"))
    assert_frame_equal(records, tracks().assign(uid=["000"] * 30 + ["001"] * 30, datetime=local))
    assert f"row 7 of {folder / '2.plt'}" in caplog.messages[0]
