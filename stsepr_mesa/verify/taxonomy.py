"""Where a use case stands in MOVER's taxonomy, and beside the paper's own four."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from stsepr_mesa.space.sphere import EARTH_RADIUS_KM, unit_vectors
from stsepr_mesa.verify.trial import Trial


@dataclass(frozen=True)
class Taxonomy:
    """How finely a use case sees space, and how often it sees people."""

    locations: float  # spatial granularity: those in use
    records_a_day: float  # temporal continuity: per person and active day, as logged
    hops_a_day: float
    spacing: float = np.nan  # median metres from a location to the nearest other

    @property
    def nearest_in_paper(self) -> str:
        """The paper's use case that differs least, by the ratios of the three figures."""

        def apart(name: str) -> float:
            keys = ("locations", "records_a_day", "hops_a_day")
            return np.nanmean(np.log([getattr(self, key) / getattr(PAPER[name], key) for key in keys]) ** 2)

        return min(PAPER, key=apart)


# Shenzhen, from the paper's section 2.1 and Table 1 (daily records ÷ users). Its grid cells go uncounted.
PAPER = {
    "vehicle": Taxonomy(np.nan, 1.2e6 / 1e4, 2.48),
    "camera": Taxonomy(70, 2.4e6 / 0.8e6, 2.18),
    "payment": Taxonomy(118, 4e6 / 1.3e6, 1.56),
    "cellular": Taxonomy(3600, 14e6 / 1.2e6, 6.9),
}


def place(trial: Trial, records: int) -> Taxonomy:
    """The taxonomy of a trial whose source logged so many `records`."""
    periods = trial.past, trial.truth
    used = np.flatnonzero(sum(np.bincount(days.tile, minlength=len(trial.locations)) for days in periods))
    points = unit_vectors(trial.locations.lat[used], trial.locations.lng[used])
    spacing = np.median(KDTree(points).query(points, k=2)[0][:, 1]) * EARTH_RADIUS_KM * 1000
    person_days = sum(len(days.people) for days in periods)
    return Taxonomy(
        len(used), records / person_days, sum(map(len, periods)) / person_days - 1, float(spacing)
    )
