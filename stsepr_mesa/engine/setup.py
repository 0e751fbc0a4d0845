"""Filling the arrays of a run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil

from stsepr_mesa.draws import Stream, person_keys
from stsepr_mesa.messages import InputError
from stsepr_mesa.parameters import Parameters
from stsepr_mesa.rules.gravity import build_blocks
from stsepr_mesa.rules.laws import RINGS, ring_table
from stsepr_mesa.rules.phases import correction_table
from stsepr_mesa.rules.ranks import rank_table
from stsepr_mesa.rules.state import (
    DESTINATIONS,
    MOVE,
    NO_HOPS,
    NONE,
    PERSON,
    RULES,
    TIE,
    TILE,
    VISIT,
    Action,
    Hops,
    World,
)
from stsepr_mesa.rules.tree import build_tree
from stsepr_mesa.social.graph import contacts, degrees
from stsepr_mesa.space.sphere import unit_vectors
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.clock import DAY, HOUR, Clock
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, entry, times_and_trips

MAX_MOVES = 2**31 - 1
_DIARIES_AT_ONCE = 1024

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Script(BulkScheduler):
    """Given diaries, in which an entry with a tile places the person there. Its clock never changes."""

    lengths: np.ndarray
    time: np.ndarray
    trip: np.ndarray
    tile: np.ndarray

    def wall_diaries(self, clock: Clock, keys: np.ndarray) -> Diaries:
        return Diaries(self.lengths, entry(self.time, self.trip))


@dataclass(frozen=True)
class Setup:
    """A run with every choice made."""

    parameters: Parameters
    seed: int
    clock: Clock
    scheduler: BulkScheduler
    tiles: Tessellation
    relevance: np.ndarray
    edges: np.ndarray
    traits: dict[str, np.ndarray]  # by field of `PERSON`; `home` at least
    known: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))  # rows of (person, tile)
    hops: Hops = NO_HOPS
    laws: np.ndarray = field(default_factory=lambda: np.empty((0, RINGS)))  # see `rules.laws`

    @property
    def people(self) -> int:
        return len(self.traits["home"])


def tile_rows(tessellation: Tessellation) -> np.ndarray:
    tiles = np.zeros(len(tessellation), TILE)
    tiles["x"], tiles["y"], tiles["z"] = unit_vectors(tessellation.lat, tessellation.lng).T
    return tiles


def build_world(setup: Setup, mapper: Mapper = map) -> World:
    parameters, count = setup.parameters, setup.people
    tiles = tile_rows(setup.tiles)
    # A relevance of 0 keeps explorers out even in models that otherwise ignore relevance.
    weight = setup.relevance / setup.relevance.max()
    tiles["weight"] = weight if parameters.exploration in ("gravity", "fitted") else weight > 0
    nodes, order = build_tree(tiles)
    by_laws = parameters.exploration == "fitted" and parameters.destination == "epr"
    blocks = build_blocks(
        tiles, nodes, order, 2.0 if by_laws else float(parameters.distance_exponent), not by_laws
    )

    people = np.zeros(count, PERSON)
    people["key"] = person_keys(setup.seed, Stream.MOVES, count)
    people["rho"] = parameters.rho
    people["work"] = people["third"] = NONE
    for name, values in setup.traits.items():
        people[name] = values
    lengths, moves = _write_diaries(setup, mapper)
    people["stop"] = np.cumsum(lengths)
    people["first"] = people["stop"] - lengths
    visits = _make_room(people, setup.known, lengths, len(tiles))
    people["degree"] = degrees(setup.edges, count)
    people["ties"] = np.cumsum(people["degree"]) - people["degree"]
    ties = np.zeros(2 * len(setup.edges), TIE)
    ties["contact"] = contacts(setup.edges)

    has_home = parameters.exclude in ("home", "run")
    return World(
        rules=_rules(setup),
        corrections=correction_table(parameters.social_fallback, Action.HOME if has_home else Action.STAY),
        people=people,
        moves=moves,
        visits=visits,
        ties=ties,
        tiles=tiles,
        nodes=nodes,
        order=order,
        cumulative=np.append(0, np.cumsum(tiles["weight"][order])),
        blocks=blocks,
        ranks=rank_table(len(tiles), parameters.recency_exponent, parameters.rank_exponent),
        powers=np.arange(256.0) ** (parameters.loyalty or 0),
        laws=setup.laws,
        rings=ring_table(blocks if by_laws else blocks[:0]),
        hops=setup.hops,
    )


def _make_room(people: np.ndarray, known: np.ndarray, lengths: np.ndarray, tiles: int) -> np.ndarray:
    """Everyone's visits, holding the places known before the start. Each diary entry adds one at most."""
    owner, tile = known.T
    people["known"] = people["distinct"] = count = np.bincount(owner, minlength=len(people))
    room = np.minimum(lengths + count, tiles)
    people["visits"] = np.cumsum(room) - room
    visits = np.zeros(room.sum(), VISIT)
    slots = (people["visits"] - (np.cumsum(count) - count))[owner] + np.arange(len(owner))
    visits["tile"][slots], visits["count"][slots] = tile, 1
    return visits


def _rules(setup: Setup) -> np.ndarray:
    given = setup.parameters
    strictness = ("nothing", "current", "home", "run").index(given.exclude)
    derived = {
        "speed": given.speed or np.inf,
        "lifetime": round(given.similarity_lifetime * HOUR),
        "memory": round((given.memory_days or 0) * DAY),
        "end": setup.clock.end,
        "destination": DESTINATIONS.index(given.destination),
        "scripted": isinstance(setup.scheduler, Script),
        "by_laws": given.exploration == "fitted",
        "distance_in_returns": given.exploration == "fitted" and given.distance_in_returns,
        "by_rank": given.exploration == "rank",
        "first_explorations": 2 if given.exploration == "rank" else 0,
        "elastic": setup.scheduler.elastic,
        "exclude_current": strictness >= 1,
        "exclude_home": strictness >= 2,
        "exclude_run": strictness >= 3,
    }
    names = RULES.names or ()
    return np.array(
        [tuple(derived[name] if name in derived else getattr(given, name) for name in names)], RULES
    )


def _write_diaries(setup: Setup, mapper: Mapper) -> tuple[np.ndarray, np.ndarray]:
    """Everyone's diary lengths, and one row of `moves` for each entry."""

    def write(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lengths, entries = setup.scheduler.diaries(setup.clock, keys)
        moves = np.empty(len(entries), MOVE)
        moves["time"], moves["trip"] = times_and_trips(entries)
        moves["tile"] = moves["action"] = moves["corrected_from"] = NONE
        return lengths, moves.view(f"V{MOVE.itemsize}")  # plain bytes are joined much faster than fields

    keys = person_keys(setup.seed, Stream.DIARIES, setup.people)
    if isinstance(setup.scheduler, Script):
        scripted = write(keys)[1].view(MOVE)
        scripted["tile"] = setup.scheduler.tile
        return setup.scheduler.lengths, scripted
    sample = write(keys[:64])
    _check_memory(setup, sample[0].mean() * len(keys))
    rest = (keys[first : first + _DIARIES_AT_ONCE] for first in range(64, len(keys), _DIARIES_AT_ONCE))
    lengths, moves = zip(sample, *(mapper if setup.scheduler.thread_safe else map)(write, rest), strict=True)
    _check_memory(setup, sum(map(len, moves)))
    return np.concatenate(lengths), np.concatenate(moves).view(MOVE)


def _check_memory(setup: Setup, moves: float) -> None:
    people = setup.people
    places = min(moves, people * len(setup.tiles))
    needed = moves * MOVE.itemsize + places * VISIT.itemsize + people * PERSON.itemsize
    needed += 2 * len(setup.edges) * TIE.itemsize
    memory = psutil.virtual_memory().total
    if needed > memory or moves > MAX_MOVES:
        raise InputError(
            f"{people:,} people would make about {moves:,.0f} moves, which need {needed / 1e9:,.1f} GB. "
            f"This machine has {memory / 1e9:,.1f} GB, and the limit is {MAX_MOVES:,} moves. "
            "Use fewer people or days."
        )
