"""Homes near friends' homes."""

import numpy as np

from stsepr_mesa.draws import exponential, search, uniform
from stsepr_mesa.jit import kernel
from stsepr_mesa.rules.laws import ring_between
from stsepr_mesa.rules.state import NONE

_CANDIDATES = 12
_FRIENDS_CONSIDERED = 4


@kernel
def settle(
    tiles: np.ndarray,
    cumulative: np.ndarray,
    ties: np.ndarray,
    contacts: np.ndarray,
    sharing: float,
    closeness: float,
    keys: np.ndarray,
    homes: np.ndarray,
) -> None:
    """House in turn everyone whose home is `NONE`.

    A person shares a housed friend's tile with chance `sharing`. Otherwise they take one of several tiles
    drawn by weight, each ring of distance to a housed friend making it exp(closeness) times less likely.
    """
    for person, key in enumerate(keys):
        if homes[person] != NONE:
            continue
        housed, stop, shared = 0, ties[person], NONE
        while stop < ties[person + 1] and housed < _FRIENDS_CONSIDERED:
            if homes[contacts[stop]] != NONE:
                housed += 1
                shared = homes[contacts[stop]] if uniform(key, -2 - housed) * housed < 1 else shared
            stop += 1
        if housed and uniform(key, -2) < sharing:
            homes[person] = shared
            continue
        chosen, best = NONE, np.inf
        for candidate in range(_CANDIDATES if housed and closeness else 1):
            tile = search(cumulative, 0, len(cumulative), uniform(key, 2 * candidate) * cumulative[-1])
            score = np.log(exponential(key, 2 * candidate + 1))
            for tie in range(ties[person], stop):
                if homes[contacts[tie]] != NONE:
                    score += closeness * ring_between(tiles[tile], tiles[homes[contacts[tie]]])
            if score < best:
                chosen, best = tile, score
        homes[person] = chosen
