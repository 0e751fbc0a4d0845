import json
import pickle

import pandas as pd
import pytest

from stsepr_mesa import InputError, MobilityModel, Scenario
from stsepr_mesa.batch import job, runner
from stsepr_mesa.batch.plan import Batch
from stsepr_mesa.catalogue import CATALOGUE

pytestmark = pytest.mark.slow


def run(scenario, out, *, sweep=None, replicates=1, **options):
    batch = Batch(scenario, sweep=sweep or {}, replicates=replicates)
    return runner.run_batch(batch, out, **{"report": False} | options)


def trajectories(results):
    return [
        pd.read_parquet(results.folder / "runs" / key / "trajectories.parquet") for key in results.runs["run"]
    ]


def test_replicates_differ_from_each_other_and_repeat_on_one_worker_or_two(town, tmp_path):
    one, two = (run(town, tmp_path / str(n), replicates=5, workers=n, trajectories=True) for n in (1, 2))
    assert len({table.to_csv() for table in trajectories(one)}) == 5
    assert [table.to_csv() for table in trajectories(one)] == [table.to_csv() for table in trajectories(two)]
    for name in ("scores.csv", "summary.csv", "runs.csv"):
        assert (one.folder / name).read_bytes() == (two.folder / name).read_bytes()


def test_a_batch_of_one_run_equals_the_direct_run_to_the_last_tick(town, tmp_path, in_process):
    scenario = town.replace(seed=7, days=1.5)
    results, model = run(scenario, tmp_path / "out", trajectories=True), MobilityModel(scenario)
    (table,) = trajectories(results)
    pd.testing.assert_frame_equal(table, model.run())
    assert table["datetime"].max() == model.now - pd.Timedelta(hours=1)
    pd.testing.assert_frame_equal(results.scores.iloc[:, -4:], model.compare().scores, check_exact=True)
    (friendships,) = results.folder.glob("runs/*/friendships.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(friendships), model.friendships)


def test_sharing_inputs_changes_no_model(town, tmp_path, in_process):
    results = run(
        town.replace(days=1), tmp_path / "out", sweep={"model": CATALOGUE.keys()}, trajectories=True
    )
    assert len({id(job.inputs) for job in in_process}) == 1
    assert any("not anonymous" in text for text in results.notes)
    for combination, table in zip(results.batch.combinations, trajectories(results), strict=True):
        pd.testing.assert_frame_equal(table, MobilityModel(combination.scenario, engine="compiled").run())


def test_inputs_are_fitted_once_for_each_tiling(town, tmp_path, in_process):
    run(town, tmp_path / "out", sweep={"tile_size": [250, 2000], "rho": [0.2, 0.8]}, replicates=2)
    assert len({id(job.inputs) for job in in_process}) == 2
    assert all(job.inputs.profile.tiles.grid.size == job.scenario.tile_size for job in in_process)


def test_the_summary_is_the_mean_and_sample_deviation(town, tmp_path, in_process):
    run(town, tmp_path / "out", sweep={"speed": [None, 1]}, replicates=2)
    chosen = "speed == 'none' and measure == 'jump_length' and score == 'kl'"
    first, second = pd.read_csv(tmp_path / "out/scores.csv").query(chosen)["value"]
    (row,) = pd.read_csv(tmp_path / "out/summary.csv").query(chosen).itertuples()
    assert first != second
    assert (row.mean, row.deviation, row.runs) == pytest.approx(
        ((first + second) / 2, abs(first - second) / 2**0.5, 2)
    )


def test_an_interrupted_batch_resumes_without_redoing_finished_runs(town, tmp_path, in_process):
    def interrupt(done, total):
        if (done, total) == (2, 5):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(town, tmp_path / "out", replicates=5, stage=lambda _: interrupt)
    in_process.clear()
    resumed = run(town, tmp_path / "out", replicates=5)
    assert [job.seed for job in in_process] == [2, 3, 4]
    assert str(resumed) == "5 of 5 runs finished, 2 of them earlier."
    pd.testing.assert_frame_equal(resumed.scores, run(town, tmp_path / "whole", replicates=5).scores)


def test_a_batch_grows_and_mends_itself(town, tmp_path, in_process):
    first = run(town, tmp_path / "out", sweep={"rho": [0.2]}, replicates=2)
    (first.folder / "runs" / first.runs["run"][1] / "result.json").write_text('{"version": 1, "sett')
    in_process.clear()
    run(town, first.folder, sweep={"rho": [0.2, 0.4]}, replicates=2)
    assert [(job.scenario.rho, job.seed) for job in in_process] == [(0.2, 1), (0.4, 0), (0.4, 1)]
    assert (
        len(trajectories(run(town, first.folder, sweep={"rho": [0.2, 0.4]}, replicates=2, trajectories=True)))
        == 4
    )


def test_changed_settings_inputs_or_code_do_not_mix(town, records, tmp_path, in_process, monkeypatch):
    out = tmp_path / "out"
    before = run(town, out).scores
    with pytest.raises(InputError, match=r"rho was 0\.6 and is now 0\.3"):
        run(town.replace(rho=0.3), out)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "code_digest", lambda: "edited")
        with pytest.raises(InputError, match="the code of stsepr-mesa has changed"):
            run(town, out)
    records[100:].to_csv(town.records, index=False)
    with pytest.raises(InputError, match="the input records has changed"):
        run(town, out)
    assert len(in_process) == 1
    assert (out / "scores.csv").exists()
    after = run(town, out, overwrite=True).scores
    assert not after["value"].equals(before["value"])
    assert [folder.name for folder in (out / "runs").iterdir()] == [after["run"][0]]


def test_a_failed_run_is_listed_and_tried_again(town, tmp_path, in_process, monkeypatch):
    def fragile(scenario, seed, *arguments, **options):
        if seed == 1:
            raise MemoryError("<no room>")
        return MobilityModel(scenario, seed, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(job, "MobilityModel", fragile)
        results = run(town, tmp_path / "out", sweep={"rho": [0.5]}, replicates=3, report=True)
    assert results.failures == ["rho = 0.5, seed 1: MemoryError: <no room>"]
    assert set(results.scores["seed"]) == {0, 2}
    assert "MemoryError: &lt;no room&gt;" in (results.folder / "report.html").read_text(encoding="utf-8")
    in_process.clear()
    assert run(town, results.folder, sweep={"rho": [0.5]}, replicates=3).failures == []
    assert [job.seed for job in in_process] == [1]


def test_a_worker_with_other_code_refuses(town, tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(runner, "code_digest", lambda: "the client's")
    results = run(town, tmp_path / "out", report=True)
    assert "another version" in results.failures[0]
    assert results.summary.empty


def test_no_run_starts_if_any_combination_cannot_run(tmp_path, in_process):
    (tmp_path / "tiles.csv").write_text("lat,lng\n51.5,-0.1\n51.51,-0.1\n51.52,-0.11\n")
    scenario = Scenario(tiles=tmp_path / "tiles.csv", relevance="uniform", people=5, days=1)
    with pytest.raises(InputError, match=r"With model = sts-epr: .* is learnt from data"):
        run(scenario, tmp_path / "out", sweep={"model": ["epr", "sts-epr"]}, trajectories=True)
    with pytest.raises(InputError, match="no profile to score against"):
        run(scenario.replace(model="epr"), tmp_path / "out")
    assert not in_process
    assert not (tmp_path / "out").exists()
    unscored = run(scenario.replace(model="epr"), tmp_path / "out", trajectories=True, report=True)
    assert trajectories(unscored)[0]["uid"].nunique() == 5


def test_records_in_memory_stay_with_the_client(town, records, tmp_path, in_process):
    run(town.replace(records=records.assign(remark="private words")), tmp_path / "out")
    assert b"private words" not in pickle.dumps(in_process[0])


def test_a_users_files_are_never_replaced(town, tmp_path, in_process):
    with pytest.raises(InputError, match="not a batch's"):
        run(town, tmp_path, overwrite=True)
    out = run(town, tmp_path / "out").folder
    (out / "summary.csv").write_text("my own remarks")
    with pytest.raises(InputError, match=r"summary\.csv.* has changed"):
        run(town, out, overwrite=True)
    assert (out / "summary.csv").read_text() == "my own remarks"


def test_a_later_format_is_refused(town, tmp_path, in_process):
    manifest = run(town, tmp_path / "out").folder / "batch.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(InputError, match="version 2"):
        run(town, manifest.parent)


def test_two_batches_cannot_share_a_folder(town, tmp_path, in_process):
    def stage(name):
        if name.startswith("Simulating"):
            run(town, tmp_path / "out")
        return lambda done, total: None

    with pytest.raises(InputError, match="Another batch is writing"):
        run(town, tmp_path / "out", stage=stage)
