"""Interventions with dates. Each file here holds one, and gives the scenario a list under its name."""

from typing import Any

from pydantic import Field, create_model

from stsepr_mesa.core.components import Settings, discover
from stsepr_mesa.interventions.base import Intervention

MAX_INTERVENTIONS = 1000  # of each kind
INTERVENTIONS = discover(__name__, Intervention)  # type: ignore[type-abstract]


def _list_of(kind: Any) -> Any:
    return tuple[kind, ...], Field((), max_length=MAX_INTERVENTIONS, description=kind.__doc__.splitlines()[0])


InterventionSettings: Any = create_model(
    "InterventionSettings",
    __base__=Settings,
    __module__=__name__,
    __doc__="Interventions.",
    **{name: _list_of(kind) for name, kind in INTERVENTIONS.items()},
)
