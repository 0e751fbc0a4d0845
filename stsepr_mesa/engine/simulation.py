"""A run as arrays: the order of a tick, and the changes that may come between two ticks."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NEVER, NONE
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import bound
from stsepr_mesa.core.spill import Spill
from stsepr_mesa.engine import phases
from stsepr_mesa.engine.friendships import Friendships
from stsepr_mesa.engine.log import KEPT, Log, Window
from stsepr_mesa.engine.planner import Part, Planner
from stsepr_mesa.engine.setup import Setup, build_world, person_rows, scratch
from stsepr_mesa.engine.team import Team
from stsepr_mesa.engine.tick import AT_HOME, Calendar, book_everyone, commit, list_due, place
from stsepr_mesa.engine.timeline import Timeline
from stsepr_mesa.engine.window import laid_out, with_room
from stsepr_mesa.movement.base import HOME, HOP
from stsepr_mesa.schedulers.base import Purpose, Schedule, due_times

_REBUILT = ("pool", "_team", "_commit_alone", "python_phases", "_spare_scratch", "_log")


class Simulation:
    """With `python_rules`, rules in Python may send people anywhere at any activity.

    A large run keeps the moves of its earlier windows in a nameless file in `folder`.
    """

    def __init__(
        self, setup: Setup, threads: int | None = None, python_rules: bool = False, folder: Path | None = None
    ) -> None:
        self.setup, self.clock, self.tick, self.spill = setup, setup.clock, 0, Spill(folder)
        self._threads = threads or numba.config.NUMBA_NUM_THREADS
        self._any_tile = python_rules or setup.scheduler.scripted
        self.world = build_world(setup, self.pool.map)
        self.planner, self.timeline, self.friendships = Planner(setup), Timeline(setup), Friendships(setup)
        self.world = self.friendships.opened(self.world)
        people, ticks = len(setup.people), self.clock.ticks
        self.closed: list[Window] = []  # the moves of earlier windows
        self.logged = np.zeros(people, np.int32)  # how many of a person's moves are in those
        self.left = np.full(people, NEVER, np.int32)  # when a person was removed
        self.calendar = Calendar.blank(people, ticks)
        self.joining: list[tuple[str, int]] = []  # the ids and homes of people who are not in the arrays yet
        self.placed: dict[int, int] = {}  # by person: where they are put at the start of the next tick
        self.in_tick = self.edited = False
        self._write_window()
        place(self.world, 0)
        self._due_count = book_everyone(self.world, self.calendar, 0)

    @cached_property
    def pool(self) -> ThreadPoolExecutor:
        """A plain pool. Those of numba's that need no extra library are unsafe with two models at once."""
        return ThreadPoolExecutor(self._threads)

    @cached_property
    def _team(self) -> Team:
        return Team(self.pool, self._threads, self.world, self.calendar)

    @cached_property
    def _commit_alone(self) -> Callable[..., None]:
        """For the Mesa engine, which then never compiles the team's work."""
        return bound(commit, self.world, self.calendar, self.calendar.due, 0, self.calendar.tally[0])

    @cached_property
    def python_phases(self) -> tuple[Callable[..., int], ...]:
        """`select_action`, `select_location` and `plan`, for a `Person` to call."""
        steps: tuple[Callable[..., int], ...] = phases.select_action, phases.select_location, phases.plan
        return tuple(bound(phase, self.world, *[0] * count) for count, phase in enumerate(steps, 1))

    @cached_property
    def _spare_scratch(self) -> dict[str, np.ndarray]:
        return scratch(len(self.setup.tiles))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _REBUILT}

    @property
    def finished(self) -> bool:
        """Whether the last tick is done."""
        return self.tick == self.clock.ticks

    @property
    def now(self) -> int:
        """The time up to which everything is done."""
        return min(max(self.tick * HOUR, self.clock.start), self.clock.end)

    @property
    def _next_tick_start(self) -> int:
        return min((self.tick + 1) * HOUR, self.clock.end) if self.in_tick else self.now

    def step(self, deciding: Callable[[np.ndarray, int], None] | None = None) -> None:
        """One hour. `deciding(due, until)` replaces the compiled decisions."""
        self.world = self.timeline.applied(self.world, self.setup, self.tick * HOUR, self.pool.map)
        if self.clock.changes:
            now = self.tick * HOUR
            self.world.rules["to_the_week"] = self.clock.week_offset + self.clock.wall(now) - now
        if self.joining:
            self.settle()
        edited, renewed = self.edited, self.planner.is_due(self.tick)
        if renewed:
            self.next_window()
        placed = self._make_room_for_placed() if self.placed else {}
        if edited or renewed or self._due_count == NONE:
            self._due_count, self.edited = book_everyone(self.world, self.calendar, self.tick), False
        self.friendships.begin_tick(self.world, self.tick)
        due, until = self.calendar.due[: self._due_count], min((self.tick + 1) * HOUR, self.clock.end)
        self.in_tick = True
        try:
            (deciding or self._decide)(self._put(placed, due, until) if placed else due, until)
        finally:
            self.in_tick = False
        self.world = self.friendships.end_tick(self.world, self.tick, self.left)
        tally = self.calendar.tally
        tally[self.tick + 1, AT_HOME] = tally[self.tick, AT_HOME]
        if deciding:
            self._commit_alone(self.world, self.calendar, due, self.tick, tally[self.tick + 1])
        else:
            self._team.commit(self.world, self.calendar, len(due), self.tick)
        self.tick += 1
        if self.finished:
            self._dismiss_team()
        self._due_count = list_due(self.calendar.next_tick, self.tick, self.calendar.due)
        if edited or self.edited:  # the tally follows moves, and knows nothing of other changes
            self.settle()
            people = self.world.people
            self.calendar.tally[self.tick, AT_HOME] = (
                (people["tile"] == people["home"]) & (self.left == NEVER)
            ).sum()

    def _decide(self, due: np.ndarray, until: int) -> None:
        """For all whom the calendar lists. Any who are not in `due` have nothing left to decide."""
        self._team.decide(self.world, self.calendar, self._due_count, until)

    def _dismiss_team(self) -> None:
        if "_team" in vars(self):
            self._team.dismiss()

    def similarity(self, a: int, b: int) -> float:
        """The mobility similarity of two people, now. Another thread may ask for it."""
        self.settle()
        return phases.similarity(self.world._replace(**self._spare_scratch), a, b)

    # Windows

    def next_window(self) -> None:
        """Close this window and write the next. The calendar must then be filled anew."""
        self._dismiss_team()
        self.close_window()
        self._lay_out(self._nothing_new())  # frees the used rows before the next are written
        self._write_window()

    def close_window(self) -> None:
        """Pack the moves that are not in `closed` yet. If the disk is full, nothing has changed."""
        unused = () if self.setup.whole_days else ("lead", "mode", *["travel"] * (not self.setup.timed))
        window = Log.of([self._open_window()], self.left).packed(self.pool.map, unused, self.spill)
        self.closed.append(window)
        self.logged += window.lengths[:]
        vars(self).pop("_log", None)

    def forget_places(self) -> None:
        """Free the location vectors of a finished run. Its tables and measures are made from the log."""
        self.world.people["known"] = self.world.people["shown"] = 0
        self.world = self.world._replace(visits=self.world.visits[:0].copy())

    def _nothing_new(self) -> list[Part]:
        cuts = np.linspace(0, len(self.left), self._threads + 1).astype(int)
        return [(slice(*ends), Schedule.of(np.zeros(ends[1] - ends[0]), [], [])) for ends in pairwise(cuts)]

    def _write_window(self) -> None:
        parts = self.planner.next_window(self.tick, self.pool.map)
        self.world.rules["written"] = self.planner.written
        if (gone := self.left != NEVER).any():
            parts = [(some, schedule.where(~gone[some][schedule.person])) for some, schedule in parts]
        self._make_room(self._lay_out(parts))

    def _make_room(self, places: np.ndarray) -> None:
        self.world = with_room(self.world, places, self.setup.expected_places * len(places))

    def _lay_out(self, parts: list[Part], inserted: np.ndarray | None = None) -> np.ndarray:
        people = self.world.people
        made = people["cursor"] - people["first"]
        # A person's moves stay until they are logged, and so do the two before and those still remembered.
        oldest = np.maximum(self.logged - 2, 0)
        oldest = np.minimum(oldest, people["forgotten"]) if self.world.rules["memory"][0] else oldest
        kept = (made - oldest).astype(np.int64)
        inserted = np.zeros(len(people), bool) if inserted is None else inserted
        self.world, places = laid_out(self.world, parts, kept, inserted, self._any_tile, self.pool.map)
        return places

    def _open_window(self) -> Window:
        people = self.world.people
        first = people["first"] + self.logged
        return Window(first, people["cursor"] - first, {name: self.world.activities[name] for name in KEPT})

    @property
    def log(self) -> Log:
        """The moves so far."""
        self.settle()
        known = vars(self).get("_log")
        if self.in_tick or self.edited or known is None or known[0] != self.tick:
            made = (self.world.people["cursor"] - self.world.people["first"]).astype(np.int64)
            log = Log([*self.closed, self._open_window()], made, np.minimum(self.left, self.now))
            known = vars(self)["_log"] = (NONE if self.in_tick or self.edited else self.tick), log
        return known[1]

    def schedule_of(self, who: int) -> Schedule:
        """What one person has yet to do."""
        self.settle()
        person = self.world.people[who]
        rows = self.world.activities[person["cursor"] : person["stop"]]
        rest = self.planner.rest(who)
        columns = [np.append(rows[name], getattr(rest, name)) for name in Schedule._fields[1:]]
        count = len(columns[0])
        return Schedule.of([count], *columns).where(np.full(count, self.left[who] == NEVER))

    # Changes from outside. Each takes effect from the next tick.

    @property
    def population(self) -> int:
        """How many people have a number, removed ones too."""
        return len(self.left) + len(self.joining)

    @property
    def ids(self) -> pd.Index:
        """Their `uid`, by number."""
        self.settle()
        return pd.Index(self.setup.people["uid"].array)

    def add_person(self, uid: str, home: int) -> int:
        """Returns their number. People who come together are drawn together, by `settle`."""
        self.joining.append((uid, home))
        self.edited = True
        return self.population - 1

    def settle(self) -> None:
        """Give those who have been added their attributes, their schedules and their place at home."""
        if not self.joining:
            return
        setup, before, count = self.setup, len(self.left), len(self.joining)
        new = pd.DataFrame(self.joining, pd.RangeIndex(before, before + count), ["uid", "home"])
        new, self.joining = setup.with_attributes(new.astype({"uid": "str", "home": np.int32})), []
        self.setup = replace(setup, people=pd.concat([setup.people, new]))
        schedule = self.planner.join(self.setup.people.iloc[before:], self._next_tick_start)

        def longer(array: np.ndarray, value: int = 0) -> np.ndarray:
            return np.pad(array, (0, count), constant_values=value)

        self.logged, self.left = longer(self.logged), longer(self.left, NEVER)
        self.calendar = self.calendar._replace(
            next_tick=longer(self.calendar.next_tick, NONE), due=longer(self.calendar.due)
        )
        people = np.zeros(before + count, self.world.people.dtype)
        people[:before], people[before:] = self.world.people, person_rows(setup, new)
        self.world = self.world._replace(people=people)
        parts = [(slice(0, before), Schedule.of(np.zeros(before), [], [])), (slice(before, None), schedule)]
        self._make_room(self._lay_out(parts))
        place(self.world, before)

    def remove_person(self, who: int) -> None:
        """Their last stay ends with the present tick. Their ties are for the caller to remove."""
        self.settle()
        self.left[who], self.edited = self._next_tick_start, True
        self.world.people["stop"][who] = self.world.people["cursor"][who]
        self.placed.pop(who, None)

    def put_person(self, who: int, tile: int) -> None:
        """Move them to a tile, after which their schedule goes on."""
        self.placed[who], self.edited = tile, True

    def set_home(self, who: int, tile: int) -> None:
        """Their next trip home goes there. Someone who has not begun yet begins there."""
        self.settle()
        person, self.edited = self.world.people[who], True
        person["base"] = tile if person["base"] == person["home"] else person["base"]
        person["home"] = tile
        if person["known"] == person["cursor"] - person["first"] == 1:
            placement = self.world.activities[person["first"]]
            if placement["start"] >= self._next_tick_start:
                person["tile"] = placement["tile"] = tile
                person["base"] = person["seen"] = self.world.visits[person["visits"]]["tile"] = tile
                person["filter"] = np.iinfo(np.uint64).max  # which only ever spares a search

    def _make_room_for_placed(self) -> dict[int, int]:
        placed, self.placed = self.placed, {}
        inserted = np.isin(np.arange(len(self.left)), list(placed))
        self._make_room(self._lay_out(self._nothing_new(), inserted))
        rows = np.zeros(len(placed), self.world.activities.dtype)
        rows["start"], rows["purpose"], rows["corrected_from"], rows["aim"] = (
            self.now,
            Purpose.OTHER,
            NONE,
            NONE,
        )
        slots = self.world.people["cursor"][inserted]
        if self.setup.around_records:  # its record must not come before that of a trip under way
            last = self.world.activities[slots - 1]
            arrival = due_times(last["start"], last["lead"]) + last["travel"]
            rows["lead"] = np.clip(arrival + 1 - self.now, 0, np.iinfo(rows["lead"].dtype).max)
        self.world.activities[slots] = rows
        return placed

    def _put(self, placed: Mapping[int, int], due: np.ndarray, until: int) -> np.ndarray:
        """Make those moves, and return who still has one to decide in this tick."""
        homes = self.world.people["home"]
        times = {
            who: phases.plan(self.world, who, HOME if tile == homes[who] else HOP, tile)
            for who, tile in placed.items()
        }
        return due[~np.isin(due, [who for who, time in times.items() if time >= until])]

    # Checkpoints

    def state(self) -> dict[str, Any]:
        """Everything that changes during a run, without copies. The rest follows from the setup.

        The values are arrays, of which those of the log may be `Spilled`.
        """
        self.settle()
        position = [self.tick, self._due_count, self.edited, self.planner.written, len(self.closed)]
        arrays = {name: getattr(self.world, name) for name in ("people", "activities", "visits", "ties")}
        arrays |= {"logged": self.logged, "left": self.left, "position": np.array(position, np.int64)}
        arrays |= {"schedules": self.planner.state, "whereabouts": self.planner.whereabouts}
        arrays |= {"placed": np.array([*self.placed.items()], np.int64).reshape(-1, 2)}
        arrays |= {"relevance": np.asarray(self.timeline.relevance, float)}
        for number, window in enumerate(self.closed):
            columns = {"first": window.first, "lengths": window.lengths, **window.columns}
            columns |= {} if window.people is None else {"people": window.people}
            arrays |= {f"window {number} {name}": values for name, values in columns.items()}
        return arrays | {"tally": self.calendar.tally} | self.friendships.state()

    def restore(self, arrays: Mapping[str, Any]) -> None:
        """Continue from the `state` of a run with the same setup, to which the same people were added."""
        self.settle()
        self.tick, _, edited, written, windows = arrays["position"].tolist()
        self.edited, self.planner.written, self.world.rules["written"] = bool(edited), written, written
        self.world = self.world._replace(
            **{name: arrays[name] for name in ("people", "activities", "visits", "ties")}
        )
        self.logged, self.left, self.placed = (
            arrays["logged"],
            arrays["left"],
            dict(arrays["placed"].tolist()),
        )
        self.planner.state, self.planner.whereabouts = arrays["schedules"], arrays["whereabouts"]
        self.calendar = self.calendar._replace(tally=arrays["tally"])
        self._due_count = NONE  # the next step fills the calendar
        self.timeline.set_relevance(arrays["relevance"])
        self.friendships.restore(arrays)
        logged: list[dict[str, Any]] = [{} for _ in range(windows)]
        for key in (key for key in arrays if key.startswith("window ")):
            _, number, name = key.split()
            logged[int(number)][name] = arrays[key]
        self.closed = [
            Window(each.pop("first"), each.pop("lengths"), each, each.pop("people", None)).spilled(self.spill)
            for each in logged
        ]
        vars(self).pop("_log", None)
