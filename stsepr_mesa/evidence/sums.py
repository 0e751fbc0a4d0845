"""The one way from records to an estimate: each person's statistics are bounded, summed and pooled here.

A statistic is a function of `(records, scope, *given)` that returns some tallies. What it says of a person
may depend only on their own records, on the scope, and on what it is given, which comes from earlier sums.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.data.outages import OutageRule, observed_spans
from stsepr_mesa.data.stays import Stays, centres
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.tessellation import Tessellation

MOST_A_DAY = 1440  # a person's records, on average over the period: one a minute
_SAMPLED_RECORDS = 300_000


@dataclass(frozen=True)
class Scope:
    """All that a fit knows besides its sums. Times are seconds on the wall clock since a Monday."""

    opening: int  # the midnight at which the period begins
    days: int
    spans: np.ndarray  # rows of (from, until) in which collection worked
    tiles: Tessellation  # those that may be shown
    relevance: np.ndarray | None = None  # if it was supplied
    off_land: np.ndarray | None = None  # keys of squares that may not be added; None if none may
    simulate: Any = None  # runs a whole model, for a fit by trial; see `fitting/trials.py`
    min_people: int = 1  # the fewest behind anything that is stored

    @property
    def most_records(self) -> int:
        """The most records that count of one person. Someone with more is thinned evenly."""
        return MOST_A_DAY * self.days


def _bounded(person: np.ndarray, amount: np.ndarray | None, bound: float) -> np.ndarray | None:
    """The rows' amounts, scaled down for anyone whose total exceeds the bound."""
    total = np.bincount(person, None if amount is None else np.abs(amount))
    if total.max(initial=0) <= bound:
        return amount
    return (bound / np.maximum(total, bound))[person] * (1 if amount is None else amount)


class Counts(NamedTuple):
    """Each row adds 1, or its `amount`, to a cell of a table. Its sum is that table."""

    person: np.ndarray
    cell: tuple[Any, ...]  # an index into each axis, as arrays that broadcast with `person`
    shape: tuple[int, ...]
    bound: float  # the most that one person adds to the whole table
    amount: np.ndarray | None = None

    def total(self, pooled: PooledMap | None = None) -> np.ndarray:
        """The table."""
        cell = np.ravel_multi_index(self.cell, self.shape) if self.shape else 0
        person, cell = (each.ravel() for each in np.broadcast_arrays(self.person, cell))
        amount = _bounded(person, None if self.amount is None else self.amount.ravel(), self.bound)
        return np.bincount(cell, amount, int(np.prod(self.shape))).reshape(self.shape)


class Kinds(NamedTuple):
    """For a table too sparse to list. Its sum is the distinct rows, each followed by its count."""

    person: np.ndarray
    columns: tuple[np.ndarray, ...]
    bound: float = 1
    fewest_on_tile: int = 0  # if set, the first column is a tile, which needs so many people to be listed

    def total(self, pooled: PooledMap) -> np.ndarray:
        """The rows, in order."""
        rows, amount = pd.DataFrame(dict(enumerate(self.columns))), _bounded(self.person, None, self.bound)
        rows["count"] = 1 if amount is None else amount
        if self.fewest_on_tile:
            people = pd.Series(self.person).groupby(rows[0]).transform("nunique")
            rows = rows[people >= max(self.fewest_on_tile, pooled.min_people)]
            rows[0] = pooled.same[rows[0]]
        return rows.groupby(list(range(len(self.columns))))["count"].sum().reset_index().to_numpy()


class OnTiles(NamedTuple):
    """Each row adds 1 to a tile, unless that is `NONE`. Its sum is by shown tile, with rare ones pooled."""

    person: np.ndarray
    tile: np.ndarray
    bound: float = 1
    appeal: np.ndarray | None = None  # by shown tile, for sharing out a pool's total
    hour: np.ndarray | None = None  # if given, the sum has a column for each hour of the day
    amount: np.ndarray | None = None  # in place of 1

    def total(self, pooled: PooledMap) -> np.ndarray:
        """The counts."""
        rows = self.tile != NONE
        person, tile = self.person[rows], self.tile[rows]
        amount = _bounded(person, None if self.amount is None else self.amount[rows], self.bound)
        if self.hour is None:
            return pooled.spread(person, tile, amount, self.appeal)
        count, of_exact, of_shown = pooled.pools(person, tile)
        totals = np.bincount(of_exact[tile] * 24 + self.hour[rows], amount, 24 * (count + 1)).reshape(-1, 24)
        pool = np.where(of_shown < 0, count, of_shown)
        return totals[pool] / np.bincount(pool)[pool, None]


class Summed(NamedTuple):
    """A table that a compiled loop has added up already. The loop itself must keep to the bound."""

    table: np.ndarray
    bound: float

    def total(self, pooled: PooledMap | None = None) -> np.ndarray:
        """The table."""
        return self.table


Tally = Counts | Kinds | OnTiles | Summed
Statistic = Callable[..., Tally | list[Any]]


class Sums:
    """All that an estimate gets: it names a statistic, and has its sum over the people in return."""

    def __init__(
        self,
        records: Stays,
        pooled: PooledMap,
        outages: OutageRule = "days",
        edges: np.ndarray | None = None,
        **known: Any,
    ) -> None:
        """`records` are on the map's exact tiles, `edges` join their people, and `known` is for `Scope`."""
        first, last = (int(time // DAY) for time in (records.seconds.min(), records.seconds.max()))
        spans = observed_spans(records.person, records.seconds, outages)
        self.scope = Scope(
            first * DAY, last - first + 1, spans, pooled.shown, min_people=pooled.min_people, **known
        )
        self._records = _thinned(replace(records, tiles=centres(pooled.exact)), self.scope.most_records)
        edges = np.empty((0, 2), np.int32) if edges is None else edges
        self._pooled, self._edges = pooled, edges[(edges < len(records.people)).all(axis=1)]
        self._answered: dict[tuple[Statistic, bool], Any] = {}

    def __call__(self, statistic: Statistic, *given: Any, sampled: bool = False, paired: bool = False) -> Any:
        """The sum of each of the statistic's tallies.

        A costly one may be `sampled`. A `paired` one also gets the friendships, and so is not of one person.
        One that is given nothing is summed once, however many fits ask for it.
        """
        if given:
            return self._sum(statistic, given, sampled, paired)
        if (statistic, sampled) not in self._answered:
            self._answered[statistic, sampled] = self._sum(statistic, given, sampled, paired)
        return deepcopy(self._answered[statistic, sampled])

    def _sum(self, statistic: Statistic, given: tuple[Any, ...], sampled: bool, paired: bool) -> Any:
        records, edges = self._sample if sampled else (self._records, self._edges)
        tallies = statistic(records, self.scope, *given, *[edges] * paired)
        if isinstance(tallies, list):
            return [tally.total(self._pooled) for tally in tallies]
        return tallies.total(self._pooled)

    @cached_property
    def _sample(self) -> tuple[Stays, np.ndarray]:
        """Enough whole people, renumbered, and the friendships among them."""
        records, edges, people = self._records, self._edges, len(self._records.people)
        wanted = max(200, people * _SAMPLED_RECORDS // len(records))
        if wanted >= people:
            return records, edges
        rng, chosen = np.random.default_rng(0), np.zeros(people, bool)
        # In a large population a random sample holds hardly any friends, so some pairs are taken too.
        chosen[rng.permutation(edges)[: wanted // 20].ravel()] = True
        chosen[rng.choice(people, wanted, replace=False)] = True
        among = edges[chosen[edges].all(axis=1)]
        return records.where(chosen[records.person]).present(), (np.cumsum(chosen) - 1)[among]


def _thinned(records: Stays, most: int) -> Stays:
    """Thinning whole records, unlike scaling each tally, keeps a person's statistics true to each other."""
    if records.counts.max() <= most:
        return records
    rank, count = np.arange(len(records)) - records.bounds[records.person], records.counts[records.person]
    return records.where(rank * most % count < most)


@dataclass(frozen=True)
class Fitter:
    """What a scheduler or rule learns from records. It names one as its `fitter`."""

    name: str  # in a profile
    stored: Any  # a NamedTuple of arrays, whose `check(tiles)` raises a ValueError if they are damaged
    estimate: Callable[..., Any]  # from `Sums`, and the fits that it `needs`, to the stored form
    needs: tuple["Fitter", ...] = ()
    by_products: tuple[tuple[str, Any], ...] = ()  # names and forms of more fits that the estimate returns
    from_survey: bool = False  # whether it learns from a travel survey, and not from records

    def learn(self, sums: Sums, fits: dict[str, Any]) -> None:
        """Add this fit to `fits` unless it is there, after those that it needs."""
        if self.name in fits:
            return
        for other in self.needs:
            other.learn(sums, fits)
        made = self.estimate(sums, *(fits[other.name] for other in self.needs))
        fits |= zip([self.name, *dict(self.by_products)], made if self.by_products else [made], strict=True)
