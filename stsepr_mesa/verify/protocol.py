"""The MOVER protocol: every model gives each real person a twin, which is measured against that person."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError, Progress, Stage, collect_notes, note
from stsepr_mesa.data.friends import read_friends
from stsepr_mesa.data.records import read_records
from stsepr_mesa.data.stays import Stays, centres
from stsepr_mesa.metrics.registry import COLLECTIVE, INDIVIDUAL, LEVELS
from stsepr_mesa.metrics.scores import common_part_of_commuters
from stsepr_mesa.sources.reading import read_inferring
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.verify.advice import advise
from stsepr_mesa.verify.baseline import repeat_history
from stsepr_mesa.verify.cases import Case
from stsepr_mesa.verify.days import copied, followed, owners, person_days, with_hops
from stsepr_mesa.verify.entrants import BASELINE, Entrant, enter
from stsepr_mesa.verify.measures import COMMON_PART, Errors, errors, measure
from stsepr_mesa.verify.results import Verification
from stsepr_mesa.verify.settings import UseCase, load_use_cases
from stsepr_mesa.verify.taxonomy import place
from stsepr_mesa.verify.trial import Trial, locate, split
from stsepr_mesa.verify.twins import Twins

VEHICLE_GRIDS = (500.0, 1000.0, 2000.0)
CHECK_IN_GRID = 1000.0
_FEWEST_RECURRING = 0.01  # of the ids. Below it they number rides or sessions, and recur only by accident.


def verify(
    scenario: str | Path | None = None, *, stage: Stage | None = None, **settings: Any
) -> Verification:
    """Verify models on real records. `scenario` is a TOML file, and keywords are settings on top of it."""
    cases = load_use_cases(scenario, settings)
    entered = [enter(case.protocol.models, case.protocol.trajectories) for case in cases]
    stage = stage or (lambda _: lambda done, total: None)
    return Verification([done for pair in zip(cases, entered, strict=True) for done in _cases(*pair, stage)])


def _cases(use: UseCase, entrants: list[Entrant], stage: Stage) -> Iterator[Case]:
    """One case for each grid, from one reading of the records."""
    scenario, protocol = use.scenario, use.protocol
    stage(f"{use.name}: reading")
    with collect_notes() as reading_notes:
        records, stations, kind = read_inferring(scenario.records, scenario)
        if kind == "check-ins" and "kind" not in scenario.given:
            note(f'{use.name} is read as kind = "check-ins": each record is a visit. Set kind if it is not.')
        friends = None if scenario.friends is None else read_friends(scenario.friends, scenario.encoding)
        zone = records["datetime"].dt.tz
        files = {
            name: _read_trajectories(source, zone and str(zone), scenario.day_first, scenario.encoding)
            for name, source in protocol.trajectories.items()
        }
    if use.tile_sizes or scenario.grid_crs or scenario.tiles is not None or scenario.boundary is not None:
        stations = None
    sizes: tuple[float | None, ...] = (None,)
    if (
        stations is None
        and scenario.tiles is None
        and scenario.tiling != "voronoi"
        and scenario.h3_resolution is None
    ):
        sizes = use.tile_sizes or (VEHICLE_GRIDS if kind == "vehicle" else (CHECK_IN_GRID,))
    derived = scenario.camera_radius is not None
    name = f"{use.name} (derived)" if derived and "derived" not in use.name.lower() else use.name
    logged = records.attrs.get("fixes", len(records))

    for size in sizes:
        title = f"{name} {size:g} m" if len(sizes) > 1 else name
        advance = stage(f"{title}: verifying")
        with collect_notes() as notes:
            exact = scenario.replace(min_people=1)  # twins move on the real map, which is never written
            tiled = exact if size is None else exact.replace(tile_size=size)
            trial = split(records, stations, tiled, protocol, [*files.values()])
            if size == sizes[-1]:
                del records  # the largest table by far
            scores, runs = _score(trial, entrants, use, friends, files, advance)
        levels = [level for level in LEVELS if level == "collective" or trial.recurring >= _FEWEST_RECURRING]
        scores.insert(0, "use_case", title)
        yield Case(
            name=title,
            kind=f"{kind}, derived from GPS fixes" if derived else kind,
            protocol=protocol,
            locations=trial.locations.describe() if stations is None else _stations(kind, trial.candidates),
            history=_dates(trial.history_days),
            verification=_dates(trial.verification_days),
            twins=len(np.unique(owners(trial.truth))),
            hops=len(trial.truth) - len(trial.truth.people),
            out_of_reach=trial.out_of_reach,
            taxonomy=place(trial, logged),
            entrants=entrants,
            scores=scores,
            advice={level: advice for level in levels if (advice := advise(level, entrants, runs))},
            notes=list(dict.fromkeys([*reading_notes, *notes])),
            people_recur="individual" in levels,
        )


def _stations(kind: str, candidates: Tessellation) -> str:
    noun = {"cellular": "towers", "camera": "cameras"}.get(kind, "stations")
    return f"{len(candidates):,} {noun} seen in history"


def _dates(days: np.ndarray) -> list[date]:
    return days.astype("datetime64[D]").tolist()


def _read_trajectories(
    source: Path | pd.DataFrame, zone: str | None, day_first: bool | None, encoding: str | None
) -> pd.DataFrame:
    """A model's impossible jump is its own fault, so none is cleaned away."""
    if isinstance(source, Path) and (source / "run.json").is_file():
        source = source / "trajectories.parquet"
    return read_records(source, timezone=zone, day_first=day_first, encoding=encoding, max_speed=None)


def _score(
    trial: Trial,
    entrants: list[Entrant],
    use: UseCase,
    friends: pd.DataFrame | None,
    files: dict[str, pd.DataFrame],
    advance: Progress,
) -> tuple[pd.DataFrame, dict[str, list[dict[str, Errors]]]]:
    day_count, skip = len(trial.verification_days), use.protocol.zero_truth == "skip"
    real = measure(trial.truth, day_count)
    twins = Twins(trial.history, trial.candidates, friends)
    seeds = range(use.scenario.seed, use.scenario.seed + use.protocol.seeds)
    rows: list[tuple[object, ...]] = []
    runs: dict[str, list[dict[str, Errors]]] = {entrant.name: [] for entrant in entrants}
    for done, entrant in enumerate(entrants):
        advance(done, len(entrants))
        if entrant.own:
            entrant.own.fit(trial.history.copy(deep=False), trial.candidates)
        for seed in seeds[:1] if entrant.name in files else seeds:
            if entrant.name in files:
                days = _made_elsewhere(entrant.name, files[entrant.name], trial)
            else:
                days = _twin_days(entrant, trial, twins, seed, use.protocol.from_history)
            made = measure(days, day_count)
            run = {}
            for name, truth in real.items():
                values = made[name]
                if name in INDIVIDUAL:
                    values = values[values.index.isin(truth.index)]
                    truth = truth if len(values) else values  # nobody has a twin, so there is no error
                per_unit = len(trial.locations) if name in COLLECTIVE and COLLECTIVE[name].of_pairs else 1
                run[name] = error = errors(truth, values, skip_zero_truth=skip, per_unit=per_unit)
                rows.append((entrant.name, seed, name, error.mape, error.counts.sum(), error.zero_truth))
            shared = common_part_of_commuters(real["od_matrix"], made["od_matrix"])
            rows.append((entrant.name, seed, COMMON_PART, shared, None, None))
            runs[entrant.name].append(run)
    scores = pd.DataFrame(rows, columns=["model", "seed", "measure", "value", "entries", "zero_truth"])
    return scores.astype({"entries": "Int64", "zero_truth": "Int64"}), runs


def _twin_days(entrant: Entrant, trial: Trial, twins: Twins, seed: int, from_history: bool) -> Stays:
    rng = np.random.default_rng(seed)
    days = copied(trial.past, trial.truth, rng) if from_history else trial.truth
    if entrant is BASELINE:
        start = trial.location_of[trial.candidate_near[days.tile]]
        return followed(days, repeat_history(trial.past, days, np.where(days.continues, -1, start), rng))
    itinerary = trial.itinerary(days)
    if entrant.own:
        tile = np.asarray(entrant.own.follow(itinerary, seed))
        size = len(trial.candidates)
        if tile.shape != (len(days),) or tile.dtype.kind not in "iu" or tile.min() < 0 or tile.max() >= size:
            raise InputError(
                f"{entrant.name}: follow must return {len(days):,} whole numbers from 0 to {size - 1:,}, "
                "a tile for each row of the itinerary."
            )
    else:
        assert entrant.model is not None
        tile = twins.follow(itinerary, entrant.model, seed, entrant.person, **entrant.parameters)
    return followed(days, trial.location_of[tile])


def _made_elsewhere(name: str, records: pd.DataFrame, trial: Trial) -> Stays:
    """Its verification days. Whoever has a real person's id is that person's twin."""
    visits = Stays.of_records(records, locate(trial.locations, records, f"records of {name}"))
    known = trial.people.get_indexer(visits.people)
    number = np.where(known < 0, len(trial.people) + np.arange(len(known)), known)
    visits = with_hops(replace(visits, person=number[visits.person], tiles=centres(trial.locations)), records)
    days = person_days(visits, trial.verification_days, only_trips=False)
    if not len(days):
        first, last = _dates(trial.verification_days[[0, -1]])
        raise InputError(f"{name} has no record in the verification period, {first} to {last}.")
    note(f"{name} is scored on its own starts and numbers of hops, while the models are given theirs.")
    theirs, real = np.unique(owners(days)), np.unique(owners(trial.truth))
    paired = len(np.intersect1d(theirs, real))
    if not paired:
        note(
            f"{name}: no id is a real person's in the verification period, so it has no individual measures."
        )
    elif paired < len(real):
        note(f"{name}: {len(real) - paired:,} of {len(real):,} real people have no twin, each an error of 1.")
    if len(theirs) != len(real):
        note(f"{name} has {len(theirs):,} people for {len(real):,} real ones; its counts are not rescaled.")
    return days
