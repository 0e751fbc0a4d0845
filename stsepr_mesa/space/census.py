"""A census: zones, and what was counted in each."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from stsepr_mesa.space.places import Places

TOTALS = ("population", "households", "jobs", "school_places", "college_places")
VENUES = ("shop", "leisure", "education", "other")  # by the purpose that they serve


@dataclass(frozen=True, eq=False)
class Census:
    """Zones with no counts only name the places where people live and work."""

    zones: Places
    counts: dict[str, np.ndarray] = field(default_factory=dict)  # those of `TOTALS` and `VENUES` that it has
    first_ages: np.ndarray | None = None  # of each band, from 0; the last band has no end
    ages: np.ndarray | None = None  # residents by zone and band
    commutes: csr_array | None = None  # workers by zone of home and of work

    @property
    def population(self) -> float | None:
        """The residents of all zones, if they were counted."""
        return float(self.counts["population"].sum()) if "population" in self.counts else None

    def to_json(self) -> dict[str, Any]:
        """Plain data and arrays, from which `from_json` rebuilds it."""
        table = self.commutes
        return {
            "zones": self.zones.to_json(),
            "counts": {name: _short(values) for name, values in self.counts.items()},
            "first_ages": self.first_ages,
            "ages": None if self.ages is None else _short(self.ages),
            "commutes": None if table is None else [_short(table.data), table.indices, table.indptr],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Raises a ValueError if the counts do not fit the zones."""
        zones, first_ages, ages, commutes = Places.from_json(stored["zones"]), None, None, None
        counts = {name: _counts(values, len(zones)) for name, values in stored["counts"].items()}
        if not all(values.any() for values in counts.values()):
            raise ValueError("its zones have a count that is 0 everywhere")
        if stored["ages"] is not None:
            first_ages = np.array(stored["first_ages"], np.int64)
            ages = _counts(stored["ages"], len(zones), len(first_ages))
        if stored["commutes"] is not None:
            workers, work, firsts = stored["commutes"]
            commutes = csr_array((_counts(workers, len(work)), work, firsts), (len(zones), len(zones)))
            commutes.check_format()
        return cls(zones, counts, first_ages, ages, commutes)


def _short(values: np.ndarray) -> np.ndarray:
    """Whole numbers are stored without a decimal point."""
    return values if (values % 1).any() else values.astype(np.int64)


def _counts(values: list[Any], *shape: int) -> np.ndarray:
    counts = np.array(values, float)
    if counts.shape != shape or not (np.isfinite(counts) & (counts >= 0)).all():
        raise ValueError("its zones' counts are damaged")
    return counts
