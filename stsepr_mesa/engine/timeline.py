"""The map as it changes: by interventions as their hours come, and by a new relevance."""

from dataclasses import replace
from typing import Any

import numpy as np

from stsepr_mesa.core.arrays import NEVER
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.engine.setup import Mapper, Setup, map_arrays
from stsepr_mesa.interventions.base import Ban, Conditions, to_the_day
from stsepr_mesa.movement.bans import BAN
from stsepr_mesa.movement.base import World


class Timeline:
    """The map at an hour depends on nothing earlier, so a run can resume anywhere."""

    def __init__(self, setup: Setup) -> None:
        self.relevance = self._built_with = setup.relevance
        self._changes = {time for each in setup.interventions for time in (each.begins, each.ends)}
        self._pull: np.ndarray | float = 1.0  # what the sampler was built with
        self._stale = bool(setup.interventions)
        self._curfew = np.zeros(setup.clock.ticks + 1, bool)
        for each in setup.interventions:
            self._curfew[:-1] |= each.intervention.confines(each, setup.clock)

    def set_relevance(self, relevance: np.ndarray) -> None:
        """From the next tick on."""
        self.relevance, self._stale = relevance, True

    def applied(self, world: World, setup: Setup, now: int, mapper: Mapper) -> Any:
        """The world as it is at `now`."""
        if setup.whole_days:
            world.rules["curfew"] = self._curfew[now // HOUR :][:2]
        if not self._stale and now not in self._changes:
            return world
        world.stops["closes_at"], self._stale = NEVER, False
        conditions = Conditions(now, world.stops["closes_at"], np.ones(len(world.tiles)), setup.journey_limit)
        for each in setup.interventions:
            if now < each.ends:
                each.intervention.restrict(each, conditions)
        world.rules["home_limit"] = conditions.home_km
        world.rules["coming_limit"], world.rules["coming_at"] = conditions.coming_km, conditions.coming_at
        world = world._replace(**_ban_arrays(conditions.bans, setup))
        closed = (conditions.closes_at <= now).any() or (world.bans["begins"] <= now).any()
        world.rules["restricted"] = setup.restricted or closed or conditions.home_km < np.inf
        if (conditions.pull == self._pull).all() and np.array_equal(self.relevance, self._built_with):
            return world
        self._pull, self._built_with = conditions.pull, self.relevance
        return world._replace(**map_arrays(replace(setup, relevance=self.relevance), self._pull, mapper))


def _ban_arrays(bans: list[Ban], setup: Setup) -> dict[str, np.ndarray]:
    rows, tiles = np.zeros(len(bans), BAN), np.zeros((len(setup.tiles), len(bans)), bool)
    rows["to_the_day"] = to_the_day(setup.clock)
    for index, (row, ban) in enumerate(zip(rows, bans, strict=True)):
        row["begins"], row["number"], tiles[ban.own.tiles, index] = ban.own.begins, ban.own.number, True
        row["purposes"] = sum(1 << purpose for purpose in ban.purposes)
        row["share"], row["activity"] = ban.share, ban.activity
    return {"bans": rows, "banned_tiles": tiles}
