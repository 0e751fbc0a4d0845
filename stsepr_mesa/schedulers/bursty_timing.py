"""What the bursty scheduler learns from records, and the bins that it is learnt in."""

from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.checks import TINY, require, require_shares
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import uniforms, weighted_choice
from stsepr_mesa.evidence.adversary import normals
from stsepr_mesa.schedulers.base import HOME, OTHER, SAME
from stsepr_mesa.schedulers.commuting import SIDES, WAIT_CLASSES
from stsepr_mesa.schedulers.temperament import PRIOR, TRAITS
from stsepr_mesa.schedulers.usual_times import TIMELINESS, on_any_day
from stsepr_mesa.space.rings import RINGS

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
COMING_BACK = 6 * HOUR  # after so long a wait, a repeat is a new visit, and goes by the usual time
_BUSY = 5  # times the records of the middle level
FOR_LEVEL, FOR_RECORDS, FOR_JOINING, _FOR_COMMUTING = range(4)  # children of a person's key
SLOW = AGES >= HOUR  # the waits between bursts, which set a level's pace


def activity_ranks(diary_keys: np.ndarray) -> np.ndarray:
    """Where each person stands, from 0 for the least active to 1 for the most."""
    return uniforms(diary_keys, FOR_LEVEL)


class RecordTiming(NamedTuple):
    """A level is a group of people who leave about equally many records. Odds are for `TRIPS`."""

    levels: np.ndarray  # the share of people at each
    daily: np.ndarray  # a level's mean records a day
    hazard: np.ndarray  # a second, by level, state and wait
    rhythm: np.ndarray  # its multiplier, by place and hour of the week
    odds_by_level: np.ndarray  # the six multiply; this one by level and state
    odds_by_wait: np.ndarray  # by state and wait
    odds_by_hour: np.ndarray  # by place and hour of the week
    odds_by_stay: np.ndarray  # by place and length of the stay so far
    resolution: np.ndarray  # seconds to which the records' times are cut
    fewest: np.ndarray  # (records, seconds): data often leave out people with fewer records in so long
    # These two, `commuters` and `scatter` are by level, or one number for all.
    membership: np.ndarray = np.array(1.0)  # the share of those seconds for which a person takes part
    filtered_pace: np.ndarray = np.array(1.0)  # slows diaries that are redrawn, which would add records
    # For home and for the present place, by how near its usual time is.
    odds_by_timeliness: np.ndarray = np.ones((2, TIMELINESS, len(TRIPS)))
    # These two are by side of the commute, class of wait and hour of the week.
    odds_by_side: np.ndarray = np.ones((SIDES, WAIT_CLASSES, 168, len(TRIPS)))
    to_work: np.ndarray = np.zeros((2, WAIT_CLASSES, 168))  # the share of a commuter's trips away
    commuters: np.ndarray = np.array(0.0)  # the share of people who have a workplace
    commutes: np.ndarray = np.ones(RINGS)  # their weights, by ring
    temperament: np.ndarray = np.zeros(0, np.int64)  # the loadings of `TRAITS`; empty if people are alike
    scatter: np.ndarray = np.array(0.0)  # the standard deviation of the logarithm of people's pace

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
        require(self, "odds_by_timeliness", (2, TIMELINESS, trips))
        require(self, "temperament", PRIOR.shape if self.temperament.size else (0,), -100, 100)
        require(self, "resolution", (), 1, HOUR)
        require(self, "fewest", (2,), high=2**31)
        for name, high in (("membership", 1), ("filtered_pace", 100)):
            require(self, name, (levels,) if getattr(self, name).ndim else (), TINY, high)
        for name, high in (("commuters", 1), ("scatter", 10)):
            require(self, name, (levels,) if getattr(self, name).ndim else (), high=high)
        require(self, "odds_by_side", (SIDES, WAIT_CLASSES, 168, trips))
        require(self, "to_work", (2, WAIT_CLASSES, 168), high=1)
        if not require(self, "commutes", (RINGS,)).any():
            raise ValueError("it has no commutes")
        if self.membership.min() < 1 and self.fewest[1] < DAY:
            raise ValueError("its people join and leave within a day")

    def levels_of(self, diary_keys: np.ndarray) -> np.ndarray:
        """Each person's."""
        return weighted_choice(self.levels, activity_ranks(diary_keys))

    @property
    def _say(self) -> np.ndarray:
        """That of chance. The busiest levels rest on a few real people and make much of a run."""
        return np.minimum(_BUSY * np.median(self.daily) / self.daily, 1)

    def paces(self, diary_keys: np.ndarray) -> np.ndarray:
        """Each person's against their level's, of which the mean is 1. It rises with their rank."""
        level, shares = self.levels_of(diary_keys), self.levels / self.levels.sum()
        within = 1 - (np.cumsum(shares)[level] - activity_ranks(diary_keys)) / shares[level]
        width = np.maximum(12**0.5 * self.scatter * self._say, 1e-9)[level]
        return np.exp(width * within) * width / np.expm1(width)

    def commuting(self, diary_keys: np.ndarray) -> np.ndarray:
        """Whether each person has a workplace."""
        shares = np.broadcast_to(self.commuters, self.levels.shape)
        return uniforms(diary_keys, _FOR_COMMUTING) < shares[self.levels_of(diary_keys)]

    def causes(self, diary_keys: np.ndarray) -> np.ndarray:
        """What each person's temperament comes from: their level, any commute, and chance."""
        known = np.log(np.column_stack(np.broadcast_arrays(self.daily, self.membership)))
        level = self.levels_of(diary_keys)
        chance = normals(diary_keys, len(TRAITS)) * self._say[level, None]
        daily, membership = (known - known.mean(axis=0))[level].T
        daily = daily + np.log(self.paces(diary_keys))
        return np.column_stack([daily, membership, self.commuting(diary_keys), chance])

    def slowed(self, pace: np.ndarray) -> Self:
        """With the hazard of long waits multiplied by a number, or by one for each level."""
        return self._replace(hazard=self.hazard * np.where(SLOW, np.reshape(pace, (-1, 1, 1)), 1))

    def without_variety(self) -> Self:
        """Everyone at a level near the mean, and if possible at one whose people do not come and go."""
        doublings = np.abs(np.log2(self.daily / (self.levels @ self.daily)))
        typical = (doublings + 0.5 * (self.membership < 1)).argmin()
        return self._replace(levels=1.0 * (np.arange(len(self.levels)) == typical), scatter=np.array(0.0))

    def without_bursts(self) -> Self:
        """A steady hazard that keeps each level's records a day."""
        steady = np.ones_like(self.hazard) * (self.daily / self.membership / DAY)[:, None, None]
        rhythm = self.rhythm / np.maximum(self.rhythm.mean(axis=1, keepdims=True), 1e-300)
        return self._replace(hazard=steady, rhythm=rhythm, filtered_pace=np.array(1.0))

    def without_weekends(self) -> Self:
        """Every day like the mean one."""

        def every_day(table: np.ndarray) -> np.ndarray:
            day = table.reshape(-1, 7, 24, *table.shape[2:]).mean(axis=1)
            return np.concatenate([day] * 7, axis=1)

        return self._replace(
            rhythm=every_day(self.rhythm),
            odds_by_hour=every_day(self.odds_by_hour),
            odds_by_side=np.array([*map(every_day, self.odds_by_side)]),
            to_work=np.array([*map(every_day, self.to_work)]),
            odds_by_timeliness=np.array([*map(on_any_day, self.odds_by_timeliness)]),
        )

    def without_usual_times(self) -> Self:
        """Trips that go by no earlier visit's time."""
        return self._replace(odds_by_timeliness=np.ones_like(self.odds_by_timeliness))
