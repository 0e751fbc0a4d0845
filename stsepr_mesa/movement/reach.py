"""Reachable locations (section 3.2 of the STS-EPR paper), and places that are out of bounds."""

from typing import Any

import numpy as np
from pydantic import Field

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.draws import branch
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.movement.bans import BAN
from stsepr_mesa.movement.base import POSTPONE, Rule, World, follows_records, move_key, origin_of
from stsepr_mesa.movement.tree import distance_km
from stsepr_mesa.movement.trips import arrival, closing_time, due, fewest_seconds, is_homeward, road_seconds
from stsepr_mesa.schedulers.days import CAR
from stsepr_mesa.schedulers.waiting import WaitingLaw, draw_wait

_WAIT_DRAWS = 3
_EXTRA_WAIT = 20 * 60  # seconds, if none of those draws is longer than the stay so far


class ReachSettings(WaitingLaw):
    """How far a person can go after a stay."""

    speed: float | None = Field(
        None, gt=0, description="km/h. Only places within speed × stay can be reached."
    )
    n_max: int = Field(2, ge=0, le=20, description="How often an exploration with nothing in reach waits.")


class Reach(Rule):
    """With a speed or roads, a place may be too far for now, and an exploration may wait."""

    name = "reach"
    needs = "a speed or roads"
    settings = ReachSettings
    parameters = {"speed": "f8", "n_max": "i8", "beta": "f8", "tau": "f8", "min_wait": "f8"}
    tables = {"bans": np.zeros(0, BAN), "banned_tiles": np.zeros((0, 0), bool)}  # `Timeline` fills them in

    @classmethod
    def applies(cls, given: Any) -> bool:
        return bool(given.speed) or getattr(given, "roads", None) is not None


@jitable
def _arrival(world: World, person: Row) -> int:
    return person.seen_at if follows_records(world, person) else arrival(world.activities[person.cursor - 1])


@jitable
def _stay(world: World, person: Row) -> int:
    return due(world.activities[person.cursor]) - _arrival(world, person)


@jitable
def waited(world: World, person: Row) -> int:
    """Seconds since the previous move or, amid a whole day, since the previous record."""
    if follows_records(world, person):
        return _stay(world, person)
    return world.activities[person.cursor].start - world.activities[person.cursor - 1].start


@jitable
def reach_km(world: World, person: Row) -> float:
    """Speed × the stay that is ending (eq. 4); infinite with no speed."""
    speed = world.rules[0].speed
    return speed * _stay(world, person) / HOUR if speed else np.inf


@jitable
def within_km(world: World, person: Row, tile: int, km: float) -> bool:
    """Whether the tile is at most so far from where the person is."""
    return km == np.inf or distance_km(world.tiles, origin_of(world, person), tile) <= km


@jitable
def is_open(world: World, person: Row, tile: int) -> bool:
    """Home always is. Another tile must be open on arrival, and near enough to home."""
    rules = world.rules[0]
    if not rules.restricted or is_homeward(world, person, tile):
        return True
    activity = world.activities[person.cursor]
    soonest = activity.start + road_seconds(world, person.tile, tile)
    if rules.whole_days:  # they hurry if they must
        soonest = max(due(activity), activity.start + fewest_seconds(world, person, tile, CAR))
    return soonest < closing_time(world, person, tile) and (
        rules.home_limit == np.inf or distance_km(world.tiles, person.home, tile) <= rules.home_limit
    )


@jitable
def _permitted(world: World, person: Row, tile: int) -> bool:
    return (
        road_seconds(world, origin_of(world, person), tile) <= _stay(world, person)
        and is_open(world, person, tile)
        and within_km(world, person, tile, world.rules[0].journey_limit)
    )


@jitable
def in_reach(world: World, person: Row, tile: int, reach: float) -> bool:
    """Whether the person can go to the tile now, by distance, by road and by the interventions."""
    return within_km(world, person, tile, reach) and (
        not world.rules[0].restricted or _permitted(world, person, tile)
    )


@jitable
def later_time(world: World, person: Row) -> int:
    """When an exploration that is put off is tried again: after a longer wait (figure 3)."""
    rules, key = world.rules[0], move_key(world, person, POSTPONE)
    now = world.activities[person.cursor].start
    for attempt in range(_WAIT_DRAWS):
        later = _arrival(world, person) + draw_wait(
            branch(key, attempt), rules.beta, rules.tau, rules.min_wait
        )
        if later > now:
            return later
    return now + _EXTRA_WAIT
