"""One population on many workers, wherever people do not influence each other.

Draws belong to people and not to a run, so a part of the people does just what it would do in the whole.
"""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from stsepr_mesa.abm.network import SocialNetwork
from stsepr_mesa.batch.executor import execute
from stsepr_mesa.batch.job import check_code, code_digest, without_sources
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.engine.friendships import Friendships
from stsepr_mesa.engine.log import KEPT, Log, Window
from stsepr_mesa.engine.memory import check_setup
from stsepr_mesa.engine.setup import Setup, person_rows
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.state import ACTIVITY
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.movement.ties import ChangingTies
from stsepr_mesa.scenario import Scenario

_MOVES_A_PART = 4_000_000
_FEWEST_PARTS = 16

Progress = Callable[[int, int], None]


def independent_parts(setup: Setup, count: int) -> list[np.ndarray]:
    """Up to `count` sets of people, as equal as they can be with no influence from one to another."""
    people, given = len(setup.people), setup.parameters
    group = np.arange(people)
    if given.destination == "epr" and given.alpha:
        graph = sparse.coo_array((np.ones(len(setup.edges), bool), tuple(setup.edges.T)), (people, people))
        group = sparse.csgraph.connected_components(graph, directed=False)[1]
    sizes = np.bincount(group)
    if sizes.max() > max(people / 2, 1):
        note(
            f"{sizes.max():,} of the {people:,} people are connected and influence each other, "
            "so they cannot be split: one worker simulates them all. With alpha = 0 everyone is independent."
        )
    # The largest groups go first, so that each has a part to itself.
    order, before = np.argsort(-sizes, kind="stable"), np.empty_like(sizes)
    before[order] = np.cumsum(sizes[order]) - sizes[order]
    part = (before * count // people)[group]
    members = np.argsort(part, kind="stable")
    return np.split(members, np.flatnonzero(np.diff(part[members])) + 1)


class _Parts(Sequence[Setup]):
    """Each is made when a worker is free for it."""

    def __init__(self, setup: Setup, members: list[np.ndarray]) -> None:
        self._setup, self._members = setup, members

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: Any) -> Any:
        return self._setup.part(self._members[index])


def _live(code: str, part: Setup) -> tuple[Window, np.ndarray]:
    """The part's moves, and its tally."""
    check_code(code)
    check_setup(part, "compiled")
    simulation = Simulation(part, threads=1)  # a worker takes a part for each of its threads
    while not simulation.finished:
        simulation.step()
    return simulation.log.packed(), simulation.calendar.tally


class _Gathered(Simulation):
    """A finished run, put together from its parts. Its moves are in files that vanish with it."""

    def __init__(
        self, setup: Setup, count: int, address: str, folder: Path | None, progress: Progress | None
    ) -> None:
        super().__init__(setup.part(np.arange(1)))  # for the tiles and the roads
        self.setup, self.tick, self.friendships = setup, self.clock.ticks, Friendships(setup)
        self.world = self.world._replace(people=person_rows(setup, setup.people))
        members, (first, lengths) = (
            independent_parts(setup, count),
            np.zeros((2, len(setup.people)), np.int32),
        )
        self.calendar.tally[...] = stored = 0
        with ExitStack() as stack:
            files = {name: stack.enter_context(tempfile.TemporaryFile(dir=folder)) for name in KEPT}
            outcomes = execute(partial(_live, code_digest()), _Parts(setup, members), scheduler=address)
            for done, (part, lived, error) in enumerate(stack.enter_context(closing(outcomes)), 1):
                if error:
                    raise InputError(
                        f"A part of {len(members[part]):,} people failed on the cluster. {error}"
                    )
                window, tally = lived
                first[members[part]], lengths[members[part]] = stored + window.first, window.lengths
                for name, values in window.columns.items():
                    files[name].seek(stored * values.itemsize)
                    files[name].write(values.data)
                stored += int(window.lengths.sum())
                self.calendar.tally[...] += tally
                if progress:
                    progress(done, len(members))
            columns = {name: _mapped(file, ACTIVITY[name], stored) for name, file in files.items()}
        self._gathered = Log.of([Window(first, lengths, columns)], np.full(len(first), self.now))

    @property
    def log(self) -> Log:
        return self._gathered


def _mapped(file: IO[bytes], kind: np.dtype, rows: int) -> np.ndarray:
    file.truncate(rows * kind.itemsize)  # a column that is all 0 in a part was not written
    return np.asarray(np.memmap(file, kind, "r+"))


class ClusterRun(MobilityModel):
    """A model that is run to its end on the Dask cluster at `address`, with one machine's result.

    The moves are kept in a temporary file in `folder`.
    """

    _memory_as = "cluster"

    def __init__(
        self,
        scenario: Scenario,
        address: str,
        *,
        inputs: Inputs | None = None,
        folder: Path | None = None,
        progress: Progress | None = None,
    ) -> None:
        if ChangingTies.applies(scenario):
            raise InputError("Ties that form or fade cannot be split across workers. Use MobilityModel.")
        self._where = address, folder, progress
        super().__init__(without_sources(scenario), engine="compiled", inputs=inputs or load_inputs(scenario))
        self.__dict__["scenario"] = scenario
        self._catch_up()

    def _simulation(self, setup: Setup, threads: int | None) -> Simulation:
        count = max(_FEWEST_PARTS, round(self._size.moves / _MOVES_A_PART))
        # In a new context, so that notes on the cluster stay out of the report.
        return Context().run(_Gathered, setup, count, *self._where)

    @property
    def network(self) -> SocialNetwork:
        raise InputError("The location vectors stayed on the workers. `friendships` has the graph.")
