"""What is drawn before the first tick: who lives where, who is friends with whom, and who says when to move."""

import numpy as np
import pandas as pd

from stsepr_mesa.draws import Stream, generator, person_keys, uniforms, weighted_choice
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.fitting.inputs import FITTERS, Inputs
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.messages import InputError, note
from stsepr_mesa.rules.state import NONE
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.social.graph import random_edges
from stsepr_mesa.space.sphere import haversine_km
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.timing.clock import HOUR, Clock
from stsepr_mesa.timing.markov import MarkovDiary
from stsepr_mesa.timing.scheduler import BulkScheduler, PythonScheduler, Scheduler
from stsepr_mesa.timing.timegeo import TimeGeo
from stsepr_mesa.timing.waiting import EveryHour, WaitingTimes

_WORKPLACE_CANDIDATES = 32


def populate(scenario: Scenario, inputs: Inputs, seed: int, own: Scheduler | None) -> tuple[pd.Index, Setup]:
    """People's ids, and the run that they take part in."""
    profile = inputs.profile
    if scenario.people is None and inputs.ids is not None:
        ids, edges = inputs.ids, inputs.edges
    else:
        ids, edges = pd.RangeIndex(scenario.people or profile.people).astype(str), None
    if edges is None:
        edges = random_edges(len(ids), profile.degree_counts, generator(seed, Stream.FRIENDSHIPS))
    relevance = _relevance(scenario, inputs, seed)
    scheduler = _scheduler(scenario, profile) if own is None else PythonScheduler(own)

    draws = uniforms(person_keys(seed, Stream.HOMES, len(ids)))
    homes = weighted_choice(relevance if scenario.rsl else relevance > 0, draws)
    if inputs.homes is not None:
        _move_in(homes, ids, inputs.homes)
    workplaces = _workplaces(scheduler, profile.tiles, relevance, homes, seed)
    return ids, Setup(
        scenario,
        seed,
        _clock(scenario, profile),
        scheduler,
        profile.tiles,
        relevance,
        homes,
        workplaces,
        edges,
    )


def _clock(scenario: Scenario, profile: Profile) -> Clock:
    start, zone = scenario.start or profile.start, scenario.timezone or profile.timezone
    if start.tzinfo is not None and zone is None:
        raise InputError(f"start = {start} has an offset from UTC, but no zone is known. Set timezone too.")
    return Clock(start, scenario.days or profile.days, zone)


def _relevance(scenario: Scenario, inputs: Inputs, seed: int) -> np.ndarray:
    count = len(inputs.profile.tiles)
    if scenario.relevance == "power-law":
        return inputs.relevance_law.draw(count, generator(seed, Stream.RELEVANCE))
    if scenario.relevance == "uniform":
        return np.ones(count)
    if inputs.profile.relevance is None:
        raise InputError(
            "The tiles have no relevance. Give records or a relevance_column, "
            'or set relevance = "power-law" or "uniform".'
        )
    return inputs.profile.relevance


def _scheduler(scenario: Scenario, profile: Profile) -> BulkScheduler:
    name, law = scenario.scheduler, (scenario.beta, scenario.tau, scenario.min_wait)
    if name in FITTERS and name not in profile.fits:
        raise InputError(
            f'The scheduler {name!r} is learnt from data. Give records, or borrow with timing_from = "nyc".'
        )
    match name:
        case "diary":
            return MarkovDiary(profile.fits[name], scenario.wrap)
        case "timegeo":
            return TimeGeo(profile.fits[name], scenario.n_w, scenario.beta1, scenario.beta2)
        case "waiting-time":
            return WaitingTimes(*law)
        case "waiting-time-diary":
            return WaitingTimes(*law, slot=HOUR)
        case "random-diary":
            return EveryHour()


def _move_in(homes: np.ndarray, ids: pd.Index, supplied: pd.Series) -> None:
    person = ids.get_indexer(supplied.index)
    known = person >= 0
    if not known.any():
        raise InputError(
            f"No id in the homes (such as {supplied.index[0]!r}) is a person's (such as {ids[0]!r})."
        )
    if not known.all():
        note(
            f"Left out {(~known).sum():,} homes of nobody in the run, such as {supplied.index[~known][0]!r}."
        )
    if known.sum() < len(ids):
        note(f"{len(ids) - known.sum():,} people have no supplied home, so theirs are drawn.")
    homes[person[known]] = supplied.to_numpy()[known]


def _workplaces(
    scheduler: BulkScheduler, tiles: Tessellation, relevance: np.ndarray, homes: np.ndarray, seed: int
) -> np.ndarray:
    """Of several tiles drawn by relevance, the one whose distance from home best fits a drawn commute."""
    workplaces = np.full(len(homes), NONE)
    workers, commutes = scheduler.workers(person_keys(seed, Stream.DIARIES, len(homes)))
    if not len(workers):
        return workplaces
    keys, home = person_keys(seed, Stream.WORKPLACES, len(homes))[workers], homes[workers]
    wanted = None if commutes is None else commutes[weighted_choice(commutes[:, 1], uniforms(keys)), 0]
    chosen, best = home.copy(), np.full(len(workers), np.inf)
    for candidate in range(1, 1 + _WORKPLACE_CANDIDATES):
        tile = weighted_choice(relevance, uniforms(keys, candidate))
        km = haversine_km(tiles.lat[home], tiles.lng[home], tiles.lat[tile], tiles.lng[tile])
        misfit = np.where(tile == home, np.inf, 0 if wanted is None else np.abs(km - wanted))
        chosen, best = np.where(misfit < best, tile, chosen), np.minimum(misfit, best)
    workplaces[workers] = chosen
    return workplaces
