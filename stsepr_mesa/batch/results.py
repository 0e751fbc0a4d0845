"""A finished batch as tidy tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from stsepr_mesa.batch.plan import Batch
from stsepr_mesa.batch.store import Store
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.metrics.days.reference import DayReference
from stsepr_mesa.metrics.days.shares import row_shares
from stsepr_mesa.metrics.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Each table starts with `combination` (its position in the batch), `case` and the swept keys."""

    batch: Batch
    folder: Path
    runs: pd.DataFrame  # seed, run, error
    scores: pd.DataFrame  # seed, run, measure, score, value, floor
    real: list[Summary | None]  # by combination
    synthetic: list[Summary | None]  # by combination; the histograms are means over the replicates
    surveys: list[DayReference | None]  # by combination, in place of `real`
    days: list[dict[str, np.ndarray]]  # by combination and measure of days: the replicates' mean shares
    notes: tuple[str, ...]
    reused: int  # runs that an earlier call had finished

    @classmethod
    def gather(
        cls,
        batch: Batch,
        store: Store,
        keys: Sequence[Sequence[str]],
        errors: Mapping[str, str],
        profiles: Sequence[Profile],
        notes: Sequence[str],
        reused: int,
    ) -> Self:
        """In the plan's order, whatever order the runs ended in. `keys` is by combination and replicate."""
        runs, scores, synthetic, days, said = [], [], [], [], dict.fromkeys(notes)
        for number, (combination, replicates) in enumerate(zip(batch.combinations, keys, strict=True)):
            summaries, shares = [], defaultdict(list)
            for seed, key in enumerate(replicates, combination.scenario.seed):
                run = (number, *combination.labels.values(), seed, key)
                runs.append((*run, errors.get(key)))
                if key not in errors and (result := store.result(key)):
                    scores += [(*run, *row) for row in result["scores"]]
                    summaries += [Summary.from_json(result["summary"])] if result["summary"] else []
                    for measure, rows in result.get("days", {}).items():
                        shares[measure].append(rows)
                    said |= dict.fromkeys(result["notes"])
            days.append({measure: row_shares(np.sum(tables, axis=0)) for measure, tables in shares.items()})
            synthetic.append(_mean(summaries) if summaries else None)
        columns = ["combination", *batch.keys, "seed", "run"]
        table = pd.DataFrame(scores, columns=[*columns, "measure", "score", "value", "floor"])
        table = table.astype({"value": float, "floor": float})
        listed = pd.DataFrame(runs, columns=[*columns, "error"])
        real = [each.reference.summary if each.reference else None for each in profiles]
        surveys = [each.day_reference for each in profiles]
        return cls(batch, store.folder, listed, table, real, synthetic, surveys, days, tuple(said), reused)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each score's mean and sample standard deviation over the replicates in which it is defined."""
        groups = self.scores.groupby(["combination", *self.batch.keys, "measure", "score"], sort=False)
        return groups.agg(
            mean=("value", "mean"),
            deviation=("value", "std"),
            runs=("value", "count"),
            floor=("floor", "mean"),
        ).reset_index()

    @property
    def failures(self) -> list[str]:
        """A line for each failed run: its combination, seed and error."""
        failed = self.runs[self.runs["error"].notna()]
        return [
            f"{self.batch.combinations[number].name}, seed {seed}: {error}"
            for number, seed, error in failed[["combination", "seed", "error"]].to_numpy()
        ]

    def __repr__(self) -> str:
        failed = len(self.failures)
        parts = [f"{len(self.runs) - failed:,} of {len(self.runs):,} runs finished"]
        parts += [f"{self.reused:,} of them earlier"] * bool(self.reused)
        return ", ".join(parts) + (f"; {failed:,} failed." if failed else ".")


def _mean(summaries: Sequence[Summary]) -> Summary:
    first = summaries[0]
    histograms = {
        key: np.mean([each.histograms[key] for each in summaries if key in each.histograms], axis=0)
        for key in first.histograms
    }
    typical = pd.DataFrame([each.typical for each in summaries]).mean().to_dict()
    records = round(float(np.mean([each.records for each in summaries])))
    return replace(first, histograms=histograms, typical=typical, records=records)
