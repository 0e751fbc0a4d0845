"""The measures, a file for each with its variants. The registry finds a new file by itself.

The functions here take a trajectory table in any order, or `Stays`. A location is the `tile` if the table has
that column, and otherwise the coordinates. Placements are left out. Equation numbers are those of Cornacchia,
Rossetti and Pappalardo, "Modeling Human Mobility considering Spatial, Temporal and Social Dimensions".
"""

from stsepr_mesa.metrics.measures.activity import activity_per_hour
from stsepr_mesa.metrics.measures.entropy import uncorrelated_entropy
from stsepr_mesa.metrics.measures.frequency import location_frequency
from stsepr_mesa.metrics.measures.gyration import radius_of_gyration
from stsepr_mesa.metrics.measures.jumps import jump_length
from stsepr_mesa.metrics.measures.od_matrix import flows
from stsepr_mesa.metrics.measures.records import records_per_person
from stsepr_mesa.metrics.measures.visits import visits_per_location
from stsepr_mesa.metrics.measures.waits import waiting_time

__all__ = [
    "activity_per_hour",
    "flows",
    "jump_length",
    "location_frequency",
    "radius_of_gyration",
    "records_per_person",
    "uncorrelated_entropy",
    "visits_per_location",
    "waiting_time",
]
