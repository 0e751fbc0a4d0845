"""The folder that a run writes, and finding its parts again."""

import json
import platform
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from stsepr_mesa.data.output import digest, write_csv
from stsepr_mesa.engine.table import people_in_parts, trajectory_table
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.metrics.comparison import Comparison
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.parameters import Parameters
from stsepr_mesa.population.populate import NOT_ANONYMOUS
from stsepr_mesa.report.held_out import HeldOut
from stsepr_mesa.scenario import PROFILE_KEYS, TABLE_KEYS
from stsepr_mesa.space.tessellation import Tessellation

FORMAT = "stsepr-run"
VERSION = 1
_TRAJECTORIES, _FRIENDSHIPS, _PROFILE = "trajectories.parquet", "friendships.parquet", "profile.json"
_LIBRARIES = ("stsepr-mesa", "mesa", "numba", "numpy", "pandas", "pyproj")


def describe_run(model: MobilityModel) -> dict[str, Any]:
    """What `run.json` holds: enough to repeat the run, and to tell whether its inputs have changed."""
    scenario, clock = model.scenario, model.clock
    sources = {key: getattr(scenario, key) for key in TABLE_KEYS + PROFILE_KEYS}
    paths = {key: str(path.expanduser().resolve()) for key, path in sources.items() if isinstance(path, Path)}
    start, end = clock.timestamps([clock.start, clock.end])
    return {
        "format": FORMAT,
        "version": VERSION,
        "seed": scenario.seed,
        "engine": model.engine,
        "people": len(model.ids),
        "start": start.isoformat(),
        "end": end.isoformat(),
        "timezone": clock.timezone,
        "warning": NOT_ANONYMOUS if model.replays_history else None,
        "scenario": scenario.to_json() | paths,
        "given": list(scenario.given),
        "inputs": {key: {"sha256": digest(source)} for key, source in sources.items() if source is not None},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }


def write_trajectories(
    model: MobilityModel, path: Path, progress: Callable[[int, int], None] | None = None
) -> int:
    """Some people at a time, so that the whole table is never in memory. Returns the number of rows."""
    rows, writer = 0, None
    try:
        for people in people_in_parts(model.simulation):
            part = pa.Table.from_pandas(
                trajectory_table(model.simulation, model.ids, people), preserve_index=False
            )
            if model.replays_history:
                part = part.replace_schema_metadata(part.schema.metadata | {b"warning": NOT_ANONYMOUS})
            writer = writer or pq.ParquetWriter(path, part.schema)
            writer.write_table(part)
            rows += len(part)
            if progress:
                progress(people.stop, len(model.ids))
    finally:
        if writer:
            writer.close()
    return rows


def write_run(model: MobilityModel, folder: Path, progress: Callable[[int, int], None] | None = None) -> int:
    """Everything but the report. Returns the number of records."""
    records = write_trajectories(model, folder / _TRAJECTORIES, progress)
    if model.scenario.friends is None or model.scenario.people is not None:
        model.friendships.to_parquet(folder / _FRIENDSHIPS, index=False)
    write_csv(model.datacollector.get_model_vars_dataframe().reset_index(), folder / "series.csv")
    model.inputs.profile.save(folder / _PROFILE)
    description = json.dumps(describe_run(model) | {"records": records}, indent=2, ensure_ascii=False)
    (folder / "run.json").write_text(description + "\n", encoding="utf-8")
    return records


def _exploration(used: Parameters) -> dict[str, str]:
    """Nothing for a model that has no choice between exploring and returning."""
    values = ", ".join(f"{name} = {getattr(used, name):.3g}" for name in ("rho", "gamma", "alpha"))
    return {"Parameters": values} if used.destination == "epr" else {}


def run_facts(model: MobilityModel) -> dict[str, str]:
    scenario, clock = model.scenario, model.clock
    start, end = clock.timestamps([clock.start, clock.end])
    source = scenario.profile if scenario.records is None else scenario.records
    return {
        "Model": scenario.model,
        "Seed": str(scenario.seed),
        "Period": f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}, {clock.timezone or 'local time'}",
        "Real data": source.name if isinstance(source, Path) else "a table in memory",
    } | _exploration(model.parameters)


def write_run_report(
    model: MobilityModel, folder: Path, name: str, notes: Sequence[str] = (), held_out: HeldOut | None = None
) -> Comparison:
    from stsepr_mesa.report.html import write_report  # matplotlib is slow to import

    comparison, series = model.compare(notes), model.datacollector.get_model_vars_dataframe()
    write_report(
        comparison,
        folder,
        title=f"{model.scenario.model} on {name}",
        facts=run_facts(model),
        series=series,
        held_out=held_out,
    )
    return comparison


class StoredRun(NamedTuple):
    trajectories: Path
    friendships: Path | None  # only if they were generated
    tiles: Tessellation


def stored_run(path: Path) -> StoredRun | None:
    """The run that a folder, or the trajectories in it, belong to."""
    folder = path.parent if path.name == _TRAJECTORIES else path
    if not all((folder / name).exists() for name in (_TRAJECTORIES, _PROFILE, "run.json")):
        return None
    friendships = folder / _FRIENDSHIPS
    tiles = Profile.load(folder / _PROFILE).tiles
    return StoredRun(folder / _TRAJECTORIES, friendships if friendships.exists() else None, tiles)
