"""The tables that a run's folder can be exported as, each made in parts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.analysis.copresence import CROWD, contact_parts, contact_time_parts
from stsepr_mesa.analysis.movement import flows, trip_parts
from stsepr_mesa.analysis.presence import occupancy_parts
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data import files
from stsepr_mesa.data.output import digest
from stsepr_mesa.data.stays import PART_ROWS, TRAJECTORIES, Stays, by_car, table_parts
from stsepr_mesa.roads.network import RoadNetwork
from stsepr_mesa.roads.routes import road_loads, routes
from stsepr_mesa.space.plane import DEGREES
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation

FORMAT = "stsepr-export"
VERSION = 1
_PART_ROUTES = 50_000  # a line holds hundreds of points


@dataclass
class RunTables:
    """A run's folder and the options of an export. Each file is read once, when a table needs it."""

    folder: Path
    tiling: Tessellation  # the profile's
    per: str | None = None
    crowd: int = CROWD
    seed: int = 0
    roads: Path | None = None  # in place of the run's own

    def parts(self, name: str) -> Iterator[pd.DataFrame]:
        """At least one part, so that a table with no rows still has its columns."""
        match name:
            case "trajectories":
                yield from table_parts(self.folder / TRAJECTORIES)
            case "stays":
                yield from table_parts(self.folder)
            case "tiles":
                yield self.tiles
            case "occupancy":
                yield from occupancy_parts(self.stays)
            case "trips":
                yield from trip_parts(self.stays, PART_ROWS)
            case "flows":
                yield flows(self.stays, self.per)
            case "contacts":
                yield from contact_parts(self.stays, self.crowd, self.seed)
            case "contact_time":
                yield from contact_time_parts(self.stays)
            case "routes":
                driven = trip_parts(self.stays, _PART_ROUTES, by_car(self.stays.labels.get("mode")))
                yield from (routes(self.network, part, check=False) for part in driven)
            case "road_loads":
                yield from self._road_loads()
            case _:
                raise KeyError(name)

    def _road_loads(self) -> Iterator[gpd.GeoDataFrame]:
        """Every segment, or for each period those in use. A trip counts in the period in which it leaves."""
        moves = flows(self.stays, self.per)
        if self.per is None:
            yield road_loads(self.network, moves, check=False)
            return
        periods = [some for _, some in moves.groupby(self.per, sort=False)] or [moves]
        written = False
        for some in periods:
            loads = road_loads(self.network, some, check=False).query("trips > 0").reset_index(drop=True)
            loads.insert(0, self.per, some[self.per].array.take(np.zeros(len(loads), int)))
            if len(loads) or (some is periods[-1] and not written):  # no rows, no types for the columns
                written = True
                yield loads

    def layer_parts(self, name: str) -> Iterator[gpd.GeoDataFrame]:
        """The same parts, all with geometry."""
        for part in self.parts(name):
            if isinstance(part, gpd.GeoDataFrame):
                yield part
                continue
            if "origin" in part:
                ends = part[["origin_lng", "origin_lat", "destination_lng", "destination_lat"]]
                shapes = shapely.linestrings(ends.to_numpy().reshape(-1, 2, 2))
                shapes[shapely.length(shapes) == 0] = shapely.LineString()  # a line of no length is invalid
            else:
                of_tile = self.tiles.geometry.to_numpy() if name == "occupancy" else self._centres
                shapes = of_tile[pd.Index(self.tiles["tile"]).get_indexer(part["tile"])]
            yield gpd.GeoDataFrame(part, geometry=shapes, crs=DEGREES)

    @cached_property
    def stays(self) -> Stays:
        """The run's stays, which most tables are made from."""
        return Stays.read(self.folder)

    @cached_property
    def tiles(self) -> gpd.GeoDataFrame:
        """The profile's tiles, and the squares beyond them that someone went to."""
        tiling, visited = self.tiling, self.stays.tiles
        table = pd.DataFrame({"tile": tiling.ids, "lat": tiling.lat, "lng": tiling.lng})
        shapes = tiling.geometry().to_numpy()
        added = visited[~visited.index.isin(tiling.ids)]
        if len(added):
            if not isinstance(tiling, SquareTiles):
                raise InputError(f"{self.folder}: tile {added.index[0]} is not in the run's profile.")
            lat, lng = added.to_numpy().T
            wider = tiling.covering(lat, lng)
            shapes = np.append(shapes, wider.geometry().to_numpy()[wider.locate(lat, lng)])
            table = pd.concat([table, added.reset_index(names="tile")], ignore_index=True)
        return gpd.GeoDataFrame(table, geometry=shapes, crs=DEGREES)

    @cached_property
    def _centres(self) -> np.ndarray:
        return shapely.points(self.tiles[["lng", "lat"]].to_numpy())

    @cached_property
    def run(self) -> dict[str, Any]:
        """The contents of `run.json`."""
        path = self.folder / "run.json"
        with files.reading(str(path)):
            run = json.loads(path.read_bytes())
        if not isinstance(run, dict) or not {"scenario", "inputs", "warning"} <= run.keys():
            raise InputError(f"{path} does not describe a run.")
        return run

    @cached_property
    def roads_file(self) -> Path:
        """The file that was given, or else the run's own if it has not changed."""
        if self.roads:
            return files.existing(self.roads)
        named, remedy = self.run["scenario"].get("roads"), "Name a GraphML file with --roads."
        if not named:
            raise InputError(f"{self.folder} was run without roads. {remedy}")
        path = self.folder.resolve() / named
        if not path.is_file():
            raise InputError(f"The roads of {self.folder}, {named}, are not a file here. {remedy}")
        recorded = self.run["inputs"].get("roads")
        if recorded and recorded["sha256"] != digest(path):
            raise InputError(f"{named} has changed since the run, so the routes could differ. {remedy}")
        return path

    @cached_property
    def network(self) -> RoadNetwork:
        """The roads, checked to be within reach of the visited tiles."""
        network = RoadNetwork.read(self.roads_file)
        network.check_reach(*self.stays.tiles.to_numpy().T)
        return network

    def describe(self, names: list[str]) -> dict[str, str]:
        """What travels with the tables."""
        facts = {"format": FORMAT, "version": VERSION}
        facts |= {key: self.run.get(key) for key in ("warning", "timezone")}
        if "contacts" in names:
            facts |= {"contacts_crowd": self.crowd, "contacts_seed": self.seed}
        return {key: str(value) for key, value in facts.items() if value is not None}
