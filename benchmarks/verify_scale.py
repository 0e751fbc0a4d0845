"""`stsepr verify` on a generated week the size of MOVER's payment case, against a tenth of it.

    python benchmarks/verify_scale.py [--people 1300000] [--model buscope]

As in the paper there are 118 stations and about three taps a person a day, here as one Parquet row a trip.
Each size is one process, from the file to the report: one model and the baseline, one seed, all measures.
Needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STATIONS, DAYS, TAPS_A_DAY = 118, 7, 4 / 1.3


def generate(folder: Path, people: int) -> None:
    """Commuters: out in the morning, often back in the evening, and one trip in five to somewhere else."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(1)
    places = {"lat": rng.normal(22.6, 0.06, STATIONS), "lng": rng.normal(114.0, 0.12, STATIONS)}
    pd.DataFrame({"id": range(STATIONS), **places}).to_csv(folder / "stations.csv", index=False)
    pull = rng.lognormal(size=STATIONS)
    home, work = rng.choice(STATIONS, (2, people), p=pull / pull.sum())
    trips = []
    for day in range(DAYS):
        returning = np.flatnonzero(rng.random(people) < TAPS_A_DAY / 2 - 1)
        for card, origin, usual, hour in ((np.arange(people), home, work, 7), (returning, work, home, 17)):
            seconds = (24 * day + hour) * 3600 + rng.integers(3 * 3600, size=len(card))
            start = np.datetime64("2024-01-01", "s") + seconds
            other = rng.choice(STATIONS, len(card), p=pull / pull.sum())
            trip = {
                "card_id": card + 10**8,
                "start_time": start,
                "end_time": start + rng.integers(300, 3600, len(card)),
                "origin": origin[card],
                "destination": np.where(rng.random(len(card)) < 0.2, other, usual[card]),
            }
            trips.append(pd.DataFrame(trip).sort_values("start_time"))
    pd.concat(trips).to_parquet(folder / "trips.parquet", index=False)


def run(people: int, model: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak gigabytes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Generated in another process, because a child inherits this one's peak memory.
        maker = multiprocessing.get_context("spawn").Process(target=generate, args=(folder, people))
        maker.start()
        maker.join()
        options = "--records trips.parquet --stations stations.csv --kind payment --seeds 1 --out out"
        command = [sys.executable, "-m", "stsepr_mesa", "verify", "--model", model, *options.split()]
        began = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, failed, used = os.wait4(child.pid, 0)
        wall = time.perf_counter() - began
    if failed:
        sys.exit("stsepr verify failed.")
    return (
        wall,
        used.ru_utime + used.ru_stime,
        used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, default=1_300_000)
    parser.add_argument("--model", default="buscope")
    asked = parser.parse_args()
    run(1000, asked.model)  # compiles the rules
    results = {people: run(people, asked.model) for people in (asked.people // 10, asked.people)}
    print(f"{'people':>10} {'taps':>12} {'wall s':>8} {'CPU s':>8} {'peak GB':>8}")
    for people, (wall, cpu, peak) in results.items():
        print(f"{people:10,} {people * DAYS * TAPS_A_DAY:12,.0f} {wall:8.1f} {cpu:8.1f} {peak:8.2f}")
    ratios = (f"{full / tenth:8.1f}" for tenth, full in zip(*results.values(), strict=True))
    print(f"{'ratio':>23}", *ratios)


if __name__ == "__main__":
    main()
