"""The published model on the paper's own check-ins."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stsepr_mesa import MobilityModel, Scenario

pytestmark = pytest.mark.slow


def run_city(stsepr, real_data, city):
    records, friends = (
        real_data / "foursquare" / f"{kind}_{city}.csv" for kind in ("trajectories", "social_graph")
    )
    assert (
        stsepr(
            "run --model sts-epr --set outages=none --out out --records", records, "--friends", friends
        ).status
        == 0
    )
    assert "Activity per hour" in Path("out/report.html").read_text(encoding="utf-8")
    real = pd.read_csv(records, sep="\t", dtype={"uid": str}, parse_dates=["datetime"])
    table = pd.read_parquet("out/trajectories.parquet")
    assert table["uid"].nunique() == real["uid"].nunique()
    assert set(table["uid"]).isdisjoint(real["uid"])
    assert table["leaving_datetime"].max() - table["datetime"].min() == pd.Timedelta(days=91)
    return real, table


def test_new_york_has_the_published_rhythm_and_volume(stsepr, real_data):
    real, table = run_city(stsepr, real_data, "nyc")
    assert table["uid"].nunique() == 1001
    assert len(table) == pytest.approx(110_000, rel=0.1)
    by_hour = [np.bincount(each["datetime"].dt.hour) for each in (real, table[table["action"] != "start"])]
    assert stats.entropy(*by_hour) <= 0.01
    reported = pd.read_csv("out/scores.csv", index_col=["measure", "score"])["value"]
    assert reported["activity_per_hour", "kl"] == pytest.approx(stats.entropy(*by_hour), rel=0.05)


def test_london_runs_too(stsepr, real_data):
    assert run_city(stsepr, real_data, "london")[1]["uid"].nunique() == 622


def test_with_wrap_off_new_yorks_diaries_are_near_their_real_length():
    table = MobilityModel(Scenario.load("nyc", model="sts-epr", wrap=False), engine="compiled").run()
    assert len(table) / 1001 == pytest.approx(46, rel=0.1)
