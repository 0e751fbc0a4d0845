"""The compiled loops of the measures. Person p's records are rows `bounds[p]` to `bounds[p + 1]`.

A loop whose last arguments are `first` and `stop` does those people only, so that threads can share the work.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import numpy as np

from stsepr_mesa.core.draws import search
from stsepr_mesa.core.jit import allocating_kernel, jitable, kernel
from stsepr_mesa.space.sphere import EARTH_RADIUS_KM

T = TypeVar("T")
R = TypeVar("R")

_ROWS_PER_THREAD = 200_000
_MOST_AHEAD = 4  # one thread makes the things, and could not keep more busy
_SMALL = 0.01  # radians; below this the series are right to the last digit, and much quicker
_NO_KM = 1e-9  # rounding leaves less of a person in one place, and errors are shares of the truth
_FEW = 256  # up to so many values, counting the smaller ones beats a sort that branches


def in_threads(work: Callable[[int, int], Any], count: int, rows: int | None = None) -> list[Any]:
    """`work(first, stop)` over all of `count` things, which have `rows` records between them."""
    threads = min(numba.config.NUMBA_NUM_THREADS, (count if rows is None else rows) // _ROWS_PER_THREAD)
    if threads < 2:
        return [work(0, count)]
    cuts = [count * part // threads for part in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, cuts[:-1], cuts[1:]))


def in_turn(work: Callable[[T], R], things: Iterable[T]) -> Iterator[R]:
    """As `map`, on threads. It runs only a few things ahead, so that they need not all be in memory."""
    threads, pending = min(numba.config.NUMBA_NUM_THREADS, _MOST_AHEAD), deque[Future[R]]()
    with ThreadPoolExecutor(threads) as pool:
        for thing in things:
            pending.append(pool.submit(work, thing))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@kernel
def find_bins(tops: np.ndarray, values: np.ndarray, bins: np.ndarray) -> None:
    """The first bin whose top exceeds each value, or else the last. It takes a fifth of numpy's time."""
    for row, value in enumerate(values):
        bins[row] = len(tops) - 1 if np.isnan(value) else search(tops, 0, len(tops), value)


@kernel
def count_finely(
    values: np.ndarray, bits: np.ndarray, shift: int, lowest: int, counts: np.ndarray, least: np.ndarray
) -> None:
    """Count values by their leading `bits`, from those of `lowest` on, and keep the least of each bin."""
    for row, value in enumerate(values):
        index = np.uint64(min(max((bits[row] >> shift) - lowest, 0), len(counts) - 1))
        counts[index] += 1
        least[index] = min(least[index], value)


@kernel
def group_rows(
    heads: np.ndarray, owner: np.ndarray, free: np.ndarray, rows: np.ndarray, first: int, stop: int
) -> None:
    """A counting sort of runs of rows. `free` starts as each person's first place."""
    for run, person in enumerate(owner):
        if first <= person < stop:
            for row in range(heads[run], heads[run + 1]):
                rows[free[person]] = row
                free[person] += 1


@kernel
def in_order(bounds: np.ndarray, time: np.ndarray, first: int, stop: int) -> bool:
    """Whether each person's times are sorted already. A run's are, and so it never compiles the sort."""
    while first < stop and not _steps_back(time[bounds[first] : bounds[first + 1]]):
        first += 1
    return first == stop


@jitable
def _steps_back(times: np.ndarray) -> int:
    steps = 0
    for index in range(1, len(times)):
        steps += times[index] < times[index - 1]
    return steps


@allocating_kernel
def sort_by_time(bounds: np.ndarray, time: np.ndarray, rows: np.ndarray, first: int, stop: int) -> None:
    """Sort both arrays within each person."""
    for person in range(first, stop):
        times, own = time[bounds[person] : bounds[person + 1]], rows[bounds[person] : bounds[person + 1]]
        if not _steps_back(times):
            continue
        given, given_rows = times.copy(), own.copy()
        if len(times) > _FEW:
            order = np.argsort(given)
        else:
            order = np.full(len(given), -1)
            for index in range(len(given)):
                place, value = 0, given[index]
                for other in range(len(given)):
                    place += given[other] < value
                while order[place] >= 0:
                    place += 1
                order[place] = index
        for place, index in enumerate(order):
            times[place], own[place] = given[index], given_rows[index]


@jitable
def _sin_cos(angle: float) -> tuple[float, float]:
    """By halving the angle. Given a branch with `np.sin`, LLVM would call that for small angles too."""
    halvings = 0
    while _SMALL < abs(angle) < np.inf:
        angle, halvings = angle / 2, halvings + 1
    square = angle * angle
    sine = angle * (1 - square * (1 / 6 - square * (1 / 120)))
    drop = square * (1 / 2 - square * (1 / 24 - square * (1 / 720)))  # 1 − cosine, which loses no digits
    for _ in range(halvings):
        sine, drop = 2 * sine * (1 - drop), 2 * sine * sine
    return sine, 1 - drop


@jitable
def _point(north: float, east: float, sine: float, cosine: float) -> tuple[float, float, float]:
    """The unit vector so many degrees from a point on meridian 0 whose latitude has this sine and cosine."""
    sin_north, cos_north = _sin_cos(np.radians(north))
    sin_east, cos_east = _sin_cos(np.radians(east))
    across = cosine * cos_north - sine * sin_north
    return across * cos_east, across * sin_east, sine * cos_north + cosine * sin_north


@jitable
def _km(x: float, y: float, z: float) -> float:
    """The great-circle distance that a chord spans."""
    half = min(np.sqrt(x * x + y * y + z * z) / 2, 1.0)
    square = half * half
    series = half * (1 + square * (1 / 6 + square * (3 / 40 + square * (15 / 336))))
    return 2 * EARTH_RADIUS_KM * (series if half < _SMALL else np.arcsin(half))


@kernel
def jumps(
    bounds: np.ndarray, lat: np.ndarray, lng: np.ndarray, km: np.ndarray, first: int, stop: int
) -> None:
    """`km` has a row for each record but a person's first."""
    for person in range(first, stop):
        head = bounds[person]
        sine, cosine = _sin_cos(np.radians(lat[head]))
        a = _point(0.0, 0.0, sine, cosine)
        for row in range(head + 1, bounds[person + 1]):
            b = _point(lat[row] - lat[head], lng[row] - lng[head], sine, cosine)
            km[row - person - 1] = _km(a[0] - b[0], a[1] - b[1], a[2] - b[2])
            a = b


@kernel
def radii(
    bounds: np.ndarray,
    lat: np.ndarray,
    lng: np.ndarray,
    weights: np.ndarray,
    km: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Radii of gyration. With no `weights`, records count equally."""
    for person in range(first, stop):
        head = bounds[person]
        sine, cosine = _sin_cos(np.radians(lat[head]))
        x = y = z = total = squares = 0.0
        for row in range(head, bounds[person + 1]):
            weight = weights[row] if len(weights) else 1.0
            a = _point(lat[row] - lat[head], lng[row] - lng[head], sine, cosine)
            x, y, z, total = x + weight * a[0], y + weight * a[1], z + weight * a[2], total + weight
        length = np.sqrt(x * x + y * y + z * z)
        x, y, z = (x / length, y / length, z / length) if length else (1.0, 0.0, 0.0)
        for row in range(head, bounds[person + 1]):
            a = _point(lat[row] - lat[head], lng[row] - lng[head], sine, cosine)
            squares += (weights[row] if len(weights) else 1.0) * _km(a[0] - x, a[1] - y, a[2] - z) ** 2
        radius = np.sqrt(squares / total)
        km[person] = radius if radius > _NO_KM else 0.0


@allocating_kernel
def ranked_visits(
    bounds: np.ndarray, place: np.ndarray, places: int, first: int, stop: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each location of each person: the person, its rank from 1, and its share of their records."""
    rows = bounds[stop] - bounds[first]
    owner, rank, share = np.empty(rows, np.int64), np.empty(rows, np.int64), np.empty(rows)
    visits, with_count, used = np.zeros(places, np.int64), np.zeros(rows + 1, np.int64), 0
    for person in range(first, stop):
        own, most, before = place[bounds[person] : bounds[person + 1]], 0, used
        for location in own:
            visits[location] += 1
        for location in own:  # a location's later records add to `with_count[0]`, which nobody reads
            with_count[visits[location]] += 1
            most, visits[location] = max(most, int(visits[location])), 0
        for count in range(most, 0, -1):
            for _ in range(with_count[count]):
                owner[used], rank[used], share[used] = person, used - before + 1, count / len(own)
                used += 1
            with_count[count] = 0
    return owner[:used], rank[:used], share[:used]


@allocating_kernel
def cosines(
    begins: np.ndarray, ends: np.ndarray, place: np.ndarray, places: int, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """For pairs of people, the cosine of their location vectors, which are counted anew and never stored."""
    mine, theirs, result = np.zeros(places, np.int64), np.zeros(places, np.int64), np.empty(len(a))
    own_squares = 0
    for pair in range(len(a)):
        own, other = place[begins[a[pair]] : ends[a[pair]]], place[begins[b[pair]] : ends[b[pair]]]
        if pair == 0 or a[pair] != a[pair - 1]:
            own_squares = 0
            for location in own:
                own_squares += 2 * int(mine[location]) + 1
                mine[location] += 1
        product = squares = 0
        for location in other:
            product += int(mine[location])
            squares += 2 * int(theirs[location]) + 1
            theirs[location] += 1
        result[pair] = product / np.sqrt(float(own_squares) * squares)
        for location in other:
            theirs[location] = 0
        if pair + 1 < len(a) and a[pair + 1] != a[pair]:
            for location in own:
                mine[location] = 0
    return result
