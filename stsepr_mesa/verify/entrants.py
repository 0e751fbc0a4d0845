"""Who takes part: catalogue models, the baseline, and the user's own models and trajectories."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import pandas as pd
from numpy.typing import ArrayLike

from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.person import Person
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.tessellation import Tessellation

Family = Literal["theoretical", "empirical", "EPR family", "yours", "baseline"]
_FAMILIES: dict[str, Family] = {
    "rwp": "theoretical",
    "levy": "theoretical",
    "where": "empirical",
    "where3": "empirical",
    "universal": "empirical",
    "buscope": "empirical",
}
# The parameter that the paper varies, its letter there, and the values that it tries.
_TRIED = {
    "levy": ("distance_exponent", "α", (1, 2, 3, 4)),
    "universal": ("memory_strength", "λ", (25, 35, 50)),
}


@runtime_checkable
class DestinationModel(Protocol):
    """Your own model. Both tables have `uid`, local `datetime` and a `tile` number, in that order."""

    def fit(self, history: pd.DataFrame, tiles: Tessellation) -> None:
        """Learn from history, afresh for each use case. Tile k lies at `tiles.lat[k]`, `tiles.lng[k]`."""

    def follow(self, itinerary: pd.DataFrame, seed: int) -> ArrayLike:
        """A tile for every row. The itinerary has one on each person-day's first row, and -1 on each hop."""


@dataclass(frozen=True)
class Entrant:
    """A model under verification. With neither `model` nor `own`, it is a file or the baseline."""

    name: str
    family: Family
    replays_history: bool = False
    model: str | None = None  # from the catalogue, with its `parameters` and perhaps a `person`
    parameters: Mapping[str, Any] = field(default_factory=dict)
    person: type[Person] = Person
    own: DestinationModel | None = None

    @property
    def settings(self) -> str:
        """How to ask for it in a scenario; empty if a scenario cannot."""
        if self.model is None or self.person is not Person:
            return ""
        values = (f"{key} = {_toml(value)}" for key, value in self.parameters.items())
        return ", ".join([f'model = "{self.model}"', *values])


BASELINE = Entrant("repeat history", "baseline", replays_history=True)


def _toml(value: object) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


def enter(models: list[Any] | None, trajectories: Mapping[str, object]) -> list[Entrant]:
    """A bare name enters each of the values that the paper tries, and a table exactly what it states."""
    if models is None:
        models = [*_FAMILIES, *(name for name in CATALOGUE if name not in _FAMILIES)]
    entrants = []
    for entry in models:
        if isinstance(entry, dict):
            entrants.append(_entrant(**entry))
        elif isinstance(entry, str) and entry.lower() in _TRIED:
            key, _, values = _TRIED[entry.lower()]
            entrants += [_entrant(model=entry, **{key: value}) for value in values]
        else:
            entrants.append(_entrant(model=entry))
    entrants += [Entrant(name, "yours") for name in trajectories]
    if not entrants:
        raise InputError("models is empty. Name a model, or give trajectories.")
    names = [entrant.name for entrant in (*entrants, BASELINE)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]!r} is entered twice. Remove one, or give it another name.")
    return [*entrants, BASELINE]


def _entrant(model: Any = None, name: Any = None, person: Any = Person, **parameters: Any) -> Entrant:
    if isinstance(model, DestinationModel) and not isinstance(model, type):
        replays = bool(getattr(model, "replays_history", False))
        return Entrant(str(name or type(model).__name__), "yours", replays, own=model)
    if not isinstance(model, str):
        raise InputError("Each of the models needs a name, or an object with fit and follow methods.")
    if not (isinstance(person, type) and issubclass(person, Person)):
        raise InputError(f"person = {person!r}: should be a subclass of Person.")
    if others := parameters.keys() - Parameters.model_fields.keys():
        raise InputError(f"{min(others)!r} is not a parameter of a model; see `stsepr models`.")
    model = Scenario(model=model, records=Path(), **parameters).model  # checks the values before any work
    letters = dict([_TRIED[model][:2]] if model in _TRIED else [])
    label = " ".join([model, *(f"{letters.get(key, key)}={value}" for key, value in parameters.items())])
    family = _FAMILIES.get(model, "EPR family")
    if person is not Person:
        label, family = f"{label} with {person.__name__}", "yours"
    return Entrant(str(name or label), family, CATALOGUE[model].replays_history, model, parameters, person)
