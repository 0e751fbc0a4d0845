"""Measures and diary fitting against fastmob's: `python benchmarks/measures.py [--people N]`.

Both sides get the same table of synthetic records, first sorted by person and time and then shuffled. Each
call starts from the table, so it pays for its own grouping and sorting. A figure is the best of `--repeats`.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import fastmob
import pandas as pd
from fastmob.models import MarkovDiaryGenerator
from harness import machine

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.fitting.fitters import learn
from stsepr_mesa.metrics import measures
from stsepr_mesa.metrics.tracks import Tracks
from stsepr_mesa.space.pooling import PooledMap

Call = Callable[[pd.DataFrame], object]


def fit_diary(table: pd.DataFrame) -> None:
    tracks = Tracks(table)
    records = Stays(tracks.person, tracks.tile, tracks.start, tracks.start, tracks.people)
    learn(Sums(records, PooledMap.of_public(tracks.tiles), "none"), ["diary"])


CASES: dict[str, tuple[Call, Call]] = {
    "Jump length": (measures.jump_length, partial(fastmob.jump_lengths, merge=True)),
    "Waiting time": (measures.waiting_time, partial(fastmob.waiting_times, merge=True)),
    "Radius of gyration": (measures.radius_of_gyration, fastmob.radius_of_gyration),
    "Uncorrelated entropy": (measures.uncorrelated_entropy, fastmob.uncorrelated_entropy),
    "Location frequency": (measures.location_frequency, fastmob.location_frequency),
    "Visits per location": (
        measures.visits_per_location,
        partial(fastmob.visits_per_location, location_id_col="tile"),
    ),
    "Records per person": (measures.records_per_person, fastmob.number_of_visits),
    "Fitting the diary": (fit_diary, lambda table: MarkovDiaryGenerator().fit(table, len(table), "tile")),
}


def best(call: Call, table: pd.DataFrame, repeats: int) -> tuple[float, float]:
    """Wall and CPU seconds, after a small call that loads whatever is needed."""
    call(table.head(5000))
    trials = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        call(table)
        trials.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=90_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    scenario = Scenario.load("nyc", model="sts-epr", people=given.people)
    table = MobilityModel(scenario, engine="compiled").run()[["uid", "datetime", "lat", "lng", "tile"]]
    table["datetime"] = table["datetime"].dt.tz_localize(None)
    print(f"{machine()}; {len(table):,} records")
    print("| Measure | Rows | Ours, s (CPU) | fastmob, s (CPU) | Faster |\n|---|---|--:|--:|--:|")
    for order, rows in (("sorted", table), ("shuffled", table.sample(frac=1, random_state=0))):
        rows = rows.reset_index(drop=True)
        for name, calls in CASES.items():
            ours, theirs = (best(call, rows, given.repeats) for call in calls)
            times = " | ".join(f"{wall:.2f} ({cpu:.2f})" for wall, cpu in (ours, theirs))
            print(f"| {name} | {order} | {times} | {theirs[0] / ours[0]:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
