"""Contacts: two people in one venue at one time.

A crowd of n holds n²/2 pairs, so pairs are listed in full only in small crowds. The totals of each person
need no pairs, and are always exact.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from stsepr_mesa.analysis.venues import HOME, SETTINGS, Venues, people_of
from stsepr_mesa.core.jit import standalone
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.stay_parts import SortedStays, StayParts
from stsepr_mesa.data.stays import MICROS, Stays, Trajectories

CROWD = 50
_PART_PAIRS = 500_000


def contacts(
    trajectories: Trajectories, crowd: int = CROWD, seed: int = 0, *, people: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each unbroken time that `uid_a` and `uid_b` share a `venue`, with a `setting` and `weight`.

    `people` is `model.population()`; a run's folder has its own. Someone who arrives and finds n others is
    paired with them all if n ≤ `crowd`, at weight 1. Otherwise `crowd` of them are drawn evenly, at weight
    n / `crowd`, so that any weighted sum over rows is unbiased.
    """
    stays = StayParts.read(trajectories)
    return pd.concat(contact_parts(stays, people_of(stays, people), crowd, seed), ignore_index=True)


def contact_parts(
    everyone: StayParts, people: pd.DataFrame | None, crowd: int, seed: int
) -> Iterator[pd.DataFrame]:
    """The rows of `contacts`, about half a million at a time."""
    pairing, stays = Pairing(everyone, people, crowd, seed), everyone.outline
    for earlier, later, weight in pairing.pairs(pairing.stays.lasting_by(_venue)):
        end, swapped = np.minimum(earlier.end, later.end), later.person < earlier.person
        columns = {
            "uid_a": stays.people.take(np.minimum(earlier.person, later.person)),
            "uid_b": stays.people.take(np.maximum(earlier.person, later.person)),
            "tile": stays.tiles.index.take(np.where(swapped, later.tile, earlier.tile)),
            "start": stays.times(later.start),
            "end": stays.times(end),
            "seconds": (end - later.start) / MICROS,
            "weight": weight,
            "setting": pd.Categorical.from_codes(later.extra["setting"], SETTINGS),
            "venue": later.extra["venue"],
            "tile_b": stays.tiles.index.take(np.where(swapped, earlier.tile, later.tile)),
        }
        yield pd.DataFrame(columns, copy=False)
    pairing.explain()


class Pairing:
    """Lists who meets whom, and keeps count of what a reader must know."""

    def __init__(self, stays: StayParts, people: pd.DataFrame | None, crowd: int, seed: int) -> None:
        if crowd < 1 or seed < 0:
            raise InputError(
                f"crowd = {crowd}, seed = {seed}: crowd should be 1 or more, and seed 0 or more."
            )
        self._venues = Venues(stays, people)
        self.stays = _unbroken(stays, self._venues)
        self._crowd, self._rng = min(crowd, len(stays.people)), np.random.default_rng(seed)
        self._listed = self._total = self._apart = self._at_home = 0

    def pairs(
        self, by_venue: Iterable[Stays], whole_venues: bool = False
    ) -> Iterator[tuple[Stays, Stays, np.ndarray]]:
        """In order of venue: the stay that began earlier, the one that began later, and the pair's weight."""
        for stays in by_venue:
            # Shuffled, or else the first ids among those who arrive together would always get the most rows.
            stays = stays.where(self._rng.permutation(len(stays)))
            stay, arrives = _events(stays)
            found = np.cumsum(np.where(arrives, 1, -1)) - 1
            pairs = np.minimum(found, self._crowd) * arrives
            self._listed, self._total = self._listed + pairs.sum(), self._total + found[arrives].sum()
            present, place = np.empty((2, len(stays)), np.int64)
            cuts = np.flatnonzero(np.diff(np.cumsum(pairs) // _PART_PAIRS)) + 1
            if whole_venues:
                venue = stays.extra["venue"][stay]
                cuts = np.unique(np.searchsorted(venue, venue[cuts]))
            for events in np.split(np.arange(len(stay)), cuts):
                counts = found[events], pairs[events]
                met = _meet(stay[events], arrives[events], *counts, present, place, self._rng)
                arrival = np.repeat(events, pairs[events])
                earlier, later = stays.where(met), stays.where(stay[arrival])
                self._apart += (earlier.tile != later.tile).sum()
                self._at_home += (later.extra["setting"] == HOME).sum()
                yield earlier, later, found[arrival] / pairs[arrival]

    def explain(self) -> None:
        """Say what the contacts listed so far do not show."""
        if self._listed < self._total:
            note(
                f"Listed {self._listed:,} of {self._total:,} contacts: in crowds of more than "
                f"{self._crowd:,} they are a sample. Use any `weight` column in every count and sum."
            )
        if self._venues.are_tiles:
            note(
                "These stays have no households, schools or shops, so a contact is any two people on one "
                'tile, and its setting is "tile". The default model\'s stays have all three.'
            )
        elif not self._at_home and self._venues.has_homes:
            note(
                "Nobody meets at home, since no two people are known to share a household. "
                "With model.stays(), pass people=model.population()."
            )
        if self._apart >= max(0.01 * self._listed, 1):
            note(
                "Some tiles have too few people to fill a workplace, class or venue, so those of the tiles "
                "around stand in. Such a contact is two people doing the same thing at the same time, nearby."
            )


def contact_time(trajectories: Trajectories, *, people: pd.DataFrame | None = None) -> pd.DataFrame:
    """Exact totals for each `uid` and `tile`: `seconds` spent there, `contacts` and `contact_seconds`.

    An hour with three others is three hours of contact time.
    """
    stays = StayParts.read(trajectories)
    return pd.concat(contact_time_parts(stays, people_of(stays, people)), ignore_index=True)


def contact_time_parts(everyone: StayParts, people: pd.DataFrame | None) -> Iterator[pd.DataFrame]:
    """The rows of `contact_time`, some whole tiles at a time."""
    by_venue = _unbroken(everyone, Venues(everyone, people)).lasting_by(_venue)
    exposed = ((replace(stays, extra=exposure(stays)), stays.tile) for stays in by_venue)
    for stays in SortedStays(exposed, everyone.scratch):
        stays = stays.where(np.lexsort((stays.start, stays.person, stays.tile)))
        each = {"seconds": (stays.end - stays.start) / MICROS, **stays.extra}
        first = np.flatnonzero(stays.origin != stays.tile)
        keys = {
            "uid": stays.people.take(stays.person[first]),
            "tile": stays.tiles.index.take(stays.tile[first]),
        }
        yield pd.DataFrame(keys | {name: np.add.reduceat(values, first) for name, values in each.items()})


def _unbroken(everyone: StayParts, venues: Venues) -> StayParts:
    """The stays in their venues. Where that is the whole tile, a new purpose there is no new contact."""

    def placed(stays: Stays) -> Stays:
        stays = venues.of(stays)
        stays = replace(stays, extra={name: stays.extra[name] for name in ("venue", "setting")})
        return stays.joined() if venues.are_tiles else stays

    return everyone.each(placed)


def _venue(stays: Stays) -> np.ndarray:
    return stays.extra["venue"]


def exposure(stays: Stays) -> dict[str, np.ndarray]:
    """Each stay's `contacts` and `contact_seconds`, in a part from `by_venue`."""
    stay, arrives = _events(stays)
    came, went = np.empty((2, len(stays)), np.int64)
    came[stay[arrives]], went[stay[~arrives]] = np.flatnonzero(arrives), np.flatnonzero(~arrives)
    others = np.maximum(np.cumsum(np.where(arrives, 1, -1)) - 1, 0)
    time = np.where(arrives, stays.start[stay], stays.end[stay])
    so_far = np.append(0, np.cumsum(others[:-1] * (np.diff(time) / MICROS)))
    arrivals = np.cumsum(arrives)
    return {
        "contacts": others[came] + arrivals[went] - arrivals[came],
        "contact_seconds": so_far[went] - so_far[came],
    }


def _events(stays: Stays) -> tuple[np.ndarray, np.ndarray]:
    """Each event's stay and whether it is the arrival, by venue and time. At a tie, leaving comes first."""
    order = np.lexsort((np.append(stays.end, stays.start), np.tile(stays.extra["venue"], 2)))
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
