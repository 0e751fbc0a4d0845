"""Any model under the MOVER protocol: twins start where real people did, and choose where each hop goes."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import Stream, generator
from stsepr_mesa.data.stays import MONDAY, Stays
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.fitting.fitters import learn, needed_fits
from stsepr_mesa.fitting.history import History, hops_in, read_history
from stsepr_mesa.fitting.inputs import Inputs
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.fitting.trials import Trials
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.movement.base import Action
from stsepr_mesa.people.generating import GraphShape
from stsepr_mesa.people.graph import simple_edges
from stsepr_mesa.person import Person
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.schedulers.base import Purpose, Schedule
from stsepr_mesa.schedulers.given import Script
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.relevance import PowerLaw, counted_relevance
from stsepr_mesa.space.tessellation import Tessellation


class Twins:
    """Fits to `history` (uid, datetime, tile number; sorted) once, for any number of models and seeds."""

    def __init__(
        self, history: pd.DataFrame, tiles: Tessellation, friends: pd.DataFrame | None = None
    ) -> None:
        self.history, self.tiles, self.friends = history, tiles, friends
        self._fits: dict[str, Any] = {}

    @cached_property
    def _seen(self) -> Stays:
        return Stays.of_records(self.history)

    @cached_property
    def _individuals(self) -> History:
        return read_history(self._seen, self.history)

    @cached_property
    def _homeward(self) -> np.ndarray:
        """By hour, the share of hops from elsewhere that end where the person was first seen."""
        seen = self._seen
        at_home = seen.tile == seen.tile[seen.bounds[:-1]][seen.person]
        hops = hops_in(seen, self.history) & ~np.roll(at_home, 1)
        hour = seen.hour[hops]
        overall = at_home[hops].mean() if hops.any() else 0
        return (np.bincount(hour, at_home[hops], 24) + overall) / (np.bincount(hour, minlength=24) + 1)

    def follow(
        self, itinerary: pd.DataFrame, model: str, seed: int, person: type[Person] = Person, **parameters: Any
    ) -> np.ndarray:
        """The twins' tile for each row of `itinerary`, whose `tile` is real at a day's start and −1 on a hop.

        A twin's home is its first tile. Models with trips home make them at history's rate for the hour.
        """
        scenario = Scenario(
            records=self.history, model=model, seed=seed, keep_ids=True, min_people=1, **parameters
        )
        if scenario.exclude == "nothing":  # a hop is a change of location
            scenario = scenario.replace(exclude="current")
        plan = Stays.of_records(itinerary)
        firsts = plan.bounds[:-1]
        midnight = plan.seconds.min() // DAY * DAY
        trips = np.full(len(plan.tile), Purpose.OTHER, np.int8)
        if scenario.exclude in ("home", "run"):
            trips[generator(seed, Stream.DIARIES).random(len(trips)) < self._homeward[plan.hour]] = (
                Purpose.HOME
            )
        script = Script(Schedule.of(plan.counts, plan.seconds - midnight, trips, 0, plan.tile))

        ids = pd.Index(plan.people, dtype=str)
        profile = self._profile(scenario, len(ids))
        profile = replace(
            profile, start=(MONDAY + midnight).item(), days=int(script.schedule.start.max()) // DAY + 1
        )
        history = self._individuals if "history" in needed_fits(scenario) else None
        homes = pd.Series(plan.tile[firsts], index=ids)
        inputs = Inputs(profile, homes.index, self._edges(ids, scenario), homes, PowerLaw(), history, script)
        if person is Person:
            twins = MobilityModel(scenario, engine="compiled", inputs=inputs)
        else:
            twins = MobilityModel(scenario, person=_placed_by_script(person), inputs=inputs)
        twins.run_to_end()
        return twins.simulation.log.column("tile").astype(np.int64)

    def _profile(self, scenario: Scenario, people: int) -> Profile:
        relevance = counted_relevance(np.bincount(self.history["tile"], minlength=len(self.tiles)))
        if missing := needed_fits(scenario, scheduled=False) - self._fits.keys() - {"history"}:
            ids = pd.Index(self._seen.people, dtype=str)
            edges = self._edges(ids, scenario)
            trials = Trials(None if edges is None else GraphShape.of(edges, len(ids)))
            sums = Sums(self._seen, PooledMap.of_public(self.tiles), edges=edges, simulate=trials)
            self._fits |= learn(sums, missing)
        if scenario.destination == "universal":  # its mass is visits, with nothing for a tile never visited
            relevance = np.floor(relevance)
        return Profile(self.tiles, relevance, people, MONDAY.item(), 1, None, None, self._fits, None)

    def _edges(self, ids: pd.Index, scenario: Scenario) -> np.ndarray | None:
        if scenario.alpha == 0:
            return np.empty((0, 2), np.int32)
        if self.friends is None:
            return None
        a, b = (ids.get_indexer(self.friends[end]) for end in ("source", "target"))
        both = (a != NONE) & (b != NONE)
        return simple_edges(a[both], b[both])


def _placed_by_script(person: type[Person]) -> type[Person]:
    """A user's rules choose the hops, but not where a day starts."""

    class Twin(person):  # type: ignore[valid-type,misc]
        def step(self) -> None:
            if Person.select_action(self) == Action.START:
                self.plan(Action.START, Person.select_location(self, Action.START))
            else:
                super().step()

    return Twin
