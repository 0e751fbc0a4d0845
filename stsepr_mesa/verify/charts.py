"""The figures of the verification report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from stsepr_mesa.metrics.registry import COLLECTIVE, INDIVIDUAL, LEVELS, Level
from stsepr_mesa.report.figures import FONT_SIZE, INK, MUTED, REAL, RULE, SYNTHETIC, chart, label_axes
from stsepr_mesa.verify.cases import Case, Lesson
from stsepr_mesa.verify.entrants import BASELINE
from stsepr_mesa.verify.measures import COMMON_PART
from stsepr_mesa.verify.taxonomy import PAPER

STYLES = {  # by family: a shape as well as a colour
    "theoretical": (SYNTHETIC, "s"),
    "empirical": (REAL, "o"),
    "EPR family": ("#2f8f6b", "D"),
    "yours": ("#8a4fb0", "^"),
    "baseline": (INK, "X"),
}
TITLES = {name: measure.title for name, measure in (COLLECTIVE | INDIVIDUAL).items()}
TITLES[COMMON_PART] = "Common part of commuters"
_TEXT: dict[str, Any] = {"fontsize": FONT_SIZE, "color": INK, "parse_math": False}
_WIDTH = 10.4


def spread(case: Case) -> pd.DataFrame:
    """The mean, least and greatest value over seeds, by measure and model."""
    return case.scores.groupby(["measure", "model"])["value"].agg(["mean", "min", "max"])


def _short(name: str, length: int = 26) -> str:
    return name if len(name) <= length else name[: length - 1] + "…"


def _scale(axis: Axis, values: np.ndarray, most_ticks: int = 4) -> None:
    """Logarithmic if the values span more than a factor of four and none is 0, with plain numbers."""
    values = values[np.isfinite(values)]
    axis.set_minor_locator(ticker.NullLocator())
    if not len(values) or not 0 < 4 * values.min() < values.max():
        axis.set_major_locator(ticker.MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
        return
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    decades = np.log10(values.max() / values.min())
    steps = (
        (1, 2, 5) if 3 * decades <= most_ticks + 0.5 else (1, 3) if 2 * decades <= most_ticks + 0.5 else (1,)
    )
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(ticker.NullLocator())


def _panels(level: Level, labels: list[str], row_height: float) -> tuple[Figure, dict[str, Axes]]:
    """A plot for each of the level's measures, side by side, with a row for each label."""
    measures = [*LEVELS[level], *([COMMON_PART] if level == "collective" else [])]
    height = row_height * len(labels) + 0.85
    margins = {"left": 1.5 / _WIDTH, "right": 0.985, "bottom": 0.45 / height, "top": 1 - 0.3 / height}
    figure = Figure(figsize=(_WIDTH, height))
    panels = dict(zip(measures, figure.subplots(1, len(measures), gridspec_kw=margins), strict=True))
    for name, axes in panels.items():
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(MUTED)
        axes.tick_params(colors=MUTED, labelsize=FONT_SIZE, length=3, left=False)
        axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[], xmargin=0.08)
        axes.set_title(TITLES[name], fontweight="bold", y=1, pad=6, **_TEXT | {"fontsize": FONT_SIZE - 0.5})
        label_axes(axes, "share; higher is better" if name == COMMON_PART else "MAPE", "")
    panels[measures[0]].set_yticks(range(len(labels)), [_short(label) for label in labels], **_TEXT)
    return figure, panels


def models_chart(case: Case, level: Level) -> Figure:
    """Models × measures, best first. A dot is the mean over seeds, and its bar their range."""
    scores = case.advice[level].scores if level in case.advice else {}
    entrants = sorted(case.entrants, key=lambda entrant: scores.get(entrant.name, np.inf))
    names = [entrant.name for entrant in entrants]
    figure, panels = _panels(level, names, 0.17)
    table, rows = spread(case), np.arange(len(names))
    family = np.array([entrant.family for entrant in entrants])
    for name, axes in panels.items():
        mean, low, high = table.loc[name].loc[names].to_numpy().T
        axes.hlines(rows, 0, 1, transform=axes.get_yaxis_transform(), color=RULE, linewidth=0.6, zorder=0)
        axes.axvline(mean[names.index(BASELINE.name)], color=MUTED, linewidth=0.8, linestyle=(0, (3, 2)))
        axes.hlines(rows, low, high, colors=[STYLES[kind][0] for kind in family], linewidth=4, alpha=0.35)
        for kind, (colour, marker) in STYLES.items():
            axes.plot(mean[family == kind], rows[family == kind], marker, color=colour, markersize=4)
        if name != COMMON_PART:
            _scale(axes.xaxis, np.append(low, high))
    return figure


def cases_chart(cases: Sequence[Case], level: Level) -> Figure:
    """The paper's cross-case figures: every model's MAPE, with the cases in its lesson's order."""
    if level == "collective":
        cases = sorted(cases, key=lambda case: -case.taxonomy.locations)
    else:
        cases = sorted(cases, key=lambda case: case.taxonomy.records_a_day)
    figure, panels = _panels(level, [case.name for case in cases], 0.5)
    means = [spread(case)["mean"] for case in cases]
    for name, axes in panels.items():
        for offset, (family, (colour, marker)) in zip(
            np.linspace(-0.32, 0.32, 5), STYLES.items(), strict=True
        ):
            dots = [
                (mean[name, entrant.name], row + offset)
                for row, (case, mean) in enumerate(zip(cases, means, strict=True))
                for entrant in case.entrants
                if entrant.family == family
            ]
            axes.plot(*np.reshape(dots, (-1, 2)).T, marker, color=colour, markersize=3.6, alpha=0.75, mew=0)
        for row in range(0, len(cases), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
        if name != COMMON_PART:
            _scale(axes.xaxis, np.concatenate([mean[name] for mean in means]))
    return figure


def _scatter(
    points: dict[str, tuple[float, float]], colours: Sequence[str], also_y: float = np.nan
) -> tuple[Figure, Axes]:
    """Named points. Each label takes the first side on which it covers nothing."""
    figure, axes = chart(height=3.1)
    x, y = np.array([*points.values()], dtype=float).T
    axes.scatter(x, y, s=28, c=colours, zorder=3)
    axes.update_datalim([(x[0], also_y)])
    _scale(axes.xaxis, x, 7)
    _scale(axes.yaxis, np.append(y, also_y), 7)
    axes.margins(0.15)
    axes.autoscale_view()
    spots = (axes.transData - axes.transAxes).transform(np.stack([x, y], axis=1))
    taken = [Bbox.from_bounds(across - 0.01, up - 0.012, 0.02, 0.024) for across, up in spots]
    for name, colour, (across, up) in zip(map(_short, points), colours, spots, strict=True):
        width, line = 0.016 * len(name), 0.055  # as shares of the plot
        offsets = [(0.025, 0), (-0.025 - width, 0), *((-width / 2, lines * line) for lines in (1, -1, 2, -2))]
        boxes = [Bbox.from_bounds(across + dx, up + dy - line / 2, width, line) for dx, dy in offsets]
        box = min(boxes, key=lambda box: box.count_overlaps(taken) + (box.x0 < -0.02 or box.x1 > 1.04))
        taken.append(box)
        style: dict[str, Any] = _TEXT | {"color": colour, "ha": "center", "va": "center"}
        axes.text(box.x0 + width / 2, box.y0 + line / 2, name, transform=axes.transAxes, **style)
    return figure, axes


def taxonomy_chart(cases: Sequence[Case]) -> Figure:
    """Locations against records a day, for these cases and the paper's."""
    paper = {f"paper: {name}": case for name, case in PAPER.items() if np.isfinite(case.locations)}
    placed = paper | {case.name: case.taxonomy for case in cases}
    vehicles = PAPER["vehicle"].records_a_day
    figure, axes = _scatter(
        {name: (case.locations, case.records_a_day) for name, case in placed.items()},
        [MUTED if name in paper else SYNTHETIC for name in placed],
        vehicles,
    )
    axes.axhline(vehicles, color=MUTED, linewidth=0.8, linestyle=(0, (3, 2)))
    style: dict[str, Any] = _TEXT | {"color": MUTED, "va": "bottom"}
    axes.text(0.01, vehicles, "paper: vehicle", transform=axes.get_yaxis_transform(), **style)
    label_axes(axes, "Spatial granularity: locations in use", "Continuity: records a person a day")
    return figure


def lesson_chart(lesson: Lesson) -> Figure:
    """A named point for each use case that can test the lesson."""
    points = {name: point for name, point in lesson.points.items() if np.isfinite(point[1])}
    figure, axes = _scatter(points, [REAL] * len(points))
    label_axes(axes, lesson.x_label, lesson.y_label)
    return figure
