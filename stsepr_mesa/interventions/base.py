"""What an intervention is: a period, perhaps an area, and what it does to the map or to schedules."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import geopandas as gpd
import numpy as np
import shapely
from pydantic import (
    ConfigDict,
    Field,
    InstanceOf,
    field_serializer,
    field_validator,
    model_serializer,
    model_validator,
)

from stsepr_mesa.core.arrays import NEVER
from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Stream
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.layers import read_area
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.schedulers.base import Purpose, Schedule
from stsepr_mesa.space.tessellation import Tessellation

Box = tuple[float, float, float, float]
Area = Box | Path | InstanceOf[gpd.GeoDataFrame] | InstanceOf[gpd.GeoSeries]
Areas = Mapping[Path, shapely.Geometry]  # the files of areas that have been read already
_PLACES = {
    "work": "workplaces",
    "education": "schools and colleges",
    "shop": "shops",
    "leisure": "places of leisure",
    "other": "places of other errands",
}
_TRIED_AT_ONCE = 500  # people


def written_date(value: Any) -> Any:
    """Refuse 2012 or 20120410 as a date, which pydantic would read as seconds since 1970."""
    if isinstance(value, int | float) or (isinstance(value, str) and "-" not in value[1:]):
        raise ValueError("write it as 2012-04-10 or 2012-04-10T08:00")
    return value


def to_the_day(clock: Clock) -> int:
    """What turns a time of the run into one since a dawn, when people's days begin."""
    return (clock.week_offset - DAWN) % DAY


class Ban(NamedTuple):
    """A closure for some purposes: to a `share` of people, on all but the part `activity` of their days."""

    own: "InForce"
    purposes: list[Purpose]
    share: float = 1
    activity: float = 0


@dataclass
class Conditions:
    """The map as the interventions leave it, from one hour until their next change."""

    now: int
    closes_at: np.ndarray  # by tile: from when nobody may arrive
    pull: np.ndarray  # by tile: what multiplies its relevance
    home_km: float  # how far from home people may go
    coming_km: float = np.inf  # the same under the limits yet to begin, for trips that end after
    coming_at: int = NEVER  # the first of them has
    bans: list[Ban] = field(default_factory=list)


class InForce(NamedTuple):
    """An intervention in one run's times and tiles."""

    intervention: "Intervention"
    number: int  # among those of its kind
    begins: int
    ends: int
    tiles: np.ndarray

    def covers(self, time: Any) -> Any:
        """Whether it is in force at a time, or at each of some."""
        return (self.begins <= time) & (time < self.ends)


class Intervention(Settings, ABC):
    """In force from one local time until, but not at, another. An end left out is the run's own.

    A subclass has a `name`, its settings as fields, `describe`, and any of the other methods. The first line
    of its docstring is its entry in the manual.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)
    name: ClassVar[str]

    from_: datetime | None = Field(None, alias="from")
    until: datetime | None = None

    @abstractmethod
    def describe(self) -> str:
        """A few words for reports."""

    def check(self, run: Any) -> None:
        """Raise `InputError` if it could not work in this run, an `engine.setup.Setup`."""

    def restrict(self, own: InForce, conditions: Conditions) -> None:
        """Change the map. It is asked whenever any intervention begins or ends, until its own has ended."""

    def bars(self, own: InForce, schedule: Schedule, keys: np.ndarray, clock: Clock) -> np.ndarray | bool:
        """Which activities do not take place. Trips home always do. `keys` are the people's, for draws."""
        return False

    def recalls(self, own: InForce, clock: Clock) -> np.ndarray:
        """The times at which everyone who is out goes home."""
        return np.empty(0, np.int64)

    def confines(self, own: InForce, clock: Clock) -> np.ndarray | bool:
        """The ticks in which nobody leaves for an outing, even for one that a slow trip has delayed."""
        return False

    @property
    def edits_schedules(self) -> bool:
        """Whether it bars activities or recalls people."""
        return any(
            getattr(type(self), hook) is not getattr(Intervention, hook) for hook in ("bars", "recalls")
        )

    def tiles(self, tiles: Tessellation, areas: Areas) -> np.ndarray:
        """The tiles of its area, if it has one."""
        return np.empty(0, np.int64)

    def in_force(self, number: int, clock: Clock, tiles: Tessellation, areas: Areas) -> InForce:
        """In whole ticks, and never far outside the run."""
        begins = max(clock.seconds(self.from_) // HOUR, 0) * HOUR if self.from_ else 0
        ends = min(
            -(-(clock.seconds(self.until) if self.until else clock.end + HOUR) // HOUR), clock.ticks + 1
        )
        if begins >= min(ends * HOUR, clock.end) or ends * HOUR <= clock.start:
            first, last = clock.timestamps([clock.start, clock.end])
            raise InputError(
                f"{self.name}, number {number + 1}, lies outside the run, which is "
                f"from {first:%Y-%m-%d %H:%M} until {last:%Y-%m-%d %H:%M}."
            )
        return InForce(self, number, begins, ends * HOUR, self.tiles(tiles, areas))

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


class InArea(Intervention, ABC):
    """An intervention in a box, or in the polygons of a file."""

    area: Area

    def shape(self, areas: Areas) -> shapely.Geometry:
        """The area in degrees."""
        return (
            areas[self.area] if isinstance(self.area, Path) and self.area in areas else read_area(self.area)
        )

    @property
    def label(self) -> str:
        """What the live map writes on the area."""
        return self.name

    @property
    def area_name(self) -> str:
        """What reports call the area."""
        if isinstance(self.area, tuple):
            return f"[{', '.join(f'{edge:.7g}' for edge in self.area)}]"
        return self.area.name if isinstance(self.area, Path) else "an area in memory"

    def tiles(self, tiles: Tessellation, areas: Areas) -> np.ndarray:
        """The tiles whose centre lies in the area; if it is too small to hold one, those that it touches."""
        area = self.shape(areas)
        shapely.prepare(area)
        inside = np.flatnonzero(shapely.intersects_xy(area, tiles.lng, tiles.lat))
        if not len(inside):
            inside = np.flatnonzero(shapely.intersects(area, tiles.geometry().to_numpy()))
        if not len(inside):
            span = tiles.lng.min(), tiles.lat.min(), tiles.lng.max(), tiles.lat.max()
            given = self.area if isinstance(self.area, tuple | Path) else area.bounds
            raise InputError(
                f"The area {given} holds no tile. "
                f"The tiles span {', '.join(f'{edge:.4f}' for edge in span)} (west, south, east, north)."
            )
        return inside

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

    @field_serializer("area", when_used="json-unless-none")
    def _as_json(self, area: Any) -> Any:
        if isinstance(area, tuple):
            return list(area)
        return str(area) if isinstance(area, Path) else f"<{type(area).__name__}>"


class ForPurpose(InArea, ABC):
    """An intervention for one purpose or for all, in an area or everywhere."""

    area: Area | None = None  # type: ignore[assignment]
    purpose: Literal["work", "education", "shop", "leisure", "other"] | None = None

    @property
    def purposes(self) -> list[Purpose]:
        """Those that it is for. Nothing keeps people from going home."""
        return [Purpose[name.upper()] for name in ([self.purpose] if self.purpose else _PLACES)]

    @property
    def places(self) -> str:
        """What reports call the places of its purpose."""
        return _PLACES[self.purpose] if self.purpose else "places"

    @property
    def edits_schedules(self) -> bool:
        """Not in an area, since a schedule does not say where."""
        return self.area is None

    def concerns(self, own: InForce, schedule: Schedule) -> np.ndarray:
        """Which activities have its dates and its purpose."""
        return own.covers(schedule.start) & np.isin(schedule.purpose, self.purposes)

    def tiles(self, tiles: Tessellation, areas: Areas) -> np.ndarray:
        """Those of its area, or else all."""
        return np.arange(len(tiles)) if self.area is None else super().tiles(tiles, areas)

    def check(self, run: Any) -> None:
        """Refuse a purpose that is in nobody's schedule. Whole days have them all."""
        if self.purpose is None or run.whole_days:
            return
        for first in range(0, len(run.people), _TRIED_AT_ONCE):
            some = run.people.iloc[first : first + _TRIED_AT_ONCE]
            schedule = run.scheduler.whole(run.clock, run.keys(Stream.DIARIES, some), some)
            if np.isin(schedule.purpose, self.purposes).any():
                return
        raise InputError(
            f'{self.name} with purpose = "{self.purpose}" would do nothing: in this run of '
            f"{run.parameters.model}, nobody goes out for that. Whole days, which the default model has, "
            "have every purpose."
        )

    @model_serializer(mode="wrap")
    def _as_given(self, usual: Any) -> dict[str, Any]:
        """Checkpoints and batches know a scenario by its settings, so a key that is left out stays out."""
        return {
            key: value for key, value in usual(self).items() if value is not None or key in ("from", "until")
        }
