"""Preferential return: a known place, with probability proportional to its visits."""

from stsepr_mesa.core.draws import Key, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.rules.laws import return_pull, wait_class
from stsepr_mesa.rules.limits import in_reach
from stsepr_mesa.rules.state import NONE, Row, World
from stsepr_mesa.rules.visits import can_return, slots

_QUICK_TRIES = 3


@jitable
def return_by_frequency(world: World, person: Row, reach: float, key: Key) -> int:
    rules = world.rules[0]
    if rules.loyalty == 1 and not rules.distance_in_returns:
        # The counts add up to the remembered moves, so a place can be drawn first and checked afterwards.
        at_home = world.visits[person.visits].count * rules.exclude_home  # home is the first place
        visits = person.cursor - person.remembered - at_home
        for attempt in range(_QUICK_TRIES if visits > 0 else 0):
            left = at_home + int(uniform(key, -3 - attempt) * visits)
            for slot in slots(person, person.known):
                visit = world.visits[slot]
                left -= visit.count
                if left < 0:
                    if can_return(world, person, visit) and in_reach(world, person, visit.tile, reach):
                        return visit.tile
                    break
    chosen, total, wait = NONE, 0.0, wait_class(world, person)
    for index, slot in enumerate(slots(person, person.known)):
        visit = world.visits[slot]
        if can_return(world, person, visit) and in_reach(world, person, visit.tile, reach):
            count = visit.count
            pull = world.powers[0, count] if count < world.powers.shape[1] else count**rules.loyalty
            pull *= return_pull(world, person, wait, visit.tile)
            total += pull
            chosen = visit.tile if uniform(key, index) * total < pull else chosen
    return chosen
