"""A trial of a scenario on people whom the fit never saw, and a check that it does not copy those it saw."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError, note, without_notes
from stsepr_mesa.fitting.fitters import needed_fits
from stsepr_mesa.fitting.inputs import Tables, load_inputs
from stsepr_mesa.fitting.tiling import on_tiles, tessellate
from stsepr_mesa.metrics.classifier import ToldApart, told_apart
from stsepr_mesa.metrics.comparison import Comparison, compare_summaries
from stsepr_mesa.metrics.copying import copied_share, favourites, paths
from stsepr_mesa.metrics.days.comparison import DayComparison
from stsepr_mesa.metrics.outages import Outages
from stsepr_mesa.metrics.summary import reference, summarise
from stsepr_mesa.metrics.tracks import is_placement
from stsepr_mesa.metrics.verdict import FAR
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.people.graph import numbered_edges
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.space.tessellation import OUTSIDE, Tessellation

FEWEST_PEOPLE = 40
_MOST_RECORDS, _MOST_PERSON_DAYS = 300_000, 300_000  # beyond either, people are sampled
_TOLERATED = 0.01  # of copying above its floor
_PRINTS = {"Paths of four stops": paths, "Three favourite places": favourites}


class Row(NamedTuple):
    """NaN where the data leave a figure undefined."""

    title: str
    value: float  # of synthetic people
    floor: float  # of real people in their place


@dataclass(frozen=True)
class HeldOut:
    """What a model fitted to half the people scores against the other half."""

    fitted_people: int
    unseen_people: int
    all_people: int  # more than the two halves if they are a sample
    lost_days: float  # when collection failed, for which no synthetic record is scored
    without_homes: bool  # the scenario supplies homes, and the trial drew its own
    comparison: Comparison  # of synthetic people with the unseen half
    told_apart: ToldApart  # the same two, by a classifier
    scores: tuple[Row, ...]  # Jensen-Shannon divergence from the unseen half, by counted measure
    copying: tuple[Row, ...]  # shares that also occur in the fitted half

    @property
    def headline(self) -> str:
        """The grades of the measures, and what the classifier found."""
        return f"{self.comparison.headline} {self.told_apart.sentence}"

    @property
    def mean(self) -> Row:
        """The score and the floor, each averaged over the measures."""
        _, values, floors = zip(*self.scores, strict=True)
        return Row("Mean", float(np.mean(values)), float(np.mean(floors)))

    def is_copied(self, row: Row) -> bool:
        """Above the floor by more than two standard errors, if each person is one observation."""
        floor = np.nan_to_num(row.floor)
        share = (row.value + floor) / 2
        error = np.sqrt(2 * share * (1 - share) / self.unseen_people)
        return bool(row.value - floor > max(_TOLERATED, 2 * error))

    @property
    def copies(self) -> bool:
        """Whether any check finds synthetic people retracing the fitted ones."""
        return any(map(self.is_copied, self.copying))


def verdict_text(run: Comparison | DayComparison, trial: HeldOut | None) -> str:
    """For the console: the headline, which is the trial's if there is one, and the measures that are far."""
    leading = trial.comparison if trial else run
    lines = [leading.headline, *(f"  {each}" for each in leading.ranked if each.grade == FAR)]
    if trial:
        lines.append(trial.told_apart.sentence)
        lines.append(
            f"Mean divergence: {trial.mean.value:.4f} bits; other real people score {trial.mean.floor:.4f}."
        )
        lines += ["Synthetic people retrace real ones. Do not treat this output as anonymous."] * trial.copies
    return "\n".join(lines)


def held_out(scenario: Scenario, tables: Tables) -> HeldOut | None:
    """Fit on half the people and simulate both halves, over the records' own period.

    Gives None without records, and None with a note where the records allow no trial.
    """
    if tables.records is None:
        return None
    try:
        return without_notes(lambda: _trial(scenario, tables))
    except InputError as error:
        note(f"There is no held-out score or copying check. {error}")
        return None


def _period(records: pd.DataFrame) -> tuple[pd.Timestamp, int]:
    first, last = (time.tz_localize(None).normalize() for time in records["datetime"].agg(["min", "max"]))
    return first, (last - first).days + 1


def _sample(records: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, int]:
    """The records of as many people as a quick trial takes, and how many people there are in all."""
    ids = records["uid"].unique()
    wanted = min(len(ids) * _MOST_RECORDS // len(records), _MOST_PERSON_DAYS // _period(records)[1])
    chosen = rng.permutation(len(ids))[: max(wanted, FEWEST_PEOPLE)]
    return records[records["uid"].isin(ids[chosen])], len(ids)


def _simulate(scenario: Scenario, half: Tables, everyone: pd.DataFrame) -> MobilityModel:
    """Fitted to `half`, with a synthetic person for each id in the records of `everyone`."""
    ids, friends = pd.Index(everyone["uid"].unique()), half.friends
    assert half.records is not None
    if friends is not None:
        friends = friends[friends["source"].isin(ids) & friends["target"].isin(ids)]
        related = pd.concat([friends["source"], friends["target"]]).isin(half.records["uid"]).mean() > 0.25
        half = half._replace(friends=friends if related else friends.iloc[:0])
    start, days = _period(everyone)
    # Stand-ins would hide from the check that a model replays people.
    exact = {"min_people": 1} if "history" in needed_fits(scenario) else {}
    scenario = scenario.replace(**exact, people=None, keep_ids=True, start=start.to_pydatetime(), days=days)
    edges = None if friends is None else numbered_edges(friends, ids)
    inputs = replace(load_inputs(scenario, tables=half), ids=ids, edges=edges)
    model = MobilityModel(scenario, engine="compiled", inputs=inputs)
    model.run_to_end()
    return model


def _trial(scenario: Scenario, tables: Tables) -> HeldOut:
    assert tables.records is not None
    rng = np.random.default_rng(scenario.seed)
    records, all_people = _sample(tables.records, rng)
    land = tessellate(scenario, records, tables.stations).tiles
    records = records[land.locate(records["lat"].to_numpy(), records["lng"].to_numpy()) != OUTSIDE]
    ids = records["uid"].unique()
    if len(ids) < FEWEST_PEOPLE:
        raise InputError(f"They take {FEWEST_PEOPLE} people with records, and there are {len(ids)}.")
    fitted = ids[rng.permutation(len(ids))[::2]]
    half = tables._replace(records=records[records["uid"].isin(fitted)], homes=None)
    model = _simulate(scenario, half, records)

    tiles = model.tiles.covering(records["lat"].to_numpy(), records["lng"].to_numpy())
    real = on_tiles(records, tiles, tables.stations)
    outages = Outages.find(real, scenario.outages)
    made = model.collector.moves(numbered=True)
    made = made[~is_placement(made)]
    (seen, unseen), (namesakes, strangers) = (
        [side[side["uid"].isin(fitted) == wanted] for wanted in (True, False)]
        for side in map(outages.leave_out, (real, made))
    )

    friends = None if tables.friends is None else model.friendships
    exact = outages.leave_out(
        on_tiles(records, land, tables.stations)
    )  # the run's tiles may lack rare towers
    kept_back, fitted_to = (exact[exact["uid"].isin(fitted) == wanted] for wanted in (False, True))
    target = reference(kept_back, land, friends, outages, scenario.min_people)
    basis = f"Against {target.summary.people:,} real people whom the fit never saw"

    def against_target(table: pd.DataFrame, own: Tessellation) -> Comparison:
        # Tiles are numbered differently on the two sides, which only the maps would mind.
        summary = summarise(table, own, friends, outages, target.summary.zones)
        summary = replace(summary, tile_visits=np.zeros(len(land)))
        return compare_summaries(target, summary, land, basis=basis, fitted_people=len(fitted))

    comparison, floors = against_target(strangers, tiles), against_target(fitted_to, land)
    scores = [
        Row(ours.measure.title, ours.divergence, theirs.divergence)
        for ours, theirs in zip(comparison.counted, floors.counted, strict=True)
        if not np.isnan(ours.divergence + theirs.divergence)
    ]
    if not scores:
        raise InputError("The synthetic people of the trial left no record.")
    # A model that replays history does so in those who bear the ids that it was fitted to.
    copying = [
        Row(title, *(copied_share(prints(side), prints(seen)) for side in (namesakes, unseen)))
        for title, prints in _PRINTS.items()
    ]
    return HeldOut(
        fitted_people=len(fitted),
        unseen_people=len(ids) - len(fitted),
        all_people=all_people,
        lost_days=outages.days,
        without_homes=tables.homes is not None,
        comparison=comparison,
        told_apart=told_apart(kept_back, strangers),
        scores=tuple(scores),
        copying=tuple(copying),
    )
