"""A person as a Mesa agent. Override a phase in plain Python to change a rule."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from mesa.discrete_space import CellAgent

from stsepr_mesa.core.jit import bound
from stsepr_mesa.rules import phases
from stsepr_mesa.rules.state import NONE, Action, World
from stsepr_mesa.timing.scheduler import Trip

if TYPE_CHECKING:
    from stsepr_mesa.engine.simulation import Simulation
    from stsepr_mesa.model import MobilityModel

_ACTIONS = tuple(Action)


class _Phases(NamedTuple):
    select_action: Callable[..., int]
    select_location: Callable[..., int]
    plan: Callable[..., int]


_BOUND: WeakKeyDictionary["Simulation", _Phases] = WeakKeyDictionary()


def _compiled_phases(simulation: "Simulation") -> _Phases:
    """Bound to the types of a run's arrays once, for all its people."""
    if simulation not in _BOUND:
        world = simulation.world
        _BOUND[simulation] = _Phases(
            bound(phases.select_action, world, 0),
            bound(phases.select_location, world, 0, 0),
            bound(phases.plan, world, 0, 0, 0),
        )
    return _BOUND[simulation]


class Person(CellAgent):
    """Tiles are numbers: rows of `model.space.tiles`. The attributes are views of the model's arrays."""

    model: "MobilityModel"

    def __init__(self, model: "MobilityModel", index: int) -> None:
        super().__init__(model)
        self.index = index
        self.uid: str = model.ids[index]
        self._simulation = model.simulation
        self._phases = _compiled_phases(model.simulation)
        self._row = self._world.people[index]
        self._next_time: int | None = 0  # None while a step has yet to plan
        self.cell = model.space[self.tile]
        model.network.place_agent(self, self.uid)

    def step(self) -> None:
        """Make the move that the diary asks for now."""
        action = self.select_action()
        tile = self.select_location(action)
        if tile is None:
            action, tile = self.correct(action)
        self.plan(action, tile)

    def select_action(self) -> Action:
        """Go where the diary says; if it says "away", explore or return, alone or after a friend."""
        return _ACTIONS[self._phases.select_action(self._world, self.index)]

    def select_location(self, action: Action) -> int | None:
        """The action's destination, or None if it has no candidate."""
        tile = self._phases.select_location(self._world, self.index, int(action))
        return None if tile == NONE else tile

    def correct(self, action: Action) -> tuple[Action, int]:
        """Replace an action that had no candidate by the first that has one, or wait."""
        for fallback in self._world.corrections[action].tolist():
            if phases.should_postpone(self._world, self.index, int(action)):
                return Action.POSTPONE, self.tile
            tile = self.select_location(_ACTIONS[fallback])
            if tile is not None:
                return _ACTIONS[fallback], tile
        return Action.STAY, self.tile  # an overridden `select_location` refused even the last resort

    def plan(self, action: Action, tile: int) -> None:
        """Make the move. Other people see it from the next tick."""
        # Compiled code checks no bounds, so a subclass's mistake must stop here.
        if not 0 <= tile < len(self._world.tiles) or not Action.START <= action <= Action.POSTPONE:
            raise ValueError(f"Cannot plan {action!r} to tile {tile!r} of {len(self._world.tiles)}.")
        if self._next_time is not None:
            raise RuntimeError("plan() makes one move, so it must be called once in each step().")
        self._next_time = self._phases.plan(self._world, self.index, int(action), int(tile))

    def advance(self) -> None:
        """Show the tick's moves in the Mesa space, once everyone has decided."""
        self.cell = self.model.space[self.tile]

    def move_until(self, until: int) -> None:
        """Step once for each diary entry before a time."""
        time = -1
        while time < until:
            self._next_time = None
            self.step()
            if self._next_time is None:
                raise RuntimeError("step() must call plan(). To stay, call plan(Action.STAY, self.tile).")
            time = self._next_time

    def draw(self, index: int = 0) -> float:
        """A uniform number for your own rule, fixed by the seed, the person, the move and `index`."""
        return phases.user_draw(self._world, self.index, index)

    @property
    def _world(self) -> World:
        return self._simulation.world

    @property
    def tile(self) -> int:
        return int(self._row["tile"])

    @property
    def home(self) -> int:
        return int(self._row["home"])

    @property
    def time(self) -> pd.Timestamp | None:
        """When the move now being decided, or else the next, takes place."""
        upcoming = self._world.moves["time"][self._row["cursor"] : self._row["stop"]][:1]
        return self.model.clock.timestamps(upcoming)[0] if len(upcoming) else None

    @property
    def visits(self) -> dict[int, int]:
        """The location vector: how often each tile was visited."""
        visits = self._world.visits[self._row["visits"] :][: self._row["known"]]
        return {tile: count for tile, count in visits[["tile", "count"]].tolist() if count}

    @property
    def friends(self) -> list["Person"]:
        return self.model.network.get_neighbors(self.pos)

    @property
    def contact(self) -> "Person | None":
        """The friend who was asked in the latest social action."""
        return None if self._row["contact"] == NONE else self.model.people[self._row["contact"]]

    @property
    def diary(self) -> pd.DataFrame:
        """Every entry, past and future. Past ones have a tile, an action and any action it replaced."""
        moves = self._world.moves[self._row["first"] : self._row["stop"]]
        actions = [action.name.lower() for action in Action]
        return pd.DataFrame(
            {
                "datetime": self.model.clock.timestamps(moves["time"]),
                "trip": pd.Categorical.from_codes(moves["trip"].copy(), [trip.name.lower() for trip in Trip]),
                "tile": pd.arrays.IntegerArray(moves["tile"].astype(np.int64), moves["tile"] == NONE),
                "action": pd.Categorical.from_codes(moves["action"].copy(), actions),
                "corrected_from": pd.Categorical.from_codes(moves["corrected_from"].copy(), actions),
            }
        )
