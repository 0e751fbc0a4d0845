"""The arrays that hold a run. The rules add the fields and tables that they declare."""

import collections
from collections.abc import Collection
from typing import Any

from stsepr_mesa.core.arrays import record
from stsepr_mesa.core.compiler import by_reference
from stsepr_mesa.movement import RULES
from stsepr_mesa.movement.base import FITTED, OTHERS, RIDES


def declared(kind: str) -> dict[str, Any]:
    """All the rules' `parameters`, `traits`, `tables` or `scratch`."""
    return {name: value for rule in RULES.values() for name, value in getattr(rule, kind).items()}


PERSON = record(
    key="u8",
    filter="4u8",  # a bit for each known place
    first="i4",  # the row that the person's move 0 would have in `activities`; older moves have left it
    cursor="i4",  # the row of their next activity
    stop="i4",  # the end of their rows
    forgotten="i4",  # how many moves no longer count as visits
    run_start="i4",  # the number of their latest trip home
    visits="i4",  # their places are visits[visits:visits + known], of which others see `shown`
    known="i4",
    shown="i4",
    distinct="i4",  # S: places with a remembered visit
    ties="i4",  # their friends are ties[ties:ties + degree]
    degree="i4",
    tile="i4",
    home="i4",
    work="i4",
    seen="i4",  # the tile of their latest record, where not every move is one
    seen_at="i4",
    shown_tile="i4",  # the same two, as their friends know them
    shown_at="i4",
    doing="i1",  # in a whole day, the action that began the present stay
    slot="i4",  # of the latest move's place, in `visits`
    contact="i4",  # who was asked in the latest social choice
    postponements="u1",  # of the activity at `cursor`
    postponed="u1",  # times in this tick
    out_of_reach="?",  # the latest exploration had candidates, but all too far away
    **declared("traits"),
)
# A row of the schedule. Carrying it out makes it a move, and fills in the rest.
ACTIVITY = record(
    start="i4",  # when the person is to leave for it, and then when they did
    duration="i4",
    purpose="i1",
    tile="i4",
    aim="i1",  # and then the ring of the trip
    lead="i2",  # and then how long after the start they left, unless it is `UNSEEN`
    mode="i1",  # in a whole day, one more than the trip's place in `MODES`; 0 if the stay goes on
    travel="i4",  # seconds from leaving to arriving
    action="i1",
    corrected_from="i1",  # the action that was drawn first and found no place
)
_VISIT = dict.fromkeys(
    ["tile", "count", "shown", "last"], "i4"
)  # `last` is the number of the latest move there
VISIT = record(**_VISIT, usual="i4")  # see `schedulers/usual_times.py`
TIE = record(contact="i4", expiry="i4", similarity="f4", idle="u2", kind="u1")  # idle: days without a meeting
STOP = record(closes_at="i4", junction="i4", access="f4")  # by tile; see `movement/reach.py`
PARAMETERS = record(
    end="i8",
    written="i8",  # the time up to which schedules are in `activities`
    to_the_week="i8",  # from the time of the run to the wall clock's since a Monday
    distance_exponent="f8",
    home_limit="f8",  # km
    coming_limit="f8",  # and for arrivals from `coming_at` on
    coming_at="i8",
    curfew="2u1",  # whether one is in force in this tick, and in the next
    journey_limit="f8",
    on_roads="?",
    restricted="?",  # by roads, by the length of journeys, or by an intervention now
    scripted="?",
    around_records="?",  # whether the moves that leave a record lie among others that leave none
    exclude_current="?",
    exclude_home="?",
    exclude_run="?",
    **dict.fromkeys(RULES, "?"),
    **declared("parameters"),
)

_ARRAYS = [
    "rules",  # one row of `PARAMETERS`
    "corrections",  # for each drawn action, what to try next
    *("people", "activities", "visits", "ties", "stops"),
    *("tiles", "nodes", "order", "cumulative", "blocks"),  # see `movement/gravity.py`
    "road_seconds",  # between junctions
    "slot_of",  # scratch, by tile; see `movement/visits.py`
]
_named_tuple: Any = collections.namedtuple  # whose fields a type checker could not know
_Arrays: Any = _named_tuple("World", [*_ARRAYS, *declared("tables"), *declared("scratch")])


@by_reference
class World(_Arrays):
    """A run's arrays. numba compiles for each class of world, without the families that are `left_out`."""

    left_out: tuple[str, ...] = ()
    visit = VISIT  # the type of a row of `visits`


class PublishedWorld(World):
    """For the published models."""

    left_out = (FITTED, RIDES)
    visit = record(**_VISIT)


class FittedWorld(World):
    """For the default model."""

    left_out = (OTHERS, RIDES)


def world_for(rules: Collection[str]) -> type[World]:
    """The class that has the least code beside that of these rules."""
    fitted = {"plus", "company", "weighted_returns", "whole_days"}
    if fitted.isdisjoint(rules) and "rides" not in rules:
        return PublishedWorld
    shared = {"epr", "fitted_map", "reach", "memory", "changing_ties", "kinds_of_ties"}
    return FittedWorld if (fitted | shared).issuperset(rules) else World
