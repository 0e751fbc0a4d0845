"""Each day's trips in order, and which days have no hole."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.survey import DAWN, PURPOSES

_LONGEST = 16 * HOUR  # a trip that seems longer arrived before it left
_MOSTLY = 0.9


def on_the_day(trips: pd.DataFrame) -> pd.DataFrame:
    """With departures from `DAWN` on, and with the `duration` that the arrival gives, if there is one."""
    duration = ((trips["arrival"] - trips["departure"]) % DAY).fillna(trips["duration"])
    return trips.assign(departure=(trips["departure"] - DAWN) % DAY + DAWN, duration=duration)


def in_order(trips: pd.DataFrame) -> pd.DataFrame:
    """By `person`, then by `sequence` or else by time. `doubtful` marks an order that is likely a slip.

    A day is a circle that is cut at dawn, so the trips before dawn with which a diary opens go to its end.
    """
    numbered = trips["sequence"].notna().groupby(trips["person"]).transform("all")
    trips = trips.assign(sequence=trips["sequence"].where(numbered, 0))
    trips = trips.sort_values(["person", "sequence"], kind="stable")
    opening = (trips["departure"] >= DAY).groupby(trips["person"]).cummin()
    trips = trips.assign(opening=opening).sort_values(["person", "opening"], kind="stable")

    person = trips["person"]
    time = trips["departure"].groupby(person).ffill().fillna(0)
    backwards = (time.groupby(person).diff() < 0).groupby(person).any()
    by_time = ~numbered[trips.index] | (trips["sequence"].groupby(person).transform("nunique") == 1)
    # Of two trips that leave together, the one that takes no time was first.
    takes_time = by_time & (trips["duration"] != 0)
    trips = trips.assign(time=time.where(by_time, 0), takes_time=takes_time)
    trips = trips.sort_values(["person", "time", "takes_time"], kind="stable")
    # Where rows are in order as a rule, a day that only sorting makes end away from home has a wrong time.
    ends_away = trips["purpose"].groupby(trips["person"]).last() != PURPOSES.index("home")
    is_ordered = backwards[person.value_counts() > 1].mean() < 1 - _MOSTLY
    doubtful = trips["person"].map(backwards & ends_away & is_ordered)
    return trips.drop(columns=["opening", "time", "takes_time"]).assign(doubtful=doubtful)


def holes(trips: pd.DataFrame, timed: bool) -> dict[str, pd.Series]:
    """The ordered trips that spoil their day, by cause. Only a `timed` survey needs its arrivals."""
    before = trips.groupby("person")[["departure", "arrival"]].shift().max(axis=1)
    return {
        "a missing purpose": trips["purpose"] == NONE,
        "a missing time": trips["departure"].isna() | (trips["duration"].isna() & timed),
        "times out of order": (trips["departure"] < before)
        | (trips["duration"] > _LONGEST)
        | trips["doubtful"],
    }


def with_arrivals(trips: pd.DataFrame) -> pd.DataFrame:
    """An `arrival` is the departure and the `duration`, unless that cannot be true."""
    return trips.assign(arrival=trips["departure"] + trips["duration"].where(trips["duration"] <= _LONGEST))


def spread_over_hours(trips: pd.DataFrame) -> pd.DataFrame:
    """Ordered trips that give only the hour leave at drawn moments of it, in order and after any arrival."""
    person = trips["person"]
    run = ((person.diff() != 0) | (trips["departure"].diff() != 0)).cumsum().to_numpy()
    draws = np.random.default_rng(0).random(len(trips))
    duration = trips["duration"].fillna(0)
    travelled = duration.groupby(person).cumsum() - duration
    in_hour = duration.groupby(run).cumsum() - duration
    free = (HOUR - in_hour.groupby(run).transform("last")).clip(lower=0)
    drawn = trips["departure"] + in_hour + np.floor(draws[np.lexsort([draws, run])] * free)
    pushed = (drawn - travelled).groupby(person).cummax() + travelled
    # A trip that would have to leave its hour stays in it, and is found to be out of order.
    return trips.assign(departure=np.minimum(pushed, trips["departure"] + HOUR - 1))
