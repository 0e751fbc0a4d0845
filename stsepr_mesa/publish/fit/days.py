"""From a survey's noisy tables to its trees and its destinations."""

import numpy as np

from stsepr_mesa.core.messages import Progress
from stsepr_mesa.evidence.groups import significant
from stsepr_mesa.evidence.trees import leaf, split
from stsepr_mesa.movement.destinations import balanced_destinations
from stsepr_mesa.publish.fit import day_priors
from stsepr_mesa.publish.fit.day_queries import DISTANCES, MAP_OF_KIND, RING_BINS
from stsepr_mesa.publish.fit.maps import thinned
from stsepr_mesa.publish.fit.measured import REASONED, Fitted, Measured
from stsepr_mesa.publish.fit.shrinkage import shares
from stsepr_mesa.publish.public import Public
from stsepr_mesa.schedulers.days import AT_HOME, BY_WEEKEND, FRIDAY, Days, Moment
from stsepr_mesa.space.relevance import counted_relevance

_USUAL_KM = (6, 1, 2, 6, 1, 2.5, 2)  # from home, for each kind of place
_ONLY_TRAVELLERS = 0.03  # with fewer days at home, the survey has left those out


def fit(public: Public, measured: Measured, seed: int, progress: Progress) -> Fitted:
    """Each member plans their day alone: a household's joint outings are not measured."""
    trees = {}
    for key, table in measured.tables.items():
        weights = (
            measured.estimate(key, table.binned_priors) if key in measured.answers else table.binned_priors
        )
        if key == "kinds" and weights[:, AT_HOME].sum() < _ONLY_TRAVELLERS * weights.sum():
            at_home = table.binned_priors[:, AT_HOME]
            weights = shares(weights) * (1 - at_home[:, None]) + np.outer(at_home, np.arange(4) == AT_HOME)
        trees[key] = table.tree(weights)
        progress(len(trees), len(measured.tables) + 1)
    trees["stays"] = split(Moment._fields.index("trips"), 0, trees.pop("departures"), trees["stays"])
    trees |= {"free_days": trees["kinds"], "parties": leaf(np.ones(1)), "joins": leaf(np.ones(1))}
    trees |= {name: split(*FRIDAY, trees[name], trees[name]) for name in BY_WEEKEND}

    prior = np.array([day_priors.from_home(km) for km in _USUAL_KM])
    binned = prior @ (RING_BINS[:, None] == np.unique(RING_BINS))
    rings = prior * (measured.estimate(DISTANCES, binned) / binned)[:, RING_BINS]
    tiles, on_tiles = thinned(public.tiles, measured.maps.values(), np.random.default_rng(seed))
    maps = dict(zip(measured.maps, on_tiles, strict=True))
    counts = [maps[key] * total for key, total in zip(MAP_OF_KIND, rings.sum(axis=1), strict=True)]
    commutes, destinations = balanced_destinations(
        tiles, significant(maps["homes"] * measured.units), counts, rings
    )
    fits = {"days": Days(**trees), "commutes": commutes, "destinations": destinations}
    return Fitted(tiles, significant(counted_relevance(np.sum(counts, axis=0))), fits, REASONED)
