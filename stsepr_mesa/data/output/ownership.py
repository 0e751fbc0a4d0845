"""What may be replaced: never an input, and nothing but our own files, as we wrote them.

A folder lists its files in a manifest. A lone file has nowhere to keep one, so it is stamped: the
microseconds of its time of modification are taken from its digest.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.files import named_paths
from stsepr_mesa.data.output.digests import digest
from stsepr_mesa.data.output.workspace import real_path

MANIFEST = ".stsepr-manifest.json"
MANIFEST_VERSION = 1
_FILE_BROWSER_LITTER = {".DS_Store", "Thumbs.db"}
_SECOND, _MICROSECOND = 10**9, 10**3
_UNSTAMPED_PROFILE = b'{"format":"stsepr-profile","version":1,'

# By name within a folder: a file's SHA-256, or its size where no more is known, or None for a subfolder.
Record = Mapping[str, str | int | None]


def check_inputs(targets: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse a target that is an input, holds one, or lies in a folder that is read."""
    # By inode, since one file can have many names, such as the same one in capitals.
    existing = {_inode(target): target for target in targets if target.exists()}
    if not existing:
        return
    around = {_inode(folder): target for target in existing.values() for folder in real_path(target).parents}
    for source in _present(inputs):
        links = [entry for entry in source.rglob("*") if entry.is_symlink() and entry.exists()]
        for read in (source, *links):
            real = real_path(read)
            found = [around.get(_inode(real)), *(existing.get(_inode(p)) for p in (real, *real.parents))]
            if target := next(filter(None, found), None):
                raise InputError(
                    f"Writing {target} would change {source}, which this command reads. Choose another --out."
                )


def _present(inputs: Iterable[str | Path]) -> Iterator[Path]:
    for source in inputs:
        with suppress(InputError):  # what is missing cannot be lost, and its reader will say so
            yield from (path for path in named_paths(source) if path.exists())


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def check_recorded(folder: Path, entries: Iterable[Path], record: Record) -> None:
    """Refuse any of a folder's entries that is not as the record has it."""
    for entry in entries:
        name = entry.relative_to(folder).as_posix()
        if entry.name not in _FILE_BROWSER_LITTER and not (name in record and _matches(entry, record[name])):
            raise not_ours(f"{folder} holds {name!r}, which")


def not_ours(subject: str) -> InputError:
    """The refusal that no flag lifts."""
    return InputError(
        f"{subject} stsepr did not write or which has changed since, so it is never replaced. "
        "Choose another --out, or move it away."
    )


def _matches(entry: Path, mark: str | int | None) -> bool:
    if entry.is_symlink():
        return False
    if mark is None:
        return entry.is_dir()
    return entry.is_file() and mark == (digest(entry) if isinstance(mark, str) else entry.stat().st_size)


def write_manifest(folder: Path, entries: Iterable[Path]) -> None:
    """Record these entries of a folder as ours."""
    named = {entry.relative_to(folder).as_posix(): entry for entry in sorted(entries)}
    files = {name: entry for name, entry in named.items() if entry.is_file()}
    with ThreadPoolExecutor() as pool:  # a large run has two files of gigabytes
        digests = dict(zip(files, pool.map(digest, files.values()), strict=True))
    manifest = {
        "version": MANIFEST_VERSION,
        "files": {name: None if entry.is_dir() else entry.stat().st_size for name, entry in named.items()},
        "sha256": digests,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def read_manifest(folder: Path) -> Record:
    """What we wrote in a folder. Empty without a manifest that this version can read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = (folder / MANIFEST).read_bytes()
        manifest = json.loads(content)
        if manifest["version"] == MANIFEST_VERSION:
            return {**manifest["files"], **manifest.get("sha256", {}), MANIFEST: len(content)}
    return {}


def stamp(file: Path) -> None:
    """Mark a lone file as ours. That moves its time of modification by less than a second."""
    status = file.stat()
    second = status.st_mtime_ns // _SECOND * _SECOND
    with suppress(PermissionError):  # some network drives keep their own times
        os.utime(file, ns=(status.st_atime_ns, second + _stamp_of(file)))


def is_stamped(file: Path) -> bool:
    """An edit changes both the time and the digest. Any other file passes once in a million."""
    return file.stat().st_mtime_ns % _SECOND == _stamp_of(file) or _is_unstamped_profile(file)


def _stamp_of(file: Path) -> int:
    return (1 + int(digest(file), 16) % (_SECOND // _MICROSECOND - 1)) * _MICROSECOND


def _is_unstamped_profile(file: Path) -> bool:
    """The first release stamped nothing, so its profiles are known by their first bytes."""
    with file.open("rb") as content:
        return content.read(len(_UNSTAMPED_PROFILE)) == _UNSTAMPED_PROFILE
