"""An export that is made from many parts on disk is the one that a single part in memory gives."""

import importlib
from dataclasses import replace

import numpy as np
import openmatrix
import pandas as pd
import pyarrow as pa
import pytest

from stsepr_mesa import Profile, Scenario
from stsepr_mesa.data import stays
from tests.analysis.planned import export, planned_run, written

_CUT_AT_PART_ROWS = ["data.stays", "analysis.movement", "exports._zones", "exports.traffic", "exports.trips"]


def assert_parts_do_not_matter(arguments, folder, rows):
    assert export(f"{arguments} --out {folder}/whole") == 0
    with pytest.MonkeyPatch.context() as patch:
        for module in _CUT_AT_PART_ROWS:
            patch.setattr(importlib.import_module(f"stsepr_mesa.{module}"), "PART_ROWS", rows)
        patch.setattr("stsepr_mesa.exports.records._ROWS_AT_ONCE", rows)
        patch.setattr("stsepr_mesa.core.sorter._ROWS_AT_ONCE", 3 * rows)
        patch.setattr("stsepr_mesa.core.spill.HELD", 0)
        assert export(f"{arguments} --out {folder}/parts") == 0
    for whole in (folder / "whole").glob("[a-z]*"):
        both = whole, folder / "parts" / whole.name
        if whole.suffix == ".parquet":
            tables = [pd.read_parquet(path) for path in both]
            if "uid_a" in tables[0]:  # whose rows are in no order within a part
                tables = [each.sort_values(list(each), ignore_index=True) for each in tables]
            assert len(tables[0])
            pd.testing.assert_frame_equal(*tables, obj=whole.name)
        elif whole.suffix == ".omx":
            with openmatrix.open_file(both[0]) as ours, openmatrix.open_file(both[1]) as theirs:
                assert ours["all_all_00_24"][:].any()
                assert all((ours[name][:] == theirs[name][:]).all() for name in ours.list_matrices())
        else:
            assert both[0].read_bytes() == both[1].read_bytes(), whole.name


@pytest.mark.slow
def test_whole_days(tmp_path):
    closed = [{"purpose": "shop", "until": "2024-03-11"}]  # so venues are sized on two days
    scenario = Scenario.load("nyc-census", people=500, start="2024-03-07", days=5, closures=closed)
    what = "occupancy,flows,trips,contacts,contact_time,daily_network,age_mixing,zone_flows,matsim,sumo"
    assert_parts_do_not_matter(f"{written(scenario, tmp_path)} --what {what} --crowd 500", tmp_path, 400)


@pytest.mark.slow
@pytest.mark.parametrize("per", ["", "--per hour"])
def test_roads_and_zones(tmp_path, per):
    files = f"--roads {tmp_path}/town.graphml --zones {tmp_path}/zones.geojson"
    what = "flows,routes,road_loads,traffic,sumo,zone_flows,omx"
    path = planned_run(tmp_path) / "stays.parquet"
    pd.read_parquet(path).astype({"purpose": "category", "mode": "category"}).to_parquet(
        path
    )  # as a run's are
    assert_parts_do_not_matter(f"{tmp_path} --what {what} {files} {per}", tmp_path, 1)


@pytest.mark.slow
@pytest.mark.parametrize("by_person", [False, True])
@pytest.mark.parametrize("newest_first", [False, True])
def test_records(tmp_path, by_person, newest_first):
    written(Scenario.load("nyc", model="sts-epr", people=40, days=6), tmp_path)
    profile = Profile.load(tmp_path / "profile.json")
    layout = profile.layout.model_copy(update={"by_person": by_person, "newest_first": newest_first})
    replace(profile, layout=layout).save(tmp_path / "profile.json")
    assert_parts_do_not_matter(f"{tmp_path} --what records", tmp_path, 9)
    table = pd.read_csv(tmp_path / "parts" / "records.csv", sep="\t")
    for _, times in table.groupby("uid" if by_person else table.index >= 0)["datetime"]:
        assert times[:: -1 if newest_first else 1].is_monotonic_increasing


def test_the_parts_of_a_file_are_let_go_as_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(stays, "PART_ROWS", 5000)
    path = tmp_path / "long.parquet"
    pd.DataFrame({"x": np.random.default_rng(0).random(200_000)}).to_parquet(path, row_group_size=5000)
    before = pa.total_allocated_bytes()
    assert max(pa.total_allocated_bytes() - before for _ in stays.table_parts(path)) < path.stat().st_size / 4
