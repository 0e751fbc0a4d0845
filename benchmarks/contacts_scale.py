"""A week of New York's census population, and its contacts, as a user would make them.

    python benchmarks/contacts_scale.py [PEOPLE]

The default is a million people. Each command has a process of its own, after a small run that compiles.
The total is that of the run and its contacts; the daily network and the mixing by age are further exports.
"""

import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from harness import machine, measure

EXPORTS = ("contacts", "daily_network", "age_mixing")


def stsepr(*arguments: object) -> dict:
    return measure([sys.executable, "-m", "stsepr_mesa", *map(str, arguments)])


def week(people: int, folder: Path, exports: tuple[str, ...]) -> dict[str, dict]:
    """Each command's seconds and gigabytes, and the file that it wrote."""
    run = stsepr("run", "nyc-census", "--people", people, "--days", 7, "--no-report", "--out", folder)
    steps = {"run": run | {"file": folder / "stays.parquet"}}
    for name in exports:
        file = folder / f"{name}.parquet"
        steps[name] = stsepr("export", folder, "--what", name, "--out", file) | {"file": file}
    return steps


if __name__ == "__main__":
    people = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        week(500, Path(scratch, "warm"), EXPORTS[:1])
        steps = week(people, Path(scratch, "week"), EXPORTS)
        print(f"{people:,} people for 7 days. {machine()}")
        for name, step in steps.items():
            rows, megabytes = pq.read_metadata(step["file"]).num_rows, step["file"].stat().st_size / 1e6
            cost = f"{step['wall']:6.0f} s {step['gigabytes']:5.1f} GB"
            print(f"{name:<14}{cost} {rows:>13,} rows {megabytes:7,.0f} MB on disk")
    both = steps["run"], steps["contacts"]
    seconds, gigabytes = sum(step["wall"] for step in both), max(step["gigabytes"] for step in both)
    print(f"The run with its contacts: {seconds:.0f} s, and {gigabytes:.1f} GB at the peak.")
