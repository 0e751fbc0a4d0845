"""Some people making fewer trips."""

import numpy as np
from pydantic import Field

from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.draws import branch, uniforms
from stsepr_mesa.interventions.base import InForce, Intervention
from stsepr_mesa.schedulers.base import Schedule

_FOR_SHARE, _FOR_TRIPS = -2, -3  # children of a person's key that no scheduler uses


class ReducedActivity(Intervention):
    """A share of people who make fewer trips."""

    name = "reduced_activity"
    share: float = Field(1, ge=0, le=1)
    activity: float = Field(ge=0, le=1)  # the part of their trips away that they still make

    def describe(self) -> str:
        return f"{100 * self.share:g}% of people make {100 * self.activity:g}% of their trips"

    def bars(self, own: InForce, schedule: Schedule, keys: np.ndarray, clock: Clock) -> np.ndarray:
        person = schedule.person
        trips = branch(branch(keys, np.full(len(keys), _FOR_TRIPS))[person], schedule.start)
        dropped = uniforms(trips, own.number) >= self.activity
        return own.covers(schedule.start) & (uniforms(keys, _FOR_SHARE) < self.share)[person] & dropped
