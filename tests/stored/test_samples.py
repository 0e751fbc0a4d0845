"""What each released format version wrote still opens whole. The samples come from generated records."""

import json
from pathlib import Path

import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Profile, Scenario
from stsepr_mesa.cli import main

HERE = Path(__file__).parent


def test_a_version_1_profile_opens_whole(tmp_path):
    profile = Profile.load(HERE / "profile-1.json")
    assert (profile.people, profile.days, profile.timezone) == (30, 14, "Europe/Rome")
    profile.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(
        (HERE / "profile-1.json").read_text()
    )


@pytest.mark.parametrize("model", ["sts-epr-plus", "sts-epr", "timegeo", "where3"])
def test_a_version_1_profile_drives_each_of_its_fits(model):
    simulated = MobilityModel(Scenario(profile=HERE / "profile-1.json", model=model), engine="compiled")
    assert simulated.run()["uid"].nunique() == 30
    assert simulated.compare().scores["floor"].notna().any()


def test_a_stored_scenario_repeats_its_stored_run():
    table = MobilityModel(Scenario.load(HERE / "scenario-1.toml"), engine="compiled").run()
    pd.testing.assert_frame_equal(table, pd.read_parquet(HERE / "run-1" / "trajectories.parquet"))


def test_a_version_1_run_can_be_exported_and_compared(tmp_path):
    trajectories = HERE / "run-1" / "trajectories.parquet"
    for command in (["export", HERE / "run-1", "--what", "flows"], ["compare", trajectories, HERE / "run-1"]):
        with pytest.raises(SystemExit, match="0"):
            main([*map(str, command), "--out", str(tmp_path / command[0])])
    stored = pd.read_parquet(trajectories)
    trips = (stored["action"] != "start") & (stored["tile"] != stored["tile"].shift())
    assert pd.read_parquet(tmp_path / "export" / "flows.parquet")["trips"].sum() == trips.sum()
    assert (pd.read_csv(tmp_path / "compare" / "scores.csv").query("score == 'kl'")["value"] == 0).all()
