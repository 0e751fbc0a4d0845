"""How few known points single out a person: the unicity of de Montjoye, Hidalgo, Verleysen & Blondel (2013).

A point is a tile and an hour in which someone was there.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

POINTS = (2, 3, 4)
_MOST_SOUGHT = 2000  # people


class Points(NamedTuple):
    """A row for each record. Anyone's rows are all in one such table."""

    person: np.ndarray
    point: np.ndarray

    @classmethod
    def of(cls, person: np.ndarray, tile: np.ndarray, hour: np.ndarray) -> "Points":
        """From numbers of people, of tiles and of hours, none negative."""
        return cls(person, hour.astype(np.int64) << 32 | tile)


class Exposure(NamedTuple):
    """Shares of the real people who have so many points."""

    points: int
    sought: int
    singled_out: float  # whose points no other real person has all of
    found: float  # whose points some synthetic person has all of


def _holders(known: np.ndarray, among: Points) -> np.ndarray:
    """For each row of known points, how many people have them all."""
    distinct, column = np.unique(known, return_inverse=True)
    place = pd.Index(distinct).get_indexer(among.point)
    people, person = np.unique(among.person[place >= 0], return_inverse=True)
    has = sparse.csr_array((np.ones(len(person)), (place[place >= 0], person)), (len(distinct), len(people)))
    rows = np.repeat(np.arange(len(known)), known.shape[1])
    sought = sparse.csr_array((np.ones(known.size), (rows, column.ravel())), (len(known), len(distinct)))
    return ((sought @ has.sign()) == known.shape[1]).sum(axis=1)


def exposure(real: Points, synthetic: Iterable[Points], rng: np.random.Generator) -> list[Exposure]:
    """Someone knows some of a real person's points, drawn at random, and looks for them in both data sets."""
    people = np.unique(real.person)
    rows = np.isin(real.person, rng.permutation(people)[:_MOST_SOUGHT])
    own = pd.DataFrame({"person": real.person[rows], "point": real.point[rows]}).drop_duplicates()
    own = own.iloc[rng.permutation(len(own))].sort_values("person", kind="stable")
    rank, count = own.groupby("person").cumcount(), own.groupby("person")["point"].transform("size")
    known = [own["point"][(rank < each) & (count >= each)].to_numpy().reshape(-1, each) for each in POINTS]
    known = [each for each in known if len(each)]
    found = [np.zeros(len(each), bool) for each in known]
    for part in synthetic:
        found = [before | (_holders(each, part) > 0) for before, each in zip(found, known, strict=True)]
    return [
        Exposure(each.shape[1], len(each), float(np.mean(_holders(each, real) == 1)), float(hit.mean()))
        for each, hit in zip(known, found, strict=True)
    ]
