"""The tessellation as a Mesa space."""

from random import Random
from typing import Any, NoReturn

import geopandas as gpd
import numpy as np
import pyproj
from mesa.discrete_space import Cell, DiscreteSpace

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation

_FIXED = "The tiles are fixed during a run. To keep people away from one, set its relevance to 0 or close it."


class TileCell(Cell):
    """The cell of the tile with the number `coordinate[0]`."""

    table: gpd.GeoDataFrame

    @property
    def relevance(self) -> float:
        """The tile's row of `space.tiles["relevance"]`."""
        return float(self.table.at[self.coordinate[0], "relevance"])

    @relevance.setter
    def relevance(self, value: float) -> None:
        self.table.at[self.coordinate[0], "relevance"] = value

    @property
    def capacity(self) -> None:
        """A tile holds any number of people."""

    @capacity.setter
    def capacity(self, value: Any) -> None:
        if value is not None:
            raise TypeError("The rules know of no capacity. Refuse a full tile in your own select_location.")

    def add_agent(self, agent: Any) -> None:
        """For agents other than people."""
        _check_move(agent)
        super().add_agent(agent)

    def remove_agent(self, agent: Any) -> None:
        """For agents other than people."""
        _check_move(agent)
        super().remove_agent(agent)


def _check_move(agent: Any) -> None:
    if hasattr(agent, "move_until"):
        raise TypeError("Move a person with person.move_to(cell), and remove one with person.remove().")


class TileSpace(DiscreteSpace):
    """A cell for each tile: `space[n]` is tile n, and tiles that touch are connected."""

    def __init__(self, tessellation: Tessellation, relevance: np.ndarray, random: Random) -> None:
        super().__init__(cell_klass=TileCell, random=random)
        self.tessellation, self._relevance, self._handed_out = tessellation, np.array(relevance, float), False
        self._fixed = {"tile": tessellation.ids, "lat": tessellation.lat, "lng": tessellation.lng}
        self._tiles = gpd.GeoDataFrame(
            {**self._fixed, "relevance": self._relevance}, geometry=tessellation.geometry()
        )
        self._cells = {tile: TileCell((tile,), random=random) for tile in range(len(tessellation))}
        self.cells = tuple(self._cells.values())
        self._touching = self.sindex.query(self._tiles.geometry, predicate="intersects")
        self._connect_cells()

    def _connect_cells(self) -> None:
        for cell in self._cells.values():
            cell.table, cell.connections = self._tiles, {}
        for a, b in self._touching.T.tolist():
            if a != b:
                self._cells[a].connections[b,] = self._cells[b]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        self._connect_cells()

    @property
    def tiles(self) -> gpd.GeoDataFrame:
        """Row n holds tile n's id, centre, relevance and shape. A change of `relevance` reaches the run."""
        self._handed_out = True
        return self._tiles

    @property
    def crs(self) -> pyproj.CRS:
        """Degrees of longitude and latitude."""
        return self._tiles.crs

    @property
    def sindex(self) -> gpd.sindex.SpatialIndex:
        """The spatial index of the tiles' shapes."""
        return self._tiles.sindex

    def tile_at(self, lat: float, lng: float) -> int | None:
        """The number of the tile under a point, if there is one."""
        tile = int(self.tessellation.locate(np.array([lat]), np.array([lng]))[0])
        return None if tile == OUTSIDE else tile

    def distances_km(self, tile: int) -> np.ndarray:
        """From one tile's centre to every tile's."""
        return self.tessellation.distance_km(tile, np.arange(len(self.tessellation)))

    def add_cell(self, cell: Cell) -> NoReturn:
        """Not during a run."""
        raise TypeError(_FIXED)

    remove_cell = add_cell

    def show_relevance(self, relevance: np.ndarray) -> None:
        """Take the run's own values."""
        self._tiles["relevance"] = self._relevance = np.array(relevance, float)

    def edited_relevance(self) -> np.ndarray | None:
        """The relevance, if it has been changed since it was last asked for."""
        table = self._tiles
        if self._handed_out and not all(
            np.array_equal(table.get(name), own) for name, own in self._fixed.items()
        ):
            raise InputError(f"A row of space.tiles, or its id or centre, was changed. {_FIXED}")
        relevance = table["relevance"].to_numpy(float)
        if np.array_equal(relevance, self._relevance):
            return None
        if not (np.isfinite(relevance) & (relevance >= 0)).all() or not relevance.any():
            raise InputError("The tiles' relevance must be numbers, 0 or more, and not all 0.")
        self._relevance = relevance.copy()
        return self._relevance
