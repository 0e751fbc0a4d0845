"""Twins start where real people did and choose only where each hop goes."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Action, Person
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.space.places import Places
from stsepr_mesa.verify.twins import Twins
from tests.helpers import assert_follows, line, numbered_records

HOP = -1
CROWD = [f"p{number:04}" for number in range(3000)]


def twins(km, history, friends=None):
    tiles = line(km)
    places = Places(gpd.GeoSeries.from_xy(tiles["lng"], tiles["lat"], crs="EPSG:4326"))
    return Twins(numbered_records(history), places, friends)


def follow(pair, model, path, people=CROWD, hours=None, seed=0, **parameters):
    """A row of tiles for each twin, who all have the itinerary `path` in the second week."""
    hours = hours or range(10, 10 + len(path))
    rows = [(uid, 7 * 24 + hour, tile) for uid in people for hour, tile in zip(hours, path, strict=True)]
    return pair.follow(numbered_records(rows), model, seed, **parameters).reshape(len(people), -1)


def trips(*counted):
    """History from (uid, origin, destination, times), with each trip on a day of its own."""
    each = [(uid, a, b) for uid, a, b, times in counted for _ in range(times)]
    return [
        (uid, 24 * (day - 400) + hour, tile)
        for day, (uid, *ends) in enumerate(each)
        for hour, tile in enumerate(ends)
    ]


@pytest.fixture(scope="module")
def town():
    rng = np.random.default_rng(0)
    history = [(uid, hour, rng.integers(12)) for uid in CROWD[:40] for hour in range(0, 150, 5)]
    return twins(range(12), history, pd.DataFrame({"source": CROWD[:39], "target": CROWD[1:40]}))


@pytest.mark.slow
@pytest.mark.parametrize("model", CATALOGUE)
def test_every_model_starts_each_day_as_told_and_changes_place_on_each_hop(town, model):
    path, hours = [3, HOP, HOP, HOP, 8, HOP, 5], [8, 9, 9.5, 20, 31, 40, 80]
    tiles = follow(town, model, path, CROWD[:60], hours)
    assert ((tiles >= 0) & (tiles < 12)).all()
    assert (tiles[:, [1, 2, 3, 5]] != tiles[:, [0, 1, 2, 4]]).all()
    assert (tiles[:, 0] == 3).all()
    if not model.startswith("where"):
        assert (tiles[:, [4, 6]] == [8, 5]).all()
    assert np.array_equal(tiles, follow(town, model, path, CROWD[:60], hours))
    assert not np.array_equal(tiles, follow(town, model, path, CROWD[:60], hours, seed=1))


@pytest.mark.parametrize("model", ["rwp", "levy", "epr", "sts-epr", "timegeo"])
def test_a_hop_in_the_same_second_as_the_record_before_is_still_a_hop(town, model):
    tiles = follow(town, model, [3, HOP, HOP], CROWD[:60], hours=[8, 8, 8])
    assert (np.diff(tiles) != 0).all()


def test_a_hop_leaves_from_the_twins_own_last_place():
    tiles = follow(twins([0, 1, 3], trips(("a", 0, 1, 1))), "levy", [0, HOP, HOP], distance_exponent=1)
    weights = {(1, 0): 3 / 4 * 2 / 3, (1, 2): 3 / 4 * 1 / 3, (2, 0): 1 / 4 * 2 / 5, (2, 1): 1 / 4 * 3 / 5}
    assert_follows(map(tuple, tiles[:, 1:]), weights, unlike=weights | {(2, 0): 3 / 20, (2, 1): 1 / 10})


def test_a_users_person_chooses_the_hops_but_not_the_starts(town):
    class Eastward(Person):
        def step(self):
            self.plan(Action.HOP, self.tile + 1)

    tiles = follow(town, "rwp", [3, HOP, HOP, 8, HOP], CROWD[:2], [8, 9, 10, 32, 33], person=Eastward)
    assert tiles.tolist() == [[3, 4, 5, 8, 9]] * 2


def test_the_universal_model_ranks_history_by_visits_or_by_first_visit():
    path = [0, 1, 1, 2, 2, 2, 3, 3, 3, 3]  # so the masses are as 1 : 2 : 3 : 4, and tile 4 has none
    pair = twins([0, 1, 3, 7, 30], [(uid, hour, tile) for uid in CROWD for hour, tile in enumerate(path)])
    base = np.array([0, 2 / 3, 3 / 6, 4 / 10, 0])
    by_visits, by_order = base * (1 + 6 / np.array([4, 3, 2, 1, 5])), base * (1 + 6 / np.arange(1, 6))
    assert_follows(follow(pair, "universal", [0, HOP], memory_strength=6)[:, 1], by_visits, unlike=by_order)
    ordered = follow(pair, "universal", [0, HOP], memory_strength=6, first_visit=True)
    assert_follows(ordered[:, 1], by_order, unlike=by_visits)


def test_buscope_follows_a_habit_and_otherwise_the_crowd():
    pair = twins(
        range(5),
        trips(("ann", 0, 1, 2), ("ann", 0, 2, 1), ("bob", 0, 2, 5), ("bob", 3, 4, 12), ("bob", 0, 0, 9)),
    )
    assert {follow(pair, "buscope", [0, HOP], ["ann"], seed=seed)[0, 1] for seed in range(10)} == {1}
    assert_follows(follow(pair, "buscope", [0, HOP])[:, 1], {1: 2, 2: 6}, unlike={1: 1, 2: 2})
    # Nobody ever left tile 1, so its hops go by arrivals.
    assert_follows(follow(pair, "buscope", [1, HOP])[:, 1], {2: 6, 4: 12}, unlike={2: 1, 4: 1})


def test_buscope_with_no_trips_at_all_draws_uniformly():
    tiles = follow(twins(range(3), trips(("ann", 0, 0, 3))), "buscope", [0, HOP])
    assert_follows(tiles[:, 1], [0, 1, 1], unlike=[0, 5, 4])


@pytest.mark.parametrize(("crowd", "expected"), [([("bob", 0, 2, 1)], 2), ([("bob", 0, 3, 9)], 1)])
def test_buscope_breaks_a_tie_by_the_crowds_flow_and_then_by_id(crowd, expected):
    pair = twins(range(4), trips(("ann", 0, 2, 2), ("ann", 0, 1, 2), *crowd))
    assert follow(pair, "buscope", [0, HOP], ["ann"])[0, 1] == expected


@pytest.mark.parametrize(
    ("name", "just_met", "missed"),
    [("min_trips", 7, 8), ("min_support", 0.28, 0.29), ("min_confidence", 0.57, 0.58)],
)
def test_buscope_keeps_a_habit_only_at_or_above_each_threshold(name, just_met, missed):
    # 7 of ann's 25 trips leave tile 0, and 4 of those go to tile 1. The crowd goes to tile 3.
    pair = twins(range(4), trips(("ann", 0, 1, 4), ("ann", 0, 2, 3), ("ann", 2, 1, 18), ("bob", 0, 3, 300)))

    def destinations(value):
        return {
            follow(pair, "buscope", [0, HOP], ["ann"], seed=seed, **{name: value})[0, 1] for seed in range(4)
        }

    assert destinations(just_met) == {1}
    assert 3 in destinations(missed)


@pytest.fixture(scope="module")
def village():
    """Everyone lives on tile 0 and works on tile 4. On one noon in four they are on tile 6."""
    days = [[(2, 0), (12, 6 if day == 3 else 4), (22, 0)] for day in range(4)]
    history = [
        (uid, 24 * day + hour, tile) for uid in CROWD[:12] for day in range(4) for hour, tile in days[day]
    ]
    return twins(range(8), history)


def test_where_alternates_and_starts_each_day_at_the_nearer_place(village):
    tiles = follow(village, "where", [0, HOP, HOP, HOP, 5, HOP, 1], CROWD[:20], [8, 9, 10, 11, 32, 33, 56])
    assert tiles.tolist() == [[0, 4, 0, 4, 4, 0, 0]] * 20


def test_where3_hops_to_the_other_place_that_is_busier_at_that_hour(village):
    assert_follows(
        follow(village, "where3", [0, HOP], hours=[8, 12.5])[:, 1], {4: 3, 6: 1}, unlike={4: 2, 6: 1}
    )
    assert_follows(
        follow(village, "where3", [0, HOP], hours=[8, 15])[:, 1], {4: 1, 6: 1}, unlike={4: 3, 6: 2}
    )
