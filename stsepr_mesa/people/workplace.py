"""Where people work or study."""

from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.draws import Stream, uniforms, weighted_choice
from stsepr_mesa.people.base import Attribute

_CANDIDATES = 32


class Workplace(Attribute):
    """Of several tiles drawn by relevance, the one whose distance from home best fits a drawn commute."""

    name = "work"
    is_tile = True

    def draw(self, run: Any, people: pd.DataFrame) -> np.ndarray:
        work = np.full(len(people), NONE, np.int32)
        workers, commutes = run.scheduler.workers(run.keys(Stream.DIARIES, people))
        if not len(workers):
            return work
        keys = run.keys(Stream.WORKPLACES, people)[workers]
        home = people.get("base", people["home"]).to_numpy()[workers]  # as the records have it
        wanted = None if commutes is None else commutes[weighted_choice(commutes[:, 1], uniforms(keys)), 0]
        chosen, best = home.copy(), np.full(len(workers), np.inf)
        for candidate in range(1, 1 + _CANDIDATES):
            tile = weighted_choice(run.relevance, uniforms(keys, candidate))
            misfit = 0 if wanted is None else abs(run.tiles.distance_km(home, tile) - wanted)
            misfit = np.where(tile == home, np.inf, misfit)
            chosen, best = np.where(misfit < best, tile, chosen), np.minimum(misfit, best)
        work[workers] = np.where(run.tiles.distance_km(home, chosen) <= run.journey_limit, chosen, NONE)
        return work
