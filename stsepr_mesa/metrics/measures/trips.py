"""Trips to anywhere but home."""

import numpy as np

from stsepr_mesa.metrics.kinds import Effect, Span


class Trips(Effect):
    """Their number."""

    name, title, per, per_day = "trips", "Trips away", "a person a day", True

    def total(self, span: Span) -> float:
        """A trip counts when it arrives."""
        return len(span.trips)


class Km(Trips):
    """Their length."""

    name, title, per = "km", "Distance of trips away", "km a person a day"

    def total(self, span: Span) -> float:
        """As the crow flies, between the centres of tiles."""
        return span.trips.trip_km.sum()


class AreaVisits(Trips):
    """Those that end in an intervention's area."""

    name, title, per, per_person = "area_visits", "Visits to the areas", "a day, by everyone", False

    def total(self, span: Span) -> float:
        """None in a study without areas."""
        return span.affected[span.trips.tile].sum() if span.affected.any() else np.nan
