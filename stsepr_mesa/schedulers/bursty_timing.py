"""What the bursty scheduler learns from records, and the bins that it is learnt in."""

from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.checks import TINY, require, require_shares
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.schedulers.base import HOME, OTHER, SAME

WEEK = 7 * DAY
# Lower edges of the bins of waits and stays. Round durations open a bin, so a regular one stays exact.
AGES = np.concatenate(
    [
        [0, 15, 30],
        60 * np.array([1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60, 90]),
        HOUR * np.array([2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 22, 24, 26, 30, 36, 42, 48, 54]),
        DAY * np.array([3, 4, 5, 7, 10, 14, 21, 30, 45, 60]),
    ]
)
FIRST_STAY = len(AGES)  # the bin of a stay whose beginning was not seen

# The state after a record is its place, plus 2 if it was a repeat.
AT_HOME, AWAY, NO_RECORD_YET = 0, 1, 4
STATES = 5
TRIPS = (HOME, OTHER, SAME)
SLOW = AGES >= HOUR  # the waits between bursts, which set a level's pace


class RecordTiming(NamedTuple):
    """A level is a group of people who leave about equally many records. Odds are for `TRIPS`."""

    levels: np.ndarray  # the share of people at each
    daily: np.ndarray  # a level's mean records a day
    hazard: np.ndarray  # a second, by level, state and wait
    rhythm: np.ndarray  # its multiplier, by place and hour of the week
    odds_by_level: np.ndarray  # the four multiply; this one by level and state
    odds_by_wait: np.ndarray  # by state and wait
    odds_by_hour: np.ndarray  # by place and hour of the week
    odds_by_stay: np.ndarray  # by place and length of the stay so far
    resolution: np.ndarray  # seconds to which the records' times are cut
    fewest: np.ndarray  # (records, seconds): data often leave out people with fewer records in so long
    # Each by level, or one number for all.
    membership: np.ndarray = np.array(1.0)  # the share of those seconds for which a person takes part
    filtered_pace: np.ndarray = np.array(1.0)  # slows diaries that are redrawn, which would add records

    def check(self, tiles: int) -> None:
        """Refuse tables that do not fit each other."""
        levels, trips = self.levels.size, len(TRIPS)
        require_shares(self, "levels", (levels,))
        require(self, "daily", (levels,), low=TINY)
        require(self, "hazard", (levels, STATES, len(AGES)))
        require(self, "rhythm", (2, 168))
        require(self, "odds_by_level", (levels, STATES, trips))
        require(self, "odds_by_wait", (STATES, len(AGES), trips))
        require(self, "odds_by_hour", (2, 168, trips))
        require(self, "odds_by_stay", (2, FIRST_STAY + 1, trips))
        require(self, "resolution", (), 1, HOUR)
        require(self, "fewest", (2,), high=2**31)
        for name, high in (("membership", 1), ("filtered_pace", 100)):
            require(self, name, (levels,) if getattr(self, name).ndim else (), TINY, high)
        if self.membership.min() < 1 and self.fewest[1] < DAY:
            raise ValueError("its people join and leave within a day")

    def without_variety(self) -> Self:
        """Everyone at a level near the mean, and if possible at one whose people do not come and go."""
        doublings = np.abs(np.log2(self.daily / (self.levels @ self.daily)))
        typical = (doublings + 0.5 * (self.membership < 1)).argmin()
        return self._replace(levels=1.0 * (np.arange(len(self.levels)) == typical))

    def without_bursts(self) -> Self:
        """A steady hazard that keeps each level's records a day."""
        steady = np.ones_like(self.hazard) * (self.daily / self.membership / DAY)[:, None, None]
        rhythm = self.rhythm / np.maximum(self.rhythm.mean(axis=1, keepdims=True), 1e-300)
        return self._replace(hazard=steady, rhythm=rhythm, filtered_pace=np.array(1.0))

    def without_weekends(self) -> Self:
        """Every day like the mean one."""

        def every_day(table: np.ndarray) -> np.ndarray:
            day = table.reshape(2, 7, 24, *table.shape[2:]).mean(axis=1)
            return np.concatenate([day] * 7, axis=1)

        return self._replace(rhythm=every_day(self.rhythm), odds_by_hour=every_day(self.odds_by_hour))
