"""The Markov diary generator MD(t) of Pappalardo & Simini (2018)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import branch, uniform
from stsepr_mesa.core.jit import jitable, kernel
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
    fitters = ("diary",)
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
