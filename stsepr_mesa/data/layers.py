"""Boundaries, tiles, zones, homes, and layers of population or points of interest."""

import re
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.columns import spellings
from stsepr_mesa.data.coordinates import (
    has_shapes,
    leave_out_unplaced,
    read_positions,
    shapes_in,
    shapes_with_crs,
)
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.values import as_numbers, as_text, decimal_marks, is_missing
from stsepr_mesa.space.plane import DEGREES


def total_of(things: str) -> re.Pattern[str]:
    """The `plain` names of a column that counts one of these things, perhaps with "total" or a year."""
    return re.compile(rf"(tot|total|n|num|numberof)?({things})(tot|total|count)?(\d\d|\d{{4}})?")


RESIDENTS = total_of("population|pop|residents|inhabitants|poblacion|población|habitantes|einwohner")


def read_boundary(source: Source, encoding: str | None = None) -> gpd.GeoSeries:
    """Valid polygons, in the source's own CRS."""
    table = _read_layer(source, ["geometry", "place"], encoding)
    shapes = _shapes(table)
    if shapes is None:
        raise InputError(f"{table.name} has no polygons. {table.describe_columns()}")
    shapes = table.leave_out(shapes, shapely.get_dimensions(shapes.array) < 2, "without a polygon")
    if shapes.empty:
        raise table.nothing_left("polygons")
    table.report()
    return shapes.reset_index(drop=True)


def read_area(
    area: Source | tuple[float, float, float, float], encoding: str | None = None
) -> shapely.Geometry:
    """One shape in degrees, from polygons or from (west, south, east, north)."""
    if isinstance(area, tuple) and not isinstance(area[0], str | Path):
        return shapely.box(*area)
    return read_boundary(area, encoding).to_crs(DEGREES).make_valid().union_all()


def read_tiles(
    source: Source, *, relevance_column: str | None = None, encoding: str | None = None
) -> gpd.GeoDataFrame:
    """Polygons or points in degrees, with `tile` ids and `relevance` where the source has them.

    A relevance may be 0, but not negative, missing or 0 throughout. Ids in a column called `tile` or
    `tile_id` must be unique. If another column of ids has repeats or gaps, the tiles are numbered instead.
    """
    table, tiles = read_features(source, _weights_in(relevance_column), encoding, "tiles")
    if column := table.find("place"):
        tiles["tile"] = table.ids(column)
    if column := table.find("relevance"):
        tiles["relevance"] = _relevance(table, table.frame.loc[tiles.index, column])
    tiles = table.leave_out(tiles, tiles.to_wkb().duplicated(), "repeating an earlier row")
    if "tile" in tiles:
        unfit = tiles["tile"].duplicated() | (tiles["tile"] == "")
        if unfit.any():
            row = unfit.idxmax()
            problem = f"the id {tiles['tile'][row]!r} is {'used twice' if tiles['tile'][row] else 'empty'}"
            if table.find("tile"):
                raise table.error(row, f"{problem}. Each tile needs its own.")
            note(f"{table.name}, row {row}: {problem}, so the tiles are numbered instead.")
            tiles = tiles.drop(columns="tile")
    table.report()
    return tiles.reset_index(drop=True)


def read_weights(
    source: Source, column: str | None, *, residents: bool, encoding: str | None = None
) -> gpd.GeoDataFrame:
    """Shapes in degrees, each with a `weight`: its residents, or else how much it attracts."""
    table, layer = read_features(source, _weights_in(column), encoding, "shapes or points")
    if residents and column is None:
        column = _residents_column(table)
        if column is None and (shapely.get_dimensions(layer.geometry.array) == 2).any():
            raise InputError(
                f"{table.name} has no column of residents. {table.describe_columns()} "
                "Name it in population_column."
            )
    else:
        column = table.find("relevance")
    if column is None:
        setting = "population_column" if residents else "poi_column"
        note(f"{table.name}: each row counts once. For weights, set {setting}.")
    rows = table.frame.loc[layer.index]
    layer["weight"] = 1.0 if column is None else _relevance(table, rows[column], "weight")
    if table.find("place"):  # without ids, equal rows may be two shops at one address
        layer = table.leave_out(
            layer, pd.DataFrame(rows).astype(str).duplicated(), "repeating an earlier row"
        )
    table.report()
    return layer.reset_index(drop=True)


def _residents_column(table: Table) -> str | None:
    found = [name for name in table.frame.columns if any(map(RESIDENTS.fullmatch, spellings(name)))]
    if len(found) > 1:
        raise InputError(
            f"{table.name}: {found[0]!r} and {found[1]!r} may both count residents. "
            "Name one in population_column."
        )
    return found[0] if found else None


def read_homes(source: Source, encoding: str | None = None) -> pd.DataFrame:
    """One row a person, sorted: `uid` with either `lat` and `lng`, or `tile`."""
    table = read_table(source, ["uid", "lat", "lng", "home"], encoding=encoding)
    homes = pd.DataFrame({"uid": table.ids(table.require("uid"))})
    if has_shapes(table) or table.find("lat") or (table.find("geometry") and not table.find("home")):
        homes = leave_out_unplaced(table, homes.join(read_positions(table)))
    elif column := table.find("home"):
        homes["tile"] = table.ids(column)
        homes = table.leave_out(homes, homes["tile"] == "", "with a missing tile")
    else:
        raise InputError(f"{table.name} needs 'lat' and 'lng', or 'tile'. {table.describe_columns()}")
    homes = table.one_row_each(homes, "uid", "homes", "{!r} already has another home.")
    table.report()
    return homes.sort_values("uid", ignore_index=True)


def read_zones(
    source: Source,
    encoding: str | None = None,
    column: str | None = None,
    hint: str = "Call the column of the zones' ids 'zone'.",
) -> gpd.GeoDataFrame:
    """Polygons or points in degrees, indexed by `zone`, or by `column`. The rows of one zone are joined."""
    table, zones = read_features(source, {"zone": column} if column else {}, encoding, "zones")
    zones["zone"] = table.ids(table.require("zone", hint))
    zones = table.leave_out(zones, zones["zone"] == "", "with a missing id")
    if zones.empty:
        raise table.nothing_left("zones")
    table.report()
    return zones.set_index("zone") if zones["zone"].is_unique else zones.dissolve("zone")


def _read_layer(
    source: Source, names: list[str], encoding: str | None, chosen: dict[str, str] | None = None
) -> Table:
    if isinstance(source, gpd.GeoSeries):
        source = gpd.GeoDataFrame(geometry=source)
    return read_table(source, names, chosen=chosen, encoding=encoding)


def _weights_in(column: str | None) -> dict[str, str]:
    return {} if column is None else {"relevance": column}


def read_features(
    source: Source, chosen: dict[str, str], encoding: str | None, what: str
) -> tuple[Table, gpd.GeoDataFrame]:
    """A layer, some of whose columns may be `chosen`, and its shapes, or else its points, in degrees."""
    table = _read_layer(source, ["geometry", "lat", "lng", "place", "relevance"], encoding, chosen)
    shapes = _shapes(table)
    if shapes is None:
        points = leave_out_unplaced(table, read_positions(table))
        shapes = gpd.GeoSeries.from_xy(points["lng"], points["lat"], index=points.index, crs=DEGREES)
    if shapes.empty:
        raise table.nothing_left(what)
    return table, gpd.GeoDataFrame(geometry=shapes.to_crs(DEGREES))


def _shapes(table: Table) -> gpd.GeoSeries | None:
    """The layer's shapes or a column of WKT, repaired where an outline crosses itself."""
    if has_shapes(table):
        shapes = table.frame.geometry
    elif column := table.find("geometry"):
        shapes = shapes_in(table, column)
    else:
        return None
    shapes = table.leave_out(shapes, shapes.isna() | shapes.is_empty, "with a missing or unreadable shape")
    if shapes.empty:
        return shapes.set_crs(DEGREES, allow_override=True)
    shapes = shapes_with_crs(table, shapes).force_2d()
    broken = ~shapes.is_valid & (shapely.get_dimensions(shapes.array) == 2)
    shapes[broken] = shapes[broken].make_valid().buffer(0)
    return shapes


def _relevance(table: Table, cells: pd.Series, what: str = "relevance") -> pd.Series:
    relevance = as_numbers(cells if cells.dtype.kind in "fiu" else ungrouped(table, cells))
    wrong = ~np.isfinite(relevance) | (relevance < 0)
    if wrong.any():
        row = wrong.idxmax()
        value = "missing" if pd.isna(cells[row]) or cells[row] == "" else str(cells[row])
        raise table.error(
            row, f"the {what} in column {cells.name!r} is {value}; it must be a number, 0 or more."
        )
    if not relevance.any():
        raise InputError(f"{table.name}: the {what} in column {cells.name!r} is 0 in every row.")
    return relevance


def column_called(table: Table, name: str) -> str:
    """The one column of that name, however it is spelt."""
    return replace(table, chosen={"wanted": name}).require("wanted")


def read_counts(table: Table, column: str, rows: pd.Index, is_sparse: bool = False) -> pd.Series:
    """Numbers of 0 or more. An empty cell is 0, which is worth a note unless the column `is_sparse`."""
    cells = table.frame[column_called(table, column)].loc[rows]
    text = cells if cells.dtype.kind in "fiu" else ungrouped(table, cells).str.removesuffix("%")
    counts, empty = as_numbers(text), is_missing(cells)
    if (wrong := ~empty & ~(np.isfinite(counts) & (counts >= 0))).any():
        row = wrong.idxmax()
        raise table.error(row, f"{column!r} is {str(cells[row])[:60]!r}; it must be a number, 0 or more.")
    if empty.any() and not empty.all() and not is_sparse:
        note(
            f"{table.name}: {column!r} is empty in {empty.sum():,} of {len(rows):,} rows (first at "
            f"{table.row_name(empty.idxmax())}), where it counts as 0."
        )
    return counts.fillna(0.0)


def ungrouped(table: Table, cells: pd.Series) -> pd.Series:
    """Numbers without their thousands separators. The coordinates help to show which mark that is."""
    text = as_text(cells).str.replace("[ '\u00a0\u202f]", "", regex=True)
    marks = decimal_marks(text)
    if not marks and (lat := table.find("lat")) and table.frame[lat].dtype.kind != "f":
        marks = decimal_marks(table.text(lat))
    # Nothing that writes 870 without decimals pads 1.25 to 1.250.
    padded = text.str.fullmatch(r"[1-9]\d{0,2}\.\d\d0").any() and text.str.fullmatch(r"\d+").any()
    separator = "." if marks == {","} or (padded and not marks) else ","
    grouped = text.str.fullmatch(rf"[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})+(?:[.,]\d+)?")
    if grouped.any() and len(marks) != 1:
        row = grouped.idxmax()
        raise table.error(
            row, f"the {separator!r} in {text[row]!r} may mark decimals or thousands. Write it without."
        )
    return text.mask(grouped, text.str.replace(separator, "", regex=False))
