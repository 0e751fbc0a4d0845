"""From a scenario, its inputs and a seed to a run with every choice made."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.clock import Clock
from stsepr_mesa.core.components import Component
from stsepr_mesa.core.draws import Stream, generator, person_keys, weighted_choice
from stsepr_mesa.core.messages import InputError, note, without_notes
from stsepr_mesa.engine.memory import PILOT, check_setup
from stsepr_mesa.engine.parameters import COMPONENTS
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.state import declared
from stsepr_mesa.fitting.borrowing import suited, with_days
from stsepr_mesa.fitting.inhabiting import commuting, inhabited
from stsepr_mesa.fitting.inputs import Inputs
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.interventions import INTERVENTIONS
from stsepr_mesa.movement.base import BORROW, Learnt, Map
from stsepr_mesa.movement.ties import KINDS
from stsepr_mesa.people import ATTRIBUTES
from stsepr_mesa.people.generating import generate_edges
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.schedulers import SCHEDULERS
from stsepr_mesa.schedulers.around_records import AroundRecords
from stsepr_mesa.schedulers.base import BulkScheduler
from stsepr_mesa.schedulers.bursty import Bursty
from stsepr_mesa.schedulers.given import PythonScheduler, Scheduler
from stsepr_mesa.schedulers.ride_homes import balanced_homes
from stsepr_mesa.schedulers.rides import Rides
from stsepr_mesa.space.regions import binding_limit, regions
from stsepr_mesa.space.relevance import clustered

NOT_ANONYMOUS = "This output is not anonymous: the model replays the history of real individuals."
_PILOT_ABOVE = 200_000  # drawing fewer homes and friends takes no longer than a pilot


def populate(scenario: Scenario, inputs: Inputs, own: Scheduler | None) -> Setup:
    """The map, the scheduler and the rules; then the people, their ties, and the interventions."""
    profile, asked = inputs.profile, scenario
    scenario = suited(asked, profile, scheduled=own is None and inputs.script is None)
    fits, borrowed = with_days(scenario, profile)
    learnt = Learnt(fits, inputs.history)
    land = Map.of(profile.tiles, _relevance(scenario, inputs), scenario.rsl)
    scheduler = inputs.script or (
        _scheduler(scenario, learnt, profile) if own is None else PythonScheduler(own)
    )
    rules = tuple(rule(scenario, learnt) for rule in scenario.rules)
    _note_idle_settings(asked, [type(part) for part in (scheduler, *rules)])
    for rule in rules:
        land = rule.map(land)
    if profile.complete:  # such records show where everyone sleeps
        land = land._replace(sleepers=None)
    land, zoning = inhabited(land, scenario, inputs)
    setup = Setup(
        scenario,
        scenario.seed,
        _clock(scenario, profile),
        scheduler,
        rules,
        *land,
        roads=None if inputs.roads is None else inputs.roads.travel_times(land.tiles),
        journey_limit=binding_limit(profile.journey_limit, land.tiles),
        borrowed=borrowed,
        zoning=zoning,
        commuting=None if zoning is None else commuting(scenario, zoning, land, fits),
    ).settled()
    ids = _ids(scenario, inputs)
    if profile.census and profile.census.population:
        setup = replace(setup, residents_per_person=profile.census.population / len(ids))
    setup = _with_people(setup, inputs, ids)
    edges = inputs.edges if ids is inputs.ids else None
    if edges is None:
        region = regions(setup.tiles)[setup.people["home"]]
        edges = generate_edges(region, profile.graph, generator(scenario.seed, Stream.FRIENDSHIPS))
    kinds = (
        _tie_kinds(scenario, inputs.kinds, edges is inputs.edges, len(edges)) if scenario.tie_kinds else None
    )
    return _with_interventions(replace(setup, edges=edges, tie_kinds=kinds), scenario, inputs)


def check_pilot(
    scenario: Scenario, inputs: Inputs, own: Scheduler | None, engine: str, folder: Path | None
) -> None:
    """Judge a large run by a pilot of a few people, before everyone's homes and friends are drawn."""
    if (scenario.people or 0) > _PILOT_ABOVE:
        few, nameless = scenario.replace(people=PILOT), replace(inputs, homes=None, attributes=None)
        if inputs.attributes is not None:
            nameless = replace(
                nameless, attributes=inputs.attributes.drop(columns="uid", errors="ignore")[:PILOT]
            )
        check_setup(without_notes(lambda: populate(few, nameless, own)), engine, scenario.people, folder)


def _scheduler(scenario: Scenario, learnt: Learnt, profile: Profile) -> BulkScheduler:
    kind, advice = SCHEDULERS[scenario.scheduler], f'{BORROW}. scheduler = "hours" needs no data'
    fit = kind.fitter and learnt.fit(kind.fitter.name, advice)
    if kind is Bursty and scenario.whole_days:
        return AroundRecords(scenario, fit, learnt.fit("days"), profile.complete)
    if kind is Rides:
        return Rides(scenario, fit, profile.tiles, learnt.fit("days") if scenario.whole_days else None)
    return kind(scenario, fit)


def _note_idle_settings(scenario: Scenario, used: list[type[Component]]) -> None:
    """Point out a setting that was changed, although no part of this model reads it."""
    read = {key for part in (*used, *ATTRIBUTES.values()) for key in part.settings.model_fields}
    for key in sorted(scenario.model_fields_set - read):
        owners = [part for part in COMPONENTS if key in part.settings.model_fields]
        usual = CATALOGUE[scenario.model].settings.get(key, Scenario.model_fields[key].default)
        if owners and getattr(scenario, key) != usual:
            note(
                f"{key} has no effect without {' or '.join(dict.fromkeys(part.switch() for part in owners))}."
            )


def _ids(scenario: Scenario, inputs: Inputs) -> pd.Index:
    """The real ids only if they are asked for, or if the run is about the very people who bear them."""
    numbers = pd.RangeIndex(scenario.people or inputs.profile.people).astype(str)
    if scenario.people is not None or inputs.ids is None:
        return numbers
    if scenario.keep_ids:
        return inputs.ids
    if inputs.homes is not None or (
        inputs.history is not None and any(rule.replays_history for rule in scenario.rules)
    ):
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


def _with_people(setup: Setup, inputs: Inputs, ids: pd.Index) -> Setup:
    # Generated people are numbered, and a number may be a real id by chance.
    known = np.concatenate(
        [setup.known, *(rule.known_places(ids) for rule in setup.rules if ids is inputs.ids)]
    )
    if len(known) and inputs.script is None:
        note(NOT_ANONYMOUS)
    homes, favourite = np.full(len(ids), NONE), known[np.diff(known[:, 0], prepend=NONE) != 0]
    if isinstance(setup.scheduler, Rides) and setup.zoning is inputs.homes is inputs.attributes is None:
        keys, luck = (person_keys(setup.seed, stream, len(ids)) for stream in (Stream.DIARIES, Stream.HOMES))
        homes = balanced_homes(setup.scheduler.network, setup.tiles, setup.residents, setup.clock, keys, luck)
    homes[favourite[:, 0]] = favourite[:, 1]
    if inputs.homes is not None:
        _move_in(homes, ids, inputs.homes)
    people = pd.DataFrame({"uid": ids.array, "home": homes})
    if inputs.attributes is not None:
        people = people.join(_attributes(inputs.attributes, ids, setup.zoning is not None))
    setup = replace(setup, known=known)
    return replace(setup, people=setup.with_attributes(people))


def _attributes(table: pd.DataFrame, ids: pd.Index, has_zones: bool) -> pd.DataFrame:
    """The user's own columns, a row for each person of the run."""
    taken = {
        "home",
        "lat",
        "lng",
        *(("home_zone", "work_zone") if has_zones else ()),
        *declared("traits"),
        *(name for name, kind in ATTRIBUTES.items() if kind.is_tile),
    }
    if clashes := taken.intersection(table):
        raise InputError(
            f"The attributes have a column {min(clashes)!r}, which the model fills itself. Rename it."
        )
    if "uid" not in table:
        if len(table) != len(ids):
            raise InputError(
                f"The attributes have {len(table):,} rows and no uid, and the run has {len(ids):,} people. "
                f"Set people = {len(table)}."
            )
        return table
    if len(missing := ids.difference(pd.Index(table["uid"]))):
        raise InputError(
            f"{len(missing):,} people, such as {missing[0]!r}, have no row of attributes. For real ids, set "
            "keep_ids = true. Without a column uid, the rows go to the people in order."
        )
    return table.set_index("uid").loc[ids].reset_index(drop=True)


def _move_in(homes: np.ndarray, ids: pd.Index, supplied: pd.Series) -> None:
    """Replace drawn homes by supplied ones."""
    person = np.arange(len(ids)) if ids is supplied.index else ids.get_indexer(supplied.index)
    known = person >= 0
    if not known.any():
        raise InputError(f"No id in the homes (such as {supplied.index[0]!r}) is a person's ({ids[0]!r}).")
    if not known.all():
        example = f"One is that of {supplied.index[~known][0]!r}."
        note(f"Left out {(~known).sum():,} homes of nobody in the run.", example)
    if known.sum() < len(ids):
        note(f"{len(ids) - known.sum():,} people have no supplied home, so theirs are drawn.")
    homes[person[known]] = supplied.to_numpy()[known]


def _tie_kinds(scenario: Scenario, stated: np.ndarray | None, are_real: bool, count: int) -> np.ndarray:
    shares, rng = (
        np.array([scenario.tie_shares.get(kind, 0) for kind in KINDS]),
        generator(scenario.seed, Stream.TIE_KINDS),
    )
    if not shares.any():
        raise InputError("tie_shares must give some kind a share above 0.")
    drawn = weighted_choice(shares, rng.random(count))
    if stated is None:
        if scenario.friends is not None and scenario.people is None:
            note("The friendships have no column called 'kind', so their kinds are drawn by tie_shares.")
        return drawn
    known = pd.Index(KINDS).get_indexer(stated)
    if (strange := (known < 0) & (stated != "")).any():
        raise InputError(
            f"The friendships have the kind {stated[strange][0]!r}; the kinds are {', '.join(KINDS)}."
        )
    if not are_real:  # generated ties take the real ones' shares
        known = np.random.default_rng([scenario.seed, Stream.TIE_KINDS, 1]).choice(known, count)
    return np.where(known < 0, drawn, known)


def _with_interventions(setup: Setup, scenario: Scenario, inputs: Inputs) -> Setup:
    in_force = tuple(
        each.in_force(number, setup.clock, setup.tiles, inputs.areas)
        for key in INTERVENTIONS
        for number, each in enumerate(getattr(scenario, key))
    )
    for each in scenario.interventions:
        each.check(setup)
        if each.edits_schedules and not setup.scheduler.on_the_wall and (scenario.speed or setup.roads):
            raise InputError(
                "Curfews and reduced activity need moves at set times, but after waiting times a speed or "
                'roads shift them. Use another scheduler, such as "diary".'
            )
    return replace(setup, interventions=in_force)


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
