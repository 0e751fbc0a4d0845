"""A household's outing of the day: some of its members leave home together, and come back together.

Every draw is from the household's key, so each member works out the same outing without asking the others.
"""

from typing import Any

import numpy as np

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import Key, branch, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.evidence.trees import find_leaf, quantile, share_of
from stsepr_mesa.schedulers.base import HOME, OTHER
from stsepr_mesa.schedulers.days import (
    ADULT,
    AGE_BANDS,
    AROUND_HOME,
    AT_SCHOOL,
    AT_WORK,
    END,
    IN_COMPANY,
    NO_OUTINGS,
    OUT,
    SCHOOL_AGE,
    SHORTEST_LEG,
    TO_ANCHOR,
    USUAL_REACH,
    Days,
    Household,
    Journey,
    Moment,
    half_hours,
    seconds_at,
    time_bin,
    travel,
)
from stsepr_mesa.schedulers.duties import duty_today

_ATTEMPTS = 8  # to find two who go, and an adult if one is under school age
_FOR_DAYS, _FOR_REACH = 2**20, -6  # children of a household's habit; see also `duties.py` and `errands.py`


@jitable
def _age(row: Row, member: int) -> Any:
    return np.int64(row.ages[member])


@jitable
def _gather(days: Days, row: Row, key: Key) -> tuple[int, int]:
    """A bit for each member who goes, and a bit for each who is free today."""
    free = adults = children = 0
    youngest_free, size = AGE_BANDS, np.int64(row.household_size)
    for member in range(size):
        if duty_today(row, member) == OUT:
            free, youngest_free = free | 1 << member, _age(row, member)
            adults, children = adults + (youngest_free >= ADULT), children + (youngest_free < ADULT)
    who = np.int64(row.weekday), size, np.int64(row.remoteness), np.int64(row.ages[size - 1])
    home = (*who, youngest_free, adults, children)
    goes_out = share_of(days.parties, find_leaf(days.parties, home), 1)
    for attempt in range(_ATTEMPTS if uniform(key, 0) < goes_out else 0):
        party = joined = grown = youngest = 0
        free_left = adults + children
        for member in range(size):
            age, is_free = _age(row, member), free >> member & 1
            free_left -= is_free
            asked = Household(*home, age, is_free, size - 1 - member, free_left, joined, grown)
            if uniform(key, 8 * (1 + attempt) + member) < share_of(
                days.joins, find_leaf(days.joins, asked), 1
            ):
                party, joined, grown = party | 1 << member, joined + 1, grown + (age >= ADULT)
                youngest = age
        if joined > 1 and (grown or youngest >= SCHOOL_AGE):
            return party, free
    return 0, free


@jitable
def plan_together(days: Days, row: Row) -> int:
    """Return how many of the household go out together today. If the person is one, note the outing."""
    row.party_leaves, habit = NONE, np.uint64(row.household_habit)
    if row.household_size < 2:
        return 0
    key = branch(habit, _FOR_DAYS + row.midnight // DAY)
    party, free = _gather(days, row, key)
    count, youngest, kind = 0, 0, OUT
    for member in range(row.household_size if party else 0):
        if party >> member & 1:
            count, youngest = count + 1, _age(row, member)
            if not free >> member & 1:
                kind = AT_WORK if AT_WORK in (kind, np.int64(row.duties[member])) else AT_SCHOOL
    if not party >> row.rank & 1:
        return count

    weekday, remoteness, dawn = np.int64(row.weekday), np.int64(row.remoteness), row.midnight + DAWN
    who, at_home = (weekday, youngest, remoteness, kind, 0, 0), (0, 0, 0, HOME, HOME, 0, 0, 0, 0)
    purpose = int(
        quantile(days.purposes, Moment(*who, 0, *at_home, END, 0, count), uniform(key, 1), NO_OUTINGS)
    )
    purpose = OTHER if purpose == NONE else purpose
    wait = seconds_at(quantile(days.stays, Moment(*who, 0, *at_home, purpose, 0, count), uniform(key, 2), 0))
    leaves = dawn + min(wait, DAY - HOUR)
    time = half_hours(leaves - row.midnight)
    luck = uniform(branch(habit, _FOR_REACH), purpose) if uniform(key, 3) < USUAL_REACH else uniform(key, 4)
    aim = int(quantile(days.aims, Moment(*who, time, *at_home, purpose, 0, count), luck, 1 << TO_ANCHOR))
    ring = SHORTEST_LEG if aim == NONE else aim % AROUND_HOME
    trip = Journey(ring, purpose, IN_COMPANY, remoteness, weekday, time, 0, 0, 0, 0)
    mode, seconds = travel(days.travel_times, days.modes, habit, leaves, trip)
    came = 1, seconds // (HOUR // 4), 0, purpose, HOME, ring, time_bin(seconds), mode + 1, ring
    there = Moment(*who, half_hours(leaves + seconds - row.midnight), *came, HOME, 0, count)
    returns = leaves + seconds + seconds_at(quantile(days.stays, there, uniform(key, 5), 0))
    row.party_leaves, row.party_returns = leaves, min(returns, dawn + DAY - 1)
    row.party_purpose, row.party_ring = purpose, ring
    return count
