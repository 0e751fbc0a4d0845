"""What happens when an action has no candidate, or none within reach."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stsepr_mesa import Action, MobilityModel, Trip
from tests.helpers import (
    SIGNIFICANCE,
    Timetable,
    assert_follows,
    draw_waits,
    last_moves,
    line,
    moves,
    on_map,
    scattered,
    scripted,
    simulate,
)

IE, IR = Action.INDIVIDUAL_EXPLORATION, Action.INDIVIDUAL_RETURN
SE, SR = Action.SOCIAL_EXPLORATION, Action.SOCIAL_RETURN
THREE = line([0, 1, 2])
# Histories on three tiles, by what they leave open.
BOTH, ONLY_NEW, ONLY_OLD, NEITHER = [0, 1, 0], [0, 1], [0, 1, 2, 0, 1], [0, 1, 2]


@pytest.mark.parametrize(
    ("drawn", "fallback", "history", "taken", "tile"),
    [
        *((SR, fallback, BOTH, IR, 1) for fallback in ("same_kind", "return")),
        *((SR, fallback, ONLY_NEW, IE, 2) for fallback in ("same_kind", "return")),
        (SE, "same_kind", BOTH, IE, 2),
        (SE, "same_kind", ONLY_OLD, IR, 2),
        (SE, "return", BOTH, IR, 1),
        (SE, "return", ONLY_NEW, IE, 2),
        (IR, "same_kind", ONLY_NEW, IE, 2),
        (IE, "same_kind", ONLY_OLD, IR, 2),
        *(
            (drawn, way, NEITHER, Action.HOME, 0)
            for drawn in (SR, SE, IR, IE)
            for way in ("same_kind", "return")
        ),
    ],
)
def test_each_row_of_the_correction_table(drawn, fallback, history, taken, tile):
    # The friend never leaves the home that they share, and so has nothing to offer.
    model = scripted(THREE, {"me": [*history, drawn], "zoe": [0]}, copies=10, social_fallback=fallback)
    model.run_to_end()
    for person in model.people[:10]:
        entry = person.diary.iloc[-1]
        assert (entry["corrected_from"], entry["action"]) == (drawn.name.lower(), taken.name.lower())
        assert entry["tile"] == person.tile == tile


@pytest.mark.parametrize(
    ("drawn", "fallback", "weights", "unlike"),
    [
        (SR, "same_kind", {1: 2, 2: 1}, {1: 1, 2: 1}),
        (SE, "return", {1: 2, 2: 1}, {1: 1, 2: 1}),
        (SE, "same_kind", {3: 1 / 9, 4: 8 / 36}, {3: 1 / 3, 4: 8 / 6}),
    ],
)
def test_a_person_with_no_friend_draws_the_individual_action_by_its_own_law(drawn, fallback, weights, unlike):
    tiles = line([0, 1, 2, 3, 6], relevance=[1, 1, 1, 1, 8])
    last = last_moves(tiles, {"me": [0, 1, 2, 1, 0, drawn]}, social_fallback=fallback)
    assert_follows(last["tile"], weights, unlike=unlike)


def test_a_contact_with_no_candidate_is_not_replaced_by_another():
    scripts = {"me": [0, SE], "ann": [0], "bob": [1]}  # only ann is similar, and only bob knows a new place
    assert set(last_moves(THREE, scripts, copies=50)["action"]) == {"individual_exploration"}


def test_a_forced_trip_home_clears_the_run():
    table = moves(scripted(THREE, {"me": [0, 1, 2, IR, IR, IR, IR]}, copies=20))
    for _, person in table.groupby("uid"):
        assert person["action"].tolist()[3:] == ["home", "individual_return", "individual_return", "home"]
        assert set(person["tile"].iloc[4:6]) == {1, 2}


def test_a_forced_trip_home_and_a_home_entry_are_two_records():
    table = simulate(on_map(line([0]), "sts-epr", people=1, days=1), scheduler=Timetable(1, (2, Trip.HOME)))
    assert table["action"].tolist() == ["start", "home", "home"]


@pytest.mark.parametrize(
    ("model", "tiles", "script", "action"),
    [
        ("geosim", line([0]), [0, IE], "individual_return"),
        ("epr", line([0, 1]), [0, IR], "individual_exploration"),
        ("epr", line([0, 1]), [0, 1, IE], "individual_return"),
        ("epr", line([0]), [0, None], "stay"),
        ("d-epr", line([0, 1, 2], relevance=[1, 1, 0]), [0, 1, IE], "individual_return"),
        ("ditras", line([0, 1]), [0, 1, None], "home"),
    ],
)
def test_the_last_resorts_of_the_other_models(model, tiles, script, action):
    assert set(last_moves(tiles, {"me": script}, model, copies=20)["action"]) == {action}


def test_a_run_from_home_to_home_visits_different_tiles():
    day = [(24 * day + hour, Trip(int(hour < 18))) for day in range(10) for hour in (9, 12, 15, 18)]
    table = simulate(on_map(scattered(5), "sts-epr", people=100, days=10), scheduler=Timetable(*day))
    runs = table["tile"].to_numpy().reshape(100, -1)[:, 1:].reshape(-1, 4)
    assert all(len(set(run)) == 4 for run in runs)


FAR_APART = line([0, 1, 2, 5, 6], relevance=[1, 1, 8, 500, 500])


@pytest.mark.parametrize(
    ("scripts", "weights"),
    [
        ({"me": [0, 0, 0, 0, 0, 0, IE]}, {1: 1, 2: 2}),
        ({"me": [0, 1, 2, 2, 3, 0, IR]}, {1: 1, 2: 2}),
        ({"me": [0, 0, 0, 0, 0, 0, SE], "ann": [3, 1, 2, 2, 4, 4]}, {1: 1, 2: 2}),
        ({"me": [0, 1, 2, 3, 4, 0, SR], "ann": [3, 1, 2, 2, 4, 4]}, {1: 1, 2: 2}),
    ],
)
def test_every_action_keeps_within_speed_times_the_stay_now_ending(scripts, weights):
    last = last_moves(FAR_APART, scripts, hours=[10, 20, 30, 40, 50, 52], speed=1.5, copies=600)
    assert set(last["action"]) == {scripts["me"][-1].name.lower()}
    assert_follows(last["tile"], weights, unlike={1: 1, 2: 1})


def test_a_trip_home_is_exempt_from_the_speed():
    scenario = on_map(line([0, 50]), "sts-epr", people=20, days=3, speed=1)
    table = simulate(scenario, scheduler=Timetable(60, (61, Trip.HOME)))
    assert table["action"].tolist() == ["start", "individual_exploration", "home"] * 20


def test_a_social_return_out_of_reach_becomes_an_individual_return_at_once():
    last = last_moves(FAR_APART, {"me": [0, 1, 4, 0, SR], "ann": [4]}, speed=1.5, copies=50)
    assert set(zip(last["action"], last["tile"], last["hour"], strict=True)) == {("individual_return", 1, 4)}


def postponed_by_hand(count, n_max, tries=3):
    """When a person first moves, if the only new place takes a stay of 3 hours to reach."""
    rng = np.random.default_rng(1)
    stay = draw_waits(count, rng)
    for _ in range(n_max):
        waits = draw_waits((count, tries), rng)
        longer = waits > stay[:, None]
        later = np.where(longer.any(axis=1), waits[np.arange(count), longer.argmax(axis=1)], stay + 1 / 3)
        stay = np.where(stay >= 3, stay, later)
    return stay


@pytest.mark.slow
@pytest.mark.parametrize("n_max", [0, 1, 2])
def test_an_exploration_out_of_reach_waits_longer_and_at_last_returns(n_max):
    scenario = on_map(line([0, 3]), "geosim-d", people=20_000, days=3, speed=1, rho=1, alpha=0, n_max=n_max)
    first = simulate(scenario).groupby("uid").nth(1)
    assert ((first["action"] == "individual_exploration") == (first["hour"] >= 3))[first["hour"] != 3].all()
    assert stats.ks_2samp(first["hour"], postponed_by_hand(40_000, n_max)).pvalue > SIGNIFICANCE
    wrong = postponed_by_hand(40_000, n_max, tries=2) if n_max else postponed_by_hand(40_000, 1)
    assert stats.ks_2samp(first["hour"], wrong).pvalue < SIGNIFICANCE


def test_the_wait_after_a_postponed_move_is_a_whole_wait():
    scenario = on_map(line([0, 3, 900]), "geosim-d", people=5000, days=8, speed=1, rho=0.5, gamma=0, alpha=0)
    model = MobilityModel(scenario, engine="compiled")
    waits = moves(model).groupby("uid")["hour"].diff().dropna()
    assert model.datacollector.get_model_vars_dataframe()["postponements"].sum() > 5000
    assert waits.min() >= 1 - 1e-9


def test_a_postponed_social_exploration_comes_back_as_an_individual_one():
    scripts = {"me": [0, SE, *[None] * 11], "ann": [1]}
    model = scripted(line([0, 1.1]), scripts, hours=[1, 500], speed=1, n_max=10, copies=100)
    table = moves(model)
    first = table[table["uid"] != "ann"].groupby("uid").nth(1)
    assert set(first["action"]) == {"individual_exploration"}
    assert (first["hour"] >= 1.1).all()


def test_a_diary_entry_is_never_postponed_to_the_next():
    homes = pd.DataFrame({"uid": range(1000), "tile": "0"})
    scenario = on_map(line([0, 2]), "sts-epr", homes=homes, days=1, speed=1, alpha=0, rho=1)
    table = simulate(scenario, scheduler=Timetable(1, (3, Trip.HOME)))
    away, back = (table.groupby("uid").nth(entry) for entry in (1, 2))
    assert len(away) == len(back) == 1000
    assert (back["hour"] == 3).all()
    assert away["hour"].between(1, 3, inclusive="left").all()
    assert set(away["action"]) == {"individual_exploration", "home"}
    assert ((away["action"] == "individual_exploration") == (away["hour"] >= 2))[away["hour"] != 2].all()
