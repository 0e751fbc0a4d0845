"""Checkpoints of each released version give back their moves, whether or not today's draws are the same."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Checkpoint, InputError, MobilityModel, Profile, Scenario
from stsepr_mesa.fitting import inputs
from stsepr_mesa.scenario import BUNDLED
from tests.helpers import EXACT, Timetable

FIRST, SECOND = (Path(__file__).parent / f"checkpoint-{version}" for version in (1, 2))
TOWN = Scenario(
    records=FIRST / "records.csv", friends=FIRST / "friends.csv", model="sts-epr", days=3, tie_formation=0.5
)


def restore(name, scenario, folder):
    model = MobilityModel(scenario, engine="compiled")
    Checkpoint(model, shutil.copyfile(FIRST / f"{name}.checkpoint", folder / "saved")).restore()
    return model


def salvage(name, scenario, folder, message):
    with pytest.raises(InputError, match=f"now in .*saved-trajectories.parquet.*{message}"):
        restore(name, scenario, folder)
    assert (folder / "saved").read_bytes() == (FIRST / f"{name}.checkpoint").read_bytes()
    return pd.read_parquet(folder / "saved-trajectories.parquet"), pd.read_parquet(FIRST / f"{name}.parquet")


def test_a_version_1_run_on_records_gives_its_real_ids_and_places(tmp_path):
    pd.testing.assert_frame_equal(*salvage("town", TOWN, tmp_path, "keep_ids=true --set min_people=1"))


def test_with_the_settings_of_then_it_resumes_or_gives_its_moves(tmp_path):
    try:
        table = restore("town", TOWN.replace(**EXACT), tmp_path).trajectories()
    except InputError:
        table = pd.read_parquet(tmp_path / "saved-trajectories.parquet")
    pd.testing.assert_frame_equal(table, pd.read_parquet(FIRST / "town.parquet"))


def test_no_coordinates_are_made_up_if_the_records_now_give_another_map(tmp_path, monkeypatch):
    read = inputs.read_tables

    def without_the_south(scenario):
        tables = read(scenario)
        return tables._replace(records=tables.records.query("lat > lat.min()").reset_index(drop=True))

    monkeypatch.setattr(inputs, "read_tables", without_the_south)
    salvaged, then = salvage("town", TOWN, tmp_path, "by number")
    pd.testing.assert_frame_equal(salvaged.drop(columns="uid"), then.drop(columns=["uid", "lat", "lng"]))


def test_a_version_1_run_on_a_bundled_profile_gives_its_moves_on_todays_tiles(tmp_path):
    scenario = Scenario.load("nyc", people=12, days=3)
    salvaged, then = salvage("nyc", scenario, tmp_path, "nearest tile")
    pd.testing.assert_frame_equal(salvaged.drop(columns=["lat", "lng"]), then)
    assert salvaged["lat"].between(40.5, 41).all()
    assert salvaged["lng"].between(-74.3, -73.6).all()
    with pytest.raises(InputError, match="the content of profile has changed"):
        restore("nyc", scenario.replace(profile="london"), tmp_path)


def test_the_stand_ins_for_bundled_tiles_are_on_the_bundled_grids():
    with np.load(BUNDLED / "version-1-tiles.npz") as stored:
        keys = {name.split()[0]: stored[name] for name in stored}
    assert {name: len(each) for name, each in keys.items()} == {
        "nyc.profile.json": 9780,
        "london.profile.json": 12_702,
    }
    for name, each in keys.items():
        assert np.isin(each, Profile.load(BUNDLED / name).tiles.keys).mean() > 0.5


def hamlet():
    """Its homes, friendships and diaries are given, so that it does not rest on how they are drawn."""
    files = {key: SECOND / f"{key}.csv" for key in ("tiles", "homes", "friends")}
    scenario = Scenario(**files, relevance_column="relevance", model="sts-epr", start="2024-01-01", days=32)
    return MobilityModel(scenario, scheduler=Timetable(*range(30, 760, 60)))


def test_a_version_2_checkpoint_resumes():
    """It was saved in its second window. Before that, a was removed, e added, and d given a new home."""
    Checkpoint(model := hamlet(), SECOND / "checkpoint").restore()
    assert (model.steps, [(person.uid, person.home) for person in model.people]) == (
        700,
        [("b", 1), ("c", 2), ("d", 5), ("e", 4)],
    )
    pd.testing.assert_frame_equal(model.trajectories(), pd.read_parquet(SECOND / "trajectories.parquet"))
    assert model.run()["datetime"].max() == pd.Timestamp("2024-02-01 06:00")
