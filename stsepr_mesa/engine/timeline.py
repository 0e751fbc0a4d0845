"""Closures, changes of relevance and distance limits, applied to the world as their hours come."""

import numpy as np

from stsepr_mesa.engine.sampler import Mapper, build_sampler
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.rules.limits import NEVER
from stsepr_mesa.rules.state import World


class Timeline:
    def __init__(self, setup: Setup, mapper: Mapper) -> None:
        self.setup, self.mapper = setup, mapper
        self.changes = {time for spell in setup.spells for time in (spell.begins, spell.ends)}
        self._scaled: list[int] | None = None  # the spells that the sampler was built with

    def apply(self, world: World, now: int) -> None:
        """Make the world as it is at `now`. It depends on nothing earlier, so a run can resume anywhere."""
        if self._scaled is not None and now not in self.changes:
            return
        spells, rules = self.setup.spells, world.rules
        world.stops["closes_at"] = NEVER
        # A closure ahead counts too, since a trip on the roads may arrive after it begins.
        closures = [spell for spell in spells if spell.kind == "closure" and now < spell.ends]
        for spell in sorted(closures, key=lambda spell: -spell.begins):
            world.stops["closes_at"][spell.tiles] = spell.begins
        active = {number: spell for number, spell in enumerate(spells) if spell.begins <= now < spell.ends}
        rules["home_limit"] = min(
            [self.setup.journey_limit, *(s.value for s in active.values() if s.kind == "limit")]
        )
        rules["restricted"] = self.setup.restricted or any(spell.kind != "scale" for spell in active.values())

        scaled = [number for number, spell in active.items() if spell.kind == "scale"]
        if scaled != (self._scaled or []):
            factor = np.ones(len(world.tiles))
            for number in scaled:
                factor[spells[number].tiles] *= spells[number].value
            for name, array in build_sampler(
                self.setup.parameters, self.setup.tiles, self.setup.relevance, factor, self.mapper
            ).items():
                getattr(world, name)[...] = array
        self._scaled = scaled
