"""What a study counts in one run, for each period and each day."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stsepr_mesa.analysis.copresence import exposure
from stsepr_mesa.analysis.venues import SETTINGS, Venues, by_venue
from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.stay_parts import StayParts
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
        """Measure a finished run, some people or a day at a time."""
        everyone, located = self._stays(model)
        people, cuts = len(everyone.people), self.clock.origin_micros + self._cuts * MICROS
        period = np.searchsorted(self.edges[1:3], self._cuts[:-1], "right")
        day = np.searchsorted(self._midnights, self._cuts[:-1], "right") - 1
        days = pd.Series(np.diff(self._cuts) / DAY)
        length = days[period == 1].sum()

        # What adds up over time is counted in each slice, where everyone is together.
        slices, visits, hours = [], np.zeros(len(self.tiles)), np.zeros(2 * len(PURPOSES))
        contact = pd.Series(0.0, SETTINGS)
        for own, (stays, begun) in zip(period, located.between(cuts), strict=True):
            span = self._span(stays, begun, cache(partial(_contact_time, stays)))
            slices.append(_totals(span, per_day=True))
            if own == 1:
                visits += np.bincount(span.trips.tile, minlength=len(visits))
                contact += span.contact_time().groupby("setting", observed=False)["contact_seconds"].sum()
                hours += self._hours(stays)

        # The rest adds up over people.
        lives, groups = hashlib.sha256(), (period, day)
        wholes: list[list[pd.DataFrame]] = [[], []]
        for part in everyone:
            codes = (each.codes for each in part.labels.values())
            for column in (part.person, part.tile, part.start, part.end, *codes):
                lives.update(np.ascontiguousarray(column).data)
            for group, whole in zip(groups, wholes, strict=True):
                whole.append(self._of_people(part, cuts[[*np.flatnonzero(np.diff(group, prepend=-1)), -1]]))

        def rates(group: np.ndarray, whole: list[pd.DataFrame], labels: np.ndarray) -> pd.DataFrame:
            table = pd.DataFrame(slices).groupby(group).sum(min_count=1)
            table = table.join(pd.concat(whole).groupby(level=0).sum(min_count=1).set_axis(table.index))
            for key, each in EFFECTS.items():
                table[key] /= (days.groupby(group).sum() if each.per_day else 1) * people**each.per_person
            return table[[*EFFECTS]].dropna(axis=1, how="all").set_axis(labels[table.index.to_numpy()])

        return Tally(
            rates(period, wholes[0], np.array(PERIODS)),
            rates(day, wholes[1], self._dates),
            visits / length,
            self._activities(hours / (people * length)),
            (contact / HOUR / (people * length)).rename_axis("setting"),
            lives.digest(),
        )

    def _stays(self, model: MobilityModel) -> tuple[StayParts, StayParts]:
        """On the run's tiles, with `at_home` and `trip_from`; and the same in their venues."""
        parts = model.collector.stays_in_parts(PART_ROWS)
        everyone = StayParts.of_tables(parts, "The run", model.simulation.spill.folder)
        venues, places = Venues(everyone, model.population()), centres(self.tiles)
        home = model.simulation.world.people["home"][model.ids.get_indexer(everyone.people)]
        number = self.tiles.ids.get_indexer(everyone.tiles.index).astype(np.int32)
        told_apart = everyone.words["purpose"].isin(["shop", "leisure"]).any()

        def described(stays: Stays) -> Stays:
            stays = replace(stays, tile=number[stays.tile], tiles=places, people=pd.RangeIndex(len(home)))
            purpose = stays.labels["purpose"]
            # A model that tells no outings apart may call a return home "other", so there the tile decides.
            on_home_tile = purpose.isin(["home", "other"]) & (stays.tile == home[stays.person])
            at_home = purpose == "home" if told_apart else on_home_tile
            trip_from = np.where(stays.ends_trip & ~at_home, stays.origin, NONE)
            return replace(stays, extra={**stays.extra, "at_home": at_home, "trip_from": trip_from})

        return everyone.each(described), everyone.each(venues.of).each(described)

    def _span(self, stays: Stays, begun: Stays, contact_time: Callable[[], pd.DataFrame]) -> Span:
        trips = begun.where(begun.extra["trip_from"] != NONE)
        trips = replace(trips, extra={**trips.extra, "origin": trips.extra["trip_from"]})
        return Span(stays, trips, self.affected, contact_time)

    def _of_people(self, part: Stays, cuts: np.ndarray) -> pd.DataFrame:
        """Some people's totals from each cut until the next."""
        spans = (self._span(stays, begun, _only_per_day) for stays, begun in part.between(cuts))
        return pd.DataFrame([_totals(span, per_day=False) for span in spans])

    def _hours(self, stays: Stays) -> np.ndarray:
        """For each purpose, elsewhere and then in the areas. Home counts as elsewhere."""
        purpose = pd.Index(PURPOSES).get_indexer(stays.labels["purpose"].categories)
        purpose = np.where(stays.extra["at_home"], 0, purpose[stays.labels["purpose"].codes])
        cell = 2 * purpose + (self.affected[stays.tile] & ~stays.extra["at_home"])
        return np.bincount(cell, (stays.end - stays.start) / (HOUR * MICROS), 2 * len(PURPOSES))

    def _activities(self, hours: np.ndarray) -> pd.Series:
        """The hours of a day by name, with travel as the rest."""
        places = (" elsewhere" * bool(self.affected.any()), " in the areas")
        names = [
            name + place * (name != "home" or place == places[1]) for name in PURPOSES for place in places
        ]
        travel = round(24 - hours.sum(), 9)  # so that a model without travel has none
        return pd.Series([*hours, travel], pd.Index([*names, "travel"], name="activity"))


def _totals(span: Span, per_day: bool) -> dict[str, float]:
    return {key: each.total(span) for key, each in EFFECTS.items() if each.per_day == per_day}


def _only_per_day() -> pd.DataFrame:
    raise NotImplementedError("Contact time needs everyone at once, which only a measure with per_day gets.")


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
