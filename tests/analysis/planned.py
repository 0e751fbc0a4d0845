"""A run whose stays are written out, on the two ends of the town with a bypass."""

import json
from datetime import datetime

import geopandas as gpd
import osmnx
import pandas as pd
import pytest
import shapely

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.cli import main
from stsepr_mesa.runs.folder import write_run
from tests.helpers import KM
from tests.roads.towns import bypass

ODD = '<a & "b">\t--é'
# Friday to Monday; the clocks go back on the Sunday. Person, tile, purpose, mode, arrival and leaving.
STAYS = [
    ("007", "west", "home", None, "25 00:00", "25 07:50"),
    ("007", "east", "work", "car", "25 08:10", "25 17:00"),
    ("007", "east", "shop", "walk", "25 17:05", "25 23:50"),
    ("007", "west", "home", "transit", "26 00:20", "28 07:10"),
    ("007", "east", "work", "car", "28 07:30", "28 23:00"),
    ("007", "west", "home", "other", "28 23:20", "29 00:00"),
    (ODD, "west", "home", None, "25 00:00", "27 10:00"),
    (ODD, "east", "leisure", "car", "27 10:20", "27 12:00"),
    (ODD, "west", "home", "bike", "27 12:30", "28 06:00"),
    (ODD, "east", "work", "car", "28 06:20", "28 12:00"),
    (ODD, "east", "other", None, "28 12:00", "29 00:00"),  # with no trip
    ("7", "far", "home", None, "25 00:00", "25 09:00"),
    ("7", "far", "shop", "car", "25 09:10", "29 00:00"),
]


def strip(west, east):
    """A box 1 km high between so many km east."""
    return shapely.box(10 + west * KM, -KM / 2, 10 + east * KM, KM / 2)


def zones_file(path, **zones):
    gpd.GeoDataFrame({"zone": list(zones)}, geometry=list(zones.values()), crs=4326).to_file(path)


def written(scenario, folder):
    model = MobilityModel(scenario, engine="compiled")
    model.run_to_end()
    write_run(model, folder)
    return folder


def planned_run(folder):
    shapes = {"west": strip(-0.5, 0.5), "east": strip(3.5, 4.5), "far": strip(8.5, 9.5)}
    tiles = gpd.GeoDataFrame({"tile": list(shapes)}, geometry=list(shapes.values()), crs=4326)
    period = {"start": datetime(2024, 10, 25), "days": 4, "timezone": "Europe/London"}
    written(Scenario(tiles=tiles, model="epr", relevance="uniform", people=3, **period), folder)
    stays = pd.DataFrame(STAYS, columns=["uid", "tile", "purpose", "mode", "datetime", "leaving_datetime"])
    for column in ("datetime", "leaving_datetime"):
        stays[column] = pd.to_datetime("2024-10-" + stays[column]).dt.tz_localize("Europe/London")
    stays.assign(lat=0.0, lng=[shapes[tile].centroid.x for tile in stays["tile"]]).to_parquet(
        folder / "stays.parquet"
    )
    people = {"uid": [ODD, "7", "007"], "household": [4, 5, 4], "age": pd.array([None, 70, 41], "Int64")}
    pd.DataFrame(people | {"job": ["R&D", None, "<none>"]}).to_parquet(folder / "people.parquet")
    osmnx.save_graphml(bypass(), folder / "town.graphml")
    zones_file(folder / "zones.geojson", **{"10": strip(-1, 1), "9": strip(3, 5), "200": strip(6, 7)})
    return folder


def amend(run, **changes):
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | changes))


def export(arguments):
    with pytest.raises(SystemExit) as stop:
        main(["export", *arguments.split()])
    return stop.value.code
