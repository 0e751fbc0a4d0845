"""Friendship graphs, read and generated."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.core.messages import collect_notes
from tests.helpers import Timetable, assert_follows, commuters, line, on_map


def network(seed=0, **settings):
    scenario = on_map(line([0, 1]), "geosim", seed=seed, **settings)
    model = MobilityModel(scenario, engine="compiled", scheduler=Timetable())
    return model.ids, model.friendships


def degrees(ids, edges):
    return pd.concat([edges["source"], edges["target"]]).value_counts().reindex(ids, fill_value=0)


@pytest.mark.parametrize("people", [1, 2, 3, 50])
def test_a_generated_graph_has_no_loop_and_no_edge_twice(people):
    for seed in range(4):
        ids, edges = network(seed, people=people)
        pairs = {frozenset(edge) for edge in edges.to_numpy().tolist()}
        assert len(ids) == people
        assert len(pairs) == len(edges)
        assert all(len(pair) == 2 for pair in pairs)


def test_with_no_data_degrees_are_heavy_tailed_around_new_yorks_mean():
    friends = degrees(*network(people=20_000))
    assert friends.mean() == pytest.approx(2 * 1755 / 1001, rel=0.04)
    assert friends.max() > 10 * friends.mean()


def test_more_people_get_the_degrees_of_the_real_graph():
    real = nx.disjoint_union(nx.star_graph(6), nx.cycle_graph(3))
    friends = degrees(*network(friends=real, people=20_000))
    # A loop or a doubled edge is dropped, which costs a few people a friend.
    assert np.isin(friends, [1, 2, 6]).mean() > 0.999
    assert_follows(friends[friends.isin([1, 2, 6])], {1: 6, 2: 3, 6: 1}, unlike={1: 6, 2: 3, 6: 1.2})


def test_loops_and_repeats_are_dropped_from_a_given_graph():
    pairs = [("a", "b"), ("b", "a"), ("a", "b"), ("b", "b"), ("c", "b")]
    ids, edges = network(friends=pd.DataFrame(pairs, columns=["source", "target"]))
    assert degrees(ids, edges).to_dict() == {"a": 1, "b": 2, "c": 1}


def test_a_friend_with_no_record_is_simulated_and_mentioned(caplog):
    scenario = Scenario(
        records=commuters(days=2, people=3), friends=nx.Graph([("p0", "zoe")]), model="sts-epr", keep_ids=True
    )
    with collect_notes() as notes:
        assert MobilityModel(scenario).ids.tolist() == ["p0", "p1", "p2", "zoe"]
    assert "'zoe'" in caplog.text
    assert any("have no record" in text and "zoe" not in text for text in notes)
    with pytest.raises(InputError, match="No id in the friendships"):
        MobilityModel(scenario.replace(friends=nx.Graph([(0, 1)])))
