"""The map of `sts-epr-plus`: fitted relevance, which spills over to nearby squares, and night-time homes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from stsepr_mesa.core.checks import TINY, require
from stsepr_mesa.core.components import Settings
from stsepr_mesa.movement.base import Learnt, Map, Rule, Run
from stsepr_mesa.movement.place_hours import WAVES, factors
from stsepr_mesa.space.smoothing import nearest_tiles, smoothed
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation

HOME_GROUPS = 4  # quarters of the homes, from the most central
_CROWD = 5  # visitors


class Attraction(NamedTuple):
    """Where people go and live on one map. The first three have a value for each of the profile's tiles."""

    visitors: np.ndarray  # people who were there but do not live there; empty if relevance was supplied
    residents: np.ndarray
    regional: np.ndarray  # multiplies relevance, to make up for what distance adds or takes away
    sharpness: np.ndarray  # the power of relevance, which does the same for busy and quiet tiles
    grows: np.ndarray  # whether the squares around the tiles are added
    off_land: np.ndarray  # the keys of those that are not
    sleepers: np.ndarray = np.zeros(0)  # the residents who are seen there night after night, if known
    hours: np.ndarray = np.zeros(0)  # by tile, its weights of `place_hours.WAVES`; empty if places have none

    def check(self, tiles: int) -> None:
        """Refuse counts that do not fit the tiles."""
        # Supplied relevance has no visitors, and no value for a square that is added.
        counted = require(self, "grows", (), high=1) or self.visitors.size
        require(self, "visitors", (tiles if counted else 0,))
        if not require(self, "residents", (tiles,)).any():
            raise ValueError("it has no residents")
        require(self, "sleepers", (tiles if self.sleepers.size else 0,))
        require(self, "regional", (tiles,), low=TINY)
        require(self, "hours", (tiles, WAVES.shape[1]) if self.hours.size else (0,), -100, 100)
        require(self, "sharpness", (), TINY, 4)
        if require(self, "off_land", (self.off_land.size,), high=np.inf).dtype != np.int64:
            raise ValueError("its off_land does not hold keys of squares")


class Landscape(NamedTuple):
    """A profile's map, with any squares that were added around it."""

    tiles: Tessellation  # the profile's, and then any that were added around them
    popularity: np.ndarray
    residents: np.ndarray
    region_of: np.ndarray  # for each tile, the profile's tile whose regional factor it takes

    def relevance(self, attraction: Attraction) -> np.ndarray:
        """Popularity, with the fit's corrections."""
        return self.popularity**attraction.sharpness * attraction.regional[self.region_of]

    def hours(self, attraction: Attraction) -> np.ndarray | None:
        """Each tile's."""
        return attraction.hours[self.region_of] if attraction.hours.size else None


def lay_out(attraction: Attraction, tiles: Tessellation, relevance: np.ndarray, smoothing: bool) -> Landscape:
    """The map of a fit. With `smoothing`, visitors and residents spill over to the tiles nearby."""
    own, counted = len(tiles), len(attraction.visitors) > 0
    if not smoothing:
        popularity = np.maximum(attraction.visitors, 0.1) if counted else relevance
        return Landscape(tiles, popularity, attraction.residents, np.arange(own))
    if attraction.grows and isinstance(tiles, SquareTiles):
        tiles = tiles.extended(np.setdiff1d(tiles.keys_around(), attraction.off_land))
    nearest = nearest_tiles(tiles, own)
    region_of = np.zeros(len(tiles), np.int64)
    region_of[nearest], region_of[:own] = np.arange(own)[:, None], np.arange(own)
    popularity = smoothed(attraction.visitors, nearest, np.ones(len(tiles))) if counted else relevance
    if not popularity.any():  # nobody was ever seen away from home
        popularity = np.ones(len(tiles))
    return Landscape(
        tiles, popularity, smoothed(attraction.residents, nearest, home_appeal(popularity)), region_of
    )


def home_appeal(visitors: np.ndarray) -> np.ndarray:
    """How to share out residents whose tile is unknown. Visitors show where there is a town, and no lake."""
    return np.sqrt(visitors + 0.01)


def quiet_appeal(visitors: np.ndarray) -> np.ndarray:
    """The same for beds. A few visitors show that there is a town, but a crowd shows a station or a shop."""
    return home_appeal(visitors) / (1 + visitors / _CROWD)


class MapOfPlusSettings(Settings):
    """The mechanisms of `sts-epr-plus` that shape its map."""

    night_homes: bool = Field(True, description="People live where real people spend the night.")
    smoothing: bool = Field(True, description="Relevance spills over to places that the sample missed.")
    place_hours: bool = Field(
        True, description="Some places draw people by day, others by night or at weekends."
    )


class FittedMap(Rule):
    """Replaces counted relevance by fitted relevance, and puts homes where people spend the night."""

    name = "fitted_map"
    needs = 'exploration = "fitted" and relevance = "data"'
    settings = MapOfPlusSettings
    tables = {"place_hours": np.zeros((len(WAVES), 0), np.float32)}  # by kind of hour and tile; at most 1

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.exploration == "fitted" and getattr(given, "relevance", "data") == "data"

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given, self.attraction = given, learnt.fits.get("attraction")
        self._hours = learnt.fits.get("place_hours")  # by tile; a trial of the fit has them already

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self._hours is None or not self.given.place_hours:
            return {}
        hours = factors(np.pad(self._hours, [(0, len(run.tiles) - len(self._hours)), (0, 0)]))
        return {"place_hours": np.ascontiguousarray(hours / hours.max(axis=1, keepdims=True), np.float32)}

    def map(self, land: Map) -> Map:
        if self.attraction is None:  # borrowed habits come without another city's map
            return land
        fitted = lay_out(self.attraction, land.tiles, land.relevance, self.given.smoothing)
        self._hours = fitted.hours(self.attraction)
        land = Map.of(fitted.tiles, fitted.relevance(self.attraction), self.given.rsl)
        if not (self.given.night_homes and self.given.rsl):
            return land
        sleepers = self.attraction.sleepers
        if not sleepers.size:
            return land._replace(residents=fitted.residents)
        beds = np.pad(sleepers, (0, len(fitted.tiles) - len(sleepers))) / self.attraction.residents.sum()
        return land._replace(residents=fitted.residents, sleepers=beds)
