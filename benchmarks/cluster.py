"""One run on one machine and on Dask workers: `python benchmarks/cluster.py [CASE ...] [--workers N ...]`.

The scheduler and the workers are processes of this machine, on loopback. Memory is each process's peak
resident set up to the end of simulating, and time is that of the processor. The moves must be the same.
"""

import argparse
import hashlib
import json
import logging
import os
import resource
import sys

from harness import in_new_process, machine

CASES = {  # scenario, model, people, days
    "default": ("nyc", "sts-epr-plus", 1_000_000, 7),
    "census": ("nyc-census", "sts-epr-plus", 1_000_000, 7),
    "sts-epr": ("nyc", "sts-epr", 1_000_000, 28),
}


def usage() -> dict[str, float]:
    """Of this process so far. Linux counts the peak in kB."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"peak": peak / 1e9, "cpu": sum(os.times()[:2])}


def one(case: str, people: int, workers: int) -> None:
    from distributed import Client, LocalCluster

    from stsepr_mesa import MobilityModel, Scenario
    from stsepr_mesa.batch.split import ClusterRun
    from stsepr_mesa.engine.log import KEPT

    name, kind, _, days = CASES[case]
    scenario, result = Scenario.load(name, model=kind, people=people, days=days), {}
    if workers:
        options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
        with LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=0, **options) as cluster:
            model = ClusterRun(scenario, cluster.scheduler_address)
            with Client(cluster) as client:
                result["workers"] = list(client.run(usage).values())
        ends = model.simulation.parts[model.simulation.setup.edges]
        result |= {"cut": (ends[:, 0] != ends[:, 1]).mean(), "exchanged": model.simulation.exchanged}
    else:
        model = MobilityModel(scenario, engine="compiled", threads=1)
        model.run_to_end()
    result |= usage()
    log, digest = model.simulation.log, hashlib.sha256()
    for some in log.parts(1_000_000):
        for column in KEPT:
            digest.update(log.column(column, some))
    print(json.dumps(result | {"moves": int(log.lengths.sum()), "digest": digest.hexdigest()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--workers", type=int, nargs="+", default=[4])
    parser.add_argument("--people", type=int, help="in place of each case's")
    given = parser.parse_args()
    print(machine())
    print(
        "| Case | Workers | Ties cut | Exchanged | A move | One machine | Largest worker "
        "| Client and scheduler | Busiest worker's time | All time |\n|---|" + "--:|" * 9
    )
    for case in given.cases:
        people = given.people or CASES[case][2]
        alone = in_new_process(__file__, case, people, 0)
        for workers in given.workers:
            run = in_new_process(__file__, case, people, workers)
            if run["digest"] != alone["digest"]:
                sys.exit(f"{case}: the moves of {workers} workers differ from those of one machine.")
            peak, times = (
                max(each["peak"] for each in run["workers"]),
                [each["cpu"] for each in run["workers"]],
            )
            cells = [
                f"`{case}`",
                str(workers),
                f"{run['cut']:.0%}",
                f"{run['exchanged'] / 1e6:,.0f} MB",
                f"{run['exchanged'] / run['moves']:.1f} B",
                f"{alone['peak']:.2f} GB, {alone['cpu']:.0f} s",
                *(f"{each:.2f} GB, {each / alone['peak']:.2f}×" for each in (peak, run["peak"])),
                *(f"{each / alone['cpu']:.2f}×" for each in (max(times), sum(times) + run["cpu"])),
            ]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    one(sys.argv[2], int(sys.argv[3]), int(sys.argv[4])) if "--one" in sys.argv else main()
