"""Where each person lives and works, going by their own records alone."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.groups import is_first, opens_group, pair_numbers

T = TypeVar("T")
_MOST_NIGHTS = 3  # a weekend's; a longer silence says no more about where someone slept
_MORNING, _FEWEST_NIGHTS = 7 * HOUR, 3


def remembered(find: Callable[[Stays], T]) -> Callable[[Stays], T]:
    """For what several statistics need of the same records. It is forgotten with them."""
    found: WeakKeyDictionary[Stays, T] = WeakKeyDictionary()

    @wraps(find)
    def recall(records: Stays) -> T:
        return found[records] if records in found else found.setdefault(records, find(records))

    return recall


def favourites(records: Stays, taken: list[np.ndarray], *weights: np.ndarray) -> np.ndarray:
    """Each person's tile of most weight, other than those `taken`, or `NONE`.

    Later weights break ties, then the number of records, and then the tile seen first wins.
    """
    pair = pair_numbers(records.person, records.tile)
    first = is_first(pair)
    person, tile = records.person[first], records.tile[first]
    leading, firsts = np.ones(len(tile), bool), np.flatnonzero(opens_group(person))
    for place in taken:
        leading &= tile != place[person]
    for weight in (*weights, None):
        total = np.where(leading, np.bincount(pair, weight), -np.inf)
        leading &= total == np.maximum.reduceat(total, firsts)[person]
    places, rows = np.full(len(records.people), NONE), np.flatnonzero(leading)
    rows = rows[opens_group(person[rows])]
    places[person[rows]] = tile[rows]
    return places


@remembered
def find_homes(records: Stays) -> np.ndarray:
    """Each person's tile with most records at night, or else where they were last seen before most nights.

    Someone who is seen only on arriving, at 09:00 and 17:00, has no record at night.
    """
    hour, nights = records.hour, np.diff((records.seconds - 3 * HOUR) // DAY, append=0)
    nights = np.where(np.roll(records.continues, -1), np.minimum(nights, _MOST_NIGHTS), 1)
    return favourites(records, [], (hour >= 19) | (hour < 7), nights)


def sleeps_at_home(records: Stays) -> np.ndarray:
    """Whether each person spends night after night where `find_homes` has them.

    With sparse records that place is often just a haunt, such as a station or an airport. It counts as a
    bed if they are there late on a good share of the days when they are seen, some of them in a row.
    """
    there, hour = records.tile == find_homes(records)[records.person], records.hour
    day = (records.seconds - _MORNING) // DAY
    last = np.roll(opens_group(records.person, day), -1)
    days = np.bincount(records.person, last)

    def night_after_night(rows: np.ndarray, share: float) -> np.ndarray:
        person, night = records.person[rows], day[rows]
        again = ~opens_group(person) & (np.diff(night, prepend=0) == 1)
        nights, in_a_row = (
            np.bincount(person, each, len(days)) for each in (opens_group(person, night), again)
        )
        enough = np.maximum(np.minimum(_FEWEST_NIGHTS, days), share * days)
        return (nights >= enough) & (in_a_row >= np.minimum(days - 1, 1))

    # Someone who is seen once a day ends every day there, wherever it is.
    evenings = night_after_night(there & (last | (hour >= 19) | (hour < 7)), 0.4) & (
        records.counts >= 1.5 * days
    )
    return evenings | night_after_night(there & ((hour >= 22) | (hour < 6)), 0.2)


@remembered
def find_workplaces(records: Stays) -> tuple[np.ndarray, np.ndarray]:
    """Each person's tile, other than home, with most weekdays seen there in office hours; and those days."""
    return workplaces_among(records, True)


def workplaces_among(records: Stays, eligible: np.ndarray | bool) -> tuple[np.ndarray, np.ndarray]:
    """The same, going by only some of the records."""
    hour, workday = records.hour, np.zeros(len(records), bool)
    office = eligible & (records.weekday < 5) & (hour >= 9) & (hour < 17)
    day = np.cumsum(opens_group(records.person, records.seconds // DAY))
    workday[office] = is_first(pair_numbers(day[office], records.tile[office]))
    work = favourites(records, [find_homes(records)], workday, office)
    return work, np.bincount(records.person, workday & (records.tile == work[records.person]))
