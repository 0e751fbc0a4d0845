"""A run's measures, taken from its collector some people at a time, so that no whole table is in memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import firsts
from stsepr_mesa.metrics.kinds import Sample
from stsepr_mesa.metrics.loops import cosines
from stsepr_mesa.metrics.outages import Outages
from stsepr_mesa.metrics.registry import samples
from stsepr_mesa.metrics.similarity import random_pairs
from stsepr_mesa.metrics.summary import RANDOM_PAIRS_KEY, Summary, Totals
from stsepr_mesa.metrics.tracks import Tracks, is_placement
from stsepr_mesa.people.graph import pair_keys
from stsepr_mesa.space.tessellation import Tessellation

ROWS_AT_ONCE = 250_000


def summarise_parts(
    parts: Iterable[pd.DataFrame], tiles: Tessellation, ids: pd.Index, edges: np.ndarray, outages: Outages
) -> Summary:
    """What `summarise` gives for the whole table, from parts with tile numbers and whole people."""
    totals, places, lengths = Totals(tiles, outages), [], []
    for part in parts:
        placed = is_placement(part)
        person = pd.Series(np.cumsum(placed) - 1)
        part = outages.leave_out(part[~placed])
        tracks = Tracks(part)
        totals.count(tracks)
        for sample in samples(tracks, None):
            totals.add(sample)
        if len(edges):  # friends may be in any two parts
            places.append(part["tile"].to_numpy(np.min_scalar_type(len(tiles))))
            lengths.append(np.bincount(person[part.index], minlength=placed.sum()))
    if len(edges):
        for sample in _similarities(np.concatenate(lengths), np.concatenate(places), len(tiles), ids, edges):
            totals.add(sample)
    return totals.summary()


def _similarities(
    lengths: np.ndarray, places: np.ndarray, tiles: int, ids: pd.Index, edges: np.ndarray
) -> Iterator[Sample]:
    """From the moves: the rules' own location vectors count the placement, and may forget or inherit."""
    begins, ends, moved = firsts(lengths), np.cumsum(lengths), lengths > 0

    def sample(key: str, pairs: np.ndarray) -> Sample:
        a, b = np.ascontiguousarray(pairs.T, np.int64)
        return Sample(key, cosines(begins, ends, places, tiles, a, b), ())

    # A table's people are those with records, numbered in the order of their ids.
    numbered = np.flatnonzero(moved)[ids[moved].argsort()]
    strangers = numbered[np.column_stack(np.divmod(random_pairs(len(numbered)), len(numbered)))]
    for first in range(0, len(edges), ROWS_AT_ONCE):
        friends = edges[first : first + ROWS_AT_ONCE]
        yield sample("mobility_similarity", friends[moved[friends[:, 0]] & moved[friends[:, 1]]])
        drawn, known = (pd.Index(pair_keys(*pairs.T)) for pairs in (strangers, friends))
        strangers = strangers[~drawn.isin(known[known.isin(drawn)])]
    yield sample(RANDOM_PAIRS_KEY, strangers)
