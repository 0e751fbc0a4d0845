"""Saving a run between two ticks, and continuing it in another process.

A checkpoint is an uncompressed ZIP file: `header.json`, and the raw bytes of each field of each array.
"""

import hashlib
import json
import os
import signal
import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.output import output_file
from stsepr_mesa.model import MobilityModel
from stsepr_mesa.runs.folder import input_digests

FORMAT = "stsepr-checkpoint"
VERSION = 1  # raise it when the state or a rule changes: an older run would then not continue as it began
_HEADER = "header.json"
_FIRST_RELEASE = {"keep_ids": True, "min_people": 1}  # how it ran, before these were settings
_ROWS = 1 << 20  # copied at a time


class Checkpoint:
    """The checkpoint file of one model. What a `Person` subclass keeps in its own attributes is not saved."""

    def __init__(self, model: MobilityModel, path: str | Path) -> None:
        self.model, self.path = model, Path(path)
        self._identity = _identity(model)  # now, since the files may change during the run
        self._saved_tick: int | None = None

    def save(self) -> None:
        """Replace the file in one step, so that a failure or a kill leaves the last one whole."""
        state = self.model.simulation.state()
        if self._saved_tick == self.model.simulation.tick and self.path.exists():
            return
        layout = {name: {"rows": len(array), "fields": _layout(array)} for name, array in state.items()}
        header = {"format": FORMAT, "version": VERSION, **self._identity, "arrays": layout}
        try:
            with (
                output_file(self.path, overwrite=True, is_ours=is_checkpoint) as draft,
                draft.open("wb") as file,
            ):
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
        self._saved_tick = self.model.simulation.tick

    def restore(self) -> None:
        """Bring a new model to where the saved one was. A file that is refused leaves the model as it is."""
        if self.model.simulation.tick:
            raise InputError("A checkpoint can only be restored into a model that has not made a step.")
        state = self.model.simulation.state()
        try:
            with zipfile.ZipFile(self.path) as archive:
                header = json.loads(archive.read(_HEADER))
                self._check(header, state)
                _check_whole(archive, header["arrays"], state)
                self.model.restore(partial(_read, archive, header["arrays"], state))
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
        self._saved_tick = self.model.simulation.tick

    def run_to_end(self, every: float = 300, progress: Callable[[int, int], None] | None = None) -> None:
        """Save every so many seconds. Ctrl-C saves at the end of the tick; a second one stops at once."""
        simulation, saved = self.model.simulation, time.monotonic()
        with _deferred_interrupt() as interrupted:
            while self.model.running and not interrupted.is_set():
                self.model.step()
                if progress:
                    progress(simulation.tick, simulation.clock.ticks)
                if time.monotonic() - saved >= every:
                    self.save()
                    saved = time.monotonic()
        if interrupted.is_set():
            self.save()
            raise KeyboardInterrupt

    def _check(self, header: dict[str, Any], state: dict[str, np.ndarray]) -> None:
        if header["format"] != FORMAT:
            raise ValueError("another kind of file")
        if header["version"] != VERSION:
            raise InputError(
                f"{self.path} has version {header['version']}, and this release reads version {VERSION}. "
                "Resume with the release that wrote it, or delete it and start again."
            )
        if change := _change(header, self._identity):
            raise InputError(
                f"{self.path} belongs to another run: {change}. Resume it as it began, or start again."
            )
        stored = {name: array["fields"] for name, array in header["arrays"].items()}
        if stored != {name: _layout(array) for name, array in state.items()}:
            raise InputError(f"{self.path} holds other arrays than this release uses. Start again.")


def is_checkpoint(path: Path) -> bool:
    """By its first bytes, so that one that is cut short or of another version can be replaced too."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(100)
        return start.startswith(b"PK") and f'{_HEADER}{{"format": "{FORMAT}"'.encode() in start
    return False


def _identity(model: MobilityModel) -> dict[str, Any]:
    """Input files count by their content, so they may move."""
    setup, inputs = model.simulation.setup, input_digests(model.scenario)
    settings = model.scenario.to_json() | dict.fromkeys(inputs, "a file") | {"engine": model.engine}
    drawn = hashlib.sha256()
    diaries = model.simulation.world.people["stop"]
    for array in (setup.traits["home"], setup.edges, diaries, [len(setup.tiles), setup.clock.end]):
        drawn.update(np.ascontiguousarray(array, "<i4").data)
    identity = {"settings": settings, "given": list(model.scenario.given), "inputs": inputs}
    return json.loads(json.dumps(identity | {"population": drawn.hexdigest()}))


def _change(then: dict[str, Any], now: dict[str, Any]) -> str | None:
    then = then | {"settings": _FIRST_RELEASE | then["settings"]}
    # A setting that only one of two releases knows is harmless unless it was given.
    for key in sorted({*then["given"], *now["given"]} | (then["settings"].keys() & now["settings"].keys())):
        before, after = then["settings"].get(key), now["settings"].get(key)
        if before != after:
            return f"{key} was {before!r}, and is now {after!r}"
    for key, digest in now["inputs"].items():
        if then["inputs"].get(key) != digest:
            return f"the content of {key} has changed"
    return None if then["population"] == now["population"] else "its homes, friendships or diaries differ"


def _columns(array: np.ndarray) -> dict[str, np.ndarray]:
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else {"values": array}


def _layout(array: np.ndarray) -> dict[str, list[Any]]:
    return {field: [column.dtype.str, *column.shape[1:]] for field, column in _columns(array).items()}


def _check_whole(archive: zipfile.ZipFile, layout: dict[str, Any], state: dict[str, np.ndarray]) -> None:
    for name, array in state.items():
        for field, column in _columns(np.empty((1, *array.shape[1:]), array.dtype)).items():
            if archive.getinfo(f"{name}/{field}").file_size != layout[name]["rows"] * column.nbytes:
                raise ValueError("a wrong length")
    if archive.testzip():
        raise ValueError("a wrong checksum")


def _read(
    archive: zipfile.ZipFile, layout: dict[str, Any], state: dict[str, np.ndarray], name: str
) -> np.ndarray:
    """Into the run's own array if it is as long, so that the moves are not in memory twice."""
    array, rows = state[name], layout[name]["rows"]
    if len(array) != rows:
        array = np.zeros((rows, *array.shape[1:]), array.dtype)
    for field, column in _columns(array).items():
        with archive.open(f"{name}/{field}") as member:
            for first in range(0, rows, _ROWS):
                part = column[first : first + _ROWS]
                part[...] = np.frombuffer(member.read(part.nbytes), part.dtype).reshape(part.shape)
    return array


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
