import io
import tempfile

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.app import exports, workspace
from stsepr_mesa.app.draft import Draft
from stsepr_mesa.app.realism import measurement
from stsepr_mesa.app.scene import scene
from stsepr_mesa.app.workspace import Workspace
from stsepr_mesa.cli import main
from tests.helpers import wanderers

pytestmark = pytest.mark.slow


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def space(tmp_path, temporary):
    start = tmp_path / "small.toml"
    start.write_text('base = "nyc"\npeople = 60\ndays = 3\n')
    opened = Workspace(str(start))
    opened.reset()
    yield opened
    opened.close()


def upload(space, key=None, path=None, **reading):
    draft = Draft(space)
    if key:
        draft.add(key, path.name, path.read_bytes())
    for name, value in reading.items():
        draft.set(name, value)
    draft.apply()


def assert_repeats_headless(space, side, folder):
    model = space.models[side]
    model.run_to_end()
    (folder / "scenario.toml").write_bytes(exports.scenario_file(space, model))
    shown = pd.read_parquet(io.BytesIO(exports.trajectories_parquet(space, model)))
    stays = pd.read_parquet(io.BytesIO(exports.stays_parquet(space, model)))
    space.close()
    with pytest.raises(SystemExit, match="0"):
        main(["run", str(folder / "scenario.toml"), "--no-report", "--out", str(folder / "out")])
    assert len(shown) > 2 * len(model.ids)
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "out" / "trajectories.parquet"), shown)
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "out" / "stays.parquet"), stays)


def test_the_scenario_file_repeats_a_changed_run(space, tmp_path):
    space.choose_city("london")
    space.compare(True)
    for key, value in {"model": "geosim-d", "seed": 7, "rho": 0.33, "speed": 5.0, "tau": "9"}.items():
        space.change(1, key, value)
    assert 'profile = "london"' in exports.scenario_file(space, space.models[1]).decode()
    assert_repeats_headless(space, 1, tmp_path)


@pytest.mark.parametrize("keep_ids", [None, True])
def test_the_scenario_file_repeats_a_run_on_uploads_that_are_gone(space, own_files, tmp_path, keep_ids):
    records, friends, uids = own_files
    upload(space, "records", records)
    upload(space, "friends", friends)
    for key, value in {"gamma": 0.5, "seed": 3}.items():
        space.change(0, key, value)
    upload(space, timezone="Europe/Paris", tile_size="400", keep_ids=keep_ids)
    assert set(space.models[0].ids) == set(uids if keep_ids else "012345")
    assert_repeats_headless(space, 0, tmp_path)


def test_friendships_alone_keep_their_ids_only_if_asked(space, own_files):
    _, friends, uids = own_files
    upload(space, "friends", friends)
    assert uids[0] not in space.models[0].ids
    upload(space, keep_ids=True)
    assert set(space.models[0].ids) == set(uids)


def test_reset_replays_the_same_run_with_the_same_settings(space):
    space.change(0, "alpha", 0.9)
    first = space.models[0].run()
    space.reset()
    assert (space.models[0].scenario.alpha, space.models[0].steps) == (0.9, 0)
    pd.testing.assert_frame_equal(space.models[0].run(), first)


def test_sides_share_the_seed_and_differ_in_any_setting(space):
    space.change(0, "model", "sts-epr")
    space.compare(True)
    space.change(1, "relevance", "uniform")
    space.change(1, "seed", 5)
    assert [(m.scenario.seed, m.scenario.relevance) for m in space.models] == [(5, "data"), (5, "uniform")]
    assert space.labels == ["sts-epr, relevance = data", "sts-epr, relevance = uniform"]


def test_another_model_brings_its_own_parameters(space):
    space.change(0, "alpha", 0.9)
    space.change(0, "model", "d-epr")
    expected = MobilityModel(Scenario.load("nyc", people=60, days=3, model="d-epr")).run()
    pd.testing.assert_frame_equal(space.models[0].run(), expected)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("rho", 5, "rho = 5"), ("people", 50_001, "limit of 50,000"), ("model", "none", "the models are")],
)
def test_a_refused_change_loses_nothing(space, key, value, message):
    before = space.choices, space.models
    with pytest.raises(InputError, match=message):
        space.change(0, key, value)
    assert (space.choices, space.models) == before


def test_a_run_too_long_for_its_people_is_refused(space):
    space.change(0, "days", 365)
    with pytest.raises(InputError, match="18,250,000 person-days"):
        space.change(0, "people", 50_000)


def test_a_file_with_too_many_people_gets_the_limit_and_a_note(space, own_files, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_PEOPLE", 4)
    upload(space, "records", own_files[0])
    assert space.models[0].scenario.people == 4
    assert any("have 6 people" in text for text in space.notes)


def test_uploads_are_kept_only_while_they_are_used(space, own_files, temporary):
    def kept():
        return sorted(path.name for path in temporary.rglob("*") if path.is_file())

    records, friends, _ = own_files
    draft = Draft(space)
    draft.add("records", "..\\../escape.csv", records.read_bytes())
    assert kept() == ["escape.csv"]
    draft.apply()
    upload(space, "records", records)
    upload(space, "friends", friends)
    draft = Draft(space)
    draft.add("records", "bad.csv", b"a,b\n1,2\n")
    with pytest.raises(InputError, match=r"^bad\.csv"):
        draft.apply()
    assert draft.preview().problem.startswith("bad.csv")
    draft.discard()
    assert kept() == [friends.name, records.name]
    draft = Draft(space)
    draft.remove("friends")
    draft.apply()
    assert kept() == [records.name]
    space.close()
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("name", ["", "..", "x" * 400 + ".csv", "run.pkl"])
def test_odd_file_names_are_refused_with_a_message(space, own_files, name):
    def use():
        draft = Draft(space)
        draft.add("records", name, own_files[0].read_bytes())
        draft.apply()

    with pytest.raises(InputError):
        use()


def test_new_records_keep_a_starting_scenarios_tiling_and_say_what_else_goes(own_files, tmp_path, temporary):
    records, friends, _ = own_files
    start = tmp_path / "paris.toml"
    start.write_text(
        f'records = "{records.name}"\nfriends = "{friends.name}"\ntimezone = "Europe/Paris"\n'
        'tiling = "hexagons"\nmin_people = 2\nmodel = "sts-epr"\n'
    )
    space = Workspace(str(start))
    draft = Draft(space)
    draft.add("records", "other.csv", records.read_bytes())
    assert "of paris.toml do not apply to your files: friendships, time zone." in draft.preview().notes[0]
    draft.apply()
    used = space.models[0].scenario
    assert (used.tiling, used.min_people, used.friends, used.timezone) == ("hexagons", 2, None, None)
    space.close()


def test_a_corrected_file_keeps_its_friendships_and_another_does_not(space, own_files):
    records, friends, _ = own_files
    draft, content = Draft(space), records.read_bytes()
    draft.add("friends", friends.name, friends.read_bytes())
    draft.add("records", "a.csv", content.replace(b"uid,", b"who,", 1))
    draft.name_column("uid", "who")
    draft.set("timezone", "Europe/Paris")
    assert not draft.preview().problem
    draft.add("records", "a.csv", content)
    assert (set(draft.files), draft.settings) == ({"records", "friends"}, {"timezone": "Europe/Paris"})
    draft.add("records", "b.csv", content)
    assert (set(draft.files), draft.settings) == ({"records"}, {})
    draft.set("timezone", "Europe/Paris")
    draft.remove("records")
    draft.add("friends", friends.name, friends.read_bytes())
    draft.add("records", "c.csv", content)
    assert (set(draft.files), draft.settings) == ({"records", "friends"}, {})


def test_another_citys_file_of_the_same_name_keeps_nothing(space, own_files):
    records, friends, _ = own_files
    draft = Draft(space)
    draft.add("records", "a.csv", records.read_bytes())
    draft.add("friends", friends.name, friends.read_bytes())
    draft.set("timezone", "Europe/Paris")
    draft.add("records", "a.csv", wanderers()[["uid", "datetime", "lat", "lng"]].to_csv(index=False).encode())
    assert (set(draft.files), draft.settings) == ({"records"}, {})


def test_zones_alone_are_a_census_and_keep_nothing_of_the_records(space, own_files):
    rows = [f"z{n},{48.85 + 0.01 * (n % 3)},{2.35 + 0.01 * (n // 3)},{10 + n}" for n in range(9)]
    draft = Draft(space)
    draft.add("records", "a.csv", own_files[0].read_bytes())
    draft.set("timezone", "Asia/Tokyo")
    draft.add("zones", "tracts.csv", "\n".join(["zone,lat,lng,population", *rows]).encode())
    assert "126" in draft.preview().lines["Census"]
    draft.remove("records")
    assert "126" in draft.preview().lines["Census"]
    assert draft.settings == {}
    draft.add("stations", "stops.csv", b"id,lat,lng\n1,48.85,2.35\n")
    with pytest.raises(InputError, match="stations needs records"):
        draft.apply()
    draft.remove("stations")
    draft.apply()
    assert (space.place, len(space.models[0].people)) == ("tracts", 126)


@pytest.mark.parametrize(
    ("changes", "dates"),
    [
        ({"until": "2012-04-10 12:00"}, ("2012-04-10 06:00:00", "2012-04-10 12:00:00")),
        ({"from": "2012-04-12"}, ("2012-04-12 00:00:00", "2012-04-12 06:00:00")),
        ({"from": "2012-04-10"}, ("2012-04-10 00:00:00", "2012-04-11 06:00:00")),
    ],
)
def test_a_date_moved_past_the_other_takes_it_along(space, changes, dates):
    space.intervene(0, "curfews", {"hours": (22, 5), "until": "2012-04-11 06:00"})
    space.amend("curfews", 0, changes)
    [curfew] = space.models[1].scenario.curfews
    assert (str(curfew.from_), str(curfew.until)) == dates


def test_a_formula_in_an_id_is_defused_in_the_csv(space, own_files):
    upload(space, "records", own_files[0], keep_ids=True)
    table = pd.read_csv(io.BytesIO(exports.trajectories_csv(space, space.models[0])), dtype=str)
    assert "'=1+1" in set(table["uid"])


def test_a_closure_and_a_switch_need_no_refit_and_the_file_repeats_them(space, own_files, tmp_path):
    upload(space, "records", own_files[0])
    space.change(0, "days", None)
    inputs = space.models[0].inputs
    space.intervene(0, "closures", {"area": (2.34, 48.872, 2.37, 48.88)})
    space.change(1, "rho", 0.5)
    space.change(1, "bursts", False)
    baseline, what_if = space.models
    assert baseline.inputs is what_if.inputs is inputs
    assert baseline.scenario == what_if.scenario.baseline() != what_if.scenario
    assert baseline.scenario.rho == 0.5
    assert_repeats_headless(space, 1, tmp_path)


def test_a_files_interventions_are_shown_and_stay_with_their_city(tmp_path, capsys):
    gpd.GeoSeries([shapely.box(-74, 40.745, -73.97, 40.765)], crs=4326).to_file(tmp_path / "area.geojson")
    start = tmp_path / "plan.toml"
    start.write_text(
        'base = "nyc"\npeople = 60\ndays = 14\n[[curfews]]\nhours = [22, 5]\n'
        '[[closures]]\narea = "area.geojson"\nfrom = 2012-04-11\nuntil = 2012-04-12T06:00:00\n'
    )
    space = Workspace(str(start))
    space.reset()
    assert [[area["ticks"] for area in scene(model, "")["areas"]] for model in space.models] == [
        [],
        [[24, 54]],
    ]
    space.choose_city("london")
    assert [bool(model.scenario.interventions) for model in space.models] == [False]
    space.choose_city("plan.toml")
    space.amend("curfews", 0, None)
    assert (len(space.models[1].scenario.closures), space.models[1].scenario.curfews) == (1, ())
    assert_repeats_headless(space, 1, tmp_path)
    said = capsys.readouterr().out
    assert "What if: Closure of area.geojson, from 2012-04-11 until 2012-04-12 06:00." in said


def test_santiago_opens_at_a_size_that_plays_and_is_judged_by_its_days():
    space = Workspace("santiago")
    space.reset()
    assert len(space.models[0].people) == workspace.PLAYABLE < Scenario.load("santiago").people
    space.choose_city("london")
    assert len(space.models[0].people) == 622
    space.change(0, "people", 100)
    space.choose_city("santiago")
    (model,) = space.models
    assert "too little to tell" in measurement(model)()["headline"]
    for _ in range(56):
        model.step()
    shown, comparison = measurement(model)(), model.compare()
    assert shown["headline"] == comparison.headline
    assert [chart["grade"] for chart in shown["measures"].values()] == [f.grade for f in comparison.findings]
    out = shown["measures"]["weekdays_activities"]
    for side in out["real"], out["synthetic"]:
        assert side[out["labels"].index("03:00")] < 0.1 < 0.3 < side[out["labels"].index("12:00")]
