"""What a run collects: a table of moves, and a row of counts for each tick."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from mesa import DataCollector

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.engine.table import ACTION_NAMES, COLUMNS, trajectory_table
from stsepr_mesa.rules.state import Action
from stsepr_mesa.rules.tick import AT_HOME, CORRECTIONS

if TYPE_CHECKING:
    from stsepr_mesa.engine.simulation import Simulation

_TALLIES = {
    **{name: Action[name.upper()].value for name in ACTION_NAMES[1:]},
    "corrections": CORRECTIONS,
    "postponements": Action.POSTPONE.value,
    "at_home": AT_HOME,
}


class MobilityCollector(DataCollector):
    """The table "moves" is built from the run's arrays when asked for, not copied a row at a time."""

    def __init__(self, simulation: "Simulation", ids: pd.Index) -> None:
        self._simulation, self._ids = simulation, ids
        reporters = {name: partial(self._count, column) for name, column in _TALLIES.items()}
        super().__init__(model_reporters={"moves": self._moves, **reporters}, tables={"moves": COLUMNS})

    def _moves(self) -> int:
        return sum(self._simulation.calendar.tally[self._simulation.tick, : Action.POSTPONE].tolist())

    def _count(self, column: int, _model: object) -> int:
        return self._simulation.calendar.tally.item(self._simulation.tick, column)

    def catch_up(self) -> None:
        """Collect the ticks that were run elsewhere."""
        rows = self._simulation.calendar.tally[1 : self._simulation.tick + 1]
        self.model_vars["moves"] = rows[:, : Action.POSTPONE].sum(axis=1).tolist()
        self.model_vars.update({name: rows[:, column].tolist() for name, column in _TALLIES.items()})

    def get_table_dataframe(self, table_name: str) -> pd.DataFrame:
        if table_name == "moves":
            return trajectory_table(self._simulation, self._ids)
        return super().get_table_dataframe(table_name)

    def get_model_vars_dataframe(self) -> pd.DataFrame:
        """A row a tick, indexed by the local time at which the tick began."""
        series = super().get_model_vars_dataframe()
        return series.set_axis(
            self._simulation.clock.timestamps(np.arange(len(series)) * HOUR).rename("time")
        )
