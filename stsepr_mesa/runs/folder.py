"""The folder that a run writes: its description and its report."""

import json
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stsepr_mesa.core.messages import Progress
from stsepr_mesa.data.files import expanded
from stsepr_mesa.data.output import digest
from stsepr_mesa.engine.parameters import Parameters
from stsepr_mesa.fitting.borrowing import describe
from stsepr_mesa.fitting.inputs import Tables
from stsepr_mesa.interventions.dates import dates
from stsepr_mesa.metrics.comparison import Comparison
from stsepr_mesa.metrics.days.comparison import DayComparison
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.populate import NOT_ANONYMOUS
from stsepr_mesa.report.exposure import exposure_of
from stsepr_mesa.report.held_out import HeldOut
from stsepr_mesa.runs.tables import PROFILE, Rows, lives_begun, write_short_tables
from stsepr_mesa.scenario import PROFILE_KEYS, TABLE_KEYS, Scenario
from stsepr_mesa.sources.census import describe_zones

FORMAT = "stsepr-run"
VERSION = 2
_LIBRARIES = ("stsepr-mesa", "mesa", "numba", "numpy", "pandas", "pyproj")


def _sources(scenario: Scenario) -> dict[str, Any]:
    sources = {key: getattr(scenario, key) for key in TABLE_KEYS + PROFILE_KEYS}
    return {key: source for key, source in sources.items() if source is not None}


def input_digests(scenario: Scenario) -> dict[str, str]:
    """Of each file or table that the scenario reads, by its key."""
    areas = {f"area {path}": path for path in scenario.area_files}
    return {key: digest(source) for key, source in (_sources(scenario) | areas).items()}


def _shared_settings(scenario: Scenario) -> dict[str, Any]:
    """A list of records is only counted: where each file is a person, its name is an id."""
    settings = scenario.to_json(names_only=True)
    if isinstance(names := settings["records"], list):
        settings["records"] = names[0] if len(names) == 1 else f"{len(names):,} files"
    return settings


def describe_run(model: MobilityModel) -> dict[str, Any]:
    """What `run.json` holds. Files go by name and digest, since a path tells of its owner."""
    scenario, clock = model.scenario, model.clock
    digests = {key: digest(source) for key, source in _sources(scenario).items()}
    digests |= {f"area {path.name}": digest(path) for path in scenario.area_files}
    start, end = clock.timestamps([clock.start, clock.end])
    return {
        "format": FORMAT,
        "version": VERSION,
        "seed": scenario.seed,
        "engine": model.engine,
        "people": len(model.ids),
        "residents_per_person": model.simulation.setup.residents_per_person,
        "start": start.isoformat(),
        "end": end.isoformat(),
        "timezone": clock.timezone,
        "warning": NOT_ANONYMOUS if model.replays_history else None,
        "borrowed": model.simulation.setup.borrowed,
        "scenario": _shared_settings(scenario),
        "given": list(scenario.given),
        "inputs": {key: {"sha256": sha256} for key, sha256 in digests.items()},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }


def write_run(model: MobilityModel, folder: Path, progress: Progress | None = None) -> Rows:
    """Everything but the report."""
    with run_begun(model, folder) as finish:
        return finish(progress)


@contextmanager
def run_begun(model: MobilityModel, folder: Path) -> Iterator[Callable[[Progress | None], Rows]]:
    """`write_run`, with its long tables under way while the caller reports. Yields what finishes it."""

    def finish(progress: Progress | None) -> Rows:
        rows = lives(progress)
        description = json.dumps(describe_run(model) | rows._asdict(), indent=2, ensure_ascii=False)
        (folder / "run.json").write_text(description + "\n", encoding="utf-8")
        return rows

    if isinstance(roads := model.scenario.roads, Path):  # exports of routes find it here by its name
        shutil.copyfile(expanded(roads), folder / roads.name)
    write_short_tables(model, folder)
    model.inputs.profile.save(folder / PROFILE)
    with lives_begun(model, folder) as lives:
        yield finish


def _exploration(used: Parameters) -> dict[str, str]:
    """Nothing for a model that has no choice between exploring and returning."""
    values = ", ".join(f"{name} = {getattr(used, name):.3g}" for name in ("rho", "gamma", "alpha"))
    return {"Parameters": values} if used.destination == "epr" else {}


def _disclosure(model: MobilityModel) -> dict[str, str]:
    """What the owner of the data must know before handing the run out."""
    inputs, fewest = model.inputs, model.inputs.profile.min_people
    real = model.scenario.people is None and inputs.ids is not None and model.ids.isin(inputs.ids).any()
    facts = {"People": "Real ids and friendships" if real else "New ids, and generated friendships"}
    if inputs.profile.reference or inputs.profile.day_reference:
        pooled = f"Pooled where fewer than {fewest} real people went"
        facts["Places"] = pooled if fewest > 1 else "Not pooled, so they may show where one person lives"
    if inputs.profile.guarantee:
        facts["Profile"] = "Differentially private, with ε = {:g}, δ = {:g}".format(*inputs.profile.guarantee)
    return facts | ({} if inputs.homes is None else {"Homes": "As you supplied them"})


def real_data_name(scenario: Scenario) -> str:
    """The name of the records, or else of the profile or the zones, without its folder."""
    settings = _shared_settings(scenario)
    source = settings["records"] or settings["profile"] or settings["zones"]
    return "a table in memory" if source in ("<DataFrame>", "<GeoDataFrame>") else source or ""


def run_facts(model: MobilityModel) -> dict[str, str]:
    """What a report's heading says of the run."""
    scenario, clock, borrowed = model.scenario, model.clock, model.simulation.setup.borrowed
    start, end = clock.timestamps([clock.start, clock.end])
    return {
        "Model": scenario.model,
        "Seed": str(scenario.seed),
        "Period": f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}, {clock.timezone or 'local time'}",
        "Real data": real_data_name(scenario),
        **({"Census": describe_zones(census)} if (census := model.inputs.profile.census) else {}),
        **({"Borrowed": describe(borrowed)} if borrowed else {}),
        **_exploration(model.parameters),
        **_disclosure(model),
    }


def _heading(model: MobilityModel, name: str) -> tuple[str, dict[str, str]]:
    """A report's title and facts. A what-if's must not pass for its baseline's."""
    title, facts = f"{model.scenario.model} on {name}", run_facts(model)
    if model.running:
        facts["Run so far"] = f"to {model.now:%Y-%m-%d %H:%M}"
    if plan := [f"{each.describe()}, {dates(each)}" for each in model.scenario.interventions]:
        return f"What if: {title}", {"Interventions": "; ".join(plan)} | facts
    return title, facts


def write_run_report(
    model: MobilityModel,
    folder: Path,
    name: str,
    notes: Sequence[str] = (),
    held_out: HeldOut | None = None,
    tables: Tables | None = None,
    progress: Progress | None = None,
) -> Comparison | DayComparison:
    """Compare the run with the real data, and write that as `report.html` and `scores.csv`.

    With the real `tables` at hand, the report also says how exposed their people are.
    """
    from stsepr_mesa.report.days import write_days_report  # matplotlib is slow to import
    from stsepr_mesa.report.html import write_report

    comparison, series = model.compare(notes, progress), model.collector.get_model_vars_dataframe()
    (title, facts), exposure = _heading(model, name), exposure_of(model, tables)
    if isinstance(comparison, DayComparison):
        write_days_report(comparison, folder, title=title, facts=facts, exposure=exposure)
    else:
        write_report(
            comparison, folder, title=title, facts=facts, series=series, held_out=held_out, exposure=exposure
        )
    return comparison


def write_population_report(model: MobilityModel, folder: Path, name: str, notes: Sequence[str] = ()) -> None:
    """The same two files for a run that has only a census to be compared with."""
    from stsepr_mesa.report.census import write_census_report

    census, (title, facts) = model.inputs.profile.census, _heading(model, name)
    assert census is not None
    people = model.population()
    write_census_report(people, census, model.tiles, folder, title=title, facts=facts, notes=notes)
