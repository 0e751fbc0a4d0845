"""The days and hours that a planner's figures are for."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from itertools import combinations
from typing import Self, cast
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.stays import Stays
from stsepr_mesa.data.zones import on_local_clock

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_KINDS = {"weekday": range(5), "weekend": range(5, 7), "all": range(7)}
_KINDS |= {name: range(number, number + 1) for number, name in enumerate(_WEEK)}
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class ChosenDays:
    """Local dates, each from midnight to midnight. A trip belongs to the one on which it leaves."""

    kind: str  # a word of `--day`, or the one date
    dates: pd.DatetimeIndex
    timezone: tzinfo | None

    @classmethod
    def of(cls, day: str | None, start: pd.Timestamp, end: pd.Timestamp, timezone: tzinfo | None) -> Self:
        """Those that lie wholly between two times on the local clock. By default the weekdays, if any."""
        dates = pd.date_range(start.ceil("D"), end.floor("D") - _DAY)
        if dates.empty:
            raise InputError("The run holds no whole day from midnight to midnight. Run it for more days.")
        kind = day.strip().lower() if day else "weekday" if (dates.day_of_week < 5).any() else "weekend"
        if kind not in _KINDS and not re.fullmatch(r"\d{4}-\d\d-\d\d", kind):
            raise InputError(
                f"--day {day}: write weekday, weekend, all, a day such as monday, or a date such as "
                f"{dates[0]:%Y-%m-%d}."
            )
        found = dates.day_of_week.isin(_KINDS[kind]) if kind in _KINDS else dates.strftime("%Y-%m-%d") == kind
        if not found.any():
            raise InputError(
                f"--day {day}: the run has no such day. Its whole days are from {dates[0]:%A %Y-%m-%d} "
                f"to {dates[-1]:%A %Y-%m-%d}."
            )
        return cls(kind, dates[found], timezone)

    def one(self, start: pd.Timestamp) -> Self:
        """The first of them. If possible that is not the run's `start`, at which everyone is at home."""
        later = self.dates[self.dates > start]
        dates = (later if len(later) else self.dates)[:1]
        return type(self)(f"{dates[0]:%Y-%m-%d}", dates, self.timezone)

    @property
    def midnights(self) -> np.ndarray:
        """The start and the end of each day in turn, in the microseconds of `Stays`."""
        times = pd.Series(np.column_stack([self.dates, self.dates + _DAY]).ravel())
        if self.timezone:
            times = on_local_clock(times, cast(ZoneInfo, self.timezone))
        return pd.DatetimeIndex(times).as_unit("us").asi8

    def trips(self, stays: Stays) -> np.ndarray:
        """The rows of the stays that these days' trips lead to."""
        rows = np.flatnonzero(stays.ends_trip)
        return rows[np.searchsorted(self.midnights, stays.end[rows - 1], "right") % 2 == 1]

    def describe(self) -> str:
        """Such as "the mean of 5 weekdays from 2024-01-01 to 2024-01-05"."""
        first, last = self.dates[[0, -1]]
        if first == last:
            return f"{first:%A %Y-%m-%d}"
        plural = {"weekday": "weekdays", "weekend": "weekend days", "all": "days"}
        days = plural.get(self.kind, f"{self.kind.title()}s")
        return f"the mean of {len(self.dates)} {days} from {first:%Y-%m-%d} to {last:%Y-%m-%d}"


def hour_bands(text: str | None) -> list[tuple[int, int]]:
    """From `7-10,22-6`, or else each hour by itself. A band that ends first passes midnight."""
    if text is None:
        return [(hour, hour + 1) for hour in range(24)]
    bands = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d\d?)\s*-\s*(\d\d?)\s*", part)
        first, stop = map(int, found.groups()) if found else (0, 0)
        if first == stop or first > 23 or stop > 24:
            raise InputError(f"--hours {text}: write bands of whole hours from 0 to 24, such as 7-10,16-19.")
        bands.append((first, stop or 24))
    for one, other in combinations(bands, 2):
        if set(_hours(one)) & set(_hours(other)):
            raise InputError(
                f"--hours {text}: {one[0]}-{one[1]} and {other[0]}-{other[1]} overlap, so some trips would "
                "count twice."
            )
    return bands


def band_of_hour(bands: list[tuple[int, int]]) -> np.ndarray:
    """For each hour of the day, the number of its band, or -1."""
    number = np.full(24, -1)
    for position, band in enumerate(bands):
        number[_hours(band)] = position
    return number


def _hours(band: tuple[int, int]) -> np.ndarray:
    first, stop = band
    return np.arange(first, stop + 24 * (stop < first)) % 24
