"""Each day's trips in order."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.survey import PURPOSES
from stsepr_mesa.sources.diaries.days import own_draws

_SLIPS = 0.1  # where more of the days run backwards, rows or numbers do not follow the order of the trips


def in_order(trips: pd.DataFrame, each_alone: bool) -> pd.DataFrame:
    """By `person`, then by `sequence` or else by time. `doubtful` marks an order that is likely a slip.

    A day is a circle that is cut at dawn, so the trips before dawn with which a diary opens go to its end.
    """
    # Numbers that start again with each tour do not give the order of a day.
    unfit = trips["sequence"].isna() | trips.duplicated(["person", "sequence"])
    trips = trips.assign(sequence=trips["sequence"].mask(unfit.groupby(trips["person"]).transform("any")))
    trips = trips.sort_values(["person", "sequence"], kind="stable")
    opening = (trips["departure"] >= DAY).groupby(trips["person"]).cummin()
    trips = trips.assign(opening=opening).sort_values(["person", "opening"], kind="stable")

    person = trips["person"]
    time = trips["departure"].groupby(person).ffill().fillna(0)
    backwards = (time.groupby(person).diff() < 0).groupby(person).any()
    several = person.value_counts().reindex(backwards.index) > 1
    is_ordered = not each_alone and backwards.sum() <= _SLIPS * several.sum()
    misnumbered = (
        person.map(backwards) if each_alone else backwards.sum() > max(1, 3 * _SLIPS * several.sum())
    )
    by_time = trips["sequence"].isna() | misnumbered
    # Of two trips that leave together, the one that arrives at once was first.
    takes_time = by_time & ((trips["duration"] != 0) | trips["arrival"].isna())
    trips = trips.assign(time=time.where(by_time, 0), takes_time=takes_time)
    trips = trips.sort_values(["person", "time", "takes_time"], kind="stable")
    # Where rows are in order as a rule, a day that only sorting makes end away from home has a wrong time.
    ends_away = trips["purpose"].groupby(trips["person"]).last() != PURPOSES.index("home")
    doubtful = trips["person"].map(backwards & ends_away & is_ordered)
    return trips.drop(columns=["opening", "time", "takes_time"]).assign(doubtful=doubtful)


def spread_over_hours(trips: pd.DataFrame) -> pd.DataFrame:
    """Ordered trips that give only the hour leave at drawn moments of it, in order and after any arrival."""
    person, hour = trips["person"], trips["departure"]
    run = ((person.diff() != 0) | (hour.diff() != 0)).cumsum().to_numpy()
    draws = own_draws(trips[["within", "uid"]].assign(trip=trips.groupby(["within", "uid"]).cumcount()))
    duration = trips["duration"].fillna(0)
    travelled = duration.groupby(person).cumsum() - duration
    # Each leaves early enough for the later ones to leave within their hours, and then after the earlier.
    latest = (hour + HOUR - 1 - travelled)[::-1].groupby(person).cummin()[::-1] + travelled
    drawn = hour + np.floor(draws[np.lexsort([draws, run])] * (latest - hour).clip(lower=0))
    pushed = (drawn - travelled).groupby(person).cummax() + travelled
    # A trip that would have to leave its hour stays in it, and is found to be out of order.
    return trips.assign(departure=np.minimum(pushed, hour + HOUR - 1))
