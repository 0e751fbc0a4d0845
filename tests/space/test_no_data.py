"""A city with no mobility data: drawn relevance, layers, and what is borrowed."""

from dataclasses import replace
from itertools import pairwise

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from shapely import box

from stsepr_mesa import InputError, MobilityModel, Scenario, load_inputs
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.space.relevance import _smooth_noise
from tests.helpers import KM, assert_follows, commuters, line, simulate
from tests.space.test_tilings import LONDON, profile


def strip(*edges, **columns):
    """Zones side by side on the equator, between these kilometres."""
    zones = [box(10 + a * KM, 0, 10 + b * KM, KM) for a, b in pairwise(edges)]
    return gpd.GeoDataFrame(columns, geometry=zones, crs=4326)


def drawn(**settings):
    model = MobilityModel(Scenario(boundary=LONDON, model="geosim", people=1, **settings), engine="compiled")
    return model.tiles, model.simulation.setup.relevance


def likeness(tiles, relevance):
    """The rank correlation of squares with those east of them."""
    beside = np.diff(tiles.keys) == 1
    return stats.spearmanr(relevance[:-1][beside], relevance[1:][beside]).statistic


def test_clustering_moves_the_laws_values_and_changes_none():
    tiles, scattered = drawn(relevance="power-law")
    assert np.array_equal(np.sort(drawn()[1]), np.sort(scattered))
    assert abs(likeness(tiles, scattered)) < 0.08


@pytest.mark.parametrize("clustering", [0, 2 / 3, 1])
def test_neighbours_are_as_alike_as_clustering_says(clustering):
    found = np.mean([likeness(*drawn(clustering=clustering, seed=seed)) for seed in range(5)])
    assert found == pytest.approx(6 / np.pi * np.arcsin(clustering * 0.98 / 2), abs=0.06)


def test_districts_have_a_gaussian_correlation():
    rng = np.random.default_rng(0)
    fields = np.array([_smooth_noise(np.array([[0, 0, 0], [1, 0, 0], [0, 0, 2]]), rng) for _ in range(1500)])
    assert np.cov(fields.T)[0] == pytest.approx(np.exp([0, -0.5, -2]), abs=0.1)


def test_relevance_peaks_at_the_centre():
    tiles, relevance = drawn(centre=[51.46, -0.19], cluster_size=100)
    assert tiles.lat[relevance > 50].mean() < 51.49
    assert tiles.lng[relevance > 50].mean() < -0.14
    with pytest.raises(InputError, match="latitude first"):
        drawn(centre=[-0.19, 51.46])


def test_polygons_share_their_population_by_area():
    zones = strip(0, 2, 5, Population=[100, 60]).to_crs(3857)
    assert profile(tiles=strip(0, 1, 3, 5), population_layer=zones).relevance == pytest.approx(
        [50, 70, 40], 1e-4
    )
    stations = line([0, 2, 6])[["lat", "lng"]]  # their cells meet at 1 and 4 km
    assert profile(tiles=stations, population_layer=zones).relevance == pytest.approx([50, 90, 20], 1e-3)


@pytest.mark.parametrize("tiling", ["squares", "hexagons", "adaptive"])
def test_a_layer_alone_is_a_map_and_loses_nobody(tiling):
    far_shop = line([40])[["lat", "lng"]]
    layers = {"population_layer": strip(0, 2, 5, pop=[100, 60]), "poi_layer": far_shop}
    inputs = load_inputs(Scenario(model="geosim", tiling=tiling, **layers))
    assert (inputs.residents.weights.sum(), inputs.profile.relevance.sum()) == pytest.approx((160, 1), 1e-4)


def test_points_of_interest_are_counted_or_weighed_and_those_outside_are_told_of():
    shops = line([0.5, 0.5, 1.5, 9]).assign(lat=KM / 2, floor=[10, 20, 5, 15])[["lat", "lng", "floor"]]
    assert profile(tiles=strip(0, 1, 2, 3), poi_layer=shops).relevance.tolist() == [2, 1, 0]
    with collect_notes() as notes:
        weighed = profile(tiles=strip(0, 1, 2, 3), poi_layer=shops, poi_column="floor")
    assert weighed.relevance.tolist() == [30, 5, 0]
    assert "30.0% of the weight of poi_layer" in " ".join(notes)


def test_people_live_by_population_and_go_to_points_of_interest():
    zones, shops = strip(0, 1, 2, 3, 4, population=[3, 1, 0, 0]), strip(2, 3, 4)
    scenario = Scenario(
        tiles=zones[["geometry"]], population_layer=zones, poi_layer=shops, model="ditras", scheduler="hours"
    )
    table = simulate(scenario.replace(days=1))
    assert_follows(table.query("action == 'start'")["tile"], [3, 1], unlike=[2, 1])
    assert set(table.query("action not in ('start', 'home')")["tile"]) == {2, 3}


def test_a_population_layer_houses_the_people_of_a_profile():
    soho = pd.DataFrame({"lat": [51.5136], "lng": [-0.1365]})
    table = simulate(Scenario.load("london", population_layer=soho, people=20, days=1))
    homes = table.query("action == 'start'")[["lat", "lng"]].to_numpy()
    assert np.abs(homes - soho.to_numpy()).max() < 0.002


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (strip(0, 1, 2, total=[5, 6]), "'total'.*population_column"),
        (strip(0, 1, 2, population=[5, -6]), "'population' is -6"),
        (strip(50, 51, population=[5]), "outside the tiles"),
        (pd.DataFrame({"lat": [10 + KM / 2], "lng": [KM / 2]}), "swapped"),
    ],
)
def test_a_layer_that_cannot_be_used_is_refused(layer, message):
    with pytest.raises(InputError, match=message):
        profile(tiles=strip(0, 1, 2), population_layer=layer)


@pytest.mark.slow
@pytest.mark.parametrize("timing", [{}, {"scheduler": "hours"}], ids=["borrowed", "hours"])
def test_a_boundary_alone_runs_on_both_engines_and_says_what_it_assumed(timing):
    scenario = Scenario(boundary=LONDON, people=60, **timing)
    with collect_notes() as notes:
        table = MobilityModel(scenario).run()
    pd.testing.assert_frame_equal(table, MobilityModel(scenario, engine="compiled").run())
    assert len(table) > 2 * 60
    said = " ".join(notes)
    assert "relevance is drawn" in said
    assert ("borrowed from New York" in said) == bool(timing)
    assert ("days are borrowed from Santiago" in said) == (not timing)


def test_records_that_come_later_replace_drawn_relevance():
    assert Scenario(boundary=LONDON).replace(records=commuters(days=1)).relevance == "data"


@pytest.mark.parametrize(
    ("settings", "missing"),
    [({"records": commuters(days=2), "model": "sts-epr"}, "diary"), ({"boundary": LONDON}, "habits")],
)
def test_timing_from_a_profile_without_the_needed_fit_is_refused(tmp_path, settings, missing):
    nyc = load_inputs(Scenario.load("nyc")).profile
    replace(nyc, fits={"bursty": nyc.fits["bursty"]}).save(tmp_path / "partial.json")
    with pytest.raises(InputError, match=f"partial.json has no '{missing}' fit"):
        load_inputs(Scenario(timing_from=tmp_path / "partial.json", **settings))
