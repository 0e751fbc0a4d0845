"""A study's daily series, and its map of where the visits went."""

import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.dates import AutoDateLocator, DateFormatter, date2num
from matplotlib.figure import Figure

from stsepr_mesa.report import maps
from stsepr_mesa.report.figures import FONT_SIZE, INK, MUTED, REAL, SYNTHETIC, add_legend, chart, label_axes
from stsepr_mesa.whatif.findings import Findings

_DIVERGING = LinearSegmentedColormap.from_list(
    "change", ["#17406f", "#6f9fcb", "#e9ebee", "#ec9560", "#a3300b"]
)
_SHADE = "#f6efdc"


def daily_chart(study: Findings, measure: str) -> Figure:
    """Both runs above, and their difference with its interval below."""
    days = study.daily[study.daily["measure"] == measure]
    noon = date2num(pd.to_datetime(days["date"])) + 0.5
    start, begins, ends, end = date2num(study.edges.tz_localize(None))
    figure, levels = chart(height=3.1)
    left, width = 0.16, 0.8
    levels.set_position((left, 0.5, width, 0.41))
    change = figure.add_axes((left, 0.1, width, 0.33), sharex=levels)
    change.spines[:].set_visible(False)
    change.tick_params(colors=MUTED, labelsize=FONT_SIZE, length=3, left=False)
    marker = "o" if len(days) <= 31 else ""
    levels.plot(noon, days["baseline"], color=REAL, lw=2, marker=marker, ms=3, label="baseline")
    levels.plot(noon, days["what_if"], color=SYNTHETIC, lw=1.2, marker=marker, ms=2, label="what-if")
    levels.tick_params(labelbottom=False, bottom=False)
    levels.spines["bottom"].set_visible(False)
    change.axhline(0, color=MUTED, lw=0.8)
    change.fill_between(noon, days["low"], days["high"], color=INK, alpha=0.18, lw=0)
    change.plot(noon, days["difference"], color=INK, lw=1.1, marker=marker, ms=2)
    for axes in (levels, change):
        axes.axvspan(begins, ends, color=_SHADE, zorder=0, label="during")
        axes.locator_params(axis="y", nbins=4)
    change.set_xlim(np.floor(start), np.ceil(end))
    long = end - start > 500
    ticks = AutoDateLocator(minticks=3, maxticks=7, interval_multiples=False)
    change.xaxis.set(major_locator=ticks, major_formatter=DateFormatter("%b %Y" if long else "%d %b"))
    if end - start < 6:
        change.set_xticks(noon)
    label_axes(change, "", "difference")
    add_legend(levels)
    return figure


def visit_map(study: Findings) -> Figure:
    """The whole map and, if the areas are a small part of it, their surroundings."""
    tiles, visits = study.tiles, study.visits
    weight = (visits["baseline"] + visits["what_if"]).to_numpy()
    plane, bulk = maps.bulk_of_visits(tiles, weight if weight.any() else np.ones(len(tiles)))
    centres, change = plane.project(tiles.lat, tiles.lng), visits["difference"].to_numpy()
    outlines = shapely.transform(study.areas, lambda points: plane.project(points[:, 1], points[:, 0]))
    affected = centres[visits["affected"].to_numpy()]
    frames = {"The whole map": _frame(np.vstack([centres[bulk], affected]), 1.1)}
    if len(affected):
        near = _frame(np.vstack([affected, shapely.get_coordinates(outlines)]), 3.2)
        if near[1] < 0.7 * frames["The whole map"][1]:
            frames["Around the areas"] = near
    # The scale follows the tiles outside the areas, whose changes are spread much more thinly.
    sizes = np.abs(change[change != 0])
    outside = np.abs(change[(change != 0) & ~visits["affected"].to_numpy()])
    scale = outside if len(outside) else sizes
    most = np.quantile(scale, 0.997) if len(scale) else 1
    colours = ScalarMappable(Normalize(-most, most), _DIVERGING)

    width, gap, above, below = 10.0, 0.15, 0.32, 0.62  # inches
    side = (width - gap) / 2 if len(frames) == 2 else 6.5
    height, margin = side + above + below, (width - side * len(frames) - gap * (len(frames) - 1)) / 2
    figure = Figure(figsize=(width, height))
    for index, (title, (middle, km)) in enumerate(frames.items()):
        place = ((margin + index * (side + gap)) / width, below / height, side / width, side / height)
        axes = figure.add_axes(place, facecolor="white", xticks=[], yticks=[])
        shown = np.flatnonzero((weight > 0) & (np.abs(centres - middle) < 0.6 * km).all(axis=1))
        shown = shown[np.argsort(np.abs(change[shown]), kind="stable")]  # the largest on top
        few = 0 < len(shown) <= maps.MAX_SHAPES
        shapes = (
            maps.projected_shapes(tiles, np.sort(shown), plane)[np.argsort(np.argsort(shown))]
            if few
            else None
        )
        _draw(axes, centres[shown], shapes, colours.to_rgba(change[shown]), km)
        if len(outlines):
            axes.add_collection(
                PathCollection(
                    maps.outline_paths(outlines), facecolors="none", edgecolors=INK, linewidths=1.3
                )
            )
        (west, south), (east, north) = middle - km / 2, middle + km / 2
        axes.set(xlim=(west, east), ylim=(south, north))
        axes.spines[:].set_color("#ccd3dc")
        axes.set_title(title, loc="left", color=INK, size=11, weight="bold")
        maps.scale_bar(axes, km)
    key = figure.colorbar(
        colours,
        cax=figure.add_axes((0.3, 0.4 / height, 0.4, 0.1 / height)),
        orientation="horizontal",
        extend="both",
        format="{x:+.3g}",
    )
    key.ax.spines[:].set_visible(False)
    key.ax.tick_params(colors=MUTED, labelsize=FONT_SIZE, length=2)
    key.set_label("change in visits to a tile, a day", color=MUTED, size=FONT_SIZE, labelpad=2)
    return figure


def _frame(points: np.ndarray, room: float) -> tuple[np.ndarray, float]:
    """The middle and side of a square around the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, room * max((high - low).max(), 0.5)


def _draw(axes: Axes, centres: np.ndarray, shapes: np.ndarray | None, fill: np.ndarray, km: float) -> None:
    dots = np.ones(len(centres), bool)
    if shapes is not None:
        dots = np.sqrt(shapely.area(shapes)) < km * maps.SMALLEST_SHAPE
        if not dots.all():
            paths = maps.outline_paths(shapes[~dots])
            axes.add_collection(PathCollection(paths, facecolors=fill[~dots], edgecolors="face", lw=0.2))
    if dots.any():
        area = np.clip(8000 / len(centres), 2, 90)
        axes.scatter(centres[dots, 0], centres[dots, 1], s=area, c=fill[dots], linewidths=0)
