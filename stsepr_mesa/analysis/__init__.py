"""What is made of stays: occupancy, flows, contacts, and tables for other tools."""

from stsepr_mesa.analysis.copresence import contact_time, contacts
from stsepr_mesa.analysis.libraries import to_movingpandas, to_trackintel
from stsepr_mesa.analysis.movement import flows, trips
from stsepr_mesa.analysis.presence import occupancy
from stsepr_mesa.data.stays import Stays

__all__ = [
    "Stays",
    "contact_time",
    "contacts",
    "flows",
    "occupancy",
    "to_movingpandas",
    "to_trackintel",
    "trips",
]
