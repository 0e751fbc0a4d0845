"""Choices that follow a contact. They read only what the contact has published."""

import numpy as np

from stsepr_mesa.draws import Key, uniform
from stsepr_mesa.jit import jitable, kernel, prefetch
from stsepr_mesa.rules.laws import exploration_pull, return_pull, wait_class
from stsepr_mesa.rules.state import NONE, Row, World
from stsepr_mesa.rules.visits import can_explore, can_return, find_visit, in_reach, prefetch_places, slots


@jitable
def _similarity(world: World, person: Row, contact: Row) -> float:
    product = own = theirs = 0
    for slot in slots(person, person.known):
        visit = world.visits[slot]
        own += visit.count * visit.count
    for slot in slots(contact, contact.shown):
        visit = world.visits[slot]
        theirs += visit.shown * visit.shown
        shared = find_visit(world, person, visit.tile)
        if shared != NONE:
            product += visit.shown * world.visits[shared].count
    return product / np.sqrt(float(own) * theirs)


@kernel
def mobility_similarity(world: World, a: int, b: int) -> float:
    """The cosine of two people's location vectors."""
    return _similarity(world, world.people[a], world.people[b])


@jitable
def select_contact(world: World, person: Row, by_degree: bool, key: Key) -> int:
    """By degree, or by similarity; uniformly if nobody is similar."""
    if person.degree == 0:
        return NONE
    if person.degree == 1:
        return world.ties[person.ties].contact
    for index in range(person.ties, person.ties + person.degree):
        prefetch(world.people, world.ties[index].contact, 64)
    for index in range(person.ties, person.ties + person.degree):
        prefetch_places(world, world.people[world.ties[index].contact])
    now = world.moves[person.cursor].time
    chosen, total = person.ties + int(uniform(key, 0) * person.degree), 0.0
    for index in range(person.degree):
        tie = world.ties[person.ties + index]
        if by_degree:
            weight = float(world.people[tie.contact].degree)
        else:
            if tie.expiry <= now:
                tie.similarity = _similarity(world, person, world.people[tie.contact])
                tie.expiry = now + world.rules[0].lifetime
            weight = tie.similarity
        total += weight
        if uniform(key, 1 + index) * total < weight:
            chosen = person.ties + index
    return world.ties[chosen].contact


@jitable
def follow_contact(world: World, person: Row, exploring: bool, reach: float, key: Key) -> int:
    """One of the contact's slots, by the contact's visits: a new one, or one that the two share."""
    contact = world.people[person.contact]
    chosen, total, candidates = NONE, 0.0, False
    wait = wait_class(world, person)
    for index, slot in enumerate(slots(contact, contact.shown)):
        visit = world.visits[slot]
        if exploring:
            allowed = can_explore(world, person, visit.tile)
        else:
            own = find_visit(world, person, visit.tile)
            allowed = own != NONE and can_return(world, person, world.visits[own])
        if allowed and visit.shown > 0:
            candidates = True
            if in_reach(world, person, visit.tile, reach):
                if exploring and world.rules[0].distance_in_returns:
                    pull = visit.shown * exploration_pull(world, person, wait, visit.tile)
                else:
                    pull = visit.shown * return_pull(world, person, wait, visit.tile)
                total += pull
                if uniform(key, index) * total < pull:
                    chosen = visit.tile
    person.out_of_reach = exploring and candidates and chosen == NONE
    return chosen
