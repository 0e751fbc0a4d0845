"""WHERE's scheduler (Isaacman et al. 2012): a number of records each day, at times typical of a class."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import branch, exponential, search, uniform, uniforms, weighted_choice
from stsepr_mesa.core.jit import allocating_kernel
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry

_FOR_CLASS, _FOR_RATE, _FOR_DAYS = range(3)


class CallHabits(NamedTuple):
    classes: np.ndarray  # people in each class
    call_time: np.ndarray  # for each class, records in each hour of the day
    calls_per_day: np.ndarray  # rows of (mean, standard deviation, people)


class Calls(BulkScheduler):
    def __init__(self, habits: CallHabits) -> None:
        self.habits = habits

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        classes, call_time, rates = self.habits
        hours = np.cumsum(call_time, axis=1, dtype=float)[
            weighted_choice(classes, uniforms(keys, _FOR_CLASS))
        ]
        laws = rates[weighted_choice(rates[:, 2], uniforms(keys, _FOR_RATE))].astype(float)
        return Diaries(
            *_generate(hours, laws, keys, -clock.wall_origin.hour * HOUR, clock.start, clock.wall_end)
        )


@allocating_kernel
def _generate(
    hours: np.ndarray, laws: np.ndarray, keys: np.ndarray, first_midnight: int, start: int, end: int
) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.ones(len(keys), np.int64)
    entries = []
    for person in range(len(keys)):
        entries.append(entry(start, Trip.HOME.value))
        latest = start
        for midnight in range(first_midnight, end, DAY):
            key = branch(branch(keys[person], _FOR_DAYS), (midnight - first_midnight) // DAY)
            normal = np.sqrt(2 * exponential(key, 0)) * np.cos(2 * np.pi * uniform(key, 1))
            count = max(0, int(np.rint(laws[person, 0] + laws[person, 1] * normal)))
            # Exponential gaps give the day's uniform draws already in order.
            total, reached = 0.0, 0.0
            for call in range(count + 1):
                total += exponential(key, 2 + call)
            for call in range(count):
                reached += exponential(key, 2 + call)
                mass = reached / total * hours[person, 23]
                hour = search(hours[person], 0, 24, mass)
                below = hours[person, hour - 1] if hour else 0.0
                time = midnight + int((hour + (mass - below) / (hours[person, hour] - below)) * HOUR)
                if time > start and max(time, latest + 1) < end:
                    latest = max(time, latest + 1)
                    entries.append(entry(latest, Trip.AWAY.value))
                    lengths[person] += 1
    return lengths, np.array(entries)
