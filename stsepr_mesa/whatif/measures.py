"""What a study counts in one run, for each period and each day."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stsepr_mesa.analysis.copresence import exposure
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.stays import MICROS, PART_ROWS, Stays, centres
from stsepr_mesa.metrics.kinds import Span
from stsepr_mesa.metrics.registry import EFFECTS
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.space.sphere import unit_vectors
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.whatif.plan import PERIODS, areas, period_edges

RING_KM = (0.5, 1, 2, 5)
RINGS = ("inside", "up to 0.5 km", "0.5 to 1 km", "1 to 2 km", "2 to 5 km", "over 5 km")


class Tally(NamedTuple):
    """One run's measures."""

    periods: pd.DataFrame
    days: pd.DataFrame
    visits: np.ndarray  # a day, to each tile, during the interventions
    lives: bytes  # a digest of everyone's stays


class PeriodsAndAreas:
    """The periods, days and areas of a what-if run, with which its baseline is measured too."""

    def __init__(self, model: MobilityModel) -> None:
        self.clock, self.tiles = model.clock, model.tiles
        self.affected = np.zeros(len(self.tiles), bool)
        for each, _ in areas(model):
            self.affected[each.tiles(self.tiles, model.inputs.areas)] = True
        self.edges = period_edges(model)
        dates, first = np.unique(self.clock.tick_starts[:-1].date, return_index=True)
        self._dates, self._midnights = dates, np.maximum(first * HOUR, self.clock.start)
        # Each slice of time between two cuts lies in one day and one period.
        self._cuts = np.union1d(self._midnights, self.edges)

    def tally(self, model: MobilityModel) -> Tally:
        """Measure a finished run."""
        stays = Stays.of_tables(model.collector.stays_in_parts(PART_ROWS), "The run")
        home = model.simulation.world.people["home"][model.ids.get_indexer(stays.people)]
        tile = self.tiles.ids.get_indexer(stays.tiles.index).astype(np.int32)[stays.tile]
        stays = replace(stays, tile=tile, tiles=centres(self.tiles), people=pd.RangeIndex(len(home)))
        stays = replace(stays, extra={**stays.extra, "at_home": _at_home(stays, home)})
        away = np.flatnonzero(stays.ends_trip & ~stays.extra["at_home"])
        trips = replace(stays, extra={**stays.extra, "origin": stays.origin})
        trips = trips.where(away[np.argsort(stays.start[away])])
        cuts, begins = self.clock.origin_micros + self._cuts * MICROS, self._cuts[:-1]

        def totals(cuts: np.ndarray, per_day: bool) -> pd.DataFrame:
            measures = {key: each for key, each in EFFECTS.items() if each.per_day == per_day}
            spans = self._spans(stays, trips, cuts)
            return pd.DataFrame([{key: each.total(span) for key, each in measures.items()} for span in spans])

        sums = totals(cuts, per_day=True)

        def rates(group: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
            days = pd.Series(np.diff(self._cuts) / DAY).groupby(group).sum()
            whole = totals(cuts[[*np.flatnonzero(np.diff(group, prepend=-1)), -1]], per_day=False)
            table = sums.groupby(group).sum(min_count=1).join(whole.set_axis(days.index))[[*EFFECTS]]
            for key, each in EFFECTS.items():
                table[key] /= (days if each.per_day else 1) * (len(home) if each.per_person else 1)
            return table.dropna(axis=1, how="all").set_axis(labels[days.index.to_numpy()])

        period = np.searchsorted(self.edges[1:3], begins, "right")
        day = np.searchsorted(self._midnights, begins, "right") - 1
        during = period[np.searchsorted(cuts[1:-1], trips.start, "right")] == 1
        visits = np.bincount(trips.tile[during], minlength=len(self.tiles))
        length = (self.edges[2] - self.edges[1]) / DAY
        lives = hashlib.sha256()
        for column in (
            stays.person,
            tile,
            stays.start,
            stays.end,
            *(each.codes for each in stays.labels.values()),
        ):
            lives.update(np.ascontiguousarray(column).data)
        return Tally(
            rates(period, np.array(PERIODS)), rates(day, self._dates), visits / length, lives.digest()
        )

    def _spans(self, stays: Stays, trips: Stays, cuts: np.ndarray) -> Iterator[Span]:
        """The time between each cut and the next. `trips` are in order of arrival."""
        order = np.argsort(stays.start, kind="stable")
        begun, current = np.searchsorted(stays.start[order], cuts), order[:0]
        arrived = [0, *np.searchsorted(trips.start, cuts[1:-1]), len(trips)]
        for at, (since, until) in enumerate(pairwise(cuts)):
            current = np.sort(
                np.append(current[stays.end[current] > since], order[begun[at] : begun[at + 1]])
            )
            part = stays.where(current)
            part = replace(part, start=np.maximum(part.start, since), end=np.minimum(part.end, until))
            arrivals = trips.where(slice(arrived[at], arrived[at + 1]))
            yield Span(part, arrivals, self.affected, cache(partial(_contact_time, part)))


def _at_home(stays: Stays, home: np.ndarray) -> np.ndarray:
    """By purpose. A model that tells no outings apart may call a return home "other", so there by tile."""
    purpose = stays.labels["purpose"]
    if purpose.isin(["shop", "leisure"]).any():
        return purpose == "home"
    return purpose.isin(["home", "other"]) & (stays.tile == home[stays.person])


def _contact_time(stays: Stays) -> pd.DataFrame:
    """A row a stay, since a tile may hold both someone's home and their shop."""
    parts = (
        pd.DataFrame(
            {"uid": part.person, "tile": part.tile, **exposure(part), "at_home": part.extra["at_home"]}
        )
        for part in stays.by_tile()
    )
    return pd.concat(parts, ignore_index=True)


def rings(tiles: Tessellation, affected: np.ndarray) -> np.ndarray:
    """Each tile's place in `RINGS`, by the distance from its centre to the nearest affected tile's."""
    points, inside = unit_vectors(tiles.lat, tiles.lng), np.flatnonzero(affected)
    nearest = inside[KDTree(points[inside]).query(points)[1]]
    km = tiles.distance_km(np.arange(len(tiles)), nearest)
    return np.where(affected, 0, 1 + np.searchsorted(RING_KM, km))
