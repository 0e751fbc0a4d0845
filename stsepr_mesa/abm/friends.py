"""The measures that compare friends, who may be in any two parts of a run's table.

Similarity needs only each person's location vector. A `Social` measure needs everyone's records, but only
those of about the same time, so these are sorted into slices of time on disk.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.core.jit import allocating_kernel
from stsepr_mesa.core.sorter import Columns, Sorter
from stsepr_mesa.core.spill import Column, Spill
from stsepr_mesa.data.stays import MICROS, Stays, count_rows
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.metrics.kinds import Sample, Social, Trails, minutes
from stsepr_mesa.metrics.loops import in_turn
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.similarity import random_pairs
from stsepr_mesa.metrics.summary import RANDOM_PAIRS_KEY
from stsepr_mesa.people.graph import pair_keys

_RECORDS_IN_A_SLICE = 2_000_000
_AT_ONCE = 250_000  # values of a measure


class Friends:
    """Takes the records of all of a run's people in turn. By its end there are about so many `records`."""

    def __init__(self, run: Simulation, records: float) -> None:
        ids, tiles, folder = run.ids, len(run.setup.tiles), run.spill.folder
        self._ids, self._edges, self._tiles = ids, run.friendships.edges, tiles
        self._social = {key: measure for key, measure in MEASURES.items() if isinstance(measure, Social)}
        self._reach = max(measure.reach_minutes for measure in self._social.values())
        # Each slice goes through all the friendships, so none is much smaller than the population.
        wanted = records * run.now / run.clock.end / max(_RECORDS_IN_A_SLICE, len(ids))
        self._first, period = run.clock.origin_micros // (60 * MICROS), run.now // 60  # minutes
        self._length = max(int(period / max(wanted, 1)) + 1, 2 * self._reach, 1)
        self._slices = period // self._length + 1
        self._by_time, self._spill = Sorter(folder), Spill(folder)
        self._records, self._known = np.zeros((2, len(ids)), np.int32)  # by person
        self._places: list[Column] = []
        self._visits: list[Column] = []
        self._added, self._tile_type = 0, np.min_scalar_type(tiles)

    def add(self, records: Stays) -> None:
        """The records of the next people. Those who have none are among `records.people` too."""
        people, person, minute = len(records.people), records.person, minutes(records.start)
        some, tile = slice(self._added, self._added + people), records.tile.astype(self._tile_type)
        (owner, place), visits = count_rows(person, tile)
        self._records[some], self._known[some] = records.counts, np.bincount(owner, minlength=people)
        self._places.append(self._spill.put(place.astype(tile.dtype)))
        self._visits.append(self._spill.put(visits.astype(np.int32)))
        # A record near the end of a slice is in the next one too.
        early, late = self._slice_of(minute - self._reach), self._slice_of(minute + self._reach)
        rows = np.repeat(np.arange(len(minute)), 1 + late - early)
        key = early.take(rows)
        key[1:] += rows[1:] == rows[:-1]
        number = (person + some.start).astype(np.int32)
        self._by_time.add(
            key, {"person": number.take(rows), "tile": tile.take(rows), "minute": minute.take(rows)}
        )
        self._added = some.stop

    def _slice_of(self, minute: np.ndarray) -> np.ndarray:
        return ((minute - self._first) // self._length).clip(0, self._slices - 1)

    def samples(self) -> Iterator[Sample]:
        """Once everyone has been added."""
        return chain(self._similarities(), self._company())

    def _company(self) -> Iterator[Sample]:
        weights = np.maximum(self._records, 1) ** -0.5  # as `tempered` has them

        def of_slice(numbered: tuple[int, Columns]) -> list[Sample]:
            number, part = numbered
            person = part["person"]
            bounds = np.append(0, np.cumsum(np.bincount(person, minlength=len(weights))))
            trails, own = (
                Trails(bounds, part["tile"], part["minute"]),
                self._slice_of(part["minute"]) == number,
            )
            weight = weights.take(person[own])
            return [
                Sample(key, measure.of_records(trails, self._edges)[own], (), weight)
                for key, measure in self._social.items()
            ]

        slices = self._by_time.between(np.arange(self._slices + 1))
        return chain.from_iterable(in_turn(of_slice, enumerate(slices)))

    def _similarities(self) -> Iterator[Sample]:
        """From the moves: the rules' own location vectors count the placement, and may forget or inherit."""
        vectors = firsts(self._known), self._known, _joined(self._places), _joined(self._visits)
        moved = self._records > 0

        def sample(key: str, pairs: np.ndarray) -> Sample:
            return Sample(key, _cosines(*vectors, self._tiles, np.ascontiguousarray(pairs, np.int64)), ())

        # A table's people are those with records, numbered in the order of their ids.
        numbered = np.flatnonzero(moved)[self._ids[moved].argsort()]
        strangers = numbered[np.column_stack(np.divmod(random_pairs(len(numbered)), len(numbered)))]
        parts = [self._edges[first : first + _AT_ONCE] for first in range(0, len(self._edges), _AT_ONCE)]
        yield from in_turn(lambda some: sample("mobility_similarity", some[moved[some].all(axis=1)]), parts)
        for friends in parts:
            drawn, known = (pd.Index(pair_keys(*pairs.T)) for pairs in (strangers, friends))
            strangers = strangers[~drawn.isin(known[known.isin(drawn)])]
        yield sample(RANDOM_PAIRS_KEY, strangers)


def _joined(parts: list[Column]) -> np.ndarray:
    whole, done = np.empty(sum(map(len, parts)), parts[0].dtype), 0
    for part in parts:
        whole[done : done + len(part)], done = part[:], done + len(part)
    return whole


@allocating_kernel
def _cosines(
    first: np.ndarray, known: np.ndarray, place: np.ndarray, visits: np.ndarray, tiles: int, pairs: np.ndarray
) -> np.ndarray:
    """Person p's location vector is `known[p]` rows of `place` and `visits`, from `first[p]`."""
    mine, result = np.zeros(tiles, np.int64), np.empty(len(pairs))
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        product = own_squares = squares = 0
        for row in range(first[a], first[a] + known[a]):
            mine[place[row]] = visits[row]
            own_squares += np.int64(visits[row]) * visits[row]
        for row in range(first[b], first[b] + known[b]):
            product += mine[place[row]] * visits[row]
            squares += np.int64(visits[row]) * visits[row]
        result[pair] = product / np.sqrt(float(own_squares) * squares)
        for row in range(first[a], first[a] + known[a]):
            mine[place[row]] = 0
    return result
