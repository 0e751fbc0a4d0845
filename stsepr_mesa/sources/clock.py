"""Records that were written on another clock than the local one."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.messages import note
from stsepr_mesa.data.zones import in_zone, named_zone, zone_at
from stsepr_mesa.sources.settings import SourceSettings

_NIGHT, _HOURS = 1, 5  # 01:00 to 06:00, when a city is at its quietest


def from_recorded_clock(records: pd.DataFrame, settings: SourceSettings, name: str) -> pd.DataFrame:
    """Records that were read in the zone `recorded_in`, on the clock of `timezone` or else of their place."""
    if settings.recorded_in is None or str(records["datetime"].dt.tz) != settings.recorded_in:
        return records  # a zone that the file itself carries has been used
    zone = named_zone(settings.timezone) if settings.timezone else zone_at(records, name)
    return in_zone(records, zone)


def note_busy_nights(times: pd.Series) -> None:
    """Point out a day whose lull is not at night, as when UTC is taken for local time."""
    by_hour = np.bincount(times.iloc[:: len(times) // 100_000 + 1].dt.hour, minlength=24)
    from_hour = np.convolve(np.tile(by_hour, 2), np.ones(_HOURS, int), "valid")[:24]
    night, lull, total = from_hour[_NIGHT], from_hour.min(), by_hour.sum()
    beyond_chance = night - lull > 3 * np.sqrt(night + lull)
    if night > 0.12 * total and night > 2 * lull and beyond_chance:
        start = from_hour.argmin()
        note(
            f"The records are busy in the small hours: {night / total:.0%} fall between 01:00 and 06:00, and "
            f"{lull / total:.0%} between {start:02}:00 and {(start + _HOURS) % 24:02}:00. If the times "
            'are not local, name their clock, such as recorded_in = "UTC", and check timezone.'
        )
