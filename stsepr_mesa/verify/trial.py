"""A use case split in two: the history that models may see, and the days that they are measured against."""

from dataclasses import dataclass, replace
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.stays import Stays, centres
from stsepr_mesa.fitting.tiling import tessellate
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.sphere import unit_vectors
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation, outside_message
from stsepr_mesa.verify.days import day_of, owners, person_days, with_hops
from stsepr_mesa.verify.settings import Protocol


@dataclass(frozen=True)
class Trial:
    """Models get `history`, `candidates` and an itinerary, all in the candidates' numbering.

    Everything else is numbered as `locations`, which also holds the places that history never saw.
    """

    people: pd.Index
    history_days: np.ndarray  # days since 1970
    verification_days: np.ndarray
    history: pd.DataFrame
    candidates: Tessellation
    locations: Tessellation
    location_of: np.ndarray  # by candidate
    past: Stays
    truth: Stays

    @cached_property
    def candidate_near(self) -> np.ndarray:
        """By location: the candidate that it is, or else the nearest."""
        tree = KDTree(unit_vectors(self.candidates.lat, self.candidates.lng))
        nearest = tree.query(unit_vectors(self.locations.lat, self.locations.lng))[1]
        nearest[self.location_of] = np.arange(len(self.candidates))
        return nearest

    @property
    def out_of_reach(self) -> float:
        """The share of the real hops that end where no model can go."""
        return float(np.isin(self.truth.tile[self.truth.continues], self.location_of, invert=True).mean())

    @property
    def recurring(self) -> float:
        """The share of the verification period's people who also appear in history."""
        return float(np.isin(np.unique(owners(self.truth)), owners(self.past)).mean())

    def itinerary(self, days: Stays) -> pd.DataFrame:
        """When each twin moves and where its days start, but no destination."""
        tile = np.where(days.continues, -1, self.candidate_near[days.tile])
        return _table(self.people, days.extra["owner"], days.start, tile=tile)


def _table(people: pd.Index, person: np.ndarray, time: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    uid = pd.Categorical.from_codes(person, people, validate=False)
    return pd.DataFrame({"uid": uid, "datetime": time.view("datetime64[us]"), **columns}, copy=False)


def split(
    records: pd.DataFrame,
    stations: gpd.GeoDataFrame | None,
    scenario: Scenario,
    protocol: Protocol,
    elsewhere: list[pd.DataFrame],
) -> Trial:
    """`stations` are the locations, if given. `elsewhere` are trajectories that will be measured too."""
    visits, only_trips = Stays.of_records(records, np.zeros(len(records), np.int8)), "hop" in records
    people, day = visits.people, day_of(with_hops(visits, records))
    history_days, verification_days = _split_days(np.sort(pd.unique(day)), protocol)
    in_history = day <= history_days[-1]

    if stations is None:
        candidates, locations = _tiles(scenario, records[in_history], [records, *elsewhere])
        tile = locate(locations, records, "records")
        location_of = locations.locate(candidates.lat, candidates.lng)
        if candidates is locations:
            location_of = np.arange(len(locations))
    else:
        locations = Places(stations.geometry, pd.Index(stations["tile"]))
        codes, ids = records["tile"].factorize()
        tile = locations.ids.get_indexer(ids).astype(np.int32)[codes]
        del codes
        # A table of stations often lists some that were built later, so history says which exist.
        location_of = np.sort(pd.unique(tile[in_history]))
        candidates = Places(stations.geometry.iloc[location_of], locations.ids[location_of])

    visits = with_hops(replace(visits, tile=tile, tiles=centres(locations)), records)
    past, truth = (person_days(visits, days, only_trips) for days in (history_days, verification_days))
    for days, period in ((past, "history"), (truth, "the verification period")):
        if not days.continues.any():
            raise InputError(
                f"Nobody goes from one location to another within a day of {period}, so there are no hops "
                "to verify. Smaller tiles or another history_share may show some."
            )
    candidate_of = np.full(len(locations), OUTSIDE, dtype=np.int32)
    candidate_of[location_of] = np.arange(len(candidates))
    # Here a record keeps the day on which its trip set out, even if the trip's origin lies on no tile.
    seen = visits.where(in_history[tile != OUTSIDE])
    history = _table(
        people, seen.person, seen.start, tile=candidate_of[seen.tile], **(seen.extra if only_trips else {})
    )
    return Trial(
        people, history_days, verification_days, history, candidates, locations, location_of, past, truth
    )


def locate(locations: Tessellation, records: pd.DataFrame, what: str) -> np.ndarray:
    """Each record's tile, with a note on those that lie on none."""
    lat, lng = records["lat"].to_numpy(), records["lng"].to_numpy()
    tile = locations.locate(lat, lng).astype(np.int32)
    outside = int((tile == OUTSIDE).sum())
    if outside == len(tile):
        raise InputError(outside_message(what, "tiles", (locations.locate(lng, lat) != OUTSIDE).any()))
    if outside:
        note(f"Left out {outside:,} of {len(tile):,} {what}: they lie on no tile.")
    return tile


def _split_days(observed: np.ndarray, protocol: Protocol) -> tuple[np.ndarray, np.ndarray]:
    count = protocol.history_days or max(int(round(len(observed) * protocol.history_share, 9)), 1)
    if len(observed) < 2:
        raise InputError("The records cover one day; a verification needs a day of history and another.")
    if count >= len(observed):
        raise InputError(
            f"history_days = {count} leaves none of the {len(observed)} observed days to verify."
        )
    return observed[:count], observed[count:]


def _tiles(
    scenario: Scenario, history: pd.DataFrame, measured: list[pd.DataFrame]
) -> tuple[Tessellation, Tessellation]:
    """The candidates and the locations. Even the origin of the grid comes from history alone."""
    candidates = tessellate(scenario, history, None)[0]
    if (
        scenario.tiles is not None
        or scenario.coverage == "land"
        or scenario.tiling in ("adaptive", "voronoi")
    ):
        return candidates, candidates
    if scenario.boundary is not None:
        return candidates, tessellate(scenario, None, None)[0]
    points = pd.concat([table[["lat", "lng"]] for table in measured])
    if not isinstance(candidates, SquareTiles):
        return candidates, tessellate(scenario, points, None)[0]
    keys = candidates.grid.keys(points["lat"].to_numpy(), points["lng"].to_numpy())
    return candidates, SquareTiles(candidates.grid, np.unique(keys[keys >= 0]))
