"""Whole runs through the command line: `python benchmarks/scale.py [CASE ...] [--share 0.1]`.

Each case runs once in a new process, start-up, checkpoints and report included. Stages are timed by the lines
that the command prints. The estimates are those that would refuse the run. A case that is a longer form of
another is then set against it. `--exports` also makes each of those from every run, in a process of its own.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import in_new_process, machine


class Case(NamedTuple):
    scenario: str | int  # or the number of tiles in a grid
    model: str
    people: int
    days: int
    engine: str = "compiled"


CASES = {
    "fortnight": Case("nyc", "sts-epr-plus", 300_000, 14),
    "season": Case("nyc", "sts-epr-plus", 300_000, 140),
    "city-week": Case("nyc-census", "sts-epr-plus", 8_426_743, 7),
    "city-fortnight": Case("nyc-census", "sts-epr-plus", 8_426_743, 14),
    "million": Case("nyc", "sts-epr", 1_000_000, 91),
    "few-tiles": Case(2900, "sts-epr", 100_000, 91),
    "many-tiles": Case(250_000, "sts-epr", 100_000, 91),
    "mesa": Case("nyc", "sts-epr", 100_000, 1, "mesa"),
}
LONGER = {"season": "fortnight", "city-fortnight": "city-week"}
STAGES = ("Placing", "Simulating", "Writing", "Comparing", "Finishing")


def grid(count: int, path: Path) -> None:
    """Points 250 m apart, with heavy-tailed relevance."""
    import numpy as np
    import pandas as pd

    row, column = np.divmod(np.arange(count), round(count**0.5))
    relevance = np.random.default_rng(0).lognormal(1, 1.5, count)
    tiles = {"lat": 40 + row * 0.00225, "lng": -74 + column * 0.00295, "relevance": relevance}
    pd.DataFrame(tiles).to_csv(path, index=False)


def one_run(name: str, share: float, work: Path) -> None:
    import psutil

    from stsepr_mesa.cli import commands, progress
    from stsepr_mesa.engine import memory

    scenario, model, people, days, engine = CASES[name]
    words = f"--model {model} --people {round(people * share)} --days {days} --engine {engine}".split()
    settings = f"tiles={work / 'tiles.csv'}", "relevance_column=relevance", "timing_from=nyc"
    words += [scenario] if isinstance(scenario, str) else [f"--set={setting}" for setting in settings]
    marks, expected, estimate = [], {}, memory.estimate

    def recorded(setup: object, size: memory.Size, engine: str) -> dict[str, float]:
        needs = estimate(setup, size, engine)
        expected["estimate"] = (sum(needs.values()) + psutil.Process().memory_info().rss) / 1e9
        expected["disk estimate"] = memory.disk_estimate(size, output=True)["the output"] / 1e9
        return needs

    memory.estimate = recorded
    progress.Console.print = lambda _, text="", **__: marks.append((str(text), time.process_time()))
    commands(["run", *words, "--out", str(work / "out")], standalone_mode=False)
    marks = [(text.split()[0].strip("."), when) for text, when in marks if text]
    ends = [when for _, when in marks[1:]] + [time.process_time()]
    result = {stage: end - began for (stage, began), end in zip(marks, ends, strict=True)}
    result["stays"] = json.loads((work / "out" / "run.json").read_text(encoding="utf-8"))["stays"]
    result["disk"] = sum(path.stat().st_size for path in (work / "out").iterdir()) / 1e9
    print(json.dumps(result | expected | {"cpu": time.process_time()}))


def one_export(what: str, work: Path) -> None:
    from stsepr_mesa.cli import commands

    with tempfile.TemporaryDirectory(dir=work) as folder:
        commands(
            ["export", str(work / "out"), "--what", what, "--out", f"{folder}/out"], standalone_mode=False
        )
    print(json.dumps({"cpu": time.process_time()}))


def main() -> None:
    from stsepr_mesa.core.spill import temporary_folder

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--share", type=float, default=1, help="of each case's people")
    parser.add_argument("--exports", nargs="+", default=[], metavar="NAME")
    given, runs, exports = parser.parse_args(), {}, {}
    print(machine())
    print(
        f"| Case | Stays | Wall s | CPU s | {', '.join(STAGES)} | Peak GB (estimate) | Output GB (estimate) |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in given.cases:
        with tempfile.TemporaryDirectory(dir=temporary_folder()) as work:
            if isinstance(tiles := CASES[name].scenario, int):
                grid(tiles, Path(work, "tiles.csv"))
            run = runs[name] = in_new_process(__file__, "run", name, given.share, work)
            cells = [
                f"`{name}`",
                f"{run['stays'] / 1e6:.1f} M",
                f"{run['wall']:.0f}",
                f"{run['cpu']:.0f}",
                ", ".join(f"{run[stage]:.0f}" for stage in STAGES if stage in run),
                f"{run['gigabytes']:.2f} ({run['estimate']:.2f})",
                f"{run['disk']:.2f} ({run['disk estimate']:.2f})",
            ]
            print("| " + " | ".join(cells) + " |", flush=True)
            exports |= {
                (what, name): in_new_process(__file__, "export", what, work) for what in given.exports
            }
    for name, shorter in LONGER.items():
        if name in runs and shorter in runs:
            long, short, weeks = runs[name], runs[shorter], (CASES[name].days - CASES[shorter].days) / 7
            cpu, memory, disk = ((long[key] - short[key]) / weeks for key in ("cpu", "gigabytes", "disk"))
            print(
                f"`{name}` takes {long['gigabytes'] / short['gigabytes']:.2f} × the memory of `{shorter}`. "
                f"A further week takes {cpu:.0f} CPU s, {memory:.2f} GB of memory, {disk:.2f} GB of output."
            )
    for (what, name), export in sorted(exports.items()):
        print(f"{what} of `{name}`: {export['cpu']:.0f} CPU s, {export['gigabytes']:.2f} GB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--one", "run", name, share, work]:
            one_run(name, float(share), Path(work))
        case ["--one", "export", what, work]:
            one_export(what, Path(work))
        case _:
            main()
