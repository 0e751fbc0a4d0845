"""Each person's location vector, kept sparse, and which places a move may not go to."""

import numpy as np

from stsepr_mesa.core.jit import jitable, not_inlined, prefetch
from stsepr_mesa.rules.limits import within_km
from stsepr_mesa.rules.state import NONE, Row, World


@jitable
def _filter_bit(tile: int) -> tuple[np.uint64, np.uint64]:
    spread = np.uint64(tile) * np.uint64(0x9E3779B97F4A7C15)
    return spread >> np.uint64(62), np.uint64(1) << (spread >> np.uint64(56) & np.uint64(63))


@jitable
def mark_known(person: Row, tile: int) -> None:
    word, bit = _filter_bit(tile)
    person.filter[word] |= bit


@jitable
def slots(person: Row, count: int) -> range:
    """The first of a person's rows of `visits`. Unsigned, which spares numba a check for negative indices."""
    return range(np.uint64(person.visits), np.uint64(person.visits + count))


@jitable
def prefetch_places(world: World, person: Row) -> None:
    for line in range(8):
        prefetch(world.visits, person.visits, 64 * line)


@jitable
def find_visit(world: World, person: Row, tile: int) -> int:
    word, bit = _filter_bit(tile)
    if person.filter[word] & bit:
        for slot in slots(person, person.known):
            if world.visits[slot].tile == tile:
                return np.intp(slot).item()
    return NONE


@jitable
def count_visit(world: World, person: Row, tile: int) -> None:
    """Count the move at the person's cursor."""
    slot = find_visit(world, person, tile)
    if slot == NONE:
        slot = person.visits + person.known
        world.visits[slot].tile = tile
        person.known += 1
        mark_known(person, tile)
    visit = world.visits[slot]
    person.distinct += visit.count == 0
    visit.count += 1
    visit.last, person.slot = person.cursor, slot


@not_inlined
def forget(world: World, person: Row, before: int) -> None:
    """Uncount old visits, but never the current one."""
    while person.remembered < person.cursor - 1 and world.moves[person.remembered].time < before:
        visit = world.visits[find_visit(world, person, world.moves[person.remembered].tile)]
        visit.count -= 1
        person.distinct -= visit.count == 0
        person.remembered += 1


@jitable
def is_anchor(world: World, person: Row, tile: int) -> bool:
    """Whether only the diary may send the person there."""
    return world.rules[0].exclude_home and (tile == person.home or tile == person.work)


@jitable
def can_return(world: World, person: Row, visit: Row) -> bool:
    rules = world.rules[0]
    return not (
        visit.count == 0
        or (rules.exclude_current and visit.tile == person.tile)
        or (rules.exclude_run and visit.last > person.run_start)
        or is_anchor(world, person, visit.tile)
    )


@jitable
def attracts(world: World, person: Row, tile: int) -> bool:
    """Whether the person could explore the tile, were it new to them."""
    return world.tiles[tile].weight > 0 and not is_anchor(world, person, tile)


@jitable
def can_explore(world: World, person: Row, tile: int) -> bool:
    if not attracts(world, person, tile):
        return False
    slot = find_visit(world, person, tile)
    return slot == NONE or world.visits[slot].count == 0


@not_inlined
def spent_within(world: World, person: Row, reach: float) -> int:
    """How many tiles within a distance attract explorers, but are not new to this person."""
    spent = 0
    for slot in range(person.visits, person.visits + person.known):
        visit = world.visits[slot]
        if visit.count > 0 or is_anchor(world, person, visit.tile):
            spent += world.tiles[visit.tile].weight > 0 and within_km(world, person, visit.tile, reach)
    work = person.work
    if work != NONE and is_anchor(world, person, work) and find_visit(world, person, work) == NONE:
        spent += world.tiles[work].weight > 0 and within_km(world, person, work, reach)
    return spent
