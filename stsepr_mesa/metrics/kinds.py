"""What a measure states in order to be seen: by reports, by verification, by what-if studies.

A measure is a subclass of one or more of the kinds here, in a file of `metrics/measures`.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stsepr_mesa.data.stays import Stays

ROUNDING = 1e-9  # an entropy of 1.75 bits or a similarity of 0.5 may be computed a hair below its edge
# Bins are centred on 250 m × √2^k, the distances between neighbours on the usual grids.
KM = tuple(2 ** (step / 2 + 0.25) for step in range(-9, 21))
DOUBLINGS = tuple(2**power + 0.5 for power in range(25))  # between whole numbers: 1 | 2 | 3–4 | 5–8 | ...


def ranges(edges: tuple[float, ...], digits: int = 9) -> tuple[str, ...]:
    """A label for each bin, with edges to so many significant digits."""
    values = [float(f"{edge:.{digits}g}") for edge in edges]
    shown = [f"{value:,.0f}" if value >= 100 and value % 1 != 0.5 else f"{value:g}" for value in values]
    return (f"< {shown[0]}", *(f"{a}–{b}" for a, b in pairwise(shown)), f"≥ {shown[-1]}")


def whole_ranges(edges: tuple[float, ...]) -> tuple[str, ...]:
    """A label for each bin of whole numbers from 1."""
    starts = [1, *(int(np.ceil(edge)) for edge in edges)]
    closed = (f"{a:,}" if a == b - 1 else f"{a:,}–{b - 1:,}" for a, b in pairwise(starts))
    return (*closed, f"{starts[-1]:,}+")


class Sample(NamedTuple):
    """The values behind the histogram of the measure `key`, and whose they are."""

    key: str
    values: np.ndarray
    owners: tuple[np.ndarray, ...]  # each value's person; two for a friendship, none for a location
    weights: np.ndarray | None = None


class Span(NamedTuple):
    """Some time of a run in a what-if study. Tiles are numbered as the run's."""

    stays: Stays  # cut to fit
    trips: Stays  # the stays that begin in it away from home, each with the `origin` of the trip there
    affected: np.ndarray  # by tile: whether it lies in an intervention's area
    contact_time: Callable[[], pd.DataFrame]  # as `analysis.contact_time`, with the column `at_home`


class Measure:
    """Something counted in trajectories. If it has one value a person, `of_people` serves every kind."""

    name: ClassVar[str]
    title: ClassVar[str]

    @property
    def key(self) -> str:
        """Its name in tables and stored histograms."""
        return self.name

    def of_people(self, stays: Stays, /) -> ArrayLike:
        """A value for each of `stays.people`, all of whom have a stay. NaN leaves a person out."""
        raise NotImplementedError(f"{type(self).__name__} needs the method of_people.")


class Distribution(Measure):
    """Scored in reports, as a histogram on fixed bins. Both ends are open, and a bin holds its lower edge."""

    unit: str
    edges: tuple[float, ...]
    meaning: str
    counted = "people"  # what the histogram counts
    typical: Literal["mean", "median", "first bin", "fullest bin"] = "mean"  # the figure in the verdict
    ratio = ""  # the verdict on unlike figures, around a {} for "2 times"
    bin_name = "{label} {unit}"  # how the verdict names a bin
    lacking = ""  # what data without a value have none of, if not `counted`
    circular = False

    @property
    def labels(self) -> tuple[str, ...]:
        """One for each bin."""
        return ranges(self.edges)

    @property
    def bins(self) -> int:
        """How many there are: one more than `edges`."""
        return len(self.edges) + 1

    def bin_of(self, values: ArrayLike) -> np.ndarray:
        """The number of each value's bin."""
        return np.searchsorted(np.array(self.edges) - ROUNDING, values, side="right")

    def histogram(self, values: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
        """The count, or the total weight, in each bin."""
        return np.bincount(self.bin_of(values), weights, self.bins).astype(float)

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample | None:
        """The values in all the records of some people; None if these data cannot show the measure."""
        values = np.asarray(self.of_people(records), float)
        known = np.flatnonzero(~np.isnan(values))
        return Sample(self.name, values[known], (known,))


class Individual(Measure):
    """Verified person by person: `of_people` gets each day of each person as a person, and is averaged."""


class Collective(Measure):
    """Verified place by place, as a mean over the days."""

    of_pairs = False  # its keys are origin × tiles + destination, and not tiles

    def of_places(self, hops: Stays, /) -> pd.Series:
        """The sum over days by key, from the stays that end hops. Each person-day counts as a person."""
        raise NotImplementedError(f"{type(self).__name__} needs the method of_places.")


class Effect(Measure):
    """Set against the baseline in a what-if study, for each day and each period."""

    per: str  # the unit of its figure
    per_person = True  # the total is divided by the run's people
    per_day = False  # the total adds up over time, and is divided by the days

    def total(self, span: Span) -> float:
        """Everyone's sum; NaN if the measure does not apply to the study."""
        return float(np.nansum(np.asarray(self.of_people(span.stays.present()), float)))
