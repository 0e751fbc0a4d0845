"""Places by time: which parts of the map are busy at which times."""

import numpy as np

from stsepr_mesa.data.stays import Stays
from stsepr_mesa.metrics.kinds import Zoned
from stsepr_mesa.metrics.scores import jensen_shannon, pearson
from stsepr_mesa.metrics.zones import ZONES, Zones

_AREAS = 16
_TIMES = ("on weekday mornings", "on weekday afternoons", "in the evening and night", "by day at weekends")
_WEEKDAY, _WEEKEND = np.repeat([2, 0, 1, 2], [5, 7, 6, 6]), np.repeat([2, 3, 2], [5, 13, 6])
_TIME_OF_HOUR = np.concatenate([*[_WEEKDAY] * 5, *[_WEEKEND] * 2])
_ROUNDS = 10


def _balanced(table: np.ndarray) -> np.ndarray:
    """Scaled so that every time, and every area, has the same total, unless it is empty."""
    for axis in (0, 1) * _ROUNDS:
        totals = table.sum(axis, keepdims=True)
        table = table / np.where(totals > 0, totals, 1)
    return table


class PlacesByTime(Zoned):
    """How busy an area is, and how busy a time is, are other measures' business, and are divided out."""

    name, title, unit = "places_by_time", "Places by time", "a dot for each area and time"
    meaning = "How each area's records divide between mornings, afternoons, nights and weekends."
    counted, cells, fewest_days = "records, with areas and times evened out", _AREAS * len(_TIMES), 7
    lacking = "records in the real zones"

    def cells_of(self, records: Stays, zone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each record's area and time. One outside every zone is left out."""
        inside = zone < ZONES
        cell = zone // (ZONES // _AREAS) * len(_TIMES) + _TIME_OF_HOUR[records.weekday * 24 + records.hour]
        return records.person[inside], cell[inside]

    def finished(self, counts: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """With equal totals for the areas, and for the times."""
        table = _balanced(counts[:-1].reshape(_AREAS, -1))
        return np.append(table * counts.sum() / (table.sum() or 1), 0)

    def without_pattern(self, real: np.ndarray) -> float:
        """From a map whose places all keep the same hours."""
        return jensen_shannon(real[:-1], real[:-1] > 0)

    def cell_name(self, cell: int, zones: Zones) -> str:
        """By its centre and time."""
        area, time = divmod(cell, len(_TIMES))
        return f"around {zones.describe(area, _AREAS)} {_TIMES[time]}"

    def contrast(self, real: np.ndarray, synthetic: np.ndarray) -> str:
        """Whether the same areas are busy at the same times."""
        shown = np.flatnonzero(real[:-1])
        alike = np.nan_to_num(pearson(real[shown], synthetic[shown]))
        return f"the areas' busy times correlate {alike:z.2f} with the real ones"
