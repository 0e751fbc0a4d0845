"""The period of a run. Diaries are written on the local wall clock, and lived in elapsed time."""

from datetime import date, datetime, tzinfo
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

HOUR = 3600
DAY = 24 * HOUR
_QUARTER = HOUR // 4  # clocks change on a quarter of an hour


def on_the_wall(micros: np.ndarray, timezone: tzinfo | None) -> np.ndarray:
    """Microseconds since 1970 in UTC, as those on the local clock."""

    def exactly(times: np.ndarray) -> np.ndarray:
        utc = pd.DatetimeIndex(times.view("datetime64[us]"), tz="UTC")
        return utc.tz_convert(timezone).tz_localize(None).asi8

    if timezone is None or not len(micros):
        return micros
    step = _QUARTER * 1_000_000
    first, last = micros.min() // step, micros.max() // step
    if last - first > len(micros) // 4:
        return exactly(micros)
    quarters = np.arange(first, last + 1) * step  # looking their offsets up takes a third of the time
    opening, closing = (exactly(times) - times for times in (quarters, quarters + step - 1))
    return micros + opening.take(micros // step - first) if (opening == closing).all() else exactly(micros)


class Clock:
    """Times are whole seconds since `origin`, the full hour at or before the start. A tick is an hour."""

    def __init__(self, start: datetime, days: float, timezone: str | None = None) -> None:
        local = pd.Timestamp(start)
        if local.tzinfo is not None:
            timezone = timezone or str(local.tzinfo)
            local = local.tz_convert(timezone)
        self.timezone = timezone
        first = self._localise(local.tz_localize(None).floor("s"))
        wall_start = first.tz_localize(None)
        self.wall_origin = wall_start.floor("h")
        self.start = int((wall_start - self.wall_origin).total_seconds())
        self.origin = first - pd.Timedelta(seconds=self.start)
        self.wall_end = self.start + max(1, round(days * DAY))
        last = self._localise(self.wall_origin + pd.Timedelta(seconds=self.wall_end))
        self.end = int((last - self.origin).total_seconds())
        self.ticks = -(-self.end // HOUR)

    def _localise(self, wall: pd.Timestamp) -> pd.Timestamp:
        return wall.tz_localize(self.timezone, ambiguous=True, nonexistent="shift_forward")

    def seconds(self, wall: datetime) -> int:
        """The elapsed time of a local time, which may lie outside the run."""
        return int((self._localise(pd.Timestamp(wall)) - self.origin).total_seconds())

    def wall(self, elapsed: int) -> int:
        """The wall-clock time of an elapsed time within the run."""
        if elapsed >= self.end:
            return self.wall_end
        if not self.changes:
            return elapsed
        if elapsed >= 0 and elapsed % HOUR == 0:  # asked in every tick
            return self._tick_walls[elapsed // HOUR]
        return int((self.timestamps([elapsed])[0].tz_localize(None) - self.wall_origin).total_seconds())

    def noon_after(self, elapsed: int) -> int:
        """The first local noon from then on, or the run's end if that comes first."""
        since_noon = self.wall(elapsed) + self.week_offset - 12 * HOUR
        noon = self.wall_origin + pd.Timedelta(seconds=self.wall(elapsed) + -since_noon % DAY)
        return min(self.seconds(noon), self.end)

    def ticks_within(self, hours: tuple[float, float]) -> np.ndarray:
        """Whether each of `tick_starts` lies within some hours of the day, which may pass midnight."""
        (begin, end), hour = hours, self.tick_starts.hour.to_numpy()
        return (hour - begin) % 24 < end - begin + 24 * (end < begin)

    def dates(self, until: int) -> tuple[date, date]:
        """The first and last local day of the run before the elapsed time `until`."""
        first, last = self.timestamps([self.start, max(self.start, until - 1)])
        return first.date(), last.date()

    @cached_property
    def tick_starts(self) -> pd.DatetimeIndex:
        """The local time at which each tick begins, and the last one ends."""
        return self.timestamps(np.arange(self.ticks + 1) * HOUR)

    @cached_property
    def _tick_walls(self) -> list[int]:
        return (self.tick_starts.tz_localize(None) - self.wall_origin).total_seconds().astype(int).tolist()

    @property
    def week_offset(self) -> int:
        """Seconds from Monday's midnight to the origin."""
        return self.wall_origin.day_of_week * DAY + self.wall_origin.hour * HOUR

    @cached_property
    def _quarters(self) -> tuple[np.ndarray, np.ndarray]:
        """For each quarter-hour on the wall: the elapsed time at its start, and whether it exists."""
        wall = pd.date_range(self.wall_origin, periods=self.wall_end // _QUARTER + 100, freq="15min")
        local = wall.tz_localize(self.timezone, ambiguous=np.ones(len(wall), bool), nonexistent="NaT")
        elapsed = pd.Series((local - self.origin).total_seconds()).bfill().dropna()
        return elapsed.to_numpy(np.int64), np.asarray(local.notna())[: len(elapsed)]

    @cached_property
    def changes(self) -> bool:
        """Whether the clocks go forward or back during the run."""
        return self.timezone is not None and bool((np.diff(self._quarters[0]) != _QUARTER).any())

    def elapsed(self, wall: np.ndarray) -> np.ndarray:
        """Elapsed times of wall-clock times. A time that the clocks skip becomes the next that exists."""
        starts, exists = self._quarters
        quarter, within = np.divmod(wall, _QUARTER)
        return starts[quarter] + within * exists[quarter]

    def timestamps(self, seconds: ArrayLike) -> pd.DatetimeIndex:
        """Elapsed times as local timestamps."""
        micros = np.multiply(seconds, 1_000_000, dtype=np.int64)
        return self.from_micros(micros + self.origin_micros)

    @property
    def origin_micros(self) -> int:
        """The origin as microseconds since 1970."""
        return int(self.origin.as_unit("us").asm8.view(np.int64))

    def from_micros(self, micros: np.ndarray) -> pd.DatetimeIndex:
        """Microseconds since 1970 as local timestamps, without a copy."""
        dtype = pd.DatetimeTZDtype("us", self.timezone) if self.timezone else "datetime64[us]"
        return pd.DatetimeIndex(micros, dtype=dtype, copy=False)
