"""The Markov diary generator MD(t) of Pappalardo & Simini (2018)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.checks import require
from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import branch, uniform
from stsepr_mesa.core.jit import allocating_kernel, jitable, kernel
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.sums import Fitter, Scope, Summed, Sums
from stsepr_mesa.schedulers.base import (
    ENDED,
    HOME,
    OTHER,
    BulkScheduler,
    Page,
    Schedule,
    follow,
    followed,
    opening,
)

REDRAWS = 100  # of a diary with no move; after that the person stays at home
_GUIDES = 256


class DiarySettings(Settings):
    """The Markov diary."""

    wrap: bool = Field(True, description="The diary replays stays modulo 24 hours, as published.")


class Transitions(NamedTuple):
    """How often each step of the chain was seen, one row a kind of step."""

    hour: np.ndarray
    at_home: np.ndarray
    stay: np.ndarray  # hours of the away stay that comes next; 0 if the next hour is spent at home
    times: np.ndarray

    def check(self, tiles: int) -> None:
        """Refuse a step that the chain does not have."""
        for name, limits in {"hour": (0, 23), "at_home": (0, 1), "stay": (), "times": (1,)}.items():
            require(self, name, (max(self.hour.size, 1),), *limits)


def _steps(records: Stays, scope: Scope) -> Summed:
    """By hour, being at home, and the stay that follows. A person takes at most a step an hour."""
    hours, tile = 24 * scope.days, np.array(records.tile, np.int64)
    return Summed(
        _count_stays(records.bounds, records.seconds // HOUR, tile, hours, len(records.tiles)), hours
    )


def _estimate(sums: Sums) -> Transitions:
    steps = sums(_steps)
    if not steps.any():
        raise InputError(
            "A diary cannot be learnt from these records: nobody is seen at home twice, or coming home, "
            'in different hours. Give more records a person, or borrow a diary with timing_from = "nyc".'
        )
    return Transitions._make([*np.nonzero(steps), steps[steps > 0]])


class _Chances(NamedTuple):
    """Rows of cumulative chances, with a guide (Chen & Asau 1974) that makes a draw take constant time."""

    cumulative: np.ndarray
    guide: np.ndarray  # for each of `_GUIDES` equal parts of a row, the first outcome that reaches into it


def _chances(weights: np.ndarray) -> _Chances:
    cumulative = np.cumsum(weights + ~weights.any(axis=1, keepdims=True), axis=1)
    cumulative /= cumulative[:, -1:].copy()
    starts = np.arange(_GUIDES) / _GUIDES
    return _Chances(
        cumulative, np.array([np.searchsorted(row, starts, "right") for row in cumulative], np.int32)
    )


@jitable
def _draw(chances: _Chances, row: int, draw: float) -> int:
    outcome = chances.guide[row, int(draw * _GUIDES)]
    while chances.cumulative[row, outcome] <= draw:
        outcome += 1
    return outcome


class MarkovDiary(BulkScheduler):
    """With `wrap`, as published, a stay of m hours is replayed as ((m − 1) mod 24) + 1."""

    name = "diary"
    fitter = Fitter("diary", Transitions, _estimate)
    settings = DiarySettings

    def __init__(self, given: Any, fit: Transitions) -> None:
        hour, at_home, stay, times = fit
        state = hour + 24 * at_home
        if given.wrap:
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
        self._tables = _chances(-np.diff(still_there, append=0, axis=1)), _chances(counts)

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return opening(keys, clock, slot=0, attempt=0)

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        period = clock.wall_origin.hour, (clock.wall_end - 1) // HOUR
        return followed(_write, (*self._tables, *period), state, until)


@jitable
def _step(tables: tuple[_Chances, _Chances, int, int], row: Row) -> None:
    lingering, stays, first_hour, last_slot = tables
    slot, at_home, key = row.slot, row.purpose == HOME, branch(row.key, row.attempt)
    while True:
        if slot >= last_slot:
            if row.slot > 0 or row.attempt == REDRAWS:
                row.time = ENDED
                return
            row.attempt += 1
            slot, key = 0, branch(row.key, row.attempt)
            continue
        if at_home:
            hours = _draw(lingering, (first_hour + slot) % 24, uniform(key, 2 * slot))
            slot += hours
            if hours == 24 or slot >= last_slot:
                continue
        stay = _draw(stays, (first_hour + slot) % 24 + 24 * at_home, uniform(key, 2 * slot + 1))
        row.time, row.purpose, row.slot = (slot + 1) * HOUR, OTHER if stay else HOME, slot + max(stay, 1)
        return


@kernel
def _write(tables: tuple, state: np.ndarray, until: int, page: Page) -> None:
    follow(_step, tables, state, until, page)


@jitable
def _commonest(tiles: np.ndarray, counts: np.ndarray, overall: np.ndarray) -> int:
    """Ties go to the higher `overall`, and then to the first seen. `counts` is scratch, and all 0."""
    best = tiles[0]
    for tile in tiles:
        counts[tile] += 1
    for tile in tiles:
        if counts[tile] > counts[best] or (counts[tile] == counts[best] and overall[tile] > overall[best]):
            best = tile
    for tile in tiles:
        counts[tile] = 0
    return best


@allocating_kernel
def _count_stays(
    starts: np.ndarray, slot: np.ndarray, tile: np.ndarray, longest: int, tiles: int
) -> np.ndarray:
    """Stays are counted whole, so a long silence costs no more than a short one."""
    entries = np.zeros((24, 2, longest + 1), np.int64)
    counts, overall, whole_days = np.zeros(tiles, np.int64), np.zeros(tiles, np.int64), 0
    for person in range(len(starts) - 1):
        row, stop = starts[person], starts[person + 1]
        own = tile[row:stop]
        if not len(own):
            continue
        for place in own:
            overall[place] += 1
        # As published, the diary's home is simply the commonest tile.
        home, previous, here, begins = _commonest(own, counts, overall), -1, -1, 0
        while row <= stop:
            # An empty slot repeats the one before, so a stay lasts until a slot with another tile.
            final, after = row == stop, row + 1
            while after < stop and slot[after] == slot[row]:
                after += 1
            now = slot[stop - 1] + 1 if final else slot[row]
            there = -1 if final else _commonest(tile[row:after], counts, overall)
            if there != here:
                # An away stay that reaches the end of the series has no known length.
                if previous >= 0 and (here == home or not final):
                    entries[
                        (begins - 1) % 24, int(previous == home), 0 if here == home else now - begins
                    ] += 1
                if here == home:
                    days, rest = divmod(now - begins - 1, 24)
                    whole_days += days
                    for hour in range(begins, begins + rest):
                        entries[hour % 24, 1, 0] += 1
                previous, here, begins = here, there, now
            row = after
        for place in own:
            overall[place] = 0
    for hour in range(24):
        entries[hour, 1, 0] += whole_days
    return entries
