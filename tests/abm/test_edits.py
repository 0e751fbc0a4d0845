"""What is written to Mesa's objects reaches the run from the next tick, or raises."""

import copy

import mesa
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsepr_mesa import InputError, MobilityModel, Person, Scenario, Trip
from tests.helpers import Timetable, assert_follows, line, on_map, scattered
from tests.model import lives

SOCIAL = ["social_exploration", "social_return"]


def town(model="geosim-gravity", people=30, days=6, **more):
    return MobilityModel(on_map(scattered(60), model, people=people, days=days, **more))


def after(model, hours):
    for _ in range(hours):
        model.step()
    return model


def later_moves(model):
    now, table = model.now, model.run()
    return table[(table["datetime"] >= now) & (table["action"] != "start")]


def test_removed_people_stop_and_the_others_carry_on_as_they_would():
    model, whole = after(town(alpha=0), 40), town(alpha=0).run()
    gone, now = [person.uid for person in model.people[::2]], model.now
    for person in model.people[::2]:
        person.remove()
    assert len(model.agents) == len(model.people) == len(model.network.G) == len(model.space.agents) == 15
    table = model.run()
    kept = whole[~whole["uid"].isin(gone) | (whole["datetime"] < now)].reset_index(drop=True)
    assert len(kept) < len(whole)
    pd.testing.assert_frame_equal(
        table.drop(columns="leaving_datetime"), kept.drop(columns="leaving_datetime")
    )
    assert table[table["uid"].isin(gone)].groupby("uid")["leaving_datetime"].max().eq(now).all()
    assert not model.friendships.isin(gone).any(axis=None)
    at_home = sum(person.tile == person.home for person in model.people)
    assert model.datacollector.get_model_vars_dataframe()["at_home"].iloc[-1] == at_home


@pytest.mark.parametrize("how", ["do", "from the set", "all"])
def test_each_of_mesas_ways_to_remove_everyone_works(how):
    model = after(town(), 20)
    if how == "do":
        model.agents.do("remove")
    elif how == "all":
        model.remove_all_agents()
    else:
        for person in list(model.agents):
            model.agents.remove(person)
    assert later_moves(model).empty
    assert not model.people


def test_people_can_die_in_their_own_step_or_in_anothers():
    class Mortal(Person):
        def step(self):
            super().step()
            if self.draw() < 0.1:
                victim = self.friends[0] if self.friends and self.draw(1) < 0.5 else self
                self.model.deaths[victim.uid] = self.model.now + pd.Timedelta(hours=1)
                victim.remove()

    model = MobilityModel(town().scenario, person=Mortal)
    model.deaths = {}
    last = model.run().groupby("uid")["datetime"].max()
    assert 10 < len(model.deaths) == 30 - len(model.agents)
    assert all(last[uid] < time for uid, time in model.deaths.items())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sts-epr-plus", "sts-epr", "timegeo", "where3", "memory-epr", "universal"])
def test_an_added_person_lives_from_then_on(name):
    model = after(MobilityModel(Scenario.load("nyc", model=name, people=5, days=40)), 30)
    now, new = (
        model.now,
        [Person(model, home=7), Person(model, uid="baby"), *(Person(model) for _ in range(8))],
    )
    assert (new[0].home, new[0].tile, new[0].cell.coordinate, new[1].uid) == (7, 7, (7,), "baby")
    assert len({person.unique_id for person in model.agents}) == len(model.network.G) == 15
    table = model.run()
    own = table[table["uid"].isin([person.uid for person in new])]
    assert own.groupby("uid")[["datetime", "action"]].first().eq([now, "start"]).all(axis=None)
    assert own["datetime"].max() > now + pd.Timedelta(days=30)  # past the first window of schedules
    assert len(model.population()) == 15
    alone = MobilityModel(model.scenario, engine="compiled").run()
    pd.testing.assert_frame_equal(table.head(len(alone)), alone)


def test_births_within_a_tick_keep_the_counts_true_when_a_window_ends(monkeypatch):
    class Parent(Person):
        def step(self):
            super().step()
            if self.index < 30 and self.model.now.hour == 12:
                assert Person(self.model, home=self.home).tile == self.home

    monkeypatch.setattr("stsepr_mesa.engine.memory.LONGEST_WINDOW", 1)
    model = MobilityModel(town().scenario, person=Parent)
    table, series = model.run(), model.datacollector.get_model_vars_dataframe()
    assert len(model.people) > 50
    hourly = table[table["action"] != "start"].resample("h", on="datetime").size()
    assert series["moves"].tolist() == hourly.reindex(series.index, fill_value=0).tolist()


def test_an_added_person_gets_a_diary_of_a_users_scheduler():
    scenario = on_map(scattered(20), "ditras", people=2, days=1)
    model = after(MobilityModel(scenario, scheduler=Timetable(2, 8, (12, Trip.HOME))), 5)
    uid, table = Person(model).uid, model.run()
    assert table.loc[table["uid"] == uid, "datetime"].dt.hour.tolist() == [5, 8, 12]


def test_an_id_cannot_be_taken_twice_and_the_compiled_engine_takes_nobody():
    model = town()
    with pytest.raises(InputError, match="already"):
        Person(model, uid=model.people[0].uid)
    with pytest.raises(InputError, match="Mesa engine"):
        Person(MobilityModel(model.scenario, engine="compiled"))
    assert model.run()["uid"].nunique() == 30


def test_move_to_is_a_move_and_the_next_one_starts_from_there():
    tiles = line([0, 1, 500, 501])
    homes = pd.DataFrame({"uid": ["a"], "tile": ["0"]})
    model = MobilityModel(on_map(tiles, "levy", homes=homes, days=1), scheduler=Timetable(9))
    person = after(model, 3).people[0]
    person.move_to(model.space[2])
    assert person in model.space[2].agents
    table = model.run()
    assert table["tile"].astype(int).tolist() == [0, 2, 3]
    assert table["datetime"].dt.hour.tolist() == [0, 3, 9]
    assert person.visits == {0: 1, 2: 1, 3: 1}


def test_trips_home_go_to_a_new_home():
    model = after(MobilityModel(Scenario.load("nyc", model="sts-epr", people=20, days=14)), 50)
    for person in model.people:
        person.home = 11
    homeward = later_moves(model).query("action == 'home'")
    assert len(homeward) > 20
    assert (homeward["tile"] == model.tiles.ids[11]).all()
    assert (model.population()["lat"] == model.tiles.lat[11]).all()


def test_a_home_that_is_set_before_the_run_is_where_it_begins():
    class Villager(Person):
        def __init__(self, *given):
            super().__init__(*given)
            self.home = 7

    supplied = town(alpha=0, homes=pd.DataFrame({"uid": np.arange(30), "tile": "7"}))
    model = MobilityModel(town(alpha=0).scenario, person=Villager)
    assert len(model.space[7].agents) == 30
    pd.testing.assert_frame_equal(model.run(), supplied.run())


def test_without_edges_nobody_follows_a_friend():
    model = after(town(alpha=0.9), 48)
    assert model.trajectories()["action"].isin(SOCIAL).sum() > 20
    model.network.G.remove_edges_from(list(model.network.G.edges))
    assert not later_moves(model)["action"].isin(SOCIAL).any()
    assert model.friendships.empty


def test_an_added_edge_is_followed():
    model = after(town(alpha=0.9, friends=nx.Graph(), days=20), 100)
    a, b = model.people[:2]
    model.network.G.add_edge(a.uid, b.uid)
    moves = later_moves(model)
    assert set(moves.loc[moves["action"].isin(SOCIAL), "uid"]) == {a.uid, b.uid}
    assert (a.friends, a.contact) == ([b], b)
    assert 0 < model.network.G[a.uid][b.uid]["weight"] <= 1


def test_edits_of_edges_last_while_ties_form_and_have_kinds():
    model = after(town(tie_kinds=True, tie_formation=0.01), 30)
    graph = model.network.G
    (a, b), (c, d) = next(iter(graph.edges)), next(nx.non_edges(graph))
    graph.add_edge(c, d, kind="colleague")
    graph[a][b]["kind"] = kind = "family" if graph[a][b]["kind"] != "family" else "friend"
    model.run()
    kinds = {frozenset(ends): kind for *ends, kind in model.friendships.to_numpy()}
    assert (kinds[frozenset([a, b])], kinds[frozenset([c, d])]) == (kind, "colleague")
    assert kinds == {frozenset(ends): kind for *ends, kind in graph.edges(data="kind")}


@pytest.mark.parametrize("through", ["the table", "a cell"])
def test_explorers_follow_a_new_relevance(through):
    homes = pd.DataFrame({"uid": np.arange(1500), "tile": "0"})
    scenario = on_map(line([0, 1, -1, 2]), "d-epr", homes=homes, days=0.2, rho=1, gamma=0)
    model = after(MobilityModel(scenario, scheduler=Timetable(2)), 2)
    if through == "a cell":
        model.space[1].relevance, model.space[3].relevance = 0, 8
    else:
        model.space.tiles.loc[[1, 3], "relevance"] = [0, 8]
    assert_follows(later_moves(model)["tile"].astype(int), [0, 0, 1, 2], unlike=[0, 1, 1, 0.25])


def step_after(change):
    return lambda model, person: (change(model), model.step())


REFUSED = {
    "tile": lambda model, person: setattr(person, "tile", 3),
    "uid": lambda model, person: setattr(person, "uid", "x"),
    "time": lambda model, person: setattr(person, "time", None),
    "pos": lambda model, person: setattr(person, "pos", "3"),
    "visits": lambda model, person: person.visits.update({3: 9}),
    "friends": lambda model, person: person.friends.append(person),
    "attributes": lambda model, person: person.attributes.update(home=1),
    "home off the map": lambda model, person: setattr(person, "home", 60),
    "no cell": lambda model, person: setattr(person, "cell", None),
    "another model's cell": lambda model, person: person.move_to(town().space[0]),
    "out of a cell": lambda model, person: person.cell.remove_agent(person),
    "into a cell": lambda model, person: model.space[3].add_agent(person),
    "a cell less": lambda model, person: model.space.remove_cell(model.space[3]),
    "a cell's capacity": lambda model, person: setattr(model.space[3], "capacity", 1),
    "a node more": lambda model, person: model.network.G.add_edge(person.uid, "stranger"),
    "a node less": lambda model, person: model.network.G.remove_node(person.uid),
    "another node": lambda model, person: model.network.move_agent(person, "3"),
    "a second node": lambda model, person: model.network.place_agent(person, "3"),
    "another graph": lambda model, person: setattr(model.network, "G", nx.Graph()),
    "a weight": lambda model, person: nx.set_edge_attributes(model.network.G, 1, "weight"),
    "a loop": lambda model, person: model.network.G.add_edge(person.uid, person.uid),
    "a centre": step_after(lambda model: model.space.tiles.__setitem__("lat", 0.0)),
    "negative relevance": step_after(lambda model: setattr(model.space[0], "relevance", -1)),
    "a step out of turn": lambda model, person: person.step(),
    "people": lambda model, person: model.people.pop(),
    "scenario": lambda model, person: setattr(model, "scenario", model.scenario.replace(rho=0.1)),
    "a setting": lambda model, person: setattr(model.scenario, "rho", 0.1),
    "a setting on the model": lambda model, person: setattr(model, "rho", 0.1),
    "a trait": lambda model, person: setattr(person, "rho", 0.1),
    "space": lambda model, person: setattr(model, "space", None),
    "a row of moves": lambda model, person: model.datacollector.add_table_row(
        "moves", {}, ignore_missing=True
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REFUSED)
def test_a_write_that_could_have_no_effect_raises(name):
    model = after(town(), 5)
    with pytest.raises((AttributeError, TypeError, ValueError, RuntimeError, InputError)):
        REFUSED[name](model, model.people[0])


def test_a_refused_write_leaves_the_run_as_it_was():
    model = after(town(), 5)
    for name in (
        "a node more",
        "a node less",
        "another node",
        "into a cell",
        "no cell",
        "a weight",
        "a loop",
    ):
        with pytest.raises((AttributeError, TypeError, InputError)):
            REFUSED[name](model, model.people[0])
    pd.testing.assert_frame_equal(model.run(), town().run())
    assert nx.utils.edges_equal(model.network.G.edges, town().network.G.edges)


def test_a_subclass_may_have_a_workplace_or_a_gamma_of_its_own():
    class Clerk(Person):
        def __init__(self, *given):
            super().__init__(*given)
            self.work = "office"

    class Epidemic(MobilityModel):
        pass

    model = Epidemic(town().scenario, person=Clerk)
    model.gamma = 0.1
    assert (model.people[0].work, town().people[0].work, model.people[0].rho) == ("office", None, 0.6)
    pd.testing.assert_frame_equal(model.run(), town().run())


def test_relevance_cannot_change_in_a_model_that_would_not_notice():
    model = town("universal")
    model.space[0].relevance = 99
    with pytest.raises(InputError, match="does not weigh tiles"):
        model.step()


def edit(model, kind, a, b):
    people = model.people
    one, other = people[a % len(people)], people[b % len(people)]
    if kind == "remove" and len(people) > 2:
        one.remove()
    elif kind == "add":
        model.network.G.add_edge(Person(model).uid, one.uid)
    elif kind == "move":
        one.move_to(model.space[b])
    elif kind == "home":
        one.home = b
    elif kind == "befriend" and one is not other:
        model.network.G.add_edge(one.uid, other.uid)
    elif kind == "quarrel":
        model.network.G.remove_edges_from(list(model.network.G.edges(one.uid)))
    elif kind == "relevance":
        model.space[a].relevance = b


KINDS = ["remove", "add", "move", "home", "befriend", "quarrel", "relevance"]
EDITS = st.lists(
    st.tuples(st.sampled_from([0, 0, 1, 9]), st.sampled_from(KINDS), st.integers(0, 59), st.integers(0, 59)),
    max_size=12,
)
VARIANTS = [{}, {"speed": 1.0}, {"memory_days": 0.5}, {"tie_formation": 0.3, "tie_fade_days": 1}]


@pytest.mark.slow
@settings(max_examples=25)
@given(EDITS, EDITS, st.sampled_from(VARIANTS))
def test_after_any_edits_the_views_agree_and_a_copy_continues_alike(before, since, variant):
    def play(model, edits):
        for hours, *change in edits:
            edit(after(model, hours), *change)
        return model

    model = play(town(people=8, days=10, **variant), before)
    twin = copy.deepcopy(model)
    table = play(model, since).run()
    pd.testing.assert_frame_equal(play(twin, since).run(), table)
    pd.testing.assert_frame_equal(twin.friendships, model.friendships)

    assert (table["leaving_datetime"] >= table["datetime"]).all()
    series = model.datacollector.get_model_vars_dataframe()
    assert series["moves"].sum() == (table["action"] != "start").sum()
    assert series["at_home"].iloc[-1] == sum(person.tile == person.home for person in model.people)
    assert nx.utils.edges_equal(model.network.G.edges, model.friendships.itertuples(index=False))
    for person in model.people:
        tiles = table.loc[table["uid"] == person.uid, "tile"].astype(int)
        assert person.tile == person.cell.coordinate[0] == tiles.iloc[-1]
        assert "memory_days" in variant or person.visits == tiles.value_counts().to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["around records", "borrowed survey"])
@settings(max_examples=12)
@given(EDITS, EDITS, st.sampled_from(["plain", "speed", "memory", "ties", "curfew"]))
def test_after_any_edits_whole_days_are_sound_and_a_copy_continues_alike(kind, before, since, variant):
    def play(model, edits):
        for hours, name, a, b in edits:
            edit(after(model, hours), name, a % len(model.tiles), b % len(model.tiles))
        return model

    model = play(lives.living(kind, variant, "mesa", people=8, days=10), before)
    twin = copy.deepcopy(model)
    lives.assert_same_lives(play(model, since), play(twin, since))
    lives.assert_sound_lives(model)
    series = model.datacollector.get_model_vars_dataframe()
    assert series["at_home"].iloc[-1] == sum(person.tile == person.home for person in model.people)
    assert all(person.tile == person.cell.coordinate[0] for person in model.people)


@pytest.mark.slow
@pytest.mark.parametrize("kind", lives.KINDS)
def test_whole_days_follow_each_edit_made_in_the_rush_hour(kind):
    model = after(lives.living(kind, engine="mesa", people=120, alpha=0), 24)
    usual = lives.living(kind, people=120, alpha=0)
    usual.run_to_end()
    now, there = model.now, model.tiles.ids[7]
    gone, moved, rehoused, others = (model.people[first::4] for first in range(4))
    new = [Person(model, home=7) for _ in range(30)]
    for leaver, traveller, mover in zip(gone, moved, rehoused, strict=True):
        leaver.remove()
        traveller.move_to(model.space[7])
        mover.home = 7
    model.run_to_end()
    lives.assert_sound_lives(model)

    def stays_of(people, run=model):
        stays = run.stays()
        return stays[stays["uid"].isin([person.uid for person in people])].reset_index(drop=True)

    pd.testing.assert_frame_equal(stays_of(others), stays_of(others, usual))
    cut = stays_of(gone, usual).query("datetime < @now").reset_index(drop=True)
    cut["leaving_datetime"] = cut["leaving_datetime"].clip(upper=now)
    pd.testing.assert_frame_equal(stays_of(gone), cut)
    # Someone who is on their way arrives first, and someone who is there already stays.
    next_ones = stays_of(moved).query("leaving_datetime > @now").groupby("uid").head(3)
    assert next_ones.loc[next_ones["tile"] == there, "uid"].nunique() == 30
    assert (stays_of(new).groupby("uid")["datetime"].first() == now).all()
    for people in (new, rehoused):
        nights = stays_of(people).query("purpose == 'home'")
        nights = nights[nights["datetime"] > now + pd.Timedelta(hours=4)]
        assert len(nights) > 30 * 5
        assert (nights["tile"] == there).all()


def test_other_agents_have_ids_of_their_own_and_can_share_the_space():
    class Bus(mesa.discrete_space.CellAgent):
        pass

    model, other = town(), town()
    buses = [Bus(each) for each in (model, other, model, copy.deepcopy(model))]
    buses[0].move_to(model.space[4])
    assert [bus.unique_id for bus in buses] == [31, 31, 32, 31]
    assert Person(model).unique_id == 33
    buses[2].remove()
    assert model.run()["uid"].nunique() == len(model.people) == 31
    assert buses[0] in model.space[4].agents
