"""The targets, through the command line and an independent scoring program."""

import io
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from stsepr_mesa.cli import commands

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("city", "target"), [("nyc", 0.015), ("london", 0.023)])
def test_synthetic_people_are_nearly_as_close_as_real_ones(real_data, tmp_path, city, target):
    def yardstick(*arguments):
        command = [sys.executable, real_data.parent / "tools" / "yardstick.py", *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    records, friends = (
        real_data / "foursquare" / f"{kind}_{city}.csv" for kind in ("trajectories", "social_graph")
    )
    tables = []
    for split in (1, 2, 3):
        half, out = tmp_path / f"half-{split}.csv", tmp_path / f"run-{split}"
        yardstick("split", records, split, half)
        arguments = ["run", "--records", half, "--friends", friends, "--no-report", "--out", out]
        assert CliRunner().invoke(commands, list(map(str, arguments))).exit_code == 0
        printed = yardstick(
            "score", records, friends, split, out / "trajectories.parquet", out / "friendships.parquet"
        )
        tables.append(pd.read_csv(io.StringIO(printed), sep=r"\s+"))
    scores = sum(tables) / len(tables)
    excess = (scores["synthetic"] - scores["floor"]).round(6)  # the program prints four decimals
    assert scores.loc["mean", "synthetic"] <= target
    assert excess.max() <= 0.015
    assert excess[["copied_paths", "copied_favourites"]].abs().max() <= 0.01
