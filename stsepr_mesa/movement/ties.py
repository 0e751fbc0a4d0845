"""Ties of several kinds, and ties that form and fade. `engine/friendships.py` keeps their books."""

from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field

from stsepr_mesa.core.arrays import Row
from stsepr_mesa.core.components import Hours, Settings
from stsepr_mesa.core.draws import Key, uniform
from stsepr_mesa.core.jit import jitable
from stsepr_mesa.movement.base import Rule, Run, World

TieKind = Literal["friend", "colleague", "family"]
KINDS = get_args(TieKind)
USUAL_HOURS = {"friend": (17, 24), "colleague": (9, 17), "family": (19, 9)}


class ChangingTieSettings(Settings):
    """Ties that form and fade."""

    tie_formation: float = Field(
        0, ge=0, le=1, description="The chance that someone who arrives befriends one of the people there."
    )
    tie_fade_days: int | None = Field(
        None, ge=1, le=10_000, description="A tie fades, and ends after so many days without a meeting."
    )


class ChangingTies(Rule):
    """People befriend those they meet, and heed a friend less for each day without a meeting."""

    name = "changing_ties"
    settings = ChangingTieSettings
    parameters = {"fading": "f8"}  # of a tie's strength, each idle day

    @classmethod
    def applies(cls, given: Any) -> bool:
        return bool(given.tie_formation or given.tie_fade_days)

    def values(self, run: Run) -> dict[str, Any]:
        return {"fading": 1 / (self.given.tie_fade_days or np.inf)}


class TieKindSettings(Settings):
    """Kinds of ties."""

    tie_kinds: bool = Field(False, description="Ties are friends, colleagues or family, each with its hours.")
    tie_shares: dict[TieKind, Annotated[float, Field(ge=0, le=1e9)]] = Field(
        {"friend": 1, "colleague": 1, "family": 1},
        description="Of the ties whose kind the file does not give.",
    )
    tie_hours: dict[TieKind, Hours] = Field(
        {}, description="When a kind has its full influence; else friend 17–24, colleague 9–17, family 19–9."
    )
    tie_off_hours: float = Field(0.2, ge=0, le=1, description="A kind's influence outside its hours.")


class KindsOfTies(Rule):
    """Each kind of tie has its hours, outside which it is heeded less."""

    name = "kinds_of_ties"
    needs = "tie_kinds = true"
    settings = TieKindSettings
    parameters = {"influence": f"{len(KINDS)}f8"}  # of each kind, in this tick

    @classmethod
    def applies(cls, given: Any) -> bool:
        return given.tie_kinds


@jitable
def heeds(world: World, tie: Row, key: Key) -> bool:
    """Whether the person listens to this friend now."""
    rules = world.rules[0]
    influence = rules.influence[tie.kind] if rules.kinds_of_ties else 1.0
    return uniform(key, -2) < influence * (1 - rules.fading * tie.idle)
