"""Times however they are written. They come out naive, or zone-aware where the source says which instant."""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.columns import plain
from stsepr_mesa.data.tables import Table, are_few
from stsepr_mesa.data.values import as_numbers, as_text, is_number

_CLOCK = (
    r"(?i)^(?P<before>[^:]*?)(?:T|\s*)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]\.?m\b\.?)?(?P<after>.*)$"
)
_COMPACT = r"^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)"
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?![\d./-])")
_MIDNIGHT = " 00:00 "  # stands in for the time of day while the date is parsed
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = re.compile("|".join(_WEEKDAYS), re.IGNORECASE)
_MAX_DATES = 200_000  # five centuries of days: a column with more is not one of times
_FIRST, _LAST = pd.Timestamp("1900-01-01"), pd.Timestamp("2200-01-01")
# Unix times between 1973 and 5138 have 9 to 11 digits in seconds, and three more in each finer unit.
_SMALLEST_UNIX_TIME = 1e8


def read_times(
    table: Table, column: str, clock: str | None = None, day_first: bool | None = None
) -> pd.Series:
    """The times in a column, or its dates at the times of day in `clock`. NaT where there is none."""
    cells = table.frame[column]
    if clock is not None:
        dates = as_text(cells).str.replace(r"[T ]00:00(:00)?$", "", regex=True)
        clocks = table.text(clock)
        cells = (dates + " " + clocks).where((dates != "") & (clocks != ""), "").rename(f"{column} + {clock}")
    times = cells if cells.dtype.kind == "M" else _parse(table, cells, day_first)
    times = times.dt.as_unit("us")
    zone = times.dt.tz
    times = times.where(times.between(_FIRST.tz_localize(zone), _LAST.tz_localize(zone)))
    table.check_readable(cells, times, "a date and time")
    in_utc = is_called_utc(column) or is_called_utc(clock or "")
    return times.dt.tz_localize("UTC") if in_utc and zone is None else times


def is_called_utc(column: str) -> bool:
    """Whether a column's name says that its times are in UTC."""
    return any(word in plain(column) for word in ("utc", "gmt"))


def units_a_second(typical: float) -> float:
    """Of a Unix time, going by its size."""
    return 1000.0 ** np.floor(np.log10(typical / _SMALLEST_UNIX_TIME) / 3)


def is_clock(table: Table, column: str | None) -> bool:
    """Whether there is such a column, and it holds times of day without dates."""
    return column is not None and shows(table, column, r"^\s*\d{1,2}:\d\d")


def shows(table: Table, column: str, pattern: str) -> bool:
    """Whether any of a column's first cells holds the pattern."""
    return bool(table.frame[column].head(100).astype("str").str.contains(pattern).any())


def _parse(table: Table, cells: pd.Series, day_first: bool | None) -> pd.Series:
    if cells.dtype.kind in "fiu" and not 1.9e13 < cells.max() < 2.1e13:
        return _from_unix(table, cells)
    text = as_text(cells).rename(cells.name)
    sample = text[text != ""].head(101) if (text.head(101) == "").any() else text.head(101)
    if sample.str.match(_COMPACT + r"(\D|$)").mean() > 0.5:
        text = text.str.replace(_COMPACT, r"\1 \2:\3:\4", regex=True)
    elif sum(map(is_number, sample)) * 2 > len(sample):
        return _from_unix(table, text)
    iso = pa.array(text.where(text != ""))
    for zone in (None, "UTC"):
        try:
            pc.cast(iso[:100], pa.timestamp("us", zone))  # a failing cast is slow, so try a few first
            return pc.cast(iso, pa.timestamp("us", zone)).to_pandas().set_axis(text.index)
        except pa.ArrowInvalid:
            continue
    return _from_words(table, text, day_first)


def _from_unix(table: Table, cells: pd.Series) -> pd.Series:
    numbers = as_numbers(cells)
    typical = numbers.median()
    if typical < _SMALLEST_UNIX_TIME:
        row = (numbers < _SMALLEST_UNIX_TIME).idxmax()
        raise table.error(
            row,
            f"{numbers[row]:.12g} in column {cells.name!r} is too small for a Unix time. "
            "Write dates and times such as 2012-04-10 18:30; in a spreadsheet, format the column as a date.",
        )
    per_second = units_a_second(typical)
    plausible = numbers.where((numbers / per_second).between(_SMALLEST_UNIX_TIME, 1e11))
    microseconds = (plausible * (1e6 / per_second)).round().to_numpy()
    return pd.Series(microseconds.astype("datetime64[us]"), cells.index).dt.tz_localize("UTC")


def _from_words(table: Table, text: pd.Series, day_first: bool | None) -> pd.Series:
    """The time of day is cut out of all rows at once. What remains has few values, each parsed once."""
    found = pc.extract_regex(pa.array(text.str.replace("\u202f", " ")), _CLOCK)
    parts = {
        name: pc.struct_field(found, name).to_pandas().set_axis(text.index)
        for name in ("before", "hour", "minute", "second", "half", "after")
    }
    hour, minute, second = (
        as_numbers(parts[name].fillna("0").replace("", "0")) for name in ("hour", "minute", "second")
    )
    half = parts["half"].fillna("").str.lower()
    valid = (hour <= np.where(half == "", 24, 12)) & (minute < 60) & (second < 61)
    hour = hour.where(half == "", hour % 12 + 12 * half.str.startswith("p"))
    clock = (((hour * 60 + minute) * 60 + second) * 1e6).round().where(valid).to_numpy()

    codes, dates = (parts["before"] + _MIDNIGHT + parts["after"]).fillna(text).factorize()
    if len(dates) > _MAX_DATES:
        raise table.error(text.index[0], f"{text.iloc[0]!r} in column {text.name!r} is not a date and time.")
    if day_first is None:
        day_first = _is_day_first(table, text, codes, dates)
    days = [_parse_date(date, day_first) for date in dates]
    midnights = np.array([day and day.replace(tzinfo=None) for day in days], dtype="datetime64[us]")
    offsets = np.array([day and day.utcoffset() for day in days], dtype="timedelta64[us]")[codes]
    times = pd.Series(midnights[codes] + clock.astype("timedelta64[us]"), text.index)
    times = times.mask(_is_cut_short(dates, days, np.bincount(codes, minlength=len(dates)))[codes])
    bare, offset = (times.notna() & rows for rows in (np.isnat(offsets), ~np.isnat(offsets)))
    # A few times that are written unlike the rest are unreadable, like any other damaged cell.
    odd = min(bare.sum(), offset.sum())
    if odd and (bare.sum() == offset.sum() or not are_few(odd, len(text))):
        row = bare.idxmax()
        raise table.error(
            row, f"{text[row]!r} has no UTC offset, while other times do. Write them all alike."
        )
    return (times - offsets).dt.tz_localize("UTC") if offset.sum() > bare.sum() else times.mask(offset)


def _is_cut_short(dates: pd.Index, days: list[datetime | None], rows: np.ndarray) -> np.ndarray:
    """Which dates have lost their end, as on a truncated line. dateutil would make a time of what is left."""
    readable = np.array([day is not None for day in days], bool)
    whole_year = np.array(
        [day is not None and f"{day:%Y}" in date for date, day in zip(dates, days, strict=True)], bool
    )
    timed = np.asarray(dates.str.contains(_MIDNIGHT, regex=False), bool)

    def is_usual(marked: np.ndarray) -> bool:
        return rows[marked & readable].sum() * 2 > rows[readable].sum()

    # Only a year at the end of the text can be cut. A weekday shows it even where all rows are alike.
    ends_early = ~whole_year & (~timed | np.asarray(dates.str.contains(rf"{_MIDNIGHT}.*\s\d\d?$"), bool))
    other_day = [
        bool(day and (named := _WEEKDAY.match(date)) and named[0].lower() != _WEEKDAYS[day.weekday()])
        for date, day in zip(dates, days, strict=True)
    ]
    half_a_clock = ~timed & np.array([bool(day and day.hour) for day in days], bool)
    return (ends_early & (is_usual(whole_year) | np.array(other_day, bool))) | (
        half_a_clock & is_usual(timed)
    )


def _is_day_first(table: Table, text: pd.Series, codes: np.ndarray, dates: pd.Index) -> bool:
    matches = {code: match for code, date in enumerate(dates) if (match := _DAY_AND_MONTH.search(date))}
    pairs = {code: (int(match[1]), int(match[2])) for code, match in matches.items()}
    day_first = [code for code, (first, second) in pairs.items() if second <= 12 < first <= 31]
    month_first = [code for code, (first, second) in pairs.items() if first <= 12 < second <= 31]
    open_to_both = [code for code, pair in pairs.items() if pair[0] != pair[1] and max(pair) <= 12]

    def example(code: int) -> str:
        row = text.index[np.argmax(codes == code)]
        return f"{text[row]!r} ({table.row_name(row)})"

    if short := [code for code, match in matches.items() if re.fullmatch(r"\d\d-\d\d-\d\d", match[0])]:
        raise InputError(
            f"{table.name}: {example(short[0])} may start or end with its year. "
            "Write years in full or, if the year comes last, set day_first to true or false."
        )
    if day_first and month_first:
        raise InputError(
            f"{table.name} mixes day-first dates, such as {example(day_first[0])}, "
            f"with month-first dates, such as {example(month_first[0])}. Write them all alike."
        )
    if open_to_both and not day_first and not month_first:
        raise InputError(
            f"{table.name}: no date shows whether {example(open_to_both[0])} has the day or the month first. "
            "Set day_first to true or false."
        )
    return bool(day_first)


def _parse_date(text: str, day_first: bool) -> datetime | None:
    if len(text) > 100:
        return None
    if match := _DAY_AND_MONTH.search(text):
        day, month = (match[1], match[2]) if day_first else (match[2], match[1])
        try:
            date = datetime.strptime(f"{day} {month} {match[3]}", "%d %m %Y" if match[3][2:] else "%d %m %y")
        except ValueError:
            return None
        text = text.replace(match[0], f"{date:%Y-%m-%d}")
    # dateutil reads GMT-0400 as four hours east, and knows no [Europe/London] or (Eastern Time).
    text = re.sub(r"(GMT|UTC)(?=[+-])|\[.*\]|\(.*\)", "", text)
    try:
        # dateutil fills in whatever is missing, so a whole date is one that two defaults agree on.
        one, other = (
            parser.parse(text, default=datetime(year, month, month), tzinfos=_offset)
            for year, month in ((2000, 1), (2004, 3))
        )
        return one if one == other and abs(one.utcoffset() or timedelta()) <= timedelta(hours=14) else None
    except (ValueError, OverflowError):
        return None


def _offset(_name: str | None, seconds: int | None) -> int | None:
    """An abbreviation such as CST names several zones, so its time is taken as the local clock's."""
    return seconds
