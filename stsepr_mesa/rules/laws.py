"""Fitted distance laws: tables of pull by ring of distance, in place of a power of distance.

A new place j pulls with w_j · near[wait][ring from here] · range[person][ring from home], and a known
one with visits · back[wait][ring from here]. No table rises with distance, and none exceeds 1.
"""

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.draws import Key, branch, exponential, search, uniform
from stsepr_mesa.core.jit import jitable, kernel, not_inlined, prefetch
from stsepr_mesa.rules.limits import in_reach
from stsepr_mesa.rules.state import NONE, RING, Row, World
from stsepr_mesa.rules.tree import binary_exponent, chord2, draw_in_node
from stsepr_mesa.rules.visits import can_explore
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM

# Ring 0 ends at 150 m, and each further ring is √2 times wider. No usual tile size puts centres on an edge.
RINGS = 24
_FIRST_RING = (0.15 / EARTH_RADIUS_KM) ** 2
RING_KM = 0.15 * 2 ** ((np.arange(RINGS) - 0.5) / 2)  # the middle of each
WAITS = (10 * 60, HOUR, 4 * HOUR, 16 * HOUR)  # the edges between classes of wait
WAIT_CLASSES = len(WAITS) + 1
NEAR, BACK, RANGE = 0, WAIT_CLASSES, 2 * WAIT_CLASSES  # the first row of each law in `World.laws`


@jitable
def ring_between(a: Row, b: Row) -> int:
    return min(max(binary_exponent(chord2(a, b) * (1 / _FIRST_RING)) + 1, 0), RINGS - 1)


@kernel
def _fill_rings(tiles: np.ndarray, a: np.ndarray, b: np.ndarray, rings: np.ndarray) -> None:
    for pair in range(len(rings)):
        rings[pair] = ring_between(tiles[a[pair]], tiles[b[pair]])


def rings_between(tiles: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    rings = np.empty(len(a), np.int64)
    _fill_rings(tiles, np.array(a, np.int64), np.array(b, np.int64), rings)
    return rings


def ring_table(blocks: np.ndarray) -> np.ndarray:
    """For each origin, the weight and the number of the blocks that begin before each ring's inner edge."""
    edges_km = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(_FIRST_RING * 2.0 ** np.arange(RINGS - 1)) / 2)
    table = np.zeros((len(blocks), RINGS + 1), RING)
    _fill_table(blocks, np.append(edges_km, np.inf), table)
    return table


@kernel
def _fill_table(blocks: np.ndarray, outer_km: np.ndarray, table: np.ndarray) -> None:
    for origin in range(len(blocks)):
        index = 0
        for ring in range(RINGS):
            while index < blocks.shape[1] and blocks[origin, index].near < outer_km[ring]:
                index += 1
            table[origin, ring + 1].block = index
            table[origin, ring + 1].below = blocks[origin, index - 1].cumulative if index else 0.0


@jitable
def wait_class(world: World, person: Row) -> int:
    wait = world.moves[person.cursor].time - world.moves[person.cursor - 1].time
    return (wait >= WAITS[0]) + (wait >= WAITS[1]) + (wait >= WAITS[2]) + (wait >= WAITS[3])


@jitable
def return_pull(world: World, person: Row, wait: int, tile: int) -> float:
    if not world.rules[0].distance_in_returns:
        return 1.0
    return world.laws[BACK + wait, ring_between(world.tiles[person.tile], world.tiles[tile])]


@jitable
def exploration_pull(world: World, person: Row, wait: int, tile: int) -> float:
    near = world.laws[NEAR + wait, ring_between(world.tiles[person.tile], world.tiles[tile])]
    return near * world.laws[RANGE + person.range, ring_between(world.tiles[person.home], world.tiles[tile])]


@jitable
def explore_by_laws(world: World, person: Row, reach: float, key: Key) -> int:
    """Rejection sampling as in `gravity`, from two origins: here and home.

    A tile is proposed from the origin that it is nearer to. It is then at least as far from the other one,
    and at least half the way between the two, which bounds the other law.
    """
    wait, here, home = wait_class(world, person), world.tiles[person.tile], world.tiles[person.home]
    for line in range(7):
        prefetch(world.rings, person.home * (RINGS + 1), 64 * line)
    origins = person.tile, person.home
    laws = world.laws[NEAR + wait], world.laws[RANGE + person.range]
    halfway, total = max(ring_between(here, home) - 2, 0), 0.0
    for side in range(1 + (person.tile != person.home)):
        rings, own, other = world.rings[origins[side]], laws[side], laws[1 - side]
        for ring in range(RINGS):
            total += (rings[ring + 1].below - rings[ring].below) * own[ring] * other[max(ring, halfway)]
            world.envelope[side * RINGS + ring] = total
    if total == 0:
        return NONE
    for attempt in range(16 + (len(world.tiles) >> 2)):
        part = search(world.envelope, 0, (side + 1) * RINGS, uniform(key, 4 * attempt) * total)
        origin, ring = int(part >= RINGS), part - RINGS * (part >= RINGS)
        rings, blocks = world.rings[origins[origin]], world.blocks[origins[origin]]
        inner, outer = rings[ring], rings[ring + 1]
        target = inner.below + uniform(key, 4 * attempt + 1) * (outer.below - inner.below)
        block = blocks[search(blocks["cumulative"], inner.block, outer.block, target)]
        tile = draw_in_node(world, block.node, uniform(key, 4 * attempt + 2))
        from_here, from_home = ring_between(here, world.tiles[tile]), ring_between(home, world.tiles[tile])
        bound = laws[origin][ring] * laws[1 - origin][max(ring, halfway)]
        accepted = uniform(key, 4 * attempt + 3) * bound < laws[0][from_here] * laws[1][from_home]
        accepted &= origin == (from_home < from_here)
        if accepted and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            return tile
    return _scan(world, person, wait, reach, branch(key, -2))


@not_inlined
def _scan(world: World, person: Row, wait: int, reach: float, race: Key) -> int:
    winner, best = NONE, np.inf
    for tile in range(len(world.tiles)):
        time = exponential(race, tile) / (
            world.tiles[tile].weight * exploration_pull(world, person, wait, tile)
        )
        if time < best and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            winner, best = tile, time
    return winner
