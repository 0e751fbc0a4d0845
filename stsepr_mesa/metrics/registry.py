"""Every measure in `metrics/measures`, by where it is seen."""

from collections.abc import Iterator
from typing import Literal, TypeVar

import pandas as pd

from stsepr_mesa.core.components import discover
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import Collective, Distribution, Effect, Individual, Measure, Sample

Kind = TypeVar("Kind", bound=Measure)
Level = Literal["collective", "individual"]

_FOUND = {name: cls() for name, cls in discover("stsepr_mesa.metrics.measures", Measure).items()}


def _of_kind(kind: type[Kind], leading: str) -> dict[str, Kind]:
    """The `leading` ones in the order given, then all others by name."""
    names = dict.fromkeys([*leading.split(), *sorted(_FOUND)])
    return {name: measure for name in names if isinstance(measure := _FOUND.get(name), kind)}


MEASURES = _of_kind(
    Distribution,
    "jump_length radius_of_gyration visits_per_location location_frequency waiting_time waiting_time_cut "
    "waiting_time_mapped uncorrelated_entropy activity_per_hour mobility_similarity records_per_person "
    "whereabouts zone_flows weekly_rhythm places_by_time return_time company",
)
COLLECTIVE = _of_kind(Collective, "visit_counts od_matrix user_counts location_entropy")
INDIVIDUAL = _of_kind(
    Individual,
    "average_jump_length maximum_jump_length distinct_locations uncorrelated_entropy radius_of_gyration",
)
LEVELS: dict[Level, list[str]] = {"collective": [*COLLECTIVE], "individual": [*INDIVIDUAL]}
EFFECTS = _of_kind(Effect, "area_visits trips km home_hours places contact_hours away_contact_hours")


def samples(records: Stays, friends: pd.DataFrame | None) -> Iterator[Sample]:
    """The values of each of `MEASURES` that the data can show, one measure at a time to spare memory."""
    return filter(None, (measure.sample(records, friends) for measure in MEASURES.values()))
