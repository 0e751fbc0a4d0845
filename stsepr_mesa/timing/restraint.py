"""Curfews and reduced activity, as edits to the diaries of any scheduler."""

import numpy as np

from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.draws import branch, uniform
from stsepr_mesa.core.jit import allocating_kernel
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry, times_and_trips

_FOR_SHARE, _FOR_TRIPS = -2, -3  # children of a diary's key that no scheduler uses


class Restrained(BulkScheduler):
    """`curfews` are separate rows of (from, until), in order; `reductions` add (share, activity)."""

    def __init__(self, scheduler: BulkScheduler, curfews: np.ndarray, reductions: np.ndarray) -> None:
        self.scheduler, self.curfews, self.reductions = scheduler, curfews, reductions
        self.elastic, self.thread_safe = scheduler.elastic, scheduler.thread_safe

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        return self.scheduler.wall_diaries(clock, keys)

    def diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        lengths, entries = self.scheduler.diaries(clock, keys)
        return Diaries(*_restrain(lengths, entries, keys, self.curfews, self.reductions))


@allocating_kernel
def _restrain(
    lengths: np.ndarray, entries: np.ndarray, keys: np.ndarray, curfews: np.ndarray, reductions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    kept: list[int] = []
    counts, first = np.empty_like(lengths), 0
    for person, key in enumerate(keys):
        opening, stop = len(kept), first + lengths[person]
        kept.append(entries[first])
        # `astray`: the person is not where the diary has them, so its repeats and trips home may be void.
        away, astray, begun = False, False, 0
        for index in range(first + 1, stop + 1):
            time, trip = times_and_trips(entries[index] if index < stop else 2**62)
            while begun < len(curfews) and curfews[begun, 0] <= time:
                if away:
                    kept.append(entry(curfews[begun, 0], Trip.HOME.value))
                    away, astray = False, True
                begun += 1
            if index == stop:
                break
            if trip == Trip.STAY.value:
                keep = not astray
            elif trip == Trip.HOME.value:
                keep, away, astray = away or not astray, False, False
            else:
                keep = not (begun and time < curfews[begun - 1, 1])
                for number, (begins, ends, share, activity) in enumerate(reductions):
                    if begins <= time < ends and uniform(key, _FOR_SHARE) < share:
                        keep &= uniform(branch(branch(key, _FOR_TRIPS), time), number) < activity
                away, astray = away or keep, not keep
            if keep:
                kept.append(entries[index])
        counts[person], first = len(kept) - opening, stop
    return counts, np.array(kept)
