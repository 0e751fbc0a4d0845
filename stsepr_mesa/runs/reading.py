"""A finished run, as exports read it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.analysis.spots import household_numbers, spots
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data import files
from stsepr_mesa.data.output import digest
from stsepr_mesa.data.stay_parts import StayParts
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.roads.network import RoadNetwork
from stsepr_mesa.runs.tables import PROFILE
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.plane import DEGREES
from stsepr_mesa.space.tessellation import Tessellation


@dataclass
class RunFolder:
    """A run's folder. Each file is read once, when it is first needed."""

    folder: Path
    tiling: Tessellation  # the profile's
    scratch: Path | None = None  # where rows wait and are sorted
    _networks: dict[Path, RoadNetwork] = field(default_factory=dict)

    @cached_property
    def profile(self) -> Profile:
        """The contents of `profile.json`."""
        return Profile.load(self.folder / PROFILE)

    @property
    def zones(self) -> Places | None:
        """The scenario's, if it had any."""
        return self.profile.census.zones if self.profile.census else None

    @cached_property
    def stays(self) -> StayParts:
        """The run's stays, which most tables are made from."""
        return StayParts.read(self.folder, self.scratch)

    @cached_property
    def between_trips(self) -> StayParts:
        """The stays, joined where the purpose changes with no trip, so that trips start where others end."""
        return self.stays.each(lambda part: part.joined(by_purpose=False))

    @cached_property
    def tiles(self) -> gpd.GeoDataFrame:
        """The profile's tiles, and those of its grid beyond them that someone went to."""
        tiling, visited = self.tiling, self.stays.tiles
        table = pd.DataFrame({"tile": tiling.ids, "lat": tiling.lat, "lng": tiling.lng})
        shapes = tiling.geometry().to_numpy()
        added = visited[~visited.index.isin(tiling.ids)]
        if len(added):
            lat, lng = added.to_numpy().T
            wider = tiling.covering(lat, lng)
            if len(wider) == len(tiling):
                raise InputError(f"{self.folder}: tile {added.index[0]} is not in the run's profile.")
            shapes = np.append(shapes, wider.geometry().to_numpy()[wider.locate(lat, lng)])
            table = pd.concat([table, added.reset_index(names="tile")], ignore_index=True)
        return gpd.GeoDataFrame(table, geometry=shapes, crs=DEGREES)

    @cached_property
    def centres(self) -> np.ndarray:
        """The centre of each of `tiles`, as a point."""
        return shapely.points(self.tiles[["lng", "lat"]].to_numpy())

    def tile_rows(self, ids: pd.Series | pd.Index) -> np.ndarray:
        """The positions of some tiles in `tiles`."""
        return pd.Index(self.tiles["tile"]).get_indexer(ids)

    @cached_property
    def people(self) -> pd.DataFrame:
        """The contents of `people.parquet`."""
        path = files.existing(self.folder / "people.parquet")
        with files.reading(str(path)):
            return pd.read_parquet(path)

    @cached_property
    def travellers(self) -> pd.DataFrame:
        """The `people` by `uid`, in the order in which the stays number them. Version 1 has no columns."""
        if not (self.folder / "people.parquet").exists():
            return pd.DataFrame(index=self.stays.people)
        return self.people.set_index("uid").reindex(self.stays.people)

    def spots(self, stays: Stays) -> tuple[np.ndarray, np.ndarray]:
        """The latitude and longitude of a point within its tile for each of some of the run's stays."""
        return spots(stays, self._visited_shapes, self._households)

    @cached_property
    def _visited_shapes(self) -> np.ndarray:
        return self.tiles.geometry.to_numpy()[self.tile_rows(self.stays.tiles.index)]

    @cached_property
    def _households(self) -> np.ndarray:
        return household_numbers(self.travellers)

    @property
    def period(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """When the run starts and ends, on the local clock."""
        start, end = (pd.Timestamp(self.description[key]).tz_localize(None) for key in ("start", "end"))
        return start, end

    @property
    def residents_per_person(self) -> float | None:
        """How many residents each person stands for, if the run knows."""
        return self.description.get("residents_per_person")

    @cached_property
    def description(self) -> dict[str, Any]:
        """The contents of `run.json`."""
        path = self.folder / "run.json"
        with files.reading(str(path)):
            run = json.loads(path.read_bytes())
        if not isinstance(run, dict) or not {"scenario", "inputs", "warning"} <= run.keys():
            raise InputError(f"{path} does not describe a run.")
        return run

    @cached_property
    def roads_file(self) -> Path:
        """The run's own roads, if they have not changed."""
        named, remedy = self.description["scenario"].get("roads"), "Name a GraphML file with --roads."
        if not named:
            raise InputError(f"{self.folder} was run without roads. {remedy}")
        path = self.folder.resolve() / named
        if not path.is_file():
            raise InputError(f"The roads of {self.folder}, {named}, are not a file here. {remedy}")
        recorded = self.description["inputs"].get("roads")
        if recorded and recorded["sha256"] != digest(path):
            raise InputError(f"{named} has changed since the run, so the routes could differ. {remedy}")
        return path

    def network(self, path: Path) -> RoadNetwork:
        """The roads in a file, checked to be within reach of the visited tiles."""
        if path not in self._networks:
            self._networks[path] = RoadNetwork.read(path)
            self._networks[path].check_reach(*self.stays.tiles.to_numpy().T)
        return self._networks[path]
