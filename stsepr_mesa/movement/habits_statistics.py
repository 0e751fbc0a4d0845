"""What the fit of `sts-epr-plus` asks of each person. Simulated people answer `moves` and `likeness` too."""

from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from scipy import sparse

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.data.stays import MICROS, Stays
from stsepr_mesa.evidence.anchors import find_homes, remembered, sleeps_at_home
from stsepr_mesa.evidence.groups import is_first, opens_group, pair_numbers, rounded
from stsepr_mesa.evidence.portraits import day_turns, regularity, shares_by_person, size_of
from stsepr_mesa.evidence.sums import Counts, Kinds, OnTiles, Scope, Tally
from stsepr_mesa.metrics.measures.company import friends_present
from stsepr_mesa.movement.attraction import HOME_GROUPS
from stsepr_mesa.movement.habits import ACTIVITY_GROUPS, RHO_VALUES, WAIT_CLASSES, WAITS, rings_between
from stsepr_mesa.movement.tree import tile_rows
from stsepr_mesa.schedulers.commuting import regular_workplaces
from stsepr_mesa.schedulers.usual_times import (
    PARTS,
    TIMELINESS,
    WORKING_DAY,
    classes,
    part_of_week,
    timeliness_of,
)
from stsepr_mesa.space.rings import RING_KM, RINGS
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, nearest, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

GAMMAS = np.arange(0, 1.001, 0.03)
_STEPS = 2 ** (np.arange(-7 * 16, 24 * 16) / 16)  # fine bins of records, and of kilometres
_MOST_SURPRISE = 50  # in log-likelihood: how much one person can hold against a gamma
_MOST_FRIENDS = 1000
_WALK_KM = 0.8
_HALVING = 2  # rings, of a distance


class Groups(NamedTuple):
    """How people are grouped, by edges that came from earlier sums."""

    activity: np.ndarray  # by step of records
    range: np.ndarray  # by step of gyration
    home: np.ndarray  # by tile of `tiles`
    tiles: Tessellation


@remembered
def place_numbers(records: Stays) -> np.ndarray:
    """A number for each pair of a person and a tile."""
    return pair_numbers(records.person, records.tile)


@remembered
def _timeliness(records: Stays) -> np.ndarray:
    return timeliness_of(records.seconds, place_numbers(records), place_numbers(records))


@remembered
def _visit_numbers(records: Stays) -> np.ndarray:
    """How many earlier records the person has on each record's tile."""
    pair = place_numbers(records)
    return pd.Series(pair).groupby(pair, sort=False).cumcount().to_numpy()


def is_new(records: Stays, home: np.ndarray) -> np.ndarray:
    """The records at a place that is new to the person. Home is never new."""
    return (_visit_numbers(records) == 0) & (records.tile != home[records.person])


def visitors(records: Stays, scope: Scope) -> OnTiles:
    """People on each tile who do not live there."""
    new = is_first(place_numbers(records))
    new &= records.tile != find_homes(records)[records.person]
    return OnTiles(records.person[new], records.tile[new], scope.most_records)


def residents(records: Stays, scope: Scope, appeal: np.ndarray) -> OnTiles:
    """People by the tile of their home."""
    return OnTiles(np.arange(len(records.people)), find_homes(records), appeal=appeal)


def sleepers(records: Stays, scope: Scope, appeal: np.ndarray) -> OnTiles:
    """The same, of those who are seen to sleep there."""
    home = np.where(sleeps_at_home(records), find_homes(records), NONE)
    return OnTiles(np.arange(len(records.people)), home, appeal=appeal)


def gyration_km(records: Stays) -> np.ndarray:
    """Each person's radius of gyration."""
    person, count = records.person, records.counts
    points = unit_vectors(*records.tiles.to_numpy().T)[records.tile]
    centre = np.column_stack([np.bincount(person, axis) / count for axis in points.T])
    return EARTH_RADIUS_KM * np.sqrt(
        np.bincount(person, ((points - centre[person]) ** 2).sum(axis=1)) / count
    )


@remembered
def _steps(records: Stays) -> np.ndarray:
    """Each person's step of records, and of radius of gyration."""
    return np.digitize([records.counts, gyration_km(records)], _STEPS)


def sizes(records: Stays, scope: Scope) -> list[Tally]:
    """People by step of records, and by step of gyration."""
    return [Counts(np.arange(len(step)), (step,), (len(_STEPS) + 1,), 1) for step in _steps(records)]


def grouped(records: Stays, scope: Scope, groups: Groups) -> list[Tally]:
    """People by activity, home and range; explorers by activity and their choices; and then `moves`."""
    home, (step, gyration) = find_homes(records), _steps(records)
    activity, span, ranges = groups.activity[step], groups.range[gyration], groups.range.max() + 1
    shown = nearest(groups.tiles.lat, groups.tiles.lng, *records.tiles.to_numpy()[home].T)
    cell, shape = (activity, groups.home[shown], span), (ACTIVITY_GROUPS, HOME_GROUPS, ranges)
    person, known, explored, returned = _choices(records)
    new, trips = explored.sum(axis=1), (explored + returned).sum(axis=1)
    usual = np.exp((explored + returned) @ np.log(known) / trips)
    kind = activity[person], rounded(trips, 2), np.round(new / trips * 40) / 40, rounded(usual, 2)
    return [
        Counts(np.arange(len(home)), cell, shape, 1),
        Kinds(person, kind),
        *moves(
            records,
            scope,
            home,
            regular_workplaces(records),
            span,
            ranges,
            tile_rows(cast(Tessellation, records.tiles)),
        ),
    ]


@remembered
def _choices(records: Stays) -> tuple[np.ndarray, np.ndarray, Any, Any]:
    """The people who ever chose; numbers of known places; and by both, explorations and returns."""
    person, home = records.person, find_homes(records)
    away = (records.tile != home[person]) & (records.tile != regular_workplaces(records)[person])
    new = is_new(records, home) & away
    before = np.cumsum(new) - new
    others = before - before[records.bounds[:-1]][person]
    # Someone who knows no other place to return to has no choice.
    choosing = away & records.continues & opens_group(records.tile) & (others > np.roll(away, 1))
    people, row = np.unique(person[choosing], return_inverse=True)
    known, column = np.unique(1.0 + others[choosing], return_inverse=True)
    explored, returned = (
        sparse.csr_array((1.0 * trips, (row, column)), (len(people), len(known)))
        for trips in (new[choosing], ~new[choosing])
    )
    return people, known, explored, returned


def chance_to_explore(known: np.ndarray, gamma: float) -> np.ndarray:
    """ρ·S^−γ, by number of known places and each of `RHO_VALUES`."""
    return np.clip(known[:, None] ** -gamma * RHO_VALUES, 1e-4, 1 - 1e-4)


def surprise(records: Stays, scope: Scope, groups: Groups, shares: np.ndarray) -> Counts:
    """For each of `GAMMAS` with its `shares` of ρ, how far a person's log-likelihood is below their best."""
    person, known, explored, returned = _choices(records)
    activity, scores = groups.activity[_steps(records)[0][person]], np.empty((len(person), len(GAMMAS)))
    for column, gamma in enumerate(GAMMAS):
        chance = chance_to_explore(known, gamma)
        likelihood = explored @ np.log(chance) + returned @ np.log1p(-chance)
        peak = likelihood.max(axis=1)
        scores[:, column] = peak + np.log(
            (np.exp(likelihood - peak[:, None]) * shares[column, activity]).sum(1)
        )
    below = np.minimum(scores.max(axis=1, keepdims=True) - scores, _MOST_SURPRISE)
    return Counts(
        person[:, None], (np.arange(len(GAMMAS)),), GAMMAS.shape, _MOST_SURPRISE * len(GAMMAS), below
    )


def moves(
    records: Stays,
    scope: Scope,
    home: np.ndarray,
    work: np.ndarray,
    span: np.ndarray,
    ranges: int,
    tiles: np.ndarray,
) -> list[Counts]:
    """Explorations and other moves by wait and ring; explorations by range and ring from home; familiarity;
    returns by timeliness; both by wait and part of the week; and commuters' moves in the working day, by
    whether they end much nearer to work than to the last record and by wait.

    Familiarity is the log of the earlier records at a place of return. `home`, `work` and `span` are by
    person. Trips to those two count among the moves, so that the law of returns makes up for them.
    """
    person, tile, most = records.person, records.tile, scope.most_records
    new = is_new(records, home) & (tile != work[person])
    away = records.continues & opens_group(tile) & (tile != home[person]) & (tile != work[person])
    wait, part = (
        np.digitize(np.diff(records.start, prepend=0) // MICROS, WAITS),
        part_of_week(records.seconds),
    )

    def jumps(rows: np.ndarray) -> Counts:
        ring = rings_between(tiles, tile[rows - 1], tile[rows])
        return Counts(person[rows], (wait[rows], ring), (WAIT_CLASSES, RINGS), most)

    back, explorer = np.flatnonzero(away & ~new), person[new]
    errand = np.flatnonzero(
        away & WORKING_DAY[part] & (work[person] != NONE) & (np.roll(tile, 1) != work[person])
    )
    to_work, to_last = (
        rings_between(tiles, tile[errand], end) for end in (work[person[errand]], tile[errand - 1])
    )
    return [
        jumps(np.flatnonzero(away & new)),
        jumps(np.flatnonzero(records.continues & opens_group(tile) & ~new)),
        Counts(
            explorer, (span[explorer], rings_between(tiles, home[explorer], tile[new])), (ranges, RINGS), most
        ),
        Counts(person[back], (), (), most * np.log(most), np.log(_visit_numbers(records)[back])),
        Counts(person[back], (_timeliness(records)[back],), (TIMELINESS,), most),
        Counts(person[away], (1 * new[away], wait[away], part[away]), (2, WAIT_CLASSES, PARTS), most),
        Counts(person[errand], (1 * (to_work < to_last - _HALVING), wait[errand]), (2, WAIT_CLASSES), most),
    ]


def likeness(records: Stays, scope: Scope, edges: np.ndarray) -> list[Counts]:
    """Friendships between people with records; the root of their similarity; and the records that have a
    friend present, all records, and their people.

    With the root, a few couples do not outweigh all other friends. Both friends are bounded.
    """
    shape = len(records.people), records.tile.max(initial=0) + 1
    visits = sparse.csr_array((np.ones(len(records)), (records.person, records.tile)), shape)
    norm = np.sqrt((visits * visits).sum(axis=1))
    edges = edges[(norm[edges] > 0).all(axis=1)]
    a, b = edges.T
    root = np.sqrt((visits[a] * visits[b]).sum(axis=1) / (norm[a] * norm[b]))
    weight = np.minimum(_MOST_FRIENDS / np.bincount(edges.ravel())[edges].max(axis=1), 1)
    person, most = records.person, scope.most_records
    trails = records.bounds, records.tile.astype(np.int64), records.seconds // 60
    met = friends_present(*trails, shape[1], edges.astype(np.int64)) > 0
    return [
        *(Counts(a, (), (), _MOST_FRIENDS, amount) for amount in (weight, weight * root)),
        *(Counts(rows, (), (), most) for rows in (person[met], person, person[~records.continues])),
    ]


def places_portrait(records: Stays) -> np.ndarray:
    """How each person's records are spread over places, how far apart those lie, and when they return."""
    person, place, turns, later = (
        records.person,
        place_numbers(records),
        day_turns(records),
        records.continues,
    )
    visits, firsts = np.bincount(place)[place], records.bounds[:-1]
    most = visits == np.maximum.reduceat(visits, firsts)[person]
    favourite = place == np.minimum.reduceat(np.where(most, place, len(place)), firsts)[person]
    moved, hour = later & opens_group(records.tile), classes(_timeliness(records))[0]
    trodden = ~is_first(pair_numbers(np.roll(place, 1), place))
    tiles = tile_rows(cast(Tessellation, records.tiles))
    ring = rings_between(tiles, np.roll(records.tile, 1), records.tile)
    shares = [
        shares_by_person(records, favourite),
        shares_by_person(records, trodden, moved),
        shares_by_person(records, ~moved, later, 0.1),
        shares_by_person(records, np.diff(records.seconds, prepend=0) < 2 * HOUR, later, 0.1),
    ]
    return np.column_stack(
        [
            size_of(records.counts),
            *np.sqrt(shares),
            shares_by_person(records, 1 / visits, usual=0.5),
            shares_by_person(records, np.log(visits)) / np.log(records.counts + 1),
            shares_by_person(records, ring / RINGS, moved, 0.3),
            shares_by_person(records, RING_KM[ring] < _WALK_KM, moved, 0.3),
            np.clip(np.log2(_STEPS[np.minimum(_steps(records)[1], len(_STEPS) - 1)]) + 2, 0, 10) / 10,
            shares_by_person(records, hour <= 3, moved & (hour > 0), 0.3),
            shares_by_person(records, records.weekday >= 5, favourite, 2 / 7),
            regularity(records, turns, favourite),
            regularity(records, turns),
        ]
    )
