"""Fitting to a table of numbered records, with nothing pooled."""

import numpy as np

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.sums import Sums
from stsepr_mesa.fitting.fitters import learn
from stsepr_mesa.space.pooling import PooledMap
from stsepr_mesa.space.squares import SquareTiles

TILES = SquareTiles.over_points(np.linspace(45, 46, 500), np.full(500, 9), 100)


def learnt(name, records):
    return learn(Sums(Stays.of_records(records), PooledMap.of_public(TILES)), [name])[name]
