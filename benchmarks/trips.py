"""How close synthetic rides come to those of people whom the fit never saw.

    python benchmarks/trips.py DATA [--splits 1 2 3] [--seeds 2] [--sets bikes cameras]

DATA is the folder of real data sets. Each split fits on half the people, and simulates as many. The column
"fitting half" scores the real people of that half in the same way, and so shows what sampling alone allows.
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
import pandas as pd
import realism

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.fitting.inputs import Tables, read_tables
from stsepr_mesa.space.sphere import haversine_km

MORNING, EVENING = (6, 10), (17, 21)


def data_sets(data: Path) -> dict[str, Scenario]:
    return {
        "bikes": realism.data_sets(data)["payment"],
        "cameras": Scenario(
            records=data / "vehicle/sf_cabs.csv.gz",
            stations=Path(__file__).parents[1] / "scenarios/mover/sf-cameras.csv",
            kind="camera",
            camera_radius=300,
            pause=5,
            timezone="America/Los_Angeles",
        ),
    }


def rides_of(records: pd.DataFrame) -> pd.DataFrame:
    """A row a ride."""
    exits = np.flatnonzero(records["hop"])
    start, end = (records.iloc[rows].reset_index(drop=True) for rows in (exits - 1, exits))
    return start[["uid", "datetime"]].assign(
        entry=start["tile"],
        exit=end["tile"],
        minutes=(end["datetime"] - start["datetime"]).dt.total_seconds() / 60,
        km=haversine_km(start["lat"], start["lng"], end["lat"], end["lng"]),
    )


def net_inflow(rides: pd.DataFrame, hours: tuple[int, int]) -> pd.Series:
    """By station: exits less entries, of the rides that begin in these hours of a weekday."""
    time = rides["datetime"].dt
    some = rides[time.hour.between(*hours, "left") & (time.day_of_week < 5)]
    return some["exit"].value_counts().sub(some["entry"].value_counts(), fill_value=0)


def correlation(a: pd.Series, b: pd.Series) -> float:
    a, b = a.align(b, fill_value=0)
    return a.corr(b)


def habits(rides: pd.DataFrame) -> dict[str, float]:
    """What a rider would notice."""
    time, before = rides["datetime"].dt, rides.groupby("uid")[["datetime", "entry", "exit"]].shift()
    same_day = before["datetime"].dt.date == time.date
    first = rides[~same_day & (time.day_of_week < 5)]
    shift = first["datetime"].dt.hour * 60 + first["datetime"].dt.minute
    return {
        "rides a person": len(rides) / rides["uid"].nunique(),
        "median minutes": rides["minutes"].median(),
        "over an hour, %": 100 * (rides["minutes"] > 60).mean(),
        "median km": rides["km"].median(),
        "minutes with km, Spearman": rides["minutes"].corr(rides["km"], "spearman"),
        "at weekends, %": 100 * (time.day_of_week >= 5).mean(),
        "from 01:00 to 05:00, %": 100 * time.hour.between(1, 4).mean(),
        "enters at the day's last exit, %": 100 * (rides["entry"] == before["exit"])[same_day].mean(),
        "repeats an own pair of stations, %": 100 * rides.duplicated(["uid", "entry", "exit"]).mean(),
        "first ride within 30 min of the last day's, %": 100
        * (shift.groupby(first["uid"]).diff().dropna().abs() < 30).mean(),
    }


def scores(rides: pd.DataFrame, unseen: pd.DataFrame) -> dict[str, float]:
    pairs = [each.value_counts(["entry", "exit"]) for each in (rides, unseen)]
    return {
        "net morning inflow, r": correlation(net_inflow(rides, MORNING), net_inflow(unseen, MORNING)),
        "net evening inflow, r": correlation(net_inflow(rides, EVENING), net_inflow(unseen, EVENING)),
        "rides between stations, r": correlation(*pairs),
    } | habits(rides)


def score_split(scenario: Scenario, tables: Tables, split: int, seeds: int) -> pd.DataFrame:
    """A row for each seed, and for each half of the real people."""
    records = tables.records
    people = np.random.RandomState(split).permutation(sorted(set(records["uid"])))
    fitting = records["uid"].isin(people[::2])
    began = time.process_time()
    inputs = load_inputs(scenario, tables=tables._replace(records=records[fitting]))
    seconds, unseen = time.process_time() - began, rides_of(records[~fitting])
    rows = [("held out", habits(unseen)), ("fitting half", scores(rides_of(records[fitting]), unseen))]
    for seed in range(seeds):
        made = MobilityModel(scenario, 100 * split + seed, "compiled", inputs=inputs).run()
        rows.append(("synthetic", scores(rides_of(made), unseen) | {"seconds to fit": seconds}))
    names, values = zip(*rows, strict=True)
    return pd.DataFrame(values, names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--sets", nargs="+", choices=list(data_sets(Path())))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    scenarios = data_sets(given.data)
    for name in given.sets or scenarios:
        tables = read_tables(scenarios[name])
        runs = pd.concat(score_split(scenarios[name], tables, split, given.seeds) for split in given.splits)
        lowest = runs.loc[["synthetic"], "net morning inflow, r"].min()
        print(f"\n{name}: the lowest r of net morning inflow is {lowest:.2f}")
        print(runs.groupby(level=0, sort=False).mean().T.round(2).to_string(na_rep=""), flush=True)


if __name__ == "__main__":
    main()
