import json
import select
import socket

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data.layers import read_boundary, read_homes, read_tiles, read_weights

# Two squares in central London, on the British National Grid.
SQUARES = gpd.GeoDataFrame(
    {"name": ["Home, London", "007"], "jobs": [0, 2.5]},
    geometry=[shapely.box(530_000 + x, 180_000, 531_000 + x, 181_000) for x in (0, 1000)],
    crs=27700,
)


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return saved


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson", "a.shp.zip"])
def test_tiles_come_in_degrees_with_their_names(tmp_path, name):
    SQUARES.to_file(tmp_path / name)
    tiles = read_tiles(tmp_path / name, relevance_column="jobs")
    assert tiles.crs == "EPSG:4326"
    assert tiles.geometry[0].contains(shapely.Point(-0.1246, 51.5080))
    assert tiles[["tile", "relevance"]].to_numpy().tolist() == [["Home, London", 0], ["007", 2.5]]
    assert read_boundary(tmp_path / name).area.sum() == pytest.approx(2e6)


def test_tiles_from_plain_tables(saved):
    points = read_tiles(
        saved('Name,Latitude,Longitude\n"Home, London",51.5,-0.1\nNA,51.6,-0.2\nNA,51.6,-0.2\n')
    )
    assert points.to_numpy().tolist() == [
        [shapely.Point(-0.1, 51.5), "Home, London"],
        [shapely.Point(-0.2, 51.6), "NA"],
    ]
    polygons = read_tiles(saved(SQUARES.to_crs(4326).to_csv(index=False)))
    assert polygons.to_crs(27700).area.tolist() == pytest.approx([1e6, 1e6])


@pytest.mark.parametrize(
    "text",
    [
        'lat,lng,relevance\n51.5,1,"1,250"\n51.6,1,30\n',
        "lat;lng;relevance\n51,5;1;1.250\n51,6;1;30\n",
        "lat;lng;relevance\n51,5;1;1 250,0\n51,6;1;30\n",
    ],
)
def test_thousands_separators_in_relevance(saved, text):
    assert read_tiles(saved(text))["relevance"].tolist() == [1250, 30]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (("1", "-2"), "row 3.* is -2"),
        (("", "1"), "row 2.* is missing"),
        (("1", "inf"), "row 3.* is inf"),
        (("1", "high"), "row 3.* is high"),
        (("0", "0"), "0 in every row"),
        (("1,250", "3"), "row 2.*decimals or thousands"),
    ],
)
def test_bad_relevance_is_refused(saved, values, message):
    with pytest.raises(InputError, match=message):
        read_tiles(saved("lat;lng;relevance\n51;1;{}\n52;1;{}\n".format(*values)))


def test_a_named_relevance_column_must_exist():
    with pytest.raises(InputError, match=r"no column 'people'.*'jobs'"):
        read_tiles(SQUARES, relevance_column="people")


def test_ids_must_be_unique_but_names_need_not():
    with pytest.raises(InputError, match="row 2: the id 'a' is used twice"):
        read_tiles(SQUARES.assign(tile="a"))
    with collect_notes() as notes:
        assert "tile" not in read_tiles(SQUARES.assign(name="a"))
    assert "numbered instead" in notes[0]


@pytest.mark.parametrize("read", [read_boundary, read_tiles])
@pytest.mark.parametrize("crs", [None, 4326])
def test_metres_without_their_crs_are_refused(read, crs):
    with pytest.raises(InputError, match="metres"):
        read(SQUARES.set_crs(crs, allow_override=True))


def test_a_boundary_that_crosses_itself_keeps_both_halves():
    bow = gpd.GeoSeries([shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])])
    assert shapely.area(read_boundary(bow)[0]) == pytest.approx(2)
    assert not bow.is_valid[0]


def test_a_boundary_needs_polygons():
    with pytest.raises(InputError, match="no polygons"):
        read_boundary(SQUARES.centroid)


def test_homes(saved):
    homes = read_homes(saved("user_id,home_lat,home_lon\nNA,51.5,-0.1\n007,51.6,-0.2\n007,51.6,-0.2\n"))
    assert homes.to_dict("list") == {"uid": ["007", "NA"], "lat": [51.6, 51.5], "lng": [-0.2, -0.1]}
    homes = read_homes(pd.DataFrame({"uid": [7], "tile": [12]}))
    assert homes.to_dict("list") == {"uid": ["7"], "tile": ["12"]}
    with pytest.raises(InputError, match="row 3: 'a' already has another home"):
        read_homes(saved("uid,tile\na,1\na,2\n"))
    with pytest.raises(InputError, match="needs 'lat' and 'lng', or 'tile'"):
        read_homes(saved("uid,age\na,1\n"))


def test_real_boundaries(real_data):
    new_york = read_boundary(real_data / "boundaries/nybb_16a.zip")
    assert (len(new_york), new_york.crs.to_epsg()) == (5, 2263)
    assert len(read_boundary(real_data / "boundaries/london_boroughs.geojson")) == 33


@pytest.mark.parametrize("name", ["Population (2020)", "pop_2020", "TotalPop"])
def test_residents_under_their_usual_names(name):
    layer = pd.DataFrame({"lat": [1, 2], "lng": [3, 4], name: [10, 30], "pop_density": [5, 6]})
    assert read_weights(layer, None, residents=True)["weight"].tolist() == [10, 30]
    with pytest.raises(InputError, match="population_column"):
        read_weights(layer.assign(pop_2010=1), None, residents=True)


def test_a_point_that_may_mark_thousands_is_refused():
    layer = pd.DataFrame({"wkt": ["POINT (1 2)", "POINT (3 4)"], "population": ["1.250", "870"]})
    with pytest.raises(InputError, match="decimals or thousands"):
        read_weights(layer, None, residents=True)
    assert (
        read_weights(layer.assign(population=["1.250", "8.000"]), None, residents=True)["weight"][0] == 1.25
    )


def test_an_address_inside_a_gis_file_is_not_fetched(tmp_path, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    square, gml = gpd.GeoDataFrame(geometry=[shapely.box(1, 1, 2, 2)], crs=4326), tmp_path / "a.gml"
    square.to_file(gml)
    gml.with_suffix(".xsd").unlink()
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        schema = f"{address}?SERVICE=WFS&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=ogr:a"
        text = gml.read_text().replace("a.xsd", schema).replace("ogr:FeatureC", "wfs:FeatureC")
        gml.write_text(text.replace("xmlns:ogr", 'xmlns:wfs="http://www.opengis.net/wfs" xmlns:ogr'))
        link = {"crs": {"type": "link", "properties": {"href": address, "type": "proj4"}}}
        (tmp_path / "a.geojson").write_text(json.dumps(json.loads(square.to_json()) | link))
        for name in ("a.gml", "a.geojson"):
            assert read_boundary(tmp_path / name).total_bounds.tolist() == [1, 1, 2, 2]
        assert not select.select([server], [], [], 0)[0]
    assert {file.name for file in tmp_path.iterdir()} == {"a.gml", "a.geojson"}
