"""Where records fall."""

import numpy as np

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import Zoned
from stsepr_mesa.metrics.scores import misplaced
from stsepr_mesa.metrics.zones import ZONES, Zones


class Whereabouts(Zoned):
    """Unlike visits per location, it knows which place is which."""

    name, title, unit = "whereabouts", "Where records fall", "a dot for each zone"
    meaning = "The share of the records in each zone of the real map."
    counted, cells = "records", ZONES

    def cells_of(self, records: Stays, zone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each record's zone."""
        return records.person, zone

    def cell_name(self, cell: int, zones: Zones) -> str:
        """By its centre."""
        return f"around {zones.describe(cell, ZONES)}"

    def contrast(self, real: np.ndarray, synthetic: np.ndarray) -> str:
        """How much would have to move."""
        return f"{misplaced(real, synthetic):.0%} of the records would have to change zone"
