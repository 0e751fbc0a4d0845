"""A whole verification, as tables and as a folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from stsepr_mesa.data.output import output_folder, write_csv
from stsepr_mesa.verify.cases import Case, Lesson
from stsepr_mesa.verify.measures import COMMON_PART


@dataclass(frozen=True, repr=False)
class Verification:
    """The scores of every use case. Printing it gives the advice."""

    cases: list[Case]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every run: use_case, model, seed, measure, value, and the numbers of entries and of zero truths."""
        return pd.concat([case.scores for case in self.cases], ignore_index=True)

    @property
    def mape(self) -> pd.DataFrame:
        """use_case, model, measure and mape: the mean over seeds, as a fraction."""
        errors = self.scores[self.scores["measure"] != COMMON_PART].rename(columns={"value": "mape"})
        return errors.groupby(["use_case", "model", "measure"], sort=False, as_index=False)["mape"].mean()

    @property
    def lessons(self) -> list[Lesson]:
        """Those that these use cases can test."""
        granularity = Lesson(
            "The finer the locations, the better the theoretical models do on collective measures.",
            "Locations in use",
            "Theoretical models' collective MAPE",
            1,
            {c.name: (c.taxonomy.locations, c.family_score("theoretical", "collective")) for c in self.cases},
        )
        continuity = Lesson(
            "The sparser the logging, the better the theoretical models do against the empirical ones on "
            "individual measures.",
            "Records a person a day",
            "Theoretical ÷ empirical MAPE",
            -1,
            {
                c.name: (
                    c.taxonomy.records_a_day,
                    c.family_score("theoretical", "individual") / c.family_score("empirical", "individual"),
                )
                for c in self.cases
            },
        )
        return [lesson for lesson in (granularity, continuity) if lesson.pairs[1]]

    def __repr__(self) -> str:
        return "\n".join("\n  ".join([f"{case.name}:", *case.verdicts]) for case in self.cases)

    def write(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """A new folder with `report.html`, `mape.csv` and `scores.csv`."""
        with output_folder(folder, overwrite=overwrite) as draft:
            self.write_into(draft)

    def write_into(self, folder: Path) -> None:
        """The files of `write`, into a folder that exists."""
        from stsepr_mesa.verify.report import render_report  # matplotlib is slow to import

        write_csv(self.mape, folder / "mape.csv")
        write_csv(self.scores, folder / "scores.csv")
        (folder / "report.html").write_text(render_report(self.cases, self.lessons), encoding="utf-8")
