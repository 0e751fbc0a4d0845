"""The measures that a comparison scores, with their bins. No bin depends on the data."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

TOP_RANKS = 20
_ROUNDING = 1e-9  # an entropy of 1.75 bits or a similarity of 0.5 may be computed a hair below its edge


@dataclass(frozen=True)
class Measure:
    """A measure's histogram has one bin more than `edges`: both ends are open. A bin holds its lower edge."""

    key: str
    title: str
    unit: str
    edges: tuple[float, ...]
    meaning: str
    counted: str  # what the histogram counts
    typical: Literal["mean", "median", "first bin", "fullest bin"]  # the one figure that a verdict quotes
    labels: tuple[str, ...]  # one a bin
    circular: bool = False

    @property
    def bins(self) -> int:
        return len(self.edges) + 1

    def bin_of(self, values: ArrayLike) -> np.ndarray:
        return np.searchsorted(np.array(self.edges) - _ROUNDING, values, side="right")

    def histogram(self, values: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.bin_of(values), weights, self.bins).astype(float)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 and value % 1 != 0.5 else f"{value:g}"


def _ranges(edges: tuple[float, ...], digits: int = 9) -> tuple[str, ...]:
    shown = [_number(float(f"{edge:.{digits}g}")) for edge in edges]
    return (f"< {shown[0]}", *(f"{a}–{b}" for a, b in pairwise(shown)), f"≥ {shown[-1]}")


def _whole_ranges(edges: tuple[float, ...], first: int) -> tuple[str, ...]:
    starts = [first, *(int(np.ceil(edge)) for edge in edges)]
    closed = (f"{a:,}" if a == b - 1 else f"{a:,}–{b - 1:,}" for a, b in pairwise(starts))
    return (*closed, f"{starts[-1]:,}+")


def _doublings(last: int) -> tuple[float, ...]:
    """Edges between whole numbers: 1 | 2 | 3–4 | 5–8 | ..."""
    return tuple(2**power + 0.5 for power in range(last + 1))


# Bins are centred on 250 m × √2^k, the distances between neighbours on the usual grids.
_KM = tuple(2 ** (step / 2 + 0.25) for step in range(-9, 21))
# The edge at 1 h is the paper's; the later ones avoid the whole hours that a diary produces.
_HOURS = (0.125, 0.25, 0.5, 1.0, *_doublings(11))
_COUNTS = _doublings(24)
_RANKS = tuple(rank + 0.5 for rank in range(1, TOP_RANKS + 1))
_BITS = tuple(step / 2 + 0.25 for step in range(20))
_CLOCK = tuple(hour + 0.5 for hour in range(23))
_TENTHS = tuple(step / 10 for step in range(1, 10))


def _waits(key: str, title: str, meaning: str) -> Measure:
    return Measure(key, title, "h", _HOURS, meaning, "waits", "median", _ranges(_HOURS))


MEASURES: dict[str, Measure] = {
    measure.key: measure
    for measure in (
        Measure(
            "jump_length",
            "Jump length",
            "km",
            _KM,
            "The distance between a person's consecutive records.",
            "jumps",
            "median",
            _ranges(_KM, 2),
        ),
        Measure(
            "radius_of_gyration",
            "Radius of gyration",
            "km",
            _KM,
            "How far a person's records typically lie from their centre.",
            "people",
            "median",
            _ranges(_KM, 2),
        ),
        Measure(
            "visits_per_location",
            "Visits per location",
            "visits",
            _COUNTS,
            "The number of records on each visited tile.",
            "visited tiles",
            "mean",
            _whole_ranges(_COUNTS, 1),
        ),
        Measure(
            "location_frequency",
            "Location frequency",
            "rank",
            _RANKS,
            "The share of a person's records at their first, second, third… most visited tile.",
            "a person's records",
            "first bin",
            _whole_ranges(_RANKS, 1),
        ),
        _waits("waiting_time", "Waiting time", "The time between a person's consecutive records."),
        _waits(
            "waiting_time_cut",
            "Waiting time, cut",
            "Waits under an hour, which an hourly model cannot make, are left out.",
        ),
        _waits("waiting_time_mapped", "Waiting time, mapped", "Waits under an hour count as one hour."),
        Measure(
            "uncorrelated_entropy",
            "Uncorrelated entropy",
            "bits",
            _BITS,
            "How widely a person spreads their visits: 0 is one tile, and each bit doubles it.",
            "people",
            "mean",
            _ranges(_BITS),
        ),
        Measure(
            "activity_per_hour",
            "Activity per hour",
            "hour of the day",
            _CLOCK,
            "When records are made, on the local clock.",
            "records",
            "fullest bin",
            tuple(f"{hour:02}:00" for hour in range(24)),
            circular=True,
        ),
        Measure(
            "mobility_similarity",
            "Mobility similarity",
            "cosine",
            (2 * _ROUNDING, *_TENTHS),
            "How alike two friends' visits are: 0 is no tile in common, 1 the same mix.",
            "pairs",
            "mean",
            ("0", *_ranges(_TENTHS)),
        ),
        Measure(
            "records_per_person",
            "Records per person",
            "records",
            _COUNTS,
            "The number of records that a person makes in the whole period.",
            "people",
            "mean",
            _whole_ranges(_COUNTS, 1),
        ),
    )
}
