"""Running a batch: read and fit here, simulate on workers, and write here as each run ends."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from stsepr_mesa.batch.executor import execute
from stsepr_mesa.batch.job import Job, code_digest, perform, without_sources
from stsepr_mesa.batch.plan import Batch, Combination
from stsepr_mesa.batch.results import Results
from stsepr_mesa.batch.store import Recipe, Store
from stsepr_mesa.core.messages import InputError, Progress, Stage, collect_notes, each_note_once, note
from stsepr_mesa.data.files import expanded
from stsepr_mesa.data.output import digest, write_csv
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.fitting.inputs import Inputs, load_inputs, needed_fits
from stsepr_mesa.populate import populate
from stsepr_mesa.scenario import PROFILE_KEYS, TABLE_KEYS

_SOURCES = TABLE_KEYS + PROFILE_KEYS
# Any other setting may change what is read and fitted, so a new one is safe by default.
_NOT_IN_INPUTS = {*Parameters.model_fields, "model", "seed", "people", "start", "days", "relevance"}
_TABLES = ("scores", "summary", "runs")
_TRIAL_PEOPLE = 100


def silently(_: str) -> Progress:
    """A `Stage` that shows nothing."""
    return lambda done, total: None


def run_batch(
    batch: Batch,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    trajectories: bool = False,
    report: bool = True,
    overwrite: bool = False,
    stage: Stage = silently,
) -> Results:
    """Do the runs that `out` does not hold yet. A run that fails is listed in the result's `failures`.

    `scheduler` is a Dask address. `stage` is told each stage's name, and returns a (done, total) callback.
    """
    store = Store(expanded(out), [f"{name}.csv" for name in _TABLES] + ["report.html"] * report)
    with each_note_once():
        with collect_notes() as notes:
            recipes = _recipes(batch)
            inputs = _load(batch, recipes, trajectories, stage("Reading and fitting"))
        planned, jobs, keys = {}, {}, []
        for combination, recipe, loaded in zip(batch.combinations, recipes, inputs, strict=True):
            scenario = without_sources(combination.scenario)
            seeds = range(scenario.seed, scenario.seed + batch.replicates)
            seeded = [recipe._replace(settings=recipe.settings | {"seed": seed}) for seed in seeds]
            keys.append([each.key for each in seeded])
            for key, each, seed in zip(keys[-1], seeded, seeds, strict=True):
                planned[key], jobs[key] = each, Job(scenario, seed, loaded, trajectories, recipe.code)

        read = {path for each in batch.combinations for path in each.scenario.input_paths}
        with store.claim(planned, trajectories, overwrite, read):
            due = [key for key in planned if not store.has(key, trajectories)]
            errors = {}
            advance = stage(f"Simulating {batch.name} ({len(due):,} of {len(planned):,} runs to do)")
            advance(len(planned) - len(due), len(planned))
            outcomes = execute(perform, [jobs[key] for key in due], workers=workers, scheduler=scheduler)
            with closing(outcomes):
                for done, outcome in enumerate(outcomes, len(planned) - len(due) + 1):
                    if outcome.error is None:
                        store.save(planned[due[outcome.task]], outcome.value)
                    else:
                        errors[due[outcome.task]] = outcome.error
                    advance(done, len(planned))

            stage("Writing the tables" + " and the report" * report)
            profiles = [each.profile for each in inputs]
            results = Results.gather(batch, store, keys, errors, profiles, notes, len(planned) - len(due))
            for text in results.notes:
                note(text)
            _write(results, store, report)
    return results


def _recipes(batch: Batch) -> list[Recipe]:
    digests: dict[object, str] = {}

    def sha256(source: Any) -> str:
        identity = source if isinstance(source, Path | tuple) else id(source)
        if identity not in digests:
            digests[identity] = digest(source)
        return digests[identity]

    return [
        Recipe(
            {key: value for key, value in scenario.to_json(names_only=True).items() if key not in _SOURCES},
            {key: sha256(source) for key in _SOURCES if (source := getattr(scenario, key)) is not None}
            | {f"area {number}": sha256(path) for number, path in enumerate(scenario.area_files, 1)},
            code_digest(),
        )
        for scenario in (combination.scenario for combination in batch.combinations)
    ]


def _load(batch: Batch, recipes: list[Recipe], trajectories: bool, advance: Progress) -> list[Inputs]:
    """Each combination's inputs, read and fitted once for all that share them."""
    sharing: dict[str, list[Combination]] = defaultdict(list)
    for combination, recipe in zip(batch.combinations, recipes, strict=True):
        settings = {key: value for key, value in recipe.settings.items() if key not in _NOT_IN_INPUTS}
        sharing[recipe._replace(settings=settings).key].append(combination)
    inputs = {}
    for done, group in enumerate(sharing.values(), 1):
        combination = group[0]
        try:
            loaded = load_inputs(
                combination.scenario, {fit for each in group for fit in needed_fits(each.scenario)}
            )
            for combination in group:
                _try_out(combination, loaded, trajectories)
                inputs[combination] = loaded
        except InputError as error:
            raise InputError(f"With {combination.name}: {error}" if batch.keys else str(error)) from None
        advance(done, len(sharing))
    return [inputs[combination] for combination in batch.combinations]


def _try_out(combination: Combination, inputs: Inputs, trajectories: bool) -> None:
    """Some mistakes show only when the settings meet the inputs. Placing a few people finds them."""
    if not (inputs.profile.reference or inputs.profile.day_reference or trajectories):
        raise InputError(
            "There are no records and no profile to score against. To keep the runs, ask for --trajectories."
        )
    scenario = combination.scenario
    if scenario.homes is None and (scenario.people or 0) > _TRIAL_PEOPLE:
        scenario = scenario.replace(people=_TRIAL_PEOPLE)
    populate(scenario, inputs, None)


def _write(results: Results, store: Store, report: bool) -> None:
    for name in _TABLES:
        with store.output(f"{name}.csv") as path:
            write_csv(getattr(results, name), path)
    if report:
        from stsepr_mesa.batch.report import render_batch  # matplotlib is slow to import

        with store.output("report.html") as path:
            path.write_text(render_batch(results), encoding="utf-8")
