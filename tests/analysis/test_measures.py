import itertools
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa.analysis import (
    Stays,
    contact_time,
    contacts,
    copresence,
    flows,
    occupancy,
    to_movingpandas,
    to_trackintel,
    trips,
)
from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data import stays

AUTUMN, SPRING = "2024-10-27", "2024-03-31"  # the clocks change in London


def table(rows, day="2024-01-01", zone=None):
    """From rows of (uid, tile, arrival, leaving), in hours elapsed since local midnight."""
    uid, tile, *hours = zip(*rows, strict=True)
    start, end = (
        pd.Timestamp(day, tz=zone) + pd.to_timedelta(np.round(np.array(h) * 3600), unit="s") for h in hours
    )
    lng = [0.01 * ord(name) for name in tile]
    return pd.DataFrame(
        {"uid": uid, "datetime": start, "leaving_datetime": end, "lat": 51.0, "lng": lng, "tile": tile}
    )


def rows_of(frame, *columns):
    return list(frame[list(columns)].itertuples(index=False, name=None))


def test_occupancy_counts_a_person_once_and_a_traveller_nowhere():
    rows = [("a", "A", 0, 0.25), ("a", "B", 0.25, 0.5), ("a", "A", 0.75, 2), ("b", "A", 1.5, 2.5)]
    result = occupancy(table(rows)).assign(hour=lambda t: t["hour"].dt.hour)
    assert rows_of(result, *result) == [
        ("A", 0, 1, 0.5),
        ("A", 1, 2, 1.5),
        ("A", 2, 1, 0.5),
        ("B", 0, 1, 0.25),
    ]


@pytest.mark.parametrize(
    ("day", "zone", "hours", "lengths"),
    [
        (AUTUMN, "Europe/London", [0, 1, 1, 2], [1, 1, 1, 1]),
        (SPRING, "Europe/London", [0, 2, 3, 4], [1, 1, 1, 1]),
        (SPRING, "Asia/Kathmandu", [0, 1, 2, 3], [1, 1, 1, 1]),
        ("2024-10-06", "Australia/Lord_Howe", [0, 1, 3, 4], [1, 1.5, 1, 0.5]),
    ],
)
def test_hours_are_local_and_durations_elapsed(day, zone, hours, lengths):
    both = table([("a", "A", 0, 4), ("b", "A", 0, 4)], day, zone)
    result = occupancy(both)
    assert result["hour"].dt.strftime("%H:%M").tolist() == [f"{hour:02}:00" for hour in hours]
    assert (result["person_hours"] / 2).tolist() == lengths
    assert contacts(both)["seconds"].tolist() == [4 * 3600]


def test_flows_join_no_two_people_and_skip_repeats():
    rows = [("a", "A", 0, 1), ("a", "A", 1, 2), ("a", "B", 2.5, 3), ("b", "C", 0, 1), ("b", "D", 1, 3)]
    assert rows_of(flows(table(rows)), "origin", "destination", "trips") == [("A", "B", 1), ("C", "D", 1)]
    made = trips(table(rows))
    assert (made["arrival"] - made["departure"]).dt.total_seconds().tolist() == [1800, 0]


def test_flows_by_local_hour_and_day_of_leaving():
    leaving = {"a": 1.5, "b": 2.5, "c": 24.5, "d": 25.5}
    rows = [row for uid, h in leaving.items() for row in [(uid, "A", 0, h), (uid, "B", h + 1, 30)]]
    long_day = table(rows, AUTUMN, "Europe/London")
    hourly = flows(long_day, "hour")["hour"].dt.strftime("%H%z")
    assert hourly.tolist() == ["01+0100", "01+0000", "23+0000", "00+0000"]
    assert rows_of(flows(long_day, "day"), "day", "trips") == [
        (date(2024, 10, 27), 3),
        (date(2024, 10, 28), 1),
    ]


def test_repeated_records_make_one_contact_and_passing_at_the_door_none():
    rows = [("007", "A", 0, 2), ("007", "A", 2, 4), ("7", "A", 1, 3), ("NA", "A", 4, 5), ("x", "B", 0, 5)]
    assert rows_of(contacts(table(rows)), "uid_a", "uid_b", "seconds", "weight") == [("007", "7", 7200, 1)]


def test_records_that_share_a_stay_are_one_stay_and_their_gaps_are_pointed_out():
    rows = [("a", "A", 0, 3), ("a", "A", 1, 3), ("a", "A", 2, 3), ("a", "B", 9, 10)]
    with collect_notes() as notes:
        assert occupancy(table(rows).assign(action="stay"))["person_hours"].tolist() == [1] * 4
        occupancy(table(rows[:3]).assign(action="stay"))
    assert len(notes) == 1
    assert "only 40% of people's time" in notes[0]


DAY = table(
    [
        *[("a", "A", 0, 8), ("a", "A", 8, 9), ("a", "A", 9.5, 10), ("a", "A", 11, 12), ("a", "B", 13, 24)],
        *[("b", "A", 0, 9), ("b", "B", 10, 24)],
    ]
).assign(
    purpose=["home", "work", "shop", "shop", "leisure", "home", "work"],
    mode=[None, None, "walk", "walk", "car", None, "transit"],
)


def test_purposes_and_modes_are_kept_and_a_trip_may_stay_on_its_tile(tmp_path, monkeypatch):
    DAY.to_parquet(tmp_path / "stays.parquet")
    DAY[:1].to_parquet(tmp_path / "trajectories.parquet")
    monkeypatch.setattr(stays, "PART_ROWS", 2)  # the first part has no mode
    for source in (DAY[::-1], tmp_path):
        assert list(Stays.read(source).labels["purpose"]) == DAY["purpose"].tolist()
        assert rows_of(trips(source), "origin", "destination", "purpose", "mode") == [
            ("A", "A", "shop", "walk"),
            ("A", "A", "shop", "walk"),
            ("A", "B", "leisure", "car"),
            ("A", "B", "work", "transit"),
        ]
        assert rows_of(flows(source), "destination", "trips", "car_trips") == [("A", 2, 0), ("B", 2, 1)]
    assert rows_of(flows(DAY.drop(columns=["purpose", "mode"])), "destination", "trips") == [("B", 2)]
    assert "car_trips" not in flows(DAY.assign(mode="other"))


def test_where_a_whole_tile_meets_a_new_purpose_there_is_no_new_contact():
    day = DAY.replace({"shop": "other", "leisure": "other"})
    assert rows_of(contacts(day), "tile", "seconds") == [("A", 9 * 3600), ("B", 11 * 3600)]
    assert contact_time(day)["contacts"].tolist() == [1] * 4


def test_a_long_stay_meets_every_visitor_exactly_while_the_crowd_is_small():
    rows = [("host", "A", 0, 100), *((f"guest {n}", "A", n, n + 0.5) for n in range(100))]
    assert contacts(table(rows), crowd=1)["weight"].tolist() == [1] * 100


@pytest.mark.slow
@given(
    st.lists(
        st.lists(
            st.tuples(st.sampled_from("ABC"), st.integers(0, 2), st.integers(1, 9)), min_size=1, max_size=6
        ),
        min_size=1,
        max_size=7,
    ),
    st.integers(1, 9),
)
def test_everything_agrees_with_counting_quarter_hours(diaries, part):
    rows, where = [], {}
    for person, diary in enumerate(diaries):
        now = 0
        for tile, travel, length in diary:
            rows.append((f"p{person}", tile, (now + travel) / 4, (now + travel + length) / 4))
            for quarter in range(now + travel, now + travel + length):
                where.setdefault((tile, quarter), set()).add(f"p{person}")
            now += travel + length
    met, exposure, hourly, episodes = Counter(), Counter(), {}, Counter()
    for (tile, quarter), people in where.items():
        hourly.setdefault((tile, quarter // 4), []).extend(people)
        exposure.update({(uid, tile): 900 * (len(people) - 1) for uid in people})
        for pair in itertools.combinations(sorted(people), 2):
            met[*pair, tile] += 900
            if not set(pair) <= where.get((tile, quarter - 1), set()):
                episodes.update((uid, tile) for uid in pair)

    shuffled = table(rows).sample(frac=1, random_state=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stays, "PART_ROWS", part)
        patch.setattr(copresence, "_PART_PAIRS", part)
        pairs, totals, present = contacts(shuffled), contact_time(shuffled), occupancy(shuffled)
    assert pairs.groupby(["uid_a", "uid_b", "tile"])["seconds"].sum().to_dict() == met
    assert 2 * len(pairs) == episodes.total()
    assert sorted(rows_of(totals, "uid", "tile", "contact_seconds", "contacts")) == sorted(
        (*key, seconds, episodes[key]) for key, seconds in exposure.items()
    )
    assert rows_of(present.assign(hour=present["hour"].dt.hour), *present) == sorted(
        (*key, len(set(people)), len(people) / 4) for key, people in hourly.items()
    )


@pytest.mark.slow
def test_a_crowd_gives_few_rows_and_exact_totals():
    crowd = table([(f"p{n}", "A", 0, 1) for n in range(20_000)])
    with collect_notes() as notes:
        sample = contacts(crowd, crowd=5)
    assert len(sample) <= 5 * 20_000
    assert sample["weight"].sum() == pytest.approx(20_000 * 19_999 / 2)
    assert not sample.duplicated(["uid_a", "uid_b"]).any()
    assert "of 199,990,000 contacts" in notes[0]
    assert set(contact_time(crowd)["contact_seconds"]) == {19_999 * 3600}
    assert sample.equals(contacts(crowd[::-1], crowd=5))
    assert not sample.equals(contacts(crowd, crowd=5, seed=1))


def test_weighted_samples_are_unbiased_for_every_pair():
    rng, copies = np.random.default_rng(0), 2000
    visits = [(f"p{n}", start, start + rng.integers(2, 9)) for n, start in enumerate(rng.integers(0, 5, 12))]
    days = table([(uid, "A", 24 * day + a, 24 * day + b) for day in range(copies) for uid, a, b in visits])
    exact = contacts(days).groupby(["uid_a", "uid_b"]).size()
    sample = contacts(days, crowd=3).groupby(["uid_a", "uid_b"])["weight"]
    # A weight is at most 11/3, so the standard error is at most 3.7%.
    assert sample.sum().to_dict() == pytest.approx(exact.to_dict(), rel=0.15)
    assert sample.size().min() < 0.4 * copies


@pytest.mark.slow
def test_a_file_read_in_parts_equals_the_table(tmp_path, monkeypatch):
    whole = table([(uid, "AAB"[n % 3], n, n + 1) for uid in "ba" for n in range(8)], AUTUMN, "Europe/London")
    whole.to_parquet(tmp_path / "trajectories.parquet")
    monkeypatch.setattr(stays, "PART_ROWS", 3)
    for measure in (occupancy, flows, trips, contacts, contact_time):
        pd.testing.assert_frame_equal(measure(tmp_path), measure(whole))


def test_stays_of_no_length_give_empty_tables():
    for measure in (occupancy, flows, trips, contacts, contact_time):
        assert measure(table([("a", "A", 1, 1)])).empty


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t.drop(columns="tile"), "no column 'tile'"),
        (lambda t: t.assign(leaving_datetime=pd.NaT), "no leaving_datetime"),
        (lambda t: t.astype({"datetime": str}), "does not hold times"),
        (lambda t: t.assign(datetime=t["datetime"].dt.tz_localize("UTC")), "only one of"),
        (lambda t: t[:0], "no rows"),
        (lambda t: pd.concat([t, t.assign(tile="B")]), "person a .* after the next arrival"),
        (lambda t: pd.concat([t, t]).assign(purpose=["home", "shop"]), "after the next arrival"),
        (lambda t: table([("a", "A", 0, 2), ("a", "A", 1, 3)]), "after the next arrival"),
        (lambda t: table([("a", "A", 2, 1)]), "before arriving"),
        (lambda t: table([("a", "A", 0, 1e6)]), "100 years"),
    ],
)
def test_refusals(spoil, cause):
    with pytest.raises(InputError, match=cause):
        Stays.read(spoil(table([("a", "A", 0, 1)])))


NIGHT = [("a", "A", 0, 1), ("a", "A", 1, 1.75), ("a", "B", 1.75, 2.25), ("a", "A", 2.5, 4), ("7", "B", 0, 4)]


@pytest.mark.slow
def test_trackintel_measures_the_stays():
    import trackintel

    assert to_trackintel(DAY)["purpose"].tolist() == DAY["purpose"].tolist()
    points = to_trackintel(table(NIGHT, AUTUMN, "Europe/London"))
    assert isinstance(points, trackintel.Staypoints)
    assert (points["finished_at"] - points["started_at"]).dt.total_seconds().sum() == 7.75 * 3600
    # A and B are 700 m apart, and a stays at them twice and once.
    gyration = trackintel.analysis.radius_gyration(points)
    assert gyration.to_dict() == pytest.approx({"7": 0, "a": 700 * 2**0.5 / 3}, abs=1)
    with collect_notes() as notes:
        assert len(to_trackintel(table(NIGHT))) == 4
    assert "UTC" in notes[0]


def test_trackintel_reads_its_own_file_back(tmp_path):
    import trackintel

    points = to_trackintel(table(NIGHT, zone="Europe/London"))
    points.to_csv(tmp_path / "stays.csv")
    read = trackintel.read_staypoints_csv(tmp_path / "stays.csv", index_col="id", crs=points.crs)
    assert read.geometry.geom_equals_exact(points.geometry, 1e-6).all()
    assert (read["finished_at"] == points["finished_at"]).all()


@pytest.mark.filterwarnings("ignore:Missing optional dependencies")
def test_movingpandas_keeps_the_order_in_a_repeated_hour_and_people_who_never_move():
    collection = to_movingpandas(table(NIGHT, AUTUMN, "Europe/London"))
    mover = collection.get_trajectory("a")
    assert "".join(mover.df["tile"]) == "AABBAA"
    assert mover.get_duration().total_seconds() == 4 * 3600
    assert mover.get_length() == pytest.approx(1400, rel=0.01)
    assert collection.get_trajectory("7").get_length() == 0
