"""The arrays that hold a whole run. Everything else is a view of them."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from stsepr_mesa.core.draws import Key, branch
from stsepr_mesa.core.jit import jitable

Row = Any  # one element of a structured array, whose fields compiled code reads as attributes

NONE = -1  # no tile, slot, person or action


class Action(IntEnum):
    START = 0
    HOME = 1
    INDIVIDUAL_EXPLORATION = 2
    INDIVIDUAL_RETURN = 3
    SOCIAL_EXPLORATION = 4
    SOCIAL_RETURN = 5
    WORK = 6
    STAY = 7
    HOP = 8  # in a model that only chooses the next location
    POSTPONE = 9  # not a move: the same diary entry comes again later


START, HOME, INDIVIDUAL_EXPLORATION, INDIVIDUAL_RETURN, SOCIAL_EXPLORATION, SOCIAL_RETURN = range(6)
WORK, STAY, HOP, POSTPONE = range(6, 10)

# How destinations are chosen; see `Parameters.destination`.
DESTINATIONS = ("epr", "distance", "where", "universal", "buscope")
EPR, DISTANCE, WHERE, UNIVERSAL, BUSCOPE = range(5)

# What a draw is for. The actions' own numbers stand for their location choices.
FOR_ACTION, FOR_CONTACT, FOR_USER = range(16, 19)
_PURPOSES = 32


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


PERSON = _record(
    key="u8",
    filter="4u8",  # a bit for each known place, so that most unknown ones need no search
    rho="f8",
    first="i4",  # the person's diary is moves[first:stop]; those before `cursor` have been made
    stop="i4",
    cursor="i4",
    remembered="i4",  # the oldest move that still counts as a visit
    run_start="i4",  # the last trip home
    visits="i4",  # the person's places are visits[visits:visits + known]; others see `shown` of them
    known="i4",
    shown="i4",
    distinct="i4",  # S: places with a remembered visit
    ties="i4",  # the person's contacts are ties[ties:ties + degree]
    degree="i4",
    tile="i4",
    home="i4",
    work="i4",
    third="i4",  # WHERE3's third place
    slot="i4",  # of the latest move's place, in `visits`
    travel="i4",  # seconds that the latest trip took on the roads
    contact="i4",  # who was asked in the latest social choice
    delay="i4",  # seconds by which postponements have shifted an elastic diary
    range="u1",  # which of the fitted laws of distance from home
    postponements="u1",  # of the entry at `cursor`
    postponed="u1",  # times in this tick
    out_of_reach="?",  # the latest exploration had candidates, but all too far away
)
MOVE = _record(time="i4", tile="i4", trip="i1", action="i1", corrected_from="i1")
VISIT = _record(tile="i4", count="i4", shown="i4", last="i4")  # `last` is the latest move to the tile
TIE = _record(contact="i4", expiry="i4", similarity="f4", idle="u2", kind="u1")  # idle: days unmet
STOP = _record(closes_at="i4", junction="i4", access="f4")  # by tile; see `limits`
TILE = _record(x="f8", y="f8", z="f8", weight="f8")  # on the unit sphere; its pull on explorers
RULES = _record(
    gamma="f8",
    alpha="f8",
    distance_exponent="f8",
    loyalty="f8",
    frequency_share="f8",
    memory_strength="f8",
    speed="f8",
    beta="f8",
    tau="f8",
    min_wait="f8",
    home_limit="f8",
    journey_limit="f8",
    fading="f8",  # of a tie's strength, each idle day
    influence="3f8",  # of each kind of tie, now
    lifetime="i8",
    memory="i8",
    end="i8",
    destination="i8",
    n_max="i8",
    by_degree="?",
    by_rank="?",
    by_laws="?",
    distance_in_returns="?",
    elastic="?",
    on_roads="?",
    restricted="?",  # by roads, by the length of journeys, or by an intervention now
    scripted="?",
    exclude_current="?",
    exclude_home="?",
    exclude_run="?",
)
NODE = _record(
    x0="f8", x1="f8", y0="f8", y1="f8", z0="f8", z1="f8", weight="f8", first="i4", stop="i4", explorable="i4"
)
RING = _record(below="f8", block="i8")
BLOCK = _record(cumulative="f8", near="f4", node="i4")


class Hops(NamedTuple):
    """What the models that only choose the next location draw from."""

    pulls: np.ndarray  # WHERE: by hour and tile. Universal: cumulative, by origin. BuScope: arrivals.
    hours: np.ndarray  # WHERE: the local hour of each tick
    habit_first: np.ndarray  # person p's habits are those from habit_first[p] to habit_first[p + 1]
    habits: np.ndarray  # rows of (origin, destination)
    flow_first: np.ndarray  # the flows from tile s are those from flow_first[s] to flow_first[s + 1]
    flow_to: np.ndarray
    flow_cumulative: np.ndarray  # the trips in all the flows before each


NO_HOPS = Hops(
    np.zeros((0, 0), np.float32),
    np.zeros(0, np.int64),
    np.zeros(0, np.int64),
    np.zeros((0, 2), np.int32),
    np.zeros(0, np.int64),
    np.zeros(0, np.int64),
    np.zeros(0),
)


class World(NamedTuple):
    rules: np.ndarray  # one row
    corrections: np.ndarray  # for each drawn action, what to try next
    people: np.ndarray
    moves: np.ndarray
    visits: np.ndarray
    ties: np.ndarray
    tiles: np.ndarray
    nodes: np.ndarray  # this and the next three: see `tree` and `gravity`
    order: np.ndarray
    cumulative: np.ndarray
    blocks: np.ndarray
    ranks: np.ndarray  # cumulative k^−exponent: row 0 for recency, row 1 for distance
    powers: np.ndarray  # for small n: row 0 is n^loyalty, row 1 is n^−gamma
    laws: np.ndarray  # this and the next: see `laws`
    rings: np.ndarray
    stops: np.ndarray
    road_seconds: np.ndarray  # between junctions
    hops: Hops
    slot_of: np.ndarray  # scratch, a thread's own: by tile, see `social`
    envelope: np.ndarray  # likewise: see `laws`


@jitable
def move_key(world: World, person: Row, purpose: int) -> Key:
    """The key of one purpose in the person's next move.

    A move is known by its time, so it keeps its luck when an intervention adds or drops earlier ones.
    In a script, whose times may repeat, it is known by its number.
    """
    move = person.cursor - person.first if world.rules[0].scripted else world.moves[person.cursor].time
    return branch(person.key, (move * 32 + person.postponements) * _PURPOSES + purpose)
