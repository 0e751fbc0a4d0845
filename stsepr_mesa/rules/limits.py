"""Where a person can go now: within reach of the stay that is ending, and not barred by an intervention."""

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import jitable, not_inlined
from stsepr_mesa.rules.state import Row, World
from stsepr_mesa.rules.tree import distance_km

NEVER = 2**31 - 1  # when a tile with no closure ahead closes


@jitable
def travel_seconds(world: World, a: int, b: int) -> int:
    if not world.rules[0].on_roads or a == b:
        return 0
    origin, destination = world.stops[a], world.stops[b]
    driving = world.road_seconds[origin.junction, destination.junction]
    return int(np.ceil(float(origin.access) + driving + destination.access))


@jitable
def arrival_time(world: World, person: Row) -> int:
    """When the stay that is ending began."""
    return world.moves[person.cursor - 1].time + person.travel


@jitable
def reach_km(world: World, person: Row) -> float:
    speed = world.rules[0].speed
    return (
        speed
        if speed == np.inf
        else speed * (world.moves[person.cursor].time - arrival_time(world, person)) / HOUR
    )


@jitable
def within_km(world: World, person: Row, tile: int, km: float) -> bool:
    return km == np.inf or distance_km(world.tiles, person.tile, tile) <= km


@jitable
def is_open(world: World, person: Row, tile: int) -> bool:
    """Home always is. Another tile must be open on arrival, and near enough to home."""
    rules = world.rules[0]
    if not rules.restricted or tile == person.home:
        return True
    arrival = world.moves[person.cursor].time + travel_seconds(world, person.tile, tile)
    return arrival < world.stops[tile].closes_at and (
        rules.home_limit == np.inf or distance_km(world.tiles, person.home, tile) <= rules.home_limit
    )


@not_inlined
def _permitted(world: World, person: Row, tile: int) -> bool:
    stay = world.moves[person.cursor].time - arrival_time(world, person)
    return (
        travel_seconds(world, person.tile, tile) <= stay
        and is_open(world, person, tile)
        and within_km(world, person, tile, world.rules[0].journey_limit)
    )


@jitable
def in_reach(world: World, person: Row, tile: int, reach: float) -> bool:
    return within_km(world, person, tile, reach) and (
        not world.rules[0].restricted or _permitted(world, person, tile)
    )
