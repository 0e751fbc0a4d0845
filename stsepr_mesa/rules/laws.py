"""Fitted distance laws: tables of pull by ring of distance, in place of a power of distance.

A new place j pulls with w_j · near[wait][ring from here] · range[person][ring from home], and a known
one with visits · back[wait][ring from here]. No table rises with distance, and none exceeds 1.
"""

from typing import Any

import numpy as np

from stsepr_mesa.draws import Key, branch, exponential, search, uniform
from stsepr_mesa.jit import jitable, kernel, seldom
from stsepr_mesa.rules.state import NONE, Row, World
from stsepr_mesa.rules.tree import chord2, draw_in_node
from stsepr_mesa.rules.visits import can_explore, in_reach
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM
from stsepr_mesa.timing.clock import HOUR

# Ring 0 ends at 150 m, and each further ring is √2 times wider. No usual tile size puts centres on an edge.
RINGS = 24
_FIRST_RING = (0.15 / EARTH_RADIUS_KM) ** 2
RING_KM = 0.15 * 2 ** ((np.arange(RINGS) - 0.5) / 2)  # the middle of each
WAITS = (10 * 60, HOUR, 4 * HOUR, 16 * HOUR)  # the edges between classes of wait
WAIT_CLASSES = len(WAITS) + 1
NEAR, BACK, RANGE = 0, WAIT_CLASSES, 2 * WAIT_CLASSES  # the first row of each law in `World.laws`


@jitable
def ring_between(a: Row, b: Row) -> int:
    # A float's exponent is its logarithm to base 2, rounded down.
    exponent = (np.float64(chord2(a, b) * (1 / _FIRST_RING)).view(np.int64) >> 52) - 1022
    return min(max(exponent, 0), RINGS - 1)  # type: ignore[return-value]


@kernel
def _fill_rings(tiles: np.ndarray, a: np.ndarray, b: np.ndarray, rings: np.ndarray) -> None:
    for pair in range(len(rings)):
        rings[pair] = ring_between(tiles[a[pair]], tiles[b[pair]])


def rings_between(tiles: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    rings = np.empty(len(a), np.int64)
    _fill_rings(tiles, np.array(a, np.int64), np.array(b, np.int64), rings)
    return rings


def ring_table(blocks: np.ndarray) -> np.ndarray:
    """For each origin, the weight of the blocks that begin before each ring's inner edge."""
    edges_km = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(_FIRST_RING * 2.0 ** np.arange(RINGS - 1)) / 2)
    table = np.zeros((len(blocks), RINGS + 1))
    _fill_table(blocks, np.append(edges_km, np.inf), table)
    return table


@kernel
def _fill_table(blocks: np.ndarray, outer_km: np.ndarray, table: np.ndarray) -> None:
    for origin in range(len(blocks)):
        index = 0
        for ring in range(RINGS):
            while index < blocks.shape[1] and blocks[origin, index].near < outer_km[ring]:
                index += 1
            table[origin, ring + 1] = blocks[origin, index - 1].cumulative if index else 0.0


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
def _total(below: np.ndarray, law: np.ndarray) -> Any:
    total = 0.0
    for ring in range(RINGS):
        total += (below[ring + 1] - below[ring]) * law[ring]
    return total


@jitable
def explore_by_laws(world: World, person: Row, reach: float, key: Key) -> int:
    """Rejection sampling as in `gravity`, proposing by whichever of the two laws is the tighter bound."""
    wait = wait_class(world, person)
    origin, row = person.tile, NEAR + wait
    total = _total(world.rings[origin], world.laws[row])
    around_home = _total(world.rings[person.home], world.laws[RANGE + person.range])
    if around_home < total:
        origin, row, total = person.home, RANGE + person.range, around_home
    if total == 0:
        return NONE
    below, law, blocks = world.rings[origin], world.laws[row], world.blocks[origin]
    for attempt in range(16 + (len(world.tiles) >> 2)):
        target, ring = uniform(key, 3 * attempt) * total, 0
        while ring < RINGS - 1 and target >= (below[ring + 1] - below[ring]) * law[ring]:
            target -= (below[ring + 1] - below[ring]) * law[ring]
            ring += 1
        block = search(blocks["cumulative"], 0, len(blocks), below[ring] + target / law[ring])
        tile = draw_in_node(world, blocks[block].node, uniform(key, 3 * attempt + 1))
        accepted = uniform(key, 3 * attempt + 2) * law[ring] < exploration_pull(world, person, wait, tile)
        if accepted and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            return tile
    return _scan(world, person, wait, reach, branch(key, -2))


@seldom
def _scan(world: World, person: Row, wait: int, reach: float, race: Key) -> int:
    winner, best = NONE, np.inf
    for tile in range(len(world.tiles)):
        time = exponential(race, tile) / (
            world.tiles[tile].weight * exploration_pull(world, person, wait, tile)
        )
        if time < best and in_reach(world, person, tile, reach) and can_explore(world, person, tile):
            winner, best = tile, time
    return winner
