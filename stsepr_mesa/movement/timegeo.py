"""TimeGeo's r-EPR (Jiang et al. 2016): a new place is drawn by its rank in distance."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.components import NamedModel, Settings
from stsepr_mesa.core.draws import Key, draw_rank, rank_table, uniform
from stsepr_mesa.core.jit import jitable, only_with
from stsepr_mesa.movement.base import OTHERS, Rule, Run, World
from stsepr_mesa.movement.sts_epr import alone_or_social
from stsepr_mesa.movement.tree import SHORTEST_KM, arc_km, box_chords2, skip
from stsepr_mesa.movement.visits import can_explore, find_visit, spent_within

_FIRST_EXPLORATIONS = 2  # the first places other than home and work are always new


class RankSettings(Settings):
    """Exploration by rank, as in TimeGeo."""

    rank_exponent: float = Field(
        0.86, ge=0, le=10, description="The k-th nearest new place has pull k^−this."
    )


class ByRank(Rule):
    """Returns and social choices are those of STS-EPR."""

    name = "by_rank"
    settings = RankSettings
    choices = {"exploration": ("rank",)}
    tables = {"distance_ranks": np.zeros(0)}
    weighs_tiles = False
    models = {
        "timegeo": NamedModel(
            "Commuters and others on a weekly rhythm, with new places drawn by their rank in distance.",
            "Jiang, Yang, Gupta, Veneziano, Athavale & González (2016), PNAS 113",
            {"scheduler": "timegeo", "exploration": "rank", "exclude": "home", "alpha": 0.0},
            ("rho", "gamma", "rsl", "rank_exponent", "n_w", "beta1", "beta2"),
        )
    }

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"distance_ranks": rank_table(len(run.tiles), self.given.rank_exponent)}


@only_with(OTHERS, NONE)
def select_action(world: World, person: Row) -> int:
    """As in STS-EPR, but S counts only the places other than home and work."""
    has_worked = person.work != person.home and find_visit(world, person, person.work) != NONE
    places = person.distinct - 1 - has_worked
    chance = 1.0 if places < _FIRST_EXPLORATIONS else person.rho * float(places) ** -world.rules[0].gamma
    return alone_or_social(world, person, chance)


@jitable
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


@jitable
def individual_exploration(world: World, person: Row, reach: float, key: Key) -> int:
    """Narrow a ring around the person until it holds the drawn rank alone, or only tiles that tie with it."""
    inner, outer = 0.0, min(reach, arc_km(box_chords2(world.tiles[person.tile], world.nodes[1])[1]))
    inside, within = 0, _new_within(world, person, outer) if outer >= SHORTEST_KM else 0
    if within <= 0:
        return NONE
    rank = draw_rank(world.distance_ranks, within, key)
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
