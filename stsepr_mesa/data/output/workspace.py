"""The hidden folder beside an output, which holds its lock and its draft while it is being written."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.files import expanded

UNFINISHED = ".unfinished"  # ends the name of the folder that keeps a run's checkpoint
_SUFFIX, _LOCK = ".partial", "stsepr.lock"
_PATIENCE = 0.25  # seconds; a command that looks for abandoned workspaces holds each lock for an instant


class BusyError(InputError):
    """Another command is writing the same output."""


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Turn the system's refusals into one message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def real_path(path: str | Path) -> Path:
    """Absolute, with links followed. `Path.resolve` would fail on a loop of links."""
    return Path(os.path.realpath(expanded(path)))


def is_unfinished(path: Path) -> bool:
    """Whether a path leads through a workspace, or through a run's folder of checkpoints."""
    return any(folder.suffix in (_SUFFIX, UNFINISHED) for folder in path.parents)


class Workspace:
    """Beside the output, since a rename is atomic only within one file system. `with` lets go of it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, FileLock(folder / _LOCK)
        self._draft, self.earlier = folder / "draft", folder / "earlier"

    @classmethod
    def claim(cls, path: str | Path) -> Self:
        """The sole right to write `path`. What killed commands left beside it is cleared away."""
        with writing(path):
            target = real_path(path)
            key = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]
            workspace = cls(target.parent / f".{target.name[:50]}.{key}{_SUFFIX}")
            clear_abandoned(target.parent)
            workspace.folder.mkdir(parents=True, exist_ok=True)
            try:
                workspace._lock.acquire(timeout=_PATIENCE)
            except Timeout:
                raise BusyError(
                    f"Another run is writing {path}. Wait for it, or choose another --out."
                ) from None
        return workspace

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder, which goes when the block ends."""
        self._empty()
        self._draft.mkdir()
        try:
            yield self._draft
        finally:
            self._empty()

    def _empty(self) -> None:
        for folder in (self._draft, self.earlier):
            shutil.rmtree(folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._empty()
        with suppress(OSError):  # while it is held, or it could be the next command's
            (self.folder / _LOCK).unlink()
        self._lock.release()
        with suppress(OSError):
            self.folder.rmdir()


def clear_abandoned(folder: Path) -> None:
    """Remove a folder's workspaces whose locks are free. The system frees the lock of a killed process."""
    for found in folder.glob(f".*{_SUFFIX}"):
        with suppress(OSError):  # it is held, or another user's
            if not found.is_symlink() and (found / _LOCK).is_file():
                workspace = Workspace(found)
                workspace._lock.acquire(blocking=False)
                workspace.__exit__()
