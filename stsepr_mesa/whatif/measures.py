"""What a study counts in one run, for each period and each day."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stsepr_mesa.analysis import Stays, contact_time
from stsepr_mesa.analysis.stays import SECOND
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.engine.table import trajectory_table
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.population.interventions import tiles_in
from stsepr_mesa.space.sphere import unit_vectors
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.whatif.plan import PERIODS, areas, period_edges


class Measure(NamedTuple):
    title: str
    unit: str


MEASURES = {
    "area_visits": Measure("Visits to the areas", "a day, by everyone"),
    "trips": Measure("Trips away", "a person a day"),
    "km": Measure("Distance of trips away", "km a person a day"),
    "home_hours": Measure("Time at home", "hours a person a day"),
    "places": Measure("Places", "different tiles a person"),
    "contact_hours": Measure("Contact time", "hours a person a day"),
    "away_contact_hours": Measure("Contact time away from home", "hours a person a day"),
}
RING_KM = (0.5, 1, 2, 5)
RINGS = ("inside", "up to 0.5 km", "0.5 to 1 km", "1 to 2 km", "2 to 5 km", "over 5 km")


class Tally(NamedTuple):
    """One run's measures."""

    periods: pd.DataFrame
    days: pd.DataFrame
    visits: np.ndarray  # a day, to each tile, during the interventions
    lives: bytes  # a digest of everyone's stays


class Gauge:
    """The periods, days and areas of a what-if run, with which its baseline is measured too."""

    def __init__(self, model: MobilityModel) -> None:
        self.clock, self.tiles = model.clock, model.tiles
        self.affected = np.zeros(len(self.tiles), bool)
        for each, _ in areas(model):
            self.affected[tiles_in(each, self.tiles, model.inputs.areas)] = True
        self.edges = period_edges(model)
        dates, first = np.unique(self.clock.tick_starts[:-1].date, return_index=True)
        self._dates, self._midnights = dates, np.maximum(first * HOUR, self.clock.start)
        # Each slice of time between two cuts lies in one day and one period.
        self._cuts = np.union1d(self._midnights, self.edges)

    def tally(self, model: MobilityModel) -> Tally:
        stays = Stays.read(trajectory_table(model.simulation, model.ids, numbered=True))
        home = model.simulation.world.people["home"][model.ids.get_indexer(stays.people)]
        tile, begins = stays.tiles.index.to_numpy()[stays.tile], self._cuts[:-1]
        cuts = self.clock.origin_micros + self._cuts * SECOND
        period = np.searchsorted(self.edges[1:3], begins, "right")
        day = np.searchsorted(self._midnights, begins, "right") - 1

        arrivals = np.flatnonzero(stays.continues & (tile != np.roll(tile, 1)))
        reached, when = tile[arrivals], np.searchsorted(cuts[1:-1], stays.start[arrivals], "right")
        is_visit = reached != home[stays.person[arrivals]]
        weights = {
            "area_visits": is_visit & self.affected[reached],
            # Check-ins seldom show a trip home, so those that a curfew forces would all count as new.
            "trips": is_visit,
            "km": is_visit * self.tiles.distance_km(tile[arrivals - 1], reached),
        }
        sums = pd.DataFrame({key: np.bincount(when, weight, len(begins)) for key, weight in weights.items()})
        sums["days"] = np.diff(self._cuts) / DAY
        numbered = replace(stays, people=pd.RangeIndex(len(home)))
        sums = sums.join(pd.DataFrame([_hours(part, home) for part in _slices(numbered, cuts)]))

        def rates(group: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
            totals = sums.groupby(group).sum()
            table = totals.div(totals["days"] * len(home), axis=0)
            table["area_visits"] = totals["area_visits"] / totals["days"]
            bounds = cuts[[*np.flatnonzero(np.diff(group, prepend=-1)), -1]]
            table["places"] = [_places(part) / len(home) for part in _slices(stays, bounds)]
            kept = [key for key in MEASURES if key != "area_visits" or self.affected.any()]
            return table[kept].set_axis(labels[totals.index.to_numpy()])

        visits = np.bincount(reached[is_visit & (period[when] == 1)], minlength=len(self.tiles))
        length = (self.edges[2] - self.edges[1]) / DAY
        lives = hashlib.sha256()
        for column in (stays.person, tile, stays.start, stays.end):
            lives.update(np.ascontiguousarray(column).data)
        return Tally(
            rates(period, np.array(PERIODS)), rates(day, self._dates), visits / length, lives.digest()
        )


def _slices(stays: Stays, cuts: np.ndarray) -> Iterator[Stays]:
    """The stays between each cut and the next, trimmed to fit."""
    order = np.argsort(stays.start, kind="stable")
    begun, current = np.searchsorted(stays.start[order], cuts), order[:0]
    for (since, until), (first, stop) in zip(pairwise(cuts), pairwise(begun), strict=True):
        current = np.sort(np.append(current[stays.end[current] > since], order[first:stop]))
        part = stays[current]
        yield replace(part, start=np.maximum(part.start, since), end=np.minimum(part.end, until))


def _hours(stays: Stays, home: np.ndarray) -> dict[str, float]:
    time = contact_time(stays)
    at_home = time["tile"].to_numpy() == home[time["uid"].to_numpy()]
    there, together = (time[column].to_numpy() / HOUR for column in ("seconds", "contact_seconds"))
    return {
        "home_hours": there[at_home].sum(),
        "contact_hours": together.sum(),
        "away_contact_hours": together[~at_home].sum(),
    }


def _places(stays: Stays) -> int:
    return len(np.unique(stays.person.astype(np.int64) * len(stays.tiles) + stays.tile))


def rings(tiles: Tessellation, affected: np.ndarray) -> np.ndarray:
    """Each tile's place in `RINGS`, by the distance from its centre to the nearest affected tile's."""
    points, inside = unit_vectors(tiles.lat, tiles.lng), np.flatnonzero(affected)
    nearest = inside[KDTree(points[inside]).query(points)[1]]
    km = tiles.distance_km(np.arange(len(tiles)), nearest)
    return np.where(affected, 0, 1 + np.searchsorted(RING_KM, km))
