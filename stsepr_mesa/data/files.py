"""Opening a file of any supported format."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import chardet
import pandas as pd
import pyarrow as pa

from stsepr_mesa.data.delimited import Grid
from stsepr_mesa.messages import InputError, note

MAX_TEXT_BYTES = 4 * 10**9
BLOCK_CHARACTERS = 1 << 23
_GIS = {".shp", ".geojson", ".json", ".gpkg", ".fgb", ".kml", ".gml", ".gdb"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_PARQUET = {".parquet", ".geoparquet", ".pq"}
# Unicode and the Windows code pages. A table has few letters to go by, so rarer candidates only mislead.
_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1250",
    "cp1251",
    "cp1252",
    "cp932",
    "gb18030",
]
_PICKLES = {".pkl", ".pickle", ".gpickle"}


def existing(source: str | Path) -> Path:
    """A local path. Libraries would fetch an address, so none reaches them."""
    path = Path(source).expanduser()
    with reading(str(source)):
        if not str(source) or not path.exists():
            raise InputError(f"There is no file {str(source)!r}.")
    return path


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the ways in which libraries reject a damaged file into one message."""
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        RuntimeError,
        EOFError,
        SyntaxError,
        pa.ArrowException,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{name} cannot be read: {error}") from error


def has_named_columns(path: Path) -> bool:
    """Parquet and GIS formats name their columns. In text and workbooks the names are cells like any other."""
    suffixes = {Path(name).suffix.lower() for name in (_members(path) if _is_zip(path) else [path.name])}
    return path.is_dir() or not suffixes.isdisjoint(_GIS | _PARQUET)


def read_named(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in _PARQUET or (path.is_dir() and path.suffix.lower() not in _GIS):
        return _read_parquet(path)
    import geopandas as gpd

    layer = str(path.resolve())
    if _is_zip(path):
        layer += "!" + next(name for name in _members(path) if Path(name).suffix.lower() in _GIS | _PARQUET)
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always")
        frame = gpd.read_file(layer)
    for remark in remarks:
        if "More than one layer" in str(remark.message):
            note(f"{path} has several layers; the first is used.")
    return frame


def read_grids(path: Path, *, stream: bool) -> Iterator[pd.DataFrame]:
    """The cells of a text file or workbook: all at once, or block by block with `stream`."""
    if not _PICKLES.isdisjoint(suffix.lower() for suffix in path.suffixes):
        raise InputError(f"{path} is a pickle, which can run code when opened. Save it as CSV or Parquet.")
    if path.suffix.lower() in _WORKBOOKS:
        yield _read_workbook(path)
        return
    grid = None
    for block in _blocks(path) if stream else [_whole(path)]:
        grid = grid or Grid(block, str(path))
        yield grid.cells(block)


def read_bytes(path: Path) -> bytes:
    """The unpacked content of a file."""
    size = path.stat().st_size
    content = io.BytesIO()
    with _open(path) as file:
        while size <= MAX_TEXT_BYTES and (block := file.read(1 << 24)):
            content.write(block)
            size = content.tell()
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} holds more than the limit of {MAX_TEXT_BYTES / 1e9:g} GB of text. "
            "Cut it down with `stsepr prepare`, or save it as Parquet."
        )
    return content.getvalue()


def _encoding(content: bytes, path: Path) -> str:
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not text. Save the table as CSV, Parquet or xlsx.")
    if not encoding.lower().startswith("utf"):
        note(f"{path} is not Unicode text; it is read as {encoding}.")
    return encoding


def _whole(path: Path) -> bytes:
    content = read_bytes(path)
    return content.decode(_encoding(content, path)).encode()


def _blocks(path: Path) -> Iterator[bytes]:
    with _open(path) as file:
        encoding = _encoding(file.read(BLOCK_CHARACTERS), path)
    with io.TextIOWrapper(_open(path), encoding, errors="replace") as text:
        while block := text.read(BLOCK_CHARACTERS):
            yield (block + text.readline()).encode()


def _open(path: Path) -> IO[bytes]:
    if not _is_zip(path):
        return pa.input_stream(str(path))  # unpacks .gz, .bz2 and .zst
    members = _members(path)
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files. Unpack it and name the one to read.")
    with zipfile.ZipFile(path) as archive:
        return archive.open(members[0])


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _members(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name for name in archive.namelist() if not (name.endswith("/") or "__MACOSX" in name)]


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    parts = sorted(path.glob("*.parquet")) if path.is_dir() else [path]
    if not parts:
        raise InputError(f"{path} is a folder without Parquet files. Name the file to read.")
    if path.is_dir() and path.suffix.lower() not in _PARQUET and len(parts) == 1:
        return _read_parquet(parts[0])
    if b"geo" in (pq.read_schema(parts[0]).metadata or {}):
        import geopandas as gpd

        return gpd.read_parquet(path)
    return pq.read_table(parts).to_pandas()


def _read_workbook(path: Path) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    filled = [name for name, sheet in sheets.items() if sheet.size] or [*sheets]
    # A cover sheet or a page of notes is smaller than the data.
    name = max(filled, key=lambda name: sheets[name].size)
    if len(filled) > 1:
        note(f"{path} has {len(filled)} sheets; the largest, {name!r}, is used.")
    grid = sheets[name].map(str).astype("str")
    grid.index += 1
    return grid
