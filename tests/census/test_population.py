"""People add up to their zones: homes, households, ages, jobs and school places."""

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.movement import commuting
from stsepr_mesa.space.flows import balanced, distances, gravity, radiation
from stsepr_mesa.space.rings import RING_KM
from tests.census.towns import as_points, misplaced, set_up, skewed, town, workers
from tests.helpers import line

pytestmark = pytest.mark.slow
TOWN = town(jobs=skewed(36) * 60)


def flows_of(setup):
    own = workers(setup)
    return pd.crosstab(own["home_zone"], own["work_zone"], dropna=False).to_numpy()


def test_new_york_adds_up():
    setup = set_up("nyc-census", people=200_000)
    counts = setup.zoning.census.counts
    assert misplaced(setup.people["home_zone"], counts["population"]) < 0.01
    assert misplaced(workers(setup)["work_zone"], counts["jobs"]) < 0.02
    assert setup.residents_per_person == pytest.approx(42.13, abs=0.01)
    assert "whole days" in setup.borrowed


def test_with_a_person_for_each_resident_every_zone_is_exact():
    zones = town(3, households=np.linspace(500, 900, 9).round())
    people = set_up(zones=zones, people=zones["population"].sum()).people
    by_zone = people.groupby("home_zone", observed=False)
    assert by_zone.size().tolist() == zones["population"].tolist()
    assert by_zone["household"].nunique().tolist() == zones["households"].tolist()
    assert (people.groupby("household")[["home", "home_zone"]].nunique() == 1).all(axis=None)


def test_ages_follow_each_zone_and_children_live_with_adults():
    young, old = np.linspace(0.4, 0, 16), np.linspace(0, 0.8, 16)
    shares = np.column_stack([young, 1 - young - old, old])
    zones = town(4).assign(**dict(zip(["age_0_17", "age_18_64", "age_65_plus"], shares.T, strict=True)))
    people = set_up(zones=zones, people=4000).people
    made = pd.crosstab(people["home_zone"], np.digitize(people["age"], [18, 65])).to_numpy()
    assert np.abs(made - shares * made.sum(axis=1, keepdims=True)).max() <= 2
    assert (people.groupby("household")["age"].max() < 18).mean() < 0.005
    assert (people.loc[people["age"].between(6, 13), "role"] == "student").mean() > 0.95


def test_smaller_households_are_the_surveys_with_the_same_odds_against_each_further_member():
    zones = town(1, population=[60_000])
    usual, small = (
        set_up(zones=each, people=60_000).people.groupby("household").size().value_counts()[[1, 2, 3, 4]]
        for each in (zones, zones.assign(households=30_000))
    )
    odds = np.diff(np.log(small / usual))
    assert odds.max() < -0.3
    assert odds == pytest.approx([odds.mean()] * 3, abs=0.05)


def test_a_sample_smaller_than_the_zones_are_many_still_has_families():
    few, many = (set_up(zones=town(30), people=count).people for count in (600, 30_000))
    sizes = [people.groupby("household").size() for people in (few, many)]
    assert sizes[0].mean() == pytest.approx(sizes[1].mean(), rel=0.05)
    assert (sizes[0] == 1).mean() == pytest.approx((sizes[1] == 1).mean(), abs=0.07)


@pytest.mark.parametrize("people", [1, 2, 7])
def test_a_few_people_are_housed_too(people):
    table = set_up(zones=TOWN.assign(households=400, under_18=300), people=people).people
    assert (len(table), table["home_zone"].notna().all()) == (people, True)


@pytest.mark.parametrize(
    ("zones", "settings", "tiles"),
    [
        (TOWN, {}, "36 supplied polygons"),
        (as_points(TOWN), {}, "36 supplied points"),
        (town(km=3, jobs=TOWN["jobs"]), {}, "square tiles of 250 m"),
        (town(km=3, jobs=TOWN["jobs"]), {"tiling": "zones"}, "36 supplied polygons"),
        (TOWN, {"tiles": TOWN}, "36 supplied polygons"),
        (TOWN, {"tile_size": 200}, "square tiles of 200 m"),
        (as_points(TOWN), {"tile_size": 200}, "square tiles of 200 m"),
        (as_points(TOWN), {"tiling": "voronoi", "boundary": TOWN}, "36 Voronoi cells"),
        (TOWN, {"tiling": "hexagons"}, "hexagon"),
        (TOWN, {"commute_law": "radiation"}, "36 supplied polygons"),
    ],
)
def test_on_any_tiles_people_live_and_work_inside_their_zones(zones, settings, tiles):
    setup = set_up(zones=zones, people=6000, **settings)
    own, located = workers(setup), setup.zoning.census.zones.locate(setup.tiles.lat, setup.tiles.lng)
    assert tiles in setup.tiles.describe()
    assert misplaced(setup.people["home_zone"], zones["population"]) < 0.005
    assert misplaced(own["work_zone"], zones["jobs"]) < 0.01
    assert (
        located[own[["home", "work"]]] == own[["home_zone", "work_zone"]].apply(lambda z: z.cat.codes)
    ).all(axis=None)
    assert (own["home_zone"] == own["work_zone"]).mean() > 1 / 36
    assert own["home"].nunique() > 200 or len(setup.tiles) == 36


def test_within_a_wide_zone_nearer_tiles_draw_more():
    setup = set_up(zones=town(1, km=10), people=4000)
    own = workers(setup)
    by_chance = setup.tiles.distance_km(own["home"], own["work"][::-1]).mean()
    assert setup.tiles.distance_km(own["home"], own["work"]).mean() < 0.8 * by_chance


def test_zones_smaller_than_the_tiles_keep_their_totals():
    setup = set_up(zones=TOWN, people=6000, tile_size=2000)
    assert misplaced(setup.people["home_zone"], TOWN["population"]) < 0.005
    assert misplaced(workers(setup)["work_zone"], TOWN["jobs"]) < 0.01


def test_pupils_fill_the_school_places():
    places = np.where(np.arange(36) % 5, 0, skewed(36))
    people = set_up(zones=TOWN.assign(school_places=places, college_places=np.eye(36)[1]), people=8000).people
    students = people[people["role"] == "student"]
    assert misplaced(students.loc[students["age"] < 18, "work_zone"], places) < 0.02
    assert set(students.loc[students["age"] >= 18, "work_zone"]) == {"z1"}


def test_a_supplied_table_is_followed():
    ids = TOWN["zone"].to_numpy()
    table = pd.DataFrame(
        {"home": np.tile(ids, 2), "work": [*ids[::-1], *np.roll(ids, 1)], "n": np.repeat([3, 1], 36)}
    )
    flows = flows_of(
        set_up(zones=TOWN.drop(columns="jobs").assign(population=1000), commutes=table, people=20_000)
    )
    opposite, before = np.fliplr(np.eye(36, dtype=bool)), np.roll(np.eye(36, dtype=bool), -1, axis=1)
    assert flows[~(opposite | before)].sum() == 0
    assert flows[opposite].sum() / flows.sum() == pytest.approx(0.76, abs=0.02)


def test_workers_whom_the_table_leaves_out_take_the_other_jobs():
    zones = town(2, population=1000, jobs=500)
    flows = flows_of(
        set_up(zones=zones, commutes=pd.DataFrame({"home": ["z0"], "work": ["z3"]}), people=4000)
    )
    assert flows[0, :3].sum() == 0
    assert flows.sum(axis=0) / flows.sum() == pytest.approx([0.25] * 4, abs=0.05)


def test_totals_that_disagree_are_told_of():
    table = pd.DataFrame({"home": TOWN["zone"], "work": "z0"})
    with collect_notes() as notes:
        setup = set_up(zones=TOWN.assign(jobs=10), commutes=table, people=1000)
    assert set(workers(setup)["work_zone"]) == {"z0"}
    assert any("disagree on where 97% of the workers work" in text for text in notes)
    assert any("The zones have 360 jobs for about" in text for text in notes)


def test_the_laws_are_their_formulas():
    towns = line([0, 2, 6])
    km, people, jobs = (
        distances(towns["lat"].to_numpy(), towns["lng"].to_numpy()),
        np.ones(3) * 20,
        np.array([10.0, 20, 30]),
    )
    assert km[0] == pytest.approx([1, 2, 6])
    assert gravity(km, jobs, RING_KM**-2.0).toarray()[0] == pytest.approx([10, 20 / 4, 30 / 36])
    assert radiation(km, people, jobs).toarray()[0] == pytest.approx(
        [1 - 20 / 30, 20 / 30 - 20 / 50, 20 / 50 - 20 / 80]
    )
    shares = balanced(gravity(km, jobs, RING_KM**-2.0), people, jobs).toarray()
    assert people @ shares == pytest.approx(jobs, rel=0.01)
    # Balancing leaves the ratio that distance sets between any two origins and destinations.
    assert shares[0, 0] * shares[1, 1] / shares[0, 1] / shares[1, 0] == pytest.approx(16)


def test_radiation_keeps_workers_nearer_than_gravity():
    gravitating, radiating = (
        flows_of(set_up(zones=TOWN, people=6000, commute_law=law)) for law in ("gravity", "radiation")
    )
    assert np.trace(radiating) > 1.5 * np.trace(gravitating)


def test_too_many_zones_are_joined_into_districts(monkeypatch):
    zones, km = town(16, km=0.6, jobs=skewed(256)), []
    for most in (256, 255):
        monkeypatch.setattr(commuting, "MOST_ZONES", most)
        monkeypatch.setattr(commuting, "_DISTRICTS", 64)
        setup = set_up(zones=zones, people=30_000)
        own = workers(setup)
        assert misplaced(own["work_zone"], zones["jobs"]) < 0.015
        km.append(setup.tiles.distance_km(own["home"], own["work"]).mean())
    assert setup.commuting.flows(0, np.ones(256))[0][0].shares.shape == (64, 64)
    assert km[1] == pytest.approx(km[0], rel=0.1)


def test_the_users_own_households_and_homes_count():
    own = pd.DataFrame({"household": np.arange(3000) // 3, "age": np.tile([40, 38, 8], 1000)})
    people = set_up(zones=TOWN, people=3000, attributes=own).people
    assert people[["household", "age"]].equals(own)
    assert (people.groupby("household")["home_zone"].nunique() == 1).all()
    assert misplaced(people["home_zone"], TOWN["population"]) < 0.015
    people = set_up(zones=TOWN, people=500, homes=pd.DataFrame({"uid": ["7"], "tile": ["z35"]})).people
    assert people["home_zone"][7] == "z35"


def test_a_model_without_whole_days_has_the_homes_and_jobs_too():
    people = set_up(zones=TOWN, people=5000, model="ditras", scheduler="hours").people
    assert misplaced(people["home_zone"], TOWN["population"]) < 0.005
    assert misplaced(people["work_zone"], TOWN["jobs"]) < 0.01


def test_a_seed_decides_everything():
    one, same, other = (set_up(zones=TOWN, people=500, seed=seed).people for seed in (1, 1, 2))
    assert one.equals(same)
    assert (one["home"] != other["home"]).mean() > 0.8
