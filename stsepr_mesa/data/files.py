"""Opening a file of any supported format."""

import csv
import glob
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import chardet
import pandas as pd
import pyarrow as pa

from stsepr_mesa.core.messages import InputError, note, shorten
from stsepr_mesa.data import gis
from stsepr_mesa.data.delimited import Grid

MAX_TEXT_BYTES = 4 * 10**9
BLOCK_CHARACTERS = 1 << 23
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_PARQUET = {".parquet", ".geoparquet", ".pq"}
# A table has too few letters to tell code pages apart, and two files guessed differently would not share ids.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_USUAL_CODE_PAGE = "cp1252"
_REJECTIONS: tuple[type[Exception], ...] = (
    OSError,
    ValueError,
    RuntimeError,
    EOFError,
    csv.Error,
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
)
_PLT_HEADING = 6  # lines
_PLT_COLUMNS = {0: "lat", 1: "lng", 5: "UTC date", 6: "UTC time"}
_PICKLES = {".pkl", ".pickle", ".gpickle"}


def expanded(path: str | Path) -> Path:
    """With `~` as the home folder. `Path.expanduser` fails on other such names, like Excel's `~$a.xlsx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def existing(source: str | Path) -> Path:
    """A local path. Libraries would fetch an address, so none reaches them."""
    path = expanded(source)
    with reading(str(source)):
        if not str(source) or not path.exists():
            raise InputError(f"There is no file {str(source)!r}.")
    _keep_folder_private(source)
    return path


def _keep_folder_private(source: str | Path) -> None:
    for path in (Path(source), expanded(source)):
        if len(path.parts) > 1:
            shorten(str(path), path.name)
            if path.is_absolute() and path.parent.name:  # what a pattern matches lies beside it
                shorten(f"{path.parent}{os.sep}", "")


def named_paths(source: str | Path | Sequence[str | Path]) -> list[Path]:
    """The files and folders that a path, a pattern such as `cabs/*.txt`, or a list of those stands for."""
    if not isinstance(source, str | Path):
        return [path for each in source for path in named_paths(each)]
    path = expanded(source)
    _keep_folder_private(source)
    matches = [] if os.path.lexists(path) else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    return [*map(Path, matches)] or [existing(source)]


@contextmanager
def reading(name: str, *own_errors: type[Exception]) -> Iterator[None]:
    """Turn the ways in which libraries reject a damaged file into one message."""
    rejections = (*_REJECTIONS, *own_errors)
    try:
        yield
    except InputError:
        raise
    except rejections as error:
        raise InputError(f"{name} cannot be read: {error}") from error


def has_named_columns(path: Path) -> bool:
    """Parquet and GIS formats name their columns. In text and workbooks, names are cells like any other."""
    return path.suffix.lower() in _PARQUET | gis.SUFFIXES or _zipped_layer(path) is not None


def stated_rows(path: Path) -> int:
    """The rows of a Parquet file, which it states without being read. Anything else gives 0."""
    if path.suffix.lower() not in _PARQUET or not path.is_file():
        return 0
    import pyarrow.parquet as pq

    with reading(str(path)), path.open("rb") as content:
        return int(pq.read_metadata(content).num_rows)


def read_named(path: Path, *, stream: bool) -> Iterator[pd.DataFrame]:
    """The table in a Parquet or GIS file. With `stream`, Parquet comes in batches."""
    if path.suffix.lower() not in _PARQUET:
        from shapely.errors import ShapelyError

        with reading(str(path), ShapelyError):
            layer = gis.read_layer(path, _zipped_layer(path))
        yield layer
        return
    import pyarrow.parquet as pq

    with path.open("rb") as content, pq.ParquetFile(content, pre_buffer=False) as file:
        if b"geo" in (file.schema_arrow.metadata or {}):
            import geopandas as gpd

            yield gpd.read_parquet(content)
        elif stream and file.metadata.num_rows:
            yield from (batch.to_pandas() for batch in file.iter_batches())
        else:
            yield file.read().to_pandas()


def _zipped_layer(path: Path) -> str | None:
    """The GIS file inside an archive."""
    members = _members(path) if _is_zip(path) else []
    layers = [name for name in members if Path(name).suffix.lower() in gis.SUFFIXES - {".json"}]
    if len(layers) > 1:
        raise InputError(f"{path} holds {len(layers)} layers. Unpack it and name the one to read.")
    return layers[0] if layers else None


def read_plt(path: Path, encoding: str | None) -> pd.DataFrame:
    """A track of GeoLife, numbered by its lines. The folder above `Trajectory` is the person."""
    rows = b"".join(_whole(path, encoding).splitlines(keepends=True)[_PLT_HEADING:])
    cells = Grid(rows, str(path)).cells(rows).reindex(columns=[*_PLT_COLUMNS], fill_value="").fillna("")
    track = cells[(cells != "").any(axis=1)].rename(columns=_PLT_COLUMNS)
    track.index += _PLT_HEADING
    folder = path.absolute().parent
    return track.assign(user=folder.parent.name) if folder.name.lower() == "trajectory" else track


def read_grids(path: Path, *, stream: bool, encoding: str | None) -> Iterator[pd.DataFrame]:
    """The cells of a text file or workbook: all at once, or block by block with `stream`."""
    if not _PICKLES.isdisjoint(suffix.lower() for suffix in path.suffixes):
        raise InputError(f"{path} is a pickle, which can run code when opened. Save it as CSV or Parquet.")
    if path.suffix.lower() in _WORKBOOKS:
        yield _read_workbook(path)
        return
    grid = None
    for block in _blocks(path, encoding) if stream else [_whole(path, encoding)]:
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


def _encoding(content: bytes, limit: int, path: Path, code_page: str | None) -> str:
    """Unicode if the bytes are that, and otherwise the one code page, which can be any that Python has."""
    found = chardet.detect(content, max_bytes=limit, include_encodings=_UNICODE, no_match_encoding=None)
    encoding = found["encoding"] or code_page or _USUAL_CODE_PAGE
    if encoding == _USUAL_CODE_PAGE and code_page is None:
        note(
            f"{path} is not Unicode, and is read as {encoding}. If names look wrong, save it as UTF-8, "
            'or name its code page, as in encoding = "cp1250".'
        )
    return encoding


def _whole(path: Path, code_page: str | None) -> bytes:
    content = read_bytes(path)
    encoding = _encoding(content, MAX_TEXT_BYTES, path, code_page)
    try:
        return content if encoding == "utf-8" else content.decode(encoding).encode()
    except UnicodeError:
        raise InputError(
            f"{path} is not text in {encoding}. Save it as UTF-8 CSV, Parquet or xlsx, or set encoding."
        ) from None


def _blocks(path: Path, code_page: str | None) -> Iterator[bytes]:
    with _open(path) as file:
        blocks = iter(lambda: file.read(BLOCK_CHARACTERS), b"")
        first = next(blocks, b"")
        # Plain ASCII says nothing of the encoding, and a file may have its first accent anywhere.
        sample = next((block for block in chain([first], blocks) if not block.isascii()), first)
        sample += file.read(8)  # so that a letter which the block's end has cut is no fault
    encoding = _encoding(sample, BLOCK_CHARACTERS + 4, path, code_page)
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


def _read_workbook(path: Path) -> pd.DataFrame:
    from python_calamine import CalamineError

    with reading(str(path), CalamineError):
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    filled = [name for name, sheet in sheets.items() if sheet.size] or [*sheets]
    # A cover sheet or a page of notes is smaller than the data.
    name = max(filled, key=lambda name: sheets[name].size)
    if len(filled) > 1:
        note(f"{path} has {len(filled)} sheets; the largest, {name!r}, is used.")
    grid = sheets[name].map(str).astype("str")
    grid.index += 1
    return grid
