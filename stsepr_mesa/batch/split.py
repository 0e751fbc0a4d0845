"""One population on many workers, with the result of one machine.

The client draws the people, deals them out, and keeps the moves. The workers send each other the news of
every tick. If one is lost, all go back to the state that the client last fetched, as they do to resume.
"""

import time
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stsepr_mesa.abm.network import SocialNetwork
from stsepr_mesa.batch import part_tasks
from stsepr_mesa.batch.crew import Crew, CrewBrokenError
from stsepr_mesa.batch.executor import connect, disconnect, scheduler_lost
from stsepr_mesa.batch.job import code_digest, without_sources
from stsepr_mesa.batch.partition import partition
from stsepr_mesa.core.arrays import rows_of
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import InputError, Progress, logger
from stsepr_mesa.core.spill import Column, Spill
from stsepr_mesa.engine.friendships import Friendships
from stsepr_mesa.engine.log import Log, Window
from stsepr_mesa.engine.part import Share
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tick import AT_HOME
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.movement.ties import ChangingTies
from stsepr_mesa.scenario import Scenario

_ATTEMPTS = 3  # at the same ticks
_LONGEST_STRETCH, _SECONDS_A_STRETCH = 24, 2  # ticks between two words from the client, and their aim
_FETCH_EVERY = 300  # seconds, with or without a checkpoint
_PATIENCE = 10  # seconds, for a worker that is starting


class _Fetched(NamedTuple):
    """Where the workers go back to."""

    tick: int
    windows: int  # how many the client had by then
    columns: dict[str, Column]  # by "part NUMBER ARRAY/FIELD"


class SplitSimulation(Simulation):
    """The client's side. The workers may be some ticks ahead of its `tick`, and its `state` is theirs."""

    def __init__(self, setup: Setup, address: str, folder: Path | None) -> None:
        super().__init__(setup.part(np.arange(1)), folder=folder)  # for the tiles and the roads
        self.setup = self.planner.setup = setup
        self.friendships, self.calendar.tally[0, AT_HOME] = Friendships(setup), len(setup.people)
        self.world = self.world._replace(people=rows_of(home=setup.people["home"]))
        self.parts = np.zeros(0, np.uint8)  # by person, once the workers are known
        self.exchanged = 0  # bytes, from worker to worker
        self._address = address
        self._client: Any = None
        self._crew: Crew | None = None
        self._holders: list[str] = []  # by part
        self._fetched, self._fetched_at = _Fetched(0, 0, {}), time.monotonic()
        self._reached = self._crew_tick = 0  # the second falls back after a loss
        self._stretch = 1

    def step(self, deciding: object = None) -> None:
        """One hour, which the workers may have done already."""
        if self.tick == self._reached:
            began, until = time.monotonic(), min(self.tick + self._stretch, self.clock.ticks)
            self._reach(until, fetch=began - self._fetched_at > _FETCH_EVERY)
            quick = time.monotonic() - began < _SECONDS_A_STRETCH
            self._stretch = min(2 * self._stretch, _LONGEST_STRETCH) if quick else -(-self._stretch // 2)
        self.tick += 1

    def _reach(self, until: int, fetch: bool) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                crew = self._crew or self._hire()
                while self._crew_tick < until:
                    self._advance(crew, min(until, self._crew_tick + _LONGEST_STRETCH))
                if until == self.clock.ticks:
                    self._fetched = _Fetched(until, len(self.closed), {})
                    self.close()
                elif fetch:
                    self._fetch(crew)
                self._reached = until
                return
            except CrewBrokenError as error:
                self._dismiss()
                if attempt == _ATTEMPTS:
                    raise InputError(
                        f"{error}. The same hours have now failed {attempt} times. Workers must be able to "
                        "reach each other. If memory ran out, start again with more or larger ones."
                    ) from None
                back = self.clock.timestamps([max(self._fetched.tick * HOUR, self.clock.start)])[0]
                logger.warning("%s, so the run goes back to %s.", error, f"{back:%Y-%m-%d %H:%M}")
            except BaseException as error:
                self.close()
                if isinstance(error, OSError | CancelledError):
                    raise scheduler_lost(self._address) from None
                raise

    def _workers(self) -> dict[str, int]:
        """Their threads. If some are missing, wait as long as more keep coming."""
        workers, wanted = self._client.nthreads(), int(self.parts.max(initial=0)) + 1
        if not workers:
            logger.warning("The cluster has no worker. Waiting for one: dask worker %s", self._address)
            wanted = wanted if len(self.parts) else len(self.setup.people)
        changed = time.monotonic()
        while len(workers) < wanted and (not workers or time.monotonic() - changed < _PATIENCE):
            time.sleep(0.2)
            earlier, workers = workers, self._client.nthreads()
            changed = changed if earlier == workers else time.monotonic()
        return workers

    def _hire(self) -> Crew:
        """Deal the parts out, as they were when last fetched. There is one for each of the first workers."""
        self._client = self._client or connect(self._address)
        threads = self._workers()
        if not len(self.parts):
            self.parts = partition(self.setup, len(threads))
            logger.warning(
                "The people are split into a part for each worker: %d in all.", self.parts.max() + 1
            )
        count, addresses = int(self.parts.max()) + 1, sorted(threads)
        self._holders = [addresses[number % len(addresses)] for number in range(count)]
        crew = self._crew = Crew(self._client, addresses[:count])
        crew.open()
        crew.results(crew.submit(address, part_tasks.greet, code_digest()) for address in crew.addresses)
        crew.results(
            crew.submit(address, part_tasks.begin, Share.of(self.setup, self.parts, number), threads[address])
            for number, address in enumerate(self._holders)
        )
        arrays: dict[tuple[int, str], dict[str, Column]] = {}
        for key, column in self._fetched.columns.items():
            (_, number, name), field = key.split("/")[0].split(), key.split("/")[1]
            arrays.setdefault((int(number), name), {})[field] = column
        for (part, name), fields in arrays.items():  # one at a time, so that nobody holds much twice
            crew.call(self._holders[part], part_tasks.recall, part, name, fields)
        self._crew_tick, kept = self._fetched.tick, self._fetched.windows
        del self.closed[kept:]
        return crew

    def _advance(self, crew: Crew, until: int) -> None:
        tasks = (crew.submit(address, part_tasks.advance, self._holders, until) for address in crew.addresses)
        tallies, sent, ready = zip(*crew.results(tasks), strict=True)
        if any(ready):  # all parts close their windows at the same ticks
            self.closed.append(self._merged_window(crew).spilled(self.spill))
        self.calendar.tally[self._crew_tick + 1 : until + 1] = sum(tallies)
        self._crew_tick, self.exchanged = until, self.exchanged + sum(sent)

    def _merged_window(self, crew: Crew) -> Window:
        spill, windows = Spill(self.spill.folder), []
        for number, address in enumerate(self._holders):
            people = np.flatnonzero(self.parts == number)
            for window in crew.call(address, part_tasks.hand_over, number):
                windows.append(window._replace(people=people).spilled(spill))
        return Log.of(windows, np.full(len(self.parts), self.clock.end)).packed()

    def _fetch(self, crew: Crew) -> None:
        spill, columns = Spill(self.spill.folder), {}  # a file of its own, which goes with the next
        for number, address in enumerate(self._holders):
            for name, array in crew.call(address, part_tasks.state, number).items():
                for key, values in part_tasks.columns(name, array):
                    columns[f"part {number} {key}"] = spill.put(values)
        self._fetched, self._fetched_at = (
            _Fetched(self._crew_tick, len(self.closed), columns),
            time.monotonic(),
        )
        if len(crew.addresses) < min(len(self._holders), len(self._client.nthreads())):
            self._dismiss()  # a worker has come to take over from one that was lost

    def _dismiss(self) -> None:
        if self._crew:
            self._crew.close()
        self._crew = None

    def close(self) -> None:
        """Let the workers go. A later step would find new ones."""
        self._dismiss()
        if self._client:
            disconnect(self._client)
        self._client = None

    @property
    def log(self) -> Log:
        """All the moves."""
        if not self.finished:
            raise InputError("The moves of a split run are on its workers until it has ended.")
        if "_log" not in vars(self):
            vars(self)["_log"] = Log.of(self.closed, np.full(len(self.parts), self.now))
        return vars(self)["_log"]

    def state(self) -> dict[str, Any]:
        """That of all the parts, with the moves that they have handed over."""
        if self._fetched.tick < self._reached:
            self._reach(self._reached, fetch=True)
        arrays = super().state()
        arrays["position"][0] = self._reached
        return arrays | {"parts": self.parts} | self._fetched.columns

    def restore(self, arrays: Mapping[str, Any]) -> None:
        """The parts stay as they were, whatever the number of workers."""
        super().restore(arrays)
        self.planner.written = self.now  # so that only the moves to come are counted against the disk
        self.parts = arrays["parts"]
        columns = {key: column for key, column in arrays.items() if key.startswith("part ")}
        self._fetched, self._reached = _Fetched(self.tick, len(self.closed), columns), self.tick


class ClusterRun(MobilityModel):
    """A model that runs on a Dask cluster, with the result of one machine.

    Args:
        scenario: Any in which ties neither form nor fade.
        address: That of the cluster's scheduler. The people are divided among the workers that it has.
        inputs: What `load_inputs` gave.
        folder: Where the moves are kept, in a temporary file.
        progress: Is told (ticks done, ticks in all).
        finish: Run to the end at once. If not, a `Checkpoint` can restore, run and save the model.
    """

    simulation: SplitSimulation
    on_cluster = True

    def __init__(
        self,
        scenario: Scenario,
        address: str,
        *,
        inputs: Inputs | None = None,
        folder: Path | None = None,
        progress: Progress | None = None,
        finish: bool = True,
    ) -> None:
        if ChangingTies.applies(scenario):
            raise InputError("Ties that form or fade cannot be split across workers. Use MobilityModel.")
        self._address, inputs = address, inputs or load_inputs(scenario)
        super().__init__(without_sources(scenario), engine="compiled", inputs=inputs, folder=folder)
        self.__dict__["scenario"] = scenario
        if finish:
            with closing(self.simulation):
                self.run_to_end(progress)

    def _simulation(self, setup: Setup, threads: int | None) -> Simulation:
        return SplitSimulation(setup, self._address, self._folder)

    @property
    def network(self) -> SocialNetwork:
        raise InputError("The location vectors stayed on the workers. `friendships` has the graph.")
