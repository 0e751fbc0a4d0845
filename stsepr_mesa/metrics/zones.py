"""The zones in which real and synthetic records are counted: small where many real people went."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stsepr_mesa.data.stays import Stays, count_rows
from stsepr_mesa.space.sphere import haversine_km, lat_lng, nearest, unit_vectors

ZONES = 64  # at most; also the number of a place that lies in none
FEWEST_VISITORS = 20  # of a zone, for its counts to say something
REACH_KM = 50


@dataclass(frozen=True, eq=False)
class Zones:
    """A place belongs to the nearest centre within `REACH_KM`.

    Zones come from halving the map again and again, and are numbered so that dropping a number's last bits
    names the larger zone that it was cut from.
    """

    number: np.ndarray
    lat: np.ndarray
    lng: np.ndarray

    @classmethod
    def of_records(cls, records: Stays, min_people: int) -> Self:
        """Each centre is a mean over at least `min_people` people, who weigh the same in it."""
        (person, tile), _ = count_rows(records.person, records.tile)
        points = unit_vectors(records.tiles["lat"], records.tiles["lng"])[tile]
        found = dict(_halved(person, points, max(min_people, FEWEST_VISITORS), 0, ZONES))
        lat, lng = lat_lng(np.reshape([*found.values()], (-1, 3)))
        return cls(np.array([*found], np.int64), lat.round(4), lng.round(4))

    def __len__(self) -> int:
        return len(self.number)

    def locate(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        """The number of each point's zone, or `ZONES`."""
        if not (len(self) and len(lat)):
            return np.full(len(lat), ZONES)
        near = nearest(self.lat, self.lng, lat, lng)
        within = haversine_km(lat, lng, self.lat[near], self.lng[near]) <= REACH_KM
        return np.where(within, self.number[near], ZONES)

    def describe(self, zone: int, among: int) -> str:
        """The middle of one of `among` larger zones, as latitude and longitude."""
        own = self.number * among // ZONES == zone
        lat, lng = lat_lng(unit_vectors(self.lat[own], self.lng[own]).sum(axis=0))
        return f"{abs(lat):.3f}°{'NS'[int(lat < 0)]} {abs(lng):.3f}°{'EW'[int(lng < 0)]}"

    def to_json(self) -> list[list[float]]:
        """A row of number, latitude and longitude for each zone."""
        return np.column_stack([self.number, self.lat, self.lng]).tolist()

    @classmethod
    def from_json(cls, stored: list[list[float]]) -> Self:
        """From what `to_json` gives."""
        number, lat, lng = rows = np.array(stored, float).reshape(-1, 3).T
        if not (np.isfinite(rows).all() and np.isin(number, range(ZONES)).all()):
            raise ValueError("its zones are damaged")
        return cls(number.astype(np.int64), lat, lng)


def _halved(
    person: np.ndarray, points: np.ndarray, fewest: int, first: int, count: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Numbers and centres of up to `count` zones, from a row for each person and tile, in order of person."""

    def enough(people: np.ndarray) -> bool:
        return int(np.count_nonzero(np.diff(people, prepend=-1))) >= fewest

    if not enough(person):
        return
    if count > 1:
        # Unlike a variance, the mean distance from the median is not led by a few travellers.
        middle = np.median(points, axis=0)
        axis = np.abs(points - middle).mean(axis=0).argmax()
        sides = points[:, axis] < middle[axis], points[:, axis] <= middle[axis]
        low = min(sides, key=lambda side: abs(side.mean() - 0.5))
        if enough(person[low]) and enough(person[~low]):
            yield from _halved(person[low], points[low], fewest, first, count // 2)
            yield from _halved(person[~low], points[~low], fewest, first + count // 2, count // 2)
            return
    # A mean would follow the travellers, and a median may be one person's place. This mean is trimmed.
    own = pd.DataFrame(points).groupby(person).mean().to_numpy()
    apart = np.linalg.norm(own - np.median(own, axis=0), axis=1)
    yield first, own[np.argsort(apart, kind="stable")[: max(fewest, len(own) * 3 // 4)]].mean(axis=0)
