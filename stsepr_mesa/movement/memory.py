"""Memory-EPR (Alessandretti et al. 2018): old visits are forgotten, and a forgotten place is new again."""

from typing import Any

from pydantic import Field

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.components import Settings
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.movement.base import Rule, Run, World
from stsepr_mesa.movement.trips import arrival
from stsepr_mesa.movement.visits import find_visit
from stsepr_mesa.schedulers.base import UNSEEN


class MemorySettings(Settings):
    """Forgetting."""

    memory_days: float | None = Field(None, ge=0.01, le=36500, description="Older visits are forgotten.")


class Memory(Rule):
    """The engine keeps a person's moves at hand for as long as they are remembered."""

    name = "memory"
    settings = MemorySettings
    parameters = {"memory_seconds": "i8"}

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.memory_days is not None

    def values(self, run: Run) -> dict[str, Any]:
        return {"memory_seconds": round(self.given.memory_days * DAY)}


@jitable
def forget(world: World, person: Row, now: int) -> None:
    """Uncount the visits that are too old by `now`, but never the current one."""
    before = now - world.rules[0].memory_seconds
    for row in range(person.first + person.forgotten, person.cursor - 1):
        if world.activities[row].start >= before or (
            world.rules[0].around_records and arrival(world.activities[row]) >= person.seen_at
        ):
            break
        if world.activities[row].lead != UNSEEN:
            placement = row == person.first and world.rules[0].around_records  # it counted for the base
            visit = world.visits[
                person.visits if placement else find_visit(world, person, world.activities[row].tile)
            ]
            visit.count -= 1
            person.distinct -= visit.count == 0
        person.forgotten += 1
