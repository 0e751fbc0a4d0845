"""What every tiling offers: a centre and a shape for each tile, and the tile of any point."""

from abc import ABC, abstractmethod
from typing import Any, Self

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.space.sphere import haversine_km

MAX_TILES = 2_000_000
OUTSIDE = -1


class Tessellation(ABC):
    """Tiles numbered from 0. A new tiling sets the three arrays and implements the four methods."""

    lat: np.ndarray
    lng: np.ndarray
    ids: pd.Index  # what the `tile` column of a trajectory table shows

    @abstractmethod
    def locate(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        """The number of the one tile that holds each point, or `OUTSIDE`."""

    @abstractmethod
    def geometry(self) -> gpd.GeoSeries:
        """Each tile's polygon or point, in degrees."""

    @abstractmethod
    def describe(self) -> str:
        """A phrase for reports, such as "2,300 square tiles of 250 m"."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Plain data with a `kind`, from which its class in `space.kinds` rebuilds the tiling."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The tiling that `to_json` stored. Only the tilings in `space.kinds` need it."""
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.lat)

    def distance_km(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """Between the centres of tiles, given by number."""
        a, b = np.asarray(a), np.asarray(b)
        return haversine_km(self.lat[a], self.lng[a], self.lat[b], self.lng[b])

    def covering(self, lat: np.ndarray, lng: np.ndarray) -> Self:
        """These tiles, and then those that hold the other points, if the tiling is part of a grid."""
        return self

    def with_stand_ins(self, kept: np.ndarray, lat: np.ndarray, lng: np.ndarray) -> Self:
        """Some of these tiles, and then new ones at the points. For tilings that records can give."""
        raise NotImplementedError

    def snap(self, records: pd.DataFrame, what: str = "records") -> pd.DataFrame:
        """Move each record to its tile's centre, with the tile's id in `tile`; drop those on no tile."""
        numbered = self.number(records, what)
        return numbered.assign(tile=self.ids.array.take(numbered["tile"].to_numpy()))

    def number(self, records: pd.DataFrame, what: str = "records") -> pd.DataFrame:
        """As `snap`, with the tile's number in `tile`, for code that indexes arrays by it."""
        lat, lng = records["lat"].to_numpy(), records["lng"].to_numpy()
        tile = self.locate(lat, lng)
        inside = tile != OUTSIDE
        if len(records) and not inside.any():
            swapped = (self.locate(lng, lat) != OUTSIDE).any()
            raise InputError(outside_message(what, "tiles", swapped))
        if not inside.all():
            note(f"Left out {(~inside).sum():,} of {len(records):,} {what}: they lie on no tile.")
        tile = tile[inside]
        return (
            records[inside].assign(tile=tile, lat=self.lat[tile], lng=self.lng[tile]).reset_index(drop=True)
        )


def stand_in_ids(taken: pd.Index, count: int) -> pd.Index:
    """The ids of some stations, and then so many that no station has."""
    names = pd.Index([f"stand-in {number}" for number in range(1, 1 + count + len(taken))])
    return taken.astype(str).append(names[~names.isin(taken)][:count])


def check_count(tiles: float, cause: str) -> None:
    """Refuse more tiles than the limit, naming the setting or table that is the `cause`."""
    if tiles > MAX_TILES:
        raise InputError(
            f"{cause} gives {tiles:,.0f} tiles or more; the limit is {MAX_TILES:,}. Use fewer, larger tiles."
        )


def outside_message(what: str, area: str, swapped: bool) -> str:
    """The error's text for things that all miss an area, with the likely cause."""
    cause = "latitude and longitude are swapped" if swapped else "check that both cover the same place"
    return f"All the {what} lie outside the {area}: {cause}."
