"""A run's ties as they change: by meetings and fading, which count once a day, or by the user's edits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stsepr_mesa.core.arrays import NEVER, NONE, firsts, record
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import Stream, person_keys, uniforms
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.state import TIE
from stsepr_mesa.movement.base import World
from stsepr_mesa.movement.ties import KINDS, USUAL_HOURS, ChangingTies
from stsepr_mesa.people.graph import pair_ends, pair_keys
from stsepr_mesa.schedulers.base import due_times

_FRIEND, _COLLEAGUE = KINDS.index("friend"), KINDS.index("colleague")
_BOND = record(pair="i8", met="i4", kind="i4")  # one friendship, by its `pair_keys`


def _bonds(pairs: np.ndarray, met: int, kinds: np.ndarray | int) -> np.ndarray:
    bonds = np.zeros(len(pairs), _BOND)
    bonds["pair"], bonds["met"], bonds["kind"] = pairs, met, kinds
    return bonds


def _whereabouts(world: World, now: int) -> tuple[np.ndarray, np.ndarray]:
    """The tile of each person's stay, or `NONE` during a trip; and whether they came in the past hour."""
    moves, rows = world.activities, world.people["cursor"] - 1
    left = due_times(moves["start"][rows], moves["lead"][rows])
    arrival = left + moves["travel"][rows]
    tile = np.select([arrival <= now, left >= now], [world.people["tile"], moves["tile"][rows - 1]], NONE)
    return tile, (now - HOUR <= arrival) & (arrival < now) & (rows > world.people["first"])


class Friendships:
    """`changes` counts how often the graph has been renewed. One that never is needs no books."""

    def __init__(self, setup: Setup) -> None:
        self.given, self.seed, self.clock, self.changes = setup.parameters, setup.seed, setup.clock, 0
        self._first_edges, self._first_kinds = setup.edges, setup.tie_kinds
        self._bonds: np.ndarray | None = None
        self._new = np.zeros(0, _BOND)  # formed today
        self._changing = ChangingTies.applies(self.given)
        if self._changing or self.given.tie_kinds:
            days, hours = self.clock.tick_starts.day_of_week, USUAL_HOURS | self.given.tie_hours
            self._in_hours = np.column_stack([self.clock.ticks_within(hours[kind]) for kind in KINDS])
            self._in_hours[:, _COLLEAGUE] &= days < 5
            self._new_day = np.diff(days, prepend=days[0]) != 0

    @property
    def bonds(self) -> np.ndarray:
        """The friendships, in order."""
        if self._bonds is None:
            kinds = _FRIEND if self._first_kinds is None else self._first_kinds
            self._bonds = _bonds(pair_keys(*self._first_edges.T), self.clock.start, kinds)
        return self._bonds

    @property
    def edges(self) -> np.ndarray:
        """Rows of two people's numbers."""
        return self._first_edges if self._bonds is None else np.column_stack(pair_ends(self._bonds["pair"]))

    @property
    def kinds(self) -> np.ndarray | None:
        """For each of `edges`, its place in `KINDS`, if ties have kinds."""
        return self.bonds["kind"] if self.given.tie_kinds else None

    def opened(self, world: World) -> Any:
        """The world before the first tick, with the kinds on its ties."""
        return self._with_ties(world, self.clock.start) if self.given.tie_kinds else world

    def begin_tick(self, world: World, tick: int) -> None:
        """Weigh each kind of tie by the hour."""
        if self.given.tie_kinds:
            world.rules["influence"] = np.where(self._in_hours[tick], 1, self.given.tie_off_hours)

    def end_tick(self, world: World, tick: int, left: np.ndarray) -> Any:
        """Note who is together. At midnight, the world that it returns has the ties of the new day."""
        if not self._changing:
            return world
        now, (a, b) = (tick + 1) * HOUR, pair_ends(self.bonds["pair"])
        tile, arrived = _whereabouts(world, now)
        # Those who are on the way, or have left the run, are each on a tile of their own.
        tile = np.where((left == NEVER) & (tile != NONE), tile, len(world.tiles) + np.arange(len(left)))
        self.bonds["met"][tile[a] == tile[b]] = now
        self._meet(tile, np.flatnonzero(arrived), tick)
        if not self._new_day[tick + 1]:
            return world
        bonds, self._new = self._merged(self.bonds, self._new), self._new[:0]
        present = (left[np.array(pair_ends(bonds["pair"]))] == NEVER).all(axis=0)
        self._bonds = bonds[present & (now - bonds["met"] < (self.given.tie_fade_days or np.inf) * DAY)]
        self.changes += 1
        return self._with_ties(world, now)

    def edited(
        self, world: World, removed: np.ndarray, added: np.ndarray, kinds: np.ndarray, now: int
    ) -> Any:
        """The world without some pairs and with others, which may also be old ones with a new kind."""
        kept = self.bonds[~np.isin(self.bonds["pair"], removed)]
        self._bonds = self._merged(_bonds(added, now, kinds), kept)
        self.changes += 1
        return self._with_ties(world, now)

    @staticmethod
    def _merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        bonds = np.concatenate([first, second])
        return bonds[np.unique(bonds["pair"], return_index=True)[1]]

    def _meet(self, tile: np.ndarray, arrivals: np.ndarray, tick: int) -> None:
        keys = person_keys(self.seed, Stream.MEETINGS, arrivals)
        seeking = uniforms(keys, 2 * tick) < self.given.tie_formation
        if not len(seekers := arrivals[seeking]):
            return
        present = np.flatnonzero(np.isin(tile, tile[seekers], kind="table"))
        present = np.sort(tile[present] << 32 | present)
        here = tile[seekers] << 32
        first, own, stop = (np.searchsorted(present, bound) for bound in (here, here | seekers, here + 2**32))
        other = first + (uniforms(keys[seeking], 2 * tick + 1) * (stop - first - 1)).astype(np.int64)
        company = stop - first > 1
        pairs = pair_keys(seekers[company], pair_ends(present[(other + (other >= own))[company]])[1])
        kind = _COLLEAGUE if self._in_hours[tick, _COLLEAGUE] else _FRIEND
        self._new = np.concatenate([self._new, _bonds(pairs, (tick + 1) * HOUR, kind)])

    def _with_ties(self, world: World, now: int) -> Any:
        """The bonds in both directions, with the similarities already known. Points people's rows at them."""
        people, (a, b) = world.people, pair_ends(self.bonds["pair"])
        directed = np.concatenate([self.bonds["pair"], b << 32 | a])
        order = np.argsort(directed)
        directed, bonds = directed[order], self.bonds[order % max(len(a), 1)]
        before = np.repeat(np.arange(len(people)), people["degree"]) << 32 | world.ties["contact"]
        known = np.searchsorted(before, directed)
        kept = np.append(before, -1)[known] == directed
        ties = np.zeros(len(directed), TIE)  # a new tie's similarity has expired
        ties[kept] = world.ties[known[kept]]
        owner, ties["contact"] = pair_ends(directed)
        ties["kind"], ties["idle"] = bonds["kind"], (now - bonds["met"]) // DAY
        people["degree"] = np.bincount(owner, minlength=len(people))
        people["ties"] = firsts(people["degree"])
        return world._replace(ties=ties)

    def state(self) -> dict[str, np.ndarray]:
        """What a checkpoint must hold."""
        return {} if self._bonds is None else {"bonds": self._bonds, "new_bonds": self._new}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Continue from a `state`."""
        if "bonds" in arrays:
            self._bonds, self._new = arrays["bonds"], arrays["new_bonds"]
            self.changes += 1
