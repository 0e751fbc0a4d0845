"""One population on many workers, wherever people do not influence each other.

Draws belong to people and not to a run, so a part of the people does just what it would do in the whole.
"""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import sparse

from stsepr_mesa.batch.executor import execute
from stsepr_mesa.batch.job import check_code, code_digest, without_sources
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.memory import check_setup
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.rules.state import MOVE, PERSON
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.social.network import SocialNetwork

_MOVES_A_PART = 4_000_000
_FEWEST_PARTS = 16
_MOVES_AT_ONCE = 1_000_000

Progress = Callable[[int, int], None]


def has_changing_ties(scenario: Scenario) -> bool:
    return bool(scenario.tie_formation or scenario.tie_fade_days)


def independent_parts(setup: Setup, count: int) -> list[np.ndarray]:
    """Up to `count` sets of people, as equal as they can be with no influence from one to another."""
    people, given = setup.people, setup.parameters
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


class _Lived(NamedTuple):
    people: np.ndarray
    moves: np.ndarray
    tally: np.ndarray


def _live(code: str, part: Setup) -> _Lived:
    check_code(code)
    check_setup(part, "compiled")
    simulation = Simulation(part, threads=1)  # a worker takes a part for each of its threads
    while not simulation.finished:
        simulation.step()
    return _Lived(simulation.world.people, simulation.world.moves, simulation.calendar.tally)


def _mapped(file: IO[bytes]) -> np.ndarray:
    file.flush()
    return np.asarray(np.memmap(file, MOVE, "r+"))


class _Gathered(Simulation):
    """A finished run, put together from its parts. Its moves are in a file that vanishes with it."""

    def __init__(
        self, setup: Setup, count: int, address: str, folder: Path | None, progress: Progress | None
    ) -> None:
        super().__init__(setup.part(np.arange(1)))  # for the tiles and the roads
        self.setup, self.tick = setup, self.clock.ticks
        members, people = independent_parts(setup, count), np.zeros(setup.people, PERSON)
        self.calendar.tally[...] = stored = 0
        live = partial(_live, code_digest())
        with (
            tempfile.TemporaryFile(dir=folder) as arrived,
            tempfile.TemporaryFile(dir=folder) as ordered,
            closing(execute(live, _Parts(setup, members), scheduler=address)) as outcomes,
        ):
            for done, (part, lived, error) in enumerate(outcomes, 1):
                if error:
                    raise InputError(
                        f"A part of {len(members[part]):,} people failed on the cluster. {error}"
                    )
                people[members[part]] = lived.people
                for field in ("first", "stop", "cursor"):
                    people[field][members[part]] += stored
                arrived.write(lived.moves.view(np.uint8).data)
                stored += len(lived.moves)
                self.calendar.tally[...] += lived.tally
                if progress:
                    progress(done, len(members))
            _put_in_order(people, _mapped(arrived), ordered)
            self.world = self.world._replace(people=people, moves=_mapped(ordered))

    @property
    def edges(self) -> np.ndarray:
        return self.setup.edges

    @property
    def tie_kinds(self) -> np.ndarray | None:
        return self.setup.social


def _put_in_order(people: np.ndarray, moves: np.ndarray, file: IO[bytes]) -> None:
    """Write the moves by person, as one machine holds them, and point people's rows at them."""
    lengths = people["stop"] - people["first"]
    first = np.cumsum(lengths) - lengths
    shift, rows = people["first"] - first, moves.view(f"V{MOVE.itemsize}")
    for some in np.split(np.arange(len(people)), np.flatnonzero(np.diff(first // _MOVES_AT_ONCE)) + 1):
        source = np.repeat(shift[some], lengths[some])
        file.write(rows[source + first[some[0]] + np.arange(len(source))].tobytes())
    for field in ("first", "stop", "cursor"):
        people[field] -= shift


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
        if has_changing_ties(scenario):
            raise InputError("Ties that form or fade cannot be split across workers. Use MobilityModel.")
        self._where = address, folder, progress
        super().__init__(without_sources(scenario), engine="compiled", inputs=inputs or load_inputs(scenario))
        self.scenario = scenario
        self._catch_up()

    def _simulation(self, setup: Setup, moves: float, threads: int | None) -> Simulation:
        count = max(_FEWEST_PARTS, round(moves / _MOVES_A_PART))
        # In a new context, so that notes on the cluster stay out of the report.
        return Context().run(_Gathered, setup, count, *self._where)

    @property
    def network(self) -> SocialNetwork:
        raise InputError("The location vectors stayed on the workers. `friendships` has the graph.")
