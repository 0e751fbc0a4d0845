"""The times at which real records were not collected, which a comparison leaves out of both sides."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import on_the_wall
from stsepr_mesa.data.outages import OutageRule, observed_spans
from stsepr_mesa.metrics.tracks import Tracks, check_table

_DAY = timedelta(days=1)
_NAMED = 3


@dataclass(frozen=True)
class Outages:
    """Spans of (from, until) on the wall clock, in order."""

    spans: tuple[tuple[datetime, datetime], ...] = ()

    @classmethod
    def find(cls, table: pd.DataFrame, rule: OutageRule = "days") -> Self:
        """Those of a table of real records, as the fit finds them."""
        tracks = Tracks(table)
        if rule == "none" or not len(tracks.people):
            return cls()
        wall = tracks.wall_clock.astype("datetime64[s]")
        observed = observed_spans(tracks.person, wall.astype(np.int64), rule).astype(wall.dtype)
        days = np.array([wall.min(), wall.max()], "datetime64[D]") + np.array([0, 1])
        gaps = np.concatenate([days[:1], observed.ravel(), days[1:]]).reshape(-1, 2).tolist()
        return cls(tuple((begin, end) for begin, end in gaps if begin < end))

    @property
    def days(self) -> float:
        """Their total length."""
        return sum((end - begin for begin, end in self.spans), timedelta()) / _DAY

    def within(self, first: date, last: date) -> Self:
        """Cut to the days from `first` to `last`."""
        low, high = datetime.combine(first, time()), datetime.combine(last, time()) + _DAY
        cut = ((max(begin, low), min(end, high)) for begin, end in self.spans)
        return type(self)(tuple((begin, end) for begin, end in cut if begin < end))

    def later(self, by: timedelta) -> Self:
        """The same outages in a period that begins so much later."""
        return type(self)(tuple((begin + by, end + by) for begin, end in self.spans))

    def cover(self, times: pd.Series | pd.DatetimeIndex) -> np.ndarray:
        """Which of these local times fall in an outage."""
        times = pd.DatetimeIndex(times).as_unit("us")
        ends = np.array(self.spans, "datetime64[us]").ravel().view(np.int64)
        return np.searchsorted(ends, on_the_wall(times.asi8, times.tz), "right") & 1 == 1

    def leave_out(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a trajectory table that fall in no outage."""
        if not self.spans:
            return table
        check_table(table)
        lost = self.cover(table["datetime"])
        return table[~lost] if lost.any() else table

    def describe(self) -> str:
        """The dates of the first few."""
        days = [(begin.date(), (end - timedelta(seconds=1)).date()) for begin, end in self.spans]
        named = [f"{first}" if first == last else f"{first} to {last}" for first, last in days[:_NAMED]]
        return ", ".join(named) + (f" and {len(days) - _NAMED} more" if len(days) > _NAMED else "")

    def to_json(self) -> list[list[str]]:
        """As ISO times."""
        return [[end.isoformat() for end in span] for span in self.spans]

    @classmethod
    def from_json(cls, stored: list[list[str]]) -> Self:
        """From what `to_json` gives."""
        spans = tuple((datetime.fromisoformat(begin), datetime.fromisoformat(end)) for begin, end in stored)
        ends = [end for span in spans for end in span]
        if any(end.tzinfo for end in ends) or ends != sorted(ends):
            raise ValueError("its outages are not local times in order")
        return cls(spans)


NO_OUTAGES = Outages()
