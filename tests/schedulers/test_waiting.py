"""The waiting-time law, and the baseline diaries."""

from datetime import datetime

import numpy as np
import pytest
from scipy import integrate

from stsepr_mesa import Trip
from stsepr_mesa.schedulers.waiting import EveryHour, WaitingLaw, WaitingTimeDiary, WaitingTimes
from tests.helpers import assert_follows, diaries


def law(beta, tau, shortest):
    return WaitingLaw(beta=beta, tau=tau, min_wait=shortest)


def waits(scheduler, **period):
    """Each person's first 100, which the end of the run does not cut short."""
    table = diaries(scheduler, **{"people": 1000, "days": 30, **period})
    return table.groupby("person").head(101).groupby("person")["hour"].diff().dropna()


def masses(edges, beta, tau):
    def density(hours):
        return hours ** (-1 - beta) * np.exp(-hours / tau)

    return [
        integrate.quad(density, low, high)[0] for low, high in zip(edges, [*edges[1:], np.inf], strict=True)
    ]


@pytest.mark.parametrize(("shortest", "mean", "median"), [(1, 3.31, 1.94), (1 / 3, 1.54, 0.71)])
def test_the_mean_and_median_wait(shortest, mean, median):
    hours = waits(WaitingTimes(law(0.8, 17, shortest)))
    assert hours.mean() == pytest.approx(mean, abs=0.04)
    assert hours.median() == pytest.approx(median, abs=0.02)
    assert hours.min() == pytest.approx(shortest)


@pytest.mark.slow
@pytest.mark.parametrize(("beta", "tau", "shortest"), [(0.8, 17, 1), (0.05, 2, 0.25), (3, 100, 2)])
def test_waits_follow_a_power_law_with_a_cut_off(beta, tau, shortest):
    edges = shortest * 1.5 ** np.arange(12)
    bins = np.digitize(waits(WaitingTimes(law(beta, tau, shortest))), edges - 1e-9) - 1
    assert_follows(bins, masses(edges, beta, tau), unlike=masses(edges, beta + 0.1, tau))


def test_a_wait_is_elapsed_time_even_when_the_clocks_change():
    period = {"days": 2, "start": datetime(2024, 3, 30), "timezone": "Europe/London"}
    assert waits(WaitingTimes(law(0.8, 17, 1)), **period).min() >= 1 - 1e-9


def test_the_waiting_time_diary_rounds_each_wait_up_to_whole_hours():
    hours, edges = waits(WaitingTimeDiary(law(0.8, 17, 1))), np.arange(1.0, 30)
    assert (hours % 1 == 0).all()
    # A wait of an hour to the second is all but impossible, so the shortest is two.
    assert_follows(hours.clip(2, 30) - 2, masses(edges, 0.8, 17), unlike=masses(edges + 0.5, 0.8, 17))


def test_the_random_diary_moves_in_every_slot():
    table = diaries(EveryHour(None), people=2, days=0.125, start=datetime(2024, 1, 1, 8, 30))
    assert table["hour"].tolist() == [0.5, 1, 2, 3] * 2
    assert table["trip"].tolist() == [Trip.HOME, Trip.AWAY, Trip.AWAY, Trip.AWAY] * 2
