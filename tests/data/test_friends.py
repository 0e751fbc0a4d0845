import networkx as nx
import pandas as pd
import pytest

from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data.friends import read_friends


@pytest.fixture
def read(tmp_path):
    def read(text, name="friends.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        friends = read_friends(tmp_path / name)
        assert friends.dtypes.to_dict() == dict.fromkeys(["source", "target"], pd.Series(["text"]).dtype)
        return friends.to_numpy().tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Source\tTarget\n9\t10\n9\t2\n",
        "9,10\n9,2\n",
        "9 10\n9   2\n",
        "9;10;0,5\n9;2;1,5\n",
        "# Undirected graph\n# FromNodeId\tToNodeId\n9\t10\n9\t2\n",
        "Friendships\n\n9,10\n9,2\n",
        "weight,user_id,friend_id\n1,9,10\n1,10,9\n1,9,9\n1,2,9\n",
        ",ego,alter\n0,9,10\n1,9,2\n2,2,9\n",
        "wer,wen\n9,10\n9,2\n2,9\n",
        "source,target\n9.0,10.0\n9.0,2.0\n9.0,\n",
    ],
)
def test_every_form_gives_each_edge_once(read, text):
    assert read(text) == [["10", "9"], ["2", "9"]]


@pytest.mark.parametrize(
    "edges",
    [
        [["007", "7"], ["NA", "alice"]],
        [["a", "b"], ["c", "d"]],
        [["user1", "user2"], ["user3", "user4"]],
        [["#1", "#2"]],
        [["Ann Lee", "Bo Chen"], ["Bo Chen", "Cy Dunn"]],
    ],
)
def test_a_list_without_a_header_keeps_its_first_edge(read, edges):
    assert read("\n".join(map(",".join, edges))) == edges


@pytest.mark.parametrize("text", ["", "\n\n", "source,target\n", "source,target\n1,1\n"])
def test_an_empty_file_is_refused(read, text):
    with pytest.raises(InputError, match="no friendships"):
        read(text)


def test_an_empty_frame_or_graph_means_that_nobody_has_friends(tmp_path):
    assert read_friends(pd.DataFrame()).empty
    assert read_friends(nx.empty_graph(3)).empty
    nx.write_graphml(nx.empty_graph(3), tmp_path / "a.graphml")
    with pytest.raises(InputError, match="no friendships"):
        read_friends(tmp_path / "a.graphml")


def test_graphs(tmp_path):
    graph = nx.MultiDiGraph([(9, 10), (10, 9), (9, 2), (9, 9)])
    nx.write_graphml(graph, tmp_path / "a.graphml")
    for source in (graph, tmp_path / "a.graphml", pd.DataFrame([*graph.edges()])):
        with collect_notes() as notes:
            assert read_friends(source).to_numpy().tolist() == [["10", "9"], ["2", "9"]]
        assert "1 row joining a person to themselves" in notes[0]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("1\n2\n3\n", "a.csv", "two columns"),
        ("source,target\n1,\n2,\n", "a.csv", "missing id"),
        ("<graphml", "a.graphml", "cannot be read"),
    ],
)
def test_mistakes_are_named(read, text, name, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_real_friendships(real_data):
    assert len(read_friends(real_data / "foursquare/social_graph_nyc.csv")) == 1_755
    assert len(read_friends(real_data / "foursquare/social_graph_london.csv")) == 1_185


@pytest.mark.parametrize("header", ["source,target,kind", "Who,Whom,Kind ", "from,to,Relationship"])
def test_kinds_are_found_whatever_the_ends_are_called(tmp_path, header):
    (tmp_path / "ties.csv").write_text(f"{header}\nann,bo, Family\nbo,ann,\nbo,cy,\n")
    assert read_friends(tmp_path / "ties.csv").to_numpy().tolist() == [
        ["ann", "bo", "family"],
        ["bo", "cy", ""],
    ]


def test_a_second_kind_is_told_of(caplog):
    ties = pd.DataFrame({"source": [*"aba"], "target": [*"bab"], "kind": ["family", "friend", "friend"]})
    assert read_friends(ties)["kind"].tolist() == ["friend"]
    assert "1 row giving a friendship a second kind (first at row 1)" in caplog.text


def test_an_accent_is_one_letter_however_it_is_stored():
    ties = pd.DataFrame({"source": ["ren\u00e9", "rene\u0301", "al"], "target": ["zo", "zo", "zo"]})
    assert read_friends(ties)["source"].tolist() == ["al", "ren\u00e9"]
