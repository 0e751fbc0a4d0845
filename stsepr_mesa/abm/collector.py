"""What a run collects: tables of moves and stays, and a row of counts for each tick."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from mesa import DataCollector

from stsepr_mesa.abm.read_only import ReadOnlyList
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.messages import Progress
from stsepr_mesa.engine.log import Log
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.tables import ACTION_NAMES, STAY_COLUMNS, move_table, record_columns, stay_table
from stsepr_mesa.engine.tick import AT_HOME, CORRECTIONS
from stsepr_mesa.movement.base import POSTPONE, Action

_TALLIES = {
    **{name: Action[name.upper()].value for name in ACTION_NAMES[1:]},
    "corrections": CORRECTIONS,
    "postponements": POSTPONE,
    "at_home": AT_HOME,
}


class _Table(Mapping[str, list[Any]]):
    """A Mesa table, a list for each column, that is filled from the run's arrays when a column is read."""

    def __init__(self, names: list[str], holding: Callable[[str], pd.DataFrame]) -> None:
        self._names, self._holding = ["uid", *names], holding

    def __getitem__(self, name: str) -> list[Any]:
        if name not in self._names:
            raise KeyError(name)
        return _Column(self._holding(name)[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class _Column(ReadOnlyList):
    advice = "The tables of moves and stays are the run's own. Move a person with person.move_to(cell)."


class MobilityCollector(DataCollector):
    """Its tables are "moves", the trajectories so far, and "stays". Its model variables have a row a tick."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        reporters = {name: partial(self._count, column) for name, column in _TALLIES.items()}
        super().__init__(model_reporters={"moves": self._moves, **reporters})
        self.tables["moves"] = _Table(record_columns(simulation.setup), self._moves_holding)
        self.tables["stays"] = _Table(STAY_COLUMNS, self._stays_holding)
        self._collection_steps: list[float] = []  # what Mesa 3.5's batch_run reads

    def _moves_holding(self, name: str) -> pd.DataFrame:
        return move_table(self._simulation, names=[name] * (name != "uid"))

    def _stays_holding(self, _name: str) -> pd.DataFrame:
        return self.stays()

    def _moves(self) -> int:
        return sum(self._simulation.calendar.tally[self._simulation.tick, :POSTPONE].tolist())

    def _count(self, column: int, _model: object) -> int:
        return self._simulation.calendar.tally.item(self._simulation.tick, column)

    def collect(self, model: Any) -> None:
        """Once a tick. The counts skip Mesa's deep copies, which would take a fifth of a small run."""
        if len(self.model_vars["moves"]) >= self._simulation.tick:
            return None
        if len(self.model_reporters) > 1 + len(_TALLIES) or self.agent_reporters or self.agenttype_reporters:
            return super().collect(model)
        self._append(self._simulation.tick)

    def _append(self, tick: int) -> None:
        tally, series = self._simulation.calendar.tally[tick].tolist(), self.model_vars
        series["moves"].append(sum(tally[:POSTPONE]))
        for name, column in _TALLIES.items():
            series[name].append(tally[column])
        self._collection_steps.append(float(tick))

    def catch_up(self) -> None:
        """Collect the ticks that were run elsewhere."""
        for tick in range(len(self.model_vars["moves"]), self._simulation.tick):
            self._append(tick + 1)

    def moves(self, numbered: bool = False) -> pd.DataFrame:
        """The table "moves". `numbered` shows tiles' numbers in place of their ids."""
        return move_table(self._simulation, numbered=numbered)

    def moves_in_parts(
        self,
        rows: int,
        numbered: bool = False,
        progress: Progress | None = None,
        names: Sequence[str] | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The same table, whole people and about so many rows at a time, for a run too large for it."""
        parts = self.parts(rows, progress)
        return (move_table(self._simulation, people, numbered, names, log=log) for people, log in parts)

    def stays(self) -> pd.DataFrame:
        """The table "stays"."""
        return stay_table(self._simulation)

    def stays_in_parts(self, rows: int, progress: Progress | None = None) -> Iterator[pd.DataFrame]:
        """The same table, whole people and about so many rows at a time."""
        return (stay_table(self._simulation, people, log=log) for people, log in self.parts(rows, progress))

    def parts(self, rows: int, progress: Progress | None) -> Iterator[tuple[slice, Log]]:
        """Ranges of people with about so many moves, each with a log that has those in memory."""
        log = self._simulation.log
        for people, loaded in log.loaded_parts(rows):
            yield people, loaded
            if progress:
                progress(people.stop, len(log.lengths))

    def get_table_dataframe(self, table_name: str) -> pd.DataFrame:
        """As in Mesa, without going through lists."""
        own: dict[str, Callable[[], pd.DataFrame]] = {"moves": self.moves, "stays": self.stays}
        return own[table_name]() if table_name in own else super().get_table_dataframe(table_name)

    def get_model_vars_dataframe(self) -> pd.DataFrame:
        """A row a tick, indexed by the local time at which the tick began."""
        series = super().get_model_vars_dataframe()
        return series.set_axis(
            self._simulation.clock.timestamps(np.arange(len(series)) * HOUR).rename("time")
        )
