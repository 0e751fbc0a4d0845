import networkx as nx
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Action, InputError, MobilityModel, Scenario, Trip
from stsepr_mesa.movement.ties import KINDS
from tests.helpers import Timetable, line, moves, on_map, scripted

NOBODY = pd.DataFrame(columns=["source", "target"])


def households(people, friends=NOBODY, **settings):
    """Pairs of people who share a tile, and leave one record there."""
    homes = pd.DataFrame(
        {"uid": [f"{n:04}" for n in range(people)], "tile": (np.arange(people) // 2).astype(str)}
    )
    scenario = on_map(line(range(people // 2)), "sts-epr", homes=homes, friends=friends, **settings)
    return MobilityModel(scenario, engine="compiled", scheduler=Timetable((2, Trip.STAY)))


def test_ties_form_only_between_people_who_meet_and_at_the_stated_rate():
    model = households(4000, days=1, tie_formation=0.3)
    model.run()
    a, b = model.simulation.friendships.edges.T
    assert (a // 2 == b // 2).all()
    assert len(a) / 2000 == pytest.approx(1 - 0.7**2, abs=0.04)  # either of the two may begin it


def test_a_tie_ends_after_its_days_without_a_meeting():
    friends = pd.DataFrame({"source": ["0000", "0001", "0002"], "target": ["0001", "0002", "0003"]})
    model, counts = households(4, friends, days=5, tie_fade_days=3), []
    for _ in range(5):
        for _ in range(24):
            model.step()
        counts.append(len(model.simulation.friendships.edges))
    assert counts == [3, 3, 2, 2, 2]
    assert model.simulation.friendships.edges.tolist() == [[0, 1], [2, 3]]


def heeded(hour, **settings):
    """The share of people who follow their one friend when they try to, at an hour of the run."""
    scripts = {"me": [0, 0, Action.SOCIAL_EXPLORATION], "friend": [1]}
    model = scripted(line([0, 1, 2]), scripts, hours=[1, hour], **settings)
    return (
        moves(model).query("uid != 'friend'").groupby("uid")["action"].last() == "social_exploration"
    ).mean()


def test_a_tie_weakens_as_it_fades():
    assert heeded(12, tie_fade_days=4) == 1
    assert heeded(3 * 24 + 12, tie_fade_days=4) == pytest.approx(0.25, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "hour", "share"),
    [
        ("colleague", 10, 1),
        ("colleague", 20, 0.2),
        ("colleague", 5 * 24 + 10, 0.2),
        ("family", 3, 1),
        ("family", 12, 0.2),
        ("friend", 23, 1),
    ],
)
def test_each_kind_has_its_hours(kind, hour, share):
    assert heeded(hour, tie_kinds=True, tie_shares={kind: 1}) == pytest.approx(share, abs=0.04 * (share < 1))


def test_the_hours_can_be_set():
    own = {
        "tie_kinds": True,
        "tie_shares": {"friend": 1},
        "tie_hours": {"friend": (2, 4)},
        "tie_off_hours": 0,
    }
    assert (heeded(3, **own), heeded(20, **own)) == (1, 0)


def test_kinds_are_read_from_the_friendships(tmp_path):
    (tmp_path / "ties.csv").write_text("source,target,Kind\n0003,0002,Family\n0000,0001, colleague\n")
    graph = nx.Graph([("0003", "0002", {"kind": "family"}), ("0000", "0001", {"kind": "colleague"})])
    for friends in (tmp_path / "ties.csv", graph):
        simulation = households(4, friends, tie_kinds=True).simulation
        assert [KINDS[kind] for kind in simulation.friendships.kinds] == ["colleague", "family"]
    with pytest.raises(InputError, match="'rival'"):
        households(4, nx.Graph([("0000", "0001", {"kind": "rival"})]), tie_kinds=True)


@pytest.mark.slow
def test_the_engines_agree_on_a_changing_graph():
    changing = {"tie_formation": 0.2, "tie_fade_days": 3, "tie_kinds": True}
    scenario = Scenario.load("nyc", model="sts-epr", people=500, days=8, alpha=0.6, **changing)
    compiled, stepped = (MobilityModel(scenario, engine=engine) for engine in ("compiled", "mesa"))
    first = compiled.simulation.friendships.edges
    pd.testing.assert_frame_equal(compiled.run(), stepped.run())
    assert np.array_equal(compiled.simulation.friendships.edges, stepped.simulation.friendships.edges)
    assert {*map(tuple, compiled.simulation.friendships.edges)} - {*map(tuple, first)}
