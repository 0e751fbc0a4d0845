"""Routines, places by time, company and whole people, against people whom the fit never saw.

    python benchmarks/routines.py STRUCTURE.py DATA [--splits 1 2 3] [--seeds 2] [--no-ablations]

STRUCTURE.py is the independent scoring program, and DATA the folder of real data sets. For the phones, which
have no friendships, it gives the share of people who spend the day in another cell than the night.
"""

import argparse
import logging
import runpy
import sys
from pathlib import Path

import pandas as pd
from realism import FLOOR, PLUS, data_sets, plain
from rich.console import Console
from rich.progress import track

from stsepr_mesa import MobilityModel, load_inputs
from stsepr_mesa.fitting.inputs import read_tables

SWITCHES = ("own_hours", "temperaments", "usual_times", "workplaces", "place_hours", "company")
ABLATIONS = {f"{name} = false": {name: False} for name in SWITCHES} | {
    "no adversary's traits": {"own_hours": False, "temperaments": False}
}
CELLS_KM = (1, 2, 4)


def commuting(program: dict, records: pd.DataFrame) -> pd.Series:
    """People whose commonest cell from 09:00 to 17:00 is not that from 20:00 to 07:00."""
    hour, shares = records["datetime"].dt.hour, {}
    for km in CELLS_KM:
        cell = program["cells"](records, km, records["lat"].mean())
        day, night = (
            cell[rows].groupby(records["uid"]).agg(lambda cells: cells.mode()[0])
            for rows in (hour.between(9, 16), ~hour.between(7, 19))
        )
        shares[f"day and night apart, {km} km"] = pd.Series.ne(*day.align(night, join="inner")).mean()
    return pd.Series(shares)


def score_split(program: dict, scenario, split: int, seeds: int, ablate: bool) -> pd.DataFrame:
    """A row of scores for each variant and seed, and for the real people."""
    tables = read_tables(scenario)
    records, rows = plain(tables.records), []
    fitting = program["halves"](records, split)[0]
    inputs = load_inputs(scenario, tables=tables._replace(records=tables.records.loc[fitting.index]))
    for name, changes in ({PLUS: {}} | (ABLATIONS if ablate else {})).items():
        for seed in range(seeds if name == PLUS else 1):
            people = {} if tables.friends is not None else {"people": 500}
            model = MobilityModel(scenario.replace(**changes, **people), seed, "compiled", inputs=inputs)
            made = plain(model.run())
            if tables.friends is None:
                made = made[made["datetime"].dt.normalize().isin(records["datetime"].dt.normalize())]
                ours, real = commuting(program, made), commuting(program, records)
            else:
                scores = program["score"](records, tables.friends, split, made, model.friendships)
                ours, real = scores["synthetic"], scores["floor"]
            rows.append(ours.rename(name))
    return pd.DataFrame([*rows, real.rename(FLOOR)]).assign(split=split)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--sets", nargs="+", default=["nyc", "london", "cellular"])
    parser.add_argument("--ablations", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    sys.path.append(str(given.program.parent))  # it imports the yardstick
    program, scenarios = runpy.run_path(str(given.program)), data_sets(given.data)
    for name in given.sets:
        splits = track(given.splits, name, console=Console(stderr=True), transient=True)
        runs = pd.concat(
            score_split(program, scenarios[name], k, given.seeds, given.ablations) for k in splits
        )
        print(
            f"\n{name}\n{runs.drop(columns='split').groupby(level=0, sort=False).mean().round(4).to_string()}"
        )
        print(runs.loc[[PLUS]].groupby("split").mean().round(4).to_string(), flush=True)


if __name__ == "__main__":
    main()
