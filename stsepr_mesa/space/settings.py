"""How to lay a map: its tiles, their relevance, and where people live."""

from collections.abc import Set
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
import pyproj
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, field_validator

from stsepr_mesa.space.census import TOTALS, VENUES
from stsepr_mesa.space.tessellation import MAX_TILES

FileOrFrame = Path | InstanceOf[pd.DataFrame]
Position = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]

MAP_TABLES = ("boundary", "tiles", "poi_layer", "population_layer", "zones")
_ZONE_COLUMNS = ("zone", "lat", "lng", *TOTALS, "ages", *VENUES, "home", "work", "commuters")

# By setting, the tilings that read it.
_READ_BY = {
    "tile_size": ("squares", "hexagons", "adaptive"),
    "coverage": ("squares", "hexagons"),
    "grid_crs": ("squares", "adaptive"),
    "h3_resolution": ("hexagons",),
    "tile_count": ("adaptive",),
    "cell_radius": ("voronoi",),
}


class MapSettings(BaseModel):
    """The part of a scenario that describes its map."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    tiling: Literal["squares", "hexagons", "adaptive", "voronoi", "zones"] = Field(
        "squares",
        description="Squares, H3 cells, tiles of about equal weight, cells around points, or `zones`.",
    )
    tile_size: float = Field(
        250, ge=1, le=1e6, description="Metres: a square's side, a hexagon's √area, an adaptive tile's least."
    )
    grid_crs: str | None = Field(None, description="Lay the grid in this projection, not in ground metres.")
    h3_resolution: int | None = Field(
        None, ge=0, le=15, description="The hexagons' resolution; else the nearest to tile_size."
    )
    tile_count: int = Field(500, ge=1, le=MAX_TILES, description="About how many adaptive tiles to make.")
    cell_radius: float = Field(
        2000, ge=1, le=1e6, description="Metres that a Voronoi cell reaches, where no boundary ends it."
    )
    boundary: FileOrFrame | None = Field(None, description="Polygons of the land to tile.")
    coverage: Literal["relevant", "land"] | None = Field(
        None, description="Keep the tiles with a record (the default with records), or all on land."
    )
    tiles: FileOrFrame | None = Field(None, description="Your own polygons or points, in place of squares.")

    relevance: Literal["data", "clustered", "power-law", "uniform"] = Field(
        "data", description="From a column, layer or records; drawn, in clusters or not; or all equal."
    )
    relevance_column: str | None = Field(None, description="The tiles' column of relevance.")
    relevance_law_from: Path | None = Field(
        None, description="Fit the power law to this profile's relevance; else it is the paper's."
    )
    clustering: float = Field(
        2 / 3, ge=0, le=1, description="How far position, and not chance, ranks tiles of clustered relevance."
    )
    cluster_size: float = Field(1000, ge=1, le=1e6, description="Metres over which relevance stays alike.")
    centre: Position | None = Field(
        None, description="Latitude and longitude where clustered relevance peaks; else the map's middle."
    )
    poi_layer: FileOrFrame | None = Field(None, description="Points of interest, which give the relevance.")
    poi_column: str | None = Field(None, description="Their column of weights; else each counts once.")
    population_layer: FileOrFrame | None = Field(
        None, description="Where people live, as polygons or points."
    )
    population_column: str | None = Field(None, description="Its column of residents, if it is unusual.")

    zone_columns: dict[str, tuple[str, ...]] = Field(
        {}, description="The column names of `zones` and `commutes`, if they are unusual."
    )
    commutes: FileOrFrame | None = Field(None, description="Workers by zone of `home` and of `work`.")
    commute_law: Literal["gravity", "radiation"] = Field(
        "gravity", description="How workers choose among the zones' jobs, where `commutes` does not say."
    )

    @field_validator("zone_columns", mode="before")
    @classmethod
    def _lists_of_columns(cls, chosen: object) -> object:
        if not isinstance(chosen, dict):
            return chosen
        if unknown := [key for key in chosen if key not in _ZONE_COLUMNS]:
            raise ValueError(f"{unknown[0]!r} is none of {', '.join(_ZONE_COLUMNS)}")
        return {key: [names] if isinstance(names, str) else names for key, names in chosen.items()}

    @field_validator("grid_crs")
    @classmethod
    def _projected(cls, crs: str | None) -> str | None:
        try:
            if crs is None or pyproj.CRS(crs).is_projected:
                return crs
        except pyproj.exceptions.CRSError:
            pass
        raise ValueError("not a projected coordinate system; name one such as EPSG:3857")

    def _settle_map(self, stated: Set[str]) -> None:
        """Refuse settings that would be ignored. `stated` names all that the scenario gives a value."""
        voronoi = self.tiling == "voronoi"
        if not stated & {"records", "profile", *MAP_TABLES} and not (voronoi and "stations" in stated):
            raise ValueError(
                "there is no map: name a scenario such as nyc, or give records, zones, tiles or a boundary"
            )
        if "relevance" not in stated and stated & {"records", "profile", *MAP_TABLES} == {"boundary"}:
            self.__dict__["relevance"] = "clustered"  # not marked as given, so that later records replace it
        self._check_rivals(stated)
        for key, tilings in _READ_BY.items():
            if key in stated and self.tiling not in tilings:
                raise ValueError(f'{key} needs tiling = "{tilings[0]}", not "{self.tiling}"')
        for present, needed, name in (
            (self.coverage == "land", ("boundary",), 'coverage = "land"'),
            (self.coverage == "relevant", ("records",), 'coverage = "relevant"'),
            (
                self.tiling == "adaptive",
                ("records", "poi_layer", "population_layer", "zones"),
                'tiling = "adaptive"',
            ),
            (voronoi, ("tiles", "stations", "records", "zones"), 'tiling = "voronoi"'),
            (self.tiling == "zones", ("zones",), 'tiling = "zones"'),
            *(
                (key in stated, ("zones", "profile"), key)
                for key in ("commutes", "commute_law", "zone_columns")
            ),
            (self.relevance_column, ("tiles",), "relevance_column"),
            (self.poi_column, ("poi_layer",), "poi_column"),
            (self.population_column, ("population_layer",), "population_column"),
        ):
            if present and stated.isdisjoint(needed):
                raise ValueError(f"{name} needs {' or '.join(needed)}")
        if self.tiling == "zones" and "boundary" in stated:
            raise ValueError('boundary does not go with tiling = "zones": the zones are the tiles')
        if self.relevance_law_from and self.relevance not in ("power-law", "clustered"):
            raise ValueError('relevance_law_from needs relevance = "power-law" or "clustered"')
        if self.relevance != "clustered" and (idle := stated & {"clustering", "cluster_size", "centre"}):
            raise ValueError(f'{min(idle)} needs relevance = "clustered"')

    def _check_rivals(self, stated: Set[str]) -> None:
        laying = (*_READ_BY, "boundary", "tiling")
        for key, rivals, reason in (
            ("profile", ("records",), "a profile stands for the records that it was fitted to"),
            (
                "profile",
                (*laying, "tiles", "relevance_column", "poi_layer"),
                "a profile's tiles are fixed. Give the records too (`stsepr download` fetches the paper's), "
                'or borrow its timing alone with timing_from = "nyc"',
            ),
            (
                "tiles",
                () if self.tiling == "voronoi" else laying,
                'your own tiles replace the squares. For cells around points, set tiling = "voronoi"',
            ),
            ("h3_resolution", ("tile_size",), "each sets the hexagons' size"),
            ("boundary", ("cell_radius",), "the cells fill the boundary"),
            ("poi_layer", ("relevance_column",), "each gives the relevance"),
        ):
            if key in stated and (clash := [rival for rival in rivals if rival in stated]):
                raise ValueError(f"{clash[0]} does not go with {key}: {reason}")
