"""The moves that have been made, kept in columns, a window of time after another."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.engine.setup import Mapper
from stsepr_mesa.engine.state import ACTIVITY

# A duration and an aim have done their work once the next move is made.
KEPT = tuple(name for name in ACTIVITY.names or () if name not in ("duration", "aim"))

People = slice | np.ndarray


class Window(NamedTuple):
    """Person p's moves are `lengths[p]` rows from `first[p]`. A column that is all 0 is left out."""

    first: np.ndarray
    lengths: np.ndarray
    columns: dict[str, np.ndarray]


class Log(NamedTuple):
    """Everyone's moves so far."""

    windows: Sequence[Window]
    lengths: np.ndarray  # by person
    until: np.ndarray  # by person: when their last stay is cut

    def column(self, name: str, people: People = slice(None)) -> np.ndarray:
        """One of `KEPT`, for some people's moves, by person and time."""
        lengths = self.lengths[people]
        values, free = np.zeros(lengths.sum(), ACTIVITY[name]), firsts(lengths)
        for window in self.windows:
            count = window.lengths[people]
            if name in window.columns:
                _copy_runs(window.columns[name], window.first[people], count, values, free)
            free += count
        return values

    def parts(self, moves: int, people: slice = slice(None)) -> list[slice]:
        """Ranges of people with about so many moves each."""
        start, stop, _ = people.indices(len(self.lengths))
        edges = start + np.flatnonzero(np.diff(firsts(self.lengths[people]) // moves, prepend=-1))
        return [slice(*ends) for ends in pairwise([*edges.tolist(), stop])]

    def packed(self, mapper: Mapper = map, without: Sequence[str] = ()) -> Window:
        """All of it as one window, with no gaps, and `without` the columns that are known to be 0."""
        names = [name for name in KEPT if name not in without]
        columns = dict(zip(names, mapper(self.column, names), strict=True))
        used = {name: values for name, values in columns.items() if values.any()}
        return Window(firsts(self.lengths).astype(np.int32), self.lengths.astype(np.int32), used)

    @classmethod
    def of(cls, windows: Sequence[Window], until: np.ndarray) -> Self:
        """From windows in order of time."""
        return cls(
            windows, sum((window.lengths for window in windows), np.zeros(len(until), np.int64)), until
        )


@kernel
def _copy_runs(
    source: np.ndarray, first: np.ndarray, count: np.ndarray, target: np.ndarray, free: np.ndarray
) -> None:
    for run in range(len(first)):
        read, written = np.uint64(first[run]), np.uint64(free[run])
        for step in range(np.uint64(count[run])):
            target[written + step] = source[read + step]
