import geopandas as gpd
import numpy as np
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg

from stsepr_mesa.report.maps import heat_maps
from stsepr_mesa.space.places import Places
from stsepr_mesa.space.squares import SquareTiles
from tests.metrics.tables import KM

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:pyproj")  # under NumPy 2.0


def block(side):
    north, east = (np.mgrid[:side, :side].reshape(2, -1) - side // 2 + 0.5) * KM / 4
    return SquareTiles.over_points(north, east, 250)


def places(shapes):
    return Places(gpd.GeoSeries(shapes, crs=4326))


def panels(figure):
    """The brightness of each map's pixels, from 0 to 255."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3].mean(axis=2)
    boxes = [axes.bbox.extents.round().astype(int) for axes in figure.axes[:-1]]
    return [pixels[south:north, west:east] for west, south, east, north in boxes]


@pytest.mark.slow
@pytest.mark.parametrize(
    "tiles",
    [
        block(2),
        block(160),
        places([shapely.box(0, 0, 0.1, 0.1), shapely.box(0.1, 0, 0.2, 0.1)]),
        places(shapely.points([179.99, -179.99], [0, 0])),
    ],
    ids=["few squares", "many squares", "polygons", "points across the 180th meridian"],
)
def test_the_busy_side_is_dark(tiles):
    east = (tiles.lng - tiles.lng[0] + 180) % 360
    west = east < east.mean()
    visits = {"$west^$": np.where(west, 50, 1), "east": np.where(west, 1, 50) * 7}
    figure, outside = heat_maps(tiles, visits)
    dark = [np.nonzero(panel[len(panel) // 5 :] < 60)[1] / panel.shape[1] for panel in panels(figure)]
    assert dark[0].mean() < 0.4 < 0.6 < dark[1].mean()
    assert set(outside.values()) == {0}


def test_both_maps_share_one_scale_of_shares():
    counts = np.array([1, 2, 30, 4])
    same, scaled, even = panels(heat_maps(block(2), {"a": counts, "b": counts * 9, "c": np.ones(4)})[0])
    corner = np.s_[len(same) * 3 // 4, same.shape[1] // 4]
    assert same[corner] == scaled[corner] < even[corner]


def test_a_trip_500_km_away_is_counted_outside_the_frame():
    city = block(10)
    tiles = SquareTiles.over_points(np.r_[city.lat, 500 * KM], np.r_[city.lng, 0], 250)
    figure, outside = heat_maps(tiles, {"real": np.r_[np.ones(100), 25], "other": np.r_[np.ones(100), 0]})
    assert np.ptp(figure.axes[0].get_ylim()) < 4
    assert outside == {"real": 0.2, "other": 0}


def test_a_hole_in_a_polygon_stays_empty():
    frame = shapely.Polygon(shapely.box(0, 0, 0.3, 0.3).exterior, [shapely.box(0.1, 0.1, 0.2, 0.2).exterior])
    (panel,) = panels(heat_maps(places([frame]), {"real": np.array([5])})[0])
    middle = len(panel) // 2
    assert panel[middle, middle // 3] < 60 < 200 < panel[middle, middle]
