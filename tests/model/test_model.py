"""The model as Mesa users see it: agents, space, network and collectors."""

import gc
import weakref
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from mesa.discrete_space import DiscreteSpace
from mesa.space import NetworkGrid

from stsepr_mesa import Action, InputError, MobilityModel, Person, Scenario
from tests.helpers import (
    EXACT,
    Timetable,
    commuters,
    line,
    moves,
    on_map,
    ring_of_friends,
    scattered,
    wanderers,
)

SCENARIO = Scenario(
    records=wanderers(), friends=ring_of_friends(), model="sts-epr", days=4, alpha=0.5, **EXACT
)


@pytest.fixture(scope="module")
def halfway():
    model = MobilityModel(SCENARIO)
    for _ in range(60):
        model.step()
    return model


def test_a_trajectory_table_is_a_chain_of_stays():
    model = MobilityModel(SCENARIO, engine="compiled")
    table = model.run()
    assert list(table) == ["uid", "datetime", "leaving_datetime", "lat", "lng", "tile", "action"]
    start, end = pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-05")
    assert (table["leaving_datetime"] == table.groupby("uid")["datetime"].shift(-1).fillna(end)).all()
    assert (table["datetime"] < table["leaving_datetime"]).all()
    assert ((table["action"] == "start") == (table["datetime"] == start)).all()
    assert np.array_equal(table[["lat", "lng"]], model.space.tiles.loc[table["tile"], ["lat", "lng"]])
    assert (model.steps, model.now, model.running) == (96, end, False)


@pytest.mark.slow
def test_stepping_shows_the_moves_so_far(halfway):
    whole = MobilityModel(SCENARIO, engine="compiled").run().drop(columns="leaving_datetime")
    assert halfway.now == pd.Timestamp("2024-01-03 12:00")
    so_far = halfway.trajectories()
    assert so_far["leaving_datetime"].max() == halfway.now
    earlier = whole[whole["datetime"] < halfway.now].reset_index(drop=True)
    pd.testing.assert_frame_equal(so_far.drop(columns="leaving_datetime"), earlier)


def test_a_persons_views_agree_with_the_trajectories(halfway):
    table, edges = halfway.trajectories(), ring_of_friends().to_numpy().tolist()
    for person in halfway.agents:
        tiles = table.loc[table["uid"] == person.uid, "tile"].tolist()
        assert (person.home, person.tile, person.visits) == (tiles[0], tiles[-1], Counter(tiles))
        assert person.cell is halfway.space[person.tile]
        assert person in person.cell.agents
        assert person.pos == person.uid
        friends = {other for edge in edges if person.uid in edge for other in edge} - {person.uid}
        assert {friend.uid for friend in person.friends} == friends
        diary = person.diary
        assert diary["tile"].dropna().tolist() == tiles
        assert person.time == next(iter(diary.loc[diary["tile"].isna(), "datetime"]), None)


def test_the_network_is_weighted_by_mobility_similarity(halfway):
    assert isinstance(halfway.network, NetworkGrid)
    table = halfway.trajectories()
    vectors = pd.crosstab(table["uid"], table["tile"])
    vectors = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
    weights = {(a, b): weight for a, b, weight in halfway.network.G.edges(data="weight")}
    assert len(weights) == len(ring_of_friends().drop_duplicates())
    assert weights == pytest.approx({(a, b): vectors.loc[a] @ vectors.loc[b] for a, b in weights})
    assert len(set(weights.values())) > 10


def test_the_space_connects_touching_tiles_and_finds_points():
    space = MobilityModel(Scenario(records=commuters(days=2), model="sts-epr", tile_size=1500)).space
    assert isinstance(space, DiscreteSpace)
    assert space.crs.to_epsg() == 4326
    assert space.tiles["relevance"].sum() == 50 * 48
    for tile, (lat, lng) in enumerate(space.tiles[["lat", "lng"]].to_numpy()):
        assert space.tile_at(lat, lng) == tile
        km = space.distances_km(tile)
        assert set(space[tile].connections.values()) == {
            space[n] for n in np.flatnonzero((km > 0) & (km < 2.5))
        }
    assert space.tile_at(48.85, 2.35) is None


def test_snapping_gives_the_tiles_ids_as_the_trajectories_do():
    model = MobilityModel(
        on_map(line([0, 1, 2]).assign(tile=["west", "mid", "east"]), "geosim", people=5, days=1)
    )
    table = model.run()
    snapped = model.tiles.snap(table.drop(columns="tile").assign(lng=table["lng"] + 0.001))
    assert set(table["tile"]) == {"west", "mid", "east"}
    pd.testing.assert_frame_equal(snapped[list(table)], table)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"model": "recency-epr", "start": "2024-01-01T08:30"}, {"model": "timegeo"}]
)
def test_the_series_count_the_table_of_moves(settings):
    model = MobilityModel(SCENARIO.replace(**settings))
    table, series = moves(model), model.datacollector.get_model_vars_dataframe()
    assert len(model.datacollector.get_table_dataframe("moves")) == len(table)
    made = table[table["action"] != "start"]
    counts = pd.crosstab(made["datetime"].dt.floor("h"), made["action"]).reindex(series.index, fill_value=0)
    assert series[counts.columns].to_numpy().tolist() == counts.to_numpy().tolist()
    assert series["moves"].tolist() == counts.sum(axis=1).tolist()
    assert series["moves"].sum() == len(made)

    home = table[table["tile"] == table.groupby("uid")["tile"].transform("first")]
    ends = [min(tick + pd.Timedelta(hours=1), model.now) for tick in series.index]
    at_home = [((home["datetime"] < end) & (end <= home["leaving_datetime"])).sum() for end in ends]
    assert series["at_home"].tolist() == at_home
    corrected = pd.concat(person.diary for person in model.agents).dropna(subset="corrected_from")
    assert len(corrected) > 0
    assert {tick: n for tick, n in series["corrections"].items() if n} == Counter(
        corrected["datetime"].dt.floor("h")
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["mesa", "compiled"])
def test_a_finished_model_is_garbage_collected(engine):
    model = MobilityModel(on_map(scattered(10), "geosim", people=10, days=1), engine=engine)
    model.run()
    assert len(model.space.tiles) == len(model.network.G) == 10
    watchers = [weakref.ref(part) for part in (model, model.space, model.simulation)]
    del model
    gc.collect()
    assert [watcher() for watcher in watchers] == [None] * 3


def run_with(person, people=3):
    scenario = on_map(line(range(5)), "sts-epr", people=people, days=1)
    return moves(MobilityModel(scenario, person=person, scheduler=Timetable(1, 2, 3)))


def test_an_overridden_phase_also_governs_corrections():
    class Westerner(Person):
        def select_location(self, action):
            tile = super().select_location(action)
            return tile if action == Action.HOME or (tile is not None and tile < 2) else None

    table = run_with(Westerner, people=100)
    assert set(table.loc[~table["action"].isin(["start", "home"]), "tile"]) == {0, 1}


def test_a_persons_own_draws_repeat_and_differ_by_person_move_and_index():
    drawn = []

    class Gambler(Person):
        def step(self):
            drawn.extend([self.draw(), self.draw(1)])
            super().step()

    assert run_with(Gambler).equals(run_with(Person))
    run_with(Gambler)
    assert drawn[:18] == drawn[18:]
    assert len(set(drawn)) == 18


@pytest.mark.parametrize(
    ("plans", "error", "message"),
    [
        ([5], ValueError, "tile 5"),
        ([-1], ValueError, "tile -1"),
        ([], RuntimeError, "must call"),
        ([0, 0], RuntimeError, "once"),
    ],
)
def test_a_subclass_that_plans_wrongly_is_told_so(plans, error, message):
    class Careless(Person):
        def step(self):
            for tile in plans:
                self.plan(Action.HOP, tile)

    with pytest.raises(error, match=message):
        run_with(Careless)


def test_stepping_a_person_whose_diary_is_over_is_refused():
    model = MobilityModel(on_map(line(range(5)), "sts-epr", people=2, days=1), scheduler=Timetable())
    with pytest.raises(RuntimeError):
        model.people[0].step()


def test_there_is_nothing_to_compare_without_real_data():
    with pytest.raises(InputError, match="nothing to compare"):
        MobilityModel(on_map(line([0, 1]), "rwp", people=1)).compare()
