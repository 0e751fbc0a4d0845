"""One validated, immutable description of a run."""

import difflib
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import networkx as nx
from pydantic import Field, InstanceOf, ValidationError, field_validator, model_validator

from stsepr_mesa.catalogue import CATALOGUE, DEFAULT_MODEL
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.settings_files import SettingsFiles, overlay
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.interventions import INTERVENTIONS, InterventionSettings
from stsepr_mesa.interventions.base import Intervention, written_date
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.space.pooling import MIN_PEOPLE
from stsepr_mesa.space.settings import MAP_TABLES, FileOrFrame, MapSettings

MAX_PEOPLE = 50_000_000
MAX_DAYS = 7305

_PACKAGE = Path(__file__).parent
# The wheel carries the folder inside the package; a checkout has it beside the package.
BUNDLED = next(path for path in (_PACKAGE / "scenarios", _PACKAGE.parent / "scenarios") if path.is_dir())

TABLE_KEYS = (
    "records",
    "persons",
    "commutes",
    "friends",
    "homes",
    "attributes",
    "stations",
    "roads",
    *MAP_TABLES,
)
PROFILE_KEYS = ("profile", "timing_from", "relevance_law_from")
SCENARIO_FILES = SettingsFiles(BUNDLED, TABLE_KEYS, PROFILE_KEYS, tuple(INTERVENTIONS))


class Scenario(Parameters, SourceSettings, MapSettings, InterventionSettings):
    """A parameter that is not given takes the named model's value."""

    model: str = Field(DEFAULT_MODEL, description="A name from `stsepr models`.")
    seed: int = Field(0, ge=0, lt=2**63, description="The same seed gives the same trajectories.")
    people: int | None = Field(None, ge=1, le=MAX_PEOPLE, description="How many people to generate.")
    start: datetime | None = Field(None, description="Local time; else the first day of the records.")
    days: float | None = Field(None, gt=0, le=MAX_DAYS, description="Else as many as the records span.")

    records: FileOrFrame | Annotated[tuple[Path, ...], Field(min_length=1)] | None = Field(
        None, description="Real records to fit and to compare with: a file, a folder, a pattern or a list."
    )
    friends: FileOrFrame | InstanceOf[nx.Graph] | None = Field(
        None, description="Friendships; else generated."
    )
    homes: FileOrFrame | None = Field(None, description="People's homes; else drawn.")
    attributes: FileOrFrame | None = Field(None, description="Your own columns for the people table.")
    roads: Path | InstanceOf[nx.Graph] | None = Field(None, description="An OSMnx graph to travel on.")
    profile: Path | None = Field(None, description="A fitted profile, in place of records.")
    timing_from: Path | None = Field(None, description="A profile whose timing to borrow.")

    keep_ids: bool = Field(False, description="Simulate the real ids on the real friendships.")
    min_people: int = Field(
        MIN_PEOPLE, ge=1, description="The fewest real people behind a place that is stored or shown."
    )
    outages: Literal["days", "hours", "none"] = Field(
        "days",
        description="Which failures of collection are left out of comparisons and of sts-epr-plus's fit.",
    )

    # So that `mesa.batch_run` takes a scenario for one value, and does not sweep its keys.
    __iter__ = None  # type: ignore[assignment]

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(_explain(error)) from None

    @classmethod
    def load(cls, source: str | Path, /, **changes: Any) -> Self:
        """From a bundled name or a TOML file, with any changes on top."""
        settings = SCENARIO_FILES.read(source)
        try:
            return cls(**overlay(settings, changes))
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were stated, without defaults."""
        return {key: getattr(self, key) for key in type(self).model_fields if key in self.model_fields_set}

    def replace(self, /, **changes: Any) -> Self:
        """A copy with changes. Another `model` brings its own defaults."""
        return type(self)(**overlay(self.given, changes))

    def baseline(self) -> Self:
        """The same scenario without its interventions. A seed gives both the same people and luck."""
        return type(self)(**{key: value for key, value in self.given.items() if key not in INTERVENTIONS})

    def to_json(self, names_only: bool = False) -> dict[str, Any]:
        """Every setting, resolved. A table in memory appears as its type's name."""
        sources = {key: _shown(getattr(self, key), names_only) for key in TABLE_KEYS + PROFILE_KEYS}
        settings = self.model_dump(mode="json", exclude=set(sources)) | sources
        for key in INTERVENTIONS:
            for each, shown in zip(getattr(self, key), settings[key], strict=True):
                if isinstance(area := getattr(each, "area", None), Path):
                    shown["area"] = _shown(area, names_only)
        return settings

    @property
    def interventions(self) -> list[Intervention]:
        """Those of every kind."""
        return [each for key in INTERVENTIONS for each in getattr(self, key)]

    @property
    def area_files(self) -> list[Path]:
        """The files from which interventions take their areas."""
        areas = [getattr(each, "area", None) for each in self.interventions]
        return list(dict.fromkeys(area for area in areas if isinstance(area, Path)))

    @property
    def input_paths(self) -> list[Path]:
        """Every file, folder or pattern that the scenario reads."""
        sources = [getattr(self, key) for key in TABLE_KEYS + PROFILE_KEYS]
        each = [one for source in sources for one in (source if isinstance(source, tuple) else [source])]
        return [path for path in each if isinstance(path, Path)] + self.area_files

    @field_validator("model")
    @classmethod
    def _known_model(cls, name: str) -> str:
        if name.lower() not in CATALOGUE:
            raise ValueError(f"the models are {', '.join(CATALOGUE)}")
        return name.lower()

    _written = field_validator("start", mode="before")(written_date)

    @field_validator("start")
    @classmethod
    def _within_the_calendar(cls, start: datetime | None) -> datetime | None:
        if start and not 1900 <= start.year <= 2200:
            raise ValueError("the year must be from 1900 to 2200")
        return start

    @field_validator(*PROFILE_KEYS, mode="before")
    @classmethod
    def _bundled_profile(cls, name: Any) -> Any:
        return SCENARIO_FILES.bundled_file(name, ".profile.json") or name

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        for key, value in CATALOGUE[self.model].settings.items():
            if key not in self.model_fields_set:
                self.__dict__[key] = value  # not marked as given, so that `replace` can swap the model
        self._settle_map({key for key, value in self.given.items() if value is not None})
        # A fitted rho is a mean over people, whose chances are capped at 1, so it can be above 1.
        if (self.rho or 0) > 1 and self.exploration != "fitted":
            raise ValueError(f"rho = {self.rho:g}: should be at most 1 in {self.model}")
        return self


def _shown(source: Any, names_only: bool) -> Any:
    if isinstance(source, tuple):
        return [_shown(path, names_only) for path in source]
    if isinstance(source, Path):
        return source.name if names_only else str(source)
    return None if source is None else f"<{type(source).__name__}>"


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    reason = reason.replace("a valid tuple", "a list, in square brackets")
    if not problem["loc"]:
        return f"{reason[0].upper()}{reason[1:]}." if reason.startswith("there") else f"{reason}."
    key, *inner = map(str, problem["loc"])
    if key in INTERVENTIONS and inner:
        where = f"{key}, number {int(inner[0]) + 1}"
        if len(inner) == 1:
            return f"{where}: {reason}."
        if problem["type"] == "missing" and len(inner) > 2:
            return f"{where}: {inner[1]} = {problem['input']} has too few values."
        if problem["type"] in ("missing", "extra_forbidden"):
            return (
                f"{where}: {inner[1]!r} is {'missing' if problem['type'] == 'missing' else 'not a setting'}."
            )
        return f"{where}: {inner[1]} = {problem['input']}: {reason}."
    if key in INTERVENTIONS and problem["type"] == "tuple_type":
        return f"{key} should be a list of tables. In a file, head each with [[{key}]], in double brackets."
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(key.lower(), Scenario.model_fields, n=1)
        return f"{key!r} is not a setting." + (f" Did you mean {close[0]!r}?" if close else "")
    if key in TABLE_KEYS:
        return f"{key} should be a path or a table, not {type(problem['input']).__name__}."
    return f"{key} = {problem['input']!r}: {reason}."
