"""Choices by rank: the k-th nearest new place (TimeGeo), and the k-th most recent one (recency-EPR)."""

import numpy as np

from stsepr_mesa.core.draws import Key, search, uniform
from stsepr_mesa.core.jit import jitable, not_inlined
from stsepr_mesa.rules.limits import in_reach
from stsepr_mesa.rules.state import NONE, Row, World
from stsepr_mesa.rules.tree import SHORTEST_KM, arc_km, box_chords2, skip
from stsepr_mesa.rules.visits import can_explore, can_return, spent_within

_RECENCY, _DISTANCE = range(2)


def rank_table(tiles: int, recency_exponent: float, rank_exponent: float) -> np.ndarray:
    return np.cumsum(np.arange(1.0, tiles + 1) ** -np.array([[recency_exponent], [rank_exponent]]), axis=1)


@jitable
def _draw_rank(world: World, law: int, candidates: int, key: Key) -> int:
    cumulative = world.ranks[law]
    return 1 + search(cumulative, 0, candidates, uniform(key, 0) * cumulative[candidates - 1])


@not_inlined
def return_by_recency(world: World, person: Row, reach: float, key: Key) -> int:
    candidates = 0
    for slot in range(person.visits, person.visits + person.known):
        visit = world.visits[slot]
        candidates += can_return(world, person, visit) and in_reach(world, person, visit.tile, reach)
    if candidates == 0:
        return NONE
    before = person.cursor
    for _ in range(_draw_rank(world, _RECENCY, candidates, key)):
        latest = NONE
        for slot in range(person.visits, person.visits + person.known):
            visit = world.visits[slot]
            if latest < visit.last < before and can_return(world, person, visit):
                latest = visit.last if in_reach(world, person, visit.tile, reach) else latest
        before = latest
    return world.moves[before].tile


@not_inlined
def _new_within(world: World, person: Row, km: float) -> int:
    count, index = 0, 1
    while index:
        node = world.nodes[index]
        near, far = box_chords2(world.tiles[person.tile], node)
        if arc_km(far) <= km:
            count += node.explorable
        elif arc_km(near) <= km:
            index *= 2
            continue
        index = skip(index)
    return count - spent_within(world, person, km)


@not_inlined
def explore_by_rank(world: World, person: Row, reach: float, key: Key) -> int:
    """Narrow a ring around the person until it holds the drawn rank alone, or only tiles that tie with it."""
    inner, outer = 0.0, min(reach, arc_km(box_chords2(world.tiles[person.tile], world.nodes[1])[1]))
    inside, within = 0, _new_within(world, person, outer) if outer >= SHORTEST_KM else 0
    if within <= 0:
        return NONE
    rank = _draw_rank(world, _DISTANCE, within, key)
    while within - inside > 1 and outer - inner > 1e-9 and outer > SHORTEST_KM:
        middle = max((inner + outer) / 2, SHORTEST_KM)
        count = _new_within(world, person, middle)
        if count >= rank:
            outer, within = middle, count
        else:
            inner, inside = middle, count

    chosen, seen, index = NONE, 0, 1
    while index:
        node = world.nodes[index]
        near, far = box_chords2(world.tiles[person.tile], node)
        if arc_km(near) <= outer and arc_km(far) > inner:
            if node.stop - node.first > 1:
                index *= 2
                continue
            if can_explore(world, person, world.order[node.first]):
                seen += 1
                chosen = world.order[node.first] if uniform(key, seen) * seen < 1 else chosen
        index = skip(index)
    return chosen
