"""The batch report: each combination's scores as mean ± deviation over its replicates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stsepr_mesa.batch.plan import Batch, shown
from stsepr_mesa.batch.results import Results
from stsepr_mesa.metrics import verdict
from stsepr_mesa.metrics.days.comparison import DayFinding
from stsepr_mesa.metrics.days.measures import day_measures
from stsepr_mesa.metrics.kinds import CLOSE_BITS, NOISE_FACTOR, Distribution
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.metrics.scores import SCORES
from stsepr_mesa.report.charts import histogram_chart
from stsepr_mesa.report.days import finding_chart
from stsepr_mesa.report.figures import FONT_SIZE, INK, REAL, add_legend, chart, data_uri, label_axes
from stsepr_mesa.report.pages import render_page
from stsepr_mesa.runs.folder import real_data_name

MAX_ROWS = 100  # of a larger batch, the page shows the closest combinations; the CSV files hold all
_JUDGED = "jensen_shannon"
_DIVERGENCE = "Jensen-Shannon divergence (bits)"
_COLOURS = ("#7d5ba6", "#4f9d8b", "#e0a030", "#c2521e", "#3d6a98", "#1d2733")
_MARKERS = "osD^vP"
_MAX_BARS = 12


class Cell(NamedTuple):
    """One score of one combination, over its replicates. NaN where it is undefined."""

    mean: float = np.nan
    deviation: float = np.nan
    floor: float = np.nan


def render_batch(results: Results) -> str:
    """One self-contained page: the table of combinations, then a section for each measure."""
    batch, summary = results.batch, results.summary
    judged = summary[summary["score"] == _JUDGED]
    counted = judged[~judged["measure"].isin([key for key, measure in MEASURES.items() if measure.variant])]
    overall = counted.groupby("combination")["mean"].mean().dropna()
    rows = sorted(overall.nsmallest(MAX_ROWS).index)
    kept = summary[summary["combination"].isin(rows)].set_index(["combination", "measure", "score"])
    cells = dict(zip(kept.index, map(Cell._make, kept[list(Cell._fields)].to_numpy()), strict=True))
    days = {row: _day_findings(results, row, judged) for row in overall.index}
    sections = [
        _section(results, str(key), scores.set_index("combination"), days)
        for key, scores in judged.dropna(subset="mean").groupby("measure", sort=False)
    ]

    def grade(row: int, measure: Distribution | DayFinding) -> str:
        """The verdict that a single run with this mean would get."""
        if isinstance(measure, DayFinding):
            return days[row][measure.key].grade if measure.key in days[row] else verdict.NOT_MEASURED
        cell, real, synthetic = (
            cells.get((row, measure.key, _JUDGED)),
            results.real[row],
            results.synthetic[row],
        )
        if not (cell and real and synthetic):
            return verdict.NOT_MEASURED
        return verdict.judge(measure, real, synthetic, cell.mean, cell.floor).grade

    references: set[bytes | str] = {real.tile_visits.tobytes() for real in set(results.real) if real}
    references |= {repr(survey.to_json()) for survey in set(results.surveys) if survey}
    one_reference = len(references) == 1
    return render_page(
        "batch.html",
        title=batch.name,
        results=results,
        facts=_facts(batch),
        keys=batch.keys or [""],
        rows={row: _labels(batch, row) for row in rows},
        left_out=len(overall) - len(rows),
        overall=overall,
        one_reference=one_reference,
        closest=overall.idxmin() if overall.nunique() > 1 and one_reference else None,
        cell=lambda row, measure, score=_JUDGED: cells.get((row, measure, score), Cell()),
        grade=grade,
        sections=sections,
        score_kinds=SCORES,
        failures=results.failures,
        max_rows=MAX_ROWS,
        noise_factor=NOISE_FACTOR,
        close_bits=CLOSE_BITS,
    )


def _labels(batch: Batch, row: int) -> list[str]:
    combination = batch.combinations[row]
    return [shown(label) for label in combination.labels.values()] or [combination.scenario.model]


def _listed(values: Any, most: int = 12) -> str:
    texts = list(dict.fromkeys(map(shown, values)))
    return ", ".join(texts) if len(texts) <= most else f"{len(texts):,} values, {texts[0]} to {texts[-1]}"


def _facts(batch: Batch) -> dict[str, str]:
    scenarios = [combination.scenario for combination in batch.combinations]
    names = [real_data_name(each) or "none" for each in scenarios]
    facts = {} if "model" in batch.keys else {"Model": _listed(each.model for each in scenarios)}
    facts |= {key: _listed(each.labels[key] for each in batch.combinations) for key in batch.keys}
    facts["Replicates"] = f"{batch.replicates:,}, from seed {_listed(each.seed for each in scenarios)}"
    return facts | {"Real data": _listed(names)}


def _day_findings(results: Results, row: int, judged: pd.DataFrame) -> dict[str, DayFinding]:
    """For a combination that is scored against a survey, what a run with its mean scores would get."""
    survey, findings = results.surveys[row], {}
    if survey is None:
        return {}
    scores = judged[judged["combination"] == row].set_index("measure")
    for kind, real in survey.kinds.items():
        for measure in day_measures(real.chains, survey.lacks):
            if (key := f"{kind}_{measure.key}") in results.days[row]:
                sides = real.tables[measure.key], results.days[row][key]
                findings[key] = DayFinding.judged(kind, measure, *sides, *scores.loc[key, ["mean", "floor"]])
    return findings


def _section(
    results: Results, key: str, scores: pd.DataFrame, days: Mapping[int, Mapping[str, DayFinding]]
) -> dict[str, Any]:
    best = int(scores["mean"].idxmin())
    measure: Distribution | DayFinding
    if key in days[best]:
        measure = days[best][key]
        direction, figure = measure.direction, finding_chart(measure)
    else:
        measure, real, synthetic = MEASURES[key], results.real[best], results.synthetic[best]
        assert real is not None
        assert synthetic is not None
        direction = verdict.direction(measure, real, synthetic)
        figure = histogram_chart(measure, real, synthetic)
    return {
        "measure": measure,
        "of_days": key in days[best],
        "wide": key in days[best] and len(days[best][key].measure.rows) > 1,
        "best": set(scores.index[scores["mean"] == scores["mean"].min()]),
        "differ": scores["mean"].nunique() > 1,
        "name": results.batch.combinations[best].name,
        "direction": direction,
        "scores": data_uri(score_chart(results.batch, scores)),
        "histograms": figure and data_uri(figure),
    }


def score_chart(batch: Batch, scores: pd.DataFrame) -> Figure:
    """Lines along a swept number if a few lines hold every combination, and otherwise bars."""
    figure, axes = chart()
    numbers = [key for key in batch.keys if scores[key].dtype.kind in "if" and scores[key].nunique() > 1]
    along = max(numbers, key=lambda key: scores[key].nunique(), default=None)
    lines: dict[str, list[int]] = {}
    for row in scores.index:
        others = {key: label for key, label in batch.combinations[row].labels.items() if key != along}
        lines.setdefault(_short(others), []).append(row)
    if along and len(lines) <= len(_COLOURS):
        _draw_lines(axes, along, {name: scores.loc[rows].sort_values(along) for name, rows in lines.items()})
    else:
        _draw_bars(axes, batch, scores)
    return figure


def _short(labels: Mapping[str, Any]) -> str:
    """A word such as a model's name speaks for itself, but a number needs its key."""
    return ", ".join(
        label if isinstance(label, str) and label != "none" else f"{key} {shown(label)}"
        for key, label in labels.items()
    )


def _draw_lines(axes: Axes, along: str, lines: Mapping[str, pd.DataFrame]) -> None:
    for (name, line), colour, marker in zip(lines.items(), _COLOURS, _MARKERS, strict=False):
        spread = line["deviation"].fillna(0)
        axes.plot(line[along], line["mean"], marker=marker, color=colour, ms=3.5, lw=1.3, label=name[:30])
        axes.errorbar(line[along], line["mean"], spread, fmt="none", color=colour, lw=1, capsize=2)
    if len(lines) > 1:
        columns = max(1, 72 // (min(max(map(len, lines)), 30) + 4))
        axes.set_position(axes.get_position().shrunk(1, 1 - 0.09 * ((len(lines) - 1) // columns)))
        add_legend(axes, columns)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.04)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    label_axes(axes, along, "Jensen-Shannon (bits)")


def _draw_bars(axes: Axes, batch: Batch, scores: pd.DataFrame) -> None:
    drawn = scores.nsmallest(_MAX_BARS, "mean").sort_index()
    names = [_short(batch.combinations[row].labels) or _labels(batch, row)[0] for row in drawn.index]
    names = [name if len(name) <= 36 else f"{name[:17]}…{name[-18:]}" for name in names]
    places, spread = np.arange(len(drawn)), drawn["deviation"].fillna(0)
    axes.barh(places, drawn["mean"], 0.55, xerr=spread, color=REAL, alpha=0.6, ecolor=INK, capsize=2)
    axes.set_yticks(places, names, fontsize=FONT_SIZE, color=INK, parse_math=False)
    margin = max(4 - len(drawn), 0) / 2 + 0.6
    axes.set_ylim(len(drawn) - 1 + margin, -margin)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", visible=False)
    box, left = axes.get_position(), 0.04 + 0.0135 * max(map(len, names))
    axes.set_position((left, box.y0, box.x1 - left, box.height))
    if len(drawn) < len(scores):
        axes.set_title(f"The closest {len(drawn)} of {len(scores):,}", fontsize=FONT_SIZE, loc="left")
    label_axes(axes, _DIVERGENCE, "")
