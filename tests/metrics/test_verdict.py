"""Tampered data is far on a measure that names the cause, and too little data gets no grade."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.records import read_records
from stsepr_mesa.metrics.comparison import compare, compare_summaries
from stsepr_mesa.metrics.summary import Reference, reference, summarise
from tests.metrics.tables import START, crowd, ring, snapped, town

TOWN, FRIENDS = town(), ring(400)
NEWER = ["whereabouts", "zone_flows", "weekly_rhythm", "places_by_time", "return_time", "company"]


def shuffled(table, *columns):
    rows = np.random.default_rng(0).permutation(len(table))
    return table.assign(**{name: table[name].to_numpy()[rows] for name in columns})


def slid(table):
    person, ids = table["uid"].factorize()
    days = np.random.default_rng(0).integers(-3, 4, len(ids))
    return table.assign(datetime=table["datetime"] + pd.to_timedelta(days[person], "D"))


def renamed(table):
    person, ids = table["uid"].factorize()
    return table.assign(uid=ids[np.random.default_rng(0).permutation(len(ids))][person])


# Each fake, the measures that must be far, and some that it leaves alone.
FAKES = {
    "moved": (lambda t: t.eval("lng = lng + 5"), {"whereabouts", "zone_flows"}, {"weekly_rhythm"}),
    "mirrored": (
        lambda t: t.assign(lng=2 * t["lng"].median() - t["lng"]),
        {"whereabouts", "zone_flows"},
        {"return_time", "company"},
    ),
    "slid": (slid, {"weekly_rhythm", "company"}, {"whereabouts", "return_time"}),
    "shuffled in place": (lambda t: shuffled(t, "lat", "lng"), {"zone_flows"}, {"weekly_rhythm"}),
    "shuffled in time": (lambda t: shuffled(t, "datetime"), {"return_time"}, {"whereabouts"}),
    "shuffled in person": (lambda t: shuffled(t, "uid"), {"company", "return_time"}, {"whereabouts"}),
    "given other friends": (renamed, {"company", "mobility_similarity"}, {"zone_flows", "return_time"}),
}


def graded(comparison, grade):
    return {finding.measure.key for finding in comparison.counted if finding.grade == grade}


@cache
def city(folder, name):
    return (
        read_records(folder / f"foursquare/trajectories_{name}.csv"),
        read_friends(folder / f"foursquare/social_graph_{name}.csv"),
    )


@pytest.mark.slow
@pytest.mark.parametrize("fake", FAKES)
@pytest.mark.parametrize("name", ["town", "nyc", "london"])
def test_tampering_is_far_on_the_measure_that_names_it(request, name, fake):
    real, friends = (TOWN, FRIENDS) if name == "town" else city(request.getfixturevalue("real_data"), name)
    tamper, far, untouched = FAKES[fake]
    if fake in ("shuffled in place", "shuffled in time") and name != "london":  # which has too few people
        far = far | {"places_by_time"}
    comparison = compare(real, tamper(real), friends)
    assert graded(comparison, "far") >= far
    assert graded(comparison, "within noise") >= untouched


@pytest.mark.slow
def test_other_people_of_the_same_town_pass():
    grades = [each.grade for seed in (1, 2) for each in compare(TOWN, town(seed=seed), FRIENDS).counted]
    assert set(grades) <= {"within noise", "close"}
    assert grades.count("within noise") >= 0.9 * 30


@pytest.mark.slow
def test_a_perfect_learner_passes_on_people_it_never_saw(real_data):
    """It draws its people from the fitted half, and so has that half's quirks on top of its own."""
    table, tiles = snapped(city(real_data, "nyc")[0])
    for seed in range(8):
        fitted = table["uid"].drop_duplicates().sample(frac=0.5, random_state=seed)
        drawn = fitted.sample(frac=1, replace=True, random_state=seed).reset_index(drop=True).reset_index()
        made = drawn.merge(table).assign(uid=lambda rows: rows["index"].astype(str))
        real = reference(table[~table["uid"].isin(fitted)], tiles)
        summary = summarise(made, tiles, None, real.summary.outages, real.summary.zones)
        comparison = compare_summaries(real, summary, tiles, fitted_people=len(fitted))
        assert graded(comparison, "far") <= {"visits_per_location"}  # twins do crowd the same tiles


def test_the_weeks_rhythm_does_not_depend_on_which_days_a_period_has():
    nine_days = TOWN[TOWN["datetime"].between(START + pd.Timedelta(days=5), START + pd.Timedelta(days=14))]
    comparison = compare(TOWN, nine_days)
    assert "weekly_rhythm" in graded(comparison, "within noise")
    assert "records_per_person" in graded(comparison, "too little to tell")


def test_the_three_waiting_times_count_once():
    comparison = compare(crowd(40), crowd(40, 1))
    assert sum("waiting" in finding.measure.key for finding in comparison.findings) == 3
    assert comparison.verdict.count("Waiting time") == 1
    assert comparison.headline.startswith(f"Of {len(comparison.findings) - 2} measures")


def test_a_few_people_are_too_little_to_tell():
    few = TOWN[TOWN["uid"].astype(int) < 12]
    assert compare(TOWN, few).headline == (
        "There is too little to tell: it takes 20 synthetic people with records, and there are 12."
    )
    assert "it takes 20 real people" in compare(few, TOWN).headline


def test_noise_that_could_hide_a_large_difference_earns_no_pass():
    comparison = compare(crowd(22), crowd(22, 1))
    assert {"radius_of_gyration", "records_per_person"} <= graded(comparison, "too little to tell")
    assert "noise could hide" in comparison.verdict


@pytest.mark.slow
def test_the_first_hours_of_a_run_are_too_little_to_tell():
    model = MobilityModel(Scenario.load("nyc"), engine="compiled")
    for steps in 1, 23:
        for _ in range(steps):
            model.step()
        assert {finding.grade for finding in model.compare().findings} == {"too little to tell"}
    assert model.compare().headline.startswith("Against the very people that the model was fitted to, there")


def test_an_hour_is_too_little_of_a_single_real_day_too():
    day, tiles = snapped(town(500, days=1))
    real, nine = reference(day, tiles), day[day["datetime"].dt.hour == 9]
    assert "too little to tell: it takes" in compare_summaries(real, summarise(nine, tiles), tiles).headline
    assert "jump_length" in graded(compare_summaries(real, summarise(day, tiles), tiles), "within noise")


@pytest.mark.parametrize("min_people", [100, 500])
def test_a_map_that_is_mostly_pooled_earns_no_pass(min_people):
    comparison = compare(TOWN, shuffled(TOWN, "lat", "lng"), min_people=min_people)
    assert "zone_flows" in graded(comparison, "too little to tell")


def test_an_older_profile_says_what_it_could_not_score():
    table, tiles = snapped(TOWN)
    stored = reference(table, tiles, FRIENDS).to_json()
    for part in stored["summary"]["histograms"], stored["summary"]["typical"], stored["floor"]:
        for key in NEWER:
            del part[key]
    del stored["summary"]["zones"], stored["summary"]["hours"]
    comparison = compare_summaries(Reference.from_json(stored), summarise(table, tiles, FRIENDS), tiles)
    assert comparison.headline == "Of 9 measures, 9 are within noise. The profile is too old to score 6 more."
    assert "where records fall, flows, the week's rhythm" in comparison.notes[0]
    assert not compare(TOWN, TOWN).unscored  # data without friendships lack nothing
