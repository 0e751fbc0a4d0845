"""What a study found: the differences between its pairs of runs, with their intervals."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import shapely
from scipy import stats

from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.tessellation import Tessellation

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Findings:
    """`baseline` and `what_if` are means over the seeds; `low` and `high` bound their `difference`."""

    scenario: Scenario
    seeds: range
    differences: pd.DataFrame  # by period and measure
    daily: pd.DataFrame  # by date and measure
    visits: pd.DataFrame  # a day during the interventions, by tile
    rings: pd.DataFrame  # the same, by distance from the areas; empty without areas
    activities: pd.DataFrame  # hours a person a day during the interventions, by purpose and place
    contacts: pd.DataFrame  # the same, of contact, by setting
    runs: pd.DataFrame  # by seed, period and measure
    edges: pd.DatetimeIndex  # the start, the bounds of "during", and the end
    tiles: Tessellation
    areas: list[shapely.Geometry]
    facts: dict[str, str]
    description: dict[str, Any]
    notes: list[str]
    touched: bool  # whether anyone's stays differ from the baseline's, with any seed


def paired(baseline: pd.DataFrame, what_if: pd.DataFrame) -> pd.DataFrame:
    """Means over the columns, one a seed, with Student's interval for the mean of the paired differences."""
    differences, seeds = what_if - baseline, baseline.shape[1]
    mean = differences.mean(axis=1)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, seeds - 1) * differences.sem(axis=1)
    means = {"baseline": baseline.mean(axis=1), "what_if": what_if.mean(axis=1)}
    return pd.DataFrame(means | {"difference": mean, "low": mean - margin, "high": mean + margin})
