"""The rings of distance in which laws of distance are learnt."""

import numpy as np

from stsepr_mesa.space.sphere import EARTH_RADIUS_KM

# Ring 0 ends at 150 m, and each further ring is √2 times wider. No usual tile size puts centres on an edge.
RINGS = 24
FIRST_RING = (0.15 / EARTH_RADIUS_KM) ** 2  # as a squared chord of the unit sphere
RING_KM = 0.15 * 2 ** ((np.arange(RINGS) - 0.5) / 2)  # the middle of each
OUTER_KM = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(FIRST_RING * 2.0 ** np.arange(RINGS - 1)) / 2)


def rings_of(km: np.ndarray) -> np.ndarray:
    """The ring of each distance. The last has no outer edge."""
    return np.digitize(km, OUTER_KM)
