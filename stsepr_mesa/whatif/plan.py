"""A scenario's interventions as a reader sees them: in words, on the map and on the calendar."""

from datetime import datetime
from pathlib import Path

import numpy as np
import shapely

from stsepr_mesa.data.layers import read_area
from stsepr_mesa.interventions import (
    INTERVENTION_KEYS,
    Closure,
    Curfew,
    Dated,
    DistanceLimit,
    InArea,
    ReducedActivity,
    RelevanceChange,
)
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.scenario import Scenario

PERIODS = ("before", "during", "after")


def interventions(scenario: Scenario) -> list[Dated]:
    return [each for key in INTERVENTION_KEYS for each in getattr(scenario, key)]


def span(each: Dated, model: MobilityModel) -> tuple[int, int]:
    """When it begins and ends, in the clock's seconds and within the run."""
    clock = model.clock
    return (
        max(clock.seconds(each.from_), clock.start) if each.from_ else clock.start,
        min(clock.seconds(each.until), clock.end) if each.until else clock.end,
    )


def period_edges(model: MobilityModel) -> np.ndarray:
    """The bounds of the `PERIODS`. "During" lasts from the first intervention's start to the last's end."""
    begins, ends = zip(*(span(each, model) for each in interventions(model.scenario)), strict=True)
    return np.array([model.clock.start, min(begins), max(ends), model.clock.end])


def areas(model: MobilityModel) -> list[tuple[InArea, shapely.Geometry]]:
    """The interventions that have an area, each with its shape in degrees."""
    known = model.inputs.areas
    return [
        (
            each,
            known[each.area] if isinstance(each.area, Path) and each.area in known else read_area(each.area),
        )
        for each in interventions(model.scenario)
        if isinstance(each, InArea)
    ]


def written(time: datetime) -> str:
    """As a scenario file would have it, with no time at midnight."""
    return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def dates(each: Dated) -> str:
    since = written(each.from_) if each.from_ else "the start"
    return f"from {since} until {written(each.until) if each.until else 'the end'}"


def describe(each: Dated) -> str:
    match each:
        case Closure():
            return f"Closure of {_area(each)}"
        case RelevanceChange():
            return f"Relevance × {each.factor:g} in {_area(each)}"
        case Curfew():
            return "Curfew, {:02}:00 to {:02}:00".format(*each.hours)
        case DistanceLimit():
            return f"At most {each.km:g} km from home"
    assert isinstance(each, ReducedActivity)
    return f"{100 * each.share:g}% of people make {100 * each.activity:g}% of their trips"


def _area(each: InArea) -> str:
    if isinstance(each.area, tuple):
        return f"[{', '.join(f'{edge:.7g}' for edge in each.area)}]"
    return each.area.name if isinstance(each.area, Path) else "an area in memory"
