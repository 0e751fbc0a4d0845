"""The order of a tick, written once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from stsepr_mesa.engine.setup import Setup, build_world, for_another_thread
from stsepr_mesa.rules.state import NONE
from stsepr_mesa.rules.tick import AT_HOME, Calendar, commit, decide, place_everyone
from stsepr_mesa.timing.clock import HOUR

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
        self._other_worlds = [for_another_thread(self.world) for _ in range(1, self._threads)]
        people, ticks = setup.people, self.clock.ticks
        self.calendar = Calendar(
            first=np.full(ticks + 1, NONE, np.int32),
            following=np.empty(people, np.int32),
            due=np.empty(people, np.int64),
            tally=np.zeros((ticks + 1, AT_HOME + 1), np.int64),
        )
        self.tick = 0
        self._due_count = place_everyone(self.world, self.calendar)

    @property
    def finished(self) -> bool:
        return self.tick == self.clock.ticks

    @property
    def now(self) -> int:
        return min(max(self.tick * HOUR, self.clock.start), self.clock.end)

    def step(self, deciding: Callable[[np.ndarray, int], None] | None = None) -> None:
        """One hour. `deciding(due, until)` replaces the compiled decisions."""
        due = self.calendar.due[: self._due_count]
        (deciding or self._decide)(due, min((self.tick + 1) * HOUR, self.clock.end))
        self._due_count = commit(self.world, self.calendar, due, self.tick)
        self.tick += 1

    def state(self) -> dict[str, np.ndarray]:
        """Everything that changes during a run, without copies. The rest follows from the setup."""
        changing = {name: getattr(self.world, name) for name in ("people", "moves", "visits", "ties")}
        return changing | self.calendar._asdict() | {"position": np.array([self.tick, self._due_count])}

    def restore(self, read: Callable[[str], np.ndarray]) -> None:
        """Continue a run with the same setup. `read(name)` gives the arrays of its `state`, one at a time."""
        for name, array in self.state().items():
            array[...] = read(name)
        self.tick, self._due_count = read("position").tolist()

    def _decide(self, due: np.ndarray, until: int) -> None:
        threads = min(self._threads, len(due) // _PEOPLE_PER_THREAD)
        if threads < 2:
            return decide(self.world, due, until)
        own, *others = np.array_split(due, threads)
        tasks = [
            self.pool.submit(decide, *work, until) for work in zip(self._other_worlds, others, strict=False)
        ]
        decide(self.world, own, until)
        for task in tasks:
            task.result()
        return None
