"""The order of a tick, written once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numba
import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import bound
from stsepr_mesa.engine.setup import Setup, build_world, for_another_thread
from stsepr_mesa.engine.social import SocialLife
from stsepr_mesa.engine.timeline import Timeline
from stsepr_mesa.rules.state import NONE, World
from stsepr_mesa.rules.tick import AT_HOME, Calendar, commit, decide, place_everyone

_PEOPLE_PER_THREAD = 400  # for fewer, waking a thread costs more than it saves


class Simulation:
    def __init__(self, setup: Setup, threads: int | None = None, free_will: bool = False) -> None:
        """With `free_will`, rules in Python may send people anywhere at any diary entry."""
        self.setup, self.clock = setup, setup.clock
        # A plain pool, not numba's: those of its back ends that need no extra library are not safe
        # when two models run at once.
        self._threads = threads or numba.config.NUMBA_NUM_THREADS
        self.pool = ThreadPoolExecutor(self._threads)
        self.world = build_world(setup, self.pool.map, free_will)
        self._timeline = Timeline(setup, self.pool.map) if setup.spells else None
        self._social = None if setup.social is None else SocialLife(setup)
        self._use_ties(self._social.ties(self.world, self.clock.start) if self._social else self.world.ties)
        people, ticks = setup.people, self.clock.ticks
        self.calendar = Calendar(
            first=np.full(ticks + 1, NONE, np.int32),
            following=np.zeros(people, np.int32),
            due=np.zeros(people, np.int64),
            tally=np.zeros((ticks + 1, AT_HOME + 1), np.int64),
        )
        self._commit = bound(commit, self.world, self.calendar, self.calendar.due, 0)
        self.tick = self.graph_changes = 0
        self._due_count = place_everyone(self.world, self.calendar)

    def _use_ties(self, ties: np.ndarray) -> None:
        self.world = self.world._replace(ties=ties)
        self._other_worlds = [for_another_thread(self.world) for _ in range(1, self._threads)]

    @property
    def finished(self) -> bool:
        return self.tick == self.clock.ticks

    @property
    def now(self) -> int:
        return min(max(self.tick * HOUR, self.clock.start), self.clock.end)

    @property
    def edges(self) -> np.ndarray:
        """The friendships as they are now. `graph_changes` counts how often they have been renewed."""
        return self._social.edges if self._social else self.setup.edges

    @property
    def tie_kinds(self) -> np.ndarray | None:
        """For each of `edges`, its place in `social.KINDS`, if ties have kinds."""
        return self._social.bonds["kind"] if self._social and self.setup.parameters.tie_kinds else None

    def step(self, deciding: Callable[[np.ndarray, int], None] | None = None) -> None:
        """One hour. `deciding(due, until)` replaces the compiled decisions."""
        if self._timeline:
            self._timeline.apply(self.world, self.tick * HOUR)
        if self._social:
            self._social.begin_tick(self.world, self.tick)
        due = self.calendar.due[: self._due_count]
        (deciding or self._decide)(due, min((self.tick + 1) * HOUR, self.clock.end))
        if self._social and (ties := self._social.end_tick(self.world, due, self.tick)) is not None:
            self._use_ties(ties)
            self.graph_changes += 1
        self._due_count = self._commit(self.world, self.calendar, due, self.tick)
        self.tick += 1

    @cached_property
    def _compiled_decide(self) -> Callable[[World, np.ndarray, int], None]:
        return bound(decide, self.world, self.calendar.due, 0)  # not compiled at all for the Mesa engine

    def _decide(self, due: np.ndarray, until: int) -> None:
        threads = min(self._threads, len(due) // _PEOPLE_PER_THREAD)
        own, *others = np.array_split(due, threads) if threads > 1 else [due]
        work = zip(self._other_worlds, others, strict=False)
        tasks = [self.pool.submit(self._compiled_decide, world, part, until) for world, part in work]
        self._compiled_decide(self.world, own, until)
        for task in tasks:
            task.result()

    def state(self) -> dict[str, np.ndarray]:
        """Everything that changes during a run, without copies. The rest follows from the setup."""
        arrays = {name: getattr(self.world, name) for name in ("people", "moves", "visits", "ties")}
        if self._social:
            arrays |= {"bonds": self._social.bonds, "new_bonds": self._social.new}
        position = np.array([self.tick, self._due_count, self.graph_changes])
        return arrays | self.calendar._asdict() | {"position": position}

    def restore(self, read: Callable[[str], np.ndarray]) -> None:
        """Continue in a new run with the same setup. `read(name)` gives one of a `state`'s arrays."""
        arrays = self.state()
        for name in ("people", "moves", "visits", *Calendar._fields):
            arrays[name][...] = read(name)
        self._use_ties(np.array(read("ties")))
        if self._social:
            self._social.bonds, self._social.new = np.array(read("bonds")), np.array(read("new_bonds"))
        self.tick, self._due_count, self.graph_changes = read("position").tolist()
