"""One more person in the files moves no statistic by more than its bound, whatever the reader cleans."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsepr_mesa.publish import records as private_records
from stsepr_mesa.publish.owner import Source
from stsepr_mesa.publish.queries import UNIT
from tests.helpers import KM, MONDAY
from tests.publish.owners import PERIOD, TOWN, Seeded, of_rides, of_survey, of_visits, records_of, visits
from tests.rides import metro
from tests.surveys import CENTRE, WEEKDAYS, survey_tables

pytestmark = pytest.mark.slow
BOT = 100_000
HOURS = 24 * PERIOD["days"]


def fixes(people=6):
    """A fix a minute. Each stop lasts exactly as long as `dwell`, so any rounding could undo it."""
    minute = np.arange(600)
    rows = [
        (f"cab{cab}", 8 + each / 60, TOWN[0] + each // 11 % 7 * KM, TOWN[1] + cab * KM)
        for cab in range(people)
        for each in minute
    ]
    return records_of(rows)


def busy_visits():
    """One of them is just short of counting as a bot, by a standard that a quiet newcomer would lower."""
    hours = np.linspace(0, 300, 700)
    return pd.concat([visits(40), records_of([("busy", hour, *TOWN) for hour in hours])])


def long_rides():
    """Some last two days, which a newcomer's many long rides would make usual."""
    trips = metro.trips(60)
    return trips.assign(end_time=trips["end_time"] + pd.to_timedelta(2 * (trips.index % 40 == 0), "D"))


def banded_survey():
    """With ages that must be drawn within a band."""
    persons, trips = survey_tables(60)
    return persons.assign(age=[f"{age // 10 * 10}-{age // 10 * 10 + 9}" for age in persons["age"]]), trips


def hourly_survey():
    """With whole hours and no arrivals, so that each trip's moment must be drawn."""
    persons, trips = survey_tables(60)
    return persons, trips.assign(departure=trips["departure"].str[:2].astype(float)).drop(columns="arrival")


def late_survey():
    """Some last trips are after midnight, and bear the next day's name. Both tables name households."""
    persons, trips = banded_survey()
    trips = trips.merge(persons[["uid", "household", "weekday"]])
    late = (trips["purpose"] == "home") & (trips["weekday"] == "fri")
    trips.loc[late, ["departure", "arrival", "weekday"]] = "01:10", "01:40", "sat"
    return persons, trips


FORMS = {
    "visits": (lambda: [busy_visits()], of_visits),
    "fixes": (lambda: [fixes()], lambda records: of_visits(records, kind="vehicle")),
    "rides": (lambda: [long_rides()], of_rides),
    "survey": (banded_survey, of_survey),
    "late": (late_survey, of_survey),
    "hours": (hourly_survey, of_survey),
}


@cache
def asked(form):
    """The tables, and every query with its sum. The noise is small, so that the finest tables are asked."""
    tables, scenario = FORMS[form][0](), FORMS[form][1]
    source = Source.read(scenario(*tables))
    budget = Seeded(source.private.stays, noise=0.02)
    source.form.measure(source.public, budget)
    assert sum(answer.query.share for answer in budget.answers) == pytest.approx(1, abs=1e-12)
    return tables, source.public, [(each.query, each.query.steps(budget.records)) for each in budget.answers]


def moved(form, *added):
    """By how many bounds each statistic moves when these rows are put in front of the tables."""
    tables, public, sums = asked(form)
    joined = (pd.concat(pair, ignore_index=True) for pair in zip(added, tables, strict=True))
    source = Source.read(FORMS[form][1](*joined))
    assert source.public.tiles.to_json() == public.tiles.to_json()
    assert (source.public.clock.start, source.public.timezone) == (public.clock.start, public.timezone)
    stays = source.private.stays
    return {query.name: np.linalg.norm(query.steps(stays) - before) / UNIT for query, before in sums}


def visitor(count, seed, spread=KM, first=0.0, last=HOURS):
    rng = np.random.default_rng(seed)
    places = rng.normal(CENTRE, spread, (rng.integers(1, 50), 2))
    chosen = places[rng.integers(len(places), size=count)]
    return records_of(zip(["a"] * count, rng.uniform(first, last, count), *chosen.T, strict=True))


def rider(count, seed, minutes=20):
    rng = np.random.default_rng(seed)
    start = MONDAY + pd.to_timedelta(rng.integers(-86_400, HOURS * 3600, count), "s")
    origin, destination = rng.choice(metro.STATIONS["station_id"], (2, count))
    end = start + pd.to_timedelta(rng.integers(0, 120 * minutes, count), "s")
    return pd.DataFrame(
        {"card_id": 1, "start_time": start, "end_time": end, "origin": origin, "destination": destination}
    )


def household(members, trips_each, weight, seed):
    """Each member tells of another day, and rounds as they please."""
    rng, persons, trips = np.random.default_rng(seed), [], []
    for uid in range(-members, 0):
        age = f"{rng.integers(9) * 10}-89"
        persons.append((uid, -1, age, WEEKDAYS[uid % 7], *rng.normal(CENTRE, 0.1), weight))
        for trip, minute in enumerate(np.sort(rng.integers(240, 1430, trips_each))):
            purpose = "home" if trip % 2 else rng.choice(["work", "education", "shop", "leisure", "other"])
            times = (f"{each // 60:02}:{each % 60:02}" for each in (minute, minute + rng.integers(2)))
            trips.append((uid, *times, purpose, rng.choice(["walk", "car"]), *rng.normal(CENTRE, 0.05)))
    return (
        pd.DataFrame(rows, columns=like.columns)
        for rows, like in zip((persons, trips), survey_tables(1), strict=True)
    )


SEEDS = st.integers(0, 2**32)


@settings(max_examples=12)
@given(st.integers(1, 3000), SEEDS, st.sampled_from([KM, 30 * KM]), st.sampled_from([0, -1e5]))
def test_any_visitor_stays_within_every_bound(count, seed, spread, first):
    assert max(moved("visits", visitor(count, seed, spread, first)).values()) <= 1


@settings(max_examples=8)
@given(st.integers(1, 300), SEEDS, st.floats(-1e4, 0))
def test_any_vehicle_stays_within_every_bound(count, seed, first):
    assert max(moved("fixes", visitor(count, seed, first=first)).values()) <= 1


@settings(max_examples=12)
@given(st.integers(1, 2000), SEEDS, st.sampled_from([20, 5000]))
def test_any_rider_stays_within_every_bound(count, seed, minutes):
    assert max(moved("rides", rider(count, seed, minutes)).values()) <= 1


@settings(max_examples=12)
@given(st.integers(1, 30), st.integers(1, 20), st.sampled_from([np.nan, 0, 1e-3, 200, 1e12]), SEEDS)
def test_any_household_stays_within_every_bound(members, trips_each, weight, seed):
    assert max(moved("survey", *household(members, trips_each, weight, seed)).values()) <= 1


@pytest.mark.parametrize("days", [["mon"], ["mon", "tue"]])
def test_a_second_home_or_a_second_day_changes_nothing_for_others(days):
    persons, trips = (table[table["uid"] == 0].assign(household=-1) for table in late_survey())
    added = (pd.concat([table.assign(weekday=day) for day in days]) for table in (persons, trips))
    assert 0 < max(moved("late", *added).values()) <= 1


@pytest.mark.parametrize("fraction", [0, 0.75])
def test_nobody_changes_the_moments_that_are_drawn_for_others(fraction):
    persons, trips = household(3, 4, 100, 0)
    trips = trips.assign(departure=trips["departure"].str[:2].astype(float) + fraction).drop(
        columns="arrival"
    )
    assert 0 < max(moved("hours", persons.assign(age=30), trips).values()) <= 1


@pytest.mark.parametrize(
    ("form", "rows"),
    [
        ("visits", lambda: [visitor(BOT, 0)]),
        ("rides", lambda: [rider(BOT // 2, 0, minutes=0.1)]),
        ("survey", lambda: household(BOT // 10, 10, 1e6, 0)),
    ],
)
def test_a_bot_is_kept_and_reaches_the_bounds_but_passes_none(form, rows):
    lengths = np.array(list(moved(form, *rows()).values()))
    assert lengths.max() <= 1
    assert np.median(lengths) > 0.98


def test_the_ordinary_cleaning_would_break_a_bound(monkeypatch):
    asked("rides")
    monkeypatch.setattr(private_records._EachAlone, "each_alone", False)
    assert max(moved("rides", rider(2000, 0, minutes=5000)).values()) > 2
