"""The one Mesa model."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Literal

import mesa
import numpy as np
import pandas as pd

from stsepr_mesa.collectors import MobilityCollector
from stsepr_mesa.engine.setup import for_another_thread
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.table import trajectory_table
from stsepr_mesa.fitting.fitters import needed_fits
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.messages import InputError
from stsepr_mesa.metrics.comparison import Comparison, compare_summaries
from stsepr_mesa.metrics.summary import Summary, summarise
from stsepr_mesa.parameters import Parameters
from stsepr_mesa.person import Person
from stsepr_mesa.population.populate import NOT_ANONYMOUS, populate
from stsepr_mesa.rules.social import mobility_similarity
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.social.graph import named_edges
from stsepr_mesa.social.network import SocialNetwork
from stsepr_mesa.space.tile_space import TileSpace
from stsepr_mesa.timing.scheduler import Scheduler

Engine = Literal["mesa", "compiled"]


class MobilityModel(mesa.Model):
    """A step is one hour. Both engines give the same trajectories for the same seed.

    The `mesa` engine steps a `person` object for everyone who is due; `compiled` creates none.
    `scheduler` replaces the scenario's. `inputs` saves reading and fitting again for another seed.
    """

    # Shadows the property of Mesa 3.5, whose setter would overwrite `Scenario.model`.
    scenario: Scenario = None  # type: ignore[assignment]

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
        self.ids, setup = populate(scenario, self.inputs, scheduler)
        self.simulation = Simulation(setup, threads, free_will=engine == "mesa")
        self.clock, self.tiles = setup.clock, setup.tiles
        self.datacollector = MobilityCollector(self.simulation, self.ids)
        self.people = [person(self, index) for index in range(len(self.ids))] if engine == "mesa" else []
        # Mesa 3.3 keeps its id counters in a class attribute, which would keep every model alive.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)

    @cached_property
    def space(self) -> TileSpace:
        return TileSpace(self.tiles, self.simulation.setup.relevance, self.random)

    @cached_property
    def network(self) -> SocialNetwork:
        similarity = partial(mobility_similarity, for_another_thread(self.simulation.world))
        return SocialNetwork(self.ids, self.simulation.setup.edges, similarity)

    @property
    def friendships(self) -> pd.DataFrame:
        """The edges of the social network, read or generated, as `source` and `target` ids."""
        return named_edges(self.simulation.setup.edges, self.ids)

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
            self.datacollector.collect(self)
        self.running = not self.simulation.finished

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
        self.run_to_end(progress)
        return self.trajectories()

    def trajectories(self) -> pd.DataFrame:
        """The moves so far, by person and time."""
        table = self.datacollector.get_table_dataframe("moves")
        if self.replays_history:
            table.attrs["warning"] = NOT_ANONYMOUS
        return table

    def summary(self) -> Summary:
        """The measures of the moves so far, as histograms."""
        return summarise(
            trajectory_table(self.simulation, self.ids, numbered=True), self.tiles, self.friendships
        )

    def compare(self, notes: Sequence[str] = ()) -> Comparison:
        """The moves so far against the real records, or against their histograms in the profile."""
        reference = self.inputs.profile.reference
        if reference is None:
            raise InputError("There is nothing to compare with: the scenario has no records and no profile.")
        return compare_summaries(reference.on_more_tiles(len(self.tiles)), self.summary(), self.tiles, notes)
