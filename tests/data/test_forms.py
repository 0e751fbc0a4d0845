"""Positions and times in less usual forms."""

import shutil
from zoneinfo import ZoneInfo

import geopandas as gpd
import pytest
import shapely
from pandas.testing import assert_frame_equal

from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data.layers import read_homes, read_tiles
from stsepr_mesa.data.records import read_records
from tests.data.made_up import tracks, visits

POINTS = gpd.GeoSeries.from_xy(visits()["lng"], visits()["lat"], crs=4326)
METRES = POINTS.to_crs(32632)
SHAPES = {
    "WKT": POINTS.to_wkt(),
    "with a height": POINTS.force_3d(200).to_wkt(),
    "with an SRID": "SRID=32632;" + METRES.to_wkt(),
    "from a web page": POINTS.to_wkt().str.replace(" ", "\u00a0"),
    "hex WKB": POINTS.to_wkb(hex=True),
    "PostGIS": shapely.to_wkb(shapely.set_srid(METRES.to_numpy(), 32632), hex=True, include_srid=True),
}


@pytest.mark.slow
@pytest.mark.parametrize("shapes", SHAPES.values(), ids=SHAPES)
def test_points_in_a_column_of_text(tmp_path, shapes):
    frame = visits()[["uid", "datetime"]].set_axis(["user_id", "started_at"], axis=1).assign(geom=shapes)
    frame.to_csv(tmp_path / "a.csv", index_label="id")
    records = read_records(tmp_path / "a.csv")
    assert_frame_equal(records, visits())
    assert records.attrs["columns"]["geometry"] == "geom"
    assert_frame_equal(read_homes(frame[::8]), visits()[::8].drop(columns="datetime").reset_index(drop=True))
    assert read_tiles(frame).geometry.y.tolist() == pytest.approx(visits()["lat"].tolist())


@pytest.mark.parametrize(
    ("shapes", "message"),
    [("Turin", "not a point"), ("LINESTRING (7 45, 8 45)", "expected a point"), (METRES.to_wkt(), "metres")],
)
def test_other_text_is_no_point(shapes, message):
    with pytest.raises(InputError, match=message):
        read_records(visits()[["uid", "datetime"]].assign(geom=shapes))


def test_each_gpx_file_is_a_person(tmp_path):
    for uid, track in tracks().groupby("uid"):
        points = [
            f'<trkpt lat="{lat}" lon="{lng}"><time>{time:%FT%T}Z</time></trkpt>'
            for _, time, lat, lng in track.to_numpy()
        ]
        legs = "".join(f"<trk><trkseg>{''.join(leg)}</trkseg></trk>" for leg in (points[:9], points[9:]))
        (tmp_path / f"{uid}.gpx").write_text(f'<?xml version="1.0"?><gpx version="1.1">{legs}</gpx>')
    expected = tracks().assign(
        datetime=tracks()["datetime"].dt.tz_localize("UTC").dt.tz_convert(ZoneInfo("Europe/Rome"))
    )
    assert_frame_equal(read_records(tmp_path), expected)
    assert_frame_equal(read_records(tmp_path / "p0.gpx"), expected[:30])


@pytest.mark.parametrize("name", ["new!/a.geojson", "a!b.gpkg", "new!/a!.shp", "a;b.fgb", "new!/a!.zip"])
def test_any_character_may_be_in_the_path_of_a_gis_file(tmp_path, name):
    path = tmp_path / name
    (tmp_path / "plain").mkdir()
    path.parent.mkdir(exist_ok=True)
    METRES.to_file(tmp_path / "plain" / f"a{path.suffix.replace('zip', 'shp')}")
    if path.suffix == ".zip":
        shutil.make_archive(str(path.with_suffix("")), "zip", tmp_path / "plain")
    else:
        for part in (tmp_path / "plain").iterdir():
            part.rename(path.with_suffix(part.suffix))
    assert sorted(read_tiles(path).geometry.y) == pytest.approx(sorted(visits()["lat"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "odd"),
    [
        ("%a %b %d %T +0000 %Y", "Mon May 01 12:01:02 +0000 20"),
        ("%a %b %d %T +0000 %Y", "Mon May 01 12:01:02 2023"),
        ("%FT%TZ", "2023-05-01T12:01:02"),
        ("%F %T", "2023-05-01 12:01:02+02:00"),
        ("%d %b %Y %T", "01 May 2023 12"),
        ("%d/%m/%Y %T", "01/05/20"),
    ],
)
def test_a_time_that_is_cut_short_or_unlike_the_rest_is_left_out(form, odd):
    frame = visits().assign(datetime=visits()["datetime"].dt.strftime(form))
    expected = read_records(frame.drop(5), day_first=True)
    frame.loc[5, "datetime"] = odd
    with collect_notes() as notes:
        assert_frame_equal(read_records(frame, day_first=True), expected)
    assert "1 row with a missing or unreadable time (first at row 6)" in notes[0]


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        (["1,001", "12"], ["1001", "12"]),
        (["1\u202f001", "12"], ["1001", "12"]),
        (["１００１", "Ann\u00a0Lee"], ["1001", "Ann Lee"]),
        (["1,001", "1001"], ["1,001", "1001"]),
    ],
)
def test_ids_lose_the_formatting_of_numbers(written, ids):
    assert read_records(visits(2, 1).assign(uid=written))["uid"].tolist() == ids


def test_a_known_layout_survives_a_damaged_first_row(tmp_path):
    rows = visits().assign(uid=7, venue=1).to_csv(header=False, index=False)
    (tmp_path / "a.txt").write_text("7,never,45.1,7.6,1\n" + rows)
    assert len(read_records(tmp_path / "a.txt")) == len(visits())


def test_a_feature_that_gdal_skips_is_named(tmp_path):
    (tmp_path / "a.geojson").write_text(POINTS.to_json().replace('"Feature"', '"feature"', 1))
    with collect_notes() as notes:
        assert len(read_tiles(tmp_path / "a.geojson")) == len(POINTS) - 1
    assert "first at row 1" in notes[0]
