"""BuScope (Meegahapola et al. 2019): a person's usual trip from each place, or else the crowd's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row, rows_of
from stsepr_mesa.core.components import NamedModel
from stsepr_mesa.core.draws import Key, search, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.movement.base import Learnt, Run, World
from stsepr_mesa.movement.universal import HistorySettings, Replaying
from stsepr_mesa.movement.walks import HOPPING, WAITING, any_other


class BuScopeSettings(HistorySettings):
    """When BuScope takes a trip for a person's usual one."""

    min_trips: int = Field(3, ge=1, description="A usual trip needs this many trips from its place.")
    min_support: float = Field(0, ge=0, le=1, description="The share of a person's trips that start there.")
    min_confidence: float = Field(0, ge=0, le=1, description="The share of trips from there that go its way.")


class BuScope(Replaying):
    """A person's usual trips are `usual_trips[usual_first:usual_stop]`."""

    name = "buscope"
    settings = BuScopeSettings
    choices = {"destination": ("buscope",)}
    traits = {"usual_first": "i4", "usual_stop": "i4"}
    tables = {
        "usual_trips": np.zeros((0, 2), np.int64),  # rows of (origin, destination)
        "flows": rows_of(to=np.zeros(0, np.int64), below=0.0),  # by origin; `below` sums the earlier ones
        "crowds": rows_of(first=np.zeros(0, np.int64), arrivals=np.float32(0)),  # by tile: its first flow
    }
    models = {
        "buscope": NamedModel(
            "A person's usual trip from each place, or else the crowd's. It replays individuals' history.",
            "Meegahapola et al. (2019), BuSCOPE, MobiSys",
            {**HOPPING, "destination": "buscope"},
            ("min_trips", "min_support", "min_confidence", *WAITING),
            replays_history=True,
        )
    }

    def __init__(self, given: Any, learnt: Learnt) -> None:
        if learnt.history is None:
            raise InputError("buscope replays real trips, which no profile holds. Give records.")
        super().__init__(given, learnt)
        trips, start = self.history.trips, ["person", "origin"]
        self._flows = trips.groupby(["origin", "destination"], as_index=False)["trips"].sum()
        flow, from_here, in_all = (
            trips.groupby(keys)["trips"].transform("sum")
            for keys in (["origin", "destination"], start, "person")
        )
        usual = trips.assign(flow=flow)[
            (from_here >= given.min_trips)
            & (from_here / in_all >= given.min_support)
            & (trips["trips"] / from_here >= given.min_confidence)
        ]
        best_first = usual.sort_values([*start, "trips", "flow", "destination"], ascending=[1, 1, 0, 0, 1])
        self._usual = best_first.drop_duplicates(start)

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        real = self.history.ids.get_indexer(people["uid"]) if len(run.known) else np.full(len(people), NONE)
        first, stop = (np.searchsorted(self._usual["person"], real, side) for side in ("left", "right"))
        return {"usual_first": first, "usual_stop": stop}

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        origin, destination, trips = self._flows.to_numpy(np.int64).T
        arrivals = np.bincount(destination, trips, len(run.tiles) + 1).astype(np.float32)
        return {
            "usual_trips": np.ascontiguousarray(self._usual[["origin", "destination"]], np.int64).copy(),
            "flows": rows_of(to=np.append(destination, NONE), below=np.append(0.0, np.cumsum(trips))),
            "crowds": rows_of(first=np.searchsorted(origin, np.arange(len(arrivals))), arrivals=arrivals),
        }


@jitable
def hop(world: World, person: Row, key: Key) -> int:
    """The person's usual trip from here; else the population's flow from here; else its arrivals anywhere."""
    for index in range(person.usual_first, person.usual_stop):
        if world.usual_trips[index, 0] == person.tile:
            return world.usual_trips[index, 1]
    first, stop, below = (
        world.crowds[person.tile].first,
        world.crowds[person.tile + 1].first,
        world.flows["below"],
    )
    if first < stop:
        target = below[first] + uniform(key, 0) * (below[stop] - below[first])
        return world.flows[search(below, first + 1, stop + 1, target) - 1].to
    chosen, total = NONE, 0.0
    for tile in range(len(world.tiles)):
        if tile != person.tile:
            total += world.crowds[tile].arrivals
            chosen = tile if uniform(key, 1 + tile) * total < world.crowds[tile].arrivals else chosen
    return any_other(world, person, key) if chosen == NONE else chosen
