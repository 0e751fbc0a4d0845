"""The settings of the model itself, put together from those of its parts. The defaults are STS-EPR's."""

from typing import Any, Literal

from pydantic import Field, create_model

from stsepr_mesa.core.components import Component, Settings
from stsepr_mesa.movement import RULES
from stsepr_mesa.movement.base import Rule
from stsepr_mesa.people import ATTRIBUTES
from stsepr_mesa.schedulers import SCHEDULERS

COMPONENTS: tuple[type[Component], ...] = (*RULES.values(), *SCHEDULERS.values(), *ATTRIBUTES.values())


def _one_of(key: str, *usual: str) -> Any:
    return Literal[(*usual, *(value for rule in RULES.values() for value in rule.choices.get(key, ())))]


_Destination: Any = _one_of("destination")
_Exploration: Any = _one_of("exploration", "gravity", "distance")
_Scheduler: Any = _one_of("scheduler", *SCHEDULERS)


class Choices(Settings):
    """Which parts make up the model."""

    scheduler: _Scheduler = Field("diary", description="What says when people move.")
    destination: _Destination = Field(
        "epr",
        description="How an away trip's place is chosen: explore or return, or by another model's rule.",
    )
    exploration: _Exploration = Field(
        "gravity",
        description="A new place is drawn by relevance and distance, distance alone, rank, or fitted pulls.",
    )
    distance_exponent: float = Field(
        2, ge=0, le=10, description="A new place's pull falls as distance^−this."
    )
    exclude: Literal["nothing", "current", "home", "run"] = Field(
        "run",
        description="What an away trip avoids: the current tile; home too; or also all tiles since home.",
    )
    rsl: bool = Field(True, description="Start on a tile drawn by relevance, not uniformly.")

    @property
    def rules(self) -> list[type[Rule]]:
        """The movement rules in use."""
        return [rule for rule in RULES.values() if rule.applies(self)]


def _most_derived(classes: list[type[Settings]]) -> tuple[type[Settings], ...]:
    distinct = dict.fromkeys(classes)
    return tuple(each for each in distinct if not any(each in other.__mro__[1:] for other in distinct))


Parameters: Any = create_model(
    "Parameters",
    __base__=_most_derived([Choices, *(component.settings for component in COMPONENTS)]),
    __module__=__name__,
)
