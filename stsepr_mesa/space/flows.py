"""Laws of commuting between zones, and the balancing that makes flows add up at both ends."""

import numpy as np
from scipy.sparse import csr_array

from stsepr_mesa.core.allocation import row_shares, weighed
from stsepr_mesa.space.rings import RING_KM
from stsepr_mesa.space.sphere import haversine_km, own_km

_ROUNDS, _MISPLACED = 300, 0.001


def distances(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """Kilometres between all zones. Within one, people go half the way to the nearest other."""
    km = haversine_km(lat[:, None], lng[:, None], lat, lng)
    np.fill_diagonal(km, own_km(lat, lng))
    return km


def pull_at(km: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """From a pull for each ring, with a power law between the rings' middles."""
    return np.exp(np.interp(np.log(np.maximum(km, RING_KM[0])), np.log(RING_KM), np.log(pulls)))


def gravity(km: np.ndarray, places: np.ndarray, pulls: np.ndarray) -> csr_array:
    """A zone draws by its places, times the pull of its distance."""
    return csr_array(pull_at(km, pulls) * places)


def radiation(km: np.ndarray, people: np.ndarray, places: np.ndarray) -> csr_array:
    """Simini, González, Maritan & Barabási (2012), with a zone's own places as the nearest.

    Of m people, the share m / (m + s) pass over the nearest s places.
    """
    order = np.argsort(km * (1 - np.eye(len(km))), axis=1, kind="stable")
    own = np.maximum(people * places.sum() / people.sum(), 1e-9)[:, None]
    passed, table = np.cumsum(places[order], axis=1), np.empty(km.shape)
    np.put_along_axis(table, order, own * places[order] / (own + passed - places[order]) / (own + passed), 1)
    return csr_array(table)


def balanced(table: csr_array, people: np.ndarray, places: np.ndarray, most: float = 1e12) -> csr_array:
    """The shares of each zone's people by destination, with which they fill the places evenly.

    This is iterative proportional fitting. No zone's draw is raised or lowered more than `most` times.
    """
    table, wanted, factor = row_shares(table), places / places.sum(), np.ones(len(places))
    people = people * (np.diff(table.indptr) > 0)
    for _ in range(_ROUNDS):
        made = factor * (people / people.sum() / np.maximum(table @ factor, 1e-300) @ table)
        last, factor = factor, np.clip(factor * wanted / np.maximum(made, 1e-300), 1 / most, most)
        if np.abs(made * (factor / last - 1)).sum() < 2 * _MISPLACED:
            break
    return row_shares(weighed(table, factor))
