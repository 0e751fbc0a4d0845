"""Friends go out together: someone who is about to go out may join a friend who has just done so."""

from typing import Any

import numpy as np
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row, record
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import branch, uniform
from stsepr_mesa.core.jit import jitable, only_with
from stsepr_mesa.movement.base import (
    BORROW,
    FITTED,
    FOR_COMPANY,
    SOCIAL_EXPLORATION,
    SOCIAL_RETURN,
    Learnt,
    Rule,
    Run,
    World,
    follows_records,
    move_key,
    origin_of,
)
from stsepr_mesa.movement.reach import in_reach, reach_km, waited
from stsepr_mesa.movement.ties import heeds
from stsepr_mesa.movement.trips import due, fewest_seconds
from stsepr_mesa.movement.visits import can_explore, can_return, find_visit
from stsepr_mesa.schedulers.days import CAR

_KMH = 20  # across town, since the previous record
_SOONEST = HOUR // 3  # after deciding; catching up leaves at least this for the trip


class CompanySettings(Settings):
    """Going out together."""

    company: bool = Field(True, description="Friends go out together, as often as the real ones did.")


class Company(Rule):
    """A person shows their friends where and when their latest record is. It may be yet to come."""

    name = "company"
    needs = 'exploration = "fitted", and an alpha above 0'
    settings = CompanySettings
    parameters = {"joining": "f8"}  # the share of ties that are close, and the chance to join such a friend
    scratch = {"host": np.zeros(1, record(key="u8", friend="i4", action="i4"))}  # found for the latest move

    @classmethod
    def applies(cls, given: Any) -> bool:
        return (
            given.company
            and given.exploration == "fitted"
            and given.destination == "epr"
            and given.alpha != 0
        )

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.chance = float(learnt.fit("habits", BORROW).company)

    def values(self, run: Run) -> dict[str, Any]:
        return {"joining": self.chance**0.5}


@only_with(FITTED, None)
def announce(world: World, person: Row) -> None:
    """As a tick is committed, so that what friends see does not depend on who decided first."""
    person.shown_tile, person.shown_at = person.seen, person.seen_at


@jitable
def _action_to(world: World, person: Row, tile: int) -> int:
    if tile == origin_of(world, person):
        return NONE
    if can_explore(world, person, tile):
        return SOCIAL_EXPLORATION
    slot = find_visit(world, person, tile)
    return SOCIAL_RETURN if slot != NONE and can_return(world, person, world.visits[slot]) else NONE


@jitable
def _host(world: World, person: Row) -> tuple[int, int]:
    """A close friend with a record within an hour of the person's, on an open tile; and the action there."""
    key, time = move_key(world, person, FOR_COMPANY), due(world.activities[person.cursor])
    first = int(uniform(key, 1) * person.degree)
    for turn in range(person.degree):
        tie = world.ties[person.ties + (first + turn) % person.degree]
        friend = world.people[tie.contact]
        close = uniform(person.key ^ friend.key, 0) < world.rules[0].joining
        if close and abs(time - friend.shown_at) <= HOUR and heeds(world, tie, branch(key, 2 + turn)):
            reach = min(reach_km(world, person), _KMH * waited(world, person) / HOUR)
            action = _action_to(world, person, friend.shown_tile)
            if action != NONE and in_reach(world, person, friend.shown_tile, reach):
                return tie.contact, action
    return NONE, NONE


@jitable
def _seek_host(world: World, person: Row) -> Row:
    host, key = world.host[0], move_key(world, person, FOR_COMPANY)
    host.key, host.friend, host.action = key, NONE, NONE
    if uniform(key, 0) < world.rules[0].joining:
        host.friend, host.action = _host(world, person)
    return host


@only_with(FITTED, NONE)
def select_action(world: World, person: Row) -> int:
    """The social action that joins a friend, or `NONE`."""
    return _seek_host(world, person).action


@only_with(FITTED, NONE)
def select_location(world: World, person: Row, action: int) -> int:
    """That friend's tile, if this is that action."""
    host = world.host[0]
    if host.key != move_key(world, person, FOR_COMPANY):  # a rule in Python chose the action
        _seek_host(world, person)
    if host.action != action:
        return NONE
    person.contact = host.friend
    return world.people[host.friend].shown_tile


@only_with(FITTED, None)
def catch_up(world: World, person: Row, action: int, tile: int) -> None:
    """In a whole day, someone who joins a friend comes earlier than they meant to, to arrive with them."""
    rules, activity = world.rules[0], world.activities[person.cursor]
    social = action in (SOCIAL_EXPLORATION, SOCIAL_RETURN) and person.contact != NONE
    if (
        rules.company
        and social
        and follows_records(world, person)
        and not (rules.curfew[0] or rules.curfew[1])
    ):
        friend = world.people[person.contact]
        if friend.shown_tile == tile and abs(due(activity) - friend.shown_at) <= HOUR:
            soonest = max(_SOONEST, 3 * fewest_seconds(world, person, tile, CAR))
            activity.lead = min(activity.lead, max(friend.shown_at - activity.start, soonest))
