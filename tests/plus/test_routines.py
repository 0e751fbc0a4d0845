"""Usual times, own hours, workplaces, places' hours and company, where the right answer is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.schedulers.commuting import regular_workplaces
from stsepr_mesa.schedulers.usual_times import classes, timeliness_of
from stsepr_mesa.space.smoothing import local_means
from tests.helpers import EXACT, records_on, scattered
from tests.plus.towns import HOUR, km_apart, records_of, run, weekday_commuters


def test_the_usual_time_is_a_mean_around_the_clock():
    """23:00 and 01:00 average to midnight, and not to noon. The fifth visit is on a Saturday."""
    times = (np.array([23, 24 + 1, 3 * 24, 3 * 24 + 12, 5 * 24 + 21]) * 3600).astype(np.int64)
    place = np.zeros(len(times), np.int64)
    hour, day = classes(timeliness_of(times, place, place))
    assert hour.tolist() == [0, 4, 1, 7, 1]
    assert day.tolist() == [0, 1, 1, 1, 5]
    assert np.array_equal(timeliness_of(times + 7 * DAY, place, place), timeliness_of(times, place, place))


@pytest.fixture(scope="module")
def quarters():
    """Everyone goes out three times a week: by day in the town's west, and in the evening in its east."""
    tiles, rng, rows = scattered(60).sort_values("lng", ignore_index=True), np.random.default_rng(0), []
    for person in range(150):
        for day in np.sort(rng.choice(42, 18, replace=False)):
            evening = rng.random() < 0.5
            rows.append(
                (
                    f"p{person}",
                    24 * day + 12 + 7 * evening + 2 * rng.random(),
                    rng.integers(30) + 30 * evening,
                )
            )
    scenario = Scenario(records=records_on(tiles, rows), whole_days=False, people=600, **EXACT)
    return scenario, load_inputs(scenario), tiles["lng"].median()


@pytest.mark.slow
def test_explorers_go_to_each_quarter_in_its_hours(quarters):
    scenario, inputs, middle = quarters

    def in_their_hours(**changes):
        table = run(scenario, inputs, **changes)
        table = table[table["action"].str.endswith("exploration")]
        return ((table["lng"] > middle) == (table["datetime"].dt.hour >= 17)).mean()

    assert in_their_hours() > 0.85
    assert in_their_hours(place_hours=False) < 0.6


@pytest.mark.slow
def test_a_lone_place_out_of_town_has_its_own_days():
    """Everyone goes once to a stadium among quiet suburbs, at a weekend."""
    town, suburbs, rng, rows = scattered(150), scattered(40, 1), np.random.default_rng(0), []
    tiles = pd.concat([town, suburbs.assign(lat=suburbs["lat"] + 0.15)], ignore_index=True)
    stadium = len(tiles) - 1
    for person in range(300):
        rows += [(f"p{person}", 24 * day + 23, person % 150) for day in range(0, 28, 9)]
        rows += [(f"p{person}", 24 * day + 15, rng.integers(150)) for day in rng.choice(28, 4, replace=False)]
        rows += [(f"p{person}", 24 * rng.integers(28) + 12, rng.integers(150, stadium))] * (person % 4 == 0)
        rows.append((f"p{person}", 24 * (7 * rng.integers(4) + 5 + person % 2) + 13, stadium))
    scenario = Scenario(
        records=records_on(tiles, rows), whole_days=False, people=1200, outages="none", **EXACT
    )
    table = run(scenario)
    table = table[table["action"].str.endswith("exploration")]
    there = km_apart(table, tiles.iloc[[stadium]]) < 0.3
    assert there.sum() > 100
    assert (table["datetime"][there].dt.day_of_week >= 5).mean() > 0.9


def test_a_tile_has_the_mean_of_those_around_it_until_its_own_visitors_outweigh_that():
    nearest = np.array([[0, 1], [1, 0]])
    counts, totals = np.array([10.0, 0]), np.array([[10.0], [0]])
    # Both go by the pair, where a neighbour counts half: 10/20 and 5/15. Then each goes by itself.
    assert local_means(counts, totals, nearest, prior=10).ravel() == pytest.approx([0.75, 1 / 3])
    many = local_means(np.array([1e6, 1e6]), np.array([[1e6], [-1e6]]), nearest, prior=10)
    assert many.ravel() == pytest.approx([1, -1], abs=1e-4)


@pytest.mark.slow
def test_strangers_keep_no_company_and_have_no_workplace(quarters):
    fits = quarters[1].profile.fits
    assert fits["habits"].company == 0
    assert not fits["bursty"].commuters.any()


@pytest.mark.slow
def test_commuters_records_lie_at_the_workplace_of_their_whole_day():
    model = MobilityModel(Scenario(records=weekday_commuters(), days=7, **EXACT), engine="compiled")
    table, people = model.run(), model.population().set_index("uid")
    assert set(people["role"]) == {"worker"}
    office = table[table["datetime"].dt.hour.between(10, 16) & (table["datetime"].dt.day_of_week < 5)]
    assert (office["tile"].astype(str) == office["uid"].astype(str).map(people["work"]).astype(str)).all()
    real = weekday_commuters().groupby("uid").nth([0, 12])
    commutes = km_apart(*(table.groupby("uid").nth(row) for row in (0, 12)))
    assert np.median(commutes) == pytest.approx(np.median(km_apart(real[::2], real[1::2])), rel=0.3)


def seen_to_commute(records):
    records = records.assign(tile=records.groupby(["lat", "lng"]).ngroup())
    stays = replace(Stays.of_records(records), tiles=records.groupby("tile")[["lat", "lng"]].first())
    return (regular_workplaces(stays) >= 0).mean()


@pytest.mark.slow
def test_more_people_get_a_workplace_than_are_seen_at_one():
    """All have one, but leave a record there on only a fifth of the weekdays."""
    tiles, rng, rows = scattered(60), np.random.default_rng(0), []
    for person in range(200):
        home, work = rng.choice(60, 2, replace=False)
        for day in range(28):
            noon, evening = rng.random() < 0.2 * (day % 7 < 5), rng.random() < 0.5
            visits = [(10, work)] * noon + [(19, rng.integers(60))] * evening + [(22, home)]
            rows += [(f"p{person}", 24 * day + hour + rng.random(), tile) for hour, tile in visits]
    scenario = Scenario(records=records_on(tiles, rows), whole_days=False, people=1500, **EXACT)
    inputs, real = load_inputs(scenario), seen_to_commute(records_on(tiles, rows))
    timing = inputs.profile.fits["bursty"]
    assert 0.2 < real < 0.5
    assert timing.levels @ timing.commuters > 1.4 * real
    assert seen_to_commute(records_of(run(scenario, inputs))) == pytest.approx(real, abs=0.06)


@pytest.mark.slow
def test_some_people_are_at_home_by_day_and_others_never():
    """All are at home as often by night. By chance alone, few would have so small or large a share by day."""
    tiles, rng, rows = scattered(60), np.random.default_rng(0), []
    for person in range(200):
        for hour in np.flatnonzero(rng.random(24 * 21) < 0.2):
            at_home = rng.random() < (0.05 + 0.8 * (person % 2) if 9 <= hour % 24 < 17 else 0.6)
            rows.append((f"p{person}", hour + rng.random(), person % 60 if at_home else rng.integers(60)))
    table = run(Scenario(records=records_on(tiles, rows), whole_days=False, people=600, **EXACT))
    at_home, by_day = table["tile"] == table["home"], table["datetime"].dt.hour.between(9, 16)
    day, night = (at_home[rows].groupby(table["uid"]).mean().std() for rows in (by_day, ~by_day))
    assert day > 2 * night


def test_paces_within_a_level_have_the_mean_1_and_the_fitted_scatter():
    timing = load_inputs(Scenario.load("nyc")).profile.fits["bursty"]
    timing = timing._replace(levels=np.array([0.3, 0.7]), daily=np.array([1, 2]), scatter=np.array([0.5, 0]))
    keys = person_keys(0, Stream.DIARIES, 50_000)
    paces, quiet = timing.paces(keys), timing.levels_of(keys) == 0
    assert (paces[quiet].mean(), np.log(paces[quiet]).std()) == pytest.approx((1, 0.5), abs=0.015)
    assert paces[~quiet] == pytest.approx(1)


@pytest.mark.slow
def test_friends_who_go_out_together_are_there_at_the_same_time():
    model = MobilityModel(Scenario.load("nyc", people=1000, days=14), engine="compiled")
    own = model.run().query("action != 'start'")[["uid", "tile", "datetime", "leaving_datetime"]]
    own, pairs = own.astype({"uid": str}), model.friendships.iloc[:, :2].astype(str)
    met = own.merge(pairs.set_axis(["uid", "friend"], axis=1)).merge(
        own.rename(columns={"uid": "friend"}), on=["friend", "tile"]
    )
    met = met[(met["datetime_x"] - met["datetime_y"]).abs() <= HOUR]
    arrived, left = (met[[f"{name}_x", f"{name}_y"]] for name in ("datetime", "leaving_datetime"))
    assert len(met) > 20
    assert (left.min(axis=1) - arrived.max(axis=1) > pd.Timedelta(0)).mean() > 0.7
