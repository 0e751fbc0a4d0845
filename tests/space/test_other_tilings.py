"""Hexagons, adaptive tiles and Voronoi cells."""

import json

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import MultiPolygon, box

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.batch.plan import Batch
from stsepr_mesa.batch.runner import run_batch
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.space.adaptive import AdaptiveTiles
from stsepr_mesa.space.kinds import TILINGS
from stsepr_mesa.space.squares import Grid, SquareTiles
from tests.helpers import KM, commuters, line, scattered, wanderers
from tests.space.test_tilings import EARTH, LONDON, profile, seen_at

ONE_EACH = {"columns": {"uid": "uid"}}  # ids that never recur count as people only if they are named
each_tiling = pytest.mark.parametrize("tiling", ["hexagons", "adaptive", "voronoi"])


def laid(tiling, sites, **settings):
    """Sites are the towers of Voronoi cells, and the weights of adaptive tiles."""
    sites = pd.DataFrame(sites)[["lat", "lng"]].drop_duplicates()
    needs = {"voronoi": {"tiles": sites}, "adaptive": {"poi_layer": sites}}.get(tiling, {})
    if tiling == "adaptive" and "records" in settings:
        needs = {}
    return {"tiling": tiling, **needs, **settings}


def km2(shapes):
    return np.array([abs(EARTH.geometry_area_perimeter(shape)[0]) / 1e6 for shape in shapes])


def test_hexagons_are_h3s_own():
    # The example of H3's documentation.
    tiles = profile(records=seen_at([37.769377], [-122.388903]), tiling="hexagons", h3_resolution=9).tiles
    assert tiles.ids.tolist() == ["89283082e73ffff"]
    assert km2(tiles.geometry()) == pytest.approx(h3.cell_area(tiles.ids[0]), rel=1e-3)


@pytest.mark.parametrize(("size", "resolution"), [(250, 9), (1000, 8), (2000, 7), (100, 10)])
def test_tile_size_picks_the_resolution_of_nearest_area(size, resolution):
    assert profile(records=commuters(1), tiling="hexagons", tile_size=size).tiles.resolution == resolution


@pytest.mark.parametrize("centre", [(51.5, -0.1), h3.cell_to_latlng(h3.get_pentagons(8)[0])], ids=str)
def test_hexagons_over_land_are_those_that_overlap_it_even_at_a_pentagon(centre):
    land = shapely.Point(centre[::-1]).buffer(0.05)
    tiles = profile(
        boundary=gpd.GeoDataFrame(geometry=[land], crs=4326), tiling="hexagons", h3_resolution=8
    ).tiles
    nearby = h3.grid_disk(h3.latlng_to_cell(*centre, 8), 20)
    assert set(tiles.ids) == {
        cell for cell in nearby if land.intersects(shapely.geometry.shape(h3.cells_to_geo([cell])))
    }


def test_adaptive_tiles_share_the_records_equally_and_grow_outwards():
    east, north = np.random.default_rng(0).normal(0, 2 * KM, (2, 20_000))
    fitted = profile(
        records=seen_at(north, 10 + east), tiling="adaptive", tile_count=50, tile_size=20, **ONE_EACH
    )
    assert fitted.relevance == pytest.approx(np.full(50, 400), rel=0.1)
    out = np.hypot(fitted.tiles.lat, fitted.tiles.lng - 10)
    areas = km2(fitted.tiles.geometry())
    assert areas[out.argmax()] > 10 * areas[out.argmin()]


def test_a_crowded_square_is_one_tile_and_the_others_share_the_rest():
    places = line(np.append(np.arange(40) / 4, np.zeros(1000)) + 0.05)
    fitted = profile(records=seen_at(0.001, places["lng"]), tiling="adaptive", tile_count=14, **ONE_EACH)
    assert sorted(fitted.relevance) == [3] * 13 + [1001]


def test_many_ids_at_one_instant_are_not_taken_for_one_persons_track():
    with pytest.raises(InputError, match=r"no column of people\. The values of 'uid' do not recur"):
        profile(records=seen_at(0.001, line(np.arange(40) / 4)["lng"]))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.tuples(st.integers(0, 60), st.integers(0, 9)), st.integers(0, 99), min_size=1),
    st.integers(1, 40),
    st.booleans(),
)
def test_adaptive_tiles_hold_every_square_once(weight_at, count, trim):
    grid = Grid("EPSG:3857", 1000)
    lng, lat = grid.degrees(*(np.array(list(weight_at)).T + 0.5))
    weights = np.array(list(weight_at.values()))
    weights[0] += 1
    tiles = AdaptiveTiles.over(SquareTiles(grid, grid.keys(lat, lng)), weights, count, trim)
    assert set(tiles.locate(lat, lng)) == set(range(len(tiles)))
    assert tiles.locate(tiles.lat, tiles.lng).tolist() == list(range(len(tiles)))
    blocks = shapely.box(*tiles.low.T, *tiles.high.T)
    assert shapely.area(blocks).sum() == shapely.union_all(blocks).area


def test_voronoi_cells_meet_halfway_and_fill_the_boundary():
    strip = gpd.GeoDataFrame(geometry=[box(10 - KM, -KM, 10 + 9 * KM, KM)], crs=4326)
    with collect_notes() as notes:
        fitted = profile(tiling="voronoi", tiles=line([0, 2, 10, 30], [1, 2, 3, 4]), boundary=strip)
    assert km2(fitted.tiles.geometry()) == pytest.approx([4, 10, 6], rel=1e-3)
    assert (fitted.tiles.ids.tolist(), fitted.relevance.tolist()) == (["0", "1", "2"], [1, 2, 3])
    assert "1 of 4 sites" in " ".join(notes)
    probes = line([0.99, 1.01, 8.9, 9.1, 10])  # the last is the site just off the land
    assert fitted.tiles.locate(probes["lat"], probes["lng"]).tolist() == [0, 1, 2, -1, 2]


def test_without_a_boundary_a_cell_ends_at_its_radius():
    tiles = profile(tiling="voronoi", tiles=line([0, 0, 50]), cell_radius=1000).tiles
    assert km2(tiles.geometry()) == pytest.approx(np.pi, rel=0.01)
    probes = line([0.9, 1.1, 50.5])
    assert tiles.locate(probes["lat"], probes["lng"]).tolist() == [0, -1, 2]


def test_stations_keep_their_ids_and_records_even_on_one_spot():
    cameras = line([0, 1, 1, 3]).drop(columns="relevance").assign(tile=["007", "7", "B", "NA"])
    passages = (
        seen_at(0, np.zeros(5)).drop(columns=["lat", "lng"]).assign(station=["7", "B", "B", "NA", "007"])
    )
    fitted = profile(records=passages, stations=cameras, kind="camera", tiling="voronoi")
    assert dict(zip(fitted.tiles.ids, fitted.relevance, strict=True)) == {"007": 1, "7": 1, "B": 2, "NA": 1}
    assert profile(stations=cameras, tiling="voronoi").tiles.describe() == "4 Voronoi cells"


@pytest.mark.parametrize("tiling", ["squares", "hexagons", "adaptive", "voronoi"])
@pytest.mark.parametrize(("crs", "lat", "lng"), [(4326, 45, 9), (27700, 51.5, -0.1), (2263, 40.7, -74)])
def test_every_part_of_a_boundary_is_covered_by_the_shapes_that_locate_uses(tiling, crs, lat, lng):
    islets = [box(east, 0, 0.0004 + east, 0.0004) for east in (0.1, 0.2, 1)]
    atoll = box(0, 0, 0.05, 0.05) - box(0.01, 0.01, 0.04, 0.04)
    land = gpd.GeoSeries([atoll, MultiPolygon(islets[:2]), islets[2]], crs=4326).translate(lng, lat)
    x, y = land.explode().sample_points(100, rng=0).get_coordinates().to_numpy().T
    boundary = gpd.GeoDataFrame(geometry=land.to_crs(crs))
    tiles = profile(**laid(tiling, {"lat": y[:100:5], "lng": x[:100:5]}, boundary=boundary)).tiles
    tile = tiles.locate(y, x)
    assert (tile >= 0).all()
    shapes = tiles.geometry().to_numpy()
    assert shapely.distance(shapes[tile], shapely.points(x, y)).max() < 2e-5
    assert tiles.locate(np.array([lat]), np.array([lng + 0.6])) == -1


@each_tiling
def test_a_point_on_a_corner_is_on_one_of_the_tiles_that_meet_there(tiling):
    tiles = profile(**laid(tiling, commuters(1), boundary=LONDON)).tiles
    corners = tiles.geometry().get_coordinates().query("-0.18 < x < -0.07 and 51.46 < y < 51.54")
    tile = tiles.locate(corners["y"].to_numpy(), corners["x"].to_numpy())
    assert len(tile) > 20
    assert (tile >= 0).all()
    assert (
        shapely.distance(tiles.geometry().to_numpy()[tile], shapely.points(corners.to_numpy())).max() < 2e-5
    )


@each_tiling
def test_a_real_trip_to_another_city_adds_one_small_tile(tiling):
    records = commuters(days=2)
    records.loc[20:30, ["lat", "lng"]] = 55.95, -3.19
    few = {"tile_count": 5} if tiling == "adaptive" else {}
    fitted = profile(**laid(tiling, records, records=records, **few))
    assert fitted.relevance.sum() == len(records)
    assert fitted.relevance[fitted.tiles.lat > 52].tolist() == [11]
    assert fitted.tiles.lat.max() == pytest.approx(55.95, abs=0.003)
    assert km2(fitted.tiles.geometry()).max() < 20


@each_tiling
def test_tiles_cross_the_180th_meridian(tiling):
    records = seen_at(-17.0, [179.995, 179.9999, -179.9999, -179.995])
    tiles = profile(**laid(tiling, records, records=records)).tiles
    west, _, east, _ = tiles.geometry().bounds.to_numpy().T
    assert (east - west).max() < 0.05
    assert tiles.distance_km(0, np.arange(len(tiles))).max() < 1.5


@each_tiling
def test_swapped_coordinates_are_refused(tiling):
    swapped = commuters(days=1).rename(columns={"lat": "lng", "lng": "lat"})
    for sites in (commuters(days=1), swapped):
        with pytest.raises(InputError, match="swapped"):
            profile(**laid(tiling, sites, records=swapped, boundary=LONDON))


@pytest.mark.parametrize(
    ("given_settings", "message"),
    [
        ({"tiling": "hexagons", "h3_resolution": 15}, "resolution 15 gives .* the limit is"),
        ({"tiling": "adaptive", "poi_layer": commuters(1), "tile_size": 1}, "the limit is"),
        ({"tiling": "adaptive", "poi_layer": commuters(1), "tile_count": 10**7}, "tile_count"),
        ({"tiling": "adaptive"}, "needs records or poi_layer"),
        ({"tiling": "voronoi"}, "needs tiles or stations"),
        ({"tiling": "voronoi", "records": commuters(1)}, "needs sites"),
        ({"tiling": "voronoi", "tiles": LONDON}, "needs points"),
        ({"tiling": "hexagons", "grid_crs": "EPSG:3857"}, "grid_crs needs"),
        ({"tiling": "hexagons", "h3_resolution": 8, "tile_size": 500}, "does not go with"),
        ({"tile_count": 9}, 'needs tiling = "adaptive"'),
    ],
)
def test_a_tiling_that_cannot_be_laid_is_refused(given_settings, message):
    with pytest.raises(InputError, match=message):
        profile(boundary=LONDON, **given_settings)


@pytest.mark.slow
@each_tiling
def test_both_engines_agree_and_the_stored_tiles_hold_the_trajectories(tiling, tmp_path):
    scenario = Scenario(model="sts-epr", days=2, **laid(tiling, scattered(40), records=wanderers(days=4)))
    model = MobilityModel(scenario)
    table = model.run()
    pd.testing.assert_frame_equal(table, MobilityModel(scenario, engine="compiled").run())
    model.inputs.profile.save(tmp_path / "profile.json")
    tiles = Profile.load(tmp_path / "profile.json").tiles
    tile = tiles.locate(table["lat"].to_numpy(), table["lng"].to_numpy())
    assert tiles.ids[tile].astype(str).tolist() == table["tile"].astype(str).tolist()
    assert tiles.geometry().geom_equals_exact(model.space.tiles.geometry, 1e-9).all()


@each_tiling
def test_a_stored_tiling_that_lost_a_part_is_refused(tiling):
    stored = json.loads(json.dumps(profile(**laid(tiling, commuters(1), boundary=LONDON)).tiles.to_json()))
    key = {"hexagons": "cells", "adaptive": "low", "voronoi": "ids"}[tiling]
    stored[key] = ["89283082e73fff0"] if tiling == "hexagons" else stored[key][1:]
    with pytest.raises(ValueError, match=r"H3|shape|ids"):
        TILINGS[tiling].from_json(stored)


@pytest.mark.slow
def test_a_batch_scores_each_tiling_on_its_own_tiles(tmp_path):
    scenario = Scenario(records=wanderers(days=4), model="sts-epr", tile_size=2000)
    sweep = {"tiling": ["squares", "hexagons", "adaptive"]}
    results = run_batch(Batch(scenario, sweep=sweep), tmp_path, workers=1, report=False)
    assert not results.failures
    assert results.scores.query("measure == 'jump_length' and score == 'kl'")["value"].nunique() == 3
