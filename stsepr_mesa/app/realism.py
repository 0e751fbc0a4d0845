"""Real against synthetic for each measure, part of the way through a run."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from stsepr_mesa.core.messages import without_notes
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.metrics.comparison import FITTED, Comparison, compare_summaries
from stsepr_mesa.metrics.days.comparison import DayComparison, DayFinding, compare_days
from stsepr_mesa.metrics.days.measures import ACTIVITIES
from stsepr_mesa.metrics.kinds import Zoned
from stsepr_mesa.metrics.summary import summarise
from stsepr_mesa.metrics.verdict import Finding
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.report.held_out import HeldOut, held_out

_TRIALS: WeakKeyDictionary[MobilityModel, HeldOut | None] = WeakKeyDictionary()


def trial_of(model: MobilityModel) -> HeldOut | None:
    """The held-out trial of the model's scenario, if it has records. It costs a fit, and so is made once."""
    if model.scenario.records is not None and model not in _TRIALS:
        _TRIALS[model] = without_notes(lambda: held_out(model.scenario, read_tables(model.scenario)))
    return _TRIALS.get(model)


def measurement(model: MobilityModel) -> Callable[[], dict[str, Any] | None]:
    """Copy the moves so far, and return the slow rest of `model.compare()`, safe to run while it steps."""
    reference, survey = model.inputs.profile.reference, model.inputs.profile.day_reference
    until = f"{model.now.day} {model.now:%B, %H:%M}"
    if survey is not None:
        stays = model.stays()
        return lambda: _of_days(compare_days(survey, stays)) | {"until": until}
    if reference is None:
        return lambda: None
    table, friendships = model.collector.moves(numbered=True), model.friendships
    outages = reference.outages_for(*model.clock.dates(model.simulation.now))

    def measure() -> dict[str, Any]:
        synthetic = summarise(table, model.tiles, friendships, outages, reference.summary.zones)
        real, trial = reference.on_more_tiles(len(model.tiles)), trial_of(model)
        comparison = compare_summaries(real, synthetic, model.tiles, basis=FITTED)
        return {
            "until": until,
            "trial": trial and trial.headline,
            "headline": comparison.headline,
            "notes": list(comparison.notes),
            "measures": {each.measure.key: _chart(each, comparison) for each in comparison.counted},
        }

    return measure


def _of_days(comparison: DayComparison) -> dict[str, Any]:
    return {
        "trial": None,
        "headline": comparison.headline,
        "notes": list(comparison.notes),
        "measures": {each.key: _day_chart(each) for each in comparison.findings},
    }


def _day_chart(finding: DayFinding) -> dict[str, Any]:
    """A table as one curve or, if its columns have no order, as a dot for each cell."""
    measure, tables = finding.measure, np.stack([finding.real.shares, finding.synthetic])
    unit, labels, dots = measure.unit, measure.columns, False
    weighted = tables * finding.real.weights[:, None]
    if measure.key == "activities":
        away = np.delete(tables, ACTIVITIES.index("home"), axis=2)
        unit, labels, sides = "not at home", measure.rows, away.sum(axis=2)
    elif unit or measure.key == "trips":
        sides = weighted.sum(axis=1)
    else:
        dots, sides = True, weighted.reshape(2, -1)
    real, synthetic = sides.round(5).tolist()
    return {
        "title": finding.title,
        "meaning": finding.meaning,
        "unit": unit,
        "labels": list(labels),
        "dots": dots,
        "grade": finding.grade,
        "direction": finding.direction,
        "real": real,
        "synthetic": synthetic,
    }


def _chart(finding: Finding, comparison: Comparison) -> dict[str, Any]:
    measure, dots = finding.measure, isinstance(finding.measure, Zoned)
    return {
        "title": measure.title,
        "meaning": measure.meaning,
        "unit": "" if dots or measure.marks else measure.unit,
        "labels": list(measure.labels[measure.drawn]),
        "dots": dots,
        "grade": finding.grade,
        "direction": finding.direction,
        "real": _shares(comparison.real.histograms[measure.key])[measure.drawn],
        "synthetic": _shares(comparison.synthetic.histograms[measure.key])[measure.drawn],
    }


def _shares(counts: np.ndarray) -> list[float]:
    return (counts / (counts.sum() or 1)).round(5).tolist()
