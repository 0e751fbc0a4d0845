"""How a column writes its times, so that others can be written alike."""

import re
import warnings
from datetime import datetime
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format
from pydantic import BaseModel

from stsepr_mesa.data.times import is_called_utc, units_a_second
from stsepr_mesa.data.values import as_numbers, as_text

_ISO, _ANY_DAY = "%Y-%m-%d %H:%M:%S", "2000-01-01 "
_CLOCK = re.compile(r"\d{1,2}:\d\d")
_COMPACT = r"(19|20)\d{6}(\d{6})?"  # a date, which would pass for a number
_OFFSET = re.compile(r"(Z|[+-]\d\d:?\d\d)(?=\s|$)")
_SHORT_YEAR = re.compile(r"^(\d\d?[./-]\w{1,3}[./-])(\d\d)\b")
_AS_TWITTER = "%a %b %d %H:%M:%S %z %Y"  # and so public check-ins; pandas cannot guess it
_UNPADDED = "\x01"  # stands before a number whose leading zero must go


class TimeStyle(BaseModel):
    """Text in a `pattern` of strftime, a Unix time, or a type of the file's own."""

    kind: Literal["text", "unix", "timestamp", "date", "time"]
    pattern: str = _ISO  # %-d, %-m, %-H and %-I have no leading zero, and %Ez is an offset with a colon
    per_second: int = 1  # units of a Unix time
    zone: str | None = None  # if the times are not local
    zoned: bool = False  # whether the cells say which instant they mean


def style_of(cells: pd.Series, day_first: bool | None) -> TimeStyle | None:
    """From a sample of a column; None if it holds no times. An odd way to write them becomes ISO 8601."""
    zone = "UTC" if is_called_utc(str(cells.name)) else None
    if cells.dtype.kind == "M":
        return TimeStyle(kind="timestamp", zone=_named(cells.dt.tz) or zone, zoned=cells.dt.tz is not None)
    if (kind := pd.api.types.infer_dtype(cells)) in ("date", "time"):
        return TimeStyle(kind=kind, zone=zone)
    text = (text := as_text(cells))[text != ""]
    numbers = as_numbers(text)
    if numbers.notna().mean() > 0.5 and not text.str.fullmatch(_COMPACT).any():
        per_second = int(units_a_second(max(numbers.median(), 1)))
        return TimeStyle(kind="unix", per_second=per_second, zoned=True) if per_second else None
    if not text.str.contains(r"\d").any():
        return None
    sample, is_clock = text.tolist(), text.str.match(_CLOCK).mean() > 0.5
    before = _ANY_DAY * bool(is_clock)
    pattern, times = _best_pattern([before + cell for cell in sample], day_first)
    if pattern is None:
        whole = "%H:%M:%S" if is_clock else _ISO if text.str.contains(":").any() else "%Y-%m-%d"
        zoned = bool(text.str.contains(r"\d:\d\d.*(?:Z$|[+-]\d\d)").any()) and not is_clock
        return TimeStyle(kind="text", pattern=whole + "%Ez" * zoned, zone=zone, zoned=zoned)
    zoned = "%z" in pattern or "%Z" in pattern
    if zoned and not any(time.utcoffset() for time in times.values()):
        zone = "UTC"
    pattern = _as_written(pattern, times).removeprefix("%Y-%m-%d " * bool(is_clock))
    return TimeStyle(kind="text", pattern=pattern, zone=zone, zoned=zoned)


def _named(zone: object) -> str | None:
    return "UTC" if str(zone) in ("UTC", "Etc/UTC") else None


def _best_pattern(sample: list[str], day_first: bool | None) -> tuple[str | None, dict[str, datetime]]:
    """The one that reads most of the cells, if that is over half, and their times."""
    orders, some = (bool(day_first), not day_first), sample[:: len(sample) // 8 + 1]
    guesses = [*(_guess(cell, first) for first, cell in product(orders, some)), _AS_TWITTER]
    best: tuple[str | None, dict[str, datetime]] = None, {}
    for pattern in filter(None, dict.fromkeys(guesses)):
        parsed = {cell: time for cell in set(sample) if (time := _parsed(cell, pattern))}
        if len(parsed) > max(len(best[1]), len(set(sample)) / 2):
            best = pattern, parsed
    return best


def _guess(cell: str, day_first: bool) -> str | None:
    whole = _SHORT_YEAR.sub(r"\g<1>20\2", cell)  # pandas knows only whole years
    with warnings.catch_warnings(action="ignore"):  # that the day cannot be where it was asked for
        pattern = guess_datetime_format(whole, dayfirst=day_first and not re.match(r"\d{4}", cell))
    return pattern if pattern is None or whole == cell else pattern.replace("%Y", "%y")


def _parsed(cell: str, pattern: str) -> datetime | None:
    try:
        return datetime.strptime(re.sub(r"(\.\d{6})\d+", r"\1", cell), pattern)
    except ValueError:
        return None


def _as_written(pattern: str, times: dict[str, datetime]) -> str:
    """With the cells' own fractions, offsets and leading zeros, of which strptime takes any."""
    cell = max(times, key=len)
    if "%f" in pattern:  # synthetic times are whole seconds
        pattern = pattern.replace("%f", "0" * len(re.findall(r":\d\d[.,](\d+)|$", cell)[0]))
    offset = (_OFFSET.findall(cell) or [":"])[-1]
    pattern = pattern.replace("%z", "Z" if offset == "Z" else "%Ez" if ":" in offset else "%z")
    wall = pd.Series([time.replace(tzinfo=None) for time in times.values()])

    def alike(variant: str) -> int:
        start = _formatted(wall, re.split("%E?[zZ]", variant)[0])
        return sum(cell.startswith(made) for cell, made in zip(times, start, strict=True))

    variants = (re.sub(f"%([{bare}_])", r"%-\1", pattern) for bare in ("", "dmHI", "dm", "HI", "d", "dHI"))
    return max(variants, key=alike)


def _formatted(times: pd.Series, pattern: str) -> pd.Series:
    text = pc.strftime(pa.array(times.dt.as_unit("s")), pattern.replace("%-", _UNPADDED + "%"))
    if "%-" in pattern:
        text = pc.replace_substring_regex(text, _UNPADDED + "0?", "")
    return pd.Series(pd.array(text, dtype="str"), times.index)


def in_style(times: pd.Series, style: TimeStyle, recorded_in: str | None) -> pd.Series:
    """Local times as such a column would hold them. Those that name no zone are in `recorded_in`."""
    if times.dt.tz is None:
        times = times.dt.tz_localize("UTC") if style.zoned else times
    elif zone := style.zone or (None if style.zoned else recorded_in):
        times = times.dt.tz_convert(zone)
    if style.kind == "unix":
        return times.dt.as_unit("s").astype(np.int64) * style.per_second
    times = times if style.zoned else times.dt.tz_localize(None)
    if style.kind == "text":
        return _formatted(times, style.pattern)
    return times if style.kind == "timestamp" else getattr(times.dt, style.kind)
