"""How real whole days are, and what they cost.

    python benchmarks/days.py DAYS.py DATA

DAYS.py is an independent scoring program. Each split fits on half of Santiago's households, and scores each
date of a run's fourth week against the other half. The cost is that of a stay, against that of a record of
the same model without whole days, in processor time.
"""

import argparse
import logging
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import machine
from rich.console import Console
from rich.progress import track

from stsepr_mesa import MobilityModel, Scenario, load_inputs

SHOWN = ["behaviour", "flows", "told_apart", "copied"]
COSTS = {
    "records alone, New York": ("nyc", {"whole_days": False}),
    "whole days around them": ("nyc", {}),
    "a survey's days, Santiago": ("santiago", {}),
}


def company(day: tuple[pd.DataFrame, pd.DataFrame], households: pd.Series) -> pd.Series:
    """The shares of outings made with a housemate, and of those of children under 6 with an adult."""
    people, trips = day
    own = people[["age", "weight"]].assign(household=households)
    trips = trips.assign(leaving=trips.groupby("uid")["departure"].shift(-1)).join(own, on="uid")
    outings = trips[trips["purpose"].isin(["shop", "leisure", "other"])]
    ages = outings.groupby(["household", "departure", "arrival", "lat", "lng", "leaving"], dropna=False)[
        "age"
    ]
    weight, small = outings["weight"], outings["age"] < 6
    shares = {
        "together": np.average(ages.transform("size") > 1, weights=weight),
        "with_adult": np.average(ages.transform("max") >= 18, weights=weight * small),
    }
    return pd.Series(shares)


def scores(judge: dict, data: Path, split: int, seed: int) -> pd.DataFrame:
    survey = judge["read_survey"](data / "surveys/santiago")
    persons, trips = judge["halves"](*survey, split)[0]
    scenario = Scenario(kind="survey", records=trips, persons=persons, days=29, seed=seed)
    model = MobilityModel(scenario, engine="compiled")
    model.run_to_end()
    stays, people, tables = model.stays(), model.population(), {}
    households = people.set_index("uid")["household"]
    for date in pd.date_range(model.clock.wall_origin + pd.Timedelta(weeks=3), periods=7):
        weekend = date.day_of_week >= 5
        made, real = judge["run_day"](stays, people, date), judge["survey_day"](persons, trips, weekend)
        table = judge["score"](*survey, split, made, weekend).loc[SHOWN]
        tables[date.day_name()] = pd.concat([table["synthetic"], company(made, households)])
        floor = pd.concat([table["floor"], company(real, real[0]["household"])])
        tables["floor, weekend" if weekend else "floor, weekday"] = floor
    return pd.DataFrame(tables).T


def cost(city: str, people: int, **settings: object) -> float:
    """Microseconds for each row of the largest table, from drawing the people to holding the table."""
    scenario = Scenario.load(city, people=people, days=91, **settings)
    inputs, began = load_inputs(scenario), time.process_time()
    model = MobilityModel(scenario, engine="compiled", inputs=inputs)
    rows = len(model.run())
    rows = len(model.stays()) if model.simulation.setup.around_records else rows
    return (time.process_time() - began) / rows * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("judge", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--people", type=int, nargs="*", default=[10_000, 100_000])
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    sys.path.append(str(given.judge.parent))  # it has neighbours of its own
    judge = runpy.run_path(str(given.judge))
    for split in track(given.splits, "Scoring", console=Console(stderr=True), transient=True):
        print(f"\nSplit {split}\n{scores(judge, given.data, split, given.seed).round(4)}", flush=True)
    if not given.people:
        return
    print(f"\n{machine()}")
    for city, settings in COSTS.values():  # compiles
        cost(city, 100, **settings)
    for people in given.people:
        costs = pd.Series({name: cost(city, people, **settings) for name, (city, settings) in COSTS.items()})
        print(f"\n{people:,} people\n{pd.DataFrame({'µs': costs, 'ratio': costs / costs.iloc[0]}).round(2)}")
    folder, began = given.data / "surveys/santiago", time.perf_counter()
    load_inputs(Scenario(kind="survey", records=folder / "trips.csv.gz", persons=folder / "persons.csv.gz"))
    print(f"\nReading and fitting all of Santiago: {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
