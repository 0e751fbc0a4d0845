"""A person as a Mesa agent. Override a phase in plain Python to change a rule."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from mesa.discrete_space import Cell, CellAgent

from stsepr_mesa.abm.read_only import ReadOnlyDict, ReadOnlyList
from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.engine import phases
from stsepr_mesa.movement.base import Action
from stsepr_mesa.schedulers.base import UNSEEN, Purpose, due_times
from stsepr_mesa.schedulers.given import Trip

_ACTIONS = tuple(Action)
_ACTION_NAMES = [action.name.lower() for action in Action]
_TRIPS = np.array([purpose if purpose <= max(Trip) else Trip.AWAY for purpose in Purpose])
_TRIPS[Purpose.EDUCATION] = Trip.WORK


def _drawn(name: str, doc: str) -> property:
    """A value that is fixed for the run. A subclass may use the name for something of its own."""

    def read(person: "Person") -> Any:
        value = person._row[name].item()
        return vars(person).get(name, None if value == NONE else value)

    def write(person: "Person", value: Any) -> None:
        if type(person) is Person:
            raise AttributeError(
                f"A person's {name} is fixed. To change the rule, write a subclass of Person."
            )
        person.__dict__[name] = value

    return property(read, write, doc=doc)


class Person(CellAgent):
    """One person of a `MobilityModel`. Tiles are numbers: rows of `model.space.tiles`.

    `Person(model)` adds someone to a running model. They start at `home`, or else at a drawn one, and have no
    friends until they are given edges. `index` is their number, which the model gives to its own people.
    """

    has_left = False  # whether they have been removed
    _cell: Cell | None = None
    _pos: str | None = None

    def __init__(
        self, model: Any, index: int | None = None, *, home: int | None = None, uid: str | None = None
    ) -> None:
        self._simulation = model.simulation
        self._index, self._uid, home = model.enrol(self, index, home, uid)
        self._next_time: int | None = 0  # None while a step has yet to plan
        super().__init__(model)
        self._cells = model.space.cells
        self._show_at(self._cells[home])
        model.network.place_agent(self, self._uid)

    def step(self) -> None:
        """Make the move that the diary asks for now."""
        action = self.select_action()
        tile = self.select_location(action)
        if tile is None:
            action, tile = self.correct(action)
        self.plan(action, tile)

    def select_action(self) -> Action:
        """Go where the diary says. On an outing, explore with the chance ρ·S^−γ and otherwise return; with
        the chance α, follow a friend in that. `movement/sts_epr.py` has this rule and the next.
        """
        return _ACTIONS[self._simulation.python_phases[0](self._simulation.world, self._index)]

    def select_location(self, action: Action) -> int | None:
        """The action's destination, or None if it has no candidate."""
        tile = self._simulation.python_phases[1](self._simulation.world, self._index, int(action))
        return None if tile == NONE else tile

    def correct(self, action: Action) -> tuple[Action, int]:
        """Replace an action that had no candidate by the first that has one, or wait."""
        for fallback in self._simulation.world.corrections[action].tolist():
            if phases.should_postpone(self._simulation.world, self._index, int(action)):
                return Action.POSTPONE, self.tile
            tile = self.select_location(_ACTIONS[fallback])
            if tile is not None:
                return _ACTIONS[fallback], tile
        return Action.STAY, self.tile  # an overridden `select_location` refused even the last resort

    def plan(self, action: Action, tile: int) -> None:
        """Make the move. Other people see it from the next tick."""
        world = self._simulation.world
        # Compiled code checks no bounds, so a subclass's mistake must stop here.
        if not 0 <= tile < len(world.tiles) or not Action.START <= action <= Action.POSTPONE:
            raise ValueError(f"Cannot plan {action!r} to tile {tile!r} of {len(world.tiles)}.")
        if self._next_time is not None:
            if not self._simulation.in_tick:
                raise RuntimeError("The model steps each person when their diary says so. Call model.step().")
            raise RuntimeError("plan() makes one move, so it must be called once in each step().")
        self._next_time = self._simulation.python_phases[2](world, self._index, int(action), int(tile))

    def advance(self) -> None:
        """Show the tick's moves in the Mesa space, once everyone has decided."""
        run, index = self._simulation, self._index
        tile = run.placed[index] if index in run.placed else run.world.people["tile"].item(index)
        self._show_at(self._cells[tile])

    def move_until(self, until: int) -> None:
        """Step once for each diary entry before a time, or until the person is removed."""
        time = -1
        while time < until and not self.has_left:
            self._next_time = None
            self.step()
            if self._next_time is None and not self.has_left:
                raise RuntimeError("step() must call plan(). To stay, call plan(Action.STAY, self.tile).")
            time = self._next_time or 0

    def draw(self, index: int = 0) -> float:
        """A uniform number for your own rule, fixed by the seed, the person, the move and `index`."""
        self._simulation.settle()
        return phases.user_draw(self._simulation.world, self._index, index)

    # What can be changed. It takes effect from the next tick.

    def remove(self) -> None:
        """Leave the run, with all ties. The moves made so far stay in its trajectories."""
        if not self.has_left:
            self._simulation.remove_person(self._index)
            self.model.strike_off(self)
            self._show_at(None)
            self._pos, self.has_left = None, True
            super().remove()

    @property
    def cell(self) -> Cell | None:
        """The Mesa cell. Setting it, as `move_to` does, makes a move there as the next tick begins."""
        return self._cell

    @cell.setter
    def cell(self, cell: Cell | None) -> None:
        if cell is None and self.has_left:  # as Mesa does on removing an agent
            return
        if not isinstance(cell, Cell) or cell is not self.model.space[self._checked(cell.coordinate[0])]:
            raise InputError(
                f"A person can move only to a cell of model.space, such as space[0], not {cell!r}."
            )
        self._simulation.put_person(self._index, cell.coordinate[0])
        self._show_at(cell)

    @property
    def home(self) -> int:
        """The tile to which trips home go."""
        return int(self._row["home"])

    @home.setter
    def home(self, tile: int) -> None:
        self._simulation.set_home(self._index, self._checked(tile))
        if not self._simulation.in_tick:
            Person.advance(self)

    def _checked(self, tile: Any) -> int:
        if self.has_left or self._simulation.finished:
            raise InputError(f"Person {self._uid!r} has left the run, or it has ended.")
        return self.model.tile_number(tile)

    def _show_at(self, cell: Cell | None) -> None:
        """Through `Cell`'s own methods, since those of a tile refuse people."""
        if cell is not self._cell:
            if self._cell is not None:
                Cell.remove_agent(self._cell, self)
            if cell is not None:
                Cell.add_agent(cell, self)
            self._cell = cell

    # What can be read

    @property
    def _row(self) -> Row:
        if self._simulation.joining:
            self._simulation.settle()
        return self._simulation.world.people[self._index]

    @property
    def index(self) -> int:
        """The person's number: their row in the people table."""
        return self._index

    @property
    def uid(self) -> str:
        """The person's id, which is also their node in the network."""
        return self._uid

    @property
    def pos(self) -> str | None:
        """Their node in the network, or None once they have been removed."""
        return self._pos

    @pos.setter
    def pos(self, node: str | None) -> None:
        if self._pos is not None or self.has_left:  # Mesa sets it as the person is made and placed
            raise AttributeError("pos is a person's own node. To move them, use person.move_to(cell).")
        self._pos = node

    work = _drawn("work", "The tile where they work or study, or None.")
    rho = _drawn("rho", "Their own urge to explore.")

    @property
    def attributes(self) -> Mapping[str, Any]:
        """The person's row of the people table."""
        home = self.home
        return ReadOnlyDict(self._simulation.setup.people.iloc[self._index].to_dict() | {"home": home})

    @property
    def tile(self) -> int:
        """Where the latest move went."""
        return int(self._row["tile"])

    @property
    def time(self) -> pd.Timestamp | None:
        """When the move now being decided, or else the next, takes place."""
        row = self._row
        rows = self._simulation.world.activities[row["cursor"] : row["stop"]][:1]
        upcoming = due_times(rows["start"], rows["lead"])
        if not len(upcoming):
            ahead = self._simulation.schedule_of(self._index)
            upcoming = due_times(ahead.start, ahead.lead)[:1]
        return self.model.clock.timestamps(upcoming)[0] if len(upcoming) else None

    @property
    def visits(self) -> dict[int, int]:
        """The location vector: how often each tile was visited."""
        row = self._row
        visits = self._simulation.world.visits[row["visits"] :][: row["known"]]
        return ReadOnlyDict((tile, count) for tile, count in visits[["tile", "count"]].tolist() if count)

    @property
    def friends(self) -> list["Person"]:
        """The people with whom they share an edge of `model.network.G`."""
        network = self.model.network
        return ReadOnlyList(
            self.model.person(network.numbers[uid]) for uid in network.G.adj.get(self._uid, ())
        )

    @property
    def contact(self) -> "Person | None":
        """The friend who was asked in the latest social action."""
        return None if self._row["contact"] == NONE else self.model.person(self._row["contact"])

    @property
    def diary(self) -> pd.DataFrame:
        """Every entry, past and future. Past ones have a tile, an action and any action it replaced."""
        ahead, log = self._simulation.schedule_of(self._index), self._simulation.log

        def column(name: str, future: np.ndarray | None = None) -> np.ndarray:
            future = np.full(len(ahead.start), NONE) if future is None else future
            return np.append(log.column(name, slice(self._index, self._index + 1)), future)

        tile, purpose = column("tile"), column("purpose", ahead.purpose)
        lead = column("lead", ahead.lead)
        return pd.DataFrame(
            {
                "datetime": self.model.clock.timestamps(due_times(column("start", ahead.start), lead)),
                "trip": pd.Categorical.from_codes(_TRIPS[purpose], [trip.name.lower() for trip in Trip]),
                "purpose": pd.Categorical.from_codes(purpose, [each.name.lower() for each in Purpose]),
                "tile": pd.arrays.IntegerArray(tile, tile == NONE),
                "action": pd.Categorical.from_codes(column("action"), _ACTION_NAMES),
                "corrected_from": pd.Categorical.from_codes(column("corrected_from"), _ACTION_NAMES),
                "recorded": lead != UNSEEN,
            }
        )
