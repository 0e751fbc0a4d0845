"""What users are told: an error that stops the work, a note that does not, and how far the work is."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import TypeVar

T = TypeVar("T")
Progress = Callable[[int, int], None]  # is told how much is done, and how much there is
Stage = Callable[[str], Progress]  # starts the stage of that name

logger = logging.getLogger("stsepr_mesa")
compiling = threading.Event()  # set while a kernel is compiled, for whatever shows progress
# For each collector: its notes, and the short forms of the names in them.
_collectors: ContextVar[tuple[tuple[list[str], dict[str, str]], ...]] = ContextVar("collectors", default=())


class InputError(ValueError):
    """A user's mistake. The message names the file, row or key, and is shown without a traceback."""


def note(text: str, private: str = "") -> None:
    """Say what was left out or assumed. Reports are shared, so they omit the `private` sentence."""
    logger.warning("%s", f"{text} {private}".rstrip())
    for notes, short_forms in _collectors.get():
        shared = text
        for name in sorted(short_forms, key=len, reverse=True):
            shared = shared.replace(name, short_forms[name])
        notes.append(shared)


def shorten(name: str, short: str) -> None:
    """From now on, let collected notes say `short` for `name`. A file's folder tells of its owner."""
    for _, short_forms in _collectors.get():
        short_forms[name] = short


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather the notes of this thread, so that a report can repeat them."""
    notes: list[str] = []
    token = _collectors.set((*_collectors.get(), (notes, {})))
    try:
        yield notes
    finally:
        _collectors.reset(token)


@contextmanager
def each_note_once() -> Iterator[None]:
    """For many runs, each of which would repeat the first one's notes."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


def without_notes(work: Callable[[], T]) -> T:
    """For a trial on part of the people, whose notes would mislead. Other threads keep theirs."""
    thread = threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(from_elsewhere)
    try:
        return Context().run(work)  # nobody collects notes in a new context
    finally:
        logger.removeFilter(from_elsewhere)
