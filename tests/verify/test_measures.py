from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa.data.stays import Stays, centres
from stsepr_mesa.sources.stations import as_points
from stsepr_mesa.space.places import Places
from stsepr_mesa.verify.baseline import repeat_history
from stsepr_mesa.verify.days import day_of, person_days, with_hops
from stsepr_mesa.verify.measures import errors, measure
from tests.verify.town import LETTERS, STEP_KM, STOPS, records

TILES = Places(as_points(STOPS.set_index("tile")).geometry)
A, B, C, D, E = range(5)
ANN, BOB = 0, 1


def days_of(table):
    visits = Stays.of_records(table, TILES.locate(table["lat"], table["lng"]))
    visits = with_hops(replace(visits, tiles=centres(TILES)), table)
    return person_days(visits, np.unique(day_of(visits)), "hop" in table)


def pair(origin, destination):
    return origin * len(LETTERS) + destination


def test_the_nine_measures_by_hand():
    # Day 1: Ann A→B→A→B, Bob D→B. Day 2: Ann A→C→D after a repeat at A; Bob is not seen.
    found = measure(days_of(records(ann="ABAB AACD", bob="DB -")), 2)
    expected = {
        "visit_counts": {A: 1 / 2, B: 3 / 2, C: 1 / 2, D: 1 / 2},
        "od_matrix": {pair(A, B): 1, pair(A, C): 0.5, pair(B, A): 0.5, pair(C, D): 0.5, pair(D, B): 0.5},
        "user_counts": {A: 1 / 2, B: 2 / 2, C: 1 / 2, D: 1 / 2},
        "location_entropy": {A: 0, B: (np.log2(3) - 2 / 3) / 2, C: 0, D: 0},
        "average_jump_length": {ANN: (1 + 1.5) / 2 * STEP_KM, BOB: 2 * STEP_KM},
        "maximum_jump_length": {ANN: (1 + 2) / 2 * STEP_KM, BOB: 2 * STEP_KM},
        "distinct_locations": {ANN: (2 + 3) / 2, BOB: 2},
        "uncorrelated_entropy": {ANN: (1 + np.log2(3)) / 2, BOB: 1},
        "radius_of_gyration": {ANN: (0.5 + np.sqrt(14) / 3) / 2 * STEP_KM, BOB: STEP_KM},
    }
    assert [name for name in found if name in expected] == list(expected)
    for name, values in expected.items():
        assert found[name].to_dict() == pytest.approx(values), name


def test_a_day_in_one_place_has_no_jump_and_exactly_no_spread():
    found = measure(days_of(records(ann="CC AC", bob="E E")), 2)
    assert found["average_jump_length"][ANN] == pytest.approx(2 * STEP_KM)
    still = ["average_jump_length", "maximum_jump_length", "uncorrelated_entropy", "radius_of_gyration"]
    assert [found[name][BOB] for name in [*still, "distinct_locations"]] == [0, 0, 0, 0, 1]


def test_the_way_between_two_trips_is_no_flow():
    days = days_of(records(ann="ABCE").assign(hop=[False, True, False, True]))
    found = measure(days, 1)
    assert found["od_matrix"].to_dict() == {pair(A, B): 1, pair(C, E): 1}
    assert found["average_jump_length"][ANN] == pytest.approx(1.5 * STEP_KM)


def test_a_trip_belongs_to_the_day_on_which_it_sets_out():
    stops = records(ann="A B C").assign(hop=[False, True, True])
    stops["leaving_datetime"] = pd.to_datetime(["2024-01-02 07:30", "2024-01-02 23:00", "2024-01-03 09:00"])
    days = days_of(stops)
    assert days.tile.tolist() == [A, B, C]
    assert set(days.wall_clock.astype("datetime64[D]").astype(str)) == {"2024-01-02"}


def test_mape_and_its_zeros_by_hand():
    real, made = pd.Series({0: 4.0, 1: 2.0, 2: 0.0, 3: 0.0}), pd.Series({0: 5.0, 2: 7.0, 3: 0.0, 9: 1.0})
    found = errors(real, made)
    assert (found.mape, found.counts.sum(), found.zero_truth) == ((0.25 + 1 + 1 + 1) / 4, 4, 2)
    skipped = errors(real, made, skip_zero_truth=True)
    assert (skipped.mape, skipped.zero_truth) == ((0.25 + 1) / 2, 2)
    assert np.isnan(errors(real[2:], made, skip_zero_truth=True).mape)


def test_the_baseline_repeats_a_day_by_hand():
    past, days = days_of(records(ann="ABC", bob="D")), days_of(records(ann="ADEDE BE", bob="ED"))
    tile = repeat_history(past, days, np.where(days.continues, -1, days.tile), np.random.default_rng(0))
    # Ann runs out and starts over; from B she skips B; Bob never hopped, so he borrows her day.
    assert "".join(LETTERS[number] for number in tile) == "ABCAB" + "BC" + "EB"


diaries = st.lists(st.text("ABCD", min_size=1, max_size=5), min_size=1, max_size=3).map(" ".join)


@given(diaries, diaries)
def test_measures_agree_with_plain_counting(ann, bob):
    found = measure(days_of(records(ann=ann, bob=bob)), 1)
    hops = [(a, b) for day in f"{ann} {bob}".split() for a, b in pairwise(day) if a != b]
    flows = {pair(*map(LETTERS.index, hop)): hops.count(hop) for hop in hops}
    assert found["od_matrix"].to_dict() == flows
    assert found["visit_counts"].sum() == len(hops) >= found["user_counts"].sum()
    assert found["distinct_locations"][BOB] == pytest.approx(np.mean([len(set(day)) for day in bob.split()]))
    assert (found["uncorrelated_entropy"] <= np.log2(found["distinct_locations"]) + 1e-9).all()
