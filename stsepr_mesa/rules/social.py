"""Choices that follow a contact. They read only what the contact has published.

For the length of one choice, the person's own places are indexed by tile in `world.slot_of`.
"""

import numpy as np

from stsepr_mesa.core.draws import Key, uniform
from stsepr_mesa.core.jit import jitable, kernel, prefetch
from stsepr_mesa.rules.laws import exploration_pull, return_pull, wait_class
from stsepr_mesa.rules.limits import in_reach
from stsepr_mesa.rules.state import FOR_CONTACT, NONE, Row, World, move_key
from stsepr_mesa.rules.visits import attracts, can_return, prefetch_places, slots


@jitable
def _index_places(world: World, person: Row) -> int:
    """Returns the squared length of the person's location vector."""
    squares = 0
    for slot in slots(person, person.known):
        visit = world.visits[slot]
        world.slot_of[np.uint32(visit.tile)] = slot
        squares += visit.count * visit.count
    return squares


@jitable
def _clear_index(world: World, person: Row) -> None:
    for slot in slots(person, person.known):
        world.slot_of[np.uint32(world.visits[slot].tile)] = NONE


@jitable
def _similarity(world: World, person: Row, squares: int, contact: Row) -> float:
    product = theirs = 0
    for slot in slots(contact, contact.shown):
        visit = world.visits[slot]
        own = world.slot_of[np.uint32(visit.tile)]
        theirs += visit.shown * visit.shown
        product += visit.shown * world.visits[np.uint32(max(own, person.visits))].count * (own != NONE)
    return product / np.sqrt(float(squares) * theirs)


@kernel
def mobility_similarity(world: World, a: int, b: int) -> float:
    """The cosine of two people's location vectors."""
    person = world.people[a]
    similarity = _similarity(world, person, _index_places(world, person), world.people[b])
    _clear_index(world, person)
    return similarity


@jitable
def _select_tie(world: World, person: Row, squares: int, by_degree: bool) -> int:
    """By degree, or by similarity; uniformly if nobody is similar."""
    if person.degree == 1:
        return person.ties
    now, key = world.moves[person.cursor].time, move_key(world, person, FOR_CONTACT)
    chosen, total = person.ties + int(uniform(key, 0) * person.degree), 0.0
    for index in range(person.degree):
        tie = world.ties[person.ties + index]
        if index + 1 < person.degree:
            prefetch_places(world, world.people[world.ties[person.ties + index + 1].contact])
        if by_degree:
            weight = float(world.people[tie.contact].degree)
        else:
            if tie.expiry <= now:
                tie.similarity = _similarity(world, person, squares, world.people[tie.contact])
                tie.expiry = now + world.rules[0].lifetime
            weight = float(tie.similarity)
        total += weight
        chosen = person.ties + index if uniform(key, 1 + index) * total < weight else chosen
    return chosen


@jitable
def follow_contact(world: World, person: Row, exploring: bool, reach: float, key: Key) -> int:
    """One of a contact's places, by the contact's visits: a new one, or one that the two share."""
    person.contact = NONE
    if person.degree == 0:
        return NONE
    for index in range(person.ties, person.ties + person.degree):
        prefetch(world.people, world.ties[index].contact, 64)
    rules, squares = world.rules[0], _index_places(world, person)
    tie = world.ties[_select_tie(world, person, squares, exploring and rules.by_degree)]
    person.contact = tie.contact
    # A tie that has faded, or is outside its hours, is often not heeded.
    heeded = uniform(key, -2) < rules.influence[tie.kind] * (1 - rules.fading * tie.idle)
    contact, wait = world.people[person.contact], wait_class(world, person)
    chosen, total, candidates = NONE, 0.0, False
    for index, slot in enumerate(slots(contact, contact.shown * heeded)):
        visit = world.visits[slot]
        own = world.slot_of[np.uint32(visit.tile)]
        if exploring:
            allowed = (own == NONE or world.visits[own].count == 0) and attracts(world, person, visit.tile)
        else:
            allowed = own != NONE and can_return(world, person, world.visits[own])
        if allowed and visit.shown > 0:
            candidates = True
            if in_reach(world, person, visit.tile, reach):
                if exploring and rules.distance_in_returns:
                    pull = visit.shown * exploration_pull(world, person, wait, visit.tile)
                else:
                    pull = visit.shown * return_pull(world, person, wait, visit.tile)
                total += pull
                chosen = visit.tile if uniform(key, index) * total < pull else chosen
    _clear_index(world, person)
    person.out_of_reach = exploring and candidates and chosen == NONE and (reach < np.inf or rules.on_roads)
    return chosen
