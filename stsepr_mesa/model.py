"""The one Mesa model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Literal

import mesa
import numpy as np
import pandas as pd

from stsepr_mesa.collectors import MobilityCollector
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.engine.setup import Setup, for_another_thread
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.social import KINDS
from stsepr_mesa.fitting.fitters import needed_fits
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.memory import check_scenario, check_setup, check_table
from stsepr_mesa.metrics.comparison import Comparison, compare_summaries
from stsepr_mesa.metrics.summary import Summary
from stsepr_mesa.parameters import Parameters
from stsepr_mesa.person import Person
from stsepr_mesa.population.populate import NOT_ANONYMOUS, populate
from stsepr_mesa.rules.social import mobility_similarity
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.social.graph import named_edges
from stsepr_mesa.social.network import SocialNetwork
from stsepr_mesa.space.tile_space import TileSpace
from stsepr_mesa.streaming import summarise_run
from stsepr_mesa.timing.scheduler import Scheduler

Engine = Literal["mesa", "compiled"]


class MobilityModel(mesa.Model):
    """A step is one hour. Both engines give the same trajectories for the same seed.

    The `mesa` engine steps a `person` object for everyone who is due; `compiled` creates none.
    `scheduler` replaces the scenario's. `inputs` saves reading and fitting again for another seed.
    """

    # Shadows the property of Mesa 3.5, whose setter would overwrite `Scenario.model`.
    scenario: Scenario = None  # type: ignore[assignment]
    _memory_as: str | None = None  # if not as its engine does

    def __init__(
        self,
        scenario: Scenario,
        seed: int | None = None,
        engine: Engine = "mesa",
        *,
        person: type[Person] = Person,
        scheduler: Scheduler | None = None,
        inputs: Inputs | None = None,
        threads: int | None = None,
    ) -> None:
        if engine not in ("mesa", "compiled"):
            raise InputError(f"engine = {engine!r}: the engines are 'mesa' and 'compiled'.")
        if engine == "compiled" and person is not Person:
            raise InputError(
                f"The compiled engine would not run {person.__name__}'s rules. Use engine='mesa'."
            )
        scenario = scenario if seed is None else scenario.replace(seed=seed)
        super().__init__(rng=scenario.seed)
        self.scenario, self.engine = scenario, engine
        self.inputs = inputs or load_inputs(scenario, needed_fits(scenario, scheduled=scheduler is None))
        check_scenario(scenario, self.inputs, scheduler, self._memory_as or engine)
        self.ids, setup = populate(scenario, self.inputs, scheduler)
        self.simulation = self._simulation(
            setup, check_setup(setup, self._memory_as or engine).moves, threads
        )
        self._network: SocialNetwork | None = None
        self._graph_changes = -1  # that the network shows
        self.clock, self.tiles = setup.clock, setup.tiles
        self.datacollector = MobilityCollector(self.simulation, self.ids)
        self.people = [person(self, index) for index in range(len(self.ids))] if engine == "mesa" else []
        # Mesa 3.3 keeps its id counters in a class attribute, which would keep every model alive.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)

    def _simulation(self, setup: Setup, moves: float, threads: int | None) -> Simulation:
        return Simulation(setup, threads, free_will=self.engine == "mesa")

    @cached_property
    def space(self) -> TileSpace:
        return TileSpace(self.tiles, self.simulation.setup.relevance, self.random)

    @property
    def network(self) -> SocialNetwork:
        if self._network is None:
            similarity = partial(mobility_similarity, for_another_thread(self.simulation.world))
            self._network = SocialNetwork(self.ids, similarity)
        self._follow_graph()
        return self._network

    def _follow_graph(self) -> None:
        if self._network is not None and self._graph_changes != self.simulation.graph_changes:
            self._network.follow(self.simulation.edges, self._kinds(slice(None)))
            self._graph_changes = self.simulation.graph_changes

    def _kinds(self, rows: slice) -> pd.Categorical | None:
        kinds = self.simulation.tie_kinds
        return None if kinds is None else pd.Categorical.from_codes(kinds[rows], KINDS)

    @property
    def friendships(self) -> pd.DataFrame:
        """The social network as it is now: `source` and `target` ids, and `kind` if ties have kinds."""
        return next(self.friendships_in_parts(None))

    def friendships_in_parts(self, rows: int | None) -> Iterator[pd.DataFrame]:
        """So many rows at a time. There is always a first part, if only an empty one."""
        edges = self.simulation.edges
        for first in range(0, len(edges) or 1, rows or len(edges) or 1):
            some = slice(first, rows and first + rows)
            part, kinds = named_edges(edges[some], self.ids), self._kinds(some)
            yield part if kinds is None else part.assign(kind=kinds)

    @property
    def replays_history(self) -> bool:
        """Whether people repeat the history of the real people with their ids."""
        return len(self.simulation.setup.known) > 0

    @property
    def parameters(self) -> Parameters:
        """The scenario's, with fitted values in place of None."""
        return self.simulation.setup.parameters

    @property
    def now(self) -> pd.Timestamp:
        """The local time up to which the model has run."""
        return self.clock.timestamps([self.simulation.now])[0]

    def step(self) -> None:
        if not self.simulation.finished:
            self.simulation.step(self._step_people if self.engine == "mesa" else None)
            self._follow_graph()
            self.datacollector.collect(self)
        self.running = not self.simulation.finished

    def restore(self, read: Callable[[str], np.ndarray]) -> None:
        """Continue from a `simulation.state()`. `Checkpoint` does so from a file."""
        self.simulation.restore(read)
        self._catch_up()

    def _catch_up(self) -> None:
        """Bring Mesa's side up to a simulation that was run elsewhere."""
        self.steps, self.running = self.simulation.tick, not self.simulation.finished
        self.datacollector.catch_up()
        self._follow_graph()
        for person in self.people:
            person.cell = self.space[person.tile]

    def _step_people(self, due: np.ndarray, until: int) -> None:
        people = [self.people[index] for index in due.tolist()]
        for person in people:
            person.move_until(until)
        for person in people:
            person.advance()

    def run_to_end(self, progress: Callable[[int, int], None] | None = None) -> None:
        """`progress` is told (ticks done, ticks in all)."""
        while self.running:
            self.step()
            if progress:
                progress(self.simulation.tick, self.clock.ticks)

    def run(self, progress: Callable[[int, int], None] | None = None) -> pd.DataFrame:
        """Run to the end and return the trajectories."""
        world = self.simulation.world
        check_table(len(world.moves), len(self.ids[-1]), 0 if self.simulation.tick else len(world.visits))
        self.run_to_end(progress)
        return self.trajectories()

    def trajectories(self) -> pd.DataFrame:
        """The moves so far, by person and time."""
        table = self.datacollector.get_table_dataframe("moves")
        if self.replays_history:
            table.attrs["warning"] = NOT_ANONYMOUS
        return table

    def summary(self, progress: Callable[[int, int], None] | None = None) -> Summary:
        """The measures of the moves so far, as histograms. The whole table is never built."""
        return summarise_run(self.simulation, self.ids, self.simulation.edges, progress)

    def compare(
        self, notes: Sequence[str] = (), progress: Callable[[int, int], None] | None = None
    ) -> Comparison:
        """The moves so far against the real records, or against their histograms in the profile.

        Days on which the real collection failed are left out of both sides.
        """
        reference = self.inputs.profile.reference
        if reference is None:
            raise InputError("There is nothing to compare with: the scenario has no records and no profile.")
        outages = reference.outages_for(*self.clock.dates(self.simulation.now))
        made = summarise_run(self.simulation, self.ids, self.simulation.edges, progress, outages=outages)
        return compare_summaries(reference.on_more_tiles(len(self.tiles)), made, self.tiles, notes)
