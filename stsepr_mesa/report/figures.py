"""The look that all figures share, and how one gets into a page. No pyplot, so threads may draw at once."""

import base64
import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

REAL, SYNTHETIC = "#3d6a98", "#d9622b"  # apart in lightness too, and under colour blindness
INK, MUTED, RULE = "#1d2733", "#5d6b7a", "#e3e7ec"
DPI = 180
FONT_SIZE = 8.5


def chart(width: float = 4.8, height: float = 2.5) -> tuple[Figure, Axes]:
    """A figure with one styled plot. Margins are fixed, as a layout engine would draw everything twice."""
    figure = Figure(figsize=(width, height))
    left, bottom, right, top = 0.62, 0.48, 0.2, 0.28  # inches
    axes = figure.add_axes(
        (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height),
        facecolor="none",
    )
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(MUTED)
    axes.tick_params(colors=MUTED, labelsize=FONT_SIZE, length=3, left=False)
    axes.grid(axis="y", color=RULE, linewidth=0.8)
    axes.set_axisbelow(True)
    return figure, axes


def label_axes(axes: Axes, x: str, y: str) -> None:
    """Label both axes. A dollar sign stays a dollar sign."""
    for label in axes.set_xlabel(x), axes.set_ylabel(y):
        label.set(color=MUTED, fontsize=FONT_SIZE, parse_math=False, usetex=False)


def add_legend(axes: Axes, columns: int = 4) -> None:
    """Put the legend above the plot, where it hides nothing."""
    legend = axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=columns,
        frameon=False,
        fontsize=FONT_SIZE,
        labelcolor=INK,
        borderaxespad=0,
        handlelength=1.3,
        handletextpad=0.5,
        columnspacing=1.1,
    )
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)


def data_uri(figure: Figure) -> str:
    """The figure as the `src` of an image. PNG repeats byte for byte, and its size is bounded."""
    png = io.BytesIO()
    figure.savefig(
        png,
        format="png",
        dpi=DPI,
        facecolor="white",
        metadata={"Software": None},
        pil_kwargs={"compress_level": 3},
    )
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
