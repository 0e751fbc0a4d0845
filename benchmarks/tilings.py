"""Laying 250,000 tiles and locating 10 million points, beside GeoPandas' spatial join on the same tiles.

    python benchmarks/tilings.py

The join gets a twentieth of the points, and is compared by its time a point.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa import InputError, Scenario
from stsepr_mesa.fitting.tiling import tessellate

TILES, POINTS, JOINED = 250_000, 10_000_000, 500_000


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    try:
        result = work()
    except InputError as refusal:
        result = refusal
    return result, time.process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    land = gpd.GeoDataFrame(geometry=[shapely.box(9, 45, 11, 46.45)], crs=4326)
    lat, lng = rng.uniform(45, 46.45, POINTS), rng.uniform(9, 11, POINTS)
    places = pd.DataFrame({"lat": lat, "lng": lng, "relevance": 1.0})
    joined = gpd.GeoDataFrame(geometry=gpd.points_from_xy(lng[:JOINED], lat[:JOINED]), crs=4326)
    cases: dict[str, dict[str, Any]] = {
        "squares": {"tile_size": 315},
        "hexagons": {"h3_resolution": 9},
        "adaptive": {"poi_layer": places[: 4 * TILES], "tile_size": 150, "tile_count": TILES},
        "voronoi": {"tiles": places[:TILES]},
    }
    print("CPU seconds\ntiling        tiles    lay  shapes  locate  join / locate  refuse")
    for tiling, settings in cases.items():
        scenario = Scenario(boundary=land, tiling=tiling, **settings)
        (tiles, *_), lay = timed(partial(tessellate, scenario, None, None))
        shapes, shape = timed(tiles.geometry)
        _, locate = timed(partial(tiles.locate, lat, lng))
        _, join = timed(partial(joined.sjoin, gpd.GeoDataFrame(geometry=shapes)))
        too_many = {"hexagons": {"h3_resolution": 13}, "voronoi": {"tiles": places[:2_000_001]}}
        too_fine = scenario.replace(**too_many.get(tiling, {"tile_size": 5}))
        refusal, refuse = timed(partial(tessellate, too_fine, None, None))
        assert isinstance(refusal, InputError)
        ratio = join / JOINED / (locate / POINTS)
        print(f"{tiling:10}{len(tiles):9,}{lay:7.1f}{shape:8.1f}{locate:8.1f}{ratio:15.1f}{refuse:8.1f}")


if __name__ == "__main__":
    main()
