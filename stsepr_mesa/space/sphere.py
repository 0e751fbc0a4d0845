"""Distances and centres on the Earth, taken as a sphere."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

EARTH_RADIUS_KM = 6371.01


def haversine_km(lat1: ArrayLike, lng1: ArrayLike, lat2: ArrayLike, lng2: ArrayLike) -> np.ndarray:
    """The great-circle distance between points in degrees. The arrays broadcast."""
    phi1, phi2 = np.radians(lat1), np.radians(lat2)
    across = np.sin(np.radians(np.subtract(lng2, lng1)) / 2) ** 2
    haversine = np.sin((phi2 - phi1) / 2) ** 2 + np.cos(phi1) * np.cos(phi2) * across
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def unit_vectors(lat: ArrayLike, lng: ArrayLike) -> np.ndarray:
    """One (x, y, z) row a point. Means and boxes of these have no seam at the 180th meridian."""
    phi, lam = np.radians(np.asarray(lat, dtype=float)), np.radians(np.asarray(lng, dtype=float))
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def lat_lng(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that vectors of any length point at."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def nearest(lat: ArrayLike, lng: ArrayLike, from_lat: ArrayLike, from_lng: ArrayLike) -> np.ndarray:
    """For each point of the second pair of arrays, the number of the nearest point of the first."""
    return KDTree(unit_vectors(lat, lng)).query(unit_vectors(from_lat, from_lng))[1]


def neighbour_km(lat: np.ndarray, lng: np.ndarray, count: int = 1) -> np.ndarray:
    """Each point's mean distance to so many nearest others, or to all there are; infinite for a lone one."""
    points = unit_vectors(lat, lng) * EARTH_RADIUS_KM
    return KDTree(points).query(points, range(2, 2 + max(min(count, len(points) - 1), 1)))[0].mean(axis=1)


def own_km(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
    """The length of a trip within each tile or zone: half the way to the nearest other."""
    return np.nan_to_num(neighbour_km(lat, lng) / 2, posinf=0)
