"""Models that only choose the next location: random way-point, Lévy walk, WHERE, universal and BuScope."""

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.draws import Key, search, uniform
from stsepr_mesa.core.jit import jitable, kernel, not_inlined
from stsepr_mesa.rules.gravity import draw_by_gravity
from stsepr_mesa.rules.state import BUSCOPE, NONE, UNIVERSAL, WHERE, Row, World
from stsepr_mesa.rules.tree import distance_km


@not_inlined
def hop(world: World, who: int, reach: float, key: Key) -> int:
    person, family = world.people[who], world.rules[0].destination
    if family == WHERE:
        return _where(world, person, key)
    if family == UNIVERSAL:
        return _universal(world, person, key)
    if family == BUSCOPE:
        return _buscope(world, who, key)
    return draw_by_gravity(world, person, reach, key, False)


@jitable
def _any_other(world: World, person: Row, key: Key) -> int:
    if len(world.tiles) == 1:
        return NONE
    tile = int(uniform(key, 0) * (len(world.tiles) - 1))
    return tile + (tile >= person.tile)


@jitable
def _where(world: World, person: Row, key: Key) -> int:
    """One of the person's places, by how busy each is at this hour."""
    rules = world.rules[0]
    hourly = world.hops.pulls[world.hops.hours[world.moves[person.cursor].time // HOUR]]
    chosen, total, any_place, places = NONE, 0.0, NONE, 0
    for tile in (person.home, person.work, person.third):
        if tile != NONE and not (rules.exclude_current and tile == person.tile):
            places += 1
            total += hourly[tile]
            any_place = tile if uniform(key, 2 * places) * places < 1 else any_place
            chosen = tile if uniform(key, 2 * places + 1) * total < hourly[tile] else chosen
    return any_place if chosen == NONE else chosen


@jitable
def nearest_place(world: World, person: Row, tile: int) -> int:
    nearest = person.home
    for place in (person.work, person.third):
        if place != NONE and distance_km(world.tiles, tile, place) < distance_km(world.tiles, tile, nearest):
            nearest = place
    return nearest


@jitable
def _universal(world: World, person: Row, key: Key) -> int:
    """P ∝ B·(1 + λ/rank), drawn as a mixture of B over all tiles and B·λ/rank over the known ones."""
    cumulative = world.hops.pulls[person.tile]
    chosen, total = NONE, float(cumulative[-1])
    if total == 0:
        return _any_other(world, person, key)
    for index in range(person.known):  # a person's places lie in order of rank
        tile = world.visits[person.visits + index].tile
        pull = float(cumulative[tile]) - (float(cumulative[tile - 1]) if tile else 0.0)
        bonus = pull * world.rules[0].memory_strength / (index + 1)
        total += bonus
        chosen = tile if uniform(key, 1 + index) * total < bonus else chosen
    if chosen != NONE:
        return chosen
    return search(cumulative, 0, len(cumulative), uniform(key, 0) * float(cumulative[-1]))


@jitable
def _buscope(world: World, who: int, key: Key) -> int:
    """The person's habit from here; else the population's flow from here; else its arrivals anywhere."""
    person, hops = world.people[who], world.hops
    for index in range(hops.habit_first[who], hops.habit_first[who + 1]):
        if hops.habits[index, 0] == person.tile:
            return hops.habits[index, 1]
    first, stop = hops.flow_first[person.tile], hops.flow_first[person.tile + 1]
    if first < stop:
        below = hops.flow_cumulative[first]
        target = below + uniform(key, 0) * (hops.flow_cumulative[stop] - below)
        return hops.flow_to[search(hops.flow_cumulative, first + 1, stop + 1, target) - 1]
    arrivals, chosen, total = hops.pulls[0], NONE, 0.0
    for tile in range(len(arrivals)):
        if tile != person.tile:
            total += arrivals[tile]
            chosen = tile if uniform(key, 1 + tile) * total < arrivals[tile] else chosen
    return _any_other(world, person, key) if chosen == NONE else chosen


@kernel
def draw_on_rings(
    tiles: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    half_width: float,
    keys: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """For each person, a candidate on the rings around all their centres, by weight; else the best fit."""
    for person in range(len(keys)):
        best, total = np.inf, 0.0
        chosen[person] = NONE
        for index in range(len(candidates)):
            misfit = 0.0
            for ring in range(centres.shape[1]):
                centre = centres[person, ring]
                if centre == candidates[index]:
                    misfit = np.inf
                elif centre != NONE:
                    km = distance_km(tiles, centre, candidates[index])
                    misfit = max(misfit, abs(km - radii[person, ring]))
            if misfit <= half_width:
                total += weights[index]
                if uniform(keys[person], index) * total < weights[index]:
                    chosen[person] = candidates[index]
            elif total == 0 and misfit < best:
                chosen[person], best = candidates[index], misfit
