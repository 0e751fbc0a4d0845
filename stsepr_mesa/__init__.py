"""Synthetic human mobility on Mesa, with a report of how realistic it is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stsepr_mesa.core.messages import InputError
    from stsepr_mesa.fitting.inputs import fit, load_inputs
    from stsepr_mesa.fitting.profile import Profile
    from stsepr_mesa.metrics.comparison import compare
    from stsepr_mesa.model import MobilityModel
    from stsepr_mesa.movement.base import Action
    from stsepr_mesa.person import Person
    from stsepr_mesa.runs.checkpoint import Checkpoint
    from stsepr_mesa.scenario import Scenario
    from stsepr_mesa.schedulers.base import Purpose
    from stsepr_mesa.schedulers.given import Scheduler, Trip

# Imported on first use, so that `stsepr --help` does not wait for the numeric stack.
_MODULES = {
    "Action": "movement.base",
    "Checkpoint": "runs.checkpoint",
    "InputError": "core.messages",
    "MobilityModel": "model",
    "Person": "person",
    "Profile": "fitting.profile",
    "Purpose": "schedulers.base",
    "Scenario": "scenario",
    "Scheduler": "schedulers.given",
    "Trip": "schedulers.given",
    "compare": "metrics.comparison",
    "fit": "fitting.inputs",
    "load_inputs": "fitting.inputs",
}
__all__ = [
    "Action",
    "Checkpoint",
    "InputError",
    "MobilityModel",
    "Person",
    "Profile",
    "Purpose",
    "Scenario",
    "Scheduler",
    "Trip",
    "compare",
    "fit",
    "load_inputs",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
