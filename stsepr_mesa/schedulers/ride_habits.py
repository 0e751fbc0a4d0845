"""What is learnt of rides: who rides on which days, when, and between which stations.

A ride is an entry and an exit, which are both taps. Each rider has a home station and a second one. A tap's
role says how its station relates to those and to the ride before, so the trees name no place.
"""

from typing import Any, NamedTuple

import numpy as np

from stsepr_mesa.core.checks import TINY, require
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.data.survey import MODES
from stsepr_mesa.evidence.trees import Question, check_tree
from stsepr_mesa.space.rings import RINGS

ENTRY, EXIT = range(2)  # the sides of a ride
# The first role that fits counts: the station of the tap before, the rider's two own, the previous ride's
# entry, the exit of their last ride from this entry, another that they have used, or a new one.
HERE, HOME_STATION, SECOND, BACK, USUAL, KNOWN, NEW = range(7)
ROLES = 7
DONE, SOON, LATER = range(3)  # what follows a ride: no other that day, one within `SOON_WITHIN`, or one after
SOON_WITHIN = HOUR
REMEMBERED = 32  # stations that a rider knows, beside their own two

# A rider's kind is their rides on a day with any, the share of taps at their own two, and that of weekends.
PACE_EDGES, ROUTINE_EDGES, WEEKEND_EDGES = [1.01, 1.4, 1.8, 2.2, 3, 5, 10], [0.4, 0.6, 0.8], [1e-9, 0.4]
KINDS = PACES, ROUTINES, WEEKEND_KINDS = 8, 4, 3
HALF_HOURS, MIDDAY, PERIODS = 48, 18, 9
SPELLS = 2 ** (np.arange(81) / 4)  # edges of the bins of a ride's or a wait's seconds
# Days since the last with a ride, or 0; whether that of a week ago had one; and `urgency_of`.
STREAKS = 9, 2, 4
# Rows of `pulls`. The first two each begin three: for an entry that comes soon, any other entry, and an exit.
TO_NEW, TO_KNOWN, FROM_HOME, TO_SECOND = 0, 3, 6, 7


class Situation(NamedTuple):
    """Where a rider stands before a tap. The fit has an array in each field, and a run a number."""

    level: Any  # see `level_of`
    pace: Any
    routine: Any
    weekday: Any
    time: Any  # half hours since dawn
    rides: Any  # so far that day
    wait: Any  # since the tap before, in doublings
    here: Any  # the station of that tap: `HOME_STATION`, `SECOND` or `KNOWN`; 0 before the first
    before: Any  # the same for the previous ride's entry
    role: Any  # of the tap before
    known: Any  # stations, beside the own two
    used: Any  # a bit for each of the own two that has been
    to_home: Any  # this and the next are rings around the station of the tap before
    to_second: Any
    usual: Any  # as `here`, for the exit of the last ride from this entry


class Ride(NamedTuple):
    """What a ride's duration goes by."""

    length: Any  # see `length_of`
    pace: Any
    weekday: Any
    time: Any


class Day(NamedTuple):
    """What the time of a day's first ride goes by."""

    level: Any
    pace: Any
    routine: Any
    weekday: Any
    overnight: Any  # whether the last ride ended within two hours of dawn


_LEVELS = 27
_SITUATION = Situation(
    _LEVELS, PACES, ROUTINES, 7, HALF_HOURS, 12, 21, ROLES, ROLES, ROLES, REMEMBERED + 1, 4, 16, 16, ROLES
)
QUESTIONS = {
    "kinds": Question((_LEVELS,), PACES * ROUTINES * WEEKEND_KINDS),
    "first_times": Question(Day(_LEVELS, PACES, ROUTINES, 7, 2), HALF_HOURS, ordered=True),
    "sequels": Question(_SITUATION[:10], 3),
    "short_waits": Question(_SITUATION[:10], len(SPELLS) - 1, ordered=True),
    "later_times": Question(_SITUATION[:10], HALF_HOURS, ordered=True),
    "entries": Question(_SITUATION, ROLES),
    "exits": Question(_SITUATION, ROLES),
    "durations": Question(Ride(2 * RINGS, PACES, 7, HALF_HOURS), len(SPELLS) - 1, ordered=True),
}


class RideHabits(NamedTuple):
    """The trees of `QUESTIONS`, the days with rides, and the stations' weights."""

    kinds: np.ndarray
    first_times: np.ndarray
    sequels: np.ndarray
    short_waits: np.ndarray
    later_times: np.ndarray
    entries: np.ndarray  # this and the next give roles
    exits: np.ndarray
    durations: np.ndarray
    riding_days: np.ndarray  # people, by their number of days with a ride; the last stands for every day
    weekdays: np.ndarray  # how much each is ridden on, by kind of weekend
    streaks: np.ndarray  # what multiplies the odds of riding on a day
    steadying: np.ndarray  # the same by the day of the period, so that its ends are as busy as its middle
    service: np.ndarray  # entries by half hour
    punctuality: np.ndarray  # by routine: the chance that the first ride, and a later one, is at the own time
    homes: np.ndarray  # this and the next are weights of tiles as riders' own stations
    seconds: np.ndarray
    appeal: np.ndarray  # of each tile, by side and period
    pulls: np.ndarray  # by ring
    loyalty: np.ndarray  # a known station pulls with its uses to this power
    usual_durations: np.ndarray  # seconds, by ring
    mode: np.ndarray  # its place in `MODES`, going by the speed

    def check(self, tiles: int) -> None:
        """Refuse what compiled code could not use."""
        for name, question in QUESTIONS.items():
            check_tree(getattr(self, name), question, name)
        require(self, "riding_days", (max(self.riding_days.size, 2),))
        require(self, "weekdays", (WEEKEND_KINDS, 7))
        require(self, "streaks", STREAKS, TINY)
        require(self, "steadying", (self.riding_days.size - 1,), TINY)
        require(self, "service", (HALF_HOURS,))
        require(self, "punctuality", (2, ROUTINES), high=1)
        require(self, "pulls", (TO_SECOND + 1, RINGS), TINY, 1)
        require(self, "loyalty", (), high=3)
        require(self, "usual_durations", (RINGS,), 1)
        require(self, "mode", (), high=len(MODES) - 1)
        shapes = {"homes": (tiles,), "seconds": (tiles,), "appeal": (2, PERIODS, tiles)}
        weights = [self.riding_days, *(require(self, name, shape) for name, shape in shapes.items())]
        if not all(each.any(axis=-1).all() for each in weights):
            raise ValueError("its rides have no riders or no stations")


@jitable
def level_of(days: Any) -> Any:
    """From a rider's number of days with a ride."""
    return np.int64(2 * np.log2(days + 0.5))


@jitable
def length_of(km: Any) -> Any:
    """A distance in steps of a fifth. 0 is a ride back to where it began."""
    return np.int64(4 * np.log2(1 + km * 10)) + (km > 0)


@jitable
def doublings(seconds: Any) -> Any:
    """A wait, as a `Situation` has it."""
    return np.int64(np.log2(1 + seconds))


@jitable
def period_of(weekday: Any, time: Any) -> Any:
    """Three hours of a weekday from dawn on, or its night; or a weekend's morning, or its rest."""
    return (weekday < 5) * np.minimum(time // 6, 6) + (weekday >= 5) * (7 + (time >= MIDDAY))


@jitable
def urgency_of(need: Any) -> Any:
    """The last axis of `streaks`, from the chance of riding that would just use up a rider's days."""
    return 1 * (need > 0.1) + (need > 0.3) + (need > 0.6)
