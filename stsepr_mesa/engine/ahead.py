"""Compiling the rules in a second process, while a first run compiles its scheduler and places its people.

The two meet only in numba's cache. So if the second fails, the run compiles the rules itself.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np

from stsepr_mesa.core.jit import awaits_cache, bound
from stsepr_mesa.core.messages import compiling
from stsepr_mesa.engine.setup import scratch
from stsepr_mesa.engine.state import ACTIVITY, PARAMETERS, PERSON, STOP, TIE, declared, world_for
from stsepr_mesa.engine.team import SEAT, work
from stsepr_mesa.engine.tick import Calendar
from stsepr_mesa.movement.gravity import BLOCK
from stsepr_mesa.movement.tree import NODE, TILE


def example(rules: Sequence[str]) -> tuple[Any, ...]:
    """Empty arguments for `work`, of the types that a run with these rules gives it."""
    world = world_for(rules)
    rows = {"rules": PARAMETERS, "people": PERSON, "activities": ACTIVITY, "visits": world.visit, "ties": TIE}
    rows |= {
        "stops": STOP,
        "tiles": TILE,
        "nodes": NODE,
        "order": np.dtype("i4"),
        "cumulative": np.dtype("f8"),
    }
    grids = {"corrections": np.dtype("i8"), "blocks": BLOCK, "road_seconds": np.dtype("f4")}
    arrays = {name: np.zeros(0, kind) for name, kind in rows.items()}
    arrays |= {name: np.zeros((0, 0), kind) for name, kind in grids.items()}
    empty = world(**arrays, **declared("tables"), **scratch(0))
    return empty, Calendar.blank(0, 0), np.zeros(0, SEAT), *[0] * 5


@contextmanager
def compiled_meanwhile(rules: Sequence[str]) -> Iterator[None]:
    """Leaving it waits for the second process. There is none if the cache has the rules, or on one core."""
    if numba.config.NUMBA_NUM_THREADS < 2 or not awaits_cache(work, *example(rules)):
        yield
        return
    command = [sys.executable, "-P", "-m", __name__, *rules]
    same_imports = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=same_imports, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield
            compiling.set()
            process.wait()
        finally:
            compiling.clear()
            process.kill()


if __name__ == "__main__":
    bound(work, *example(sys.argv[1:]))
    os._exit(0)  # the run is waiting, and there is nothing to tidy
