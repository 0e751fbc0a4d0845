"""Each person's location vector, kept sparse, and which places a move may not go to.

A person's moves are numbered from 0, the placement. Move n is row `person.first + n` of `world.activities`,
if it is recent enough to be there.
"""

import numpy as np

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.jit import jitable, prefetch
from stsepr_mesa.movement.base import World, base_of, origin_of
from stsepr_mesa.movement.reach import within_km


@jitable
def _filter_bit(tile: int) -> tuple[np.uint64, np.uint64]:
    spread = np.uint64(tile) * np.uint64(0x9E3779B97F4A7C15)
    return spread >> np.uint64(62), np.uint64(1) << (spread >> np.uint64(56) & np.uint64(63))


@jitable
def mark_known(person: Row, tile: int) -> None:
    """Set the tile's bit in the person's filter, which spares a search for most unknown tiles."""
    word, bit = _filter_bit(tile)
    person.filter[word] |= bit


@jitable
def slots(person: Row, count: int) -> range:
    """The first of a person's rows of `visits`. Unsigned, which spares numba a check for negative indices."""
    return range(np.uint64(person.visits), np.uint64(person.visits + count))


@jitable
def prefetch_places(world: World, person: Row) -> None:
    """Start loading the person's location vector."""
    for line in range(8):
        prefetch(world.visits, person.visits, 64 * line)


@jitable
def find_visit(world: World, person: Row, tile: int) -> int:
    """The row of `visits` that holds the tile for this person, or `NONE`."""
    word, bit = _filter_bit(tile)
    if person.filter[word] & bit:
        for slot in slots(person, person.known):
            if world.visits[slot].tile == tile:
                return np.intp(slot).item()
    return NONE


@jitable
def note_place(world: World, person: Row, tile: int) -> int:
    """The tile's row of `visits`, which is added with no count if the person has none."""
    slot = find_visit(world, person, tile)
    if slot == NONE:
        slot = person.visits + person.known
        world.visits[slot].tile = tile
        person.known += 1
        mark_known(person, tile)
    person.slot = slot
    return slot


@jitable
def count_visit(world: World, person: Row, tile: int) -> None:
    """Count the move at the person's cursor."""
    visit = world.visits[note_place(world, person, tile)]
    person.distinct += visit.count == 0
    visit.count += 1
    visit.last = person.cursor - person.first


@jitable
def index_places(world: World, person: Row) -> int:
    """Note the person's rows by tile in `world.slot_of`, and return the sum of their squared counts."""
    squares = 0
    for slot in slots(person, person.known):
        visit = world.visits[slot]
        world.slot_of[np.uint32(visit.tile)] = slot
        squares += visit.count * visit.count
    return squares


@jitable
def clear_index(world: World, person: Row) -> None:
    """Undo `index_places`."""
    for slot in slots(person, person.known):
        world.slot_of[np.uint32(world.visits[slot].tile)] = NONE


@jitable
def is_anchor(world: World, person: Row, tile: int) -> bool:
    """Whether only the schedule may send the person there."""
    return world.rules[0].exclude_home and (tile == base_of(world, person) or tile == person.work)


@jitable
def can_return(world: World, person: Row, visit: Row) -> bool:
    """Whether a known place is remembered, and not excluded by the setting `exclude`."""
    rules = world.rules[0]
    return not (
        visit.count == 0
        or (rules.exclude_current and visit.tile == origin_of(world, person))
        or (rules.exclude_run and visit.last > person.run_start)
        or is_anchor(world, person, visit.tile)
    )


@jitable
def attracts(world: World, person: Row, tile: int) -> bool:
    """Whether the person could explore the tile, were it new to them."""
    return world.tiles[tile].weight > 0 and not is_anchor(world, person, tile)


@jitable
def can_explore(world: World, person: Row, tile: int) -> bool:
    """Whether the tile attracts the person and is new to them, or forgotten."""
    if not attracts(world, person, tile):
        return False
    slot = find_visit(world, person, tile)
    return slot == NONE or world.visits[slot].count == 0


@jitable
def spent_within(world: World, person: Row, reach: float) -> int:
    """How many tiles within a distance attract explorers, but are not new to this person."""
    spent = 0
    for slot in range(person.visits, person.visits + person.known):
        visit = world.visits[slot]
        if visit.count > 0 or is_anchor(world, person, visit.tile):
            spent += world.tiles[visit.tile].weight > 0 and within_km(world, person, visit.tile, reach)
    home = base_of(world, person)
    for anchor in (person.work + 0, NONE if home == person.work else home):
        if anchor != NONE and is_anchor(world, person, anchor) and find_visit(world, person, anchor) == NONE:
            spent += world.tiles[anchor].weight > 0 and within_km(world, person, anchor, reach)
    return spent
