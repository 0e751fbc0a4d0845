"""The two ways to tell users about their input: an error that stops the work, and a note that does not."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("stsepr_mesa")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("note_collectors", default=())


class InputError(ValueError):
    """A user's mistake. The message names the file, row or key, and is shown without a traceback."""


def note(text: str) -> None:
    """Say what was left out or assumed."""
    logger.warning("%s", text)
    for notes in _collectors.get():
        notes.append(text)


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather the notes of this thread, so that a report can repeat them."""
    notes: list[str] = []
    token = _collectors.set((*_collectors.get(), notes))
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
