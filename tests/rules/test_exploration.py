"""Exploration takes short cuts through a tree of tiles. It must stay exact on any map."""

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Action, MobilityModel, Person
from tests.helpers import KM, Timetable, assert_follows, distances, line, on_map, points, scattered, simulate

DRAWS = 12_000


def explorations(tiles, history, model="d-epr", draws=DRAWS, **settings):
    """Where one person would explore, asked each minute after living through `history`."""
    found, path = [], iter(history[1:])

    class Asker(Person):
        def step(self):
            tile = next(path, None)
            if tile is None:
                found.append(self.select_location(Action.INDIVIDUAL_EXPLORATION))
            self.plan(Action.STAY, self.tile if tile is None else int(tile))

    minutes = np.arange(1, len(history) + draws)
    homes = pd.DataFrame({"uid": ["me"], "tile": [str(history[0])]})
    scenario = on_map(tiles, model, homes=homes, days=(minutes[-1] + 1) / 1440, **settings)
    MobilityModel(scenario, person=Asker, scheduler=Timetable(*(minutes + 1e-3) / 60)).run_to_end()
    return found


def awkward_maps():
    rng, town = np.random.default_rng(5), scattered(400)
    cluster = np.arange(300) % 3
    lat, lng = np.array([[45, 48.5, -34], [9, 2, 151]])[:, cluster] + rng.normal(0, 3 * KM, (2, 300))
    shared = town.iloc[rng.integers(0, 60, 300)]
    pacific = (180 + rng.normal(0, 5 * KM, 300) + 180) % 360 - 180
    heavy = rng.pareto(0.7, 400) * (rng.random(400) > 0.3)
    return {
        "hundreds of tiles": (town, [0, 7, 3]),
        "clusters far apart": (points(lat, lng, np.array([1, 3e4, 3e7])[cluster]), [0, 3]),
        "own cluster used up": (points(lat, lng, np.array([1, 1, 400])[cluster]), list(range(0, 300, 3))),
        "heavy tails and zeros": (town.assign(relevance=heavy), [*np.argsort(-heavy)[:5], np.argmin(heavy)]),
        "one visited giant": (town.assign(relevance=[1e12, *town["relevance"][1:]]), [0, 1]),
        "shared centres": (points(shared["lat"].to_numpy(), shared["lng"].to_numpy(), rng.random(300)), [0]),
        "nearly all visited": (town, list(range(388))),
        "across the 180th meridian": (points(-17 + rng.normal(0, 5 * KM, 300), pacific), [0, 1]),
        "round the pole": (points(90 - rng.random(300) * 0.1, rng.uniform(-180, 180, 300)), [0, 1]),
    }


MAPS = awkward_maps()


def gravity(tiles, history, exponent=2.0, by_relevance=1.0, reach=np.inf):
    km, relevance = distances(tiles)[history[-1]], tiles["relevance"].to_numpy()
    weights = (relevance > 0) * (km <= reach) * relevance**by_relevance / km**exponent
    weights[history] = 0
    return weights


@pytest.mark.slow
@pytest.mark.parametrize("name", MAPS)
def test_gravity_is_exact(name):
    tiles, history = MAPS[name]
    wrong = {"by_relevance": 0.2} if name == "shared centres" else {"exponent": 1.8}
    assert_follows(
        explorations(tiles, history), gravity(tiles, history), unlike=gravity(tiles, history, **wrong)
    )


@pytest.mark.slow
@pytest.mark.parametrize("exponent", [0, 1, 2.55, 4])
def test_any_exponent_is_exact(exponent):
    tiles, history = MAPS["heavy tails and zeros"]
    assert_follows(
        explorations(tiles, history, "epr", distance_exponent=exponent),
        gravity(tiles, history, exponent, by_relevance=0),
        unlike=gravity(tiles, history, 1.1 * exponent + 0.3, by_relevance=0),
    )


@pytest.mark.parametrize("km", [1.5, 4])
def test_gravity_within_reach_is_exact(km):
    tiles, history = MAPS["hundreds of tiles"]
    assert_follows(
        explorations(tiles, history, speed=60 * km),
        gravity(tiles, history, reach=km),
        unlike=gravity(tiles, history, reach=1.2 * km),
    )


def test_a_shared_centre_counts_as_a_metre_away():
    assert_follows(explorations(line([0, 0, 0.002]), [0], draws=2000), {1: 4, 2: 1}, unlike={1: 6, 2: 1})


def test_with_only_worthless_tiles_left_there_is_no_candidate():
    tiles = scattered(300).assign(relevance=[1] * 3 + [0] * 297)
    assert set(explorations(tiles, [0, 1, 2], draws=20)) == {None}


def by_rank(tiles, history, exponent):
    """Tiles at the same distance share their ranks equally."""
    new = gravity(tiles, history) > 0
    km = pd.Series(distances(tiles)[history[-1]].round(7))[new].sort_values()
    return (km.rank(method="first") ** -exponent).groupby(km).transform("mean").to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("name", MAPS)
def test_timegeo_draws_the_kth_nearest_new_place(name):
    tiles, history = MAPS[name]
    found = explorations(tiles, history, "timegeo", draws=6000)
    assert_follows(found, by_rank(tiles, history, 0.86), unlike=by_rank(tiles, history, 1.05))


@pytest.mark.parametrize(
    ("model", "by_relevance"),
    [(name, True) for name in ("sts-epr", "geosim-d", "geosim-gravity", "d-epr")]
    + [(name, False) for name in ("geosim", "ditras")],
)
def test_starts_go_by_relevance_or_are_uniform(model, by_relevance):
    weights = [1, 2, 3, 4]
    table = simulate(on_map(line(range(4), weights), model, people=3000, days=1), scheduler=Timetable())
    right, wrong = (weights, [1] * 4) if by_relevance else ([1] * 4, weights)
    assert_follows(table["tile"], right, unlike=wrong)
