"""The values behind each measure's histogram, and whose they are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.metrics import measures
from stsepr_mesa.metrics.similarity import mobility_similarity
from stsepr_mesa.metrics.tracks import Tracks


class Sample(NamedTuple):
    key: str
    values: np.ndarray
    owners: tuple[np.ndarray, ...]  # each value's person; two for a friendship, none for a location
    weights: np.ndarray | None = None


def samples(tracks: Tracks, friends: pd.DataFrame | None) -> Iterator[Sample]:
    """One sample a measure, in the registry's order, and one at a time to spare memory."""
    everyone, mover = (np.arange(len(tracks.ids)),), tracks.person[1:][tracks.follows]
    yield Sample("jump_length", measures.jump_length(tracks).to_numpy(), (mover,))
    yield Sample("radius_of_gyration", measures.radius_of_gyration(tracks).to_numpy(), everyone)
    yield Sample("visits_per_location", measures.visits_per_location(tracks).to_numpy(), ())
    person, rank, share = tracks.shares
    yield Sample("location_frequency", rank, (person,), share)
    waits = measures.waiting_time(tracks).to_numpy()
    yield Sample("waiting_time", waits, (mover,))
    yield Sample("waiting_time_cut", waits[waits >= 1], (mover[waits >= 1],))
    yield Sample("waiting_time_mapped", np.maximum(waits, 1), (mover,))
    yield Sample("uncorrelated_entropy", measures.uncorrelated_entropy(tracks).to_numpy(), everyone)
    yield Sample("activity_per_hour", measures.hour_of_day(tracks), (tracks.person,))
    if friends is not None and len(friends):
        similarity = mobility_similarity(tracks, friends)
        yield Sample("mobility_similarity", similarity.to_numpy(), tuple(similarity.index.codes))
    yield Sample("records_per_person", measures.records_per_person(tracks).to_numpy(), everyone)
