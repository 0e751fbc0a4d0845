"""Made-up records of people who join and leave over time."""

import numpy as np
import pandas as pd

OPENING = pd.Timestamp("2022-01-03")


def panel(joins, leaves, records, seed=0, bursty=False):
    """Each person leaves so many records, by day, between two days of their own."""
    rng, rows = np.random.default_rng(seed), []
    for person, (first, last, count) in enumerate(zip(joins, leaves, records, strict=True)):
        waits = rng.lognormal(0, 2, count + 1) if bursty else rng.exponential(1, count + 1)
        day, part = np.divmod(first + (last - first) * np.cumsum(waits)[:-1] / waits.sum(), 1)
        places = rng.normal([45.07, 7.68], 0.02, (6, 2))[rng.integers(6, size=count)]
        times = OPENING + pd.to_timedelta(np.round(86400 * day + 3600 * (7 + 16 * part)), "s")
        rows.append(
            pd.DataFrame(
                {"uid": f"p{person:04}", "datetime": times, "lat": places[:, 0], "lng": places[:, 1]}
            )
        )
    return pd.concat(rows, ignore_index=True)


def late_joiners(people=60, seed=0):
    return panel(np.linspace(0, 330, people), [364] * people, [60] * people, seed)


def early_leavers(people=60, seed=0):
    return panel([0] * people, np.linspace(30, 364, people), [60] * people, seed)


def visitors(people=300, seed=0):
    """Ten days each, within two years."""
    joins = np.random.default_rng(seed).uniform(0, 718, people)
    return panel(joins, joins + 10, [20] * people, seed)


def passers_by(people=1500, seed=0):
    """Most are seen only once or twice."""
    rng = np.random.default_rng(seed)
    joins = rng.uniform(0, 180, people)
    return panel(joins, joins + 2, rng.geometric(0.5, people), seed)


def check_in_app(people=30, seed=0):
    """A growing service, with heavy tails in people's records, memberships and waits."""
    rng = np.random.default_rng(seed)
    joins = 600 * rng.random(people) ** 0.4
    leaves = np.minimum(joins + rng.lognormal(4.3, 1.2, people), 616)
    return panel(joins, leaves, np.ceil(rng.lognormal(3, 1.5, people)).astype(int), seed, bursty=True)
