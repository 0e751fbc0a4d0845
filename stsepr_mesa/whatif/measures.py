"""What a study counts in one run, for each period and each day."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stsepr_mesa.analysis.copresence import exposure
from stsepr_mesa.analysis.venues import SETTINGS, by_venue, in_venues
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.stays import MICROS, PART_ROWS, Stays, centres
from stsepr_mesa.data.survey import PURPOSES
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
    activities: pd.Series  # hours a person a day, during the interventions
    contacts: pd.Series  # the same, of contact in each setting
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
        stays = in_venues(stays, model.population())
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
        (part,) = stays.between(self.clock.origin_micros + self.edges[1:3] * MICROS)
        person_days = len(home) * length
        contact = _contact_time(part).groupby("setting", observed=False)["contact_seconds"].sum()
        return Tally(
            rates(period, np.array(PERIODS)),
            rates(day, self._dates),
            visits / length,
            self._activities(part, person_days),
            contact / HOUR / person_days,
            lives.digest(),
        )

    def _activities(self, stays: Stays, person_days: float) -> pd.Series:
        """The hours of a day by purpose. Those away from home are in the areas, or elsewhere."""
        purpose = pd.Index(PURPOSES).get_indexer(stays.labels["purpose"].categories)
        purpose = np.where(stays.extra["at_home"], 0, purpose[stays.labels["purpose"].codes])
        cell = 2 * purpose + (self.affected[stays.tile] & ~stays.extra["at_home"])
        hours = (
            np.bincount(cell, (stays.end - stays.start) / (HOUR * MICROS), 2 * len(PURPOSES)) / person_days
        )
        places = (" elsewhere" * bool(self.affected.any()), " in the areas")
        names = [
            name + place * (name != "home" or place == places[1]) for name in PURPOSES for place in places
        ]
        travel = round(24 - hours.sum(), 9)  # so that a model without travel has none
        return pd.Series([*hours, travel], pd.Index([*names, "travel"], name="activity"))

    def _spans(self, stays: Stays, trips: Stays, cuts: np.ndarray) -> Iterator[Span]:
        """The time between each cut and the next. `trips` are in order of arrival."""
        arrived = [0, *np.searchsorted(trips.start, cuts[1:-1]), len(trips)]
        for at, part in enumerate(stays.between(cuts)):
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
            {
                "uid": part.person,
                "tile": part.tile,
                "seconds": (part.end - part.start) / MICROS,
                **exposure(part),
                "at_home": part.extra["at_home"],
                "setting": pd.Categorical.from_codes(part.extra["setting"], SETTINGS),
            }
        )
        for part in by_venue(stays)
    )
    return pd.concat(parts, ignore_index=True)


def rings(tiles: Tessellation, affected: np.ndarray) -> np.ndarray:
    """Each tile's place in `RINGS`, by the distance from its centre to the nearest affected tile's."""
    points, inside = unit_vectors(tiles.lat, tiles.lng), np.flatnonzero(affected)
    nearest = inside[KDTree(points[inside]).query(points)[1]]
    km = tiles.distance_km(np.arange(len(tiles)), nearest)
    return np.where(affected, 0, 1 + np.searchsorted(RING_KM, km))
