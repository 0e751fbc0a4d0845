"""Flows between zones."""

import numpy as np

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import Zoned
from stsepr_mesa.metrics.scores import misplaced
from stsepr_mesa.metrics.zones import ZONES, Zones

_DISTRICTS = 16  # of four zones each, since pairs of zones would be mostly empty


class ZoneFlows(Zoned):
    """Moves from one tile to another, by the districts in which they begin and end."""

    name, title, unit = "zone_flows", "Flows", "a dot for each pair of districts"
    meaning = "The share of the moves from each district to each other, or within it."
    counted, cells = "moves", _DISTRICTS**2

    def cells_of(self, records: Stays, zone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each move's origin and destination."""
        ends, district = np.flatnonzero(records.arrives), zone // (ZONES // _DISTRICTS)
        origin, destination = district[ends - 1], district[ends]
        cell = np.where(destination < _DISTRICTS, origin * _DISTRICTS + destination, self.cells)
        return records.person[ends], cell

    def cell_name(self, cell: int, zones: Zones) -> str:
        """By the centres of its districts."""
        origin, destination = (zones.describe(end, _DISTRICTS) for end in divmod(cell, _DISTRICTS))
        return f"around {origin}" if origin == destination else f"from {origin} to {destination}"

    def contrast(self, real: np.ndarray, synthetic: np.ndarray) -> str:
        """How much would have to move."""
        return f"{misplaced(real, synthetic):.0%} of the moves would have to join other districts"
