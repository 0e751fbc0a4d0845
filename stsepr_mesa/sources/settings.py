"""How to read a file of records."""

import zoneinfo
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from stsepr_mesa.data.records import DEFAULT_MAX_SPEED
from stsepr_mesa.data.survey import MODES, PURPOSES
from stsepr_mesa.space.settings import FileOrFrame

Kind = Literal["check-ins", "vehicle", "camera", "payment", "cellular", "survey"]
UNKNOWN = "unknown"  # what a survey's label for no answer stands for
TRANSFER = "transfer"  # the purpose of a leg that ends with a change of mode
_WEEK = 7 * 24 * 60  # minutes
# A column's name, or its position, which is kept as text too.
_Column = Annotated[str, Field(coerce_numbers_to_str=True)]


class SourceSettings(BaseModel):
    """The part of a scenario that says what kind its records are, and how they are written."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    # Whether to do without the cleaning in which some people's rows set a threshold for the others'.
    each_alone: ClassVar[bool] = False

    kind: Kind = Field("check-ins", description="What the records are; `vehicle` means raw GPS fixes.")
    timezone: str | None = Field(None, description="The local zone, such as America/New_York.")
    recorded_in: str | None = Field(
        None, description="The zone of times that name none, such as UTC, if they are not local."
    )
    columns: dict[str, _Column] = Field({}, description="The records' column names, if they are unusual.")
    day_first: bool | None = Field(None, description="Whether 01/02 is 1 February, if it is ambiguous.")
    encoding: str | None = Field(
        None, description="The code page of files that are not Unicode; else cp1252."
    )
    max_speed: float | None = Field(
        DEFAULT_MAX_SPEED, gt=0, description="km/h. A stray fix reached faster than this is left out."
    )
    trust: tuple[Literal["dates", "people", "places"], ...] = Field(
        (), description="What to take as it is, however implausible."
    )

    stations: FileOrFrame | None = Field(
        None, description="The id and position of each station, camera or tower."
    )
    station_columns: dict[str, _Column] = Field(
        {}, description="The stations' column names, if they are unusual."
    )
    entry_value: str | None = Field(
        None,
        coerce_numbers_to_str=True,
        description="What the direction column holds for an entry or tap-in, if it is unusual.",
    )
    max_trip: float = Field(
        1440, gt=0, le=_WEEK, description="Minutes. A longer trip is taken for one that was never closed."
    )

    dwell: float | None = Field(
        10, gt=0, le=_WEEK, description="Minutes within dwell_radius that make a vehicle's stop."
    )
    dwell_radius: float = Field(200, gt=0, le=100_000, description="Metres that a stopped vehicle may drift.")
    pause: float | None = Field(
        20, gt=0, le=_WEEK, description="Minutes without a fix that make a vehicle's stop."
    )
    camera_radius: float | None = Field(
        None, gt=0, le=100_000, description="Derive passages from GPS fixes this many metres from a camera."
    )

    persons: FileOrFrame | None = Field(
        None, description="A survey's table of people; `records` is then its table of trips."
    )
    zones: FileOrFrame | None = Field(
        None,
        description="Polygons or points with `zone`: a census, with `population`, or a survey's places.",
    )
    purposes: dict[str, str] = Field(
        {}, description="What a survey's own labels or codes of purposes stand for, if they are unusual."
    )
    modes: dict[str, str] = Field({}, description="The same for its modes.")

    @field_validator("purposes", "modes", mode="before")
    @classmethod
    def _labels_as_text(cls, labels: object) -> object:
        return {str(label): ours for label, ours in labels.items()} if isinstance(labels, dict) else labels

    @field_validator("purposes", "modes")
    @classmethod
    def _known_meanings(cls, labels: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        known = [*PURPOSES, TRANSFER, UNKNOWN] if info.field_name == "purposes" else [*MODES, UNKNOWN]
        if odd := [ours for ours in labels.values() if ours not in known]:
            raise ValueError(
                f"{odd[0]!r} is none of {', '.join(known)}; write the survey's label first, "
                f'as in {{"1" = "{known[0]}"}}'
            )
        return labels

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("not an encoding; name one such as cp1250") from None
        return name

    @field_validator("trust", mode="before")
    @classmethod
    def _listed(cls, names: object) -> object:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @field_validator("timezone", "recorded_in")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and zoneinfo.ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("not a time zone; name one such as Europe/London") from None
