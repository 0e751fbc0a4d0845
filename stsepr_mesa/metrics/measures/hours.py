"""Time at home, and time with others."""

import numpy as np

from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.metrics.kinds import Effect, Span


class HomeHours(Effect):
    """Time in stays at home."""

    name, title, per, per_day = "home_hours", "Time at home", "hours a person a day", True
    column = "seconds"
    at_home: tuple[bool, ...] = (True,)

    def total(self, span: Span) -> float:
        """The hours in `column` of the contact time, at home or away as `at_home` lists."""
        time = span.contact_time()
        return (time[self.column].to_numpy() / HOUR)[np.isin(time["at_home"], self.at_home)].sum()


class ContactHours(HomeHours):
    """An hour with three others is three hours."""

    name, title, column, at_home = "contact_hours", "Contact time", "contact_seconds", (True, False)


class AwayContactHours(HomeHours):
    """The same, without the time at home."""

    name, title = "away_contact_hours", "Contact time away from home"
    column, at_home = "contact_seconds", (False,)
