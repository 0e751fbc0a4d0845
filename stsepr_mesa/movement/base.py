"""What a movement rule must do, and what all rules know of a move."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.components import Component
from stsepr_mesa.core.draws import Key, branch
from stsepr_mesa.core.jit import jitable, only_with
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.schedulers.base import UNSEEN
from stsepr_mesa.space.tessellation import Tessellation

World = Any  # the arrays of a run, which `engine/state.py` puts together from what the rules declare
Run = Any  # an `engine.setup.Setup`: the run's parameters, seed, clock, scheduler, tiles and relevance
# Families of code that some runs do without; see `core.jit.only_with` and `engine.state.world_for`.
FITTED, RIDES, OTHERS = "sts-epr-plus and whole days", "entries and exits", "the rules of other authors"
BORROW = ', or borrow a city\'s timing with timing_from = "nyc"'  # advice for `Learnt.fit`


class Action(IntEnum):
    """How a move's destination came about."""

    START = 0
    HOME = 1
    INDIVIDUAL_EXPLORATION = 2
    INDIVIDUAL_RETURN = 3
    SOCIAL_EXPLORATION = 4
    SOCIAL_RETURN = 5
    WORK = 6
    STAY = 7
    HOP = 8  # in a model that only chooses the next location
    POSTPONE = 9  # not a move: the same activity comes again later


START, HOME, INDIVIDUAL_EXPLORATION, INDIVIDUAL_RETURN, SOCIAL_EXPLORATION, SOCIAL_RETURN = range(6)
WORK, STAY, HOP, POSTPONE = range(6, 10)

# What a draw is for. The actions' own numbers stand for their location choices.
FOR_ACTION, FOR_CONTACT, FOR_USER, FOR_COMPANY = range(16, 20)
_USES = 32


@jitable
def move_key(world: World, person: Row, use: int) -> Key:
    """The key for one use of chance in the person's next move.

    A move is known by its time, so it keeps its luck when an intervention adds or drops earlier ones.
    In a script, whose times may repeat, it is known by its number.
    """
    move = person.cursor - person.first if world.rules[0].scripted else world.activities[person.cursor].start
    return branch(person.key, (move * 32 + person.postponements) * _USES + use)


@only_with(FITTED, False)
def around_records(world: World) -> bool:
    """Whether the moves that leave a record lie among others that leave none."""
    return world.rules[0].around_records


@jitable
def follows_records(world: World, person: Row) -> bool:
    """Whether the next move is a record amid a whole day, and so goes on from the previous record."""
    return around_records(world) and world.activities[person.cursor].lead != UNSEEN


@jitable
def origin_of(world: World, person: Row) -> int:
    """The tile from which the rules weigh the next move."""
    return person.seen if follows_records(world, person) else person.tile


@jitable
def base_of(world: World, person: Row) -> int:
    """The tile that the rules take for home. Sparse records centre on a haunt, which may be no bed."""
    return person.base if around_records(world) else person.home


class Learnt(NamedTuple):
    """What a run has from its data."""

    fits: Mapping[str, Any]
    history: Any = None  # individuals' own, for the rules that replay it

    def fit(self, name: str, advice: str = "") -> Any:
        """One of the fits, or a message that says where to get it."""
        if name not in self.fits:
            raise InputError(
                f"{name!r} is learnt from data. Give records or a profile from `stsepr fit`{advice}."
            )
        return self.fits[name]


class Map(NamedTuple):
    """Where a run takes place."""

    tiles: Tessellation
    relevance: np.ndarray
    residents: np.ndarray  # the tiles' weights as homes
    sleepers: np.ndarray | None = None  # if those are partly haunts: the share of all who sleep on each tile

    @classmethod
    def of(cls, tiles: Tessellation, relevance: np.ndarray, rsl: bool) -> Self:
        """With homes by relevance (section 3.2 of the STS-EPR paper) or, without `rsl`, anywhere alike."""
        return cls(tiles, relevance, relevance if rsl else 1.0 * (relevance > 0))


class Sampling(NamedTuple):
    """How `gravity` is to propose tiles."""

    by_relevance: bool
    exponent: float
    by_distance: bool  # if not, the rule weighs the distances itself


class Rule(Component):
    """Declares what its compiled functions read, and fills that in for a run. Every method is optional.

    `world.rules[0]` has a field with the rule's name, which is true where the rule is in use.
    """

    choices: ClassVar[dict[str, tuple[str, ...]]] = {}  # values of `destination` or `exploration`
    needs: ClassVar[str] = ""  # or else, in words, what `applies` looks for
    parameters: ClassVar[dict[str, str]] = {}  # types of fields of `world.rules[0]`
    traits: ClassVar[dict[str, str]] = {}  # types of fields of a person
    tables: ClassVar[dict[str, np.ndarray]] = {}  # arrays of `world`, empty as where the rule is not in use
    scratch: ClassVar[dict[str, np.ndarray]] = {}  # arrays of `world` of which each thread has its own
    weighs_tiles: ClassVar[bool] = True  # whether a change of relevance during a run reaches it
    replays_history: ClassVar[bool] = False

    @classmethod
    def applies(cls, given: Any) -> bool:
        """Whether a scenario uses the rule."""
        return any(getattr(given, key) in values for key, values in cls.choices.items())

    @classmethod
    def switch(cls) -> str:
        return " or ".join(f'{key} = "{values[0]}"' for key, values in cls.choices.items()) or cls.needs

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given = given

    def settled(self) -> dict[str, Any]:
        """Values for the settings that were left to the fit."""
        return {}

    def map(self, land: Map) -> Map:
        """The map, with any changes of the rule's."""
        return land

    def sampling(self, usual: Sampling) -> Sampling:
        """How new places are proposed, with any changes of the rule's."""
        return usual

    def known_places(self, ids: pd.Index) -> np.ndarray:
        """Rows of (person, tile) that people know before the run, each person's favourite first."""
        return np.empty((0, 2), np.int64)

    def housed(self, run: Run, people: pd.DataFrame, drawn: np.ndarray) -> pd.DataFrame:
        """The people table, with any changes to the homes that were `drawn`. It comes before `draw`."""
        return people

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        """Columns for the people table, among them one for each of `traits`."""
        return {}

    def values(self, run: Run) -> dict[str, Any]:
        """Those of `parameters` that are not simply the settings of the same name."""
        return {}

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The `tables`. They are made again whenever the sampler is."""
        return {}
