"""A schedule for a city with no records, built from its working and opening hours."""

from collections.abc import Collection
from typing import Literal, get_args

import numpy as np
from pydantic import Field
from scipy.special import pdtr

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.components import Hours, Settings
from stsepr_mesa.core.draws import branch, uniforms
from stsepr_mesa.schedulers.base import HOME, OTHER, WORK, BulkScheduler, Schedule

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
_EMPLOYED, _SHIFT, _DAYS = range(3)  # a person's draws
_MOST_VISITS = 128  # in a day; far beyond the largest mean
_LIFETIME = 2**32  # seconds; with one for each person, a single sort orders by person and time
_REACH = 4  # days; nothing that began longer ago bears on the present


class OpeningHours(Settings):
    """The scheduler `hours`. Hours that end before they begin run past midnight."""

    employment: float = Field(0.6, ge=0, le=1, description="The share of people with a workplace.")
    work_hours: Hours = Field((9, 17), description="When work begins and ends.")
    work_days: tuple[Weekday, ...] = Field(WEEKDAYS[:5], description="The days on which work begins.")
    flexitime: float = Field(
        1, ge=0, le=12, description="A person works up to this many hours early or late."
    )
    commute_km: float = Field(8, gt=0, le=1000, description="The mean distance sought from home to work.")
    opening_hours: Hours = Field((8, 22), description="When other places open and close.")
    opening_days: tuple[Weekday, ...] = Field(WEEKDAYS, description="The days on which they open.")
    daily_visits: float = Field(2, ge=0, le=48, description="The mean number of visits on a day off work.")
    visit_hours: float = Field(1, ge=0.01, le=24, description="The mean length of a visit.")


def _seconds(hours: tuple[float, float]) -> tuple[int, int]:
    begin, end = (round(hour * HOUR) for hour in hours)
    return begin, end + DAY * (end < begin)


class WorkingHours(BulkScheduler):
    """Workers keep their own fixed hours, and anyone else sets out on visits while places are open.

    Visits begin at a steady rate. When one ends, the person goes home unless the next has begun.
    """

    name = "hours"
    settings = OpeningHours

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Commutes follow a gamma law of shape 2."""
        ratio = np.arange(0.025, 6, 0.05)
        commutes = np.column_stack([ratio * self.given.commute_km, ratio * np.exp(-2 * ratio)])
        return np.flatnonzero(uniforms(keys, _EMPLOYED) < self.given.employment), commutes

    def write(self, state: np.ndarray, clock: Clock, until: int) -> Schedule:
        keys, since = state["key"].copy(), state["time"].copy()
        days = np.arange(max(since.min() // DAY - _REACH, 0), until // DAY + _REACH)  # 0 is the run's eve
        work, visits = self._work(clock, keys, days), self._visits(clock, keys, days)
        purpose = np.repeat([WORK, OTHER], [work.shape[1], visits.shape[1]])
        person, begin, end = np.hstack([work, visits])
        ahead = begin > clock.start  # everyone starts at home, and leaves at their next usual time
        stays = np.stack([begin + person * _LIFETIME, end + person * _LIFETIME, purpose])[:, ahead]
        begin, end, purpose = stays = stays[:, np.argsort(stays[0], kind="stable")]
        at_work_until = np.maximum.accumulate(np.where(purpose == WORK, end, 0))
        begin, end, purpose = stays[
            :, (purpose == WORK) | ((begin >= at_work_until) & (np.diff(begin, prepend=0) > 0))
        ]
        homecomings = end[end < np.append(begin[1:], len(keys) * _LIFETIME)]
        starts = np.concatenate([begin, np.arange(len(keys)) * _LIFETIME + clock.start, homecomings])
        order = np.argsort(starts, kind="stable")
        person, start = np.divmod(starts[order], _LIFETIME)
        purpose = np.pad(purpose, (0, len(starts) - len(begin)), constant_values=HOME)[order]
        state["time"] = until
        return Schedule.of(np.bincount(person), start, purpose).where(
            (since[person] <= start) & (start < until)
        )

    def _work(self, clock: Clock, keys: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Columns of (person, begin, end)."""
        workers = self.workers(keys)[0]
        shift = np.rint((2 * uniforms(keys[workers], _SHIFT) - 1) * self.given.flexitime * HOUR)
        midnights = (shift.astype(np.int64)[:, None] + _named(days, self.given.work_days, clock)[1]).ravel()
        begin, end = _seconds(self.given.work_hours)
        person = np.repeat(workers, len(midnights) // max(len(workers), 1))
        return np.stack([person, midnights + begin, midnights + end])

    def _visits(self, clock: Clock, keys: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The same, for the visits that people would make if they had no work."""
        days, midnights = _named(days, self.given.opening_days, clock)
        day_keys = branch(keys[:, None], _DAYS + days).ravel()
        counts = np.searchsorted(pdtr(np.arange(_MOST_VISITS), self.given.daily_visits), uniforms(day_keys))
        owner = np.repeat(np.arange(len(counts)), counts)
        visit_keys = branch(day_keys[owner], 1 + np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner])
        opens, closes = _seconds(self.given.opening_hours)
        begin = opens + np.floor(uniforms(visit_keys, 0) * (closes - opens))
        length = 1 - np.log1p(-uniforms(visit_keys, 1)) * self.given.visit_hours * HOUR
        person, day = np.divmod(owner, max(len(days), 1))
        times = np.stack([begin, np.minimum(begin + length, closes)]).astype(np.int64) + midnights[day]
        return np.vstack([person, times])


def _named(days: np.ndarray, weekdays: Collection[str], clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """Those of the days that have these names, and their midnights."""
    midnights = (days - 1) * DAY - clock.week_offset % DAY
    chosen = np.isin(WEEKDAYS, list(weekdays))[(midnights + clock.week_offset) // DAY % 7]
    return days[chosen], midnights[chosen]
