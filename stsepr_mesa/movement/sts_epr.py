"""STS-EPR: Cornacchia, Rossetti & Pappalardo (2020), Modeling Human Mobility considering Spatial, Temporal
and Social Dimensions. The functions follow the paper's order: initialization, action selection, location
selection and action correction. GeoSim, EPR, d-EPR and DITRAS are the same rules under other settings.

A person's location vector `lv` is their rows of `world.visits`. Deciding writes only the person's own
state, and reads only what others have published, so people may decide in any order.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.draws import Key, uniform
from stsepr_mesa.core.jit import either, jitable, prefetch
from stsepr_mesa.movement.base import (
    FOR_ACTION,
    FOR_CONTACT,
    HOME,
    HOP,
    INDIVIDUAL_EXPLORATION,
    INDIVIDUAL_RETURN,
    SOCIAL_EXPLORATION,
    SOCIAL_RETURN,
    STAY,
    WORK,
    Action,
    Rule,
    Run,
    World,
    base_of,
    move_key,
)
from stsepr_mesa.movement.gravity import draw_by_gravity
from stsepr_mesa.movement.reach import in_reach
from stsepr_mesa.movement.visits import (
    attracts,
    can_return,
    clear_index,
    index_places,
    prefetch_places,
    slots,
)

RHO, GAMMA, ALPHA = 0.6, 0.21, 0.2  # the paper's; the first two are Song et al.'s
_QUICK_TRIES = 3


class EprSettings(Settings):
    """Exploration and preferential return, alone or after a friend. A value of None is fitted."""

    rho: float | None = Field(
        RHO, ge=0, le=3, description="The chance to explore is rho·S^−gamma, with S places known."
    )
    gamma: float | None = Field(GAMMA, ge=0, le=10, description="How fast the urge to explore fades.")
    alpha: float | None = Field(ALPHA, ge=0, le=1, description="The chance that a friend guides a move.")
    similarity_lifetime: float = Field(
        168, ge=0, le=100_000, description="Hours before the similarity to a friend is worked out again."
    )
    social_fallback: Literal["same_kind", "return"] = Field(
        "same_kind", description="What replaces a social action with no candidate."
    )
    by_degree: bool = Field(False, description="In social exploration, choose the friend by degree.")


class StsEpr(Rule):
    """People explore or return, alone or after a friend."""

    name = "epr"
    settings = EprSettings
    choices = {"destination": ("epr",)}
    parameters = {"gamma": "f8", "alpha": "f8", "lifetime": "i8", "by_degree": "?"}
    traits = {"rho": "f8"}

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        return {"rho": run.parameters.rho}

    def values(self, run: Run) -> dict[str, Any]:
        return {"lifetime": round(self.given.similarity_lifetime * HOUR)}


# Section 3.1, initialization phase. The mobility diary (eq. 1) is `schedulers/diary.py`.


@jitable
def weigh_ties(world: World, person: Row) -> None:
    """Each tie starts with the mobility similarity of its ends: 1 if they share a home, and otherwise 0."""
    for index in range(person.ties, person.ties + person.degree):
        tie = world.ties[index]
        tie.similarity = base_of(world, world.people[tie.contact]) == base_of(world, person)
        tie.expiry = world.activities[person.first].start + world.rules[0].lifetime


# Section 3.1, action selection phase


@jitable
def select_action(world: World, person: Row) -> int:
    """Explore with the chance ρ·S^−γ, where S is the number of places known, and otherwise return."""
    return alone_or_social(world, person, person.rho * float(person.distinct) ** -world.rules[0].gamma)


@jitable
def alone_or_social(world: World, person: Row, p_explore: float) -> int:
    """Independently of that choice, a friend guides the move with the chance α."""
    key = move_key(world, person, FOR_ACTION)
    exploring = uniform(key, 0) < p_explore
    if uniform(key, 1) < world.rules[0].alpha:
        return SOCIAL_EXPLORATION if exploring else SOCIAL_RETURN
    return INDIVIDUAL_EXPLORATION if exploring else INDIVIDUAL_RETURN


# Section 3.1, location selection phase


@jitable
def individual_exploration(world: World, person: Row, reach: float, key: Key) -> int:
    """A place that is not yet visited (eq. 2), with probability ∝ relevance / distance²."""
    return draw_by_gravity(world, person, reach, key, True)


@jitable
def mobility_similarity(world: World, person: Row, squares: int, contact: Row) -> float:
    """The cosine of two location vectors (eq. 11). `squares` is what `index_places` gave for the person."""
    product = theirs = 0
    for slot in slots(contact, contact.shown):
        visit = world.visits[slot]
        own = world.slot_of[np.uint32(visit.tile)]
        theirs += visit.shown * visit.shown
        product += visit.shown * world.visits[np.uint32(max(own, person.visits))].count * (own != NONE)
    return product / np.sqrt(float(squares) * theirs)


@jitable
def select_contact(world: World, person: Row, squares: int, by_degree: bool) -> Row:
    """The tie to a friend, with probability ∝ mobility similarity, or uniformly if nobody is similar.

    A similarity is kept for its lifetime. `by_degree` is the choice by popularity (section 3.2, eq. 5).
    """
    if person.degree == 1:
        return world.ties[person.ties]
    now, key = world.activities[person.cursor].start, move_key(world, person, FOR_CONTACT)
    chosen, total = person.ties + int(uniform(key, 0) * person.degree), 0.0
    for index in range(person.degree):
        tie = world.ties[person.ties + index]
        if index + 1 < person.degree:
            prefetch_places(world, world.people[world.ties[person.ties + index + 1].contact])
        if by_degree:
            weight = float(world.people[tie.contact].degree)
        else:
            if tie.expiry <= now:
                tie.similarity = mobility_similarity(world, person, squares, world.people[tie.contact])
                tie.expiry = now + world.rules[0].lifetime
            weight = float(tie.similarity)
        total += weight
        chosen = either(uniform(key, 1 + index) * total < weight, person.ties + index, chosen)
    return world.ties[chosen]


@jitable
def social_choice(
    world: World, person: Row, exploring: bool, reach: float, key: Key, heeds: Any, pull: Any
) -> int:
    """Social exploration and social return: a friend's place, ∝ the friend's visits.

    Exploring, it is one that the person has not visited; returning, one that they have. In the paper a
    person always `heeds` the friend, and no place has any further `pull`; variants supply the two.
    """
    person.contact = NONE
    if person.degree == 0:
        return NONE
    for index in range(person.ties, person.ties + person.degree):
        prefetch(world.people, world.ties[index].contact, 64)
        prefetch(world.people, world.ties[index].contact, 88)  # a row may begin anywhere in a cache line
    squares = index_places(world, person)
    tie = select_contact(world, person, squares, exploring and world.rules[0].by_degree)
    person.contact, contact = tie.contact, world.people[tie.contact]
    chosen, total, candidates = NONE, 0.0, False
    for index, slot in enumerate(slots(contact, contact.shown * heeds(world, tie, key))):
        visit = world.visits[slot]
        own = world.slot_of[np.uint32(visit.tile)]
        if exploring:
            allowed = (own == NONE or world.visits[own].count == 0) and attracts(world, person, visit.tile)
        else:
            allowed = own != NONE and can_return(world, person, world.visits[own])
        if allowed and visit.shown > 0:
            candidates = True
            if in_reach(world, person, visit.tile, reach):
                weight = visit.shown * pull(world, person, exploring, visit.tile)
                total += weight
                chosen = either(uniform(key, index) * total < weight, visit.tile, chosen)
    clear_index(world, person)
    person.out_of_reach = exploring and candidates and chosen == NONE
    return chosen


@jitable
def individual_return(world: World, person: Row, reach: float, key: Key) -> int:
    """A visited place (eq. 3), with probability ∝ the visits to it."""
    # The counts add up to at most the remembered moves, so a place can be drawn first and checked afterwards.
    first = world.visits[person.visits]
    at_home = first.count * (world.rules[0].exclude_home and first.tile == base_of(world, person))
    visits = person.cursor - person.first - person.forgotten - at_home
    for attempt in range(_QUICK_TRIES if visits > 0 else 0):
        left = at_home + int(uniform(key, -3 - attempt) * visits)
        for slot in slots(person, person.known):
            visit = world.visits[slot]
            left -= visit.count
            if left < 0:
                if can_return(world, person, visit) and in_reach(world, person, visit.tile, reach):
                    return visit.tile
                break

    chosen, total = NONE, 0.0
    for index, slot in enumerate(slots(person, person.known)):
        visit = world.visits[slot]
        if can_return(world, person, visit) and in_reach(world, person, visit.tile, reach):
            total += visit.count
            chosen = visit.tile if uniform(key, index) * total < visit.count else chosen
    return chosen


# Section 3.2, action-correction phase (figures 2 and 4). Waiting for a place to come into reach, as in
# figure 3, is in `reach.py`.


def correction_table(social_fallback: str, last_resort: Action) -> np.ndarray:
    """For each action that found no place, the actions to try in turn. Only going home never fails."""
    explore_first = [INDIVIDUAL_EXPLORATION, INDIVIDUAL_RETURN]
    table = np.full((len(Action), 4), last_resort, np.int64)
    table[HOP] = STAY
    table[:, -1] = table[WORK] = HOME
    table[INDIVIDUAL_EXPLORATION, 0] = INDIVIDUAL_RETURN
    table[INDIVIDUAL_RETURN, 0] = INDIVIDUAL_EXPLORATION
    table[SOCIAL_RETURN, :2] = explore_first[::-1]
    table[SOCIAL_EXPLORATION, :2] = explore_first if social_fallback == "same_kind" else explore_first[::-1]
    return table
