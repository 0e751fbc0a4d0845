"""Some people making fewer trips."""

import numpy as np
from pydantic import Field

from stsepr_mesa.core.clock import DAY, Clock
from stsepr_mesa.core.draws import branch, uniforms
from stsepr_mesa.interventions.base import Ban, Conditions, ForPurpose, InForce, to_the_day
from stsepr_mesa.schedulers.base import Schedule

_FOR_SHARE, _FOR_TRIPS = -2, -3  # children of a person's key that no scheduler uses


class ReducedActivity(ForPurpose):
    """A share of people who make fewer trips, or fewer for one purpose or to an area."""

    name = "reduced_activity"
    share: float = Field(1, ge=0, le=1)
    activity: float = Field(ge=0, le=1)  # the part of their trips away that they still make

    def describe(self) -> str:
        goal = f" to {self.places}" * (self.purpose is not None)
        if self.area is not None:
            goal += f" {'in' if goal else 'to'} {self.area_name}"
        return f"{100 * self.share:g}% of people make {100 * self.activity:g}% of their trips{goal}"

    @property
    def label(self) -> str:
        return "fewer trips"

    def restrict(self, own: InForce, conditions: Conditions) -> None:
        """A schedule does not say where a trip goes, so an area is closed to those who would skip it."""
        if self.area is not None:
            conditions.bans.append(Ban(own, self.purposes, self.share, self.activity))

    def bars(self, own: InForce, schedule: Schedule, keys: np.ndarray, clock: Clock) -> np.ndarray:
        person = schedule.person
        # A purpose is given up for a whole day, or someone who stayed in would go back to work after lunch.
        moment = schedule.start if self.purpose is None else (schedule.start + to_the_day(clock)) // DAY
        trips = branch(branch(keys, np.full(len(keys), _FOR_TRIPS))[person], moment)
        dropped = uniforms(trips, own.number) >= self.activity
        return self.concerns(own, schedule) & (uniforms(keys, _FOR_SHARE) < self.share)[person] & dropped
