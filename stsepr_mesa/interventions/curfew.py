"""A daily curfew."""

from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.interventions.base import InForce, Intervention
from stsepr_mesa.schedulers.base import Schedule

WholeHour = Annotated[int, Field(ge=0, le=24)]


class Curfew(Intervention):
    """Hours of the day that everyone spends at home."""

    name = "curfews"
    hours: tuple[WholeHour, WholeHour]

    def describe(self) -> str:
        return "Curfew, {:02}:00 to {:02}:00".format(*self.hours)

    def bars(self, own: InForce, schedule: Schedule, keys: np.ndarray, clock: Clock) -> np.ndarray:
        return self.confines(own, clock)[schedule.start // HOUR]

    def recalls(self, own: InForce, clock: Clock) -> np.ndarray:
        return HOUR * np.flatnonzero(np.diff(self.confines(own, clock), prepend=0) > 0)

    def confines(self, own: InForce, clock: Clock) -> np.ndarray:
        return clock.ticks_within(self.hours)[:-1] & own.covers(np.arange(clock.ticks) * HOUR)

    @field_validator("hours")
    @classmethod
    def _not_empty(cls, hours: tuple[int, int]) -> tuple[int, int]:
        if hours[0] == hours[1] or hours == (24, 0):
            raise ValueError("give two different hours; all day is [0, 24]")
        return hours
