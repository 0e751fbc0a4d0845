"""Sharing the halves of a tick among threads.

A half may take less time than waking a thread does. So a helper waits for its next share in compiled code,
and leaves when none comes soon. The leader does any share that no helper has begun, so a busy machine or an
absent helper never holds it up.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from stsepr_mesa.core.arrays import aligned_zeros, record
from stsepr_mesa.core.jit import bound, give_way, jitable, kernel, swap_if
from stsepr_mesa.engine.setup import scratch
from stsepr_mesa.engine.tick import AT_HOME, Calendar, commit, decide
from stsepr_mesa.movement.base import World

_PEOPLE_PER_THREAD = 100  # for fewer, handing a share over costs more than it saves
# A thread that waits gives way so many times, and looks at a seat for every so many people in between. That
# makes some tenths of a millisecond, and more in a large run, whose pauses are longer.
_PATIENCE, _PEOPLE_PER_LOOK = 1000, 500
_NAP = 50e-6  # seconds

# A seat's state is one of these or, while a share is on offer, the number of the shift that may take it.
_DONE, _TAKEN = 0, -1
_DECIDE, _COMMIT = 0, 1
# Wide, so that no two threads write to one cache line.
SEAT = record(state="i8", half="i8", time="i8", first="i8", stop="i8", tally=("i8", 27))


@jitable
def _keeps_waiting(calendar: Calendar, looks: int) -> bool:
    pauses, since = divmod(looks, 1 + len(calendar.due) // _PEOPLE_PER_LOOK)
    if since == 0:
        give_way()
    return pauses < _PATIENCE


@jitable
def _take(world: World, calendar: Calendar, seats: np.ndarray, number: int, shift: int) -> int:
    """Do a seat's share if it is on offer to this shift. Returns the state in which the seat was."""
    state = swap_if(seats["state"], number, shift, _TAKEN)
    if state == shift:
        seat = seats[number]
        due = calendar.due[seat.first : seat.stop]
        if seat.half == _DECIDE:
            decide(world, due, seat.time)
        else:
            commit(world, calendar, due, seat.time, seat.tally)
        swap_if(seats["state"], number, _TAKEN, _DONE)
    return state


@kernel
def work(
    world: World, calendar: Calendar, seats: np.ndarray, own: int, shift: int, half: int, now: int, due: int
) -> bool:
    """Seat 0 leads: it shares the first `due` people out, and says whether all are done. The others help."""
    if own:
        looks = state = 0
        while state <= shift and _keeps_waiting(calendar, looks):
            state = _take(world, calendar, seats, own, shift)
            looks = 0 if state == shift else looks + 1
        return True
    for number, seat in enumerate(seats):
        seat.half, seat.time = half, now
        seat.first, seat.stop = due * number // len(seats), due * (number + 1) // len(seats)
        swap_if(seats["state"], number, _DONE, shift)
    for number in range(len(seats)):
        _take(world, calendar, seats, number, shift)
    return _finish(seats, calendar, half, now)


@kernel
def _finish(seats: np.ndarray, calendar: Calendar, half: int, now: int) -> bool:
    """Wait a little for all the shares. If they are done, add their counts to those of the tick."""
    looks = 0
    for number in range(len(seats)):
        while swap_if(seats["state"], number, _DONE, _DONE) != _DONE:
            looks += 1
            if not _keeps_waiting(calendar, looks):
                return False
    for seat in seats[: len(seats) * (half == _COMMIT)]:
        for column in range(AT_HOME + 1):
            calendar.tally[now + 1, column] += seat.tally[column]
            seat.tally[column] = 0
    return True


class Team:
    """The caller and up to `threads` − 1 helpers from a pool. A shift lasts while the arrays are the same."""

    def __init__(self, pool: ThreadPoolExecutor, threads: int, world: World, calendar: Calendar) -> None:
        self._pool, self._seats = pool, aligned_zeros(threads, SEAT)
        self._work = bound(work, world, calendar, self._seats, *[0] * 5)
        self._scratches = [scratch(len(world.tiles)) for _ in range(1, threads)]
        self._helpers: dict[int, Future[None]] = {}
        self._shift, self._arrays = 0, (0, 0)

    def decide(self, world: World, calendar: Calendar, due: int, until: int) -> None:
        """The first half, for so many of `calendar.due`."""
        self._share(world, calendar, _DECIDE, until, due)

    def commit(self, world: World, calendar: Calendar, due: int, tick: int) -> None:
        """The second half."""
        self._share(world, calendar, _COMMIT, tick, due)

    def dismiss(self) -> None:
        """Send the helpers away, so that they hold neither the pool nor the arrays."""
        self._seats["state"] = self._shift + 1
        wait(self._helpers.values())
        self._seats["state"], self._helpers = _DONE, {}

    def _share(self, world: World, calendar: Calendar, half: int, now: int, due: int) -> None:
        # By id, so as not to keep an old window alive. A helper on duty holds the objects, and so their ids.
        if (arrays := (id(world), id(calendar))) != self._arrays:
            self._shift, self._arrays, self._helpers = self._shift + 1, arrays, {}
        seats = self._seats[: due // _PEOPLE_PER_THREAD or 1]
        for own in range(1, len(seats)):
            if own not in self._helpers or self._helpers[own].done():
                self._helpers[own] = self._pool.submit(self._help, world, calendar, own, self._shift)
        done = self._work(world, calendar, seats, 0, self._shift, half, now, due)
        while not done:
            time.sleep(_NAP)
            for helper in filter(Future.done, self._helpers.values()):
                helper.result()  # raises what it raised
            done = _finish(seats, calendar, half, now)

    def _help(self, world: World, calendar: Calendar, own: int, shift: int) -> None:
        self._work(world._replace(**self._scratches[own - 1]), calendar, self._seats, own, shift, 0, 0, 0)
