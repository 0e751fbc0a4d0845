"""The common part of commuters between New York's real flows and each law's, beside fastmob's.

    python benchmarks/commutes.py DATA

Every law is told each tract's resident workers and jobs, and nothing else of the flows. Ours takes its
deterrence from Santiago's survey. fastmob has no commutes within a tract, so those are not scored, and it is
told only of the others. Its gravity law is also run with the exponent that scores best on these very flows.
The whole city is scored on the sampled pairs alone, with each law scaled to their total.
"""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from fastmob.core import Locations
from fastmob.models import Gravity, Radiation
from rich.console import Console
from rich.progress import track

from stsepr_mesa import Scenario, load_inputs
from stsepr_mesa.metrics.census import common_part
from stsepr_mesa.movement.destinations import WORKPLACE
from stsepr_mesa.populate import populate

BOROUGHS = {"Bronx": 36005, "Manhattan": 36061, "Queens": 36081, "Staten Island": 36085}
EXPONENTS = np.arange(-2.0, 0, 0.2)


def matrix(origin: np.ndarray, end: np.ndarray, flow: np.ndarray | float, size: int) -> np.ndarray:
    table = np.zeros((size, size))
    np.add.at(table, (np.asarray(origin, int), np.asarray(end, int)), flow)
    return table


def cases(data: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray, bool]]:
    """A name, its tracts, its real flows, and whether those are complete."""
    tracts = pd.read_csv(data / "census/nyc_tracts.csv.gz", usecols=["tract", "lat", "lng"])
    within = pd.read_csv(data / "census/nyc_commutes_within_boroughs.csv.gz")
    parts = [(name, tracts[tracts["tract"] // 10**6 == code], within) for name, code in BOROUGHS.items()]
    parts.append(("City, sampled", tracts, pd.read_csv(data / "census/nyc_commutes_sample.csv.gz")))
    for name, own, flows in parts:
        home, work = (pd.Index(own["tract"]).get_indexer(flows[end]) for end in ("home", "work"))
        known = (home >= 0) & (work >= 0)
        yield name, own, matrix(home[known], work[known], flows["jobs"][known], len(own)), flows is within


def ours(tracts: pd.DataFrame, real: np.ndarray, law: str) -> tuple[np.ndarray, np.ndarray]:
    """The expected flows, and those of whole workers as a run allots them."""
    workers = real.sum(axis=1)
    zones = tracts.assign(population=workers, jobs=real.sum(axis=0))
    scenario = Scenario(zones=zones, commute_law=law, people=1)
    [(flows, _)] = populate(scenario, load_inputs(scenario), None).commuting.flows(WORKPLACE, workers + 1e-9)
    home = np.repeat(np.arange(len(tracts)), workers.astype(int))
    work = flows.allotted(home, workers, np.random.default_rng(0))
    return flows.shares.toarray() * workers[:, None], matrix(home, work, 1.0, len(tracts))


def theirs(tracts: pd.DataFrame, real: np.ndarray, law: Gravity | Radiation) -> tuple[np.ndarray, np.ndarray]:
    """The same for one of fastmob's laws, whose workers are drawn from its own probabilities."""
    between = real * (1 - np.eye(len(real)))
    workers = between.sum(axis=1).astype(int)
    table = tracts[["lat", "lng"]].assign(
        tile_id=np.arange(len(tracts)), relevance=between.sum(axis=0) + 1e-3
    )
    flows = law.generate(Locations.from_tessellation(table), out_format="probabilities").df
    shares = matrix(*(np.asarray(flows[name]) for name in ("origin", "destination", "flow")), len(tracts))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares * workers[:, None], np.random.default_rng(0).multinomial(workers, shares).astype(float)


def scores(tracts: pd.DataFrame, real: np.ndarray, is_complete: bool) -> pd.DataFrame:
    scored = ~np.eye(len(real), dtype=bool) & (is_complete | (real > 0))

    def scored_as(made: tuple[np.ndarray, np.ndarray]) -> list[float]:
        return [common_part(real[scored], flows[scored]) for flows in made]

    by_exponent = [
        scored_as(theirs(tracts, real, Gravity(deterrence_func_args=[each]))) for each in EXPONENTS
    ]
    rows = {
        "gravity": scored_as(ours(tracts, real, "gravity")),
        "radiation": scored_as(ours(tracts, real, "radiation")),
        "fastmob gravity": scored_as(theirs(tracts, real, Gravity())),
        "fastmob radiation": scored_as(theirs(tracts, real, Radiation())),
        "fastmob gravity, best exponent": np.max(by_exponent, axis=0),
    }
    return pd.DataFrame(rows, ["Expected flows", "Whole workers"]).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    logging.disable(logging.WARNING)
    every = track([*cases(parser.parse_args().data)], "Scoring", console=Console(stderr=True), transient=True)
    table = pd.concat({name: scores(*case) for name, *case in every}, axis=1)
    for kind in table.columns.unique(1):
        print(f"\n{kind}\n{table.xs(kind, axis=1, level=1).round(3).to_string()}")


if __name__ == "__main__":
    main()
