"""Carrying out the taps of `schedulers/rides.py`: at the planned station, unless the map has changed.

The file's name puts this rule after `whole_days`, whose workplaces it replaces.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.draws import Stream, branch, exponential
from stsepr_mesa.core.jit import jitable, only_with
from stsepr_mesa.data.survey import MODES
from stsepr_mesa.movement.base import (
    HOME,
    INDIVIDUAL_EXPLORATION,
    INDIVIDUAL_RETURN,
    RIDES,
    STAY,
    WORK,
    Learnt,
    Map,
    Rule,
    Run,
    World,
)
from stsepr_mesa.movement.reach import is_open
from stsepr_mesa.movement.tree import distance_km, ring_between
from stsepr_mesa.movement.trips import closing_time, due, due_in_curfew
from stsepr_mesa.movement.visits import find_visit
from stsepr_mesa.schedulers import base as purposes
from stsepr_mesa.space.rings import rings_of

_WALK, _TO_THE_DOOR = MODES.index("walk"), 180  # seconds
_NEXT_DOOR_KM = 0.5  # within which one station is about as handy as another


class WithRides(Rule):
    """People live at their home station, and work at their second one."""

    name = "rides"
    needs = 'scheduler = "rides"'
    parameters = {"rides_by": "i1"}  # a place in `MODES`
    tables = dict.fromkeys(("station_use", "station_change", "ride_seconds"), np.zeros(0))

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.scheduler == "rides"

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given, self.habits = given, learnt.fit("rides")

    def map(self, land: Map) -> Map:
        self._usual = land.relevance
        return land._replace(residents=1.0 * self.habits.homes, sleepers=None) if self.given.rsl else land

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        if not run.whole_days:
            return {}
        second = run.scheduler.riders(people, run.keys(Stream.DIARIES, people))["second_station"]
        commute = rings_of(run.tiles.distance_km(people["home"], second)) * (works := people["work"] != NONE)
        return {"work": np.where(works, second, NONE).astype(np.int32), "commute": commute.astype(np.int8)}

    def values(self, run: Run) -> dict[str, Any]:
        return {"rides_by": MODES.index(self.given.ride_mode)}

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        now = sampler["tiles"]["weight"] * run.relevance.max()
        change = np.divide(now, self._usual, out=np.ones(len(now)), where=self._usual > 0)
        return {
            "station_use": 1.0 * self.habits.appeal.sum(axis=(0, 1)),
            "station_change": change[:0] if np.allclose(change, 1) else change,
            "ride_seconds": 1.0 * self.habits.usual_durations,
        }


@only_with(RIDES, False)
def is_tap(world: World, person: Row) -> bool:
    """Whether the activity being decided is an entry or an exit."""
    return world.rules[0].rides and world.activities[person.cursor].tile != NONE


@jitable
def _is_aboard(world: World, person: Row) -> bool:
    last = world.activities[person.cursor - 1]
    return last.lead != purposes.UNSEEN and last.action > HOME and last.purpose == purposes.OTHER


@only_with(RIDES, NONE)
def select_action(world: World, person: Row) -> int:
    """A tap explores if its station is new to the person. Someone who did not enter makes no exit."""
    activity = world.activities[person.cursor]
    if activity.purpose == purposes.SAME:
        if not _is_aboard(world, person):
            return STAY
    elif due_in_curfew(world, activity):  # after a slow trip
        return HOME
    return INDIVIDUAL_EXPLORATION if find_visit(world, person, activity.tile) == NONE else INDIVIDUAL_RETURN


@jitable
def _seconds_to(world: World, person: Row, tile: int) -> int:
    """A ride to another station than the planned one takes longer or less, as rides of that length do."""
    exit, usual = world.activities[person.cursor], world.ride_seconds
    ring = ring_between(world.tiles[person.tile], world.tiles[tile])
    return max(int(exit.duration * (usual[ring] / usual[exit.aim])), 1)


@jitable
def _serves(world: World, person: Row, tile: int) -> bool:
    """A closed station is closed to those who live there too."""
    activity = world.activities[person.cursor]
    riding = _seconds_to(world, person, tile) if activity.purpose == purposes.SAME else 0
    return due(activity) + riding < closing_time(world, person, tile) and is_open(world, person, tile)


@jitable
def _handiness(world: World, planned: int, tile: int) -> float:
    return world.station_use[tile] / (_NEXT_DOOR_KM + distance_km(world.tiles, planned, tile)) ** 2


@jitable
def _preferred(world: World, person: Row, planned: int) -> int:
    """The stations race as if the planned one had won, and a change of relevance then speeds or slows each.

    The luck is the person's own for that station, so they settle on one alternative.
    """
    key, total = branch(person.key, -2 - planned), 0.0
    for tile in range(len(world.station_change)):
        total += _handiness(world, planned, tile)
    winner, best, lead = planned, np.inf, exponential(key, planned) / total
    for tile in range(len(world.station_change)):
        time = lead + (exponential(key, tile) / _handiness(world, planned, tile) if tile != planned else 0.0)
        if time / world.station_change[tile] < best:
            winner, best = tile, time / world.station_change[tile]
    return winner


@only_with(RIDES, NONE)
def select_station(world: World, person: Row) -> int:
    """The planned station, or else the nearest to it that is open. With none, a ride still has its exit."""
    activity = world.activities[person.cursor]
    wanted, exits = _preferred(world, person, activity.tile + 0), activity.purpose == purposes.SAME
    if _serves(world, person, wanted):
        return wanted
    nearest, least = wanted if exits else NONE, np.inf
    for tile in range(len(world.tiles)):
        km = distance_km(world.tiles, wanted, tile) + 1e6 * (exits and tile == person.tile)  # a last resort
        if km < least and world.station_use[tile] > 0 and _serves(world, person, tile):
            nearest, least = tile, km
    return nearest


@only_with(RIDES, False)
def sets_out(world: World, person: Row, action: int, tile: int) -> bool:
    """Fill in a ride, or the walk from its exit to a door on the same tile, and say whether this is one."""
    return world.rules[0].rides and _sets_out(world, person, action, tile)


@jitable
def _sets_out(world: World, person: Row, action: int, tile: int) -> bool:
    activity, last = world.activities[person.cursor], world.activities[person.cursor - 1]
    anchored, whole_days = action in (HOME, WORK), world.rules[0].whole_days
    if activity.tile != NONE and (anchored or action == STAY):  # a tap that is not made leaves no record
        activity.duration, activity.lead = 0, purposes.UNSEEN * whole_days
    elif activity.tile != NONE and activity.purpose == purposes.SAME:
        activity.travel, activity.duration = _seconds_to(world, person, tile), 1
        activity.aim = ring_between(world.tiles[person.tile], world.tiles[tile])
        # A survey's next trip would keep the mode of the last, unless that ended at home.
        activity.mode, person.doing = world.rules[0].rides_by + 1, HOME
        return True
    if not (whole_days and anchored and tile == person.tile and last.purpose == purposes.SAME):
        return False
    activity.aim, activity.mode, activity.travel, person.doing = 0, _WALK + 1, _TO_THE_DOOR, action
    return True
