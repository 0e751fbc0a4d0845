"""Filling the arrays of a run."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR, Clock
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.engine.fill import fill_moves
from stsepr_mesa.engine.sampler import Mapper, build_sampler
from stsepr_mesa.parameters import Parameters
from stsepr_mesa.rules.laws import RINGS
from stsepr_mesa.rules.limits import NEVER
from stsepr_mesa.rules.phases import correction_table
from stsepr_mesa.rules.ranks import rank_table
from stsepr_mesa.rules.state import (
    DESTINATIONS,
    MOVE,
    NO_HOPS,
    NONE,
    PERSON,
    RULES,
    STOP,
    TIE,
    VISIT,
    Action,
    Hops,
    World,
)
from stsepr_mesa.social.graph import contacts, degrees
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.scheduler import BulkScheduler, Diaries, entry

if TYPE_CHECKING:
    from stsepr_mesa.roads.network import TravelTimes

MAX_MOVES = 2**31 - 1
_SAMPLE = 64  # people whose diaries tell how many to write at once
_ENTRIES_AT_ONCE = 50_000
_PARTS_JOINED = 200  # an allocator gives large blocks back to the system, and keeps small ones


class Spell(NamedTuple):
    """An intervention on the map, in the run's own times and tiles."""

    kind: Literal["closure", "scale", "limit"]
    begins: int
    ends: int
    tiles: np.ndarray
    value: float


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
    spells: tuple[Spell, ...] = ()
    roads: "TravelTimes | None" = None
    social: np.ndarray | None = None  # each edge's kind, if ties change or have kinds
    journey_limit: float = np.inf  # km
    members: np.ndarray | None = None  # if this is part of a run, its people's numbers in the whole

    @property
    def people(self) -> int:
        return len(self.traits["home"])

    @property
    def restricted(self) -> bool:
        """Whether some tiles may be out of bounds even while no intervention is in force."""
        return self.roads is not None or self.journey_limit < np.inf

    def keys(self, stream: Stream) -> np.ndarray:
        if self.members is None:
            return person_keys(self.seed, stream, self.people)
        return person_keys(self.seed, stream, int(self.members[-1]) + 1)[self.members]

    def part(self, members: np.ndarray) -> Self:
        """Some of the people, by number and in order, who keep their draws and the ties among them."""
        number = np.full(self.people, NONE)
        number[members] = np.arange(len(members))
        hops, known = self.hops, self.known[number[self.known[:, 0]] != NONE]
        if len(hops.habit_first):
            counts = np.diff(hops.habit_first)
            habits = hops.habits[np.repeat(number != NONE, counts)]
            hops = hops._replace(habit_first=np.append(0, np.cumsum(counts[members])), habits=habits)
        among = (number[self.edges] != NONE).all(axis=1)
        return replace(
            self,
            members=members,
            edges=number[self.edges[among]],
            social=None if self.social is None else self.social[among],
            traits={name: values[members] for name, values in self.traits.items()},
            known=np.column_stack([number[known[:, 0]], known[:, 1]]),
            hops=hops,
        )


def build_world(setup: Setup, mapper: Mapper, free_will: bool) -> World:
    parameters, count = setup.parameters, setup.people
    tiles = len(setup.tiles)
    people = _aligned_zeros(count, PERSON)
    people["key"] = setup.keys(Stream.MOVES)
    people["rho"] = parameters.rho
    people["work"] = people["third"] = NONE
    for name, values in setup.traits.items():
        people[name] = values
    lengths, outings, moves = _write_diaries(setup, mapper)
    people["stop"] = np.cumsum(lengths)
    people["first"] = people["stop"] - lengths
    visits = _make_room(people, setup.known, lengths if free_will else 1 + outings, tiles)
    people["degree"] = degrees(setup.edges, count)
    people["ties"] = np.cumsum(people["degree"]) - people["degree"]
    ties = np.zeros(2 * len(setup.edges), TIE)
    ties["contact"] = contacts(setup.edges)

    stops = np.zeros(tiles, STOP)
    stops["closes_at"] = NEVER
    if setup.roads is not None:
        stops["junction"], stops["access"] = setup.roads.junction, setup.roads.access

    # With nowhere to go, people go home if their model has one; where records can repeat, they stay.
    has_home = parameters.exclude in ("home", "run") and not (
        parameters.scheduler == "bursty" and parameters.repeats
    )
    return World(
        rules=_rules(setup),
        corrections=correction_table(parameters.social_fallback, Action.HOME if has_home else Action.STAY),
        people=people,
        moves=moves,
        visits=visits,
        ties=ties,
        **build_sampler(parameters, setup.tiles, setup.relevance, 1.0, mapper),
        ranks=rank_table(tiles, parameters.recency_exponent, parameters.rank_exponent),
        powers=np.maximum(np.arange(256.0), 1)
        ** np.array([[parameters.loyalty or 0], [-(parameters.gamma or 0)]]),
        laws=setup.laws,
        stops=stops,
        road_seconds=np.zeros((0, 0), np.float32) if setup.roads is None else setup.roads.seconds,
        hops=setup.hops,
        **_scratch(tiles),
    )


def _scratch(tiles: int) -> dict[str, np.ndarray]:
    return {"slot_of": np.full(tiles, NONE, np.int32), "envelope": _aligned_zeros(2 * RINGS, np.dtype(float))}


def for_another_thread(world: World) -> World:
    """The same run, with scratch space of its own."""
    return world._replace(**_scratch(len(world.tiles)))  # type: ignore[arg-type]


def _aligned_zeros(count: int, kind: np.dtype) -> np.ndarray:
    """Rows that begin on a cache line, and so span as few as they can."""
    raw = np.zeros(count * kind.itemsize + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][: count * kind.itemsize].view(kind)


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
        "home_limit": setup.journey_limit,  # the way home is a journey too
        "journey_limit": setup.journey_limit,
        "fading": 1 / (given.tie_fade_days or np.inf),
        "influence": 1,
        "on_roads": setup.roads is not None,
        "restricted": setup.restricted,
        "by_rank": given.exploration == "rank",
        "elastic": setup.scheduler.elastic,
        "exclude_current": strictness >= 1,
        "exclude_home": strictness >= 2,
        "exclude_run": strictness >= 3,
    }
    names = RULES.names or ()
    return np.array(
        [tuple(derived[name] if name in derived else getattr(given, name) for name in names)], RULES
    )


def _write_diaries(setup: Setup, mapper: Mapper) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Everyone's diary lengths, how many of the entries are outings, and a row of `moves` for each entry."""
    scheduler, keys = setup.scheduler, setup.keys(Stream.DIARIES)
    write = partial(scheduler.diaries, setup.clock)
    if isinstance(scheduler, Script):
        parts: list[Any] = [write(keys)]
    else:
        parts = [write(keys[:_SAMPLE])]
        at_once = max(_SAMPLE, int(_ENTRIES_AT_ONCE / parts[0].lengths.mean()))
        rest = [keys[first : first + at_once] for first in range(_SAMPLE, len(keys), at_once)]
        for first in range(0, len(rest), _PARTS_JOINED):
            written = (mapper if scheduler.thread_safe else map)(write, rest[first : first + _PARTS_JOINED])
            parts.append(Diaries(*map(np.concatenate, zip(*written, strict=True))))
    lengths = np.concatenate([part.lengths for part in parts])
    if lengths.sum() > MAX_MOVES:  # the estimate before the run comes from a sample
        raise InputError(f"The run has {lengths.sum():,} moves, and the limit is {MAX_MOVES:,}.")
    moves, outings = np.empty(lengths.sum(), MOVE), np.empty_like(lengths)
    people, rows = (np.cumsum([0, *map(len, column)]) for column in zip(*parts, strict=True))

    def fill(index: int) -> None:
        fill_moves(parts[index].lengths, parts[index].entries, moves[rows[index] :], outings[people[index] :])
        parts[index] = None

    list(mapper(fill, range(len(parts))))
    if isinstance(scheduler, Script):
        moves["tile"], outings = scheduler.tile, lengths
    return lengths, outings, moves
