from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.metrics import loops, measures
from stsepr_mesa.metrics.outages import Outages
from stsepr_mesa.metrics.summary import _Median, summarise
from stsepr_mesa.model import _SAMPLED
from stsepr_mesa.runs import folder, tables
from stsepr_mesa.space.sphere import haversine_km
from tests.helpers import ring_of_friends, wanderers

SCENARIOS = {
    "default": lambda: Scenario.load("nyc", people=150, days=6, start="2012-11-01"),
    "few have moved": lambda: Scenario.load("nyc", model="sts-epr", people=300, days=0.4),
    "nobody has moved": lambda: Scenario.load("nyc", model="sts-epr", people=3, days=0.01),
    "forgetting": lambda: Scenario.load("nyc", model="sts-epr", people=120, days=9, memory_days=1),
    "changing ties": lambda: Scenario.load("nyc", model="sts-epr", people=120, days=5, tie_formation=0.5),
    "inherited places": lambda: Scenario(records=wanderers(), friends=ring_of_friends(), model="universal"),
}


@pytest.mark.slow
@pytest.mark.parametrize("lost_hours", [(), ((0, 5), (24, 72))])
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_summary_in_parts_is_that_of_the_whole_table(name, lost_hours, monkeypatch):
    for name_of_size in ("model.ROWS_AT_ONCE", "abm.friends._AT_ONCE", "abm.friends._RECORDS_IN_A_SLICE"):
        monkeypatch.setattr(f"stsepr_mesa.{name_of_size}", 100)
    monkeypatch.setattr("stsepr_mesa.core.spill.HELD", 0)
    model = MobilityModel(SCENARIOS[name](), engine="compiled")
    model.run_to_end()
    table = model.collector.moves(numbered=True)
    origin = model.clock.wall_origin.to_pydatetime()
    outages = Outages(tuple(tuple(origin + timedelta(hours=end) for end in span) for span in lost_hours))
    zones = model.inputs.profile.reference.summary.zones
    whole = summarise(table, model.tiles, model.friendships, outages, zones).to_json()
    parts = model.summary(outages=outages).to_json()
    assert parts.pop("typical") == pytest.approx(whole.pop("typical"), rel=1e-12)
    histograms = [side.pop("histograms") for side in (parts, whole)]
    assert histograms[0] == {key: pytest.approx(sums, rel=1e-12) for key, sums in histograms[1].items()}
    assert parts == whole


@pytest.mark.slow
def test_a_run_far_larger_than_the_real_data_is_compared_on_a_sample_that_scores_alike(monkeypatch):
    model = MobilityModel(Scenario.load("nyc", model="sts-epr", people=8000), engine="compiled")
    model.run_to_end()
    whole = model.compare()
    for name, value in {"ROWS_AT_ONCE": 20_000, "_COMPARED_RECORDS": 0, "_TIMES_THE_REAL": 7}.items():
        monkeypatch.setattr(f"stsepr_mesa.model.{name}", value)
    some = model.compare()
    assert [note for note in some.notes if note not in whole.notes] == [_SAMPLED.format(3)]
    a, b = some.synthetic, whole.synthetic
    assert a.histograms["records_per_person"].sum() == pytest.approx(b.people / 3, rel=0.1)
    assert (a.people, a.records, a.tile_visits.tolist()) == (b.people, b.records, b.tile_visits.tolist())
    for key in ("visits_per_location", "mobility_similarity", "company"):
        assert a.histograms[key] == pytest.approx(b.histograms[key])
    ours, exact = (each.scores.query("score == 'jensen_shannon'")["value"] for each in (some, whole))
    assert ours.to_numpy() == pytest.approx(exact.to_numpy(), rel=0.1, abs=0.003)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.just(0.0) | st.floats(1e-4, 2e5), min_size=1, max_size=40))
def test_the_median_is_within_its_bound(values):
    median = _Median()
    for part in np.array_split(values, 3):
        median.add(part)
    assert np.median(values) * (1 - 2.5e-4) <= median.value() <= np.median(values)


@pytest.mark.parametrize("shuffled", [False, True])
def test_threads_and_runs_of_ids_change_no_measure(monkeypatch, shuffled):
    table = MobilityModel(Scenario.load("nyc", model="sts-epr", people=60, days=220), engine="compiled").run()
    moves = table[table["action"] != "start"].sort_values(["uid", "datetime"])
    assert moves["uid"].value_counts().max() > loops._FEW
    same = (moves["uid"] == moves["uid"].shift()).to_numpy()[1:]
    lat, lng = moves["lat"].to_numpy(), moves["lng"].to_numpy()
    monkeypatch.setattr(loops, "_ROWS_PER_THREAD", 10)
    monkeypatch.setattr(loops.numba.config, "NUMBA_NUM_THREADS", 3)
    rows = table.sample(frac=1, random_state=0) if shuffled else table
    expected = haversine_km(lat[:-1], lng[:-1], lat[1:], lng[1:])[same]
    np.testing.assert_allclose(measures.jump_length(rows), expected, rtol=1e-9)
    assert measures.records_per_person(rows).to_dict() == moves["uid"].value_counts().to_dict()


def test_writing_stops_with_the_work_beside_it_and_its_own_error_is_raised(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "_ROWS_AT_ONCE", 10)
    model = MobilityModel(Scenario.load("nyc", model="sts-epr", people=3000, days=9), engine="compiled")
    model.run_to_end()
    with pytest.raises(KeyboardInterrupt), tables.lives_begun(model, tmp_path):
        raise KeyboardInterrupt
    assert pd.read_parquet(tmp_path / "stays.parquet")["uid"].nunique() < 3000
    with pytest.raises(FileNotFoundError), tables.lives_begun(model, tmp_path / "absent") as awaited:
        awaited(None)


def test_files_written_in_parts_hold_the_whole_tables(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "_ROWS_AT_ONCE", 50)
    scenario = Scenario.load("nyc", people=80, days=4, tie_kinds=True, tie_formation=0.5, tie_fade_days=2)
    model = MobilityModel(scenario, engine="compiled")
    graph, at_first = model.network.G, model.friendships
    table = model.run()
    folder.write_run(model, tmp_path)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "trajectories.parquet"), table)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "stays.parquet"), model.stays())
    friendships = pd.read_parquet(tmp_path / "friendships.parquet")
    pd.testing.assert_frame_equal(friendships, model.friendships)
    before, after = (
        {(frozenset([a, b]), kind) for a, b, kind in ties.to_numpy()} for ties in (at_first, friendships)
    )
    assert before - after
    assert after - before
    assert {(frozenset([a, b]), kind) for a, b, kind in graph.edges(data="kind")} == after
