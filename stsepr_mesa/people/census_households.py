"""The homes of a census: each zone gets its share of the people, and of the households and ages.

A zone's households are picked among some that a survey's trees have generated. They are weighted to suit
the zone, as in iterative proportional fitting, and then what is still amiss is put right.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.allocation import choice_in_rows, even_draws, ranks_within, rounded
from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.core.draws import Stream, choice_by_row, generator
from stsepr_mesa.people.households import in_households
from stsepr_mesa.schedulers.days import ADULT, LARGEST_HOUSEHOLD, REMOTENESS, YEARS
from stsepr_mesa.space.census import Census
from stsepr_mesa.space.smoothing import remote_groups

_POOL = 4000  # people generated for each group of remoteness
_ROUNDS, _ZONES_AT_ONCE = 30, 512
_EXACT_FROM = 8  # households; making fewer add up to a zone's people would distort their sizes
_OLDEST = 127
_INTO_A_BAND = 5  # years at most, for someone who is moved to the next


def housed_in_zones(run: Any, people: pd.DataFrame, drawn: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """The people with the homes that were to be `drawn`, and the zones of those, with `NONE` for the others.

    If everyone's home is free to choose and they live whole days, they get a `household` and an `age` too.
    """
    zoning, rng = run.zoning, generator(run.seed, Stream.HOMES)
    columns, population = {}, zoning.census.counts["population"]
    if run.whole_days and drawn.all() and "household" not in people:
        zone, size, age = _households(run, len(people), rng)
        unit = np.repeat(np.arange(len(size)), size)
        columns = {"household": people.index.to_numpy()[firsts(size)][unit], "age": age.astype(np.int16)}
    else:
        unit = _own_households(people[drawn])
        size, order = np.bincount(unit), rng.permutation(unit.max() + 1)
        zone = np.empty(len(size), np.int64)
        line = np.repeat(np.arange(len(population)), rounded(population, len(unit), rng))
        zone[order] = line[firsts(size[order]) + size[order] // 2]
    tile = choice_in_rows(zoning.shares(zoning.dwellings), zone, even_draws(zone, rng))
    home, home_zone = people["home"].to_numpy(np.int32, copy=True), np.full(len(people), NONE)
    home[drawn], home_zone[drawn] = tile[unit], zone[unit]
    return people.assign(home=home, **{key: columns[key] for key in columns if key not in people}), home_zone


def _own_households(people: pd.DataFrame) -> np.ndarray:
    """A number for each household of the user's, and for each person without one."""
    number = people["household"].factorize()[0] if "household" in people else np.full(len(people), NONE)
    return np.where(number == NONE, number.max() + np.cumsum(number == NONE), number)


class Pool(NamedTuple):
    """Generated households, from the smallest."""

    size: np.ndarray
    first: np.ndarray  # the position in `ages` of the oldest member, whom the others follow
    remoteness: np.ndarray
    ages: np.ndarray

    @classmethod
    def of(cls, run: Any) -> Self:
        """Whole households, even where the run's own would be only the adults who make records."""
        table = pd.DataFrame({"remoteness": np.repeat(np.arange(REMOTENESS), _POOL), "home": 0, "base": 0})
        table = in_households(replace(run, scheduler=None), table, np.ones(len(table), bool))
        table = table.sort_values(["household", "age"], ascending=[True, False])
        _, first, size = np.unique(table["household"], return_index=True, return_counts=True)
        order = np.argsort(size, kind="stable")
        remoteness, ages = (table[name].to_numpy(np.int64) for name in ("remoteness", "age"))
        return cls(size[order], first[order], remoteness[first[order]], ages)

    def bands(self, census: Census) -> np.ndarray:
        """For each household, the share of its members in each of the census's bands of age."""
        if census.first_ages is None:
            return np.empty((len(self.size), 0), np.float32)
        bands = np.eye(len(census.first_ages))[np.digitize(self.ages, census.first_ages) - 1]
        below = np.insert(np.cumsum(bands, axis=0), 0, 0, axis=0)
        return ((below[self.first + self.size] - below[self.first]) / self.size[:, None]).astype(np.float32)


def _heads(census: Census) -> np.ndarray:
    """Households for each resident. A prison or a hall has none, and gets those of the whole city."""
    households, population = census.counts["households"], census.counts["population"]
    heads = np.where(
        households > 0, households / np.maximum(population, 1e-9), households.sum() / population.sum()
    )
    return heads.clip(1 / LARGEST_HOUSEHOLD, 1)


def _age_shares(ages: np.ndarray) -> np.ndarray:
    """A zone with no ages has those of all."""
    ages = np.where(ages.any(axis=1, keepdims=True), ages, ages.sum(axis=0))
    return ages / ages.sum(axis=1, keepdims=True)


class Weights:
    """How often each zone has each of the pool's households. Their ages and their size tilt that."""

    def __init__(self, pool: Pool, census: Census, remoteness: np.ndarray) -> None:
        self.pool, self.remoteness = pool, remoteness
        self.traits = np.column_stack([pool.bands(census), pool.size]).astype(np.float32)
        self.tilt = np.zeros((len(remoteness), self.traits.shape[1]), np.float32)
        self.heads = np.zeros(len(remoteness))  # households for each resident
        shares = None if census.ages is None else _age_shares(census.ages)
        sizes = 1 / _heads(census) if "households" in census.counts else None
        for zones, members in self._blocks(census.counts["population"] > 0):
            bands, size = self.traits[members, :-1], self.traits[members, -1]
            for _ in range(1 if shares is None and sizes is None else _ROUNDS):
                weights = self._of(zones, members)
                weights /= weights.sum(axis=1, keepdims=True)
                mean = weights @ size
                self.heads[zones] = 1 / mean
                if shares is not None:  # generalised iterative scaling
                    made = weights @ (bands * size[:, None]) / mean[:, None]
                    self.tilt[zones, :-1] += np.log((shares[zones] + 1e-4) / (made + 1e-4)).clip(-1, 1)
                if sizes is not None:  # half a step of Newton's method
                    spread = np.maximum(weights @ size**2 - mean**2, 0.01)
                    self.tilt[zones, -1] += ((sizes[zones] - mean) / spread).clip(-1, 1) / 2

    def _blocks(self, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for group in range(REMOTENESS):
            zones = np.flatnonzero(wanted & (self.remoteness == group))
            for first in range(0, len(zones), _ZONES_AT_ONCE):
                yield zones[first : first + _ZONES_AT_ONCE], np.flatnonzero(self.pool.remoteness == group)

    def _of(self, zones: np.ndarray, members: np.ndarray) -> np.ndarray:
        logs = self.tilt[zones] @ self.traits[members].T
        return np.exp((logs - logs.max(axis=1, keepdims=True)).clip(min=-40))

    def picked(self, counts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The zone and the number in the pool of each household, for so many in each zone."""
        parts = []
        for zones, members in self._blocks(counts > 0):
            row = np.repeat(np.arange(len(zones)), counts[zones])
            draws = even_draws(row, rng, np.arange(len(row)))
            parts.append(
                [zones[row], members[choice_by_row(self._of(zones, members).astype(float), row, draws)]]
            )
        zone, member = np.hstack(parts)
        order = rng.permutation(len(zone))  # so that any range of people is a fair sample
        return zone[order], member[order]


def _households(run: Any, people: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each household's zone and size, and each person's age."""
    census, pool = run.zoning.census, Pool.of(run)
    by_tile = remote_groups(run.tiles, run.residents, run.residents, REMOTENESS)
    weights = Weights(pool, census, np.rint(run.zoning.shares(None) @ by_tile))
    due = census.counts["population"] * people / census.population
    homes_due = due * (_heads(census) if "households" in census.counts else weights.heads)
    # Totals are exact for each large zone, and for group 0, which is all the small ones together.
    large = homes_due >= _EXACT_FROM
    group = np.cumsum(large) * large
    totals, homes = rounded(np.bincount(group, due), people, rng), np.bincount(group, homes_due)
    homes = rounded(homes, round(homes.sum()), rng).clip(-(-totals // LARGEST_HOUSEHOLD), totals)
    zone, member = weights.picked(
        np.where(large, homes[group], rounded(homes_due * ~large, homes[0], rng)), rng
    )
    size = _adding_up(pool.size[member], group[zone], totals, rng)
    # A household that has shrunk has lost its youngest, and one that has grown has another of that age.
    rank = np.arange(people) - np.repeat(firsts(size), size)
    place = np.minimum(rank, np.repeat(pool.size[member] - 1, size))
    age = pool.ages[np.repeat(pool.first[member], size) + place]
    if census.ages is not None:
        shares = np.column_stack([np.bincount(group, due * band) for band in _age_shares(census.ages).T])
        age = _in_bands(age, rank == 0, np.repeat(group[zone], size), shares + 1e-12, census.first_ages, rng)
    return zone, size, age


def _adding_up(
    size: np.ndarray, group: np.ndarray, totals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Some households gain or lose a member, until each group has its total."""
    while (gap := (totals - np.bincount(group, size, len(totals)).astype(np.int64))[group]).any():
        able = np.flatnonzero(np.where(gap > 0, size < LARGEST_HOUSEHOLD, (gap < 0) & (size > 1)))
        chosen = able[ranks_within(group[able], rng.permutation(len(able))) < np.abs(gap[able])]
        size[chosen] += np.sign(gap[chosen])
    return size


def _in_bands(
    age: np.ndarray,
    is_head: np.ndarray,
    group: np.ndarray,
    shares: np.ndarray,
    first_ages: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """A group's people fill its bands from the youngest up. No head of a household becomes a child."""
    band = choice_by_row(
        shares, group, even_draws(group, rng, np.argsort(age.astype(np.int8), kind="stable"))
    )
    low, high = first_ages[band], np.append(first_ages[1:] - 1, _OLDEST)[band]
    into = rng.integers(np.minimum(high - low + 1, _INTO_A_BAND))
    moved = np.where(age < low, low + into, np.where(age > high, high - into, age))
    return np.where(is_head, np.maximum(moved, np.minimum(age, ADULT * YEARS)), moved)
