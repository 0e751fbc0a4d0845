"""Writing the folder that is handed out. All that it has of the real people is a `Budget`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from stsepr_mesa.core.messages import Stage, without_notes
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.publish.fit.profile import Form, profile_of
from stsepr_mesa.publish.public import Public
from stsepr_mesa.publish.queries import Budget
from stsepr_mesa.publish.report import write_page, write_privacy
from stsepr_mesa.runs.folder import run_facts, write_run
from stsepr_mesa.runs.tables import PROFILE
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources.settings import Kind, SourceSettings
from stsepr_mesa.space.settings import MapSettings

# Public files that say where people live. A run reads them itself, as it does with any profile.
_OF_RESIDENTS = {"population_layer", "population_column", "zones", "zone_columns", "commutes", "commute_law"}
_OF_THE_FIT = {
    "records",
    "friends",
    "min_people",
    "outages",
    *SourceSettings.model_fields,
    *MapSettings.model_fields,
}


def run_settings(scenario: Scenario) -> dict[str, Any]:
    """Those that a run of the profile takes. None of them names the private files."""
    return {key: value for key, value in scenario.given.items() if key not in _OF_THE_FIT - _OF_RESIDENTS}


def write_release(
    folder: Path,
    settings: dict[str, Any],
    public: Public,
    kind: Kind,
    form: Form,
    budget: Budget,
    stage: Stage,
) -> MobilityModel:
    """Spend the budget, fit a profile, and write a run of it with its report and `privacy.json`."""
    stage("Measuring, with noise")
    measured, guarantee = form.measure(public, budget), budget.guarantee
    progress = stage("Fitting (the first run also compiles the rules)")
    fitted = form.fit(public, measured, settings.get("seed", 0), progress)
    profile = profile_of(public, kind, measured, fitted)
    replace(profile, guarantee=(guarantee.epsilon, guarantee.delta)).save(folder / PROFILE)

    progress = stage("Simulating")
    scenario = Scenario(**settings, profile=folder / PROFILE)
    # Its notes are in the report's facts, and would advise settings that a release refuses.
    model = without_notes(lambda: MobilityModel(scenario, engine="compiled", folder=folder.parent))
    model.check_disk(output=True)
    model.run_to_end(progress)
    write_run(model, folder, stage("Writing stays and trajectories"))
    stage("Writing the report")
    units = "people" if form.unit == "person" else "households"
    facts = run_facts(model) | {
        "Real data": f"About {measured.units:,} {units}, by a noisy count",
        "Public map": public.tiles.describe(),
        "Prior": fitted.prior[0].upper() + fitted.prior[1:],
    }
    facts.pop("Parameters", None)  # they are the prior's, and other tables carry the fit
    write_privacy(folder, guarantee, form.unit, budget.answers, facts)
    write_page(
        folder, guarantee, form.unit, public, len(model.ids), budget.answers, measured.estimates, facts
    )
    return model
