"""Choices that follow a contact. They read only what the contact has published."""

import numpy as np

from stsepr_mesa.draws import Key, uniform
from stsepr_mesa.jit import jitable, kernel
from stsepr_mesa.rules.laws import exploration_pull, return_pull, wait_class
from stsepr_mesa.rules.state import NONE, Row, World
from stsepr_mesa.rules.visits import can_explore, can_return, find_visit, in_reach


@jitable
def _similarity(world: World, person: Row, contact: Row) -> float:
    product = own = theirs = 0.0
    for slot in range(person.visits, person.visits + person.known):
        own += float(world.visits[slot].count) ** 2
    for slot in range(contact.visits, contact.visits + contact.shown):
        visit = world.visits[slot]
        theirs += float(visit.shown) ** 2
        shared = find_visit(world, person, visit.tile)
        if shared != NONE:
            product += float(visit.shown) * world.visits[shared].count
    return product / np.sqrt(own * theirs)


@kernel
def mobility_similarity(world: World, a: int, b: int) -> float:
    """The cosine of two people's location vectors."""
    return _similarity(world, world.people[a], world.people[b])


@jitable
def select_contact(world: World, person: Row, by_degree: bool, key: Key) -> int:
    """By degree, or by similarity; uniformly if nobody is similar."""
    if person.degree == 0:
        return NONE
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
    """One of the contact's places, by the contact's visits: a new one, or one that the two share."""
    contact = world.people[person.contact]
    chosen, total, candidates = NONE, 0.0, False
    wait = wait_class(world, person)
    for index in range(contact.shown):
        visit = world.visits[contact.visits + index]
        if exploring:
            allowed = can_explore(world, person, visit.tile)
        else:
            slot = find_visit(world, person, visit.tile)
            allowed = slot != NONE and can_return(world, person, world.visits[slot])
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
