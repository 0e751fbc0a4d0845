"""TimeGeo's scheduler (Jiang et al. 2016): a Markov chain in 10-minute slots, on a weekly rhythm."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.clock import DAY, Clock
from stsepr_mesa.core.draws import Key, branch, exponential, uniform, uniforms, weighted_choice
from stsepr_mesa.core.jit import allocating_kernel, jitable
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry

SLOT = 600
DAY_SLOTS = DAY // SLOT
WEEK_SLOTS = 7 * DAY_SLOTS
_EVENING = 17 * 6
_FOR_TYPE, _FOR_HOURS, _FOR_TRIPS = range(3)

# One person. Work begins in the slot `work_start` of each weekday; `work_length` is 0 for non-commuters.
TRAITS = np.dtype(
    [("n_w", "f8"), ("beta1", "f8"), ("beta2", "f8"), ("work_start", "i8"), ("work_length", "i8")]
)


class WeeklyHabits(NamedTuple):
    """What TimeGeo learns from records, as histograms over people."""

    rhythm: np.ndarray  # P(t) from Monday's midnight: row 0 for non-commuters, row 1 for commuters
    types: np.ndarray  # rows of (commuter, n_w, beta1, beta2, people)
    work_hours: np.ndarray  # rows of (start slot, length in slots, people)
    commutes: np.ndarray  # rows of (km, people)


class TimeGeo(BulkScheduler):
    """A rate that is given replaces the fitted one for everyone."""

    def __init__(
        self,
        habits: WeeklyHabits,
        n_w: float | None = None,
        beta1: float | None = None,
        beta2: float | None = None,
    ) -> None:
        self.habits = habits
        self.given = {"n_w": n_w, "beta1": beta1, "beta2": beta2}

    def traits(self, keys: np.ndarray) -> np.ndarray:
        types, hours = self.habits.types, self.habits.work_hours
        commuter, *rates, _ = types[weighted_choice(types[:, -1], uniforms(keys, _FOR_TYPE))].T
        traits = np.zeros(len(keys), TRAITS)
        for (name, given), fitted in zip(self.given.items(), rates, strict=True):
            traits[name] = fitted if given is None else given
        if commuter.any():
            start, length, _ = hours[weighted_choice(hours[:, -1], uniforms(keys, _FOR_HOURS))].T
            traits["work_start"], traits["work_length"] = start, length * commuter
        return traits

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.flatnonzero(self.traits(keys)["work_length"]), self.habits.commutes

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        period = clock.week_offset // SLOT, clock.start, clock.wall_end
        return Diaries(*generate(self.habits.rhythm, self.traits(keys), keys, *period, 2**62))


@jitable
def _next_shift(traits: np.void, slot: int) -> int:
    """The start of the first working day that is not over by `slot`, counted from a Monday."""
    day = slot // DAY_SLOTS - 1
    while day % 7 >= 5 or day * DAY_SLOTS + traits["work_start"] + traits["work_length"] <= slot:
        day += 1
    return day * DAY_SLOTS + traits["work_start"]


@jitable
def _next_move(rhythm: np.ndarray, peak: float, rate: float, slot: int, stop: int, key: Key) -> int:
    """The first slot after `slot` that comes up with chance rate·P(t); `stop` if none does before it.

    Slots are proposed at the peak's chance and then thinned, so quiet people cost few draws.
    """
    most, draw = min(rate * peak, 1.0), 0
    while most > 0:
        slot += 1 + int(min(exponential(key, draw) / -np.log1p(-most), stop))
        if slot >= stop or uniform(key, draw + 1) * most < rate * rhythm[slot % WEEK_SLOTS]:
            return min(slot, stop)
        draw += 2
    return stop


@allocating_kernel
def generate(
    rhythms: np.ndarray, people: np.ndarray, keys: np.ndarray, offset: int, start: int, end: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Diaries of at most `most` entries, for an origin that is `offset` slots into the week."""
    lengths = np.ones(len(keys), np.int64)
    entries = []
    stop = offset - (-end // SLOT)
    peaks = rhythms[0].max(), rhythms[1].max()
    for person in range(len(keys)):
        traits = people[person]
        commuter = int(traits["work_length"] > 0)
        rhythm, peak = rhythms[commuter], peaks[commuter]
        slot, trip = offset + start // SLOT, Trip.HOME.value
        entries.append(entry(start, trip))
        while lengths[person] < most:
            key = branch(branch(keys[person], _FOR_TRIPS), slot - offset)
            if trip == Trip.WORK.value:
                slot, to_work = _next_shift(traits, slot) + traits["work_length"], False
            else:
                shift = max(_next_shift(traits, slot + 1), slot + 1) if commuter else stop
                rate = traits["n_w"] * (1.0 if trip == Trip.HOME.value else traits["beta1"])
                slot = _next_move(rhythm, peak, rate, slot, min(shift, stop), key)
                to_work = slot == shift
            if slot >= stop:
                break
            if to_work:
                trip = Trip.WORK.value
            elif trip == Trip.HOME.value:
                trip = Trip.AWAY.value
            else:
                share = rhythm[slot % WEEK_SLOTS]
                onward = traits["beta2"] * traits["n_w"] * share
                if slot % DAY_SLOTS >= _EVENING:
                    onward = min(onward, share / peak)
                trip = Trip.AWAY.value if uniform(key, -2) < onward else Trip.HOME.value
            entries.append(entry((slot - offset) * SLOT, trip))
            lengths[person] += 1
    return lengths, np.array(entries)
