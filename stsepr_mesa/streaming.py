"""A run's measures, taken from some people at a time, so that the whole table is never in memory."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.table import people_in_parts, trajectory_table
from stsepr_mesa.metrics.loops import cosines
from stsepr_mesa.metrics.samples import Sample, samples
from stsepr_mesa.metrics.similarity import random_pairs
from stsepr_mesa.metrics.summary import RANDOM_PAIRS_KEY, Summary, Totals
from stsepr_mesa.metrics.tracks import Tracks

_ROWS_AT_ONCE = 250_000


def summarise_run(
    simulation: Simulation,
    ids: pd.Index,
    edges: np.ndarray,
    progress: Callable[[int, int], None] | None = None,
    rows: int = _ROWS_AT_ONCE,
) -> Summary:
    """What `summarise` gives for the moves so far and these friendships."""
    totals = Totals(simulation.setup.tiles)
    for people in people_in_parts(simulation, rows):
        tracks = Tracks(trajectory_table(simulation, ids, people, numbered=True))
        totals.count(tracks)
        for sample in samples(tracks, None):
            totals.add(sample)
        if progress:
            progress(people.stop, len(ids))
    if len(edges):
        for sample in _similarities(simulation, ids, edges, rows):
            totals.add(sample)
    return totals.summary()


def _similarities(simulation: Simulation, ids: pd.Index, edges: np.ndarray, rows: int) -> Iterator[Sample]:
    """From the moves: the rules' own location vectors count the placement, and may forget or inherit."""
    world = simulation.world
    begins, ends = world.people["first"] + 1, world.people["cursor"].copy()
    moved = ends > begins

    def sample(key: str, pairs: np.ndarray) -> Sample:
        a, b = np.ascontiguousarray(pairs.T, np.int64)
        return Sample(key, cosines(begins, ends, world.moves["tile"], len(world.tiles), a, b), ())

    def keys(pairs: np.ndarray) -> pd.Index:
        a, b = pairs.T.astype(np.int64)
        return pd.Index(np.minimum(a, b) << 32 | np.maximum(a, b))

    # A table's people are those with records, numbered in the order of their ids.
    numbered = np.flatnonzero(moved)[ids[moved].argsort()]
    strangers = numbered[np.column_stack(np.divmod(random_pairs(len(numbered)), len(numbered)))]
    for first in range(0, len(edges), rows):
        friends = edges[first : first + rows]
        yield sample("mobility_similarity", friends[moved[friends[:, 0]] & moved[friends[:, 1]]])
        drawn, known = keys(strangers), keys(friends)
        strangers = strangers[~drawn.isin(known[known.isin(drawn)])]
    yield sample(RANDOM_PAIRS_KEY, strangers)
