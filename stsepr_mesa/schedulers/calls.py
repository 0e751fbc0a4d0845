"""WHERE's scheduler (Isaacman et al. 2012): a number of records each day, at times typical of a class."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.checks import require
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import branch, exponential, search, uniform, uniforms, weighted_choice
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.anchors import remembered
from stsepr_mesa.evidence.groups import opens_group, rounded
from stsepr_mesa.evidence.sums import Counts, Fitter, Kinds, Scope, Sums, Tally
from stsepr_mesa.schedulers.base import ENDED, OTHER, BulkScheduler, Page, Schedule, follow, followed, opening

_FOR_CLASS, _FOR_RATE, _FOR_DAYS = range(3)
_ROUNDS = 10  # of Lloyd's algorithm


class CallPatterns(NamedTuple):
    """When people leave records, and how many."""

    classes: np.ndarray  # people in each class
    call_time: np.ndarray  # for each class, records in each hour of the day
    calls_per_day: np.ndarray  # rows of (mean, standard deviation, people)

    def check(self, tiles: int) -> None:
        """Refuse tables that do not fit each other."""
        require(self, "classes", (self.classes.size,))
        require(self, "call_time", (self.classes.size, 24))
        require(self, "calls_per_day", (len(self.calls_per_day), 3))


@remembered
def _by_hour(records: Stays) -> np.ndarray:
    return np.bincount(records.person * 24 + records.hour, minlength=24 * len(records.people)).reshape(-1, 24)


def _rates(records: Stays, scope: Scope) -> list[Tally]:
    """People by the mean and deviation of their records a day, and by the mean minute of their records."""
    opens = np.flatnonzero(opens_group(records.person, records.seconds // DAY))
    calls, person = np.diff(opens, append=len(records)), np.arange(len(records.people))
    mean = records.counts / scope.days
    deviation = np.sqrt(np.maximum(np.bincount(records.person[opens], calls**2) / scope.days - mean**2, 0))
    minute = -(-60 * _by_hour(records) @ np.arange(24) // records.counts)
    return [Kinds(person, (rounded(mean, 4), rounded(deviation, 4))), Counts(person, (minute,), (1440,), 1)]


def _classes(records: Stays, scope: Scope, weights: np.ndarray, edge: float) -> list[Tally]:
    """By class and hour, people's shares of their records, and the records. A plane parts the classes."""
    by_hour = _by_hour(records)
    shares, person = by_hour / records.counts[:, None], np.arange(len(by_hour))[:, None]
    cell = 1 * (shares @ weights > edge)[:, None], np.arange(24)
    return [
        Counts(person, cell, (2, 24), 1, shares),
        Counts(person, cell, (2, 24), scope.most_records, by_hour),
    ]


def _estimate(sums: Sums) -> CallPatterns:
    """Two classes by Lloyd's algorithm, from a split into early and late people, so that it needs no seed."""
    rates, minutes = sums(_rates)
    median = np.searchsorted(np.cumsum(minutes), minutes.sum() / 2)
    weights, edge = np.arange(24.0), (median + 0.5) / 60
    for _ in range(_ROUNDS):
        shares, calls = sums(_classes, weights, edge)
        people = shares.sum(axis=1)
        if not people.all():
            break
        early, late = shares / people[:, None]
        if np.array_equal(weights, late - early):
            break
        weights, edge = late - early, (late @ late - early @ early) / 2
    return CallPatterns(
        np.rint(people[people > 0]).astype(int), np.rint(calls[people > 0]).astype(int), rates
    )


class Calls(BulkScheduler):
    """Each person has a class, and a normal law of records a day."""

    name = "calls"
    fitter = Fitter("calls", CallPatterns, _estimate)

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        classes, _, rates = self.fit
        mean, deviation, _ = rates[weighted_choice(rates[:, 2], uniforms(keys, _FOR_RATE))].astype(float).T
        kind = weighted_choice(classes, uniforms(keys, _FOR_CLASS))
        today = {"day": -1, "calls": 0, "made": 0, "total": 0.0, "reached": 0.0}
        return opening(keys, clock, kind=kind, usual=mean, deviation=deviation, **today)

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        hours = np.cumsum(self.fit.call_time, axis=1, dtype=float)
        return followed(
            _write, (hours, -clock.wall_origin.hour * HOUR, clock.start, clock.wall_end), state, until
        )


@jitable
def _call(tables: tuple[np.ndarray, int, int, int], row: Row) -> None:
    classes, first_midnight, start, end = tables
    hours, time = classes[row.kind], start
    while time <= start:
        row.day += row.made == row.calls
        key, midnight = branch(branch(row.key, _FOR_DAYS), row.day), first_midnight + row.day * DAY
        if midnight >= end:
            row.time = ENDED
            return
        if row.made == row.calls:
            normal = np.sqrt(2 * exponential(key, 0)) * np.cos(2 * np.pi * uniform(key, 1))
            row.calls, row.made = max(0, int(np.rint(row.usual + row.deviation * normal))), 0
            # Exponential gaps give the day's uniform draws already in order.
            row.total = row.reached = 0.0
            for call in range(row.calls + 1):
                row.total += exponential(key, 2 + call)
        if row.made < row.calls:
            row.reached += exponential(key, 2 + row.made)
            row.made += 1
            mass = row.reached / row.total * hours[23]
            hour = search(hours, 0, 24, mass)
            below = hours[hour - 1] if hour else 0.0
            time = midnight + int((hour + (mass - below) / (hours[hour] - below)) * HOUR)
    row.time, row.purpose = max(time, row.time + 1), OTHER


@kernel
def _write(tables: tuple, state: np.ndarray, until: int, page: Page) -> None:
    follow(_call, tables, state, until, page)
