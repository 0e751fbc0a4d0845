"""How much memory a run will need, so that one that cannot fit is refused before it starts."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import psutil

from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.core.messages import InputError, without_notes
from stsepr_mesa.engine.setup import MAX_MOVES, Script, Setup
from stsepr_mesa.fitting.inputs import Inputs
from stsepr_mesa.population.populate import populate
from stsepr_mesa.rules.state import MOVE, PERSON, TIE, VISIT
from stsepr_mesa.scenario import Scenario
from stsepr_mesa.timing.scheduler import Scheduler, Trip, times_and_trips

_PILOT_ABOVE, _PILOT = 200_000, 2000  # drawing fewer homes and friends takes no longer than a pilot
# Bytes. docs/performance.md sets the estimates beside measured peaks.
_WORKING = 400e6  # compiled code, and the part of the table that is being written or measured
_PERSON_BESIDE_ROW = 130  # id, traits, calendar, and the arrays that fill the row
_EDGE_BESIDE_TIES, _CHANGING_EDGE = 24, 200
_TILE, _TILE_A_LEVEL = 600, 80  # the second is the sampler's blocks, for each level of its tree
_AGENT, _NETWORK_EDGE, _CELL = 1500, 800, 2000
_TABLE_ROW = 49  # and the id's characters


class Size(NamedTuple):
    people: int
    moves: float  # diary entries
    places: float  # rows kept for location vectors
    edges: float


def size_of(setup: Setup, free_will: bool = False, people: int | None = None) -> Size:
    """From a sample of the diaries. With `people`, the size of a run like this one with so many."""
    people = people or setup.people
    sample = min(max(people // 100, 16), _PILOT, setup.people)
    lengths, entries = setup.scheduler.diaries(setup.clock, person_keys(setup.seed, Stream.DIARIES, sample))
    places = lengths
    if not free_will and not isinstance(setup.scheduler, Script):
        outings = np.isin(times_and_trips(entries)[1], (Trip.AWAY, Trip.WORK))
        places = 1 + np.add.reduceat(outings, np.cumsum(lengths) - lengths, dtype=np.int64)
    places = np.minimum(places, len(setup.tiles)).mean() * people + len(setup.known)
    return Size(people, lengths.mean() * people, places, len(setup.edges) * people / setup.people)


def estimate(setup: Setup, size: Size, engine: str) -> dict[str, float]:
    """Peak bytes beyond what the process holds already, by what they are for.

    The engine "cluster" stands for the client of one, whose moves are on disk.
    """
    tiles, given = len(setup.tiles), setup.parameters
    edge = _EDGE_BESIDE_TIES + _CHANGING_EDGE * bool(given.tie_formation or given.tie_fade_days)
    rebuilt = any(spell.kind == "scale" for spell in setup.spells)  # old and new tables meet
    needs = {
        "people": size.people * (PERSON.itemsize + _PERSON_BESIDE_ROW),
        "friendships": size.edges * (2 * TIE.itemsize + edge),
        "tiles": tiles * (_TILE + _TILE_A_LEVEL * tiles.bit_length()) * (1 + rebuilt),
        "working space": _WORKING,
    }
    if engine != "cluster":
        needs["moves"] = size.moves * MOVE.itemsize + size.places * VISIT.itemsize
    if engine == "mesa":
        needs["Mesa's objects"] = size.people * _AGENT + size.edges * _NETWORK_EDGE + tiles * _CELL
    return needs


def check_setup(setup: Setup, engine: str, people: int | None = None) -> Size:
    size = size_of(setup, engine == "mesa", people)
    what = f"{size.people:,} people would make about {size.moves:,.0f} moves"
    needs = estimate(setup, size, engine)
    if size.moves > MAX_MOVES:
        raise InputError(
            f"{what}, which need {sum(needs.values()) / 1e9:,.1f} GB, and the limit is {MAX_MOVES:,} moves. "
            "Use fewer people or days."
        )
    _require(needs, what, "Use fewer people or days" + ", or engine = 'compiled'" * (engine == "mesa"))
    return size


def check_scenario(scenario: Scenario, inputs: Inputs, scheduler: Scheduler | None, engine: str) -> None:
    """Judge a large run by a pilot of a few people, before everyone's homes and friends are drawn."""
    if (scenario.people or 0) <= _PILOT_ABOVE:
        return
    few = scenario.replace(people=_PILOT)
    _, pilot = without_notes(lambda: populate(few, replace(inputs, homes=None), scheduler))
    check_setup(pilot, engine, scenario.people)


def check_table(rows: int, id_length: int, places_to_come: int = 0) -> None:
    needs = {"the table": rows * (_TABLE_ROW + id_length), "visits": places_to_come * VISIT.itemsize}
    advice = (
        "`stsepr run` writes Parquet without holding the table, and run_to_end() with summary() needs none"
    )
    _require({name: size for name, size in needs.items() if size}, f"The table has {rows:,} rows", advice)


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
