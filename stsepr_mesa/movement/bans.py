"""Places that are closed for one purpose, or to some of the people."""

from stsepr_mesa.core.arrays import NEVER, Row, record
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import branch, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.movement.base import World

# It holds for a `share` of people, on all but the part `activity` of their days. `purposes` has a bit for
# each, and `to_the_day` turns a time of the run into one since some dawn.
BAN = record(begins="i4", purposes="i4", share="f8", activity="f8", number="i4", to_the_day="i4")
_FOR_SHARE, _FOR_DAYS = -2, -3  # children of a person's key that no move uses


@jitable
def banned_from(world: World, person: Row, tile: int) -> int:
    """From when the person may not arrive at the tile for their next activity."""
    activity, soonest = world.activities[person.cursor], NEVER
    for index, ban in enumerate(world.bans):
        if world.banned_tiles[tile, index] and ban.purposes >> activity.purpose & 1:
            day = branch(branch(person.key, _FOR_DAYS), (activity.start + ban.to_the_day) // DAY)
            if uniform(person.key, _FOR_SHARE) < ban.share and uniform(day, ban.number) >= ban.activity:
                soonest = min(soonest, ban.begins)
    return soonest
