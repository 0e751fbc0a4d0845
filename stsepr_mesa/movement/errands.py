"""The outings of a whole day, in STS-EPR's phases: explore or return, alone or after a friend.

The schedule says how far an outing goes, and the phases choose among the places in that ring. So people
come to have their usual places, and yet their trips are as long in the tenth week as in the first.
A household's outing goes to one of the household's own places, which each member draws alike.
"""

import numpy as np

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import Key, branch, uniform
from stsepr_mesa.core.jit import jitable, only_with
from stsepr_mesa.data.survey import DAWN
from stsepr_mesa.movement.base import (
    FITTED,
    INDIVIDUAL_EXPLORATION,
    INDIVIDUAL_RETURN,
    SOCIAL_EXPLORATION,
    World,
    move_key,
)
from stsepr_mesa.movement.by_ring import bands, find_cover, try_cover
from stsepr_mesa.movement.destinations import KIND_OF
from stsepr_mesa.movement.reach import is_open, reach_km, within_km
from stsepr_mesa.movement.sts_epr import GAMMA, RHO, alone_or_social, select_contact
from stsepr_mesa.movement.ties import heeds
from stsepr_mesa.movement.tree import ring_between
from stsepr_mesa.movement.visits import clear_index, find_visit, index_places, slots
from stsepr_mesa.schedulers.days import AROUND_HOME, TOGETHER
from stsepr_mesa.space.rings import RINGS

_BANDS = bands(np.array([0, 1, 2, 4, 8, RINGS]))  # where a ring has no place, the search widens
_ATTEMPTS = 48  # in each
_FOR_PLACES = -7  # a child of a household's habit


@only_with(FITTED, NONE)
def select_action(world: World, person: Row) -> int:
    """Explore with the chance ρ·S^−γ. Where ρ and γ were fitted to records, other outings take the usual."""
    if world.activities[person.cursor].aim >= TOGETHER:
        is_new = select_location(world, person, INDIVIDUAL_EXPLORATION, reach_km(world, person)) != NONE
        return INDIVIDUAL_EXPLORATION if is_new else INDIVIDUAL_RETURN
    if world.rules[0].around_records:
        return alone_or_social(world, person, RHO * float(person.known) ** -GAMMA)
    return alone_or_social(world, person, person.rho * float(person.distinct) ** -world.rules[0].gamma)


@jitable
def _sought(world: World, person: Row) -> tuple[int, int, int]:
    """The kind of place, the tile around which it is sought, and the ring."""
    activity = world.activities[person.cursor]
    centre = person.home if activity.aim >= AROUND_HOME else person.tile
    return KIND_OF[activity.purpose, person.age_band], centre, activity.aim % AROUND_HOME


@jitable
def _permitted(world: World, person: Row, tile: int, reach: float) -> bool:
    return within_km(world, person, tile, min(reach, world.rules[0].journey_limit)) and is_open(
        world, person, tile
    )


@jitable
def _any_place(world: World, person: Row, reach: float, key: Key) -> int:
    """One in the ring, known or not, by its relevance for the purpose."""
    kind, centre, ring = _sought(world, person)
    weights = world.purpose_weights[kind]
    for width in range(len(_BANDS)):
        count = find_cover(world, weights, _BANDS[width, ring], centre, world.cover)
        for attempt in range(_ATTEMPTS if count else 0):
            luck = branch(key, width * _ATTEMPTS + attempt)
            tile = try_cover(world, weights, _BANDS[width, ring], centre, world.cover, count, luck)
            if tile != NONE and _permitted(world, person, tile, reach):
                return tile
    return NONE


@jitable
def _household_key(world: World, person: Row) -> Key:
    """The key of today's place. Of those for a purpose and a ring, the nth has a share of 1 / (n² + n)."""
    activity, key = world.activities[person.cursor], branch(np.uint64(person.household_habit), _FOR_PLACES)
    day = (activity.start + world.rules[0].to_the_week - DAWN) // DAY
    rank = int(1 / (1 - uniform(branch(key, -2), day)))
    return branch(branch(key, activity.purpose * RINGS + activity.aim % RINGS), rank)


@jitable
def _known_place(world: World, person: Row, guide: Row, action: int, reach: float, key: Key) -> int:
    """One of the guide's places in the ring, by their visits and by how well it suits the purpose."""
    (kind, centre, ring), own = _sought(world, person), action == INDIVIDUAL_RETURN
    chosen, total = NONE, 0.0
    for index, slot in enumerate(slots(guide, guide.known if own else guide.shown)):
        tile = world.visits[slot].tile
        if (
            ring_between(world.tiles[centre], world.tiles[tile]) != ring
            or tile == guide.work
            or tile == guide.home
        ):
            continue
        is_new = not own and find_visit(world, person, tile) == NONE
        if is_new == (action == SOCIAL_EXPLORATION) and _permitted(world, person, tile, reach):
            # A visit that left no record is not counted, and so a place may be known with none.
            visits = max(world.visits[slot].count if own else world.visits[slot].shown, 1)
            weight = visits * world.purpose_shares[kind, tile] * (not is_new or world.tiles[tile].weight > 0)
            total += weight
            chosen = tile if uniform(key, index) * total < weight else chosen
    return chosen


@only_with(FITTED, NONE)
def select_location(world: World, person: Row, action: int, reach: float) -> int:
    """The action's place, or `NONE`. A move draws one place: if it is known, going there is a return."""
    key, guide = move_key(world, person, action), person
    if action >= SOCIAL_EXPLORATION:
        person.contact = NONE
        if person.degree == 0:
            return NONE
        by_degree = action == SOCIAL_EXPLORATION and world.rules[0].by_degree
        tie = select_contact(world, person, index_places(world, person), by_degree)
        clear_index(world, person)
        person.contact, guide = tie.contact, world.people[tie.contact]
        if not heeds(world, tie, key):
            return NONE
    together = world.activities[person.cursor].aim >= TOGETHER
    if action != INDIVIDUAL_EXPLORATION and not (together and action == INDIVIDUAL_RETURN):
        tile = _known_place(world, person, guide, action, reach, key)
        if tile != NONE or action != INDIVIDUAL_RETURN:
            return tile
    drawn, luck = world.drawn_place[0], move_key(world, person, INDIVIDUAL_EXPLORATION)
    if drawn.key != luck:  # a correction would draw the same again
        key = _household_key(world, person) if together else luck
        drawn.key, drawn.tile = luck, _any_place(world, person, reach, key)
    tile = drawn.tile
    is_new = tile != NONE and find_visit(world, person, tile) == NONE
    return tile if is_new == (action == INDIVIDUAL_EXPLORATION) else NONE
