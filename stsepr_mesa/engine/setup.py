"""A run with every choice made, and the arrays that it starts from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NEVER, NONE, aligned_zeros, firsts
from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.draws import Stream, person_keys, uniforms, weighted_choice
from stsepr_mesa.engine.state import ACTIVITY, PARAMETERS, PERSON, STOP, TIE, declared, world_for
from stsepr_mesa.interventions.base import InForce
from stsepr_mesa.movement.base import Action, Rule, Sampling
from stsepr_mesa.movement.commuting import Commuting
from stsepr_mesa.movement.gravity import build_sampler
from stsepr_mesa.movement.sts_epr import correction_table
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.people import ATTRIBUTES
from stsepr_mesa.people.census_households import housed_in_zones
from stsepr_mesa.people.graph import contacts, degrees
from stsepr_mesa.people.households import in_households
from stsepr_mesa.roads.network import TravelTimes
from stsepr_mesa.schedulers.around_records import AroundRecords
from stsepr_mesa.schedulers.base import BulkScheduler
from stsepr_mesa.schedulers.days import Days
from stsepr_mesa.schedulers.rides import Rides
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.space.zoning import Zoning

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # `map`, or a pool's
LONGEST_WINDOW = 28  # days


@dataclass(frozen=True)
class Setup:
    """Everything that a seed decides before the first tick."""

    parameters: Any  # the scenario's, with fitted values in place of None
    seed: int
    clock: Clock
    scheduler: BulkScheduler
    rules: tuple[Rule, ...]
    tiles: Tessellation
    relevance: np.ndarray
    residents: np.ndarray  # the tiles' weights as homes
    sleepers: np.ndarray | None = None  # see `Map`
    people: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by their numbers in the whole run
    edges: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int32))  # between rows of `people`
    tie_kinds: np.ndarray | None = None  # of each edge, if ties have kinds
    known: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))  # rows of (person, tile)
    interventions: tuple[InForce, ...] = ()
    roads: TravelTimes | None = None
    journey_limit: float = np.inf  # km
    window: int = LONGEST_WINDOW  # days for which schedules are written at once
    expected_places: float = 0  # that a person knows in the end, for whom rows are set aside
    borrowed: dict[str, str] = field(default_factory=dict)  # parts of a day, and the survey that lent each
    residents_per_person: float | None = None  # how many real residents each person stands for, if known
    zoning: Zoning | None = None
    commuting: Commuting | None = None

    @property
    def restricted(self) -> bool:
        """Whether some tiles may be out of bounds even while no intervention is in force."""
        on_the_way = self.whole_days and bool(self.interventions)  # a place may close during the trip there
        return self.roads is not None or self.journey_limit < np.inf or on_the_way

    @cached_property
    def days(self) -> Days | None:
        """The whole days that people live, if they do."""
        return next((rule.days for rule in self.rules if isinstance(rule, WholeDays)), None)

    @property
    def whole_days(self) -> bool:
        """Whether they do."""
        return self.days is not None

    @property
    def around_records(self) -> bool:
        """Whether only some moves leave a record."""
        return isinstance(self.scheduler, AroundRecords) or (self.rides and self.whole_days)

    @property
    def rides(self) -> bool:
        """Whether records are entries and exits."""
        return isinstance(self.scheduler, Rides)

    @property
    def timed(self) -> bool:
        """Whether any trips take time."""
        return self.whole_days or self.rides or self.roads is not None

    @property
    def weighs_tiles(self) -> bool:
        """Whether a change of relevance during the run would reach the rules."""
        return all(rule.weighs_tiles for rule in self.rules)

    def keys(self, stream: Stream | str, people: pd.DataFrame | None = None) -> np.ndarray:
        """A key for each of the run's people, or of these, for one use of chance."""
        return person_keys(self.seed, stream, (self.people if people is None else people).index)

    def settled(self) -> Self:
        """With the rules' fitted values in place of the parameters that were None."""
        fitted = {key: value for rule in self.rules for key, value in rule.settled().items()}
        return replace(self, parameters=self.parameters.model_copy(update=fitted))

    def with_attributes(self, people: pd.DataFrame) -> pd.DataFrame:
        """People who have a `uid`, and a `home` or `NONE`, with everything else that is drawn for them."""
        drawn = people["home"].to_numpy() == NONE
        home_zone, work_zone = np.full((2, len(people)), NONE)
        if self.zoning and self.zoning.census.population and drawn.any():
            (people, home_zone), drawn = housed_in_zones(self, people, drawn), np.zeros_like(drawn)
        homes = weighted_choice(self.residents, uniforms(self.keys(Stream.HOMES, people)))
        people = people.assign(home=np.where(drawn, homes, people["home"]).astype(np.int32))
        for rule in self.rules:
            people = rule.housed(self, people, drawn)
        if self.whole_days:
            people = in_households(self, people, drawn)
        for name, attribute in ATTRIBUTES.items():
            if name not in people:
                people = people.assign(**{name: attribute().draw(self, people)})
        if self.zoning:
            people = people.assign(home_zone=self.zoning.named(home_zone, people["home"].to_numpy()))
        if self.commuting:
            work, work_zone = self.commuting.anchors(self, people)
            people = people.assign(work=np.where(work == NONE, people["work"], work))
        allotted = people["work"].to_numpy()
        for rule in self.rules:
            people = people.assign(**rule.draw(self, people))
        if self.zoning:
            work = people["work"].to_numpy()
            work_zone = np.where(work == allotted, work_zone, NONE)  # a rule may have a law of its own
            people = people.assign(work_zone=self.zoning.named(work_zone, work))
        return people

    def part(self, members: np.ndarray) -> Self:
        """Some of the people, by number and in order, who keep their draws and the ties among them."""
        number = np.full(len(self.people), NONE)
        number[members] = np.arange(len(members))
        known, among = self.known[number[self.known[:, 0]] != NONE], (number[self.edges] != NONE).all(axis=1)
        return replace(
            self,
            people=self.people.iloc[members],
            commuting=None,  # it may hold large tables, and nobody joins a part
            edges=number[self.edges[among]],
            tie_kinds=None if self.tie_kinds is None else self.tie_kinds[among],
            known=np.column_stack([number[known[:, 0]], known[:, 1]]),
        )


def build_world(setup: Setup, mapper: Mapper) -> Any:
    """The arrays of a run, before any schedule is written."""
    given, people = setup.parameters, person_rows(setup, setup.people)
    owner, tile = setup.known.T
    people["known"] = people["distinct"] = np.bincount(owner, minlength=len(people))
    people["degree"] = degrees(setup.edges, len(people))
    people["visits"], people["ties"] = firsts(people["known"]), firsts(people["degree"])
    world = world_for([rule.name for rule in setup.rules])
    visits, ties = np.zeros(len(tile), world.visit), np.zeros(2 * len(setup.edges), TIE)
    visits["tile"], visits["count"], ties["contact"] = tile, 1, contacts(setup.edges)
    stops = np.zeros(len(setup.tiles), STOP)
    stops["closes_at"] = NEVER
    if setup.roads is not None:
        stops["junction"], stops["access"] = setup.roads.junction, setup.roads.access
    # With nowhere to go, people go home if their model has one; where records can repeat, they stay.
    has_home = given.exclude in ("home", "run") and not (given.scheduler == "bursty" and given.repeats)
    return world(
        rules=_parameters(setup),
        corrections=correction_table(given.social_fallback, Action.HOME if has_home else Action.STAY),
        people=people,
        activities=np.zeros(0, ACTIVITY),
        visits=visits,
        ties=ties,
        stops=stops,
        road_seconds=np.zeros((0, 0), np.float32) if setup.roads is None else setup.roads.seconds,
        **declared("tables") | map_arrays(setup, 1.0, mapper),
        **scratch(len(setup.tiles)),
    )


def person_rows(setup: Setup, people: pd.DataFrame) -> np.ndarray:
    """The state of people who have not begun."""
    rows = aligned_zeros(len(people), PERSON)
    rows["key"] = setup.keys(Stream.MOVES, people)
    for name in ("home", "work", *(name for rule in setup.rules for name in rule.traits)):
        rows[name] = people[name]
    return rows


def map_arrays(setup: Setup, factor: np.ndarray | float, mapper: Mapper) -> dict[str, np.ndarray]:
    """The sampler and the rules' tables, with each tile's pull multiplied by `factor`."""
    given = setup.parameters
    sampling = Sampling(given.exploration in ("gravity", "fitted"), float(given.distance_exponent), True)
    for rule in setup.rules:
        sampling = rule.sampling(sampling)
    sampler = build_sampler(setup.tiles, setup.relevance, factor, sampling, mapper)
    return sampler | {
        name: table for rule in setup.rules for name, table in rule.arrays(setup, sampler).items()
    }


def scratch(tiles: int) -> dict[str, np.ndarray]:
    """The arrays of which each thread needs its own."""
    own = {name: aligned_zeros(len(array), array.dtype) for name, array in declared("scratch").items()}
    return own | {"slot_of": np.full(tiles, NONE, np.int32)}


def _parameters(setup: Setup) -> np.ndarray:
    given, row = setup.parameters, np.zeros(1, PARAMETERS)
    strictness = ("nothing", "current", "home", "run").index(given.exclude)
    values = {
        "end": setup.clock.end,
        "to_the_week": setup.clock.week_offset,
        "distance_exponent": given.distance_exponent,
        "home_limit": setup.journey_limit,  # the way home is a journey too
        "coming_at": NEVER,
        "journey_limit": setup.journey_limit,
        "on_roads": setup.roads is not None,
        "restricted": setup.restricted,
        "scripted": setup.scheduler.scripted,
        "around_records": setup.around_records,
        "exclude_current": strictness >= 1,
        "exclude_home": strictness >= 2,
        "exclude_run": strictness >= 3,
    }
    for rule in setup.rules:
        values |= {name: getattr(given, name, 0) or 0 for name in rule.parameters}
        values |= {rule.name: True} | rule.values(setup)
    for name, value in values.items():
        row[name] = value
    return row
