"""One run of a batch, as a worker receives it and sends it back. It reads none of the client's files."""

import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import stsepr_mesa
from stsepr_mesa.core.messages import InputError, collect_notes
from stsepr_mesa.data.stays import STAYS, TRAJECTORIES
from stsepr_mesa.fitting.inputs import Inputs
from stsepr_mesa.metrics.days.comparison import DayComparison
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.populate import NOT_ANONYMOUS
from stsepr_mesa.runs.tables import FRIENDSHIPS, write_lives
from stsepr_mesa.scenario import TABLE_KEYS, Scenario

TABLES = (TRAJECTORIES, STAYS, FRIENDSHIPS)
_NO_PART_IN_RESULTS = ("app", "cli", "scenarios")


@cache
def code_digest() -> str:
    """Tells one release from another, and also a clone from the same clone with a rule edited."""
    package = Path(stsepr_mesa.__file__).parent
    names = sorted(file.relative_to(package).parts for file in package.rglob("*.py"))
    files = (package.joinpath(*name) for name in names if name[0] not in _NO_PART_IN_RESULTS)
    return hashlib.sha256("".join(file.read_text(encoding="utf-8") for file in files).encode()).hexdigest()


class Job(NamedTuple):
    """All that a worker needs for one run. `code` is the client's `code_digest`."""

    scenario: Scenario
    seed: int
    inputs: Inputs
    trajectories: bool
    code: str


class Product(NamedTuple):
    """What a run sends back: its scores, histograms and notes, and its tables if they are wanted."""

    result: dict[str, Any]  # plain data
    tables: dict[str, bytes]  # Parquet, by the names in `TABLES`


def without_sources(scenario: Scenario) -> Scenario:
    """Real records that are held in memory must not travel with the scenario."""
    stand_ins = {key: Path(key) for key in TABLE_KEYS if getattr(scenario, key) is not None}
    return scenario.model_copy(update=stand_ins)


def check_code(client: str) -> None:
    """Refuse to work for a client with other code, since their results would mix."""
    if client != code_digest():
        raise InputError("The worker has another version of stsepr-mesa. Install the client's version on it.")


def perform(job: Job) -> Product:
    """Simulate on one thread, and score against the profile's records or survey if it has either."""
    check_code(job.code)
    result: dict[str, Any] = {"scores": [], "summary": None}
    with collect_notes() as notes:
        model = MobilityModel(job.scenario, job.seed, "compiled", inputs=job.inputs, threads=1)
        model.run_to_end()
        if job.inputs.profile.reference or job.inputs.profile.day_reference:
            comparison = model.compare()
            scores = comparison.scores.astype(object)
            result["scores"] = scores.where(scores.notna(), None).to_numpy().tolist()
            if isinstance(comparison, DayComparison):
                result["days"] = {each.key: each.synthetic.tolist() for each in comparison.findings}
            else:
                summary = comparison.synthetic
                result["summary"] = replace(summary, tile_visits=summary.tile_visits[:0]).to_json()
            notes += comparison.notes
    result["notes"] = notes + [NOT_ANONYMOUS] * (job.trajectories and model.replays_history)
    if not job.trajectories:
        return Product(result, {})
    with TemporaryDirectory() as folder:
        write_lives(model, Path(folder, TRAJECTORIES), Path(folder, STAYS))
        model.friendships.to_parquet(Path(folder, FRIENDSHIPS), index=False)
        return Product(result, {name: Path(folder, name).read_bytes() for name in TABLES})
