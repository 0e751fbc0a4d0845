import hashlib
import json

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.metrics.noise import MIN_PEOPLE, floor_at_size
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.scores import jensen_shannon
from stsepr_mesa.metrics.summary import FORMAT_VERSION, Reference, reference, summarise
from tests.metrics.tables import crowd, line, ring, snapped


def filled(summary, key):
    return {MEASURES[key].labels[i]: count for i, count in enumerate(summary.histograms[key]) if count}


@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_bins_have_open_ends_and_a_label_each(measure):
    assert (np.diff(measure.edges) > 0).all()
    assert measure.bin_of([0, 1e12]).tolist() == [0, measure.bins - 1]
    assert len(set(measure.labels)) == measure.bins


@pytest.mark.parametrize("key", ["jump_length", "mobility_similarity", "company"])
def test_a_bin_holds_its_lower_edge(key):
    edges = np.array(MEASURES[key].edges)
    assert MEASURES[key].bin_of(edges).tolist() == list(range(1, len(edges) + 1))
    assert MEASURES[key].bin_of(edges - 1e-6).tolist() == list(range(len(edges)))
    assert MEASURES[key].bin_of([-np.inf, np.inf, np.nan]).tolist() == [0, len(edges), len(edges)]


def test_changing_a_bin_needs_a_new_format_version():
    edges = {
        key: [f"{edge:.6g}" for edge in MEASURES[key].edges] for key in list(MEASURES)[:11]
    }  # the paper's
    assert (FORMAT_VERSION, hashlib.sha256(json.dumps(edges).encode()).hexdigest()[:8]) == (1, "8a7e4380")


@pytest.mark.parametrize("km", [0.125, 0.25, 0.5, 1, 2])
def test_distances_between_near_tiles_are_clear_of_bin_edges(km):
    distances = km * np.hypot(*np.mgrid[1:5, 0:5]).ravel()
    bin_of = MEASURES["jump_length"].bin_of
    assert (bin_of(distances * 0.995) == bin_of(distances * 1.005)).all()


def test_the_three_waiting_times():
    summary = summarise(*snapped(line(("x", 0, 0), ("x", 0.3, 1), ("x", 1.3, 2), ("x", 5.3, 3))))
    assert filled(summary, "waiting_time") == {"0.25–0.5": 1, "1–1.5": 1, "2.5–4.5": 1}
    assert filled(summary, "waiting_time_cut") == {"1–1.5": 1, "2.5–4.5": 1}
    assert filled(summary, "waiting_time_mapped") == {"1–1.5": 2, "2.5–4.5": 1}
    assert summary.typical["waiting_time_cut"] == pytest.approx(2.5)


def test_nothing_is_dropped():
    table, tiles = snapped(crowd(50))
    summary = reference(table, tiles, ring(50)).summary
    totals = {key: summary.histograms[key].sum() for key in MEASURES}
    assert (summary.people, summary.records, summary.days) == (50, len(table), 30)
    assert totals["jump_length"] == totals["waiting_time"] == len(table) - 50
    assert totals["activity_per_hour"] == len(table)
    for key in "whereabouts", "company":
        assert totals[key] == pytest.approx((table["uid"].value_counts() ** 0.5).sum())
    assert totals["visits_per_location"] == len(tiles)
    for key in ("radius_of_gyration", "location_frequency", "uncorrelated_entropy", "mobility_similarity"):
        assert totals[key] == pytest.approx(50)
    assert (summary.tile_visits == np.bincount(table["tile"])).all()
    assert "mobility_similarity" not in summarise(table, tiles).histograms


@pytest.mark.parametrize(
    "part",
    [
        lambda t: t,
        lambda t: t[:0],
        lambda t: pd.DataFrame(columns=t.columns),
        lambda t: t.drop_duplicates("uid"),
        lambda t: t.assign(action="start"),
        lambda t: t.assign(uid="other " + t["uid"]),
    ],
)
def test_a_reference_is_plain_json(part):
    table, tiles = snapped(crowd(30))
    stored = reference(part(table), tiles, ring(30)).to_json()
    text = json.dumps(stored, allow_nan=False)
    assert Reference.from_json(json.loads(text)).to_json() == stored
    assert "other" not in text
    with pytest.raises(InputError, match="version 99"):
        Reference.from_json(stored | {"version": 99})


def test_the_floor_does_not_depend_on_row_order():
    table, tiles = snapped(crowd(30))
    shuffled = table.sample(frac=1, random_state=1).astype({"uid": "category"})
    assert reference(table, tiles, ring(30)).to_json() == reference(shuffled, tiles, ring(30)[::-1]).to_json()


def test_too_few_people_have_no_floor():
    assert not any(reference(*snapped(crowd(MIN_PEOPLE - 1))).floor.values())
    assert all(reference(*snapped(crowd(MIN_PEOPLE))).floor.values())


@pytest.mark.slow
@pytest.mark.parametrize("people", [75, 300, 1200])
def test_the_floor_is_what_other_people_of_one_population_score(people):
    keys = ["jump_length", "activity_per_hour", "waiting_time", "uncorrelated_entropy", "records_per_person"]
    scores, floors = [], []
    for seed in range(6):
        table, other, tiles = snapped(crowd(300, seed), crowd(people, 100 + seed))
        real, synthetic = reference(table, tiles), summarise(other, tiles)
        for key in keys:
            scores.append(jensen_shannon(real.summary.histograms[key], synthetic.histograms[key]))
            floors.append(
                floor_at_size(real.floor[key]["jensen_shannon"], key, "jensen_shannon", 300, people)
            )
    assert 0.7 < np.mean(np.divide(scores, floors)) < 1.4


def test_a_table_that_is_not_on_the_tiles_is_refused():
    table, tiles = snapped(crowd(5))
    with pytest.raises(InputError, match="tile numbers"):
        summarise(table.assign(tile=-1), tiles)
