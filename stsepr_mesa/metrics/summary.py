"""What a comparison needs of a trajectory table: aggregates only, nothing per person."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.outages import OutageRule
from stsepr_mesa.data.stays import Stays, count_rows
from stsepr_mesa.metrics.kinds import Distribution, Sample, Zoned
from stsepr_mesa.metrics.loops import count_finely
from stsepr_mesa.metrics.noise import floor_of_halves
from stsepr_mesa.metrics.outages import NO_OUTAGES, Outages
from stsepr_mesa.metrics.registry import MEASURES, samples
from stsepr_mesa.metrics.similarity import random_pair_similarity
from stsepr_mesa.metrics.tracks import Tracks
from stsepr_mesa.metrics.zones import Zones
from stsepr_mesa.space.pooling import MIN_PEOPLE
from stsepr_mesa.space.tessellation import Tessellation

FORMAT_VERSION = 1  # raise it when a bin or a definition changes: stored histograms then mean something else
RANDOM_PAIRS_KEY = "random_pair_similarity"  # kept beside mobility_similarity, on its bins, and not scored
_BY_TILE = "visits_per_location"
_FEWEST_IN_CELL = 5  # people; a rarer cell is mostly noise, even where it may be shown


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """One side of a comparison. It lacks any measure that was added after it was stored."""

    people: int  # with at least one record that is not a placement
    records: int
    first_day: date | None
    last_day: date | None
    histograms: dict[str, np.ndarray]  # counts on each measure's bins
    typical: dict[str, float]  # the figure that `Distribution.typical` names; absent for an empty histogram
    tile_visits: np.ndarray
    outages: Outages = NO_OUTAGES  # whose records are left out
    zones: Zones | None = None  # of the real side, on which both sides' `Zoned` measures are counted
    hours: int | None = None  # observed, from that of the first record to that of the last

    @property
    def days(self) -> int:
        """Calendar days from the first record to the last."""
        return (self.last_day - self.first_day).days + 1 if self.first_day and self.last_day else 0

    @property
    def observed_days(self) -> float:
        """`days`, less the outages among them."""
        if not (self.first_day and self.last_day):
            return 0
        return self.days - self.outages.within(self.first_day, self.last_day).days

    @property
    def covered_days(self) -> float:
        """`observed_days` to the hour, where that is known."""
        return self.observed_days if self.hours is None else self.hours / 24

    def __repr__(self) -> str:
        return f"Summary(people={self.people}, records={self.records}, days={self.days})"

    def to_json(self) -> dict[str, Any]:
        """As plain lists, with dates in ISO form."""
        return {
            "people": self.people,
            "records": self.records,
            "days": [day and day.isoformat() for day in (self.first_day, self.last_day)],
            "histograms": {key: counts.tolist() for key, counts in self.histograms.items()},
            "typical": dict(self.typical),
            "tile_visits": self.tile_visits.tolist(),
            "outages": self.outages.to_json(),
            "zones": None if self.zones is None else self.zones.to_json(),
            "hours": self.hours,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """From what `to_json` gives. Outages, zones and hours may be absent."""
        first, last = (day and date.fromisoformat(day) for day in stored["days"])
        histograms = {key: np.array(counts, float) for key, counts in stored["histograms"].items()}
        visits = np.array(stored["tile_visits"])
        outages = Outages.from_json(stored.get("outages", []))
        zones = None if stored.get("zones") is None else Zones.from_json(stored["zones"])
        counts = stored["people"], stored["records"]
        return cls(
            *counts, first, last, histograms, stored["typical"], visits, outages, zones, stored.get("hours")
        )


@dataclass(frozen=True, eq=False)
class Reference:
    """The real data's summary, and what one half of its people scores against the other."""

    summary: Summary
    floor: dict[str, dict[str, float]]  # by measure and score; absent where undefined

    def outages_for(self, first: date, last: date) -> Outages:
        """What to leave out of synthetic records from day `first` to day `last`, to compare like with like.

        These are the real outages. A period that shares no observed time with the real one has them as many
        days after its own beginning.
        """
        real = self.summary
        if not (real.outages.spans and real.first_day and real.last_day):
            return NO_OUTAGES
        shared = max(first, real.first_day), min(last, real.last_day)
        if (shared[1] - shared[0]).days + 1 > real.outages.within(*shared).days:
            return real.outages.within(first, last)
        opening = min(real.first_day, real.outages.spans[0][0].date())  # the first day may be a lost one
        return real.outages.later(first - opening).within(first, last)

    def on_more_tiles(self, count: int) -> Self:
        """For a tiling that was extended to `count` tiles, on the new ones of which nobody was seen."""
        visits = np.pad(self.summary.tile_visits, (0, count - len(self.summary.tile_visits)))
        return replace(self, summary=replace(self.summary, tile_visits=visits))

    def to_json(self) -> dict[str, Any]:
        """As a profile stores it, with the version of the bins."""
        return {"version": FORMAT_VERSION, "summary": self.summary.to_json(), "floor": self.floor}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """From what `to_json` gives. Histograms on other bins are refused."""
        if stored.get("version") != FORMAT_VERSION:
            raise InputError(
                f"The stored histograms have version {stored.get('version')}, and this release reads "
                f"version {FORMAT_VERSION}. Fit the profile again."
            )
        return cls(Summary.from_json(stored["summary"]), stored["floor"])


class _Median:
    """A median in fixed memory: the least value seen in the narrow bin that holds the middle one.

    It is exact if that bin holds one distinct value, and otherwise low by under 0.025%.
    """

    _SHIFT = 40  # leaves a float's exponent and 12 bits more: 4,096 bins for each doubling
    _LOWEST, _HIGHEST = np.array([2.0**-20, 2.0**20]).view(np.int64) >> _SHIFT

    def __init__(self) -> None:
        self._counts = np.zeros(self._HIGHEST - self._LOWEST + 1, np.int64)
        self._least = np.full(len(self._counts), np.inf)

    def add(self, values: np.ndarray) -> None:
        values = np.require(values, float, ["C", "W"])
        count_finely(values, values.view(np.int64), self._SHIFT, self._LOWEST, self._counts, self._least)

    def merge(self, other: Self) -> None:
        self._counts += other._counts
        np.minimum(self._least, other._least, out=self._least)

    def value(self) -> float:
        below = np.cumsum(self._counts)
        return float(
            self._least[np.searchsorted(below, [(below[-1] - 1) // 2, below[-1] // 2], "right")].mean()
        )


class _Tally:
    """One measure's values, added some at a time."""

    def __init__(self, measure: Distribution) -> None:
        self.measure, self._sum, self.count = measure, 0.0, 0
        self._median = _Median() if measure.typical == "median" else None
        self.histogram = np.zeros(measure.bins)

    def add(self, values: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.histogram += self.measure.histogram(values, weights)
        self._sum, self.count = self._sum + float(values.sum()), self.count + len(values)
        if self._median:
            self._median.add(values)

    def merge(self, other: Self) -> None:
        self.histogram += other.histogram
        self._sum, self.count = self._sum + other._sum, self.count + other.count
        if self._median and other._median:
            self._median.merge(other._median)

    def typical(self) -> float:
        if self._median:
            return self._median.value()
        if self.measure.typical == "mean":
            return self._sum / self.count
        if self.measure.typical == "first bin":
            return float(self.histogram[0] / self.histogram.sum())
        return float(self.histogram.argmax())


class Totals:
    """A summary in the making. Its memory does not grow with the records that are added."""

    def __init__(
        self, tiles: Tessellation, outages: Outages = NO_OUTAGES, zones: Zones | None = None
    ) -> None:
        self._outages, self._zones = outages, zones
        self._tallies: dict[str, _Tally] = {}
        self._tile_visits = np.zeros(len(tiles), np.int64)
        self._people = 0
        self._ends: set[pd.Timestamp] = set()

    def add(self, sample: Sample) -> None:
        """Count more values of a measure."""
        if sample.key == _BY_TILE:  # a tile's visits are known only once everyone is in
            return
        if sample.key not in self._tallies:
            measure = MEASURES["mobility_similarity" if sample.key == RANDOM_PAIRS_KEY else sample.key]
            self._tallies[sample.key] = _Tally(measure)
        self._tallies[sample.key].add(sample.values, sample.weights)

    def count(self, records: Stays) -> None:
        """Count people who were not counted before, with all of their records."""
        if len(records.people):
            visits = records.visits
            self._tile_visits[visits.index] += visits.to_numpy()
            self._people += len(records.people)
            wall = records.wall_clock.view(np.int64)  # numpy takes ten times as long over dates
            self._ends |= {pd.Timestamp(end(wall), unit="us").floor("h") for end in (np.min, np.max)}

    def merge(self, other: Self) -> None:
        """Take over the totals of other people."""
        for key, tally in other._tallies.items():
            if self._tallies.setdefault(key, tally) is not tally:
                self._tallies[key].merge(tally)
        self._tile_visits += other._tile_visits
        self._people += other._people
        self._ends |= other._ends

    def hours(self) -> np.ndarray:
        """How often each hour of the week was observed, from the first record to the last."""
        if not self._ends:
            return np.zeros(7 * 24, np.int64)
        hours = pd.date_range(min(self._ends), max(self._ends), freq="h")
        hours = hours[~self._outages.cover(hours)]
        return np.bincount(hours.day_of_week * 24 + hours.hour, minlength=7 * 24)

    def summary(self) -> Summary:
        """Of all that was counted so far."""
        visits, by_tile = self._tile_visits, _Tally(MEASURES[_BY_TILE])
        by_tile.add(visits[visits > 0])
        found = self._tallies | {_BY_TILE: by_tile}
        tallies = {key: found[key] for key in (*MEASURES, RANDOM_PAIRS_KEY) if key in found}
        days, hours = [end.date() for end in self._ends], self.hours()
        return Summary(
            self._people,
            int(visits.sum()),
            min(days, default=None),
            max(days, default=None),
            {key: tally.measure.finished(tally.histogram, hours) for key, tally in tallies.items()},
            {key: tally.typical() for key, tally in tallies.items() if tally.count},
            visits,
            self._outages,
            self._zones,
            int(hours.sum()),
        )


def _tracks(table: pd.DataFrame, tiles: Tessellation, outages: Outages, zones: Zones | None = None) -> Tracks:
    if len(table) and not (
        "tile" in table
        and pd.api.types.is_integer_dtype(table["tile"])
        and table["tile"].between(0, len(tiles) - 1).all()
    ):
        raise InputError("The table's `tile` column must hold tile numbers, as Tessellation.number gives.")
    return Tracks(outages.leave_out(table), zones)


def _add_strangers(totals: Totals, tracks: Tracks, friends: pd.DataFrame | None) -> None:
    if friends is not None and len(friends):
        totals.add(Sample(RANDOM_PAIRS_KEY, random_pair_similarity(tracks, friends).to_numpy(), ()))


def summarise(
    table: pd.DataFrame,
    tiles: Tessellation,
    friends: pd.DataFrame | None = None,
    outages: Outages = NO_OUTAGES,
    zones: Zones | None = None,
) -> Summary:
    """Summarise a table on `tiles`, as `Tessellation.number` returns it, less its rows in `outages`.

    Where records fall, flows and places by time need the `zones` of the real side's summary.
    """
    tracks, totals = _tracks(table, tiles, outages, zones), Totals(tiles, outages, zones)
    totals.count(tracks)
    for sample in samples(tracks, friends):
        totals.add(sample)
    _add_strangers(totals, tracks, friends)
    return totals.summary()


def _pooled(measure: Zoned, hours: np.ndarray, shown: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return measure.pooled(measure.finished(counts, hours), shown)


def reference(
    table: pd.DataFrame,
    tiles: Tessellation,
    friends: pd.DataFrame | None = None,
    outages: OutageRule | Outages = "days",
    min_people: int = MIN_PEOPLE,
) -> Reference:
    """Summarise real records that are on `tiles` already, less their outages, and measure the noise floor.

    No zone, and no cell of a table over zones, rests on fewer than `min_people`.
    """
    lost = outages if isinstance(outages, Outages) else Outages.find(table, outages)
    tracks = _tracks(table, tiles, lost)
    tracks.zones = Zones.of_records(tracks, min_people)
    totals, floor, pooled = Totals(tiles, lost, tracks.zones), {}, {}
    totals.count(tracks)
    hours = totals.hours()
    for sample in samples(tracks, friends):
        totals.add(sample)
        measure = MEASURES[sample.key]
        finish = partial(measure.finished, hours=hours)
        if isinstance(measure, Zoned):
            (cell, _), _ = count_rows(sample.values, *sample.owners)
            shown = np.bincount(cell, minlength=measure.bins) >= max(min_people, _FEWEST_IN_CELL)
            finish = partial(_pooled, measure, hours, shown)
            pooled[sample.key] = finish(measure.histogram(sample.values, sample.weights))
        floor[sample.key] = floor_of_halves(tracks, sample, finish)
    _add_strangers(totals, tracks, friends)
    summary = totals.summary()
    return Reference(replace(summary, histograms=summary.histograms | pooled), floor)
