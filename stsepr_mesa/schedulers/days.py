"""What is learnt of people's days from a travel survey: a tree for each question. It names no place."""

from typing import Any, NamedTuple

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.compiler import by_reference
from stsepr_mesa.core.draws import Key, branch, search, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.data.survey import DAWN, MODES
from stsepr_mesa.evidence.trees import Question, check_tree, quantile
from stsepr_mesa.schedulers.base import EDUCATION, HOME, SAME, WORK, Purpose
from stsepr_mesa.space.rings import RINGS

YEARS = 2  # in a band of age, so that bands begin at 6 and at 18
AGE_BANDS, SCHOOL_AGE, ADULT = 48, 6 // YEARS, 18 // YEARS
REMOTENESS = 16  # groups of homes of equal size, from the most central
LARGEST_HOUSEHOLD, LARGEST_PARTY = 12, 7  # a larger household plans its outings in groups
AT_HOME, OUT, AT_WORK, AT_SCHOOL = range(4)  # the kinds of day
END = SAME  # in place of a next purpose: the day has no more trips
JOIN = len(Purpose)  # or the next is the household's outing
NO_OUTINGS = 1 << HOME | 1 << Purpose.WORK | 1 << Purpose.EDUCATION | 1 << END | 1 << JOIN  # as bits
IN_COMPANY = AGE_BANDS + 1  # in place of a traveller's band of age, on a trip of that outing
BEEN, AWAITED = 1, 2  # see `Moment.awaited`
# A day may end away from home only at these, and after this time. Any other such diary has lost a trip.
OVERNIGHT, EVENING = 1 << Purpose.WORK | 1 << Purpose.LEISURE | 1 << Purpose.OTHER, 16 * HOUR
# An aim is a ring around the present place, a ring around home, or the day's place of work or study.
AROUND_HOME, TO_ANCHOR = RINGS, 2 * RINGS
TOGETHER = 3 * RINGS  # in a schedule, added to the ring of a household's outing; also the aim of its way home
SHORTEST_LEG = 2  # the ring of an outing on which the survey is silent
USUAL_REACH = 0.5  # the assumed chance that an outing goes as far as the usual one of its purpose
# The edges of bins of time, in seconds. People report round minutes, so those lie in the middle of a bin.
TIMES = np.concatenate([[30], np.arange(150, 2 * HOUR + 450, 300), np.arange(2 * HOUR + 450, DAY + 900, 900)])
TOP_KMH = np.array([7.0, 25, 110, 90, 110])  # of each of `MODES`, in a straight line from door to door
CAR = MODES.index("car")


class Resident(NamedTuple):
    """Whose age is asked for. A household's members come from the oldest down."""

    remoteness: Any
    size: Any
    rank: Any
    oldest: Any  # this and the next are bands of age
    previous: Any


class Household(NamedTuple):
    """A household on one day, and then the member who is asked along. They come from the oldest down."""

    weekday: Any
    size: Any
    remoteness: Any
    youngest: Any  # this and the next are bands of age
    youngest_free: Any  # of those with no work or school today
    free_adults: Any
    free_children: Any
    age: Any
    is_free: Any
    left: Any  # members who have yet to be asked
    free_left: Any
    joined: Any
    adults_joined: Any


class Moment(NamedTuple):
    """Where someone stands in their day. The fit has an array in each field, and a run a number."""

    weekday: Any
    age: Any
    remoteness: Any
    kind: Any
    commute: Any  # the ring from home of the day's place of work or study
    owed: Any  # whether they have yet to go there
    time: Any  # half hours since dawn
    trips: Any
    travelled: Any  # quarters of an hour, in those trips
    stayed: Any  # half hours, in the stays between them
    doing: Any
    before: Any  # the purpose before that
    leg: Any  # the ring of the latest trip
    last_time: Any  # its bin of `TIMES`
    last_mode: Any  # one more than its place in `MODES`
    out: Any  # the ring from home
    going: Any  # the next purpose, once it is known
    awaited: Any  # for those on the household's outing: `AWAITED` plus the half hours until it, or `BEEN`
    party: Any  # how many go, if the moment is that outing's and not a person's


class Journey(NamedTuple):
    """A trip, and the one before it on the same round from home."""

    ring: Any
    purpose: Any
    age: Any
    remoteness: Any
    weekday: Any
    time: Any
    last_ring: Any  # this and the next two are 0 from home
    last_time: Any
    last_mode: Any
    takes: Any  # a bin of `TIMES`, once it is known


# Each width has room for one more value, which stands for what a survey left blank.
_AGES, _RINGS, _PURPOSES = AGE_BANDS + 1, RINGS + 1, len(Purpose)
_RESIDENT = Resident(REMOTENESS + 1, LARGEST_HOUSEHOLD + 1, LARGEST_HOUSEHOLD, _AGES, _AGES)
_TRIP = _RINGS, 32, len(MODES) + 2
_WHO, _FEW = (7, _AGES, REMOTENESS + 1), LARGEST_PARTY + 1
_HOUSEHOLD = Household(7, _FEW, REMOTENESS + 1, _AGES, _AGES, _FEW, _FEW, _AGES, 2, *[_FEW] * 4)
_MOMENT = Moment(
    *_WHO, 4, _RINGS, 2, 48, 9, 20, 32, _PURPOSES, _PURPOSES, *_TRIP, _RINGS, _PURPOSES, 32, _FEW
)
_JOURNEY = Journey(_RINGS, _PURPOSES, IN_COMPANY + 1, REMOTENESS + 1, 7, 48, *_TRIP, 32)
QUESTIONS = {
    "sizes": Question(_RESIDENT[:1], LARGEST_HOUSEHOLD + 1, ordered=True),
    "ages": Question(_RESIDENT, AGE_BANDS, ordered=True),
    "kinds": Question(_WHO, 4, doubted=0),
    "parties": Question(_HOUSEHOLD[:7], 2, doubted=0),
    "joins": Question(_HOUSEHOLD, 2, doubted=0),
    "free_days": Question((*_WHO, _FEW, _FEW), 4, doubted=0),  # also by the sizes of household and party
    "purposes": Question(_MOMENT, JOIN + 1, doubted=0),
    "stays": Question(_MOMENT, len(TIMES) - 1, ordered=True, doubted=0),
    "ends": Question(_MOMENT, len(TIMES) - 1, ordered=True, doubted=0),
    "aims": Question(_MOMENT, TO_ANCHOR + 1, ordered=True, doubted=0),
    "travel_times": Question(_JOURNEY, len(TIMES) - 1, ordered=True, doubted=4),
    "modes": Question(_JOURNEY, len(MODES), doubted=4),
}
# These begin with the split `FRIDAY`, so either half can be lent.
BY_WEEKEND = ("kinds", "parties", "joins", "free_days", "purposes", "stays")
FRIDAY = Moment._fields.index("weekday"), 4


@by_reference
class Days(NamedTuple):
    """The trees of `QUESTIONS`."""

    sizes: np.ndarray  # of a household
    ages: np.ndarray  # of its next member
    kinds: np.ndarray  # of a day
    parties: np.ndarray  # whether some of a household go out together
    joins: np.ndarray  # whether a member is one of them
    free_days: np.ndarray  # the kind of day of someone with no work, school or such outing
    purposes: np.ndarray  # of the next trip
    stays: np.ndarray  # the time until it
    ends: np.ndarray  # or from dawn until it, at work or school
    aims: np.ndarray  # how far it goes
    travel_times: np.ndarray
    modes: np.ndarray

    def check(self, tiles: int) -> None:
        """Refuse a damaged tree."""
        for name, question in QUESTIONS.items():
            check_tree(getattr(self, name), question, name)
        if any(tuple(getattr(self, name)[:2]) != FRIDAY for name in BY_WEEKEND):
            raise ValueError("its days are not split into weekdays and weekends")


@jitable
def half_hours(seconds: Any) -> Any:
    """A time of the diary's day, as a `Moment` has it."""
    return (seconds - DAWN) // (HOUR // 2)


@jitable
def awaited_in(seconds: Any) -> Any:
    """The time until the household's outing, as a `Moment` has it."""
    return AWAITED + np.maximum(seconds, 0) // (HOUR // 2)


@jitable
def ends_by_the_clock(moment: Moment) -> Any:
    """Whether the stay ends at a set hour, as shifts and lessons do, however long the way there took."""
    return (moment.doing == WORK) | (moment.doing == EDUCATION)


@jitable
def may_end(moment: Moment) -> Any:
    """Whether a day may have no more trips."""
    return (moment.doing == HOME) | (
        (OVERNIGHT >> moment.doing & 1 > 0) & (moment.time >= half_hours(EVENING))
    )


@jitable
def in_the_week(since_monday: int) -> tuple[int, int]:
    """The weekday of the diary in which a time lies, and its `half_hours`."""
    day, time = divmod(since_monday - DAWN, DAY)
    return day % 7, half_hours(time + DAWN)


@jitable
def time_bin(seconds: int) -> int:
    """The bin of `TIMES`."""
    return search(TIMES, 1, len(TIMES), seconds) - 1


@jitable
def seconds_at(position: float) -> int:
    """The time at a bin of `TIMES`, plus how far into it."""
    whole = int(position)
    return int(TIMES[whole] + (position - whole) * (TIMES[whole + 1] - TIMES[whole]))


@jitable
def travel(times: np.ndarray, modes: np.ndarray, habit: Key, start: int, trip: Journey) -> tuple[int, int]:
    """A trip's mode and seconds. A person makes like trips alike, give or take a few minutes."""
    key = branch(habit, 2 * trip.purpose + (trip.last_mode > 0))
    time = int(quantile(times, trip, uniform(key, -2), 0))
    mode = int(quantile(modes, Journey(*trip[:-1], time), uniform(key, -3), 0))
    return mode, seconds_at(time + uniform(key, start))
