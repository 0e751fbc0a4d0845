"""Interventions with dates, as settings of a scenario."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

import geopandas as gpd
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    InstanceOf,
    field_serializer,
    field_validator,
    model_validator,
)

MAX_INTERVENTIONS = 1000  # of each kind

Hour = Annotated[int, Field(ge=0, le=24)]
Box = tuple[float, float, float, float]


def written_date(value: Any) -> Any:
    # pydantic would read 2012 or 20120410 as seconds since 1970.
    if isinstance(value, int | float) or (isinstance(value, str) and "-" not in value[1:]):
        raise ValueError("write it as 2012-04-10 or 2012-04-10T08:00")
    return value


class Dated(BaseModel):
    """In force from one local time until, but not at, another. An end left out is the run's own."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )

    from_: datetime | None = Field(None, alias="from")
    until: datetime | None = None

    _written = field_validator("from_", "until", mode="before")(written_date)

    @field_validator("from_", "until")
    @classmethod
    def _on_the_hour(cls, time: datetime | None) -> datetime | None:
        if time and (time.minute or time.second or time.microsecond or time.tzinfo):
            raise ValueError("give a date or a whole hour of local time, with no offset")
        if time and not 1900 <= time.year <= 2200:
            raise ValueError("the year must be from 1900 to 2200")
        return time

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.from_ and self.until and self.until <= self.from_:
            raise ValueError("until must come after from")
        return self


class InArea(Dated):
    area: Box | Path | InstanceOf[gpd.GeoDataFrame] | InstanceOf[gpd.GeoSeries]

    @field_validator("area", mode="before")
    @classmethod
    def _a_box_on_earth(cls, area: Any) -> Any:
        if isinstance(area, list | tuple):
            if len(area) != 4 or not all(isinstance(edge, int | float) for edge in area):
                raise ValueError("give west, south, east and north in degrees, or a GIS file")
            west, south, east, north = area
            if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
                raise ValueError("give west, south, east and north in degrees, in that order")
        return area

    @field_serializer("area", when_used="json")
    def _as_json(self, area: Any) -> Any:
        if isinstance(area, tuple):
            return list(area)
        return str(area) if isinstance(area, Path) else f"<{type(area).__name__}>"


class Closure(InArea):
    """Nobody arrives in the area, except to go home."""


class RelevanceChange(InArea):
    """The area pulls explorers `factor` times as much."""

    factor: float = Field(ge=0, le=1e9)


class Curfew(Dated):
    """Each day, people go home at the first of `hours` and stay there until the second."""

    hours: tuple[Hour, Hour]

    @field_validator("hours")
    @classmethod
    def _not_empty(cls, hours: tuple[int, int]) -> tuple[int, int]:
        if hours[0] == hours[1] or hours == (24, 0):
            raise ValueError("give two different hours; all day is [0, 24]")
        return hours


class DistanceLimit(Dated):
    """Nobody arrives more than `km` from home."""

    km: float = Field(ge=0)


class ReducedActivity(Dated):
    """A `share` of the people make only the part `activity` of their trips away."""

    share: float = Field(1, ge=0, le=1)
    activity: float = Field(ge=0, le=1)


def _list(description: str) -> Any:
    return Field((), max_length=MAX_INTERVENTIONS, description=description)


class InterventionSettings(BaseModel):
    closures: tuple[Closure, ...] = _list("Areas where nobody arrives, except to go home.")
    relevance_changes: tuple[RelevanceChange, ...] = _list("Areas whose relevance is scaled by a factor.")
    curfews: tuple[Curfew, ...] = _list("Hours of the day that everyone spends at home.")
    distance_limits: tuple[DistanceLimit, ...] = _list("How far from home people may go.")
    reduced_activity: tuple[ReducedActivity, ...] = _list("A share of people who make fewer trips.")

    @property
    def has_interventions(self) -> bool:
        return any(getattr(self, key) for key in INTERVENTION_KEYS)

    @property
    def area_files(self) -> list[Path]:
        areas = [each.area for each in (*self.closures, *self.relevance_changes)]
        return list(dict.fromkeys(area for area in areas if isinstance(area, Path)))


INTERVENTION_KEYS = tuple(InterventionSettings.model_fields)
