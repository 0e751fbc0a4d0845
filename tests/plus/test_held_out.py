"""The report's trial on unseen people, and its copying check."""

import re

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Scenario, compare
from stsepr_mesa.core.messages import collect_notes, note
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.metrics.copying import copied_share, favourites, paths
from stsepr_mesa.report import held_out as trial
from stsepr_mesa.report.held_out import held_out, verdict_text
from stsepr_mesa.report.html import render_report
from tests.helpers import MONDAY, records_on, ring_of_friends, scattered, wanderers


def trial_of(records, **settings):
    scenario = Scenario(records=records, **settings)
    return held_out(scenario, read_tables(scenario))


def stops(**people):
    return pd.DataFrame(
        [(uid, tile) for uid, tiles in people.items() for tile in tiles], columns=["uid", "tile"]
    )


def test_paths_skip_repeats_and_commutes_and_stay_within_a_person():
    table = stops(a=[1, 1, 2, 3, 3, 1, 5], b=[6, 7, 6, 7, 6], c=[1, 2])
    assert paths(table).tolist() == [[1, 2, 3, 1], [2, 3, 1, 5]]
    assert copied_share(paths(table), paths(stops(z=[9, 1, 2, 3, 1]))) == 0.5
    assert copied_share(paths(table), paths(stops(z=[1, 3, 2, 1]))) == 0
    assert np.isnan(copied_share(paths(table[:0]), paths(table)))


def test_favourites_are_a_set_of_three():
    table = stops(a=[9, 4, 7, 2, 2, 7], b=[1, 2, 1], c=[3, 2, 1])
    assert favourites(table).tolist() == [[2, 7, 9], [1, 2, 3]]
    assert copied_share(favourites(table), favourites(stops(z=[7, 9, 2]))) == 0.5
    assert copied_share(favourites(table), favourites(table[:0])) == 0


def rounds(people=60):
    """Each person goes round three places of their own."""
    rng = np.random.default_rng(0)
    places = [rng.choice(80, 3, replace=False) for _ in range(people)]
    rows = [(f"p{p}", 2.5 * step + 1, places[p][step % 3]) for p in range(people) for step in range(60)]
    return records_on(scattered(80), rows)


@pytest.fixture(scope="module")
def trials():
    return {
        model: trial_of(rounds(), friends=ring_of_friends(60), model=model)
        for model in ("sts-epr-plus", "buscope")
    }


@pytest.mark.slow
def test_a_model_that_replays_history_is_caught_and_the_default_is_not(trials):
    assert trials["buscope"].copies
    assert min(row.value for row in trials["buscope"].copying) > 0.5
    assert not trials["sts-epr-plus"].copies
    assert max(max(row.value, row.floor) for row in trials["sts-epr-plus"].copying) < 0.05


@pytest.mark.slow
def test_the_report_shows_both_and_warns_of_copying(trials):
    comparison = compare(rounds(), rounds())
    pages = {model: render_report(comparison, title="t", held_out=each) for model, each in trials.items()}
    for model, page in pages.items():
        assert f"<td>{trials[model].mean.value:.4f}</td><td>{trials[model].mean.floor:.4f}</td>" in page
        assert "no privacy guarantee" in page
        assert '"headline">Against 30 real people whom the fit never saw' in page
        assert page.index(trials[model].headline) < page.index(comparison.headline)
        console = verdict_text(comparison, trials[model])
        assert console.startswith(trials[model].comparison.headline)
        assert ("retrace real ones" in console) == (model == "buscope")
        assert ("retrace real ones" in page) == (model == "buscope")
        assert not re.search(r"\b(nan|None)\b", re.sub(r'src="[^"]*"', "", page))


def test_the_fit_never_sees_the_people_it_is_scored_on(monkeypatch):
    fitted, scored = [], []
    load_inputs, summarise, reference = trial.load_inputs, trial.summarise, trial.reference
    monkeypatch.setattr(
        trial, "load_inputs", lambda s, tables: fitted.append(tables) or load_inputs(s, tables=tables)
    )
    monkeypatch.setattr(
        trial, "summarise", lambda table, *rest: scored.append(table) or summarise(table, *rest)
    )
    monkeypatch.setattr(
        trial, "reference", lambda table, *rest: scored.append(table) or reference(table, *rest)
    )
    homes = pd.DataFrame({"uid": ["p0"], "lat": [45.0], "lng": [9.0]})
    result = trial_of(wanderers(41), model="sts-epr", homes=homes, people=5, days=1)
    assert (result.fitted_people, result.unseen_people, result.without_homes) == (21, 20, True)
    assert fitted[0].homes is None
    target, synthetic, floor = (set(table["uid"]) for table in scored)
    assert target == synthetic
    assert floor == set(fitted[0].records["uid"])
    assert not floor & target


@pytest.mark.slow
def test_a_better_model_scores_better_and_lost_days_are_not_scored(caplog):
    records = wanderers(120, 21)
    records = records[~(records["datetime"] - MONDAY).dt.days.between(8, 14)]
    scenario = Scenario(records=records)
    tables = read_tables(scenario)
    caplog.clear()
    with collect_notes() as notes:
        good, poor = held_out(scenario, tables), held_out(scenario.replace(model="rwp"), tables)
        note("afterwards")
    assert notes == caplog.messages == ["afterwards"]
    assert good.lost_days == 7
    assert poor.told_apart.auc > max(good.told_apart.auc, 0.95)
    assert good.mean.floor == pytest.approx(poor.mean.floor)
    assert good.mean.floor < good.mean.value < poor.mean.value / 3


def test_large_data_are_sampled(monkeypatch):
    records = wanderers(200)
    monkeypatch.setattr(trial, "_MOST_RECORDS", len(records) // 4 + 1)
    result = trial_of(records, model="sts-epr", friends=ring_of_friends(2))
    assert (result.fitted_people, result.unseen_people, result.all_people) == (25, 25, 200)


def test_too_few_people_give_a_reason():
    scenario = Scenario(records=wanderers(39))
    tables = read_tables(scenario)
    with collect_notes() as notes:
        assert held_out(scenario, tables) is None
        assert trial_of(None, profile="nyc") is None
    assert notes == [
        "There is no held-out score or copying check. They take 40 people with records, and there are 39."
    ]
