"""Small sets of records on a line of stops, 1.112 km apart, named by letters."""

import numpy as np
import pandas as pd

STEP_KM = 6371.01 * np.radians(0.01)
LETTERS = "ABCDEFGHIJKL"
STOPS = pd.DataFrame({"tile": [*LETTERS], "lat": 50 + np.arange(len(LETTERS)) / 100, "lng": 8.0})


def records(**people):
    """`ann="ABA AC"` is two days, with a record an hour from 08:00. A dash is a day without any."""
    monday = pd.Timestamp("2024-01-01 08:00")
    rows = [
        (uid, monday + pd.Timedelta(days=day, hours=hour), 50 + LETTERS.index(letter) / 100, 8.0)
        for uid, days in people.items()
        for day, letters in enumerate(days.split())
        for hour, letter in enumerate(letters.strip("-"))
    ]
    return pd.DataFrame(rows, columns=["uid", "datetime", "lat", "lng"])


def commuters(people=60, days=8, seed=0):
    rng = np.random.default_rng(seed)
    routes = ("{0}{1}{0} ".format(*rng.choice([*LETTERS[:8]], 2, replace=False)) for _ in range(people))
    return records(**{f"p{number}": route * days for number, route in enumerate(routes)})


class Stepper:
    """Hops to the next tile by number, and keeps what it was shown."""

    def fit(self, history, tiles):
        self.history, self.tiles, self.itineraries = history, tiles, []

    def follow(self, itinerary, seed):
        self.itineraries.append(itinerary)
        day = (itinerary["tile"] >= 0).cumsum()
        return (itinerary.groupby(day)["tile"].transform("first") + day.groupby(day).cumcount()) % len(
            self.tiles
        )
