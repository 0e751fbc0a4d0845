"""Zones, returns and company against direct counts, and the classifier of people."""

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.metrics.classifier import told_apart
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.summary import reference
from stsepr_mesa.metrics.tracks import Tracks
from stsepr_mesa.metrics.zones import ZONES, Zones
from tests.metrics.tables import crowd, line, ring, snapped, town


def test_return_times_are_of_one_person_and_tile_from_six_hours_to_a_week():
    rows = [("a", 0, 0), ("a", 1, 0), ("a", 9, 1), ("a", 25, 0), ("a", 400, 0), ("b", 57, 1), ("b", 105, 1)]
    sample = MEASURES["return_time"].sample(Tracks(line(*rows)), None)
    assert (sample.values.tolist(), sample.owners[0].tolist()) == ([24, 48], [0, 1])


def test_company_is_a_direct_count_of_friends_on_the_tile_within_an_hour():
    rng = np.random.default_rng(0)
    table = line(
        *zip(
            rng.integers(12, size=600).astype(str),
            rng.integers(200, size=600) / 2,
            rng.integers(3, size=600),
            strict=True,
        )
    )
    friends = pd.DataFrame(
        [(str(a), str(b)) for a in range(12) for b in range(a) if (a + b) % 3], columns=["source", "target"]
    )
    pairs = {*map(frozenset, friends.to_numpy())}
    expected = []
    for row in table.sort_values(["uid", "datetime", "lng"]).itertuples():
        near = table[(table["lng"] == row.lng) & ((table["datetime"] - row.datetime).abs() <= "1h")]
        expected.append(min(3, sum(frozenset((row.uid, other)) in pairs for other in set(near["uid"]))))
    assert set(expected) == {0, 1, 2, 3}
    assert MEASURES["company"].sample(Tracks(table), friends).values.tolist() == expected


@pytest.mark.parametrize("east", [0, 171])  # the second town lies across the 180th meridian
def test_zones_share_the_records_about_evenly_and_end_somewhere(east):
    table = crowd(600)
    table["lng"] = (table["lng"] + east + 180) % 360 - 180
    zones = Zones.of_records(Tracks(table), 5)
    counts = np.bincount(zones.locate(table["lat"].to_numpy(), table["lng"].to_numpy()))
    assert len(zones) == len(counts) == ZONES
    assert counts.max() < 3 * counts.mean()
    assert zones.locate(np.array([46.0]), table["lng"].to_numpy()[:1]).tolist() == [ZONES]


def test_damaged_zones_are_refused():
    with pytest.raises(ValueError, match="damaged"):
        Zones.from_json([[ZONES, 45, 9]])


@pytest.mark.parametrize("min_people", [5, 12])
def test_no_stored_cell_rests_on_fewer_than_min_people(min_people):
    table, tiles = snapped(town(150))
    real = reference(table, tiles, ring(150), min_people=min_people).summary
    for key in "whereabouts", "zone_flows", "places_by_time":
        sample = MEASURES[key].sample(Tracks(table, real.zones), None)
        people = pd.Series(sample.owners[0]).groupby(sample.values).nunique()
        stored = np.flatnonzero(real.histograms[key][:-1])
        assert people[stored].min() >= min_people
        assert real.histograms[key].sum() == pytest.approx(sample.weights.sum())
    assert real.histograms["zone_flows"][-1] > 0  # so some cells were pooled


def test_people_fewer_than_min_people_leave_no_zone():
    assert reference(*snapped(crowd(30)), min_people=31).to_json()["summary"]["zones"] == []


@pytest.mark.slow
def test_the_classifier_cannot_tell_one_population_apart_and_repeats_itself():
    real, other, _ = snapped(town(), town(seed=1))
    result = told_apart(real, other)
    assert result.grade == "within noise"
    assert result.auc == pytest.approx(0.5, abs=0.06)
    assert told_apart(real, other.sample(frac=1, random_state=0)) == result


@pytest.mark.slow
def test_the_classifier_names_what_gives_people_away():
    """Everyone's hours are dealt out anew, so that activity per hour is as before."""
    real, other, _ = snapped(crowd(400), crowd(400, 1))
    day = other["datetime"].dt.normalize()
    dealt = other.assign(datetime=day + (other["datetime"] - day).sample(frac=1, random_state=0).to_numpy())
    result = told_apart(real, dealt)
    assert result.grade == "far"
    assert "regularity of hours" in result.sentence


def test_a_classifier_needs_enough_people():
    real, other, _ = snapped(crowd(30), crowd(400, 1))
    assert "too little to tell" in told_apart(real, other).sentence
    assert told_apart(real, other[:0]).grade == "too little to tell"
