"""TimeGeo's chain in 10-minute slots, and its fit."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario, Trip, fit
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.schedulers.timegeo import TimeGeo, WeeklyRates
from tests.fitting.learning import learnt
from tests.helpers import assert_follows, commuters, diaries, moves, numbered_records

DAY = np.repeat([0.2, 1, 0.3], [7 * 6, 10 * 6, 7 * 6])  # night, daytime, and evening from 17:00
RHYTHM = np.outer([1, 1, 1, 1, 1, 0.5, 0.5], DAY).ravel() / (6 * DAY.sum())


def scheduler(n_w, beta1, beta2, /, commuter=0, **given):
    types = np.array([[commuter, n_w, beta1, beta2, 1]])
    nine_to_three = np.array([[9 * 6, 6 * 6, 1]])
    return TimeGeo(
        Parameters(**given), WeeklyRates(np.array([RHYTHM] * 2), types, nine_to_three, np.array([[2.0, 1]]))
    )


@pytest.mark.parametrize(("beta2", "mistake"), [(20, {"beta1": 4.5}), (45, {"evening": 24})])
def test_each_slot_moves_by_the_rhythm_the_rates_and_the_evening_rule(beta2, mistake):
    people, slots, offset = 150, 2 * 1008, 2 * 144 + 36
    table = diaries(scheduler(20, 4, beta2), people, days=14, start=datetime(2024, 1, 3, 6))
    trips = np.full((people, slots), np.nan)
    trips[table["person"], np.rint(table["hour"] * 6).astype(int)] = table["trip"]
    away = pd.DataFrame(trips).ffill(axis=1).to_numpy()[:, :-1] == Trip.AWAY
    slot = np.broadcast_to((offset + np.arange(1, slots)) % 1008, away.shape)
    part = np.digitize(slot % 144, [7 * 6, 17 * 6]) + 3 * (slot >= 5 * 144)
    state, outcome = 2 * part + away, np.nan_to_num(trips[:, 1:], nan=2).astype(int)  # home, away, no move

    def law(beta1=4, evening=17):
        q = 20 * RHYTHM[slot]
        move = np.where(away, beta1 * q, q)
        home = 1 - np.minimum(beta2 * q, 1)
        home = away * np.where(slot % 144 >= evening * 6, np.maximum(home, 1 - q / q.max()), home)
        chances = move * home, move * (1 - home), 1 - move
        return np.column_stack([np.bincount(state.ravel(), each.ravel()) for each in chances]).ravel()

    assert_follows((3 * state + outcome).ravel().tolist(), law(), unlike=law(**mistake))


def test_chances_are_clipped_and_a_given_rate_replaces_the_fitted_one():
    assert len(diaries(scheduler(20, 4, 20, n_w=0), people=10, days=7)) == 10
    restless = diaries(scheduler(1e6, 4, 20), people=1, days=1)
    assert np.rint(restless["hour"] * 6).tolist() == list(range(144))


def test_a_commuter_is_at_work_in_working_hours_on_weekdays_and_then_must_move():
    table = diaries(scheduler(10, 4, 20, commuter=1), people=1000, days=7)
    at_work = table["trip"] == Trip.WORK
    assert table["hour"][at_work].tolist() == [9, 33, 57, 81, 105] * 1000
    after = table[at_work.shift(fill_value=False)]
    assert after["hour"].tolist() == [15, 39, 63, 87, 111] * 1000
    onward = 20 * 10 * RHYTHM[15 * 6]
    assert_follows(after["trip"], [1 - onward, onward], unlike=[1 - 1.15 * onward, 1.15 * onward])


@pytest.mark.slow
def test_commuters_are_recognised_and_go_to_one_workplace():
    scenario = Scenario(records=commuters(days=14), model="timegeo")
    habits = fit(scenario).fits["timegeo"]
    assert habits.work_hours.tolist() == [[9 * 6, 8 * 6, 50]]
    table = moves(MobilityModel(scenario, engine="compiled"))
    work = table[table["action"] == "work"]
    assert len(work) == 50 * 10
    assert set(work["datetime"].dt.hour) == {9}
    assert (work.groupby("uid")["tile"].nunique() == 1).all()
    assert (work.groupby("uid")["tile"].first() != table.groupby("uid")["tile"].first()).all()


@pytest.mark.parametrize(("n_w", "beta1", "beta2"), [(7.4, 4.6, 48), (8, 12, 16), (14, 3, 21)])
def test_the_fit_recovers_the_rates_that_made_the_records(n_w, beta1, beta2):
    table = diaries(scheduler(n_w, beta1, beta2), people=30, days=7 * 40)
    tile = np.where(table["trip"] == Trip.HOME, 0, 1 + table.index % 499)
    habits = learnt(
        "timegeo", numbered_records(zip(table["person"], table["hour"] + 1e-3, tile, strict=True))
    )
    commuter, *rates = np.average(habits.types[:, :-1], weights=habits.types[:, -1], axis=0)
    assert commuter == 0
    assert np.corrcoef(habits.rhythm[0], RHYTHM)[0, 1] > 0.9
    assert rates[:2] == pytest.approx([n_w, beta1], rel=0.2)  # n_w is kept in steps of √2
    assert 0.6 < rates[2] / beta2 < 1.7  # the lengths of stays say little about it
    again = diaries(TimeGeo(Parameters(), habits), people=300, days=7 * 4)
    assert len(again) / 300 / 4 == pytest.approx(len(table) / 30 / 40, rel=0.07)
