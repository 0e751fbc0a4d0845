"""One of the paper's two batches, looked up as its tables are: by subject, measure and tile size."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.batch.results import Results
from stsepr_mesa.metrics.scores import kl
from stsepr_mesa.metrics.summary import Summary

FINEST = 250

# Where our KL and the published one disagree, these show which bins cause it. No verdict rests on them.
_REREADINGS: list[tuple[str, str, Callable[[np.ndarray], np.ndarray]]] = [
    ("jump_length", "without jumps within one tile", lambda counts: counts[1:]),
    ("location_frequency", "without the ranks past 20", lambda counts: counts[:-1]),
    ("mobility_similarity", "with 0 in the first tenth", lambda counts: np.r_[counts[:2].sum(), counts[2:]]),
]


class Estimate(NamedTuple):
    """A score over the replicates, with the floor that real people reach."""

    mean: float
    error: float  # the standard error of the mean; 0 for a single run
    floor: float


class Experiment:
    """A subject is a model in New York, and a case in London."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._numbers = {
            (each.labels[results.batch.keys[0]], round(each.scenario.tile_size)): number
            for number, each in enumerate(results.batch.combinations)
        }
        self._summary = results.summary.set_index(["combination", "measure", "score"]).sort_index()

    def row(self, subject: str, measure: str, size: int = FINEST, score: str = "kl") -> pd.Series:
        """One cell of the paper's tables, as a row of the batch's `summary`."""
        return self._summary.loc[self._numbers[subject, size], measure, score]

    def score(self, subject: str, measure: str, size: int = FINEST, score: str = "kl") -> Estimate:
        """The same cell, with its standard error."""
        row = self.row(subject, measure, size, score)
        return Estimate(row["mean"], np.nan_to_num(row["deviation"] / np.sqrt(row["runs"])), row["floor"])

    def sides(self, subject: str, size: int = FINEST) -> tuple[Summary, Summary]:
        """The real and the synthetic one."""
        number = self._numbers[subject, size]
        real, synthetic = self.results.real[number], self.results.synthetic[number]
        assert real is not None
        assert synthetic is not None
        return real, synthetic

    def rereadings(self) -> pd.DataFrame:
        """KL again, on histograms whose disputed bins are dropped or joined."""
        rows = [
            (measure, reading, *place, kl(*(reread(side.histograms[measure]) for side in self.sides(*place))))
            for measure, reading, reread in _REREADINGS
            for place in self._numbers
        ]
        return pd.DataFrame(rows, columns=["measure", "reading", "subject", "tile_size", "kl"])
