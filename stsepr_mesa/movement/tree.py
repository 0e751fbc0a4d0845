"""A k-d tree over the tiles, stored as a heap: node n has the children 2n and 2n + 1.

A node covers `order[first:stop]`. One with a single tile is a leaf.
"""

import numpy as np

from stsepr_mesa.core.arrays import Row, record
from stsepr_mesa.core.draws import search
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.movement.base import World
from stsepr_mesa.space.rings import FIRST_RING, RINGS
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

SHORTEST_KM = 0.001  # between two tiles, so that a shared centre has a finite pull
TILE = record(x="f8", y="f8", z="f8", weight="f8")  # on the unit sphere; its pull on explorers
_BOX = dict.fromkeys(["x0", "x1", "y0", "y1", "z0", "z1"], "f8")
NODE = record(**_BOX, weight="f8", first="i4", stop="i4", explorable="i4")


def tile_rows(tessellation: Tessellation) -> np.ndarray:
    """The tiles' centres as compiled code reads them, with no weights yet."""
    tiles = np.zeros(len(tessellation), TILE)
    tiles["x"], tiles["y"], tiles["z"] = unit_vectors(tessellation.lat, tessellation.lng).T
    return tiles


def build_tree(tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes, and the tiles in the order of the leaves."""
    count = len(tiles)
    depth = (count - 1).bit_length()
    nodes = np.zeros(2 << depth, NODE)
    order = np.arange(count, dtype=np.int32)
    points = np.stack([tiles[axis] for axis in "xyz"])
    for level in range(depth + 1):
        row = nodes[1 << level : 2 << level]
        edges = (np.arange(len(row) + 1) * count) >> level
        row["first"], row["stop"] = edges[:-1], edges[1:]
        placed, weight = points[:, order], tiles["weight"][order]
        low, high = (extreme.reduceat(placed, edges[:-1], axis=1) for extreme in (np.minimum, np.maximum))
        for index, axis in enumerate("xyz"):
            row[f"{axis}0"], row[f"{axis}1"] = low[index], high[index]
        row["weight"] = np.add.reduceat(weight, edges[:-1])
        row["explorable"] = np.add.reduceat(weight > 0, edges[:-1], dtype=np.int32)
        node = np.repeat(np.arange(len(row)), np.diff(edges))
        widest = np.argmax(high - low, axis=0)[node]
        # Coordinates lie within ±1, so this sorts each node's tiles along its widest axis.
        order = order[np.argsort(4 * node + placed[widest, np.arange(count)], kind="stable")]
    return nodes, order


@jitable
def chord2(a: Row, b: Row) -> float:
    """The squared straight distance between two points of the unit sphere."""
    return (a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2


@jitable
def box_chords2(tile: Row, node: Row) -> tuple[float, float]:
    """The squared chords from a tile to the nearest and the farthest point of a node's box."""
    x0, y0, z0 = node.x0 - tile.x, node.y0 - tile.y, node.z0 - tile.z
    x1, y1, z1 = tile.x - node.x1, tile.y - node.y1, tile.z - node.z1
    near = max(x0, x1, 0.0) ** 2 + max(y0, y1, 0.0) ** 2 + max(z0, z1, 0.0) ** 2
    return near, min(x0, x1) ** 2 + min(y0, y1) ** 2 + min(z0, z1) ** 2


@jitable
def arc_km(squared_chord: float) -> float:
    """The haversine distance that a chord spans."""
    half = min(np.sqrt(squared_chord) / 2, 1.0)
    # Within 50 km, the series is arcsin to the last digit and much quicker.
    angle = half + half**3 * (1 / 6 + half**2 * 3 / 40) if half < 0.004 else np.arcsin(half)
    return max(2 * EARTH_RADIUS_KM * angle, SHORTEST_KM)


@jitable
def distance_km(tiles: np.ndarray, a: int, b: int) -> float:
    """Between two tiles' centres."""
    return 0.0 if a == b else arc_km(chord2(tiles[a], tiles[b]))


@jitable
def binary_exponent(value: float) -> int:
    """The logarithm to base 2, rounded down, as it stands in a float's bits."""
    return (np.float64(value).view(np.int64) >> 52) - 1023  # type: ignore[return-value]


@jitable
def ring_at(squared_chord: float) -> int:
    """The ring in which a distance falls."""
    return min(max(binary_exponent(squared_chord * (1 / FIRST_RING)) + 1, 0), RINGS - 1)


@jitable
def ring_between(a: Row, b: Row) -> int:
    """The ring around one tile in which another lies."""
    return ring_at(chord2(a, b))


@jitable
def draw_in_node(world: World, index: int, draw: float) -> int:
    """One of a node's tiles, by weight."""
    # Its range follows from its number, as in `build_tree`, which is quicker than fetching it.
    level = binary_exponent(index)
    place, count = index - (1 << level), len(world.order)
    first, stop = place * count >> level, (place + 1) * count >> level
    target = world.cumulative[first] + draw * (world.cumulative[stop] - world.cumulative[first])
    return world.order[search(world.cumulative, first + 1, stop + 1, target) - 1]


@jitable
def skip(node: int) -> int:
    """The node that follows a whole subtree in a depth-first walk; 0 at the end."""
    while node & 1:
        node >>= 1
    return node + 1 if node else 0
