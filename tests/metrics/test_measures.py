import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa.core.clock import on_the_wall
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.metrics import measures as m
from stsepr_mesa.metrics import similarity
from stsepr_mesa.metrics.measures import jump_length
from stsepr_mesa.space.sphere import haversine_km
from tests.metrics.tables import KM, START, crowd, line, ring

EVERY = [
    m.jump_length,
    m.waiting_time,
    m.radius_of_gyration,
    m.visits_per_location,
    m.location_frequency,
    m.uncorrelated_entropy,
    m.activity_per_hour,
    m.records_per_person,
    m.flows,
]


def test_no_flow_or_jump_joins_two_people():
    table = line(("x", 0, 0), ("x", 1, 1), ("y", 2, 5), ("y", 4, 8), tile=list("ABCD"))
    assert m.flows(table).to_dict() == {("A", "B"): 1, ("C", "D"): 1}
    assert m.jump_length(table).to_dict() == pytest.approx({"x": 1, "y": 3})
    assert m.waiting_time(table).to_dict() == {"x": 1, "y": 2}


def test_staying_is_a_jump_of_zero_but_no_flow():
    table = line(("x", 0, 0), ("x", 1, 0), ("x", 2, 1))
    assert m.jump_length(table).tolist() == pytest.approx([0, 1])
    assert m.flows(table).to_dict() == {((0, 0), (0, KM)): 1}


def test_radius_across_the_180th_meridian():
    table = line(("x", 0, 0), ("x", 1, 0)).assign(lng=[180 - 1.05 * KM, -180 + 1.05 * KM])
    assert m.radius_of_gyration(table)["x"] == pytest.approx(1.05)
    assert m.jump_length(table)["x"] == pytest.approx(2.1)


def test_time_weighted_radius():
    stated = line(("x", 0, 0), ("x", 5, 2), leaving_datetime=START + pd.to_timedelta([3, 6], "h"))
    implied = line(("x", 0, 0), ("x", 3, 2), ("x", 4, 9), ("y", 7, 1))
    assert m.radius_of_gyration(stated)["x"] == pytest.approx(1)
    assert m.radius_of_gyration(stated, time_weighted=True)["x"] == pytest.approx(0.866, abs=1e-3)
    radii = m.radius_of_gyration(implied, time_weighted=True)
    assert radii.to_dict() == pytest.approx({"x": 0.866, "y": 0}, abs=1e-3)


def test_a_stay_with_two_records_weighs_once():
    leaving = START + pd.to_timedelta([3, 3, 6], "h")
    table = line(("x", 0, 0), ("x", 1, 0), ("x", 5, 2), leaving_datetime=leaving)
    assert m.radius_of_gyration(table, time_weighted=True)["x"] == pytest.approx(0.866, abs=1e-3)


def test_gap_limit():
    table = line(("x", 0, 0), ("x", 1, 1), ("x", 720, 5))
    assert len(m.jump_length(table)) == 2
    assert m.jump_length(table, max_gap_hours=24).tolist() == pytest.approx([1])
    assert m.flows(table, max_gap_hours=24).sum() == 1
    with pytest.raises(InputError, match="max_gap_hours = -1"):
        m.jump_length(table, max_gap_hours=-1)


def test_visits_shares_and_entropy():
    table = line(("x", 0, 0), ("x", 1, 1), ("x", 2, 1), ("x", 3, 2), ("y", 0, 1))
    assert m.visits_per_location(table).tolist() == [1, 3, 1]
    assert m.location_frequency(table).to_dict() == {1: 0.75, 2: 0.125, 3: 0.125}
    assert m.uncorrelated_entropy(table).to_dict() == {"x": 1.5, "y": 0}
    assert m.uncorrelated_entropy(table.assign(tile=0))["x"] == 0


def test_hours_are_wall_clock_and_waits_are_elapsed():
    times = pd.to_datetime(["2024-03-31 00:30", "2024-03-31 09:00"]).tz_localize("Europe/London")
    table = line(("x", 0, 0), ("x", 0, 1)).assign(datetime=times)
    assert m.waiting_time(table).tolist() == [7.5]
    assert np.flatnonzero(m.activity_per_hour(table)).tolist() == [0, 9]


@pytest.mark.parametrize("measure", EVERY)
def test_placements_are_left_out(measure):
    table = line(("x", 0, 9), ("x", 1, 0), ("x", 3, 1), ("y", 0, 4), action=["start", "home", None, "start"])
    pd.testing.assert_series_equal(measure(table), measure(table[1:3].drop(columns="action")))
    assert measure(table).name == measure.__name__
    assert measure(table[:1]).sum() == 0


rows = st.tuples(st.sampled_from(["7", "007", "NA"]), st.integers(0, 4), st.integers(0, 3))


@pytest.mark.slow
@given(st.lists(rows, min_size=1, max_size=20), st.randoms())
def test_row_order_changes_nothing_even_with_equal_times(records, random):
    table, shuffled = line(*records), line(*random.sample(records, len(records)))
    shuffled["uid"] = pd.Categorical(shuffled["uid"], ["unused", "NA", "7", "007"])
    for measure in EVERY:
        pd.testing.assert_series_equal(measure(table), measure(shuffled), check_exact=True)


@pytest.mark.slow
@given(st.lists(rows, min_size=1, max_size=20), st.permutations("ABCD"))
def test_relabelling_locations_changes_nothing(records, labels):
    table = line(*records)
    relabelled = table.assign(tile=[labels[km] for _, _, km in records])
    for measure in EVERY:
        assert sorted(measure(table)) == sorted(measure(relabelled))


def test_similarity_counts_each_friendship_with_records_once():
    table = line(("a", 0, 0), ("a", 1, 0), ("a", 2, 1), ("b", 0, 0), ("c", 0, 5))
    friends = pd.DataFrame({"source": list("abaac"), "target": list("baazb")})
    found = similarity.mobility_similarity(table, friends).to_dict()
    assert found == pytest.approx({("a", "b"): 2 / 5**0.5, ("b", "c"): 0})
    assert similarity.random_pair_similarity(table, friends).to_dict() == {("a", "c"): 0}


def test_similarity_equals_the_formula():
    table = crowd(40).assign(tile=lambda t: (t["lat"] * 100).astype(int))
    vectors = pd.crosstab(table["uid"], table["tile"])
    vectors = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
    found = similarity.mobility_similarity(table, ring(40))
    assert len(found) == 40
    assert found.tolist() == pytest.approx([vectors.loc[a] @ vectors.loc[b] for a, b in found.index])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="lat"), "no column 'lat'"),
        (lambda t: t.assign(uid=["x", None]), "no uid in row 1"),
        (lambda t: t.astype({"datetime": str}), "does not hold times"),
    ],
)
def test_a_malformed_table_is_refused(spoil, message):
    with pytest.raises(InputError, match=message):
        m.jump_length(spoil(line(("x", 0, 0), ("x", 1, 1))))


def test_jumps_anywhere_on_the_globe_are_great_circle_distances():
    rng = np.random.default_rng(0)
    lat, lng = rng.uniform(-90, 90, 2000), rng.uniform(-180, 180, 2000)
    times = pd.date_range("2020-01-01", periods=2000, freq="h")
    table = pd.DataFrame({"uid": np.arange(2000) // 2 + 1000, "datetime": times, "lat": lat, "lng": lng})
    expected = haversine_km(lat[::2], lng[::2], lat[1::2], lng[1::2])
    np.testing.assert_allclose(jump_length(table), expected, rtol=1e-11)


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "America/St_Johns"])
@pytest.mark.parametrize("count", [50, 200_000])
def test_the_wall_clock_follows_the_clocks_changes(zone, count):
    year = pd.Timestamp("2009-01-01").value // 1000 + np.random.default_rng(0).integers(
        365 * 86400e6, size=count
    )
    expected = pd.to_datetime(year, unit="us", utc=True).tz_convert(zone).tz_localize(None).as_unit("us")
    assert np.array_equal(on_the_wall(year, zone), expected.asi8)
