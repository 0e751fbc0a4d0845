"""The Markov diary generator MD(t) of Pappalardo & Simini (2018)."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.draws import branch, search, uniform
from stsepr_mesa.jit import allocating_kernel
from stsepr_mesa.timing.clock import HOUR, Clock
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry

REDRAWS = 100  # of a diary with no move; after that the person stays at home


class Transitions(NamedTuple):
    """How often each step of the chain was seen, one row a kind of step."""

    hour: np.ndarray
    at_home: np.ndarray
    stay: np.ndarray  # hours of the away stay that comes next; 0 if the next hour is spent at home
    times: np.ndarray


class Chain(NamedTuple):
    """State `hour + 24 * at_home` owns the rows `first[state]` to `first[state + 1]`."""

    first: np.ndarray
    cumulative: np.ndarray
    stay: np.ndarray
    remain: np.ndarray  # by hour, the chance of another hour at home, which has no row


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
        remain = counts[24:, 0] / counts[24:].sum(axis=1)
        counts[24:, 0] = 0
        state, stay = np.nonzero(counts)
        cumulative = counts.cumsum(axis=1)[state, stay] / counts.sum(axis=1)[state]
        self.chain = Chain(np.searchsorted(state, np.arange(49)), cumulative, stay.copy(), remain)

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        return Diaries(*_generate(self.chain, keys, clock.wall_origin.hour, clock.start, clock.wall_end))


@allocating_kernel
def _generate(
    chain: Chain, keys: np.ndarray, first_hour: int, start: int, end: int
) -> tuple[np.ndarray, np.ndarray]:
    last_slot = (end - 1) // HOUR
    lengths = np.empty(len(keys), np.int64)
    entries: list[int] = []
    for person in range(len(keys)):
        opening = len(entries)
        entries.append(entry(start, Trip.HOME.value))
        for attempt in range(1 + REDRAWS):
            key = branch(keys[person], attempt)
            slot, at_home = 0, True
            while True:
                hour = (first_hour + slot) % 24
                if at_home:
                    # One draw settles the whole stay at home: it lasts while its chance exceeds the draw.
                    draw, chance = uniform(key, 2 * slot), chain.remain[hour]
                    while chance > draw and slot < last_slot:
                        slot += 1
                        hour = hour + 1 if hour < 23 else 0
                        chance *= chain.remain[hour]
                if slot >= last_slot:
                    break
                state = hour + 24 * at_home
                draw = uniform(key, 2 * slot + 1)
                stay = chain.stay[search(chain.cumulative, chain.first[state], chain.first[state + 1], draw)]
                at_home = stay == 0
                entries.append(entry((slot + 1) * HOUR, Trip.HOME.value if at_home else Trip.AWAY.value))
                slot += max(stay, 1)
            if len(entries) > opening + 1:
                break
        lengths[person] = len(entries) - opening
    return lengths, np.array(entries)
