"""Made-up days, both as a survey and as the stays of a run."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.survey import MODES, PURPOSES, Survey

MONDAY = pd.Timestamp("2024-01-01")
HOME_LAT, LNG, KM = 10.0, 20.0, 1 / 111.195


def outing(purpose, leave, back, km=4.0, minutes=30.0, mode="car"):
    """A trip there and one home, each as purpose, hour, minutes, mode and km north of home."""
    return [(purpose, leave, minutes, mode, km), ("home", back, minutes, mode, 0.0)]


def survey_of(days, lacks=(), **columns):
    """From a list of trips for each person, who is a household on a Monday unless `columns` say otherwise."""
    people = pd.DataFrame({"household": range(len(days))}).assign(
        **{"age": 40, "weekday": 0, "weight": 1.0, "lat": HOME_LAT, "lng": LNG, "whole": True} | columns
    )
    rows = [
        (n, hour * HOUR, hour * HOUR + minutes * 60, PURPOSES.index(why), MODES.index(how), km)
        for n, day in enumerate(days)
        for why, hour, minutes, how, km in day
    ]
    trips = pd.DataFrame(rows, columns=["person", "departure", "arrival", "purpose", "mode", "km"])
    return Survey(people, trips.assign(lat=HOME_LAT + trips.pop("km") * KM, lng=LNG), frozenset(lacks))


def stays_of(days, start=MONDAY, hours=28, timezone=None):
    """The same as a run of so many hours on the wall clock, which begins at home."""
    rows = []
    for n, day in enumerate(days):
        ends = [trip[1] for trip in day] + [hours]
        for (why, hour, minutes, how, km), end in zip([("home", 0, 0, None, 0), *day], ends, strict=True):
            rows.append((str(n), hour + minutes / 60, end, HOME_LAT + km * KM, LNG, why, how))
    stays = pd.DataFrame(
        rows, columns=["uid", "datetime", "leaving_datetime", "lat", "lng", "purpose", "mode"]
    )
    for name in "datetime", "leaving_datetime":
        wall = pd.Timestamp(start) + pd.to_timedelta((stays[name] * HOUR).round(), "s")
        stays[name] = wall.dt.tz_localize(timezone)
    return stays


def town(people, seed=0, later=0.0):
    """Workers, shoppers and people who stay in, whose outings may all be some hours `later`."""
    rng, days = np.random.default_rng(seed), []
    for kind in rng.choice(["work", "shop", None], people, p=[0.5, 0.3, 0.2]):
        leave, stay = rng.uniform(6, 10) + later, rng.uniform(6, 10) if kind == "work" else rng.uniform(2, 4)
        trip = rng.lognormal(1, 0.8), rng.uniform(5, 70), rng.choice(["car", "walk"])
        days.append(outing(kind, leave, leave + stay, *trip) if kind else [])
    return days
