"""Individual exploration: an unvisited tile j with probability ∝ w_j / d^exponent.

A tiles × tiles table would not fit, so each origin sees the map as a few dozen blocks (nodes of the tree):
small ones nearby, large ones far away. A block is drawn as if all its weight lay at its nearest point, a
tile within it by weight, and that tile is accepted with the ratio of its true pull to the assumed one.
This is rejection sampling, so it is exact whatever the blocks are; good blocks only make it quick.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from stsepr_mesa.core.arrays import NONE, Row, record
from stsepr_mesa.core.draws import Key, branch, exponential, search, uniform
from stsepr_mesa.core.jit import allocating_kernel, jitable, prefetch
from stsepr_mesa.movement.base import Sampling, World, origin_of
from stsepr_mesa.movement.reach import in_reach
from stsepr_mesa.movement.tree import arc_km, box_chords2, build_tree, distance_km, draw_in_node, tile_rows
from stsepr_mesa.movement.visits import can_explore
from stsepr_mesa.space.tessellation import Tessellation

BLOCK = record(cumulative="f8", near="f4", node="i4")
_BLOCKS_PER_LEVEL = 5
_ORIGINS_AT_ONCE = 256


@jitable
def _power(base: float, exponent: float) -> float:
    return base * base if exponent == 2 else base**exponent


def build_sampler(
    tessellation: Tessellation,
    relevance: np.ndarray,
    factor: np.ndarray | float,
    sampling: Sampling,
    mapper: Callable[..., Iterable[None]],
) -> dict[str, np.ndarray]:
    """The tree and, for each origin, blocks that cover every other tile, nearest first.

    Each tile's pull is multiplied by `factor`.
    """
    tiles, weight = tile_rows(tessellation), relevance / relevance.max()
    # A relevance of 0 keeps explorers out even in models that otherwise ignore relevance.
    tiles["weight"] = factor * (weight if sampling.by_relevance else weight > 0)
    nodes, order = build_tree(tiles)
    blocks = np.zeros((len(tiles), min(len(tiles), _BLOCKS_PER_LEVEL * len(tiles).bit_length())), BLOCK)
    fill = partial(_fill_blocks, tiles, nodes, order, sampling.exponent, sampling.by_distance, blocks)
    list(mapper(fill, range(0, len(tiles), _ORIGINS_AT_ONCE)))
    cumulative = np.append(0, np.cumsum(tiles["weight"][order]))
    return {"tiles": tiles, "nodes": nodes, "order": order, "cumulative": cumulative, "blocks": blocks}


@allocating_kernel
def _fill_blocks(
    tiles: np.ndarray,
    nodes: np.ndarray,
    order: np.ndarray,
    exponent: float,
    pulled: bool,
    blocks: np.ndarray,
    first: int,
) -> None:
    width = blocks.shape[1]
    chosen, near = np.empty(width, np.int64), np.empty(width, np.float32)
    pull, waste = np.empty(width), np.empty(width)
    for origin in range(first, min(first + _ORIGINS_AT_ONCE, len(tiles))):
        chosen[0], worst = 1, 0
        for size in range(1, width + 1):
            for index in (worst, size - 1):
                node = nodes[chosen[index]]
                nearest, farthest = box_chords2(tiles[origin], node)
                near[index] = arc_km(nearest) * (1 - 1e-6)  # still a lower bound in single precision
                pull[index] = node.weight / _power(np.float64(near[index]), exponent)
                waste[index] = max(0.0, pull[index] - node.weight / _power(arc_km(farthest), exponent))
                pull[index] = pull[index] if pulled else node.weight
                if node.stop - node.first == 1:
                    waste[index] = -1
                    pull[index] *= order[node.first] != origin
            if size < width:  # halve the block that would cause the most rejections
                worst, most = 0, waste[0]
                for index in range(1, size):
                    worst, most = index if waste[index] > most else worst, max(waste[index], most)
                chosen[worst] *= 2
                chosen[size] = chosen[worst] + 1
        row = blocks[origin]
        for index in range(width):
            place = 0
            for other in range(index):
                place += near[other] <= near[index]
            for other in range(index + 1, width):
                place += near[other] < near[index]
            row[place].cumulative, row[place].near, row[place].node = pull[index], near[index], chosen[index]
        for index in range(1, width):
            row[index].cumulative += row[index - 1].cumulative


@jitable
def draw_by_gravity(world: World, person: Row, reach: float, key: Key, new: bool) -> int:
    """Another tile; with `new`, one that the person can explore."""
    row = world.blocks[origin_of(world, person)]
    count = len(row)
    for index in range(0, count, 4):  # all at once, where a search would wait for one after another
        prefetch(row, index, 0)
    while count > 0 and row[count - 1].near > reach:
        count -= 1
    if count == 0 or row[count - 1].cumulative == 0:
        return NONE
    exponent = world.rules[0].distance_exponent
    # By this many rejections a scan would have been as cheap, and it also finds out if nothing is left.
    for attempt in range(16 + (len(world.tiles) >> 3 if count == len(row) else 0)):
        index = search(row["cumulative"], 0, count, uniform(key, 3 * attempt) * row[count - 1].cumulative)
        tile = draw_in_node(world, row[index].node, uniform(key, 3 * attempt + 1))
        km = distance_km(world.tiles, origin_of(world, person), tile)
        accepted = km <= reach and uniform(key, 3 * attempt + 2) < _power(row[index].near / km, exponent)
        if accepted and _is_candidate(world, person, tile, new):
            return tile
    return _scan(world, person, count, reach, branch(key, -2), new)


@jitable
def _is_candidate(world: World, person: Row, tile: int, new: bool) -> bool:
    return (can_explore(world, person, tile) if new else tile != origin_of(world, person)) and in_reach(
        world, person, tile, np.inf
    )


@jitable
def _scan(world: World, person: Row, blocks: int, reach: float, key: Key, new: bool) -> int:
    """Tiles race with exponential times at the rate of their pull, so few need the costly check."""
    winner, best = NONE, np.inf
    for index in range(blocks):
        node = world.nodes[world.blocks[origin_of(world, person), index].node]
        for place in range(node.first, node.stop):
            tile = world.order[place]
            km = distance_km(world.tiles, origin_of(world, person), tile)
            if km <= reach and world.tiles[tile].weight > 0:
                time = exponential(key, tile) * _power(km, world.rules[0].distance_exponent)
                time /= world.tiles[tile].weight
                if time < best and _is_candidate(world, person, tile, new):
                    winner, best = tile, time
    return winner
