"""Small trajectory tables for tests."""

import numpy as np
import pandas as pd

from stsepr_mesa.space.sphere import EARTH_RADIUS_KM
from stsepr_mesa.space.squares import SquareTiles

START = pd.Timestamp("2024-03-04")
KM = np.degrees(1 / EARTH_RADIUS_KM)  # a kilometre of latitude, or of longitude on the equator


def line(*rows, **columns):
    """Records along the equator, from rows of (uid, hours since START, kilometres east)."""
    uid, hours, km = zip(*rows, strict=True)
    times = START + pd.to_timedelta(hours, "h")
    return pd.DataFrame({"uid": uid, "datetime": times, "lat": 0.0, "lng": np.array(km) * KM, **columns})


def crowd(people=200, seed=0, *, records=30, spread_km=1.0):
    """Independent draws from one population, whose people differ in activity, range and favourite hour."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), rng.geometric(1 / records, people))
    places = rng.normal(0, 2, (people, 1, 2)) + rng.normal(0, spread_km, (people, 12, 2))
    north, east = places[person, np.minimum(rng.geometric(0.3, len(person)), 12) - 1].T * KM
    hours = rng.normal(14, 3, people)[person] + rng.normal(0, 3, len(person))
    seconds = rng.integers(30, size=len(person)) * 86_400 + (hours % 24 * 3600).astype(int)
    times = START + pd.to_timedelta(seconds, "s")
    return pd.DataFrame({"uid": person.astype(str), "datetime": times, "lat": 45 + north, "lng": 9 + east})


def town(people=400, seed=0, days=21):
    """People who work in the east from an hour of their own, and go north in pairs at weekends."""
    rng = np.random.default_rng(seed)
    home, work = rng.normal(0, 2, (people, 2)), rng.normal((0, 5), 1, (people, 2))
    rows = []
    for person, starts in enumerate(rng.normal(9, 1, people)):
        pair = np.random.default_rng([seed, person // 2])
        for day in range(days):
            outing = pair.normal(15, 2), pair.normal((4, 0), 1)
            visits = [outing if day % 7 >= 5 else (rng.normal(starts, 0.5), work[person])]
            visits.append((rng.normal(21, 0.7), home[person]))
            rows += [(str(person), 24 * day + hour, *at) for hour, at in visits if rng.random() < 0.6]
    uid, hours, north, east = map(np.array, zip(*rows, strict=True))
    times = START + pd.to_timedelta((hours * 3600).astype(int), "s")
    return pd.DataFrame({"uid": uid, "datetime": times, "lat": 45 + north * KM, "lng": 9 + east * KM})


def ring(people):
    ids = np.arange(people)
    return pd.DataFrame({"source": ids.astype(str), "target": np.roll(ids, 1).astype(str)})


def snapped(*tables, size=250):
    """The tables on squares that cover them all, then the squares."""
    every = pd.concat(tables)
    tiles = SquareTiles.over_points(every["lat"], every["lng"], size)
    return *map(tiles.number, tables), tiles
