"""Whether a classifier can tell whole synthetic people from real ones, and by what.

Histograms look at one thing at a time. A random forest also sees how a person's traits go together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.metrics.measures import radius_of_gyration
from stsepr_mesa.metrics.measures.returns import SHORTEST, absences, on_time
from stsepr_mesa.metrics.tracks import Tracks
from stsepr_mesa.metrics.verdict import CLOSE, FAR, TOO_LITTLE, WITHIN_NOISE, figure_of, listed

FEWEST_RECORDS, FEWEST_PEOPLE = 5, 40  # of a person, and of such people on each side
CLOSE_AUC = 0.65
_MOST_PEOPLE, _TREES, _NAMED = 2000, 150, 3
_STANDARD_ERRORS = 3


class Giveaway(NamedTuple):
    """A trait that the classifier leans on, with each side's quartiles."""

    trait: str
    importance: float  # its share of the forest's decrease in impurity
    synthetic: str
    real: str


@dataclass(frozen=True)
class ToldApart:
    """`auc` is the chance that a synthetic person looks more synthetic than a real one does."""

    auc: float  # NaN with too few people
    people: int  # on each side
    giveaways: tuple[Giveaway, ...] = ()  # the most important first

    @property
    def grade(self) -> str:
        """Within noise up to three standard errors of the Mann-Whitney statistic above chance."""
        if np.isnan(self.auc):
            return TOO_LITTLE
        if self.auc <= 0.5 + _STANDARD_ERRORS * np.sqrt((2 * self.people + 1) / 12) / self.people:
            return WITHIN_NOISE if self.auc <= CLOSE_AUC else TOO_LITTLE
        return CLOSE if self.auc <= CLOSE_AUC else FAR

    @property
    def sentence(self) -> str:
        """How well, and by what."""
        if np.isnan(self.auc):
            return (
                f"For a classifier there is {TOO_LITTLE}: it takes {FEWEST_PEOPLE} people a side with "
                f"{FEWEST_RECORDS} records, and there are {self.people}."
            )
        score = f"AUC {self.auc:.2f}; 0.5 is chance"
        if self.grade in (WITHIN_NOISE, TOO_LITTLE):
            return f"A classifier of {self.people:,} people a side does no better than luck might ({score})."
        traits = listed([each.trait for each in self.giveaways])
        return f"A classifier tells synthetic people from real ones ({score}), mostly by {traits}."


def traits(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each person with enough records on tiles. Seconds tell only of clocks, and are ignored."""
    records = Tracks(table)
    person, count, minute = records.person, records.counts, records.seconds // 60
    wait = np.where(records.continues, np.diff(minute, prepend=0) / 60, np.nan)
    hour, day, absence = minute % (DAY // 60) / 60, records.seconds // DAY, absences(records)

    def each(values: np.ndarray, rows: np.ndarray | slice = slice(None), how: str = "mean") -> pd.Series:
        return pd.Series(values[rows]).groupby(person[rows]).agg(how).reindex(range(len(count)))

    visits = pd.Series(person).groupby([person, records.tile]).transform("size").to_numpy()
    days, returns, turn = each(day, how="nunique"), absence >= SHORTEST, hour * (2 * np.pi * HOUR / DAY)
    columns = {
        "number of records": pd.Series(count),
        "records per active day": count / days,
        "days from first to last record": each(day, how="max") - each(day, how="min"),
        "share at the favourite place": each(visits, how="max") / count,
        "share at places seen once": each(visits == 1),
        "share that repeats the last place": each(~records.arrives, records.continues),
        "radius of gyration (km)": pd.Series(radius_of_gyration(records).to_numpy().round(2)),
        "median move (km)": each(records.trip_km, records.arrives, "median").round(1),
        "longest move (km)": each(records.trip_km, how="max").round(1),
        "median wait (h)": each(wait, how="median"),
        "share of waits under an hour": each(wait < 1, records.continues),
        "share in the morning": each((hour >= 5) & (hour < 12)),
        "share in the evening and night": each((hour >= 18) | (hour < 5)),
        "share at weekends": each(records.weekday >= 5),
        "regularity of hours": np.hypot(each(np.cos(turn)), each(np.sin(turn))),
        "share of returns at the same hour": each(on_time(absence), returns),
        "median return time (h)": each(absence, returns, "median").round(),
    }
    return pd.DataFrame(columns)[count >= FEWEST_RECORDS].astype(float)


def _quartiles(values: pd.Series) -> str:
    if values.isna().all():
        return "–"
    low, middle, high = map(figure_of, values.quantile([0.25, 0.5, 0.75]))
    return f"{middle} ({low}–{high})"


def told_apart(real: pd.DataFrame, synthetic: pd.DataFrame) -> ToldApart:
    """For two tables of different people on tiles. Each person is judged by trees that never saw them."""
    sides = [traits(table) for table in (real, synthetic)]
    people = min(*map(len, sides), _MOST_PEOPLE)
    if people < FEWEST_PEOPLE:
        return ToldApart(np.nan, people)
    from sklearn.ensemble import RandomForestClassifier  # slow to import
    from sklearn.metrics import roc_auc_score

    sides = [side.sample(people, random_state=0) for side in sides]
    is_synthetic = np.repeat([False, True], people)
    forest = RandomForestClassifier(_TREES, min_samples_leaf=3, oob_score=True, random_state=0)
    forest.fit(pd.concat(sides).fillna(-1).to_numpy(), is_synthetic)
    leading = pd.Series(forest.feature_importances_, sides[0].columns).nlargest(_NAMED)
    giveaways = (
        Giveaway(str(trait), share, _quartiles(sides[1][trait]), _quartiles(sides[0][trait]))
        for trait, share in leading.items()
    )
    auc = roc_auc_score(is_synthetic, forest.oob_decision_function_[:, 1])
    return ToldApart(float(auc), people, tuple(giveaways))
