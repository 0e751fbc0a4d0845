"""What to verify: one or more use cases, each a scenario and the protocol's own settings."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.settings_files import anchor_tables, overlay
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.interventions import INTERVENTIONS
from stsepr_mesa.scenario import SCENARIO_FILES, Scenario
from stsepr_mesa.space.settings import FileOrFrame

_FOR_RUNS = {
    *Parameters.model_fields,
    "model",
    "people",
    "start",
    "days",
    "homes",
    "attributes",
    "timing_from",
}
_FOR_RUNS |= {"relevance", "relevance_column", "relevance_law_from", "clustering", "cluster_size", "centre"}
_FOR_RUNS |= {"keep_ids", "min_people"}
_FOR_RUNS |= {"poi_layer", "poi_column", "population_layer", "population_column", "roads", *INTERVENTIONS}


class Protocol(BaseModel):
    """How records are split into history and test days, and which models are entered."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str | None = Field(None, min_length=1, description="The use case's name; else its file's.")
    history_share: float = Field(0.75, gt=0, lt=1, description="The share of observed days that is history.")
    history_days: int | None = Field(None, ge=1, description="Observed days of history, in place of a share.")
    seeds: int = Field(5, ge=1, le=100, description="Runs of each model, from `seed` on.")
    models: list[Any] | None = Field(None, description="Which to enter; else all.")
    trajectories: dict[str, FileOrFrame] = Field({}, description="Trajectories made elsewhere, by name.")
    from_history: bool = Field(False, description="Take each day's start and hops from a day of history.")
    zero_truth: Literal["count", "skip"] = Field(
        "count", description="Whether a value where the truth is 0 counts as an error of 1, or is left out."
    )

    @field_validator("models", mode="before")
    @classmethod
    def _listed(cls, models: Any) -> Any:
        return [name.strip() for name in models.split(",")] if isinstance(models, str) else models

    @field_validator("trajectories")
    @classmethod
    def _named_without_folders(cls, files: dict[str, FileOrFrame]) -> dict[str, FileOrFrame]:
        """A name that is an absolute path keeps only the end that tells it from the others."""
        paths = {name: Path(name).parts for name in files if Path(name).is_absolute()}
        for length in range(1, max(map(len, paths.values()), default=0)):
            short = {name: "/".join(parts[1:][-length:]) for name, parts in paths.items()}
            if len(named := {short.get(name, name): file for name, file in files.items()}) == len(files):
                return named
        return files


@dataclass(frozen=True)
class UseCase:
    """One set of records to verify on, with its protocol and the sizes of tile to try."""

    name: str
    scenario: Scenario
    protocol: Protocol
    tile_sizes: tuple[float, ...]  # empty if none was stated


def load_use_cases(source: str | Path | None, changes: Mapping[str, Any]) -> list[UseCase]:
    """Settings at the top hold for every `use_case`, and `changes` come before both."""
    settings = {} if source is None else SCENARIO_FILES.read(source, _anchor)
    changes = dict(changes)
    tables = changes.pop("use_case", settings.pop("use_case", [{}]))
    if not tables or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("Write each use case as a [[use_case]] table.")
    if len(tables) > 1 and "records" in changes:
        raise InputError("Several use cases cannot share one set of records; give them in each use_case.")
    cases = []
    for number, table in enumerate(tables, 1):
        try:
            cases.append(_use_case(overlay(overlay(settings, table), changes)))
        except InputError as error:
            where = [str(source)] * (source is not None) + [f"use case {number}"] * (len(tables) > 1)
            raise InputError(f"{', '.join(where)}: {error}" if where else str(error)) from None
    names = [case.name for case in cases]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two use cases are called {twice[0]!r}. Give each its own name.")
    return cases


def _anchor(key: str, value: Any, folder: Path) -> Any:
    if key == "use_case":
        return anchor_tables(value, _anchor, folder)
    if key == "trajectories" and isinstance(value, dict):
        return {name: SCENARIO_FILES.anchor("records", path, folder) for name, path in value.items()}
    return SCENARIO_FILES.anchor(key, value, folder)


def _use_case(settings: dict[str, Any]) -> UseCase:
    known = [*Protocol.model_fields, *Scenario.model_fields, "use_case"]
    if unknown := [key for key in settings if key not in known]:
        close = difflib.get_close_matches(unknown[0].lower(), known, n=1)
        raise InputError(
            f"{unknown[0]!r} is not a setting." + (f" Did you mean {close[0]!r}?" if close else "")
        )
    if settings.get("records") is None:
        raise InputError("There is nothing to verify against: give records. A profile holds no one's days.")
    own = {key: settings.pop(key) for key in Protocol.model_fields if key in settings}
    try:
        protocol = Protocol(**own)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].replace("Input should", "should")
        raise InputError(f"{problem['loc'][0]} = {problem['input']!r}: {reason}.") from None
    if protocol.history_days and "history_share" in own:
        raise InputError("history_days does not go with history_share: give one of them.")
    sizes = settings.pop("tile_size", [])
    sizes = sizes if isinstance(sizes, list | tuple) else [sizes]
    tile_sizes = tuple(dict.fromkeys(Scenario(**settings, tile_size=size).tile_size for size in sizes))
    scenario = Scenario(**settings)
    if idle := sorted(scenario.given.keys() & _FOR_RUNS):
        note(f"A verification does not use {', '.join(idle)}. Models and their parameters go in models.")
    default = scenario.records.name.partition(".")[0] if isinstance(scenario.records, Path) else ""
    return UseCase(protocol.name or default or "records", scenario, protocol, tile_sizes)
