"""Making an area more or less attractive."""

from typing import Any

from pydantic import Field

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.interventions.base import Conditions, InArea, InForce


class RelevanceChange(InArea):
    """Areas whose relevance is scaled by a factor."""

    name = "relevance_changes"
    factor: float = Field(ge=0, le=1e9)

    def describe(self) -> str:
        return f"Relevance × {self.factor:g} in {self.area_name}"

    @property
    def label(self) -> str:
        return f"relevance × {self.factor:g}"

    def check(self, run: Any) -> None:
        if not run.weighs_tiles:
            raise InputError(
                f"{self.name} would do nothing: {run.parameters.model} does not weigh tiles as it goes."
            )

    def restrict(self, own: InForce, conditions: Conditions) -> None:
        if own.covers(conditions.now):
            conditions.pull[own.tiles] *= self.factor
