"""Charts of one measure's histograms and of a run's average day."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stsepr_mesa.metrics.kinds import Distribution, Zoned
from stsepr_mesa.metrics.summary import RANDOM_PAIRS_KEY, Summary
from stsepr_mesa.report.figures import INK, REAL, SYNTHETIC, add_legend, chart, label_axes

ACTION_COLOURS = {
    "home": "#3d6a98",
    "work": "#7d5ba6",
    "hop": "#3f8f8a",
    "individual_return": "#8fb8de",
    "social_return": "#4f9d8b",
    "individual_exploration": "#f2b661",
    "social_exploration": "#d9622b",
    "stay": "#b8c0c9",
}
_MARKS: dict[str, dict[float, str]] = {
    "km": {km: f"{km:g}" for km in (0, 0.25, 1, 4, 16, 64, 256, 1024)},
    "h": {0.25: "15 min", 1: "1 h", 6: "6 h", 24: "1 day", 168: "1 week", 720: "30 d"},
    "bits": {bits: str(bits) for bits in range(10)},
}
_LABEL_CHARACTERS = 56  # what fits along a chart's axis


def _ticks(measure: Distribution) -> dict[float, str]:
    """Labels by position, in bins: round values on a continuous measure, and otherwise the bins' own."""
    if measure.marks:
        places = np.arange(len(measure.edges)) + 0.5
        return {float(np.interp(value, measure.edges, places)): text for value, text in measure.marks.items()}
    if measure.unit not in _MARKS:
        return dict(enumerate(measure.labels))
    scale = np.asarray if measure.unit == "bits" else np.log
    edges, places = scale(measure.edges), np.arange(len(measure.edges)) + 0.5
    marks = _MARKS[measure.unit].items()
    return {float(np.interp(scale(value), edges, places)) if value else 0: text for value, text in marks}


def _label_bins(axes: Axes, measure: Distribution, shown: range) -> None:
    ticks = [(at, text) for at, text in _ticks(measure).items() if shown[0] - 0.5 <= at <= shown[-1] + 0.5]
    ticks = ticks or [(index, measure.labels[index]) for index in shown]
    width = max(len(text) for _, text in ticks) + 1
    ticks = ticks[:: int(np.ceil(len(ticks) * width / _LABEL_CHARACTERS))]
    axes.set_xticks([at for at, _ in ticks], [text for _, text in ticks])
    axes.set_xlim(shown[0] - 0.5, shown[-1] + 0.5)


def _cells_chart(measure: Zoned, real: np.ndarray, synthetic: np.ndarray) -> Figure:
    """Cells have no order, so each is a dot. The roots of the shares have about equal noise."""
    figure, axes = chart()
    used = real + synthetic > 0
    p, q = (side[used] / (side.sum() or 1) for side in (real, synthetic))
    both = np.concatenate([p, q]) if used.any() else np.ones(1)
    ends = both.min() * 0.9, both.max() * 1.1
    axes.plot(ends, ends, color=REAL, lw=1, label="as real")
    axes.plot(p, q, "o", color=SYNTHETIC, ms=3, alpha=0.7, mew=0, clip_on=False, label="synthetic")
    for set_scale in axes.set_xscale, axes.set_yscale:
        set_scale("function", functions=(lambda share: np.sqrt(np.abs(share)), np.square))
    axes.set(xlim=ends, ylim=ends)
    for axis in axes.xaxis, axes.yaxis:
        axis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), major_formatter=_percent)
    add_legend(axes)
    label_axes(axes, f"real share ({measure.unit})", "synthetic share")
    return figure


def _percent(share: float, _: int) -> str:
    return f"{100 * share:.3g}%"


def histogram_chart(measure: Distribution, real: Summary, synthetic: Summary) -> Figure:
    """The shares that are scored, one step a bin, over the bins that either side uses."""
    if isinstance(measure, Zoned):
        counts = real.histograms[measure.key]
        return _cells_chart(measure, counts, measure.pooled(synthetic.histograms[measure.key], counts > 0))
    figure, axes = chart()
    shown = range(measure.bins)[measure.drawn]
    edges = np.arange(shown.start, shown.stop + 1) - 0.5
    used = np.zeros(measure.bins, bool)
    for name, side, colour, fill in (("real", real, REAL, 0.22), ("synthetic", synthetic, SYNTHETIC, 0)):
        counts = side.histograms[measure.key]
        if counts.any():
            steps = axes.stairs(counts[measure.drawn] / counts.sum(), edges, fill=True, label=name)
            steps.set(facecolor=to_rgba(colour, fill), edgecolor=colour, linewidth=1 if fill else 1.8)
            used |= counts > 0
        strangers = side.histograms.get(RANDOM_PAIRS_KEY)
        if measure.key == "mobility_similarity" and strangers is not None and strangers.any():
            axes.plot(strangers / strangers.sum(), ":o", color=colour, ms=3, lw=1, label="random pairs")
            used |= strangers > 0
    if used.any():
        add_legend(axes)
        if not measure.circular and len(shown) == measure.bins:
            first, last = np.flatnonzero(used)[[0, -1]]
            shown = shown[max(first - 1, 0) : last + 2]
    _label_bins(axes, measure, shown)
    axes.set_ylim(bottom=0)
    axes.yaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), major_formatter=_percent)
    label_axes(axes, "time" if measure.unit == "h" else measure.unit, f"share of {measure.counted}")
    return figure


def average_day(series: pd.DataFrame) -> pd.DataFrame:
    """The mean of a per-tick table at each wall-clock hour; NaN at hours that the run never reached."""
    return series.groupby(pd.DatetimeIndex(series.index).hour).mean().reindex(range(24))


def _day_chart(width: float, what: str) -> tuple[Figure, Axes]:
    figure, axes = chart(width, 2.9)
    axes.set_xticks(range(0, 24, 4), [f"{hour:02}:00" for hour in range(0, 24, 4)])
    axes.set_xlim(-0.6, 23.6)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value / 1000:g}k" if value >= 1000 else f"{value:g}")
    label_axes(axes, "hour of the day", what)
    return figure, axes


def actions_chart(day: pd.DataFrame) -> Figure:
    """Moves in each hour of the average day, stacked by action."""
    figure, axes = _day_chart(4.8, "moves an hour")
    axes.set_position(axes.get_position().shrunk(1, 0.92))  # the legend takes two rows
    below = np.zeros(24)
    for action, colour in ACTION_COLOURS.items():
        if action in day and day[action].sum():
            above = below + day[action].fillna(0).to_numpy()
            label = action.replace("_", " ")
            axes.stairs(
                above, np.arange(25) - 0.5, baseline=below, fill=True, color=colour, label=label, lw=0
            )
            below = above
    if below.any():
        add_legend(axes, (len(axes.patches) + 1) // 2)
    axes.set_ylim(bottom=0)
    return figure


def at_home_chart(day: pd.DataFrame) -> Figure:
    """People at home in each hour of the average day."""
    figure, axes = _day_chart(4.8, "people at home")
    axes.plot(day.index, day["at_home"], "-o", color=INK, lw=1.5, ms=3)
    axes.set_ylim(0, max(1, day["at_home"].max() * 1.1))
    return figure
