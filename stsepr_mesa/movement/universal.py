"""The universal model (Yan et al. 2017): population-weighted opportunities, with memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.components import NamedModel, Settings
from stsepr_mesa.core.draws import Key, search, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.movement.base import Learnt, Rule, Run, World
from stsepr_mesa.movement.walks import HOPPING, WAITING, any_other

MAX_TILES = 15_000  # its table has a row and a column for each


class HistorySettings(Settings):
    """The places that people know from their history, in `universal` and `buscope`."""

    first_visit: bool = Field(False, description="Rank the places in a person's history by first visit.")


class Replaying(Rule):
    """A rule whose people begin with the places of the real people who have their ids."""

    replays_history = True
    weighs_tiles = False

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given, self.history = given, learnt.history

    def known_places(self, ids: pd.Index) -> np.ndarray:
        if self.history is None:
            return super().known_places(ids)
        person, tile, visits = self.history.places.to_numpy().T
        person = ids.get_indexer(self.history.ids)[person]
        order = np.argsort((person << 32) - (0 if self.given.first_visit else visits), kind="stable")
        return np.column_stack([person, tile])[order[person[order] >= 0]]


class UniversalSettings(HistorySettings):
    """The universal model."""

    memory_strength: float = Field(
        35, ge=0, le=1e9, description="λ: the place of rank r pulls 1 + λ/r times more."
    )


class Universal(Replaying):
    """From i, tile j pulls with (m_j / W_ji)·(1 + λ / r_j)."""

    name = "universal"
    settings = UniversalSettings
    choices = {"destination": ("universal",)}
    parameters = {"memory_strength": "f8"}
    tables = {"opportunities": np.zeros((0, 0), np.float32)}
    models = {
        "universal": NamedModel(
            "Population-weighted opportunities, with memory. Given records, it replays individuals' history.",
            "Yan, Wang, Gao & Lai (2017), Nature Communications 8:1639",
            {**HOPPING, "destination": "universal"},
            ("memory_strength", "first_visit", *WAITING),
            replays_history=True,
        )
    }

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Cumulative rows of m_j / W_ji, where W_ji is the mass in the circle around j through i."""
        count, mass = len(run.tiles), run.relevance
        if count > MAX_TILES:
            raise InputError(
                f"The universal model takes up to {MAX_TILES:,} tiles, not {count:,}. Use larger tiles."
            )
        pulls, everywhere = np.zeros((count, count), np.float32), np.arange(count)
        for destination in np.flatnonzero(mass):
            km = run.tiles.distance_km(destination, everywhere)
            order = np.argsort(km)
            # Equal distances all fall inside the circle, whatever rounding does to them.
            inside = np.searchsorted(km[order], km[order] * (1 + 1e-9), "right")
            pulls[order, destination] = mass[destination] / np.cumsum(mass[order])[inside - 1]
        np.fill_diagonal(pulls, 0)
        return {"opportunities": np.cumsum(pulls, axis=1, out=pulls)}


@jitable
def hop(world: World, person: Row, key: Key) -> int:
    """Drawn as a mixture of m/W over all tiles and of λ/rank times that over the known ones."""
    cumulative = world.opportunities[person.tile]
    chosen, total = NONE, float(cumulative[-1])
    if total == 0:
        return any_other(world, person, key)
    for index in range(person.known):  # a person's places lie in order of rank
        tile = world.visits[person.visits + index].tile
        pull = float(cumulative[tile]) - (float(cumulative[tile - 1]) if tile else 0.0)
        bonus = pull * world.rules[0].memory_strength / (index + 1)
        total += bonus
        chosen = tile if uniform(key, 1 + index) * total < bonus else chosen
    if chosen != NONE:
        return chosen
    return search(cumulative, 0, len(cumulative), uniform(key, 0) * float(cumulative[-1]))
