"""Heat maps of tiles, side by side on one scale."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import LogLocator, NullLocator
from scipy.spatial import KDTree

from stsepr_mesa.report.figures import FONT_SIZE, INK, MUTED
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, lat_lng, unit_vectors
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import Tessellation

_COLOURS = ListedColormap(colormaps["magma_r"](np.linspace(0.06, 0.95, 256))).with_extremes(bad="#dfe3e8")
_PAPER = "#f6f7f9"
MAX_SHAPES = 20_000  # more tiles than this are each a few pixels wide, and are drawn as an image
_IMAGE_CELLS = 400
SMALLEST_SHAPE = 1 / 350  # of the frame's width; a smaller tile would vanish, so it is drawn as a dot
_REACH = 3  # the frame leaves out tiles this many times further out than the bulk of the records


@dataclass(frozen=True)
class _Plane:
    """Kilometres east and north of a centre."""

    lat: float
    lng: float

    def project(self, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        east = ((lng - self.lng + 180) % 360 - 180) * np.cos(np.radians(self.lat))
        return np.radians(np.stack([east, lat - self.lat], axis=-1)) * EARTH_RADIUS_KM


def bulk_of_visits(tiles: Tessellation, weight: np.ndarray) -> tuple[_Plane, np.ndarray]:
    """A plane centred on the records, and the visited tiles that are not far outliers."""
    visited = np.flatnonzero(weight)
    lat, lng, weight = tiles.lat[visited], tiles.lng[visited], weight[visited]
    middle = np.quantile(unit_vectors(lat, lng), 0.5, axis=0, weights=weight, method="inverted_cdf")
    plane = _Plane(*map(float, lat_lng(middle)))
    km = np.hypot(*plane.project(lat, lng).T)
    reach = max(np.quantile(km, 0.8, weights=weight, method="inverted_cdf"), np.median(km))
    return plane, visited[km <= _REACH * reach]


def projected_shapes(tiles: Tessellation, which: np.ndarray, plane: _Plane) -> np.ndarray:
    """The outlines of some tiles, in kilometres on the plane."""
    if isinstance(tiles, SquareTiles):  # building two million squares to draw a few would take seconds
        shapes = tiles.keep(which).geometry().to_numpy()
    else:
        shapes = tiles.geometry().to_numpy()[which]
    return shapely.transform(shapes, lambda points: plane.project(points[:, 1], points[:, 0]))


def outline_paths(polygons: np.ndarray) -> list[Path]:
    """One path a tile. Normalising winds holes against their shell, which is what leaves them unfilled."""
    parts, tile_of_part = shapely.get_parts(shapely.normalize(polygons), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring, prepend=-1), Path.MOVETO, Path.LINETO)
    cuts = np.searchsorted(tile_of_part[part_of_ring[ring]], np.arange(1, len(polygons)))
    return list(map(Path, np.split(points, cuts), np.split(codes, cuts)))


class _Layout:
    """The frame that all panels share, and the tiles within it."""

    def __init__(self, tiles: Tessellation, weight: np.ndarray) -> None:
        plane, bulk = bulk_of_visits(tiles, weight)
        centres = plane.project(tiles.lat, tiles.lng)
        corners = centres[bulk]
        if len(bulk) <= MAX_SHAPES:
            corners = shapely.bounds(projected_shapes(tiles, bulk, plane)).reshape(-1, 2)
        low, high = corners.min(axis=0), corners.max(axis=0)
        size = (high - low) * 1.08 if (high - low).max() > 1e-3 else np.ones(2)
        size = np.maximum(size, size[::-1] * [1, 0.55])  # from square to landscape
        self.low, self.size = (low + high - size) / 2, size
        self.shown = np.flatnonzero(((centres >= self.low) & (centres <= self.low + size)).all(axis=1))
        self.centres = centres[self.shown]
        if len(self.shown) <= MAX_SHAPES:
            shapes = projected_shapes(tiles, self.shown, plane)
            self.dots = np.sqrt(shapely.area(shapes)) < size[0] * SMALLEST_SHAPE
            self.paths = [] if self.dots.all() else outline_paths(shapes[~self.dots])
        else:
            sample = self.centres[:: len(self.shown) // 1000]
            spacing = np.median(KDTree(self.centres, balanced_tree=False).query(sample, [2])[0])
            # A cell as wide as a tile's diagonal always holds a centre, so solid land shows no holes.
            self.cell = max(size[0] / _IMAGE_CELLS, spacing * np.sqrt(2))

    def draw(self, axes: Axes, shares: np.ndarray, norm: LogNorm) -> None:
        shares = shares[self.shown]
        if len(self.shown) > MAX_SHAPES:
            self._draw_image(axes, shares, norm)
        else:
            self._draw_shapes(axes, shares, norm)
        (west, south), (east, north) = self.low, self.low + self.size
        axes.set(xlim=(west, east), ylim=(south, north), xticks=[], yticks=[], facecolor=_PAPER)
        axes.spines[:].set_visible(False)

    def _draw_shapes(self, axes: Axes, shares: np.ndarray, norm: LogNorm) -> None:
        colours = _COLOURS(norm(np.ma.masked_equal(shares, 0)))
        fill = colours[~self.dots]
        edge, width = ("white", 0.6) if len(self.paths) <= 500 else (fill, 0.2)  # else seams show
        axes.add_collection(PathCollection(self.paths, facecolors=fill, edgecolors=edge, linewidths=width))
        dots = np.flatnonzero(self.dots)
        if len(dots):
            dots = dots[np.argsort(shares[dots], kind="stable")]  # the busiest on top
            area = np.clip(8000 / len(self.shown), 2, 90)
            east, north = self.centres[dots].T
            axes.scatter(east, north, s=area, c=colours[dots], linewidths=0)

    def _draw_image(self, axes: Axes, shares: np.ndarray, norm: LogNorm) -> None:
        cells = (self.size // self.cell).astype(int) + 1
        column, row = ((self.centres - self.low) // self.cell).astype(int).clip(0, cells - 1).T
        busiest = np.full(cells[::-1], -1.0)
        np.maximum.at(busiest, (row, column), shares)
        image = _COLOURS(norm(np.ma.masked_less_equal(busiest, 0)))
        image[busiest < 0] = 0
        (west, south), (east, north) = self.low, self.low + cells * self.cell
        axes.imshow(image, origin="lower", extent=(west, east, south, north), interpolation="nearest")


def scale_bar(axes: Axes, width_km: float) -> None:
    """Draw a round distance of up to a quarter of the map's width."""
    power = 10 ** np.floor(np.log10(width_km / 4))
    km = max(step * power for step in (1, 2, 5) if step * power <= width_km / 4 * 1.001)
    axes.plot([0.97 - km / width_km, 0.97], [0.035] * 2, color=INK, lw=1.5, transform=axes.transAxes)
    label = f"{km:,g} km" if km >= 1 else f"{km * 1000:g} m"
    text = axes.text(0.97, 0.06, label, color=INK, fontsize=FONT_SIZE, ha="right", transform=axes.transAxes)
    text.set_bbox({"facecolor": _PAPER, "linewidth": 0, "pad": 1})


def heat_maps(
    tiles: Tessellation, visits: Mapping[str, np.ndarray], unit: str | None = None
) -> tuple[Figure, dict[str, float]]:
    """One titled map for each array of visits per tile, and the share of each that lies outside the frame.

    Colour is a tile's share of its own side's records, so sides of different sizes compare. Values
    that have a `unit` are shown as they are.
    """
    shares = {title: counts / (1 if unit else counts.sum() or 1) for title, counts in visits.items()}
    stacked = np.array(list(shares.values()))
    layout = _Layout(tiles, stacked.sum(axis=0) if stacked.any() else np.ones(len(tiles)))
    seen = stacked[:, layout.shown]
    most = seen.max() or 1
    least = seen[seen > 0].min(initial=most / 10)
    norm = LogNorm(least, most)

    width, gap, above, below = 10.0, 0.15, 0.32, 0.62  # inches
    panel = (width - gap * (len(shares) - 1)) / len(shares)
    tall = panel * layout.size[1] / layout.size[0]
    height = tall + above + below
    figure = Figure(figsize=(width, height))
    for index, (title, values) in enumerate(shares.items()):
        axes = figure.add_axes((index * (panel + gap) / width, below / height, panel / width, tall / height))
        layout.draw(axes, values, norm)
        axes.set_title(title, loc="left", color=INK, size=11, weight="bold", parse_math=False, usetex=False)
        scale_bar(axes, layout.size[0])
    key = figure.colorbar(
        ScalarMappable(norm, _COLOURS),
        cax=figure.add_axes((0.3, 0.4 / height, 0.4, 0.1 / height)),
        orientation="horizontal",
        ticks=LogLocator(subs=(1, 2, 5) if most / least < 100 else (1,)),
        format=lambda share, _: (
            f"{share:,.9g}" if unit else f"{np.format_float_positional(100 * share, 9, trim='-')}%"
        ),
    )
    key.ax.spines[:].set_visible(False)
    key.ax.xaxis.set_minor_locator(NullLocator())
    key.ax.tick_params(colors=MUTED, labelsize=FONT_SIZE, length=2)
    key.set_label(unit or "share of records on a tile", color=MUTED, size=FONT_SIZE, labelpad=2)
    outside = np.delete(stacked, layout.shown, axis=1).sum(axis=1)
    return figure, dict(zip(shares, outside.tolist(), strict=True))
