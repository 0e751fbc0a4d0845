"""Peak memory of `stsepr prepare` on a generated dump, against a tenth of it and against loading it whole.

    python benchmarks/prepare_memory.py [--rows 20000000]

The dump has the layout and the proportions of the Foursquare one: 22 months, a venue for every 8
check-ins, a person for every 33, and 1% of the check-ins in the city. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CITY = (-74.3, 40.5, -73.7, 40.9)
CHUNK = 1_000_000


def generate(folder: Path, rows: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    def append(name: str, *columns: object) -> None:
        table = pa.table(list(columns), names=[str(place) for place in range(len(columns))])
        with (folder / name).open("ab") as file:
            csv.write_csv(
                table, file, csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
            )

    def venue_ids(numbers: np.ndarray) -> pa.Array:
        return pc.utf8_lpad(pc.cast(pa.array(numbers), pa.string()), 24, "f")

    rng = np.random.default_rng(1)
    venues, people = rows // 8, rows // 33
    in_city = np.arange(venues) < venues // 100
    lng = np.where(in_city, rng.uniform(CITY[0], CITY[2], venues), rng.uniform(-60, 140, venues))
    lat = np.where(in_city, rng.uniform(CITY[1], CITY[3], venues), rng.uniform(-50, 60, venues))
    category, country = pa.repeat("Theater", venues), pa.repeat("US", venues)
    append("venues.txt", venue_ids(np.arange(venues)), lat.round(6), lng.round(6), category, country)
    append("friends.txt", *rng.integers(people // 25, size=(2, people // 8)))
    for done in range(0, rows, CHUNK):
        size = min(CHUNK, rows - done)
        venue = rng.integers(venues, size=size)
        person = rng.integers(np.where(in_city[venue], people // 33, people))
        seconds = 1_333_476_000 + (np.arange(done, done + size) * (22 * 30 * 86_400 / rows)).astype(np.int64)
        times = pc.strftime(pa.array(seconds, pa.timestamp("s")), "%a %b %d %H:%M:%S +0000 %Y")
        append("checkins.txt", person, venue_ids(venue), times, np.full(size, -240))


def measure(code: str, *arguments: object) -> tuple[float, float]:
    """Peak resident megabytes and seconds of a Python process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The measured process failed.")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3 / 1.024), time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=20_000_000)
    rows = parser.parse_args().rows
    prepare = "import typer; from stsepr_mesa.cli.prepare import prepare; typer.run(prepare)"
    load = "import sys, pandas; pandas.read_csv(sys.argv[1], sep='\\t', header=None, engine='pyarrow')"
    results = []
    for size in (rows // 10, rows):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # A child's peak starts from its parent's, so this process stays small.
            writer = multiprocessing.get_context("spawn").Process(target=generate, args=(folder, size))
            writer.start()
            writer.join()
            files = [folder / f"{kind}.txt" for kind in ("checkins", "venues", "friends")]
            options = [
                "--bbox",
                *CITY,
                "--start",
                "2012-04-10",
                "--end",
                "2012-07-10",
                "--out",
                folder / "out",
            ]
            megabytes = files[0].stat().st_size / 1e6
            results.append((size, megabytes, *measure(prepare, *files, *options), measure(load, files[0])[0]))
    print(f"{'check-ins':>12} {'file MB':>8} {'peak MB':>8} {'seconds':>8} {'pandas.read_csv peak MB':>24}")
    for size, megabytes, peak, seconds, loaded in results:
        print(f"{size:12,} {megabytes:8.0f} {peak:8.0f} {seconds:8.1f} {loaded:24.0f}")
    print(f"Ten times the rows take {results[1][2] / results[0][2]:.2f} times the memory.")


if __name__ == "__main__":
    main()
