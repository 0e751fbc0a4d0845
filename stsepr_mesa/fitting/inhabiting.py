"""A run's map with its residents and their jobs, from a census or a layer of population."""

from typing import Any

import numpy as np

from stsepr_mesa.fitting.borrowing import lender_of_days
from stsepr_mesa.fitting.inputs import Inputs
from stsepr_mesa.movement.base import Map
from stsepr_mesa.movement.commuting import Commuting
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.overlay import grown
from stsepr_mesa.space.regions import CITY_KM
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.space.zoning import NEAR_KM, Zoning

_ADDED_SHARE = 0.05  # of the relevance that the records show, at most, for all the tiles that they missed


def inhabited(land: Map, scenario: Scenario, inputs: Inputs) -> tuple[Map, Zoning | None]:
    """The map with any tiles that its residents need, and any census on it."""
    profile, census = inputs.profile, inputs.profile.census
    # Records leave out the places where nobody was seen, though people live there.
    is_seen = bool(profile.reference or profile.day_reference) and scenario.coverage != "land"
    if census and census.counts and is_seen:
        counted = np.any([values > 0 for values in census.counts.values()], axis=0)
        land = _on_more_tiles(land, grown(land.tiles, census.zones.geometry()[counted]))
    if inputs.residents is not None:
        (tiles, weights), own = inputs.residents, len(profile.tiles)
        number = np.arange(len(tiles))
        if len(tiles) > own:
            land = _on_more_tiles(land, land.tiles.covering(tiles.lat[own:], tiles.lng[own:]))
            number[own:] = land.tiles.locate(tiles.lat[own:], tiles.lng[own:])
        land = land._replace(residents=np.bincount(number, weights, len(land.tiles)), sleepers=None)
    if census is None:
        return land, None
    dwellings = None if inputs.residents is None else land.residents
    zoning = Zoning.of(census, land.tiles, dwellings, CITY_KM if is_seen else NEAR_KM)
    residents = zoning.on_tiles("population", dwellings)
    return land if residents is None else land._replace(residents=residents, sleepers=None), zoning


def _on_more_tiles(land: Map, tiles: Tessellation) -> Map:
    """The new tiles are as relevant as the least of the others, or less if they are very many."""
    more, least = (0, len(tiles) - len(land.tiles)), land.relevance[land.relevance > 0].min()
    each = min(least, _ADDED_SHARE * land.relevance.sum() / max(more[1], 1))
    relevance = np.pad(land.relevance, more, constant_values=each)
    sleepers = None if land.sleepers is None else np.pad(land.sleepers, more)
    return Map(tiles, relevance, np.pad(land.residents, more), sleepers)


def commuting(scenario: Scenario, zoning: Zoning, land: Map, fits: dict[str, Any]) -> Commuting:
    """Distance deters as in the survey from which the run has its days."""
    pulls = (fits if "commutes" in fits else lender_of_days(scenario).profile.fits)["commutes"].pulls
    return Commuting(zoning, pulls, scenario.commute_law, _jobs(scenario, zoning, land, fits))


def _jobs(scenario: Scenario, zoning: Zoning, land: Map, fits: dict[str, Any]) -> np.ndarray | None:
    """By zone: as counted, or else where the commutes end, or else by relevance."""
    census, relevance = zoning.census, zoning.by_zone(land.relevance)
    if "jobs" in census.counts:
        return census.counts["jobs"]
    if census.commutes is not None:
        jobs = census.commutes.sum(axis=0)
        listed = jobs + census.commutes.sum(axis=1) > 0
        return np.where(listed, jobs, relevance * jobs.sum() / (relevance[listed].sum() or np.inf))
    # A survey knows its own city's workplaces, and other models have their own way of choosing them.
    needs_jobs = WholeDays.applies(scenario) and census.population and "destinations" not in fits
    return relevance if (needs_jobs or "commute_law" in scenario.given) and relevance.any() else None
