"""Running a scenario and its baseline in pairs, and the differences between them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy import stats

from stsepr_mesa.core.messages import InputError, collect_notes, each_note_once, note
from stsepr_mesa.data.output import output_folder, write_csv
from stsepr_mesa.fitting.inputs import Inputs, load_inputs
from stsepr_mesa.interventions import INTERVENTION_KEYS
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.runs.folder import describe_run, run_facts
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.tessellation import Tessellation
from stsepr_mesa.whatif.measures import RINGS, Gauge, Tally, rings
from stsepr_mesa.whatif.plan import areas

FORMAT = "stsepr-whatif"
VERSION = 1
MAX_SEEDS = 1000
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Study:
    """`baseline` and `what_if` are means over the seeds; `low` and `high` bound their `difference`."""

    scenario: Scenario
    seeds: range
    differences: pd.DataFrame  # by period and measure
    daily: pd.DataFrame  # by date and measure
    visits: pd.DataFrame  # a day during the interventions, by tile
    rings: pd.DataFrame  # the same, by distance from the areas; empty without areas
    runs: pd.DataFrame  # by seed, period and measure
    edges: pd.DatetimeIndex  # the start, the bounds of "during", and the end
    tiles: Tessellation
    areas: list[shapely.Geometry]
    facts: dict[str, str]
    description: dict[str, Any]
    notes: list[str]
    touched: bool  # whether anyone's stays differ from the baseline's, with any seed

    def save(self, path: str | Path, *, name: str = "What if", overwrite: bool = False) -> None:
        """The report and the tables, as a folder that appears only once it is whole."""
        with output_folder(path, overwrite=overwrite, inputs=self.scenario.input_paths) as folder:
            self.write(folder, name)

    def write(self, folder: Path, name: str) -> None:
        from stsepr_mesa.whatif.report import render_study  # matplotlib is slow to import

        for table in ("differences", "daily", "visits", "rings", "runs"):
            if len(getattr(self, table)):
                write_csv(getattr(self, table), folder / f"{table}.csv")
        description = json.dumps(self.description, indent=2, ensure_ascii=False)
        (folder / "study.json").write_text(description + "\n", encoding="utf-8")
        (folder / "report.html").write_text(render_study(self, name), encoding="utf-8")


def check_study(scenario: Scenario, seeds: int) -> None:
    if not scenario.has_interventions:
        raise InputError(
            "The scenario has no intervention, so it is its own baseline. Give it one of "
            f"{', '.join(INTERVENTION_KEYS)}. In a scenario file, for example:\n\n"
            "[[curfews]]\nhours = [22, 5]"
        )
    if not 2 <= seeds <= MAX_SEEDS:
        raise InputError(f"seeds = {seeds}: an interval needs at least 2, and the limit is {MAX_SEEDS:,}.")


def run_study(
    scenario: Scenario,
    seeds: int = 10,
    *,
    inputs: Inputs | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Both runs for each of `seeds` seeds, from the scenario's up. Files are read and fitted once."""
    check_study(scenario, seeds)
    numbers = range(scenario.seed, scenario.seed + seeds)
    baseline: list[Tally] = []
    what_if: list[Tally] = []
    gauge = None
    with collect_notes() as notes, each_note_once():
        inputs = inputs or load_inputs(scenario)
        if scenario.curfews and scenario.scheduler != "hours":
            note(
                "In the baseline, people stay where they last went until their next move, often overnight. "
                "A curfew sends them home, which adds time at home that real people already have. "
                'scheduler = "hours" gives whole days.'
            )
        for seed in numbers:
            # The what-if goes first, so that a mistake in it is found at once.
            for tallies, variant in ((what_if, scenario), (baseline, scenario.baseline())):
                model = MobilityModel(variant, seed, "compiled", inputs=inputs)
                if gauge is None:
                    gauge, shapes = Gauge(model), [shape for _, shape in areas(model)]
                    facts, description = run_facts(model), describe_run(model, Path())
                before, hours = len(what_if) + len(baseline), model.clock.ticks
                while model.running:
                    model.step()
                    if progress:
                        progress(before * hours + model.simulation.tick, 2 * seeds * hours)
                tallies.append(gauge.tally(model))
    assert gauge is not None
    tiles, sides = gauge.tiles, (baseline, what_if)
    periods = [_by_seed([tally.periods for tally in side], "period") for side in sides]
    days = [_by_seed([tally.days for tally in side], "date") for side in sides]
    visits = [pd.DataFrame(np.column_stack([tally.visits for tally in side])) for side in sides]
    places = pd.DataFrame({"tile": tiles.ids, "lat": tiles.lat, "lng": tiles.lng, "affected": gauge.affected})
    by_ring = pd.DataFrame()
    if gauge.affected.any():
        ring = pd.Series(pd.Categorical.from_codes(rings(tiles, gauge.affected), RINGS), name="distance")
        by_ring = paired(*(side.groupby(ring, observed=True).sum() for side in visits)).reset_index()
    runs = {
        name: side.set_axis(pd.Index(numbers, name="seed"), axis=1).stack()
        for name, side in zip(("baseline", "what_if"), periods, strict=True)
    }
    del facts["Seed"], description["seed"]
    description["scenario"] = scenario.to_json(names_only=True)  # nothing looks for a study's roads
    return Study(
        scenario=scenario,
        seeds=numbers,
        differences=paired(*periods).reset_index(),
        daily=paired(*days).reset_index(),
        visits=places.join(paired(*visits)),
        rings=by_ring,
        runs=pd.DataFrame(runs).reset_index(),
        edges=gauge.clock.timestamps(gauge.edges),
        tiles=tiles,
        areas=shapes,
        facts=facts | {"People": f"{description['people']:,}", "Seeds": f"{numbers[0]} to {numbers[-1]}"},
        description=description | {"format": FORMAT, "version": VERSION, "seeds": list(numbers)},
        notes=list(dict.fromkeys(notes)),
        touched=any(one.lives != other.lives for one, other in zip(baseline, what_if, strict=True)),
    )


def paired(baseline: pd.DataFrame, what_if: pd.DataFrame) -> pd.DataFrame:
    """Means over the columns, one a seed, with Student's interval for the mean of the paired differences."""
    differences, seeds = what_if - baseline, baseline.shape[1]
    mean = differences.mean(axis=1)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, seeds - 1) * differences.sem(axis=1)
    means = {"baseline": baseline.mean(axis=1), "what_if": what_if.mean(axis=1)}
    return pd.DataFrame(means | {"difference": mean, "low": mean - margin, "high": mean + margin})


def _by_seed(tables: list[pd.DataFrame], rows: str) -> pd.DataFrame:
    return pd.concat([table.rename_axis(index=rows, columns="measure").stack() for table in tables], axis=1)
