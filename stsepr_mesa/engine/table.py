"""The moves of a run as a trajectory table."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stsepr_mesa.engine.fill import fill_columns
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.rules.state import Action

COLUMNS = ["uid", "datetime", "leaving_datetime", "lat", "lng", "tile", "action"]
ACTION_NAMES = [action.name.lower() for action in Action if action != Action.POSTPONE]
_PEOPLE_AT_ONCE = 2048


def trajectory_table(
    simulation: Simulation, ids: pd.Index, people: slice = slice(None), numbered: bool = False
) -> pd.DataFrame:
    """The moves so far of a range of people. `numbered` shows tile numbers in place of tile ids."""
    world, clock, tiles = simulation.world, simulation.clock, simulation.setup.tiles
    rows = world.people[people]
    ends = np.cumsum(rows["cursor"] - rows["first"])
    columns = tuple(np.empty(ends[-1], kind) for kind in ("i8", "i8", "f8", "f8", "i8", "i1"))
    centres = np.array(tiles.lat), np.array(tiles.lng)

    def fill(first: int) -> None:
        part = rows[first : first + _PEOPLE_AT_ONCE]
        own = tuple(column[ends[first - 1] if first else 0 :] for column in columns)
        fill_columns(world, part, centres, clock.origin_micros, simulation.now, own)

    # Arrow repeats the ids while the other threads fill the numbers.
    runs = pa.RunEndEncodedArray.from_arrays(ends, pa.array(ids[people].to_numpy(object), pa.large_string()))
    uid = simulation.pool.submit(pc.run_end_decode, runs)
    list(simulation.pool.map(fill, range(0, len(rows), _PEOPLE_AT_ONCE)))
    arrival, leaving, lat, lng, tile, action = columns
    table = [
        pd.array(uid.result(), dtype="str"),
        clock.from_micros(arrival),
        clock.from_micros(leaving),
        lat,
        lng,
        tile if numbered or isinstance(tiles.ids, pd.RangeIndex) else tiles.ids.array.take(tile),
        pd.Categorical.from_codes(action, ACTION_NAMES, validate=False),
    ]
    return pd.DataFrame(dict(zip(COLUMNS, table, strict=True)), copy=False)


def people_in_parts(simulation: Simulation, moves: int = 1_000_000) -> list[slice]:
    """Ranges of people with about so many moves each."""
    first = simulation.world.people["first"]
    edges = [*np.flatnonzero(np.diff(first // moves, prepend=-1)).tolist(), len(first)]
    return [slice(*ends) for ends in itertools.pairwise(edges)]
