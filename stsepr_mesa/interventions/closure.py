"""Closing an area."""

import numpy as np

from stsepr_mesa.interventions.base import Conditions, InArea, InForce


class Closure(InArea):
    """Areas where nobody arrives, except to go home."""

    name = "closures"

    def describe(self) -> str:
        return f"Closure of {self.area_name}"

    @property
    def label(self) -> str:
        return "closed"

    def restrict(self, own: InForce, conditions: Conditions) -> None:
        """It counts before it begins too, since a trip on the roads may arrive after that."""
        conditions.closes_at[own.tiles] = np.minimum(conditions.closes_at[own.tiles], own.begins)
