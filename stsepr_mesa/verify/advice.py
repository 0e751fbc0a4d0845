"""Which model to use, and which others the data cannot tell from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from stsepr_mesa.metrics.registry import LEVELS, Level
from stsepr_mesa.verify.entrants import BASELINE, Entrant
from stsepr_mesa.verify.measures import Errors

Runs = Sequence[Mapping[str, Errors]]  # by seed, then by measure
USELESS_MAPE = 0.9  # a model that predicts nothing scores 1
SMALLEST_MAPE = 1e-3  # so that one perfect measure does not make a geometric mean 0


@dataclass(frozen=True)
class Advice:
    """The best model at one level of questions, and how sure that is."""

    level: Level
    scores: dict[str, float]  # the geometric mean of the level's MAPEs, lowest first
    best: Entrant
    within_noise: list[str]  # the other models that may be as good
    baseline_within_noise: bool
    best_without_replay: Entrant | None

    @property
    def is_useful(self) -> bool:
        """Whether the best model does clearly better than predicting nothing."""
        return self.scores[self.best.name] <= USELESS_MAPE

    @property
    def summary(self) -> str:
        """The recommendation and its remarks, on one line."""
        return f"For {self.level} questions: {self.best.name}. {' '.join(self.remarks)}"

    @property
    def remarks(self) -> list[str]:
        """Sentences on the best model's error, its rivals, the baseline and anonymity."""
        score, baseline = self.scores[self.best.name], self.scores[BASELINE.name]
        others = [name for name in self.scores if name not in (self.best.name, BASELINE.name)]
        remarks = [f"Its typical MAPE is {score:.2f}."]
        if not self.is_useful:
            remarks.append(
                "Predicting nothing would score 1, so no model suits these data; larger tiles may help."
            )
        if self.within_noise:
            named, more = self.within_noise[:4], len(self.within_noise) - 4
            rivals = ", ".join(named) + (f" and {more} more" if more > 0 else "")
            remarks.append(f"Within noise of it: {rivals}.")
        elif others:
            remarks.append(f"Its lead over {others[0]} ({self.scores[others[0]]:.2f}) is beyond noise.")
        relation = "does better" if baseline < score else "does worse"
        relation = "is within noise of it" if self.baseline_within_noise else relation
        remarks.append(f"Repeating history {relation} ({baseline:.2f}).")
        if self.best.replays_history:
            remarks.append("It replays individuals' history, so its output is not anonymous.")
            if other := self.best_without_replay:
                remarks.append(f"The best that does not is {other.name} ({self.scores[other.name]:.2f}).")
        return remarks


@dataclass(frozen=True)
class _Standing:
    """Logarithms of a model's score."""

    overall: float
    by_seed: np.ndarray
    without_group: np.ndarray

    @classmethod
    def of(cls, runs: Runs, measures: list[str]) -> "_Standing":
        sums = np.array([[run[name].sums for name in measures] for run in runs])
        counts = np.array([[run[name].counts for name in measures] for run in runs])
        total, count = sums.sum(axis=2, keepdims=True), counts.sum(axis=2, keepdims=True)
        mape = total / np.maximum(count, 1)
        without = np.where(count > counts, (total - sums) / np.maximum(count - counts, 1), mape)

        def log(values: np.ndarray) -> np.ndarray:
            return np.log(np.maximum(values, SMALLEST_MAPE))

        return cls(
            log(mape.mean(axis=0)).mean(), log(mape).mean(axis=(1, 2)), log(without.mean(axis=0)).mean(0)
        )

    def within_noise_of(self, other: "_Standing", groups: np.ndarray) -> bool:
        """At 95%, by a paired jackknife over people or locations, plus the variance over seeds."""
        gaps = (self.without_group - other.without_group)[groups]
        if len(gaps) < 2:
            return True
        variance = (len(gaps) - 1) * gaps.var()
        variance += sum(s.by_seed.var(ddof=1) / len(s.by_seed) for s in (self, other) if len(s.by_seed) > 1)
        return bool(abs(self.overall - other.overall) <= stdtrit(len(gaps) - 1, 0.975) * np.sqrt(variance))


def advise(level: Level, entrants: Sequence[Entrant], runs: Mapping[str, Runs]) -> Advice | None:
    """None if no model has a score at this level. A measure counts if every model in the running has it."""

    def has(name: str, measure: str) -> bool:
        return any(run[measure].counts.any() for run in runs[name])

    running = [entrant for entrant in entrants if any(has(entrant.name, name) for name in LEVELS[level])]
    measures = [name for name in LEVELS[level] if all(has(entrant.name, name) for entrant in running)]
    if not measures or BASELINE not in running or len(running) < 2:
        return None
    standing = {entrant.name: _Standing.of(runs[entrant.name], measures) for entrant in running}
    running.sort(key=lambda entrant: standing[entrant.name].overall)
    best, *others = models = [entrant for entrant in running if entrant is not BASELINE]
    groups = np.flatnonzero(sum(run[name].counts for run in runs[best.name] for name in measures))
    tied = {name for name in standing if standing[name].within_noise_of(standing[best.name], groups)}
    return Advice(
        level,
        {entrant.name: float(np.exp(standing[entrant.name].overall)) for entrant in running},
        best,
        [entrant.name for entrant in others if entrant.name in tied],
        BASELINE.name in tied,
        # Nothing is known of how the user's own models treat history, so none is offered as the safe one.
        next((entrant for entrant in models if entrant.model and not entrant.replays_history), None),
    )
