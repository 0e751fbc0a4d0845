"""Positions in degrees, from a pair of columns or from a layer's shapes."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.files import reading
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.values import as_text
from stsepr_mesa.space.plane import DEGREES

_NOT_DEGREES = (
    "They look like metres or feet with no coordinate reference system (CRS). "
    "Convert them to degrees, or supply a GIS file or GeoDataFrame that states its CRS."
)


def has_shapes(table: Table) -> bool:
    """Whether the source is a GIS layer, rather than a table with a column of WKT."""
    return getattr(table.frame, "active_geometry_name", None) in table.frame.columns


def shapes_with_crs(table: Table, shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """Shapes that state no CRS are in degrees, if they can be. GeoJSON says degrees whatever it holds."""
    if shapes.crs is None:
        shapes = shapes.set_crs(DEGREES)
    if shapes.crs.is_geographic:
        west, south, east, north = shapes.total_bounds
        if max(-west, east) > 360 or max(-south, north) > 180:
            raise InputError(
                f"{table.name} has coordinates such as ({east:.0f}, {north:.0f}). {_NOT_DEGREES}"
            )
        if max(-south, north) > 90:
            raise InputError(f"{table.name} has latitudes beyond 90°. Are latitude and longitude swapped?")
    elif not shapes.crs.is_projected:
        raise InputError(f"The CRS of {table.name}, {shapes.crs.name!r}, does not place it on the Earth.")
    return shapes


def shapes_in(table: Table, column: str) -> gpd.GeoSeries:
    """A layer's shapes, or a column of WKT or WKB, which may state an SRID. Missing where unreadable."""
    cells = table.frame[column]
    if cells.dtype.name == "geometry":
        return cells
    if cells.dtype == object:
        cells = cells.map(lambda cell: cell.hex() if isinstance(cell, bytes) else cell)
    text = as_text(cells).str.replace("\u00a0", " ")
    binary = text.str.fullmatch(r"(\\x)?0[01][0-9a-fA-F]+").to_numpy(bool)
    stated = text[text.str.match("(?i)SRID=")].str.extract(r"=(\d{1,9});", expand=False).dropna()
    wkt = text.str.replace(r"(?i)^SRID=\d+;", "", regex=True).mask(binary, "")
    shapes = shapely.from_wkt(wkt.to_numpy(object), on_invalid="ignore")
    shapes[binary] = shapely.from_wkb(
        text[binary].str.removeprefix("\\x").to_numpy(object), on_invalid="ignore"
    )
    srids = sorted({*map(int, stated.unique()), *np.unique(shapely.get_srid(shapes)).tolist()} - {0, -1})
    if len(srids) > 1:
        raise InputError(f"{table.name} mixes the SRIDs {srids[0]} and {srids[1]}. Convert it to one.")
    with reading(f"The SRID of {table.name}"):
        return gpd.GeoSeries(shapes, table.frame.index, crs=srids[0] if srids else None)


def position_columns(table: Table, advice: str = "") -> dict[str, str]:
    """The columns that hold the positions: `lat` and `lng`, or `geometry`."""
    if "lat" not in table.chosen:
        if has_shapes(table):
            if table.frame.geometry.geom_type.dropna().eq("Point").all() or table.find("lat") is None:
                return {"geometry": table.frame.active_geometry_name}
        elif table.find("lat") is None and (column := table.find("geometry")):
            return {"geometry": column}
    return {name: table.require(name, advice) for name in ("lat", "lng")}


def read_positions(table: Table, advice: str = "") -> pd.DataFrame:
    """`lat` and `lng`, NaN where missing. A few impossible values are left for the caller to deal with."""
    columns = position_columns(table, advice)
    if column := columns.get("geometry"):
        shapes = shapes_in(table, column)
        if not has_shapes(table):
            table.check_readable(table.frame[column], shapes, "a point, such as POINT (7.68 45.07)")
        shapes = shapes_with_crs(table, shapes).to_crs(DEGREES)
        others = shapes.geom_type.notna() & (shapes.geom_type != "Point")
        if others.any():
            raise table.error(others.idxmax(), f"expected a point, not a {shapes[others].iloc[0].geom_type}.")
        return pd.DataFrame({"lat": shapes.y, "lng": shapes.x})
    lat, lng = (table.numbers(column) for column in columns.values())
    # Some sources count longitude from 0 to 360.
    positions = pd.DataFrame({"lat": lat, "lng": lng.mask(lng.between(180, 360, "right"), lng - 360)})
    wrong = is_off_the_globe(positions)
    if wrong.sum() * 2 > (lat.notna() & lng.notna()).sum():
        row = wrong.idxmax()
        swapped = abs(lat[row]) <= 180 and abs(lng[row]) <= 90
        cause = "Are latitude and longitude swapped?" if swapped else _NOT_DEGREES
        raise table.error(
            row, f"latitude {lat[row]:.10g} and longitude {lng[row]:.10g} are not degrees. {cause}"
        )
    return positions


def is_off_the_globe(positions: pd.DataFrame) -> pd.Series:
    """Which rows have a latitude beyond 90° or a longitude beyond 180°."""
    return (positions["lat"].abs() > 90) | (positions["lng"].abs() > 180)


def leave_out_unplaced(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Without rows whose position is missing, impossible, or the (0, 0) of a receiver with no fix."""
    rows = table.leave_out(
        rows, np.isnan(rows["lat"] + rows["lng"]), "with missing or unreadable coordinates"
    )
    rows = table.leave_out(rows, is_off_the_globe(rows), "with coordinates that are not on the globe")
    return table.leave_out(rows, (rows["lat"] == 0) & (rows["lng"] == 0), "at (0, 0)")
