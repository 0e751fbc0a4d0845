"""People's fixed places: homes, workplaces, and WHERE's third places."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.draws import Stream, person_keys, uniforms, weighted_choice
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.engine.sampler import tile_rows
from stsepr_mesa.fitting.where import WherePlaces
from stsepr_mesa.rules.hops import draw_on_rings
from stsepr_mesa.rules.state import NONE
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.scheduler import BulkScheduler

_WORKPLACE_CANDIDATES = 32


def move_in(homes: np.ndarray, ids: pd.Index, supplied: pd.Series) -> None:
    """Replace drawn homes by supplied ones."""
    person = np.arange(len(ids)) if ids is supplied.index else ids.get_indexer(supplied.index)
    known = person >= 0
    if not known.any():
        raise InputError(f"No id in the homes (such as {supplied.index[0]!r}) is a person's ({ids[0]!r}).")
    if not known.all():
        example = f"One is that of {supplied.index[~known][0]!r}."
        note(f"Left out {(~known).sum():,} homes of nobody in the run.", example)
    if known.sum() < len(ids):
        note(f"{len(ids) - known.sum():,} people have no supplied home, so theirs are drawn.")
    homes[person[known]] = supplied.to_numpy()[known]


def workplaces(
    scheduler: BulkScheduler, tiles: Tessellation, relevance: np.ndarray, homes: np.ndarray, seed: int
) -> np.ndarray:
    """Of several tiles drawn by relevance, the one whose distance from home best fits a drawn commute."""
    work = np.full(len(homes), NONE)
    workers, commutes = scheduler.workers(person_keys(seed, Stream.DIARIES, len(homes)))
    if not len(workers):
        return work
    keys, home = person_keys(seed, Stream.WORKPLACES, len(homes))[workers], homes[workers]
    wanted = None if commutes is None else commutes[weighted_choice(commutes[:, 1], uniforms(keys)), 0]
    chosen, best = home.copy(), np.full(len(workers), np.inf)
    for candidate in range(1, 1 + _WORKPLACE_CANDIDATES):
        tile = weighted_choice(relevance, uniforms(keys, candidate))
        misfit = np.where(
            tile == home, np.inf, 0 if wanted is None else abs(tiles.distance_km(home, tile) - wanted)
        )
        chosen, best = np.where(misfit < best, tile, chosen), np.minimum(misfit, best)
    work[workers] = chosen
    return work


def where_places(
    fit: WherePlaces, tiles: Tessellation, homes: np.ndarray, places: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A workplace on the ring of a drawn commute, and a third place on rings around both."""
    keys = [person_keys(seed, stream, len(homes)) for stream in (Stream.WORKPLACES, Stream.THIRD_PLACES)]
    points, width = tile_rows(tiles), float(fit.half_width)

    def on_rings(counts: np.ndarray, centres: np.ndarray, radii: np.ndarray, keys: np.ndarray) -> np.ndarray:
        chosen = np.empty(len(homes), np.int64)
        candidates, weights = np.flatnonzero(counts), counts[counts > 0].astype(float)
        draw_on_rings(points, candidates, weights, centres.copy(), radii * width, width, keys, chosen)
        return chosen

    work, third = np.full((2, len(homes)), NONE)
    if fit.workplaces.any():
        area, distance, people = fit.commutes.T
        own = np.where(np.isin(homes, area), homes, NONE)
        below = np.append(0, np.cumsum(people))
        low, high = below[np.searchsorted(area, own)], below[np.searchsorted(area, own, "right")]
        row = np.searchsorted(below, low + uniforms(keys[0], -2) * (high - low), "right") - 1
        work = on_rings(fit.workplaces, homes[:, None], distance[row, None], keys[0])
    if places == 3 and fit.third_places.any():
        row = weighted_choice(fit.third_distances[:, 2], uniforms(keys[1], -2))
        third = on_rings(
            fit.third_places, np.column_stack([homes, work]), fit.third_distances[row, :2], keys[1]
        )
    return work, third
