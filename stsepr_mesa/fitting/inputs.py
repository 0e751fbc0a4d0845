"""Everything that a run takes from files. Reading and fitting once serves any number of seeds."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.messages import InputError, logger, note
from stsepr_mesa.data.attributes import read_attributes
from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.layers import read_area, read_homes
from stsepr_mesa.data.layout import Layout
from stsepr_mesa.data.stays import WHOLE_DAYS, Stays, wall_micros
from stsepr_mesa.data.survey import Survey
from stsepr_mesa.evidence.sums import OnTiles, Sums
from stsepr_mesa.fitting.borrowing import lent_fits
from stsepr_mesa.fitting.fitters import FITS, TIMING_FITS, learn, needed_fits
from stsepr_mesa.fitting.history import History, read_history
from stsepr_mesa.fitting.profile import USUAL_PERIOD, Profile
from stsepr_mesa.fitting.survey import fit_survey
from stsepr_mesa.fitting.tiling import (
    Residents,
    pooled_tiling,
    read_layers,
    residents_on,
    tessellate,
)
from stsepr_mesa.fitting.trials import Trials
from stsepr_mesa.metrics.summary import reference
from stsepr_mesa.people.generating import GraphShape
from stsepr_mesa.people.graph import numbered_edges
from stsepr_mesa.roads.network import RoadNetwork
from stsepr_mesa.scenario import MAX_DAYS, Scenario
from stsepr_mesa.schedulers.given import Script
from stsepr_mesa.sources.account import describe_period, say_account
from stsepr_mesa.sources.census import describe_zones, read_census
from stsepr_mesa.sources.commutes import read_commutes
from stsepr_mesa.sources.geography import describe_place
from stsepr_mesa.sources.reading import read_inferring
from stsepr_mesa.sources.settings import Kind
from stsepr_mesa.sources.survey import is_survey, read_survey
from stsepr_mesa.space.census import Census
from stsepr_mesa.space.overlay import gaps_to
from stsepr_mesa.space.regions import journey_limit
from stsepr_mesa.space.relevance import PowerLaw, counted_relevance
from stsepr_mesa.space.tessellation import OUTSIDE
from stsepr_mesa.space.zoning import NEAR_KM

_PEOPLE = 1000  # with neither records nor a profile
_SAMPLE = 20_000  # people, at most, who stand for the residents of a census
_FEWEST_KNOWN = 0.1  # the share of a graph's people who must have records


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
    residents: Residents | None = None
    kinds: np.ndarray | None = None  # of `edges`, as the file words them
    roads: RoadNetwork | None = None
    areas: dict[Path, shapely.Geometry] = field(default_factory=dict)  # the interventions' files
    attributes: pd.DataFrame | None = None  # the user's own columns of the people table


class Tables(NamedTuple):
    """A scenario's files, as read."""

    records: pd.DataFrame | None
    stations: gpd.GeoDataFrame | None
    friends: pd.DataFrame | None
    homes: pd.DataFrame | None
    kind: Kind = "check-ins"
    survey: Survey | None = None  # in place of records


def read_tables(scenario: Scenario) -> Tables:
    """Read and clean the records, friendships and homes that a scenario names."""
    friends = None if scenario.friends is None else read_friends(scenario.friends, scenario.encoding)
    records, stations, kind, survey = None, None, scenario.kind, None
    if scenario.records is not None and is_survey(scenario.records, scenario):
        kind, survey = "survey", read_survey(scenario.records, scenario)
    elif scenario.records is not None:
        records, stations, kind = read_inferring(scenario.records, scenario)
    homes = None if scenario.homes is None else read_homes(scenario.homes, scenario.encoding)
    return Tables(records, stations, friends, homes, kind, survey)


def read_roads_and_areas(scenario: Scenario) -> tuple[RoadNetwork | None, dict[Path, shapely.Geometry]]:
    """The files that a run needs, and no fit."""
    roads = None if scenario.roads is None else RoadNetwork.read(scenario.roads)
    return roads, {path: read_area(path, scenario.encoding) for path in scenario.area_files}


def load_inputs(
    scenario: Scenario, fits: Collection[str] | None = None, tables: Tables | None = None
) -> Inputs:
    """Read the files unless `tables` has them, and fit what the scenario needs or else what is named."""
    wanted = needed_fits(scenario) if fits is None else set(fits)
    records, _, friends, homes, _, survey = tables = tables or read_tables(scenario)
    roads, areas = read_roads_and_areas(scenario)
    ids = _everyone(records, friends, homes)
    edges = None if friends is None or ids is None else numbered_edges(friends, ids)

    graph = None
    if friends is not None:  # an empty list says that nobody has a friend
        graph = (
            GraphShape(np.ones(1, int)) if edges is None or ids is None else GraphShape.of(edges, len(ids))
        )
    census = _read_census(scenario, survey is not None)
    lent = lent_fits(scenario, wanted)
    borrowed = {name: lent[name] for name in TIMING_FITS if name in lent}
    if scenario.profile:
        profile, history = Profile.load(scenario.profile), None
        residents = residents_on(scenario, profile.tiles, read_layers(scenario), is_seen=True)
        _check_pooled(scenario, profile)
        _give_account(f"the profile {scenario.profile.name}", profile)
    elif survey is not None:
        (profile, residents), history = fit_survey(scenario, survey), None
    elif records is None:
        tiling, history = tessellate(scenario, None, None, census), None
        people = round(np.clip(census.population, 1, _SAMPLE)) if census and census.population else _PEOPLE
        profile = Profile(
            tiling.tiles, tiling.relevance, people, *USUAL_PERIOD, scenario.timezone, None, {}, None
        )
        residents = tiling.residents
        _give_account("the map", profile, with_people=False)
    else:
        profile, history, residents = _learn(scenario, tables, graph, wanted - borrowed.keys())
    if "habits" in lent and "habits" not in profile.fits:
        borrowed["habits"] = lent["habits"]
    people = profile.people if ids is None else len(ids)
    profile = replace(profile, fits=profile.fits | borrowed, people=people, graph=graph or profile.graph)
    profile = replace(profile, census=_with_commutes(scenario, census or profile.census))
    home_tiles = None if homes is None else _home_tiles(homes, profile)
    kinds = None
    if friends is not None and ids is not None and "kind" in friends:
        ends = [ids.get_indexer(friends[end]) for end in ("source", "target")]
        kinds = friends["kind"].to_numpy(object)[np.lexsort((np.maximum(*ends), np.minimum(*ends)))]
    own = None if scenario.attributes is None else read_attributes(scenario.attributes, scenario.encoding)
    return Inputs(
        profile, ids, edges, home_tiles, _law(scenario), history, None, residents, kinds, roads, areas, own
    )


def fit(scenario: Scenario) -> Profile:
    """A profile of the scenario's records or zones that serves every model that needs only aggregates."""
    if scenario.records is None and scenario.zones is None:
        raise InputError("There is nothing to fit: give records or zones.")
    fits = () if scenario.records is None else FITS
    return load_inputs(scenario.replace(homes=None, attributes=None), fits).profile


def _read_census(scenario: Scenario, is_survey: bool) -> Census | None:
    """Zones need no residents if something else says where people live."""
    if scenario.zones is None:
        return None
    others = scenario.records, scenario.profile, scenario.population_layer
    census = read_census(scenario, needs_residents=all(source is None for source in others))
    if census.population is None and not is_survey:
        note(
            "The zones have no column 'population', so they do not say where people live. "
            'To name one, set zone_columns = {population = "its name"}.'
        )
    return census


def _with_commutes(scenario: Scenario, census: Census | None) -> Census | None:
    if census is None and (idle := scenario.given.keys() & {"commutes", "commute_law"}):
        raise InputError(f"{min(idle)} needs zones, and the profile has none.")
    if census is None or scenario.commutes is None:
        return census
    table = read_commutes(scenario.commutes, census, scenario.zone_columns, scenario.encoding)
    return replace(census, commutes=table)


def _give_account(name: str, profile: Profile, with_people: bool = True) -> None:
    """As `sources` does for records."""
    tiles = profile.tiles
    lines = {
        "People": f"{profile.people:,}",
        "Period": describe_period(profile.start, profile.days, profile.timezone),
    }
    place = {"Place": describe_place(tiles.lat, tiles.lng), "Tiles": tiles.describe()}
    if profile.census:
        place["Census"] = describe_zones(profile.census)
    say_account(f"Read {name}.", (lines if with_people else {}) | place)


def _check_pooled(scenario: Scenario, profile: Profile) -> None:
    """A profile cannot be pooled after the fact, since it no longer knows who was where."""
    if (profile.reference or profile.day_reference) is None or profile.min_people >= scenario.min_people:
        return
    problem = (
        f"The profile {Path(str(scenario.profile)).name} was fitted with min_people = {profile.min_people}"
    )
    if "min_people" in scenario.given:
        raise InputError(f"{problem}. For min_people = {scenario.min_people}, fit the records again.")
    note(f"{problem}, so it and this run may show where single people live. Fit it again before sharing.")


def _learn(
    scenario: Scenario, tables: Tables, graph: GraphShape | None, wanted: set[str]
) -> tuple[Profile, History | None, Residents | None]:
    """The profile, any history to be replayed, and any residents from a layer of population."""
    records, stations, friends, homes, kind, _ = tables
    assert records is not None
    lived_at = (
        (homes["lat"].to_numpy(), homes["lng"].to_numpy()) if homes is not None and "lat" in homes else None
    )
    tiling, pooled, records = pooled_tiling(scenario, records, stations, lived_at)
    wall, zone = records["datetime"].dt.tz_localize(None), records["datetime"].dt.tz
    start, last = wall.min().normalize(), wall.max().normalize()
    if (last - start).days >= MAX_DAYS:
        raise InputError(
            f"The records run from {start:%Y-%m-%d} to {last:%Y-%m-%d}; the limit is {MAX_DAYS:,} days. "
            "Is one of those dates a mistake?"
        )
    seen, edges = Stays.of_records(records), None
    if friends is not None:
        everyone = pd.concat([seen.people.to_series(), friends["source"], friends["target"]])
        edges = numbered_edges(friends, pd.Index(everyone.unique()))
    if "history" in wanted and (pooled.same[seen.tile] == OUTSIDE).any():
        note(
            f"Places with fewer than min_people = {scenario.min_people} people are replayed at stand-ins "
            "nearby. min_people = 1 replays them exactly."
        )
    if len(seen.people) < scenario.min_people:
        note(
            f"The records are of fewer than min_people = {scenario.min_people} people, so their places are "
            "spread over one wide area. min_people = 1 keeps the real places, which are not safe to share."
        )
    limit = journey_limit(pooled.exact, seen.person, seen.tile, scenario.min_people)
    known = {"relevance": tiling.relevance, "off_land": tiling.off_land, "simulate": Trials(graph, limit)}
    sums, supplied = Sums(seen, pooled, scenario.outages, edges, **known), tiling.relevance is not None
    visits = sums(lambda records, scope: OnTiles(records.person, records.tile, scope.most_records))
    relevance = counted_relevance(visits) if tiling.relevance is None else tiling.relevance
    days, fits = sums.scope.days, learn(sums, wanted)
    if {"bursty", "rides"} & fits.keys() and (lost := days - np.diff(sums.scope.spans).sum() / DAY) > 0:
        logger.warning(  # not a note, since the report's comparison has its own
            f"Collection seems to have failed for {round(lost, 1):g} of the {days} days. Synthetic people "
            "carry on through them, so expect more records than the real data hold."
        )
    real = reference(records, pooled.exact, friends, scenario.outages, scenario.min_people)
    real = replace(real, summary=replace(real.summary, tile_visits=visits))
    law = None if supplied or scenario.min_people == 1 else _fitted_law(np.bincount(seen.tile))
    period = start.to_pydatetime(), days, zone and str(zone)
    profile = Profile(
        pooled.shown,
        relevance,
        len(seen.people),
        *period,
        graph,
        fits,
        real,
        scenario.min_people,
        limit,
        law,
        kind,
        _is_complete(records, seen),
        layout=Layout.carried_by(tables.records),
    )
    if "history" not in wanted:
        return profile, None, tiling.residents
    moved = replace(seen, tile=pooled.moved(seen.person, seen.tile))
    return profile, read_history(moved, records), tiling.residents


def _is_complete(records: pd.DataFrame, seen: Stays) -> bool:
    """Whether the records state stays that leave time only for travel."""
    if "leaving_datetime" not in records:
        return False
    end = wall_micros(records["leaving_datetime"].fillna(records["datetime"]))
    following = np.where(np.roll(seen.continues, -1), np.roll(seen.start, -1), end)
    return replace(seen, end=np.minimum(end, following)).share_covered() >= WHOLE_DAYS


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
        everyone = befriended.nunique()
        if (known := everyone - len(strangers)) < _FEWEST_KNOWN * everyone:
            few = (
                f"Only {known:,} of the {everyone:,} ids in the friendships are"
                if known
                else "No id in the friendships is"
            )
            raise InputError(
                f"{few} in the records. They have ids such as {strangers[0]!r} and {recorded[0]!r}. "
                "Write ids alike in both files, or keep only the friendships of the people in the records."
            )
        note(
            f"{len(strangers):,} people in the friendships have no record. They are simulated too.",
            f"One is {strangers[0]!r}.",
        )
    ids = recorded.append(strangers)
    if records is None and homes is not None:
        ids = ids.union(pd.Index(homes["uid"]))
    return ids.sort_values().rename(None) if len(ids) else None


def _home_tiles(homes: pd.DataFrame, profile: Profile) -> pd.Series:
    tiles = profile.tiles
    if "lat" in homes:
        lat, lng = homes["lat"].to_numpy(), homes["lng"].to_numpy()
        tile = tiles.locate(lat, lng)
        if profile.min_people > 1:
            near, km = gaps_to(tiles, lat, lng)
            close = (tile == OUTSIDE) & (km <= NEAR_KM)
            if close.any():
                note(f"{close.sum():,} homes lie on no tile of the pooled map, and take the nearest.")
            tile = np.where(close, near, tile)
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
    lender = Profile.load(scenario.relevance_law_from)
    law = lender.relevance_law or _fitted_law(lender.relevance)
    if law is None:
        raise InputError(
            f"{scenario.relevance_law_from} has fewer than 10 tiles of relevance 1 or more to fit."
        )
    return law


def _fitted_law(relevance: np.ndarray | None) -> PowerLaw | None:
    return None if relevance is None or (relevance >= 1).sum() < 10 else PowerLaw.fit(relevance)
