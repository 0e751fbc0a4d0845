"""Contacts: two people on one tile at one time.

A crowd of n holds n²/2 pairs, so pairs are listed in full only in small crowds. The totals of each person
need no pairs, and are always exact.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stsepr_mesa.core.jit import standalone
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.stays import MICROS, Stays, Trajectories

CROWD = 50
_PART_PAIRS = 500_000


def contacts(trajectories: Trajectories, crowd: int = CROWD, seed: int = 0) -> pd.DataFrame:
    """A row for each unbroken time that `uid_a` and `uid_b` share a tile, with a `weight`.

    Someone who arrives and finds n others is paired with them all if n ≤ `crowd`, at weight 1. Otherwise
    `crowd` of them are drawn evenly, at weight n / `crowd`, so that any weighted sum over rows is unbiased.
    """
    return pd.concat(contact_parts(Stays.read(trajectories), crowd, seed), ignore_index=True)


def contact_parts(everyone: Stays, crowd: int, seed: int) -> Iterator[pd.DataFrame]:
    """The rows of `contacts`, about half a million at a time."""
    if crowd < 1 or seed < 0:
        raise InputError(f"crowd = {crowd}, seed = {seed}: crowd should be 1 or more, and seed 0 or more.")
    rng, crowd = np.random.default_rng(seed), min(crowd, len(everyone))
    listed = total = 0
    for stays in everyone.joined(by_purpose=False).by_tile():
        # Shuffled, or else the first ids among those who arrive together would always get the most rows.
        stays = stays.where(rng.permutation(len(stays)))
        stay, arrives = _events(stays)
        found = np.cumsum(np.where(arrives, 1, -1)) - 1
        pairs = np.minimum(found, crowd) * arrives
        listed, total = listed + pairs.sum(), total + found[arrives].sum()
        present, place = np.empty((2, len(stays)), np.int64)
        cuts = np.flatnonzero(np.diff(np.cumsum(pairs) // _PART_PAIRS)) + 1
        for events in np.split(np.arange(len(stay)), cuts):
            met = _meet(stay[events], arrives[events], found[events], pairs[events], present, place, rng)
            arrival = np.repeat(events, pairs[events])
            yield _pairs(stays.where(met), stays.where(stay[arrival]), found[arrival] / pairs[arrival])
    if listed < total:
        note(
            f"Listed {listed:,} of {total:,} contacts: in crowds of more than {crowd:,} they are a sample. "
            "Use the `weight` column in every count and sum."
        )


def _pairs(earlier: Stays, later: Stays, weight: np.ndarray) -> pd.DataFrame:
    end = np.minimum(earlier.end, later.end)
    columns = {
        "uid_a": later.people.take(np.minimum(earlier.person, later.person)),
        "uid_b": later.people.take(np.maximum(earlier.person, later.person)),
        "tile": later.tiles.index.take(later.tile),
        "start": later.times(later.start),
        "end": later.times(end),
        "seconds": (end - later.start) / MICROS,
        "weight": weight,
    }
    return pd.DataFrame(columns)


def contact_time(trajectories: Trajectories) -> pd.DataFrame:
    """Exact totals for each `uid` and `tile`: `seconds` spent there, `contacts` and `contact_seconds`.

    An hour with three others is three hours of contact time.
    """
    return pd.concat(contact_time_parts(Stays.read(trajectories)), ignore_index=True)


def contact_time_parts(everyone: Stays) -> Iterator[pd.DataFrame]:
    """The rows of `contact_time`, some whole tiles at a time."""
    for stays in everyone.joined(by_purpose=False).by_tile():
        each = exposure(stays)
        first = np.flatnonzero(stays.origin != stays.tile)
        keys = {
            "uid": stays.people.take(stays.person[first]),
            "tile": stays.tiles.index.take(stays.tile[first]),
        }
        yield pd.DataFrame(keys | {name: np.add.reduceat(values, first) for name, values in each.items()})


def exposure(stays: Stays) -> dict[str, np.ndarray]:
    """The totals of `contact_time` for each stay, in a part from `Stays.by_tile`."""
    stay, arrives = _events(stays)
    came, went = np.empty((2, len(stays)), np.int64)
    came[stay[arrives]], went[stay[~arrives]] = np.flatnonzero(arrives), np.flatnonzero(~arrives)
    others = np.maximum(np.cumsum(np.where(arrives, 1, -1)) - 1, 0)
    time = np.where(arrives, stays.start[stay], stays.end[stay])
    so_far = np.append(0, np.cumsum(others[:-1] * (np.diff(time) / MICROS)))
    arrivals = np.cumsum(arrives)
    return {
        "seconds": (stays.end - stays.start) / MICROS,
        "contacts": others[came] + arrivals[went] - arrivals[came],
        "contact_seconds": so_far[went] - so_far[came],
    }


def _events(stays: Stays) -> tuple[np.ndarray, np.ndarray]:
    """Each event's stay and whether it is the arrival, by tile and time. At one time, leaving comes first."""
    order = np.lexsort((np.append(stays.end, stays.start), np.tile(stays.tile, 2)))
    arrives = order >= len(stays)
    return order - arrives * len(stays), arrives


@standalone
def _meet(
    stay: np.ndarray,
    arrives: np.ndarray,
    others: np.ndarray,
    pairs: np.ndarray,
    present: np.ndarray,
    place: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The stays that each arrival is paired with.

    `present` lists the stays under way and `place` is its inverse; both carry over to the next call.
    """
    met, row = np.empty(pairs.sum(), np.int64), 0
    for event in range(len(stay)):
        own, count = stay[event], others[event]
        if not arrives[event]:
            last = present[count + 1]
            present[place[own]], place[last] = last, place[own]
            continue
        for slot in range(pairs[event]):
            if pairs[event] < count:  # a step of the Fisher-Yates shuffle
                drawn = slot + int(rng.random() * (count - slot))
                present[slot], present[drawn] = present[drawn], present[slot]
                place[present[slot]], place[present[drawn]] = slot, drawn
            met[row] = present[slot]
            row += 1
        present[count], place[own] = own, count
    return met
