"""The one Mesa model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import mesa
import numpy as np
import pandas as pd

from stsepr_mesa.abm.collector import MobilityCollector
from stsepr_mesa.abm.friends import Friends
from stsepr_mesa.abm.network import SocialNetwork
from stsepr_mesa.abm.read_only import ReadOnlyList
from stsepr_mesa.abm.seeds import seed_from
from stsepr_mesa.abm.space import TileSpace
from stsepr_mesa.abm.summary import MEASURED, ROWS_AT_ONCE, summarise_parts
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core.arrays import NEVER
from stsepr_mesa.core.draws import Stream, person_keys, uniforms, weighted_choice
from stsepr_mesa.core.messages import InputError, Progress
from stsepr_mesa.data.files import expanded
from stsepr_mesa.engine.memory import check_disk, check_setup, check_table
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import people_table, stay_table
from stsepr_mesa.fitting.fitters import needed_fits
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.metrics.comparison import FITTED, Comparison, compare_summaries
from stsepr_mesa.metrics.days.comparison import DayComparison, compare_days
from stsepr_mesa.metrics.outages import NO_OUTAGES, Outages
from stsepr_mesa.metrics.summary import Summary
from stsepr_mesa.movement.ties import KINDS
from stsepr_mesa.people.graph import named_edges
from stsepr_mesa.person import Person
from stsepr_mesa.populate import NOT_ANONYMOUS, check_pilot, populate
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.schedulers.given import Scheduler

Engine = Literal["mesa", "compiled"]
_COMPARED_PARTS, _MOVES_IN_A_PART = 20, 50_000  # more would hardly lower the noise
_COMPARED_RECORDS, _TIMES_THE_REAL = 10_000_000, 20  # nor would more records than both of these
_SAMPLED = (
    "The run is so large that one person in {} is enough for most measures. The totals, the map, visits per "
    "location and the measures of friends take everyone."
)
_FIXED = {"scenario", "engine", "inputs", "clock", "tiles", "simulation", "collector"}


class MobilityModel(mesa.Model):
    """A step is one hour. Both engines give the same trajectories for the same seed.

    Args:
        scenario: A `Scenario`, or the name or file of one.
        rng: A seed in place of the scenario's, or a NumPy generator to draw one from.
        engine: `mesa` steps a `person` object for everyone who is due; `compiled` creates none.
        person: A subclass of `Person`, for your own rules.
        scheduler: Your own, in place of the scenario's.
        inputs: What `load_inputs` gave, which saves reading and fitting again for another seed.
        threads: Else one a core.
        folder: Where a large run keeps its moves, in a temporary file. Else `TMPDIR`, or `/var/tmp`.
        **settings: Changes to the scenario, such as `seed` or `rho`, as `mesa.batch_run` passes them.
    """

    # Shadows the property of Mesa 3.5, whose setter would overwrite `Scenario.model`.
    scenario: Scenario = None  # type: ignore[assignment]
    _user_step: Callable[[], None]  # what Mesa calls within its own `step`
    _fixed, _tunable = False, frozenset[str]()
    on_cluster = False  # whether Dask workers do the simulating

    def __init__(
        self,
        scenario: Scenario | str | Path,
        rng: Any = None,
        engine: Engine = "mesa",
        *,
        person: type[Person] = Person,
        scheduler: Scheduler | str | None = None,
        inputs: Inputs | None = None,
        threads: int | None = None,
        folder: str | Path | None = None,
        **settings: Any,
    ) -> None:
        if engine not in ("mesa", "compiled"):
            raise InputError(f"engine = {engine!r}: the engines are 'mesa' and 'compiled'.")
        if engine == "compiled" and person is not Person:
            raise InputError(
                f"The compiled engine would not run {person.__name__}'s rules. Use engine='mesa'."
            )
        if isinstance(scheduler, str):
            settings["scheduler"], scheduler = scheduler, None
        scenario = scenario if isinstance(scenario, Scenario) else Scenario.load(scenario)
        if (seed := seed_from(rng, settings.pop("seed", None), scenario.seed)) is not None:
            settings["seed"] = seed
        scenario = scenario.replace(**settings) if settings else scenario
        super().__init__(rng=scenario.seed)
        self.scenario, self.engine = scenario, engine
        self.inputs = inputs or load_inputs(scenario, needed_fits(scenario, scheduled=scheduler is None))
        self._folder = None if folder is None else _working_folder(folder)
        memory_as = "cluster" if self.on_cluster else engine
        check_pilot(scenario, self.inputs, scheduler, memory_as, self._folder)
        setup = populate(scenario, self.inputs, scheduler)
        self._size = check_setup(setup, memory_as, folder=self._folder)
        self.clock, self.tiles = setup.clock, setup.tiles
        setup = replace(
            setup, window=self._size.window, expected_places=self._size.places / len(setup.people)
        )
        self.simulation = self._simulation(setup, threads)
        self.datacollector = self.collector = MobilityCollector(self.simulation)
        self._space: TileSpace | None = None
        self._network: SocialNetwork | None = None
        self._numbered: list[Person] = []  # removed people too
        self._present: list[Person] | None = None
        self._person_type, self._agents_made, self._agents_counted = person, 0, 0
        self._homes = setup.people["home"].to_numpy()
        self._fixed = True
        if type(self) is MobilityModel:  # a subclass may have a `gamma` of its own
            self._tunable = frozenset(CATALOGUE[scenario.model].tunable)
        for index in range(len(setup.people) if engine == "mesa" else 0):
            person(self, index)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and self._fixed:
            raise AttributeError(
                f"A model's {name} is fixed once it is built. Build another, or restore a checkpoint."
            )
        if name in self._tunable:
            raise AttributeError(f"{name} is fixed during a run. Build another model with {name}={value!r}.")
        super().__setattr__(name, value)

    def _simulation(self, setup: Setup, threads: int | None) -> Simulation:
        return Simulation(setup, threads, python_rules=self.engine == "mesa", folder=self._folder)

    # Running

    def step(self) -> None:
        """One hour, after which `datacollector` collects."""
        if not self.simulation.finished:
            self.take_edits()
            self.simulation.step(self._step_people if self.engine == "mesa" else None)
            self._take_network_edits()
            self.collector.collect(self)
            # As anywhere in Mesa, a `step` of your own says when a collector of your own collects.
            if self.datacollector is not self.collector and type(self).step is MobilityModel.step:
                self.datacollector.collect(self)
        if self.simulation.finished:
            self.running = False

    def _step_people(self, due: np.ndarray, until: int) -> None:
        people = [self._numbered[index] for index in due.tolist()]
        for person in people:
            person.move_until(until)
        for person in people:
            if not person.has_left:
                person.advance()

    def run_to_end(self, progress: Progress | None = None) -> None:
        """`progress` is told (ticks done, ticks in all)."""
        self.check_disk()
        while self.running:
            self.step()
            if progress:
                progress(self.simulation.tick, self.clock.ticks)

    def check_disk(self, output: bool = False) -> None:
        """Refuse to go on if the moves to come cannot fit on disk, with the run's folder if `output`."""
        run = self.simulation
        check_disk(self._size, run.spill.folder, 1 - run.planner.written / self.clock.end, output)

    def run(self, progress: Progress | None = None) -> pd.DataFrame:
        """Run to the end and return the trajectories."""
        check_table(self._size.records, len(self.ids[-1]), None if self.simulation.tick else self._size)
        self.run_to_end(progress)
        return self.trajectories()

    @property
    def now(self) -> pd.Timestamp:
        """The local time up to which the model has run."""
        return self.clock.timestamps([self.simulation.now])[0]

    @property
    def parameters(self) -> Scenario:
        """The scenario, with fitted values in place of None."""
        return self.simulation.setup.parameters

    # Results

    def trajectories(self) -> pd.DataFrame:
        """The records so far, by person and time."""
        return self._marked(self.collector.moves())

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.replays_history:
            table.attrs["warning"] = NOT_ANONYMOUS
        return table

    def stays(self) -> pd.DataFrame:
        """The stays so far, by person and time, each with its `purpose` and the `mode` of the trip there."""
        check_table(self.simulation.log.lengths.sum(), len(self.ids[-1]))
        return self._marked(self.collector.stays())

    def population(self) -> pd.DataFrame:
        """The people table: a row for everyone who takes or took part, with their home and attributes."""
        return people_table(self.simulation)

    @property
    def ids(self) -> pd.Index:
        """The `uid` of everyone who takes or took part, by number."""
        return self.simulation.ids

    @property
    def friendships(self) -> pd.DataFrame:
        """The social network as it is now: `source` and `target` ids, and `kind` if ties have kinds."""
        return next(self.friendships_in_parts(None))

    def friendships_in_parts(self, rows: int | None) -> Iterator[pd.DataFrame]:
        """So many rows at a time. There is always a first part, if only an empty one."""
        self.take_edits()
        edges, kinds, ids = self.simulation.friendships.edges, self.simulation.friendships.kinds, self.ids
        for first in range(0, len(edges) or 1, rows or len(edges) or 1):
            some = slice(first, rows and first + rows)
            part = named_edges(edges[some], ids)
            yield part if kinds is None else part.assign(kind=pd.Categorical.from_codes(kinds[some], KINDS))

    @property
    def replays_history(self) -> bool:
        """Whether people repeat the history of the real people with their ids."""
        return len(self.simulation.setup.known) > 0

    def summary(self, progress: Progress | None = None, outages: Outages = NO_OUTAGES) -> Summary:
        """The measures of the collector's moves, as histograms. The whole table is never built."""
        return self._summary(progress, outages, every=1)

    def _summary(self, progress: Progress | None, outages: Outages, every: int) -> Summary:
        self.take_edits()
        parts = self.collector.moves_in_parts(ROWS_AT_ONCE, True, progress, MEASURED)
        real, run = self.inputs.profile.reference, self.simulation
        friends = Friends(run, self._size.records) if len(run.friendships.edges) else None
        return summarise_parts(
            parts, self.tiles, friends, outages, real.summary.zones if real else None, every
        )

    def _sampled_stays(self, progress: Progress | None) -> Iterator[pd.DataFrame]:
        """Whole people at a time: everyone, or in a very large run evenly spaced ranges of them."""
        self.take_edits()
        parts = self.simulation.log.parts(_MOVES_IN_A_PART)
        parts = parts[:: -(-len(parts) // _COMPARED_PARTS) or 1]
        for done, people in enumerate(parts, 1):
            yield stay_table(self.simulation, people)
            if progress:
                progress(done, len(parts))

    def compare(
        self, notes: Sequence[str] = (), progress: Progress | None = None
    ) -> Comparison | DayComparison:
        """The moves so far against the real records, or against their histograms in the profile.

        Days on which the real collection failed are left out of both sides. If the profile is of a
        survey, the whole days so far are compared with the survey's.
        """
        if (days := self.inputs.profile.day_reference) is not None:
            return compare_days(days, self._sampled_stays(progress), self.tiles, notes)
        reference = self.inputs.profile.reference
        if reference is None:
            raise InputError("There is nothing to compare with: the scenario has no records and no profile.")
        so_far = self._size.records * self.simulation.now / self.clock.end
        every = int(max(so_far // max(_COMPARED_RECORDS, _TIMES_THE_REAL * reference.summary.records), 1))
        if every > 1:
            notes = [*notes, _SAMPLED.format(every)]
        made = self._summary(progress, reference.outages_for(*self.clock.dates(self.simulation.now)), every)
        return compare_summaries(reference.on_more_tiles(len(self.tiles)), made, self.tiles, notes, FITTED)

    # Mesa's side

    @property
    def space(self) -> TileSpace:
        """The tiles, as a Mesa `DiscreteSpace`."""
        if self._space is None:
            self._space = TileSpace(self.tiles, self.simulation.timeline.relevance, self.random)
        return self._space

    @property
    def network(self) -> SocialNetwork:
        """The friendships, as a Mesa `NetworkGrid`."""
        if self._network is None:
            self._network = SocialNetwork(self.simulation)
        return self._network

    @property
    def people(self) -> list[Person]:
        """The people who have not been removed, in order of their numbers. The compiled engine has none."""
        if self._present is None:
            self._present = ReadOnlyList(person for person in self._numbered if person.pos is not None)
        return self._present

    def person(self, index: int) -> Person:
        """The person with this number, even if they have been removed."""
        return self._numbered[index]

    def tile_number(self, tile: Any) -> int:
        """The number itself, or that of a cell; an error if it is no tile's."""
        tile = getattr(tile, "coordinate", [tile])[0]
        if not isinstance(tile, int | np.integer) or not 0 <= tile < len(self.tiles):
            raise InputError(f"A tile is a number from 0 to {len(self.tiles) - 1}, not {tile!r}.")
        return int(tile)

    def enrol(self, person: Person, index: int | None, home: Any, uid: str | None) -> tuple[int, str, int]:
        """For `Person.__init__`: the next number, with its id and home. A new one joins the run."""
        run, number = self.simulation, len(self._numbered)
        if self.engine != "mesa" or run.finished or index not in (None, number):
            raise InputError(
                "Add people with Person(model), on the Mesa engine and before the run has ended."
            )
        if number == run.population:
            taken = self.network.numbers
            uid = str(uid) if uid is not None else next(name for name in _names(number) if name not in taken)
            if uid in taken:
                raise InputError(f"There is, or was, a person {uid!r} already.")
            drawn = uniforms(person_keys(run.setup.seed, Stream.HOMES, np.array([number])))
            home = self.tile_number(weighted_choice(run.setup.residents, drawn)[0] if home is None else home)
            run.add_person(uid, home)
            self.network.add_person(uid)
        else:
            uid, home = self.network.names[number], self._homes[number]
        self._numbered.append(person)
        self._present = None
        return number, uid, home

    def strike_off(self, person: Person) -> None:
        """For `Person.remove`."""
        self.network.remove_person(person.uid)
        self._present = None

    def register_agent(self, agent: mesa.Agent) -> None:
        """Number agents here. Mesa 3.3 counts in its class, which keeps models alive and is not copied."""
        super().register_agent(agent)
        self._agents_made = agent.unique_id = self._agents_made + 1
        self._agents_counted += 1
        getattr(mesa.Agent, "_ids", {}).pop(self, None)

    def take_edits(self) -> None:
        """Hand over to the run what was changed in `agents`, `network` and `space`. Each step begins so."""
        if self.simulation.in_tick:
            return
        if len(self.agents) != self._agents_counted:
            for person in [person for person in self.people if person not in self.agents]:
                person.remove()
            self._agents_counted = len(self.agents)
        self._take_network_edits()
        if self._space is not None and (relevance := self._space.edited_relevance()) is not None:
            if not self.simulation.setup.weighs_tiles:
                self._space.show_relevance(self.simulation.timeline.relevance)
                raise InputError(
                    f"Relevance cannot change: {self.scenario.model} does not weigh tiles as it goes."
                )
            self.simulation.timeline.set_relevance(relevance)

    def _take_network_edits(self) -> None:
        if self._network is not None:
            self._network.push()
            self._network.follow()

    def restore(self, arrays: Mapping[str, Any], added: Sequence[str]) -> None:
        """Continue from a `simulation.state()`, in which people with these ids had been added."""
        self._wind_clock(int(arrays["position"][0]))
        first = len(arrays["left"]) - len(added)
        for number in range(
            len(self._numbered) if self.engine == "mesa" else len(arrays["left"]), len(arrays["left"])
        ):
            uid, home = added[number - first], int(arrays["people"]["home"][number])
            self.simulation.add_person(uid, home)
            self.network.add_person(uid)
            self._homes = np.append(np.resize(self._homes, number), home)
            self._person_type(self, number)
        for number in np.flatnonzero(arrays["left"] != NEVER).tolist():
            self._numbered[number].remove()
        self.simulation.restore(arrays)
        self._catch_up()

    def _wind_clock(self, ticks: int) -> None:
        """Let Mesa count so many steps, without making them: it keeps `steps`, `time` and its events."""
        step, self._user_step = self._user_step, lambda: None
        try:
            for _ in range(ticks - self.steps):
                self.step()
        finally:
            self._user_step = step

    def _catch_up(self) -> None:
        """Bring Mesa's side up to a simulation that was run elsewhere."""
        self._wind_clock(self.simulation.tick)
        self.running = not self.simulation.finished
        self.collector.catch_up()
        if self._network is not None:
            self._network.follow()
        if self._space is not None:
            self._space.show_relevance(self.simulation.timeline.relevance)
        for person in self.people:
            Person.advance(person)


def _working_folder(folder: str | Path) -> Path:
    if not (path := expanded(folder).resolve()).is_dir():
        raise InputError(f"folder = {str(folder)!r}: there is no such folder.")
    return path


def _names(number: int) -> Iterator[str]:
    name = str(number)
    while True:
        yield name
        name = f"s{name}"
