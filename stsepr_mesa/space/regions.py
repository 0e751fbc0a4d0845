"""Maps that hold several cities: which tiles belong together, and how far anyone travels."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

CITY_KM = 50.0  # any journey up to this length is left to the model's own laws
_MARGIN = 2**0.5  # a sample's longest journey falls short of the population's


def regions(tiles: Tessellation) -> np.ndarray:
    """A number for each tile, which differs across empty land that is wider than a city."""
    cubes = np.floor(unit_vectors(tiles.lat, tiles.lng) * EARTH_RADIUS_KM / CITY_KM)
    _, first, cube = np.unique(cubes @ [1, 2**10, 2**20], return_index=True, return_inverse=True)
    a, b = KDTree(cubes[first]).query_pairs(1, np.inf, output_type="ndarray").T
    touching = coo_array((np.ones(len(a)), (a, b)), shape=(len(first), len(first)))
    return connected_components(touching, directed=False)[1][cube]


def journey_limit(tiles: Tessellation, person: np.ndarray, tile: np.ndarray, min_people: int) -> float:
    """Kilometres that no synthetic journey should exceed, from records in order of person and time.

    It lies a little beyond the longest journey that `min_people` made, so it describes no one traveller.
    """
    moved = np.flatnonzero((np.diff(person) == 0) & (np.diff(tile) != 0))
    longest = np.zeros(person[-1] + 1)
    np.maximum.at(longest, person[moved], tiles.distance_km(tile[moved], tile[moved + 1]))
    km = np.sort(longest)[-min(min_people, len(longest))]
    return float(round(CITY_KM * _MARGIN ** (1 + np.ceil(np.emath.logn(_MARGIN, max(km / CITY_KM, 1))))))


def binding_limit(km: float | None, tiles: Tessellation) -> float:
    """The limit, or infinity on a map too small for it to matter, which spares the rules a check."""
    chord = np.linalg.norm(np.ptp(unit_vectors(tiles.lat, tiles.lng), axis=0))
    return km if km and km < 2 * EARTH_RADIUS_KM * np.arcsin(min(chord / 2, 1)) else np.inf
