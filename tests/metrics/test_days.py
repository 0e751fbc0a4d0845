import json

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.metrics.days.comparison import compare_days
from stsepr_mesa.metrics.days.diaries import Diaries
from stsepr_mesa.metrics.days.measures import chain_codes, chain_in_words
from stsepr_mesa.metrics.days.reference import DayReference
from stsepr_mesa.metrics.verdict import CLOSE_BITS
from stsepr_mesa.space.squares import SquareTiles
from tests.metrics.made_up_days import HOME_LAT, KM, LNG, outing, stays_of, survey_of, town

COMMUTE = outing("work", 8, 17)


def compared(real, synthetic, **options):
    comparison = compare_days(DayReference.of(survey_of(real, **options)), stays_of(synthetic))
    return {finding.measure.key: finding for finding in comparison.findings}


def row(finding, name):
    """A row's real shares that are not 0, by column."""
    shares = finding.real.shares[list(finding.measure.rows).index(name)]
    return {
        column: pytest.approx(share, abs=1e-4)
        for column, share in zip(finding.measure.columns, shares, strict=True)
        if share > 1e-4
    }


def chains(diaries):
    return [chain_in_words(code) for code in chain_codes(diaries)]


def test_one_day_is_counted_as_by_hand():
    days = [outing("work", 7.75, 17, km=5, minutes=45)] * 20
    found = compared(days, days)
    assert row(found["activities"], "04:00") == {"home": 1}
    assert row(found["activities"], "08:00") == {"home": 0.25, "travel": 0.75}
    assert row(found["activities"], "17:00") == {"work": 0.5, "travel": 0.5}
    assert row(found["trips"], "days") == {"2": 1}
    assert row(found["chains"], "days") == {"home → work → home": 1}
    assert row(found["purposes"], "trips") == {"home": 0.5, "work": 0.5}
    assert row(found["departures"], "work") == {"07:00": 0.25, "08:00": 0.75}
    assert row(found["durations"], "work") == {"8": 0.75, "10": 0.25}
    assert row(found["durations"], "home") == {}
    assert row(found["travel_times"], "work") == {"30": 0.5, "60": 0.5}
    assert row(found["distances"], "home") == {"4": 0.75, "8": 0.25}
    assert row(found["modes"], "work") == {"car": 1}
    assert [finding.divergence for finding in found.values()] == pytest.approx([0] * 9, abs=1e-6)


def test_other_people_of_the_same_town_score_about_the_floor():
    found = [each for seed in range(4) for each in compared(town(900, seed), town(300, seed + 9)).values()]
    assert 0.6 < np.mean([each.divergence / each.floor for each in found]) < 1.5


def test_later_days_are_far_in_their_times_only():
    found = compared(town(1000), town(1000, later=3))
    assert {key for key, each in found.items() if each.grade == "far"} == {"activities", "departures"}
    assert found["durations"].grade == "within noise"


def test_rounded_times_and_tile_centres_make_next_to_no_difference():
    days = town(4000)
    reported = [
        [(why, round(hour * 2) / 2, round(minutes / 15) * 15, how, km) for why, hour, minutes, how, km in day]
        for day in days
    ]
    on_tiles = [[(*trip[:4], round(trip[4] * 4) / 4) for trip in day] for day in days]
    assert max(each.divergence for each in compared(reported, on_tiles).values()) < CLOSE_BITS / 10


def test_days_count_by_weight_and_holes_keep_nobody_at_home():
    days = [COMMUTE] * 20 + [outing("shop", 9, 10)] * 10 + [[]] * 10
    weight, whole = np.repeat([1.0, 1.0, 3.0], [20, 10, 10]), np.repeat([True, False, True], [20, 10, 10])
    found = compared(days, days, weight=weight, whole=whole)
    assert row(found["chains"], "days") == {"home → work → home": 0.5, "home all day": 0.5}


def test_nothing_stored_rests_on_too_few_households():
    def stored(odd_day):
        households = np.r_[np.arange(30), np.repeat([30, 31, 32, 33], 5)]
        survey = survey_of([COMMUTE] * 30 + [odd_day] * 20, household=households)
        return DayReference.of(survey, 5).to_json()

    one = stored(outing("leisure", 11, 21, km=20, mode="bike"))
    assert one == stored(outing("shop", 11, 21, km=40, mode="walk"))
    assert len(one["kinds"]["weekdays"]["chains"]) == 1


def test_what_no_real_person_does_counts_against_the_run():
    found = compared([COMMUTE] * 50, [outing("work", 8, 17, mode="bike")] * 50)["modes"]
    assert found.divergence == pytest.approx(1)


def test_what_the_survey_lacks_is_left_out():
    lacks = ["days at home", "places", "modes", "travel times", "weekends"]
    survey = survey_of([outing("work", 8, 17, minutes=np.nan)] * 30, lacks)
    comparison = compare_days(DayReference.of(survey), stays_of([COMMUTE] * 30 + [[]] * 30))
    assert comparison.synthetic["weekdays"].days == 30
    assert comparison.scores["value"].tolist() == pytest.approx([0] * 6, abs=1e-6)
    assert "only people who travelled" in repr(comparison)
    assert "these very households" in repr(comparison)


def test_weekends_are_compared_with_weekends():
    survey = survey_of([COMMUTE] * 30 + [[]] * 30, weekday=np.repeat([4, 5], 30))
    comparison = compare_days(DayReference.of(survey), stays_of([COMMUTE] * 25, "2024-01-05", hours=80))
    assert {kind: made.days for kind, made in comparison.synthetic.items()} == {
        "weekdays": 25,
        "weekends": 50,
    }
    assert comparison.scores["value"].max() < 1e-6


def test_parts_add_up_to_the_whole():
    reference, stays = DayReference.of(survey_of(town(200))), stays_of(town(200, 1))
    parts = (part for _, part in stays.groupby(stays["uid"].astype(int) // 70))
    pd.testing.assert_frame_equal(
        compare_days(reference, parts).scores, compare_days(reference, stays).scores
    )


def test_days_follow_the_wall_clock_when_it_changes():
    night_out = outing("leisure", 22, 27.25, minutes=15)
    stays = stays_of([night_out + outing("work", 32, 41)], "2024-03-30", hours=52, timezone="Europe/Rome")
    diaries = Diaries.of_stays(stays)
    assert chains(diaries) == ["home → leisure → home", "home → work → home"]
    assert (diaries["departure"][diaries.is_trip] / 3600).tolist() == [22, 27.25, 8, 17]


def test_a_day_begins_where_the_last_one_ended():
    stays = stays_of([outing("leisure", 20, 60), []], hours=76)
    expected = ["home → leisure", "away all day", "away → home", *["home all day"] * 3]
    assert chains(Diaries.of_stays(stays)) == expected


def test_a_night_shift_in_a_survey_begins_at_work():
    diaries = Diaries.of_survey(survey_of([outing("work", 21, 6)[::-1]]))
    assert chains(diaries) == ["away → home → work"]
    assert diaries["purpose"].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("real", "people", "hours"), [(19, 50, 28), (50, 19, 28), (50, 50, 27.9), (50, 0, 28)]
)
def test_too_little_to_tell(real, people, hours):
    stays = stays_of(town(50), hours=hours)
    comparison = compare_days(
        DayReference.of(survey_of(town(real))), stays[stays["uid"].astype(int) < people]
    )
    assert "too little to tell" in comparison.headline
    assert comparison.scores.empty


def test_noise_that_could_hide_a_large_difference_earns_no_grade():
    def grades(people):
        return {key: each.grade for key, each in compared(town(people), town(people, 1)).items()}

    assert grades(30)["departures"] == "too little to tell"
    assert grades(600)["departures"] == "within noise"
    assert compared(town(30), town(30, 1, later=6))["departures"].grade == "far"


def test_the_map_pools_a_workplace_of_one():
    tiles = SquareTiles.over_points(HOME_LAT + np.arange(0, 9, 0.1) * KM, np.full(90, LNG), 250)
    days = [COMMUTE] * 30 + [outing("work", 8, 17, km=8)]
    comparison = compare_days(DayReference.of(survey_of(days), 5, tiles), stays_of(days), tiles)
    (_, real), (night, synthetic) = comparison.whereabouts
    home, office, lone = tiles.locate(HOME_LAT + np.array([0, 4, 8]) * KM, np.full(3, LNG))
    assert (night[home], synthetic[office], synthetic[lone]) == (31, 30, 1)
    assert real[office] >= 30
    assert real[lone] < 1


def test_a_stored_reference_gives_the_same_scores():
    reference, stays = DayReference.of(survey_of(town(100))), stays_of(town(100, 1))
    loaded = DayReference.from_json(json.loads(json.dumps(reference.to_json(), allow_nan=False)))
    pd.testing.assert_frame_equal(compare_days(loaded, stays).scores, compare_days(reference, stays).scores)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("lacks", ["hats"]),
        ("whereabouts", [[1.0], [-1.0]]),
        ("kinds weekdays days", 0),
        ("kinds weekdays chains", [7]),
        ("kinds weekdays tables trips shares", [[0.5, 0.5]]),
        ("kinds weekdays tables trips shares", [[0.5] * 9]),
        ("kinds weekdays tables trips weights", [float("nan")]),
        ("kinds weekdays tables trips noise", -1),
        ("version", 99),
    ],
)
def test_a_damaged_reference_is_refused(path, value):
    stored = part = DayReference.of(survey_of(town(30))).to_json()
    *parents, name = path.split()
    for parent in parents:
        part = part[parent]
    part[name] = value
    with pytest.raises(InputError if name == "version" else ValueError):
        DayReference.from_json(stored)
