"""What is made of stays: occupancy, flows, contacts, and tables for other tools."""

from stsepr_mesa.analysis.copresence import contact_time, contacts
from stsepr_mesa.analysis.libraries import to_movingpandas, to_starsim, to_trackintel
from stsepr_mesa.analysis.movement import flows, trips
from stsepr_mesa.analysis.networks import age_mixing, daily_network
from stsepr_mesa.analysis.presence import occupancy
from stsepr_mesa.data.stays import Stays

__all__ = [
    "Stays",
    "age_mixing",
    "contact_time",
    "contacts",
    "daily_network",
    "flows",
    "occupancy",
    "to_movingpandas",
    "to_starsim",
    "to_trackintel",
    "trips",
]
