"""Saving a run between two ticks, and continuing it in another process.

A checkpoint is an uncompressed ZIP file: `header.json`, and the raw bytes of each field of each array.
The moves that a large run keeps on disk are in a side file, and the workers' state of a split run in another.
"""

import hashlib
import json
import os
import signal
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from stsepr_mesa.core.arrays import aligned_zeros, record
from stsepr_mesa.core.checks import require_format
from stsepr_mesa.core.draws import Stream
from stsepr_mesa.core.messages import InputError, Progress
from stsepr_mesa.core.spill import Spilled
from stsepr_mesa.data.output import output_file
from stsepr_mesa.data.output.workspace import real_path
from stsepr_mesa.engine.window import with_spare_rows
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.runs.folder import input_digests
from stsepr_mesa.runs.side_file import read_columns, save_columns, side_file
from stsepr_mesa.runs.version_1 import Version1, stand_ins
from stsepr_mesa.scenario import Scenario

FORMAT = "stsepr-checkpoint"
# Raise it when a rule changes, or a field's meaning: an older run would then not continue as it began.
# Adding a field or an array needs no new version.
VERSION = 2
_HEADER = "header.json"
# The header's key for each side file, and how its arrays' names begin. A split run's parts are new each time.
_SIDE_FILES = {"log": "window ", "parts": "part "}
_SAMPLE = 100  # people whose schedules stand for everyone's
_ROWS = 1 << 20  # copied at a time


class Checkpoint:
    """The checkpoint file of one model. What a `Person` subclass keeps in its own attributes is not saved."""

    def __init__(self, model: MobilityModel, path: str | Path) -> None:
        self.model, self.path = model, Path(path)
        self._identity = _identity(model)  # now, since the files may change during the run

    def save(self) -> None:
        """Replace the file in one step, so that a failure or a kill leaves the last one whole."""
        self.model.take_edits()
        run = self.model.simulation
        state, added = run.state(), self.model.ids[len(run.planner.setup.people) :].tolist()
        spilled = {name: state.pop(name) for name, array in [*state.items()] if isinstance(array, Spilled)}
        layout = {name: {"rows": len(array), "fields": _layout(array)} for name, array in state.items()}
        header = {"format": FORMAT, "version": VERSION, **self._identity, "added": added, "arrays": layout}
        # Mesa's generators, from which a user's own rules may draw.
        header |= {"random": self.model.random.getstate(), "rng": self.model.rng.bit_generator.state}
        target = real_path(self.path)
        try:
            with (
                output_file(self.path, overwrite=True, is_ours=is_checkpoint) as draft,
                draft.open("wb") as file,
            ):
                earlier = _side_files_of(target)
                for key, prefix in _SIDE_FILES.items():
                    if columns := {name: each for name, each in spilled.items() if name.startswith(prefix)}:
                        header[key] = save_columns(columns, target, draft.parent)
                with zipfile.ZipFile(file, "w") as archive:
                    archive.writestr(_HEADER, json.dumps(header))
                    for name, array in state.items():
                        for field, column in _columns(array).items():
                            with archive.open(f"{name}/{field}", "w", force_zip64=True) as member:
                                for first in range(0, len(column), _ROWS):
                                    member.write(
                                        np.ascontiguousarray(column[first : first + _ROWS]).tobytes()
                                    )
                file.flush()
                os.fsync(file.fileno())
        except InputError as error:
            kept = " The last checkpoint is intact: make room, and resume." * is_checkpoint(self.path)
            raise InputError(f"{error}{kept}") from error
        for path in earlier - _side_files_of(target):
            path.unlink(missing_ok=True)

    def restore(self) -> None:
        """Bring a new model to where the saved one was. A file that is refused leaves the model as it is."""
        if self.model.simulation.tick:
            raise InputError("A checkpoint can only be restored into a model that has not made a step.")
        try:
            with zipfile.ZipFile(self.path) as archive:
                header = json.loads(archive.read(_HEADER))
                self._check(header)
                if archive.testzip():
                    raise ValueError("a wrong checksum")
                spilled: dict[str, Spilled] = {}
                for key in _SIDE_FILES.keys() & header:
                    spilled |= read_columns(header[key], real_path(self.path))
                fresh = self.model.simulation.state() if header["version"] == VERSION else {}
                # A large run has no memory for a second copy. Mesa's objects still need the fresh arrays.
                reuse, added = self.model.engine == "compiled", len(header.get("added", ()))
                arrays = {
                    name: _room(archive, name, layout, fresh.get(name), added, reuse)
                    for name, layout in header["arrays"].items()
                }
                for name, array in arrays.items():
                    _read(archive, name, header["arrays"][name], array)
        except InputError:
            raise
        except OSError as error:
            raise InputError(
                f"The checkpoint {self.path} cannot be read: {error.strerror or error}."
            ) from None
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, NotImplementedError):
            raise InputError(
                f"{self.path} is cut short, damaged or not a checkpoint. Delete it, and start again."
            ) from None
        if header["version"] == 1:
            Version1(self.path, header, arrays).restore(self.model)
            return
        self.model.restore(fresh | arrays | spilled, header["added"])
        kind, words, spare = header["random"]
        self.model.random.setstate((kind, tuple(words), spare))
        self.model.rng.bit_generator.state = header["rng"]

    def run_to_end(self, every: float = 300, progress: Progress | None = None) -> None:
        """Save every so many seconds. Ctrl-C saves at the end of the tick; a second one stops at once."""
        self.model.check_disk()
        simulation, saved = self.model.simulation, time.monotonic()
        with _deferred_interrupt() as interrupted:
            while self.model.running and not interrupted.is_set():
                self.model.step()
                if progress:
                    progress(simulation.tick, simulation.clock.ticks)
                if time.monotonic() - saved >= every and not interrupted.is_set():
                    self.save()
                    saved = time.monotonic()
        if interrupted.is_set():
            self.save()
            raise KeyboardInterrupt

    def _check(self, header: dict[str, Any]) -> None:
        require_format(header, FORMAT, VERSION, self.path)
        if (split := "parts" in header["arrays"]) != self.model.on_cluster:
            where, how = ("a cluster", "with") if split else ("one machine", "without")
            raise InputError(
                f"{self.path} is of a run on {where}. Resume it {how} --scheduler, or start again."
            )
        if change := _change(header, self._identity, self.model.scenario):
            raise InputError(
                f"{self.path} belongs to another run: {change}. Resume it as it began, or start again."
            )


def is_checkpoint(path: Path) -> bool:
    """By its first bytes, so that one that is cut short or of another version can be replaced too."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(100)
        return start.startswith(b"PK") and f'{_HEADER}{{"format": "{FORMAT}"'.encode() in start
    return False


def _side_files_of(checkpoint: Path) -> set[Path]:
    with suppress(OSError, zipfile.BadZipFile, KeyError, ValueError), zipfile.ZipFile(checkpoint) as archive:
        header = json.loads(archive.read(_HEADER))
        return {side_file(checkpoint, header[key]["ending"]) for key in _SIDE_FILES if key in header}
    return set()


def _identity(model: MobilityModel) -> dict[str, Any]:
    """Input files count by their content, so they may move."""
    setup, inputs = model.simulation.planner.setup, input_digests(model.scenario)  # as the run began
    settings = model.scenario.to_json() | dict.fromkeys(inputs, "a file") | {"engine": model.engine}
    drawn, some = hashlib.sha256(), setup.people.head(_SAMPLE)
    schedule = setup.scheduler.whole(setup.clock, setup.keys(Stream.DIARIES, some), some)
    for array in (setup.people["home"], setup.edges, schedule.start, [len(setup.tiles), setup.clock.end]):
        drawn.update(np.ascontiguousarray(array, "<i4").data)
    identity = {"settings": settings, "given": list(model.scenario.given), "inputs": inputs}
    return json.loads(json.dumps(identity | {"population": drawn.hexdigest()}))


def _change(then: dict[str, Any], now: dict[str, Any], scenario: Scenario) -> str | None:
    is_first = then["version"] == 1  # its replay shows whether what has changed since then matters
    # A setting that only one of two releases knows is harmless unless it was given.
    known = {*then["given"], *now["given"]} | (then["settings"].keys() & now["settings"].keys())
    for key in sorted(known & then["settings"].keys() if is_first else known):
        before, after = then["settings"].get(key), now["settings"].get(key)
        if before != after:
            return f"{key} was {before!r}, and is now {after!r}"
    for key, digest in now["inputs"].items():
        before = then["inputs"].get(key)
        if before != digest and (not is_first or stand_ins(before, getattr(scenario, key, None)) is None):
            return f"the content of {key} has changed"
    if not is_first and then["population"] != now["population"]:
        return "its homes, friendships or diaries differ"
    return None


def _columns(array: np.ndarray) -> dict[str, np.ndarray]:
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else {"values": array}


def _layout(array: np.ndarray) -> dict[str, list[Any]]:
    return {field: [column.dtype.str, *column.shape[1:]] for field, column in _columns(array).items()}


def _kinds(layout: dict[str, Any]) -> dict[str, np.dtype]:
    return {field: np.dtype((kind, tuple(shape))) for field, (kind, *shape) in layout["fields"].items()}


def _room(
    archive: zipfile.ZipFile, name: str, layout: dict[str, Any], fresh: Any, added: int, reuse: bool
) -> np.ndarray:
    """An array in the form of the new model's `fresh` one, which also supplies any field that the file lacks.

    It is checked against the file, so that reading cannot fail half way.
    """
    kinds, rows = _kinds(layout), layout["rows"]
    if fresh is None or not fresh.dtype.names:
        array = np.zeros(rows, kinds["values"] if [*kinds] == ["values"] else record(**kinds))
    elif reuse and len(fresh) == rows:
        array = fresh
    else:
        whole = with_spare_rows(fresh)
        array = (
            aligned_zeros(rows, fresh.dtype)
            if whole is fresh
            else np.zeros(max(rows, len(whole)), fresh.dtype)[:rows]
        )
        if rows - len(fresh) in (0, added):  # the same rows, and one for each person who was added
            array[: len(fresh)] = fresh
    for field, column in _columns(array).items():
        if field in kinds:
            size = archive.getinfo(f"{name}/{field}").file_size
            if size != rows * kinds[field].itemsize or column.shape[1:] != kinds[field].shape:
                raise ValueError("a field of another size")
    return array


def _read(archive: zipfile.ZipFile, name: str, layout: dict[str, Any], array: np.ndarray) -> None:
    kinds = _kinds(layout)
    for field, column in _columns(array).items():
        if field in kinds:
            with archive.open(f"{name}/{field}") as member:
                for first in range(0, len(column), _ROWS):
                    part = column[first : first + _ROWS]
                    stored = np.frombuffer(member.read(len(part) * kinds[field].itemsize), kinds[field].base)
                    part[...] = stored.reshape(part.shape)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Only where Ctrl-C would raise KeyboardInterrupt here: a program's own handler is left alone."""
    interrupted, usual = threading.Event(), signal.default_int_handler

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, usual)

    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is usual
    if ours:
        signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        if ours:
            signal.signal(signal.SIGINT, usual)
