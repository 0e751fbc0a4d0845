"""A run as tables: its people, their stays, and the records of those.

Each move begins a stay, or lets the last go on. A record is a move too, so it lies inside a stay.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stsepr_mesa.core.arrays import NONE, firsts
from stsepr_mesa.data.survey import MODES, PURPOSES
from stsepr_mesa.engine.log import Log
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.movement.base import HOME, START, STAY, WORK, Action
from stsepr_mesa.people import ATTRIBUTES
from stsepr_mesa.schedulers.base import SAME, UNSEEN, Purpose, due_times

ACTION_NAMES = [action.name.lower() for action in Action if action != Action.POSTPONE]
_PURPOSE_CODES = np.array([pd.Index(PURPOSES).get_indexer([purpose.name.lower()])[0] for purpose in Purpose])
_MOVES_AT_ONCE = 100_000  # whose columns stay in the processor's cache


class Moves(dict[str, np.ndarray]):
    """Some people's moves, as the columns of `state.ACTIVITY`. Each is fetched when it is first asked for."""

    def __init__(self, log: Log, people: slice, run: Setup) -> None:
        self.log, self.people, self.run = log, people, run

    def __missing__(self, name: str) -> np.ndarray:
        return self.setdefault(name, self.log.column(name, self.people))

    @cached_property
    def departure(self) -> np.ndarray:
        """When each trip began."""
        return due_times(self["start"], self["lead"]) if self.run.whole_days else self["start"]

    @cached_property
    def arrival(self) -> np.ndarray:
        """When each trip ended."""
        return self.departure + self["travel"] if self.run.timed else self.departure

    @cached_property
    def opens(self) -> np.ndarray:
        """Whether each move begins a stay."""
        if self.run.whole_days:
            return (self["mode"] > 0) | (self["action"] == START)
        repeats = (self["purpose"] == SAME) & (self["action"] == STAY)
        return ~repeats | (np.diff(self["tile"], prepend=NONE) != 0) if repeats.any() else ~repeats

    @property
    def exits(self) -> np.ndarray:
        """Whether each move of a run of rides is one, from an entry to its exit."""
        return (self["purpose"] == Purpose.SAME) & ~np.isin(self["action"], (HOME, WORK, STAY))

    @cached_property
    def _until(self) -> np.ndarray:
        return np.repeat(self.log.until[self.people], self.log.lengths[self.people])

    def rows(self, stays: bool) -> np.ndarray | slice:
        """The moves that are stays, or else records. A whole day's are shown once the person is there."""
        if not self.run.whole_days:
            return self.opens if stays else slice(None)
        made = (self.arrival < self._until) | (self["action"] == START)
        return made & (self.opens if stays else self["lead"] != UNSEEN)

    def leaving(self) -> np.ndarray:
        """When each move's stay ended. One that is still going on is cut where the log ends."""
        opens = self.opens
        leaving, last = np.roll(self.departure, -1), np.cumsum(self.log.lengths[self.people]) - 1
        leaving[last] = np.maximum(self.log.until[self.people], self.arrival[last])
        if not opens.all():
            leaving = leaving[np.roll(opens, -1)][np.cumsum(opens) - 1]
        return np.minimum(leaving, np.maximum(self._until, self.arrival)) if self.run.whole_days else leaving

    def micros(self, seconds: np.ndarray) -> np.ndarray:
        """Times of the run as microseconds since 1970."""
        return np.multiply(seconds, 1_000_000, dtype=np.int64) + self.run.clock.origin_micros

    def purposes(self) -> np.ndarray:
        """Positions in `PURPOSES`. One that was corrected, or chosen in Python, goes by its action."""
        return _shown_purposes(self.run.whole_days).take(
            self["action"] * np.intp(len(Purpose)) + self["purpose"]
        )


@cache
def _shown_purposes(whole_days: bool) -> np.ndarray:
    """By action and wished purpose."""
    action, wished = np.indices((len(Action), len(Purpose)))
    anchored = np.isin(wished, (Purpose.WORK, Purpose.EDUCATION))
    # In a whole day, work or study may also be an outing, away from the person's anchor.
    placeless = np.isin(wished, (Purpose.HOME, Purpose.SAME)) | (anchored & (not whole_days))
    outing = np.where(placeless, Purpose.OTHER, wished)
    cases = [np.isin(action, (START, HOME)), action == WORK]
    shown = np.select(cases, [Purpose.HOME, np.where(anchored, wished, Purpose.WORK)], outing)
    return _PURPOSE_CODES[shown].astype(np.int8)


class Column(NamedTuple):
    """A column of the output."""

    kind: str
    values: Callable[[Moves], np.ndarray]
    shown: Callable[[np.ndarray, Setup], Any] = lambda values, run: values


def _times(micros: np.ndarray, run: Setup) -> pd.DatetimeIndex:
    return run.clock.from_micros(micros)


def _tile_ids(tile: np.ndarray, run: Setup) -> Any:
    return tile if isinstance(run.tiles.ids, pd.RangeIndex) else run.tiles.ids.array.take(tile)


def _named(names: list[str]) -> Callable[[np.ndarray, Setup], Any]:
    return lambda codes, run: pd.Categorical.from_codes(codes, names, validate=False)


def _modes(moves: Moves) -> np.ndarray:
    if moves.run.whole_days:
        return moves["mode"] - 1
    modes = np.where(moves["action"] == START, NONE, MODES.index("car" if moves.run.roads else "other"))
    return (
        np.where(moves.exits, MODES.index(moves.run.parameters.ride_mode), modes)
        if moves.run.rides
        else modes
    )


COLUMNS = {
    "datetime": Column("i8", lambda moves: moves.micros(moves.arrival), _times),
    "leaving_datetime": Column("i8", lambda moves: moves.micros(moves.leaving()), _times),
    "lat": Column("f8", lambda moves: moves.run.tiles.lat.take(moves["tile"])),
    "lng": Column("f8", lambda moves: moves.run.tiles.lng.take(moves["tile"])),
    "tile": Column("i8", lambda moves: moves["tile"], _tile_ids),
    "action": Column("i1", lambda moves: moves["action"], _named(ACTION_NAMES)),
    "purpose": Column("i1", Moves.purposes, _named(PURPOSES)),
    "mode": Column("i1", _modes, _named(MODES)),
    "hop": Column("?", lambda moves: moves.exits),
}
RECORD_COLUMNS = ["datetime", "leaving_datetime", "lat", "lng", "tile", "action"]
STAY_COLUMNS = ["datetime", "leaving_datetime", "lat", "lng", "tile", "purpose", "mode"]


def record_columns(run: Setup) -> list[str]:
    """Rides have `hop` too, which is true for an exit, as it is in the real records."""
    return RECORD_COLUMNS + ["hop"] * run.rides


def move_table(
    simulation: Simulation,
    people: slice = slice(None),
    numbered: bool = False,
    names: Sequence[str] | None = None,
    stays: bool = False,
    log: Log | None = None,
) -> pd.DataFrame:
    """`uid` and some `COLUMNS` for each record so far, or stay. `numbered` shows tiles' numbers, not ids."""
    log, run = (log or simulation.log).loaded(people), simulation.setup
    names = record_columns(run) if names is None else names
    parts, lengths = log.parts(_MOVES_AT_ONCE, people), log.lengths[people]

    def count(some: slice) -> np.ndarray:
        shown = np.asarray(Moves(log, some, run).rows(stays))
        return np.add.reduceat(shown, firsts(log.lengths[some]), dtype=np.int64)

    if stays or run.whole_days:
        lengths = np.concatenate([lengths[:0], *simulation.pool.map(count, parts)])
    start = people.indices(len(log.lengths))[0]
    rows, arrays = firsts(lengths), {name: np.empty(lengths.sum(), COLUMNS[name].kind) for name in names}

    def fill(some: slice) -> None:
        moves, first = Moves(log, some, run), rows[some.start - start]
        shown = moves.rows(stays)
        for name, array in arrays.items():
            values = COLUMNS[name].values(moves)[shown]
            array[first : first + len(values)] = values

    # Arrow repeats the ids while the other threads fill the numbers.
    ids = pa.array(run.people["uid"].iloc[people].to_numpy(object), pa.large_string())
    uid = simulation.pool.submit(pc.run_end_decode, pa.RunEndEncodedArray.from_arrays(rows + lengths, ids))
    list(simulation.pool.map(fill, parts))
    columns = {
        name: array if numbered and name == "tile" else COLUMNS[name].shown(array, run)
        for name, array in arrays.items()
    }
    return pd.DataFrame({"uid": pd.array(uid.result(), dtype="str"), **columns}, copy=False)


def stay_table(
    simulation: Simulation, people: slice = slice(None), numbered: bool = False, log: Log | None = None
) -> pd.DataFrame:
    """A row for each stay so far. `mode` is that of the trip there, and the gaps between stays are travel."""
    return move_table(simulation, people, numbered, STAY_COLUMNS, stays=True, log=log)


def people_table(simulation: Simulation) -> pd.DataFrame:
    """A row a person: `uid`, the `lat` and `lng` of their `home`, and their attributes."""
    simulation.settle()
    run, home = simulation.setup, simulation.world.people["home"]
    table = run.people.drop(columns=[name for rule in run.rules for name in rule.traits]).assign(home=home)
    ids = pd.Series(run.tiles.ids).convert_dtypes().array
    for name in ("home", *(name for name, attribute in ATTRIBUTES.items() if attribute.is_tile)):
        tile = table[name].to_numpy()
        table[name] = ids.take(tile, allow_fill=True)
        if name == "work" and run.whole_days:  # no stay shows a workplace that is closed
            table["work_lat"], table["work_lng"] = (
                np.where(tile == NONE, np.nan, degrees[tile]) for degrees in (run.tiles.lat, run.tiles.lng)
            )
    table.insert(1, "lat", run.tiles.lat[home])
    table.insert(2, "lng", run.tiles.lng[home])
    return table
