"""What the exports for planners share: they are of one day of the run, or of a mean day."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stsepr_mesa.analysis.days import ChosenDays, band_of_hour, hour_bands
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.exports.base import Export


@dataclass
class OneDay(Export):
    """The people and trips of one date, each once."""

    day: str | None = None

    @cached_property
    def days(self) -> ChosenDays:
        """That date."""
        return ChosenDays.of(self.day, *self.run.period, self.run.stays.outline.timezone).one(
            self.run.period[0]
        )

    def facts(self) -> dict[str, object]:
        stands_for = self.run.residents_per_person
        who = f"; each person stands for {stands_for:,.6g} residents" if stands_for else ""
        return super().facts() | {self.name: self.days.describe() + who, "residents_per_person": stands_for}


@dataclass
class MeanDay(Export):
    """Trips per day, by when they leave, scaled up to the residents if their number is known."""

    day: str | None = None
    hours: str | None = None
    residents: int | None = None

    @cached_property
    def days(self) -> ChosenDays:
        """The days that are averaged."""
        return ChosenDays.of(self.day, *self.run.period, self.run.stays.outline.timezone)

    @cached_property
    def bands(self) -> list[tuple[int, int]]:
        """The first hour of each band, and the hour at which it ends."""
        return hour_bands(self.hours)

    @property
    def residents_per_person(self) -> float | None:
        """By `--residents`, or else as the run knows it."""
        return (
            self.residents / self.run.description["people"]
            if self.residents
            else self.run.residents_per_person
        )

    @property
    def weight(self) -> float:
        """What one simulated trip adds to the trips per day."""
        return (self.residents_per_person or 1) / len(self.days.dates)

    def trips(self) -> Iterator[tuple[Stays, np.ndarray, np.ndarray]]:
        """Each part of `run.between_trips`, the rows to which a trip that counts leads, and its band."""
        for stays in self.run.between_trips:
            rows = self.days.trips(stays)
            band = band_of_hour(self.bands).astype(np.int8)[stays.times(stays.end[rows - 1]).hour]
            yield stays, rows[band >= 0], band[band >= 0]

    def per_day(self, band: np.ndarray, columns: pd.DataFrame, counts: np.ndarray) -> pd.DataFrame:
        """Rows that say when they are for, and then what was counted."""
        first, stop = np.array(self.bands)[band].T
        when = pd.DataFrame({"day": self.days.kind, "from_hour": first, "to_hour": stop}, columns.index)
        return when.join(columns).assign(trips_per_day=counts * self.weight, simulated_trips=counts)

    def facts(self) -> dict[str, object]:
        people, factor = self.run.description["people"], self.residents_per_person
        who = f"{people:,} simulated people"
        who = f"{people * factor:,.0f} residents, scaled up from {who}" if factor else f"{who}, not scaled up"
        hours = f", in hours {self.hours}" if self.hours else ""
        return super().facts() | {self.name: f"trips per day of {who}: {self.days.describe()}{hours}"}
