"""How much memory a run will need, so that one that cannot fit is refused before it starts."""

from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import psutil

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import Stream
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.engine.planner import look_ahead
from stsepr_mesa.engine.setup import LONGEST_WINDOW, Setup
from stsepr_mesa.engine.state import ACTIVITY, PERSON, TIE, VISIT
from stsepr_mesa.movement.ties import ChangingTies
from stsepr_mesa.schedulers.base import HOME, SAME, UNSEEN
from stsepr_mesa.schedulers.next_ride import RIDER

MAX_MOVES = 2**31 - 1
PILOT = 2000  # people whose schedules stand for everyone's
_WINDOW_MOVES = 12_000_000  # a large run has shorter windows

# Bytes. docs/performance.md sets the estimates beside measured peaks.
_WORKING = 300e6  # compiling, and the part of the table that is being written or measured
_PERSON_BESIDE_ROW = 280  # the people table, the scheduler's state, the calendar and the log's offsets
_DAY_PLAN = 160  # what whole days add to those
_LOGGED_MOVE, _SCHEDULED_MOVE = 11, 20
_LOGGED_TRIP, _LOGGED_LEAD = 5, 2  # more for a move, if trips take time and if only some leave a record
_EDGE_BESIDE_TIES, _CHANGING_EDGE = 24, 200
_TILE, _TILE_A_LEVEL = 600, 80  # the second is the sampler's blocks, for each level of its tree
_AGENT, _NETWORK_EDGE, _CELL = 1500, 800, 2000
_TABLE_ROW = 49  # and the id's characters


class Size(NamedTuple):
    """About how large a run is."""

    people: int
    days: float
    moves: float
    records: float  # the moves that leave one
    log: float  # bytes
    places: float  # at most, in all location vectors
    edges: float

    @property
    def window(self) -> int:
        """For how many days to write schedules at once."""
        return int(np.clip(_WINDOW_MOVES * self.days / self.moves, 1, LONGEST_WINDOW))


def size_of(setup: Setup, engine: str, people: int | None = None) -> Size:
    """From a sample of the schedules. With `people`, the size of a run like this one with so many."""
    people = people or len(setup.people)
    # Among whole days the records are few, and a few people make most of them.
    sample = setup.people.head(min(max(people // 100, PILOT // 4 if setup.around_records else 16), PILOT))
    schedule = setup.scheduler.whole(setup.clock, setup.keys(Stream.DIARIES, sample), sample)
    # A rule in Python may make any activity an outing.
    outings = schedule.where(~np.isin(schedule.purpose, (HOME, SAME)) | (engine == "mesa")).lengths
    places = np.minimum(1 + outings, len(setup.tiles)).mean() * people + len(setup.known)
    edges = len(setup.edges) * people / len(setup.people)
    moves, recorded = schedule.lengths.mean() * people, (schedule.lead != UNSEEN).mean()
    log = moves * (_LOGGED_MOVE + _LOGGED_TRIP * setup.timed + _LOGGED_LEAD * setup.around_records)
    return Size(people, setup.clock.end / DAY, moves, moves * recorded, log, places, edges)


def estimate(setup: Setup, size: Size, engine: str) -> dict[str, float]:
    """Peak bytes beyond what the process holds already, by what they are for.

    The engine "cluster" stands for the client of one, whose moves are on disk.
    """
    tiles, edge = (
        len(setup.tiles),
        _EDGE_BESIDE_TIES + _CHANGING_EDGE * ChangingTies.applies(setup.parameters),
    )
    rebuilt = bool(setup.interventions)  # old and new tables may meet
    plans = _DAY_PLAN * setup.whole_days + 2 * RIDER.itemsize * setup.rides  # a rider's row is copied once
    needs = {
        "people": size.people * (PERSON.itemsize + _PERSON_BESIDE_ROW + plans),
        "friendships": size.edges * (2 * TIE.itemsize + edge),
        "tiles": tiles * (_TILE + _TILE_A_LEVEL * tiles.bit_length()) * (1 + rebuilt),
        "working space": _WORKING,
    }
    if engine != "cluster":
        share = min((size.window + look_ahead(setup) / DAY) / size.days, 1)  # of the moves, in one window
        move = share * (ACTIVITY.itemsize + _SCHEDULED_MOVE)
        if share < 1:  # a new window is laid out beside the last, whose moves go to the log
            move += share * ACTIVITY.itemsize + size.log / size.moves
        needs["moves"] = size.moves * move + size.places * VISIT.itemsize
    if engine == "mesa":
        needs["Mesa's objects"] = size.people * _AGENT + size.edges * _NETWORK_EDGE + tiles * _CELL
    return needs


def check_setup(setup: Setup, engine: str, people: int | None = None) -> Size:
    """The run's size, or an error if it cannot fit."""
    size = size_of(setup, engine, people)
    what = f"{size.people:,} people would make about {size.moves:,.0f} moves"
    needs = estimate(setup, size, engine)
    if size.moves > MAX_MOVES:
        raise InputError(
            f"{what}, which need {sum(needs.values()) / 1e9:,.1f} GB, and the limit is {MAX_MOVES:,} moves. "
            "Use fewer people or days."
        )
    _require(needs, what, "Use fewer people or days" + ", or engine = 'compiled'" * (engine == "mesa"))
    return size


def check_table(rows: float, id_length: int, to_come: Size | None = None) -> None:
    """Refuse a whole table that cannot fit, beside a run that is yet `to_come`."""
    needs = {"the table": rows * (_TABLE_ROW + id_length)}
    needs |= {"moves": to_come.log + to_come.places * VISIT.itemsize} if to_come else {}
    advice = (
        "`stsepr run` writes Parquet without holding the table, and run_to_end() with summary() needs none"
    )
    _require(needs, f"The table has about {rows:,.0f} rows", advice)


def _require(needs: dict[str, float], what: str, advice: str) -> None:
    held, limit = psutil.Process().memory_info().rss, memory_limit()
    if (total := held + sum(needs.values())) > limit:
        shares = sorted((needs | {"what is loaded": held}).items(), key=lambda share: -share[1])
        parts = ", ".join(f"{size / 1e9:,.1f} for {name}" for name, size in shares if size > total / 50)
        raise InputError(
            f"{what}, which need about {total / 1e9:,.1f} GB ({parts}). "
            f"This machine allows {limit / 1e9:,.1f} GB. {advice}."
        )


def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or less if a Linux control group, such as a container's, sets a limit."""
    limits, groups = [psutil.virtual_memory().total], []
    with suppress(OSError):
        groups = (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines()
    for _, controllers, name in (line.split(":", 2) for line in groups):
        if controllers in ("", "memory"):  # version 2 and version 1
            group = PurePosixPath(name.lstrip("/"))
            file = "memory.limit_in_bytes" if controllers else "memory.max"
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):  # absent, or "max"
                    limits.append(int((root / "sys/fs/cgroup" / controllers / level / file).read_bytes()))
    return min(limits)
