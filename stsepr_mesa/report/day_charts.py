"""Charts of real against synthetic days."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from stsepr_mesa.metrics.days.comparison import DayFinding
from stsepr_mesa.metrics.days.measures import ACTIVITIES, HOURS
from stsepr_mesa.metrics.days.whereabouts import MOMENTS
from stsepr_mesa.report.figures import FONT_SIZE, INK, MUTED, REAL, SYNTHETIC, add_legend, chart, label_axes
from stsepr_mesa.report.maps import heat_maps
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation

ACTIVITY_COLOURS = {
    "work": "#7d5ba6",
    "education": "#4f9d8b",
    "shop": "#f2b661",
    "leisure": "#d9667f",
    "other": "#8a96a3",
    "travel": INK,
    "home": "#dbe4ee",
}
_PAGE = 10.0  # inches
_GAP = 0.1  # between panels, as a share of one
_MOST_TILES = 2000
_FINEST_SQUARE = 500  # metres


def _in_percent(axes: Axes) -> None:
    axes.set_ylim(bottom=0)
    axes.yaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 5, 10]), major_formatter=PercentFormatter(1, 0))


def _panels(titles: Sequence[str], height: float) -> tuple[Figure, Axes, list[Axes]]:
    """Titled plots in a row on one scale, inside a frame that has that scale, the labels and the legend."""
    figure, frame = chart(_PAGE, height)
    frame.spines["bottom"].set_visible(False)
    frame.set_xticks([])
    frame.xaxis.labelpad = 18
    width, panels = 1 / (len(titles) * (1 + _GAP) - _GAP), []
    for index, title in enumerate(titles):
        axes = frame.inset_axes((index * width * (1 + _GAP), 0, width, 1), sharey=frame, facecolor="none")
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(MUTED)
        axes.tick_params(colors=MUTED, labelsize=FONT_SIZE - 1, length=3, left=False, labelleft=False)
        axes.set_title(title, loc="left", color=INK, size=FONT_SIZE + 1, weight="bold", pad=4)
        panels.append(axes)
    frame.set_position(frame.get_position().shrunk(1, 1 - 0.25 / height))  # room for the titles
    return figure, frame, panels


def _legend_above_titles(frame: Axes, panel: Axes) -> None:
    handles, labels = panel.get_legend_handles_labels()
    style = {"frameon": False, "fontsize": FONT_SIZE, "labelcolor": INK, "handlelength": 1.3}
    frame.figure.legend(handles, labels, loc="upper right", ncols=len(labels), borderaxespad=0.2, **style)


def _hour_ticks(axes: Axes, hours: range, digits: int) -> None:
    axes.set_xticks(hours, [HOURS[hour % 24][:digits] for hour in hours])
    axes.set_xlim(0, 24)


def _round_the_clock(shares: np.ndarray) -> np.ndarray:
    return np.concatenate([shares, shares[:1]])


def day_chart(finding: DayFinding) -> Figure:
    """What people are doing through the day, stacked, real beside synthetic."""
    figure, frame, panels = _panels(["Real", "Synthetic"], 3.3)
    order = [ACTIVITIES.index(name) for name in ACTIVITY_COLOURS]
    for axes, shares in zip(panels, (finding.real.shares, finding.synthetic), strict=True):
        layers = _round_the_clock(shares)[:, order].T
        axes.stackplot(range(25), layers, colors=ACTIVITY_COLOURS.values(), labels=ACTIVITY_COLOURS, lw=0)
        for share in np.arange(0.2, 1, 0.2):
            axes.axhline(share, color="white", lw=0.5, alpha=0.6)
        _hour_ticks(axes, range(0, 25, 4), 5)
    frame.set(ylim=(0, 1), yticks=np.linspace(0, 1, 6))
    frame.yaxis.set_major_formatter(PercentFormatter(1, 0))
    frame.grid(False)
    label_axes(frame, "time of day", "share of people")
    _legend_above_titles(frame, panels[0])
    return figure


def _bars(axes: Axes, finding: DayFinding, row: int) -> None:
    at = np.arange(len(finding.measure.columns))
    axes.bar(at - 0.19, finding.real.shares[row], 0.38, color=REAL, label="real")
    axes.bar(at + 0.19, finding.synthetic[row], 0.38, color=SYNTHETIC, label="synthetic")
    axes.set_xticks(at, finding.measure.columns)


def _lines(axes: Axes, finding: DayFinding, row: int) -> None:
    real, synthetic = finding.real.shares[row], finding.synthetic[row]
    if finding.measure.columns == HOURS:
        real, synthetic = map(_round_the_clock, (real, synthetic))
        _hour_ticks(axes, range(2, 24, 6), 2)
    else:
        axes.set_xticks(range(len(real)), finding.measure.columns)
    axes.fill_between(range(len(real)), real, facecolor=(REAL, 0.22), edgecolor=REAL, lw=1, label="real")
    axes.plot(synthetic if synthetic.any() else [], color=SYNTHETIC, lw=1.8, label="synthetic")


def shares_chart(finding: DayFinding) -> Figure:
    """A measure with one row, as pairs of bars."""
    figure, axes = chart(height=2.2)
    _bars(axes, finding, 0)
    _in_percent(axes)
    label_axes(axes, finding.measure.title.lower(), f"share of {finding.measure.rows[0]}")
    add_legend(axes)
    return figure


def by_purpose_chart(finding: DayFinding) -> Figure:
    """A panel for each purpose that either side has."""
    measure = finding.measure
    rows = np.flatnonzero(finding.real.shares.any(axis=1) | finding.synthetic.any(axis=1)).tolist()
    rows = rows or list(range(len(measure.rows)))
    figure, frame, panels = _panels([measure.rows[row] for row in rows], 2.1)
    for axes, row in zip(panels, rows, strict=True):
        (_lines if measure.unit else _bars)(axes, finding, row)
        axes.tick_params(labelsize=FONT_SIZE - (2 if measure.unit else 2.5))
    frame.set_ylim(0, 1.05 * (max(finding.real.shares.max(), finding.synthetic.max()) or 1))
    _in_percent(frame)
    label_axes(frame, measure.unit, "share")
    _legend_above_titles(frame, panels[0])
    return figure


def day_maps(tiles: Tessellation, real: np.ndarray, synthetic: np.ndarray) -> tuple[Figure, Tessellation]:
    """Both sides at each of `MOMENTS`, on one scale, and the tiles that they are drawn on.

    Many small tiles are merged into squares. A sample would leave most empty, and look unlike a pooled map.
    """
    shown, metres = tiles, _FINEST_SQUARE
    while len(shown) > _MOST_TILES:
        shown, metres = SquareTiles.over_points(tiles.lat, tiles.lng, metres), 2 * metres
    merged = np.arange(len(tiles)) if shown is tiles else shown.locate(tiles.lat, tiles.lng)
    sides = {
        f"{name}, {moment}": np.bincount(merged, people[index], len(shown))
        for index, moment in enumerate(MOMENTS)
        for name, people in (("Real", real), ("Synthetic", synthetic))
    }
    figure, _ = heat_maps(shown, sides)
    figure.axes[-1].xaxis.label.set_text("share of people on a tile")
    return figure, shown
