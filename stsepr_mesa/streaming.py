"""A run's measures, taken from some people at a time, so that the whole table is never in memory."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.table import people_in_parts, trajectory_table
from stsepr_mesa.metrics.kinds import Sample
from stsepr_mesa.metrics.loops import cosines
from stsepr_mesa.metrics.outages import NO_OUTAGES, Outages
from stsepr_mesa.metrics.registry import samples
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
    outages: Outages = NO_OUTAGES,
) -> Summary:
    """What `summarise` gives for the moves so far, these friendships and these outages."""
    totals = Totals(simulation.setup.tiles, outages)
    for people in people_in_parts(simulation, rows):
        tracks = Tracks(outages.leave_out(trajectory_table(simulation, ids, people, numbered=True)))
        totals.count(tracks)
        for sample in samples(tracks, None):
            totals.add(sample)
        if progress:
            progress(people.stop, len(ids))
    if len(edges):
        for sample in _similarities(simulation, ids, edges, rows, outages):
            totals.add(sample)
    return totals.summary()


def _observed_moves(
    simulation: Simulation, rows: int, outages: Outages
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each person's moves outside the outages begin and end, among the tiles of such moves."""
    people, moves = simulation.world.people, simulation.world.moves
    begins, ends = people["first"] + 1, people["cursor"].copy()
    if not outages.spans:
        return begins, ends, moves["tile"]
    tiles, kept = np.empty(len(moves), moves["tile"].dtype), 0
    for some in people_in_parts(simulation, rows):
        first = people["first"][some.start]
        part = moves[first : people["stop"][some.stop - 1]]
        observed = ~outages.cover(simulation.clock.timestamps(part["time"]))
        before = kept + np.append(0, np.cumsum(observed))
        begins[some], ends[some] = before[begins[some] - first], before[ends[some] - first]
        tiles[kept : before[-1]], kept = part["tile"][observed], before[-1]
    return begins, ends, tiles


def _similarities(
    simulation: Simulation, ids: pd.Index, edges: np.ndarray, rows: int, outages: Outages
) -> Iterator[Sample]:
    """From the moves: the rules' own location vectors count the placement, and may forget or inherit."""
    begins, ends, tiles = _observed_moves(simulation, rows, outages)
    moved = ends > begins

    def sample(key: str, pairs: np.ndarray) -> Sample:
        a, b = np.ascontiguousarray(pairs.T, np.int64)
        return Sample(key, cosines(begins, ends, tiles, len(simulation.world.tiles), a, b), ())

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
