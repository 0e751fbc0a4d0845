"""Small made-up records."""

import numpy as np
import pandas as pd


def visits(people=6, each=8):
    """Check-ins some hours apart, as `read_records` returns them."""
    random = np.random.default_rng(0)
    minutes = random.integers(60, 900, (people, each)).cumsum(axis=1).ravel()
    return pd.DataFrame(
        {
            "uid": np.repeat([f"p{number}" for number in range(people)], each),
            "datetime": (pd.Timestamp("2023-05-01") + pd.to_timedelta(minutes, "min")).as_unit("us"),
            "lat": random.uniform(45.05, 45.15, people * each).round(5),
            "lng": random.uniform(7.55, 7.65, people * each).round(5),
        }
    )


def tracks(people=2, each=30):
    """Vehicles that are logged every minute, side by side and 2 km apart."""
    person, minute = np.divmod(np.arange(people * each), each)
    return pd.DataFrame(
        {
            "uid": [f"p{number}" for number in person],
            "datetime": (pd.Timestamp("2023-05-01 08:00") + pd.to_timedelta(minute, "min")).as_unit("us"),
            "lat": (45.1001 + minute * 0.003).round(5),
            "lng": (7.6001 + person * 0.025).round(5),
        }
    )
