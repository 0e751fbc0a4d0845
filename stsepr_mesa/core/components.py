"""What schedulers, movement rules, interventions and attributes share: settings, and being found by file."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator


class Settings(BaseModel):
    """Some keys of a scenario. `Scenario` inherits from all such classes, so its keys are flat."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and "bool" not in str(cls.model_fields[str(info.field_name)].annotation):
            raise ValueError("should not be true or false")  # pydantic would read true as 1
        return value


def _some_time(hours: tuple[float, float]) -> tuple[float, float]:
    if hours[0] - hours[1] in (0, 24):
        raise ValueError("they end as they begin; all day is [0, 24]")
    return hours


Hour = Annotated[float, Field(ge=0, le=24)]
Hours = Annotated[tuple[Hour, Hour], AfterValidator(_some_time)]  # if they end first, they pass midnight


@dataclass(frozen=True)
class NamedModel:
    """A row of the catalogue."""

    summary: str
    citation: str
    settings: dict[str, Any]  # where it differs from STS-EPR
    tunable: tuple[str, ...]  # the parameters worth showing to its users
    replays_history: bool = False  # given records, its people repeat the real people with their ids


class Component:
    """A part of the model that lives in one file of its package."""

    name: ClassVar[str]
    settings: ClassVar[type[Settings]] = Settings
    fitter: ClassVar[Any] = None  # an `evidence.sums.Fitter`, if it learns from records
    models: ClassVar[dict[str, NamedModel]] = {}  # what it adds to the catalogue

    @classmethod
    def switch(cls) -> str:
        """What brings it into use, in a scenario's words."""
        return cls.name


C = TypeVar("C")


def discover(package: str, base: type[C]) -> dict[str, type[C]]:
    """The subclasses of `base` that the files of a package define and name, in the order of the files."""
    found: dict[str, type[C]] = {}
    for file in pkgutil.iter_modules(import_module(package).__path__):
        module = import_module(f"{package}.{file.name}")
        for each in vars(module).values():
            is_own = isinstance(each, type) and each.__module__ == module.__name__
            name = vars(each).get("name") if is_own and issubclass(each, base) else None
            if name and found.setdefault(name, each) is not each:
                raise TypeError(f"Two classes in {package} have the name {name!r}.")
    return found
