"""The owner's side of a release: the real data go in, and their comparison with it stays here."""

from dataclasses import dataclass, replace
from pathlib import Path

from stsepr_mesa.core.messages import InputError, Stage, without_notes
from stsepr_mesa.data.stays import PART_ROWS
from stsepr_mesa.data.survey import Survey
from stsepr_mesa.fitting.inputs import read_roads_and_areas
from stsepr_mesa.metrics.comparison import Comparison, compare
from stsepr_mesa.metrics.days.comparison import DayComparison, compare_days
from stsepr_mesa.metrics.days.reference import DayReference
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.publish.curator import Curator
from stsepr_mesa.publish.fit.profile import DAYS, DAYS_OF_PERSONS, RIDES, VISITS, Form
from stsepr_mesa.publish.guarantee import Guarantee
from stsepr_mesa.publish.public import Public, public_facts
from stsepr_mesa.publish.records import Private, read_private
from stsepr_mesa.publish.release import run_settings, write_release
from stsepr_mesa.report.days import write_days_report
from stsepr_mesa.report.html import write_report
from stsepr_mesa.runs.tables import TRAJECTORIES
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.sources.survey import is_survey

WARNING = "This folder is made from the real records, with no noise and no guarantee. Do not share it."


@dataclass(frozen=True)
class Source:
    """Real data that are read, and not yet asked anything."""

    scenario: Scenario
    public: Public
    private: Private

    @classmethod
    def read(cls, scenario: Scenario) -> "Source":
        """The public facts come first, so a scenario that lacks them is refused at once."""
        if scenario.records is None:
            raise InputError(
                "There is nothing to publish: give --records. A profile cannot be protected later."
            )
        survey = is_survey(scenario.records, scenario)
        public = public_facts(scenario, survey)
        without_notes(lambda: read_roads_and_areas(scenario))  # or a bad one would waste the whole fit
        return cls(scenario, public, read_private(scenario, public, survey))

    @property
    def form(self) -> Form:
        """How these data are measured."""
        if isinstance(survey := self.private.as_read, Survey):
            return DAYS if survey.names_households else DAYS_OF_PERSONS
        return RIDES if self.private.are_rides else VISITS

    def publish(self, guarantee: Guarantee, folder: Path, stage: Stage) -> MobilityModel:
        """Write a release into a folder that exists. Each call spends the budget anew."""
        settings, curator = run_settings(self.scenario), Curator(self.private.stays, guarantee)
        return write_release(folder, settings, self.public, self.private.kind, self.form, curator, stage)

    def compare(self, model: MobilityModel, release: Path, folder: Path) -> Comparison | DayComparison:
        """Write how close a release is to the real data, into a folder that only its owner may open."""
        folder.chmod(0o700)
        (folder / "PRIVATE.txt").write_text(WARNING + "\n", encoding="utf-8")
        real, scenario = self.private.as_read, self.scenario
        title, facts = "PRIVATE: the release against the real data", {"Do not share": WARNING}
        if isinstance(real, Survey):
            weight = real.people["weight"]
            real = replace(real, people=real.people.assign(weight=(weight / weight.mean()).fillna(1)))
            reference = DayReference.of(real, scenario.min_people, self.public.tiles)
            stays = model.collector.stays_in_parts(PART_ROWS)
            days = compare_days(reference, stays, self.public.tiles)
            write_days_report(days, folder, title=title, facts=facts)
            return days
        comparison = without_notes(
            lambda: compare(
                real[["uid", "datetime", "lat", "lng"]],
                release / TRAJECTORIES,
                tiles=self.public.tiles,
                timezone=self.public.timezone,
                trust=("dates", "places"),
                outages="none",  # the fit knows of none
                min_people=scenario.min_people,
            )
        )
        write_report(comparison, folder, title=title, facts=facts)
        return comparison
