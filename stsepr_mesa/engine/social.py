"""Ties that form, fade, and weigh differently by the hour. People meet hourly; the graph changes daily."""

from typing import get_args

import numpy as np

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import Stream, uniforms
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.parameters import TieKind
from stsepr_mesa.rules.state import TIE, World

KINDS = get_args(TieKind)
FRIEND, COLLEAGUE = KINDS.index("friend"), KINDS.index("colleague")
_HOURS = {"friend": (17, 24), "colleague": (9, 17), "family": (19, 9)}

# One friendship. `pair` is the lower person's number shifted 32 bits up, plus the higher's.
BOND = np.dtype([("pair", "i8"), ("met", "i4"), ("kind", "i4")])


def _ends(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return pairs >> 32, pairs & 0xFFFFFFFF


class SocialLife:
    def __init__(self, setup: Setup) -> None:
        assert setup.social is not None
        self.given, self.keys = setup.parameters, setup.keys(Stream.MEETINGS)
        self.changing = bool(self.given.tie_formation or self.given.tie_fade_days)
        self.bonds = np.zeros(len(setup.edges), BOND)
        self.bonds["pair"] = setup.edges[:, 0].astype(np.int64) << 32 | setup.edges[:, 1]
        self.bonds["met"], self.bonds["kind"] = setup.clock.start, setup.social
        self.new = np.zeros(0, BOND)  # formed today

        local = setup.clock.tick_starts
        hour = local.hour.to_numpy()
        spans = [(_HOURS | self.given.tie_hours)[kind] for kind in KINDS]
        self._in_hours = np.column_stack(
            [(hour - a) % 24 < (b - a if b >= a else b - a + 24) for a, b in spans]
        )
        self._in_hours[:, COLLEAGUE] &= local.day_of_week < 5
        self._new_day = np.diff(local.day_of_week, prepend=local.day_of_week[0]) != 0

    @property
    def edges(self) -> np.ndarray:
        return np.column_stack(_ends(self.bonds["pair"]))

    def begin_tick(self, world: World, tick: int) -> None:
        if self.given.tie_kinds:
            world.rules["influence"] = np.where(self._in_hours[tick], 1, self.given.tie_off_hours)

    def end_tick(self, world: World, due: np.ndarray, tick: int) -> np.ndarray | None:
        """Note who is together. At midnight, returns the ties of the new day."""
        if not self.changing:
            return None
        tile, now = world.people["tile"].copy(), (tick + 1) * HOUR
        a, b = _ends(self.bonds["pair"])
        self.bonds["met"][tile[a] == tile[b]] = now
        self._meet(tile, np.sort(due), tick)
        if not self._new_day[tick + 1]:
            return None
        # Of two bonds between one pair, the older keeps its kind.
        bonds = np.concatenate([self.bonds, self.new])
        bonds = bonds[np.unique(bonds["pair"], return_index=True)[1]]
        self.bonds, self.new = (
            bonds[now - bonds["met"] < (self.given.tie_fade_days or np.inf) * DAY],
            self.new[:0],
        )
        return self.ties(world, now)

    def _meet(self, tile: np.ndarray, arrivals: np.ndarray, tick: int) -> None:
        seekers = arrivals[uniforms(self.keys[arrivals], 2 * tick) < self.given.tie_formation]
        if not len(seekers):
            return
        present = np.flatnonzero(np.isin(tile, tile[seekers], kind="table"))
        present = np.sort(tile[present].astype(np.int64) << 32 | present)
        here = tile[seekers].astype(np.int64) << 32
        first, own, stop = (np.searchsorted(present, bound) for bound in (here, here | seekers, here + 2**32))
        other = first + (uniforms(self.keys[seekers], 2 * tick + 1) * (stop - first - 1)).astype(np.int64)
        company = stop - first > 1
        a, b = seekers[company], _ends(present[(other + (other >= own))[company]])[1]
        formed = np.zeros(len(a), BOND)
        formed["pair"], formed["met"] = np.minimum(a, b) << 32 | np.maximum(a, b), (tick + 1) * HOUR
        formed["kind"] = COLLEAGUE if self._in_hours[tick, COLLEAGUE] else FRIEND
        self.new = np.concatenate([self.new, formed])

    def ties(self, world: World, now: int) -> np.ndarray:
        """The bonds in both directions, with the similarities already known. Points people's rows at them."""
        people, (a, b) = world.people, _ends(self.bonds["pair"])
        directed = np.concatenate([self.bonds["pair"], b << 32 | a])
        order = np.argsort(directed)
        directed, bonds = directed[order], self.bonds[order % max(len(a), 1)]
        before = np.repeat(np.arange(len(people)), people["degree"]) << 32 | world.ties["contact"]
        _, kept, known = np.intersect1d(directed, before, assume_unique=True, return_indices=True)
        ties = np.zeros(len(directed), TIE)  # a new tie's similarity has expired
        ties[kept] = world.ties[known]
        owner, ties["contact"] = _ends(directed)
        ties["kind"], ties["idle"] = bonds["kind"], (now - bonds["met"]) // DAY
        people["degree"] = np.bincount(owner, minlength=len(people))
        people["ties"] = np.cumsum(people["degree"]) - people["degree"]
        return ties
