"""The file beside a large run's checkpoint that holds its log. It only grows, so each move is saved once.

The run then reads its moves from there, and its own temporary file goes.
"""

import os
import re
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.core.spill import OpenFile, Spilled

_ENDING = re.compile(r"\.moves-[0-9a-f]{8}")  # a new run's file has a new name, so the last one's stays whole
_ROWS = 1 << 22  # copied at a time


def side_file(checkpoint: Path, ending: str) -> Path:
    """From the ending in the checkpoint's header."""
    if not _ENDING.fullmatch(ending):
        raise ValueError("not the ending of a side file")
    return checkpoint.with_name(checkpoint.name + ending)


def side_files(checkpoint: Path) -> list[Path]:
    """All that there are, with any that a kill left behind."""
    beside = checkpoint.parent.iterdir() if checkpoint.parent.is_dir() else ()
    own = [path for path in beside if path.name.startswith(checkpoint.name)]
    return [path for path in own if _ENDING.fullmatch(path.name.removeprefix(checkpoint.name))]


def save_columns(columns: Mapping[str, Spilled], checkpoint: Path, draft: Path) -> dict[str, Any]:
    """Add those that the side file lacks, and return its entry in the header. A new one begins in `draft`."""
    files = {column.place[0] for column in columns.values()}
    known = next((file for file in files if _is_beside(file, checkpoint)), None)
    path = known.path if known and known.path else side_file(checkpoint, f".moves-{secrets.token_hex(4)}")
    new, places = [column for column in columns.values() if column.place[0] is not known], []
    with (path if known else draft / path.name).open("ab") as stream:
        for column in new:
            offset, checksum = stream.tell(), 0
            for part in _parts(column):
                stream.write(part)
                checksum = zlib.crc32(part, checksum)
            places.append((offset, checksum))
        stream.flush()
        os.fsync(stream.fileno())
    if not known:
        if checkpoint.exists():
            (draft / path.name).chmod(checkpoint.stat().st_mode)  # a private checkpoint stays private
        (draft / path.name).rename(path)
    file = known or OpenFile(path.open("rb"), path)
    for column, (offset, checksum) in zip(new, places, strict=True):
        column.place, column.checksum = (file, offset), checksum
    listed = {
        name: [each.place[1], each.dtype.str, len(each), each.checksum] for name, each in columns.items()
    }
    return {"ending": path.name.removeprefix(checkpoint.name), "columns": listed}


def read_columns(about: dict[str, Any], checkpoint: Path) -> dict[str, Spilled]:
    """What `save_columns` described, checked and left on disk."""
    path = side_file(checkpoint, about["ending"])
    if not path.exists():
        raise InputError(f"{path}, which holds the moves of {checkpoint}, is missing. Keep the two together.")
    file, columns = OpenFile(path.open("rb"), path), {}
    for name, (offset, kind, rows, expected) in about["columns"].items():
        columns[name], checksum = Spilled(file, offset, np.dtype(kind), rows, expected), 0
        with suppress(ValueError):  # it ends too soon
            for part in _parts(columns[name]):
                checksum = zlib.crc32(part, checksum)
        if checksum != expected:
            raise InputError(f"{path} is cut short or damaged. Delete it and {checkpoint}, and start again.")
    return columns


def _parts(column: Spilled) -> Iterator[memoryview]:
    return (column[first : first + _ROWS].data for first in range(0, len(column), _ROWS))


def _is_beside(file: OpenFile, checkpoint: Path) -> bool:
    """Whether it is this checkpoint's, and has been neither moved nor deleted."""
    if file.path not in side_files(checkpoint):
        return False
    return os.path.samestat(os.fstat(file.stream.fileno()), file.path.stat())
