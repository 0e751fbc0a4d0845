"""The files that the page offers for a run."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import tomli_w

from stsepr_mesa.app.realism import trial_of
from stsepr_mesa.app.workspace import Workspace
from stsepr_mesa.core.messages import without_notes
from stsepr_mesa.data.output import write_csv
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.runs.folder import write_population_report, write_run_report
from stsepr_mesa.runs.tables import write_lives
from stsepr_mesa.scenario import BUNDLED, PROFILE_KEYS


def _written(write: Callable[[Path], object]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="stsepr-app-") as folder:
        path = Path(folder, "export")
        write(path)
        return path.read_bytes()


def trajectories_parquet(_workspace: Workspace, model: MobilityModel) -> bytes:
    """The moves so far, as a run's folder would have them."""
    return _written(lambda path: write_lives(model, trajectories=path))


def trajectories_csv(_workspace: Workspace, model: MobilityModel) -> bytes:
    """The moves so far, safe to open in a spreadsheet."""
    return _written(lambda path: write_csv(model.trajectories(), path))


def stays_parquet(_workspace: Workspace, model: MobilityModel) -> bytes:
    """The stays so far, as a run's folder would have them."""
    return _written(lambda path: write_lives(model, stays=path))


def stays_csv(_workspace: Workspace, model: MobilityModel) -> bytes:
    """The stays so far, safe to open in a spreadsheet."""
    return _written(lambda path: write_csv(model.stays(), path))


def report(workspace: Workspace, model: MobilityModel) -> bytes:
    """The page that `stsepr run` writes, for the run so far."""
    profile, name = model.inputs.profile, workspace.place
    with tempfile.TemporaryDirectory(prefix="stsepr-app-") as temporary:
        folder = Path(temporary)
        if profile.census and profile.census.counts and not (profile.reference or profile.day_reference):
            write_population_report(model, folder, name, workspace.notes)
        else:
            tables = without_notes(lambda: read_tables(model.scenario))
            write_run_report(model, folder, name, workspace.notes, trial_of(model), tables)
        return (folder / "report.html").read_bytes()


def scenario_file(workspace: Workspace, model: MobilityModel) -> bytes:
    """Bundled profiles go by name, and uploads are looked for beside the file."""
    scenario, uploads = model.scenario, workspace.choices.uploads
    settings = scenario.model_dump(mode="json", include={"model", "seed", *scenario.given}, exclude_none=True)
    for key in PROFILE_KEYS:
        if (path := getattr(scenario, key)) and path.resolve().parent == BUNDLED.resolve():
            settings[key] = path.name.removesuffix(".profile.json")
    settings |= {key: f"./{path.name}" for key, path in uploads.items()}
    name = EXPORTS[-1].name_for(model)
    header = f"# Repeat the run with: stsepr run {name}\n"
    if scenario.interventions:
        header += f"# Measure the interventions with: stsepr whatif {name}\n"
    if uploads:
        header += "# Keep this file in the folder of the files that you uploaded.\n"
    return (header + tomli_w.dumps(settings)).encode()


class Export(NamedTuple):
    """A download: its button's label, its file's name, and what makes its content."""

    label: str
    name: str
    make: Callable[[Workspace, MobilityModel], bytes]

    def name_for(self, model: MobilityModel) -> str:
        """A what-if's file is named after its interventions, so that it cannot pass for the baseline's."""
        kinds = (
            "-".join(filter(None, (each.name, getattr(each, "purpose", None))))
            for each in model.scenario.interventions
        )
        plan = "-".join(dict.fromkeys(kinds))
        return f"what-if-{plan}-{self.name}" if plan else self.name


EXPORTS = (
    Export("Trajectories (CSV)", "trajectories.csv", trajectories_csv),
    Export("Trajectories (Parquet)", "trajectories.parquet", trajectories_parquet),
    Export("Stays (CSV)", "stays.csv", stays_csv),
    Export("Stays (Parquet)", "stays.parquet", stays_parquet),
    Export("Report", "report.html", report),
    Export("Scenario file", "scenario.toml", scenario_file),
)
