"""Sorting more rows than memory holds: an external merge sort on a key of whole numbers."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np

from stsepr_mesa.core.spill import Column, Spill

Columns = dict[str, np.ndarray]
_ROWS_AT_ONCE = 3_000_000  # of several small parts, since each reading goes to every run


class Sorter:
    """Takes rows some at a time, and gives them back by key. Those of one key stay in the order they came.

    Keys count from 0, and each up to the highest takes 8 bytes of memory. Add at least one part.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._spill, self._counts = Spill(folder), np.zeros(1, np.int64)
        self._runs: list[tuple[Column, Column, Column]] = []  # sorted rows, their keys, where each key begins

    def add(self, key: np.ndarray, columns: Mapping[str, np.ndarray]) -> None:
        """Every part has the same columns of numbers."""
        key = key.astype(np.min_scalar_type(int(key.max(initial=0))))  # sorts quickly, and takes little disk
        order, columns = np.argsort(key, kind="stable"), {"_key": key, **columns}
        rows = np.empty(len(key), [(name, values.dtype) for name, values in columns.items()])
        for name, values in columns.items():
            rows[name] = values.take(order)
        key = rows["_key"].astype(np.int32)
        bounds = np.flatnonzero(np.diff(key, prepend=np.int32(-1), append=np.int32(-2))).astype(np.int32)
        keys = key[bounds[:-1]]
        if (highest := keys.max(initial=0)) >= len(self._counts):
            self._counts = np.pad(self._counts, (0, highest + 1 - len(self._counts)))
        self._counts[keys] += np.diff(bounds)
        self._runs.append((self._spill.put(rows), self._spill.put(keys), self._spill.put(bounds)))

    def parts(self, rows: int) -> Iterator[Columns]:
        """Whole keys, and about so many rows, at a time. There is always a first part."""
        ends = np.cumsum(self._counts)
        cuts = np.unique(np.searchsorted(ends, np.arange(rows, ends[-1], rows), "right"))
        return self.between(np.concatenate([[0], cuts[cuts > np.argmax(ends > 0)], [len(ends)]]))

    def between(self, cuts: np.ndarray) -> Iterator[Columns]:
        """The rows from each of some keys up to the next."""
        before = np.append(0, np.cumsum(self._counts))[np.minimum(cuts, len(self._counts))]
        read = [0]  # the cuts at which a reading begins
        while read[-1] < len(cuts) - 1:
            read.append(max(int(np.searchsorted(before, before[read[-1]] + _ROWS_AT_ONCE)) - 1, read[-1] + 1))
        edges = np.array([bounds[:][np.searchsorted(keys[:], cuts[read])] for _, keys, bounds in self._runs])
        for (low, high), (firsts, stops) in zip(pairwise(read), pairwise(edges.T), strict=True):
            columns = self._merged(firsts.tolist(), stops.tolist())
            for first, stop in pairwise(before[low : high + 1] - before[low]):
                yield {name: values[first:stop] for name, values in columns.items()}
            del columns

    def _merged(self, firsts: list[int], stops: list[int]) -> Columns:
        kind, count, done = self._runs[0][0].dtype, sum(stops) - sum(firsts), 0
        types = {name: kind[name] for name in kind.names or ()}
        types["_key"] = np.min_scalar_type(len(self._counts))  # each run has its own
        columns = {name: np.empty(count, each) for name, each in types.items()}
        for (run, _, _), first, stop in zip(self._runs, firsts, stops, strict=True):
            if first < stop:
                rows = run[first:stop]
                for name, values in columns.items():
                    values[done : done + len(rows)] = rows[name]
                done += len(rows)
        key = columns.pop("_key")
        if (key[1:] < key[:-1]).any():
            order = np.argsort(key, kind="stable")
            for name, values in columns.items():
                columns[name] = values[order]
        return columns
