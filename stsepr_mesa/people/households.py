"""Households, with their members' ages and roles, as a survey has them."""

from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.draws import Key, Stream, branch, uniform, uniforms
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.evidence.groups import opens_group
from stsepr_mesa.evidence.trees import quantile
from stsepr_mesa.schedulers.days import (
    ADULT,
    AGE_BANDS,
    LARGEST_HOUSEHOLD,
    LARGEST_PARTY,
    YEARS,
    Days,
    Resident,
)
from stsepr_mesa.schedulers.duties import ROLES, listed_members, role_shares

_SHARED = ("home", "base", "remoteness")
_FOR_SIZE, _FOR_ROLE, _FOR_SAMPLE, _FOR_MEMBER, _FOR_HABIT = -2, -3, -4, -5, -6
_MOST_SAMPLED, _ATTEMPTS = 4, 40


def in_households(run: Any, people: pd.DataFrame, drawn: np.ndarray) -> pd.DataFrame:
    """The people, with a `household`, an `age` and a `role`. The user's own columns of those names count.

    A household takes its first member's home. Where homes are not free to choose, since they were supplied
    or go with a person's records, it is formed among those who live on one tile. People who stand for the
    makers of records are all adults.
    """
    keys, remoteness = run.keys(Stream.HOUSEHOLDS, people), people["remoteness"].to_numpy(np.int64)
    free = drawn & (not run.around_records)
    group = np.where(free, NONE, people["home"])
    head, age = np.empty(len(people), np.int64), np.empty(len(people), np.int64)
    order = np.argsort(group, kind="stable")
    stop = np.searchsorted(group[order], group[order], "right")
    scratch = np.empty(LARGEST_HOUSEHOLD, np.int64)
    _form(run.days, keys, remoteness, order, stop, ADULT * run.around_records, scratch, head, age)
    if "household" in people:
        number = people["household"].factorize(use_na_sentinel=False)[0]
        head = np.where(
            people["household"].isna(),
            np.arange(len(people)),
            np.unique(number, return_index=True)[1][number],
        )
        free = drawn
    shared = {name: np.where(free, people[name].to_numpy()[head], people[name]) for name in _SHARED}
    if run.around_records:
        shared["base"] = np.where(people["base"] == people["home"], shared["home"], people["base"])
    years = pd.to_numeric(people.get("age", pd.Series(age)), errors="coerce").to_numpy(float, na_value=np.nan)
    band = (np.where(years >= 0, years, age) // YEARS).clip(max=AGE_BANDS - 1).astype(np.int8)
    limits = role_shares(run.days).cumsum(axis=2)[band, shared["remoteness"]]
    role = (uniforms(keys, _FOR_ROLE)[:, None] >= limits).sum(axis=1)
    if run.around_records:  # some people's records show a workplace
        role[run.scheduler.workers(run.keys(Stream.DIARIES, people))[0]] = ROLES.index("worker")
    if "role" in people:
        stated = pd.Index(ROLES).get_indexer(people["role"])
        role = np.where(stated == NONE, role, stated)
    oldest, rank = _in_groups(head, shared["home"], band)
    shown = {
        "household": people.index.to_numpy()[head],
        "age": age.astype(np.int16),
        "role": pd.Categorical.from_codes(role, ROLES),
    }
    return people.assign(
        **{name: values for name, values in shown.items() if name not in people},
        **shared,
        age_band=band,
        anchored=role != ROLES.index("other"),
        studies=role == ROLES.index("student"),
        household_list=listed_members(oldest, rank, band, role),
        household_habit=(uniforms(keys[oldest], _FOR_HABIT) * 2**32).astype(np.uint32),
    )


def _in_groups(head: np.ndarray, home: np.ndarray, band: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The oldest of those with whom each person may go out, and their own rank by age among them.

    Those are the members who share their home. Too many are dealt into groups, so that each has adults.
    """
    order = np.lexsort((-band, home, head))
    opens = opens_group(head[order], home[order])
    first, number = np.flatnonzero(opens), np.cumsum(opens) - 1
    groups = -(-np.bincount(number) // LARGEST_PARTY)
    rank, group = np.divmod(np.arange(len(order)) - first[number], groups[number])
    back = np.argsort(order)
    return order[first[number] + group][back], rank[back]


@kernel
def _form(
    days: Days,
    keys: np.ndarray,
    remoteness: np.ndarray,
    order: np.ndarray,
    stop: np.ndarray,
    youngest: int,
    ages: np.ndarray,
    head: np.ndarray,
    age: np.ndarray,
) -> None:
    """Each household takes the next people in `order`, until it is full or reaches their group's `stop`."""
    place = 0
    while place < len(order):
        first = order[place]
        for attempt in range(_ATTEMPTS):
            key = branch(keys[first], attempt)
            size = _draw_ages(days, key, remoteness[first], youngest, ages)
            taken = min(size, stop[place] - place)
            # A sample meets members of a large household more often than those of a small one.
            if uniform(key, _FOR_SAMPLE) * _MOST_SAMPLED * taken < size:
                break
        if size == 0:  # a survey of children
            size, taken, ages[0] = 1, 1, youngest * YEARS
        offset = int(uniform(key, _FOR_MEMBER) * size) * (taken < size)
        for rank in range(taken):
            head[order[place + rank]], age[order[place + rank]] = first, ages[(offset + rank) % size]
        place += taken


@jitable
def _draw_ages(days: Days, key: Key, remoteness: int, youngest: int, ages: np.ndarray) -> int:
    """Write those of one household that are not below a band of age, and return how many they are."""
    size, count, oldest, previous = (
        int(quantile(days.sizes, (remoteness,), uniform(key, _FOR_SIZE), 0)),
        0,
        0,
        0,
    )
    for rank in range(size):
        band = quantile(days.ages, Resident(remoteness, size, rank, oldest, previous), uniform(key, rank), 0)
        ages[count], previous = int(band * YEARS), int(band)
        count, oldest = count + (band >= youngest), oldest if rank else previous
    return count
