"""From a scenario, its inputs and a seed to a run with every choice made."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import HOUR, Clock
from stsepr_mesa.core.draws import Stream, generator, person_keys, uniforms, weighted_choice
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.engine.habits import home_groups, lay_out, with_habits
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.social import KINDS
from stsepr_mesa.fitting.fitters import TIMING_FITS, needed_fits
from stsepr_mesa.fitting.inputs import Inputs
from stsepr_mesa.fitting.observations import opens_group
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.parameters import HOURS_SETTINGS
from stsepr_mesa.population.hops import habit_table, hourly_table, opportunity_table, ranked_places
from stsepr_mesa.population.interventions import with_interventions
from stsepr_mesa.population.places import move_in, where_places, workplaces
from stsepr_mesa.rules.state import NONE
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.social.generating import generate_edges
from stsepr_mesa.space.regions import binding_limit, regions
from stsepr_mesa.space.relevance import clustered
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.bursty import Bursty
from stsepr_mesa.timing.calls import Calls
from stsepr_mesa.timing.hours import WorkingHours
from stsepr_mesa.timing.markov import MarkovDiary
from stsepr_mesa.timing.scheduler import BulkScheduler, PythonScheduler, Scheduler
from stsepr_mesa.timing.timegeo import TimeGeo
from stsepr_mesa.timing.waiting import EveryHour, WaitingTimes

NOT_ANONYMOUS = "This output is not anonymous: the model replays the history of real individuals."


def populate(scenario: Scenario, inputs: Inputs, own: Scheduler | None) -> tuple[pd.Index, Setup]:
    """People's ids, and the run that they take part in."""
    profile, seed = inputs.profile, scenario.seed
    ids = _ids(scenario, inputs)
    tiles, relevance, residents = _map(scenario, inputs)
    if inputs.residents is not None:
        residents = np.pad(inputs.residents, (0, len(tiles) - len(inputs.residents)))
    scheduler = inputs.script or (_scheduler(scenario, profile) if own is None else PythonScheduler(own))
    # Generated people are numbered, and a number may be a real id by chance.
    remembering = ids if ids is inputs.ids else ids[:0]
    known = _known_places(scenario, inputs, remembering)

    homes = np.full(len(ids), NONE)
    favourite = known[opens_group(known[:, 0])]
    homes[favourite[:, 0]] = favourite[:, 1]
    if inputs.homes is not None:
        move_in(homes, ids, inputs.homes)
    drawn = weighted_choice(residents, uniforms(person_keys(seed, Stream.HOMES, len(ids))))
    homes = np.where(homes == NONE, drawn, homes)

    edges = inputs.edges if ids is inputs.ids else None
    if edges is None:
        edges = generate_edges(regions(tiles)[homes], profile.graph, generator(seed, Stream.FRIENDSHIPS))
    traits = {"home": homes, "work": workplaces(scheduler, tiles, relevance, homes, seed)}
    setup = Setup(
        scenario,
        seed,
        _clock(scenario, profile),
        scheduler,
        tiles,
        relevance,
        edges,
        traits,
        known,
        journey_limit=binding_limit(profile.journey_limit, tiles),
    )
    if scenario.has_habits:
        setup = with_habits(setup, _fitted(profile, "habits"), home_groups(tiles, relevance, residents))
    setup = _with_destinations(setup, inputs, remembering)
    if inputs.roads is not None:
        setup = replace(setup, roads=inputs.roads.travel_times(tiles))
    if not scenario.tie_kinds and (
        idle := scenario.given.keys() & {"tie_shares", "tie_hours", "tie_off_hours"}
    ):
        note(f"{min(idle)} has no effect without tie_kinds = true.")
    if scenario.tie_kinds or scenario.tie_formation or scenario.tie_fade_days:
        stated = inputs.kinds
        if stated is not None and edges is not inputs.edges:  # generated ties take the real ones' shares
            stated = np.random.default_rng([seed, Stream.TIE_KINDS, 1]).choice(stated, len(edges))
        setup = replace(setup, social=_tie_kinds(scenario, stated, len(edges)))
    return ids, with_interventions(setup, scenario, inputs.areas) if scenario.has_interventions else setup


def _ids(scenario: Scenario, inputs: Inputs) -> pd.Index:
    """The real ids only if they are asked for, or if the run is about the very people who bear them."""
    numbers = pd.RangeIndex(scenario.people or inputs.profile.people).astype(str)
    if scenario.people is not None or inputs.ids is None:
        return numbers
    if scenario.keep_ids:
        return inputs.ids
    if inputs.homes is not None or (inputs.history is not None and "history" in needed_fits(scenario)):
        cause = (
            "The homes are given by id" if inputs.homes is not None else f"{scenario.model} replays history"
        )
        if "keep_ids" in scenario.given:
            raise InputError(f"{cause}, which needs the real ids. Leave out keep_ids = false.")
        note(f"{cause}, so the output keeps the real ids and friendships, as with keep_ids = true.")
        return inputs.ids
    while numbers.isin(inputs.ids).any():  # nobody should take a synthetic person for a real one
        numbers = "s" + numbers
    return numbers


def _tie_kinds(scenario: Scenario, stated: np.ndarray | None, count: int) -> np.ndarray:
    shares = np.array([scenario.tie_shares.get(kind, 0) for kind in KINDS])
    if not shares.any():
        raise InputError("tie_shares must give some kind a share above 0.")
    drawn = weighted_choice(shares, generator(scenario.seed, Stream.TIE_KINDS).random(count))
    if stated is None and scenario.tie_kinds and scenario.friends is not None and scenario.people is None:
        note("The friendships have no column called 'kind', so their kinds are drawn by tie_shares.")
    if stated is None or not scenario.tie_kinds:
        return drawn
    known = pd.Index(KINDS).get_indexer(stated)
    if (strange := (known < 0) & (stated != "")).any():
        raise InputError(
            f"The friendships have the kind {stated[strange][0]!r}; the kinds are {', '.join(KINDS)}."
        )
    return np.where(known < 0, drawn, known)


def _map(scenario: Scenario, inputs: Inputs) -> tuple[Tessellation, np.ndarray, np.ndarray]:
    """The tiles, their relevance, and their weight as homes."""
    profile, relevance = inputs.profile, _relevance(scenario, inputs)
    if scenario.destination == "where":
        return profile.tiles, relevance, _fitted(profile, "where").homes
    tiles, attraction = profile.tiles, profile.fits.get("attraction")
    if scenario.exploration == "fitted" and attraction and scenario.relevance == "data":
        land = lay_out(attraction, tiles, relevance, scenario.smoothing)
        if scenario.night_homes and scenario.rsl:
            return land.tiles, land.relevance(attraction), land.residents
        tiles, relevance = land.tiles, land.relevance(attraction)
    return tiles, relevance, relevance if scenario.rsl else 1.0 * (relevance > 0)


def _fitted(profile: Profile, name: str) -> Any:
    if name not in profile.fits:
        borrow = "" if name == "where" else ', or borrow a city\'s timing with timing_from = "nyc"'
        hours = ' scheduler = "hours" needs no data.' if name in TIMING_FITS else ""
        raise InputError(
            f"{name!r} is learnt from data. Give records or a profile from `stsepr fit`{borrow}.{hours}"
        )
    return profile.fits[name]


def _clock(scenario: Scenario, profile: Profile) -> Clock:
    start, zone = scenario.start or profile.start, scenario.timezone or profile.timezone
    if start.tzinfo is not None and zone is None:
        raise InputError(f"start = {start} has an offset from UTC, but no zone is known. Set timezone too.")
    return Clock(start, scenario.days or profile.days, zone)


def _relevance(scenario: Scenario, inputs: Inputs) -> np.ndarray:
    tiles, rng = inputs.profile.tiles, generator(scenario.seed, Stream.RELEVANCE)
    if scenario.relevance == "power-law":
        return inputs.relevance_law.draw(len(tiles), rng)
    if scenario.relevance == "clustered":
        if "relevance" not in scenario.given:
            note(
                "A boundary does not say where people go, so relevance is drawn: heavy-tailed, in clusters, "
                "and highest near the centre. poi_layer or population_layer gives real places."
            )
        values = inputs.relevance_law.draw(len(tiles), rng)
        return clustered(values, tiles, scenario.clustering, scenario.cluster_size, scenario.centre, rng)
    if scenario.relevance == "uniform":
        return np.ones(len(tiles))
    if inputs.profile.relevance is None:
        raise InputError(
            "The tiles have no relevance. Give records, a relevance_column, a poi_layer or a "
            'population_layer, or set relevance = "clustered", "power-law" or "uniform".'
        )
    return inputs.profile.relevance


def _scheduler(scenario: Scenario, profile: Profile) -> BulkScheduler:
    name, law = scenario.scheduler, (scenario.beta, scenario.tau, scenario.min_wait)
    if name != "hours" and (idle := scenario.given.keys() & HOURS_SETTINGS):
        note(f'{min(idle)} has no effect without scheduler = "hours".')
    match name:
        case "diary":
            return MarkovDiary(_fitted(profile, name), scenario.wrap)
        case "bursty":
            timing = _fitted(profile, name)
            timing = timing if scenario.varied_activity else timing.without_variety()
            timing = timing if scenario.bursts else timing.without_bursts()
            return Bursty(timing if scenario.weekends else timing.without_weekends(), scenario.repeats)
        case "timegeo":
            return TimeGeo(_fitted(profile, name), scenario.n_w, scenario.beta1, scenario.beta2)
        case "calls":
            return Calls(_fitted(profile, name))
        case "hours":
            return WorkingHours(scenario)
        case "waiting-time":
            return WaitingTimes(*law)
        case "waiting-time-diary":
            return WaitingTimes(*law, slot=HOUR)
        case "random-diary":
            return EveryHour()


def _known_places(scenario: Scenario, inputs: Inputs, ids: pd.Index) -> np.ndarray:
    if scenario.destination == "buscope" and inputs.history is None:
        raise InputError("buscope replays real trips, which no profile holds. Give records.")
    if scenario.destination not in ("universal", "buscope") or inputs.history is None:
        return np.empty((0, 2), np.int64)
    if len(ids) and inputs.script is None:
        note(NOT_ANONYMOUS)
    return ranked_places(inputs.history, ids, scenario.first_visit)


def _with_destinations(setup: Setup, inputs: Inputs, remembering: pd.Index) -> Setup:
    given, tiles, traits = setup.parameters, setup.tiles, setup.traits
    match given.destination:
        case "where":
            fit = inputs.profile.fits["where"]
            work, third = where_places(fit, tiles, traits["home"], given.places, setup.seed)
            work = np.where(work >= 0, work, traits["work"])
            return replace(
                setup,
                hops=hourly_table(fit, len(tiles), setup.clock),
                traits=traits | {"work": work, "third": third},
            )
        case "universal":
            return replace(setup, hops=opportunity_table(tiles, setup.relevance))
        case "buscope":
            assert inputs.history is not None
            return replace(
                setup, hops=habit_table(inputs.history, remembering, setup.people, len(tiles), given)
            )
    return setup
