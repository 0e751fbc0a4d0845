"""The waiting-time law of Song et al. (2010): density ∝ Δt^(−1−β)·exp(−Δt/τ) from a shortest wait."""

import numpy as np

from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.core.draws import Key, branch, exponential, uniform
from stsepr_mesa.core.jit import allocating_kernel, jitable
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry


@jitable
def draw_wait(key: Key, beta: float, tau: float, min_wait: float) -> int:
    """Seconds, for a law in hours. Exact: a Pareto proposal is accepted with the cut-off's chance."""
    attempt = 0
    while True:
        hours = min_wait * np.exp(exponential(key, attempt) / beta)
        if uniform(key, attempt + 1) < np.exp((min_wait - hours) / tau):
            return int(hours * HOUR + 0.5)
        attempt += 2


class WaitingTimes(BulkScheduler):
    """One trip after each wait, at any time of day, and never a trip home."""

    elastic = True

    def __init__(self, beta: float, tau: float, min_wait: float, slot: int = 1) -> None:
        self.law = float(beta), float(tau), float(min_wait)
        self.slot = slot  # waits are rounded up to a multiple of these seconds

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        return Diaries(*_generate(self.law, self.slot, keys, clock.start, clock.wall_end))

    def diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        """A wait is elapsed time, whatever the clocks do."""
        return Diaries(*_generate(self.law, self.slot, keys, clock.start, clock.end))


class EveryHour(BulkScheduler):
    """The random baseline diary of Pappalardo & Simini (2018): a new place in every slot."""

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        diary = np.append(
            entry(clock.start, Trip.HOME), entry(np.arange(HOUR, clock.wall_end, HOUR), Trip.AWAY)
        )
        return Diaries(np.full(len(keys), len(diary)), np.tile(diary, len(keys)))


@allocating_kernel
def _generate(
    law: tuple[float, float, float], slot: int, keys: np.ndarray, start: int, end: int
) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.zeros(len(keys), np.int64)
    entries = []
    for person in range(len(keys)):
        time, trip = start, Trip.HOME.value
        while time < end:
            entries.append(entry(time, trip))
            wait = draw_wait(branch(keys[person], lengths[person]), *law)
            time, trip = time - time % slot - (-wait // slot) * slot, Trip.AWAY.value
            lengths[person] += 1
    return lengths, np.array(entries)
