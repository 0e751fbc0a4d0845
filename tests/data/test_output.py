import errno
import hashlib
import os

import geopandas as gpd
import networkx as nx
import pandas as pd
import pytest

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.output import digest, output_file, output_folder, write_csv
from stsepr_mesa.data.output.ownership import MANIFEST


def write(path, text, overwrite=False, meanwhile=lambda: None):
    with output_folder(path, overwrite=overwrite) as folder:
        (folder / "parts").mkdir()
        (folder / "parts" / f"{text}.txt").write_text(text)
        meanwhile()


def texts(folder):
    return sorted(path.read_text() for path in folder.rglob("*.txt"))


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_result_is_replaced_only_on_request(tmp_path):
    out = tmp_path / "runs" / "out"
    write(out, "old")
    with pytest.raises(InputError, match="--overwrite"):
        write(out, "new", meanwhile=lambda: pytest.fail("the check must come before the work"))
    assert texts(tmp_path) == ["old"]
    write(out, "new", overwrite=True)
    assert texts(tmp_path) == ["new"]
    assert out.stat().st_mode == out.parent.stat().st_mode


def test_a_failed_run_leaves_the_earlier_result_and_nothing_else(tmp_path):
    write(tmp_path / "out", "old")
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path / "out", "new", overwrite=True, meanwhile=full_disk)
    assert texts(tmp_path / "out") == ["old"]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_failed_swap_puts_the_earlier_result_back(tmp_path, monkeypatch):
    write(tmp_path / "out", "old")
    rename = os.rename
    monkeypatch.setattr(os, "rename", lambda a, b: full_disk() if a.name == "draft" else rename(a, b))
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path / "out", "new", overwrite=True)
    assert texts(tmp_path / "out") == texts(tmp_path) == ["old"]


@pytest.mark.parametrize("name", ["mine.txt", "parts/mine.txt", "parts/old.txt"])
def test_the_users_files_are_never_deleted(tmp_path, name):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / name).write_text("my notes")
    with pytest.raises(InputError, match=name):
        write(tmp_path / "out", "new", overwrite=True)
    assert "my notes" in texts(tmp_path / "out")


def test_a_file_added_during_the_run_costs_neither_it_nor_the_result(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    with pytest.raises(InputError, match="The new result is in"):
        write(out, "new", meanwhile=lambda: (out / "mine.txt").write_text("mine"))
    assert texts(tmp_path) == ["mine", "new"]


def test_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(".", "old")
    write(".", "new", overwrite=True)
    assert texts(tmp_path) == ["new"]
    assert tmp_path.samefile(".")


@pytest.mark.parametrize(
    "manifest", ["{", "[]", '{"version": 2, "files": {"parts": null, "parts/old.txt": 3}}']
)
def test_a_manifest_that_cannot_be_trusted_protects_the_folder(tmp_path, manifest):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / MANIFEST).write_text(manifest)
    with pytest.raises(InputError, match="did not write"):
        write(tmp_path / "out", "new", overwrite=True)


def test_one_file(tmp_path):
    def save(text, overwrite, meanwhile=lambda: None):
        with output_file(tmp_path / "a.txt", overwrite=overwrite) as draft:
            draft.write_text(text)
            meanwhile()

    save("old", False)
    with pytest.raises(InputError, match="--overwrite"):
        save("new", False)
    with pytest.raises(InputError, match="No space left"):
        save("new", True, full_disk)
    assert texts(tmp_path) == ["old"]
    save("new", True)
    assert texts(tmp_path) == ["new"]
    with pytest.raises(InputError, match="is a file"):
        write(tmp_path / "a.txt", "new", overwrite=True)


def test_a_file_put_in_place_during_the_work_costs_neither_it_nor_the_result(tmp_path):
    def save():
        with output_file(tmp_path / "a.txt", overwrite=True) as draft:
            draft.write_text("new")
            (tmp_path / "a.txt").write_text("mine")

    with pytest.raises(InputError, match="The new result is in"):
        save()
    assert texts(tmp_path) == ["mine", "new"]


def test_taking_one_apostrophe_away_gives_back_any_text(tmp_path):
    write_csv(pd.DataFrame({"id": ["-1", "'-1", "''=a", "'a", "a-1"]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split() == ["id", "'-1", "''-1", "'''=a", "'a", "a-1"]


def test_a_pattern_or_list_counts_by_each_files_name_and_content(tmp_path):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for path in paths:
        path.write_text(path.name)
    before = digest(paths)
    assert digest(tmp_path / "*.txt") == before
    paths[1].write_text("edited")
    edited = digest(paths)
    paths[1].rename(tmp_path / "c.txt")
    assert len({before, edited, digest(tmp_path / "*.txt")}) == 3


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=id": ["=1+1", "007"], "kind": pd.Categorical(["@a", "b"]), "x": [-1.5, 2]})
    write_csv(table, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "'=id,kind,x\n'=1+1,'@a,-1.5\n007,b,2.0\n"
    assert table.iloc[0, 0] == "=1+1"


def test_digests_follow_the_content(tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    assert digest(tmp_path / "a") == hashlib.sha256(b"abc").hexdigest()
    before = digest(tmp_path)
    (tmp_path / "a").write_bytes(b"abd")
    assert digest(tmp_path) != before
    assert (
        digest(nx.Graph([(1, 2), (2, 3)])) == digest(nx.Graph([(3, 2), (2, 1)])) != digest(nx.Graph([(1, 2)]))
    )
    frame = gpd.GeoDataFrame({"a": ["x"]}, geometry=gpd.points_from_xy([1], [2]), crs=4326)
    others = [
        frame.assign(a="y"),
        frame.set_crs(3857, allow_override=True),
        frame.set_geometry(frame.translate(1)),
    ]
    assert digest(frame) == digest(frame.copy())
    assert len({digest(table) for table in [frame, *others]}) == 4


def test_a_graphs_digest_follows_its_speeds_positions_and_directions():
    def road(kind=nx.MultiDiGraph, ends=(1, 2), x=0.0, speed=30):
        graph = kind([(*ends, {"speed_kph": speed})])
        graph.nodes[1]["x"] = x
        return digest(graph)

    assert road() == road()
    assert len({road(), road(speed=50), road(x=0.1), road(ends=(2, 1)), road(nx.MultiGraph)}) == 5
