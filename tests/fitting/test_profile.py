"""Profiles: what they hold, and their files."""

import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Profile, Scenario, fit
from stsepr_mesa.catalogue import CATALOGUE
from tests.helpers import commuters, on_map, scattered, simulate, wanderers

SCENARIOS = Path(__file__).parents[2] / "scenarios"
REAL = Scenario(records=wanderers(), timezone="Europe/Rome", model="sts-epr")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "town.profile.json"
    fit(REAL).save(path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("model", [name for name in CATALOGUE if name != "buscope"])
def test_a_profile_runs_exactly_like_its_records(saved, model):
    changes = {"model": model, "people": 20, "days": 3}
    pd.testing.assert_frame_equal(
        simulate(Scenario(profile=saved, **changes)), simulate(REAL.replace(**changes))
    )


def test_a_profile_scores_like_its_records_and_saves_as_it_was_read(saved, tmp_path):
    models = [
        MobilityModel(each, engine="compiled")
        for each in (REAL.replace(people=30), REAL.replace(profile=saved))
    ]
    for model in models:
        model.run_to_end()
    pd.testing.assert_frame_equal(models[0].compare().scores, models[1].compare().scores, rtol=1e-4)
    Profile.load(saved).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(saved.read_text())


@pytest.mark.slow
def test_own_tiles_survive_the_round_trip(tmp_path):
    tiles = scattered(40).assign(tile=lambda table: "Stop, " + table["tile"])
    scenario = on_map(tiles, "sts-epr", records=wanderers(), people=9)
    fit(scenario).save(tmp_path / "own.json")
    stored = Scenario(profile=tmp_path / "own.json", model="sts-epr", people=9)
    pd.testing.assert_frame_equal(MobilityModel(stored).run(), MobilityModel(scenario).run())


@pytest.mark.slow
@pytest.mark.parametrize("model", ["universal", "buscope"])
def test_no_id_and_no_history_enters_a_profile(saved, tmp_path, model):
    named = wanderers().assign(uid=lambda table: "secret-" + table["uid"])
    scenario = REAL.replace(records=named, model=model)
    fit(scenario).save(tmp_path / "fitted.json")
    assert (tmp_path / "fitted.json").read_bytes() == saved.read_bytes()
    MobilityModel(scenario, engine="compiled").inputs.profile.save(tmp_path / "of-a-run.json")
    of_a_run, aggregates = (json.loads(path.read_text()) for path in (tmp_path / "of-a-run.json", saved))
    assert of_a_run | {"fits": {}} == aggregates | {"fits": {}}
    assert of_a_run["fits"].items() <= aggregates["fits"].items()


@pytest.mark.slow
def test_timing_can_be_borrowed_by_a_map_with_no_records(tmp_path):
    fit(Scenario(records=commuters(), model="sts-epr")).save(tmp_path / "commuters.json")
    scenario = on_map(scattered(9), "sts-epr", people=5)
    assert set(simulate(scenario.replace(timing_from=tmp_path / "commuters.json"))["hour"] % 24) == {0, 9, 17}
    with pytest.raises(InputError, match="timing_from"):
        simulate(scenario)


@pytest.mark.slow
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_profile_is_refused(saved, tmp_path, kept):
    whole = saved.read_bytes()
    (tmp_path / "cut.json").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match=r"cut\.json is not a whole profile"):
        Profile.load(tmp_path / "cut.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 999}, "version 999.*Upgrade"),
        ({"format": "stsepr-run"}, "another kind"),
        ({"relevance": [1, 2]}, "relevance"),
        ({"tiles": None}, "not a whole"),
        ({"people": 0}, "people"),
        ({"days": -1}, "days"),
        ({"timezone": "Mars/Olympus"}, "Mars/Olympus"),
    ],
    ids=str,
)
def test_a_newer_or_edited_profile_is_refused(saved, tmp_path, change, message):
    (tmp_path / "odd.json").write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(InputError, match=rf"odd\.json.*{message}"):
        Profile.load(tmp_path / "odd.json")


def test_a_missing_profile_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.json"):
        Profile.load(tmp_path / "gone.json")


def leaves(stored, path=""):
    if isinstance(stored, dict | list):
        for key, value in stored.items() if isinstance(stored, dict) else enumerate(stored):
            yield from leaves(value, f"{path}/{key}")
    else:
        yield path, stored


def tolerance(key):
    """Where a fit simulates, another machine's last digit changes the draws.

    These are about twice the shifts that a change of 0.03% in the hazard caused.
    """
    if key.startswith(("/fits/habits/near", "/fits/habits/back", "/fits/habits/ranges")):
        return {"rel": 0.6}
    if key.startswith("/fits/attraction/regional"):
        return {"rel": 0.2}
    if key.startswith(("/fits/habits", "/fits/attraction/sharpness")):
        return {"rel": 0.05, "abs": 1e-3}
    return {"rel": 0.02 if key.startswith("/fits/bursty") else 1e-6}


@pytest.mark.slow
def test_the_bundled_profiles_are_what_their_script_rebuilds(real_data, tmp_path):
    runpy.run_path(str(SCENARIOS / "rebuild_profiles.py"))["rebuild"](real_data, tmp_path)
    for name in ("nyc.profile.json", "london.profile.json"):
        rebuilt, bundled = (
            dict(leaves(json.loads((folder / name).read_text()))) for folder in (tmp_path, SCENARIOS)
        )
        assert rebuilt.keys() == bundled.keys()
        differing = [key for key in bundled if rebuilt[key] != bundled[key]]
        assert [
            key for key in differing if rebuilt[key] != pytest.approx(bundled[key], **tolerance(key))
        ] == []
