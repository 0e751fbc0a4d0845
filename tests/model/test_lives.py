"""What holds of every run holds with whole days too: around sparse records, and from a survey."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import Checkpoint, MobilityModel, Scenario
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import move_table, stay_table
from stsepr_mesa.space.sphere import haversine_km
from tests.model.lives import (
    KINDS,
    PERIOD,
    VARIANTS,
    assert_same_lives,
    assert_sound_lives,
    living,
    west_of,
)

pytestmark = pytest.mark.slow


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_engines_agree_on_sound_lives(kind, variant):
    compiled = living(kind, variant)
    assert_same_lives(living(kind, variant, "mesa"), compiled)
    assert_sound_lives(compiled)
    assert len(compiled.stays()) > 40 * 12


def test_threads_do_not_change_the_lives(kind, monkeypatch):
    monkeypatch.setattr("stsepr_mesa.engine.team._PEOPLE_PER_THREAD", 50)
    one, *more = (living(kind, people=3000, days=2, alpha=0.6, threads=n) for n in (1, 2, 4))
    for other in more:
        assert_same_lives(one, other)
    assert one.datacollector.get_model_vars_dataframe()["moves"].max() > 400


def assert_windows_do_not_matter(setup):
    daily, at_once = (Simulation(replace(setup, window=window)) for window in (1, 1000))
    while not daily.finished:
        daily.step()
        at_once.step()
    assert len(daily.closed) > 3 > len(at_once.closed)
    for table in (move_table, stay_table):
        pd.testing.assert_frame_equal(table(daily), table(at_once))
    assert np.array_equal(daily.calendar.tally, at_once.calendar.tally)


@pytest.mark.parametrize("variant", VARIANTS)
def test_where_the_windows_end_makes_no_difference(kind, variant):
    assert_windows_do_not_matter(living(kind, variant).simulation.setup)


def test_a_curfew_may_begin_where_a_window_ends_and_before_a_record_of_that_window_is_due():
    scenario = Scenario.load("nyc", people=1500, days=9, curfews=[{"hours": (12, 14)}])
    assert_windows_do_not_matter(MobilityModel(scenario, engine="compiled").simulation.setup)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_checkpoint_and_a_copy_continue_as_the_run_does(kind, variant, tmp_path, monkeypatch):
    monkeypatch.setattr("stsepr_mesa.engine.memory.LONGEST_WINDOW", 2)
    model, resumed = living(kind, variant), living(kind, variant)
    for _ in range(4 * 24 + 8):  # into a morning's rush
        model.step()
    assert_sound_lives(model)
    Checkpoint(model, tmp_path / "saved").save()
    Checkpoint(resumed, tmp_path / "saved").restore()
    for twin in (copy.deepcopy(model), resumed):
        assert_same_lives(twin, model)


def test_what_is_shown_during_a_run_is_how_the_whole_run_begins(kind):
    model, whole = living(kind), living(kind)
    whole.run_to_end()
    for _ in range(24 + 18):
        model.step()
    for table in ("trajectories", "stays"):
        begun = getattr(whole, table)().query("datetime < @model.now").reset_index(drop=True)
        begun["leaving_datetime"] = begun["leaving_datetime"].clip(upper=model.now)
        pd.testing.assert_frame_equal(getattr(model, table)(), begun)


def outings(kind, variant):
    """The stays away from home of 300 people, with the hour of leaving for them and the km from home."""
    model = living(kind, variant, people=300)
    model.run_to_end()
    stays = model.stays()
    home = model.population().set_index("uid").loc[stays["uid"]]
    stays = stays.assign(
        left=stays.groupby("uid")["leaving_datetime"].shift(),
        km=haversine_km(*(side[name].to_numpy() for side in (stays, home) for name in ("lat", "lng"))),
    )
    return stays[stays["km"] > 0], model


def during(times):
    return times.dt.tz_localize(None).between(PERIOD["from"], PERIOD["until"], inclusive="left")


def test_nobody_arrives_in_a_closed_area(kind):
    stays, model = outings(kind, "closure")
    inside, closed = stays["lng"] <= west_of(model.inputs.profile.tiles)[2], during(stays["datetime"])
    assert not (inside & closed).any()
    assert min((inside & ~closed).sum(), (~inside & closed).sum()) > 200


def test_nobody_arrives_beyond_a_distance_limit(kind):
    stays, _ = outings(kind, "distance limit")
    far, limited = stays["km"] > 2.001, during(stays["datetime"])
    assert not (far & limited).any()
    assert min((far & ~limited).sum(), (~far & limited).sum()) > 200


def test_nobody_goes_out_in_a_curfew_or_is_still_out_late_in_it(kind):
    stays, _ = outings(kind, "curfew")
    assert stays["left"].dt.hour.between(5, 19).sum() > 2000
    hour = stays["left"].dt.hour
    assert hour.between(5, 19).all()
    assert not (hour.between(12, 14) & during(stays["left"])).any()
    # Someone who is on the way as it begins arrives first.
    begins = stays["left"].dt.floor("D") + pd.Timedelta(hours=20)
    assert (stays["leaving_datetime"] - np.maximum(begins, stays["datetime"])).max() <= pd.Timedelta(hours=1)


def test_reduced_activity_drops_its_share_of_the_outings(kind):
    usual, reduced = (during(outings(kind, name)[0]["left"]).sum() for name in ("plain", "reduced activity"))
    assert reduced / usual == pytest.approx(0.4, abs=0.06)


def test_new_ties_join_people_whose_stays_met(kind):
    model = living(kind, "ties", people=200, days=3, tie_fade_days=None)
    first = {frozenset(pair) for pair in model.friendships[["source", "target"]].to_numpy()}
    model.run_to_end()
    new = {frozenset(pair) for pair in model.friendships[["source", "target"]].to_numpy()} - first
    stays = model.stays()
    met = stays.merge(stays, on="tile").query(
        "datetime_x <= leaving_datetime_y and datetime_y <= leaving_datetime_x"
    )
    assert len(new) > 20
    assert new <= {frozenset(pair) for pair in met[["uid_x", "uid_y"]].to_numpy()}
