"""Closing an area, or the places of one purpose."""

from typing import Self

import numpy as np
from pydantic import model_validator

from stsepr_mesa.core.clock import Clock
from stsepr_mesa.interventions.base import Ban, Conditions, ForPurpose, InForce
from stsepr_mesa.schedulers.base import Schedule


class Closure(ForPurpose):
    """Areas where nobody arrives except to go home, or not for one purpose."""

    name = "closures"

    def describe(self) -> str:
        if self.purpose is None:
            return f"Closure of {self.area_name}"
        where = "everywhere" if self.area is None else f"in {self.area_name}"
        return f"Closure of {self.places} {where}"

    @property
    def label(self) -> str:
        return "closed" if self.purpose is None else f"{self.places} closed"

    def restrict(self, own: InForce, conditions: Conditions) -> None:
        """It counts before it begins too, since a trip may arrive after that."""
        if self.purpose is None:
            conditions.closes_at[own.tiles] = np.minimum(conditions.closes_at[own.tiles], own.begins)
        else:
            conditions.bans.append(Ban(own, self.purposes))

    def bars(self, own: InForce, schedule: Schedule, keys: np.ndarray, clock: Clock) -> np.ndarray:
        """With no place open there is none to search for."""
        return self.concerns(own, schedule)

    @model_validator(mode="after")
    def _closes_something(self) -> Self:
        if self.area is None and self.purpose is None:
            raise ValueError("'area' is missing. Give an area, a purpose, or both")
        return self
