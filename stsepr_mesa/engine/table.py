"""The moves of a run as a trajectory table."""

import itertools

import numpy as np
import pandas as pd

from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.rules.state import NONE, Action
from stsepr_mesa.timing.clock import HOUR

COLUMNS = ["uid", "datetime", "leaving_datetime", "lat", "lng", "tile", "action"]
ACTION_NAMES = [action.name.lower() for action in Action if action != Action.POSTPONE]


def trajectory_table(
    simulation: Simulation, ids: pd.Index, people: slice = slice(None), numbered: bool = False
) -> pd.DataFrame:
    """The moves so far of a range of people. `numbered` shows tile numbers in place of tile ids."""
    world, clock, tiles = simulation.world, simulation.clock, simulation.setup.tiles
    rows = world.people[people]
    moves = world.moves[rows["first"][0] : rows["stop"][-1]]
    made = rows["cursor"] - rows["first"]
    if made.sum() < len(moves):
        moves = moves[moves["action"] != NONE]
    time, tile = np.ascontiguousarray(moves["time"]), moves["tile"].astype(np.int64)
    # A stay that is still going on is cut at the present.
    leaving = np.roll(time, -1)
    leaving[np.cumsum(made) - 1] = np.clip(simulation.tick * HOUR, clock.start, clock.end)
    columns = [
        ids[people].array.take(np.repeat(np.arange(len(rows)), made)),
        clock.timestamps(time),
        clock.timestamps(leaving),
        tiles.lat[tile],
        tiles.lng[tile],
        tile if numbered or isinstance(tiles.ids, pd.RangeIndex) else tiles.ids.array.take(tile),
        pd.Categorical.from_codes(moves["action"].copy(), ACTION_NAMES, validate=False),
    ]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), copy=False)


def people_in_parts(simulation: Simulation, moves: int = 1_000_000) -> list[slice]:
    """Ranges of people with about so many moves each."""
    first = simulation.world.people["first"]
    edges = [*np.flatnonzero(np.diff(first // moves, prepend=-1)).tolist(), len(first)]
    return [slice(*ends) for ends in itertools.pairwise(edges)]
