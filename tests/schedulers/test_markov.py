"""The Markov diary: training against a slot-by-slot walk, and generation against the chain."""

from collections import Counter
from datetime import datetime
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsepr_mesa import InputError, Trip
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.schedulers.diary import MarkovDiary, Transitions
from tests.fitting.learning import learnt
from tests.helpers import assert_follows, diaries, numbered_records

HOME, AWAY = Trip.HOME, Trip.AWAY


def hourly(places, first=0):
    """A record an hour; a dot is an hour with none."""
    return [("a", first + slot, ord(place)) for slot, place in enumerate(places) if place != "."]


def train(rows):
    return learnt("diary", numbered_records(rows))


def counts(rows):
    """By (hour, at home, length of the away stay that follows or 0 for an hour at home)."""
    return {tuple(step): times for *step, times in np.column_stack(train(rows)).tolist()}


def walked(rows):
    steps = Counter()
    for _, records in groupby(sorted(rows, key=lambda row: row[:2]), key=lambda row: row[0]):
        records = [(int(hour), place) for _, hour, place in records]
        overall = Counter(place for _, place in records)
        home, first, series = max(overall, key=overall.get), records[0][0], []
        for slot in range(first, records[-1][0] + 1):
            here = Counter(place for hour, place in records if hour == slot)
            ranked = sorted(here, key=lambda place, here=here, all=overall: (-here[place], -all[place]))
            series.append(ranked[0] if here else series[-1])

        def stay(slot, series=series):
            return len(list(next(groupby(series[slot:]))[1]))

        slot = 0 if series[0] == home else stay(0) - 1
        while slot + 1 < len(series):
            length = 0 if series[slot + 1] == home else stay(slot + 1)
            if slot + length + 1 < len(series):
                steps[(first + slot) % 24, int(series[slot] == home), length] += 1
            slot += max(length, 1)
    return dict(steps)


def entries(table):
    return list(zip(table["hour"], table["trip"], strict=True))


def test_the_transitions_and_diary_of_one_day():
    day = hourly("HHWWWCCCHH", first=6)
    assert counts(day) == {(6, 1, 0): 1, (7, 1, 3): 1, (10, 0, 3): 1, (13, 0, 0): 1, (14, 1, 0): 1}
    diary = diaries(MarkovDiary(Parameters(), train(day)), people=1, days=1)
    assert entries(diary) == [(0, HOME), (8, AWAY), (11, AWAY), (14, HOME)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param(
            hourly("HW..H"), {(0, 1, 3): 1, (3, 0, 0): 1}, id="an empty slot repeats the one before"
        ),
        pytest.param(hourly("WWHHH"), {(1, 0, 0): 1, (2, 1, 0): 1, (3, 1, 0): 1}, id="an opening away stay"),
        pytest.param(hourly("HHHWW"), {(0, 1, 0): 1, (1, 1, 0): 1}, id="a closing away stay"),
        pytest.param(hourly("WHWH"), {(0, 1, 1): 1, (1, 0, 0): 1}, id="home ties go to the first seen"),
        pytest.param(hourly("HWH", 23), {(23, 1, 1): 1, (0, 0, 0): 1}, id="midnight"),
        pytest.param([*hourly("HH"), ("b", 5, 1)], {(0, 1, 0): 1}, id="a series of one slot"),
    ],
)
def test_training_at_the_edges(rows, expected):
    assert counts(rows) == expected


@pytest.mark.parametrize(
    ("slot", "winner"),
    [("HWW", "W"), ("WH", "H"), ("WWHHC", "H"), ("CW", "W"), ("CD", "C"), ("DC", "D")],
)
def test_a_slot_goes_to_most_records_then_most_overall_then_first_seen(slot, winner):
    before, after = hourly("HHWHHWH"), hourly("CDHH", first=8)
    crowded = [("a", 7 + place / 10, ord(name)) for place, name in enumerate(slot)]
    assert counts(before + crowded + after) == counts(before + hourly(winner, first=7) + after)


@settings(max_examples=80)
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 30) | st.integers(0, 400), st.integers(0, 3)),
        min_size=1,
        max_size=40,
    )
)
def test_training_equals_a_walk_over_every_slot(records):
    rows = [(uid, quarter / 4, place) for uid, quarter, place in records]
    if expected := walked(rows):
        assert counts(rows) == expected
    else:
        with pytest.raises(InputError, match="diary cannot be learnt"):
            counts(rows)


@pytest.mark.parametrize(("stay", "wrapped"), [(48, 24), (24, 24), (25, 1), (30, 6)])
def test_wrap_replays_a_stay_modulo_a_day(stay, wrapped):
    transitions = train(hourly("HHW" + "." * (stay - 1) + "H"))
    for wrap, length in ((True, wrapped), (False, stay)):
        diary = diaries(MarkovDiary(Parameters(wrap=wrap), transitions), people=1, days=4)
        assert entries(diary)[:3] == [(0, HOME), (2, AWAY), (2 + length, HOME)]


def chain(*rows):
    return MarkovDiary(Parameters(), Transitions(*np.array(rows).T))


def test_an_unseen_away_state_opens_a_new_place_each_hour():
    diary = diaries(chain((1, 1, 2, 1), (5, 0, 0, 1)), people=1, days=0.5)
    assert entries(diary) == [(0, HOME), (2, AWAY), (4, AWAY), (5, AWAY), (6, HOME)]


def test_an_entry_at_the_end_is_dropped():
    assert entries(diaries(chain((1, 1, 4, 1), (5, 0, 0, 1)), people=1, days=0.25)) == [(0, HOME), (2, AWAY)]


def test_a_diary_with_no_move_is_redrawn_but_not_for_ever():
    assert (diaries(chain((1, 1, 0, 4), (1, 1, 9, 1)), 500, days=0.25).groupby("person").size() == 2).all()
    assert len(diaries(chain((11, 1, 9, 1)), 500, days=0.25)) == 500


def test_every_step_of_a_diary_is_drawn_from_its_states_row():
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 10, (24, 2, 4))  # by hour, at home, and stay
    rows[:, 1, 0] *= 4
    steps = [(*step, rows[step]) for step in np.ndindex(rows.shape)]
    table = diaries(chain(*steps), people=60, days=30, start=datetime(2024, 1, 1, 6))
    seen = []
    for _, diary in table.groupby("person"):
        times, trips = (diary["hour"].astype(int) + 6).tolist(), diary["trip"].tolist()
        for index in range(len(times) - 2):
            at_home, (begins, ends, following) = int(trips[index] == HOME), times[index : index + 3]
            seen += [(slot % 24, 1, 0) for slot in range(begins, ends - 1) if at_home]
            seen.append(((ends - 1) % 24, at_home, 0 if trips[index + 1] == HOME else following - ends))
    visits = Counter(step[:2] for step in seen)

    def law(shift):
        shares = np.roll(rows / rows.sum(axis=2, keepdims=True), shift, axis=0)
        return {step: visits[step[:2]] * shares[step] for step in np.ndindex(rows.shape)}

    assert_follows(seen, law(0), unlike=law(1))
