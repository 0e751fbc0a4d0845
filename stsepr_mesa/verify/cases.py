"""What a verification found in each use case, and across them."""

from dataclasses import dataclass
from datetime import date
from itertools import combinations

import numpy as np
import pandas as pd

from stsepr_mesa.metrics.registry import Level
from stsepr_mesa.verify.advice import Advice
from stsepr_mesa.verify.entrants import Entrant, Family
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
