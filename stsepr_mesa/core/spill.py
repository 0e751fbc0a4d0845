"""Arrays that wait on disk, so that memory does not grow with the length of a run."""

import mmap
import os
import tempfile
import threading
import weakref
from pathlib import Path
from typing import IO, Any, Self, TypeAlias

import numpy as np

from stsepr_mesa.core.messages import InputError

HELD = 32_000_000  # bytes that stay in memory, so that small jobs never touch the disk
_ON_DISK = "/var/tmp"  # /tmp is memory on many systems


def temporary_folder() -> Path:
    """TMPDIR if that is set, and otherwise a place on disk."""
    usable = "TMPDIR" not in os.environ and os.access(_ON_DISK, os.W_OK)
    return Path(_ON_DISK if usable else tempfile.gettempdir())


class OpenFile:
    """A file that is closed when its last array goes. A temporary one has no `path`, and is then deleted."""

    def __init__(self, stream: IO[bytes], path: Path | None = None) -> None:
        self.stream, self.path, self.process = stream, path, os.getpid()
        weakref.finalize(self, stream.close)


class Spilled:
    """A column of numbers in a file, which never changes. A slice of it is read into memory."""

    def __init__(self, file: OpenFile, offset: int, dtype: np.dtype, rows: int, checksum: int = 0) -> None:
        self.place, self.dtype, self._rows = (file, offset), dtype, rows
        self.checksum = checksum  # known once a checkpoint holds it

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self._rows)
        if stop <= start:
            return np.empty(0, self.dtype)
        file, offset = self.place
        first, end = (offset + row * self.dtype.itemsize for row in (start, stop))
        page = first - first % mmap.ALLOCATIONGRANULARITY
        # A map needs no file position, which threads and forks would share. Closed, it holds no memory.
        with mmap.mmap(file.stream.fileno(), end - page, access=mmap.ACCESS_READ, offset=page) as mapped:
            return np.frombuffer(mapped, self.dtype, stop - start, first - page).copy()

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> Any:
        return np.asarray, (self[:],)  # the file means nothing to another process


Column: TypeAlias = np.ndarray | Spilled


class Spill:
    """Keeps arrays in a nameless file in `folder`. The system deletes that, even after a kill."""

    def __init__(self, folder: Path | None = None, held: int = 0) -> None:
        self.folder, self._held, self._lock = folder or temporary_folder(), held, threading.Lock()
        self._file: weakref.ref[OpenFile] | None = None

    def __reduce__(self) -> Any:
        return Spill, (self.folder, self._held)  # a copy writes to a file of its own

    def put(self, array: Column) -> Column:
        """What to keep in place of a column: itself, until `HELD` bytes have come."""
        if isinstance(array, Spilled):
            return array
        with self._lock:
            if self._held + array.nbytes <= HELD:
                self._held += array.nbytes
                return array
            try:
                return self._append(array)
            except OSError as error:
                raise InputError(
                    f"Working data cannot be written to {self.folder}: {error.strerror or error}. "
                    "Make room there, or use another disk."
                ) from error

    def _append(self, array: np.ndarray) -> Spilled:
        file = self._file() if self._file else None
        if file is None or file.process != os.getpid():
            file = OpenFile(tempfile.TemporaryFile(buffering=0, dir=self.folder))  # noqa: SIM115
            self._file = weakref.ref(file)
        offset, rest = file.stream.seek(0, os.SEEK_END), np.ascontiguousarray(array).view(np.uint8).data
        while len(rest):
            rest = rest[file.stream.write(rest) :]
        return Spilled(file, offset, array.dtype, len(array))
