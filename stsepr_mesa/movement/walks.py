"""Walks with no memory: random way-point and the Lévy walk."""

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.components import NamedModel
from stsepr_mesa.core.draws import Key, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.movement.base import Rule, World
from stsepr_mesa.movement.gravity import draw_by_gravity

# What the models that only choose the next location share.
HOPPING = {"scheduler": "waiting-time", "exclude": "current", "alpha": 0.0}
WAITING = ("beta", "tau", "min_wait")
_WALK = {**HOPPING, "destination": "distance", "exploration": "distance", "rsl": False}


class Walk(Rule):
    """Any other tile, with probability ∝ distance^−`distance_exponent`."""

    name = "walk"
    choices = {"destination": ("distance",)}
    models = {
        "rwp": NamedModel(
            "Random way-point: any other place, with equal chance.",
            "Le Boudec & Vojnović (2006), IEEE/ACM Transactions on Networking 14(6)",
            {**_WALK, "distance_exponent": 0.0},
            WAITING,
        ),
        "levy": NamedModel(
            "Lévy walk: another place by distance^−α, with no memory; α is distance_exponent.",
            "Shlesinger, Klafter & Zumofen (1999), American Journal of Physics 67(12)",
            {**_WALK, "distance_exponent": 3.0},
            ("distance_exponent", *WAITING),
        ),
    }


@jitable
def hop(world: World, person: Row, reach: float, key: Key) -> int:
    """The next tile of a walk."""
    return draw_by_gravity(world, person, reach, key, False)


@jitable
def any_other(world: World, person: Row, key: Key) -> int:
    """Any other tile with equal chance, whatever its relevance: the last resort of an empty table."""
    if len(world.tiles) == 1:
        return NONE
    tile = int(uniform(key, 0) * (len(world.tiles) - 1))
    return tile + (tile >= person.tile)
