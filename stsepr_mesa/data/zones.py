"""Putting times on the local clock, on which people keep their daily rhythm."""

from collections import Counter
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import InputError, note

UTC_NAMES = {"UTC", "Etc/UTC", "GMT", "Etc/GMT"}
_SAMPLE = 500
_SAME_CLOCK_SHARE = 0.8  # travellers are few; more records on other clocks mean several regions


def named_zone(name: str) -> ZoneInfo:
    """The zone of an IANA name, or an error that shows one."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"The timezone {name!r} is unknown. Use a name such as 'Europe/London'.") from None


def carried_zone(cells: pd.Series) -> ZoneInfo | None:
    """The named zone that a column's type holds. Text holds at most an offset."""
    zone = cells.dt.tz if cells.dtype.kind == "M" else None
    try:
        return None if zone is None else named_zone(str(zone))
    except InputError:
        return None


def zone_of(lat: float, lng: float) -> str:
    """The name of the zone at a place."""
    import tzfpy

    return tzfpy.get_tz(lng, lat) or "UTC"


def zone_at(records: pd.DataFrame, name: str) -> ZoneInfo:
    """The zone in which most records lie."""
    sample = records.iloc[np.linspace(0, len(records) - 1, min(len(records), _SAMPLE)).astype(int)]
    zones = list(map(zone_of, sample["lat"], sample["lng"]))
    counts = Counter(zones)
    zone = named_zone(counts.most_common(1)[0][0])
    same_clock = [
        time.astimezone(zone).utcoffset() == time.astimezone(named_zone(own)).utcoffset()
        for time, own in zip(sample["datetime"], zones, strict=True)
    ]
    if np.mean(same_clock) < _SAME_CLOCK_SHARE:
        raise InputError(
            f"The times in {name} are not local, and its records lie in several time zones "
            f"({', '.join(own for own, _ in counts.most_common(3))}). Keep one region, or set timezone."
        )
    note(f"{name} names no time zone for its times; they are converted to {zone}, going by the coordinates.")
    return zone


def in_zone(rows: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    """With every column of times on that zone's clock."""
    times = [name for name, dtype in rows.dtypes.items() if dtype.kind == "M"]
    return rows.assign(**{str(name): on_local_clock(rows[name], zone) for name in times})


def on_local_clock(times: pd.Series, zone: ZoneInfo) -> pd.Series:
    """Instants are converted. Naive times are already local, and only gain the zone."""
    if times.dt.tz is not None:
        return times.dt.tz_convert(zone)
    local = times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    # A time that a clock change repeats or skips is read on the clock as it ran before the change.
    changing = local.isna() & times.notna()
    if changing.any():
        lead = pd.Timedelta(days=2)
        before = (times[changing] - lead).dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        local = local.copy()
        local[changing] = before + lead
    return local
