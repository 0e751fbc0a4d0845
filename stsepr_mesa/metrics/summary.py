"""What a comparison needs of a trajectory table: aggregates only, nothing per person."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd

from stsepr_mesa.messages import InputError
from stsepr_mesa.metrics.measures import visits_per_location
from stsepr_mesa.metrics.noise import floor_of_halves
from stsepr_mesa.metrics.registry import MEASURES, Measure
from stsepr_mesa.metrics.samples import Sample, samples
from stsepr_mesa.metrics.similarity import random_pair_similarity
from stsepr_mesa.metrics.tracks import Tracks
from stsepr_mesa.space.tessellation import Tessellation

FORMAT_VERSION = 1  # raise it when a bin or a definition changes: stored histograms then mean something else
RANDOM_PAIRS_KEY = "random_pair_similarity"  # kept beside mobility_similarity, on its bins, and not scored


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    people: int  # with at least one record that is not a placement
    records: int
    first_day: date | None
    last_day: date | None
    histograms: dict[str, np.ndarray]  # counts on each measure's bins
    typical: dict[str, float]  # the figure that `Measure.typical` names; absent for an empty histogram
    tile_visits: np.ndarray

    @property
    def days(self) -> int:
        """Calendar days from the first record to the last."""
        return (self.last_day - self.first_day).days + 1 if self.first_day and self.last_day else 0

    def __repr__(self) -> str:
        return f"Summary(people={self.people}, records={self.records}, days={self.days})"

    def to_json(self) -> dict[str, Any]:
        return {
            "people": self.people,
            "records": self.records,
            "days": [day and day.isoformat() for day in (self.first_day, self.last_day)],
            "histograms": {key: counts.tolist() for key, counts in self.histograms.items()},
            "typical": dict(self.typical),
            "tile_visits": self.tile_visits.tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        first, last = (day and date.fromisoformat(day) for day in stored["days"])
        histograms = {key: np.array(counts, float) for key, counts in stored["histograms"].items()}
        visits = np.array(stored["tile_visits"], np.int64)
        return cls(stored["people"], stored["records"], first, last, histograms, stored["typical"], visits)


@dataclass(frozen=True, eq=False)
class Reference:
    """The real data's summary, and what one half of its people scores against the other."""

    summary: Summary
    floor: dict[str, dict[str, float]]  # by measure and score; absent where undefined

    def on_more_tiles(self, count: int) -> Self:
        """For a tiling that was extended to `count` tiles, on the new ones of which nobody was seen."""
        visits = np.pad(self.summary.tile_visits, (0, count - len(self.summary.tile_visits)))
        return replace(self, summary=replace(self.summary, tile_visits=visits))

    def to_json(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, "summary": self.summary.to_json(), "floor": self.floor}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if stored.get("version") != FORMAT_VERSION:
            raise InputError(
                f"The stored histograms have version {stored.get('version')}, and this release reads "
                f"version {FORMAT_VERSION}. Fit the profile again."
            )
        return cls(Summary.from_json(stored["summary"]), stored["floor"])


def _typical(measure: Measure, values: np.ndarray, counts: np.ndarray) -> float:
    match measure.typical:
        case "mean":
            return float(np.mean(values))
        case "median":
            return float(np.median(values))
        case "first bin":
            return float(counts[0] / counts.sum())
        case "fullest bin":
            return float(counts.argmax())


def _summarise(
    table: pd.DataFrame, tiles: Tessellation, friends: pd.DataFrame | None, *, with_floor: bool
) -> Reference:
    if len(table) and not (
        "tile" in table
        and pd.api.types.is_integer_dtype(table["tile"])
        and table["tile"].between(0, len(tiles) - 1).all()
    ):
        raise InputError("The table's `tile` column must hold tile numbers, as Tessellation.snap gives.")
    tracks = Tracks(table)
    histograms, typical, floor = {}, {}, {}

    def add(sample: Sample, measure: Measure) -> None:
        histograms[sample.key] = measure.histogram(sample.values, sample.weights)
        if len(sample.values):
            typical[sample.key] = _typical(measure, sample.values, histograms[sample.key])

    for sample in samples(tracks, friends):
        add(sample, MEASURES[sample.key])
        if with_floor:
            floor[sample.key] = floor_of_halves(tracks, sample)
    if friends is not None and len(friends):
        strangers = random_pair_similarity(tracks, friends).to_numpy()
        add(Sample(RANDOM_PAIRS_KEY, strangers, ()), MEASURES["mobility_similarity"])

    records, first, last = len(tracks.person), None, None
    tile_visits = np.zeros(len(tiles), np.int64)
    if records:
        visits = visits_per_location(tracks)
        tile_visits[visits.index] = visits
        first, last = (pd.Timestamp(end(tracks.wall_clock)).date() for end in (np.min, np.max))
    return Reference(Summary(len(tracks.ids), records, first, last, histograms, typical, tile_visits), floor)


def summarise(table: pd.DataFrame, tiles: Tessellation, friends: pd.DataFrame | None = None) -> Summary:
    """Summarise a table that is on `tiles` already, as `Tessellation.snap` returns it."""
    return _summarise(table, tiles, friends, with_floor=False).summary


def reference(table: pd.DataFrame, tiles: Tessellation, friends: pd.DataFrame | None = None) -> Reference:
    """Summarise real records that are on `tiles` already, and measure their noise floor."""
    return _summarise(table, tiles, friends, with_floor=True)
