"""The times of a survey's trips, however they are written."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.columns import plain
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.times import read_times
from stsepr_mesa.data.values import as_numbers, as_text, is_missing
from stsepr_mesa.data.zones import UTC_NAMES, carried_zone, named_zone, on_local_clock, zone_at
from stsepr_mesa.sources.settings import SourceSettings

_CLOCK = (
    r"(?i)^(?:(?P<days>\d) days?,? )?(?P<hour>\d{1,2})(?:(?:[:h.]|(?= ?[ap]))(?P<minute>\d\d)?)"
    r"(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?:(?P<half>[ap])\.? ?m\.?|h|hrs?)?$"
)
DATED = r"\d[-/.]\d+[-/.]\d|[A-Za-z]{3}.*\d{4}|^\d{8}"
# A spreadsheet or a database puts a time of day on its own first date.
_NO_DATE = r"^(?:1899-12-3[01]|1900-01-0[01]|1970-01-01)[T ]"
_LATEST = 36 * HOUR  # 25:10 is a time, and 99:99 a code for none
_SAMPLE = 1000
_NEARLY_ALL = 0.97
HOURS = "hours"


def read_clocks(table: Table, places: pd.DataFrame, settings: SourceSettings) -> tuple[pd.DataFrame, str]:
    """`departure` and `arrival` in seconds from midnight, any `moment` of leaving, and their form."""
    times = pd.DataFrame(index=table.frame.index, columns=["departure", "arrival"], dtype=float)
    times["moment"] = pd.Series(pd.NaT, times.index, "datetime64[us]")
    numeric, form = {}, "clock times"
    for role in ("arrival", "departure"):
        if role not in table.chosen:
            continue
        cells = table.frame[table.chosen[role]]
        text = as_text(cells).str.replace(_NO_DATE, "", regex=True).str.replace("\u202f", " ")
        sample = text[~is_missing(text)].head(_SAMPLE)
        if sample.str.contains(DATED).mean() > 0.5:
            moments = _local(table, table.chosen[role], places, settings)
            times[role], form = (moments - moments.dt.normalize()).dt.total_seconds(), "dates and times"
            if role == "departure":
                times["moment"] = moments
        elif as_numbers(sample).notna().mean() > 0.5:
            numeric[role] = table.numbers(table.chosen[role])
        else:
            seconds = from_clock(text)
            table.check_readable(cells, seconds, "a time of day, such as 07:30")
            times[role] = seconds.where(seconds < _LATEST)
    if numeric:
        column = table.chosen[[*numeric][-1]]
        seconds, form = _from_numbers(pd.concat(numeric), column, table)
        for role in numeric:
            times[role] = seconds[role].where(seconds[role].between(0, _LATEST, "left")).round()
        if form == HOURS and "departure_minute" in table.chosen:
            form = "hours, with the minutes in another column"
            for role in [role for role in numeric if f"{role}_minute" in table.chosen]:
                minutes = table.numbers(table.chosen[f"{role}_minute"])
                times[role] += 60 * minutes.where(minutes.between(0, 59))
    if times["departure"].isna().all():
        raise InputError(f"{table.name}: the column {table.chosen['departure']!r} has no times.")
    return times, form


def read_durations(table: Table) -> pd.Series:
    """Each trip's seconds, from minutes or from a time such as 0:25. NaN without such a column."""
    if "duration" not in table.chosen:
        return pd.Series(np.nan, table.frame.index)
    column = table.chosen["duration"]
    if (text := table.text(column)).str.contains(":").any():
        return from_clock(text)
    numbers = table.numbers(column)
    usual = numbers[numbers > 0].median()  # of a day's trips, between 3 minutes and 3 hours
    return (numbers.where(numbers >= 0) * (1 if usual > 180 else HOUR if usual < 2 else 60)).round()


def from_clock(text: pd.Series) -> pd.Series:
    """Seconds, from such as 7:30, 07:30:15, 7h30 or 7:30 pm. Each distinct cell is read once."""
    codes, distinct = text.factorize()
    parts = distinct.to_series().str.extract(_CLOCK)
    days, minute, second = (as_numbers(parts[name]).fillna(0) for name in ("days", "minute", "second"))
    hour, half = as_numbers(parts["hour"]), parts["half"].str.lower()
    hour = hour.where(half.isna() | (hour > 12), hour % 12 + 12 * (half == "p"))
    seconds = (days * DAY + hour * HOUR + minute * 60 + second).mask(minute >= 60, np.inf)
    return pd.Series(seconds.to_numpy()[codes], text.index)


def _from_numbers(numbers: pd.Series, column: str, table: Table) -> tuple[pd.Series, str]:
    """The usual size of the numbers shows their unit, and on a clock no minute is beyond 59."""
    codes = numbers.astype("str").str.fullmatch(r"-.*|9+[789]\.0") & ~numbers.between(100, 1000)
    real = numbers[~codes].dropna()
    usual = real.median()

    def is_clock(digits: pd.Series) -> bool:
        return bool((digits % 100 < 60).mean() >= _NEARLY_ALL)

    def as_clock(digits: pd.Series) -> pd.Series:
        return (digits // 100 * HOUR + digits % 100 * 60).where(digits % 100 < 60)

    if usual < 1.1:
        return numbers * DAY, "fractions of a day"
    if usual < 48:
        if (real > 30).mean() > 1 - _NEARLY_ALL:
            raise InputError(
                f"{table.name}: the column {column!r} counts up to {real.max():g}, so it may hold periods "
                "rather than hours. Write times such as 07:30."
            )
        digits = (real * 100).round(3)
        # 7.5 and 7.25 are decimals, but a survey in decimals has 7.75 too.
        if (digits % 1 == 0).all() and is_clock(digits[digits % 100 > 0]) and (digits % 25 > 0).any():
            return as_clock((numbers * 100).round()), "hours and minutes, as in 7.30"
        return numbers * HOUR, HOURS
    if usual < 3000:
        says_minutes = "min" in plain(column) and "h" not in plain(column)
        if is_clock(real) and not (says_minutes and real.max() < 1800):
            return as_clock(numbers), "hours and minutes, as in 730"
        return numbers * 60, "minutes after midnight"
    if is_clock(real) and is_clock(real // 100) and "sec" not in plain(column):
        return as_clock(numbers // 100) + numbers % 100, "hours, minutes and seconds, as in 73000"
    if usual > _LATEST:
        raise InputError(
            f"{table.name}: {usual:.12g} in column {column!r} is not a time of day, such as 07:30."
        )
    return numbers, "seconds after midnight"


def _local(table: Table, column: str, places: pd.DataFrame, settings: SourceSettings) -> pd.Series:
    """Dates and times as the traveller's own clock showed them."""
    times = read_times(table, column, day_first=settings.day_first)
    if times.dt.tz is None and settings.recorded_in:
        times = on_local_clock(times, named_zone(settings.recorded_in))
    if times.dt.tz is None:
        return times
    zone = named_zone(settings.timezone) if settings.timezone else carried_zone(table.frame[column])
    if zone is None or (not settings.timezone and zone.key in UTC_NAMES):
        placed = places.assign(datetime=times).dropna()
        if placed.empty:
            raise InputError(f"The times in {table.name} are not local, and it has no places. Set timezone.")
        zone = zone_at(placed, table.name)
    return times.dt.tz_convert(zone).dt.tz_localize(None)
