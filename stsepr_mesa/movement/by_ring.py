"""Drawing a tile by its weight, times a pull that depends on its ring around an origin.

The tree's nodes are gathered into a cover of the rings that pull, each node spanning few rings. A node is
drawn as if it had its strongest pull throughout, and a tile in it is accepted with the ratio of its own.
As in `gravity`, this is exact whatever the cover.
"""

from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import NONE, record
from stsepr_mesa.core.compiler import by_reference
from stsepr_mesa.core.draws import Key, branch, search, uniform
from stsepr_mesa.core.jit import jitable, kernel
from stsepr_mesa.movement.tree import box_chords2, build_tree, ring_at, ring_between, skip, tile_rows
from stsepr_mesa.space.rings import RINGS
from stsepr_mesa.space.tessellation import Tessellation

COVER = np.zeros(1024, record(cumulative="f8", pull="f8", node="i8"))  # the scratch for one
_RINGS_A_NODE = 2  # beyond the first that pulls
_DEEPEST = 40  # a tree's levels; a walk can always be finished with so many more nodes
_ATTEMPTS = 200


@by_reference
class Ground(NamedTuple):
    """A map's tree, as `World` also has it."""

    tiles: np.ndarray
    nodes: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, tiles: Tessellation) -> Self:
        """For a tiling."""
        rows = tile_rows(tiles)
        return cls(rows, *build_tree(rows))

    def draw(
        self, weights: np.ndarray, pulls: np.ndarray, origin: np.ndarray, row: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        """A tile for each origin, by its `row` of `pulls`; the origin itself where nothing pulls."""
        turn, drawn = np.lexsort((row, origin)), np.empty(len(origin), np.int64)
        origin, row = (np.array(each, np.int64) for each in (origin, row))
        _draw_all(self, cumulated(weights, self.order), pulls, turn, origin, row, keys, COVER.copy(), drawn)
        return drawn


class Balance:
    """Weights with which each of some compact regions draws its `wanted` share, however remote it is."""

    def __init__(self, ground: Ground, wanted: np.ndarray, regions: float) -> None:
        self._ground, self._wanted, self._region = ground, wanted, np.empty(len(wanted), np.int64)
        count = max(int(regions), 1)
        self._region[ground.order] = (np.cumsum(wanted[ground.order]) / wanted.sum() * count).clip(
            max=count - 1
        )
        self._factor = np.zeros(count)

    @property
    def weights(self) -> np.ndarray:
        """By tile, as corrected so far."""
        return self._wanted * np.exp(self._factor[self._region])

    def draw(self, *given: np.ndarray) -> np.ndarray:
        """A trial of `Ground.draw`, after which the weights are corrected."""
        tile, count = self._ground.draw(self.weights, *given), len(self._factor)
        wanted = np.bincount(self._region, self._wanted * len(tile) / self._wanted.sum(), count)
        step = shortfall(wanted, np.bincount(self._region[tile], minlength=count))
        self._factor = np.clip(self._factor + 0.8 * step, -4, 4)
        return tile


def shortfall(real: np.ndarray, made: np.ndarray) -> np.ndarray:
    """The logarithm of how much more of each there is in reality than in a trial."""
    return np.log((real + 0.5) / (made * real.sum() / made.sum() + 0.5))


def cumulated(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The weight before each place of the tree's order, and then the total; for each row of weights."""
    return np.ascontiguousarray(
        np.insert(np.cumsum(weights[..., order], axis=-1, dtype=float), 0, 0, axis=-1)
    )


def bands(widths: np.ndarray) -> np.ndarray:
    """By width and ring, pulls that are 1 up to so many rings from that one, and otherwise 0."""
    apart = np.abs(np.arange(RINGS)[:, None] - np.arange(RINGS))
    return 1.0 * (apart <= np.asarray(widths)[:, None, None])


@jitable
def find_cover(ground: Ground, weights: np.ndarray, pull: np.ndarray, origin: int, cover: np.ndarray) -> int:
    """Write the cover, and return its number of nodes. `weights` are `cumulated`."""
    index, count, total, centre = 1, 0, 0.0, ground.tiles[origin]
    lowest, highest = 0, RINGS - 1  # of the rings that pull
    while lowest < highest and pull[lowest] == 0:
        lowest += 1
    while lowest < highest and pull[highest] == 0:
        highest -= 1
    while index:
        node = ground.nodes[index]
        near, far = box_chords2(centre, node)
        inner, outer, strongest = max(ring_at(near), lowest), ring_at(far), 0.0
        for ring in range(inner, min(outer, highest) + 1):
            strongest = max(strongest, pull[ring])
            inner += strongest == 0  # the rings inside a band hold too little to be worth cutting out
        if strongest > 0 and weights[node.stop] > weights[node.first]:
            if outer - inner > _RINGS_A_NODE and node.stop - node.first > 1 and count < len(cover) - _DEEPEST:
                index *= 2
                continue
            total += strongest * (weights[node.stop] - weights[node.first])
            cover[count].cumulative, cover[count].pull, cover[count].node = total, strongest, index
            count += 1
        index = skip(index)
    return count


@jitable
def try_cover(
    ground: Ground,
    weights: np.ndarray,
    pull: np.ndarray,
    origin: int,
    cover: np.ndarray,
    count: int,
    key: Key,
) -> int:
    """One attempt: a tile, or `NONE` if it is rejected."""
    part = cover[search(cover["cumulative"], 0, count, uniform(key, 0) * cover[count - 1].cumulative)]
    first, stop = ground.nodes[part.node].first, ground.nodes[part.node].stop
    target = weights[first] + uniform(key, 1) * (weights[stop] - weights[first])
    tile = ground.order[search(weights, first + 1, stop + 1, target) - 1]
    accepted = uniform(key, 2) * part.pull < pull[ring_between(ground.tiles[origin], ground.tiles[tile])]
    return tile if accepted else NONE


@kernel
def _draw_all(
    ground: Ground,
    weights: np.ndarray,
    pulls: np.ndarray,
    turn: np.ndarray,
    origin: np.ndarray,
    row: np.ndarray,
    keys: np.ndarray,
    cover: np.ndarray,
    drawn: np.ndarray,
) -> None:
    count, last = 0, NONE
    for who in turn:
        if last == NONE or origin[who] != origin[last] or row[who] != row[last]:  # neighbours share a cover
            count = find_cover(ground, weights, pulls[row[who]], origin[who], cover)
        drawn[who], last = origin[who], who
        for attempt in range(_ATTEMPTS if count else 0):
            tile = try_cover(
                ground, weights, pulls[row[who]], origin[who], cover, count, branch(keys[who], attempt)
            )
            if tile != NONE:
                drawn[who] = tile
                break
