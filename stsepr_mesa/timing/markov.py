"""The Markov diary generator MD(t) of Pappalardo & Simini (2018)."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.core.draws import Key, branch, uniform
from stsepr_mesa.core.jit import allocating_kernel, jitable
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry, with_room

REDRAWS = 100  # of a diary with no move; after that the person stays at home
_GUIDES = 256


class Transitions(NamedTuple):
    """How often each step of the chain was seen, one row a kind of step."""

    hour: np.ndarray
    at_home: np.ndarray
    stay: np.ndarray  # hours of the away stay that comes next; 0 if the next hour is spent at home
    times: np.ndarray


class Table(NamedTuple):
    """Rows of cumulative chances, with a guide (Chen & Asau 1974) that makes a draw take constant time."""

    cumulative: np.ndarray
    guide: np.ndarray  # for each of `_GUIDES` equal parts of a row, the first outcome that reaches into it


def _table(weights: np.ndarray) -> Table:
    cumulative = np.cumsum(weights + ~weights.any(axis=1, keepdims=True), axis=1)
    cumulative /= cumulative[:, -1:].copy()
    starts = np.arange(_GUIDES) / _GUIDES
    return Table(
        cumulative, np.array([np.searchsorted(row, starts, "right") for row in cumulative], np.int32)
    )


@jitable
def _draw(table: Table, row: int, draw: float) -> int:
    outcome = table.guide[row, int(draw * _GUIDES)]
    while table.cumulative[row, outcome] <= draw:
        outcome += 1
    return outcome


class MarkovDiary(BulkScheduler):
    """With `wrap`, as published, a stay of m hours is replayed as ((m − 1) mod 24) + 1."""

    def __init__(self, transitions: Transitions, wrap: bool = True) -> None:
        hour, at_home, stay, times = transitions
        state = hour + 24 * at_home
        if wrap:
            stay = np.where(stay > 0, (stay - 1) % 24 + 1, 0)
        # A state that was never seen carries on: at home, or to a new place for an hour.
        unseen = np.setdiff1d(np.arange(48), state)
        counts = np.zeros((48, max(2, stay.max(initial=0) + 1)))
        np.add.at(counts, (state, stay), times)
        counts[unseen, (unseen < 24).astype(int)] = 1
        # From each hour at home, the chance to stay 0, 1, ... 23 more hours and then leave, or a whole day.
        remain = (counts[24:, 0] / counts[24:].sum(axis=1))[np.add.outer(np.arange(24), np.arange(24)) % 24]
        still_there = np.pad(np.cumprod(remain, axis=1), [(0, 0), (1, 0)], constant_values=1)
        counts[24:, 0] = 0
        self.tables = _table(-np.diff(still_there, append=0, axis=1)), _table(counts)

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        return Diaries(*_generate(*self.tables, keys, clock.wall_origin.hour, clock.start, clock.wall_end))


@allocating_kernel
def _generate(
    lingering: Table, stays: Table, keys: np.ndarray, first_hour: int, start: int, end: int
) -> tuple[np.ndarray, np.ndarray]:
    last_slot = (end - 1) // HOUR
    lengths = np.empty(len(keys), np.int64)
    entries, count = np.empty(2 * last_slot + 2, np.int64), 0
    for person in range(len(keys)):
        entries = with_room(entries, count, last_slot + 1)
        entries[count] = entry(start, Trip.HOME.value)
        for attempt in range(1 + REDRAWS):
            moves = _walk(
                lingering, stays, branch(keys[person], attempt), first_hour, last_slot, entries[count + 1 :]
            )
            if moves:
                break
        lengths[person] = 1 + moves
        count += 1 + moves
    return lengths, entries[:count].copy()


@jitable
def _walk(
    lingering: Table, stays: Table, key: Key, first_hour: int, last_slot: int, entries: np.ndarray
) -> int:
    slot, at_home, count = 0, True, 0
    while slot < last_slot:
        if at_home:
            hours = _draw(lingering, (first_hour + slot) % 24, uniform(key, 2 * slot))
            slot += hours
            if hours == 24 or slot >= last_slot:
                continue
        stay = _draw(stays, (first_hour + slot) % 24 + 24 * at_home, uniform(key, 2 * slot + 1))
        at_home = stay == 0
        entries[count] = entry((slot + 1) * HOUR, Trip.HOME.value if at_home else Trip.AWAY.value)
        count, slot = count + 1, slot + max(stay, 1)
    return count
