"""How a trip is made, and how long it takes."""

import numpy as np

from stsepr_mesa.core.arrays import NEVER, Row
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import jitable, only_with
from stsepr_mesa.movement.bans import banned_from
from stsepr_mesa.movement.base import FITTED, HOME, STAY, WORK, World, follows_records
from stsepr_mesa.movement.tree import distance_km, ring_between
from stsepr_mesa.schedulers import base as purposes
from stsepr_mesa.schedulers.base import UNSEEN
from stsepr_mesa.schedulers.days import (
    CAR,
    IN_COMPANY,
    TOGETHER,
    TOP_KMH,
    Journey,
    in_the_week,
    time_bin,
    travel,
)

_ON_THE_WAY = 0.75  # the most of the time between two records that is spent travelling, if speed allows
_LONGEST_LEAD = 2**15 - 1  # seconds that an activity's row can hold


@jitable
def due(activity: Row) -> int:
    """When the record of an activity to come is due, or else when it starts. For a move, when they left."""
    return activity.start + max(activity.lead, 0)


@jitable
def arrival(move: Row) -> int:
    """When a move's trip ended."""
    return due(move) + move.travel


@jitable
def road_seconds(world: World, a: int, b: int) -> int:
    """The time that it takes to drive between two tiles; 0 without roads."""
    if not world.rules[0].on_roads or a == b:
        return 0
    origin, destination = world.stops[a], world.stops[b]
    driving = world.road_seconds[origin.junction, destination.junction]
    return int(np.ceil(float(origin.access) + driving + destination.access))


@jitable
def closing_time(world: World, person: Row, tile: int) -> int:
    """From when the person may not arrive at the tile, for a closure or for a distance limit to come."""
    rules, closes = world.rules[0], world.stops[tile].closes_at
    if len(world.bans):
        closes = min(closes, banned_from(world, person, tile))
    if rules.coming_at < closes and distance_km(world.tiles, person.home, tile) > rules.coming_limit:
        return rules.coming_at
    return closes


@jitable
def due_in_curfew(world: World, activity: Row) -> bool:
    """Whether the activity being decided falls in a curfew of a whole day."""
    return world.rules[0].curfew[int(due(activity) // HOUR > activity.start // HOUR)]


@only_with(FITTED, 0)
def fewest_seconds(world: World, person: Row, tile: int, mode: int) -> int:
    """How soon a mode could take the person to the tile."""
    straight = int(np.ceil(distance_km(world.tiles, person.tile, tile) * HOUR / TOP_KMH[mode]))
    return max(straight, road_seconds(world, person.tile, tile) if mode == CAR else 0, 1)


@jitable
def is_homeward(world: World, person: Row, tile: int) -> bool:
    """Whether a move to the tile ends at home. In whole days that tile has shops and workplaces too."""
    purpose = world.activities[person.cursor].purpose
    return tile == person.home and (
        not world.rules[0].whole_days or purpose in (purposes.HOME, purposes.SAME)
    )


@jitable
def _time_trip(world: World, person: Row, tile: int) -> tuple[int, int, int]:
    """The next trip of a whole day: its mode, how long after its start the person leaves, and its seconds.

    On the way to a record they leave so as to arrive when it is due. If time is short, or the place is about
    to close, they hurry, then take a car, and at last are late.
    """
    activity, last = world.activities[person.cursor], world.activities[person.cursor - 1]
    onward, ring = np.int64(person.doing != HOME), ring_between(world.tiles[person.tile], world.tiles[tile])
    together = activity.aim >= TOGETHER
    age, habit = (
        (IN_COMPANY, person.household_habit) if together else (np.int64(person.age_band), person.habit)
    )
    who = np.int64(activity.purpose), age, np.int64(person.remoteness)
    when = in_the_week(due(activity) + world.rules[0].to_the_week)
    trip = Journey(
        ring, *who, *when, last.aim * onward, time_bin(last.travel) * onward, last.mode * onward, 0
    )
    usual, drawn = travel(world.travel_times, world.modes, np.uint64(habit), activity.start, trip)
    ready = min(max(arrival(last) + 1 - activity.start, 0), _LONGEST_LEAD)  # `move_to` may come in mid-trip
    if world.rules[0].curfew[0] and not due_in_curfew(world, activity):  # they wait for it to end
        ready = max(ready, HOUR - activity.start % HOUR)
    recorded, closes = follows_records(world, person), closing_time(world, person, tile)
    shuts = closes > activity.start and not is_homeward(world, person, tile)
    left = most = (closes if shuts else NEVER) - 1 - activity.start - ready
    if recorded:
        left = activity.lead - ready
        most = min(left, int(_ON_THE_WAY * (due(activity) - arrival(last))))
    in_time = max(left, fewest_seconds(world, person, tile, CAR))
    mode = usual if fewest_seconds(world, person, tile, usual) <= in_time else CAR
    seconds = drawn * (mode != CAR or road_seconds(world, person.tile, tile) == 0)  # or else the roads'
    taken = max(min(seconds, most), fewest_seconds(world, person, tile, mode))
    return mode, ready + max(left - taken, 0) * recorded, taken


@only_with(FITTED, None)
def depart(world: World, person: Row, action: int, tile: int) -> None:
    """Fill in the trip of a move in a whole day. Someone who is there already makes none."""
    activity, anchored = world.activities[person.cursor], action in (HOME, WORK)
    goes_on = person.doing == action if anchored else action == STAY or follows_records(world, person)
    if tile == person.tile and goes_on:
        activity.aim, activity.mode, activity.travel = 0, 0, 0
        return
    mode, lingering, activity.travel = _time_trip(world, person, tile)
    activity.aim, activity.mode = ring_between(world.tiles[person.tile], world.tiles[tile]), mode + 1
    activity.lead, person.doing = UNSEEN if activity.lead == UNSEEN else lingering, action
