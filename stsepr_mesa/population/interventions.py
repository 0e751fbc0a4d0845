"""A scenario's interventions, in the times and tiles of one run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.layers import read_area
from stsepr_mesa.engine.setup import Setup, Spell
from stsepr_mesa.interventions import INTERVENTION_KEYS, Dated, InArea
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.restraint import Restrained


def with_interventions(setup: Setup, scenario: Scenario, areas: Mapping[Path, shapely.Geometry]) -> Setup:
    """`areas` are the files of areas that have been read already."""
    clock, everywhere = setup.clock, np.empty(0, np.int64)
    for key in INTERVENTION_KEYS:
        for number, each in enumerate(getattr(scenario, key), 1):
            begins, ends = _period(each, clock)
            if begins >= min(ends, clock.end) or ends <= clock.start:
                first, last = clock.timestamps([clock.start, clock.end])
                raise InputError(
                    f"{key}, number {number}, lies outside the run, which is from {first:%Y-%m-%d %H:%M} "
                    f"until {last:%Y-%m-%d %H:%M}."
                )
    if scenario.relevance_changes and (
        scenario.destination not in ("epr", "distance") or scenario.exploration == "rank"
    ):
        raise InputError(
            f"relevance_changes would do nothing: {scenario.model} does not weigh tiles as it goes."
        )

    def tiles(each: InArea) -> np.ndarray:
        return tiles_in(each, setup.tiles, areas)

    spells = (
        *(Spell("closure", *_period(each, clock), tiles(each), 0) for each in scenario.closures),
        *(
            Spell("scale", *_period(each, clock), tiles(each), each.factor)
            for each in scenario.relevance_changes
        ),
        *(Spell("limit", *_period(each, clock), everywhere, each.km) for each in scenario.distance_limits),
    )
    if not scenario.curfews and not scenario.reduced_activity:
        return replace(setup, spells=spells)
    if setup.scheduler.elastic and (scenario.speed or scenario.roads is not None):
        raise InputError(
            "Curfews and reduced activity need moves at set times, but after waiting times a speed or roads "
            'shift them. Use another scheduler, such as "diary".'
        )
    reductions = [(*_period(each, clock), each.share, each.activity) for each in scenario.reduced_activity]
    scheduler = Restrained(
        setup.scheduler, _curfews(scenario, clock), np.array(reductions, float).reshape(-1, 4)
    )
    return replace(setup, spells=spells, scheduler=scheduler)


def _period(each: Dated, clock: Clock) -> tuple[int, int]:
    """In whole ticks, and never far outside the run."""
    begins = clock.seconds(each.from_) if each.from_ else 0
    ends = clock.seconds(each.until) if each.until else clock.end + HOUR
    return max(begins // HOUR, 0) * HOUR, min(-(-ends // HOUR), clock.ticks + 1) * HOUR


def tiles_in(each: InArea, tiles: Tessellation, areas: Mapping[Path, shapely.Geometry]) -> np.ndarray:
    """The tiles whose centre lies in the area; if it is too small to hold one, those that it touches."""
    area = areas[each.area] if isinstance(each.area, Path) and each.area in areas else read_area(each.area)
    shapely.prepare(area)
    inside = np.flatnonzero(shapely.intersects_xy(area, tiles.lng, tiles.lat))
    if not len(inside):
        inside = np.flatnonzero(shapely.intersects(area, tiles.geometry().to_numpy()))
    if not len(inside):
        edges = ", ".join(
            f"{edge:.4f}" for edge in (tiles.lng.min(), tiles.lat.min(), tiles.lng.max(), tiles.lat.max())
        )
        named = each.area if isinstance(each.area, tuple | Path) else area.bounds
        raise InputError(
            f"The area {named} holds no tile. The tiles span {edges} (west, south, east, north)."
        )
    return inside


def _curfews(scenario: Scenario, clock: Clock) -> np.ndarray:
    """All curfews together, as separate rows of (from, until)."""
    hour, begins = clock.tick_starts.hour.to_numpy()[:-1], np.arange(clock.ticks) * HOUR
    barred = np.zeros(clock.ticks, bool)
    for each in scenario.curfews:
        (first, last), (since, until) = each.hours, _period(each, clock)
        barred |= (
            ((hour - first) % 24 < (last - first) + 24 * (last < first))
            & (since <= begins)
            & (begins < until)
        )
    return HOUR * np.flatnonzero(np.diff(barred, prepend=False, append=False)).reshape(-1, 2)
