"""What a worker does with its parts of a split run. Each function is a task of a `Crew`."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stsepr_mesa.batch.crew import Desk
from stsepr_mesa.batch.job import check_code
from stsepr_mesa.core.arrays import aligned_zeros
from stsepr_mesa.engine.log import Window
from stsepr_mesa.engine.memory import check_setup
from stsepr_mesa.engine.part import Part, Share


def greet(_: Desk, code: str) -> None:
    """First of all, since a worker with other code might not even read a share."""
    check_code(code)


def begin(desk: Desk, share: Share, threads: int) -> None:
    """Take a part on."""
    check_setup(share.setup, "worker")
    desk.kept[share.number] = Part(share, threads)


def advance(desk: Desk, addresses: Sequence[str], until: int) -> tuple[np.ndarray, int, bool]:
    """Step up to a tick, with the workers that have the other parts.

    Returns the tally of those ticks, the bytes sent, and whether there are windows to hand over.
    """
    parts: dict[int, Part] = desk.kept
    since, sent = min(part.tick for part in parts.values()), 0
    for tick in range(since, until):
        for number, part in parts.items():
            for other, news in part.tell():
                sent += desk.send(addresses[other], (tick, number, other), news)
        for number, part in parts.items():
            part.hear({other: desk.collect((tick, other, number)) for other in part.neighbours})
            part.step()
            if part.finished:
                part.close_window()
    desk.flush()
    tally = np.sum([part.calendar.tally[since + 1 : until + 1] for part in parts.values()], axis=0)
    return tally, sent, any(part.closed for part in parts.values())


def hand_over(desk: Desk, number: int) -> list[Window]:
    """A part's closed windows, which it then forgets."""
    part = desk.kept[number]
    windows, part.closed = part.closed, []
    return windows


def state(desk: Desk, number: int) -> dict[str, np.ndarray]:
    """A part's, without copies."""
    return desk.kept[number].state()


def columns(name: str, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """An array of a `state` as flat columns of numbers, which can be stored."""
    fields = {field: array[field] for field in array.dtype.names} if array.dtype.names else {"values": array}
    return ((f"{name}/{field}", values.flatten()) for field, values in fields.items())


def recall(desk: Desk, number: int, name: str, fields: Mapping[str, np.ndarray]) -> None:
    """Give a new part one array of its `state` back. A field that was not stored stays as it began."""
    part = desk.kept[number]
    if (array := part.state().get(name)) is None:
        return
    if not array.dtype.names:
        array = fields["values"].reshape(-1, *array.shape[1:]).copy() if fields["values"].size else array
    else:
        known = [field for field in array.dtype.names if field in fields]
        rows = len(fields[known[0]]) // int(np.prod(array.dtype[known[0]].shape))
        array = array if rows == len(array) else aligned_zeros(rows, array.dtype)
        for field in known:
            array[field] = fields[field].reshape(array[field].shape)
    part.restore(part.state() | {name: array})
