"""No place with fewer than `min_people` real people behind it is stored or shown."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa import InputError, MobilityModel, Profile, Scenario, compare, fit, load_inputs
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.sphere import haversine_km
from stsepr_mesa.space.squares import SquareTiles
from tests.helpers import KM, MONDAY, commuters

LAND = gpd.GeoDataFrame(geometry=[shapely.box(8.95, 44.95, 9.45, 45.35)], crs=4326)


def lone_sleepers(people=150, days=7):
    """Records and homes of people who share a dozen places by day, and each sleep where nobody else goes."""
    rng = np.random.default_rng(0)
    plots = np.column_stack(np.divmod(rng.choice(30 * 30, people, replace=False), 30))
    homes = [45, 9] + (plots + 0.4 * rng.random((people, 2))) * [KM, KM * 2**0.5]
    shared = [45, 9] + (14.7 + 0.3 * np.column_stack(np.divmod(np.arange(12), 4))) * [KM, KM * 2**0.5]
    rows = [
        (f"p{person}", MONDAY + pd.Timedelta(hours=24 * day + hour + rng.random()), *place)
        for person, home in enumerate(homes)
        for day in range(days)
        for hour, place in ((6, home), (10, rng.choice(shared)), (15, rng.choice(shared)), (21, home))
    ]
    return pd.DataFrame(rows, columns=["uid", "datetime", "lat", "lng"]), homes


RECORDS, HOMES = lone_sleepers()
TOWERS = RECORDS.assign(tower=RECORDS.groupby(["lat", "lng"]).ngroup())


def at_a_real_home(lat, lng, weights=None):
    km = haversine_km(np.asarray(lat)[:, None], np.asarray(lng)[:, None], *HOMES.T).min(axis=1)
    return np.average(km < 0.3, weights=weights)


MAPS = {
    "squares": {},
    "boundary": {"boundary": LAND},
    "land": {"boundary": LAND, "coverage": "land", "tile_size": 500},
    "hexagons": {"tiling": "hexagons"},
    "adaptive": {"tiling": "adaptive", "tile_count": 300},
    "towers": {"records": TOWERS, "kind": "cellular"},
    "cells": {"records": TOWERS, "kind": "cellular", "tiling": "voronoi"},
}


@pytest.mark.slow
@pytest.mark.parametrize(("min_people", "low", "high"), [(5, 0, 0.15), (1, 0.4, 1)])
def test_synthetic_people_do_not_live_at_real_homes(min_people, low, high):
    scenario = Scenario(records=RECORDS, people=2000, days=0.01, min_people=min_people)
    homes = MobilityModel(scenario, engine="compiled").run().query("action == 'start'")
    assert low <= at_a_real_home(homes["lat"], homes["lng"]) <= high
    # The outskirts are kept: people live as far from the centre as the real ones do.
    synthetic, real = (
        haversine_km(*side, 45.135, 9.19) for side in (homes[["lat", "lng"]].T.values, HOMES.T)
    )
    assert np.median(synthetic) == pytest.approx(np.median(real), rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("settings", MAPS.values(), ids=MAPS)
def test_nothing_in_a_profile_points_at_a_real_home(settings):
    profile = load_inputs(Scenario(**{"records": RECORDS, **settings}), {"where"}).profile
    tiles, where = profile.tiles, profile.fits["where"]
    for weights in (None, profile.relevance, profile.reference.summary.tile_visits, where.homes):
        assert at_a_real_home(tiles.lat, tiles.lng, weights) < 0.15
    assert where.homes.sum() == pytest.approx(len(HOMES), rel=0.01)
    assert profile.reference.summary.tile_visits.sum() == pytest.approx(len(RECORDS), rel=0.01)


@pytest.mark.parametrize("model", ["sts-epr", "where3", "universal", "buscope"])
def test_towers_that_one_person_used_do_not_reappear(model):
    table = MobilityModel(Scenario(records=TOWERS, kind="cellular", model=model), engine="compiled").run()
    users = TOWERS.groupby("tower")["uid"].nunique()
    assert set(table["tile"]) & set(users.index.astype(str)) == set(users.index[users >= 5].astype(str))
    assert not table["lat"].isin(HOMES[:, 0]).any()


def test_the_map_of_a_comparison_is_pooled_too():
    synthetic = MobilityModel(Scenario(records=RECORDS, model="sts-epr"), engine="compiled").run()
    shown = compare(RECORDS, synthetic).map
    assert at_a_real_home(shown.tiles.lat, shown.tiles.lng) < 0.15
    assert at_a_real_home(shown.tiles.lat, shown.tiles.lng, shown.real) < 0.15
    assert shown.synthetic.sum() == len(synthetic) - len(HOMES)
    exact = compare(RECORDS, synthetic, min_people=1).map
    assert at_a_real_home(exact.tiles.lat, exact.tiles.lng, exact.real) >= 0.5


def test_moving_a_home_within_its_area_changes_no_tile_and_no_count():
    def shown(lat, lng):
        tiles = SquareTiles.over_points(lat, lng, 250, "EPSG:32632")
        person, tile = np.arange(len(lat)), tiles.locate(lat, lng)
        pooled = PooledMap.of_visited(tiles, person, tile, 5)
        return pooled, pooled.pools(person, tile), pooled.spread(person, tile)

    before, pools, counts = shown(*HOMES.T)
    pool = pools.of_exact[before.exact.locate(*HOMES.T)]
    # Within the widest pool no smaller area can form, wherever one of its people goes.
    widest = pool[np.bincount(pool)[pool] == 5].max()
    mover, target = np.flatnonzero(pool == widest)[0], np.flatnonzero(pools.of_shown == widest)[0]
    homes = HOMES.copy()
    homes[mover] = before.shown.lat[target], before.shown.lng[target]
    after, _, later = shown(*homes.T)
    assert haversine_km(*homes[mover], *HOMES[mover]) > 0.3
    assert after.shown.keys.tolist() == before.shown.keys.tolist()
    assert later.tolist() == counts.tolist()


VISITS = st.lists(
    st.tuples(st.integers(0, 30), st.integers(0, 60), st.integers(0, 60)), min_size=1, max_size=300
)


@given(VISITS, st.integers(2, 8), st.booleans(), st.sampled_from([0.1, 1, 30]))
def test_every_pool_holds_enough_people_and_no_count_is_lost(visits, min_people, public, km):
    person, north, east = np.array(visits).T
    lat, lng = 45 + north * km * KM, 9 + east * km * KM
    tiles = SquareTiles.over_points(lat, lng, 250)
    tile = tiles.locate(lat, lng)
    if public:
        pooled = PooledMap.of_public(tiles, min_people)
    else:
        pooled = PooledMap.of_visited(tiles, person, tile, min_people)
    for some in (slice(None), slice(None, None, 3)):
        pools = pooled.pools(person[some], tile[some])
        people = pd.Series(person[some]).groupby(pools.of_exact[tile[some]]).nunique()
        assert (people >= min(min_people, len(set(person[some])))).all()
        assert pooled.spread(person[some], tile[some]).sum() == pytest.approx(len(person[some]), rel=0.006)
        assert (pools.of_shown[pooled.moved(person[some], tile[some])] == pools.of_exact[tile[some]]).all()


def test_one_traveller_adds_no_tile_far_away():
    trip = RECORDS.head(1).assign(datetime=MONDAY + pd.Timedelta(days=7.5), lat=48.85, lng=2.35)
    scenario = Scenario(records=pd.concat([RECORDS, trip]), model="d-epr")
    assert load_inputs(scenario).profile.tiles.lat.max() < 46
    assert (load_inputs(scenario.replace(min_people=1)).profile.tiles.lat > 46).sum() == 1


def test_too_few_people_are_spread_over_a_wide_area(caplog):
    records = commuters(people=2)
    tiles = load_inputs(Scenario(records=records, model="sts-epr")).profile.tiles
    assert tiles.distance_km(0, np.arange(len(tiles))).max() > 8
    assert "min_people = 1 keeps the real places" in caplog.text


@pytest.mark.slow
def test_supplied_homes_are_kept_in_the_run_but_not_in_a_fitted_profile():
    homes = pd.DataFrame(HOMES, columns=["lat", "lng"]).assign(uid=RECORDS["uid"].unique())
    scenario = Scenario(records=RECORDS, homes=homes, model="sts-epr", days=0.01)
    placed = MobilityModel(scenario, engine="compiled").run().merge(homes, on="uid")
    assert haversine_km(*placed[["lat_x", "lng_x", "lat_y", "lng_y"]].T.values).max() < 0.18
    tiles = fit(scenario).tiles
    assert at_a_real_home(tiles.lat, tiles.lng) < 0.15


def test_a_profile_says_how_it_was_pooled(tmp_path, caplog):
    load_inputs(Scenario(records=RECORDS, model="d-epr", min_people=1)).profile.save(tmp_path / "exact.json")
    load_inputs(Scenario(profile=tmp_path / "exact.json"))
    assert "may show where single people live" in caplog.text
    with pytest.raises(InputError, match="fit the records again"):
        load_inputs(Scenario(profile=tmp_path / "exact.json", min_people=5))


@pytest.mark.parametrize("city", ["nyc", "london"])
def test_the_bundled_profiles_are_pooled(city):
    profile = Profile.load(Scenario.load(city).profile)
    residents = profile.fits["attraction"].residents
    assert profile.min_people == 5
    assert (residents == 1).mean() < 0.002  # a pool's share may come to 1 by chance
    assert residents.sum() == pytest.approx(profile.people, rel=0.01)
