import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.output import write_csv
from stsepr_mesa.data.own_output import ACTIONS
from stsepr_mesa.data.records import read_records
from stsepr_mesa.engine.tables import ACTION_NAMES
from tests.data.made_up import visits

HOUR = pd.Timedelta(hours=1).as_unit("us")
IN_UTC = visits().assign(datetime=lambda frame: frame["datetime"].dt.tz_localize("UTC"))


def test_the_reader_knows_every_action():
    assert set(ACTION_NAMES) == ACTIONS


@pytest.mark.parametrize(
    "own",
    [
        {"action": ["start", "end"] * 24},
        {"action": "start"},
        {"action": ["home", "work"] * 24},
        {"action": ["start", "stay"] * 24, "tile": 3, "leaving_datetime": "soon"},
        {"action": range(48)},
        {"tile": "12/2134/1472"},
        {"leaving_datetime": IN_UTC["datetime"] - HOUR},
        {"leaving_datetime": visits()["datetime"]},
    ],
)
def test_a_users_columns_with_our_names_change_nothing(own):
    records = read_records(IN_UTC.assign(**own))
    assert_frame_equal(records, read_records(IN_UTC))
    assert str(records["datetime"].dt.tz) == "Europe/Rome"


@pytest.mark.parametrize("later", ["hop", "stay", "individual_return"])
@pytest.mark.parametrize("moves", [0, 7])
def test_a_run_is_recognised(later, moves):
    run = visits(people=10, each=8).groupby("uid").head(moves + 1).reset_index(drop=True)
    first = ~run["uid"].duplicated()
    run.loc[first, "datetime"] = pd.Timestamp("2023-05-01")
    run = run.assign(tile=3, action=first.map({True: "start", False: later}))
    assert_frame_equal(read_records(run), run)


def test_stays_keep_their_ends():
    stays = visits().assign(leaving_datetime=lambda frame: frame["datetime"] + HOUR)
    assert_frame_equal(read_records(stays), stays)


def test_a_runs_stays_are_read_as_visits_with_their_ends():
    stays = visits().assign(leaving_datetime=lambda frame: frame["datetime"] + HOUR)
    assert_frame_equal(read_records(stays.assign(tile=3, purpose="home", mode="walk")), stays)


def test_our_csv_reads_back_whole(tmp_path):
    ids = ["'-1", "'a", "+44 20", "-1", "=A1", "@ann"]
    records = visits().assign(uid=[uid for uid in ids for _ in range(8)])
    write_csv(records.rename(columns={"uid": "@who"}), tmp_path / "a.csv")
    assert_frame_equal(read_records(tmp_path / "a.csv", columns={"uid": "@who"}), records)
    (tmp_path / "b.csv").write_text("source,target\n'-1,''-1\n")
    assert read_friends(tmp_path / "b.csv").to_numpy().tolist() == [["'-1", "-1"]]
    records.assign(uid="'-1").to_parquet(tmp_path / "a.parquet")
    assert set(read_records(tmp_path / "a.parquet")["uid"]) == {"'-1"}
