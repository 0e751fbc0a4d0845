"""A run has people of its own, on a graph of its own, unless the real ones are asked for."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.cli import main
from stsepr_mesa.people.generating import GraphShape, generate_edges
from stsepr_mesa.people.graph import simple_edges
from tests.helpers import commuters, ring_of_friends, wanderers

REAL = Scenario(records=wanderers(), friends=ring_of_friends(), model="sts-epr", days=1)
IDS = set(REAL.records["uid"])


def pairs(friendships):
    return set(map(frozenset, friendships[["source", "target"]].to_numpy().tolist()))


def test_the_ids_are_new_unless_they_are_to_be_kept():
    new, kept = (MobilityModel(REAL.replace(keep_ids=keep), engine="compiled") for keep in (False, True))
    assert new.run()["uid"].unique().tolist() == [str(number) for number in range(30)]
    assert set(kept.run()["uid"]) == IDS
    assert pairs(kept.friendships) == pairs(REAL.friends)
    assert len(new.friendships) == pytest.approx(len(kept.friendships), abs=2)


def test_a_new_id_is_never_a_real_one():
    records = commuters(people=6).replace({"uid": {"p0": "3", "p1": "s4"}})
    assert set(MobilityModel(Scenario(records=records, model="d-epr")).ids).isdisjoint(records["uid"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{"model": "universal"}, {"model": "buscope"}, {"homes": REAL.records.groupby("uid").head(1)}],
    ids=["universal", "buscope", "homes"],
)
def test_homes_and_history_imply_the_real_ids_and_say_so(settings, caplog):
    assert set(MobilityModel(REAL.replace(**settings), engine="compiled").ids) == IDS
    assert "keeps the real ids" in caplog.text
    with pytest.raises(InputError, match="needs the real ids"):
        MobilityModel(REAL.replace(**settings, keep_ids=False))


@pytest.mark.slow
@pytest.mark.parametrize(
    "real",
    [
        nx.powerlaw_cluster_graph(1500, 2, 0.4, seed=0),
        nx.watts_strogatz_graph(1500, 10, 0.1, seed=0),
        nx.barabasi_albert_graph(1500, 3, seed=0),
        nx.random_geometric_graph(1500, 0.05, seed=0),
    ],
    ids=["hubs with triangles", "small world", "hubs", "neighbours"],
)
@pytest.mark.parametrize("times", [1, 4])
def test_a_generated_graph_has_the_real_degrees_and_clustering(real, times):
    shape = GraphShape.of(simple_edges(*np.array(real.edges).T), len(real))
    made = nx.empty_graph(times * len(real))
    made.add_edges_from(generate_edges(np.zeros(len(made)), shape, np.random.default_rng(0)).tolist())
    quantiles = [np.quantile([d for _, d in graph.degree], [0.1, 0.5, 0.9, 0.99]) for graph in (made, real)]
    assert quantiles[0] == pytest.approx(quantiles[1], rel=0.1)
    for measure in (nx.average_clustering, nx.transitivity):
        assert measure(made) == pytest.approx(measure(real), rel=0.15, abs=0.015)


def test_a_graph_of_other_people_is_refused():
    strangers = pd.DataFrame({"source": ["p0", *range(40)], "target": range(1, 42)})
    with pytest.raises(InputError, match="Only 1 of the 43 ids"):
        MobilityModel(REAL.replace(friends=strangers))


@pytest.mark.slow
def test_a_runs_folder_holds_no_real_id_and_no_path(tmp_path):
    folder = tmp_path / "secret-folder"
    folder.mkdir()
    records = wanderers(45).assign(uid=lambda table: "secret-" + table["uid"])
    pd.concat([records, records.head(1)]).to_csv(
        folder / "records.csv", index=False
    )  # the repeat gets a note
    ("secret-" + ring_of_friends(46)).to_csv(folder / "friends.csv", index=False)
    files = ["--records", folder / "records.csv", "--friends", folder / "friends.csv"]
    with pytest.raises(SystemExit, match="0"):
        main(["run", *map(str, files), "--model", "sts-epr", "--out", str(tmp_path / "run")])
    for path in (tmp_path / "run").iterdir():
        text = pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text("utf-8")
        assert "secret-" not in text, path.name
    assert "repeating an earlier row" in (tmp_path / "run" / "report.html").read_text("utf-8")
    assert json.loads((tmp_path / "run" / "run.json").read_text())["scenario"]["records"] == "records.csv"
