"""Records whose right answer is known, and the departures and stays that a simulation makes of them."""

import numpy as np
import pandas as pd

from stsepr_mesa import MobilityModel
from tests.helpers import MONDAY, commuters

PLUS = "sts-epr-plus"
HOUR = pd.Timedelta(hours=1)


def away_when(rule, days=28):
    """The commuters' hourly records, at work when `rule(hours since MONDAY, person)` holds."""
    records = commuters(days)
    hour, person = (records["datetime"] - MONDAY) // HOUR, records["uid"].str[1:].astype(int)
    place = (person + (7 + person // 25) * rule(hour, person)) % 25
    return records.assign(lat=51.48 + 0.01 * (place // 5), lng=-0.15 + 0.015 * (place % 5))


def weekday_commuters(days=28):
    return away_when(lambda hour, _: (hour % 24 >= 9) & (hour % 24 < 17) & (hour // 24 % 7 < 5), days)


def arrivals(records):
    """Each person's first record, and those at another place than the one before."""
    places = records[["uid", "lat", "lng"]]
    return records[(places != places.shift()).any(axis=1)]


def run(scenario, inputs=None, **changes):
    """The trajectories, with `home` for each person's tile."""
    table = MobilityModel(scenario.replace(**changes), engine="compiled", inputs=inputs).run()
    return table.assign(home=table.groupby("uid")["tile"].transform("first"))


def records_of(table):
    return table.loc[table["action"] != "start", ["uid", "datetime", "lat", "lng"]]


def outings(table):
    """Each arrival away from home, with `left` for when the person went on; NaT if they never did."""
    moves = arrivals(table)
    return moves.assign(left=moves.groupby("uid")["datetime"].shift(-1))[moves["tile"] != moves["home"]]


def km_apart(a, b):
    """Between the rows of two tables, in a town at 45° north."""
    north, east = (a[name].to_numpy() - b[name].to_numpy() for name in ("lat", "lng"))
    return 111.2 * np.hypot(north, east * np.cos(np.radians(45)))
