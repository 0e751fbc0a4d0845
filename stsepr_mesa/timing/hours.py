"""A diary for a city with no records, built from its working and opening hours."""

from collections.abc import Collection

import numpy as np
from scipy.special import pdtr

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import branch, uniforms
from stsepr_mesa.parameters import WEEKDAYS, Parameters
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, Trip, entry

_EMPLOYED, _SHIFT, _DAYS = range(3)  # a person's draws
_MOST_VISITS = 128  # in a day; far beyond the largest mean
_LIFETIME = 2**32  # seconds; with one for each person, a single sort orders by person and time


def _seconds(hours: tuple[float, float]) -> tuple[int, int]:
    begin, end = (round(hour * HOUR) for hour in hours)
    return begin, end + DAY * (end < begin)


class WorkingHours(BulkScheduler):
    """Workers keep their own fixed hours. Anyone not at work sets out on visits at a steady rate while
    places are open, and goes home when a visit ends unless the next has begun.
    """

    def __init__(self, given: Parameters) -> None:
        self.given = given

    def workers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Commutes follow a gamma law of shape 2."""
        ratio = np.arange(0.025, 6, 0.05)
        commutes = np.column_stack([ratio * self.given.commute_km, ratio * np.exp(-2 * ratio)])
        return np.flatnonzero(uniforms(keys, _EMPLOYED) < self.given.employment), commutes

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        work, visits = self._work(clock, keys), self._visits(clock, keys)
        trip = np.repeat([Trip.WORK, Trip.AWAY], [work.shape[1], visits.shape[1]])
        person, begin, end = np.hstack([work, visits])
        ahead = begin > clock.start  # everyone starts at home, and leaves at their next usual time
        begin, end = begin + person * _LIFETIME, end + person * _LIFETIME
        stays = np.stack([begin, end, trip])[:, ahead]
        begin, end, trip = stays = stays[:, np.argsort(stays[0], kind="stable")]

        at_work_until = np.maximum.accumulate(np.where(trip == Trip.WORK, end, 0))
        free = (trip == Trip.WORK) | ((begin >= at_work_until) & (np.diff(begin, prepend=0) > 0))
        begin, end, trip = stays[:, free]
        homecomings = end[end < np.append(begin[1:], len(keys) * _LIFETIME)]
        homes = np.append(np.arange(len(keys)) * _LIFETIME + clock.start, homecomings)
        entries = np.sort(np.append(entry(begin, trip), entry(homes, Trip.HOME)))
        person, entries = np.divmod(entries, entry(_LIFETIME, 0))
        in_time = entries < entry(clock.wall_end, 0)
        return Diaries(np.bincount(person[in_time]), entries[in_time])

    def _work(self, clock: Clock, keys: np.ndarray) -> np.ndarray:
        """Columns of (person, begin, end)."""
        workers = self.workers(keys)[0]
        shift = np.rint((2 * uniforms(keys[workers], _SHIFT) - 1) * self.given.flexitime * HOUR)
        midnights = (shift.astype(np.int64)[:, None] + _days(clock, self.given.work_days)[1]).ravel()
        begin, end = _seconds(self.given.work_hours)
        person = np.repeat(workers, len(midnights) // max(len(workers), 1))
        return np.stack([person, midnights + begin, midnights + end])

    def _visits(self, clock: Clock, keys: np.ndarray) -> np.ndarray:
        """The same, for the visits that people would make if they had no work."""
        days, midnights = _days(clock, self.given.opening_days)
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


def _days(clock: Clock, weekdays: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and midnights of the days with these names, from the eve of the run to its morrow."""
    days = np.arange(clock.wall_end // DAY + 4)
    midnights = (days - 1) * DAY - clock.week_offset % DAY
    chosen = np.isin(WEEKDAYS, list(weekdays))[(midnights + clock.week_offset) // DAY % 7]
    return days[chosen], midnights[chosen]
