"""With little noise a release has the data's known answers, and with much it has the prior's."""

from functools import cache

import numpy as np
import pytest

from stsepr_mesa import Profile
from stsepr_mesa.evidence.trees import find_leaf, share_of
from stsepr_mesa.publish.fit import visit_queries
from stsepr_mesa.publish.fit.shrinkage import shares, shrunk
from stsepr_mesa.publish.fit.tables import Cut, Table, only
from stsepr_mesa.publish.fit.visits import lender_for
from stsepr_mesa.publish.owner import Source
from stsepr_mesa.publish.public import public_facts
from stsepr_mesa.publish.queries import Answer, Axis, Query
from stsepr_mesa.publish.release import run_settings, write_release
from stsepr_mesa.space.partition import equal_regions
from stsepr_mesa.space.sphere import haversine_km
from tests.helpers import KM
from tests.publish.owners import (
    TOWN,
    Replay,
    Seeded,
    of_rides,
    of_survey,
    of_visits,
    outline,
    records_of,
    visits,
)
from tests.rides import metro
from tests.surveys import survey_tables

BINS = Query("Bins", 1, 1, None, Axis.ordered("abcdef"))
TRUTH, PRIOR = np.array([[500.0, 300, 100, 60, 40, 0]]), np.array([[1.0, 1, 2, 3, 3, 0]])


def noisy(deviation, seed=0):
    return Answer(BINS, np.random.default_rng(seed).normal(TRUTH, deviation), deviation, 0)


def test_a_clear_table_is_kept_and_a_swamped_one_is_the_prior():
    assert shrunk(noisy(1), PRIOR) == pytest.approx(TRUTH, abs=3)
    swamped = np.mean([shares(shrunk(noisy(1e6, seed), PRIOR)) for seed in range(20)], axis=0)
    assert swamped == pytest.approx(shares(PRIOR), abs=0.03)


def test_shrinking_beats_both_the_noisy_table_and_the_prior():
    prior = TRUTH * [[0.7, 1, 1.5, 1.5, 2, 1]]
    answers = [noisy(60, seed) for seed in range(40)]
    estimates = [shrunk(answer, prior) for answer in answers]
    raw = [answer.values.clip(0) for answer in answers]
    errors = [np.mean((shares(np.array(each)) - shares(TRUTH)) ** 2) for each in (estimates, raw, prior)]
    assert errors[0] < min(errors[1:])


def test_regions_have_equal_weights():
    rng = np.random.default_rng(0)
    points, weights = rng.random((3000, 2)), rng.exponential(1, 3000)
    assert np.bincount(equal_regions(points, weights, 11), weights) == pytest.approx(
        [weights.sum() / 11] * 11, 0.03
    )
    assert sorted(equal_regions(points[:4], np.array([1, 1e-9, 5, 1e3]), 9)) == [0, 1, 2, 3]


TABLE = Table(
    "Answers",
    1,
    1,
    ("x", "y"),
    np.array([0, 0, 1]),
    Axis.nominal("ab"),
    lambda _: np.array([1, 3, 4]),
    [Cut("x", [2, 5])],
    [Cut("y", [1], {"x": range(2, 5)}), Cut("y", range(1, 50), {"x": only(0)}), Cut("y", range(1, 50))],
)


def test_a_larger_budget_buys_more_leaves_and_each_keeps_its_own_shares():
    assert [len(TABLE.afforded(Seeded(None, noise), 1000).leaves) for noise in (1000, 10, 1)] == [3, 4, 150]
    table = TABLE.afforded(Seeded(None, 10), 1000)
    tree = table.tree(np.array([[1, 9], [2, 8], [3, 7], [4, 6]]))
    for situation, share in {(1, 5): 0.1, (2, 0): 0.2, (4, 1): 0.3, (5, 0): 0.4}.items():
        found = [share_of(tree, find_leaf(tree, situation), answer) for answer in range(3)]
        assert found == pytest.approx([share / 4, 3 * share / 4, 1 - share], abs=1e-3)


@pytest.mark.slow
def test_the_map_gets_finer_with_the_budget():
    source = Source.read(of_visits())
    near = haversine_km(*TOWN, source.public.tiles.lat, source.public.tiles.lng) < 3
    regions, shares_near = [], []
    for noise in (100, 4.5, 0.3):
        budget = Seeded(source.private.stays, noise)
        shares_near.append(visit_queries.measure(source.public, budget).maps["visits"][near].sum())
        regions.append(budget.answers[1].values.size)
    assert regions[0] < regions[1] < regions[2] / 10
    assert shares_near[0] < 0.3 < shares_near[1] < shares_near[2] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("centre", "lender"), [((40.75, -73.98), "London"), ((51.5, -0.1), "New York")])
def test_a_city_is_never_its_own_prior(centre, lender):
    assert lender_for(public_facts(of_visits(boundary=outline(centre)), False).tiles)[1].startswith(lender)


SCENARIOS = {
    "visits": lambda: of_visits(visits(400)),
    "rides": of_rides,
    "survey": lambda: of_survey(*survey_tables(700), people=1500),
}


@cache
def source_of(form):
    return Source.read(SCENARIOS[form]())


def released(form, budget, folder):
    source = source_of(form)
    folder.mkdir()
    facts = run_settings(source.scenario), source.public, source.private.kind, source.form
    return write_release(folder, *facts, budget, lambda stage: lambda done, total: None)


def nearly_exact(form, tmp_path):
    return released(form, Seeded(source_of(form).private.stays, 0.2), tmp_path / "release")


@pytest.mark.slow
def test_visits_keep_their_town_hours_and_numbers(tmp_path):
    made = nearly_exact("visits", tmp_path).trajectories().query("action != 'start'")
    assert len(made) == pytest.approx(len(source_of("visits").private.stays), rel=0.2)
    assert made["datetime"].dt.hour.isin([12, 22]).mean() > 0.7
    assert np.mean(haversine_km(*TOWN, made["lat"], made["lng"]) < 4) > 0.95


@pytest.mark.slow
def test_dense_records_of_a_long_period_keep_their_number_from_short_trials():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(30), 3000)
    places = rng.normal(TOWN, KM, (30, 4, 2))[person, rng.integers(4, size=len(person))]
    records = records_of(zip(person, rng.uniform(0, 2400, len(person)), *places.T, strict=True))
    source = Source.read(of_visits(records, days=100, kind="check-ins"))
    measured = source.form.measure(source.public, Seeded(source.private.stays, 0.2))
    timing = source.form.fit(source.public, measured, 0, lambda done, total: None).fits["bursty"]
    assert timing.levels @ timing.daily == pytest.approx(30, rel=0.25)


@pytest.mark.slow
def test_rides_are_paired_and_lead_to_the_centre_in_the_morning(tmp_path):
    rides = metro.rides_of(nearly_exact("rides", tmp_path).trajectories())
    assert len(rides) == pytest.approx(len(metro.trips()), rel=0.25)
    assert (metro.morning_inflow(rides)[metro.CENTRAL] > 0).all()
    seconds = (rides["end_time"] - rides["start_time"]).dt.total_seconds()
    assert np.median(
        seconds / (180 + 180 * metro.km_between(rides["origin"], rides["destination"]))
    ) == pytest.approx(1, abs=0.2)


@pytest.mark.slow
def test_a_survey_keeps_its_days_and_borrows_from_no_other(tmp_path, monkeypatch):
    opened, load = [], Profile.load
    monkeypatch.setattr(Profile, "load", lambda path: opened.append(path) or load(path))
    model = nearly_exact("survey", tmp_path)
    assert {path.parent for path in opened} == {tmp_path / "release"}
    stays = model.stays().merge(model.population()[["uid", "age"]])
    leaving = stays["leaving_datetime"].dt
    school, work = (stays["purpose"] == purpose for purpose in ("education", "work"))
    assert stays["age"][school].between(6, 11).mean() > 0.8
    assert (stays["mode"][school] == "walk").mean() > 0.8
    assert leaving.hour[school].between(13, 14).mean() > 0.85
    assert leaving.hour[work].between(15, 17).mean() > 0.85
    assert (leaving.day_of_week[work] < 5).mean() > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("form", SCENARIOS)
def test_the_noisy_numbers_alone_give_every_byte_of_the_folder(form, tmp_path):
    first = Seeded(source_of(form).private.stays)
    folders = []
    for name in ("with_records", "without"):
        released(form, Replay(first) if folders else first, tmp_path / name)
        folders.append({file.name: file.read_bytes() for file in (tmp_path / name).iterdir()})
    assert folders[0].keys() >= {"profile.json", "privacy.json", "report.html", "run.json", "stays.parquet"}
    assert [name for name in folders[0] if folders[0][name] != folders[1][name]] == []


@pytest.mark.slow
@pytest.mark.parametrize("form", SCENARIOS)
def test_a_release_runs_when_noise_swamps_everything(form, tmp_path):
    class Swamped(Seeded):
        def values(self, query, deviation):
            return super().values(query, deviation * (query.shape != (1, 1)))

    model = released(form, Swamped(source_of(form).private.stays, 1e4), tmp_path / "release")
    stays = model.stays()
    night = stays["datetime"].min() + np.timedelta64(51, "h")
    asleep = stays[(stays["datetime"] <= night) & (night < stays["leaving_datetime"])]
    assert (asleep["purpose"] == "home").sum() > 0.85 * len(model.ids)
