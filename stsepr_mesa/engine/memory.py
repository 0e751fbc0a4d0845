"""How much memory and disk a run will need, so that one that cannot fit is refused before it starts."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.clock import DAY
from stsepr_mesa.core.draws import Stream
from stsepr_mesa.core.memory import largest, require_memory
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.core.spill import HELD, temporary_folder
from stsepr_mesa.engine.planner import look_ahead
from stsepr_mesa.engine.setup import LONGEST_WINDOW, Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.state import ACTIVITY, PERSON, TIE, VISIT, world_for
from stsepr_mesa.engine.window import MOST_ROWS
from stsepr_mesa.movement.ties import ChangingTies
from stsepr_mesa.schedulers.base import HOME, SAME, UNSEEN

PILOT = 2000  # people whose schedules stand for everyone's
_WINDOW_MOVES = 6_000_000  # a large run has shorter windows
_TRIED_PEOPLE = 500  # who live through the run first,
_TRIED_ABOVE = 10_000_000  # if everyone together might come to know more places than this

# Bytes. benchmarks/scale.py sets the estimates beside measured peaks.
_WORKING = 400e6  # compiling, and the parts of the tables that are being written and measured
_PERSON_BESIDE_ROW, _PERSON_IN_TABLE = 100, 100  # the first is for the calendar and the windows' offsets
_LOGGED_MOVE, _SCHEDULED_MOVE = 11, 20
_LOGGED_TRIP, _LOGGED_LEAD = 5, 2  # more for a move, if trips take time and if only some leave a record
_LOGGED_PERSON = 8  # in each window
_WRITTEN_TO_LOGGED, _WRITTEN_PERSON = 1.15, 40  # in Parquet, a row takes a little more than a logged move
_SAVED_PERSON = 600  # in a checkpoint
_MEASURED_RECORD, _MEASURED_PLACE = 14, 6  # on disk and in memory, to compare friends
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
    outings: float  # the moves that may lead to a new place
    places: float  # in all location vectors at the end
    edges: float
    state: int  # bytes that the scheduler keeps for a person

    @property
    def window(self) -> int:
        """For how many days to write schedules at once."""
        return int(np.clip(_WINDOW_MOVES * self.days / self.moves, 1, LONGEST_WINDOW))

    @property
    def windows(self) -> float:
        """How many there are."""
        return max(self.days / self.window, 1)


def size_of(setup: Setup, engine: str, people: int | None = None) -> Size:
    """From a sample of the schedules. With `people`, the size of a run like this one with so many.

    It takes every outing for a new place, which `tried_places` corrects.
    """
    people = people or len(setup.people)
    # Among whole days the records are few, and a few people make most of them.
    sample = setup.people.head(min(max(people // 100, PILOT // 4 if setup.around_records else 16), PILOT))
    state = setup.scheduler.begin(sample, setup.keys(Stream.DIARIES, sample), setup.clock)
    schedule = setup.scheduler.ahead(state, setup.clock, setup.clock.end)
    # A rule in Python may make any activity an outing.
    outings = schedule.where(~np.isin(schedule.purpose, (HOME, SAME)) | (engine == "mesa")).lengths
    places = np.minimum(1 + outings, len(setup.tiles)).mean() * people + len(setup.known)
    edges = len(setup.edges) * people / len(setup.people)
    moves, recorded = schedule.lengths.mean() * people, (schedule.lead != UNSEEN).mean()
    log = moves * (_LOGGED_MOVE + _LOGGED_TRIP * setup.timed + _LOGGED_LEAD * setup.around_records)
    days, records = setup.clock.end / DAY, moves * recorded
    return Size(people, days, moves, records, log, outings.mean() * people, places, edges, state.itemsize)


def tried_places(setup: Setup, size: Size) -> float:
    """Most outings are returns, so a few people live through the run to show how many places they learn."""
    members = np.unique(np.linspace(0, len(setup.people) - 1, _TRIED_PEOPLE).astype(np.int64))
    trial = Simulation(replace(setup.part(members), window=LONGEST_WINDOW), threads=1)
    while not trial.finished:
        trial.step()
        trial.closed.clear()
    return float(trial.world.people["known"].mean()) * size.people


def estimate(setup: Setup, size: Size, engine: str) -> dict[str, float]:
    """Peak bytes beyond what the process holds already, by what they are for.

    The engine "cluster" stands for the client of one, whose moves are on disk.
    """
    tiles, edge = (
        len(setup.tiles),
        _EDGE_BESIDE_TIES + _CHANGING_EDGE * ChangingTies.applies(setup.parameters),
    )
    rebuilt = bool(setup.interventions)  # old and new tables may meet
    plans = size.state * (1 + setup.rides)  # a rider's row is copied once
    table = _PERSON_IN_TABLE * (size.people - len(setup.people))  # a pilot has drawn only a few
    needs = {
        "people": size.people * (PERSON.itemsize + _PERSON_BESIDE_ROW + plans) + table,
        "friendships": size.edges * (2 * TIE.itemsize + edge),
        "tiles": tiles * (_TILE + _TILE_A_LEVEL * tiles.bit_length()) * (1 + rebuilt),
        "working space": _WORKING,
    }
    if engine != "cluster":
        # The first window runs on to a noon. Moves stay at hand while they are remembered, and two always do.
        ahead = min((size.window + 0.5 + look_ahead(setup) / DAY) / size.days, 1)
        kept = min((look_ahead(setup) / DAY + (setup.parameters.memory_days or 0)) / size.days, 1 - ahead)
        rows = 2 * (kept * size.moves + 2 * size.people * (ahead < 1))  # these are copied
        needs["moves"] = ahead * size.moves * (ACTIVITY.itemsize + _SCHEDULED_MOVE) + rows * ACTIVITY.itemsize
        visit = world_for([rule.name for rule in setup.rules]).visit.itemsize
        needs["known places"] = _visit_rows(size, ahead) * visit + size.places * _MEASURED_PLACE
    if engine == "mesa":
        needs["Mesa's objects"] = size.people * _AGENT + size.edges * _NETWORK_EDGE + tiles * _CELL
    return needs


def _visit_rows(size: Size, ahead: float) -> float:
    """Everyone's places, with room for a home, a base and one window's outings."""
    return min(size.places + ahead * size.outings, max(size.places, size.outings)) + 2 * size.people


def check_setup(setup: Setup, engine: str, people: int | None = None, folder: Path | None = None) -> Size:
    """The run's size, or an error if it can never fit in memory, or on the disk of `folder`."""
    size = size_of(setup, engine, people)
    what = f"{size.people:,} people would make about {size.moves:,.0f} moves"
    advice = "Use fewer people or days" + ", or engine = 'compiled'" * (engine == "mesa")
    require_memory(estimate(setup, size._replace(places=0), engine), what, advice)  # before any trial
    if engine != "worker":  # a cluster's, which hands its moves over
        check_disk(size, folder or temporary_folder(), whole_disk=True)
    if engine == "cluster":
        return size
    if size.places > _TRIED_ABOVE:
        size = size._replace(places=tried_places(setup, size))
    require_memory(estimate(setup, size, engine), what, advice)
    if max(_visit_rows(size, 1 / size.windows), size.moves / size.windows) > MOST_ROWS:
        raise InputError(
            f"{what} and come to know {size.places:,.0f} places. One machine can hold {MOST_ROWS:,} places, "
            "and as many moves of one day. Use fewer people or days."
        )
    return size


def disk_estimate(size: Size, share: float = 1, output: bool = False) -> dict[str, float]:
    """Bytes on disk for a `share` of the moves, and with `output` for the run's folder and its report."""
    log = size.log + _LOGGED_PERSON * size.people * size.windows
    needs = {"moves": max(share * log - HELD, 0) * (size.windows > 1)}
    if output:
        tables = _WRITTEN_TO_LOGGED * size.log * (1 + size.records / size.moves)
        needs["the output"] = tables + size.people * _WRITTEN_PERSON
        needs["the report"] = size.records * _MEASURED_RECORD
        needs["a checkpoint"] = (size.people * _SAVED_PERSON + size.places * VISIT.itemsize) * (
            size.windows > 1
        )
    return needs


def check_disk(
    size: Size, folder: Path, share: float = 1, output: bool = False, whole_disk: bool = False
) -> None:
    """Refuse a run whose `disk_estimate` is more than is free in `folder`, or than its `whole_disk`."""
    needs = disk_estimate(size, share, output)
    if (total := sum(needs.values())) < HELD:
        return
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}, in which the run is to keep its moves.")
    usage = shutil.disk_usage(folder)
    if total > (usage.total if whole_disk else usage.free):
        raise InputError(
            f"{size.people:,} people would make about {size.moves:,.0f} moves, which need about "
            f"{total / 1e9:,.1f} GB of disk ({largest(needs)}). {folder} has {usage.free / 1e9:,.1f} GB "
            "free. Use fewer people or days, or another disk: name it with --out, or in Python with folder."
        )


def check_table(rows: float, id_length: int, to_come: Size | None = None) -> None:
    """Refuse a whole table that cannot fit, beside a run that is yet `to_come`."""
    needs = {"the table": rows * (_TABLE_ROW + id_length)}
    needs |= {"known places": to_come.places * VISIT.itemsize} if to_come else {}
    advice = (
        "`stsepr run` writes Parquet without holding the table, and run_to_end() with summary() needs none"
    )
    require_memory(needs, f"The table has about {rows:,.0f} rows", advice)
