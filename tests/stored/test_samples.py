"""What each released format version wrote still opens whole. The samples come from generated records."""

import json
from pathlib import Path

import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Profile, Scenario
from stsepr_mesa.cli import main

HERE = Path(__file__).parent


def holds(later, earlier):
    if isinstance(earlier, dict):
        return all(holds(later[key], value) for key, value in earlier.items())
    if isinstance(earlier, list) and earlier and isinstance(earlier[0], dict):
        return len(later) == len(earlier) and all(map(holds, later, earlier))
    return later == earlier


def test_a_version_1_profile_opens_whole(tmp_path):
    profile = Profile.load(HERE / "profile-1.json")
    assert (profile.people, profile.days, profile.timezone) == (30, 14, "Europe/Rome")
    profile.save(tmp_path / "again.json")
    stored, again = (
        json.loads(path.read_text()) for path in (HERE / "profile-1.json", tmp_path / "again.json")
    )
    where = profile.fits["where"]
    for name in ("homes", "workplaces", "third_places"):
        assert dict(stored["fits"]["where"].pop(name)) == {
            t: n for t, n in enumerate(getattr(where, name)) if n
        }
    rows = stored["fits"]["where"].pop("hourly")
    assert [where.hourly[tile, hour] for hour, tile, _ in rows] == [records for *_, records in rows]
    assert again["graph"]["degree_counts"] == stored.pop("degree_counts")
    assert holds(again, stored | {"version": again["version"]})


@pytest.mark.parametrize("model", ["sts-epr-plus", "sts-epr", "timegeo", "where3"])
def test_a_version_1_profile_drives_each_of_its_fits(model):
    simulated = MobilityModel(Scenario(profile=HERE / "profile-1.json", model=model), engine="compiled")
    assert simulated.run()["uid"].nunique() == 30
    assert simulated.compare().scores["floor"].notna().any()


def test_a_version_2_profile_of_a_survey_opens_whole_and_drives_its_days(tmp_path):
    path = HERE / "profile-2-survey.json"
    Profile.load(path).save(tmp_path / "again.json")
    stored, again = (json.loads(each.read_text()) for each in (path, tmp_path / "again.json"))
    assert (stored["version"], stored["kind"]) == (2, "survey")
    assert holds(again, stored | {"version": again["version"]})
    model = MobilityModel(Scenario(profile=path, days=7), engine="compiled")
    model.run_to_end()
    to_school = model.stays().query("purpose == 'education'")
    assert len(to_school) > 100
    assert to_school["mode"].value_counts().idxmax() == "walk"  # as the made-up survey's pupils do
    assert model.compare().headline


def test_a_stored_scenario_means_what_it_did():
    stored = json.loads((HERE / "run-1" / "run.json").read_text())
    scenario = Scenario.load(HERE / "scenario-1.toml")
    assert set(scenario.given) == set(stored["given"])
    settings = scenario.to_json(names_only=True)
    assert holds(settings, {key: stored["scenario"][key] for key in stored["given"] if key != "profile"})
    assert MobilityModel(scenario, engine="compiled").run()["uid"].nunique() == stored["people"]


@pytest.mark.slow
@pytest.mark.parametrize("run", [HERE / "run-1", HERE / "run-2"], ids=lambda run: run.name)
def test_a_stored_run_can_be_exported_and_compared(tmp_path, run):
    trajectories = run / "trajectories.parquet"
    for command in (["export", run, "--what", "flows"], ["compare", trajectories, run]):
        with pytest.raises(SystemExit, match="0"):
            main([*map(str, command), "--out", str(tmp_path / command[0])])
    stored = pd.read_parquet(trajectories)
    trips = (stored["action"] != "start") & (stored["tile"] != stored["tile"].shift())
    assert pd.read_parquet(tmp_path / "export" / "flows.parquet")["trips"].sum() == trips.sum()
    scores = pd.read_csv(tmp_path / "compare" / "scores.csv", index_col="measure").query("score == 'kl'")
    assert (scores["value"].drop("places_by_time") == 0).all()  # so few people make no zone
