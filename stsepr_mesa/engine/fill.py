"""Copying between the run's rows and plain columns, in one pass and with no temporary arrays."""

import numpy as np

from stsepr_mesa.core.jit import kernel
from stsepr_mesa.rules.limits import travel_seconds
from stsepr_mesa.rules.state import NONE, World
from stsepr_mesa.timing.scheduler import Trip, times_and_trips


@kernel
def fill_moves(lengths: np.ndarray, entries: np.ndarray, moves: np.ndarray, outings: np.ndarray) -> None:
    """Write diary entries as moves yet to be made, and count each person's that may lead somewhere new."""
    row = 0
    for person, length in enumerate(lengths):
        count = 0
        for _ in range(length):
            move = moves[row]
            move.time, move.trip = times_and_trips(entries[row])
            move.tile = move.action = move.corrected_from = NONE
            count += (move.trip == Trip.AWAY.value) | (move.trip == Trip.WORK.value)
            row += 1
        outings[person] = count


@kernel
def fill_columns(
    world: World,
    people: np.ndarray,
    centres: tuple[np.ndarray, np.ndarray],
    origin: int,
    now: int,
    columns: tuple[np.ndarray, ...],
) -> None:
    """The moves made so far, with times in microseconds. A stay that is still going on is cut at `now`."""
    arrival, leaving, lat, lng, tile, action = columns
    moves, row = world.moves, 0
    for person in people:
        previous = person.home
        for index in range(person.first, person.cursor):
            move = moves[index]
            arrived = move.time + travel_seconds(world, previous, move.tile)
            arrival[row], previous = origin + arrived * 1_000_000, move.tile
            leaving[row] = (
                origin
                + (moves[index + 1].time if index + 1 < person.cursor else max(now, arrived)) * 1_000_000
            )
            lat[row], lng[row] = centres[0][move.tile], centres[1][move.tile]
            tile[row], action[row] = move.tile, move.action
            row += 1
