"""Exploration, return and social choice under the fitted laws, against their formulas."""

import json

import numpy as np
import pytest

from stsepr_mesa import Action
from stsepr_mesa.people.workplace import Workplace
from stsepr_mesa.scenario import BUNDLED
from tests.helpers import assert_follows, distances, last_moves, scattered
from tests.plus.towns import PLUS
from tests.rules.test_exploration import MAPS, explorations

RINGS = np.arange(24)
# Each class of wait has its own slope, so that using the wrong one shows.
NEAR = np.exp(-np.outer([0.9, 0.7, 0.5, 0.3, 0.1], RINGS) / 2)
BACK = np.exp(-np.outer([1.0, 0.8, 0.6, 0.4, 0.0], RINGS) / 2)
RANGES = {"wide": np.exp(-0.2 * RINGS), "narrow": np.exp(-0.9 * RINGS)}
BY_OFFSET = 0.6 ** np.arange(7)  # within 20, 45, 90, 150, 240 and 420 minutes of the usual time, and beyond
TIMELY = np.append(1, np.repeat(BY_OFFSET, 8))
TOWN = scattered(40)


@pytest.fixture(scope="module")
def lenders(tmp_path_factory):
    """Profiles to borrow these laws from, by the one range that all their people have."""
    folder, stored = (
        tmp_path_factory.mktemp("laws"),
        json.loads((BUNDLED / "london.profile.json").read_text()),
    )
    for routine in ("timely", "returning", "from_work", "company", "temperament", "mean_rho"):
        del stored["fits"]["habits"][routine]
    for name, law in RANGES.items():
        laws = {"near": NEAR, "back": BACK, "ranges": law[None], "range_shares": np.ones((6, 4, 1))}
        stored["fits"]["habits"] |= {key: values.tolist() for key, values in laws.items()}
        (folder / name).write_text(json.dumps(stored))
    stored["fits"]["habits"] |= {"ranges": [RANGES["wide"].tolist()], "from_work": [0, 0.7, 0, 0, 0]}
    (folder / "working").write_text(json.dumps(stored))
    stored["fits"]["habits"] |= {"timely": TIMELY.tolist(), "returning": [[3.0] * 10] * 5}
    (folder / "timely").write_text(json.dumps(stored))
    return {name: folder / name for name in (*RANGES, "timely", "working")}


def rings(tiles, origin):
    """Ring 0 ends at 150 m, and each further one √2 times farther out."""
    return np.digitize(distances(tiles)[origin], 0.15 * 2 ** (RINGS[:-1] / 2))


def pull_of_new(tiles, history, wait, span):
    pull = NEAR[wait][rings(tiles, history[-1])] * RANGES[span][rings(tiles, history[0])]
    pull[history] = 0
    return pull


@pytest.mark.slow
@pytest.mark.parametrize("span", RANGES)
@pytest.mark.parametrize(
    "name", ["hundreds of tiles", "across the 180th meridian", "heavy tails and zeros", "nearly all visited"]
)
def test_exploration_goes_by_relevance_and_distance_from_here_and_from_home(lenders, name, span):
    tiles, history = MAPS[name]
    found = explorations(tiles, history, PLUS, timing_from=lenders[span])
    pulls = {each: tiles["relevance"].to_numpy() * pull_of_new(tiles, history, 0, each) for each in RANGES}
    assert_follows(found, pulls.pop(span), unlike=pulls.popitem()[1])


def choices(lenders, scripts, hours, **settings):
    """Where "me" goes at the last entry, which comes so many hours after the one before."""
    times = np.arange(1.0, len(scripts["me"]))
    times[-1] += hours - 1
    moves = last_moves(TOWN, scripts, PLUS, hours=list(times), timing_from=lenders["wide"], **settings)
    assert set(moves["action"]) == {scripts["me"][-1].name.lower()}
    return moves["tile"]


def visits(tiles):
    return np.bincount(tiles, minlength=len(TOWN)).astype(float)


@pytest.mark.slow
@pytest.mark.parametrize(("hours", "wait"), [(0.5, 1), (1, 2), (15, 3), (16, 4)])
def test_a_longer_wait_loosens_exploration(lenders, hours, wait):
    found = choices(lenders, {"me": [0, 1, Action.INDIVIDUAL_EXPLORATION]}, hours, copies=5000)
    right, wrong = (
        TOWN["relevance"].to_numpy() * pull_of_new(TOWN, [0, 1], w, "wide") for w in (wait, wait - 1)
    )
    assert_follows(found, right, unlike=wrong)


@pytest.mark.parametrize("by_distance", [True, False])
def test_a_return_goes_by_visits_to_the_power_of_loyalty_and_by_distance(lenders, by_distance):
    path = [0, 2, 3, 2, 4, 2, 3, 5, 6, 1]
    scripts = {"me": [*path, Action.INDIVIDUAL_RETURN]}
    found = choices(lenders, scripts, 0.1, loyalty=1.5, distance_in_returns=by_distance)
    known, back = visits(path[1:-1]), BACK[0][rings(TOWN, 1)]
    assert_follows(found, known**1.5 * back**by_distance, unlike=known**1.5 * back ** (not by_distance))
    assert_follows(found, known**1.5 * back**by_distance, unlike=known * back**by_distance)


FRIEND = [7, 2, 3, 2, 8, 9, 8, 4, 10]
MINE = [0, 2, 3, 4, 5, 4, 5, 4, 1]


def test_a_social_exploration_goes_by_the_friends_visits_and_both_distances(lenders):
    found = choices(lenders, {"me": [*MINE, Action.SOCIAL_EXPLORATION], "friend": FRIEND}, 2)
    pull = pull_of_new(TOWN, MINE, 2, "wide")
    assert_follows(found, visits(FRIEND) * pull, unlike=visits(FRIEND) * (pull > 0))


def test_a_social_return_goes_by_the_friends_visits_and_distance(lenders):
    found = choices(lenders, {"me": [*MINE, Action.SOCIAL_RETURN], "friend": FRIEND}, 2)
    shared = visits(FRIEND) * (visits(MINE[1:-1]) > 0)
    assert_follows(found, shared * BACK[2][rings(TOWN, 1)], unlike=shared)


def test_a_return_goes_by_how_near_each_places_usual_time_is(lenders):
    """Tile 2's usual time is the mean of 01:00 and 04:00. The return comes at 02:45 on the next day."""
    scripts, hours = {"me": [0, 2, 3, 2, 4, 5, 1, Action.INDIVIDUAL_RETURN]}, [1, 2, 4, 6, 13, 20, 26.75]
    settings = {"timing_from": lenders["timely"], "loyalty": 1, "distance_in_returns": False}
    known = visits([2, 3, 2, 4, 5])
    pull = known.copy()
    pull[[2, 3, 4, 5]] *= BY_OFFSET[[0, 2, 4, 6]]
    assert_follows(last_moves(TOWN, scripts, PLUS, hours=hours, **settings)["tile"], pull, unlike=known)
    found = last_moves(TOWN, scripts, PLUS, hours=hours, usual_times=False, **settings)
    assert_follows(found["tile"], known, unlike=pull)


def last_choices(lenders, hours, **settings):
    """The moves of people who know tiles 2 to 5, are on tile 1, and follow the rules."""
    scripts = {"me": [0, 2, 3, 2, 4, 5, 1, None], "friend": FRIEND}
    settings |= {"timing_from": lenders["wide"], "varied_exploration": False, "loyalty": 1, "copies": 4000}
    return last_moves(TOWN, scripts, PLUS, hours=[*range(1, 7), 6 + hours], rho=0.5, gamma=0, **settings)


@pytest.mark.parametrize(("hours", "wait"), [(0.1, 0), (5, 3)])
def test_the_odds_of_a_return_go_by_how_near_the_known_places_are(lenders, hours, wait):
    to_next_tile = np.median([np.sort(rings(TOWN, tile))[1] for tile in range(len(TOWN))])
    odds = BACK[wait][rings(TOWN, 1)[[2, 3, 2, 4, 5]]].mean() / BACK[wait][int(to_next_tile)]
    returned = last_choices(lenders, hours, alpha=0)["action"] == "individual_return"
    assert_follows(1 * returned, [1, odds], unlike=[1, 1])


@pytest.mark.parametrize(("hours", "limits", "share"), [(0.9, True, 0), (1, True, 0.5), (0.9, False, 0.5)])
def test_nobody_follows_a_friend_within_an_hour_of_their_last_move(lenders, hours, limits, share):
    actions = last_choices(lenders, hours, alpha=0.5, wait_limits_distance=limits)["action"]
    assert actions.str.startswith("social").mean() == pytest.approx(share, rel=0.08)


@pytest.mark.parametrize(("hour", "chance"), [(12, 0.7), (20, 0)])
def test_in_the_working_day_a_workers_exploration_may_start_from_work(lenders, monkeypatch, hour, chance):
    monkeypatch.setattr(Workplace, "draw", lambda self, run, people: np.full(len(people), 7, np.int32))
    scripts, settings = {"me": [0, 1, Action.INDIVIDUAL_EXPLORATION]}, {"timing_from": lenders["working"]}
    found = last_moves(TOWN, scripts, PLUS, hours=[hour - 0.5, hour], copies=4000, **settings)["tile"]
    pulls = (
        TOWN["relevance"].to_numpy() * pull_of_new(TOWN, path, 1, "wide") for path in ([0, 7, 1], [0, 1, 7])
    )
    from_here, from_work = (pull / pull.sum() for pull in pulls)
    right, wrong = (from_here + share * (from_work - from_here) for share in (chance, 0.7 - chance))
    assert_follows(found, right, unlike=wrong)
