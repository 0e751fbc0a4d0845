"""A scenario's interventions as a reader sees them: on the map and on the calendar."""

import numpy as np
import shapely

from stsepr_mesa.interventions.base import InArea, Intervention
from stsepr_mesa.model import MobilityModel

PERIODS = ("before", "during", "after")


def span(each: Intervention, model: MobilityModel) -> tuple[int, int]:
    """When it begins and ends, in the clock's seconds and within the run."""
    clock = model.clock
    return (
        max(clock.seconds(each.from_), clock.start) if each.from_ else clock.start,
        min(clock.seconds(each.until), clock.end) if each.until else clock.end,
    )


def period_edges(model: MobilityModel) -> np.ndarray:
    """The bounds of the `PERIODS`. "During" lasts from the first intervention's start to the last's end."""
    begins, ends = zip(*(span(each, model) for each in model.scenario.interventions), strict=True)
    return np.array([model.clock.start, min(begins), max(ends), model.clock.end])


def areas(model: MobilityModel) -> list[tuple[InArea, shapely.Geometry]]:
    """The interventions that have an area, each with its shape in degrees."""
    inside = (each for each in model.scenario.interventions if isinstance(each, InArea))
    return [(each, each.shape(model.inputs.areas)) for each in inside if each.area is not None]
