"""What a checkpoint keeps: every window of a long run, Mesa's side, and files with other fields."""

import json
import zipfile

import pandas as pd
import pytest

from stsepr_mesa import Checkpoint, MobilityModel, Person, Scenario
from tests.baseline.cases import CASES
from tests.helpers import Timetable, on_map, scattered
from tests.scale.test_checkpoint import after, assert_same_end


def restored(model, path):
    Checkpoint(model, path).restore()
    return model


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        "sts-epr-plus",
        "timegeo",
        "where3",
        "hours",
        "short memory",
        "waits on roads",
        "ties",
        "map",
        "restraint",
    ],
)
def test_a_run_that_is_restored_around_each_new_window_ends_the_same(tmp_path, case):
    whole = MobilityModel(Scenario(**CASES[case]), engine="compiled")
    run, renewals = whole.simulation, []
    while whole.running:
        renewals += [run.tick] * run.planner.is_due(run.tick)
        whole.step()
    assert len(renewals) >= 2

    def new():
        return MobilityModel(whole.scenario, engine="compiled", inputs=whole.inputs)

    model = new()
    for tick in [0, *(tick + shift for tick in renewals for shift in (0, 1)), whole.steps]:
        model = restored(new(), after(model, tick - model.steps, tmp_path / "saved").path)
        assert model.steps == tick
    assert not model.running
    assert_same_end(model, whole)
    pd.testing.assert_frame_equal(model.stays(), whole.stays())


def village(**settings):
    scheduler = settings.pop("own", None)
    settings = {"people": 20, "days": 32, "scheduler": "hours", "alpha": 0.6, "tie_kinds": True} | settings
    return MobilityModel(on_map(scattered(30), "sts-epr", **settings), scheduler=scheduler)


def edit(model, shift):
    """One change of each kind."""
    people, graph = list(model.people), model.network.G
    people[shift].remove()
    newcomer = Person(model, home=3 + shift, uid=f"new {shift}")
    Person(model).remove()
    graph.add_edge(newcomer.uid, people[5].uid, kind="family")
    graph.remove_edge(*next(iter(graph.edges)))
    people[6].move_to(model.space[7 + shift])
    people[7].home, people[-1].home = 9 + shift, 20 + shift
    model.space[11 + shift].relevance = 500


def seen(model):
    return {
        "people": [(p.uid, p.home, p.cell.coordinate, p.visits, p.time, p.unique_id) for p in model.agents],
        "ties": {frozenset(ends): tie for *ends, tie in model.network.G.edges(data="kind")},
        "nodes": list(model.network.G),
        "relevance": model.space.tiles["relevance"].tolist(),
        "clock": (model.steps, getattr(model, "time", None), model.now),  # Mesa 3.3 has no time
        "draws": (model.random.random(), model.rng.random()),
    }


@pytest.mark.slow
@pytest.mark.parametrize("steps_since", [0, 30])
@pytest.mark.parametrize("settings", [{}, {"own": Timetable(*range(5, 760, 7))}], ids=["hours", "own"])
def test_mesas_edits_and_clock_are_kept(tmp_path, steps_since, settings):
    stopped = after(village(**settings), 20, tmp_path / "saved").model
    edit(stopped, 0)
    stopped.random.random(), stopped.rng.random()
    checkpoint = after(stopped, 20, tmp_path / "saved")
    edit(stopped, 1)
    for _ in range(steps_since):
        stopped.step()
    checkpoint.save()
    resumed = restored(village(**settings), checkpoint.path)
    assert (resumed.steps, len(resumed.people)) == (40 + steps_since, 20)
    assert seen(resumed) == seen(stopped)
    for model in (resumed, stopped):
        edit(model, 2)
    assert_same_end(resumed, stopped)
    assert seen(resumed) == seen(stopped)
    pd.testing.assert_frame_equal(resumed.population(), stopped.population())


def test_an_edit_between_two_saves_of_one_tick_is_kept(tmp_path):
    checkpoint = after(village(), 5, tmp_path / "saved")
    checkpoint.model.network.G.clear_edges()
    checkpoint.save()
    assert restored(village(), checkpoint.path).friendships.empty


def rewrite(path, change):
    """`change` is given the arrays' layouts and the members' bytes."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members.pop("header.json"))
    change(header["arrays"], members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in ({"header.json": json.dumps(header)} | members).items():
            archive.writestr(name, content)


def lack_a_field(arrays, members):
    for name, field in (("people", "work"), ("activities", "travel")):
        del arrays[name]["fields"][field], members[f"{name}/{field}"]


def lack_an_array(arrays, members):
    del arrays["relevance"], members["relevance/values"]


def have_more(arrays, members):
    arrays["people"]["fields"]["mood"] = ["<f4", 2]
    arrays["weather"] = {"rows": 3, "fields": {"values": ["<i2"]}}
    members |= {"people/mood": b"\1" * 8 * arrays["people"]["rows"], "weather/values": b"\1" * 6}


@pytest.mark.parametrize("change", [lack_a_field, lack_an_array, have_more])
def test_a_file_with_fewer_or_more_fields_resumes(tmp_path, change):
    stopped = village()
    Person(stopped).remove()
    rewrite(after(stopped, 50, tmp_path / "saved").path, change)
    assert_same_end(restored(village(), tmp_path / "saved"), stopped)
