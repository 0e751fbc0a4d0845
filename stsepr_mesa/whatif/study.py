"""Running a scenario and its baseline in pairs, and the differences between them."""

import json
import time
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from stsepr_mesa.batch.executor import execute, workers_that_pay
from stsepr_mesa.batch.job import without_sources
from stsepr_mesa.core.messages import InputError, Progress, collect_notes, each_note_once, note
from stsepr_mesa.data.output import output_folder, write_csv
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.interventions import INTERVENTIONS
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.runs.folder import describe_run, run_facts
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.whatif.findings import Findings, paired
from stsepr_mesa.whatif.measures import RINGS, PeriodsAndAreas, Tally, rings
from stsepr_mesa.whatif.plan import areas

FORMAT = "stsepr-whatif"
VERSION = 1
MAX_SEEDS = 1000


class Study(Findings):
    """The findings of `run_study`, which can be saved."""

    def save(self, path: str | Path, *, name: str = "What if", overwrite: bool = False) -> None:
        """The report and the tables, as a folder that appears only once it is whole."""
        with output_folder(path, overwrite=overwrite, inputs=self.scenario.input_paths) as folder:
            self.write(folder, name)

    def write(self, folder: Path, name: str) -> None:
        """Into a folder that exists, and that the caller guards."""
        from stsepr_mesa.whatif.report import render_study  # matplotlib is slow to import

        for table in ("differences", "daily", "visits", "rings", "activities", "contacts", "runs"):
            if len(getattr(self, table)):
                write_csv(getattr(self, table), folder / f"{table}.csv")
        description = json.dumps(self.description, indent=2, ensure_ascii=False)
        (folder / "study.json").write_text(description + "\n", encoding="utf-8")
        (folder / "report.html").write_text(render_study(self, name), encoding="utf-8")


def check_study(scenario: Scenario, seeds: int) -> None:
    """Refuse a study that could show nothing, before any file is read."""
    if not scenario.interventions:
        raise InputError(
            "The scenario has no intervention, so it is its own baseline. Give it one of "
            f"{', '.join(INTERVENTIONS)}. In a scenario file, for example:\n\n"
            "[[curfews]]\nhours = [22, 5]"
        )
    if not 2 <= seeds <= MAX_SEEDS:
        raise InputError(f"seeds = {seeds}: an interval needs at least 2, and the limit is {MAX_SEEDS:,}.")


def run_study(
    scenario: Scenario,
    seeds: int = 10,
    *,
    inputs: Inputs | None = None,
    progress: Progress | None = None,
) -> Study:
    """Both runs for each of `seeds` seeds, from the scenario's up. Files are read and fitted once."""
    check_study(scenario, seeds)
    numbers = range(scenario.seed, scenario.seed + seeds)
    # The what-if goes first, so that a mistake in it is found at once.
    plan = [(variant, seed) for seed in numbers for variant in (scenario, scenario.baseline())]
    tallies: list[Tally] = []
    progress = progress or (lambda done, total: None)
    with collect_notes() as notes, each_note_once():
        inputs = inputs or load_inputs(scenario)
        for done, (variant, seed) in enumerate(plan):
            began = time.perf_counter()
            model = MobilityModel(variant, seed, "compiled", inputs=inputs)
            if not done:
                frame, shapes = PeriodsAndAreas(model), [shape for _, shape in areas(model)]
                facts, description = run_facts(model), describe_run(model)
            hours = model.clock.ticks
            while model.running:
                model.step()
                progress(done * hours + model.simulation.tick, len(plan) * hours)
            tallies.append(frame.tally(model))
            # The first run may have compiled the rules, so its time says nothing of the others'.
            if done and (workers := workers_that_pay(len(plan) - done - 1, time.perf_counter() - began)):
                del model
                tallies += _on_workers(plan, len(tallies), inputs, frame, workers, progress)
                break
    what_if, baseline = tallies[::2], tallies[1::2]
    tiles, sides = frame.tiles, (baseline, what_if)
    periods = [_by_seed([tally.periods for tally in side], "period") for side in sides]
    days = [_by_seed([tally.days for tally in side], "date") for side in sides]
    visits = [pd.DataFrame(np.column_stack([tally.visits for tally in side])) for side in sides]
    places = pd.DataFrame({"tile": tiles.ids, "lat": tiles.lat, "lng": tiles.lng, "affected": frame.affected})
    by_ring = pd.DataFrame()
    if frame.affected.any():
        ring = pd.Series(pd.Categorical.from_codes(rings(tiles, frame.affected), RINGS), name="distance")
        by_ring = paired(*(side.groupby(ring, observed=True).sum() for side in visits)).reset_index()
    runs = {
        name: side.set_axis(pd.Index(numbers, name="seed"), axis=1).stack(future_stack=True)
        for name, side in zip(("baseline", "what_if"), periods, strict=True)
    }
    del facts["Seed"], description["seed"]
    return Study(
        scenario=scenario,
        seeds=numbers,
        differences=paired(*periods).reset_index(),
        daily=paired(*days).reset_index(),
        visits=places.join(paired(*visits)),
        rings=by_ring,
        activities=_in_use([[tally.activities for tally in side] for side in sides]),
        contacts=_in_use([[tally.contacts for tally in side] for side in sides]),
        runs=pd.DataFrame(runs).reset_index(),
        edges=frame.clock.timestamps(frame.edges),
        tiles=tiles,
        areas=shapes,
        facts=facts | {"People": f"{description['people']:,}", "Seeds": f"{numbers[0]} to {numbers[-1]}"},
        description=description | {"format": FORMAT, "version": VERSION, "seeds": list(numbers)},
        notes=list(dict.fromkeys(notes)),
        touched=any(one.lives != other.lives for one, other in zip(baseline, what_if, strict=True)),
    )


def _on_workers(
    plan: list[tuple[Scenario, int]],
    done: int,
    inputs: Inputs,
    frame: PeriodsAndAreas,
    workers: int,
    progress: Progress,
) -> list[Tally]:
    """The tallies of the runs that are not yet `done`, in the plan's order."""
    runs = [(without_sources(scenario), seed) for scenario, seed in plan[done:]]
    results = {}
    with closing(execute(partial(_tally, inputs, frame), runs, workers=workers)) as outcomes:
        for outcome in outcomes:
            if outcome.error is not None:
                raise InputError(f"A run with seed {runs[outcome.task][1]} failed. {outcome.error}")
            results[outcome.task] = outcome.value
            progress((done + len(results)) * frame.clock.ticks, len(plan) * frame.clock.ticks)
    tallies, notes = zip(*(results[task] for task in range(len(runs))), strict=True)
    for text in chain(*notes):
        note(text)
    return list(tallies)


def _tally(inputs: Inputs, frame: PeriodsAndAreas, run: tuple[Scenario, int]) -> tuple[Tally, list[str]]:
    with collect_notes() as notes:
        model = MobilityModel(*run, "compiled", inputs=inputs, threads=1)
        model.run_to_end()
        return frame.tally(model), notes


def _in_use(sides: list[list[pd.Series]]) -> pd.DataFrame:
    """The paired differences, without the rows that are 0 in every run."""
    table = paired(*(pd.concat(side, axis=1, ignore_index=True) for side in sides))
    return table[(table["baseline"] > 0) | (table["what_if"] > 0)].reset_index()


def _by_seed(tables: list[pd.DataFrame], rows: str) -> pd.DataFrame:
    return pd.concat(
        [table.rename_axis(index=rows, columns="measure").stack(future_stack=True) for table in tables],
        axis=1,
    )
