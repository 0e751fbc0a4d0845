"""People's latest stays and trips, read from the end of a run's log, so that a frame's cost never grows."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import Moves
from stsepr_mesa.metrics.days.measures import ACTIVITIES

_FIRST_GUESS = 6  # moves a person
_ALWAYS = 2**40  # seconds


class Lives(NamedTuple):
    """Stays by person and time, each with the trip to it. Each person's first had begun by the time asked."""

    person: np.ndarray
    departure: np.ndarray  # in the clock's seconds
    arrival: np.ndarray
    leaving: np.ndarray
    tile: np.ndarray
    purpose: np.ndarray  # positions in `ACTIVITIES`
    mode: np.ndarray  # as a whole day's moves have it

    @property
    def is_first(self) -> np.ndarray:
        """Whether each stay is its person's first here, and so has no origin."""
        return np.diff(self.person, prepend=-1) != 0

    def hourly(self, ticks: range) -> np.ndarray:
        """How many people are at each of `ACTIVITIES` as each tick ends: a row a tick."""
        hours, kinds = len(ticks), len(ACTIVITIES)

        def marks(seconds: np.ndarray) -> np.ndarray:
            row = np.clip(seconds // HOUR - ticks.start, 0, hours)
            return np.bincount(row * kinds + self.purpose, minlength=(hours + 1) * kinds)

        counts = (marks(self.arrival) - marks(self.leaving)).reshape(-1, kinds).cumsum(axis=0)[:-1]
        counts[:, ACTIVITIES.index("travel")] = self.is_first.sum() - counts.sum(axis=1)
        return counts


def lives_since(run: Simulation, since: int, people: slice = slice(None)) -> Lives:
    """Everyone's from a time until now, or those of a range of people."""
    log, kept = run.log, np.full(len(run.log.lengths), _FIRST_GUESS)
    numbers = np.arange(len(kept))[people]
    while True:
        tail = log.tail(kept)
        moves, lengths = Moves(tail, people, run.setup), tail.lengths[people]
        reaches = np.logical_or.reduceat(moves.opens & (moves.arrival < since), firsts(lengths))
        if not len(short := numbers[~reaches & (lengths < log.lengths[people])]):
            break
        kept[short] *= 4
    person = np.repeat(numbers, lengths)
    rows = np.flatnonzero(moves.opens)
    is_first = np.diff(person[rows], prepend=-1) != 0
    rows = rows[is_first | (moves.departure[rows] < run.now)]  # a place may be chosen before it is time to go
    person, departure = person[rows], moves.departure[rows].astype(np.int64)
    arrival = np.where(np.diff(person, prepend=-1) != 0, -_ALWAYS, moves.arrival[rows].astype(np.int64))
    leaving = np.where(np.diff(person, append=-1) != 0, _ALWAYS, np.roll(departure, -1))
    columns = moves["tile"], moves.purposes(), moves["mode"]
    return Lives(person, departure, arrival, np.maximum(leaving, arrival), *(each[rows] for each in columns))
