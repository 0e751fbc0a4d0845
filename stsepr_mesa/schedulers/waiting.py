"""The waiting-time law of Song et al. (2010), and the baseline diaries of Pappalardo & Simini (2018)."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, branch, exponential, uniform
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.schedulers.base import OTHER, BulkScheduler, Page, Schedule, follow, followed, opening


class WaitingLaw(Settings):
    """Waits have density ∝ Δt^(−1−β)·exp(−Δt/τ), from a shortest one."""

    beta: float = Field(0.8, ge=0.05, le=10, description="Waits have density ∝ Δt^(−1−beta)·exp(−Δt/tau).")
    tau: float = Field(17, ge=0.1, le=10_000, description="The cut-off of waits, in hours.")
    min_wait: float = Field(1, ge=1 / 60, le=168, description="The shortest wait, in hours.")

    @model_validator(mode="after")
    def _within_the_cut_off(self) -> Self:
        if self.min_wait > 10 * self.tau:
            raise ValueError(f"min_wait = {self.min_wait:g} is more than ten times tau = {self.tau:g}")
        return self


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

    name = "waiting-time"
    settings = WaitingLaw
    on_the_wall = False  # a wait is elapsed time, whatever the clocks do
    slot: ClassVar[int] = 1  # waits are rounded up to a multiple of these seconds

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return opening(keys, clock, waits=0)

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        law = float(self.given.beta), float(self.given.tau), float(self.given.min_wait)
        return followed(_write, (law, self.slot), state, until, timed=True)


class WaitingTimeDiary(WaitingTimes):
    """The same waits, in whole hours."""

    name = "waiting-time-diary"
    slot = HOUR


class EveryHour(BulkScheduler):
    """The random diary: a new place in every hour."""

    name = "random-diary"

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        return followed(_write_hours, HOUR, state, until)


@jitable
def _wait(tables: tuple[tuple[float, float, float], int], row: Row) -> None:
    law, slot = tables
    wait = draw_wait(branch(row.key, row.waits), *law)
    row.time, row.purpose = row.time - row.time % slot - (-wait // slot) * slot, OTHER
    row.waits += 1


@kernel
def _write(tables: tuple, state: np.ndarray, until: int, page: Page) -> None:
    follow(_wait, tables, state, until, page)


@jitable
def _next_slot(slot: int, row: Row) -> None:
    row.time, row.purpose = row.time - row.time % slot + slot, OTHER


@kernel
def _write_hours(slot: int, state: np.ndarray, until: int, page: Page) -> None:
    follow(_next_slot, slot, state, until, page)
