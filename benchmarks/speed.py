"""STS-EPR against fastmob on the same work: `python benchmarks/speed.py [DATA] [--people N ...]`.

Both get the paper's New York tiles and relevance, a diary fitted to its check-ins, the same friendships and
91 days. The clock runs from building the model to the returned table, diaries included; reading and fitting
are outside it. Each figure is the best of a few runs in a new process, after a small run to warm it up.
CPU seconds are in brackets, and the last two columns are of CPU time too.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from harness import in_new_process, machine, measure


def ours(people: int, model: str, engine: str = "compiled") -> Callable[[], int]:
    from stsepr_mesa import MobilityModel, Scenario, load_inputs

    scenario = Scenario.load("nyc", model=model, people=people, whole_days=False)  # `days.py` has those
    inputs = load_inputs(scenario)
    return lambda: len(MobilityModel(scenario, 1, engine, inputs=inputs).run())


def peer(people: int, work: Path) -> Callable[[], int]:
    from fastmob import Locations
    from fastmob.models import MarkovDiaryGenerator, STS_epr

    records = pd.read_parquet(work / "records.parquet")
    diary = MarkovDiaryGenerator()
    diary.fit(records, records["uid"].nunique(), lid="location")
    tiles = Locations.from_tessellation(pd.read_parquet(work / "tiles.parquet"))
    edges = list(pd.read_parquet(work / f"friends-{people}.parquet").itertuples(index=False, name=None))
    start, end = pd.Timestamp("2012-04-10"), pd.Timestamp("2012-07-10")
    settings = {"social_graph": edges, "rsl": True, "relevance_column": "relevance", "random_state": 1}
    return lambda: len(STS_epr().generate(start, end, tiles, diary, **settings).df)


def one(who: str, people: int, work: Path) -> None:
    def job(people: int) -> Callable[[], int]:
        return peer(people, work) if who == "fastmob" else ours(people, *who.split(":"))

    seconds, cpu = [], []
    for run in [job(100)] + [job(people)] * (5 if people < 50_000 else 1 if who == "fastmob" else 2):
        began, used = time.perf_counter(), time.process_time()
        records = run()
        seconds.append(time.perf_counter() - began)
        cpu.append(time.process_time() - used)
    print(json.dumps({"seconds": min(seconds[1:]), "cpu": min(cpu[1:]), "records": records}))


def first_runs(work: Path) -> None:
    """A newcomer's whole command, with nothing compiled and then again."""
    for model in ("sts-epr-plus", "sts-epr"):
        words = ["run", "nyc", "--model", model, "--out", str(work / "run"), "--overwrite"]
        times = []
        for _ in range(2):
            used = sum(os.times()[2:4])
            run = measure([sys.executable, "-m", "stsepr_mesa", *words], NUMBA_CACHE_DIR=str(work / model))
            times.append(
                f"{run['wall']:.1f} s ({sum(os.times()[2:4]) - used:.1f}), {run['gigabytes']:.2f} GB"
            )
        print(f"stsepr run nyc, {model}: {times[0]} the first time, and then {times[1]}.", flush=True)


def share_work(data: Path, work: Path, sizes: list[int]) -> None:
    """The peer's inputs, as files, so that its process holds nothing of ours."""
    from stsepr_mesa import MobilityModel, Scenario
    from stsepr_mesa.data.records import read_records

    for people in (100, *sizes):
        model = MobilityModel(Scenario.load("nyc", model="sts-epr", people=people, days=1), 1, "compiled")
        model.friendships.astype(int).to_parquet(work / f"friends-{people}.parquet")
    tiles = model.space.tiles
    pd.DataFrame(tiles[["lat", "lng", "relevance"]]).assign(tile_id=tiles.index).to_parquet(
        work / "tiles.parquet"
    )
    records = model.tiles.number(read_records(data / "foursquare" / "trajectories_nyc.csv"))
    records.rename(columns={"tile": "location"}).to_parquet(work / "records.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, default=Path("data"), help="as `stsepr download` fills it"
    )
    parser.add_argument("--people", type=int, nargs="*", default=[1001, 10_000, 100_000])
    given = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as work:
        share_work(given.data, Path(work), given.people)
        print("| People | Records | fastmob | sts-epr | Faster | Memory | plus, a record | Mesa, a move |")
        print("|--:|--:|--:|--:|--:|--:|--:|--:|")
        for people in given.people:
            theirs, own, plus = (
                in_new_process(__file__, who, people, work) for who in ("fastmob", "sts-epr", "sts-epr-plus")
            )
            mesa = in_new_process(__file__, "sts-epr:mesa", people, work) if people <= 10_000 else None
            cells = [
                f"{people:,}",
                f"{own['records'] / 1e6:.2f} M (theirs {theirs['records'] / 1e6:.2f})",
                *(f"{side['seconds']:.3g} s ({side['cpu']:.3g})" for side in (theirs, own)),
                f"{theirs['seconds'] / own['seconds']:.1f}× ({theirs['cpu'] / own['cpu']:.1f})",
                f"{own['gigabytes']:.2f} GB (theirs {theirs['gigabytes']:.2f})",
                f"{plus['cpu'] / plus['records'] / (own['cpu'] / own['records']):.1f}×",
                f"{mesa['cpu'] / mesa['records'] * 1e6:.1f} µs" if mesa else "",
            ]
            print("| " + " | ".join(cells) + " |", flush=True)
        first_runs(Path(work))


if __name__ == "__main__":
    one(sys.argv[2], int(sys.argv[3]), Path(sys.argv[4])) if "--one" in sys.argv else main()
