"""Everything that a run takes from files. Reading and fitting once serves any number of seeds."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.layers import read_area, read_homes
from stsepr_mesa.engine.setup import Script
from stsepr_mesa.fitting.evidence import Evidence
from stsepr_mesa.fitting.fitters import FITS, TIMING_FITS, learn, needed_fits
from stsepr_mesa.fitting.history import History, read_history
from stsepr_mesa.fitting.observations import Observations, opens_group
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.fitting.tiling import (
    Tiling,
    counted_relevance,
    on_tiles,
    read_layers,
    residents_on,
    tessellate,
)
from stsepr_mesa.messages import InputError, note
from stsepr_mesa.metrics.summary import reference
from stsepr_mesa.roads.network import RoadNetwork
from stsepr_mesa.scenario import BUNDLED, MAX_DAYS, Scenario
from stsepr_mesa.social.graph import degrees, numbered_edges
from stsepr_mesa.sources.reading import read_inferring
from stsepr_mesa.space.relevance import PowerLaw
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation
from stsepr_mesa.timing.clock import DAY

# With neither records nor a profile: a thousand people for a week, from a Monday.
_PEOPLE, _START, _DAYS = 1000, datetime(2024, 1, 1), 7.0
_LENT_BY_DEFAULT = {"bursty": "the times of moves", "habits": "the habits of exploring and travelling"}


@dataclass(frozen=True)
class Inputs:
    """Unlike the profile, these name people, so they are never stored."""

    profile: Profile
    ids: pd.Index | None  # everyone in the files, in order
    edges: np.ndarray | None  # between positions in `ids`
    homes: pd.Series | None  # tile numbers by id
    relevance_law: PowerLaw
    history: History | None = None
    script: Script | None = None  # replaces the scheduler
    residents: np.ndarray | None = None  # of each of the profile's tiles, from a layer of population
    kinds: np.ndarray | None = None  # of `edges`, as the file words them
    roads: RoadNetwork | None = None
    areas: dict[Path, shapely.Geometry] = field(default_factory=dict)  # the interventions' files


class Tables(NamedTuple):
    """A scenario's files, as read."""

    records: pd.DataFrame | None
    stations: gpd.GeoDataFrame | None
    friends: pd.DataFrame | None
    homes: pd.DataFrame | None


def read_tables(scenario: Scenario) -> Tables:
    friends = None if scenario.friends is None else read_friends(scenario.friends, scenario.encoding)
    records = stations = None
    if scenario.records is not None:
        records, stations, _ = read_inferring(scenario.records, scenario)
    homes = None if scenario.homes is None else read_homes(scenario.homes, scenario.encoding)
    return Tables(records, stations, friends, homes)


def load_inputs(
    scenario: Scenario, fits: Collection[str] | None = None, tables: Tables | None = None
) -> Inputs:
    """Read the files unless `tables` has them, and fit what the scenario needs or else what is named."""
    wanted = needed_fits(scenario) if fits is None else set(fits)
    records, stations, friends, homes = tables = tables or read_tables(scenario)
    roads = None if scenario.roads is None else RoadNetwork.read(scenario.roads)
    areas = {path: read_area(path, scenario.encoding) for path in scenario.area_files}
    ids = _everyone(records, friends, homes)
    edges = None if friends is None or ids is None else numbered_edges(friends, ids)

    lent = _lent_fits(scenario, wanted)
    borrowed = {name: lent[name] for name in TIMING_FITS if name in lent}
    if scenario.profile:
        profile, history = Profile.load(scenario.profile), None
        residents = residents_on(profile.tiles, read_layers(scenario))
    else:
        tiling = tessellate(scenario, records, stations)
        profile, history = _learn(scenario, tables, tiling, wanted - borrowed.keys())
        residents = tiling.residents
    if "habits" in lent and "habits" not in profile.fits:
        borrowed["habits"] = lent["habits"]
    profile = replace(
        profile, fits=profile.fits | borrowed, people=profile.people if ids is None else len(ids)
    )
    if friends is not None:  # an empty list says that nobody has a friend
        friendships = np.zeros(1, int) if edges is None else degrees(edges, profile.people)
        profile = replace(profile, degree_counts=np.bincount(friendships))
    home_tiles = None if homes is None else _home_tiles(homes, profile.tiles)
    kinds = None
    if friends is not None and ids is not None and "kind" in friends:
        ends = [ids.get_indexer(friends[end]) for end in ("source", "target")]
        kinds = friends["kind"].to_numpy(object)[np.lexsort((np.maximum(*ends), np.minimum(*ends)))]
    return Inputs(
        profile, ids, edges, home_tiles, _law(scenario), history, None, residents, kinds, roads, areas
    )


def fit(scenario: Scenario) -> Profile:
    """A profile of the scenario's records that serves every model that needs only aggregates."""
    if scenario.records is None:
        raise InputError("There is nothing to fit: give records.")
    return load_inputs(scenario, FITS).profile


def _lent_fits(scenario: Scenario, wanted: set[str]) -> dict[str, Any]:
    """Those of `timing_from`. With nothing to learn from, the default model takes New York's."""
    no_data = scenario.records is None and scenario.profile is None
    if scenario.timing_from:
        lent = Profile.load(scenario.timing_from).fits
        if missing := (wanted & {*TIMING_FITS, *(["habits"] if no_data else [])}) - lent.keys():
            raise InputError(
                f"timing_from = {scenario.timing_from} has no {min(missing)!r} fit to lend. "
                "`stsepr fit` writes a profile with every fit."
            )
        return lent
    if not no_data or not (needed := wanted & _LENT_BY_DEFAULT.keys()):
        return {}
    what = " and ".join(words for name, words in _LENT_BY_DEFAULT.items() if name in needed)
    advice = ' Check-ins are sparse; for whole days, set scheduler = "hours".' if "bursty" in needed else ""
    note(
        f"There are no records, so {what} are borrowed from New York's check-ins of 2012. "
        f"timing_from names another profile.{advice}"
    )
    lent = Profile.load(BUNDLED / "nyc.profile.json").fits
    return {name: lent[name] for name in needed}


def _learn(
    scenario: Scenario, tables: Tables, tiling: Tiling, wanted: set[str]
) -> tuple[Profile, History | None]:
    records, stations, friends, _ = tables
    tiles, supplied, off_land, _ = tiling
    if records is None:
        return Profile(tiles, supplied, _PEOPLE, _START, _DAYS, scenario.timezone, None, {}, None), None
    records = on_tiles(records, tiles, stations)
    wall, zone = records["datetime"].dt.tz_localize(None), records["datetime"].dt.tz
    start, last = wall.min().normalize(), wall.max().normalize()
    if (last - start).days >= MAX_DAYS:
        raise InputError(
            f"The records run from {start:%Y-%m-%d} to {last:%Y-%m-%d}; the limit is {MAX_DAYS:,} days. "
            "Is one of those dates a mistake?"
        )
    seen, edges = Observations.of(records), None
    if friends is not None:
        everyone = pd.concat([records["uid"][opens_group(seen.person)], friends["source"], friends["target"]])
        edges = numbered_edges(friends, pd.Index(everyone.unique()))
    relevance = counted_relevance(records, tiles) if supplied is None else supplied
    evidence = Evidence(seen, tiles, relevance, supplied is not None, edges, off_land, scenario.outages)
    days, fits = (last - start).days + 1, learn(evidence, wanted)
    if "bursty" in fits and (lost := days - np.diff(evidence.spans).sum() / DAY) > 0:
        note(
            f"Collection seems to have failed for {lost:.1f} of the {days} days. Synthetic people carry on "
            "through them, so expect more records than the real data hold."
        )
    real = reference(records, tiles, friends)
    profile = Profile(
        tiles, relevance, seen.people, start.to_pydatetime(), days, zone and str(zone), None, fits, real
    )
    return profile, read_history(seen, records) if "history" in wanted else None


def _everyone(
    records: pd.DataFrame | None, friends: pd.DataFrame | None, homes: pd.DataFrame | None
) -> pd.Index | None:
    """People are those in the records or the friendships; without records, also those with a home."""
    recorded = pd.Index([] if records is None else records["uid"].unique(), dtype=str)
    befriended = pd.Index(
        [] if friends is None else pd.concat([friends["source"], friends["target"]]), dtype=str
    )
    strangers = befriended.unique().difference(recorded)
    if len(recorded) and len(strangers):
        if not befriended.isin(recorded).any():
            raise InputError(
                f"No id in the friendships (such as {strangers[0]!r}) is in the records ({recorded[0]!r})."
            )
        note(
            f"{len(strangers):,} people in the friendships, such as {strangers[0]!r}, have no record. "
            "They are simulated too."
        )
    ids = recorded.append(strangers)
    if records is None and homes is not None:
        ids = ids.union(pd.Index(homes["uid"]))
    return ids.sort_values().rename(None) if len(ids) else None


def _home_tiles(homes: pd.DataFrame, tiles: Tessellation) -> pd.Series:
    if "lat" in homes:
        tile = tiles.locate(homes["lat"].to_numpy(), homes["lng"].to_numpy())
    else:
        tile = tiles.ids.astype(str).get_indexer(homes["tile"])
    lost = homes["uid"][tile == OUTSIDE]
    if len(lost):
        raise InputError(
            f"{len(lost):,} of the {len(homes):,} homes lie on no tile, such as that of {lost.iloc[0]!r}. "
            'To tile places with no record too, give a boundary and coverage = "land".'
        )
    return pd.Series(tile, index=pd.Index(homes["uid"]))


def _law(scenario: Scenario) -> PowerLaw:
    if scenario.relevance_law_from is None:
        return PowerLaw()
    relevance = Profile.load(scenario.relevance_law_from).relevance
    if relevance is None or (relevance >= 1).sum() < 10:
        raise InputError(
            f"{scenario.relevance_law_from} has fewer than 10 tiles of relevance 1 or more to fit."
        )
    return PowerLaw.fit(relevance)
