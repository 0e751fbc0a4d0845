"""Records on tiles as plain arrays, with the groupings that every fit needs."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR

MONDAY = np.datetime64("1900-01-01", "s")


class Observations(NamedTuple):
    """Sorted by person and time."""

    person: np.ndarray  # numbered from 0
    time: np.ndarray  # seconds on the wall clock since a Monday's midnight
    tile: np.ndarray

    @classmethod
    def of(cls, records: pd.DataFrame) -> Self:
        """From a sorted trajectory table with tile numbers."""
        person = pd.factorize(records["uid"])[0]
        wall = records["datetime"].dt.tz_localize(None).to_numpy()
        time = (wall.astype("datetime64[s]") - MONDAY).astype(np.int64)
        # In the hour that the clocks repeat, time stands still rather than run backwards.
        time = np.maximum.accumulate(time + (person << 36)) - (person << 36)
        return cls(person, time, records["tile"].to_numpy(np.int64))

    @property
    def people(self) -> int:
        return int(self.person[-1]) + 1

    @property
    def hour(self) -> np.ndarray:
        return self.time % DAY // HOUR

    @property
    def on_weekday(self) -> np.ndarray:
        return self.time // DAY % 7 < 5

    def where(self, keep: np.ndarray) -> Self:
        return type(self)(*(column[keep] for column in self))

    def night_homes(self) -> np.ndarray:
        """Each person's tile with most records from 19:00 to 07:00, or else with most records."""
        night = (self.hour >= 19) | (self.hour < 7)
        return self.tile[commonest(self.person, self.tile, night, np.ones(len(night)))]


def opens_group(*columns: np.ndarray) -> np.ndarray:
    """Where a row differs from the one before in any column."""
    opens = np.ones(len(columns[0]), bool)
    opens[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return opens


def pair_numbers(group: np.ndarray, value: np.ndarray) -> np.ndarray:
    """A number for each distinct (group, value), in order of first appearance."""
    return pd.factorize(group.astype(np.int64) << 32 | value)[0]


def commonest(group: np.ndarray, value: np.ndarray, *weights: np.ndarray) -> np.ndarray:
    """For each run of equal `group`, the first row of the value with the largest total weight.

    Later weights break ties, and then the value seen first wins.
    """
    pair, opens = pair_numbers(group, value), opens_group(group)
    firsts, run = np.flatnonzero(opens), np.cumsum(opens) - 1
    leading = np.ones(len(group), bool)
    for weight in weights:
        total = np.where(leading, np.bincount(pair, weight)[pair], -np.inf)
        leading = total == np.maximum.reduceat(total, firsts)[run]
    rows = np.flatnonzero(leading)
    return rows[opens_group(run[rows])]


def histogram_rows(*columns: np.ndarray) -> np.ndarray:
    """The distinct rows of the columns in order, each followed by how often it occurs."""
    return (
        pd.DataFrame(dict(enumerate(columns))).value_counts(sort=False).sort_index().reset_index().to_numpy()
    )


def rounded(values: np.ndarray, per_doubling: int) -> np.ndarray:
    """To steps of equal ratio, so that a histogram's row stands for a kind of person."""
    with np.errstate(divide="ignore"):
        return np.round(2 ** (np.round(np.log2(values) * per_doubling) / per_doubling), 4)


def significant(values: np.ndarray, digits: int = 4) -> np.ndarray:
    """Fitted values cut to the digits that matter, which keeps a profile small."""
    return np.array([float(f"{value:.{digits}g}") for value in np.ravel(values)]).reshape(np.shape(values))
