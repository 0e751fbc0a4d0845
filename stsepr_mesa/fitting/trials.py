"""Running a whole model for a fit that learns by trial. Fits lie beneath the engine, and are handed this."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.draws import Stream, generator, weighted_choice
from stsepr_mesa.data.stays import MICROS, MONDAY, Stays
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.movement.base import START, Learnt, Map
from stsepr_mesa.people.generating import GraphShape, generate_edges
from stsepr_mesa.schedulers import SCHEDULERS
from stsepr_mesa.space.regions import binding_limit, regions

_ALL_AT_ONCE = 10_000  # days in a window


class Trials:
    """A scope's `simulate`, with friendships of this shape and no journey beyond the limit."""

    def __init__(self, graph: GraphShape | None = None, journey_limit: float | None = None) -> None:
        self._graph = graph
        self._layout = lru_cache(1)(lambda tiles: (regions(tiles), binding_limit(journey_limit, tiles)))

    def __call__(
        self, model: str, fits: dict[str, Any], land: Map, clock: Clock, people: int, seed: int
    ) -> tuple[Stays, pd.DataFrame, np.ndarray]:
        """The records of a run of a catalogue's model, its people table and its friendships.

        Records hardly depend on the days that are lived between them, so a trial does without those.
        """
        given, (city, limit) = (
            Parameters(**CATALOGUE[model].settings, whole_days=False),
            self._layout(land.tiles),
        )
        kind, rules = SCHEDULERS[given.scheduler], tuple(rule(given, Learnt(fits)) for rule in given.rules)
        scheduler = kind(given, kind.fitter and fits[kind.fitter.name])
        homes = weighted_choice(land.residents, generator(seed, Stream.HOMES).random(people))
        edges = generate_edges(city[homes], self._graph, generator(seed, Stream.FRIENDSHIPS))
        setup = Setup(
            given, seed, clock, scheduler, rules, *land, edges=edges, journey_limit=limit, window=_ALL_AT_ONCE
        ).settled()
        table = setup.with_attributes(pd.DataFrame({"home": homes}))
        simulation = Simulation(replace(setup, people=table))
        while not simulation.finished:
            simulation.step()
        log = simulation.log
        person, time = (
            np.repeat(np.arange(people), log.lengths),
            (log.column("start").astype(np.int64) + clock.week_offset + MONDAY.astype(np.int64)) * MICROS,
        )
        records = Stays(person, log.column("tile"), time, time, table.index)
        return records.where(log.column("action") != START), table, edges
