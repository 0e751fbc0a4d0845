"""Writing results so that a failure, or a slip in `--out`, loses nothing."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import shapely

from stsepr_mesa.data import files
from stsepr_mesa.data.tables import Source
from stsepr_mesa.messages import InputError

if TYPE_CHECKING:
    import networkx as nx

MANIFEST = ".stsepr-manifest.json"
MANIFEST_VERSION = 1
_FILE_BROWSER_LITTER = {".DS_Store", "Thumbs.db"}


@contextmanager
def output_folder(path: str | Path, *, overwrite: bool) -> Iterator[Path]:
    """A new folder to fill, which takes the place of `path` once the block has succeeded."""
    with writing(path):
        target = files.expanded(path).resolve()
        _check_folder(target, overwrite)
        with _draft(target) as draft:
            if target.exists():
                shutil.copymode(target, draft)  # a private folder stays private
            yield draft
            manifest = {"version": MANIFEST_VERSION, "files": _contents(draft)}
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
            try:
                _check_folder(target, overwrite)  # a long run leaves time to put something there
            except InputError as error:
                kept = draft.rename(target.with_name(f"{target.name}-{secrets.token_hex(3)}"))
                raise InputError(f"{error} The new result is in {kept}.") from None
            _replace_folder(target, draft)


@contextmanager
def output_file(path: str | Path, *, overwrite: bool) -> Iterator[Path]:
    """A path to write to, with the same suffix. The file moves to `path` once the block has succeeded."""
    with writing(path):
        target = files.expanded(path).resolve()
        _check_file(target, overwrite)
        with _draft(target) as draft:
            yield draft / target.name
            _check_file(target, overwrite)
            (draft / target.name).replace(target)


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """A new folder beside the target, since a rename is atomic only within one file system."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_file(target: Path, overwrite: bool) -> None:
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a file. Name a file to write.")
    if target.exists() and not overwrite:
        raise InputError(f"{target} already exists. Choose another name, or replace it with --overwrite.")


def _check_folder(target: Path, overwrite: bool) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{target} is a file. Name a folder to write to.")
    written = _written(target)
    for entry in target.rglob("*"):
        name = entry.relative_to(target).as_posix()
        if entry.name not in _FILE_BROWSER_LITTER and written.get(name, -1) != _size(entry):
            raise InputError(
                f"{target} holds {name!r}, which stsepr did not write or which has changed since. "
                "Even --overwrite does not delete it: choose another folder, or move it away."
            )
    if written and not overwrite:
        raise InputError(
            f"{target} holds an earlier result. Choose another folder, or replace it with --overwrite."
        )


def _size(entry: Path) -> int | None:
    return None if entry.is_dir() else entry.lstat().st_size


def _contents(folder: Path) -> dict[str, int | None]:
    return {entry.relative_to(folder).as_posix(): _size(entry) for entry in sorted(folder.rglob("*"))}


def _written(folder: Path) -> dict[str, int | None]:
    """The sizes of what an earlier run wrote here, going by a manifest that this version can read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["version"] == MANIFEST_VERSION:
            return {**manifest["files"], MANIFEST: _size(folder / MANIFEST)}
    return {}


def _replace_folder(target: Path, draft: Path) -> None:
    """The earlier result is moved aside, and only deleted once the new one is in place."""
    if not target.exists():
        draft.rename(target)
        return
    earlier = draft.with_suffix(".earlier")
    moves = [(target, earlier), (draft, target)]
    if os.path.ismount(target) or target == Path.cwd():  # such a folder has to stay, so its contents move
        earlier.mkdir()
        moves = [(entry, earlier / entry.name) for entry in target.iterdir()]
        moves += [(entry, target / entry.name) for entry in draft.iterdir()]
    move = shutil.move if os.path.ismount(target) else os.rename
    with ExitStack() as undo:
        for origin, destination in moves:
            move(origin, destination)
            undo.callback(move, destination, origin)
        undo.pop_all()
    shutil.rmtree(earlier, ignore_errors=True)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """UTF-8, without the index. Text that a spreadsheet would run as a formula gets an apostrophe first."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    safe = table.rename(columns=inert)
    for place, dtype in enumerate(safe.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(place, safe.iloc[:, place].map(inert))
    with writing(path):
        safe.to_csv(path, index=False, lineterminator="\n")


def digest(source: "Source | nx.Graph") -> str:
    """The SHA-256 of a file's bytes, or of the content of a folder, table or graph."""
    if isinstance(source, str | Path):
        path = files.existing(source)
        with files.reading(str(path)):
            if not path.is_dir():
                with path.open("rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
            parts = {
                part.relative_to(path).as_posix(): digest(part) for part in path.rglob("*") if part.is_file()
            }
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
    if not isinstance(source, pd.DataFrame | pd.Series):
        return _graph_digest(source)
    frame = pd.DataFrame(source)
    hashed = hashlib.sha256(repr((list(frame.columns), str(getattr(source, "crs", None)))).encode())
    for _, cells in frame.items():
        if cells.dtype.name == "geometry":
            cells = pd.Series(shapely.to_wkb(cells.to_numpy(), hex=True))
        cells = cells.astype("str") if cells.dtype == object else cells
        hashed.update(str(cells.dtype).encode())
        hashed.update(pd.util.hash_pandas_object(cells, index=any(frame.index.names)).to_numpy().tobytes())
    return hashed.hexdigest()


def _graph_digest(graph: "nx.Graph") -> str:
    """Directions and attributes count, such as a road's speed or a tie's kind. Their order does not."""

    def line(ends: list[str], attributes: dict[str, object]) -> str:
        return json.dumps([ends, sorted((str(key), str(value)) for key, value in attributes.items())])

    order = list if graph.is_directed() else sorted
    lines = [line([str(node)], attributes) for node, attributes in graph.nodes(data=True)]
    lines += [line(order(map(str, ends)), attributes) for *ends, attributes in graph.edges(data=True)]
    content = [graph.is_directed(), str(graph.graph.get("crs")), sorted(lines)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
