"""What it takes to give everyone an attribute."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import pandas as pd

from stsepr_mesa.core.components import Component


class Attribute(Component, ABC):
    """A column of the people table. It reaches schedulers, rules, `Person` and the output as it is."""

    is_tile: ClassVar[bool] = False  # if so, the output shows the tile's id in place of its number

    @abstractmethod
    def draw(self, run: Any, people: pd.DataFrame) -> Any:
        """A value for each row of `people`, which has `uid`, `home` and the user's own columns.

        `run` is an `engine.setup.Setup`, whose `keys(stream, people)` make a person's draws their own.
        """
