"""What the table and the matrices of flows between zones share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.analysis.spots import has_purpose
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.core.sorter import Sorter
from stsepr_mesa.data import files
from stsepr_mesa.data.layers import read_zones
from stsepr_mesa.data.stays import PART_ROWS, Stays, count_rows
from stsepr_mesa.exports._days import MeanDay
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.tessellation import OUTSIDE, outside_message

_ANCHORS = {"home": ["home"], "work": ["work", "education"]}  # people's tiles, and the purposes there


def are_numbers(ids: pd.Index) -> bool:
    """Whether ids of text lose nothing as whole numbers, as 007 would."""
    return bool(ids.str.fullmatch("0|[1-9][0-9]{0,17}").all())


@dataclass
class BetweenZones(MeanDay):
    """Trips from zone to zone, and within each."""

    zones: Path | None = None  # in place of the run's own
    zone_column: str | None = None

    @cached_property
    def places(self) -> Places:
        """The zones, in the order of their ids."""
        if self.zones:
            shapes = read_zones(
                files.existing(self.zones), column=self.zone_column, hint="Name it with --zone-column."
            ).geometry
        elif self.run.zones is None or self.zone_column:
            lack = "--zone-column is for a file" if self.zone_column else f"{self.run.folder} has no zones"
            raise InputError(f"{lack}. Name a file of them with --zones.")
        else:
            shapes = self.run.zones.geometry().set_axis(self.run.zones.ids)
        if set(shapely.get_dimensions(shapes.array)) not in ({0}, {2}):
            raise InputError(f"{self.zones}: the zones must be all polygons or all points.")
        ids = shapes.index.astype("str")
        shapes = shapes.set_axis(ids).iloc[np.argsort(ids.astype(int) if are_numbers(ids) else ids)]
        return Places(shapes, shapes.index)

    def inputs(self) -> list[Path]:
        return super().inputs() + ([files.existing(self.zones)] if self.zones else [])

    def facts(self) -> dict[str, object]:
        return super().facts() | {"zones": self.zones.name if self.zones else "the run's"}

    def counts(self, fate: str) -> Iterator[pd.DataFrame]:
        """`trips` by `band`, `origin`, `destination`, and what is known of purposes and modes.

        Zones go by number, and one past the last is outside them all. A note tells the `fate` of such trips.
        A part has all the rows of a band and origin.
        """
        outside, sorter, trips, beyond, lost = len(self.places), Sorter(self.run.scratch), 0, 0, 0
        for stays, rows, band in self.trips():
            is_end, zone = np.zeros(len(stays), bool), np.empty(len(stays), np.int32)
            is_end[rows] = is_end[rows - 1] = True
            zone[is_end] = self._zone_of(stays.where(is_end))
            origin, destination = zone[rows - 1], zone[rows]
            trips += len(rows)
            beyond += int((np.maximum(origin, destination) == outside).sum())
            lost += int((np.minimum(origin, destination) == outside).sum())
            labels = {name: column[rows] for name, column in stays.labels.items()}
            if "purpose" in labels:
                labels = {"from_purpose": stays.labels["purpose"][rows - 1]} | labels
            keys = {"band": band, "origin": origin, "destination": destination}
            codes = {name: column.codes + 1 for name, column in labels.items()}
            sorter.add(band.astype(np.int64) * (outside + 1) + origin, keys | codes)
        if trips and lost == trips:
            swapped = (
                self.places.locate(*self.run.stays.tiles[["lng", "lat"]].to_numpy().T) != OUTSIDE
            ).any()
            raise InputError(outside_message("trips", "zones", swapped))
        if beyond:
            note(f"{beyond:,} of {trips:,} trips have an end in no zone. {fate}")
        for part in sorter.parts(PART_ROWS):
            distinct, counts = count_rows(*part.values())
            table = pd.DataFrame(dict(zip(part, distinct, strict=True)))
            for name, column in labels.items():
                table[name] = pd.Categorical.from_codes(table[name] - 1, dtype=column.dtype)
            yield table.assign(trips=counts)

    @cached_property
    def _anchors(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Everyone's tile and zone for those that the run matched to its zones' totals."""
        people, tiles = self.run.travellers, self.run.stays.tiles.index
        return {
            anchor: (tiles.get_indexer(people[anchor]), self.places.ids.get_indexer(people[f"{anchor}_zone"]))
            for anchor in _ANCHORS
            if not self.zones and f"{anchor}_zone" in people
        }

    def _zone_of(self, stays: Stays) -> np.ndarray:
        """By each stay's spot, so that zones which cut a tile share its trips."""
        # People come back to their spots, and locating one is the slow step.
        spot, distinct = pd.factorize(np.dot([1, 1j], self.run.spots(stays)))
        zone = self.places.locate(distinct.real, distinct.imag)
        if not self.zones:  # a tile may jut out from the zones that it was laid over
            beyond = distinct[zone == OUTSIDE]
            points = shapely.points(beyond.imag, beyond.real)
            zone[zone == OUTSIDE] = self.places.geometry().sindex.nearest(points, return_all=False)[1]
        zone = zone[spot]
        for anchor, (tile, given) in self._anchors.items():
            there = (tile[stays.person] == stays.tile) & has_purpose(stays, *_ANCHORS[anchor])
            zone = np.where(there & (given[stays.person] >= 0), given[stays.person], zone)
        return np.where(zone == OUTSIDE, len(self.places), zone)
