"""How well a run's people add up to a census."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from stsepr_mesa.space.census import Census

_ADULT = 18


def common_part(real: np.ndarray | csr_array, made: np.ndarray | csr_array) -> float:
    """The share that two tables of counts have in common once their totals are equal: Sørensen's index."""
    return float(1 - abs(real / real.sum() - made / made.sum()).sum() / 2)


class Total(NamedTuple):
    """One of a census's counts, against the run's people."""

    name: str
    counted: float
    made: int
    misplaced: float  # the share of `made` that would have to change zone, or band, for a perfect match


def commuters(people: pd.DataFrame, studying: bool = False) -> pd.DataFrame:
    """Those of a people table who work, or else study, in a zone."""
    studies = people["role"] == "student" if "role" in people else False
    return people[people["work_zone"].notna() & (studies == studying)]


def by_zone(zones: pd.Series) -> np.ndarray:
    """How many have each zone, in the census's order."""
    return zones.value_counts(sort=False).to_numpy()


def years_of(people: pd.DataFrame) -> pd.Series:
    """Ages as numbers; missing where the run has none, or the user's own are words."""
    return pd.to_numeric(people.get("age", pd.Series(np.nan, people.index)), errors="coerce")


def _pairs(row: np.ndarray, column: np.ndarray, shape: tuple[int, ...]) -> csr_array:
    known = (row >= 0) & (column >= 0)
    return csr_array((np.ones(known.sum()), (row[known], column[known])), shape)


def totals(people: pd.DataFrame, census: Census) -> list[Total]:
    """One for each count that both the census and a table like `model.population()` have."""
    workers, students, counts = commuters(people), commuters(people, studying=True), census.counts
    heads = people.drop_duplicates("household") if "household" in people else people[:0]
    young = years_of(students) < _ADULT
    zones = {
        "Residents": ("population", people["home_zone"]),
        "Households": ("households", heads["home_zone"]),
        "Jobs": ("jobs", workers["work_zone"]),
        "School places": ("school_places", students["work_zone"][young]),
        "College places": ("college_places", students["work_zone"][~young]),
    }
    sides = {name: (counts[kind], by_zone(made)) for name, (kind, made) in zones.items() if kind in counts}
    if census.ages is not None and census.first_ages is not None:
        band = np.digitize(years_of(people).fillna(-1), census.first_ages) - 1
        made = _pairs(people["home_zone"].cat.codes.to_numpy(), band, census.ages.shape)
        sides["Ages"] = census.ages, made.toarray()
    if census.commutes is not None:
        home, work = (workers[end].cat.codes.to_numpy() for end in ("home_zone", "work_zone"))
        listed = np.where(np.diff(census.commutes.indptr)[home] > 0, home, -1)
        sides["Commutes"] = census.commutes, _pairs(listed, work, census.commutes.shape)
    return [
        Total(name, float(real.sum()), int(made.sum()), 1 - common_part(real, made))
        for name, (real, made) in sides.items()
        if made.sum()
    ]


def describe_totals(people: pd.DataFrame, census: Census) -> str:
    """A sentence or two: the size of the sample, and what is misplaced."""
    scale = census.population and census.population / len(people)
    sample = f"Each person stands for {scale:,.{0 if scale >= 100 else 2}f} residents. " if scale else ""
    shares = ", ".join(f"{each.name.lower()} {each.misplaced:.1%}" for each in totals(people, census))
    return f"{sample}{f'Misplaced among the zones: {shares}.' if shares else ''}".strip()
