"""The facts that an owner declares to be public. No record is opened to find them."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from stsepr_mesa.catalogue import DEFAULT_MODEL
from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.messages import InputError, note, without_notes
from stsepr_mesa.data.zones import zone_of
from stsepr_mesa.fitting.profile import USUAL_PERIOD
from stsepr_mesa.fitting.tiling import read_layers, tessellate
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources.stations import as_points, read_stations
from stsepr_mesa.space.sphere import lat_lng, unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

_REFUSED = {
    "keep_ids": "it would publish real ids",
    "homes": "it would publish where real people live",
    "attributes": "it would publish real people's own columns",
    "timing_from": "that profile may have been fitted to the same people",
    "relevance_law_from": "that profile may have been fitted to the same people",
    "profile": "a release is fitted to records",
}


@dataclass(frozen=True)
class Public:
    """A map and a period that would be the same for any records."""

    tiles: Tessellation
    weights: np.ndarray | None  # of the tiles, if a public layer or column gives any
    start: datetime
    days: float
    timezone: str
    are_stations: bool

    @property
    def clock(self) -> Clock:
        """The period, on the wall clock."""
        return Clock(self.start, self.days)


def public_facts(scenario: Scenario, is_survey: bool) -> Public:
    """Refuse a scenario that leaves any of them to the records, or that would publish people."""
    _check(scenario, is_survey)
    stations = None if scenario.stations is None else as_points(read_stations(scenario))
    laying = scenario.given.keys() & {"tiling", "tile_size", "grid_crs", "h3_resolution", "tiles"}
    are_stations = stations is not None and not laying
    has_sites = scenario.tiling == "zones" or (scenario.tiling == "voronoi" and stations is not None)
    if not (are_stations or has_sites) and scenario.boundary is None and scenario.tiles is None:
        raise InputError(
            "Give the map as public, with --boundary FILE, or with a table of stations or tiles. A map "
            "that is laid over the records would show where single people went."
        )
    if scenario.tiling == "adaptive" and not without_notes(lambda: read_layers(scenario)):
        raise InputError('For a release, tiling = "adaptive" needs a public poi_layer or population_layer.')
    if are_stations and scenario.boundary is not None:
        note("The stations are the map, so the boundary is not used. Their table says which count.")
    unbounded = {key: value for key, value in scenario.given.items() if key not in ("boundary", "coverage")}
    tiling = tessellate(Scenario(**unbounded) if are_stations else scenario, None, stations)
    middle = lat_lng(np.median(unit_vectors(tiling.tiles.lat, tiling.tiles.lng), axis=0))
    zone = scenario.timezone or zone_of(*map(float, middle))
    start, days = scenario.start or USUAL_PERIOD[0], scenario.days or USUAL_PERIOD[1] + 1
    if start.tzinfo is not None:
        start = pd.Timestamp(start).tz_convert(ZoneInfo(zone)).tz_localize(None).to_pydatetime()
    return Public(tiling.tiles, tiling.relevance, start, days, zone, are_stations)


def _check(scenario: Scenario, is_survey: bool) -> None:
    for key, reason in _REFUSED.items():
        if getattr(scenario, key) is not None and getattr(scenario, key) is not False:
            raise InputError(f"{key} does not go with publishing: {reason}.")
    if scenario.model != DEFAULT_MODEL or "scheduler" in scenario.given:
        raise InputError(f"Only {DEFAULT_MODEL}, with its own scheduler, can be fitted with a guarantee.")
    if not is_survey and (scenario.start is None or scenario.days is None):
        raise InputError(
            "Give the period as public, with --start DATE and --days N. The records' own first and last "
            "dates may each be one person's."
        )
    if not is_survey and scenario.days is not None and scenario.days < 1:
        raise InputError("A release needs a period of a day or more.")
    if scenario.friends is not None:
        note("Friendships are left out of the fit, since each is about two people. The release has its own.")
