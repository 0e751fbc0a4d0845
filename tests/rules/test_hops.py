"""The models that only choose the next place, against answers worked out by hand."""

from datetime import datetime

import numpy as np
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario, fit
from stsepr_mesa.core.messages import collect_notes
from tests.helpers import assert_follows, last_moves, line, on_map, records_on, simulate, wanderers

LINE = line([0, 1, 2, 4], relevance=[1, 9, 3, 5])


def test_random_waypoint_goes_to_any_other_place_with_no_memory():
    last = last_moves(LINE, {"me": [0, 3, 3, 1, None]}, "rwp")
    assert_follows(last["tile"], [1, 0, 1, 1], unlike=[1, 0, 1, 1.4])


@pytest.mark.parametrize(
    ("settings", "weights", "unlike"),
    [
        ({"distance_exponent": 0}, [0, 1, 1, 1], [0, 4, 2, 1]),
        ({"distance_exponent": 1}, [0, 4, 2, 1], [0, 16, 4, 1]),
        ({"distance_exponent": 2}, [0, 16, 4, 1], [0, 64, 8, 1]),
        ({}, [0, 64, 8, 1], [0, 256, 16, 1]),
        ({"distance_exponent": 4}, [0, 256, 16, 1], [0, 64, 8, 1]),
    ],
)
def test_a_levy_walk_goes_by_distance_alone(settings, weights, unlike):
    last = last_moves(LINE, {"me": [1, 0, None]}, "levy", copies=2000, **settings)
    assert_follows(last["tile"], weights, unlike=unlike)


@pytest.mark.parametrize("model", ["rwp", "levy", "universal"])
def test_with_one_place_a_walker_stays(model):
    table = simulate(on_map(line([0]), model, people=3, days=1))
    assert set(table["action"]) == {"start", "stay"}


MASSES = line([0, 1, 3, 7], relevance=[1, 2, 3, 4])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tiles", "path", "strength", "weights", "unlike"),
    [
        # The circles around 1, 3 and 7 km that reach back to 0 hold masses of 3, 6 and 10.
        (MASSES, [0], 35, [0, 2 / 3, 3 / 6, 4 / 10], [0, 2 / 2, 3 / 5, 4 / 9]),
        # From 1 km they hold 3, 5 and 9. The start has rank 1, and the tile at 3 km rank 2 for ever.
        (MASSES, [0, 2, 2, 1], 2, [1 / 3 * 3, 0, 3 / 5 * 2, 4 / 9], [1 / 3 * 2, 0, 3 / 5 * 3, 4 / 9]),
        (MASSES, [0, 2, 2, 1], 0, [1 / 3, 0, 3 / 5, 4 / 9], [1, 0, 6 / 5, 4 / 9]),
        # The circle around the middle tile passes through both of its neighbours.
        (line([0, 1, 2, 9], [1, 2, 3, 0]), [0], 35, [0, 2 / 6, 3 / 6, 0], [0, 2 / 3, 3 / 6, 0]),
        (line([0, 1, 2], [1, 0, 0]), [0], 35, [0, 1, 1], [0, 3, 2]),
    ],
)
def test_the_universal_model_weighs_opportunities_and_memory(tiles, path, strength, weights, unlike):
    last = last_moves(tiles, {"me": [*path, None]}, "universal", memory_strength=strength, copies=4000)
    assert_follows(last["tile"], weights, unlike=unlike)


# The median distance to the nearest tile, and so the half-width of a ring, is 1 km.
VALLEY = line([0, 1, 2, 3, 10, 10.4, 20, 30, 31, 32]).drop(columns="relevance")


def valley(groups, **settings):
    """WHERE, fitted to groups of (people, home, work) who are seen at 02:30, 11:30 and 22:30."""
    rows = [
        (f"{home}-{work}-{person}", 24 * day + hour, tile)
        for people, home, work in groups
        for person in range(people)
        for day in range(5)
        for hour, tile in ((2.5, home), (11.5, work), (22.5, home))
    ]
    return Scenario(records=records_on(VALLEY, rows), tiles=VALLEY, model="where", **settings)


def homes_and_workplaces(table):
    at_noon = table[table["datetime"].dt.hour == 11].groupby("uid")["tile"].first()
    return zip(table.groupby("uid")["tile"].first()[at_noon.index], at_noon, strict=True)


def test_where_draws_a_home_and_then_work_on_the_ring_of_that_homes_commute():
    table = simulate(valley([(30, 0, 4), (10, 7, 5), (10, 1, 6)], people=3000))
    # The rings of 10 km around tile 0 and 20 km around tile 7 hold tiles 4 and 5, with 30 and 10 jobs.
    weights = {(0, 4): 30 * 0.75, (0, 5): 30 * 0.25, (7, 4): 10 * 0.75, (7, 5): 10 * 0.25, (1, 6): 10}
    assert_follows(homes_and_workplaces(table), weights, unlike=weights | {(0, 4): 15, (0, 5): 15})


def test_where_pools_the_commutes_of_a_thinly_peopled_area_and_takes_the_best_fit():
    table = simulate(valley([(27, 0, 4), (9, 3, 6)], people=3000))
    # From tile 3, the pooled 10 km fits no job; tile 4, at 7 km, is the nearest miss.
    weights = {(0, 4): 27, (3, 4): 9 * 27 / 36, (3, 6): 9 * 9 / 36}
    assert_follows(homes_and_workplaces(table), weights, unlike={(0, 4): 27, (3, 4): 4.5, (3, 6): 4.5})


@pytest.mark.parametrize(
    "start", [datetime(2024, 1, 1, 6, 30), datetime(2024, 3, 29), datetime(2024, 10, 25)]
)
def test_where_puts_each_record_at_the_place_that_is_busy_at_that_local_hour(start):
    table = simulate(valley([(10, 0, 4)], people=200, start=start, days=6, timezone="Europe/London"))
    table = table[table["action"] != "start"]
    assert set(zip(table["datetime"].dt.hour, table["tile"], strict=True)) == {(2, 0), (11, 4), (22, 0)}
    assert len(table) / 200 / 6 == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize(("model", "places"), [("where", 2), ("where3", 3)])
def test_where_keeps_everyone_to_their_own_few_places(model, places):
    table = simulate(Scenario(records=wanderers(), model=model, days=60))
    assert table.groupby("uid")["tile"].nunique().max() == places


@pytest.mark.parametrize("model", ["universal", "buscope"])
def test_replayed_history_is_marked_as_not_anonymous(model):
    scenario = Scenario(records=wanderers(), model=model, days=1)
    with collect_notes() as notes:
        table = MobilityModel(scenario, engine="compiled").run()
    assert "not anonymous" in table.attrs["warning"]
    assert any("not anonymous" in text for text in notes)


@pytest.mark.parametrize("model", ["universal", "buscope"])
def test_generated_people_inherit_no_history_from_a_real_id_that_is_a_number(model):
    named = wanderers()
    numbered = named.assign(uid=named["uid"].str.removeprefix("p"))
    tables = [simulate(Scenario(records=real, model=model, people=30, days=2)) for real in (named, numbered)]
    assert np.array_equal(tables[0]["tile"], tables[1]["tile"])
    assert "warning" not in tables[1].attrs


def test_buscope_cannot_run_from_a_profile(tmp_path):
    fit(Scenario(records=wanderers(), model="buscope")).save(tmp_path / "profile.json")
    with pytest.raises(InputError, match="Give records"):
        MobilityModel(Scenario(profile=tmp_path / "profile.json", model="buscope"))
    assert not MobilityModel(Scenario(profile=tmp_path / "profile.json", model="universal")).replays_history
