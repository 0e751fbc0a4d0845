"""The moves that have been made, kept in columns, a window of time after another."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.core.spill import Column, Spill, Spilled
from stsepr_mesa.engine.setup import Mapper
from stsepr_mesa.engine.state import ACTIVITY

# A duration and an aim have done their work once the next move is made.
KEPT = tuple(name for name in ACTIVITY.names or () if name not in ("duration", "aim"))
_LOADED_AT_MOST = 2_000_000  # moves


class Window(NamedTuple):
    """The k-th person's moves are `lengths[k]` rows from `first[k]`. A column that is all 0 is left out.

    It is about the `people` with these numbers, which are in order, or else about those from 0 on.
    """

    first: Column
    lengths: Column
    columns: Mapping[str, Column]
    people: np.ndarray | None = None

    def runs(self, start: int, stop: int) -> tuple[slice | np.ndarray, np.ndarray, np.ndarray]:
        """For a range of people: which of them it is about, counted from `start`, and their rows."""
        if self.people is None:
            lengths = self.lengths[start:stop]
            return slice(len(lengths)), self.first[start:stop], lengths
        some = slice(*np.searchsorted(self.people, np.array([start, stop], self.people.dtype)))
        return self.people[some] - start, self.first[some], self.lengths[some]

    def spilled(self, spill: Spill) -> Self:
        """The same moves, on disk unless the run is small."""
        columns = {name: spill.put(values) for name, values in self.columns.items()}
        return self._replace(first=spill.put(self.first), lengths=spill.put(self.lengths), columns=columns)


class Log(NamedTuple):
    """Everyone's moves so far."""

    windows: Sequence[Window]
    lengths: np.ndarray  # by person
    until: np.ndarray  # by person: when their last stay is cut

    def column(self, name: str, people: slice = slice(None)) -> np.ndarray:
        """One of `KEPT`, for some people's moves, by person and time."""
        return self._columns([name], people)[name]

    def _columns(self, names: Sequence[str], people: slice) -> dict[str, np.ndarray]:
        (start, stop, _), lengths = people.indices(len(self.lengths)), self.lengths[people]
        columns, free = {name: np.zeros(lengths.sum(), ACTIVITY[name]) for name in names}, firsts(lengths)
        for window in self.windows:
            who, first, count = window.runs(start, stop)
            for name in window.columns.keys() & names if len(first) else ():
                source, low = window.columns[name], 0
                if isinstance(source, Spilled):
                    source, low = source[first[0] : first[-1] + count[-1]], first[0]
                _copy_runs(source, first - low, count, columns[name], free[who])
            free[who] += count
        return columns

    def loaded(self, people: slice) -> Self:
        """A log for these people alone, read from disk in one go if it is small. They keep their numbers."""
        lengths = self.lengths[people]
        on_disk = any(isinstance(window.lengths, Spilled) for window in self.windows)
        if not on_disk or lengths.sum() > _LOADED_AT_MOST:
            return self
        used = [name for name in KEPT if any(name in window.columns for window in self.windows)]
        numbers = np.arange(*people.indices(len(self.lengths)))
        rows = firsts(lengths).astype(np.int32), lengths.astype(np.int32)
        return self._replace(windows=[Window(*rows, self._columns(used, people), numbers)])

    def loaded_parts(self, moves: int) -> Iterator[tuple[slice, Self]]:
        """`parts`, each with a log that holds it. Several share one, as each reading visits every window."""
        parts, together = self.parts(moves), max(_LOADED_AT_MOST * 3 // 4 // moves, 1)
        for first in range(0, len(parts), together):
            some = parts[first : first + together]
            loaded = self.loaded(slice(some[0].start, some[-1].stop))
            yield from ((people, loaded) for people in some)

    def tail(self, kept: np.ndarray) -> Self:
        """No more than so many of each person's latest moves."""
        lengths = np.minimum(kept, self.lengths)
        wanted, windows = lengths.copy(), []
        for window in reversed(self.windows):
            if not wanted.any():
                break
            who, first, count = window.runs(0, len(lengths))
            taken = np.minimum(wanted[who], count).astype(count.dtype)
            windows.append(window._replace(first=first + count - taken, lengths=taken))
            wanted[who] -= taken
        return self._replace(windows=windows[::-1], lengths=lengths)

    def parts(self, moves: int, people: slice = slice(None)) -> list[slice]:
        """Ranges of people with about so many moves each."""
        start, stop, _ = people.indices(len(self.lengths))
        edges = start + np.flatnonzero(np.diff(firsts(self.lengths[people]) // moves, prepend=-1))
        return [slice(*ends) for ends in pairwise([*edges.tolist(), stop])]

    def packed(self, mapper: Mapper = map, without: Sequence[str] = (), spill: Spill | None = None) -> Window:
        """All of it as one window, with no gaps, and `without` the columns that are known to be 0."""

        def pack(name: str) -> Column | None:
            values = self.column(name)
            return None if not values.any() else spill.put(values) if spill else values

        names = [name for name in KEPT if name not in without]
        used = {name: each for name, each in zip(names, mapper(pack, names), strict=True) if each is not None}
        window = Window(firsts(self.lengths).astype(np.int32), self.lengths.astype(np.int32), used)
        return window.spilled(spill) if spill else window

    @classmethod
    def of(cls, windows: Sequence[Window], until: np.ndarray) -> Self:
        """From windows that are in order of time for each person."""
        lengths = np.zeros(len(until), np.int64)
        for window in windows:
            who, _, count = window.runs(0, len(until))
            lengths[who] += count
        return cls(windows, lengths, until)


@kernel
def _copy_runs(
    source: np.ndarray, first: np.ndarray, count: np.ndarray, target: np.ndarray, free: np.ndarray
) -> None:
    for run in range(len(first)):
        read, written = np.uint64(first[run]), np.uint64(free[run])
        for step in range(np.uint64(count[run])):
            target[written + step] = source[read + step]
