"""The files of one table: which they are, and which of them a row came from."""

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data import files
from stsepr_mesa.data.values import as_text

# What Spark, archivers, editors and authors leave beside their data.
_LITTER = re.compile(
    r"(?i)\..*|_[^=]*|~\$.*|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\..*)?|.*\.(crc|md|pdf|bak)|.*~"
    r"|.*\.(dbf|shx|prj|cpg|sbn|sbx|qix|qmd|xsd|gfs|shp\.xml)"
)
_PACKED = {".gz", ".bz2", ".zst", ".zip"}
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass
class Parts:
    """Rows are numbered on through the files. This turns such a number back into a file and its row."""

    paths: list[Path] = field(default_factory=list)
    rows_before: list[int] = field(default_factory=list)

    def locate(self, row: int) -> tuple[Path, int]:
        """The file of a row, and its number there."""
        part = bisect_left(self.rows_before, row) - 1
        return self.paths[part], row - self.rows_before[part]

    def numbers(self, rows: pd.Index) -> np.ndarray:
        """Each row's file, counted from 0."""
        return np.searchsorted(self.rows_before, rows) - 1


def short_names(paths: Sequence[Path]) -> list[str]:
    """What tells files apart: their names without endings, or else their paths."""
    stems = [(Path(path.stem) if path.suffix.lower() in _PACKED else path).stem for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = os.path.commonpath(whole)
    return [path.relative_to(root).as_posix() for path in whole]


def are_arbitrary_cuts(paths: Sequence[Path]) -> bool:
    """Whether a program cut one table into these files, so that a file stands for nobody."""
    return all(re.match(r"(?i)(part|chunk)[-_.]?\d", path.name) or _partitions(path) for path in paths)


def list_parts(source: str | Path | Sequence[str | Path]) -> dict[Path, dict[str, str]]:
    """Each file of a source once, with the values of the partitions (`date=2023-05-01/`) that it lies in."""
    parts: dict[str, tuple[Path, dict[str, str]]] = {}
    for each in [source] if isinstance(source, str | Path) else source:
        given = files.expanded(each)
        found = [part for path in files.named_paths(each) for part in _files_in(path)]
        if found != [given]:
            found = [path for path in found if not _LITTER.fullmatch(path.name)]
        if any(path.suffix.lower() == ".plt" for path in found):  # GeoLife keeps modes of travel beside them
            found = [path for path in found if path.name.lower() != "labels.txt"]
        if not found:
            raise InputError(f"{each} holds no files of data. Name the file to read.")
        for path in found:
            parts.setdefault(os.path.realpath(path), (path, _partitions(path)))
    if not parts:
        raise InputError("The list of files to read is empty.")
    if len(parts) == 1 and [path for path, _ in parts.values()] == [given]:
        return {given: {}}
    return dict(parts.values())


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir() or path.suffix.lower() == ".gdb":
        return [path]
    inside = [entry for entry in sorted(path.iterdir()) if not _LITTER.fullmatch(entry.name)]
    if parquet := [entry for entry in inside if entry.suffix.lower() == ".parquet" and entry.is_file()]:
        if others := sorted(set(inside) - set(parquet)):
            note(f"Only the Parquet files in {path} are read, not others such as {others[0].name!r}.")
        return parquet
    loops = [
        entry for entry in inside if entry.is_symlink() and path.resolve().is_relative_to(entry.resolve())
    ]
    return [part for entry in inside if entry not in loops for part in _files_in(entry)]


def _partitions(path: Path) -> dict[str, str]:
    values = {}
    for folder in path.parents:
        key, _, value = folder.name.partition("=")
        if not (key and value):
            break
        values[unquote(key)] = "" if value == _NO_PARTITION else unquote(value)
    return values


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One below the other. A column whose type differs between the files becomes text."""
    if len(frames) == 1:
        return frames[0]
    if crs := getattr(frames[0], "crs", None):
        frames = [frame.to_crs(crs) if getattr(frame, "crs", None) else frame for frame in frames]
    kinds = defaultdict(set)
    for frame in frames:
        for name, dtype in frame.dtypes.items():
            kinds[name].add((dtype.kind, str(getattr(dtype, "tz", ""))))
    for name in [name for name, found in kinds.items() if len(found) > 1]:
        frames = [
            frame.assign(**{name: as_text(frame[name])}) if name in frame else frame for frame in frames
        ]
    return pd.concat(frames)
