"""Whole runs through the command line: `python benchmarks/scale.py [CASE ...]`.

Each case runs once in a new process, start-up and report included. Stages are timed by the lines that the
command prints. `estimate` is what the memory check predicts for the case.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from harness import in_new_process, machine

CASES = {  # model, people, days, tiles (None for New York's), engine
    "100k": ("sts-epr", 100_000, 91, None, "compiled"),
    "1m": ("sts-epr", 1_000_000, 91, None, "compiled"),
    "100k-plus": ("sts-epr-plus", 100_000, 91, None, "compiled"),
    "1m-plus": ("sts-epr-plus", 1_000_000, 91, None, "compiled"),
    "city": ("sts-epr", 8_400_000, 7, None, "compiled"),
    "city-plus": ("sts-epr-plus", 8_400_000, 7, None, "compiled"),
    "few-tiles": ("sts-epr", 100_000, 91, 2900, "compiled"),
    "many-tiles": ("sts-epr", 100_000, 91, 250_000, "compiled"),
    "mesa": ("sts-epr", 100_000, 1, None, "mesa"),
}
STAGES = ("Placing", "Simulating", "Writing", "Comparing")


def grid(count: int, path: Path) -> None:
    """Points 250 m apart, with heavy-tailed relevance."""
    import numpy as np
    import pandas as pd

    row, column = np.divmod(np.arange(count), round(count**0.5))
    relevance = np.random.default_rng(0).lognormal(1, 1.5, count)
    tiles = {"lat": 40 + row * 0.00225, "lng": -74 + column * 0.00295, "relevance": relevance}
    pd.DataFrame(tiles).to_csv(path, index=False)


def one(name: str, work: Path) -> None:
    import psutil

    from stsepr_mesa.cli import commands, progress
    from stsepr_mesa.engine import memory

    model, people, days, tiles, engine = CASES[name]
    words = f"--model {model} --people {people} --days {days} --engine {engine}".split()
    words += ["--set", "whole_days=false"] * (model == "sts-epr-plus")  # `days.py` has those
    settings = f"tiles={work / 'tiles.csv'}", "relevance_column=relevance", "timing_from=nyc"
    words += [f"--set={setting}" for setting in settings] if tiles else ["nyc"]
    marks, estimates, estimate = [], [], memory.estimate

    def recorded(*arguments: object) -> dict[str, float]:
        needs = estimate(*arguments)
        estimates.append(sum(needs.values()) + psutil.Process().memory_info().rss)
        return needs

    memory.estimate = recorded
    progress.Console.print = lambda _, text="", **__: marks.append((str(text), time.perf_counter()))
    commands(["run", *words, "--out", str(work / "out")], standalone_mode=False)
    marks = [(text.split()[0].strip("."), when) for text, when in marks if text]
    ends = [when for _, when in marks[1:]] + [time.perf_counter()]
    result = {stage: end - began for (stage, began), end in zip(marks, ends, strict=True)}
    records = json.loads((work / "out" / "run.json").read_text(encoding="utf-8"))["records"]
    print(json.dumps(result | {"records": records, "cpu": sum(os.times()[:2]), "estimate": estimates[0]}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    names = parser.parse_args().cases
    print(machine())
    print(
        f"| Case | Records | Wall s | CPU s | CPU ns a record | {', '.join(STAGES)} s | Peak GB | Estimate |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in names:
        with tempfile.TemporaryDirectory() as work:
            if tiles := CASES[name][3]:
                grid(tiles, Path(work, "tiles.csv"))
            run = in_new_process(__file__, name, work)
        cells = [
            f"`{name}`",
            f"{run['records'] / 1e6:.1f} M",
            f"{run['wall']:.1f}",
            f"{run['cpu']:.1f}",
            f"{run['cpu'] / run['records'] * 1e9:,.0f}",
            ", ".join(f"{run[stage]:.1f}" for stage in STAGES if stage in run),
            f"{run['gigabytes']:.2f}",
            f"{run['estimate'] / 1e9:.2f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    one(sys.argv[2], Path(sys.argv[3])) if "--one" in sys.argv else main()
