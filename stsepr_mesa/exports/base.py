"""The two kinds of export: a table, which any format can hold, and a file in a format of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.messages import note
from stsepr_mesa.data import files
from stsepr_mesa.data.stays import count_rows
from stsepr_mesa.roads.network import RoadNetwork
from stsepr_mesa.runs.reading import RunFolder
from stsepr_mesa.space.plane import DEGREES


@dataclass
class Export:
    """A subclass's fields are the options of `stsepr export` that shape it, with their defaults."""

    name: ClassVar[str]  # for `--what`, and of its source file
    unit: ClassVar[str] = "rows"  # what is counted as it is written
    run: RunFolder

    @classmethod
    def options(cls) -> set[str]:
        """The names of those fields."""
        return {field.name for field in fields(cls)} - {"run"}

    @classmethod
    def takes(cls, option: str, value: object) -> bool:
        """Whether it heeds an option that was given. One that no chosen export heeds is refused."""
        return option in cls.options()

    def facts(self) -> dict[str, object]:
        """What a reader must know of it. These go into `export.json` and the files' metadata.

        The one under its own name is printed too.
        """
        return {}

    def inputs(self) -> list[Path]:
        """The files that it reads besides the run's tables, which `--out` must not replace."""
        return []


def straight_lines(ends: np.ndarray) -> np.ndarray:
    """A line for each pair of (lng, lat). It is empty if they are the same, as it would be invalid."""
    lines = shapely.linestrings(ends)
    lines[shapely.length(lines) == 0] = shapely.LineString()
    return lines


class TableExport(Export, ABC):
    """Rows, written as Parquet, CSV or a layer of a GeoPackage."""

    @abstractmethod
    def parts(self) -> Iterator[pd.DataFrame]:
        """At least one part, so that a table with no rows still has its columns."""

    def shapes(self, part: pd.DataFrame) -> np.ndarray | None:
        """Each row's geometry in a GeoPackage, in degrees: a line between its ends, or its tile's centre."""
        if "origin_lng" in part:
            ends = part[["origin_lng", "origin_lat", "destination_lng", "destination_lat"]]
            return straight_lines(ends.to_numpy().reshape(-1, 2, 2))
        return self.run.centres[self.run.tile_rows(part["tile"])] if "tile" in part else None

    def layer_parts(self) -> Iterator[pd.DataFrame]:
        """The same parts, with geometry if the table has a place on the map."""
        for part in self.parts():
            shapes = None if isinstance(part, gpd.GeoDataFrame) else self.shapes(part)
            yield part if shapes is None else gpd.GeoDataFrame(part, geometry=shapes, crs=DEGREES)


class FileExport(Export, ABC):
    """One file in another program's format. `--out` may name it, by the same ending."""

    holds_facts: ClassVar[bool] = False  # if not, a run with a warning needs a folder, for `export.json`

    @property
    @abstractmethod
    def file(self) -> str:
        """Its name in a folder, such as `plans.xml.gz`. A plain class attribute will do."""

    @abstractmethod
    def write(self, path: Path, facts: dict[str, str]) -> int:
        """Returns how many of `unit` were written."""


@dataclass
class OnRoads(Export):
    """An export that needs a road network."""

    roads: Path | None = None  # in place of the run's own

    @property
    def has_roads(self) -> bool:
        """Always, unless a subclass can do without them."""
        return True

    @cached_property
    def roads_file(self) -> Path:
        """The file that was given, or else the run's own."""
        return files.existing(self.roads) if self.roads else self.run.roads_file

    @property
    def network(self) -> RoadNetwork:
        """The roads in that file."""
        return self.run.network(self.roads_file)

    def near_roads(self, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
        """Which of some trips between the stays' tiles come near the network."""
        ends, _ = count_rows(origin, destination)
        lines = shapely.linestrings(self.run.stays.tiles[["lng", "lat"]].to_numpy()[np.column_stack(ends)])
        pairs = pd.MultiIndex.from_arrays(ends)[self.network.is_near(lines)]
        return pd.MultiIndex.from_arrays([origin, destination]).isin(pairs)

    def note_far_trips(self, far: int, trips: int) -> None:
        """Count those that do not."""
        if far:
            note(
                f"Left out {far:,} of {trips:,} car trips from {self.name}: they come nowhere "
                f"near {self.network.name}."
            )

    def facts(self) -> dict[str, object]:
        return super().facts() | ({"roads": self.roads_file.name} if self.has_roads else {})

    def inputs(self) -> list[Path]:
        return super().inputs() + ([self.roads_file] if self.has_roads else [])
