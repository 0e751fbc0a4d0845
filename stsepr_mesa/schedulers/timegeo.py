"""TimeGeo's scheduler (Jiang et al. 2016): a Markov chain in 10-minute slots, on a weekly rhythm."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import Row, rows_of
from stsepr_mesa.core.clock import DAY, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, branch, exponential, uniform, uniforms, weighted_choice
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.schedulers.base import (
    ENDED,
    HOME,
    OTHER,
    WORK,
    BulkScheduler,
    Page,
    Schedule,
    follow,
    followed,
)

SLOT = 600
DAY_SLOTS = DAY // SLOT
WEEK_SLOTS = 7 * DAY_SLOTS
_EVENING = 17 * 6
_FOR_TYPE, _FOR_HOURS, _FOR_TRIPS = range(3)


class TimeGeoSettings(Settings):
    """TimeGeo's rates. One that is given replaces the fitted one for everyone."""

    n_w: float | None = Field(
        None, ge=0, le=200, description="TimeGeo's weekly tours from home; else fitted."
    )
    beta1: float | None = Field(None, ge=0, le=1000, description="TimeGeo's dwell rate; else fitted.")
    beta2: float | None = Field(None, ge=0, le=1000, description="TimeGeo's burst rate; else fitted.")


class WeeklyRates(NamedTuple):
    """What TimeGeo learns from records, as histograms over people."""

    rhythm: np.ndarray  # P(t) from Monday's midnight: row 0 for non-commuters, row 1 for commuters
    types: np.ndarray  # rows of (commuter, n_w, beta1, beta2, people)
    work_hours: np.ndarray  # rows of (start slot, length in slots, people)
    commutes: np.ndarray  # rows of (km, people)


class TimeGeo(BulkScheduler):
    """Commuters keep their working hours. All other moves come by chance, at each person's own rates."""

    name = "timegeo"
    fitters = ("timegeo",)
    settings = TimeGeoSettings

    def traits(self, keys: np.ndarray) -> dict[str, Any]:
        """Each person's rates and working hours, as `first_state` takes them."""
        types, hours = self.fit.types, self.fit.work_hours
        commuter, *rates, _ = types[weighted_choice(types[:, -1], uniforms(keys, _FOR_TYPE))].T
        traits = {
            name: fitted if getattr(self.given, name) is None else getattr(self.given, name)
            for name, fitted in zip(TimeGeoSettings.model_fields, rates, strict=True)
        }
        start = length = 0 * commuter
        if commuter.any():
            start, length, _ = hours[weighted_choice(hours[:, -1], uniforms(keys, _FOR_HOURS))].T
        return traits | {"work_start": start, "work_length": length * commuter}

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.flatnonzero(self.traits(keys)["work_length"]), self.fit.commutes

    def begin(self, people: pd.DataFrame, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return first_state(keys, clock.start, ENDED, **self.traits(keys))

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        return written(self.fit.rhythm, clock.week_offset, clock.wall_end, state, until)


def first_state(
    keys: np.ndarray, start: int, most: int, work_start: Any, work_length: Any, **rates: Any
) -> np.ndarray:
    """Work begins in the slot `work_start` of each weekday, and `work_length` is 0 for non-commuters."""
    hours = {"work_start": np.asarray(work_start, np.int64), "work_length": np.asarray(work_length, np.int64)}
    rates = {name: np.asarray(rates[name], float) for name in TimeGeoSettings.model_fields}
    return rows_of(key=keys, time=start, purpose=HOME, left=most - 1, **hours, **rates)


def written(rhythm: np.ndarray, week_offset: int, end: int, state: np.ndarray, until: int) -> Schedule:
    """What follows from a `first_state` on a rhythm, in a run that begins `week_offset` after a Monday."""
    offset = week_offset // SLOT
    return followed(_write, (rhythm, rhythm.max(axis=1), offset, offset - (-end // SLOT)), state, until)


@jitable
def _next_shift(row: Row, slot: int) -> int:
    """The start of the first working day that is not over by `slot`, counted from a Monday."""
    day = slot // DAY_SLOTS - 1
    while day % 7 >= 5 or day * DAY_SLOTS + row.work_start + row.work_length <= slot:
        day += 1
    return day * DAY_SLOTS + row.work_start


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


@jitable
def _move(tables: tuple[np.ndarray, np.ndarray, int, int], row: Row) -> None:
    rhythms, peaks, offset, stop = tables  # slots count from a Monday, and the origin is `offset` slots in
    commuter, slot = int(row.work_length > 0), offset + row.time // SLOT
    rhythm, peak, key = rhythms[commuter], peaks[commuter], branch(branch(row.key, _FOR_TRIPS), slot - offset)
    if row.purpose == WORK:
        slot, to_work = _next_shift(row, slot) + row.work_length, False
    else:
        shift = max(_next_shift(row, slot + 1), slot + 1) if commuter else stop
        rate = row.n_w * (1.0 if row.purpose == HOME else row.beta1)
        slot = _next_move(rhythm, peak, rate, slot, min(shift, stop), key)
        to_work = slot == shift
    if to_work or row.purpose == HOME:
        row.purpose = WORK if to_work else OTHER
    else:
        share = rhythm[slot % WEEK_SLOTS]
        onward = row.beta2 * row.n_w * share
        if slot % DAY_SLOTS >= _EVENING:
            onward = min(onward, share / peak)
        row.purpose = OTHER if uniform(key, -2) < onward else HOME
    row.time = (slot - offset) * SLOT if slot < stop and row.left else ENDED
    row.left -= 1


@kernel
def _write(tables: tuple, state: np.ndarray, until: int, page: Page) -> None:
    follow(_move, tables, state, until, page)
