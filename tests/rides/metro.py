"""A made-up metro with known answers: people live on the rim, work in the middle, and ride at 20 km/h."""

from functools import cache

import numpy as np
import pandas as pd

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.space.sphere import haversine_km
from tests.helpers import KM, MONDAY

_ANGLES = np.arange(20) * 2.4
_RADIUS = np.append(np.linspace(0.4, 1.5, 5), np.linspace(3, 8, 15))
STATIONS = pd.DataFrame(
    {
        "station_id": [str(101 + number) for number in range(20)],
        "lat": (45 + _RADIUS * np.sin(_ANGLES) * KM).round(5),
        "lng": (9 + _RADIUS * np.cos(_ANGLES) * KM * 1.41).round(5),
    }
)
CENTRAL = STATIONS["station_id"][:5].tolist()


def km_between(a, b):
    at = STATIONS.set_index("station_id")
    return haversine_km(*at.loc[a].to_numpy().T, *at.loc[b].to_numpy().T)


def trips(people=150, days=14, seed=0):
    """Two in three commute, each at hours of their own. Anyone may make an outing. It closes at 23:00."""
    rng, rows, ids = np.random.default_rng(seed), [], STATIONS["station_id"].to_numpy()
    for person in range(people):
        home, work, leaves = rng.choice(ids[5:]), rng.choice(ids[:5]), rng.uniform(6.5, 9.5)
        for day in range(days):
            if person % 3 and day % 7 < 5 and rng.random() < 0.9:
                there, out, back = work, leaves + rng.normal(0, 0.1), leaves + rng.normal(9, 0.2)
            elif rng.random() < 0.25:
                there, out = rng.choice(ids[ids != home]), rng.uniform(11, 19)
                back = out + rng.uniform(1.2, 4)
            else:
                continue
            rows += [
                (1000 + person, 24 * day + out, home, there),
                (1000 + person, 24 * day + back, there, home),
            ]
    card, hour, entry, exit = map(np.array, zip(*rows, strict=True))
    start = MONDAY + pd.to_timedelta(np.round(hour * 3600), "s")
    seconds = (180 + km_between(entry, exit) * 180) * rng.lognormal(0, 0.1, len(card))
    table = {
        "card_id": card,
        "start_time": start,
        "end_time": start + pd.to_timedelta(np.round(seconds), "s"),
    }
    table = pd.DataFrame(table | {"origin": entry, "destination": exit})
    return table.sort_values("start_time", ignore_index=True)


@cache
def fitted(kind="payment"):
    scenario = Scenario(records=trips(), stations=STATIONS, kind=kind, timezone="Europe/Rome")
    return scenario, load_inputs(scenario)


def riding(kind="payment", engine="compiled", **changes):
    scenario, inputs = fitted(kind)
    return MobilityModel(scenario, engine=engine, inputs=inputs, **changes)


def rides_of(records):
    """A row a ride, as `trips` has it."""
    exits = np.flatnonzero(records["hop"])
    start, end = (records.iloc[rows].reset_index(drop=True) for rows in (exits - 1, exits))
    assert (start["uid"] == end["uid"]).all()
    assert not start["hop"].any()
    columns = start["uid"], start["datetime"], end["datetime"], start["tile"], end["tile"]
    return pd.concat(columns, axis=1, keys=["card_id", "start_time", "end_time", "origin", "destination"])


def morning_inflow(rides):
    time = rides["start_time"].dt
    some = rides[time.hour.between(6, 9) & (time.day_of_week < 5)]
    return some["destination"].value_counts().sub(some["origin"].value_counts(), fill_value=0)
