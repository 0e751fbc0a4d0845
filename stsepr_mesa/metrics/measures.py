"""Mobility measures of a trajectory table.

Equation numbers are those of Cornacchia, Rossetti and Pappalardo, "Modeling Human Mobility considering
Spatial, Temporal and Social Dimensions" (the STS-EPR paper). A location is the `tile` if the table has
that column, and otherwise the coordinates. Placements are left out, and the order of rows does not matter.
"""

from typing import TypeAlias

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.metrics import loops
from stsepr_mesa.metrics.tracks import Tracks, as_tracks

Table: TypeAlias = pd.DataFrame | Tracks


def _steps(tracks: Tracks, max_gap_hours: float | None) -> np.ndarray:
    """Which records are followed, soon enough, by another of the same person."""
    if max_gap_hours is None:
        return tracks.follows
    if not max_gap_hours >= 0:
        raise InputError(f"max_gap_hours = {max_gap_hours} must be 0 or more.")
    return tracks.follows & (tracks.gaps <= max_gap_hours)


def _per_step(tracks: Tracks, values: np.ndarray, name: str) -> pd.Series:
    """From a value for each record but a person's first."""
    person = np.repeat(np.arange(len(tracks.ids), dtype=np.int32), tracks.records - 1)
    uid = pd.Categorical.from_codes(person, tracks.ids, validate=False)
    return pd.Series(values, pd.CategoricalIndex(uid, name="uid"), name=name, copy=False)


def jump_length(table: Table, *, max_gap_hours: float | None = None) -> pd.Series:
    """Kilometres between each person's consecutive records (eq. 6), if at most `max_gap_hours` apart."""
    tracks = as_tracks(table)
    km = np.empty(tracks.starts[-1] - len(tracks.ids))
    tracks.over_people(loops.jumps, tracks.starts, tracks.lat, tracks.lng, km)
    jumps = _per_step(tracks, km, "jump_length")
    return jumps if max_gap_hours is None else jumps[_steps(tracks, max_gap_hours)[tracks.follows]]


def waiting_time(table: Table) -> pd.Series:
    """Hours elapsed between each person's consecutive records (eq. 9)."""
    tracks = as_tracks(table)
    return _per_step(tracks, tracks.gaps[tracks.follows], "waiting_time")


def radius_of_gyration(table: Table, *, time_weighted: bool = False) -> pd.Series:
    """Each person's root mean square distance from their centre of mass, in kilometres (eq. 7).

    Time-weighted, a record counts for the length of its stay; if none of a person's stays has a length,
    their records count equally.
    """
    tracks = as_tracks(table)
    weights, radius = np.empty(0), np.empty(len(tracks.ids))
    if time_weighted:
        weights = np.where(np.bincount(tracks.person, tracks.stays)[tracks.person] > 0, tracks.stays, 1.0)
    tracks.over_people(loops.radii, tracks.starts, tracks.lat, tracks.lng, weights, radius)
    return pd.Series(radius, tracks.ids, name="radius_of_gyration")


def visits_per_location(table: Table) -> pd.Series:
    """The number of records at each visited location (section 4.1)."""
    tracks = as_tracks(table)
    if tracks.tile_numbers is None:
        codes, locations = tracks.unsorted_locations
        return pd.Series(np.bincount(codes), locations, name="visits_per_location")
    counts = np.bincount(tracks.tile_numbers)
    return pd.Series(
        counts[counts > 0], pd.Index(np.flatnonzero(counts), name="tile"), name="visits_per_location"
    )


def location_frequency(table: Table) -> pd.Series:
    """The share of a person's records at their k-th most visited location (eq. 8), averaged over people.

    Someone with fewer than k locations counts as 0, so the shares add up to 1.
    """
    tracks = as_tracks(table)
    sums = tracks.over_shares(lambda _, rank, share: np.bincount(rank, share))
    ranks = np.concatenate([np.arange(len(part)) for part in sums])
    mean = np.bincount(ranks, np.concatenate(sums))[1:] / len(tracks.ids)
    return pd.Series(mean, pd.RangeIndex(1, len(mean) + 1, name="rank"), name="location_frequency")


def uncorrelated_entropy(table: Table) -> pd.Series:
    """The entropy of each person's visits over locations, in bits (eq. 10)."""
    tracks = as_tracks(table)
    parts = tracks.over_shares(
        lambda person, _, share: np.bincount(person - person[:1], -share * np.log2(share))
    )
    return pd.Series(np.concatenate(parts), tracks.ids, name="uncorrelated_entropy")


def hour_of_day(table: Table) -> np.ndarray:
    """The wall-clock hour of each record, in order of person and time."""
    return as_tracks(table).wall_clock.astype("datetime64[h]").astype(np.int64) % 24


def activity_per_hour(table: Table) -> pd.Series:
    """The number of records in each hour of the local day (section 4.1)."""
    counts = np.bincount(hour_of_day(table), minlength=24)
    return pd.Series(counts, pd.RangeIndex(24, name="hour"), name="activity_per_hour")


def records_per_person(table: Table) -> pd.Series:
    """Each person's number of records (the paper's check-ins per user)."""
    tracks = as_tracks(table)
    return pd.Series(tracks.records, tracks.ids, name="records_per_person")


def flows(table: Table, *, max_gap_hours: float | None = None) -> pd.Series:
    """The number of trips from each origin to each other destination."""
    tracks = as_tracks(table)
    codes, locations = tracks.locations
    trips = _steps(tracks, max_gap_hours) & (codes[:-1] != codes[1:])
    pairs, counts = np.unique(codes[:-1][trips] * len(locations) + codes[1:][trips], return_counts=True)
    index = pd.MultiIndex(
        levels=[locations.to_flat_index()] * 2,
        codes=np.divmod(pairs, len(locations)),
        names=["origin", "destination"],
    )
    return pd.Series(counts, index, name="flows")
