"""GIS files and GPX tracks, read by GDAL."""

import json
import shutil
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from stsepr_mesa.core.messages import note

SUFFIXES = {".shp", ".geojson", ".json", ".gpkg", ".fgb", ".kml", ".gml", ".gdb", ".gpx"}
_GDAL_SETTINGS = threading.Lock()  # they belong to the whole process


def read_layer(path: Path, member: str | None) -> pd.DataFrame:
    """The first layer of a file, or of a `member` of that archive. Of GPX, the points with their times."""
    import geopandas as gpd

    suffix = Path(member or path).suffix.lower()
    # GDAL would fetch the schema of a WFS download, and write what it finds beside the file.
    options = {"DOWNLOAD_SCHEMA": "NO", "WRITE_GFS": "NO"} if suffix == ".gml" else {}
    with _gdal_name(path, member) as name, _offline(), warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always")
        if suffix == ".gpx":
            return _gpx_points(name)
        frame = gpd.read_file(name, engine="pyogrio", **options)
    if suffix in (".geojson", ".json") and member is None:
        _check_features(path, len(frame))
    if any("More than one layer" in str(remark.message) for remark in remarks):
        note(f"{path} has several layers; the first is used.")
    return frame


def _check_features(path: Path, read: int) -> None:
    """GDAL skips, without a word, a GeoJSON feature whose type is misspelt."""
    content = path.read_bytes()
    if content.count(b'"geometry"') <= read:
        return
    with suppress(ValueError, AttributeError):  # GDAL takes more than strict JSON
        features = json.loads(content).get("features", [])
        if len(features) <= read:
            return
        odd = [number for number, feature in enumerate(features, 1) if feature.get("type") != "Feature"]
        if odd:
            note(
                f'{path}: left out {len(odd):,} features whose type is not "Feature" (first at row {odd[0]}).'
            )


def _gpx_points(name: str) -> pd.DataFrame:
    import geopandas as gpd

    for layer in ("track_points", "waypoints", "route_points"):
        points = gpd.read_file(name, engine="pyogrio", layer=layer, columns=["time"])
        if len(points):
            break
    return points.assign(time=pd.to_datetime(points["time"], utc=True))  # as the format prescribes


@contextmanager
def _gdal_name(path: Path, member: str | None) -> Iterator[str]:
    """pyogrio takes a path for an address and cuts it at `!` or `;`, so such a file is read from a copy."""
    from pyogrio.util import vsi_path

    path = path.resolve()
    if member is not None:
        yield f"/vsizip/{path}/{member}"
    elif vsi_path(str(path)) == str(path):
        yield str(path)
    else:
        with tempfile.TemporaryDirectory() as folder:
            for part in path.parent.iterdir():
                if part.stem == path.stem and (part == path or part.is_file()):  # a shapefile is several
                    (shutil.copytree if part.is_dir() else shutil.copyfile)(
                        part, f"{folder}/layer{part.suffix}"
                    )
            yield f"{folder}/layer{path.suffix}"


@contextmanager
def _offline() -> Iterator[None]:
    """GDAL follows addresses inside a file. It has no switch for that, but stops at a malformed proxy."""
    import pyogrio

    with _GDAL_SETTINGS:
        before = {key: pyogrio.get_gdal_config_option(key) for key in ("GDAL_HTTP_PROXY", "GDAL_HTTPS_PROXY")}
        pyogrio.set_gdal_config_options(dict.fromkeys(before, "offline://"))
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(before)
