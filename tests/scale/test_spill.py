"""A run whose log is on disk does all that one in memory does."""

import copy
import gc
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsepr_mesa import Checkpoint, InputError, MobilityModel, Person
from stsepr_mesa.core import spill
from stsepr_mesa.core.sorter import Sorter
from stsepr_mesa.engine.log import KEPT, Log
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import stay_table
from stsepr_mesa.runs.side_file import side_files
from tests.cli.conftest import stsepr  # noqa: F401
from tests.scale.test_checkpoint import RESULTS, RUN, after, assert_same_end


def town(engine="compiled", **more):
    settings = {"people": 60, "days": 8, "model": "sts-epr"} | more
    return MobilityModel("nyc", engine=engine, **settings)


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(spill, "HELD", 0)
    monkeypatch.setattr("stsepr_mesa.engine.memory.LONGEST_WINDOW", 1)


def stepped(model, ticks):
    for _ in range(ticks):
        model.step()
    return model


def open_in(folder):
    """The process's files there, nameless ones too."""
    gc.collect()
    links = [path.resolve() for path in Path(f"/proc/{psutil.Process().pid}/fd").iterdir()]
    return [link for link in links if link.parent == folder]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["compiled", "mesa"])
@pytest.mark.parametrize("model", ["sts-epr", "sts-epr-plus"])
def test_the_output_is_that_of_a_run_in_memory(request, engine, model):
    whole = town(engine, model=model)
    whole.run_to_end()
    request.getfixturevalue("on_disk")
    spilled = town(engine, model=model)
    assert_same_end(spilled, whole)
    assert all(isinstance(each.columns["tile"], spill.Spilled) for each in spilled.simulation.closed)
    assert len(spilled.simulation.closed) >= 3
    pd.testing.assert_frame_equal(
        pd.concat(spilled.collector.stays_in_parts(99), ignore_index=True), whole.stays()
    )
    for ours, theirs in zip(spilled.people[::20], whole.people[::20], strict=True):
        pd.testing.assert_frame_equal(ours.diary, theirs.diary)
        assert ours.visits == theirs.visits


def test_people_who_join_are_in_no_earlier_window(request):
    def with_a_newcomer():
        Person(model := stepped(town("mesa"), 100), uid="late")
        return model.run()

    whole = with_a_newcomer()
    request.getfixturevalue("on_disk")
    pd.testing.assert_frame_equal(with_a_newcomer(), whole)


def test_the_windows_of_parts_of_the_people_make_up_the_whole_log(on_disk):
    model = town(alpha=0)
    model.run_to_end()
    run, windows = model.simulation, []
    for members in (np.arange(0, 60, 2), np.arange(1, 60, 2)):
        part = Simulation(run.setup.part(members))
        while not part.finished:
            part.step()
        part.close_window()
        windows += [window._replace(people=members) for window in part.closed]
    log, some = Log.of(windows, run.log.until), slice(7, 22)
    for name in KEPT:
        assert np.array_equal(log.loaded(some).column(name, some), run.log.column(name, some))
    ends = np.cumsum(log.lengths)
    last_two = np.unique(np.maximum([ends - 2, ends - 1], ends - log.lengths))
    assert np.array_equal(log.tail(np.full(60, 2)).column("start"), log.column("start")[last_two])


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux")
def test_the_file_is_in_the_folder_has_no_name_and_goes_with_the_model(on_disk, tmp_path):
    model = stepped(town(folder=tmp_path), 100)
    assert len(open_in(tmp_path)) == 1
    assert not list(tmp_path.iterdir())
    del model
    assert not open_in(tmp_path)
    with pytest.raises(InputError, match="no such folder"):
        town(folder=tmp_path / "absent")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda run: pickle.loads(pickle.dumps(run))])
def test_a_copy_goes_its_own_way_and_outlives_the_original(on_disk, duplicate):
    first = stepped(town(), 100)
    twin, expected = duplicate(first.simulation), town()
    first.simulation.remove_person(3)
    first.run_to_end()
    del first
    gc.collect()
    while not twin.finished:
        twin.step()
    expected.run_to_end()
    pd.testing.assert_frame_equal(stay_table(twin), expected.stays())


def test_after_a_full_disk_the_run_can_go_on(on_disk, tmp_path):
    resource = pytest.importorskip("resource")
    town().run_to_end()  # or numba, saving what it compiles, would be the first to find the disk full
    model, usual = stepped(town(folder=tmp_path), 2), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, usual[1]))
    try:
        with pytest.raises(InputError, match=f"cannot be written to {tmp_path}"):
            model.run_to_end()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert_same_end(model, town())


def test_a_checkpoint_saves_each_move_once(on_disk, tmp_path):
    model, path = town(folder=tmp_path), tmp_path / "saved"
    after(model, 70, path)
    (side,), before = side_files(path), side_files(path)[0].read_bytes()
    Checkpoint(resumed := town(), path).restore()
    places = resumed.simulation.world.visits.base
    after(resumed, 70, path)
    assert resumed.simulation.world.visits.base is places  # they still grow without a copy
    logged = [each for each in resumed.simulation.state().values() if isinstance(each, spill.Spilled)]
    assert side_files(path) == [side]
    assert side.read_bytes().startswith(before)
    assert len(before) < side.stat().st_size == sum(each[:].nbytes for each in logged)
    Checkpoint(last := town(), path).restore()
    assert last.steps == 140
    for each in (last, resumed, model):
        assert_same_end(each, town())


def test_a_side_file_goes_with_its_checkpoint_and_is_made_anew_if_lost(on_disk, tmp_path):
    first = after(town(), 70, path := tmp_path / "saved")
    side_files(path)[0].unlink()
    with pytest.raises(InputError, match="Keep the two together"):
        Checkpoint(town(), path).restore()
    first.save()
    (side,) = side_files(path)
    whole = side.read_bytes()
    other = after(town(seed=1), 70, path)
    assert not side.exists()
    assert_same_end(first.model, town())
    (side,) = side_files(path)
    for damaged in (b"", side.read_bytes()[:-1], whole + whole):
        side.unlink()
        side.write_bytes(damaged)
        with pytest.raises(InputError, match="cut short or damaged"):
            Checkpoint(town(seed=1), path).restore()
    after(town(), 1, other.path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
def test_the_command_leaves_only_its_result(request, stsepr):  # noqa: F811
    assert stsepr(f"{RUN} --out whole").status == 0
    request.getfixturevalue("on_disk")
    assert stsepr(f"{RUN} --checkpoint-every 0 --out results/spilled").status == 0
    assert list(Path("results").iterdir()) == [Path("results/spilled")]
    for name in RESULTS:
        assert Path("results/spilled", name).read_bytes() == Path("whole", name).read_bytes(), name


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["compiled", "mesa"])
def test_ctrl_c_while_the_output_is_written_loses_nothing(on_disk, monkeypatch, stsepr, engine):  # noqa: F811
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("stsepr_mesa.runs.folder.write_run_report", interrupt)
        assert stsepr(f"{RUN} --engine {engine} --out late").status == 130
    assert len(side_files(Path("late.unfinished/checkpoint"))) == 1
    for more in ("--out late --resume", "--out whole"):
        assert stsepr(f"{RUN} --engine {engine} {more}").status == 0
    assert not Path("late.unfinished").exists()
    for name in RESULTS:
        assert Path("late", name).read_bytes() == Path("whole", name).read_bytes(), name


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 9), max_size=12), min_size=1, max_size=4), st.integers(1, 9))
def test_the_sorter_is_a_stable_sort_that_keeps_each_key_whole(runs, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spill, "HELD", 40)
        sorter, keys = Sorter(), np.array([key for run in runs for key in run], int)
        for rows in np.split(np.arange(len(keys)), np.cumsum([len(run) for run in runs])[:-1]):
            sorter.add(keys[rows], {"row": rows})
        parts = [part["row"] for part in sorter.parts(size)]
    assert np.concatenate(parts).tolist() == np.argsort(keys, kind="stable").tolist()
    assert sum(len({*keys[part]}) for part in parts) == len({*keys})
    assert all(0 < len(part) < size + np.bincount(keys).max() for part in parts) or not len(keys)
