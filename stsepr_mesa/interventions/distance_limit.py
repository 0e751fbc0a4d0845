"""Keeping people near home."""

from pydantic import Field

from stsepr_mesa.interventions.base import Conditions, InForce, Intervention


class DistanceLimit(Intervention):
    """How far from home people may go."""

    name = "distance_limits"
    km: float = Field(ge=0)

    def describe(self) -> str:
        return f"At most {self.km:g} km from home"

    def restrict(self, own: InForce, conditions: Conditions) -> None:
        """It counts before it begins too, since a trip may arrive after that."""
        if own.covers(conditions.now):
            conditions.home_km = min(conditions.home_km, self.km)
        else:
            conditions.coming_km = min(conditions.coming_km, self.km)
            conditions.coming_at = min(conditions.coming_at, own.begins)
