"""WHERE and WHERE3 (Isaacman et al. 2012): two or three places each, drawn from the population's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.spatial import KDTree

from stsepr_mesa.core.arrays import NONE, Row
from stsepr_mesa.core.checks import require
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.components import NamedModel, Settings
from stsepr_mesa.core.draws import Key, Stream, uniform, uniforms, weighted_choice
from stsepr_mesa.core.jit import jitable, kernel, only_with
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.evidence.anchors import favourites, find_homes, find_workplaces
from stsepr_mesa.evidence.sums import Fitter, Kinds, OnTiles, Scope, Sums, Tally
from stsepr_mesa.movement.base import OTHERS, Learnt, Map, Rule, Run, World
from stsepr_mesa.movement.tree import distance_km, tile_rows
from stsepr_mesa.movement.walks import HOPPING
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, haversine_km, unit_vectors

_WHERE = {**HOPPING, "destination": "where", "scheduler": "calls", "exclude": "nothing"}
_ISAACMAN = "Isaacman et al. (2012), Human Mobility Modeling at Metropolitan Scales, MobiSys"
_FEWEST_IN_AREA = 10  # residents, for a tile to have its own distribution of commutes


class WhereSettings(Settings):
    """WHERE."""

    places: int = Field(2, ge=2, le=3, description="WHERE's places a person: home, work and maybe a third.")


class WherePlaces(NamedTuple):
    """Where people live and work. Distances are in half-widths of a ring, and rows end in a count."""

    half_width: np.ndarray  # km: the median distance from a tile to the nearest other
    homes: np.ndarray  # people, by tile
    workplaces: np.ndarray
    third_places: np.ndarray
    commutes: np.ndarray  # rows of (home tile, or NONE for everyone; distance; people)
    third_distances: np.ndarray  # rows of (from home, from work, people)
    hourly: np.ndarray  # records, by pool and hour
    pool: np.ndarray  # by tile: the row of `hourly` that it shares, or NONE

    def check(self, tiles: int) -> None:
        """Refuse counts that do not fit the tiles."""
        for name in ("homes", "workplaces", "third_places"):
            require(self, name, (tiles,))
        require(self, "hourly", (len(self.hourly), 24))
        require(self, "pool", (tiles,), NONE, len(self.hourly) - 1)


def _places(records: Stays, scope: Scope, half_width: float) -> list[Tally]:
    """People's three places and the distances between them, and records by tile and hour."""
    home, work = find_homes(records), find_workplaces(records)[0]
    third, points = favourites(records, [home, work]), records.tiles.to_numpy()

    def apart(a: np.ndarray, b: np.ndarray, person: np.ndarray) -> np.ndarray:
        return np.rint(haversine_km(*points[a[person]].T, *points[b[person]].T) / half_width).astype(np.int64)

    works, has_third = np.flatnonzero(work != NONE), np.flatnonzero(third != NONE)
    commute = apart(home, work, works)
    return [
        *(OnTiles(np.arange(len(home)), place) for place in (home, work, third)),
        Kinds(works, (np.full(len(works), NONE), commute)),
        Kinds(works, (home[works], commute), fewest_on_tile=_FEWEST_IN_AREA),
        Kinds(has_third, (apart(home, third, has_third), apart(work, third, has_third))),
        OnTiles(records.person, records.tile, scope.most_records, hour=records.hour),
    ]


def _estimate(sums: Sums) -> WherePlaces:
    points = unit_vectors(sums.scope.tiles.lat, sums.scope.tiles.lng)
    spacing = np.median(KDTree(points).query(points, [2])[0]) * EARTH_RADIUS_KM
    half_width = round(float(np.clip(spacing, 0.001, 1000)), 4)
    *people, commutes, local, third_distances, busy = sums(_places, half_width)
    # The tiles of a pool have equal rows, so one is kept for them all.
    rows, pool, tiles = np.unique(busy, axis=0, return_inverse=True, return_counts=True)
    hourly = np.rint(rows * tiles[:, None]).astype(np.int64)
    commutes = np.vstack([commutes, local])
    return WherePlaces._make([np.array(half_width), *people, commutes, third_distances, hourly, pool.ravel()])


class Where(Rule):
    """A workplace lies on the ring of a drawn commute, and a third place on rings around both."""

    name = "where"
    fitter = Fitter("where", WherePlaces, _estimate)
    settings = WhereSettings
    choices = {"destination": ("where",)}
    traits = {"third": "i4"}
    tables = {"busy": np.zeros((0, 0), np.float32), "hour_of_tick": np.zeros(0, np.int64)}  # by hour and tile
    weighs_tiles = False
    models = {
        "where": NamedModel(
            "A home and a workplace each, drawn from the population's.", _ISAACMAN, _WHERE, ()
        ),
        "where3": NamedModel("WHERE, with a third place.", _ISAACMAN, {**_WHERE, "places": 3}, ()),
    }

    def __init__(self, given: Any, learnt: Learnt) -> None:
        self.given, self.fit = given, learnt.fit("where")

    def map(self, land: Map) -> Map:
        return land._replace(residents=np.pad(self.fit.homes, (0, len(land.tiles) - len(self.fit.homes))))

    def draw(self, run: Run, people: pd.DataFrame) -> dict[str, Any]:
        fit, homes = self.fit, people["home"].to_numpy(np.int64)
        points, width = tile_rows(run.tiles), float(fit.half_width)

        def on_rings(
            counts: np.ndarray, centres: np.ndarray, radii: np.ndarray, keys: np.ndarray
        ) -> np.ndarray:
            chosen, weights = np.empty(len(homes), np.int64), counts[counts > 0].astype(float)
            _draw_on_rings(
                points, np.flatnonzero(counts), weights, centres.copy(), radii * width, width, keys, chosen
            )
            return chosen

        work, third = np.full((2, len(homes)), NONE)
        if fit.workplaces.any():
            keys, (area, distance, count) = run.keys(Stream.WORKPLACES, people), fit.commutes.T
            own, below = np.where(np.isin(homes, area), homes, NONE), np.append(0, np.cumsum(count))
            low, high = below[np.searchsorted(area, own)], below[np.searchsorted(area, own, "right")]
            row = np.searchsorted(below, low + uniforms(keys, -2) * (high - low), "right") - 1
            work = on_rings(fit.workplaces, homes[:, None], distance[row, None], keys)
        if self.given.places == 3 and fit.third_places.any():
            keys = run.keys(Stream.THIRD_PLACES, people)
            row = weighted_choice(fit.third_distances[:, 2], uniforms(keys, -2))
            third = on_rings(
                fit.third_places, np.column_stack([homes, work]), fit.third_distances[row, :2], keys
            )
        return {"work": np.where(work >= 0, work, people["work"]), "third": third}

    def arrays(self, run: Run, sampler: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        busy, pooled = np.zeros((24, len(run.tiles)), np.float32), np.flatnonzero(self.fit.pool >= 0)
        pool = self.fit.pool[pooled]
        busy[:, pooled] = self.fit.hourly[pool].T / np.bincount(pool)[pool]
        return {"busy": busy, "hour_of_tick": np.array(run.clock.tick_starts.hour, np.int64)}


@jitable
def hop(world: World, person: Row, key: Key) -> int:
    """One of the person's places, by how busy each is at this hour."""
    busy = world.busy[world.hour_of_tick[world.activities[person.cursor].start // HOUR]]
    chosen, total, any_place, places = NONE, 0.0, NONE, 0
    for tile in (person.home, person.work, person.third):
        if tile != NONE and not (world.rules[0].exclude_current and tile == person.tile):
            places += 1
            total += busy[tile]
            any_place = tile if uniform(key, 2 * places) * places < 1 else any_place
            chosen = tile if uniform(key, 2 * places + 1) * total < busy[tile] else chosen
    return any_place if chosen == NONE else chosen


@only_with(OTHERS, NONE)
def nearest_place(world: World, person: Row, tile: int) -> int:
    """Where a twin begins a day that its real person began on `tile`."""
    nearest = person.home
    for place in (person.work, person.third):
        if place != NONE and distance_km(world.tiles, tile, place) < distance_km(world.tiles, tile, nearest):
            nearest = place
    return nearest


@kernel
def _draw_on_rings(
    tiles: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    half_width: float,
    keys: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """For each person, a candidate on the rings around all their centres, by weight; else the best fit."""
    for person in range(len(keys)):
        best, total = np.inf, 0.0
        chosen[person] = NONE
        for index in range(len(candidates)):
            misfit = 0.0
            for ring in range(centres.shape[1]):
                centre = centres[person, ring]
                if centre == candidates[index]:
                    misfit = np.inf
                elif centre != NONE:
                    km = distance_km(tiles, centre, candidates[index])
                    misfit = max(misfit, abs(km - radii[person, ring]))
            if misfit <= half_width:
                total += weights[index]
                if uniform(keys[person], index) * total < weights[index]:
                    chosen[person] = candidates[index]
            elif total == 0 and misfit < best:
                chosen[person], best = candidates[index], misfit
