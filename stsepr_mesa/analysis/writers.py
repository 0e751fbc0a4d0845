"""Writing a table part by part. Each writer takes at least one part, and returns the number of rows."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from stsepr_mesa.data.output import write_csv
from stsepr_mesa.data.output.parquet import ParquetParts

# With no `crs`, GeoParquet means longitude and latitude on WGS 84.
_GEOPARQUET = {
    "version": "1.0.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
}


def parquet(parts: Iterable[pd.DataFrame], path: Path, facts: dict[str, str]) -> int:
    """A row group for each part, and `facts` as metadata. Geometry makes it GeoParquet."""
    with ParquetParts(path) as file:
        for part in parts:
            if isinstance(part, gpd.GeoDataFrame):
                table = pa.table(part.to_arrow(index=False))
                facts = facts | {"geo": json.dumps(_GEOPARQUET)}
            else:
                table = pa.Table.from_pandas(part, preserve_index=False)
            file.write(table.replace_schema_metadata(facts))
    return file.rows


def csv(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """One header, and geometry as WKT."""
    rows, piece = 0, path.with_suffix(".part")
    with path.open("wb") as whole:
        for part in parts:
            write_csv(
                part.to_wkt(rounding_precision=7) if isinstance(part, gpd.GeoDataFrame) else part, piece
            )
            with piece.open("rb") as lines:
                if whole.tell():
                    lines.readline()  # the header
                shutil.copyfileobj(lines, whole)
            rows += len(part)
    piece.unlink()
    return rows


def geopackage(parts: Iterable[pd.DataFrame], path: Path, layer: str, facts: dict[str, str]) -> int:
    """Adds a layer, or a plain table if the parts have no geometry. The standard wants times in UTC."""
    rows = 0
    for part in parts:
        if rows and part.empty:
            continue
        zoned = part.select_dtypes("datetimetz")
        part = part.assign(**{name: times.dt.tz_convert("UTC") for name, times in zoned.items()})
        # The first rows create the layer, in place of any empty one, which knew no type of geometry.
        options = {"append": True} if rows else {"layer_metadata": facts}
        try:
            pyogrio.write_dataframe(part, path, layer=layer, driver="GPKG", **options)
        except (DataLayerError, DataSourceError) as error:
            raise OSError(str(error)) from error
        rows += len(part)
    return rows
