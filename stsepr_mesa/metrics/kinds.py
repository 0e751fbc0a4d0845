"""What a measure states in order to be seen: by reports, by verification, by what-if studies.

A measure is a subclass of one or more of the kinds here, in a file of `metrics/measures`.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.metrics.loops import find_bins
from stsepr_mesa.metrics.similarity import friend_pairs
from stsepr_mesa.metrics.zones import Zones

ROUNDING = 1e-9  # an entropy of 1.75 bits or a similarity of 0.5 may be computed a hair below its edge
# Bins are centred on 250 m × √2^k, the distances between neighbours on the usual grids.
KM = tuple(2 ** (step / 2 + 0.25) for step in range(-9, 21))
DOUBLINGS = tuple(2**power + 0.5 for power in range(25))  # between whole numbers: 1 | 2 | 3–4 | 5–8 | ...
FEWEST_DAYS = 3  # of a run, unless that is over half of the real period
NOISE_FACTOR = 3  # times the floor, which is a mean that chance often exceeds
MANY_BINS_FACTOR = 2  # over dozens of bins, it strays less from its mean
CLOSE_BITS = 0.02  # two bell curves a third of a standard deviation apart
BLIND_BITS = 0.15  # the same, a whole standard deviation apart
_LOOKED_UP = 1000  # the bins of whole numbers below it are quicker to look up than to search for
_FAINT_BITS = 0.004  # a pattern weaker than this is as good as none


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


def tempered(person: np.ndarray) -> np.ndarray:
    """Weights under which someone with n rows counts √n times, so that a few regulars decide nothing."""
    return (np.maximum(np.bincount(person), 1) ** -0.5)[person]


def minutes(micros: np.ndarray) -> np.ndarray:
    """Times as `Trails` holds them."""
    return (micros // (60 * MICROS)).astype(np.int32)


class Trails(NamedTuple):
    """Everyone's records in a few bytes each. Person p's are the rows from `bounds[p]` to `bounds[p + 1]`."""

    bounds: np.ndarray
    tile: np.ndarray
    minute: np.ndarray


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
    marks: ClassVar[dict[int, str]] = {}  # values to name on a chart's axis, in place of the bins' labels
    drawn = slice(None)  # the bins that a chart shows
    variant = False  # of another measure: it is scored, but the verdict does not count it again
    shortest_run = FEWEST_DAYS
    cumulative = False  # it grows with the period, so a run must cover half of the real one
    crowded = False  # it grows with the number of people, so the sides must be about as many
    fewest_days = 0  # that both sides must cover
    noise_factor: float = NOISE_FACTOR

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
        values = np.asarray(values)
        whole = values.dtype.kind in "iu" and values.size > _LOOKED_UP
        if whole and values.min() >= 0 and (top := int(values.max())) < _LOOKED_UP:
            return self.bin_of(np.arange(top + 1)).take(values)
        flat, bins = np.require(np.ravel(values), float, ["W"]), np.empty(np.size(values), np.int64)
        find_bins(np.array([*self.edges, np.inf]) - ROUNDING, flat, bins)
        return bins.reshape(np.shape(values))[()]

    def histogram(self, values: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
        """The count, or the total weight, in each bin."""
        return np.bincount(self.bin_of(values), weights, self.bins).astype(float)

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample | None:
        """The values in all the records of some people; None if these data cannot show the measure."""
        values = np.asarray(self.of_people(records), float)
        known = np.flatnonzero(~np.isnan(values))
        return Sample(self.name, values[known], (known,))

    def finished(self, counts: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """The histogram to score, from everyone's. Each hour of the week was observed `hours` times."""
        return counts

    def without_pattern(self, real: np.ndarray) -> float:
        """For a measure of one pattern, the divergence of data that have none of it."""
        return np.inf

    def blind_bits(self, real: np.ndarray) -> float:
        """If noise may reach this divergence, there is too little to tell."""
        return float(np.clip(self.without_pattern(real), _FAINT_BITS, BLIND_BITS))

    def close_bits(self, real: np.ndarray) -> float:
        """The largest divergence that is close. Half of a pattern scores a quarter of what none does."""
        return min(self.blind_bits(real) / 4, CLOSE_BITS)

    def contrast(self, real: np.ndarray, synthetic: np.ndarray) -> str:
        """How the synthetic histogram differs, if the `typical` figures do not say it."""
        return ""


class Zoned(Distribution):
    """A table over the real data's `Zones`. Its last bin takes the cells that too few real people are in."""

    cells: int
    noise_factor = MANY_BINS_FACTOR

    def __init__(self) -> None:
        self.edges = tuple(cell + 0.5 for cell in range(self.cells))

    def bin_of(self, values: ArrayLike) -> np.ndarray:
        """A value is the number of its cell."""
        return np.minimum(values, self.cells).astype(np.int64, copy=False)

    def cells_of(self, records: Stays, zone: np.ndarray, /) -> tuple[np.ndarray, np.ndarray]:
        """The person and the cell of each thing counted, given each record's zone."""
        raise NotImplementedError(f"{type(self).__name__} needs the method cells_of.")

    def cell_name(self, cell: int, zones: Zones, /) -> str:
        """Where it is, to follow "the widest gap is"."""
        return f"in cell {cell}"

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample | None:
        """None unless the records have the column `zone`."""
        if "zone" not in records.extra:
            return None
        person, cell = self.cells_of(records, records.extra["zone"])
        return Sample(self.name, self.bin_of(cell), (person,), tempered(person))

    def pooled(self, counts: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """With all but the `shown` bins added to the last."""
        kept = np.where(shown, counts, 0)
        kept[-1] += counts[~shown].sum()
        return kept


class Social(Distribution):
    """A value for each record that depends on friends, and so cannot be had from some people at a time."""

    reach_minutes: ClassVar[int] = 60  # a value depends on no record that is further away in time

    def of_records(self, trails: Trails, pairs: np.ndarray, /) -> np.ndarray:
        """From everyone's records, and a row of two people for each friendship."""
        raise NotImplementedError(f"{type(self).__name__} needs the method of_records.")

    def sample(self, records: Stays, friends: pd.DataFrame | None) -> Sample | None:
        """None without friendships."""
        if friends is None or not len(friends):
            return None
        trails = Trails(records.bounds, records.tile, minutes(records.start))
        values = self.of_records(trails, friend_pairs(records, friends))
        return Sample(self.name, values, (records.person,), tempered(records.person))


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
        """A sum, or NaN if it does not apply. With `per_day` the span has everyone, and else some people."""
        return float(np.nansum(np.asarray(self.of_people(span.stays.present()), float)))
