"""Made-up data of each form with their public facts, and budgets that need no real noise."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa import Scenario
from stsepr_mesa.publish.guarantee import Guarantee
from stsepr_mesa.publish.queries import Answer
from tests.helpers import KM, MONDAY
from tests.rides import metro
from tests.surveys import CENTRE, survey_tables

PERIOD = {"start": MONDAY, "days": 14}
TOWN = CENTRE[0] - 4 * KM, CENTRE[1] - 6 * KM


def outline(centre=CENTRE):
    """About 22 km each way."""
    lat, lng = centre
    box = shapely.box(lng - 0.15, lat - 0.1, lng + 0.15, lat + 0.1)
    return gpd.GeoDataFrame(geometry=[box], crs=4326)


def visits(people=200, seed=0):
    """People live within about 1.5 km of `TOWN`. On most days they go out at noon, and are home at 22:00."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        home = rng.normal(TOWN, KM)
        haunts = rng.normal(home, 0.7 * KM, (3, 2))
        for day in np.flatnonzero(rng.random(PERIOD["days"]) < 0.7):
            rows.append((f"user{person}", 24 * day + 12 + rng.random(), *haunts[rng.integers(3)]))
            rows.append((f"user{person}", 24 * day + 22 + rng.random(), *home))
    return records_of(rows)


def records_of(rows):
    table = pd.DataFrame(rows, columns=["uid", "datetime", "lat", "lng"])
    return table.assign(datetime=MONDAY + pd.to_timedelta((table["datetime"] * 3600).round(), "s"))


def of_visits(records=None, **changes):
    records = visits() if records is None else records
    return Scenario(**{"records": records, "boundary": outline(), "tile_size": 500, **PERIOD} | changes)


def of_rides(records=None, **changes):
    records = metro.trips() if records is None else records
    return Scenario(**{"records": records, "stations": metro.STATIONS, "kind": "payment", **PERIOD} | changes)


def of_survey(persons=None, trips=None, **changes):
    persons, trips = survey_tables() if persons is None else (persons, trips)
    return Scenario(
        **{"records": trips, "persons": persons, "boundary": outline(), "tile_size": 500} | changes
    )


class Seeded:
    """A budget whose noise repeats. `noise` is its deviation if the whole is spent on one bound of 1."""

    guarantee = Guarantee(1)

    def __init__(self, records, noise=4.5, seed=0):
        self.records, self.noise, self.rng, self.answers = records, noise, np.random.default_rng(seed), []

    def deviation(self, share):
        return self.noise / np.sqrt(share)

    def values(self, query, deviation):
        return self.rng.normal(query.total(self.records), deviation)

    def ask(self, query):
        deviation = self.deviation(query.share) * query.bound
        self.answers.append(Answer(query, self.values(query, deviation), deviation, query.share))
        return self.answers[-1]


class Replay(Seeded):
    """It has no records, and gives an earlier budget's numbers again."""

    def __init__(self, earlier):
        super().__init__(None, earlier.noise)
        self.stored = [answer.values.tolist() for answer in earlier.answers]

    def values(self, query, deviation):
        return np.array(self.stored.pop(0))
