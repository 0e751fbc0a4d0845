"""Areas that each hold enough people: blocks of a grid, as small as the people in them allow.

A square is named by its Z-order code, in which the bits of its column and row alternate. Dropping the last
`level` bits names the block of 2^level squares around it, so no block's outline depends on the records.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stsepr_mesa.space.squares import Grid, unpack

NO_AREA = -1
_BITS = 30
# A grid's origin is a city's centre. At a third of the range, it is far from the edges of large blocks.
_ORIGIN = (1 << _BITS) // 3
_WIDE_M = 16_000  # areas grow to this width at least, if they must
_MOST = 0.95  # beyond that width, they grow only until they hold this share of the visits


def codes_at(grid: Grid, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """The Z-order code of the square under each point."""
    column, row = (np.clip(axis + _ORIGIN, 0, (1 << _BITS) - 1) for axis in unpack(grid.keys(lat, lng)))
    codes = np.zeros(len(column), np.int64)
    for bit in range(_BITS):
        codes |= (column >> bit & 1) << 2 * bit | (row >> bit & 1) << 2 * bit + 1
    return codes


def centres_of(grid: Grid, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latitudes and longitudes of squares."""
    column, row = (sum((codes >> 2 * bit + axis & 1) << bit for bit in range(_BITS)) for axis in (0, 1))
    lng, lat = grid.degrees(np.asarray(column) - _ORIGIN + 0.5, np.asarray(row) - _ORIGIN + 0.5)
    return lat, lng


def scrambled(values: np.ndarray) -> np.ndarray:
    """A fixed shuffle of whole numbers, for choices that must owe nothing to the records."""
    return (pd.util.hash_array(values) >> np.uint64(1)).astype(np.int64)


@dataclass(frozen=True)
class Areas:
    """An area is a block, without the smaller areas inside it. They are numbered from the smallest."""

    level: np.ndarray
    block: np.ndarray

    @classmethod
    def holding(cls, min_people: int, person: np.ndarray, codes: np.ndarray, grid: Grid) -> Self:
        """The areas in which `min_people` of these visitors to squares come together.

        A few far visits would need an area of mostly empty land, so they are left with none.
        """
        wide = max(int(np.ceil(2 * np.log2(_WIDE_M / grid.size))), 0)
        levels, blocks, visits = [], [], len(codes)
        for level in range(2 * _BITS + 1):
            if level > wide and (len(codes) <= (1 - _MOST) * visits or len(np.unique(person)) < min_people):
                break
            number, block = pd.factorize(codes >> level, sort=True)
            people = np.bincount(pd.unique(number << 32 | person) >> 32, minlength=len(block))
            levels.append(np.full((people >= min_people).sum(), level))
            blocks.append(block[people >= min_people])
            person, codes = (column[people[number] < min_people] for column in (person, codes))
        return cls(np.concatenate(levels), np.concatenate(blocks))

    @classmethod
    def around_most(cls, codes: np.ndarray, grid: Grid) -> Self:
        """The one wide block with most of the squares, for people too few to fill any area."""
        level = max(int(np.ceil(2 * np.log2(_WIDE_M / grid.size))), 4)
        blocks, counts = np.unique(codes >> level, return_counts=True)
        return cls(np.array([level]), blocks[[counts.argmax()]])

    def __len__(self) -> int:
        return len(self.level)

    def of(self, codes: np.ndarray) -> np.ndarray:
        """The area of each square, or `NO_AREA`."""
        area = np.full(len(codes), NO_AREA)
        for level in np.unique(self.level)[::-1]:
            numbers = np.flatnonzero(self.level == level)
            found = pd.Index(self.block[numbers]).get_indexer(codes >> level)
            area[found >= 0] = numbers[found[found >= 0]]
        return area

    @property
    def middles(self) -> np.ndarray:
        """A square near the centre of each block."""
        return self.block << self.level | (3 << self.level) >> 2

    def scattered(self, counts: np.ndarray) -> np.ndarray:
        """At least so many squares of each block, or all of them: one from each of its equal parts."""
        halvings = np.minimum(np.ceil(np.log2(np.maximum(counts, 1))).astype(np.int64), self.level)
        area = np.repeat(np.arange(len(self)), 1 << halvings)
        part = np.arange(len(area)) - (np.cumsum(1 << halvings) - (1 << halvings))[area]
        spare = (self.level - halvings)[area]
        first = self.block[area] << self.level[area] | part << spare
        return np.unique(first | scrambled(first + spare) & (1 << spare) - 1)
