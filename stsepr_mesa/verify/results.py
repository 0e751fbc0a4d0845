"""What a verification found."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from stsepr_mesa.data.output import output_folder, write_csv
from stsepr_mesa.verify.advice import Advice
from stsepr_mesa.verify.entrants import Entrant, Family
from stsepr_mesa.verify.measures import COMMON_PART, Level
from stsepr_mesa.verify.settings import Protocol
from stsepr_mesa.verify.taxonomy import Taxonomy

NOBODY_RECURS = (
    "Next to nobody in the verification period appears in history, so the ids seem to stand for trips or "
    "sessions, not for people."
)


@dataclass(frozen=True)
class Case:
    """One use case on one set of locations."""

    name: str
    kind: str
    protocol: Protocol
    locations: str
    history: list[date]
    verification: list[date]
    twins: int
    hops: int
    out_of_reach: float
    taxonomy: Taxonomy
    entrants: list[Entrant]
    scores: pd.DataFrame
    advice: dict[Level, Advice]
    notes: list[str]
    people_recur: bool

    @property
    def verdicts(self) -> list[str]:
        """A line for each level of questions."""
        withheld = [] if self.people_recur else [f"For individual questions: no verdict. {NOBODY_RECURS}"]
        return [*(advice.summary for advice in self.advice.values()), *withheld]

    def family_score(self, family: Family, level: Level) -> float:
        """The geometric mean over the family's models; NaN without any."""
        scores = self.advice[level].scores if level in self.advice else {}
        own = [scores[entrant.name] for entrant in self.entrants if entrant.family == family and scores]
        return float(np.exp(np.log(own).mean())) if own else np.nan


@dataclass(frozen=True)
class Lesson:
    """One of the paper's two lessons, each of which says that `y` falls as `x` moves in `direction`."""

    claim: str
    x_label: str
    y_label: str
    direction: int
    points: dict[str, tuple[float, float]]  # by use case

    @property
    def pairs(self) -> tuple[int, int]:
        """How many pairs of use cases agree with the lesson, and how many could."""
        signs = [
            self.direction * (x2 - x1) * (y2 - y1)
            for (x1, y1), (x2, y2) in combinations(self.points.values(), 2)
            if not np.isclose(x1, x2) and np.isfinite(y2 - y1)
        ]
        return sum(sign < 0 for sign in signs), len(signs)


@dataclass(frozen=True, repr=False)
class Verification:
    cases: list[Case]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every run: use_case, model, seed, measure, value, and the numbers of entries and of zero truths."""
        return pd.concat([case.scores for case in self.cases], ignore_index=True)

    @property
    def mape(self) -> pd.DataFrame:
        """use_case, model, measure and mape: the mean over seeds, as a fraction."""
        nine = self.scores[self.scores["measure"] != COMMON_PART].rename(columns={"value": "mape"})
        return nine.groupby(["use_case", "model", "measure"], sort=False, as_index=False)["mape"].mean()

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
        from stsepr_mesa.verify.report import render_report  # matplotlib is slow to import

        write_csv(self.mape, folder / "mape.csv")
        write_csv(self.scores, folder / "scores.csv")
        (folder / "report.html").write_text(render_report(self.cases, self.lessons), encoding="utf-8")
