"""A run's measures, taken from its collector some people at a time, so that no whole table is in memory."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from stsepr_mesa.metrics.kinds import Sample, Social, Trails, minutes, tempered
from stsepr_mesa.metrics.loops import cosines
from stsepr_mesa.metrics.outages import Outages
from stsepr_mesa.metrics.registry import MEASURES, samples
from stsepr_mesa.metrics.similarity import random_pairs
from stsepr_mesa.metrics.summary import RANDOM_PAIRS_KEY, Summary, Totals
from stsepr_mesa.metrics.tracks import Tracks, is_placement
from stsepr_mesa.metrics.zones import Zones
from stsepr_mesa.people.graph import pair_keys
from stsepr_mesa.space.tessellation import Tessellation

ROWS_AT_ONCE = 250_000


def summarise_parts(
    parts: Iterable[pd.DataFrame],
    tiles: Tessellation,
    ids: pd.Index,
    edges: np.ndarray,
    outages: Outages,
    zones: Zones | None,
) -> Summary:
    """What `summarise` gives for the whole table, from parts with tile numbers and whole people."""
    totals, places, times, lengths = Totals(tiles, outages, zones), [], [], []
    for part in parts:
        placed = is_placement(part)
        person = pd.Series(np.cumsum(placed) - 1)
        part = outages.leave_out(part[~placed])
        tracks = Tracks(part, zones)
        totals.count(tracks)
        for sample in samples(tracks, None):
            totals.add(sample)
        if len(edges):  # friends may be in any two parts
            places.append(part["tile"].to_numpy(np.min_scalar_type(len(tiles))))
            times.append(minutes(part["datetime"].to_numpy("datetime64[us]").view(np.int64)))
            lengths.append(np.bincount(person[part.index], minlength=placed.sum()))
    if len(edges):
        trails = Trails(np.append(0, np.cumsum(_joined(lengths))), _joined(places), _joined(times))
        for sample in chain(_similarities(trails, len(tiles), ids, edges), _social(trails, edges)):
            totals.add(sample)
    return totals.summary()


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """Empties the list, so that only one column is ever held twice."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole


def _social(trails: Trails, edges: np.ndarray) -> Iterator[Sample]:
    for key, measure in MEASURES.items():
        if isinstance(measure, Social):
            values = measure.of_records(trails, edges)
            cuts = np.searchsorted(trails.bounds, np.arange(0, len(values), ROWS_AT_ONCE))
            for first, last in pairwise([0, *cuts[1:], len(trails.bounds) - 1]):  # whole people
                person = np.repeat(np.arange(last - first), np.diff(trails.bounds[first : last + 1]))
                yield Sample(key, values[trails.bounds[first] : trails.bounds[last]], (), tempered(person))


def _similarities(trails: Trails, tiles: int, ids: pd.Index, edges: np.ndarray) -> Iterator[Sample]:
    """From the moves: the rules' own location vectors count the placement, and may forget or inherit."""
    begins, ends, places = trails.bounds[:-1], trails.bounds[1:], trails.tile
    moved = ends > begins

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
