"""Each mechanism does what its sentence says: on New York's profile, its effect goes when it is off."""

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.catalogue import MECHANISMS
from tests.helpers import EXACT, simulate, wanderers
from tests.plus.towns import HOUR, km_apart

CITY = Scenario.load("nyc", people=3000, days=42, whole_days=False)  # the mechanisms are of the records


class Run:
    def __init__(self, inputs, **changes):
        self.model = MobilityModel(CITY.replace(**changes), engine="compiled", inputs=inputs)
        table = self.model.run()
        self.homes = table[table["action"] == "start"].set_index("uid")
        before, home = table.shift(), self.homes.loc[table["uid"]]
        self.records = table.assign(
            wait=(table["datetime"] - before["datetime"]) / HOUR,
            jump=km_apart(table, before),
            from_home=km_apart(table, home),
        )[(table["action"] != "start") & (before["action"] != "start")]
        self.explorations, self.returns = (
            self.records[self.records["action"].str.endswith(kind)] for kind in ("exploration", "return")
        )


def spread(values, by, fewest=15):
    """How much people's means differ, among those with enough values."""
    people = values.groupby(by)
    return people.mean()[people.size() >= fewest].std()


def spread_of_activity(run):
    counts = run.records["uid"].value_counts()
    return counts.std() / counts.mean()


def spread_of_exploration(run):
    trips = pd.concat([run.explorations.assign(new=1), run.returns.assign(new=0)])
    return spread(trips["new"], trips["uid"])


def weekend_gap(run):
    """The share of a weekend's records that would have to move to give it a weekday's hours."""
    times = run.records["datetime"].dt
    return (
        pd.crosstab(times.hour, times.day_of_week >= 5, normalize="columns").diff(axis=1).abs().sum().max()
        / 2
    )


def wait_effect(run):
    jumps, waits = run.explorations["jump"], run.explorations["wait"]
    return jumps[waits > 16].median() / jumps[waits < 1 / 6].median()


def share_keeping_near_home(run):
    people = run.explorations.groupby("uid")["from_home"]
    return (people.quantile(0.9)[people.size() >= 8] < 4).mean()


def in_residential_places(run):
    """The share of homes on tiles that have twice as much of the real nights as of the real visits."""
    visitors, residents, *_ = run.model.inputs.profile.fits["attraction"]
    residential = residents / residents.sum() > 2 * visitors / visitors.sum()
    return run.homes["tile"].isin(np.flatnonzero(residential)).mean()


def on_time(run):
    """The share of returns after half a day or more that come within an hour of the last visit's time."""
    hours = run.records.groupby(["uid", "tile"], observed=True)["datetime"].diff() / HOUR
    return ((hours[hours > 12] + 1) % 24 < 2).mean()


def by_night(records):
    return (records["datetime"].dt.hour - 5) % 24 >= 13


def company(run):
    """Records whose person has a friend on the same tile within an hour."""
    own, pairs = run.records[["uid", "tile", "datetime"]], run.model.friendships.iloc[:, :2]
    own, pairs = own.astype({"uid": str}), pairs.astype(str).set_axis(["uid", "friend"], axis=1)
    met = own.merge(pairs).merge(own.rename(columns={"uid": "friend", "datetime": "theirs"}))
    return ((met["datetime"] - met["theirs"]).abs() <= HOUR).sum()


# What is measured, and how many times greater the mechanism makes it at least.
EFFECTS = {
    "varied_activity": (spread_of_activity, 2),
    "varied_exploration": (spread_of_exploration, 1.3),
    "varied_range": (share_keeping_near_home, 1.4),
    "bursts": (lambda run: (run.records["wait"] < 1 / 6).mean(), 3),
    "weekends": (weekend_gap, 3),
    "repeats": (lambda run: (run.records["jump"] == 0).mean(), 20),
    "distance_in_returns": (lambda run: 1 / run.returns["jump"][run.returns["wait"] < 1].median(), 1.2),
    "wait_limits_distance": (wait_effect, 2),
    "night_homes": (in_residential_places, 1.3),
    "own_hours": (lambda run: spread(by_night(run.records), run.records["uid"]), 1.2),
    "usual_times": (on_time, 1.3),
    "place_hours": (lambda run: spread(by_night(run.explorations), run.explorations["tile"], 40), 1.3),
    "company": (company, 5),
    "workplaces": (lambda run: (run.records["action"] == "work").mean(), 20),
    "temperaments": (lambda run: spread(run.records["wait"] < 2, run.records["uid"]), 1.1),
}


@pytest.fixture(scope="module")
def whole():
    return Run(load_inputs(CITY))


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", [name for name in MECHANISMS if name != "smoothing"])
def test_a_mechanism_has_its_effect(whole, mechanism):
    measure, factor = EFFECTS[mechanism]
    assert measure(whole) > factor * measure(Run(whole.model.inputs, **{mechanism: False}))


@pytest.mark.slow
def test_smoothing_reaches_places_that_the_sample_missed():
    """On an exact map. A pooled one, such as New York's, has its stand-ins for that, and does not grow."""
    sample = wanderers()
    town = Scenario(records=sample.assign(lat=sample["lat"] + 0.01 * (sample.index % 97)), **EXACT)
    tiles = len(load_inputs(town, ()).profile.tiles)
    on, off = (simulate(town, smoothing=smoothing)["tile"] >= tiles for smoothing in (True, False))
    assert on.mean() > 0.1
    assert not off.any()


def test_given_parameters_replace_the_fitted_ones(whole):
    habits = whole.model.inputs.profile.fits["habits"]
    fitted = whole.model.parameters
    assert (fitted.rho, fitted.gamma, fitted.alpha) == (habits.rho, habits.gamma, habits.alpha)
    assert whole.records["action"].str.startswith("social").any()
    changed = Run(whole.model.inputs, alpha=0, rho=0.2)
    assert not changed.records["action"].str.startswith("social").any()
    assert len(changed.explorations) < 0.6 * len(whole.explorations)
