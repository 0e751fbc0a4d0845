"""Tiles as a scenario lays them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from shapely import MultiPolygon, box

from stsepr_mesa import InputError, MobilityModel, Scenario, load_inputs
from stsepr_mesa.core.messages import collect_notes
from tests.helpers import EXACT, MONDAY, commuters, line, on_map, simulate

EARTH = pyproj.Geod(a=6_371_010, f=0)  # the sphere of all our distances, within 0.6% of the ellipsoid
WGS84 = pyproj.Geod(ellps="WGS84")  # named projections are of the ellipsoid
LONDON = gpd.GeoDataFrame(geometry=[box(-0.2, 51.45, -0.05, 51.55)], crs=4326)


def profile(**settings):
    return load_inputs(Scenario(model="geosim", **EXACT, **settings)).profile


def sides(tiles, earth=EARTH):
    return np.array([earth.line_lengths(*square.exterior.xy) for square in tiles.geometry()])


def seen_at(lat, lng):
    return pd.DataFrame({"lat": lat, "lng": lng}).assign(uid=lambda table: table.index, datetime=MONDAY)


@pytest.mark.parametrize(
    "source", [{"records": commuters(days=1)}, {"boundary": LONDON}], ids=["records", "boundary"]
)
def test_metres_are_metres_on_the_ground(source):
    assert sides(profile(tile_size=1000, **source).tiles) == pytest.approx(1000, abs=0.5)


@pytest.mark.parametrize(("crs", "metres"), [("EPSG:3857", 623), ("EPSG:27700", 1000)])
def test_a_grid_in_a_named_projection_has_that_projections_metres(crs, metres):
    assert sides(profile(boundary=LONDON, tile_size=1000, grid_crs=crs).tiles, WGS84) == pytest.approx(
        metres, abs=3
    )


def test_a_grid_in_feet_still_takes_its_size_in_metres():
    tiles = profile(records=seen_at([40.7, 40.8], [-74, -73.9]), tile_size=1000, grid_crs="EPSG:2263").tiles
    assert sides(tiles, WGS84) == pytest.approx(1000, abs=1)


def test_new_yorks_land_tiles_are_the_papers(real_data):
    boroughs = real_data / "boundaries" / "nybb_16a.zip"
    assert len(profile(boundary=boroughs, grid_crs="EPSG:3857").tiles) == 23_740
    assert len(profile(boundary=boroughs).tiles) == pytest.approx(13_900, rel=0.01)


@pytest.mark.parametrize(("crs", "lat", "lng"), [(27700, 51.5, -0.1), (2263, 40.7, -74.0)])
@pytest.mark.parametrize("key", ["tiles", "boundary"])
def test_projected_layers_come_out_in_degrees(tmp_path, key, crs, lat, lng):
    shapes = [box(lng - 0.01, lat - 0.01, lng, lat + 0.01), box(lng, lat - 0.01, lng + 0.01, lat + 0.01)]
    gpd.GeoDataFrame(geometry=shapes, crs=4326).to_crs(crs).to_file(tmp_path / "layer.gpkg")
    table = simulate(
        Scenario(model="geosim", people=50, relevance="uniform", **{key: tmp_path / "layer.gpkg"})
    )
    assert table["lat"].to_numpy() == pytest.approx(lat, abs=0.013)
    assert table["lng"].to_numpy() == pytest.approx(lng, abs=0.013)
    assert table["tile"].nunique() > 1


def test_metres_with_no_crs_are_refused():
    with pytest.raises(InputError, match=r"CRS|coordinate system"):
        profile(boundary=gpd.GeoDataFrame(geometry=[box(530_000, 180_000, 531_000, 181_000)]))
    with pytest.raises(InputError, match="metres"):
        profile(records=seen_at([180_000, 181_000], [530_000, 531_000]))


@pytest.mark.parametrize("key", ["tiles", "boundary"])
def test_swapped_coordinates_are_refused(key):
    with pytest.raises(InputError, match="swapped"):
        profile(records=commuters(days=1).rename(columns={"lat": "lng", "lng": "lat"}), **{key: LONDON})


def test_a_point_on_an_edge_or_a_corner_is_on_exactly_one_tile():
    quarters = gpd.GeoDataFrame(
        geometry=[box(x, y, x + 1, y + 1) for x in (8, 9) for y in (44, 45)], crs=4326
    )
    assert (
        np.floor(profile(records=seen_at([45, 45, 44.5], [9, 8.5, 9]), tiles=quarters).relevance).sum() == 3
    )
    # Web Mercator's own axes are edges of its grid.
    on_axes = profile(records=seen_at([0, 51.5, 0], [10, 0, 10]), grid_crs="EPSG:3857")
    assert on_axes.relevance.tolist() == [2, 1]


def test_every_part_of_a_boundary_is_covered_and_nothing_between():
    islets = [box(9 + east, 45, 9.0004 + east, 45.0004) for east in (0.1, 0.2, 3)]
    atoll = box(9, 45, 9.05, 45.05) - box(9.01, 45.01, 9.04, 45.04)
    land = gpd.GeoDataFrame(geometry=[atoll, MultiPolygon(islets[:2]), islets[2]], crs=4326)
    tiles = profile(boundary=land).tiles
    lng, lat = land.explode().sample_points(200, rng=0).get_coordinates().to_numpy().T
    assert (tiles.locate(lat, lng) >= 0).all()
    assert tiles.geometry().intersects(land.union_all().buffer(1e-4)).all()


def test_land_with_no_record_has_a_tenth_of_a_visit():
    sources = {"records": commuters(days=1), "boundary": LONDON, "tile_size": 500}
    land, relevant = profile(**sources, coverage="land"), profile(**sources)
    assert relevant.relevance.tolist() == [48] * 25
    assert sorted(land.relevance) == [0.1] * (len(land.tiles) - 25) + [48] * 25


def test_too_fine_a_grid_is_refused():
    with pytest.raises(InputError, match="larger tiles"):
        profile(boundary=LONDON, tile_size=1)


def test_stray_fixes_are_left_out_and_counted():
    records = commuters(days=2)
    records.loc[[3, 60, 100], ["lat", "lng"]] = 0
    records.loc[[200, 300], ["lat", "lng"]] = -33.9, 151.2
    with collect_notes() as notes:
        fitted = profile(records=records)
    assert (len(fitted.tiles), fitted.relevance.sum()) == (25, len(records) - 5)
    assert all(words in " ".join(notes) for words in ("3 ", "(0, 0)", "2 ", "impossible speed"))


def test_a_real_trip_to_another_city_adds_one_tile():
    records = commuters(days=2)
    records.loc[20:30, ["lat", "lng"]] = 55.95, -3.19
    fitted = profile(records=records)
    assert (len(fitted.tiles), fitted.relevance.sum()) == (26, len(records))
    assert sides(fitted.tiles) == pytest.approx(250, abs=1)


def test_squares_cross_the_180th_meridian():
    tiles = profile(records=seen_at(-17.0, [179.995, 179.9999, -179.9999, -179.995]), tile_size=300).tiles
    assert sides(tiles) == pytest.approx(300, abs=0.5)
    assert tiles.distance_km(0, len(tiles) - 1) < 1.5


def test_own_polygons_keep_their_ids_and_relevance():
    crescent = box(9, 45, 9.03, 45.03) - box(9.005, 45.005, 9.04, 45.025)
    shapes = [crescent, box(9.005, 45.005, 9.04, 45.025)]
    districts = gpd.GeoDataFrame({"tile": ["007", "7"], "jobs": [3, 1]}, geometry=shapes, crs=4326)
    model = MobilityModel(
        Scenario(tiles=districts, relevance_column="jobs", model="geosim", people=9, days=1)
    )
    table = model.run()
    assert model.space.tiles["relevance"].tolist() == [3, 1]
    centres = table.groupby("tile")[["lng", "lat"]].first().loc[["007", "7"]].to_numpy()
    assert centres == pytest.approx(shapely.get_coordinates(shapely.centroid(shapes)), abs=1e-4)
    assert model.tiles.locate(centres[:, 1], centres[:, 0]).tolist() == [0, 1]


def test_a_record_belongs_to_the_nearest_own_point_unless_it_is_far_from_all():
    near = line([0.4, 0.6, 2.9, 3.2, 400])
    with collect_notes() as notes:
        fitted = profile(
            records=seen_at(near["lat"], near["lng"]), tiles=line([0, 1, 5]).drop(columns="relevance")
        )
    assert fitted.relevance.tolist() == [1, 2, 1]
    assert any("1 of 5" in text for text in notes)


def test_supplied_homes_are_used_and_the_rest_drawn():
    records = commuters(days=2)
    homes = records.groupby("uid", as_index=False)[["lat", "lng"]].first().head(40)
    with collect_notes() as notes:
        table = simulate(Scenario(records=records, homes=homes, model="sts-epr"))
    starts = table.groupby("uid")[["lat", "lng"]].first()
    assert len(starts) == 50
    assert starts.loc[homes["uid"]].to_numpy() == pytest.approx(homes[["lat", "lng"]].to_numpy(), abs=0.002)
    assert any("10 people have no supplied home" in text for text in notes)


def test_a_home_on_no_tile_is_refused():
    with pytest.raises(InputError, match="'bob'"):
        MobilityModel(
            on_map(line([0, 1]), "geosim", homes=pd.DataFrame({"uid": ["ann", "bob"], "tile": ["1", "9"]}))
        )
