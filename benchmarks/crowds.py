"""Contacts by tile and occupancy as a town grows more crowded, against the usual self-join in pandas.

    python benchmarks/crowds.py

Each person has 20 stays on 500 tiles of heavy-tailed appeal. Memory is the peak that tracemalloc sees in a
second call. The join is tried only at the smallest size, since it grows with the square of a tile's stays.
"""

import logging
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd

from stsepr_mesa.analysis import contact_time, contacts, flows, occupancy
from stsepr_mesa.analysis.copresence import CROWD, contact_parts
from stsepr_mesa.data.stay_parts import StayParts

STAYS, TILES = 20, 500


def town(people: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    seconds = np.cumsum(1 + rng.exponential(8 * 3600, (people, STAYS + 1)).astype(int), axis=1)
    times = np.datetime64("2024-01-01", "s") + seconds
    appeal = rng.lognormal(size=TILES)
    # A step away from the last tile, so that every row is a stay for the join too.
    tile = (
        rng.choice(TILES // 2, (people, STAYS), p=appeal[::2] / appeal[::2].sum()) * 2 + np.arange(STAYS) % 2
    )
    columns = {"datetime": times[:, :-1], "leaving_datetime": times[:, 1:], "tile": tile}
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    return table.assign(uid=np.repeat(np.arange(people), STAYS), lat=0.0, lng=0.0)


def self_join(table: pd.DataFrame) -> int:
    stays = table[["uid", "tile", "datetime", "leaving_datetime"]]
    pairs = stays.merge(stays, on="tile")
    overlap = (pairs["datetime_x"] < pairs["leaving_datetime_y"]) & (
        pairs["datetime_y"] < pairs["leaving_datetime_x"]
    )
    return len(pairs[overlap & (pairs["uid_x"] < pairs["uid_y"])])


def streamed(table: pd.DataFrame) -> int:
    """As `stsepr export` makes them, without the writing."""
    return sum(map(len, contact_parts(StayParts.read(table), None, CROWD, 0)))


def measure(name: str, work: Callable, table: pd.DataFrame) -> np.ndarray:
    began = time.process_time()
    result = work(table)
    seconds = time.process_time() - began
    tracemalloc.start()
    work(table)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    rows = result if isinstance(result, int) else len(result)
    print(f"{len(table):>10,} stays  {name:<13}{rows:>12,} rows {seconds:7.2f} s {megabytes:7.0f} MB")
    return np.array([seconds, megabytes])


if __name__ == "__main__":
    logging.disable()
    contacts(town(10))  # compiles
    small = town(2_500)
    exact = measure("contacts", lambda table: contacts(table, crowd=len(table)), small)
    print(
        "The join takes {:.0f}× the time and {:.0f}× the memory.".format(
            *measure("self-join", self_join, small) / exact
        )
    )
    for name, work in [("contacts", streamed), *((f.__name__, f) for f in (contact_time, occupancy, flows))]:
        first, second = (measure(name, work, town(people)) for people in (25_000, 100_000))
        print("Four times the people take {:.1f}× the time and {:.1f}× the memory.".format(*second / first))
