"""Travel surveys through each command."""

import json
from pathlib import Path

import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario

pytestmark = pytest.mark.slow

SMALL = "--set people=300 --set days=3"


def page(folder):
    return Path(folder, "report.html").read_text(encoding="utf-8")


def described(folder):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


def test_santiago_runs_and_is_exported(stsepr):
    ran = stsepr(f"run santiago {SMALL} --out out")
    stays, records = (pd.read_parquet(f"out/{name}.parquet") for name in ("stays", "trajectories"))
    assert (
        f"300 people made {len(stays):,} stays and {(records['action'] != 'start').sum():,} records"
        in ran.out
    )
    assert (described("out")["stays"], described("out")["borrowed"]) == (len(stays), {})
    assert "Activities by the hour" in page("out")
    assert "Borrowed" not in page("out")
    assert stsepr("export out --what trips --out trips.parquet").status == 0
    assert len(pd.read_parquet("trips.parquet")) == len(stays) - 300


def test_borrowed_days_are_credited(stsepr):
    assert "borrowed from Santiago" in stsepr(f"run london {SMALL} --out out").err
    assert described("out")["borrowed"] == {"whole days": "Santiago's travel survey of 2012"}
    assert "whole days, from Santiago" in page("out")


def test_a_part_of_a_real_survey_is_fitted_with_its_persons(stsepr, real_data):
    persons, trips = (
        pd.read_csv(real_data / f"surveys/santiago/{name}.csv.gz") for name in ("persons", "trips")
    )
    persons = persons[persons["household"].isin(persons["household"].unique()[::40])]
    persons.to_csv("persons.csv", index=False)
    trips[trips["uid"].isin(persons["uid"])].drop(columns="mode").to_csv("trips.csv", index=False)
    fitted = stsepr("fit --records trips.csv --persons persons.csv --tile-size 2000 --out town.json")
    assert f"Fitted {len(persons):,} diaries" in fitted.out
    assert "Borrowed: modes, from Santiago" in fitted.out
    assert "Borrowed: modes" in stsepr(f"run --set profile=town.json {SMALL} --no-report --out out").err
    assert list(described("out")["borrowed"]) == ["modes"]


def test_the_report_on_a_survey_in_one_table_names_no_folder(stsepr, real_data, tmp_path):
    pd.read_csv(real_data / "surveys/seattle/trips.csv.gz", nrows=1500).to_csv("trips.csv", index=False)
    assert stsepr(f"run {SMALL} --out out --records", tmp_path / "trips.csv").status == 0
    assert "going by its columns" in page("out")
    assert str(tmp_path) not in page("out")


def test_a_batch_scores_the_days_of_each_run(stsepr):
    assert stsepr(f"batch santiago {SMALL} --replicates 2 --workers 1 --out out").status == 0
    scores = pd.read_csv("out/scores.csv").query("seed == 1").reset_index(drop=True)
    model = MobilityModel(Scenario.load("santiago", people=300, days=3, seed=1), engine="compiled")
    model.run_to_end()
    pd.testing.assert_frame_equal(scores.iloc[:, -4:], model.compare().scores)
    assert "Chains on weekdays" in page("out")


def test_a_curfew_keeps_santiago_at_home(stsepr):
    stsepr(f"whatif santiago {SMALL} --seeds 2 --out out --set", "curfews=[{hours=[12, 5]}]")
    change = pd.read_csv("out/differences.csv", index_col="measure")["difference"]
    assert change["home_hours"] > 2
    assert change["trips"] < -0.2


def test_a_published_model_is_told_where_to_get_its_diary(stsepr):
    refused = stsepr(f"run santiago --model sts-epr {SMALL} --no-report")
    assert refused.status == 2
    assert 'timing_from = "nyc"' in refused.err
    assert stsepr(f"run santiago --model sts-epr {SMALL} --no-report --set timing_from=nyc").status == 0
