"""What holds of every fit, a new one included: bounded statistics, sums that add up, and no other way in.

A statistic may be given edges that depend on everyone, such as levels of activity. They come from earlier
sums, and the properties hold with them fixed. The same goes for the scope: the period, outages and tiles.
"""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.data.stays import MICROS, Stays, centres
from stsepr_mesa.evidence.anchors import find_homes, find_workplaces
from stsepr_mesa.evidence.sums import MOST_A_DAY, Counts, Kinds, OnTiles, Sums
from stsepr_mesa.fitting.fitters import FITS
from stsepr_mesa.fitting.survey import as_stays, diary_rows
from stsepr_mesa.fitting.trials import Trials
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.schedulers.survey import SurveyDays
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.sources.survey import read_survey
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.squares import SquareTiles
from tests.helpers import numbered_records, wanderers
from tests.surveys import family_tables

PEOPLE, DAYS = 40, 14
TABLE = wanderers(PEOPLE, DAYS).sort_values(["uid", "datetime"])
TILES = SquareTiles.over_points(TABLE["lat"].to_numpy(), TABLE["lng"].to_numpy(), 250)
MAP = PooledMap.of_public(TILES)
RIDES = np.arange(len(TABLE)) // 2  # as if the records were entries and exits
RECORDS = replace(Stays.of_records(TILES.number(TABLE).assign(ride=RIDES)), tiles=centres(TILES))
EDGES = np.column_stack([np.arange(PEOPLE - 1), np.arange(1, PEOPLE)])


class Listening(Sums):
    """Keeps every question with its answer."""

    def __call__(self, statistic, *given, **how):
        answer = super().__call__(statistic, *given, **how)
        self.heard.append((statistic, given, how.get("paired", False), answer))
        return answer


@cache
def fitted(name):
    """The fits that this one needs, its scope, what it asked, and all that it made."""
    sums, needed = Listening(RECORDS, MAP, edges=EDGES, simulate=Trials()), {}
    for other in FITS[name].needs:
        needed |= fitted(other.name)[-1]
    sums.heard, fits = [], dict(needed)
    FITS[name].learn(sums, fits)
    return needed, sums.scope, sums.heard, fits


def tallies(name, records):
    """Those of each question of the fit, for other people. Friendships are not of one person."""
    _, scope, heard, _ = fitted(name)
    for statistic, given, paired, _ in heard:
        if not paired:
            made = statistic(records, scope, *given)
            yield from made if isinstance(made, list) else [made]


def cells(tally):
    """The sum, by cell. Rows that are left out for having too few people are not."""
    if isinstance(tally, Kinds):
        return Counter({tuple(row[:-1]): row[-1] for row in tally._replace(fewest_on_tile=0).total(MAP)})
    total = np.ravel(tally.total(MAP))
    return Counter({cell: total[cell] for cell in np.flatnonzero(total)})


def stranger(records, places):
    """One person who is seen at random, all through the period."""
    rng, opening = np.random.default_rng(0), RECORDS.start.min() // (DAY * MICROS) * DAY
    time = np.sort(rng.integers(opening, opening + DAYS * DAY, records)) * MICROS
    tile = rng.integers(places, size=records)
    person, extra = np.zeros(records, np.int32), {"ride": np.arange(records) // 2}
    return Stays(person, tile, time, time, RECORDS.people[:1], RECORDS.tiles, extra=extra)


@pytest.mark.slow
@pytest.mark.parametrize(("records", "places"), [(100_000, len(TILES)), (100_000, 1), (300, 3), (1, 1)])
@pytest.mark.parametrize("name", FITS)
def test_nobody_adds_more_than_the_bound(name, records, places):
    counted = []
    Sums(stranger(records, places), MAP)(lambda thinned, _: counted.append(thinned) or [])
    assert len(counted[0]) == min(records, DAYS * MOST_A_DAY)
    for tally in tallies(name, counted[0]):
        assert sum(map(abs, cells(tally).values())) <= tally.bound * (1 + 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("cut", [1, 17])
@pytest.mark.parametrize("name", FITS)
def test_the_sums_of_two_groups_add_up(name, cut):
    chosen = (np.random.default_rng(0).permutation(PEOPLE) < cut)[RECORDS.person]
    groups = RECORDS, RECORDS.where(chosen).present(), RECORDS.where(~chosen).present()
    for whole, one, other in zip(*(tallies(name, group) for group in groups), strict=True):
        assert whole.bound == one.bound == other.bound
        assert dict(cells(one) + cells(other)) == pytest.approx(dict(cells(whole)))


@pytest.mark.slow
@pytest.mark.parametrize("name", FITS)
def test_the_estimate_follows_from_the_sums_alone(name):
    needed, scope, heard, fits = fitted(name)
    answers, again = (answer for *_, answer in heard), dict(needed)

    def without_records(*_, **__):
        return next(answers)

    without_records.scope = scope
    FITS[name].learn(without_records, again)
    assert again.keys() == fits.keys()
    for key, fit in fits.items():
        fit.check(len(TILES))
        np.testing.assert_equal(tuple(again[key]), tuple(fit))


def diaries(persons, trips):
    """A survey as the records of its households, on `TILES` in turn."""
    rows = diary_rows(read_survey(trips, SourceSettings(persons=persons)))
    return replace(as_stays(rows.assign(tile=rows["row"] % len(TILES))), tiles=centres(TILES))


@cache
def surveyed():
    """The households, the scope, and what the survey's fits asked."""
    records = diaries(*family_tables(280))
    sums = Listening(records, MAP, "none")
    sums.heard = []
    for fitter in (SurveyDays.fitter, WholeDays.fitter):
        fitter.learn(sums, {})
    return records, sums.scope, sums.heard


def survey_tallies(records):
    _, scope, heard = surveyed()
    for statistic, given, *_ in heard:
        made = statistic(records, scope, *given)
        yield from made if isinstance(made, list) else [made]


@pytest.mark.slow
def test_no_household_adds_more_than_the_bound():
    records = diaries(*family_tables(2800))
    extra = records.extra | {"household": np.zeros(len(records), int), "weight": np.full(len(records), 1e6)}
    one = replace(records, person=np.zeros(len(records), np.int32), people=pd.RangeIndex(1), extra=extra)
    shares = [np.abs(tally.total(MAP)).sum() / tally.bound for tally in survey_tallies(one)]
    assert max(shares) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("cut", [1, 117])
def test_the_sums_of_two_groups_of_households_add_up(cut):
    records = surveyed()[0]
    chosen = (np.random.default_rng(0).permutation(len(records.people)) < cut)[records.person]
    groups = records, records.where(chosen).present(), records.where(~chosen).present()
    for whole, one, other in zip(*map(survey_tallies, groups), strict=True):
        np.testing.assert_allclose(one.total(MAP) + other.total(MAP), whole.total(MAP), atol=1e-9)


def test_a_statistic_that_is_given_nothing_is_summed_once():
    asked, sums = [], Sums(RECORDS, MAP)

    def everyone(records, scope):
        asked.append(records)
        return Counts(np.arange(PEOPLE), (0,), (1,), 1)

    sums(everyone)[0] = 0
    assert (sums(everyone).tolist(), len(asked)) == ([PEOPLE], 1)


def test_a_tally_scales_down_only_those_beyond_its_bound():
    person, cell = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 1])
    assert Counts(person, (cell,), (2,), 2).total().tolist() == [1.5, 1.5]
    assert Kinds(person, (cell,), 2).total(MAP).tolist() == [[0, 1.5], [1, 1.5]]
    assert OnTiles(person, cell, 2).total(MAP)[:3].tolist() == [1.5, 1.5, 0]


def test_a_tile_with_too_few_people_is_not_listed():
    person, tile = np.array([0, 1, 2, 3, 3, 3]), np.array([7, 7, 7, 8, 8, 8])
    assert Kinds(person, (tile, 0 * tile), 3, fewest_on_tile=3).total(MAP).tolist() == [[7, 0, 3]]


def test_a_workplace_goes_by_days_and_not_by_one_busy_morning():
    rows = [("a", 2, 0), *(("a", 9 + n / 10, 1) for n in range(9)), ("a", 34, 2), ("a", 58, 2), ("b", 10, 4)]
    records = Stays.of_records(numbered_records(rows))
    assert find_homes(records).tolist() == [0, 4]
    assert [each.tolist() for each in find_workplaces(records)] == [[2, -1], [2, 0]]
